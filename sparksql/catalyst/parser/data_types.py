"""The grammar of data types and schemas."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.parser.cursor import Cursor, too_complex
from sparksql.catalyst.parser.lexer import NUMBER
from sparksql.errors import error, unsupported
from sparksql.settings import language

MAX_TYPE_NESTING = 100

_PLAIN_TYPES: dict[str, t.DataType] = {
    name: data_type
    for names, data_type in (
        (("VOID",), t.NULL),
        (("BOOLEAN",), t.BOOLEAN),
        (("TINYINT", "BYTE"), t.BYTE),
        (("SMALLINT", "SHORT"), t.SHORT),
        (("INT", "INTEGER"), t.INT),
        (("BIGINT", "LONG"), t.LONG),
        (("FLOAT", "REAL"), t.FLOAT),
        (("DOUBLE",), t.DOUBLE),
        (("STRING",), t.STRING),
        (("BINARY",), t.BINARY),
        (("DATE",), t.DATE),
        (("VARIANT",), t.VARIANT),
    )
    for name in names
}
TIMESTAMP_NAMES = ("TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ")
_MISSING_TYPES = ("GEOMETRY", "GEOGRAPHY")
_MICROSECOND_DIGITS = 6
_LONGEST_SIZE = 10  # digits


def read_type(cursor: Cursor, depth: int = 0) -> t.DataType:
    if depth > MAX_TYPE_NESTING:
        raise too_complex(MAX_TYPE_NESTING, "levels of nested types", cursor.here())
    start, key = cursor.index, cursor.key
    cursor.name()
    if key in ("ARRAY", "MAP", "STRUCT"):
        return _nested_type(cursor, key, depth + 1)
    if key == "INTERVAL":
        return _interval_type(cursor)
    sizes = cursor.parenthesized(lambda: _size(cursor)) if cursor.key == "(" else ()
    origin = cursor.origin(start)
    is_text = key in ("STRING", "CHAR", "CHARACTER", "VARCHAR")
    collation = read_collation(cursor) if is_text and cursor.accept("COLLATE") else None
    if collation and key == "STRING" and not sizes:
        return t.StringType(collation)
    if key in _PLAIN_TYPES and not sizes:
        return _PLAIN_TYPES[key]
    if key in ("DECIMAL", "DEC", "NUMERIC") and len(sizes) <= 2:
        decimal = t.DecimalType(*sizes)
        if decimal.precision > t.MAX_PRECISION:
            raise error("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", at=origin, precision=decimal.precision)
        if decimal.scale > decimal.precision:
            raise error("DECIMAL_SCALE_EXCEEDS_PRECISION", at=origin, scale=decimal.scale, precision=decimal.precision)
        return decimal
    if key in ("CHAR", "CHARACTER", "VARCHAR") and len(sizes) <= 1:
        if not sizes:
            raise error("DATATYPE_MISSING_SIZE", at=origin, type=key)
        return (t.VarcharType if key == "VARCHAR" else t.CharType)(sizes[0], collation)
    if key == "TIME" and len(sizes) <= 1:
        cursor.accept("WITHOUT", "TIME", "ZONE")
        if sizes and sizes[0] > t.MAX_TIME_PRECISION:
            raise error("UNSUPPORTED_TIME_PRECISION", at=origin, precision=sizes[0])
        return t.TimeType(*sizes)
    if key in TIMESTAMP_NAMES and sizes in ((), (_MICROSECOND_DIGITS,)):
        if key == "TIMESTAMP" and cursor.accept("WITHOUT", "TIME", "ZONE"):
            key = "TIMESTAMP_NTZ"
        elif key == "TIMESTAMP" and cursor.accept("WITH", "LOCAL", "TIME", "ZONE"):
            key = "TIMESTAMP_LTZ"
        return timestamp_type(cursor, key)
    if key in TIMESTAMP_NAMES and len(sizes) == 1 and not _MICROSECOND_DIGITS < sizes[0] <= t.MAX_TIME_PRECISION:
        raise error("INVALID_TIMESTAMP_PRECISION", at=origin, precision=sizes[0])
    if key in _MISSING_TYPES or key in TIMESTAMP_NAMES:
        raise unsupported(f"the type {origin.fragment.upper()}", origin)
    raise error("UNSUPPORTED_DATATYPE", at=origin, type=origin.fragment)


def read_collation(cursor: Cursor) -> str:
    return t.collation_named(".".join(cursor.dotted_name()))


def timestamp_type(cursor: Cursor, name: str) -> t.DataType:
    meant = cursor.settings[language.TIMESTAMP_TYPE] if name == "TIMESTAMP" else name
    return t.TIMESTAMP_NTZ if meant == "TIMESTAMP_NTZ" else t.TIMESTAMP


def read_schema(cursor: Cursor) -> t.StructType:
    """`a INT, b STRING`, or a STRUCT type."""
    if cursor.at("STRUCT", "<") or cursor.at("STRUCT", "<>"):
        struct = read_type(cursor)
        assert isinstance(struct, t.StructType)
        return struct
    return t.StructType(list(cursor.separated(lambda: _field(cursor, 1))))


def _size(cursor: Cursor) -> int:
    digits = cursor.spelling()
    if cursor.key != NUMBER or not digits.isdigit() or len(digits) > _LONGEST_SIZE:
        raise cursor.syntax_error()
    return int(cursor.take())


def _field(cursor: Cursor, depth: int) -> t.StructField:
    name = cursor.name()
    cursor.accept(":")
    data_type = read_type(cursor, depth)
    nullable = not cursor.accept("NOT", "NULL")
    return t.StructField(name, data_type, nullable, {"comment": cursor.string()} if cursor.accept("COMMENT") else None)


def _nested_type(cursor: Cursor, key: str, depth: int) -> t.DataType:
    if key == "STRUCT" and cursor.accept("<>"):
        return t.StructType()
    if not cursor.accept("<"):
        raise error(f"INCOMPLETE_TYPE_DEFINITION.{key}", at=cursor.origin(cursor.index - 1))
    nested: t.DataType
    if key == "ARRAY":
        nested = t.ArrayType(read_type(cursor, depth))
    elif key == "MAP":
        key_type = read_type(cursor, depth)
        cursor.expect(",")
        nested = t.MapType(key_type, read_type(cursor, depth))
    else:
        nested = t.StructType([] if cursor.key.startswith(">") else [*cursor.separated(lambda: _field(cursor, depth))])
    if cursor.key in (">>", ">>>"):  # lexed as a shift, of which this type takes one character
        token = cursor.tokens[cursor.index]
        cursor.tokens[cursor.index] = token._replace(key=token.key[1:], start=token.start + 1)
        cursor.keys[cursor.index] = token.key[1:]
    else:
        cursor.expect(">")
    return nested


def _interval_type(cursor: Cursor) -> t.DataType:
    for kind in (t.YearMonthIntervalType, t.DayTimeIntervalType):
        units = [unit.upper() for unit in kind.units]
        if unit := cursor.accept_any(*units):
            first = units.index(unit)
            return kind(first, units.index(cursor.expect_any(*units[first + 1 :])) if cursor.accept("TO") else first)
    return t.CALENDAR_INTERVAL
