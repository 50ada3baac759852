"""Casts from numbers and booleans. A value that does not fit is NULL, or wraps as in Java with ANSI mode off."""

from __future__ import annotations

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, Cast, Mode
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.columnar.values import EXACT, from_numbers, is_valid, numbers, only_where, scalar_of
from sparksql.functions.families.casts.from_text import from_text
from sparksql.functions.families.casts.per_value import convert_each, patched

MICROS = 1_000_000
_LONG = np.iinfo(np.int64)


def from_number(array: pa.Array, source: t.DataType, target: t.DataType, mode: Mode) -> pa.Array:
    if source == t.BOOLEAN:
        if target == t.TIMESTAMP:
            return array.cast(pa.int64()).view(arrow_type(target))
        array, source = array.cast(pa.int8()), t.BYTE
    if target == t.BOOLEAN:
        return pc.not_equal(array, scalar_of(0, source))
    if target == t.TIMESTAMP:
        return _to_timestamp(array, source, mode)
    if target == t.BINARY:
        data = pa.py_buffer(numbers(array).byteswap())
        fixed = pa.Array.from_buffers(pa.binary(array.type.byte_width), len(array), [None, data])
        return only_where(fixed.cast(pa.binary()), is_valid(array))
    if isinstance(source, t.FLOATING_TYPES):
        if isinstance(target, t.DecimalType):
            # Spark rounds the digits that the double prints as, not its binary value.
            return from_text(array.cast(pa.float64()).cast(pa.string()), target, mode, None)
        if isinstance(target, t.IntegralType):
            return _truncated(array, target, mode)
    elif isinstance(source, t.DecimalType) and isinstance(target, t.FLOATING_TYPES):
        return _decimal_to_floating(array, source, target)
    elif isinstance(source, t.DecimalType) or isinstance(target, t.DecimalType):
        from sparksql.codegen.single import run_compiled

        return plain(run_compiled(Cast(Attribute("value", source, True, 0), target, mode), [array]), target)
    result = array.cast(arrow_type(target), safe=False)
    if mode is not Mode.LEGACY and isinstance(target, t.IntegralType) and target.bits < array.type.bit_width:
        return only_where(result, numbers(result) == numbers(array))
    return result


def _truncated(array: pa.Array, target: t.IntegralType, mode: Mode) -> pa.Array:
    """Java holds a value to the range of INT or BIGINT, and then wraps it into a smaller type."""
    values = np.trunc(numbers(array).astype(np.float64))
    wide, own = np.iinfo(f"i{max(target.bits, 32) // 8}"), np.iinfo(f"i{target.bits // 8}")
    inside = np.where((values >= wide.min) & (values < wide.max + 1.0), values, 0).astype(np.int64)
    held = np.where(values >= wide.max + 1.0, wide.max, np.where(values < wide.min, wide.min, inside))
    fits = ((values >= own.min) & (values <= float(own.max))) | (mode is Mode.LEGACY)
    return from_numbers(held, arrow_type(target), is_valid(array) & fits)


def _decimal_to_floating(array: pa.Array, source: t.DecimalType, target: t.DataType) -> pa.Array:
    """A division rounds rightly while both of its operands are exact. Beyond that, reading the digits does."""
    form = arrow_type(target)
    words = np.frombuffer(array.buffers()[1] or b"", np.int64, 2 * len(array), 16 * array.offset)
    low, high = words[::2], words[1::2]
    dtype, exact_bits, exact_scale = ("f4", 24, 10) if target == t.FLOAT else ("f8", 53, 22)
    exact = (high == low >> 63) & (low >> exact_bits == high) & (source.scale <= exact_scale)
    valid = is_valid(array)
    result = from_numbers(low.astype(dtype) / float(10**source.scale), form, valid)
    return patched(result, valid & ~exact, array, lambda long: long.cast(pa.string()).cast(form))


def _to_timestamp(array: pa.Array, source: t.DataType, mode: Mode) -> pa.Array:
    """The numbers count seconds."""
    form = arrow_type(t.TIMESTAMP)
    if isinstance(source, t.DecimalType):
        return convert_each(array, source, t.TIMESTAMP, _wrapped_micros)
    if isinstance(source, t.IntegralType):
        seconds, limit = numbers(array).astype(np.int64), _LONG.max // MICROS
        micros = np.where(seconds > limit, _LONG.max, np.where(seconds < -limit, _LONG.min, seconds * MICROS))
        return from_numbers(micros, form, is_valid(array))
    fractional = numbers(array).astype(np.float64)
    finite = from_numbers(fractional * MICROS, pa.float64(), is_valid(array) & np.isfinite(fractional))
    return _truncated(finite, t.LONG, mode).view(form)


def _wrapped_micros(seconds: Decimal) -> int:
    return (int(EXACT.multiply(seconds, MICROS)) + 2**63) % 2**64 - 2**63
