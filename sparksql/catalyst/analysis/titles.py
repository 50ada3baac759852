"""The names that Spark gives to columns that have no alias. They show what the user wrote, so no implicit cast."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.collations.precedence import coerced_titles, collated_title
from sparksql.catalyst.collations.tags import default_text
from sparksql.catalyst.expressions import Expression, Literal

_SHOWN_AS_TEXT = (t.DatetimeType, t.TimeType, t.AnsiIntervalType, t.OpaqueType, *t.FLOATING_TYPES)


class Term(NamedTuple):
    """A resolved expression. `title` is how it reads inside another, and `name` is the name it has of itself.

    A cast of a column lends that name only to a select list, and `s["x"]` only to the field of a `struct` call.
    """

    expression: Expression
    title: str
    name: str | None = None
    column_name: str | None = None
    field_name: str | None = None

    @property
    def heading(self) -> str:
        """Its name in a select list."""
        return next(text for text in (self.name, self.column_name, self.title) if text is not None)


def literal_title(analysis: Analysis, literal: Literal) -> str:
    value, data_type = literal.value, literal.data_type
    if value is None:
        return "NULL"
    if data_type == t.STRING and (default := default_text(analysis.settings)).is_collated:
        return collated_title(value, default)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return f"X'{value.hex().upper()}'"
    if isinstance(data_type, t.ArrayType):
        elements = [literal_title(analysis, Literal(element, data_type.elementType)) for element in value]
        return f"ARRAY({', '.join(elements)})"
    if isinstance(data_type, _SHOWN_AS_TEXT):
        value = analysis.functions.evaluate(analysis.functions.cast(literal, t.STRING, analysis.site, False)).value
    is_typed = isinstance(data_type, t.DatetimeType | t.TimeType | t.CalendarIntervalType)
    return f"{data_type.typeName().upper()} '{value}'" if is_typed else str(value)


def call_title(
    analysis: Analysis, node: u.UnresolvedFunction, args: Sequence[Term], condition: Term | None, keys: Sequence[Term]
) -> str:
    data_types = [arg.expression.data_type for arg in args]
    titles = coerced_titles(node.name, [arg.expression for arg in args], [arg.title for arg in args])
    title = analysis.functions.display(node.name, titles, node.distinct, data_types)
    if node.ignore_nulls is False and title.startswith("collect_"):
        title += " RESPECT NULLS"
    if keys:
        title = _with_order(node.name, title, keys)
    return title if condition is None else f"{title} FILTER (WHERE {condition.title})"


def _with_order(function: str, title: str, keys: Sequence[Term]) -> str:
    if function == "string_agg":  # with an order, it loses its name
        function, title = "listagg", title.replace(function, "listagg", 1)
    shown = []
    for key in keys:
        order = key.expression
        assert isinstance(order, u.WithinGroup)
        if function == "listagg":
            nulls = "FIRST" if order.nulls_first else "LAST"
            shown.append(f"{key.title} {'ASC' if order.ascending else 'DESC'} NULLS {nulls}")
        else:  # Spark's title for `mode` has the direction the wrong way round
            shown.append(key.title + " DESC" * (order.ascending == (function == "mode")))
    return f"{title} WITHIN GROUP (ORDER BY {', '.join(shown)})"


def cast_title(node: u.UnresolvedCast, child: Term) -> str:
    if isinstance(node.target, t.CONTAINER_TYPES):
        return child.title
    return f"{'TRY_CAST' if node.is_try else 'CAST'}({child.title} AS {t.without_lengths(node.target).sql})"


def extract_title(child: Term, key: Term) -> str:
    holder = child.expression.data_type
    if isinstance(holder, t.ArrayType) and key.expression.data_type == t.STRING:
        holder = holder.elementType
    return f"{child.title}.{key.title}" if isinstance(holder, t.StructType) else f"{child.title}[{key.title}]"
