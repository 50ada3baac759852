"""OVER, and the WINDOW and QUALIFY clauses. sqlglot is shown none of them."""

from __future__ import annotations

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Expression, SortOrder
from sparksql.catalyst.parser.arguments import read_key
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.extensions import Extension
from sparksql.catalyst.parser.fragments import read_value
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.windows import FrameBound, Qualify, WindowDefinition, WindowName
from sparksql.errors import error

_SIDES = ("PRECEDING", "FOLLOWING")
_AFTER_AN_ALIAS = ("FROM", "WHERE", "JOIN", "ON", "UNION", "LIMIT")


def _is_alias(cursor: Cursor) -> bool:
    return cursor.peek() in _AFTER_AN_ALIAS or cursor.peek(2) == "BY"


def at_over(cursor: Cursor) -> bool:
    if cursor.key != "OVER" or cursor.peek(-1) not in (")", "NULLS"):
        return False
    return cursor.peek() == "(" or (cursor.at_name(1) and not _is_alias(cursor))


def read_over(cursor: Cursor) -> Expression:
    cursor.expect("OVER")
    return _window(cursor)


def read_window_clause(cursor: Cursor, before_operand: bool) -> Extension | None:
    """WINDOW or QUALIFY. Gives None, and passes nothing, if the next word is only a name."""
    start = cursor.index
    if cursor.key == "WINDOW" and cursor.at_name(1) and cursor.peek(2) == "AS":
        return _named_windows(cursor)
    if before_operand and not _is_alias(cursor) and cursor.accept("QUALIFY"):
        condition, origin = read_value(cursor), cursor.origin(start)
        return lambda plan: Qualify(condition, plan, origin=origin)
    return None


def _named_windows(cursor: Cursor) -> Extension:
    """Spark tells these names apart by case."""
    written: dict[str, Expression] = {}

    def define() -> None:
        at, name = cursor.here(), cursor.name()
        if name in written:
            raise error("INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", at=at, name=name)
        cursor.expect("AS")
        written[name] = _window(cursor)

    cursor.expect("WINDOW")
    cursor.separated(define)
    windows = dict(written)
    for name, window in written.items():
        if isinstance(window, WindowName):
            if not isinstance(written.get(window.name), WindowDefinition):
                fault = "INVALID" if window.name in written else "UNRESOLVED"
                raise error(f"INVALID_SQL_SYNTAX.{fault}_WINDOW_REFERENCE", at=window.origin, name=window.name)
            windows[name] = written[window.name]

    def defined(expression: Expression) -> Expression:
        return expression.rewrite(
            up=lambda node: windows.get(node.name, node) if isinstance(node, WindowName) else node,
            needs=WindowName.kind,
        )

    return lambda plan: plan.rewrite(up=lambda node: node.map_expressions(defined), needs=WindowName.kind)


def _window(cursor: Cursor) -> Expression:
    start = cursor.index
    if cursor.at_name() or (cursor.at_name(1) and cursor.peek(2) == ")"):
        enclosed, name = cursor.accept("("), cursor.name()
        cursor.expect(*")" * enclosed)
        return WindowName(name, origin=cursor.origin(start))
    cursor.expect("(")
    keys: tuple[Expression, ...] = ()
    orders: tuple[SortOrder, ...] = ()
    bounds: tuple[FrameBound, ...] = ()
    if key_word := cursor.accept_any("PARTITION", "DISTRIBUTE", "CLUSTER"):
        cursor.expect("BY")
        keys = cursor.separated(lambda: read_value(cursor))
    if key_word != "CLUSTER" and cursor.accept_any("ORDER", "SORT"):
        cursor.expect("BY")
        orders = tuple(
            [SortOrder(*key.values, origin=key.origin) for key in cursor.separated(lambda: read_key(cursor))]
        )
    if unit := cursor.accept_any("ROWS", "RANGE"):
        has_two_ends, lower = cursor.accept("BETWEEN"), _bound(cursor)
        cursor.expect(*["AND"] * has_two_ends)
        bounds = lower, _bound(cursor) if has_two_ends else FrameBound("CURRENT ROW")
    cursor.expect(")")
    return WindowDefinition(keys, orders, bounds, unit == "RANGE", origin=cursor.origin(start))


def _bound(cursor: Cursor) -> FrameBound:
    if cursor.accept("CURRENT", "ROW"):
        return FrameBound("CURRENT ROW")
    offset = None if cursor.peek() in _SIDES and cursor.accept("UNBOUNDED") else _constant(read_value(cursor))
    return FrameBound("PRECEDING" if cursor.expect_any(*_SIDES) == "PRECEDING" else "FOLLOWING", offset)


def _constant(offset: Expression) -> Expression:
    """Spark takes literals, casts and operators here, but no function."""
    calls = [call.name for call in offset.find_all(u.UnresolvedFunction)]
    if offset.contains(u.UnresolvedAttribute, Subquery) or any(n.isidentifier() and n != "positive" for n in calls):
        raise error("INVALID_SQL_SYNTAX.INVALID_WINDOW_FRAME_BOUND", at=offset.origin)
    return offset
