"""Measuring retrieval on pages whose writers are known, through the API that users search with."""

import tempfile

from .archive import Archive
from .arguments import PathLike, unwatched
from .index.progress import Progress
from .ingest.errors import SamehandError
from .output_files import checked_report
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
    progress: Progress = unwatched,
) -> Evaluation:
    """Search with each page of a CSV file (columns `path,writer`) among all its other pages.

    `experiments` adds those of Bulacu, Schomaker and Brink (2007). `html` names a report to write.
    """
    from .ingest.places import Place
    from .ingest.sources import source_name
    from .query.labels import read_labels
    from .query.leave_one_out import leave_one_out
    from .query.scores import Cohort
    from .query.stored import StoredPages

    if metric not in METRICS:
        raise SamehandError(f"there is no metric {metric!r}. Choose {' or '.join(METRICS)}.")
    report = None if html is None else checked_report(html)
    known = read_labels(labels, MOST_PAGES_IN_EXPERIMENTS if experiments else MOST_PAGES)
    with tempfile.TemporaryDirectory(prefix="samehand-evaluate-") as folder:
        archive = Archive(folder)
        archive.ingest(known.files, workers=workers, progress=progress)
        status, indexed = archive.status(), {page.id for page in archive.pages()}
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
        if report:
            from .evaluation_page import render

            Place.of(report).write(render(result, stored).encode())
    return result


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
