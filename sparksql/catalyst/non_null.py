"""Telling the schema what an expression's form does not."""

from __future__ import annotations

from decimal import Decimal

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Coalesce, Expression, Literal


def never_null(value: Expression) -> Expression:
    """Makes the schema say of a value that cannot be NULL that it is not."""
    return Coalesce((value, Literal(_some_value(value.data_type), value.data_type)))


def _some_value(data_type: t.DataType) -> object:
    if isinstance(data_type, t.OpaqueType):
        return _some_value(data_type.sqlType())
    if isinstance(data_type, t.StructType):
        return tuple(_some_value(field.dataType) for field in data_type.fields)
    if isinstance(data_type, t.DecimalType):
        return Decimal(0).scaleb(-data_type.scale)
    if isinstance(data_type, t.NESTED_TYPES):
        return ()
    if isinstance(data_type, t.StringType):
        return ""
    return {t.NULL: None, t.BOOLEAN: False, t.BINARY: b"", t.FLOAT: 0.0, t.DOUBLE: 0.0}.get(data_type, 0)
