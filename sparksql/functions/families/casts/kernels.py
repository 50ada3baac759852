"""Carries out a cast on an array. Each conversion gives NULL for a bad value, and here that becomes an error."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql import errors
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_can_fail, paired_parts
from sparksql.catalyst.expressions import Mode
from sparksql.catalyst.time_of_day import SECOND_NANOS, step_of
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.columnar.values import (
    from_fields,
    from_list_parts,
    from_numbers,
    internal_values,
    is_valid,
    list_parts,
    numbers,
)
from sparksql.columnar.zones import days_and_times, to_instant, to_wall_clock
from sparksql.errors import PySparkException, error
from sparksql.functions.families.casts import intervals
from sparksql.functions.families.casts.from_text import from_text
from sparksql.functions.families.casts.numeric import MICROS, from_number
from sparksql.functions.families.casts.spellings import DAY_MICROS, read_decimal
from sparksql.functions.families.casts.to_text import to_text

_LONGEST_SHOWN = 200
_MOST_DAYS = (2**63 - 1) // DAY_MICROS


def cast_array(array: pa.Array, source: t.DataType, target: t.DataType, mode: Mode, zone: str | None) -> pa.Array:
    """From a plain array to a plain array. The cast must be an allowed one."""
    if source == target:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), arrow_type(target))
    if t.VARIANT in (source, target):
        from sparksql.functions.families.variant.casts import from_variant, to_variant  # these call back for each part

        if target == t.VARIANT:
            return to_variant(array, source)
        return from_variant(array, target, mode is not Mode.TRY, zone or "UTC")
    if isinstance(source, t.UserDefinedType) and not isinstance(target, t.StringType):
        return cast_array(array, source.sqlType(), target, mode, zone)
    if (parts := paired_parts(source, target)) is not None:
        return _cast_parts(array, parts, arrow_type(target), mode, zone)
    with np.errstate(all="ignore"):
        result = _convert(array, source, target, mode, zone)
    overflows_anyway = source == t.DATE and isinstance(target, t.DatetimeType) and mode is not Mode.TRY
    raises = target != t.CALENDAR_INTERVAL and (overflows_anyway or cast_can_fail(source, target, mode))
    if result.null_count > array.null_count and raises:
        lost = is_valid(array) & ~is_valid(result)
        if isinstance(source, t.FLOATING_TYPES) and isinstance(target, t.DecimalType):
            lost &= np.isfinite(numbers(array))
        if lost.any():
            raise _failure(internal_values(array.slice(int(lost.argmax()), 1), source)[0], source, target)
    return result


def _cast_parts(
    array: pa.Array, parts: list[tuple[t.DataType, t.DataType]], form: pa.DataType, mode: Mode, zone: str | None
) -> pa.Array:
    if pa.types.is_struct(form):
        fields = [cast_array(field, *pair, mode, zone) for field, pair in zip(array.flatten(), parts)]
        return from_fields(fields, is_valid(array), form)
    offsets, elements = list_parts(array)
    sides = elements.flatten() if pa.types.is_map(form) else [elements]
    converted = [cast_array(side, *pair, mode, zone) for side, pair in zip(sides, parts)]
    if pa.types.is_map(form) and converted[0].null_count:
        raise pa.ArrowInvalid("a map's key would be NULL")
    return from_list_parts(offsets, converted, is_valid(array), form)


def _convert(array: pa.Array, source: t.DataType, target: t.DataType, mode: Mode, zone: str | None) -> pa.Array:
    if target == t.STRING:
        return to_text(array, source, mode, zone)
    if source == t.STRING:
        return from_text(array, target, mode, zone)
    if isinstance(target, t.TimeType):
        return _to_time(array, source, target, zone or "UTC")
    if isinstance(source, t.TimeType):
        return _from_time(array, target)
    if isinstance(source, t.AnsiIntervalType):
        return _from_interval(array, source, target, mode)
    if isinstance(target, t.AnsiIntervalType):
        return intervals.from_count(array, source, target)
    if not isinstance(source, t.DatetimeType):
        return from_number(array, source, target, mode)
    if isinstance(target, t.DatetimeType):
        return _between_moments(array, source, target, zone or "UTC")
    if source == t.DATE:
        return pa.nulls(len(array), arrow_type(target))
    if target == t.BOOLEAN:
        return from_number(array.view(pa.int64()), t.LONG, target, mode)
    if isinstance(target, t.IntegralType):
        seconds = from_numbers(numbers(array) // MICROS, pa.int64(), is_valid(array))
        return from_number(seconds, t.LONG, target, Mode.TRY)
    return from_number(from_numbers(numbers(array) / MICROS, pa.float64(), is_valid(array)), t.DOUBLE, target, mode)


def _to_time(array: pa.Array, source: t.DataType, target: t.TimeType, zone: str) -> pa.Array:
    nanos, valid = numbers(array), is_valid(array)
    if not isinstance(source, t.TimeType):
        nanos = days_and_times(nanos * valid, zone if source == t.TIMESTAMP else "UTC")[1] * 1000
    return from_numbers(nanos - nanos % step_of(target), arrow_type(target), valid)


def _from_time(array: pa.Array, target: t.DataType) -> pa.Array:
    """As a number, a time counts the seconds since midnight."""
    if isinstance(target, t.IntegralType):
        seconds = from_numbers(numbers(array) // SECOND_NANOS, pa.int64(), is_valid(array))
        return from_number(seconds, t.LONG, target, Mode.TRY)
    exact = t.DecimalType(14, t.MAX_TIME_PRECISION)
    return from_number(plain(array.view(pa.int64()), exact), exact, target, Mode.TRY)


def _between_moments(array: pa.Array, source: t.DataType, target: t.DataType, zone: str) -> pa.Array:
    values, valid = numbers(array).astype(np.int64, copy=False), is_valid(array)
    if target == t.DATE:
        days, _ = days_and_times(values * valid, zone if source == t.TIMESTAMP else "UTC")
        return from_numbers(days, pa.date32(), valid)
    if source == t.TIMESTAMP:
        return to_wall_clock(array, zone)
    if source == t.DATE:
        array = from_numbers(values * DAY_MICROS, pa.timestamp("us"), valid & (np.abs(values) <= _MOST_DAYS))
    return to_instant(array, zone) if target == t.TIMESTAMP else array


def _from_interval(array: pa.Array, source: t.AnsiIntervalType, target: t.DataType, mode: Mode) -> pa.Array:
    if isinstance(target, t.AnsiIntervalType):
        if target.units[target.endField] == "second":
            return array
        return intervals.from_count(intervals.whole_units(array, target), t.LONG, target)
    checked = Mode.TRY if mode is Mode.TRY or isinstance(target, t.IntegralType) else Mode.ANSI
    if isinstance(target, t.DecimalType) and source.units[source.endField] == "second":
        seconds = t.DecimalType(19, 6)
        return from_number(plain(array.view(pa.int64()), seconds), seconds, target, checked)
    return from_number(intervals.whole_units(array, source), t.LONG, target, checked)


def _failure(value: Any, source: t.DataType, target: t.DataType) -> PySparkException:
    shown = repr(value[:_LONGEST_SHOWN]) if source == t.STRING else str(value)
    if isinstance(target, t.DecimalType):
        number = read_decimal(value) if source == t.STRING else value
        if source == t.STRING and number is not None and number.adjusted() >= t.MAX_PRECISION:
            return error("NUMERIC_OUT_OF_SUPPORTED_RANGE", value=shown)
        if number is not None:
            return error("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", type=target.sql)
    if source == t.STRING and isinstance(target, t.AnsiIntervalType):
        notice = "_WITH_NOTICE" if isinstance(target, t.DayTimeIntervalType) else ""
        return error(
            f"INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING{notice}", text=value[:_LONGEST_SHOWN], type=target.sql
        )
    if source == t.STRING or (target == t.TIMESTAMP and not math.isfinite(value)):
        is_temporal = isinstance(target, t.DatetimeType | t.TimeType)
        raises = errors.DateTimeException if is_temporal else errors.NumberFormatException
        kind = errors.SparkRuntimeException if target == t.BOOLEAN else raises
        return error("CAST_INVALID_INPUT", raises=kind, value=shown, source=source.sql, target=target.sql)
    return error("CAST_OVERFLOW", source=source.sql, target=target.sql)
