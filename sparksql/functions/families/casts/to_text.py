"""Casts to strings."""

from __future__ import annotations

import datetime
import functools
import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import (
    from_internal_values,
    from_list_parts,
    from_numbers,
    internal_values,
    is_true,
    is_valid,
    list_parts,
    numbers,
    only_where,
    scalar_of,
)
from sparksql.columnar.zones import days_and_times
from sparksql.functions.families.casts.intervals import calendar_interval_text, interval_text
from sparksql.functions.families.casts.per_value import convert_each, patched
from sparksql.functions.families.casts.spellings import DAYS_IN_400_YEARS, EPOCH_ORDINAL
from sparksql.functions.vectors import per_row

_FIRST_DAY, _LAST_DAY = 1 - EPOCH_ORDINAL, datetime.date.max.toordinal() - EPOCH_ORDINAL
_NUMBER_PARTS = r"(?P<sign>-?)(?P<whole>\d+)\.?(?P<fraction>\d*)e?\+?(?P<exponent>.*)"


def to_text(array: pa.Array, source: t.DataType, mode: Mode, zone: str | None) -> pa.Array:
    if isinstance(source, t.BYTES_TYPES):
        return array.view(pa.string())
    if isinstance(source, t.FLOATING_TYPES):
        return _floating_text(array, source)
    if isinstance(source, t.DecimalType) and source.scale > 6 and mode is not Mode.LEGACY:
        texts = array.cast(pa.string())
        scientific = is_true(pc.match_substring(texts, "E"))
        return patched(texts, scientific, array, lambda tiny: convert_each(tiny, source, t.STRING, "{:f}".format))
    if source == t.DATE:
        return _date_text(array)
    if isinstance(source, t.DatetimeType):
        return _timestamp_text(array, zone if zone and source == t.TIMESTAMP else "UTC")
    if isinstance(source, t.AnsiIntervalType):
        return convert_each(array, source, t.STRING, functools.partial(interval_text, data_type=source))
    if isinstance(source, t.TimeType):
        return without_last_zeros(array.cast(pa.string()))
    if source == t.CALENDAR_INTERVAL:
        spans = internal_values(array, source)
        return from_internal_values([span and calendar_interval_text(*span) for span in spans], t.STRING)
    if source == t.VARIANT:  # inside a container
        from sparksql.functions.families.variant.printing import variant_json

        return variant_json(array, zone or "UTC")
    if isinstance(source, t.UserDefinedType):
        if source.scalaUDT() and pa.types.is_struct(array.type):  # Spark prints the JVM's object, such as a vector
            return per_row(lambda fields: str(source.deserialize(tuple(fields.values()))), t.STRING, array)
        return to_text(array, source.sqlType(), mode, zone)
    if isinstance(source, t.CONTAINER_TYPES):
        return _nested_text(array, source, mode, zone)
    return array.cast(pa.string())


def concatenated(*pieces: Any) -> pa.Array:
    operands = [scalar_of(piece, t.STRING) if isinstance(piece, str) else piece for piece in (*pieces, "")]
    return pc.binary_join_element_wise(*operands)


def _floating_text(array: pa.Array, source: t.DataType) -> pa.Array:
    """Java's layout of the shortest digits that read back as the value."""
    values, valid = numbers(array), is_valid(array)
    sizes, shortest = np.abs(values), array.cast(pa.string())
    ordinary = ((sizes >= 1e-3) & (sizes < 1e7)) | (sizes == 0)
    normal = np.isfinite(sizes) & (sizes >= np.finfo(values.dtype).smallest_subnormal * 100)
    texts = patched(
        shortest, valid & ordinary & (values == np.trunc(values)), shortest, lambda s: concatenated(s, ".0")
    )
    texts = patched(texts, valid & ~ordinary & normal, shortest, _scientific)
    extreme = functools.partial(java_float_text, dtype=values.dtype)
    return patched(
        texts, valid & ~ordinary & ~normal, array, lambda rare: convert_each(rare, source, t.STRING, extreme)
    )


def _scientific(shortest: pa.Array) -> pa.Array:
    sign, whole, fraction, exponent = pc.extract_regex(shortest, _NUMBER_PARTS).flatten()
    significant = pc.ascii_ltrim(concatenated(whole, fraction), "0")
    written = pc.ascii_lpad(exponent, 1, "0").cast(pa.int32())
    power = numbers(written) + numbers(pc.binary_length(significant)) - numbers(pc.binary_length(fraction)) - 1
    digits = pc.ascii_rpad(pc.ascii_rtrim(significant, "0"), 2, "0")
    return concatenated(sign, pc.binary_replace_slice(digits, 1, 1, "."), "E", from_numpy(power).cast(pa.string()))


def java_float_text(value: float, dtype: np.dtype[Any]) -> str:
    """Of one value."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if not value or 1e-3 <= abs(value) < 1e7:
        return np.format_float_positional(dtype.type(value), trim="0")
    # Java writes at least two digits, and for the tiniest values the second is not a zero.
    return np.format_float_scientific(dtype.type(value), min_digits=1, exp_digits=1).upper().replace("+", "")


def date_text(days: int) -> str:
    cycles, day_of_cycle = divmod(days + EPOCH_ORDINAL - 1, DAYS_IN_400_YEARS)
    date = datetime.date.fromordinal(day_of_cycle + 1)
    year = date.year + 400 * cycles
    return f"{year:{'04' if 0 <= year <= 9999 else '+05'}}-{date.month:02}-{date.day:02}"


def _date_text(dates: pa.Array) -> pa.Array:
    days = numbers(dates)
    distant = ((days < _FIRST_DAY) | (days > _LAST_DAY)) & is_valid(dates)
    texts = only_where(dates, ~distant).cast(pa.string())
    return patched(texts, distant, dates, lambda rare: convert_each(rare, t.DATE, t.STRING, date_text))


def _timestamp_text(moments: pa.Array, zone: str) -> pa.Array:
    valid = is_valid(moments)
    days, times = days_and_times(numbers(moments) * valid, zone)
    clocks = from_numbers(times, pa.time64("us")).cast(pa.string())
    dates = _date_text(from_numbers(days, pa.date32(), valid))
    return concatenated(dates, " ", without_last_zeros(clocks))


def without_last_zeros(fractions: pa.Array) -> pa.Array:
    """Of texts that all have a point."""
    return pc.ascii_rtrim(pc.ascii_rtrim(fractions, "0"), ".")


def _nested_text(array: pa.Array, source: t.DataType, mode: Mode, zone: str | None) -> pa.Array:
    def part_text(part: pa.Array, data_type: t.DataType) -> pa.Array:
        return pc.coalesce(to_text(part, data_type, mode, zone), scalar_of("null", t.STRING))

    comma, valid = scalar_of(", ", t.STRING), is_valid(array)
    if isinstance(source, t.StructType):
        fields = [part_text(part, field.dataType) for part, field in zip(array.flatten(), source.fields)]
        inside = (
            pc.binary_join_element_wise(*fields, comma) if fields else pa.repeat(scalar_of("", t.STRING), len(array))
        )
        return only_where(concatenated("{", inside, "}"), valid)
    offsets, elements = list_parts(array)
    if isinstance(source, t.MapType):
        keys, values = map(part_text, elements.flatten(), (source.keyType, source.valueType))
        items, brackets = concatenated(keys, " -> ", values), "{}"
    else:
        assert isinstance(source, t.ArrayType)
        items, brackets = part_text(elements, source.elementType), "[]"
    lists = from_list_parts(offsets, [items], valid, pa.list_(pa.string()))
    return concatenated(brackets[0], pc.binary_join(lists, comma), brackets[1])
