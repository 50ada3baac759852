"""Hashes of any values, equal to Spark's bit for bit. Each value's hash is the seed for the next."""

from __future__ import annotations

import decimal
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import EXACT, Numbers, from_numbers, is_true, is_valid, numbers
from sparksql.errors import error
from sparksql.functions.comparisons import equality_keys
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.hashes.algorithms import Algorithm, Murmur3, XxHash64, rounds
from sparksql.functions.families.strings.text import Text
from sparksql.functions.signature import ANY, repeated
from sparksql.functions.vectors import per_row, pick, unscaled

_SEED = 42
_LONG_DIGITS = 18


def _unscaled_bytes(value: decimal.Decimal, scale: int) -> bytes:
    digits = int(EXACT.scaleb(value, scale))
    return digits.to_bytes(max(digits, ~digits).bit_length() // 8 + 1, "big", signed=True)


def _words(array: pa.Array, data_type: t.DataType) -> Numbers:
    if data_type == t.BOOLEAN:
        return is_true(array).astype(np.uint32)
    if isinstance(data_type, t.DecimalType):
        return unscaled(array).view(np.uint64)
    values = numbers(equality_keys(array, data_type))
    return values.view(f"u{values.itemsize}") if values.itemsize >= 4 else values.astype(np.uint32)


def _hashed(algorithm: Algorithm, array: pa.Array, data_type: t.DataType, seeds: Numbers) -> Numbers:
    if array.null_count == len(array):
        return seeds
    if data_type == t.CALENDAR_INTERVAL:
        return _hashed_in_turn(algorithm, array.flatten()[::-1], [t.LONG, t.INT, t.INT], seeds)
    if isinstance(data_type, t.OpaqueType):
        return _hashed(algorithm, array, data_type.sqlType(), seeds)
    if isinstance(data_type, t.StructType):
        return _hashed_in_turn(algorithm, array.flatten(), [field.dataType for field in data_type.fields], seeds)
    if isinstance(data_type, t.ArrayType):
        lists, hashes = Lists.of(array), seeds.copy()
        for place, rows in rounds(lists.lengths):
            elements = pick(lists.elements, lists.offsets[rows] + place)
            hashes[rows] = _hashed(algorithm, elements, data_type.elementType, hashes[rows])
    elif isinstance(data_type, t.DecimalType) and data_type.precision > _LONG_DIGITS:
        hashes = algorithm.of_bytes(
            Text(per_row(lambda one: _unscaled_bytes(one, data_type.scale), t.BINARY, array)), seeds
        )
    elif isinstance(data_type, t.BYTES_TYPES):
        hashes = algorithm.of_bytes(Text(array), seeds)
    else:
        hashes = algorithm.of_numbers(_words(array, data_type), seeds)
    return np.where(is_valid(array), hashes, seeds)


def _hashed_in_turn(
    algorithm: Algorithm, arrays: Sequence[pa.Array], data_types: Sequence[t.DataType], seeds: Numbers
) -> Numbers:
    for array, data_type in zip(arrays, data_types):
        seeds = _hashed(algorithm, array, data_type, seeds)
    return seeds


@primitive("hash", strict=False)
def row_hash(*cols: pa.Array, data_types: tuple[t.DataType, ...], data_type: t.DataType) -> pa.Array:
    algorithm, form = Murmur3() if data_type == t.INT else XxHash64(), arrow_type(data_type)
    seeds = np.full(len(cols[0]), _SEED, f"u{form.byte_width}")
    return from_numbers(_hashed_in_turn(algorithm, cols, data_types, seeds), form)


def _hash(site: CallSite, function: str, cols: Sequence[Expression], data_type: t.DataType) -> Expression:
    data_types = tuple(col.data_type for col in cols)
    for kind in (t.MapType, t.VariantType):
        if any(t.holds(found, kind) for found in data_types):
            raise error(f"DATATYPE_MISMATCH.HASH_{kind.typeName().upper()}_TYPE", at=site.origin, function=function)
    return row_hash.call(site, cols, data_type, data_types=data_types)


@rewrite("hash", args={"cols": repeated(ANY)}, examples={"hash(1)": -559580957, "hash(NULL)": _SEED})
def murmur3(site: CallSite, *cols: Expression) -> Expression:
    """The 32-bit Murmur3 hash of the values."""
    return _hash(site, "hash", cols, t.INT)


@rewrite("xxhash64", args={"cols": repeated(ANY)}, examples={"xxhash64(1)": -6698625589789238999})
def xxhash64(site: CallSite, *cols: Expression) -> Expression:
    """The 64-bit xxHash of the values."""
    return _hash(site, "xxhash64", cols, t.LONG)
