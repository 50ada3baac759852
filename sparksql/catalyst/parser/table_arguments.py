"""`TABLE(...)` among the arguments of a table function, with the clauses that divide and order it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from sparksql.catalyst.expressions import SortOrder
from sparksql.catalyst.parser.arguments import read_key
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.fragments import read_value
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.python import Layout, TableArgument
from sparksql.catalyst.unresolved import UnresolvedRelation

T = TypeVar("T")

_AFTER_A_LIST = (",", ")", "ORDER", "SORT")


def read_table_argument(cursor: Cursor) -> TableArgument:
    start = cursor.index
    cursor.expect("TABLE")
    is_enclosed = cursor.accept("(")
    query = _name(cursor) if not is_enclosed or _at_name_alone(cursor) else _query(cursor)
    if is_enclosed:
        cursor.expect(")")
    layout = Layout(is_single=cursor.accept("WITH", "SINGLE", "PARTITION"))
    if not layout.is_single and (cursor.accept("PARTITION", "BY") or cursor.accept("DISTRIBUTE", "BY")):
        layout = Layout(_one_or_many(cursor, lambda: read_value(cursor)))
    if layout.divides and (cursor.accept("ORDER", "BY") or cursor.accept("SORT", "BY")):
        layout = layout._replace(orders=_one_or_many(cursor, lambda: SortOrder(*read_key(cursor).values)))
    if cursor.key not in (",", ")"):
        raise cursor.syntax_error()
    return TableArgument(query, layout, origin=cursor.origin(start))


def _at_name_alone(cursor: Cursor) -> bool:
    ahead = 0
    while cursor.at_name(ahead) and cursor.peek(ahead + 1) == ".":
        ahead += 2
    return cursor.at_name(ahead) and cursor.peek(ahead + 1) == ")"


def _name(cursor: Cursor) -> LogicalPlan:
    start = cursor.index
    return UnresolvedRelation(cursor.dotted_name(), origin=cursor.origin(start))


def _query(cursor: Cursor) -> LogicalPlan:
    from sparksql.catalyst.parser.pipes import read_pipes
    from sparksql.catalyst.parser.structure import read_piped_query

    return read_pipes(cursor, read_piped_query(cursor))


def _one_or_many(cursor: Cursor, read: Callable[[], T]) -> tuple[T, ...]:
    """Without parentheses, a comma leads to the function's next argument."""
    closer = cursor.closers.get(cursor.index) if cursor.key == "(" else None
    return cursor.parenthesized(read) if closer and cursor.keys[closer + 1] in _AFTER_A_LIST else (read(),)
