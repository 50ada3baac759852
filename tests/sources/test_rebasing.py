import datetime

from hypothesis import example, given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.sources.rebasing import Rebase


def julian_day(date):
    """Days since 1970 of the Julian date with this year, month and day."""
    year, month = divmod(date.year * 12 + date.month - 3, 12)
    return 365 * year + year // 4 + (153 * month + 2) // 5 + date.day - 719_471


@settings(derandomize=True, max_examples=60)
@given(st.dates(max_value=datetime.date(1582, 10, 4)))
@example(datetime.date(1500, 2, 28))
@example(datetime.date(1500, 3, 1))
@example(datetime.date(400, 2, 29))
def test_a_date_keeps_its_year_month_and_day(date):
    gregorian = from_internal_values([(date - datetime.date(1970, 1, 1)).days, None, 0], t.DATE)
    stored = Rebase("LEGACY", "UTC", is_writing=True).apply(gregorian, t.DATE)
    assert internal_values(stored, t.DATE) == [julian_day(date), None, 0]
    assert Rebase("LEGACY", "UTC").apply(stored, t.DATE) == gregorian
