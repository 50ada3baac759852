"""Pipe syntax: `query |> operator |> operator`. Each operator sees only the columns that the one before it gives."""

from __future__ import annotations

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser import keywords, structure
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.extensions import read_extension
from sparksql.catalyst.parser.fragments import read_column, read_named, read_value
from sparksql.catalyst.parser.grouping import as_ordinal
from sparksql.catalyst.parser.lexer import END
from sparksql.catalyst.plans import Filter, LogicalPlan, SubqueryAlias
from sparksql.errors import error
from sparksql.settings import language

_ENDS = ("|>", ")", END)
_RESULT_CLAUSES = ("ORDER", "SORT", "DISTRIBUTE", "CLUSTER", "LIMIT", "OFFSET")


def read_pipes(cursor: Cursor, plan: LogicalPlan) -> LogicalPlan:
    while cursor.accept("|>"):
        plan = _operator(cursor, u.Piped(plan))
    return plan


def _operator(cursor: Cursor, plan: LogicalPlan) -> LogicalPlan:
    start, key = cursor.index, cursor.key
    if key == "SELECT":
        return structure.read_piped_select(cursor, plan)
    if key == "JOIN" or key in keywords.JOIN_TYPE_WORDS:
        return structure.read_piped_join(cursor, plan)
    if key == "WINDOW":
        raise error("UNSUPPORTED_FEATURE.CLAUSE_WITH_PIPE_OPERATORS", at=cursor.here(), clause=key)
    if key in _RESULT_CLAUSES:
        result = structure.read_piped_result_clauses(cursor, plan)
        if isinstance(result, u.UnresolvedLimit) and result.child is not plan:
            raise error("MULTIPLE_QUERY_RESULT_CLAUSES_WITH_PIPE_OPERATORS", at=cursor.origin(start))
        return result
    if key != "LATERAL" and (extension := read_extension(cursor)):
        return extension(plan)
    if key in keywords.SET_OPERATORS:
        operator = keywords.read_set_operator(cursor)
        origin = cursor.origin(start)
        inputs = plan, structure.read_piped_query(cursor)
        return u.SetOperation(operator.name, inputs, operator.keep_duplicates, origin=origin)
    match cursor.expect_any("WHERE", "EXTEND", "SET", "DROP", "AS", "AGGREGATE"):
        case "WHERE":
            return Filter(read_value(cursor), plan, origin=cursor.origin(start))
        case "EXTEND":
            return u.PipeExtend(cursor.separated(lambda: read_named(cursor)), plan, origin=cursor.origin(start))
        case "SET":
            return _assignments(cursor, plan)
        case "DROP":
            star = u.Star((), cursor.separated(lambda: read_column(cursor)), origin=cursor.origin(start))
            return u.Select((star,), plan, origin=star.origin)
        case "AS":
            return SubqueryAlias((cursor.name(),), plan, origin=cursor.origin(start))
    return _aggregate(cursor, plan)


def _assignments(cursor: Cursor, plan: LogicalPlan) -> LogicalPlan:
    """Each one sees the results of those before it."""
    while True:
        column = read_column(cursor)
        if len(column.parts) > 1:
            raise error("INVALID_SQL_SYNTAX.PIPE_OPERATOR", at=column.origin, operator="SET", expected="plain names")
        cursor.expect("=")
        plan = u.PipeSet(column, read_value(cursor), plan, origin=column.origin)
        if not cursor.accept(","):
            return plan


def _aggregate(cursor: Cursor, plan: LogicalPlan) -> LogicalPlan:
    start = cursor.index - 1
    if cursor.key in _ENDS:
        expected = "aggregates, GROUP BY or both"
        raise error("INVALID_SQL_SYNTAX.PIPE_OPERATOR", at=cursor.here(), operator="AGGREGATE", expected=expected)
    items = () if cursor.at("GROUP", "BY") else cursor.separated(lambda: read_named(cursor, ("GROUP",)))
    keys = cursor.separated(lambda: _key(cursor)) if cursor.accept("GROUP", "BY") else ()
    return u.PipeAggregate(keys, items, plan, origin=cursor.origin(start))


def _key(cursor: Cursor) -> Expression:
    kind = cursor.key
    if (kind, cursor.peek()) in (("ROLLUP", "("), ("CUBE", "("), ("GROUPING", "SETS")) or (
        kind == "ALL" and cursor.peek() in _ENDS
    ):
        raise error("UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE", at=cursor.here(), kind=kind)
    return as_ordinal(read_named(cursor), cursor.settings[language.GROUP_BY_ORDINAL])
