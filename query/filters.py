"""Conditions on metadata, such as `writer=Anna` or `date>=1914`."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..index.directory import Directory
from ..index.selection import Selection
from ..ingest.errors import SamehandError
from ..ingest.spelling import plain_spelling
from .spans import AMBIGUOUS, Span, span_of

_CONDITION = re.compile(r"(.+?)(<=|>=|!=|<|>|=)(.*)", re.DOTALL)
_LAST_YEAR = 2100

_HOLDS: dict[str, Callable[[Span, Span], bool]] = {
    ">=": lambda value, bound: value[0] >= bound[0],
    "<=": lambda value, bound: value[1] <= bound[1],
    ">": lambda value, bound: value[0] > bound[1],
    "<": lambda value, bound: value[1] < bound[0],
}


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Condition:
        found = _CONDITION.fullmatch(text)
        if not found or found[3].startswith(("=", "<", ">")):
            raise SamehandError(
                f"{text!r} is no condition. Write one like writer=Anna or date>=1914."
            )
        column, sign, value = plain_spelling(found[1]), found[2], plain_spelling(found[3])
        if sign in _HOLDS and not span_of(value):
            raise SamehandError(
                f"{text!r}: a range needs a number like 12.5, or a date like 1914-09-02."
            )
        return cls(column, sign, value)


def known_column(name: str, columns: Collection[str]) -> None:
    if name not in columns:
        raise SamehandError(f"there is no column {name!r}. The archive has {', '.join(columns)}.")


@dataclass(frozen=True)
class Matching:
    pages: Selection
    warnings: tuple[str, ...]


def matching(directory: Directory, pages: Selection, conditions: Iterable[Condition]) -> Matching:
    """Those that meet all conditions. Several `=` on one column mean one of those values."""
    by_column: dict[str, list[Condition]] = defaultdict(list)
    for condition in conditions:
        known_column(condition.column, directory.columns)
        by_column[condition.column].append(condition)
    warnings: list[str] = []
    for name, some in by_column.items():
        wanted, unwanted = ({c.value for c in some if c.sign == sign} for sign in ("=", "!="))
        rows = {value: directory.having(name, [value]) for value in (wanted | unwanted) - {""}}
        warnings += (
            f"no page has exactly the {name} {value!r}."
            for value in sorted(rows)
            if not len(rows[value])
        )
        if "" in wanted | unwanted:
            rows[""] = pages.without(directory.having(name)).rows
        if wanted:
            pages = pages.within(np.concatenate([rows[value] for value in wanted]))
        if unwanted:
            pages = pages.without(np.concatenate([rows[value] for value in unwanted]))
        if bounds := [c for c in some if c.sign in _HOLDS]:
            values = (wanted or set(directory.values(name))) - unwanted - {""}
            spans = {value: span_of(value) for value in values}
            warnings += _objections([value for value in values if not spans[value]], name)
            _refuse_day_counts(spans, bounds)
            pages = pages.within(directory.having(name, _within(spans, bounds)))
    return Matching(pages, tuple(warnings))


def _within(spans: Mapping[str, Span | None], conditions: Sequence[Condition]) -> list[str]:
    bounds = [(_HOLDS[c.sign], span_of(c.value)) for c in conditions]
    return [
        value
        for value, span in spans.items()
        if span and all(bound and holds(span, bound) for holds, bound in bounds)
    ]


def _refuse_day_counts(spans: Mapping[str, Span | None], bounds: Sequence[Condition]) -> None:
    """A spreadsheet may save 1914-09-02 as 5359, which would pass for a year."""
    for bound in bounds:
        (year, *first), (_, *last) = cast(Span, span_of(bound.value))
        is_date = (first, last) != ([1, 1], [12, 31]) or "date" in re.split(r"[\W_]", bound.column)
        late = (value for value, span in spans.items() if span and span[0][0] > _LAST_YEAR)
        if (
            is_date
            and year <= _LAST_YEAR
            and (value := min(filter(str.isdecimal, late), default=""))
        ):
            raise SamehandError(
                f"the {bound.column} {value!r} is no year, and may be a spreadsheet's count of "
                "days. Attach the metadata again, with dates like 1914-09-02."
            )


def _objections(unread: Sequence[str], column: str) -> Iterator[str]:
    if ambiguous := next(filter(AMBIGUOUS.fullmatch, sorted(unread)), None):
        raise SamehandError(
            f"the {column} {ambiguous!r} can be read in two ways. Attach the metadata again, with "
            "dates like 1914-09-02 and numbers like 1234.5."
        )
    if unread:
        yield f"pages whose {column} is no number or date, such as {min(unread)!r}, are left out."
