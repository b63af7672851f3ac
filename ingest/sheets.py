"""CSV files whose rows name pages, read as people and spreadsheets save them."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from .errors import SamehandError
from .finder import Finder
from .sources import WEB, is_remote, source_name
from .spelling import as_seen, plain_spelling
from .urls import plain_scheme

MAX_BYTES = 256 * 2**20
MAX_COLUMNS = 1_000
TITLE_ROWS = 100
"""The most rows that may stand above the header."""

_LONGEST_PATH = 4096
_SEPARATORS = ",;\t|"
# A column with gaps in it is often saved as decimals.
_PAGE = re.compile(r"(\d{1,9})([.,]0+)?(E\+0+)?")


@dataclass(frozen=True, slots=True)
class Row:
    sheet: str
    line: int
    written: str
    """The `path` cell, without any token."""
    path: str
    """The absolute path that it means, where there may be no file. A URL stays as it is."""
    page: int | None
    cells: dict[str, str]
    """The other named columns. Required ones hold names, so their spacing is evened out."""

    @property
    def is_url(self) -> bool:
        return is_remote(self.path)

    def error(self, message: str) -> SamehandError:
        return _error(self.sheet, self.line, message)

    def page_among(self, pages: int) -> int:
        """The page that this row means, in a file that has so many."""
        if self.page is None and pages > 1:
            raise self.error(
                f"{self.written!r} has {pages:,} pages. Say which is meant in a column named "
                "page, with a row for each."
            )
        if self.page is not None and self.page > pages:
            raise self.error(
                f"{self.written!r} has no page {self.page}: its last is {pages}. The column "
                "named page counts within one file, from 1. Rename it if it means something else."
            )
        return self.page or 1


def read_sheet(
    file: str | os.PathLike[str], required: Sequence[str] = (), gaps: bool = False
) -> Iterator[Row]:
    """The rows under a header that has `path` and the `required` columns, named in lower case.

    A row must have a value in each of those. With `gaps`, one that lacks any but its path is
    passed over. The column `page` is optional.
    """
    sheet, required = os.fspath(file), ["path", *required]
    text = io.StringIO(_text(sheet), newline="")
    separator, above, header = _find_header(sheet, text, required)
    keys = list(map(plain_spelling, header))
    while not keys[-1]:
        keys.pop()
    if len(keys) > MAX_COLUMNS:
        raise _error(sheet, above, f"there are more than {MAX_COLUMNS:,} columns. Remove some.")
    for key, columns in Counter(filter(None, keys)).items():
        if columns > 1:
            raise _error(sheet, above, f"two columns are named {key!r}. Rename or remove one.")
    names = [
        key if key in (*required, "page") else as_seen(name)
        for key, name in zip(keys, header, strict=False)
    ]
    finder = Finder(Path(sheet).absolute().parent)
    for line, values in _records(sheet, text, separator, above):
        # Sheets that were pasted together repeat their header.
        if not any(values) or all(
            plain_spelling(v) == k for k, v in zip_longest(keys, values, fillvalue="")
        ):
            continue
        if extra := next(filter(None, values[len(names) :]), None):
            raise _error(
                sheet,
                line,
                f"{extra!r} stands beyond the last column. Give its column a name, or, if it is "
                f"part of a value that holds {separator!r}, put that value in double quotes.",
            )
        cells = dict.fromkeys(names, "") | dict(zip(names, values, strict=False))
        cells.pop("", None)
        cells |= {name: as_seen(cells[name]) for name in required[1:]}
        if gaps and not all(cells[name] for name in required[1:]):
            continue
        if empty := next((name for name in required if not cells[name]), None):
            first = next(filter(None, values))
            raise _error(
                sheet, line, f"the row with {first!r} has no {empty}. Fill it in or remove the row."
            )
        written, page = plain_scheme(cells.pop("path")), _page(sheet, line, cells.pop("page", ""))
        if len(written) > _LONGEST_PATH and not is_remote(written):
            raise _error(sheet, line, f"the path has over {_LONGEST_PATH:,} characters. Check it.")
        path, *rivals = [written] if is_remote(written) else finder.find(written)
        if rivals:
            raise _error(
                sheet,
                line,
                f"{written!r} could mean {path} or {rivals[0]}. Write the name exactly, with its "
                "extension.",
            )
        yield Row(
            sheet,
            line,
            source_name(written) if written.startswith(WEB) else written,
            path,
            page,
            cells,
        )


def spelt_alike(rows: Iterable[Row], column: str) -> Iterator[Row]:
    """Names that differ only in letter case may be one name or two."""
    spellings: dict[str, Row] = {}
    for row in rows:
        first = spellings.setdefault(plain_spelling(name := row.cells[column]), row)
        if first.cells[column] != name:
            raise row.error(
                f"the {column} {name!r} differs from {first.cells[column]!r} on line "
                f"{first.line} only in letter case or typography. Spell one {column} one way, "
                f"and give two {column}s distinct names."
            )
        yield row


def _text(sheet: str) -> str:
    try:
        with Path(sheet).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SamehandError(f"{sheet} is larger than {MAX_BYTES >> 20} MB. Split it.")
        # UTF-16 without its mark would pass for UTF-8, but for the zeros that no text has.
        return content.replace(b"\0", b"\xff").decode("utf-8-sig")
    except OSError as error:
        raise SamehandError(f"{sheet}: the file cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _error(
            sheet, line, 'this is not UTF-8 text. In the spreadsheet, save it as "CSV UTF-8".'
        ) from error


def _find_header(sheet: str, text: io.StringIO, required: list[str]) -> tuple[str, int, list[str]]:
    """The separator, last line and cells of the first row that has the required names.

    `text` is left just after it.
    """
    headers, nearest = [], list[str]()
    for separator in _SEPARATORS:
        text.seek(0)
        rows = csv.reader(text, delimiter=separator, skipinitialspace=True)
        # With the wrong separator, quotes can seem to open a cell that never ends.
        with suppress(csv.Error):
            for row in islice(rows, TITLE_ROWS + 1):
                if set(required) <= set(map(plain_spelling, row)):
                    headers.append((rows.line_num, -len(row), separator, text.tell(), row))
                    break
                nearest = max(nearest, row, key=lambda cells: _likeness(cells, required))
    if not headers:
        found = ", ".join(repr(cell[:40]) for cell in nearest[:8])
        raise SamehandError(
            f"{sheet} needs a header row that names the columns {' and '.join(required)}"
            + (f", but the nearest to one has {found}." if found else ", but it is empty.")
        )
    line, _, separator, end, row = min(headers, key=lambda header: header[:2])
    text.seek(end)
    return separator, line, row


def _likeness(cells: list[str], required: list[str]) -> tuple[int, int]:
    return len(set(required).intersection(map(plain_spelling, cells))), sum(map(bool, cells))


def _records(
    sheet: str, text: io.StringIO, separator: str, above: int
) -> Iterator[tuple[int, list[str]]]:
    # Without `strict`, a quote that is never closed would swallow the rows after it.
    rows = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in rows:
            yield line, [cell.strip() for cell in row]
            line = above + rows.line_num + 1
    except csv.Error as error:
        raise _error(
            sheet,
            line,
            f"the row cannot be read ({error}). A value that starts with a double quote must end "
            "with one, and any inside it must be doubled.",
        ) from error


def _page(sheet: str, line: int, cell: str) -> int | None:
    if not cell:
        return None
    if (number := _PAGE.fullmatch(cell)) and int(number[1]):
        return int(number[1])
    raise _error(
        sheet,
        line,
        f"the page {cell!r} is not a whole number from 1 up. Give the page's place in its file, "
        "one page a row, or rename the column if it means something else.",
    )


def _error(sheet: str, line: int, message: str) -> SamehandError:
    return SamehandError(f"{sheet}, line {line}: {message}")
