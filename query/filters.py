"""Conditions on metadata, such as `writer=Anna` or `date>=1914`."""

import logging
import re
from calendar import monthrange
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from ..index.shards import among
from ..ingest.arrays import Flags
from ..ingest.errors import SamehandError
from ..ingest.sheets import plain_spelling

_CONDITION = re.compile(r"(.+?)(<=|>=|!=|<|>|=)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d{1,15})?")
_DATE = re.compile(r"(\d{3,4})-(\d\d?)(?:-(\d\d?)(?:[T ]\d\d?:[\d:.+Z-]+)?)?")
_AMBIGUOUS = re.compile(r"\d\d?[./-]\d\d?[./-]\d{2,4}|[-+]?\d+(,\d+)+(\.\d+)?")

_Span = tuple[tuple[float, int, int], tuple[float, int, int]]
"""Its first and last (number or year, month, day)."""

_HOLDS: dict[str, Callable[[_Span, _Span], bool]] = {
    ">=": lambda value, bound: value[0] >= bound[0],
    "<=": lambda value, bound: value[1] <= bound[1],
    ">": lambda value, bound: value[0] > bound[1],
    "<": lambda value, bound: value[1] < bound[0],
}

_log = logging.getLogger("samehand")


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        found = _CONDITION.fullmatch(text)
        if not found or found[3].startswith(("=", "<", ">")):
            raise SamehandError(
                f"{text!r} is no condition. Write one like writer=Anna or date>=1914."
            )
        column, sign, value = plain_spelling(found[1]), found[2], plain_spelling(found[3])
        if sign in _HOLDS and not _span(value):
            raise SamehandError(
                f"{text!r}: a range needs a number like 12.5, or a date like 1914-09-02."
            )
        return cls(column, sign, value)


def matching(
    conditions: Iterable[Condition], column: Callable[[str], pa.ChunkedArray], pages: int
) -> Flags:
    """Which pages meet all conditions. Several `=` on one column mean one of those values."""
    by_column: dict[str, list[Condition]] = defaultdict(list)
    for condition in conditions:
        by_column[condition.column].append(condition)
    kept = np.ones(pages, np.bool_)
    for name, some in by_column.items():
        cells = column(name)
        kept &= among(cells, _fitting(cells.unique().to_pylist(), some)).to_numpy()
    return kept


def _fitting(values: Sequence[str], conditions: Sequence[Condition]) -> list[str]:
    wanted, unwanted = ({c.value for c in conditions if c.sign == sign} for sign in ("=", "!="))
    for absent in sorted((wanted | unwanted) - {"", *map(plain_spelling, values)}):
        _log.warning("no page has exactly the %s %r.", conditions[0].column, absent)
    values = [
        value
        for value in values
        if (plain := plain_spelling(value)) not in unwanted and (plain in wanted or not wanted)
    ]
    bounds = [(_HOLDS[c.sign], _span(c.value)) for c in conditions if c.sign in _HOLDS]
    if not bounds:
        return values
    spans = {value: _span(value) for value in values if value}
    _object_to([value for value, span in spans.items() if not span], conditions[0].column)
    return [
        value
        for value, span in spans.items()
        if span and all(bound and holds(span, bound) for holds, bound in bounds)
    ]


def _object_to(unread: Sequence[str], column: str) -> None:
    if ambiguous := next(filter(_AMBIGUOUS.fullmatch, sorted(unread)), None):
        raise SamehandError(
            f"the {column} {ambiguous!r} can be read in two ways. Attach the metadata again, with "
            "dates like 1914-09-02 and numbers like 1234.5."
        )
    if unread:
        _log.warning(
            "pages whose %s is no number or date, such as %r, are left out.", column, min(unread)
        )


def _span(text: str) -> _Span | None:
    """A number is also a year, so that 1914 and 1914-09-02 can stand in one column."""
    if _NUMBER.fullmatch(text):
        return (float(text), 1, 1), (float(text), 12, 31)
    if found := _DATE.fullmatch(text.upper()):
        year, month, day = (int(part or 0) for part in found.groups())
        with suppress(ValueError):
            date(year, month, day if found[3] else 1)
            return (year, month, day or 1), (year, month, day or monthrange(year, month)[1])
    return None
