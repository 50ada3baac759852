"""Finds the parts of a plan that compute the same rows, as the uses of one view or WITH query often do."""

from __future__ import annotations

from collections import Counter

from sparksql.catalyst import plans
from sparksql.catalyst.ids import canonical, shapes_of
from sparksql.catalyst.optimizer import Estimator
from sparksql.catalyst.tree import kinds_of
from sparksql.sources.files import FileSource
from sparksql.sources.rereads import Rereads

# Holding a result costs memory and a stage, so it must be far smaller than the work that it saves.
_LEAST_ROWS_READ = 50_000
_LEAST_ROWS_READ_PER_ROW_HELD = 2
_WORTH_HOLDING = kinds_of((plans.Aggregate, plans.Join))
_LEAST_REREAD_ROWS = 500_000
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


def find_rereads(plan: plans.LogicalPlan, estimator: Estimator) -> Rereads | None:
    """None unless the plan scans a large table of files more than once."""
    scans = [scan for scan in plan.find_all(plans.Scan) if isinstance(scan.relation, FileSource)]
    counts = Counter(scan.relation for scan in scans)
    scans = [scan for scan in scans if counts[scan.relation] > 1 and estimator.rows(scan) >= _LEAST_REREAD_ROWS]
    if not scans:
        return None
    repeats = find_repeats(plan, estimator)
    spared = {id(scan) for node in plan.walk() if id(node) in repeats for scan in node.find_all(plans.Scan)}
    return Rereads([scan for scan in scans if id(scan) not in spared])


def _is_worth_holding(plan: plans.LogicalPlan, estimator: Estimator) -> bool:
    # A join's unused columns are dropped by the projection above it, so that is the place to hold its rows.
    if not isinstance(plan, plans.Aggregate | plans.Project) or plan.height > _MOST_HEIGHT:
        return False
    nodes = list(plan.walk())
    read = sum(estimator.rows(node) for node in nodes if not node.children)
    if read < max(_LEAST_ROWS_READ, _LEAST_ROWS_READ_PER_ROW_HELD * estimator.rows(plan)):
        return False
    return all(expression.deterministic for node in nodes for expression in node.expressions)
