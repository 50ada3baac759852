"""Tells queries from commands, and reads the commands, most of which sqlglot does not know."""

from __future__ import annotations

from collections.abc import Callable

from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.parser import alterations, inspections, row_changes, tables
from sparksql.catalyst.parser.clauses import DATABASE_WORDS, QUERY_STARTS, not_allowed, read_options, read_rest_as_query
from sparksql.catalyst.parser.configuration import read_reset, read_set, sets_variables
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.definitions import VARIABLE_WORDS, read_create_function, read_declare
from sparksql.catalyst.parser.identifiers import Constants, replace_identifiers
from sparksql.catalyst.parser.inserts import insert_places, read_inserts, read_load_data
from sparksql.catalyst.parser.lexer import END
from sparksql.catalyst.plans import LogicalPlan
from sparksql.errors import PySparkException, error, unsupported

_EXPLAIN_MODES = ("EXTENDED", "FORMATTED", "COST", "CODEGEN", "RDD", "ANALYZE")
_MISSING_VERBS = ("BEGIN", "CALL", "EXECUTE", "ADD", "LIST")
_MISSING_OBJECTS = ("INDEX", "PROCEDURE", "MATERIALIZED", "STREAMING")
_HIVE_VERBS = ("GRANT", "REVOKE", "START", "COMMIT", "ROLLBACK", "LOCK", "UNLOCK", "EXPORT", "IMPORT", "DFS")


def read_statement(cursor: Cursor, constants: Constants) -> LogicalPlan | c.Command:
    if cursor.key == END:
        raise error("PARSE_EMPTY_STATEMENT")
    last = cursor.keys.index(END) - 1
    while last > 0 and cursor.keys[last] == ";":
        cursor.tokens[last], cursor.keys[last] = cursor.tokens[last]._replace(kind=END, key=END), END
        last -= 1
    if (
        cursor.key != "SET" or sets_variables(cursor, 1) or cursor.at("SET", "CATALOG", "IDENTIFIER")
    ):  # the value of a setting is raw text
        replace_identifiers(cursor, constants)
    statement = _statement(cursor)
    cursor.expect_end()
    return statement


def _statement(cursor: Cursor) -> LogicalPlan | c.Command:
    verb = cursor.key
    if verb in ("INSERT", "WITH", "FROM") and (places := insert_places(cursor)):
        return read_inserts(cursor, places)
    if verb in QUERY_STARTS:
        return read_rest_as_query(cursor)
    if verb in _HIVE_VERBS:
        raise not_allowed(cursor, verb)
    if verb in _MISSING_VERBS:
        raise unsupported(f"{verb} statements", cursor.here())
    return _COMMANDS[cursor.expect_any(*_COMMANDS)](cursor)


def _missing_statement(cursor: Cursor, verb: str) -> PySparkException:
    if cursor.key not in _MISSING_OBJECTS:
        return cursor.syntax_error()
    return unsupported(f"{verb} {cursor.key} statements", cursor.here())


def _explain(cursor: Cursor) -> c.Command:
    is_statement = cursor.at("ANALYZE", "TABLES") or (cursor.at("ANALYZE", "TABLE") and "COMPUTE" in cursor.keys)
    mode = (not is_statement and cursor.accept_any(*_EXPLAIN_MODES)) or "simple"
    if cursor.key == "EXPLAIN":
        raise unsupported("EXPLAIN of EXPLAIN", cursor.here())
    if cursor.key == "LOGICAL":
        raise error("INVALID_STATEMENT_OR_CLAUSE", at=cursor.here(), words="EXPLAIN LOGICAL")
    if cursor.key == "ANALYZE" and cursor.peek() in QUERY_STARTS[:2]:
        raise cursor.syntax_error()
    return c.Explain(_statement(cursor), mode.lower())


def _create(cursor: Cursor) -> c.Command:
    replace = cursor.accept("OR", "REPLACE")
    is_global = cursor.accept("GLOBAL")
    temporary = (cursor.expect_any if is_global else cursor.accept_any)("TEMPORARY", "TEMP") is not None
    if cursor.accept("VIEW"):
        return tables.read_create_view(cursor, replace, temporary, is_global)
    if not is_global and cursor.accept("FUNCTION"):
        return read_create_function(cursor, replace, temporary)
    if not (replace or temporary) and cursor.accept_any(*DATABASE_WORDS):
        return tables.read_create_database(cursor)
    is_external = cursor.accept("EXTERNAL")
    if is_global or not cursor.accept("TABLE"):
        raise _missing_statement(cursor, "CREATE")
    if temporary:
        return tables.read_temporary_table(cursor, replace)
    return tables.read_create_table(cursor, "replace" if replace else "error", is_external)


def _replace(cursor: Cursor) -> c.Command:
    cursor.expect("TABLE")
    return tables.read_create_table(cursor, "replace only", is_external=False)


def _drop(cursor: Cursor) -> c.Command:
    temporary = cursor.accept_any("TEMPORARY", "TEMP") is not None
    kind = cursor.accept_any("FUNCTION", *(VARIABLE_WORDS if temporary else ("VIEW", "TABLE", *DATABASE_WORDS)))
    if kind is None:
        raise _missing_statement(cursor, "DROP")
    if_exists = cursor.accept("IF", "EXISTS")
    name = cursor.dotted_name()
    if kind == "FUNCTION":
        return c.DropFunction(name, temporary, if_exists)
    if kind in VARIABLE_WORDS:
        return c.DropVariable(name, if_exists)
    if kind in DATABASE_WORDS:
        return tc.DropDatabase(name, if_exists, cursor.accept_any("CASCADE", "RESTRICT") == "CASCADE")
    if kind == "TABLE":
        cursor.accept("PURGE")
    return c.DropTable(name, if_exists, kind == "VIEW")


def _cache(cursor: Cursor) -> c.Command:
    lazy = cursor.accept("LAZY")
    cursor.expect("TABLE")
    start, name = cursor.index, cursor.dotted_name()
    origin = cursor.origin(start)
    if cursor.accept("OPTIONS"):
        read_options(cursor)  # a storage level, and there is only one
    if cursor.key == END:
        return c.CacheTable(name, None, lazy)
    cursor.accept("AS")
    query = read_rest_as_query(cursor)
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
        cursor.accept_any(*DATABASE_WORDS)
    return c.UseDatabase(cursor.dotted_name())


_COMMANDS: dict[str, Callable[[Cursor], c.Command]] = {
    "ALTER": alterations.read_alter,
    "ANALYZE": alterations.read_analyze,
    "CACHE": _cache,
    "CLEAR": _clear,
    "COMMENT": alterations.read_comment,
    "CREATE": _create,
    "DECLARE": read_declare,
    "DELETE": row_changes.read_delete,
    "DESC": inspections.read_describe,
    "DESCRIBE": inspections.read_describe,
    "DROP": _drop,
    "EXPLAIN": _explain,
    "LOAD": read_load_data,
    "MERGE": row_changes.read_merge,
    "MSCK": alterations.read_repair,
    "OPTIMIZE": row_changes.read_optimize,
    "REFRESH": alterations.read_refresh,
    "REPAIR": alterations.read_repair,
    "REPLACE": _replace,
    "RESET": read_reset,
    "RESTORE": row_changes.read_restore,
    "SET": read_set,
    "SHOW": inspections.read_show,
    "TRUNCATE": alterations.read_truncate,
    "UNCACHE": _uncache,
    "UPDATE": row_changes.read_update,
    "USE": _use,
    "VACUUM": row_changes.read_vacuum,
}
