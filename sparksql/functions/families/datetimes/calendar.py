"""The proleptic Gregorian calendar on arrays of days since 1970-01-01. Arrow's own stops at the year 32767."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparksql.columnar.values import Mask
from sparksql.errors import error
from sparksql.functions.vectors import Integers

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LAST_DAY = ((1 << 63) - 1) // DAY  # of a timestamp, on either side of 1970

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

# Years are counted from March, which puts the leap day last.
_DAYS_SINCE_MARCH_OF_YEAR_0 = 719_468
_DAYS_IN_400_YEARS = 146_097
_DAYS_IN_4_YEARS = 1461


class Civil(NamedTuple):
    year: Integers
    month: Integers
    day: Integers


def civil(days: Integers) -> Civil:
    quarter_days = 4 * (days + _DAYS_SINCE_MARCH_OF_YEAR_0) + 3
    century = quarter_days // _DAYS_IN_400_YEARS
    quarter_days = (quarter_days - century * _DAYS_IN_400_YEARS) | 3
    year = quarter_days // _DAYS_IN_4_YEARS
    day_of_year = (quarter_days - year * _DAYS_IN_4_YEARS) >> 2
    month = (5 * day_of_year + 2) // 153
    next_year = month >= 10
    return Civil(100 * century + year + next_year, month + 3 - 12 * next_year, day_of_year - (153 * month + 2) // 5 + 1)


def first_day(year: Integers, month: Integers | int) -> Integers:
    """The first day of a month. Months outside 1 to 12 run on into other years."""
    months = 12 * year + (month - 3)
    year = months // 12
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * (months - 12 * year) + 2) // 5 - _DAYS_SINCE_MARCH_OF_YEAR_0


def month_length(year: Integers, month: Integers) -> Integers:
    return first_day(year, month + 1) - first_day(year, month)


def day_of_year(days: Integers) -> Integers:
    return days - first_day(civil(days).year, 1) + 1


def days_since_monday(days: Integers) -> Integers:
    return np.mod(days + 3, 7)


def thursday_of_week(days: Integers) -> Integers:
    """An ISO week belongs to the year of its Thursday."""
    return days - days_since_monday(days) + 3


def is_date(year: Integers, month: Integers, day: Integers) -> Mask:
    return (np.abs(year) < 10**9) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= month_length(year, month))


def micros_of(days: Integers, time: Integers | int = 0) -> Integers:
    if (np.abs(days) > LAST_DAY).any():
        raise error("DATETIME_OVERFLOW")
    return days * DAY + time
