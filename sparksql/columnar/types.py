"""Arrow data from outside the engine: its Spark type, and its conversion to the forms that operators take."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import INTEGER_OF_WIDTH, arrow_type, concat_columns, from_numpy, numpy_view, plain
from sparksql.columnar.values import from_fields, from_numbers, is_valid, numbers
from sparksql.errors import error

_ATOMIC_TYPES: dict[pa.DataType, t.DataType] = {
    pa.null(): t.NULL,
    pa.bool_(): t.BOOLEAN,
    pa.int8(): t.BYTE,
    pa.int16(): t.SHORT,
    pa.int32(): t.INT,
    pa.int64(): t.LONG,
    pa.uint8(): t.SHORT,
    pa.uint16(): t.INT,
    pa.uint32(): t.LONG,
    pa.uint64(): t.DecimalType(20, 0),
    pa.float16(): t.FLOAT,
    pa.float32(): t.FLOAT,
    pa.float64(): t.DOUBLE,
    pa.string(): t.STRING,
    pa.large_string(): t.STRING,
    pa.string_view(): t.STRING,
    pa.binary(): t.BINARY,
    pa.large_binary(): t.BINARY,
    pa.binary_view(): t.BINARY,
    pa.date32(): t.DATE,
    pa.date64(): t.DATE,
}
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_LARGE_FORMS: dict[t.DataType, pa.DataType] = {t.STRING: pa.large_string(), t.BINARY: pa.large_binary()}
_MILLISECONDS_A_DAY = 86_400_000


def spark_type(foreign: pa.DataType) -> t.DataType:
    """The narrowest type that holds every value. Nanoseconds become microseconds."""
    if isinstance(foreign, pa.BaseExtensionType):
        return spark_type(foreign.storage_type)
    if (atomic := _ATOMIC_TYPES.get(foreign)) is not None:
        return atomic
    if isinstance(foreign, pa.DictionaryType | pa.RunEndEncodedType):
        return spark_type(foreign.value_type)
    if pa.types.is_decimal(foreign) and 0 <= foreign.scale <= foreign.precision <= t.MAX_PRECISION:
        return t.DecimalType(foreign.precision, foreign.scale)
    if pa.types.is_fixed_size_binary(foreign):
        return t.BINARY
    if pa.types.is_timestamp(foreign):
        return t.TIMESTAMP if foreign.tz else t.TIMESTAMP_NTZ
    if pa.types.is_time(foreign):
        return t.TIME
    if pa.types.is_duration(foreign):
        return t.DayTimeIntervalType()
    if pa.types.is_map(foreign):
        return t.MapType(spark_type(foreign.key_type), spark_type(foreign.item_type), foreign.item_field.nullable)
    if isinstance(foreign, _LIST_TYPES):
        return t.ArrayType(spark_type(foreign.value_type), foreign.value_field.nullable)
    if pa.types.is_struct(foreign):
        if sorted(foreign.names) == ["metadata", "value"] and b"variant" in (foreign["metadata"].metadata or ()):
            return t.VARIANT
        return t.StructType([t.StructField(field.name, spark_type(field.type), field.nullable) for field in foreign])
    raise error("UNSUPPORTED_ARROWTYPE", type=foreign)


def conform(array: pa.Array | pa.ChunkedArray, data_type: t.DataType) -> pa.Array:
    """The same values as a plain or encoded column. A value that does not fit raises.

    Struct fields go by position, but a variant's `value` and `metadata` may come in either order.
    """
    if isinstance(array, pa.ChunkedArray):
        return concat_columns([conform(chunk, data_type) for chunk in array.chunks], data_type)
    try:
        return _conform(array, data_type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as failure:
        raise error("CANNOT_CONVERT_ARROW_DATA", source=array.type, target=data_type.sql, cause=failure) from None


def _conform(array: pa.Array, data_type: t.DataType) -> pa.Array:
    foreign, target = array.type, arrow_type(data_type)
    if isinstance(data_type, t.TimeType) and pa.types.is_time(foreign):
        step = 10 ** (t.MAX_TIME_PRECISION - data_type.precision)
        nanos = array.cast(target)
        return from_numbers(numbers(nanos) // step * step, target, is_valid(nanos))
    if foreign == target:
        return array
    if data_type == t.VARIANT and pa.types.is_struct(foreign) and foreign.names == ["metadata", "value"]:
        array = from_fields(array.flatten()[::-1], is_valid(array), pa.struct(list(foreign)[::-1]))
    if isinstance(data_type, t.OpaqueType) and not isinstance(foreign, pa.BaseExtensionType):
        return _conform_part(array, data_type.sqlType())
    if isinstance(foreign, pa.BaseExtensionType):
        return _conform(array.storage, data_type)
    if pa.types.is_null(foreign):
        return pa.nulls(len(array), target)
    if pa.types.is_dictionary(foreign):
        return _from_dictionary(array, data_type)
    if pa.types.is_run_end_encoded(foreign):
        import pyarrow.compute as pc

        return _conform(pc.run_end_decode(array), data_type)
    if isinstance(data_type, t.NESTED_TYPES):
        return _from_nested(array, data_type)
    if isinstance(data_type, t.BYTES_TYPES) and array.get_total_buffer_size() >= 1 << 31:
        return array.cast(_LARGE_FORMS[data_type])
    if isinstance(data_type, t.DecimalType) and pa.types.is_integer(foreign):
        array = array.cast(pa.decimal128(20, 0))  # Arrow wants room for every value of the integer type
    elif pa.types.is_date64(foreign):
        array = _floor_divided(array, _MILLISECONDS_A_DAY).cast(pa.int32()).view(pa.date32())
    elif pa.types.is_timestamp(foreign) and foreign.unit == "ns":
        array = _floor_divided(array, 1000).view(pa.timestamp("us", foreign.tz))
    elif pa.types.is_duration(foreign) and foreign.unit == "ns":
        array = _floor_divided(array, 1000).view(pa.duration("us"))
    return array.cast(target)


def _floor_divided(array: pa.Array, divisor: int) -> pa.Array:
    """Arrow's casts round towards zero, which would move a time before 1970 forwards."""
    valid = None
    if array.null_count:
        valid = numpy_view(array.is_valid().cast(pa.int8()), np.bool_)
    return from_numpy(numpy_view(array, np.int64) // divisor, valid)


def _from_dictionary(array: pa.DictionaryArray, data_type: t.DataType) -> pa.Array:
    entries, indices = array.dictionary, array.indices
    if not isinstance(data_type, t.BYTES_TYPES):
        return _conform(entries.take(indices), data_type)
    entries = _conform(entries, data_type)
    if entries.null_count or not len(entries) or entries.type != arrow_type(data_type):
        return _conform(entries.cast(_LARGE_FORMS[data_type]).take(indices), data_type)
    if pa.types.is_unsigned_integer(indices.type):
        indices = indices.cast(INTEGER_OF_WIDTH[32])
    return pa.DictionaryArray.from_arrays(indices, entries, safe=False)


def _from_nested(array: pa.Array, data_type: t.DataType) -> pa.Array:
    foreign = array.type
    if isinstance(data_type, t.StructType) and pa.types.is_struct(foreign) and foreign.num_fields == len(data_type):
        fields = [_conform_part(*pair) for pair in zip(array.flatten(), [field.dataType for field in data_type])]
        return with_fields(array, fields, data_type)
    if isinstance(data_type, t.ArrayType) and isinstance(foreign, _LIST_TYPES):
        return with_elements(array, data_type, lambda elements: _conform_part(elements, data_type.elementType))
    if isinstance(data_type, t.MapType) and pa.types.is_map(foreign):
        return with_entries(
            array,
            data_type,
            lambda keys: _conform_part(keys, data_type.keyType),
            lambda values: _conform_part(values, data_type.valueType),
        )
    raise pa.ArrowTypeError("their shapes differ")


def _conform_part(array: pa.Array, data_type: t.DataType) -> pa.Array:
    return plain(_conform(array, data_type), data_type)


def _validity(array: pa.Array) -> pa.Buffer | None:
    return array.is_valid().buffers()[1] if array.null_count else None


def with_parts(array: pa.Array, data_type: t.DataType, change: Callable[[pa.Array, t.DataType], pa.Array]) -> pa.Array:
    """Plain structs, lists or maps. `change` gets each field, or the elements, keys or values, with their type."""

    def inside(part: t.DataType) -> Callable[[pa.Array], pa.Array]:
        return lambda parts: change(parts, part)

    if isinstance(data_type, t.StructType):
        return with_fields(array, [change(part, f.dataType) for f, part in zip(data_type, array.flatten())], data_type)
    if isinstance(data_type, t.MapType):
        return with_entries(array, data_type, inside(data_type.keyType), inside(data_type.valueType))
    assert isinstance(data_type, t.ArrayType)
    return with_elements(array, data_type, inside(data_type.elementType))


def with_fields(array: pa.Array, fields: Sequence[pa.Array], data_type: t.StructType) -> pa.Array:
    """Structs of plain `fields` that are NULL where `array` is."""
    return pa.Array.from_buffers(arrow_type(data_type), len(array), [_validity(array)], children=list(fields))


def with_elements(array: pa.Array, data_type: t.DataType, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Plain lists in the shape of `array`. `change` sees only the elements that belong to a list."""
    lengths = array.value_lengths().cast(pa.int64())
    counts = numpy_view(lengths, np.int64)
    if array.null_count:
        counts = counts * numpy_view(array.is_valid().cast(pa.int8()), np.int8)
    offsets = from_numpy(np.concatenate([[0], np.cumsum(counts)])).cast(pa.int32())
    buffers = [_validity(array), offsets.buffers()[1]]
    return pa.Array.from_buffers(arrow_type(data_type), len(array), buffers, children=[change(array.flatten())])


def with_entries(
    array: pa.MapArray,
    data_type: t.MapType,
    change_keys: Callable[[pa.Array], pa.Array],
    change_values: Callable[[pa.Array], pa.Array],
) -> pa.Array:
    """Plain maps in the shape of `array`."""

    def change(entries: pa.StructArray) -> pa.Array:
        fields = list(arrow_type(data_type).field(0).type)
        return pa.StructArray.from_arrays(
            [change_keys(entries.field(0)), change_values(entries.field(1))], fields=fields
        )

    as_lists = pa.Array.from_buffers(
        pa.list_(array.type.field(0)), len(array), array.buffers()[:2], offset=array.offset, children=[array.values]
    )
    return with_elements(as_lists, data_type, change)
