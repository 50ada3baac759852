"""Rules for plans that are known to give no rows."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.optimizer.building import defining, empty_like, null_like
from sparksql.catalyst.optimizer.rules import Context, rule
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.windows import Window

_NEEDS_RIGHT_ROWS = (JoinType.INNER, JoinType.SEMI, JoinType.RIGHT)


def _is_empty(plan: p.LogicalPlan) -> bool:
    return isinstance(plan, p.Values) and not plan.rows


@rule(p.Filter)
def remove_constant_filters(plan: p.Filter, context: Context) -> p.LogicalPlan:
    if any(isinstance(term, e.Literal) and not term.value for term in e.conjuncts(plan.condition)):
        return empty_like(plan)
    return plan.child if isinstance(plan.condition, e.Literal) else plan


@rule(p.Project, p.Filter, p.Aggregate, p.Expand, p.Sort, p.Limit, p.Join, p.Union, Generate, JoinHint, Window)
def propagate_empty_relations(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """An aggregate with no keys gives a row even so. A repartition stays too: its partitions can be counted."""
    if isinstance(plan, p.Limit) and plan.count == 0:
        return empty_like(plan)
    if not plan.kinds & p.Values.kind or not any(map(_is_empty, plan.children)):
        return plan
    match plan:
        case p.Aggregate(keys=()):
            return plan
        case p.Union():
            inputs = tuple([child for child in plan.inputs if not _is_empty(child)])
            if len(inputs) == 1:
                return p.Project(tuple(map(defining, plan.columns, inputs[0].output)), inputs[0])
            return p.Union(inputs, plan.columns) if inputs else empty_like(plan)
        case p.Join() if not _is_empty(plan.left) and plan.how not in _NEEDS_RIGHT_ROWS:
            return _without_matches(plan, plan.left)
        case p.Join(how=JoinType.RIGHT | JoinType.FULL) if not _is_empty(plan.right):
            return _without_matches(plan, plan.right)
    return empty_like(plan)


def _without_matches(join: p.Join, side: p.LogicalPlan) -> p.LogicalPlan:
    columns = [
        column if column.id in side.output_ids else defining(column, e.FALSE if join.mark else null_like(column))
        for column in join.output
    ]
    return p.Project(tuple(columns), side)
