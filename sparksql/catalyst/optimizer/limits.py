"""Moves limits towards the data."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.properties import KEEPS_LEFT_ROWS, all_deterministic, rank_name
from sparksql.catalyst.optimizer.rules import Context, Order, rule
from sparksql.catalyst.windows import RankLimit, Window

_DECISIVE_ROWS = {p.JoinType.SEMI: 1, p.JoinType.ANTI: 1, p.JoinType.EXISTENCE: 1, p.JoinType.SINGLE: 2}


@rule(p.Join)
def limit_uncorrelated_subqueries(plan: p.Join, context: Context) -> p.LogicalPlan:
    """With no condition, one row tells that there are some, and two that there are too many."""
    if plan.condition is not None or plan.how not in _DECISIVE_ROWS or isinstance(plan.right, p.Limit):
        return plan
    return plan.with_children([plan.left, p.Limit(_DECISIVE_ROWS[plan.how], plan.right)])


@rule(p.Filter)
def limit_ranked_rows(plan: p.Filter, context: Context) -> p.LogicalPlan:
    """Tells a window that only its first ranks are wanted.

    Unsafe if it computes anything else: `count(*)` or `lead` would miss the rows that were left out.
    """
    window = plan.child
    if not isinstance(window, Window) or window.limit is not None or not all_deterministic([plan.condition]):
        return plan
    ranks = {column.id: rank_name(column.child) for column in window.functions}
    if not all(ranks.values()):
        return plan
    limits = [
        RankLimit(ranks[column.id], value - (operator == "<"))
        for term in e.conjuncts(plan.condition)
        if isinstance(term, e.Comparison) and (operator := term.operator) in ("<", "<=", "=", "<=>")
        if isinstance(column := term.left, e.Attribute) and column.id in ranks
        if isinstance(term.right, e.Literal) and isinstance(value := term.right.value, int)
    ]
    return plan.with_children([window.replace(limit=min(limits, key=lambda each: each.most))]) if limits else plan


@rule(p.Limit, order=Order.WHOLE_PLAN)
def push_down_limits(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """A limit sinks below projections, so that it meets a sort and the two run as a top-k.

    It stops at a projection that is not deterministic, whose values may depend on a row's partition.
    """
    return plan.rewrite(down=lambda node: _sink(node) if isinstance(node, p.Limit) else node, needs=p.Limit.kind)


def _sink(limit: p.Limit) -> p.LogicalPlan:
    while isinstance(limit.child, p.Limit):
        limit = _combined(limit, limit.child)
    child = limit.child
    if isinstance(child, p.Project) and all_deterministic(child.columns):
        return child.with_children([limit.with_children([child.child])])
    if limit.count is None:
        return limit
    wanted = limit.offset + limit.count
    match child:
        case p.Scan():
            child = child.replace(limit=wanted)
        case p.Union():
            child = child.with_children([p.Limit(wanted, branch) for branch in child.inputs])
        case p.Join() if child.how in KEEPS_LEFT_ROWS:
            child = child.with_children([p.Limit(wanted, child.left), child.right])
        case p.Join(how=p.JoinType.RIGHT):
            child = child.with_children([child.left, p.Limit(wanted, child.right)])
    return limit.with_children([child])


def _combined(upper: p.Limit, lower: p.Limit) -> p.Limit:
    left_over = None if lower.count is None else max(0, lower.count - upper.offset)
    count = min((count for count in (upper.count, left_over) if count is not None), default=None)
    return p.Limit(count, lower.child, lower.offset + upper.offset)
