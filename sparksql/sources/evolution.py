"""From the columns that a file of typed columns has to those that a query wants, and back for a write."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import as_decimal
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.columnar.types import conform, with_elements, with_entries, with_fields
from sparksql.columnar.values import from_fields, from_list_parts, is_valid, list_parts
from sparksql.errors import error

Conversion = Callable[[pa.Array], pa.Array]

_INT32_TYPES = (t.BYTE, t.SHORT, t.INT)
_TIMESTAMPS = (t.TIMESTAMP, t.TIMESTAMP_NTZ)


class Mismatch(Exception):
    """A stored type does not serve as the wanted one. The arguments are the two, or the parts of them that differ."""


def check_storable(schema: t.StructType, format: str, refused: tuple[type[t.DataType], ...]) -> None:
    if any(isinstance(part, t.StructType) and not part.fields for part in t.parts_of(schema)):
        raise error("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", format=format)
    for field in schema:
        if any(isinstance(part, (t.CalendarIntervalType, *refused)) for part in t.parts_of(field.dataType)):
            condition = "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"
            raise error(condition, format=format, column=field.name, type=field.dataType.sql)


def chosen_codec(name: str, known: Iterable[str]) -> str:
    if name.lower() not in known:
        raise error("CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION", codec=name, known=", ".join(known))
    return name.lower()


def stored_field(name: str, data_type: t.DataType, leaf: Callable[[str, t.DataType], pa.Field]) -> pa.Field:
    """The field that a format stores, given the one for each part that is no array, map or struct."""
    if isinstance(data_type, t.UserDefinedType):
        return stored_field(name, data_type.sqlType(), leaf)
    if isinstance(data_type, t.StructType):
        return pa.field(name, pa.struct([stored_field(field.name, field.dataType, leaf) for field in data_type]))
    if isinstance(data_type, t.ArrayType):
        return pa.field(name, pa.list_(stored_field("item", data_type.elementType, leaf)))
    if isinstance(data_type, t.MapType):
        keys = stored_field("key", t.BOOLEAN if data_type.keyType == t.NULL else data_type.keyType, leaf)
        return pa.field(name, pa.map_(keys.with_nullable(False), stored_field("value", data_type.valueType, leaf)))
    return leaf(name, data_type)


def with_leaf_arrays(
    array: pa.Array, data_type: t.DataType, form: pa.DataType, change: Callable[[pa.Array, t.DataType], pa.Array]
) -> pa.Array:
    """An array of the type `form`, with `change` applied to each part that is no array, map or struct."""
    if isinstance(data_type, t.UserDefinedType):
        return with_leaf_arrays(array, data_type.sqlType(), form, change)
    if not isinstance(data_type, t.CONTAINER_TYPES):
        return change(array, data_type)

    def changed(parts: Iterable[pa.Array], types: Iterable[t.DataType], fields: Iterable[pa.Field]) -> list[pa.Array]:
        return [with_leaf_arrays(part, kind, field.type, change) for part, kind, field in zip(parts, types, fields)]

    if isinstance(data_type, t.StructType):
        return from_fields(changed(array.flatten(), [f.dataType for f in data_type], form), is_valid(array), form)
    offsets, elements = list_parts(array)
    if isinstance(data_type, t.MapType):
        parts = changed(elements.flatten(), (data_type.keyType, data_type.valueType), form.field(0).type)
    else:
        parts = changed([elements], [data_type.elementType], [form.field(0)])
    return from_list_parts(offsets, parts, is_valid(array), form)


def stored_table(
    rows: pa.Table, types: Iterable[t.DataType], schema: pa.Schema, change: Callable[[pa.Array, t.DataType], pa.Array]
) -> pa.Table:
    """Plain columns in the forms that a format stores."""
    columns = [
        pa.chunked_array([with_leaf_arrays(chunk, kind, field.type, change) for chunk in column.chunks], field.type)
        for column, kind, field in zip(rows.columns, types, schema)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def column_conversion(path: str, stored: t.DataType, wanted: t.StructField, fold: Callable[[str], str]) -> Conversion:
    """From a plain column of a file."""
    try:
        return conversion(arrow_type(stored), stored, wanted.dataType, fold)
    except Mismatch:
        condition = "FAILED_READ_FILE.COLUMN_DATA_TYPE_MISMATCH"
        raise error(condition, path=path, column=wanted.name, actual=stored.sql, expected=wanted.dataType.sql) from None


def merged_schema(schemas: Iterable[tuple[str, t.StructType]], fold: Callable[[str], str]) -> t.StructType | None:
    """The columns of all these files. Each comes with its path."""
    schema = None
    for path, own in schemas:
        try:
            schema = own if schema is None or schema == own else _merged(schema, own, fold)
        except Mismatch as mismatch:
            actual, expected = (side.sql for side in mismatch.args)
            raise error("CANNOT_MERGE_SCHEMAS", path=path, actual=actual, expected=expected) from None
    return schema


def _merged(left: t.DataType, right: t.DataType, fold: Callable[[str], str]) -> Any:
    """A type with the fields of both."""
    if isinstance(left, t.StructType) and isinstance(right, t.StructType):
        fields = {fold(field.name): field for field in left}
        for field in right:
            known = fields.setdefault(fold(field.name), field)
            data_type = _merged(known.dataType, field.dataType, fold)
            fields[fold(field.name)] = t.StructField(known.name, data_type, True, known.metadata)
        return t.StructType(list(fields.values()))
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        return t.ArrayType(_merged(left.elementType, right.elementType, fold))
    if isinstance(left, t.MapType) and isinstance(right, t.MapType):
        return t.MapType(_merged(left.keyType, right.keyType, fold), _merged(left.valueType, right.valueType, fold))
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
    if isinstance(wanted, t.UserDefinedType):
        return conversion(decoded, stored, wanted.sqlType(), fold)
    if wanted == t.VARIANT and pa.types.is_struct(decoded) and "metadata" in decoded.names:
        from sparksql.sources.parquet.variants import unshredded

        return unshredded
    if isinstance(stored, t.TimeType) and isinstance(wanted, t.TimeType):
        return lambda array: conform(array, wanted)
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
    if is_same_number(stored, wanted):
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


def is_same_number(stored: t.DataType, wanted: t.DataType) -> bool:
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
