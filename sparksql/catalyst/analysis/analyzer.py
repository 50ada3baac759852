"""The walk over a plan, which hands each node to the resolver for its topic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sparksql.catalyst import plans
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis import (
    generators,
    joins,
    lateral,
    ordering,
    pipes,
    pivots,
    python,
    qualify,
    recursion,
    relations,
    routines,
    sampling,
    select,
    sets,
    streams,
    table_functions,
)
from sparksql.catalyst.analysis.context import Analysis, AnalysisContext, CommonTable
from sparksql.catalyst.analysis.metadata import with_file_facts
from sparksql.catalyst.analysis.scope import Resolved, quoted
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.python import UnresolvedMapPython
from sparksql.catalyst.routines import Routine, RoutineDefinition
from sparksql.catalyst.streams import Deduplicate, Measured, Watermark
from sparksql.catalyst.subqueries import LateralJoin
from sparksql.catalyst.windows import Qualify
from sparksql.collector import collector_paused
from sparksql.errors import error

_RESOLVERS: dict[type[plans.LogicalPlan], Callable[..., Resolved]] = {
    JoinHint: relations.resolve_hint,
    LateralJoin: lateral.resolve_lateral_join,
    recursion.RecursiveUnion: recursion.resolve_recursive_union,
    Qualify: qualify.resolve_qualify,
    **dict.fromkeys((Deduplicate, Measured, Watermark), streams.resolve_step),
    UnresolvedMapPython: python.resolve_map,
    plans.Filter: ordering.resolve_filter,
    plans.Observed: sampling.resolve_observed,
    plans.Range: relations.resolve_leaf,
    plans.Repartition: ordering.resolve_repartition,
    plans.Scan: relations.resolve_leaf,
    plans.Sort: ordering.resolve_sort,
    plans.SubqueryAlias: relations.resolve_alias,
    plans.Values: relations.resolve_leaf,
    u.Analyzed: relations.resolve_frame,
    u.Distinct: sets.resolve_distinct,
    u.DropColumns: select.resolve_drop,
    u.InlineTable: relations.resolve_inline_table,
    u.LateralView: generators.resolve_lateral_view,
    u.PipeAggregate: pipes.resolve_aggregate,
    u.PipeExtend: pipes.resolve_extend,
    u.PipeSet: pipes.resolve_set,
    u.Piped: pipes.resolve_piped,
    u.Pivot: pivots.resolve_pivot,
    u.RecursiveQuery: recursion.resolve_recursive_query,
    u.RenameColumns: select.resolve_rename,
    u.Sample: sampling.resolve_sample,
    u.Select: generators.resolve_select,
    u.SetOperation: sets.resolve_set_operation,
    u.TableFunction: table_functions.resolve_table_function,
    u.Unpivot: pivots.resolve_unpivot,
    u.UnresolvedJoin: joins.resolve_join,
    u.UnresolvedLimit: ordering.resolve_limit,
    u.UnresolvedRelation: relations.resolve_relation,
    u.VersionedRelation: relations.resolve_relation,
    u.WithColumns: generators.resolve_with_columns,
}


def analyze(plan: plans.LogicalPlan, context: AnalysisContext) -> plans.LogicalPlan:
    """Resolves every name and type, or raises an `AnalysisException`. It does not enter `Analyzed` leaves."""
    with collector_paused():
        result = _resolve(Analysis(context, _resolve), plan)
    relations.remember_scope(result)
    return result.plan


def analyze_routine(definition: RoutineDefinition, name: tuple[str, ...], context: AnalysisContext) -> Routine:
    return routines.resolve_routine(Analysis(context, _resolve), definition, name)


def _resolve(analysis: Analysis, root: plans.LogicalPlan) -> Resolved:
    results: list[Resolved] = []
    pending: list[tuple[Any, int]] = [(root, 0)]  # a node, and how many of its inputs are resolved
    while pending:
        node, done = pending.pop()
        is_with = isinstance(node, u.With)
        if is_with:
            _advance_with(analysis, node, done, results)
        if done < len(node.children):
            pending += ((node, done + 1), (node.children[done], 0))
        elif not is_with:
            first = len(results) - done
            results[first:] = [with_file_facts(_RESOLVERS[type(node)], analysis, node, results[first:])]
    return results[0]


def _advance_with(analysis: Analysis, node: u.With, done: int, results: list[Resolved]) -> None:
    """Names each query as soon as it is resolved, and forgets them all after the main one."""
    if done == 0:
        analysis.common_tables.append({})
    elif done > len(node.queries):
        analysis.common_tables.pop()
    else:
        name, level = node.names[done - 1], analysis.common_tables[-1]
        if analysis.key(name) in level:
            raise error("DUPLICATED_CTE_NAMES", at=node.origin, name=quoted([name]))
        level[analysis.key(name)] = CommonTable(results.pop().plan)
