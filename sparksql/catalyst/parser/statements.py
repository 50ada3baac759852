"""Tells queries from commands, and reads the commands, most of which sqlglot does not know."""

from __future__ import annotations

from collections.abc import Callable

from sparksql.catalyst import commands as c
from sparksql.catalyst.parser.configuration import read_reset, read_set, sets_variables
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.definitions import VARIABLE_WORDS, read_create_function, read_declare
from sparksql.catalyst.parser.fragments import read_query
from sparksql.catalyst.parser.identifiers import Constants, replace_identifiers
from sparksql.catalyst.parser.lexer import END, NUMBER, STRING, SYMBOL
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.unresolved import UnresolvedRelation
from sparksql.errors import PySparkException, error, unsupported

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")
_EXPLAIN_MODES = ("EXTENDED", "FORMATTED", "COST", "CODEGEN", "RDD", "ANALYZE")

# Spark's other statements start with a verb, which may have an object.
_MISSING_VERBS = frozenset(
    {"INSERT", "UPDATE", "DELETE", "MERGE", "BEGIN", "CALL", "EXECUTE", "REFRESH", "COMMENT"}
    | {"ALTER", "ANALYZE", "TRUNCATE", "REPLACE", "LOAD", "ADD", "LIST", "MSCK", "REPAIR"}
)
_OBJECTS = frozenset(
    {"TABLE", "TABLES", "TBLPROPERTIES", "COLUMNS", "PARTITIONS", "VIEW", "INDEX", "VAR", "VARIABLE", "CREATE"}
    | {"FUNCTION", "PROCEDURE", "PROCEDURES", "CURRENT", "COLLATIONS", "MATERIALIZED", "STREAMING"}
    | {name + plural for name in ("DATABASE", "SCHEMA", "NAMESPACE", "CATALOG") for plural in ("", "S")}
)
_HIVE_VERBS = ("GRANT", "REVOKE", "START", "COMMIT", "ROLLBACK", "LOCK", "UNLOCK", "EXPORT", "IMPORT", "DFS")


def read_statement(cursor: Cursor, constants: Constants) -> LogicalPlan | c.Command:
    if cursor.key == END:
        raise error("PARSE_EMPTY_STATEMENT")
    last = cursor.keys.index(END) - 1
    while last > 0 and cursor.keys[last] == ";":
        cursor.tokens[last], cursor.keys[last] = cursor.tokens[last]._replace(kind=END, key=END), END
        last -= 1
    if cursor.key != "SET" or sets_variables(cursor, 1):  # the value of a setting is raw text
        replace_identifiers(cursor, constants)
    statement = _statement(cursor)
    cursor.expect_end()
    return statement


def _statement(cursor: Cursor) -> LogicalPlan | c.Command:
    verb = cursor.key
    if verb in _QUERY_STARTS:
        return _query(cursor)
    if verb in _HIVE_VERBS:
        raise error("INVALID_STATEMENT_OR_CLAUSE", at=cursor.here(), words=verb)
    cursor.expect_any(*_COMMANDS, *_MISSING_VERBS)
    if verb in _COMMANDS:
        return _COMMANDS[verb](cursor)
    if cursor.key in _OBJECTS:
        raise _missing_statement(cursor, verb)
    raise unsupported(f"{verb} statements", cursor.origin(cursor.index - 1))


def _missing_statement(cursor: Cursor, verb: str) -> PySparkException:
    if cursor.key not in _OBJECTS:
        return cursor.syntax_error()
    return unsupported(f"{verb} {cursor.key} statements", cursor.here())


def _query(cursor: Cursor) -> LogicalPlan:
    if cursor.key not in _QUERY_STARTS:
        raise cursor.syntax_error()
    return read_query(cursor)


def _explain(cursor: Cursor) -> c.Command:
    mode = cursor.accept_any(*_EXPLAIN_MODES) or "simple"
    if cursor.key == "EXPLAIN":
        raise unsupported("EXPLAIN of EXPLAIN", cursor.here())
    if cursor.key == "LOGICAL":
        raise error("INVALID_STATEMENT_OR_CLAUSE", at=cursor.here(), words="EXPLAIN LOGICAL")
    if cursor.key == "ANALYZE" and cursor.peek() in _QUERY_STARTS[:2]:
        raise cursor.syntax_error()
    return c.Explain(_statement(cursor), mode.lower())


