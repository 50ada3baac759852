"""Which types convert to which: explicit casts, implicit casts, and the common type of several values."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Cast, Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.types import MAX_PRECISION, DataType, DecimalType

_NUMERIC_ORDER = (t.BYTE, t.SHORT, t.INT, t.LONG, t.FLOAT, t.DOUBLE)
_DATETIME_ORDER = (t.DATE, t.TIMESTAMP_NTZ, t.TIMESTAMP)


def as_decimal(data_type: DataType) -> DecimalType:
    """The narrowest decimal that holds every value of an integral or decimal type."""
    if isinstance(data_type, t.IntegralType):
        return DecimalType(data_type.digits, 0)
    assert isinstance(data_type, DecimalType)
    return data_type


def wider_decimal(left: DecimalType, right: DecimalType) -> DecimalType:
    """Past 38 digits, those before the point are kept and the fraction is cut."""
    whole = max(left.precision - left.scale, right.precision - right.scale)
    scale = min(max(left.scale, right.scale), MAX_PRECISION - whole)
    return DecimalType(whole + scale, scale)


def wider_type(left: DataType, right: DataType, ansi: bool) -> DataType | None:
    """The type in which values of both types meet, as in UNION, CASE and `coalesce`."""
    if left == right or right == t.NULL:
        return left
    if left == t.NULL:
        return right
    if isinstance(left, t.NumericType) and isinstance(right, t.NumericType):
        return _wider_number(left, right, ansi)
    if isinstance(left, t.DatetimeType) and isinstance(right, t.DatetimeType):
        return max(left, right, key=_DATETIME_ORDER.index)
    if t.STRING in (left, right):
        return _meet_string(right if left == t.STRING else left, ansi)
    if isinstance(left, t.AnsiIntervalType) and isinstance(right, type(left)):
        return type(left)(min(left.startField, right.startField), max(left.endField, right.endField))
    return _wider_nested(left, right, ansi)


def _wider_number(left: DataType, right: DataType, ansi: bool) -> DataType:
    if isinstance(left, DecimalType) or isinstance(right, DecimalType):
        if isinstance(left, t.FLOATING_TYPES) or isinstance(right, t.FLOATING_TYPES):
            return t.DOUBLE
        return wider_decimal(as_decimal(left), as_decimal(right))
    wider = max(left, right, key=_NUMERIC_ORDER.index)
    return t.DOUBLE if ansi and wider == t.FLOAT else wider


def _meet_string(other: DataType, ansi: bool) -> DataType | None:
    if not isinstance(other, t.AtomicType):
        return None
    if not ansi:
        return None if other in (t.BOOLEAN, t.BINARY) else t.STRING
    if isinstance(other, t.NumericType):
        return t.LONG if isinstance(other, t.IntegralType) else t.DOUBLE
    return None if isinstance(other, t.AnsiIntervalType) else other


def _wider_nested(left: DataType, right: DataType, ansi: bool) -> DataType | None:
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        element = wider_type(left.elementType, right.elementType, ansi)
        return None if element is None else t.ArrayType(element, left.containsNull or right.containsNull)
    if isinstance(left, t.MapType) and isinstance(right, t.MapType):
        key, value = wider_type(left.keyType, right.keyType, ansi), wider_type(left.valueType, right.valueType, ansi)
        if key is None or value is None:
            return None
        return t.MapType(key, value, left.valueContainsNull or right.valueContainsNull)
    if isinstance(left, t.StructType) and isinstance(right, t.StructType) and len(left) == len(right):
        fields = []
        for one, other in zip(left.fields, right.fields):
            common = wider_type(one.dataType, other.dataType, ansi)
            if common is None or one.name.lower() != other.name.lower():
                return None
            fields.append(t.StructField(one.name, common, one.nullable or other.nullable))
        return t.StructType(fields)
    return None


def common_type(data_types: Sequence[DataType], ansi: bool) -> DataType | None:
    common: DataType = t.NULL
    for data_type in data_types:
        wider = wider_type(common, data_type, ansi)
        if wider is None:
            return None
        common = wider
    return common


def can_cast_implicitly(source: DataType, target: DataType, ansi: bool) -> bool:
    """Whether an argument of type `source` serves a parameter of type `target`."""
    if source in (target, t.NULL):
        return True
    if source == t.STRING:
        return isinstance(target, (t.NumericType, t.DatetimeType, t.BinaryType)) or (ansi and target == t.BOOLEAN)
    if target == t.STRING:
        return isinstance(source, t.AtomicType)
    if isinstance(source, t.ArrayType) and isinstance(target, t.ArrayType):
        return can_cast_implicitly(source.elementType, target.elementType, ansi)
    return any(isinstance(source, kind) and isinstance(target, kind) for kind in (t.NumericType, t.DatetimeType))


def cast_always_succeeds(source: DataType, target: DataType) -> bool:
    """Whether every value converts, with no error and no NULL."""
    if source in (target, t.NULL) or target == t.STRING:
        return True
    if isinstance(target, t.FLOATING_TYPES) or target == t.BOOLEAN:
        return isinstance(source, t.NumericType | t.BooleanType)
    if isinstance(target, t.IntegralType):
        return source == t.BOOLEAN or (isinstance(source, t.IntegralType) and source.bits <= target.bits)
    if isinstance(target, DecimalType) and isinstance(source, t.IntegralType | DecimalType):
        exact = as_decimal(source)
        room = (target.precision - target.scale) - (exact.precision - exact.scale)
        return room > 0 or (room == 0 and target.scale >= exact.scale)
    return (source, target) == (t.STRING, t.BINARY) or (isinstance(source, t.DatetimeType) and target == t.DATE)


def cast_can_give_null(source: DataType, target: DataType, mode: Mode) -> bool:
    return mode is not Mode.ANSI and not cast_always_succeeds(source, target)


def cast_to(expression: Expression, target: DataType, site: CallSite, mode: Mode | None = None) -> Expression:
    """The expression as a value of `target`. The caller has checked that the cast is allowed."""
    source = expression.data_type
    if source == target:
        return expression
    if isinstance(expression, Literal) and expression.value is None:
        return Literal(None, target, origin=expression.origin)
    zoned = t.TIMESTAMP in (*t.parts_of(source), *t.parts_of(target))
    return Cast(expression, target, mode or site.mode, site.zone if zoned else None, origin=site.origin)
