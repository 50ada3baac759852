"""Finds the parts of a plan that compute the same rows, as the uses of one view or WITH query often do."""

from __future__ import annotations

from collections import Counter

from sparksql.catalyst import plans
from sparksql.catalyst.ids import canonical, shapes_of
from sparksql.catalyst.optimizer import Estimator
from sparksql.catalyst.tree import kinds_of

# Holding a result costs memory and a stage, so it must be far smaller than the work that it saves.
_LEAST_ROWS_READ = 50_000
_LEAST_ROWS_READ_PER_ROW_HELD = 2
_WORTH_HOLDING = kinds_of((plans.Aggregate, plans.Join))
_MOST_HEIGHT = 40  # each comparison walks a whole subtree


def find_repeats(plan: plans.LogicalPlan, estimator: Estimator) -> dict[int, plans.LogicalPlan]:
    """For each subtree that repeats one to its left, by `id`, that first one."""
    shapes = shapes_of(plan)
    if len(set(shapes.values())) == len(shapes):
        return {}
    counts = Counter(shapes.values())
    firsts: dict[object, plans.LogicalPlan] = {}
    repeats, pending = {}, [plan]
    while pending:
        node = pending.pop()
        if counts[shapes[id(node)]] > 1 and node.kinds & _WORTH_HOLDING and _is_worth_holding(node, estimator):
            first = firsts.setdefault((canonical(node), *(column.data_type for column in node.output)), node)
            if first is not node:
                repeats[id(node)] = first
                continue
        pending += node.children[::-1]
    return repeats


def _is_worth_holding(plan: plans.LogicalPlan, estimator: Estimator) -> bool:
    # A join's unused columns are dropped by the projection above it, so that is the place to hold its rows.
    if not isinstance(plan, plans.Aggregate | plans.Project) or plan.height > _MOST_HEIGHT:
        return False
    nodes = list(plan.walk())
    read = sum(estimator.rows(node) for node in nodes if not node.children)
    if read < max(_LEAST_ROWS_READ, _LEAST_ROWS_READ_PER_ROW_HELD * estimator.rows(plan)):
        return False
    return all(expression.deterministic for node in nodes for expression in node.expressions)
