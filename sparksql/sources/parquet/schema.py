"""From a Parquet file's types to Spark's, and the leaves that a query needs of a nested column."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from sparksql.catalyst import types as t
from sparksql.catalyst.noted_types import NOTED_TYPES
from sparksql.columnar.types import spark_type
from sparksql.errors import PySparkException
from sparksql.settings import Settings, binary_formats, files
from sparksql.sources.evolution import is_same_number

SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata"


def leaf_count(decoded: pa.DataType) -> int:
    return sum(leaf_count(decoded.field(place).type) for place in range(decoded.num_fields)) or 1


def stored_type(
    decoded: pa.DataType, leaves: Iterator[pq.ColumnSchema | None], settings: Settings | None = None
) -> t.DataType:
    """The type of what Arrow decodes from the next leaves. `settings` apply those that change an inferred schema.

    None stands for the leaf that holds a variant's metadata.
    """
    if pa.types.is_struct(decoded):
        types = [stored_type(field.type, leaves, settings) for field in decoded]
        if any(kind == t.VARIANT and not field.type.num_fields for kind, field in zip(types, decoded)):
            return t.VARIANT
        return t.StructType(list(map(t.StructField, decoded.names, types)))
    if pa.types.is_map(decoded):
        keys = stored_type(decoded.key_type, leaves, settings)
        return t.MapType(keys, stored_type(decoded.item_type, leaves, settings))
    if pa.types.is_list(decoded):
        return t.ArrayType(stored_type(decoded.value_type, leaves, settings))
    leaf = next(leaves)
    if leaf is None:
        return t.VARIANT
    if leaf.physical_type == "INT96":
        return t.TIMESTAMP
    if settings is not None:
        if pa.types.is_timestamp(decoded) and decoded.unit == "ns" and settings[files.PARQUET_NANOS_AS_LONG]:
            return t.LONG
        if pa.types.is_timestamp(decoded) and not settings[binary_formats.PARQUET_INFER_NTZ]:
            return t.TIMESTAMP
        if pa.types.is_binary(decoded) and settings[files.PARQUET_BINARY_AS_STRING]:
            return t.STRING
    annotation = leaf.logical_type.type
    return (
        t.STRING
        if annotation == "ENUM"
        else spark_type(pa.month_day_nano_interval() if annotation == "INTERVAL" else decoded)
    )


def with_spark_hints(schema: t.StructType, spark_schema: str | None) -> t.StructType:
    """Adds what only Spark's own copy of the schema tells. Tools that change a file's columns leave that copy in."""
    try:
        hint = json.loads(spark_schema or "null")
    except (ValueError, RecursionError):
        hint = None
    return _hinted(schema, hint)


def _hinted(stored: t.DataType, hint: Any) -> Any:
    parts = hint if isinstance(hint, dict) else {}
    if parts.get("type") == "udt":
        with contextlib.suppress(PySparkException):  # its class is not loaded, so what holds it is read
            return t.UserDefinedType.fromJson(parts)
    parts = parts["sqlType"] if isinstance(parts.get("sqlType"), dict) else parts
    if hint == "variant" and isinstance(stored, t.StructType) and "metadata" in stored.names:
        return t.VARIANT
    if isinstance(stored, t.StructType):
        hints = {field.get("name"): field for field in parts.get("fields", ()) if isinstance(field, dict)}
        return t.StructType([_hinted_field(field, hints.get(field.name, {})) for field in stored])
    if isinstance(stored, t.ArrayType):
        return t.ArrayType(_hinted(stored.elementType, parts.get("elementType")))
    if isinstance(stored, t.MapType):
        return t.MapType(
            _hinted(stored.keyType, parts.get("keyType")), _hinted(stored.valueType, parts.get("valueType"))
        )
    if stored == t.NULL:
        return stored if hint == "void" else t.INT
    hinted = NOTED_TYPES.get(hint, stored) if isinstance(hint, str) else stored
    return hinted if type(hinted) is t.TimeType is type(stored) or is_same_number(stored, hinted) else stored


def _hinted_field(field: t.StructField, hint: dict[str, Any]) -> t.StructField:
    data_type = _hinted(field.dataType, hint.get("type"))
    return t.StructField(field.name, data_type, True, hint.get("metadata")).with_noted_collations()


class Part(NamedTuple):
    """Some leaves of a column, and what Arrow decodes from them alone."""

    decoded: pa.DataType
    stored: t.DataType
    leaves: tuple[int, ...]


def needed_part(
    decoded: pa.DataType, stored: t.DataType, wanted: t.DataType, first_leaf: int, fold: Callable[[str], str]
) -> Part:
    """Of a struct that has none of the wanted fields, the first is read, to learn where the struct is NULL."""
    if isinstance(stored, t.StructType) and isinstance(wanted, t.StructType):
        types = {fold(field.name): field.dataType for field in wanted}
        if types.keys().isdisjoint(map(fold, stored.names)):
            types = {fold(stored.names[0]): t.StructType([])}
        parts = []
        for field, own in zip(decoded, stored):
            if (kind := types.get(fold(own.name))) is not None:
                parts.append((field, needed_part(field.type, own.dataType, kind, first_leaf, fold)))
            first_leaf += leaf_count(field.type)
        return Part(
            pa.struct([field.with_type(part.decoded) for field, part in parts]),
            t.StructType([t.StructField(field.name, part.stored) for field, part in parts]),
            tuple([leaf for _, part in parts for leaf in part.leaves]),
        )
    if isinstance(stored, t.ArrayType) and isinstance(wanted, t.ArrayType):
        part = needed_part(decoded.value_type, stored.elementType, wanted.elementType, first_leaf, fold)
        return Part(pa.list_(decoded.value_field.with_type(part.decoded)), t.ArrayType(part.stored), part.leaves)
    if isinstance(stored, t.MapType) and isinstance(wanted, t.MapType):
        keys = range(first_leaf, first_leaf + leaf_count(decoded.key_type))
        part = needed_part(decoded.item_type, stored.valueType, wanted.valueType, keys.stop, fold)
        form = pa.map_(decoded.key_field, decoded.item_field.with_type(part.decoded))
        return Part(form, t.MapType(stored.keyType, part.stored), (*keys, *part.leaves))
    return Part(decoded, stored, tuple(range(first_leaf, first_leaf + leaf_count(decoded))))
