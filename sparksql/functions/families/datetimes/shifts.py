"""Moving dates and timestamps, cutting them to a unit, and the distances between them."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import TRUE, Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import from_numbers, is_true
from sparksql.columnar.zones import instant_micros, wall_clock_micros
from sparksql.errors import ArithmeticException, error
from sparksql.functions.arguments import Args, constant
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.families.arithmetic.temporal import MOVE_BY_DAYS, MOVE_BY_INTERVAL
from sparksql.functions.families.datetimes import calendar
from sparksql.functions.families.datetimes.calendar import DAY, HOUR, MINUTE, SECOND
from sparksql.functions.families.datetimes.fields import ANY_TIMESTAMP, wall_clocks
from sparksql.functions.signature import ANY, optional, unexpected_type, uniform
from sparksql.functions.vectors import Integers, integers, truncated_division

SHIFT_ARGS: Args = {"start": t.DATE, "days": ANY}
TWO_DATES = {"end": t.DATE, "start": t.DATE}

MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
MICROS_IN = {
    "week": 7 * DAY,
    "day": DAY,
    "hour": HOUR,
    "minute": MINUTE,
    "second": SECOND,
    "millisecond": 1000,
    "microsecond": 1,
}
_TRUNC_UNITS = {"yyyy": "year", "yy": "year", "mm": "month", "mon": "month", "dd": "day"}


def _days(function: str, days: Expression, site: CallSite) -> Expression:
    if days.data_type == t.STRING and not site.ansi and days.foldable:
        days = evaluate_constant(cast_to(days, t.INT, site, Mode.TRY))
        if days.nullable:
            raise error("SECOND_FUNCTION_ARGUMENT_NOT_INTEGER", at=site.origin, function=function)
    if days.data_type not in (t.BYTE, t.SHORT, t.INT, t.NULL) and not (days.data_type == t.STRING and site.ansi):
        raise unexpected_type(function, 1, days, t.INT.sql, site)
    return cast_to(days, t.INT, site)


@rewrite(
    "date_add dateadd",
    args=SHIFT_ARGS,
    display="date_add",
    examples={"string(date_add('2024-02-28', 2))": "2024-03-01"},
)
def date_add(site: CallSite, start: Expression, days: Expression) -> Expression:
    """The date that is `days` later."""
    return MOVE_BY_DAYS.call(site, [start, _days("date_add", days, site)], t.DATE, sign=1)


@rewrite("date_sub", args=SHIFT_ARGS, examples={"string(date_sub('2024-03-01', 1))": "2024-02-29"})
def date_sub(site: CallSite, start: Expression, days: Expression) -> Expression:
    """The date that is `days` earlier."""
    return MOVE_BY_DAYS.call(site, [start, _days("date_sub", days, site)], t.DATE, sign=-1)


@scalar("datediff date_diff", args=TWO_DATES, returns=t.INT, examples={"datediff('2024-03-01', '2024-02-01')": 29})
def datediff(end: pa.Array, start: pa.Array) -> pa.Array:
    """The number of days from `start` to `end`."""
    return from_numbers(integers(end) - integers(start), pa.int32())


@rewrite(
    "add_months",
    args={"start": t.DATE, "months": t.INT},
    examples={"string(add_months('2024-01-31', 1))": "2024-02-29"},
)
def add_months(site: CallSite, start: Expression, months: Expression) -> Expression:
    """The date that is `months` later. A day that the new month lacks becomes its last."""
    step = cast_to(months, t.YearMonthIntervalType(t.YearMonthIntervalType.MONTH), site, Mode.ANSI)
    return MOVE_BY_INTERVAL.call(site, [start, step], t.DATE, sign=1, mode=Mode.ANSI)


@scalar("last_day", args={"date": t.DATE}, returns=t.DATE, examples={"string(last_day('2024-02-10'))": "2024-02-29"})
def last_day(date: pa.Array) -> pa.Array:
    """The last day of the date's month."""
    year, month, _ = calendar.civil(integers(date))
    return from_numbers(calendar.first_day(year, month + 1) - 1, date.type)


