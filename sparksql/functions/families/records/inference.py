"""The one type that holds the values of two inferred ones."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal

from sparksql.catalyst import types as t


def decimal_type(value: Decimal) -> t.DataType:
    """DOUBLE if no decimal holds the value."""
    _, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):
        return t.DOUBLE
    precision = max(len(digits) + max(exponent, 0), -exponent)
    return t.DecimalType(precision, max(-exponent, 0)) if precision <= t.MAX_PRECISION else t.DOUBLE


def struct_of(fields: Mapping[str, t.DataType]) -> t.StructType:
    names = sorted(fields, key=lambda name: name.encode("utf-16be", "surrogatepass"))
    return t.StructType([t.StructField(name, fields[name]) for name in names])


def merged(left: t.DataType, right: t.DataType) -> t.DataType:
    if left == right or t.NULL in (left, right):
        return right if left == t.NULL else left
    if isinstance(left, t.StructType) and isinstance(right, t.StructType):
        fields: dict[str, t.DataType] = {}
        for field in (*left.fields, *right.fields):
            fields[field.name] = merged(fields.get(field.name, t.NULL), field.dataType)
        return struct_of(fields)
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        return t.ArrayType(merged(left.elementType, right.elementType))
    if isinstance(left, t.DatetimeType) and isinstance(right, t.DatetimeType):
        return t.TIMESTAMP if t.TIMESTAMP in (left, right) else t.TIMESTAMP_NTZ
    if not (isinstance(left, t.NumericType) and isinstance(right, t.NumericType)):
        return t.STRING
    if t.DOUBLE in (left, right):
        return t.DOUBLE
    sides = [side if isinstance(side, t.DecimalType) else t.DecimalType(20, 0) for side in (left, right)]
    scale = max(side.scale for side in sides)
    precision = scale + max(side.precision - side.scale for side in sides)
    return t.DecimalType(precision, scale) if precision <= t.MAX_PRECISION else t.DOUBLE


def settled(data_type: t.DataType, drops_nulls: bool = False) -> t.DataType | None:
    """With STRING for what was only ever NULL, and without structs that have no fields. None if nothing is left."""
    if isinstance(data_type, t.ArrayType):
        return None if (element := settled(data_type.elementType, drops_nulls)) is None else t.ArrayType(element)
    if isinstance(data_type, t.StructType):
        fields = [(field.name, settled(field.dataType, drops_nulls)) for field in data_type.fields]
        kept = [t.StructField(name, kind) for name, kind in fields if kind is not None]
        return t.StructType(kept) if kept else None
    return data_type if data_type != t.NULL else None if drops_nulls else t.STRING
