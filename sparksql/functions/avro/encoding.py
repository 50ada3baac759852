"""From columns to the bare values that `wire` writes."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import list_parts, numbers
from sparksql.errors import error
from sparksql.functions.avro.shapes import Shape, invalid
from sparksql.functions.avro.wire import is_wrapped

Fold = Callable[[str], str]


def bare_values(array: pa.Array, data_type: t.DataType, shape: Shape, name: str, fold: Fold) -> list[Any]:
    """Takes a plain array. One with no rows serves to check that the type suits the shape."""
    if array.null_count and not shape.nullable:
        raise error("AVRO_CANNOT_WRITE_NULL_FIELD", name=name)
    if data_type == t.NULL:
        return [None] * len(array)
    if not array.null_count:
        return _values(array, data_type, shape, name, fold)
    values = iter(_values(array.drop_null(), data_type, shape, name, fold))
    return [next(values) if is_there else None for is_there in array.is_valid().to_pylist()]


def _values(array: pa.Array, data_type: t.DataType, shape: Shape, name: str, fold: Fold) -> list[Any]:
    if isinstance(data_type, t.UserDefinedType):
        return _values(array, data_type.sqlType(), shape, name, fold)
    if shape.kind == "union" and shape.members:
        if is_wrapped(shape):
            return _members(array, data_type, shape, name, fold)
        return _values(array, data_type, shape.members[0], name, fold)
    if shape.kind == "record" and isinstance(data_type, t.StructType):
        return _records(array, data_type, shape, name, fold)
    if shape.kind == "array" and isinstance(data_type, t.ArrayType):
        offsets, elements = list_parts(array)
        items = bare_values(elements, data_type.elementType, shape.children[0], name, fold)
    elif shape.kind == "map" and isinstance(data_type, t.MapType) and data_type.keyType == t.STRING:
        offsets, entries = list_parts(array)
        keys, elements = entries.flatten()
        values = bare_values(elements, data_type.valueType, shape.children[0], name, fold)
        items = [{"k": key, "v": value} for key, value in zip(keys.view(pa.binary()).to_pylist(), values)]
    else:
        return _atoms(array, data_type, shape, name)
    return [items[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]


def _records(array: pa.Array, data_type: t.StructType, shape: Shape, name: str, fold: Fold) -> list[Any]:
    given = {fold(field.name): (part, field.dataType) for field, part in zip(data_type, array.flatten())}
    columns = []
    for own, child in zip(shape.data_type.names, shape.children):
        if fold(own) not in given and not child.nullable:
            raise invalid(f"its field {own} takes no NULL, and there is no such column")
        part, part_type = given.pop(fold(own), (pa.nulls(len(array)), t.NULL))
        columns.append(bare_values(part, part_type, child, f"{name}.{own}" if name else own, fold))
    if given:
        raise invalid(f"it has no field for `{next(iter(given))}`")
    keys = [f"f{place}" for place in range(len(columns))]
    return [dict(zip(keys, row)) for row in zip(*columns)] if columns else [{}] * len(array)


def _members(array: pa.Array, data_type: t.DataType, union: Shape, name: str, fold: Fold) -> list[Any]:
    if not isinstance(union.data_type, t.StructType):  # of a narrow and a wide number
        place = [member.data_type for member in union.members].index(union.data_type)
        return [{f"f{place}": value} for value in _atoms(array, data_type, union.members[place], name)]
    if not isinstance(data_type, t.StructType) or data_type.names != union.data_type.names:
        raise invalid(f"`{name}` must be a struct of {', '.join(union.data_type.names)} to be written as its union")
    rows: list[Any] = [None] * len(array)
    for place, (part, field, member) in enumerate(zip(array.flatten(), data_type, union.members)):
        filled = np.flatnonzero(part.is_valid().to_pylist()).tolist()
        for row, value in zip(filled, bare_values(part.drop_null(), field.dataType, member, name, fold)):
            if rows[row] is not None:
                raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem="several members of its union at once")
            rows[row] = {f"f{place}": value}
    if None in rows and not union.nullable:
        raise error("AVRO_CANNOT_WRITE_NULL_FIELD", name=name)
    return rows


def _atoms(array: pa.Array, data_type: t.DataType, shape: Shape, name: str) -> list[Any]:
    if data_type == t.TIMESTAMP and shape.data_type == t.LONG:  # as Spark, which once wrote them so
        return (numbers(array) // 1000).tolist()
    is_int = shape.data_type == t.INT and data_type in (t.BYTE, t.SHORT, t.DATE)
    is_time = isinstance(data_type, t.TimeType) and isinstance(shape.data_type, t.TimeType)
    if data_type != shape.data_type and not is_int and not is_time:
        raise invalid(f"`{name}` is of the type {data_type.sql}, and not of its {shape.data_type.sql}")
    if isinstance(data_type, t.DecimalType):
        return _decimals(array, shape, name)
    if shape.kind in ("int", "long"):
        return (numbers(array) // shape.unit).tolist()
    if not isinstance(data_type, t.BYTES_TYPES):
        return array.to_pylist()
    values = array.view(pa.binary()).to_pylist()
    if shape.kind == "fixed" and set(map(len, values)) - {shape.details["size"]}:
        raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem=f"a value that is not {shape.details['size']} bytes")
    if shape.kind == "enum":
        places = {symbol.encode(): place for place, symbol in enumerate(shape.details["symbols"])}
        if None in (values := list(map(places.get, values))):
            raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem="a value that is no symbol of its enum")
    return values


def _decimals(array: pa.Array, shape: Shape, name: str) -> list[bytes]:
    """Big-endian, in the size of a fixed type or else in as few bytes as the value needs."""
    unscaled = [int.from_bytes(value, "little", signed=True) for value in array.view(pa.binary(16)).to_pylist()]
    size = shape.details["size"] if shape.kind == "fixed" else 0
    try:
        return [n.to_bytes(size or max(n, ~n).bit_length() // 8 + 1, signed=True) for n in unscaled]
    except OverflowError:
        raise error("AVRO_CANNOT_WRITE_VALUE", name=name, problem=f"a value that exceeds {size} bytes") from None
