import tempfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rows
from samehand import SamehandError
from samehand.index.cache import Cache
from samehand.index.catalogue import record
from samehand.index.directory import Directory
from samehand.index.metadata import Metadata
from samehand.index.store import Store
from samehand.query.filters import Condition, matching

DATES = ["1913", "1914", "1914-09", "1914-09-02", "1914-12-31 23:59", "1915-01-01", ""]


def matched(values, *conditions):
    conditions = [*map(Condition.parse, conditions)]
    with tempfile.TemporaryDirectory() as folder:
        store, column = Store(folder), conditions[0].column
        store.create()
        record(store, (rows.sighting(f"/{n}", str(n)) for n in range(len(values))))
        Metadata(store).attach({f"{n}-1": {column: value} for n, value in enumerate(values)})
        directory = Directory.current(store, Cache(store.folder))
        found = matching(directory, directory.live, conditions)
        sources = [
            entry["source"] for entry in directory.entries(found.pages.rows.tolist()).values()
        ]
    return [value for n, value in enumerate(values) if f"/{n}" in sources], found.warnings


def kept(values, *conditions):
    return matched(values, *conditions)[0]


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


@settings(max_examples=15)
@given(st.lists(st.dates(date(800, 1, 1), date(2030, 1, 1)), min_size=1, max_size=20))
def test_dates_compare_as_the_calendar_does(days):
    texts = [day.isoformat() for day in days]
    assert kept(texts, f"d<{texts[0]}") == [str(day) for day in days if day < days[0]]
    assert kept(texts, f"d<={days[0].year}") == [str(d) for d in days if d.year <= days[0].year]


def test_values_that_a_range_cannot_read_are_named():
    found, (warning,) = matched(["c. 1450", "1450"], "date>1400")
    assert found == ["1450"] and "c. 1450" in warning
    for value in ("02/09/1914", "1,234"):
        with pytest.raises(SamehandError, match=f"'{value}' can be read in two ways"):
            kept([value, "1450"], "date>1400")


@pytest.mark.parametrize(
    "text", ["writer", "=Anna", "date>soon", "date<1914-13", "n>", "n=>1", "a==b"]
)
def test_a_malformed_condition_is_refused(text):
    with pytest.raises(SamehandError, match=text):
        Condition.parse(text)


def test_numbers_and_dates_are_read_as_spreadsheets_write_them():
    day = ["1914/09/02", "1914.9.2", "2 Sept. 1914", "02-Sep-1914", "September 2, 1914"]
    others = ["3 Sep 1914", "Sep 1914", "2 Foo 1914", "31 Sep 1914", "1914/15"]
    assert kept(day + others, "date>=1914-09-02", "date<=1914-09-02") == day
    assert kept(["Sep 1914", "1914/09"], "date>1914-08", "date<1914-10") == ["Sep 1914"]
    numbers = ["-3.25E+00", "\u22123.25", "\uff0d\uff13\uff0e\uff12\uff15"]
    assert kept([*numbers, "-3", "-3.25e1"], "size>-3.3", "size<-3.2") == numbers


def test_a_count_of_days_does_not_pass_for_a_year():
    for condition in ("date>=1915-03-04", "date>=1915"):
        with pytest.raises(SamehandError, match="'5359' is no year"):
            kept(["1916", "5359"], condition)
    assert kept(["1916", "5359"], "size>=1920") == kept(["1916", "5359"], "date>5000") == ["5359"]


def test_an_apostrophe_matches_however_it_was_typed():
    assert kept(["O\u2019Neil", "ONeil"], "writer=o'neil") == ["O\u2019Neil"]
