"""The clauses that several statements about tables and views share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.data_types import read_type
from sparksql.catalyst.parser.fragments import read_query, read_value
from sparksql.catalyst.parser.lexer import END, NUMBER, STRING
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.unresolved import UnresolvedAttribute
from sparksql.errors import PySparkException, error

QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")
DATABASE_WORDS = ("DATABASE", "SCHEMA", "NAMESPACE")
CONSTRAINT_WORDS = ("CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN", "REFERENCES")

_RESERVED_PROPERTIES = ("provider", "location", "owner", "external")
_DELIMITERS = {
    ("FIELDS", "TERMINATED", "BY"): "field.delim",
    ("ESCAPED", "BY"): "escape.delim",
    ("COLLECTION", "ITEMS", "TERMINATED", "BY"): "colelction.delim",  # as Hive spells it
    ("MAP", "KEYS", "TERMINATED", "BY"): "mapkey.delim",
    ("LINES", "TERMINATED", "BY"): "line.delim",
    ("NULL", "DEFINED", "AS"): "serialization.null.format",
}


def not_allowed(cursor: Cursor, words: str) -> PySparkException:
    return error("INVALID_STATEMENT_OR_CLAUSE", at=cursor.origin(0), words=words)


def read_rest_as_query(cursor: Cursor) -> LogicalPlan:
    if cursor.key not in QUERY_STARTS:
        raise cursor.syntax_error()
    return read_query(cursor)


def read_clauses(cursor: Cursor, readers: Mapping[tuple[str, ...], Callable[[], Any]]) -> dict[str, Any]:
    """Clauses in any order, each at most once. Gives what each reader gave, by the words that start the clause."""
    found: dict[str, Any] = {}
    while words := next((words for words in readers if cursor.accept(*words)), None):
        if (clause := " ".join(words)) in found:
            raise error("DUPLICATE_CLAUSES", at=cursor.origin(cursor.index - len(words)), clause=clause)
        found[clause] = readers[words]()
    return found


def read_key(cursor: Cursor) -> str:
    return cursor.single_string() if cursor.key == STRING else ".".join(cursor.dotted_name())


def read_options(cursor: Cursor) -> dict[str, str]:
    options: dict[str, str] = {}

    def read_option() -> None:
        start, key = cursor.index, read_key(cursor)
        if key in options:
            raise error("DUPLICATE_KEY", at=cursor.origin(start), key=key)
        cursor.accept("=")
        if cursor.key in (",", ")"):
            raise not_allowed(cursor, f"The key {key} without a value")
        sign = "-" * (cursor.peek() == NUMBER and cursor.accept("-"))
        options[key] = sign + cursor.take().lower() if cursor.key in (NUMBER, "TRUE", "FALSE") else cursor.string()

    cursor.parenthesized(read_option)
    return options


def read_properties(cursor: Cursor, owner: str = "TABLE") -> dict[str, str]:
    start, properties = cursor.index, read_options(cursor)
    for key in properties.keys() & _RESERVED_PROPERTIES:
        raise error(f"UNSUPPORTED_FEATURE.SET_{owner}_PROPERTY", at=cursor.origin(start), key=key)
    return properties


def read_names(cursor: Cursor) -> tuple[str, ...]:
    return cursor.parenthesized(lambda: ".".join(cursor.dotted_name()))


def read_partition(cursor: Cursor) -> tc.PartitionSpec:
    """`PARTITION (column = value, ...)`, if it comes next."""
    if not cursor.at("PARTITION", "("):
        return ()
    cursor.expect("PARTITION")

    def read_pair() -> tuple[str, Expression | None]:
        name = cursor.name()
        value = read_value(cursor) if cursor.accept("=") else None
        if isinstance(value, UnresolvedAttribute) and value.parts[0].upper() == "DEFAULT":
            raise error("REF_DEFAULT_VALUE_IS_NOT_ALLOWED_IN_PARTITION", at=value.origin)
        if value is not None and (value.children or isinstance(value, UnresolvedAttribute)):
            raise error("PARSE_SYNTAX_ERROR", at=value.origin, near="a partition's value that is not a literal")
        return name, value

    start, pairs = cursor.index, cursor.parenthesized(read_pair)
    names = [name.lower() for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise error("DUPLICATE_KEY", at=cursor.origin(start), key=name)
    return pairs


def read_default(cursor: Cursor) -> str:
    start = cursor.index
    read_value(cursor)
    return cursor.text_since(start)


def refuse_table_feature(cursor: Cursor, operation: str) -> PySparkException:
    return error("UNSUPPORTED_FEATURE.TABLE_OPERATION", at=cursor.here(), operation=operation)


def read_column(cursor: Cursor) -> tc.ColumnDefinition:
    if (
        cursor.at("PRIMARY", "KEY")
        or cursor.at("FOREIGN", "KEY")
        or cursor.at("CHECK", "(")
        or cursor.at("UNIQUE", "(")
    ):
        raise refuse_table_feature(cursor, "constraints")
    if cursor.key == "CONSTRAINT" and cursor.peek(2) in CONSTRAINT_WORDS:
        raise refuse_table_feature(cursor, "constraints")
    name = cursor.name()
    if cursor.key == ".":
        raise refuse_table_feature(cursor, "changes to nested fields")
    data_type = read_type(cursor)
    readers: dict[tuple[str, ...], Callable[[], Any]] = {
        ("NOT", "NULL"): bool,
        ("COMMENT",): cursor.string,
        ("DEFAULT",): lambda: read_default(cursor),
    }
    found = read_clauses(cursor, readers)
    if cursor.key in ("GENERATED", *CONSTRAINT_WORDS):
        raise refuse_table_feature(cursor, "generated columns" if cursor.key == "GENERATED" else "constraints")
    return tc.ColumnDefinition(name, data_type, "NOT NULL" not in found, found.get("COMMENT"), found.get("DEFAULT"))


def read_row_format(cursor: Cursor) -> tuple[str | None, dict[str, str]]:
    """The SerDe, if one is named, and its properties."""
    if cursor.expect_any("SERDE", "DELIMITED") == "SERDE":
        return cursor.string(), read_options(cursor) if cursor.accept("WITH", "SERDEPROPERTIES") else {}
    return None, {key: cursor.string() for words, key in _DELIMITERS.items() if cursor.accept(*words)}


def read_stored_as(cursor: Cursor) -> tc.HiveFormat:
    if not cursor.accept("INPUTFORMAT"):
        return tc.HiveFormat(cursor.name().lower())
    input_format = cursor.string()
    cursor.expect("OUTPUTFORMAT")
    return tc.HiveFormat(None, input_format, cursor.string())


def accept_json(cursor: Cursor) -> bool:
    return cursor.accept("AS", "JSON")


def read_pattern(cursor: Cursor) -> str | None:
    return cursor.string() if cursor.accept("LIKE") or cursor.key not in (END, "AS") else None
