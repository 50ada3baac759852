"""Expressions and queries inside the small grammars that sqlglot does not see, which is imported only for them.

An expression ends where no operator carries it on.
"""

from __future__ import annotations

from collections.abc import Container

from sparksql.catalyst.expressions import Alias, Expression, new_id
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.unresolved import UnresolvedAttribute


def read_query(cursor: Cursor) -> LogicalPlan:
    """The rest of the text."""
    from sparksql.catalyst.parser import structure

    return structure.read_query(cursor)


def read_values(cursor: Cursor) -> tuple[Expression, ...]:
    """One or more expressions with commas between them."""
    from sparksql.catalyst.parser.structure import read_fragment

    return read_fragment(cursor, takes_commas=True)


def read_value(cursor: Cursor) -> Expression:
    from sparksql.catalyst.parser.structure import read_fragment

    return read_fragment(cursor, takes_commas=False)[0]


def read_alias(cursor: Cursor, keywords: Container[str] = ()) -> str | None:
    """`AS name`, or a bare name that is none of the `keywords` that may come next."""
    return cursor.name() if cursor.accept("AS") or (cursor.at_name() and cursor.key not in keywords) else None


def read_named(cursor: Cursor, keywords: Container[str] = ()) -> Expression:
    start, value = cursor.index, read_value(cursor)
    name = read_alias(cursor, keywords)
    return value if name is None else Alias(value, name, new_id(), origin=cursor.origin(start))


def read_column(cursor: Cursor) -> UnresolvedAttribute:
    start = cursor.index
    return UnresolvedAttribute(cursor.dotted_name(), origin=cursor.origin(start))