def _create(cursor: Cursor) -> c.Command:
    start = cursor.index - 1
    replace = cursor.accept("OR", "REPLACE")
    is_global = cursor.accept("GLOBAL")
    temporary = (cursor.expect_any if is_global else cursor.accept_any)("TEMPORARY", "TEMP") is not None
    if not is_global and cursor.accept("FUNCTION"):
        return read_create_function(cursor, replace, temporary)
    if not cursor.accept("VIEW"):
        cursor.accept("EXTERNAL")
        raise _missing_statement(cursor, "CREATE")
    if_not_exists = cursor.accept("IF", "NOT", "EXISTS")
    if if_not_exists and replace:
        raise error("CREATE_VIEW_WITH_IF_NOT_EXISTS_AND_REPLACE", at=cursor.origin(start))
    if if_not_exists and temporary:
        raise error("INVALID_SQL_SYNTAX.TEMP_VIEW_WITH_IF_NOT_EXISTS", at=cursor.origin(start))
    name = _temporary_name(cursor) if temporary else cursor.dotted_name()
    if temporary and cursor.accept("USING"):
        if is_global:
            raise unsupported("global temporary views with USING", cursor.origin(start))
        source = ".".join(cursor.dotted_name())
        return c.CreateViewUsing(name, source, _options(cursor) if cursor.accept("OPTIONS") else (), replace)
    columns = cursor.parenthesized(lambda: _view_column(cursor)) if cursor.key == "(" else None
    if cursor.accept("COMMENT"):
        cursor.string()
    if cursor.key in ("TBLPROPERTIES", "WITH", "DEFAULT", "PARTITIONED"):
        raise unsupported(f"{cursor.key} in the definition of a view", cursor.here())
    cursor.expect("AS")
    return c.CreateView(name, _query(cursor), columns, temporary, is_global, replace, if_not_exists)


def _temporary_name(cursor: Cursor) -> tuple[str, ...]:
    start, name = cursor.index, cursor.dotted_name()
    if ".".join(name[:-1]).lower() not in ("", "session", "system.session"):
        raise error("INVALID_TEMP_OBJ_QUALIFIER", at=cursor.origin(start), name=".".join(name))
    return name[-1:]


def _view_column(cursor: Cursor) -> str:
    name = cursor.name()
    if cursor.accept("COMMENT"):
        cursor.string()
    elif cursor.at_name() or cursor.key == ":":
        raise unsupported("column types in the definition of a view", cursor.here())
    return name


def _options(cursor: Cursor) -> tuple[tuple[str, str], ...]:
    options: dict[str, str] = {}

    def read_option() -> None:
        start = cursor.index
        key = cursor.single_string() if cursor.key == STRING else ".".join(cursor.dotted_name())
        if key in options:
            raise error("DUPLICATE_KEY", at=cursor.origin(start), key=key)
        cursor.accept("=")
        options[key] = cursor.take().lower() if cursor.key in (NUMBER, "TRUE", "FALSE") else cursor.string()

    cursor.parenthesized(read_option)
    return tuple(options.items())


def _drop(cursor: Cursor) -> c.Command:
    temporary = cursor.accept_any("TEMPORARY", "TEMP") is not None
    kind = cursor.accept_any("FUNCTION", *(VARIABLE_WORDS if temporary else ("VIEW", "TABLE")))
    if kind is None:
        raise _missing_statement(cursor, "DROP")
    if_exists = cursor.accept("IF", "EXISTS")
    name = cursor.dotted_name()
    if kind == "FUNCTION":
        return c.DropFunction(name, temporary, if_exists)
    if kind in VARIABLE_WORDS:
        return c.DropVariable(name, if_exists)
    if kind == "TABLE":
        cursor.accept("PURGE")
    return c.DropView(name, if_exists)


def _cache(cursor: Cursor) -> c.Command:
    lazy = cursor.accept("LAZY")
    cursor.expect("TABLE")
    start, name = cursor.index, cursor.dotted_name()
    origin = cursor.origin(start)
    if cursor.accept("OPTIONS"):
        _options(cursor)  # a storage level, and there is only one
    if cursor.key == END:
        return c.CacheTable(name, None, lazy)
    cursor.accept("AS")
    query = _query(cursor)
    if len(name) > 1:
        raise error("INVALID_TEMP_OBJ_QUALIFIER", at=origin, name=".".join(name))
    return c.CacheTable(name, query, lazy)


