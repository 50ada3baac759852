"""Runs sqlglot's parser on an outline, and converts its tree.

The converters walk the tree in the order of the text, and pass each token as they go. That gives every node its
position, and it makes sqlglot's leniency harmless: a token that it dropped, or took where Spark would not, is left
over and raises a syntax error.
"""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator

from sqlglot import ParseError, exp
from sqlglot.dialects.spark import Spark

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.parser.cursor import Cursor, too_complex
from sparksql.catalyst.parser.outline import Extent, Outline, read_outline
from sparksql.catalyst.parser.queries import QueryConverter
from sparksql.catalyst.plans import LogicalPlan
from sparksql.errors import unsupported

_DIALECT = Spark()
_FRAMES_PER_LEVEL = 40  # at most, in sqlglot
_SHALLOW = 8
_MOST_NESTED_OUTLINES = 50
_NODES_PER_TOKEN = 50  # stops sqlglot where it would backtrack without end
_RECURSION_LIMIT_LOCK = threading.RLock()
_COMMAS_BIND_LOOSELY = "spark.sql.ansi.relationPrecedence"


def read_query(cursor: Cursor) -> LogicalPlan:
    """The rest of the text, as a query."""
    with _converting(cursor, Extent.QUERY) as (converter, (tree, *_)):
        return converter.query(tree)


def read_expression(cursor: Cursor) -> Expression:
    """The rest of the text, as an expression that may have an alias."""
    with _converting(cursor, Extent.ITEM) as (converter, (tree, *_)):
        return converter.named(tree)


def read_fragment(cursor: Cursor, takes_commas: bool) -> tuple[Expression, ...]:
    with _converting(cursor, Extent.VALUES if takes_commas else Extent.VALUE) as (converter, trees):
        return converter.each(trees, converter.expression)


def read_piped_query(cursor: Cursor) -> LogicalPlan:
    with _converting(cursor, Extent.PIPED_QUERY) as (converter, (tree, *_)):
        return converter.query(tree)


def read_piped_select(cursor: Cursor, source: LogicalPlan) -> LogicalPlan:
    with _converting(cursor, Extent.PIPED_QUERY) as (converter, (tree, *_)):
        if not isinstance(tree, exp.Select):
            raise cursor.syntax_error()
        tree.set("where", None)  # so that it is left over
        return converter.select(tree, source)


def read_piped_join(cursor: Cursor, left: LogicalPlan) -> LogicalPlan:
    with _converting(cursor, Extent.PIPED_CLAUSE) as (converter, (tree, *_)):
        if (join := tree.find(exp.Join)) is None:
            raise cursor.syntax_error()
        return converter.join(left, join)


def read_piped_result_clauses(cursor: Cursor, source: LogicalPlan) -> LogicalPlan:
    with _converting(cursor, Extent.PIPED_CLAUSE) as (converter, (tree, *_)):
        return converter.result_clauses(tree, source)


@contextlib.contextmanager
def _converting(cursor: Cursor, extent: Extent) -> Iterator[tuple[QueryConverter, list[exp.Expr]]]:
    if cursor.settings.texts.get(_COMMAS_BIND_LOOSELY, "").lower() == "true" and "JOIN" in cursor.keys:
        raise unsupported(f"{_COMMAS_BIND_LOOSELY}=true")
    cursor.nesting += 1
    if cursor.nesting > _MOST_NESTED_OUTLINES:
        raise too_complex(_MOST_NESTED_OUTLINES, "levels of pipes, pivots and VALUES", cursor.here())
    with _room_to_recurse(cursor.nesting * _SHALLOW // 2):
        outline = read_outline(cursor, extent)
        with _room_to_recurse(outline.depth):
            yield QueryConverter(cursor, outline), _parse(cursor, outline)
    cursor.nesting -= 1
    if cursor.index != outline.stop:
        raise cursor.syntax_error()


def _parse(cursor: Cursor, outline: Outline) -> list[exp.Expr]:
    """The one tree, or each of those with commas between them."""
    budget = _NODES_PER_TOKEN * len(outline.tokens)
    try:
        (enclosed,) = _DIALECT.parser(max_nodes=budget).parse(outline.tokens, "")
    except ParseError as failure:
        found = failure.errors[0]
        if found["description"].startswith("Maximum"):
            raise too_complex(budget, "steps of parsing", None) from None
        cursor.index = found["col"]
        raise cursor.syntax_error() from None
    assert enclosed is not None
    trees = [enclosed.this] if enclosed.this else enclosed.expressions
    if not trees:
        raise cursor.syntax_error()
    return trees


@contextlib.contextmanager
def _room_to_recurse(depth: int) -> Iterator[None]:
    if depth <= _SHALLOW:
        yield
        return
    with _RECURSION_LIMIT_LOCK:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + depth * _FRAMES_PER_LEVEL)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
