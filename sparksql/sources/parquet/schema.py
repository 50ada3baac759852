"""From a Parquet file's types to Spark's, and from the columns that a file has to those that a query wants."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import as_decimal
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.columnar.types import conform, spark_type, with_elements, with_entries, with_fields
from sparksql.errors import unsupported
from sparksql.settings import Settings, files

SPARK_SCHEMA_KEY = b"org.apache.spark.sql.parquet.row.metadata"

Conversion = Callable[[pa.Array], pa.Array]

_INT32_TYPES = (t.BYTE, t.SHORT, t.INT)
_TIMESTAMPS = (t.TIMESTAMP, t.TIMESTAMP_NTZ)
_INTERVALS = {
    interval.simpleString(): interval
    for kind in (t.YearMonthIntervalType, t.DayTimeIntervalType)
    for last in range(len(kind.units))
    for interval in [kind(first, last) for first in range(last + 1)]
}


class Mismatch(Exception):
    """A stored type does not serve as the wanted one. The arguments are the two, or the parts of them that differ."""


def leaf_count(decoded: pa.DataType) -> int:
    return sum(leaf_count(decoded.field(place).type) for place in range(decoded.num_fields)) or 1


def stored_type(
    decoded: pa.DataType, leaves: Iterator[pq.ColumnSchema], settings: Settings | None = None
) -> t.DataType:
    """The type of what Arrow decodes from the next leaves. `settings` apply those that change an inferred schema."""
    if pa.types.is_struct(decoded):
        return t.StructType([t.StructField(field.name, stored_type(field.type, leaves, settings)) for field in decoded])
    if pa.types.is_map(decoded):
        keys = stored_type(decoded.key_type, leaves, settings)
        return t.MapType(keys, stored_type(decoded.item_type, leaves, settings))
    if pa.types.is_list(decoded):
        return t.ArrayType(stored_type(decoded.value_type, leaves, settings))
    leaf = next(leaves)
    if leaf.physical_type == "INT96":
        return t.TIMESTAMP
    if settings is not None:
        if pa.types.is_timestamp(decoded) and decoded.unit == "ns" and settings[files.PARQUET_NANOS_AS_LONG]:
            return t.LONG
        if pa.types.is_binary(decoded) and settings[files.PARQUET_BINARY_AS_STRING]:
            return t.STRING
    annotation = leaf.logical_type.type
    return (
        t.STRING
        if annotation == "ENUM"
        else spark_type(pa.month_day_nano_interval() if annotation == "INTERVAL" else decoded)
    )


def with_spark_hints(schema: t.StructType, spark_schema: bytes | None) -> t.StructType:
    """Adds what only Spark's own copy of the schema tells. Tools that change a file's columns leave that copy in."""
    try:
        hint = json.loads(spark_schema or b"null")
    except (ValueError, RecursionError):
        hint = None
    return _hinted(schema, hint)


def _hinted(stored: t.DataType, hint: Any) -> Any:
    parts = hint if isinstance(hint, dict) else {}
    parts = parts["sqlType"] if isinstance(parts.get("sqlType"), dict) else parts
    if hint == "variant":
        raise unsupported("Parquet columns of type VARIANT")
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
    hinted = _INTERVALS.get(hint, stored) if isinstance(hint, str) else stored
    return hinted if _is_same_number(stored, hinted) else stored


def _hinted_field(field: t.StructField, hint: dict[str, Any]) -> t.StructField:
    metadata = hint.get("metadata") or {}
    if "__COLLATIONS" in metadata:
        raise unsupported(f"the collation of the Parquet column `{field.name}`; give a schema to read it as a STRING")
    return t.StructField(field.name, _hinted(field.dataType, hint.get("type")), True, metadata)


def merged(left: t.DataType, right: t.DataType, fold: Callable[[str], str]) -> Any:
    """A type with the fields of both."""
    if isinstance(left, t.StructType) and isinstance(right, t.StructType):
        fields = {fold(field.name): field for field in left}
        for field in right:
            known = fields.setdefault(fold(field.name), field)
            data_type = merged(known.dataType, field.dataType, fold)
            fields[fold(field.name)] = t.StructField(known.name, data_type, True, known.metadata)
        return t.StructType(list(fields.values()))
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        return t.ArrayType(merged(left.elementType, right.elementType, fold))
    if isinstance(left, t.MapType) and isinstance(right, t.MapType):
        return t.MapType(merged(left.keyType, right.keyType, fold), merged(left.valueType, right.valueType, fold))
    if isinstance(left, t.DecimalType) and isinstance(right, t.DecimalType) and left.scale == right.scale:
        return left if left.precision >= right.precision else right
    if left != right and t.NULL not in (left, right):
        raise Mismatch(right, left)
    return right if left == t.NULL else left


def keeps_bounds(stored: t.DataType, wanted: t.DataType) -> bool:
    """Whether the conversion leaves each value, in the form of `Bounds`, as it is."""
    if isinstance(stored, t.DecimalType) and isinstance(wanted, t.DecimalType):
        return stored.scale == wanted.scale
    families = (t.IntegralType, t.FLOATING_TYPES, t.BYTES_TYPES, (t.TimestampType, t.TimestampNTZType))
    return stored == wanted or any(isinstance(stored, family) and isinstance(wanted, family) for family in families)


def conversion(decoded: pa.DataType, stored: t.DataType, wanted: t.DataType, fold: Callable[[str], str]) -> Conversion:
    """From what Arrow decodes to a plain or encoded column. Struct fields go by name, and a missing one is NULL."""
    if stored == t.NULL:
        return lambda array: pa.nulls(len(array), arrow_type(wanted))
    if isinstance(stored, t.DecimalType) and pa.types.is_signed_integer(decoded):  # the unscaled values
        if not _holds_all(stored, wanted):
            raise Mismatch(stored, wanted)
        return _unchanged if keeps_bounds(stored, wanted) else lambda array: conform(plain(array, stored), wanted)
    if decoded == arrow_type(wanted):
        return _unchanged
    if isinstance(stored, t.StructType) and isinstance(wanted, t.StructType):
        return _struct_conversion(decoded, stored, wanted, fold)
    if isinstance(stored, t.ArrayType) and isinstance(wanted, t.ArrayType):
        elements = _part_conversion(decoded.value_type, stored.elementType, wanted.elementType, fold)
        return lambda array: with_elements(array, wanted, elements)
    if isinstance(stored, t.MapType) and isinstance(wanted, t.MapType):
        keys = _part_conversion(decoded.key_type, stored.keyType, wanted.keyType, fold)
        values = _part_conversion(decoded.item_type, stored.valueType, wanted.valueType, fold)
        return lambda array: with_entries(array, wanted, keys, values)
    if _is_same_number(stored, wanted):
        if pa.types.is_integer(decoded):
            return lambda array: conform(array, stored).view(arrow_type(wanted))
        return lambda array: array.view(arrow_type(wanted))
    if isinstance(stored, t.BYTES_TYPES) and isinstance(wanted, t.BYTES_TYPES):
        return lambda array: conform(array, wanted)
    if _holds_all(stored, wanted):
        return lambda array: conform(conform(array, stored), wanted)
    raise Mismatch(stored, wanted)


def _unchanged(array: pa.Array) -> pa.Array:
    return array


def _is_same_number(stored: t.DataType, wanted: t.DataType) -> bool:
    """Whether the wanted type only gives the stored integer another meaning."""
    if stored == t.INT:
        return isinstance(wanted, t.DateType | t.YearMonthIntervalType)
    if stored == t.LONG:
        return isinstance(wanted, t.DayTimeIntervalType)
    return (stored == t.DATE and wanted == t.INT) or (stored in _TIMESTAMPS and wanted == t.LONG)


def _holds_all(stored: t.DataType, wanted: t.DataType) -> bool:
    """Whether values convert exactly. Among the integers that Parquet stores alike, each is checked as it is read."""
    if isinstance(wanted, t.DecimalType) and isinstance(stored, t.DecimalType | t.IntegralType):
        source = as_decimal(stored)
        return source.scale <= wanted.scale and source.precision - source.scale <= wanted.precision - wanted.scale
    if stored in _INT32_TYPES:
        return wanted in (*_INT32_TYPES, t.LONG, t.DOUBLE)
    if stored in _TIMESTAMPS:
        return wanted in _TIMESTAMPS
    return stored == wanted or (stored, wanted) in ((t.FLOAT, t.DOUBLE), (t.DATE, t.TIMESTAMP_NTZ))


def _part_conversion(
    decoded: pa.DataType, stored: t.DataType, wanted: t.DataType, fold: Callable[[str], str]
) -> Conversion:
    convert = conversion(decoded, stored, wanted, fold)
    return lambda array: plain(convert(array), wanted)


def _struct_conversion(
    decoded: pa.StructType, stored: t.StructType, wanted: t.StructType, fold: Callable[[str], str]
) -> Conversion:
    parts = []
    for field in wanted:
        places = [place for place, other in enumerate(stored) if fold(other.name) == fold(field.name)]
        if len(places) > 1:
            raise Mismatch(stored, wanted)
        place = places[0] if places else 0
        source = stored.fields[place].dataType if places else t.NULL
        parts.append((place, _part_conversion(decoded.field(place).type, source, field.dataType, fold)))

    def convert(array: pa.StructArray) -> pa.Array:
        fields = array.flatten()
        return with_fields(array, [change(fields[place]) for place, change in parts], wanted)

    return convert
