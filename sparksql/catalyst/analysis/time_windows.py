"""`window` and `session_window`. Each row is repeated for its windows first, and the calls then read a column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import Resolved, Scope, expose, sealed
from sparksql.catalyst.analysis.select import resolve_select
from sparksql.catalyst.analysis.windows import projection
from sparksql.catalyst.expressions import (
    Alias,
    Attribute,
    Expression,
    Literal,
    SortOrder,
    alias,
    int_literal,
    new_id,
    unalias,
)
from sparksql.catalyst.generators import GeneratorCall, generated
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.catalyst.windows import FrameBound, UnresolvedWindow, WindowDefinition
from sparksql.errors import error, unsupported

_METADATA = {"window": '{"spark.timeWindow": true}', "session_window": '{"spark.sessionWindow": true}'}
_EARLIER_ROWS = (FrameBound("PRECEDING"), FrameBound("PRECEDING", int_literal(1)))

_Resolver = Callable[[Analysis, Any, Resolved], Resolved]


def _calls(node: LogicalPlan) -> list[u.UnresolvedFunction]:
    return [call for root in node.expressions for call in root.find_all(u.UnresolvedFunction) if call.name in _METADATA]


def with_time_windows(resolve: _Resolver) -> _Resolver:
    """The resolver of a select list or of `withColumns`, for one that may hold such calls."""

    def resolve_over_windows(analysis: Analysis, node: LogicalPlan, source: Resolved) -> Resolved:
        if not (calls := _calls(node)):
            return resolve(analysis, node, source)
        plan, window = _windows(analysis, calls, source)
        if window.name == "session_window" and isinstance(node, u.Select) and node.group_by is not None:
            if node.grouping_sets is not None:
                raise unsupported("session_window with grouping sets", calls[0].origin)
            trial = resolve_select(analysis, _reading(node, window), _above(analysis, plan, window, source))
            assert trial.scope.grouping is not None
            keys = list(map(unalias, trial.scope.grouping.plan().keys))
            others = [key for key in keys if window.id not in key.references]
            if len(others) < len(keys):
                plan, window = _merged(analysis, plan, window, others)
        if isinstance(node, u.Select):
            return resolve(analysis, _reading(node, window), _above(analysis, plan, window, source))
        return resolve(analysis, _reading(node, window), Resolved(plan, source.scope))

    return resolve_over_windows


def _windows(
    analysis: Analysis, calls: Sequence[u.UnresolvedFunction], source: Resolved
) -> tuple[LogicalPlan, Attribute]:
    clause = Clause(analysis, source.scope, "a time window's arguments")
    found = {analysis.call(call.name, *map(clause.resolve, call.args), origin=call.origin) for call in calls}
    if len(found) > 1:
        raise error("INVALID_TIME_WINDOW", at=calls[0].origin, problem="A clause can have only one time window")
    (call,) = found
    assert isinstance(call, GeneratorCall)
    plan = generated(call, expose(source.plan, [call]))
    window = plan.columns[0].replace(metadata=_METADATA[calls[0].name])
    return plan.replace(columns=(window,)), window


def _reading(node: Any, window: Attribute) -> Any:
    def read(part: Expression) -> Expression:
        return window if isinstance(part, u.UnresolvedFunction) and part.name in _METADATA else part

    # `groupBy` lists one object as both key and item, and it must stay one.
    rewritten = {id(root): root.rewrite(down=read, needs=u.UnresolvedFunction.kind) for root in node.expressions}
    return node.map_expressions(lambda root: rewritten[id(root)])


def _above(analysis: Analysis, plan: LogicalPlan, window: Attribute, source: Resolved) -> Resolved:
    """The window's name hides a column of the input, and `*` does not stand for it."""
    others = [column for column in source.scope.columns if analysis.key(column.name) != window.name]
    scope = Scope((*others, window), source.scope.lineage, source.scope.hidden)
    scope.starred = source.scope.starred
    return Resolved(plan, scope)


def _merged(
    analysis: Analysis, plan: LogicalPlan, own: Attribute, keys: Sequence[Expression]
) -> tuple[LogicalPlan, Attribute]:
    """Joins the sessions of a group that touch. A row opens a session if all earlier ones have ended before it."""

    def add(value: Expression) -> Attribute:
        nonlocal plan
        clause = Clause(analysis, sealed(plan).scope, "session_window")
        clause.allows_windows = True
        column = alias(clause.resolve(value), "session_part")
        plan = projection((*plan.output, column), plan)
        return column.attribute

    def call(name: str, *args: Expression) -> Expression:
        return u.UnresolvedFunction(name, args)

    def latest(value: Expression, *definition: Any) -> Expression:
        return UnresolvedWindow(call("max", value), WindowDefinition(*definition))

    plan = expose(plan, keys)
    names = [Literal(name, t.STRING) for name in ("start", "end")]
    start, end = (add(u.UnresolvedExtract(own, name)) for name in names)
    group, by_start = tuple(map(add, keys)), (SortOrder(start, True, True),)
    goes_on = add(call("<=", start, latest(end, group, by_start, _EARLIER_ROWS)))
    first = add(latest(call("if", goes_on, Literal(None, start.data_type), start), group, by_start))
    last = add(latest(end, (*group, first)))
    bounds = analysis.call("named_struct", names[0], first, names[1], last)
    session = Alias(bounds, own.name, new_id(), own.metadata)
    return Project((*plan.output, session), plan), session.attribute
