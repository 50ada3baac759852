"""The pipe operators that have rules of their own. The others are parsed into the nodes of ordinary queries."""

from __future__ import annotations

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis import generators
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import Resolved, Scope, unknown_column
from sparksql.catalyst.expressions import Expression, unalias
from sparksql.errors import error


def resolve_piped(analysis: Analysis, node: u.Piped, source: Resolved) -> Resolved:
    return Resolved(source.plan, Scope(source.scope.columns, source.scope.lineage, source.scope.hidden))


def _refuse_aggregates(analysis: Analysis, operator: str, *items: Expression) -> None:
    for item in items:
        if generators.calls_aggregate(analysis, item):
            raise error("PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION", at=item.origin, operator=operator)


def resolve_extend(analysis: Analysis, node: u.PipeExtend, source: Resolved) -> Resolved:
    _refuse_aggregates(analysis, "EXTEND", *node.items)
    return generators.resolve_select(analysis, u.Select((u.Star(), *node.items), node.child), source)


def resolve_set(analysis: Analysis, node: u.PipeSet, source: Resolved) -> Resolved:
    _refuse_aggregates(analysis, "SET", node.value)
    clause = Clause(analysis, source.scope, "SET")
    if clause.column(node.column) is None:
        raise unknown_column(node.column.parts, source.scope.columns, node.origin)
    return generators.resolve_with_columns(analysis, u.WithColumns(node.column.parts, (node.value,), node), source)


def resolve_aggregate(analysis: Analysis, node: u.PipeAggregate, source: Resolved) -> Resolved:
    for item in node.items:
        if not generators.calls_aggregate(analysis, item):
            raise error("PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION", at=item.origin)
    columns = source.scope.columns
    keys: list[Expression] = []
    for key in node.keys:
        if isinstance(key, u.Ordinal) and not 1 <= key.position <= len(columns):
            raise error("GROUP_BY_POS_OUT_OF_RANGE", at=key.origin, position=key.position, count=len(columns))
        keys.append(columns[key.position - 1] if isinstance(key, u.Ordinal) else key)
    select = u.Select((*keys, *node.items), node.child, tuple(map(unalias, keys)), origin=node.origin)
    return generators.resolve_select(analysis, select, source)
