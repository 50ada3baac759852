"""Spares a large aggregate the groups that a later join would drop."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.optimizer import costs, properties
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.optimizer.join_order import ordered
from sparksql.catalyst.optimizer.pruning import pruned
from sparksql.catalyst.optimizer.rules import Context, Order, rule
from sparksql.catalyst.optimizer.selectivity import matching
from sparksql.catalyst.plans import JoinType

_LEAST_GAIN = 2e6  # nanoseconds; planning and starting one more join takes some of that
_SAFETY_FACTOR = 2.0  # estimates are rough, and the copy's cost is certain
_MOST_STEPS = 40


class Target(NamedTuple):
    """An aggregate, the way down to it, and the value of its input that becomes a join's key."""

    path: list[tuple[p.LogicalPlan, int]]
    aggregate: p.Aggregate
    key: e.Expression

    @property
    def side(self) -> int:
        return self.path[0][1]

    def with_input(self, rows: p.LogicalPlan) -> Any:
        """The join, with these rows going into the aggregate."""
        plan: p.LogicalPlan = self.aggregate.with_children([rows])
        for parent, side in reversed(self.path):
            plan = parent.with_children([plan if at == side else child for at, child in enumerate(parent.children)])
        return plan


class _Reduction(NamedTuple):
    gain: float
    target: Target
    source: p.LogicalPlan
    term: e.Comparison


