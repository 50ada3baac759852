"""Spark's types as Arrow's and back, under the names that libraries import from PySpark."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.types import spark_type


def to_arrow_type(dt: t.DataType) -> pa.DataType:
    """Unlike the engine's own form, this tells which fields cannot be NULL."""
    if isinstance(dt, t.StructType):
        return pa.struct([pa.field(field.name, to_arrow_type(field.dataType), field.nullable) for field in dt])
    if isinstance(dt, t.ArrayType):
        return pa.list_(pa.field("element", to_arrow_type(dt.elementType), dt.containsNull))
    if isinstance(dt, t.MapType):
        return pa.map_(to_arrow_type(dt.keyType), pa.field("value", to_arrow_type(dt.valueType), dt.valueContainsNull))
    return arrow_type(dt)


def to_arrow_schema(schema: t.StructType) -> pa.Schema:
    return pa.schema(to_arrow_type(schema))


def from_arrow_type(at: pa.DataType, prefer_timestamp_ntz: bool = True) -> t.DataType:
    found = spark_type(at)
    if prefer_timestamp_ntz:
        return found
    return t.with_leaves(found, lambda leaf: t.TIMESTAMP if leaf == t.TIMESTAMP_NTZ else leaf)


def from_arrow_schema(arrow_schema: pa.Schema, prefer_timestamp_ntz: bool = True) -> t.StructType:
    found = from_arrow_type(pa.struct(arrow_schema), prefer_timestamp_ntz)
    assert isinstance(found, t.StructType)
    return found
