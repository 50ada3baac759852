"""Expressions and plans as text, for EXPLAIN and error messages."""

from __future__ import annotations

import datetime
import enum
from collections.abc import Callable
from typing import Any

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans, types, unresolved, windows
from sparksql.catalyst.lambdas import Lambda, LambdaVariable, UnresolvedLambda
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.tree import Node

_MOST_ITEMS = 25
_EPOCH = datetime.date(1970, 1, 1).toordinal()


def expression_text(expression: e.Expression, ids: bool = True) -> str:
    return expression.fold(lambda node, parts: _node_text(node, parts, ids))


def listed(parts: list[str]) -> str:
    hidden = len(parts) - _MOST_ITEMS
    return ", ".join(parts if hidden <= 0 else [*parts[:_MOST_ITEMS], f"... {hidden} more"])


def _literal_text(literal: e.Literal) -> str:
    value, data_type = literal.value, literal.data_type
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).lower()
    if data_type == types.DATE and 0 < value + _EPOCH <= datetime.date.max.toordinal():
        return f"DATE '{datetime.date.fromordinal(value + _EPOCH)}'"
    if isinstance(data_type, types.NumericType):
        return str(value)
    return repr(value) if isinstance(data_type, types.BYTES_TYPES) else f"{data_type.sql} {value}"


def _node_text(node: e.Expression, parts: list[str], ids: bool) -> str:
    match node:
        case e.Literal():
            return _literal_text(node)
        case e.Attribute() | e.Alias() | e.OuterReference():
            name = f"{node.name}#{node.id}" if ids else node.name
            return f"outer({name})" if isinstance(node, e.OuterReference) else " AS ".join([*parts, name])
        case e.Cast() | unresolved.UnresolvedCast():
            target = node.data_type if isinstance(node, e.Cast) else node.target
            return f"cast({parts[0]} as {target.simpleString()})"
        case e.Comparison():
            return f"({parts[0]} {node.operator} {parts[1]})"
        case e.And() | e.Or():
            return f"({f' {type(node).__name__.upper()} '.join(parts)})"
        case e.Not():
            return f"NOT {parts[0]}"
        case e.In():
            return f"{parts[0]} IN ({listed(parts[1:])})"
        case e.CaseWhen():
            count = len(node.conditions)
            branches = " ".join(f"WHEN {when} THEN {then}" for when, then in zip(parts[:count], parts[count:]))
            return f"CASE {branches} ELSE {parts[-1]} END"
        case e.Call():
            return f"{node.function.name}({listed(parts)})"
        case e.AggregateCall() | unresolved.UnresolvedFunction():
            name = node.function.name if isinstance(node, e.AggregateCall) else f"'{node.name}"
            call = f"{name}({'DISTINCT ' * node.distinct}{listed(parts[: len(node.args)])})"
            return call if node.filter is None else f"{call} FILTER (WHERE {parts[-1]})"
        case LambdaVariable():
            return node.name
        case Lambda():
            own = {found.position: found.name for found in node.find_all(LambdaVariable) if found.level == node.level}
            return f"({', '.join(own.get(place, '_') for place in range(1 + max(own, default=0)))}) -> {parts[0]}"
        case UnresolvedLambda():
            return f"({', '.join(node.names)}) -> {parts[0]}"
        case windows.WindowCall():
            call = f"{node.function.name}({'DISTINCT ' * node.distinct}{listed(parts[: len(node.args)])})"
            return call if node.filter is None else f"{call} FILTER (WHERE {parts[-1]})"
        case windows.Framed():
            start = node.frame.start if node.lower is None else parts[1]
            end = node.frame.end if node.upper is None else parts[-1]
            ends = ", ".join("unbounded" if each is None else str(each) for each in (start, end))
            return f"{parts[0]} OVER {'RANGE' if node.frame.by_range else 'ROWS'}({ends})"
        case e.SortOrder():
            return f"{parts[0]} {'ASC' if node.ascending else 'DESC'} NULLS {'FIRST' if node.nulls_first else 'LAST'}"
        case unresolved.UnresolvedAttribute():
            return "'" + ".".join(node.parts)
        case unresolved.FrameColumn():
            return node.name
        case unresolved.Star():
            return ".".join((*node.target, "*"))
        case unresolved.TypedLiteral():
            return f"{node.target.sql} '{node.text}'"
        case unresolved.Ordinal():
            return str(node.position)
    return f"{type(node).__name__.lower()}({listed(parts)})"


def value_text(value: Any) -> str:
    """Any field of a plan node."""
    if isinstance(value, e.Expression):
        return expression_text(value)
    if isinstance(value, tuple):
        return f"[{listed([value_text(item) if place < _MOST_ITEMS else '' for place, item in enumerate(value)])}]"
    return str(value.value if isinstance(value, enum.Enum) else value)


def plan_line(plan: plans.LogicalPlan) -> str:
    if isinstance(plan, plans.Scan):
        filters = f", filters={value_text(plan.filters)}" if plan.filters else ""
        limit = "" if plan.limit is None else f", limit={plan.limit}"
        return f"Scan {plan.relation.describe()} {value_text(plan.columns)}{filters}{limit}"
    details = []
    for name, value in zip(plan.field_names, plan.values):
        held = value[0] if isinstance(value, tuple) and value else value
        if value is not None and not isinstance(held, plans.LogicalPlan):
            if not hasattr(type(plan), name) or isinstance(value, Node):
                details.append(value_text(value))
            elif value != getattr(type(plan), name):
                details.append(f"{name}={value_text(value)}")
    return f"{type(plan).__name__} {', '.join(details)}".rstrip()


def _inputs(plan: plans.LogicalPlan) -> list[Any]:
    if isinstance(plan, unresolved.Analyzed):
        return [plan.plan]
    nested = [query.plan for expression in plan.expressions for query in expression.find_all(Subquery)]
    return [*nested, *plan.children]


def tree_text(root: Any, line: Callable[[Any], str], inputs: Callable[[Any], list[Any]]) -> str:
    """Any tree, drawn as Spark draws plans."""
    lines, pending = [], [(root, "", "")]
    while pending:
        node, lead, indent = pending.pop()
        lines.append(lead + line(node))
        for place, child in enumerate(reversed(inputs(node))):
            pending.append((child, indent + (":- " if place else "+- "), indent + (":  " if place else "   ")))
    return "\n".join(lines)


def plan_text(plan: plans.LogicalPlan, line: Callable[[plans.LogicalPlan], str] = plan_line) -> str:
    """A subquery's plan is drawn as an input of the node that uses it."""
    return tree_text(plan, line, _inputs)
