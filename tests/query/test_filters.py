from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samehand import SamehandError
from samehand.query.filters import Condition, matching

DATES = ["1913", "1914", "1914-09", "1914-09-02", "1914-12-31 23:59", "1915-01-01", ""]


def kept(values, *conditions):
    flags = matching(
        map(Condition.parse, conditions), lambda _: pa.chunked_array([values]), len(values)
    )
    return [value for value, flag in zip(values, flags, strict=True) if flag]


@pytest.mark.parametrize(
    ("values", "conditions", "expected"),
    [
        (["Anna", "Bea", "Cas", ""], ["Writer = anna", "writer=Cas"], ["Anna", "Cas"]),
        (["Anna", "Bea", ""], ["writer!=Anna"], ["Bea", ""]),
        (["Anna", ""], ["writer="], [""]),
        (["007", "7", "a=b|c"], ["n=7", "n=a=b|c"], ["7", "a=b|c"]),
        (["9", "10", "-3", "9.5", "007"], ["n>=7", "n<10"], ["9", "9.5", "007"]),
        (DATES, ["date>=1914", "date<=1914"], DATES[1:5]),
        (DATES, ["date>1914-09"], DATES[4:6]),
        (DATES, ["date<=1914-09-30"], ["1913", "1914-09", "1914-09-02"]),
    ],
)
def test_conditions_keep_what_they_say(values, conditions, expected):
    assert kept(values, *conditions) == expected


@given(st.lists(st.dates(date(800, 1, 1), date(2030, 1, 1)), min_size=1, max_size=20))
def test_dates_compare_as_the_calendar_does(days):
    texts = [day.isoformat() for day in days]
    assert kept(texts, f"d<{texts[0]}") == [str(day) for day in days if day < days[0]]
    assert kept(texts, f"d<={days[0].year}") == [str(d) for d in days if d.year <= days[0].year]


def test_values_that_a_range_cannot_read_are_named(caplog):
    assert kept(["c. 1450", "1450"], "date>1400") == ["1450"] and "c. 1450" in caplog.text
    for value in ("02/09/1914", "1,234"):
        with pytest.raises(SamehandError, match=f"'{value}' can be read in two ways"):
            kept([value, "1450"], "date>1400")


@pytest.mark.parametrize(
    "text", ["writer", "=Anna", "date>soon", "date<1914-13", "n>", "n=>1", "a==b"]
)
def test_a_malformed_condition_is_refused(text):
    with pytest.raises(SamehandError, match=text):
        Condition.parse(text)
