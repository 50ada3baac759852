"""Splits an expression over nested values into what loops can read in place and what only kernels can build."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.lambdas import Lambda
from sparksql.catalyst.tree import Done
from sparksql.codegen.program import emitter_of, is_compilable, walks_elements

_READERS = (e.Call, e.IsNull, e.Comparison)
_MOST_HEIGHT = 100  # the parts are split in turn, which recurses


def without_parts(expression: e.Expression, parts: dict[e.Expression, e.Alias]) -> e.Expression:
    """For one that is not compilable: with new columns for the parts to compute first. None of those can fail."""

    def column_for(part: e.Expression) -> e.Attribute:
        return parts.setdefault(part, e.alias(part, "_part")).attribute

    def move(node: e.Expression) -> e.Expression | Done:
        if isinstance(node, Lambda) or not node.children:
            return Done(node)
        if not (isinstance(node, _READERS) and isinstance(node.children[0].data_type, t.CONTAINER_TYPES)):
            return node
        if is_compilable(e.alias(node, "")):
            return node if node.can_fail else column_for(node)
        built = _built_source(node)
        if built is None or not is_compilable(_replaced(node, built, e.alias(built, "").attribute)):
            return node
        return Done(_replaced(node, built, column_for(built)))

    return (
        expression.rewrite(down=move) if expression.deterministic and expression.height < _MOST_HEIGHT else expression
    )


def _built_source(node: e.Expression) -> e.Expression | None:
    """The array or map that a kernel must build before a loop can go through its elements."""
    walks = False
    while emitter_of(node) and node.children and isinstance(node.children[0].data_type, t.CONTAINER_TYPES):
        node, walks = node.children[0], walks or walks_elements(node)
    return node if walks and node.children and not node.can_fail else None


def _replaced(node: e.Expression, part: e.Expression, column: e.Attribute) -> e.Expression:
    return node.rewrite(down=lambda each: column if each == part else each)
