"""Values as the text that Spark's Thrift server sends for the types that the protocol lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.columnar.values import (
    from_list_parts,
    from_numbers,
    is_valid,
    list_parts,
    numbers,
    only_where,
    scalar_of,
)
from sparksql.functions.families.casts.to_text import concatenated, to_text
from sparksql.functions.families.strings.utf8 import repaired

_MICROS_A_DAY = 86_400_000_000


def hive_text(array: pa.Array, data_type: t.DataType, zone: str) -> pa.Array:
    """Of a plain array. NULL stays NULL."""
    if array.null_count == len(array):
        return pa.nulls(len(array), pa.string())
    if isinstance(data_type, t.BYTES_TYPES):
        return repaired(array.view(pa.string()))
    if isinstance(data_type, t.AnsiIntervalType):
        return _interval_text(array, data_type)
    if isinstance(data_type, t.UserDefinedType):
        return hive_text(array, data_type.sqlType(), zone)
    if isinstance(data_type, t.CONTAINER_TYPES):
        return _nested_text(array, data_type, zone)
    return to_text(array, data_type, Mode.ANSI, zone)


def _interval_text(array: pa.Array, data_type: t.AnsiIntervalType) -> pa.Array:
    """`-1-2` or `-1 02:03:04.500000000`, whatever the type's units."""
    values, is_months = numbers(array).astype(np.int64), isinstance(data_type, t.YearMonthIntervalType)
    whole, rest = np.divmod(np.abs(values).view(np.uint64), np.uint64(12 if is_months else _MICROS_A_DAY))
    signs = pc.if_else(from_numpy(values < 0, is_valid(array)), scalar_of("-", t.STRING), scalar_of("", t.STRING))
    if is_months:
        ending = ["-", from_numpy(rest).cast(pa.string())]
    else:
        ending = [" ", from_numbers(rest, pa.time64("us")).cast(pa.string()), "000"]
    return concatenated(signs, from_numpy(whole).cast(pa.string()), *ending)


def _nested_text(array: pa.Array, data_type: t.DataType, zone: str) -> pa.Array:
    """Like JSON, but only strings are quoted, and nothing in them is escaped."""

    def inner(part: pa.Array, part_type: t.DataType) -> pa.Array:
        texts = hive_text(part, part_type, zone)
        return pc.coalesce(
            concatenated('"', texts, '"') if part_type == t.STRING else texts, scalar_of("null", t.STRING)
        )

    valid = is_valid(array)
    if isinstance(data_type, t.StructType):
        pieces: list[Any] = [pa.repeat(scalar_of("{", t.STRING), len(array))]
        for place, (part, field) in enumerate(zip(array.flatten(), data_type)):
            pieces += [f'{"," * (place > 0)}"{field.name}":', inner(part, field.dataType)]
        return only_where(concatenated(*pieces, "}"), valid)
    offsets, elements = list_parts(array)
    if isinstance(data_type, t.MapType):
        keys, values = map(inner, elements.flatten(), (data_type.keyType, data_type.valueType))
        items, brackets = _sorted_within(concatenated(keys, ":", values), np.diff(offsets)), "{}"
    else:
        assert isinstance(data_type, t.ArrayType)
        items, brackets = inner(elements, data_type.elementType), "[]"
    lists = from_list_parts(offsets, [items], valid, pa.list_(pa.string()))
    return concatenated(brackets[0], pc.binary_join(lists, scalar_of(",", t.STRING)), brackets[1])


def _sorted_within(items: pa.Array, counts: Any) -> pa.Array:
    """Each run of items in Java's order, which puts the characters from U+E000 to U+FFFF last."""
    keys = pc.replace_substring(pc.replace_substring(items.view(pa.binary()), b"\xee", b"\xf5"), b"\xef", b"\xf6")
    batch = make_batch([from_numpy(np.repeat(np.arange(len(counts)), counts)), keys], len(items))
    return items.take(pc.sort_indices(batch, [(name, "ascending") for name in batch.schema.names]))
