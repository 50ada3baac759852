"""The INTERVAL without units, whose months, days and microseconds are kept apart."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import can_cast_implicitly, cast_to
from sparksql.catalyst.expressions import Call, Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import Mask, Numbers, from_fields, from_numbers, numbers, only_where
from sparksql.columnar.zones import instant_micros, wall_clock_micros
from sparksql.errors import error
from sparksql.functions.entries import primitive
from sparksql.functions.families.arithmetic import temporal
from sparksql.functions.families.arithmetic.numeric import wrapping
from sparksql.functions.families.arithmetic.temporal import DAY_MICROS, add_months, swaps_operands
from sparksql.functions.signature import unexpected_type
from sparksql.functions.vectors import integers
from sparksql.settings.language import LEGACY_INTERVALS

_FORM = arrow_type(t.CALENDAR_INTERVAL)


def from_parts(parts: Sequence[Numbers], overflowed: Mask, mode: Mode) -> pa.Array:
    """From months, days and microseconds. What `overflowed` raises in ANSI mode, and is otherwise NULL."""
    if mode is Mode.ANSI and overflowed.any():
        raise error("ARITHMETIC_OVERFLOW", type=t.CALENDAR_INTERVAL.sql)
    return from_fields([from_numbers(part, field.type) for part, field in zip(parts, _FORM)], ~overflowed, _FORM)


def _part_by_part(operation: np.ufunc, intervals: Sequence[pa.Array], mode: Mode) -> pa.Array:
    sides = zip(*[map(numbers, interval.flatten()) for interval in intervals])
    parts, overflows = zip(*[wrapping(operation, *operands) for operands in sides])
    return from_parts(parts, np.any(overflows, axis=0) & (mode is not Mode.LEGACY), mode)


@primitive("add_calendar_intervals")
def _added(left: pa.Array, right: pa.Array, *, sign: int, mode: Mode) -> pa.Array:
    return _part_by_part(np.add if sign > 0 else np.subtract, [left, right], mode)


@primitive("negate_calendar_interval")
def NEGATE(intervals: pa.Array, *, mode: Mode) -> pa.Array:
    return _part_by_part(np.negative, [intervals], mode)


def _saturated(values: Numbers, bits: int) -> tuple[Numbers, Mask]:
    """As Java narrows a double, and where that loses more than a fraction."""
    bound, values = float(1 << bits - 1), np.trunc(np.nan_to_num(values))
    inside = np.where(values < bound, np.maximum(values, -bound), 0).astype(np.int64)
    return np.where(values < bound, inside, (1 << bits - 1) - 1), (values >= bound) | (values < -bound)


@primitive("scale_calendar_interval", gives_null=True)
def _scaled(intervals: pa.Array, factors: pa.Array, *, divides: bool, mode: Mode) -> pa.Array:
    """A fraction of a month is lost, and one of a day becomes microseconds."""
    by = numbers(factors)
    by_zero = (by == 0) & divides
    if mode is Mode.ANSI and by_zero.any():
        raise error("INTERVAL_DIVIDED_BY_ZERO")
    with np.errstate(all="ignore"):
        exact = [integers(part) / by if divides else integers(part) * by for part in intervals.flatten()]
        (months, too_many_months), (days, too_many_days) = (_saturated(part, 32) for part in exact[:2])
        micros, _ = _saturated(np.floor(exact[2] + DAY_MICROS * (exact[1] - days) + 0.5), 64)
    return from_parts(
        [months, days, micros], by_zero | ((too_many_months | too_many_days) & (mode is not Mode.LEGACY)), mode
    )


@primitive("move_by_calendar_interval", fails=True)
def MOVE(moments: pa.Array, steps: pa.Array, *, sign: int, mode: Mode, zone: str, data_type: t.DataType) -> pa.Array:
    """Months and days move the wall clock, and microseconds the instant."""
    start, (months, days, micros) = integers(moments), (sign * integers(part) for part in steps.flatten())
    if data_type == t.DATE:
        if mode is Mode.ANSI and micros.any():
            raise error("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION")
        moved = add_months(start, months) + days
        if micros.any():
            moved = wall_clock_micros(instant_micros(moved * DAY_MICROS, zone) + micros, zone) // DAY_MICROS
        fits = moved == moved.astype(np.int32)
    else:
        wall_clocks = wall_clock_micros(start, zone) if data_type == t.TIMESTAMP else start
        days = days + add_months(wall_clocks // DAY_MICROS, months) - wall_clocks // DAY_MICROS
        moved = wall_clocks + days * DAY_MICROS
        if data_type == t.TIMESTAMP:
            moved = instant_micros(moved, zone, preferred_offsets=wall_clocks - start)
        moved, fits = moved + micros, np.abs(start + days * float(DAY_MICROS) + micros) < 2.0**63
    if mode is not Mode.TRY and not fits.all():
        raise error("ARITHMETIC_OVERFLOW", type=data_type.sql)
    return only_where(from_numbers(moved, moments.type), fits)


@primitive("calendar_difference", fails=False)
def _difference(left: pa.Array, right: pa.Array) -> pa.Array:
    """Dates are whole months and some days apart, and timestamps microseconds."""
    end, start = integers(left), integers(right)
    none = np.zeros_like(end)
    if not pa.types.is_date(left.type):
        return from_parts([none, none, end - start], none > 0, Mode.LEGACY)
    months = np.subtract(*[days.astype("M8[D]").astype("M8[M]").view(np.int64) for days in (end, start)])
    days = np.subtract(
        *[day - day.astype("M8[D]").astype("M8[M]").astype("M8[D]").view(np.int64) for day in (end, start)]
    )
    forward, backward = (months > 0) & (days < 0), (months < 0) & (days > 0)
    months = months - forward + backward
    month_of_end = end.astype("M8[D]").astype("M8[M]")
    length = ((month_of_end + 1).astype("M8[D]") - month_of_end.astype("M8[D]")).view(np.int64)
    days = np.where(forward, end - add_months(start, months), days - backward * length)
    return from_parts([months, days, none], none > 0, Mode.LEGACY)


def resolve(symbol: str, left: Expression, right: Expression, site: CallSite, mode: Mode) -> Expression | None:
    """The operation, or None if it neither takes nor gives such an interval."""
    if t.CALENDAR_INTERVAL not in (left.data_type, right.data_type):
        return (
            _legacy_difference(left, right, site, mode) if symbol == "-" and site.settings[LEGACY_INTERVALS] else None
        )
    if swaps_operands(symbol, left.data_type, right.data_type):
        left, right = right, left
    one, other, sign = left.data_type, right.data_type, 1 if symbol == "+" else -1
    if symbol in "*/" and one == t.CALENDAR_INTERVAL:
        if not can_cast_implicitly(other, t.DOUBLE, site.ansi):
            raise unexpected_type(symbol, 1, right, "a number", site)
        return _scaled.call(site, [left, cast_to(right, t.DOUBLE, site)], one, divides=symbol == "/", mode=mode)
    if symbol not in "+-" or other != t.CALENDAR_INTERVAL:
        return None
    if one == other:
        return _added.call(site, [left, right], one, sign=sign, mode=mode)
    if not can_cast_implicitly(one, t.TIMESTAMP, site.ansi):
        raise unexpected_type(symbol, 0, left, "a date or a timestamp", site)
    moment = left if isinstance(one, t.DatetimeType) else cast_to(left, t.TIMESTAMP, site, mode)
    moved = MOVE.call(site, [moment, right], moment.data_type, sign=sign, mode=mode)
    return cast_to(moved, t.STRING, site) if one == t.STRING else moved


def _legacy_difference(left: Expression, right: Expression, site: CallSite, mode: Mode) -> Expression | None:
    usual = temporal.resolve("-", left, right, site, mode)
    if not isinstance(usual, Call) or usual.function is not temporal.SUBTRACT_MOMENTS:
        return usual
    common = usual.args[0].data_type
    if t.TIMESTAMP in (left.data_type, right.data_type):
        common = t.TIMESTAMP
    return _difference.call(site, [cast_to(side, common, site, mode) for side in (left, right)], t.CALENDAR_INTERVAL)
