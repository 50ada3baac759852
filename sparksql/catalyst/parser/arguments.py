"""The parts of a call that sqlglot is not shown: a lambda's parameters, and WITHIN GROUP."""

from __future__ import annotations

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.fragments import read_value
from sparksql.catalyst.unresolved import WithinGroup


def at_lambda(cursor: Cursor) -> bool:
    if cursor.key != "(":
        return cursor.peek() == "->" and cursor.at_name()
    ahead = 1
    while cursor.at_name(ahead) and cursor.peek(ahead + 1) == ",":
        ahead += 2
    return cursor.at_name(ahead) and cursor.peek(ahead + 1) == ")" and cursor.peek(ahead + 2) == "->"


def read_parameters(cursor: Cursor) -> tuple[str, ...]:
    """`x ->` or `(x, y) ->`."""
    names = cursor.parenthesized(cursor.name) if cursor.key == "(" else (cursor.name(),)
    cursor.expect("->")
    return names


def read_within_group(cursor: Cursor) -> tuple[Expression, ...]:
    cursor.expect("WITHIN", "GROUP", "(", "ORDER", "BY")
    keys = [read_key(cursor)]
    while cursor.accept(","):
        keys.append(read_key(cursor))
    cursor.expect(")")
    return tuple(keys)


def read_key(cursor: Cursor) -> WithinGroup:
    start, key = cursor.index, read_value(cursor)
    ascending = cursor.accept_any("ASC", "DESC") != "DESC"
    nulls_first = cursor.expect_any("FIRST", "LAST") == "FIRST" if cursor.accept("NULLS") else ascending
    return WithinGroup(key, ascending, nulls_first, origin=cursor.origin(start))
