"""The statements that declare variables and functions. Each reader starts after the statement's first words."""

from __future__ import annotations

from sparksql.catalyst import commands as c
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Expression, unalias
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.data_types import read_type
from sparksql.catalyst.parser.fragments import read_query, read_value
from sparksql.catalyst.parser.lexer import END
from sparksql.catalyst.plans import ONE_ROW, LogicalPlan
from sparksql.catalyst.routines import RoutineDefinition, RoutineParameter
from sparksql.catalyst.subqueries import ScalarSubquery
from sparksql.errors import error, unsupported

VARIABLE_WORDS = ("VARIABLE", "VAR")
_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM")
_CHARACTERISTICS = {
    ("LANGUAGE", "SQL"): "LANGUAGE",
    ("DETERMINISTIC",): "DETERMINISTIC",
    ("NOT", "DETERMINISTIC"): "DETERMINISTIC",
    ("CONTAINS", "SQL"): "SQL DATA ACCESS",
    ("READS", "SQL", "DATA"): "SQL DATA ACCESS",
    ("CALLED", "ON", "NULL", "INPUT"): "NULL CALL",
    ("SQL", "SECURITY", "DEFINER"): "SQL SECURITY",
    ("COMMENT",): "COMMENT",
}


def read_declare(cursor: Cursor) -> c.Command:
    replace = cursor.accept("OR", "REPLACE")
    if cursor.at_name(1):
        cursor.accept_any(*VARIABLE_WORDS)
    names = cursor.separated(cursor.dotted_name)
    data_type = None if cursor.key in ("DEFAULT", "=", END) else read_type(cursor)
    default = read_value(cursor) if cursor.accept_any("DEFAULT", "=") else None
    if data_type is None and default is None:
        raise error("INVALID_SQL_SYNTAX.VARIABLE_TYPE_OR_DEFAULT_REQUIRED", at=cursor.origin(0))
    return c.DeclareVariables(names, data_type, default, replace)


def read_set_variables(cursor: Cursor) -> c.Command:
    if cursor.key == "(":
        names = cursor.parenthesized(cursor.dotted_name)
        cursor.expect("=")
        if not isinstance(query := read_value(cursor), ScalarSubquery):
            raise cursor.syntax_error()
        return c.SetVariables(names, query.plan)

    def assignment() -> tuple[tuple[str, ...], Expression | None]:
        name = cursor.dotted_name()
        cursor.expect("=")
        return name, None if cursor.peek() in (",", END) and cursor.accept("DEFAULT") else read_value(cursor)

    names, values = zip(*cursor.separated(assignment))
    return c.SetVariables(names, values)


def read_create_function(cursor: Cursor, replace: bool, temporary: bool) -> c.Command:
    if_not_exists = cursor.accept("IF", "NOT", "EXISTS")
    if if_not_exists and (replace or temporary):
        detail = "ROUTINE_WITH_IF_NOT_EXISTS_AND_REPLACE" if replace else "TEMP_FUNC_WITH_IF_NOT_EXISTS"
        raise error(f"INVALID_SQL_SYNTAX.CREATE_{detail}", at=cursor.origin(0))
    name, first = cursor.dotted_name(), cursor.index
    if cursor.accept("AS"):
        return c.CreatePythonFunction(name, _python_target(cursor, name[-1]), temporary, replace, if_not_exists)
    parameters = () if cursor.accept("(", ")") else cursor.parenthesized(lambda: _parameter(cursor, has_default=True))
    returns: t.DataType | None = None
    is_table = cursor.accept("RETURNS", "TABLE")
    if is_table and cursor.key == "(":
        columns = cursor.parenthesized(lambda: _parameter(cursor, has_default=False))
        returns = t.StructType([t.StructField(column.name, column.data_type) for column in columns])
    elif not is_table and cursor.accept("RETURNS"):
        returns = _type(cursor)
    reads_data, comment = _characteristics(cursor)
    start, body = cursor.index, _body(cursor, is_table)
    definition = RoutineDefinition(parameters, returns, body, reads_data, comment, cursor.text_since(start))
    text = f"CREATE FUNCTION {t.quoted(name[-1])}{cursor.text_since(first)}"
    return c.CreateFunction(name, definition, text, temporary, replace, if_not_exists)


def _python_target(cursor: Cursor, name: str) -> str:
    target = cursor.string()
    if cursor.at("USING", "JAR"):
        raise error("CANNOT_LOAD_FUNCTION_CLASS", at=cursor.here(), name=name, target=target, problem="it is in a jar")
    if cursor.key == "USING":
        raise unsupported("USING in CREATE FUNCTION; install the module, or pass it to addPyFile", cursor.here())
    return target


def _type(cursor: Cursor) -> t.DataType:
    if cursor.key in ("CHAR", "CHARACTER", "VARCHAR"):
        raise error("UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING", at=cursor.here())
    return read_type(cursor)


def _parameter(cursor: Cursor, has_default: bool) -> RoutineParameter:
    parameter = RoutineParameter(cursor.name(), _type(cursor))
    while True:
        if cursor.accept("COMMENT"):
            cursor.string()
        elif has_default and parameter.default is None and cursor.accept("DEFAULT"):
            parameter = parameter._replace(default=read_value(cursor))
        elif cursor.at("NOT", "NULL"):
            raise error("USER_DEFINED_FUNCTIONS.NOT_NULL_ON_FUNCTION_PARAMETERS", at=cursor.here())
        elif cursor.key == "GENERATED":
            raise error("INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_GENERATED_COLUMNS_AS_PARAMETERS", at=cursor.here())
        elif cursor.key in ("UNIQUE", "PRIMARY", "CHECK", "REFERENCES", "CONSTRAINT"):
            raise error("INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_COLUMN_CONSTRAINTS", at=cursor.here())
        else:
            return parameter


def _characteristics(cursor: Cursor) -> tuple[bool | None, str | None]:
    """Reads up to the body. Gives what they say of reading data, and the comment."""
    comment = None
    given: dict[str, tuple[str, ...]] = {}
    while not cursor.accept("RETURN"):
        start = cursor.index
        words = next((words for words in _CHARACTERISTICS if cursor.accept(*words)), None)
        if words is None:
            if cursor.key in ("LANGUAGE", "RETURNS", "SPECIFIC", "SQL", "NO", "MODIFIES"):
                raise unsupported(f"{cursor.key} {cursor.peek()} in the definition of a function", cursor.here())
            raise cursor.syntax_error()
        if _CHARACTERISTICS[words] in given:
            raise error("DUPLICATE_CLAUSES", at=cursor.origin(start), clause=_CHARACTERISTICS[words])
        given[_CHARACTERISTICS[words]] = words
        if words == ("COMMENT",):
            comment = cursor.string()
    return "READS" in given["SQL DATA ACCESS"] if "SQL DATA ACCESS" in given else None, comment


def _body(cursor: Cursor, is_table: bool) -> Expression | LogicalPlan:
    start = cursor.index
    first = next(key for key in cursor.keys[start:] if key != "(" or not is_table)
    if first not in _QUERY_STARTS or cursor.peek() == END:
        if is_table:
            raise error("USER_DEFINED_FUNCTIONS.SQL_TABLE_UDF_BODY_MUST_BE_A_QUERY", at=cursor.here())
        return read_value(cursor)
    query = read_query(cursor)
    if is_table:
        return query
    match query:
        case u.Select((item,), child, None, None) if child == ONE_ROW:
            return unalias(item)  # so that a subquery in it can still read the parameters
    return ScalarSubquery(query, origin=cursor.origin(start))
