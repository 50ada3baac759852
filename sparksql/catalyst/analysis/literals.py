"""Typed literals of dates and timestamps, which take every spelling that the cast of a constant takes."""

from __future__ import annotations

from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.types import STRING
from sparksql.catalyst.unresolved import TypedLiteral
from sparksql.errors import error


def resolve_typed_literal(analysis: Analysis, node: TypedLiteral) -> Literal:
    cast = analysis.functions.cast(Literal(node.text, STRING), node.target, analysis.site, True)
    value = analysis.functions.evaluate(cast).value
    if value is None:
        raise error("INVALID_TYPED_LITERAL", at=node.origin, type=node.target.sql, value=node.text)
    return Literal(value, node.target, origin=node.origin)
