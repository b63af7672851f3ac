"""What each command does. Their docstrings are their help."""

import shlex
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from . import evaluation, hit_table, printing
from .archive import Archive
from .archive import inspect as write_inspection
from .progress_bar import ProgressBar
from .reports import Ingested


def ingest(archive: str, sources: list[str], watch: bool = False, **options: Any) -> int:
    """Add scans to an archive, which is made if need be."""
    if watch:
        _watch(Archive(archive), sources, options)
        return 0
    with ProgressBar() as progress:
        report = Archive(archive).ingest(sources, progress=progress, **options)
    printing.ingested(report)
    if report.skipped or report.failed > printing.MESSAGES_SHOWN:
        print(printing.printable(f"To list them: samehand status {shlex.quote(archive)} --list"))
    return 1 if report.failed else 0


def _watch(archive: Archive, sources: list[str], options: dict[str, Any]) -> None:
    # Being stopped is how a watch ends.
    with (
        suppress(KeyboardInterrupt),
        ProgressBar() as progress,
        closing(archive.watch(sources, progress=progress, **options)) as reports,
    ):
        for lot, report in enumerate(reports):
            progress.close()
            if lot == 0 or report != Ingested():
                printing.ingested(report, time.strftime("%Y-%m-%d %H:%M:%S "))
            if lot == 0:
                print("Watching for more. Ctrl-C ends it.", flush=True)


def search(
    archive: str, images: list[str], as_json: bool, as_csv: bool, report: str | None, **options: Any
) -> None:
    """List the pages whose hand is nearest to that of a scan, or of a stored page."""
    if report is None:
        hits = Archive(archive).search(images, **options)
    else:
        from .web.report_files import ReportFile

        hits = ReportFile(report).search(Archive(archive), images, **options)
    for warning in hits.warnings:
        printing.complain(warning)
    if as_csv:
        print(hit_table.hits_as_csv(hits), end="")
    else:
        printing.show(hits, as_json, printing.hit_lines(hits, options["group"], Path.cwd()))


def neighbours(archive: str, out: str | None, **options: Any) -> None:
    """Write every page's hit list as CSV."""
    hit_table.write_neighbours(Archive(archive).neighbours(**options), out)


def serve(archive: str, **options: Any) -> None:
    """Answer searches and take uploads over HTTP, until stopped."""
    from .service.server import serve

    serve(archive, **options)


def node(**options: Any) -> None:
    """Make this machine a node of a cluster, until stopped."""
    from .cluster.node import run_node

    run_node(**options)


def status(archive: str, listed: bool, as_json: bool) -> None:
    """Count the indexed, skipped and failed pages."""
    opened = Archive(archive)
    counts, problems = opened.status(), opened.problems() if listed else []
    facts = vars(counts) | ({"problems": problems} if listed else {})
    printing.show(facts, as_json, printing.status_lines(counts, problems))


def pages(archive: str, as_json: bool) -> None:
    """List the indexed pages by document, with their sources and metadata."""
    listed = Archive(archive).pages()
    printing.show({"pages": listed}, as_json, printing.page_lines(listed))


def remove(archive: str, names: list[str], page: int | None, undo: bool) -> None:
    """Take pages out of an archive for good. The scans are not touched."""
    count = printing.count(Archive(archive).remove(names, page=page, undo=undo), "page")
    if undo:
        print(f"The next ingestion takes {count} in again.")
    else:
        print(f"Removed {count}. To erase the ink now, run `samehand compact` on the archive.")


def compact(archive: str) -> None:
    """Merge small shards, erase the ink of removed pages, and free the space now."""
    Archive(archive).compact()
    print("Compacted.")


def check(archive: str) -> int:
    """Verify an archive's files, and rebuild what can be rebuilt."""
    report = Archive(archive).check()
    printing.checked(report)
    return 1 if report.damaged or report.lost else 0


def refit(archive: str, **options: Any) -> None:
    """Fit the archive's model anew, without waiting until that is due."""
    opened = Archive(archive)
    opened.refit(**options)
    counts = opened.status()
    print(f"Encoded {printing.count(counts.indexed, 'page')} with model {counts.model}.")


def inspect(image: str, out: str | None, page: int) -> None:
    """Draw what is kept of a scan as handwriting, what is dropped, and the segments."""
    from .ingest.sources import INSPECTION

    out = out or Path(image).stem + INSPECTION
    write_inspection(image, out, page=page)
    print(f"Wrote {printing.printable(out)}")


def evaluate(labels: str, as_json: bool, **options: Any) -> int:
    """Measure how well hands are found, on pages whose writers you know."""
    from .evaluation_text import evaluation_lines

    with ProgressBar() as progress:
        result = evaluation.evaluate(labels, progress=progress, **options)
    printing.show(result, as_json, evaluation_lines(result))
    return 1 if any(page.result == "failed" for page in result.unread) else 0


def demo(serve: bool, port: int) -> None:
    """Draw pages in synthetic hands, ingest them and search."""
    from .demo import search_made_up_pages, serve_made_up_pages

    if serve:
        serve_made_up_pages(port)
    else:
        search_made_up_pages()
