"""Casts from strings. Arrow reads the usual spellings, and `spellings` the others. What neither reads is NULL."""

from __future__ import annotations

import functools
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.catalyst.parser.intervals import read_calendar_interval
from sparksql.catalyst.time_of_day import read_time, step_of
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import (
    from_internal_values,
    from_numbers,
    internal_values,
    is_true,
    is_valid,
    numbers,
    only_where,
    scalar_of,
)
from sparksql.columnar.zones import to_instant
from sparksql.functions.families.casts import spellings
from sparksql.functions.families.casts.intervals import read_interval
from sparksql.functions.families.casts.per_value import convert_each, patched
from sparksql.functions.families.casts.to_text import concatenated

_Forms: TypeAlias = dict[str, Callable[[pa.Array], pa.Array]]  # how Arrow reads the texts that match each pattern

_FEW_ROWS = 4  # fewer than it takes to repay compiling a pattern
# Only days that every year has, since Arrow would fail the whole batch for one that does not exist.
_DATE = r"\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d"
_TIME = "[ T]" + _CLOCK + r"(\.\d{1,6})?"
_OFFSET = r"(Z|[+-](0\d|1[0-7]):[0-5]\d)"
_WIDE = t.DecimalType(38, 19)


def from_text(texts: pa.Array, target: t.DataType, mode: Mode, zone: str | None) -> pa.Array:
    if target == t.BINARY:
        return texts.view(pa.binary())
    read = _reader(target, mode, zone)
    if len(texts) <= _FEW_ROWS:
        return from_internal_values([None if v is None else read(v) for v in internal_values(texts, t.STRING)], target)
    texts = pc.ascii_trim(texts, " ")
    result, unread = pa.nulls(len(texts), arrow_type(target)), is_valid(texts)
    for pattern, convert in _usual_forms(target, mode, zone).items():
        if unread.any():
            matching = unread & is_true(pc.match_substring_regex(texts, f"^(?:{pattern})$"))
            result, unread = patched(result, matching, texts, convert), unread & ~matching
    return patched(result, unread, texts, lambda rest: convert_each(rest, t.STRING, target, read))


def _reader(target: t.DataType, mode: Mode, zone: str | None) -> Callable[[str], Any]:
    if isinstance(target, t.IntegralType):
        return functools.partial(spellings.read_integer, bits=target.bits, drops_fraction=mode is Mode.LEGACY)
    if isinstance(target, t.DecimalType):
        return lambda text: spellings.rounded(spellings.read_decimal(text), target)
    if isinstance(target, t.FLOATING_TYPES):
        return functools.partial(spellings.read_floating, data_type=target)
    if isinstance(target, t.AnsiIntervalType):
        return functools.partial(read_interval, data_type=target)
    if target == t.CALENDAR_INTERVAL:
        return read_calendar_interval
    if isinstance(target, t.TimeType):
        return lambda text: (nanos := read_time(text)) and nanos - nanos % step_of(target)
    if target in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        return functools.partial(spellings.read_timestamp, zone=(zone or "UTC") if target == t.TIMESTAMP else None)
    return spellings.read_date if target == t.DATE else spellings.read_boolean


def _usual_forms(target: t.DataType, mode: Mode, zone: str | None) -> _Forms:
    form = arrow_type(target)
    if isinstance(target, t.IntegralType):
        forms: _Forms = {r"-?\d{1,18}": lambda texts: _integers(texts, target)}
        if mode is Mode.LEGACY:
            forms[r"-?\d{1,18}\.\d*"] = lambda texts: _integers(_before_point(texts), target)
        return forms
    if isinstance(target, t.DecimalType):
        return {r"-?(\d{1,18}(\.\d{1,19})?|\d(\.\d{1,17})?[eE]\+?(1[0-7]|\d))": lambda texts: _decimals(texts, target)}
    if isinstance(target, t.FLOATING_TYPES):
        return {r"-?\d+(\.\d+)?([eE][+-]?\d\d?\d?)?": lambda texts: texts.cast(form)}
    if isinstance(target, t.TimeType):
        return {_CLOCK + r"(\.\d{1,9})?": lambda texts: _times(texts, target)}
    if target == t.DATE:
        return {_DATE: lambda texts: texts.cast(form), f"{_DATE}[ T].*": lambda texts: _first_ten(texts).cast(form)}
    if target == t.TIMESTAMP_NTZ:
        return {f"{_DATE}({_TIME})?": lambda texts: texts.cast(form)}
    if target == t.TIMESTAMP:
        return {
            f"{_DATE}({_TIME})?": lambda texts: to_instant(texts.cast(pa.timestamp("us")), zone or "UTC"),
            _DATE + _TIME + _OFFSET: lambda texts: texts.cast(form),
        }
    return {}


def _times(texts: pa.Array, target: t.TimeType) -> pa.Array:
    nanos = numbers(concatenated("1970-01-01 ", texts).cast(pa.timestamp("ns")))
    return from_numbers(nanos - nanos % step_of(target), arrow_type(target))


def _first_ten(texts: pa.Array) -> pa.Array:
    return pc.binary_slice(texts.view(pa.binary()), 0, 10).view(pa.string())


def _before_point(texts: pa.Array) -> pa.Array:
    return pc.ascii_rtrim(pc.ascii_rtrim(texts, "0123456789"), ".")


def _integers(texts: pa.Array, target: t.IntegralType) -> pa.Array:
    longs = texts.cast(pa.int64())
    narrowed = longs.cast(arrow_type(target), safe=False)
    return only_where(narrowed, numbers(narrowed) == numbers(longs))


def _decimals(texts: pa.Array, target: t.DecimalType) -> pa.Array:
    values = texts.cast(arrow_type(_WIDE))
    if target.scale < _WIDE.scale:
        values = pc.round(values, target.scale, round_mode="half_towards_infinity")
    if (whole_digits := target.precision - target.scale) < _WIDE.precision - _WIDE.scale:
        values = only_where(values, is_true(pc.less(pc.abs(values), scalar_of(Decimal(10**whole_digits), _WIDE))))
    return values.cast(arrow_type(target), safe=False)
