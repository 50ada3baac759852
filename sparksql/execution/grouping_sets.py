"""Groups many rows by several sets of keys: once by all the keys, and for each set from the groups of a finer one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.optimizer import Estimator, properties
from sparksql.execution import passing
from sparksql.execution.aggregation import Aggregation, merges_in_any_order
from sparksql.execution.exchange import hold
from sparksql.execution.grouping import plan_grouping
from sparksql.execution.physical import ExecutionContext, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline
from sparksql.execution.steps import Define

_LEAST_ROWS = 100_000  # each set takes two stages
_MOST_SETS = 64
_LEAST_ROWS_PER_GROUP = 3  # for a grouping that is not itself one of the sets


class GroupingSets(NamedTuple):
    finest: p.Aggregate
    keys: list[tuple[e.Expression, ...]]  # for each set, what stands for each key: a literal or a column of `finest`


def grouping_sets(node: p.Aggregate, expand: p.Expand, estimator: Estimator) -> GroupingSets | None:
    """None if each row should be repeated for each set."""
    rows, calls = estimator.rows(expand.child), list(properties.aggregate_calls(node))
    if rows < _LEAST_ROWS or len(expand.projections) > _MOST_SETS or not all(map(merges_in_any_order, calls)):
        return None
    if not properties.all_deterministic([*expand.expressions, *node.expressions]):
        return None
    values = [dict(zip([column.id for column in expand.columns], row)) for row in expand.projections]
    if any(own[column] != values[0][column] for column in e.references_of(calls) for own in values):
        return None
    sets = [tuple([e.substitute(e.unalias(key), own) for key in node.keys]) for own in values]
    labels = [column for column in zip(*sets) if all(isinstance(value, e.Literal) for value in column)]
    varying = [[value for value in keys if not isinstance(value, e.Literal)] for keys in sets]
    sources = {
        value: e.alias(value, key.name) for keys in sets for value, key in zip(keys, node.keys) if value.references
    }
    is_nested = any(isinstance(key.data_type, t.NESTED_TYPES) for key in node.keys)
    if len(set(zip(*labels))) < len(sets) or is_nested or not sources or {*sources} != set().union(*varying):
        return None
    aggregates = [e.Alias(e.substitute(call, values[0]), c.name, c.id) for c, call in zip(node.aggregates, calls)]
    finest = p.Aggregate(tuple(sources.values()), tuple(aggregates), expand.child)
    if all(len(set(own)) < len(sources) for own in varying) and estimator.rows(finest) * _LEAST_ROWS_PER_GROUP > rows:
        return None
    return GroupingSets(finest, [tuple([sources[v].attribute if v in sources else v for v in keys]) for keys in sets])


def plan_grouping_sets(
    node: p.Aggregate, sets: GroupingSets, pipeline: OpenPipeline, context: ExecutionContext, estimator: Estimator
) -> PhysicalPlan:
    aggregation, below = Aggregation.of(sets.finest), estimator.estimate(sets.finest)
    everything = tuple(aggregation.state_keys)
    wanted = [tuple([key for key in everything if key in keys]) for keys in sets.keys]
    groups = {keys: below.groups(map(below.of, keys)) for keys in [everything, *wanted]}
    order = sorted(groups, key=len, reverse=True)
    parents = {
        keys: min((other for other in order[::-1] if {*keys} < {*other}), key=groups.__getitem__) for keys in order[1:]
    }
    uses = [*parents.values(), *wanted]

    states: dict[Sequence[e.Attribute], PhysicalPlan] = {}

    def read(keys: tuple[e.Attribute, ...]) -> OpenPipeline:
        plan = states[keys]
        states[keys] = PhysicalPlan("Reuse", [plan.output], [], plan.output, plan.rdd)  # so that EXPLAIN shows it once
        return OpenPipeline.over(plan, groups[keys])

    for keys in order:
        if keys == everything:
            plan = plan_grouping(aggregation, pipeline, estimator.rows(sets.finest.child), groups[keys], context)
        else:  # with no key at all, an empty input would still give a group
            coarser = aggregation.merger(keys or [e.alias(e.TRUE, "all")])
            plan = plan_grouping(coarser, read(parents[keys]), groups[parents[keys]], groups[keys], context)
        states[keys] = hold(plan) if uses.count(keys) > 1 else plan

    branches = []
    for keys, values in zip(wanted, sets.keys):
        named = tuple([e.Alias(value, key.name, key.id) for key, value in zip(node.keys, values)])
        branches.append(read(keys).then([Define(named)], node.output).close(context))
    return passing.union(branches, node.output)
