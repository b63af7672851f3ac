"""Numbers and dates in metadata, as spans that can be compared."""

import re
from calendar import Month, monthrange
from contextlib import suppress
from datetime import date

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
AMBIGUOUS = re.compile(r"\d\d?[./-]\d\d?[./-]\d{2,4}|[-+]?\d+(,\d+)+(\.\d+)?")

type Span = tuple[tuple[float, int, int], tuple[float, int, int]]
"""Its first and last (number or year, month, day)."""


def span_of(text: str) -> Span | None:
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
