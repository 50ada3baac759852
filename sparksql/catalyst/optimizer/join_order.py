"""Orders joins by their estimated cost."""

from __future__ import annotations

from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.optimizer.join_graph import JoinGraph, starts_graph
from sparksql.catalyst.optimizer.join_search import JoinSearch
from sparksql.catalyst.optimizer.rules import Context, Descent, Order, descend, rule


@rule(p.Join, order=Order.WHOLE_PLAN)
def order_joins(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """Inner joins may run in any order and shape. Semi, anti and left joins move among them, keeping their sides."""
    return ordered(plan, context.estimator)


def ordered(root: p.LogicalPlan, estimator: Estimator) -> p.LogicalPlan:
    return descend(_visit(root, estimator))


def _visit(plan: p.LogicalPlan, estimator: Estimator) -> Descent[p.LogicalPlan]:
    if not plan.kinds & p.Join.kind:
        return plan
    if _has_choices(plan):
        graph = JoinGraph()
        yield graph.add(plan, lambda part: _visit(part, estimator))
        return graph.restored(JoinSearch(graph, estimator).best_plan(), plan.output)
    children = []
    for child in plan.children:
        children.append((yield _visit(child, estimator)))
    return plan.with_children(children)


def _has_choices(plan: p.LogicalPlan) -> bool:
    """A lone join has none: the executor picks its build side."""
    top = plan.child if isinstance(plan, p.Filter) and plan.condition.deterministic else plan
    return isinstance(top, p.Join) and starts_graph(top) and any(map(starts_graph, top.children))
