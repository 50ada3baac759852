"""CREATE DATABASE, CREATE TABLE and CREATE VIEW. Each reader starts after those words."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.collations.tags import DEFAULT_PROPERTY
from sparksql.catalyst.parser import clauses as shared
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.data_types import read_collation
from sparksql.catalyst.parser.lexer import END
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.types import StructField, StructType
from sparksql.errors import ParseException, error

_VIEW_MODES = (("BINDING",), ("COMPENSATION",), ("TYPE", "EVOLUTION"), ("EVOLUTION",))


def _with_collation(properties: Mapping[str, str], found: Mapping[str, Any]) -> dict[str, str]:
    collation = found.get("DEFAULT COLLATION")
    return {**properties, DEFAULT_PROPERTY: collation} if collation else dict(properties)


def read_create_database(cursor: Cursor) -> c.Command:
    if_not_exists, name = cursor.accept("IF", "NOT", "EXISTS"), cursor.dotted_name()

    def properties() -> dict[str, str]:
        cursor.expect_any("DBPROPERTIES", "PROPERTIES")
        return shared.read_properties(cursor, "NAMESPACE")

    readers: dict[tuple[str, ...], Callable[[], Any]] = {
        ("COMMENT",): cursor.string,
        ("LOCATION",): cursor.string,
        ("WITH",): properties,
        ("DEFAULT", "COLLATION"): lambda: read_collation(cursor),
    }
    found = shared.read_clauses(cursor, readers)
    return tc.CreateDatabase(
        name,
        if_not_exists,
        found.get("LOCATION"),
        found.get("COMMENT", ""),
        _with_collation(found.get("WITH", {}), found),
    )


def read_create_table(cursor: Cursor, if_exists: str, is_external: bool) -> c.Command:
    if if_exists == "error" and cursor.accept("IF", "NOT", "EXISTS"):
        if_exists = "ignore"
    name = cursor.dotted_name()
    like = cursor.dotted_name() if cursor.accept("LIKE") else None
    columns = _columns(cursor)
    found = shared.read_clauses(cursor, _table_clauses(cursor))
    typed = [field for field in found.get("PARTITIONED BY", ()) if isinstance(field, tc.ColumnDefinition)]
    if typed and len(typed) < len(found["PARTITIONED BY"]):
        raise shared.not_allowed(cursor, "PARTITIONED BY with types for only some columns")
    query = None
    if cursor.key != END and like is None:
        cursor.accept("AS")
        query = shared.read_rest_as_query(cursor)
        if columns or typed:
            raise shared.not_allowed(cursor, "CREATE TABLE AS SELECT with the types of columns")
    clauses = table_clauses(cursor, found)
    if is_external and clauses.location is None:
        raise error("CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION")
    return tc.CreateTable(name, clauses, (*columns, *typed), query, like, if_exists)


def _columns(cursor: Cursor) -> tuple[tc.ColumnDefinition, ...]:
    if cursor.key != "(" or cursor.peek() in ("(", "SELECT", "WITH"):
        return ()
    return cursor.parenthesized(lambda: shared.read_column(cursor))


def _table_clauses(cursor: Cursor) -> dict[tuple[str, ...], Callable[[], Any]]:
    def refuse(words: str) -> None:
        raise shared.not_allowed(cursor, words)

    return {
        **format_clauses(cursor),
        ("PARTITIONED", "BY"): lambda: cursor.parenthesized(lambda: _partition_field(cursor)),
        ("CLUSTERED", "BY"): lambda: _buckets(cursor),
        ("CLUSTER", "BY"): lambda: shared.read_names(cursor),
        ("LOCATION",): cursor.string,
        ("COMMENT",): cursor.string,
        ("TBLPROPERTIES",): lambda: shared.read_properties(cursor),
        ("DEFAULT", "COLLATION"): lambda: read_collation(cursor),
        ("SKEWED", "BY"): lambda: refuse("SKEWED BY"),
        ("STORED", "BY"): lambda: refuse("STORED BY"),
    }


def format_clauses(cursor: Cursor) -> dict[tuple[str, ...], Callable[[], Any]]:
    return {
        ("USING",): lambda: ".".join(cursor.dotted_name()),
        ("OPTIONS",): lambda: shared.read_options(cursor),
        ("ROW", "FORMAT"): lambda: shared.read_row_format(cursor),
        ("STORED", "AS"): lambda: shared.read_stored_as(cursor),
    }


def table_clauses(cursor: Cursor, found: Mapping[str, Any]) -> tc.TableClauses:
    format, options, properties = found.get("USING"), dict(found.get("OPTIONS", {})), found.get("TBLPROPERTIES", {})
    locations = [options.pop(key) for key in list(options) if key.lower() == "path"]
    locations += [found["LOCATION"]] if "LOCATION" in found else []
    if len(locations) > 1:
        raise shared.not_allowed(cursor, "Both a location and the option `path`")
    hive = None
    if "ROW FORMAT" in found or "STORED AS" in found:
        if format is not None:
            raise shared.not_allowed(cursor, "USING with ROW FORMAT or STORED AS")
        serde, serde_options = found.get("ROW FORMAT", (None, {}))
        format, hive = "hive", found.get("STORED AS", tc.HiveFormat())._replace(serde=serde)
        if "ROW FORMAT" in found and hive.stored_as in ("parquet", "orc", "avro"):
            raise shared.not_allowed(cursor, f"ROW FORMAT with STORED AS {hive.stored_as.upper()}")
        options |= serde_options
    partition_by = tuple(getattr(field, "name", field) for field in found.get("PARTITIONED BY", ()))
    comment = found.get("COMMENT", properties.pop("comment", None))
    properties = _with_collation(properties, found)
    layout = partition_by, found.get("CLUSTERED BY"), found.get("CLUSTER BY", ())
    return tc.TableClauses(format, options, locations[0] if locations else None, *layout, hive, comment, properties)


def _partition_field(cursor: Cursor) -> str | tc.ColumnDefinition:
    if cursor.peek() == "(":
        raise error("UNSUPPORTED_PARTITION_TRANSFORM", at=cursor.here(), transform=cursor.name())
    return ".".join(cursor.dotted_name()) if cursor.peek() in (",", ")", ".") else shared.read_column(cursor)


def _buckets(cursor: Cursor) -> tc.Buckets:
    from sparksql.catalyst.parser.extensions import read_integer

    def sort_column() -> str:
        name = cursor.name()
        if cursor.accept_any("ASC", "DESC") == "DESC":
            raise shared.not_allowed(cursor, "SORTED BY with DESC")
        return name

    columns = shared.read_names(cursor)
    sort_by = cursor.parenthesized(sort_column) if cursor.accept("SORTED", "BY") else ()
    cursor.expect("INTO")
    number = read_integer(cursor)
    cursor.expect("BUCKETS")
    if not 0 < number <= tc.MOST_BUCKETS:
        raise error("INVALID_BUCKET_COUNT", raises=ParseException, number=number, most=tc.MOST_BUCKETS)
    return tc.Buckets(number, columns, sort_by)


def read_create_view(cursor: Cursor, replace: bool, temporary: bool, is_global: bool) -> c.Command:
    if_not_exists = cursor.accept("IF", "NOT", "EXISTS")
    if if_not_exists and replace:
        raise error("CREATE_VIEW_WITH_IF_NOT_EXISTS_AND_REPLACE", at=cursor.origin(0))
    if if_not_exists and temporary:
        raise error("INVALID_SQL_SYNTAX.TEMP_VIEW_WITH_IF_NOT_EXISTS", at=cursor.origin(0))
    name = _temporary_name(cursor) if temporary else cursor.dotted_name()
    if temporary and cursor.keys[cursor.closers.get(cursor.index, cursor.index - 1) + 1] == "USING":
        return _view_using(cursor, name, replace, is_global)
    columns = cursor.parenthesized(lambda: _view_column(cursor)) if cursor.key == "(" else ()
    readers: dict[tuple[str, ...], Callable[[], Any]] = {
        ("COMMENT",): cursor.string,
        ("TBLPROPERTIES",): lambda: shared.read_options(cursor),
        ("WITH", "SCHEMA"): lambda: read_view_mode(cursor),
        ("DEFAULT", "COLLATION"): lambda: read_collation(cursor),
        ("PARTITIONED", "ON"): lambda: shared.read_names(cursor),
    }
    found = shared.read_clauses(cursor, readers)
    if "PARTITIONED ON" in found or (temporary and "TBLPROPERTIES" in found):
        raise shared.not_allowed(cursor, "PARTITIONED ON" if "PARTITIONED ON" in found else "TBLPROPERTIES")
    if temporary and "WITH SCHEMA" in found:
        raise error("UNSUPPORTED_FEATURE.TEMPORARY_VIEW_WITH_SCHEMA_BINDING_MODE", raises=ParseException)
    cursor.expect("AS")
    query, text = read_view_query(cursor)
    names, comments = zip(*columns) if columns else (None, ())
    properties = _with_collation(found.get("TBLPROPERTIES", {}), found)
    notes = c.ViewNotes(text, comments, found.get("COMMENT"), properties, found.get("WITH SCHEMA"))
    return c.CreateView(name, query, names, temporary, is_global, replace, if_not_exists, notes)


def read_view_query(cursor: Cursor) -> tuple[LogicalPlan, str]:
    start = cursor.index
    return shared.read_rest_as_query(cursor), cursor.text_since(start)


def read_view_mode(cursor: Cursor) -> str:
    for words in _VIEW_MODES:
        if cursor.accept(*words):
            return " ".join(words)
    raise cursor.syntax_error()


def read_temporary_table(cursor: Cursor, replace: bool) -> c.Command:
    """The old spelling of a temporary view over files."""
    name = _temporary_name(cursor)
    if "USING" not in cursor.keys or "SELECT" in cursor.keys:
        raise shared.not_allowed(cursor, "CREATE TEMPORARY TABLE without USING, or with a query,")
    return _view_using(cursor, name, replace, is_global=False)


def _view_using(cursor: Cursor, name: tuple[str, ...], replace: bool, is_global: bool) -> c.Command:
    fields = [StructField(column.name, column.data_type) for column in _columns(cursor)]
    cursor.expect("USING")
    source = ".".join(cursor.dotted_name())
    options = shared.read_options(cursor) if cursor.accept("OPTIONS") else {}
    schema = StructType(fields) if fields else None
    return c.CreateViewUsing(name, source, tuple(options.items()), replace, schema, is_global)


def _temporary_name(cursor: Cursor) -> tuple[str, ...]:
    start, name = cursor.index, cursor.dotted_name()
    if ".".join(name[:-1]).lower() not in ("", "session", "system.session"):
        raise error("INVALID_TEMP_OBJ_QUALIFIER", at=cursor.origin(start), name=".".join(name))
    return name[-1:]


def _view_column(cursor: Cursor) -> tuple[str, str | None]:
    return cursor.name(), cursor.string() if cursor.accept("COMMENT") else None