def _uncache(cursor: Cursor) -> c.Command:
    cursor.expect("TABLE")
    if_exists = cursor.accept("IF", "EXISTS")
    return c.UncacheTable(cursor.dotted_name(), if_exists)


def _clear(cursor: Cursor) -> c.Command:
    cursor.expect("CACHE")
    return c.ClearCache()


def _use(cursor: Cursor) -> c.Command:
    if cursor.peek() not in (END, "."):
        cursor.accept_any("DATABASE", "SCHEMA", "NAMESPACE")
    return c.UseDatabase(cursor.dotted_name())


def _show_databases(cursor: Cursor) -> c.Command:
    if cursor.accept_any("IN", "FROM"):
        start, catalog = cursor.index, ".".join(cursor.dotted_name())
        if catalog.lower() != "spark_catalog":
            raise unsupported(f"SHOW DATABASES in the catalog {catalog}", cursor.origin(start))
    return c.ShowDatabases(cursor.string() if cursor.accept("LIKE") or cursor.key != END else None)


def _show(cursor: Cursor) -> c.Command:
    if cursor.accept_any("DATABASES", "SCHEMAS", "NAMESPACES"):
        return _show_databases(cursor)
    scope = cursor.accept_any("ALL", "SYSTEM", "USER") if cursor.peek() == "FUNCTIONS" else None
    shown = cursor.accept_any("TABLES", "VIEWS", "FUNCTIONS")
    if shown is None:
        raise _missing_statement(cursor, "SHOW")
    if cursor.accept_any("IN", "FROM"):
        start, database = cursor.index, ".".join(cursor.dotted_name())
        if database.lower() not in ("default", "spark_catalog.default"):
            raise unsupported(f"SHOW {shown} in the database {database}", cursor.origin(start))
    pattern = None
    if cursor.accept("LIKE") or cursor.key != END:
        pattern = cursor.dotted_name()[-1] if shown == "FUNCTIONS" and cursor.at_name() else cursor.string()
    if shown == "FUNCTIONS":
        return c.ShowFunctions(pattern, scope or "ALL")
    return c.ShowTables(pattern, views_only=shown == "VIEWS")


def _describe(cursor: Cursor) -> c.Command:
    # A keyword with nothing after it is the name of a table.
    keyword = "" if cursor.peek() in (END, ".") else cursor.key
    if keyword == "FUNCTION":
        cursor.expect(keyword)
        extended = cursor.accept("EXTENDED")
        if cursor.tokens[cursor.index].kind == SYMBOL:
            return c.DescribeFunction(cursor.take(), extended)
        return c.DescribeFunction(cursor.string() if cursor.key == STRING else ".".join(cursor.dotted_name()), extended)
    if keyword in ("DATABASE", "SCHEMA", "NAMESPACE", "PROCEDURE"):
        raise _missing_statement(cursor, "DESCRIBE")
    if keyword == "QUERY" or (keyword in _QUERY_STARTS and keyword != "TABLE"):
        cursor.accept("QUERY")
        return c.DescribeQuery(_query(cursor))
    for choices in (("TABLE",), ("EXTENDED", "FORMATTED")):
        if cursor.peek() not in (END, "."):
            cursor.accept_any(*choices)
    start = cursor.index
    table = UnresolvedRelation(cursor.dotted_name(), origin=cursor.origin(start))
    if cursor.at_name():
        raise unsupported("DESCRIBE of a column, of a partition or as JSON", cursor.here())
    return c.DescribeQuery(table)


_COMMANDS: dict[str, Callable[[Cursor], c.Command]] = {
    "CACHE": _cache,
    "CLEAR": _clear,
    "CREATE": _create,
    "DECLARE": read_declare,
    "DESC": _describe,
    "DESCRIBE": _describe,
    "DROP": _drop,
    "EXPLAIN": _explain,
    "RESET": read_reset,
    "SET": read_set,
    "SHOW": _show,
    "UNCACHE": _uncache,
    "USE": _use,
}
