"""Finds the anti joins that are written as `LEFT JOIN ... WHERE key IS NULL`."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.ids import rebound, with_new_ids
from sparksql.catalyst.optimizer.building import defining, filtered, null_like
from sparksql.catalyst.optimizer.properties import rejects_nulls
from sparksql.catalyst.optimizer.rules import Context, Order, rule


@rule(p.Join, order=Order.WHOLE_PLAN)
def find_anti_joins(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """A column that no matching row has a NULL in is NULL just where the join found no match."""
    return plan.rewrite(up=_as_anti_join, needs=p.Filter.kind)


def _as_anti_join(node: p.LogicalPlan) -> p.LogicalPlan:
    match node:
        case p.Filter(condition, p.Join(left, right, p.JoinType.LEFT, e.Expression() as on)) if condition.deterministic:
            terms = e.conjuncts(condition)
        case _:
            return node
    rest = [term for term in terms if not _means_no_match(term, right, on)]
    if len(rest) == len(terms):
        return node
    copy = with_new_ids(right)  # the old ids now stand for the NULLs
    join = p.Join(
        left, copy, p.JoinType.ANTI, rebound(on, {old.id: new for old, new in zip(right.output, copy.output)})
    )
    nulls = [defining(column, null_like(column)) for column in right.output]
    return filtered(p.Project((*left.output, *nulls), join), rest)


def _means_no_match(term: e.Expression, right: p.LogicalPlan, on: e.Expression) -> bool:
    if not isinstance(term, e.IsNull) or term.child not in right.output:
        return False
    return not right.output[right.output.index(term.child)].nullable or rejects_nulls(on, term.references)
