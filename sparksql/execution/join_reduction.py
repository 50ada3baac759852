"""Runs the small side of a join first, and spares a large aggregate on the other side the groups that it would drop.

The optimizer does the same where its estimates are sure to gain. Here the side's real keys decide.
"""

from __future__ import annotations

import contextlib

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.optimizer.join_order import ordered
from sparksql.catalyst.optimizer.reduction import Target, targets_of
from sparksql.execution.small_sides import SideTooLarge, SmallSides

_LEAST_GROUPS = 5_000_000
_LEAST_GROUPS_PER_SIDE_ROW = 20
_MOST_KEPT_SHARE = 0.2


def with_reduced_aggregates(plan: p.LogicalPlan, sides: SmallSides) -> p.LogicalPlan:
    def visit(node: p.LogicalPlan) -> p.LogicalPlan:
        if isinstance(node, p.Join) and node.kinds & p.Aggregate.kind:
            for target, operator, key in targets_of(node):
                groups, small = sides.estimator.rows(target.aggregate), node.children[1 - target.side]
                if groups >= _LEAST_GROUPS and sides.takes(small, groups / _LEAST_GROUPS_PER_SIDE_ROW):
                    with contextlib.suppress(SideTooLarge):
                        return _reduced(node, target, e.Comparison(operator, target.key, key), sides)
        return node

    return plan.rewrite(up=visit, needs=p.Join.kind)


def _reduced(join: p.Join, target: Target, term: e.Comparison, sides: SmallSides) -> p.LogicalPlan:
    small, batch = sides.run(join.children[1 - target.side])
    below, place = sides.estimator.estimate(target.aggregate.child), small.output.index(term.right)
    if batch.num_rows <= _MOST_KEPT_SHARE * below.distinct(below.of(target.key)):
        keys = with_new_ids(small.replace(columns=(small.output[place],), ordinals=(place,)))
        rows = p.Join(target.aggregate.child, keys, p.JoinType.SEMI, term.replace(right=keys.output[0]))
        join = target.with_input(ordered(rows, sides.estimator))
    return join.with_children([child if side == target.side else small for side, child in enumerate(join.children)])
