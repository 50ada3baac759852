"""A Delta table's schema: as its log has it, as its files have it, and as it grows."""

from __future__ import annotations

from collections.abc import Callable

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_always_succeeds
from sparksql.catalyst.parser import parse_data_type
from sparksql.errors import error, unsupported

_LENGTHS = "__CHAR_VARCHAR_TYPE_STRING"
_PLAIN = (t.BOOLEAN, t.BYTE, t.SHORT, t.INT, t.LONG, t.FLOAT, t.DOUBLE, t.STRING, t.BINARY, t.DATE, t.TIMESTAMP)
_CONTAINERS = (t.ArrayType, t.MapType, t.StructType)


def _with_fields(data_type: t.DataType, change: Callable[[t.StructField], t.StructField]) -> t.DataType:
    if isinstance(data_type, t.StructType):
        return t.StructType(list(map(change, data_type)))
    if isinstance(data_type, t.ArrayType):
        return t.ArrayType(_with_fields(data_type.elementType, change), data_type.containsNull)
    if isinstance(data_type, t.MapType):
        key, value = _with_fields(data_type.keyType, change), _with_fields(data_type.valueType, change)
        return t.MapType(key, value, data_type.valueContainsNull)
    return data_type


def physical(field: t.StructField) -> t.StructField:
    name = field.metadata.get("delta.columnMapping.physicalName", field.name)
    return t.StructField(name, _with_fields(field.dataType, physical))


def declared(logged: t.StructType) -> t.StructType:
    """With the lengths of strings, and without Delta's own notes."""

    def cleaned(field: t.StructField) -> t.StructField:
        notes = {key: value for key, value in field.metadata.items() if not key.startswith("delta.")}
        lengths = notes.pop(_LENGTHS, None)
        data_type = parse_data_type(lengths) if lengths else _with_fields(field.dataType, cleaned)
        return t.StructField(field.name, data_type, field.nullable, notes)

    return t.StructType(list(map(cleaned, logged)))


def logged(schema: t.StructType) -> t.StructType:
    """The reverse of `declared`. Raises if Delta cannot hold a type."""
    fields = []
    for field in schema:
        if any(isinstance(part, t.CharType) for part in t.parts_of(field.dataType)):
            raise unsupported("new CHAR columns in a Delta table; use VARCHAR or STRING")
        data_type = t.without_lengths(field.dataType)
        for part in t.parts_of(data_type):
            is_known = part in (*_PLAIN, t.TIMESTAMP_NTZ) or isinstance(part, (t.DecimalType, *_CONTAINERS))
            if not is_known or part == t.StructType([]):
                raise error("DELTA_UNSUPPORTED_DATA_TYPES", column=field.name, type=field.dataType.sql)
        notes = {} if data_type == field.dataType else {_LENGTHS: field.dataType.sql}
        fields.append(t.StructField(field.name, data_type, field.nullable, {**field.metadata, **notes}))
    return t.StructType(fields)


def merged(own: t.StructType, given: t.StructType, folded: Callable[[str], str], prefix: str = "") -> t.StructType:
    """The table's fields, at every level, and then those that only the new rows have."""
    others = {folded(field.name): field for field in given}
    fields = [
        field
        if (other := others.pop(folded(field.name), None)) is None
        else t.StructField(
            field.name,
            _merged(field.dataType, other.dataType, folded, prefix + field.name),
            field.nullable,
            field.metadata,
        )
        for field in own
    ]
    return t.StructType(fields + t.StructType(list(others.values())).toNullable().fields)


def _merged(own: t.DataType, given: t.DataType, folded: Callable[[str], str], name: str) -> t.DataType:
    if isinstance(own, t.StructType) and isinstance(given, t.StructType):
        return merged(own, given, folded, f"{name}.")
    if isinstance(own, t.ArrayType) and isinstance(given, t.ArrayType):
        return t.ArrayType(_merged(own.elementType, given.elementType, folded, name), own.containsNull)
    if isinstance(own, t.MapType) and isinstance(given, t.MapType):
        key, value = (
            _merged(own.keyType, given.keyType, folded, name),
            _merged(own.valueType, given.valueType, folded, name),
        )
        return t.MapType(key, value, own.valueContainsNull)
    are_exact = all(isinstance(side, t.IntegralType | t.DecimalType) for side in (own, given))
    widens = are_exact and getattr(given, "scale", 0) <= getattr(own, "scale", 0) and cast_always_succeeds(given, own)
    if given in (t.without_lengths(own), t.NULL) or widens or (given, own) == (t.FLOAT, t.DOUBLE):
        return own
    raise error("DELTA_FAILED_TO_MERGE_FIELDS", column=name, own=own.sql, given=given.sql)
