"""Hit lists and groups as CSV."""

import csv
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from .output_files import checked_output
from .query.hits import HitList
from .query.verdicts import Grouping

_NEIGHBOURS = "query,rank,match,distance,query_id,match_id,query_page,match_page"
_GROUPS = "source,group,id,page"
_FIELDS = "rank,distance,source,page,id,document,is_query,same_page,too_little_ink"
# Where a spreadsheet splits at semicolons or tabs, a cell may begin after one of those too.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-+=@])")
_NUMBER = re.compile(r"[-+]?[\d.]+")


def hits_as_csv(hits: HitList) -> str:
    names = sorted({name for hit in hits for name in hit.metadata})
    fields = _FIELDS.split(",") + ["strength"] * any(hit.strength for hit in hits)
    header = [*fields, *(f"metadata.{name}" for name in names)]
    rows = (
        [*(getattr(hit, name) for name in fields), *(hit.metadata.get(name, "") for name in names)]
        for hit in hits
    )
    _write(text := io.StringIO(), [header, *rows])
    return text.getvalue()


def write_neighbours(hit_lists: Iterable[HitList], out: str | None) -> None:
    with _table_file(out, _NEIGHBOURS, "neighbours") as file:
        _write(file, [_NEIGHBOURS.split(",")])
        for hits in hit_lists:
            (q,) = hits.query
            rows = (
                [q.source, h.rank, h.source, h.distance, q.id, h.id, q.page, h.page] for h in hits
            )
            _write(file, rows)


def write_groups(sort: Callable[[], Grouping], out: str | None) -> Grouping:
    """The file is checked before the work begins. A page that is alone has a number of its own."""
    with _table_file(out, _GROUPS, "groups") as file:
        found = sort()
        hands = enumerate([*(group.pages for group in found.groups), *zip(found.alone)], 1)
        _write(file, [_GROUPS.split(",")])
        _write(file, ([p.source, number, p.id, p.page] for number, pages in hands for p in pages))
    return found


def _write(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running users' text as a formula."""
    text = isinstance(cell, str) and not _NUMBER.fullmatch(cell)
    return _FORMULA.sub(r"\1'", str(cell)) if text else cell


@contextmanager
def _table_file(out: str | None, header: str, kind: str) -> Iterator[TextIO]:
    """It appears whole or not at all, and replaces no file but an earlier table of its kind."""
    if out is None or out == "-":
        yield sys.stdout
        return
    if Path(out).exists() and not Path(out).is_file():
        with Path(out).open("w", encoding="utf-8", newline="") as stream:
            yield stream
        return
    # A column that someone has added is their work.
    path = checked_output(
        out, f"table of {kind}", lambda start: start.splitlines()[0] == header.encode()
    )
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
