"""Measuring retrieval on pages whose writers are known, through the API that users search with."""

import os
import tempfile
from pathlib import Path

from .archive import Archive
from .arguments import PathLike
from .index.progress import Progress
from .ingest.errors import SamehandError
from .query.evaluation import Evaluation, LabelledPage, Unread
from .query.hits import METRICS, Metric

MOST_PAGES = 10_000
MOST_PAGES_IN_EXPERIMENTS = 5_000
"""Every pair of pages is scored, so time and memory grow with the square of their number."""

_CHANGED = "the file changed during the evaluation. Run it again."


def evaluate(
    labels: PathLike,
    *,
    metric: Metric = "fitted",
    rerank: bool = True,
    experiments: bool = False,
    html: PathLike | None = None,
    workers: int | None = None,
    progress: Progress = lambda done, expected: None,
) -> Evaluation:
    """Search with each page of a CSV file (columns `path,writer`) among all its other pages.

    `experiments` adds those of Bulacu, Schomaker and Brink (2007). `html` names a report to write.
    """
    from .ingest.sources import source_name
    from .query.labels import read_labels
    from .query.leave_one_out import leave_one_out
    from .query.scores import Cohort
    from .query.stored import StoredPages

    if metric not in METRICS:
        raise SamehandError(f"there is no metric {metric!r}. Choose {' or '.join(METRICS)}.")
    if html is not None:
        _check_report(Path(html))
    known = read_labels(labels, MOST_PAGES_IN_EXPERIMENTS if experiments else MOST_PAGES)
    with tempfile.TemporaryDirectory(prefix="samehand-evaluate-") as folder:
        archive = Archive(folder)
        archive.ingest(known.files, workers=workers, progress=progress)
        status, indexed = archive.status(), _indexed(archive)
        read = [page for page in known.pages if page.id in indexed]
        unread = _unread([page for page in known.pages if page.id not in indexed], archive)
        if len({page.writer for page in read}) < 2:
            first = unread[0]
            raise SamehandError(
                f"{labels}: {len(unread):,} of its {len(known.pages):,} pages are blank or cannot "
                "be read, which leaves no two writers to tell apart. The first is "
                f"{first.page.source}, page {first.page.page}: {first.reason}"
            )
        cohort = Cohort(
            [page.writer for page in known.pages], [page.id in indexed for page in known.pages]
        )
        hit_lists = archive.neighbours(top=status.indexed, metric=metric, rerank=rerank)
        retrieval, verification, misses = leave_one_out(read, cohort, hit_lists)
        stored, trials = StoredPages(archive.location), None
        if experiments:
            from .query.experiments import run_experiments

            trials = run_experiments(stored, [page.id for page in read], cohort)
        result = Evaluation(
            labels=source_name(labels),
            metric=metric,
            rerank=rerank and metric == "fitted",
            model=status.model if metric == "fitted" else None,
            pages=len(known.pages),
            writers=len(cohort.pages_by),
            queries=int(cohort.queries.sum()),
            repeats=known.repeats,
            unlabelled=known.unlabelled,
            retrieval=retrieval,
            verification=verification,
            misses=misses,
            unread=unread,
            experiments=trials,
        )
        if html is not None:
            from .evaluation_page import render

            Path(html).write_text(render(result, stored), encoding="utf-8")
    return result


def _check_report(html: Path) -> None:
    """Before the work, and so that a slip cannot overwrite the labels or a scan."""
    if html.suffix.lower() not in (".html", ".htm") or html.is_dir():
        raise SamehandError(f"{html}: the report must be a file whose name ends in .html.")
    if not html.parent.is_dir() or not os.access(html.parent, os.W_OK):
        raise SamehandError(f"{html}: its folder does not exist or cannot be written to.")


def _indexed(archive: Archive) -> set[str]:
    """The ids of its pages, all of which are in any one whole hit list."""
    if not (pages := archive.status().indexed):
        return set()
    hits = next(archive.neighbours(top=pages, metric="chi2"))
    return {page.id for page in (*hits.query, *hits)}


def _unread(pages: list[LabelledPage], archive: Archive) -> tuple[Unread, ...]:
    causes = {(problem.source, problem.page): problem for problem in archive.problems()}
    found = []
    for page in sorted(pages, key=lambda page: (page.source, page.page)):
        # A file that cannot be opened is on record as its page 1.
        if cause := causes.get((page.source, page.page)) or causes.get((page.source, 1)):
            found.append(Unread(page, cause.result, cause.reason))
        else:
            found.append(Unread(page, "failed", _CHANGED))
    return tuple(found)
