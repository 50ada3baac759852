"""Removes sorts whose order nothing can see."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.properties import all_deterministic, depends_on_order, is_unique_on
from sparksql.catalyst.optimizer.rules import Context, Descent, Order, descend, rule
from sparksql.catalyst.python import MapPython, PythonGenerate
from sparksql.catalyst.windows import Window


@rule(p.Sort, order=Order.WHOLE_PLAN)
def remove_useless_sorts(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    return descend(_visit(plan, is_seen=True))


def _visit(plan: p.LogicalPlan, is_seen: bool) -> Descent[p.LogicalPlan]:
    if isinstance(plan, p.Sort):
        orders = tuple([order for order in plan.orders if not isinstance(order.child, e.Literal)])
        if not is_seen or not orders or is_unique_on(plan.child, frozenset()):
            return (yield _visit(plan.child, is_seen))
        if len(orders) < len(plan.orders):
            plan = plan.replace(orders=orders)
    if not any(child.kinds & p.Sort.kind for child in plan.children):
        return plan
    is_seen = _sees_order(plan, is_seen)
    children = []
    for child in plan.children:
        children.append((yield _visit(child, is_seen)))
    return plan.with_children(children)


def _sees_order(plan: p.LogicalPlan, is_seen: bool) -> bool:
    """Whether the order of the node's input matters, given whether that of its output does."""
    if isinstance(plan, p.Limit | MapPython | PythonGenerate) or not all_deterministic(plan.expressions):
        return True
    if isinstance(plan, p.Sort):
        return not plan.is_global  # a sort below decides which rows share a partition
    if isinstance(plan, p.Aggregate | Window):
        return depends_on_order(plan)
    # A join keeps no order, but one with a single row stands for a scalar subquery, which does.
    return is_seen and (not isinstance(plan, p.Join) or is_unique_on(plan.right, frozenset()))
