"""Tells a recursive query how many rows are wanted of it."""

from __future__ import annotations

from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.rules import Context, Descent, Order, descend, rule
from sparksql.catalyst.recursion import Recursion


@rule(Recursion, order=Order.WHOLE_PLAN, required=True)
def limit_recursions(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """Required, since a LIMIT may be all that ends a recursion."""
    return descend(_visit(plan, None, limits_rows=True))


def _visit(plan: p.LogicalPlan, wanted: int | None, limits_rows: bool) -> Descent[p.LogicalPlan]:
    if not plan.kinds & Recursion.kind:
        return plan
    if isinstance(plan, Recursion):
        plan = plan.replace(wanted=wanted, limits_rows=limits_rows and wanted is None)
        wanted, limits_rows = None, True
    elif isinstance(plan, p.Limit):
        counts = [count + plan.offset for count in (wanted, plan.count) if count is not None]
        wanted, limits_rows = min(counts, default=None), limits_rows and (plan.count, plan.offset) != (None, 0)
    elif not isinstance(plan, p.Project | p.Union | p.SubqueryAlias):
        wanted = None
    children = []
    for child in plan.children:
        children.append((yield _visit(child, wanted, limits_rows)))
    return plan.with_children(children)
