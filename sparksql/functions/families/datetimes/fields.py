"""The fields of dates, timestamps and intervals."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.interval_units import units_of
from sparksql.columnar.arrays import from_numpy, plain
from sparksql.columnar.values import from_internal_values, from_numbers
from sparksql.columnar.zones import wall_clock_micros
from sparksql.errors import error
from sparksql.functions.entries import Primitive, primitive, rewrite, scalar
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.families.datetimes.calendar import DAY, HOUR, MINUTE, SECOND
from sparksql.functions.families.datetimes.times import or_time, time_field
from sparksql.functions.signature import ANY, Signature, either
from sparksql.functions.vectors import Integers, integers, pick, truncated_division

DATE_ARGS = {"col": t.DATE}
ANY_TIMESTAMP = either(t.TIMESTAMP, t.TIMESTAMP_NTZ)
TIMESTAMP_ARGS = {"col": ANY_TIMESTAMP}
SECONDS = t.DecimalType(8, 6)


def wall_clocks(timestamps: pa.Array, zone: str) -> Integers:
    """Of either kind of timestamp."""
    return wall_clock_micros(integers(timestamps), zone) if timestamps.type.tz else integers(timestamps)


def _ints(values: Integers) -> pa.Array:
    return from_numbers(values, pa.int32())


@scalar("year", args=DATE_ARGS, returns=t.INT, examples={"year(DATE '2024-08-17')": 2024})
def year(col: pa.Array) -> pa.Array:
    """The year."""
    return _ints(calendar.civil(integers(col)).year)


@scalar("quarter", args=DATE_ARGS, returns=t.INT, examples={"quarter(DATE '2024-08-17')": 3})
def quarter(col: pa.Array) -> pa.Array:
    """The quarter of the year, from 1 to 4."""
    return _ints((calendar.civil(integers(col)).month + 2) // 3)


@scalar("month", args=DATE_ARGS, returns=t.INT, examples={"month(DATE '2024-08-17')": 8})
def month(col: pa.Array) -> pa.Array:
    """The month, from 1 to 12."""
    return _ints(calendar.civil(integers(col)).month)


@scalar("day dayofmonth", args=DATE_ARGS, returns=t.INT, examples={"day(DATE '2024-08-17')": 17})
def day(col: pa.Array) -> pa.Array:
    """The day of the month."""
    return _ints(calendar.civil(integers(col)).day)


@scalar("dayofyear", args=DATE_ARGS, returns=t.INT, examples={"dayofyear(DATE '2024-12-31')": 366})
def dayofyear(col: pa.Array) -> pa.Array:
    """The day of the year, from 1."""
    return _ints(calendar.day_of_year(integers(col)))


@scalar("dayofweek", args=DATE_ARGS, returns=t.INT, examples={"dayofweek(DATE '2024-08-17')": 7})
def dayofweek(col: pa.Array) -> pa.Array:
    """The day of the week, from 1 for Sunday to 7 for Saturday."""
    return _ints(calendar.days_since_monday(integers(col) + 1) + 1)


@scalar("weekday", args=DATE_ARGS, returns=t.INT, examples={"weekday(DATE '2024-08-17')": 5})
def weekday(col: pa.Array) -> pa.Array:
    """The day of the week, from 0 for Monday to 6 for Sunday."""
    return _ints(calendar.days_since_monday(integers(col)))


@scalar("weekofyear", args=DATE_ARGS, returns=t.INT, examples={"weekofyear(DATE '2021-01-03')": 53})
def weekofyear(col: pa.Array) -> pa.Array:
    """The ISO week. Weeks begin on Monday, and the first holds the year's first Thursday."""
    return _ints((calendar.day_of_year(calendar.thursday_of_week(integers(col))) + 6) // 7)


@primitive("yearofweek")
def year_of_week(col: pa.Array) -> pa.Array:
    return _ints(calendar.civil(calendar.thursday_of_week(integers(col))).year)


@primitive("dayofweek_iso")
def iso_day_of_week(col: pa.Array) -> pa.Array:
    return _ints(calendar.days_since_monday(integers(col)) + 1)


def _short_names(names: tuple[str, ...], places: Integers) -> pa.Array:
    return pick(from_internal_values([name[:3] for name in names], t.STRING), places)


@scalar("dayname", args=DATE_ARGS, returns=t.STRING, examples={"dayname(DATE '2024-08-17')": "Sat"})
def dayname(col: pa.Array) -> pa.Array:
    """The first three letters of the day's English name."""
    return _short_names(calendar.WEEKDAYS, calendar.days_since_monday(integers(col)))


@scalar("monthname", args=DATE_ARGS, returns=t.STRING, examples={"monthname(DATE '2024-08-17')": "Aug"})
def monthname(col: pa.Array) -> pa.Array:
    """The first three letters of the month's English name."""
    return _short_names(calendar.MONTHS, calendar.civil(integers(col)).month - 1)


def _declare_clock_field(name: str, size: int, cycle: int, doc: str, expected: int) -> Primitive:
    @primitive(name)
    def of_timestamps(col: pa.Array, *, zone: str) -> pa.Array:
        units = wall_clocks(col, zone) // size
        return _ints(units - units // cycle * cycle)  # NumPy's % is several times slower

    def build(site: CallSite, col: Expression) -> Expression:
        is_time = isinstance(col.data_type, t.TimeType)
        return time_field(site, name, col) if is_time else of_timestamps.call(site, [col], t.INT)

    build.__doc__ = doc
    rewrite(name, args={"col": or_time(ANY_TIMESTAMP)}, examples={f"{name}('2024-08-17 19:05:42.9')": expected})(build)
    return of_timestamps


hour = _declare_clock_field("hour", HOUR, 24, "The hour, from 0 to 23.", 19)
minute = _declare_clock_field("minute", MINUTE, 60, "The minute of the hour.", 5)
second = _declare_clock_field("second", SECOND, 60, "The whole seconds of the minute.", 42)


@primitive("second_with_fraction")
def second_with_fraction(col: pa.Array, *, zone: str) -> pa.Array:
    return plain(from_numpy(wall_clocks(col, zone) % MINUTE), SECONDS)


@primitive("interval_field")
def interval_field(col: pa.Array, *, size: int, cycle: int | None, data_type: t.DataType) -> pa.Array:
    units = truncated_division(integers(col), size)
    return plain(from_numpy(units if cycle is None else np.fmod(units, cycle)), data_type)


@primitive("calendar_interval_field")
def calendar_interval_field(col: pa.Array, *, name: str, data_type: t.DataType) -> pa.Array:
    months, days, micros = col.flatten()
    size, cycle, _ = _INTERVAL_FIELDS[name]
    units = truncated_division(integers(months if name in t.YearMonthIntervalType.units else micros), size)
    units = units + integers(days) if name == "day" else units if cycle is None else np.fmod(units, cycle)
    return from_numbers(units, pa.int32()) if data_type == t.INT else plain(from_numpy(units), data_type)


_FIELDS: dict[str, tuple[Primitive, str]] = {
    "year": (year, "y years yr yrs"),
    "yearofweek": (year_of_week, ""),
    "quarter": (quarter, "qtr"),
    "month": (month, "mon mons months"),
    "week": (weekofyear, "w weeks"),
    "day": (day, "d days"),
    "dayofweek": (dayofweek, "dow"),
    "dayofweek_iso": (iso_day_of_week, "dow_iso"),
    "doy": (dayofyear, ""),
    "hour": (hour, "h hours hr hrs"),
    "minute": (minute, "m min mins minutes"),
    "second": (second_with_fraction, "s sec seconds secs"),
}
_FIELD_NAMES = {alias: name for name, (_, aliases) in _FIELDS.items() for alias in (name, *aliases.split())}
# The size of one unit in an interval's internal value, the units in the next larger field, and the result's type.
_INTERVAL_FIELDS: dict[str, tuple[int, int | None, t.DataType]] = {
    "year": (12, None, t.INT),
    "month": (1, 12, t.BYTE),
    "day": (DAY, None, t.INT),
    "hour": (HOUR, 24, t.BYTE),
    "minute": (MINUTE, 60, t.BYTE),
    "second": (1, MINUTE, SECONDS),
}
_CLOCK_FIELDS = ("hour", "minute", "second")
EXTRACT_ARGS = {"field": ANY, "source": ANY}


def _fields_of(data_type: t.DataType) -> Collection[str]:
    if isinstance(data_type, t.AnsiIntervalType):
        return units_of(data_type)
    if isinstance(data_type, t.TimeType):
        return _CLOCK_FIELDS
    return _INTERVAL_FIELDS if data_type == t.CALENDAR_INTERVAL else _FIELDS


@rewrite("date_part", args=EXTRACT_ARGS, examples={"date_part('hours', INTERVAL '2 07' DAY TO HOUR)": 7})
@rewrite(
    "datepart",
    args=EXTRACT_ARGS,
    display=lambda args: f"datepart({' FROM '.join(args)})",
    examples={"datepart('doy', DATE '2024-02-01')": 32},
)
@rewrite(
    "extract",
    args=EXTRACT_ARGS,
    display=lambda args: f"extract({' FROM '.join(args)})",
    examples={"extract(YEAR FROM DATE '2024-08-17')": 2024},
)
def extract(site: CallSite, field: Expression, source: Expression) -> Expression:
    """A field of a date, timestamp, time or interval.

    The fields are YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DAYOFWEEK, DAYOFWEEK_ISO, DOY, HOUR, MINUTE and SECOND,
    which has a fraction.
    """
    if not field.foldable or field.data_type not in (t.STRING, t.NULL):
        raise error("NON_FOLDABLE_ARGUMENT", at=site.origin, function="extract", parameter="field", type=t.STRING.sql)
    if (written := evaluate_constant(field).value) is None:
        return Literal(None, t.DOUBLE)
    name, found = _FIELD_NAMES.get(written.lower()), source.data_type
    if name is None or name not in _fields_of(found):
        raise error("INVALID_EXTRACT_FIELD", at=site.origin, field=written, type=found.sql)
    if isinstance(found, t.TimeType):
        return time_field(site, name, source, with_fraction=name == "second")
    if found == t.CALENDAR_INTERVAL:
        return calendar_interval_field.call(site, [source], _INTERVAL_FIELDS[name][2], name=name)
    if isinstance(found, t.AnsiIntervalType):
        size, cycle, data_type = _INTERVAL_FIELDS[name]
        return interval_field.call(site, [source], data_type, size=size, cycle=cycle)
    signature = Signature(name, TIMESTAMP_ARGS if name in _CLOCK_FIELDS else DATE_ARGS)
    return _FIELDS[name][0].call(site, signature.bind([source], site), SECONDS if name == "second" else t.INT)
