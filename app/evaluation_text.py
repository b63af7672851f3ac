"""An evaluation as text for a terminal."""

import textwrap
from collections.abc import Iterator

from . import evaluation_tables as tables
from .evaluation_tables import Table, page_name
from .printing import printable
from .query.evaluation import Evaluation

_MISSES_SHOWN = 5
_UNREAD_SHOWN = 20
_WIDTH = 100


def evaluation_lines(result: Evaluation) -> Iterator[str]:
    parts = [[tables.scope(result), *tables.remarks(result)], _table(tables.scores(result))]
    if result.misses:
        parts.append(_misses(result))
    if result.unread:
        parts.append(_unread(result))
    if result.experiments:
        kinds = tables.features, tables.combinations, tables.by_samples, tables.by_writers
        parts += (_table(kind(result.experiments)) for kind in kinds)
    for place, part in enumerate(parts):
        yield from (printable(line).rstrip() for line in [""] * bool(place) + part)


def _misses(result: Evaluation) -> list[str]:
    return _some(
        "Wrong first hits, the worst first",
        [
            f"{page_name(miss.query, result)} (writer {miss.query.writer}): taken for "
            f"{miss.first_hit.writer}; its own writer comes at rank {miss.rank:,}"
            + "; too little ink"
            * miss.too_little_ink
            for miss in result.misses
        ],
        _MISSES_SHOWN,
    )


def _unread(result: Evaluation) -> list[str]:
    lines = [f"{u.result}: {page_name(u.page, result)}: {u.reason}" for u in result.unread]
    return _some("Pages that were not read", lines, _UNREAD_SHOWN)


def _some(title: str, lines: list[str], most: int) -> list[str]:
    rest = [f"and {len(lines) - most:,} more, which --json lists"] if len(lines) > most else []
    return [title, *(f"  {line}" for line in lines[:most] + rest)]


def _table(table: Table) -> list[str]:
    rows = [table.header, *table.rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    widths = [width + 2 for width in widths]
    lines = [table.title] if table.title else []
    if table.groups:
        span = len(widths) // len(table.groups)
        room = max(sum(widths[:span]), *(len(group) + 2 for group in table.groups))
        for start in range(0, len(widths), span):
            widths[start] = room - sum(widths[start + 1 : start + span])
        lines.append(" " * first + "".join(group.rjust(room) for group in table.groups))
    lines += (
        name.ljust(first) + "".join(map(str.rjust, row, widths, strict=False))
        for name, *row in rows
    )
    return lines + textwrap.wrap(table.note, _WIDTH)
