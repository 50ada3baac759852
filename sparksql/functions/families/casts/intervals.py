"""Intervals as text and as numbers. As a number, an interval counts the last of its units."""

from __future__ import annotations

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import EXACT, from_numbers, is_valid, numbers
from sparksql.functions.families.casts.per_value import convert_each
from sparksql.functions.families.casts.spellings import SPACES_AND_CONTROLS, fitting

_SIZES = {"year": 12, "month": 1, "day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000, "second": 10**6}
_SEPARATORS = {"month": "-", "hour": " ", "minute": ":", "second": ":"}
_LITERAL = re.compile(r"interval\s+([+-]?)'([^']*)'\s+(.+)", re.DOTALL)


def _units(data_type: t.AnsiIntervalType) -> tuple[str, ...]:
    return data_type.units[data_type.startField : data_type.endField + 1]


def unit_size(data_type: t.AnsiIntervalType) -> int:
    """The last unit, in months or microseconds."""
    return _SIZES[data_type.units[data_type.endField]]


def interval_text(value: int, data_type: t.AnsiIntervalType) -> str:
    text, rest = "-" * (value < 0), abs(value)
    for place, unit in enumerate(_units(data_type)):
        count, rest = divmod(rest, _SIZES[unit])
        text += (_SEPARATORS[unit] if place else "") + f"{count:0{2 if unit in ('hour', 'minute', 'second') else 1}}"
        if unit == "second" and rest:
            text += f".{rest:06}".rstrip("0")
    return f"INTERVAL '{text}' {data_type.sql.removeprefix('INTERVAL ')}"


def read_interval(text: str, data_type: t.AnsiIntervalType) -> int | None:
    """Reads what `interval_text` writes, or the part of it in quotes."""
    text, negated = text.strip(SPACES_AND_CONTROLS).lower(), False
    if literal := _LITERAL.fullmatch(text):
        if ["interval", *literal[3].split()] != data_type.simpleString().split():
            return None
        text, negated = literal[2], literal[1] == "-"
    first, *others = units = _units(data_type)
    fields = "".join(rf"{_SEPARATORS[unit]}(\d\d?)" for unit in others)
    fraction = r"(?:\.(\d{1,9}))?" if "second" in units else "()"
    if not (match := re.fullmatch(rf"([+-]?)(\d{{1,19}}){fields}{fraction}", text, re.ASCII)):
        return None
    total, larger = int(match[2]) * _SIZES[first] + int(f"{match.groups('')[-1]:0<6.6}"), first
    for unit, digits in zip(others, match.groups()[2:]):
        if int(digits) * _SIZES[unit] >= _SIZES[larger]:
            return None
        total, larger = total + int(digits) * _SIZES[unit], unit
    return fitting(-total if negated != (match[1] == "-") else total, arrow_type(data_type).bit_width)


def whole_units(intervals: pa.Array, data_type: t.AnsiIntervalType) -> pa.Array:
    """How many of the type's last unit each interval holds, as longs rounded toward zero."""
    values, size = numbers(intervals).astype(np.int64), unit_size(data_type)
    return from_numbers((values - np.fmod(values, size)) // size, pa.int64(), is_valid(intervals))


def from_count(counts: pa.Array, source: t.DataType, target: t.AnsiIntervalType) -> pa.Array:
    """Intervals from integers or decimals. Those that are too long are NULL."""
    form, size = arrow_type(target), unit_size(target)
    if isinstance(source, t.DecimalType):

        def scaled(count: Decimal) -> int | None:
            return fitting(int(EXACT.to_integral_value(EXACT.multiply(count, size))), form.bit_width)

        return convert_each(counts, source, target, scaled)
    values, limit = numbers(counts).astype(np.int64), 1 << form.bit_width - 1
    fits = (values >= -(limit // size)) & (values <= (limit - 1) // size)
    return from_numbers(values * size, form, is_valid(counts) & fits)
