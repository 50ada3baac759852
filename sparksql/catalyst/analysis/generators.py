"""Generators in select lists, in LATERAL VIEW and in FROM. Their rows are made first, and then read as columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis import select
from sparksql.catalyst.analysis.calls import call_arguments
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.ordering import resolve_filter
from sparksql.catalyst.analysis.scope import Resolved, Scope, expose, sealed
from sparksql.catalyst.analysis.stars import expand_star
from sparksql.catalyst.analysis.time_windows import with_time_windows
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.expressions import Alias, Attribute, Expression, alias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import Generate, GeneratorCall, generated
from sparksql.catalyst.plans import Filter
from sparksql.catalyst.windows import UnresolvedWindow
from sparksql.errors import error

_READ_ROWS = (u.UnresolvedAttribute, u.FrameColumn, u.Star, UnresolvedWindow)


class _Arguments(Clause):
    allows_routines = False
    nests_generators = True


def _generator_in(analysis: Analysis, item: Expression) -> u.UnresolvedFunction | None:
    call = item.child if isinstance(item, Alias | u.MultiAlias) else item
    return call if isinstance(call, u.UnresolvedFunction) and analysis.functions.is_generator(call.name) else None


def generate(
    analysis: Analysis,
    node: u.UnresolvedFunction,
    source: Resolved,
    names: Sequence[str] | None = None,
    outer: bool = False,
) -> Generate:
    clause = _Arguments(analysis, source.scope, "a generator's arguments")
    terms = [arg if isinstance(arg, Term) else clause.term(arg) for arg in call_arguments(clause, node)]
    site = CallSite(analysis.settings, node.origin, node.distinct, node.filter)
    call = analysis.functions.resolve(node.name, [term.expression for term in terms], site)
    assert isinstance(call, GeneratorCall)
    if names is not None:
        if len(names) != len(call.fields):
            columns = ", ".join(field.name for field in call.fields)
            raise error("UDTF_ALIAS_NUMBER_MISMATCH", at=node.origin, name=node.name, given=len(names), columns=columns)
        call = call.replace(fields=tuple(t.StructField(n, f.dataType, f.nullable) for n, f in zip(names, call.fields)))
    return generated(call.replace(outer=call.outer or outer), expose(source.plan, [call]))


def _with_columns(source: Resolved, plan: Generate, columns: Iterable[Attribute]) -> Resolved:
    scope = source.scope
    return Resolved(plan, Scope((*scope.columns, *columns), scope.lineage, scope.hidden))


def _generated_for(
    analysis: Analysis, item: Expression, call: u.UnresolvedFunction, source: Resolved
) -> tuple[Resolved, Sequence[Attribute]]:
    """Later items can use the new columns, unless the input has one of the same name."""
    names = item.names if isinstance(item, u.MultiAlias) else (item.name,) if isinstance(item, Alias) else None
    plan = generate(analysis, call, source, names)
    taken = {analysis.key(column.name) for column in source.scope.columns}
    rows = _with_columns(source, plan, [column for column in plan.columns if analysis.key(column.name) not in taken])
    rows.scope.starred = source.scope.starred
    return rows, plan.columns


@with_time_windows
def resolve_select(analysis: Analysis, node: u.Select, source: Resolved) -> Resolved:
    calls = [_generator_in(analysis, item) if item.kinds & u.UnresolvedFunction.kind else None for item in node.items]
    if not any(calls):
        return select.resolve_select(analysis, node, source)
    reads_window = any(call is not None and call.contains(UnresolvedWindow) for call in calls)
    if reads_window or node.group_by is not None or any(calls_aggregate(analysis, item) for item in node.items):
        return _over_groups(analysis, node, source)
    items: list[Expression] = []
    for item, call in zip(node.items, calls):
        if call is None:
            items.append(item)
        else:
            source, columns = _generated_for(analysis, item, call, source)
            items += columns
    return select.resolve_select(analysis, node.replace(items=tuple(items)), source)


def calls_aggregate(analysis: Analysis, item: Expression) -> bool:
    windowed = {id(window.call) for window in item.find_all(UnresolvedWindow)}
    calls = [call for call in item.find_all(u.UnresolvedFunction) if id(call) not in windowed]
    return any(analysis.is_aggregate(call.name) for call in calls)


def _over_groups(analysis: Analysis, node: u.Select, source: Resolved) -> Resolved:
    """Computes aggregates and windows first, with the generator's arguments in its place in the select list."""
    found = [(place, call) for place, item in enumerate(node.items) if (call := _generator_in(analysis, item))]
    if len(found) > 1:
        raise error("UNSUPPORTED_GENERATOR.MULTI_GENERATOR", at=found[1][1].origin)
    ((place, call),) = found
    written = [arg.child if isinstance(arg, u.NamedArgument) else arg for arg in call.args]
    constant = [not (arg.contains(*_READ_ROWS) or calls_aggregate(analysis, arg)) for arg in written]
    computed = [alias(arg, "argument") for arg, stays in zip(written, constant) if not stays]
    before, after = node.items[:place], node.items[place + 1 :]
    groups = select.resolve_select(analysis, node.replace(items=(*before, *computed, *after), having=None), source)

    stars = Clause(analysis, source.scope, "the select list")
    start = sum(len(expand_star(stars, item)) if isinstance(item, u.Star) else 1 for item in before)
    columns, stop = groups.scope.columns, start + len(computed)
    results = iter(columns[start:stop])
    call = call.replace(args=tuple([arg if stays else next(results) for arg, stays in zip(written, constant)]))
    rows, new = _generated_for(analysis, node.items[place], call, sealed(groups.plan, source.scope.lineage))
    result = select.resolve_select(analysis, u.Select((*columns[:start], *new, *columns[stop:]), node.child), rows)
    rows.scope.below = groups.scope.below
    return result if node.having is None else resolve_filter(analysis, Filter(node.having, node), result)


@with_time_windows
def resolve_with_columns(analysis: Analysis, node: u.WithColumns, source: Resolved) -> Resolved:
    values, rows = list(node.columns), source
    for place, (name, value) in enumerate(zip(node.names, node.columns)):
        if call := _generator_in(analysis, value):
            plan = generate(analysis, call, rows, [name])
            rows, values[place] = _with_columns(rows, plan, ()), plan.columns[0]
    return select.resolve_with_columns(analysis, node if rows is source else node.replace(columns=tuple(values)), rows)


def resolve_lateral_view(analysis: Analysis, node: u.LateralView, source: Resolved) -> Resolved:
    name = node.call.name
    if not analysis.functions.is_generator(name):
        exists = analysis.functions.has(name) or analysis.routine(name) or analysis.python_function(name)
        raise error("UNSUPPORTED_GENERATOR.NOT_GENERATOR" if exists else "ROUTINE_NOT_FOUND", at=node.origin, name=name)
    plan = generate(analysis, node.call, source, node.names, node.outer)
    plan = plan.replace(columns=tuple([column.replace(qualifier=(node.table,)) for column in plan.columns]))
    return _with_columns(source, plan, plan.columns)
