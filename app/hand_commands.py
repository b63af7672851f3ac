"""The commands that name, compare and sort hands. Their docstrings are their help."""

from typing import Any

from . import hand_text, hands, hit_table, printing
from .archive import Archive
from .ingest.errors import SamehandError
from .progress_bar import ProgressBar
from .query.verdicts import Grouping


def label(archive: str, names: list[str], clear: bool, writer: str | None, page: int | None) -> int:
    """Name known writers, from a CSV file of path and writer or for single pages."""
    opened = Archive(archive)
    done = (
        opened.unlabel(names, page=page) if clear else opened.label(names, writer=writer, page=page)
    )
    printing.warn([*map(printing.printable, done.unattached)], printing.MESSAGES_SHOWN)
    print(hand_text.labelled(done, clear))
    return 1 if done.unattached else 0


def writers(archive: str, as_json: bool) -> None:
    """List the known writers."""
    found = Archive(archive).writers()
    printing.show({"writers": found}, as_json, hand_text.writer_lines(found))


def identify(archive: str, images: list[str], as_json: bool, **options: Any) -> None:
    """Say which known writer wrote a scan, or that none did."""
    with ProgressBar("Training", "%") as progress:
        found = Archive(archive).identify(images, progress=progress, **options)
    printing.show(found, as_json, hand_text.identification_lines(found))


def compare(
    a: str,
    b: str,
    archive: str | None,
    where: list[str],
    as_json: bool,
    report: str | None,
    **pages: int | None,
) -> None:
    """Weigh the evidence that two pages are in one hand."""
    if report is not None:
        from .web.report_files import ReportFile

        file = ReportFile(report)
    if archive is not None:
        found = Archive(archive).compare(a, b, where=where, **pages)
    elif where:
        raise SamehandError("--where narrows the reference population, so it needs --archive.")
    else:
        found = hands.compare(a, b, **pages)
    if report is not None:
        file.comparison(found, archive, [a, b])
    printing.show(found, as_json, hand_text.comparison_lines(found))


def group(archive: str, out: str | None, as_json: bool, workers: int | None) -> None:
    """Sort all pages into hands, without being told how many there are."""

    def sort() -> Grouping:
        with ProgressBar("Sorting", "%") as progress:
            return Archive(archive).group(workers=workers, progress=progress)

    found = sort() if as_json and not out else hit_table.write_groups(sort, out)
    if out == "-" or not (out or as_json):
        printing.warn([*hand_text.grouping_lines(found)], printing.MESSAGES_SHOWN)
    else:
        printing.show(found, as_json, hand_text.grouping_lines(found))


def changes(archive: str, document: str, plot: str | None, as_json: bool) -> None:
    """Find where the hand changes along a document's pages."""
    found = Archive(archive).changes(document, plot=plot)
    printing.show(found, as_json, hand_text.change_lines(found))