@rule(p.Aggregate, order=Order.WHOLE_PLAN)
def reduce_aggregate_inputs(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """Semi-joins the aggregate's input with a copy of a small subplan that holds every key of the join's other side.

    Whole groups are kept or dropped, so those that find a partner come out the same.
    """

    def reduce(node: p.LogicalPlan) -> p.LogicalPlan:
        if not isinstance(node, p.Join) or not node.kinds & p.Aggregate.kind:
            return node
        best = max(_reductions(node, context.estimator), key=lambda found: found.gain, default=None)
        return _reduced(best, context) if best and best.gain >= _LEAST_GAIN else node

    return plan.rewrite(up=reduce, needs=p.Join.kind)


def targets_of(join: p.Join) -> Iterator[tuple[Target, e.ComparisonOperator, e.Attribute]]:
    """Each aggregate whose groups need a partner, with how its key meets which column of the other side."""
    for key in properties.join_keys(join):
        for side in _dropping_sides(join):
            own, other = (key.right, key.left) if side else (key.left, key.right)
            is_plain = isinstance(own, e.Attribute) and isinstance(other, e.Attribute)
            if is_plain and (target := _target([(join, side)], cast(e.Attribute, own))):
                yield target, key.operator, cast(e.Attribute, other)


def _reductions(join: p.Join, estimator: Estimator) -> Iterator[_Reduction]:
    for target, operator, other in targets_of(join):
        for source, column in _sources(join.children[1 - target.side], other):
            term = e.Comparison(operator, target.key, column)
            gain = _gain(target.aggregate, source, term, estimator)
            if gain >= _LEAST_GAIN and properties.is_repeatable(source):
                yield _Reduction(gain, target, source, term)


def _dropping_sides(join: p.Join) -> tuple[int, ...]:
    """The sides whose rows do not matter unless they have a partner."""
    if join.how in (JoinType.INNER, JoinType.SEMI):
        return 0, 1
    return () if join.how is JoinType.FULL else (0,) if join.how is JoinType.RIGHT else (1,)


def _step_down(plan: p.LogicalPlan, column: e.Attribute) -> tuple[int, e.Expression] | None:
    """The input that a column comes from and its value there, if the node makes up no value for it, not even NULL."""
    match plan:
        case p.Project() | p.Aggregate():
            named = plan.columns if isinstance(plan, p.Project) else plan.keys
            return next(((0, e.unalias(own)) for own in named if own.id == column.id), None)
        case p.Filter() | p.Sort():
            return 0, column
        case p.Join() if column.id in plan.left.output_ids:
            return None if plan.how in (JoinType.RIGHT, JoinType.FULL) else (0, column)
        case p.Join(how=JoinType.INNER | JoinType.RIGHT):
            return 1, column
    return None


def _target(path: list[tuple[p.LogicalPlan, int]], column: e.Attribute) -> Target | None:
    while len(path) < _MOST_STEPS:
        plan = path[-1][0].children[path[-1][1]]
        step = _step_down(plan, column) if plan.kinds & p.Aggregate.kind else None
        if step is None or not properties.all_deterministic(plan.expressions):
            return None
        side, value = step
        if isinstance(plan, p.Aggregate):
            return Target(path, plan, value)
        if not isinstance(value, e.Attribute):
            return None
        path, column = [*path, (plan, side)], value
    return None


def _sources(plan: p.LogicalPlan, column: e.Attribute) -> Iterator[tuple[p.LogicalPlan, e.Attribute]]:
    """Subplans with a column that holds every value of this one."""
    pending = [(plan, column)]
    for _ in range(_MOST_STEPS):
        if not pending:
            return
        plan, column = pending.pop()
        if isinstance(plan, p.Filter | p.Join) or not plan.children:
            yield plan, column
        step = _step_down(plan, column)
        if step and isinstance(step[1], e.Attribute):
            pending.append((plan.children[step[0]], step[1]))
        if isinstance(plan, p.Join) and plan.how in (JoinType.INNER, JoinType.SEMI):
            for left, right, _ in properties.join_keys(plan):
                if left == column and isinstance(right, e.Attribute):
                    pending.append((plan.right, right))
                elif right == column and isinstance(left, e.Attribute):
                    pending.append((plan.left, left))


def _gain(aggregate: p.Aggregate, source: p.LogicalPlan, term: e.Comparison, estimator: Estimator) -> float:
    below = estimator.estimate(aggregate.child)
    grouping = below.rows * costs.ACCUMULATE + estimator.rows(aggregate) * (costs.NEW_GROUP + costs.PROBE)
    if grouping < _LEAST_GAIN:
        return 0.0
    kept = matching(below, estimator.estimate(source), [term]).matched
    saved = (1 - kept) * (grouping + _work(aggregate.child, estimator))
    spent = _reading(source, term.right, estimator) + _work(source, estimator) + estimator.rows(source) * costs.BUILD
    return saved - _SAFETY_FACTOR * (spent + below.rows * (costs.PROBE + kept * costs.MATCH))


def _work(plan: p.LogicalPlan, estimator: Estimator) -> float:
    """The cost of its joins and aggregates."""
    work = 0.0
    for node in plan.walk():
        if isinstance(node, p.Join):
            build, probe = sorted(map(estimator.rows, node.children))
            work += build * costs.BUILD + probe * costs.PROBE + estimator.rows(node) * costs.MATCH
        elif isinstance(node, p.Aggregate):
            work += estimator.rows(node.child) * costs.ACCUMULATE + estimator.rows(node) * costs.NEW_GROUP
    return work


def _reading(plan: p.LogicalPlan, key: e.Expression, estimator: Estimator) -> float:
    """The cost of scanning the columns that decide which keys the plan gives."""
    deciding = [node for node in plan.walk() if node.children and not isinstance(node, p.Project)]
    read = e.references_of([key, *[part for node in deciding for part in node.expressions]])
    return sum(
        estimator.rows(leaf) * (costs.READ_TEXT if isinstance(column.data_type, t.BYTES_TYPES) else costs.READ)
        for leaf in plan.find_all(p.Scan)
        for column in leaf.output
        if column.id in read
    )


def _reduced(reduction: _Reduction, context: Context) -> p.LogicalPlan:
    _, target, source, term = reduction
    assert isinstance(term.right, e.Attribute)
    keys = with_new_ids(pruned(p.Project((term.right,), source)))
    rows = p.Join(target.aggregate.child, keys, JoinType.SEMI, term.replace(right=keys.output[0]))
    return target.with_input(ordered(rows, context.estimator) if context.allows("order_joins") else rows)
