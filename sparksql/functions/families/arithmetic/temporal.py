"""Arithmetic on dates, timestamps and intervals. It raises on overflow even with ANSI mode off."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, wider_type
from sparksql.catalyst.expressions import Call, Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import Mask, Numbers, from_numbers, is_valid, numbers
from sparksql.columnar.zones import instant_micros, wall_clock_micros
from sparksql.errors import error
from sparksql.functions.entries import primitive
from sparksql.functions.families.arithmetic.numeric import INTEGRAL_DIVIDE, rejecting, wrapping
from sparksql.functions.signature import unexpected_type

DAY_MICROS = 86_400_000_000
_DAYS = t.DayTimeIntervalType(t.DayTimeIntervalType.DAY)
_TIMESTAMPS = (t.TIMESTAMP, t.TIMESTAMP_NTZ)
_ORDINARY_STEP: dict[type, int] = {
    t.YearMonthIntervalType: 12 * 10_000,
    t.DayTimeIntervalType: DAY_MICROS * 365 * 10_000,
}


def _checked(values: Numbers, overflowed: Mask, form: pa.DataType, mode: Mode, data_type: t.DataType) -> pa.Array:
    return rejecting(values, overflowed, form, mode, lambda: error("ARITHMETIC_OVERFLOW", type=data_type.sql))


def _checked_interval(values: Numbers, overflowed: Mask, form: pa.DataType, mode: Mode) -> pa.Array:
    return rejecting(values, overflowed, form, mode, lambda: error("INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION"))


def _may_leave_calendar(call: Call) -> bool:
    """A constant step of ordinary size overflows only from a moment 280,000 years away, which is disregarded."""
    step = call.args[1]
    ordinary = isinstance(step, Literal) and abs(step.value or 0) <= _ORDINARY_STEP.get(type(step.data_type), 0)
    return ("mode", Mode.ANSI) in call.options and not ordinary


@primitive("move_date_by_days")
def MOVE_BY_DAYS(dates: pa.Array, steps: pa.Array, *, sign: int) -> pa.Array:
    days = numbers(steps) // DAY_MICROS if pa.types.is_duration(steps.type) else numbers(steps)
    return from_numbers(numbers(dates) + sign * days, dates.type)


def add_months(days: Numbers, months: Numbers) -> Numbers:
    """A day that the new month lacks becomes its last."""
    start = days.astype("M8[D]").astype("M8[M]")
    day_of_month = days - start.astype("M8[D]").view(np.int64)
    first, after = ((start + (months + more).astype("m8[M]")).astype("M8[D]").view(np.int64) for more in (0, 1))
    return np.minimum(first + day_of_month, after - 1)


@primitive("move_by_interval", fails=_may_leave_calendar)
def MOVE_BY_INTERVAL(
    moments: pa.Array, steps: pa.Array, *, sign: int, mode: Mode, zone: str, data_type: t.DataType
) -> pa.Array:
    """Months and whole days move the wall clock, and the rest of a day-time interval moves the instant."""
    start, amounts = numbers(moments).astype(np.int64) * is_valid(moments), sign * numbers(steps).astype(np.int64)
    if data_type == t.DATE:
        moved = add_months(start, amounts)
        return _checked(moved, moved != moved.astype(np.int32), moments.type, mode, data_type)
    wall_clocks = wall_clock_micros(start, zone) if data_type == t.TIMESTAMP else start
    if pa.types.is_duration(steps.type):
        rest = np.fmod(amounts, DAY_MICROS)
        days = (amounts - rest) // DAY_MICROS
    else:
        rest, days = np.zeros_like(start), add_months(wall_clocks // DAY_MICROS, amounts) - wall_clocks // DAY_MICROS
    moved = wall_clocks + days * DAY_MICROS
    if data_type == t.TIMESTAMP:
        moved = instant_micros(moved, zone, preferred_offsets=wall_clocks - start)
    overflowed = np.abs(start + days * float(DAY_MICROS) + rest - (moved + rest)) > 2.0**63
    return _checked(moved + rest, overflowed, moments.type, mode, data_type)


@primitive("subtract_moments", fails=False)
def SUBTRACT_MOMENTS(left: pa.Array, right: pa.Array, *, mode: Mode, data_type: t.DataType) -> pa.Array:
    """Of two dates or two wall-clock times."""
    micros, overflowed = wrapping(np.subtract, numbers(left).astype(np.int64), numbers(right).astype(np.int64))
    if pa.types.is_date(left.type):
        micros, overflowed = wrapping(np.multiply, micros, np.full_like(micros, DAY_MICROS))
    return _checked(micros, overflowed & is_valid(left) & is_valid(right), pa.duration("us"), mode, data_type)


@primitive("add_intervals")
def ADD_INTERVALS(left: pa.Array, right: pa.Array, *, sign: int, mode: Mode) -> pa.Array:
    operation = np.add if sign > 0 else np.subtract
    return _checked_interval(*wrapping(operation, numbers(left), numbers(right)), left.type, mode)


@primitive("negate_interval", fails=True)
def NEGATE_INTERVAL(intervals: pa.Array) -> pa.Array:
    overflow = "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION"
    return rejecting(*wrapping(np.negative, numbers(intervals)), intervals.type, Mode.ANSI, lambda: error(overflow))


@primitive("abs_interval", fails=True)
def ABS_INTERVAL(intervals: pa.Array, *, data_type: t.DataType) -> pa.Array:
    return _checked(*wrapping(np.abs, numbers(intervals)), intervals.type, Mode.ANSI, data_type)


@primitive("interval_units")
def INTERVAL_UNITS(intervals: pa.Array) -> pa.Array:
    return from_numbers(numbers(intervals), pa.int64())


@primitive("scale_interval")
def SCALE_INTERVAL(
    intervals: pa.Array, factors: pa.Array, *, divides: bool, mode: Mode, data_type: t.DataType
) -> pa.Array:
    """Multiplies or divides by doubles, longs or decimals, and rounds half away from zero."""
    units = numbers(intervals).astype(np.int64)
    if pa.types.is_decimal(factors.type):
        by = np.array([Fraction(factor or 0) for factor in factors.to_pylist()], object)
    else:
        by = numbers(factors)
    by_zero = (by == 0) & divides
    if mode is Mode.ANSI and by_zero.any():
        raise error("INTERVAL_DIVIDED_BY_ZERO")
    scaled, overflowed = _scaled(units, np.where(by_zero, 1, by), divides)
    overflowed |= by_zero | (scaled != scaled.astype(numbers(intervals).dtype))
    if divides and pa.types.is_integer(factors.type):
        return _checked_interval(scaled, overflowed, intervals.type, mode)
    return _checked(scaled, overflowed, intervals.type, mode, data_type)


def _scaled(units: Numbers, by: Numbers, divides: bool) -> tuple[Numbers, Mask]:
    if by.dtype == np.int64 and not divides:
        return wrapping(np.multiply, units, by)
    if by.dtype == np.int64:
        rest = np.fmod(units, by)
        away = 2 * np.abs(rest).view(np.uint64) >= np.abs(by).view(np.uint64)
        return (units - rest) // by + away * np.sign(units) * np.sign(by), (units == -(2**63)) & (by == -1)
    exact = units.astype(by.dtype) / by if divides else units.astype(by.dtype) * by
    whole = np.array([math.trunc(value) for value in exact], object) if by.dtype == object else np.trunc(exact)
    rounded = whole + np.where(2 * np.abs(exact - whole) >= 1, np.where(exact < 0, -1, 1), 0).astype(by.dtype)
    fits = (rounded >= -(2**63)) & (rounded < 2**63)
    return np.where(fits, rounded, 0).astype(np.int64), ~fits


def _is_interval(data_type: t.DataType) -> bool:
    return isinstance(data_type, t.AnsiIntervalType)


def swaps_operands(symbol: str, left: t.DataType, right: t.DataType) -> bool:
    """A sum is read with its date or timestamp first, and a product with its interval first."""
    if t.CALENDAR_INTERVAL in (left, right):
        return left != right and symbol in "+*" and (right if symbol == "*" else left) == t.CALENDAR_INTERVAL
    if symbol == "*":
        return _is_interval(right) and not _is_interval(left)
    if symbol != "+" or isinstance(left, t.DatetimeType):
        return symbol == "+" and right == t.DATE
    moves = isinstance(left, t.DayTimeIntervalType) and not isinstance(right, t.DayTimeIntervalType | t.NullType)
    return moves or isinstance(right, t.DatetimeType)


def resolve(symbol: str, left: Expression, right: Expression, site: CallSite, mode: Mode) -> Expression | None:
    """The operation, or None if it is not one on dates, timestamps or intervals."""
    if swaps_operands(symbol, left.data_type, right.data_type):
        left, right = right, left
    one, other = left.data_type, right.data_type
    common = wider_type(one, other, site.ansi, promote_strings=False)
    if symbol == "div" and common is not None and _is_interval(common):
        units = [INTERVAL_UNITS.call(site, [cast_to(side, common, site)], t.LONG) for side in (left, right)]
        return INTEGRAL_DIVIDE.call(site, units, t.LONG, mode=mode)
    mode = Mode.TRY if mode is Mode.TRY else Mode.ANSI
    if symbol in "*/" and _is_interval(one):
        return _scale(symbol, left, right, site, mode)
    if symbol not in "+-":
        return None
    sign = 1 if symbol == "+" else -1
    if common is not None and _is_interval(common):
        sides = [cast_to(side, common, site) for side in (left, right)]
        return ADD_INTERVALS.call(site, sides, common, sign=sign, mode=mode)
    if symbol == "+" and other == t.NULL and isinstance(one, t.DatetimeType):
        right = cast_to(right, t.DayTimeIntervalType(), site)
    if isinstance(right.data_type, t.DayTimeIntervalType) or (_is_interval(other) and isinstance(one, t.DatetimeType)):
        return _move(symbol, left, right, site, mode)
    if symbol == "-" and (
        one in _TIMESTAMPS or isinstance(other, t.DatetimeType) or _takes_date_from_date(one, other, site)
    ):
        return _difference(left, right, site, mode)
    if one == t.DATE:
        if other not in (t.BYTE, t.SHORT, t.INT):
            raise unexpected_type(symbol, 1, right, "a number of days or an interval", site)
        return MOVE_BY_DAYS.call(site, [left, cast_to(right, t.INT, site)], t.DATE, sign=sign)
    return None


def _takes_date_from_date(left: t.DataType, right: t.DataType, site: CallSite) -> bool:
    return left == t.DATE and (right == t.NULL or (right == t.STRING and site.ansi))


def _cast_mode(mode: Mode) -> Mode | None:
    return mode if mode is Mode.TRY else None


def _scale(symbol: str, interval: Expression, factor: Expression, site: CallSite, mode: Mode) -> Expression:
    found = factor.data_type
    if not isinstance(found, t.NumericType | t.StringType | t.NullType):
        raise unexpected_type(symbol, 1, factor, "a number", site)
    if not isinstance(found, t.DecimalType):
        factor = cast_to(factor, t.LONG if isinstance(found, t.IntegralType) else t.DOUBLE, site, _cast_mode(mode))
    return SCALE_INTERVAL.call(site, [interval, factor], type(interval.data_type)(), divides=symbol == "/", mode=mode)


def _move(symbol: str, moment: Expression, step: Expression, site: CallSite, mode: Mode) -> Expression:
    found, sign = moment.data_type, 1 if symbol == "+" else -1
    if not isinstance(found, t.DatetimeType | t.StringType):
        raise unexpected_type(symbol, 0, moment, "a date or a timestamp", site)
    if found == t.DATE and step.data_type == _DAYS:
        return MOVE_BY_DAYS.call(site, [moment, step], t.DATE, sign=sign)
    if isinstance(step.data_type, t.DayTimeIntervalType) and found not in _TIMESTAMPS:
        moment = cast_to(moment, t.TIMESTAMP, site, _cast_mode(mode))
    moved = MOVE_BY_INTERVAL.call(site, [moment, step], moment.data_type, sign=sign, mode=mode)
    return cast_to(moved, t.STRING, site) if found == t.STRING else moved


def _difference(left: Expression, right: Expression, site: CallSite, mode: Mode) -> Expression:
    types = (left.data_type, right.data_type)
    of_dates = not any(found in _TIMESTAMPS for found in types)
    for position, (side, found) in enumerate(zip((left, right), types)):
        takes_string = site.ansi or (of_dates and position == 0)
        if not (isinstance(found, t.DatetimeType | t.NullType) or (found == t.STRING and takes_string)):
            raise unexpected_type("-", position, side, "a date or a timestamp", site)
    common = t.DATE if of_dates else t.TIMESTAMP if t.TIMESTAMP in types else t.TIMESTAMP_NTZ
    sides = [cast_to(side, common, site, _cast_mode(mode)) for side in (left, right)]
    if of_dates:
        return SUBTRACT_MOMENTS.call(site, sides, _DAYS, mode=mode)
    wall_clocks = [cast_to(side, t.TIMESTAMP_NTZ, site) for side in sides]
    return SUBTRACT_MOMENTS.call(site, wall_clocks, t.DayTimeIntervalType(), mode=mode)


def temporal_title(symbol: str, titles: Sequence[str], types: Sequence[t.DataType]) -> str | None:
    """The column name of an operation whose name is not the usual `(left symbol right)`."""
    swapped = swaps_operands(symbol, *types)
    (left, right), (one, other) = (titles[::-1], types[::-1]) if swapped else (titles, types)
    if symbol == "*":
        return f"multiply_interval({left}, {right})" if one == t.CALENDAR_INTERVAL else f"({left} * {right})"
    if t.TimeType in map(type, types) or other == t.CALENDAR_INTERVAL != one:
        return f"{left} {symbol} {right}"
    if one == t.DATE and other == _DAYS:
        days = f"extractansiintervaldays({right})"
        return f"date_add({left}, {days if symbol == '+' else f'(- {days})'})"
    if one == t.DATE and isinstance(other, t.IntegralType):
        return f"{'date_add' if symbol == '+' else 'date_sub'}({left}, {right})"
    moves = _is_interval(other) or (symbol == "+" and other == t.NULL and one != t.STRING)
    return f"{left} {symbol} {right}" if moves and isinstance(one, t.DatetimeType | t.StringType) else None
