"""Arrow arrays and batches as operators exchange them.

A batch's columns line up by position with its plan's output, which also gives their types. A column is *plain* if it
has the Arrow type `arrow_type(data_type)`. To save memory and work it may also be *encoded*:

- an integer, decimal, date, timestamp or interval as any narrower signed integer array of its internal values;
- a string or binary as its large form, or as a dictionary with signed indices and no NULL among its entries.

Generated code reads all of these. Kernels take plain arrays.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from sparksql.catalyst import types as t

BATCH_ROWS = 1 << 17
SCAN_ROWS = 1 << 19  # scans give larger batches, since a compiled loop pays only for the Python around each

_ATOMIC_TYPES: dict[type[t.DataType], pa.DataType] = {
    t.NullType: pa.null(),
    t.BooleanType: pa.bool_(),
    t.ByteType: pa.int8(),
    t.ShortType: pa.int16(),
    t.IntegerType: pa.int32(),
    t.LongType: pa.int64(),
    t.FloatType: pa.float32(),
    t.DoubleType: pa.float64(),
    t.StringType: pa.string(),
    t.CharType: pa.string(),
    t.VarcharType: pa.string(),
    t.TimeType: pa.time64("ns"),
    # PySpark knows a variant in Arrow by this mark.
    t.VariantType: pa.struct([("value", pa.binary()), pa.field("metadata", pa.binary(), metadata={"variant": "true"})]),
    t.BinaryType: pa.binary(),
    t.DateType: pa.date32(),
    t.TimestampType: pa.timestamp("us", "UTC"),
    t.TimestampNTZType: pa.timestamp("us"),
    t.YearMonthIntervalType: pa.int32(),
    t.DayTimeIntervalType: pa.duration("us"),
}
INTEGER_OF_WIDTH = {8: pa.int8(), 16: pa.int16(), 32: pa.int32(), 64: pa.int64()}
_LARGE_FORMS = (pa.large_string(), pa.large_binary())
_MOST_STRING_BYTES = (1 << 31) - 1


def arrow_type(data_type: t.DataType) -> pa.DataType:
    """The plain form of a type. Arrow's fields are all nullable; nullability lives in Spark's types."""
    if (atomic := _ATOMIC_TYPES.get(type(data_type))) is not None:
        return atomic
    if isinstance(data_type, t.DecimalType):
        return pa.decimal128(data_type.precision, data_type.scale)
    if isinstance(data_type, t.ArrayType):
        return pa.list_(arrow_type(data_type.elementType))
    if isinstance(data_type, t.MapType):
        # Arrow has no keys of the NULL type. A map of that type is empty, so any other serves.
        key_type = t.BOOLEAN if data_type.keyType == t.NULL else data_type.keyType
        return pa.map_(arrow_type(key_type), arrow_type(data_type.valueType))
    if isinstance(data_type, t.OpaqueType):
        return arrow_type(data_type.sqlType())
    assert isinstance(data_type, t.StructType), data_type
    return pa.struct([pa.field(field.name, arrow_type(field.dataType)) for field in data_type.fields])


def plain(array: pa.Array, data_type: t.DataType) -> pa.Array:
    target = arrow_type(data_type)
    if array.type == target:
        return array
    if array.type in _LARGE_FORMS:
        return _recast(array, target)
    if not pa.types.is_integer(array.type):
        return array.cast(target)
    if isinstance(data_type, t.DecimalType):
        return array.cast(pa.int64()).view(pa.decimal64(18, 0)).cast(pa.decimal128(38, 0)).view(target)
    return array.cast(INTEGER_OF_WIDTH[target.bit_width]).view(target)


def numpy_view(array: pa.Array, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """The values of a fixed-width array, not copied. Those under a NULL are arbitrary."""
    if not len(array):
        return np.empty(0, dtype)
    size = np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * size)


def from_numpy(values: npt.NDArray[Any], valid: npt.NDArray[np.bool_] | None = None) -> pa.Array:
    """Like `pa.array`, which would import pandas."""
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else np.ascontiguousarray(values)
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


@functools.cache
def _column_names(count: int) -> list[str]:
    return [f"c{position}" for position in range(count)]


def make_batch(columns: Sequence[pa.Array], rows: int) -> pa.RecordBatch:
    """`rows` matters when there are no columns."""
    if columns:
        return pa.RecordBatch.from_arrays(columns, names=_column_names(len(columns)))
    return pa.RecordBatch.from_arrays([pa.nulls(rows)], names=_column_names(1)).select([])


def plain_batch(batch: pa.RecordBatch, data_types: Sequence[t.DataType]) -> pa.RecordBatch:
    return make_batch([plain(*pair) for pair in zip(batch.columns, data_types)], batch.num_rows)


def concat_columns(arrays: Sequence[pa.Array], data_type: t.DataType) -> pa.Array:
    """One array from many, which stays encoded where they all agree."""
    if len(arrays) == 1:
        return arrays[0]
    forms = {array.type for array in arrays}
    if not forms:
        return pa.nulls(0, arrow_type(data_type))
    if isinstance(data_type, t.BYTES_TYPES):
        return _concat_bytes(arrays, forms, data_type)
    if len(forms) > 1 and all(map(pa.types.is_integer, forms)):
        widest = max(forms, key=lambda form: form.bit_width)
        arrays = [array.cast(widest) for array in arrays]
    elif len(forms) > 1:
        arrays = [plain(array, data_type) for array in arrays]
    return pa.concat_arrays(arrays)


def _concat_bytes(arrays: Sequence[pa.Array], forms: set[pa.DataType], data_type: t.DataType) -> pa.Array:
    target = arrow_type(data_type)
    large = pa.large_string() if isinstance(data_type, t.StringType) else pa.large_binary()
    if all(map(pa.types.is_dictionary, forms)):
        entries = sum(len(array.dictionary) for array in arrays)
        if entries <= sum(map(len, arrays)) // 2:
            # Merged dictionaries may need wider indices than any one of them has.
            target = pa.dictionary(INTEGER_OF_WIDTH[8 if entries < 1 << 7 else 32], target)
            return pa.concat_arrays([array if array.type == target else array.cast(target) for array in arrays])
    arrays = [array.dictionary.cast(large).take(array.indices) if _is_coded(array) else array for array in arrays]
    if sum(array.nbytes for array in arrays) > _MOST_STRING_BYTES:
        target = large
    return pa.concat_arrays([array if array.type == target else _recast(array, target) for array in arrays])


def _is_coded(array: pa.Array) -> bool:
    return isinstance(array, pa.DictionaryArray)


def _recast(array: pa.Array, target: pa.DataType) -> pa.Array:
    # A slice of a large array keeps offsets that may not fit the small form, so it is copied first.
    return (pa.concat_arrays([array]) if array.offset else array).cast(target)


def concat_batches(batches: Sequence[pa.RecordBatch], data_types: Sequence[t.DataType]) -> pa.RecordBatch:
    if len(batches) == 1:
        return batches[0]
    forms = batches[0].schema.types if batches else []
    if 0 < len(forms) == len(data_types) and not any(map(pa.types.is_dictionary, forms)):
        with contextlib.suppress(pa.ArrowInvalid):  # their encodings differ, or their strings need wide offsets
            return pa.concat_batches(batches)
    columns = [
        concat_columns([batch.column(position) for batch in batches], data_type)
        for position, data_type in enumerate(data_types)
    ]
    return make_batch(columns, sum(batch.num_rows for batch in batches))


def room_for(count: int, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """From Arrow's pool, which unlike NumPy keeps large pieces of memory mapped between uses."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)
