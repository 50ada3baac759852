"""From columns to Avro's bytes. Each part of a schema is encoded for all rows at once, and the parts are joined."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.values import (
    Numbers,
    from_internal_values,
    from_list_parts,
    is_true,
    is_valid,
    list_parts,
    numbers,
    scalar_of,
    spread,
)
from sparksql.errors import error
from sparksql.functions.avro.shapes import Shape, invalid

Fold = Callable[[str], str]

_DECIMAL_BYTES = 16


def encoded(array: pa.Array, data_type: t.DataType, shape: Shape, name: str, fold: Fold) -> pa.Array:
    """The bytes of each value of a plain array. One with no rows serves to check that the type suits the shape."""
    present = array.drop_null()
    values = pa.nulls(0, pa.binary()) if data_type == t.NULL else _values(present, data_type, shape, name, fold)
    return _with_nulls(spread(values, is_valid(array)) if array.null_count else values, shape, name)


def _with_nulls(values: pa.Array, shape: Shape, name: str) -> pa.Array:
    if not values.null_count:
        return values
    if not shape.nullable:
        raise error("AVRO_CANNOT_WRITE_NULL_FIELD", name=name)
    kinds = [child.kind for child in shape.children]
    return values.fill_null(_branch(kinds.index("null")) if kinds else scalar_of(b"", t.BINARY))


def _joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, scalar_of(b"", t.BINARY))


def _from_rows(rows: Numbers, kept: Numbers | None = None) -> pa.Array:
    """From a table of bytes, with a row for each value."""
    lengths = np.full(len(rows), rows.shape[1]) if kept is None else kept.sum(axis=1)
    offsets = np.concatenate(([0], np.cumsum(lengths))).astype(np.int32)
    data = np.ascontiguousarray(rows if kept is None else rows[kept]).ravel()
    return pa.Array.from_buffers(pa.binary(), len(rows), [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _longs(values: Numbers) -> pa.Array:
    """Zigzagged, in groups of seven bits."""
    wide = values.astype(np.int64)
    zigzag = (wide << 1 ^ wide >> 63).view(np.uint64)
    width = max(1, -(-int(zigzag.max(initial=0)).bit_length() // 7))
    rest = zigzag[:, None] >> np.arange(0, 7 * width, 7, dtype=np.uint64)
    kept = rest > 0
    kept[:, 0] = True
    return _from_rows(rest.astype(np.uint8) & 0x7F | (rest > 0x7F).view(np.uint8) << 7, kept)


def _branch(place: int) -> pa.Scalar:
    return _longs(np.array([place]))[0]


def _sized(values: pa.Array) -> pa.Array:
    return _joined(_longs(numbers(pc.binary_length(values))), values)


def _values(array: pa.Array, data_type: t.DataType, shape: Shape, name: str, fold: Fold) -> pa.Array:
    """Of an array with no NULL."""
    if isinstance(data_type, t.UserDefinedType):
        return _values(array, data_type.sqlType(), shape, name, fold)
    if shape.kind == "union" and shape.members:
        return _union(array, data_type, shape, name, fold)
    if shape.kind == "record" and isinstance(data_type, t.StructType):
        return _records(array, data_type, shape, name, fold)
    if shape.kind == "array" and isinstance(data_type, t.ArrayType):
        offsets, elements = list_parts(array)
        items = encoded(elements, data_type.elementType, shape.children[0], name, fold)
    elif shape.kind == "map" and isinstance(data_type, t.MapType) and data_type.keyType == t.STRING:
        offsets, entries = list_parts(array)
        keys, values = entries.flatten()
        items = _joined(
            _sized(keys.view(pa.binary())), encoded(values, data_type.valueType, shape.children[0], name, fold)
        )
    else:
        return _atoms(array, data_type, shape, name)
    lists, counts = from_list_parts(offsets, [items], is_valid(array), pa.list_(pa.binary())), np.diff(offsets)
    ends = _from_rows(np.zeros((len(array), 1), np.uint8), counts[:, None] > 0)  # a count of 0 is itself the end
    return _joined(_longs(counts), pc.binary_join(lists, scalar_of(b"", t.BINARY)), ends)


def _records(array: pa.Array, data_type: t.StructType, shape: Shape, name: str, fold: Fold) -> pa.Array:
    given = {fold(field.name): (part, field.dataType) for field, part in zip(data_type, array.flatten())}
    columns = [_from_rows(np.empty((len(array), 0), np.uint8))]
    for own, child in zip(shape.data_type.names, shape.children):
        if fold(own) not in given and not child.nullable:
            raise invalid(f"its field {own} takes no NULL, and there is no such column")
        part, part_type = given.pop(fold(own), (pa.nulls(len(array)), t.NULL))
        columns.append(encoded(part, part_type, child, f"{name}.{own}" if name else own, fold))
    if given:
        raise invalid(f"it has no field for `{next(iter(given))}`")
    return _joined(*columns)


def _union(array: pa.Array, data_type: t.DataType, union: Shape, name: str, fold: Fold) -> pa.Array:
    branches = [(place, child) for place, child in enumerate(union.children) if child.kind != "null"]
    if len(branches) == 1 or not isinstance(union.data_type, t.StructType):  # of two numbers, the wider is written
        place, member = next(branch for branch in branches if branch[1].data_type == union.data_type)
        return _joined(_branch(place), _values(array, data_type, member, name, fold))
    if not isinstance(data_type, t.StructType) or data_type.names != union.data_type.names:
        raise invalid(f"`{name}` must be a struct of {', '.join(union.data_type.names)} to be written as its union")
    if (np.sum([is_valid(part) for part in array.flatten()], axis=0) > 1).any():
        raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem="several members of its union at once")
    members = [
        spread(_joined(_branch(place), _values(part.drop_null(), field.dataType, member, name, fold)), is_valid(part))
        for (place, member), part, field in zip(branches, array.flatten(), data_type)
    ]
    return _with_nulls(pc.coalesce(*members), union, name)


def _atoms(array: pa.Array, data_type: t.DataType, shape: Shape, name: str) -> pa.Array:
    if data_type == t.TIMESTAMP and shape.data_type == t.LONG:  # as Spark, which once wrote them so
        return _longs(numbers(array) // 1000)
    is_int = shape.data_type == t.INT and data_type in (t.BYTE, t.SHORT, t.DATE)
    is_time = isinstance(data_type, t.TimeType) and isinstance(shape.data_type, t.TimeType)
    if data_type != shape.data_type and not is_int and not is_time:
        raise invalid(f"`{name}` is of the type {data_type.sql}, where the schema has {shape.data_type.sql}")
    if isinstance(data_type, t.DecimalType):
        return _decimals(array, shape, name)
    if shape.kind in ("int", "long"):
        return _longs(numbers(array) // shape.unit)
    if not isinstance(data_type, t.BYTES_TYPES):
        values = is_true(array) if data_type == t.BOOLEAN else numbers(array)
        return _from_rows(values.view(np.uint8).reshape(len(array), values.itemsize))
    if shape.kind == "enum":
        places = pc.index_in(array, from_internal_values(shape.details["symbols"], t.STRING))
        if places.null_count:
            raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem="a value that is no symbol of its enum")
        return _longs(numbers(places))
    if shape.kind == "fixed" and (numbers(pc.binary_length(array)) != shape.details["size"]).any():
        raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem=f"a value that is not {shape.details['size']} bytes")
    return array if shape.kind == "fixed" else _sized(array.view(pa.binary()))


def _decimals(array: pa.Array, shape: Shape, name: str) -> pa.Array:
    """Big-endian, in the size of a fixed type or else in as few bytes as the value needs."""
    data = np.frombuffer(array.buffers()[1] or b"", np.int8, len(array) * _DECIMAL_BYTES, array.offset * _DECIMAL_BYTES)
    digits = data.reshape(len(array), _DECIMAL_BYTES)[:, ::-1]
    # A leading byte that only repeats the sign of the next one is not needed.
    needed = np.ones(digits.shape, np.bool_)
    needed[:, :-1] = np.logical_or.accumulate(digits[:, :-1] != digits[:, 1:] >> 7, axis=1)
    if shape.kind != "fixed":
        return _sized(_from_rows(digits, needed))
    size = shape.details["size"]
    if needed[:, : max(0, _DECIMAL_BYTES - size)].any():
        raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem=f"a value that exceeds {size} bytes")
    signs = np.repeat(digits[:, :1] >> 7, max(0, size - _DECIMAL_BYTES), axis=1)
    return _from_rows(np.hstack([signs, digits[:, -size:]]))
