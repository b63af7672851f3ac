"""Conditions on metadata, such as `writer=Anna` or `date>=1914`."""

import re
from calendar import Month, monthrange
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np

from ..index.directory import Directory
from ..index.selection import Selection
from ..ingest.errors import SamehandError
from ..ingest.sheets import plain_spelling

_CONDITION = re.compile(r"(.+?)(<=|>=|!=|<|>|=)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d{1,15})?(e[-+]\d\d?)?")
_YEAR, _DAY, _MONTH = r"(?P<year>\d{3,4})", r"(?P<day>\d\d?)", r"(?P<month>[a-z]{3,9})\.?"
_DATES = [
    re.compile(form)
    for form in (
        rf"{_YEAR}-(?P<month>\d\d?)",
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}([t ]\d\d?:[\d:.+z-]+)?",
        rf"({_DAY}\.?[ -])?{_MONTH}[ -]{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
    )
]
_MONTHS = {
    name.lower()[:letters]: month
    for name, month in Month.__members__.items()
    for letters in (3, 4, 9)
}
# The minus sign, and the full-width forms of East Asian keyboards.
_AS_ASCII = {0x2212: ord("-")} | {0xFEE0 + code: code for code in range(0x21, 0x7F)}
_AMBIGUOUS = re.compile(r"\d\d?[./-]\d\d?[./-]\d{2,4}|[-+]?\d+(,\d+)+(\.\d+)?")

type _Span = tuple[tuple[float, int, int], tuple[float, int, int]]
"""Its first and last (number or year, month, day)."""

_HOLDS: dict[str, Callable[[_Span, _Span], bool]] = {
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
        if sign in _HOLDS and not _span(value):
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
            spans = {value: _span(value) for value in values}
            warnings += _objections([value for value in values if not spans[value]], name)
            pages = pages.within(directory.having(name, _within(spans, bounds)))
    return Matching(pages, tuple(warnings))


def _within(spans: Mapping[str, _Span | None], conditions: Sequence[Condition]) -> list[str]:
    bounds = [(_HOLDS[c.sign], _span(c.value)) for c in conditions]
    return [
        value
        for value, span in spans.items()
        if span and all(bound and holds(span, bound) for holds, bound in bounds)
    ]


def _objections(unread: Sequence[str], column: str) -> Iterator[str]:
    if ambiguous := next(filter(_AMBIGUOUS.fullmatch, sorted(unread)), None):
        raise SamehandError(
            f"the {column} {ambiguous!r} can be read in two ways. Attach the metadata again, with "
            "dates like 1914-09-02 and numbers like 1234.5."
        )
    if unread:
        yield f"pages whose {column} is no number or date, such as {min(unread)!r}, are left out."


def _span(text: str) -> _Span | None:
    """A number is also a year, so that 1914 and 1914-09-02 can stand in one column."""
    text = text.translate(_AS_ASCII)
    if _NUMBER.fullmatch(text):
        return (float(text), 1, 1), (float(text), 12, 31)
    if found := next(filter(None, (form.fullmatch(text) for form in _DATES)), None):
        with suppress(ValueError):
            year, month = int(found["year"]), int(_MONTHS.get(found["month"], found["month"]))
            day = found.groupdict().get("day")
            first = date(year, month, int(day or 1)).day
            return (year, month, first), (year, month, int(day or monthrange(year, month)[1]))
    return None
