"""Typed literals of dates and timestamps. They take every spelling that a cast takes, and a few words."""

from __future__ import annotations

import time

from sparksql.catalyst import types as t
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.unresolved import TypedLiteral
from sparksql.errors import error

_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}


def resolve_typed_literal(analysis: Analysis, node: TypedLiteral) -> Literal:
    def converted(literal: Literal, target: t.DataType) -> Literal:
        return analysis.functions.evaluate(analysis.functions.cast(literal, target, analysis.site, True))

    word = node.text.strip().lower()
    now = Literal(time.time_ns() // 1000, t.TIMESTAMP)
    if word == "epoch":
        source = Literal(0, node.target)
    elif word in _DAYS_FROM_TODAY:
        source = Literal(converted(now, t.DATE).value + _DAYS_FROM_TODAY[word], t.DATE)
    else:
        source = now if word == "now" else Literal(node.text, t.STRING)
    value = converted(source, node.target).value
    if value is None:
        raise error("INVALID_TYPED_LITERAL", at=node.origin, type=node.target.sql, value=node.text)
    return Literal(value, node.target, origin=node.origin)
