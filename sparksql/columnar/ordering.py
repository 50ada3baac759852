"""Forms of a column that Arrow compares as Spark compares the original.

Arrow cannot compare nested values, and it misplaces NaN and tells the two zeros apart.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy, numpy_view, plain
from sparksql.columnar.values import narrow_offsets, numbers


def _bytes(value: bytes) -> pa.Scalar:
    offsets = pa.py_buffer(np.array([0, len(value)], np.int32))
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(value)])[0]


# Inside a nested value, the end of an array sorts before a NULL, and a NULL before any value.
_NOTHING, _END, _NULL, _PRESENT, _END_OF_TEXT = map(_bytes, (b"", b"\0", b"\1", b"\2", b"\0\0"))
_NULL_LAST = _bytes(b"\3")


def comparable(array: pa.Array, data_type: t.DataType) -> pa.Array:
    """An array that Arrow's sort and comparisons order rightly. NULL stays NULL."""
    if isinstance(data_type, t.NESTED_TYPES):
        return order_bytes(array, data_type)
    if isinstance(data_type, t.FLOATING_TYPES):
        return _with_nulls_of(array, from_numpy(_ordered_integers(array)))
    if data_type == t.NULL:
        return array.cast(pa.int8())
    return array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array


def compact_comparable(array: pa.Array, data_type: t.DataType) -> pa.Array:
    """Like `comparable`, but a dictionary's strings become their ranks, which mean nothing outside this array."""
    if not isinstance(array, pa.DictionaryArray) or not 0 < len(array.dictionary) <= len(array) // 2:
        return comparable(array, data_type)
    ranks = numpy_view(pc.rank(array.dictionary, tiebreaker="dense"), np.int64).astype(np.int32)
    return _with_nulls_of(array.indices, from_numpy(ranks.take(numbers(array.indices), mode="clip")))


def order_bytes(array: pa.Array, data_type: t.DataType) -> pa.Array:
    """Bytes that are equal and ordered as the values are, and of which none is the start of another.

    Maps have no order in Spark, but those with the same entries get the same bytes.
    """
    if data_type == t.NULL or not len(array):
        return pa.nulls(len(array), pa.binary())
    if isinstance(data_type, t.OpaqueType):
        return order_bytes(array, data_type.sqlType())
    array = plain(array, data_type)
    if isinstance(data_type, t.BYTES_TYPES):
        return _join(pc.replace_substring(array.view(pa.binary()), b"\0", b"\0\1"), _END_OF_TEXT)
    if isinstance(data_type, t.StructType):
        parts = [_marked(array.field(place), field.dataType) for place, field in enumerate(data_type.fields)]
        return _with_nulls_of(array, _join(*parts) if parts else pa.repeat(_END, len(array)))
    if isinstance(data_type, t.ArrayType | t.MapType):
        return _with_nulls_of(array, _join(_joined_elements(array, data_type), _END))
    return _with_nulls_of(array, _big_endian(array, data_type))


def rank_bytes(keys: Sequence[pa.Array], orders: Sequence[tuple[t.DataType, bool, bool]]) -> pa.Array:
    """Bytes that ascend as the rows sort. An order is a key's type, whether it ascends, and whether NULLs are first."""
    parts = []
    for key, (data_type, ascending, nulls_first) in zip(keys, orders):
        part = order_bytes(key, data_type)
        if not ascending and part.null_count < len(part):
            validity, offsets, data = part.buffers()
            buffers = [validity, offsets, pa.py_buffer(~np.frombuffer(data, np.uint8))]
            part = pa.Array.from_buffers(part.type, len(part), buffers, offset=part.offset)
        parts.append(pc.coalesce(_join(_PRESENT, part), _NULL if nulls_first else _NULL_LAST))
    return _join(*parts)


def _join(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _NOTHING)


def _marked(array: pa.Array, data_type: t.DataType) -> pa.Array:
    return pc.coalesce(_join(_PRESENT, order_bytes(array, data_type)), _NULL)


def _with_nulls_of(source: pa.Array, array: pa.Array) -> pa.Array:
    return pc.if_else(source.is_valid(), array, pa.nulls(1, array.type)[0]) if source.null_count else array


def _joined_elements(array: pa.Array, data_type: t.ArrayType | t.MapType) -> pa.Array:
    offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset)
    values = array.values[offsets[0] : offsets[-1]]
    if isinstance(data_type, t.ArrayType) and _is_fixed(values) and not isinstance(data_type.elementType, t.OpaqueType):
        digits = _digits(values, data_type.elementType, spare=1)
        digits[:, 0] = _PRESENT.as_py()[0]
        return _binary((offsets - offsets[0]).astype(np.int64) * digits.shape[1], digits)
    if isinstance(data_type, t.ArrayType):
        elements = _marked(values, data_type.elementType)
    else:
        elements = _join(_marked(values.field(0), data_type.keyType), _marked(values.field(1), data_type.valueType))
        owners = from_numpy(np.repeat(np.arange(len(array)), np.diff(offsets)))
        entries = pa.RecordBatch.from_arrays([owners, elements], ["owner", "entry"])
        elements = elements.take(pc.sort_indices(entries, [("owner", "ascending"), ("entry", "ascending")]))
    return pc.binary_join(pa.ListArray.from_arrays(from_numpy(offsets - offsets[0]), elements), _NOTHING)


def _ordered_integers(array: pa.Array) -> npt.NDArray[np.int64]:
    with np.errstate(invalid="ignore"):
        values = numpy_view(array, np.float64 if array.type == pa.float64() else np.float32).astype(np.float64) + 0.0
    values[np.isnan(values)] = np.nan
    bits = values.view(np.int64)
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


def _is_fixed(array: pa.Array) -> bool:
    """Whether it has only values, which take equally many bytes."""
    return len(array) > 0 and not array.null_count and pa.types.is_primitive(array.type)


def _digits(array: pa.Array, data_type: t.DataType, spare: int = 0) -> npt.NDArray[np.uint8]:
    """A row of bytes for each value, the most significant first, after some that are left to fill."""
    if isinstance(data_type, t.FLOATING_TYPES):
        array = from_numpy(_ordered_integers(array))
    elif data_type == t.BOOLEAN:
        array = array.cast(pa.int8())
    width = array.type.byte_width
    digits = np.empty((len(array), spare + width), np.uint8)
    if width > 8:
        digits[:, spare:] = numpy_view(array, f"V{width}").view(np.uint8).reshape(-1, width)[:, ::-1]
    else:
        digits[:, spare:].view(f">i{width}")[:, 0] = numpy_view(array, f"i{width}")
    digits[:, spare] ^= 0x80
    return digits


def _binary(offsets: npt.NDArray[np.int64], digits: npt.NDArray[np.uint8]) -> pa.Array:
    buffers = [None, pa.py_buffer(narrow_offsets(offsets)), pa.py_buffer(digits)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def _big_endian(array: pa.Array, data_type: t.DataType) -> pa.Array:
    digits = _digits(array, data_type)
    return _binary(np.arange(0, digits.size + 1, digits.shape[1]), digits)
