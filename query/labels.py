"""A file of labels, checked against the scans that it names."""

import os
from dataclasses import dataclass

from ..ingest.errors import SamehandError
from ..ingest.outcomes import page_id
from ..ingest.sheets import Row, read_sheet, spelt_alike
from ..ingest.sources import list_scans, source_name
from .evaluation import LabelledPage
from .specimens import opened


@dataclass(frozen=True)
class Labels:
    pages: list[LabelledPage]
    """In the order of their ids, so that no name and no order of rows shows in a score."""
    files: list[str]
    """One of each content."""
    repeats: int
    unlabelled: int


@dataclass(frozen=True)
class _File:
    path: str
    digest: str
    pages: int | None
    """None if the file cannot be opened."""


def read_labels(sheet: str | os.PathLike[str], most_pages: int) -> Labels:
    rows = _rows(sheet, most_pages)
    by_path: dict[str, _File] = {}
    by_content: dict[str, _File] = {}
    pages: dict[str, tuple[LabelledPage, Row]] = {}
    for row in rows:
        if row.path not in by_path:
            file = _examine(row.path)
            by_path[row.path] = by_content.setdefault(file.digest, file)
        file = by_path[row.path]
        number = row.page_among(file.pages) if file.pages else row.page or 1
        page = LabelledPage(
            page_id(file.digest, number), source_name(file.path), number, row.cells["writer"]
        )
        known, first = pages.setdefault(page.id, (page, row))
        if known.writer != page.writer:
            same = "the same page" if first.path == row.path else f"its copy {first.written!r}"
            raise row.error(
                f"{row.written!r} is given the writer {page.writer!r}, but line {first.line} gives "
                f"{same} the writer {known.writer!r}. Correct or remove one of the two rows."
            )
    opening = [file for file in by_content.values() if file.pages]
    labelled = sum(bool(by_path[row.path].pages) for _, row in pages.values())
    unlabelled = sum(file.pages or 0 for file in opening) - labelled
    if len(pages) + unlabelled > most_pages:
        raise _too_many(sheet, most_pages)
    _check_scorable(sheet, [page.writer for page, _ in pages.values()])
    return Labels(
        [pages[page][0] for page in sorted(pages)],
        [file.path for file in by_content.values()],
        len(rows) - len(pages),
        unlabelled,
    )


def _rows(sheet: str | os.PathLike[str], most_pages: int) -> list[Row]:
    """All that can be checked without reading a scan."""
    rows: list[Row] = []
    for row in spelt_alike(read_sheet(sheet, ["writer"]), "writer"):
        if len(rows) == most_pages:
            raise _too_many(sheet, most_pages)
        rows.append(row)
    if missing := [row for row in rows if not os.path.isfile(row.path)]:  # noqa: PTH113
        row, others = missing[0], len(missing) - 1
        raise row.error(
            (
                f"{row.written!r} is a URL. Download the scan, and give its path."
                if row.is_url
                else f"there is no file {row.written!r} (looked for {row.path}). Give each scan's "
                "path from the folder that holds the labels."
            )
            + (f" Further rows that name no file: {others:,}." if others else "")
        )
    scans = {file.path for file in list_scans(row.path for row in rows).files}
    if other := next((row for row in rows if row.path not in scans), None):
        raise other.error(
            f"{other.written!r} is not named as a scan is. Give the file its format's extension, "
            "such as .tif or .pdf, or remove the row."
        )
    return rows


def _examine(path: str) -> _File:
    try:
        with opened(path, None) as (digest, scan):
            return _File(path, digest, scan.page_count)
    except SamehandError:
        # Ingestion meets the same fault, and reports it.
        return _File(path, source_name(path), None)


def _check_scorable(sheet: str | os.PathLike[str], writers: list[str]) -> None:
    if not writers:
        raise SamehandError(f"{sheet} has no rows under its header. Add one for each page.")
    if len(set(writers)) == 1:
        raise SamehandError(f"{sheet} names one writer, so no hit can be wrong. Add other writers.")
    if len(set(writers)) == len(writers):
        raise SamehandError(
            f"no writer in {sheet} has two different pages, so no hit can be right. Add a second "
            "page for some of them."
        )


def _too_many(sheet: str | os.PathLike[str], most_pages: int) -> SamehandError:
    return SamehandError(
        f"the files in {sheet} hold more than {most_pages:,} pages, the most that this evaluation "
        "takes. Evaluate a sample of the writers."
    )
