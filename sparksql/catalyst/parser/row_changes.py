"""DELETE, UPDATE, MERGE and the statements about a Delta table's log. Each reader starts after the first word."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import row_commands as rc
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.fragments import read_alias, read_query, read_value
from sparksql.catalyst.parser.lexer import END, NUMBER, STRING, WORD, Token
from sparksql.catalyst.parser.literals import read_number
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.unresolved import Select
from sparksql.errors import error, unsupported

_KINDS = {
    "MATCHED": "MATCHED",
    "NOT MATCHED": "NOT_MATCHED_BY_TARGET",
    "NOT MATCHED BY SOURCE": "NOT_MATCHED_BY_SOURCE",
}


def _condition(cursor: Cursor, word: str) -> Expression | None:
    return read_value(cursor) if cursor.accept(word) else None


def _assignments(cursor: Cursor) -> rc.Assignments:
    def assignment() -> tuple[tuple[str, ...], Expression]:
        column = cursor.dotted_name()
        cursor.expect_any("=", "==")
        return column, read_value(cursor)

    return cursor.separated(assignment)


def read_delete(cursor: Cursor) -> rc.Delete:
    cursor.expect("FROM")
    return rc.Delete(cursor.dotted_name(), read_alias(cursor, ("WHERE",)), _condition(cursor, "WHERE"))


def read_update(cursor: Cursor) -> rc.Update:
    name, alias = cursor.dotted_name(), read_alias(cursor, ("SET",))
    cursor.expect("SET")
    return rc.Update(name, _assignments(cursor), alias, _condition(cursor, "WHERE"))


def read_merge(cursor: Cursor) -> rc.Merge:
    evolves = cursor.accept("WITH", "SCHEMA", "EVOLUTION")
    cursor.expect("INTO")
    name, alias = cursor.dotted_name(), read_alias(cursor, ("USING",))
    cursor.expect("USING")
    source = _source(cursor)
    cursor.expect("ON")
    condition, clauses = read_value(cursor), []
    while cursor.accept("WHEN"):
        clauses.append(_when(cursor))
    cursor.expect_end()
    check_clauses(clauses)
    return rc.Merge(name, source, condition, tuple(clauses), alias, evolves)


def check_clauses(clauses: Sequence[rc.When]) -> None:
    if not clauses:
        raise error("MERGE_WITHOUT_WHEN")
    for rows, kind in _KINDS.items():
        if any(clause.condition is None for clause in [each for each in clauses if each.rows == rows][:-1]):
            raise error(f"NON_LAST_{kind}_CLAUSE_OMIT_CONDITION")


def _source(cursor: Cursor) -> LogicalPlan:
    """All up to ON, read as a FROM clause."""
    start = cursor.index
    while cursor.key not in ("ON", END):
        cursor.index = cursor.closers.get(cursor.index, cursor.index) + 1
    if cursor.index == start or cursor.key == END:
        raise cursor.syntax_error()
    place = cursor.tokens[start].start
    inner = cursor.spliced([Token(WORD, "FROM", place, place), *range(start, cursor.index)])
    query = read_query(inner)
    inner.expect_end()
    return query.child if isinstance(query, Select) else query


def _when(cursor: Cursor) -> rc.When:
    rows = "NOT MATCHED" if cursor.accept("NOT") else "MATCHED"
    cursor.expect("MATCHED")
    if rows != "MATCHED" and cursor.accept("BY") and cursor.expect_any("SOURCE", "TARGET") == "SOURCE":
        rows += " BY SOURCE"
    condition = _condition(cursor, "AND")
    cursor.expect("THEN")
    action = cursor.expect_any(*("INSERT",) if rows == "NOT MATCHED" else ("DELETE", "UPDATE"))
    if action == "DELETE":
        return rc.When(rows, action, condition)
    if action == "UPDATE":
        cursor.expect("SET")
    if not rows.endswith("SOURCE") and cursor.accept("*"):
        return rc.When(rows, action, condition, None)
    if action == "UPDATE":
        return rc.When(rows, action, condition, _assignments(cursor))
    start, columns = cursor.index, cursor.parenthesized(cursor.dotted_name)
    cursor.expect("VALUES")
    values = cursor.parenthesized(lambda: read_value(cursor))
    if len(values) != len(columns):
        raise error("MERGE_INSERT_VALUE_COUNT_MISMATCH", at=cursor.origin(start))
    return rc.When(rows, action, condition, tuple(zip(columns, values)))


def _name_or_path(cursor: Cursor) -> tuple[str, ...]:
    return ("delta", cursor.string()) if cursor.key == STRING else cursor.dotted_name()


def read_log_description(cursor: Cursor) -> rc.DescribeHistory | rc.DescribeDetail:
    if cursor.expect_any("HISTORY", "DETAIL") == "DETAIL":
        return rc.DescribeDetail(_name_or_path(cursor))
    from sparksql.catalyst.parser.extensions import read_integer

    return rc.DescribeHistory(_name_or_path(cursor), read_integer(cursor) if cursor.accept("LIMIT") else None)


def read_restore(cursor: Cursor) -> rc.Restore:
    from sparksql.catalyst.parser.extensions import read_version

    cursor.accept("TABLE")
    name = cursor.dotted_name()
    cursor.accept("TO")
    if (version := read_version(cursor)) is None:
        raise cursor.syntax_error()
    return rc.Restore(name, *version)


def read_optimize(cursor: Cursor) -> rc.Optimize:
    command = rc.Optimize(_name_or_path(cursor), _condition(cursor, "WHERE"))
    if cursor.key == "ZORDER":
        raise unsupported("ZORDER BY", cursor.here())
    return command


def read_vacuum(cursor: Cursor) -> rc.Vacuum:
    name, hours = _name_or_path(cursor), None
    if cursor.peek() == NUMBER and cursor.accept("RETAIN"):
        hours = float(read_number(cursor).value)
        cursor.expect("HOURS")
    return rc.Vacuum(name, hours, cursor.accept("DRY", "RUN"))