@scalar(
    "next_day",
    args={"date": t.DATE, "dayOfWeek": uniform(t.STRING)},
    returns=t.DATE,
    examples={"string(next_day('2024-08-17', 'Sat'))": "2024-08-24"},
    gives_null=True,
)
def next_day(date: pa.Array, name: str, *, mode: Mode) -> pa.Array:
    """The first later date that falls on a day of the week, named in English in full or by two or three letters."""
    days = integers(date)
    for place, weekday in enumerate(map(str.lower, calendar.WEEKDAYS)):
        if name.lower() in (weekday, weekday[:2], weekday[:3]):
            return from_numbers(days + 7 - calendar.days_since_monday(days - place), date.type)
    if mode is Mode.ANSI:
        raise error("ILLEGAL_DAY_OF_WEEK", name=name)
    return pa.nulls(len(date), date.type)


@scalar(
    "months_between",
    args={"date1": t.TIMESTAMP, "date2": t.TIMESTAMP, "roundOff": optional(t.BOOLEAN, TRUE)},
    returns=t.DOUBLE,
    examples={
        "months_between('2024-04-30', '2024-02-29')": 2.0,
        "months_between('2024-03-02', '2024-02-01')": 1.03225806,
    },
)
def months_between(end: pa.Array, start: pa.Array, round_off: pa.Array, *, zone: str) -> pa.Array:
    """The months from `date2` to `date1`, rounded to 8 decimals unless `roundOff` is false.

    The number is whole if both are the same day or the last day of their months. Otherwise a month counts 31 days.
    """
    sides = []
    for moments in (end, start):
        days = wall_clocks(moments, zone) // DAY
        year, month, day = calendar.civil(days)
        seconds = (day * DAY + integers(moments) - instant_micros(days * DAY, zone)) // SECOND
        sides.append(np.array([12 * year + month, day, seconds, day == calendar.month_length(year, month)]))
    months, days, seconds, _ = sides[0] - sides[1]
    exact = months + np.where((days == 0) | (sides[0][3] & sides[1][3] == 1), 0, seconds / (31 * DAY // SECOND))
    return from_numpy(np.where(is_true(round_off), np.floor(exact * 1e8 + 0.5) / 1e8, exact))


def unit_named(name: str) -> str:
    return _TRUNC_UNITS.get(name.lower(), name.lower())


def _first_day_of(unit: str, days: Integers) -> Integers:
    if unit == "week":
        return days - calendar.days_since_monday(days)
    year, month, _ = calendar.civil(days)
    return calendar.first_day(year, month - (month - 1) % MONTHS_IN[unit])


@scalar(
    "trunc",
    args={"date": t.DATE, "format": uniform(t.STRING)},
    returns=t.DATE,
    examples={"string(trunc('2024-08-17', 'quarter'))": "2024-07-01"},
    gives_null=True,
)
def trunc(date: pa.Array, name: str) -> pa.Array:
    """The first day of the date's `year`, `quarter`, `month` or `week`. Other units give NULL."""
    if (unit := unit_named(name)) not in (*MONTHS_IN, "week"):
        return pa.nulls(len(date), date.type)
    return from_numbers(_first_day_of(unit, integers(date)), date.type)


@scalar(
    "date_trunc",
    args={"format": uniform(t.STRING), "timestamp": t.TIMESTAMP},
    returns=t.TIMESTAMP,
    examples={"string(date_trunc('hour', '2024-08-17 19:05:42'))": "2024-08-17 19:00:00"},
    gives_null=True,
)
def date_trunc(name: str, timestamp: pa.Array, *, zone: str) -> pa.Array:
    """The start of the timestamp's unit, from `year` down to `microsecond`. Other units give NULL."""
    unit, instants = unit_named(name), integers(timestamp)
    local = wall_clock_micros(instants, zone)
    if unit in (*MONTHS_IN, "week"):
        return from_numbers(instant_micros(_first_day_of(unit, local // DAY) * DAY, zone), timestamp.type)
    if unit not in MICROS_IN:
        return pa.nulls(len(timestamp), timestamp.type)
    size = MICROS_IN[unit]
    return from_numbers(instant_micros(local // size * size, zone, local - instants), timestamp.type)


def moved(moments: pa.Array, amounts: Integers, by_months: bool, data_type: t.DataType, zone: str) -> pa.Array:
    """What `+` gives for intervals of so many months or microseconds."""
    assert MOVE_BY_INTERVAL.kernel is not None
    steps = from_numbers(amounts, pa.int32() if by_months else pa.duration("us"))
    return MOVE_BY_INTERVAL.kernel(moments, steps, sign=1, mode=Mode.ANSI, zone=zone, data_type=data_type)


@primitive("timestampadd", fails=True)
def add_units(quantity: pa.Array, moments: pa.Array, *, unit: str, zone: str, data_type: t.DataType) -> pa.Array:
    by_months, counts = unit in MONTHS_IN, integers(quantity)
    size = MONTHS_IN[unit] if by_months else MICROS_IN[unit]
    if (np.abs(counts * float(size)) >= 2.0 ** (31 if by_months else 63)).any():
        raise error("DATETIME_OVERFLOW")
    try:
        # Units shorter than a day move the instant, which a wall clock in UTC does too.
        return moved(moments, counts * size, by_months, data_type, zone if by_months or size >= DAY else "UTC")
    except ArithmeticException:
        raise error("DATETIME_OVERFLOW") from None


def _unit(function: str, unit: Expression, site: CallSite, **synonyms: str) -> str:
    name = str(constant(function, "unit", unit, site)).lower()
    if (name := synonyms.get(name, name)) not in MONTHS_IN | MICROS_IN:
        raise error("INVALID_PARAMETER_VALUE.DATETIME_UNIT", at=site.origin, function=function, unit=name)
    return name


@rewrite(
    "timestampadd",
    args={"unit": t.STRING, "quantity": t.LONG, "ts": ANY_TIMESTAMP},
    examples={"string(timestampadd(HOUR, 5, '2024-08-17 19:05:00'))": "2024-08-18 00:05:00"},
)
def timestampadd(site: CallSite, unit: Expression, quantity: Expression, ts: Expression) -> Expression:
    """Adds a number of units, from YEAR down to MICROSECOND."""
    return add_units.call(site, [quantity, ts], ts.data_type, unit=_unit("timestampadd", unit, site, dayofyear="day"))


@primitive("timestampdiff")
def units_between(start: pa.Array, end: pa.Array, *, unit: str, zone: str) -> pa.Array:
    first, last = wall_clocks(start, zone), wall_clocks(end, zone)
    if unit in MICROS_IN:
        return from_numpy(truncated_division(last - first, MICROS_IN[unit]))
    first_day, last_day = first // DAY, last // DAY
    # A last day counts only if its time of day has been reached.
    direction = np.sign(last_day - first_day)
    last_day = last_day - direction * (direction * (last % DAY - first % DAY) < 0)
    one, other = ((12 * year + month) * 32 + day for year, month, day in map(calendar.civil, (first_day, last_day)))
    return from_numpy(truncated_division(other - one, 32 * MONTHS_IN[unit]))


@rewrite(
    "timestampdiff",
    args={"unit": t.STRING, "start": t.TIMESTAMP, "end": t.TIMESTAMP},
    examples={"timestampdiff(MONTH, '2024-01-31', '2024-03-30')": 1},
)
def timestampdiff(site: CallSite, unit: Expression, start: Expression, end: Expression) -> Expression:
    """The number of whole units from `start` to `end`, by the wall clock."""
    return units_between.call(site, [start, end], t.LONG, unit=_unit("timestampdiff", unit, site))
