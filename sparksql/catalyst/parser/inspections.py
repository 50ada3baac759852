"""SHOW and DESCRIBE. Each reader starts after that word."""

from __future__ import annotations

from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.parser import clauses as shared
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.lexer import END, STRING, SYMBOL
from sparksql.catalyst.parser.row_changes import read_log_description
from sparksql.errors import error, unsupported

_HIVE_LISTS = ("GRANT", "ROLE", "ROLES", "PRINCIPALS", "COMPACTIONS", "TRANSACTIONS", "INDEXES", "LOCKS")


def _database(cursor: Cursor) -> tc.Parts | None:
    return cursor.dotted_name() if cursor.accept_any("IN", "FROM") else None


def read_show(cursor: Cursor) -> c.Command:
    if cursor.accept_any("DATABASES", "SCHEMAS", "NAMESPACES"):
        inside = _database(cursor)
        return c.ShowDatabases(shared.read_pattern(cursor), inside)
    if shown := cursor.accept_any("TABLES", "VIEWS"):
        database, pattern = _database(cursor), shared.read_pattern(cursor)
        return tc.ShowTables(
            pattern, shown == "VIEWS", database, as_json=shown == "TABLES" and shared.accept_json(cursor)
        )
    if cursor.accept("TABLE", "EXTENDED"):
        database = _database(cursor)
        cursor.expect("LIKE")
        pattern, partition = cursor.string(), shared.read_partition(cursor)
        return tc.ShowTables(pattern, False, database, True, partition, shared.accept_json(cursor))
    if cursor.accept("TBLPROPERTIES"):
        name = cursor.dotted_name()
        return tc.ShowProperties(
            name, *cursor.parenthesized(lambda: shared.read_key(cursor))[:1] if cursor.key == "(" else ()
        )
    if cursor.accept("COLUMNS"):
        return _show_columns(cursor)
    if cursor.accept("PARTITIONS"):
        return tc.ShowPartitions(cursor.dotted_name(), shared.read_partition(cursor), shared.accept_json(cursor))
    if cursor.accept("CREATE", "TABLE"):
        return tc.ShowCreateTable(cursor.dotted_name(), cursor.accept("AS", "SERDE"))
    if cursor.accept("CATALOGS"):
        return c.ShowCatalogs(shared.read_pattern(cursor))
    if cursor.peek() in shared.DATABASE_WORDS and cursor.accept("CURRENT"):
        cursor.take()
        return c.ShowCurrentDatabase()
    if cursor.key in _HIVE_LISTS:
        raise shared.not_allowed(cursor, f"SHOW {cursor.key}")
    if cursor.key in ("PROCEDURES", "COLLATIONS"):
        raise unsupported(f"SHOW {cursor.key}", cursor.here())
    scope = cursor.accept_any("ALL", "SYSTEM", "USER") or "ALL"
    cursor.expect("FUNCTIONS")
    database = _database(cursor)
    is_name = cursor.at_name(cursor.key == "LIKE")
    if is_name:
        cursor.accept("LIKE")
    return c.ShowFunctions(cursor.dotted_name()[-1] if is_name else shared.read_pattern(cursor), scope, database)


def _show_columns(cursor: Cursor) -> c.Command:
    cursor.expect_any("IN", "FROM")
    name, database = cursor.dotted_name(), _database(cursor)
    if database and len(name) > 1 and name[-2].lower() != database[-1].lower():
        raise error("SHOW_COLUMNS_WITH_CONFLICT_NAMESPACE", one=name[-2], other=database[-1])
    return tc.ShowColumns((*database, name[-1]) if database else name)


def read_describe(cursor: Cursor) -> c.Command:
    # A keyword with nothing after it is the name of a table.
    keyword = "" if cursor.peek() in (END, ".") else cursor.key
    if keyword in ("FUNCTION", *shared.DATABASE_WORDS):
        cursor.expect(keyword)
        extended = cursor.peek() != END and cursor.accept("EXTENDED")
        if keyword != "FUNCTION":
            return tc.DescribeDatabase(cursor.dotted_name(), extended)
        if cursor.tokens[cursor.index].kind == SYMBOL:
            return c.DescribeFunction(cursor.take(), extended)
        return c.DescribeFunction(cursor.string() if cursor.key == STRING else ".".join(cursor.dotted_name()), extended)
    if keyword in ("HISTORY", "DETAIL"):
        return read_log_description(cursor)
    if keyword == "PROCEDURE":
        raise unsupported("procedures", cursor.here())
    if keyword == "QUERY" or (keyword in shared.QUERY_STARTS and keyword != "TABLE"):
        cursor.accept("QUERY")
        return c.DescribeQuery(shared.read_rest_as_query(cursor))
    if keyword == "TABLE":
        cursor.expect(keyword)
    extended = cursor.peek() not in (END, ".") and cursor.accept_any("EXTENDED", "FORMATTED") is not None
    name, partition = cursor.dotted_name(), shared.read_partition(cursor)
    column = cursor.dotted_name() if cursor.at_name() and not cursor.at("AS", "JSON") else None
    as_json = shared.accept_json(cursor)
    if as_json and not extended:
        raise error("DESCRIBE_JSON_NOT_EXTENDED", at=cursor.origin(0))
    if column and (partition or as_json):
        detail = "JSON" if as_json else "PARTITION"
        raise error(f"UNSUPPORTED_FEATURE.DESC_TABLE_COLUMN_{detail}", at=cursor.origin(0))
    return tc.DescribeTable(name, extended, partition, column, as_json)
