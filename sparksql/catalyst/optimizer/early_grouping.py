"""Aggregates in two levels, so that joins meet groups in the place of rows.

The lower level groups by every column that is read above it, other than by the aggregates. So all rows of one of its
groups would have fared alike up there, and the upper level need only combine their results.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.optimizer import costs, properties
from sparksql.catalyst.optimizer.building import defining
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.optimizer.rules import Context, Order, rule

_LEAST_GAIN = 5e6  # nanoseconds; one more aggregation and shuffle take some of that
_SAFETY_FACTOR = 1.5
_MOST_STEPS = 20
_MOST_SAFE_DIGITS = t.MAX_PRECISION - 1


class _Place(NamedTuple):
    """A subplan that could be grouped, and the way down to it."""

    gain: float
    path: list[tuple[p.LogicalPlan, int]]
    rows: p.LogicalPlan
    keys: tuple[e.Attribute, ...]


@rule(p.Aggregate, order=Order.WHOLE_PLAN)
def group_early(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    def split(node: p.LogicalPlan) -> p.LogicalPlan:
        if not isinstance(node, p.Aggregate) or not node.keys or not node.kinds & p.Join.kind:
            return node
        calls = list(properties.aggregate_calls(node))
        if not all(map(_splits, calls)) or not properties.all_deterministic(node.expressions):
            return node
        return _below_joins(node, calls, context) if not any(map(_may_raise, calls)) else node

    return plan.rewrite(down=split, needs=p.Aggregate.kind)


def _splits(call: e.AggregateCall) -> bool:
    """A sum that is NULL on overflow does not, since the upper level would skip that NULL."""
    name, mode = call.function.name, dict(call.options).get("mode")
    if name == "sum":
        return not call.distinct and (mode is e.Mode.ANSI or call.data_type == t.DOUBLE)
    return not call.distinct and (name == "count" or (name in ("min", "max") and len(call.args) == 1))


def _may_raise(call: e.AggregateCall) -> bool:
    """Below a join it would also meet the rows that the join drops. Most sums are far wider than their terms."""
    if call.function.name != "sum" or call.can_fail:
        return call.can_fail
    if isinstance(call.data_type, t.DecimalType):
        return call.data_type.precision > _MOST_SAFE_DIGITS
    return call.data_type != t.DOUBLE and call.data_type == call.args[0].data_type


def _upper(node: p.Aggregate, parts: Sequence[e.Attribute], child: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """The aggregation, from the lower level's result for each of its calls."""
    combined: list[e.Alias] = []
    results: list[e.NamedExpression] = []
    for column, call, part in zip(node.aggregates, properties.aggregate_calls(node), parts):
        is_count = call.function.name == "count"
        whole = context.aggregate("sum", part) if is_count else call.replace(args=(part,), filter=None)
        combined.append(e.alias(whole, column.name))
        result = combined[-1].attribute
        results.append(defining(column, e.Coalesce((result, call.value_when_empty)) if is_count else result))
    return p.Project((*[key.attribute for key in node.keys], *results), p.Aggregate(node.keys, tuple(combined), child))


def _keys(rows: p.LogicalPlan, read: frozenset[int]) -> tuple[e.Attribute, ...] | None:
    keys = tuple(dict.fromkeys(column for column in rows.output if column.id in read))
    groupable = all(t.is_orderable(key.data_type) and properties.equal_means_identical(key.data_type) for key in keys)
    return keys if keys and groupable else None


def _row_cost(keys: Iterable[e.Expression]) -> float:
    return costs.ACCUMULATE + sum(costs.HASH_TEXT for key in keys if isinstance(key.data_type, t.BYTES_TYPES))


def _gain(rows: p.LogicalPlan, keys: Sequence[e.Attribute], work_above: float, estimator: Estimator) -> float:
    below = estimator.estimate(rows)
    groups = below.groups([below.of(key) for key in keys])
    spent = below.rows * _row_cost(keys) + 2 * groups * costs.NEW_GROUP
    return work_above * (1 - groups / below.rows) - _SAFETY_FACTOR * spent


def _below_joins(node: p.Aggregate, calls: list[e.AggregateCall], context: Context) -> p.LogicalPlan:
    best = max(_places(node, e.references_of(calls), context.estimator), key=lambda place: place.gain, default=None)
    if best is None or best.gain < _LEAST_GAIN:
        return node
    plan: p.LogicalPlan = p.Aggregate(best.keys, tuple([e.alias(call, "part") for call in calls]), best.rows)
    parts = plan.output[len(best.keys) :]
    for parent, side in reversed(best.path):
        if isinstance(parent, p.Project):
            plan = p.Project((*[c for c in parent.columns if c.references <= plan.output_ids], *parts), plan)
        else:
            plan = parent.with_children([plan if at == side else child for at, child in enumerate(parent.children)])
    return _upper(node, parts, plan, context)


def _places(node: p.Aggregate, inputs: frozenset[int], estimator: Estimator) -> Iterable[_Place]:
    """Down through inner joins, to the side that has the aggregates' inputs, or else to the larger one."""
    path: list[tuple[p.LogicalPlan, int]] = []
    rows, read, work = node.child, e.references_of(node.keys), estimator.rows(node.child) * _row_cost(node.keys)
    while len(path) < _MOST_STEPS and properties.all_deterministic(rows.expressions):
        if isinstance(rows, p.Join) and rows.how is p.JoinType.INNER:
            read |= e.references_of(rows.expressions)
        elif isinstance(rows, p.Project):
            read |= e.references_of(column for column in rows.columns if isinstance(column, e.Alias))
        else:
            return
        sides = [side for side, child in enumerate(rows.children) if inputs <= child.output_ids]
        if not sides:
            return
        side = max(sides, key=lambda side: estimator.rows(rows.children[side]))
        path, parent, rows = [*path, (rows, side)], rows, rows.children[side]
        if isinstance(parent, p.Join):
            work += estimator.rows(rows) * costs.PROBE + estimator.rows(parent) * costs.MATCH
            if keys := _keys(rows, read):
                yield _Place(_gain(rows, keys, work, estimator), path, rows, keys)
