"""Intervals as text and as numbers. As a number, an interval counts the last of its units."""

from __future__ import annotations

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.interval_units import SEPARATORS, SIZES, match_fields, units_of, value_of_fields
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import EXACT, from_numbers, is_valid, numbers
from sparksql.functions.families.casts.per_value import convert_each
from sparksql.functions.families.casts.spellings import SPACES_AND_CONTROLS, fitting

_LITERAL = re.compile(r"interval\s+([+-]?)'([^']*)'\s+(.+)", re.DOTALL)


def unit_size(data_type: t.AnsiIntervalType) -> int:
    """The last unit, in months or microseconds."""
    return SIZES[data_type.units[data_type.endField]]


def interval_text(value: int, data_type: t.AnsiIntervalType) -> str:
    text, rest = "-" * (value < 0), abs(value)
    for place, unit in enumerate(units_of(data_type)):
        count, rest = divmod(rest, SIZES[unit])
        text += (SEPARATORS[unit] if place else "") + f"{count:0{2 if unit in ('hour', 'minute', 'second') else 1}}"
        if unit == "second" and rest:
            text += f".{rest:06}".rstrip("0")
    return f"INTERVAL '{text}' {data_type.sql.removeprefix('INTERVAL ')}"


def calendar_interval_text(months: int, days: int, micros: int) -> str:
    words = []
    for total, units in ((months, ("year", "month")), (days * SIZES["day"], ("day",)), (micros, ("hour", "minute"))):
        sign, rest = "-" * (total < 0), abs(total)
        for unit in units:
            count, rest = divmod(rest, SIZES[unit])
            words += [f"{sign}{count} {unit}s"] * (count > 0)
        if rest:
            words.append(f"{sign}{EXACT.normalize(EXACT.scaleb(rest, -6)):f} seconds")
    return " ".join(words) or "0 seconds"


def read_interval(text: str, data_type: t.AnsiIntervalType) -> int | None:
    """Reads what `interval_text` writes, or the part of it in quotes."""
    text, negated = text.strip(SPACES_AND_CONTROLS).lower(), False
    if literal := _LITERAL.fullmatch(text):
        if ["interval", *literal[3].split()] != data_type.simpleString().split():
            return None
        text, negated = literal[2], literal[1] == "-"
    match = match_fields(text, data_type)
    return None if match is None else value_of_fields(match, data_type, negated)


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
