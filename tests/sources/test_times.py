from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc.sources.times import parse_time

STYLES = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y:%m:%d %H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
    "%Y%m%d_%H%M%S",
    "%d.%m.%Y %H:%M:%S",
    "%d %b %Y %H:%M:%S",
    "%d/%m/%Y %I:%M:%S %p",
]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.datetimes(datetime.fromisoformat("1990-01-01"), datetime.fromisoformat("2090-01-01")),
    st.sampled_from(STYLES),
)
def test_written_times_come_back(time, style):
    assert parse_time(time.strftime(style), day_first=True) == time.isoformat(timespec="seconds")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1_700_000_000, "2023-11-14T22:13:20+00:00"),
        ("1700000000000", "2023-11-14T22:13:20+00:00"),
        ("2024:01:31 9:30:00-05:00", "2024-01-31T09:30:00-05:00"),
        ("1/31/2024", "2024-01-31"),
        ("2016-06", "2016-06-01"),
    ],
)
def test_other_forms(value, expected):
    assert parse_time(value) == expected


@pytest.mark.parametrize(
    ("text", "cause"), [("01/02/2024", "day first"), ("355.4", "not a date"), ("2024-02-30", "not a date")]
)
def test_doubtful_dates_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)


@pytest.mark.parametrize(("serial", "iso"), [("45355", "2024-03-04"), ("45355,75", "2024-03-04T18:00:00")])
def test_a_spreadsheets_count_of_days_is_a_date(serial, iso):
    assert parse_time(serial) == iso
