"""Other forms of a subquery that give the same answer to what is asked of it. They rid it of a correlated LIMIT."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.optimizer.building import filtered, with_output
from sparksql.catalyst.optimizer.properties import all_deterministic, definitions, is_unique_on
from sparksql.catalyst.optimizer.rules import Context
from sparksql.catalyst.types import INT, LONG
from sparksql.catalyst.windows import Framed, Window, WindowCall, WindowFrame

_MOST_INLINED_HEIGHT = 8


def for_existence(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """A plan that has rows just when this one does."""
    while True:
        match plan:
            case p.Limit(count, child, offset) if offset and count != 0 and plan.kinds & e.OuterReference.kind:
                rows = e.alias(context.aggregate("count", e.int_literal(1)), "rows")
                enough = e.Comparison(">", rows.attribute, e.Literal(offset, LONG))
                return p.Filter(enough, p.Aggregate((), (rows,), child))
            case p.Limit(count, _, 0) if count != 0:
                plan = plan.child
            case p.Project() | p.Sort() | p.Repartition() | p.Aggregate(keys=(_, *_)):
                plan = plan.child
            case _:
                return plan


def for_value(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """A plan with the same value as a scalar subquery. A correlated `ORDER BY ... LIMIT 1` becomes an aggregate."""
    if not isinstance(plan, p.Limit) or (plan.count, plan.offset) != (1, 0) or not plan.kinds & e.OuterReference.kind:
        return plan
    rows, value = plan.child, plan.output[0]
    if is_unique_on(rows, frozenset()):
        return rows
    chosen: e.Expression = value
    while isinstance(rows, p.Project) and all_deterministic(rows.columns) and chosen.height < _MOST_INLINED_HEIGHT:
        chosen = e.substitute(chosen, definitions(rows.columns))
        rows = rows.child
    if isinstance(rows, p.Sort):
        first = context.aggregate("min_by", chosen, context.functions.rank(rows.orders))
        return p.Aggregate((), (e.alias(first, value.name),), rows.child)
    if rows.kinds & p.Sort.kind:  # an order further down may still show
        return plan
    return p.Aggregate((), (e.alias(context.aggregate("first", value), value.name),), plan.child)


def numbered(limit: p.Limit, context: Context) -> p.LogicalPlan | None:
    """A limit as a filter on `row_number`, which can count per outer row. None if the order that it sees is hidden."""
    projections, rows = [], limit.child
    while isinstance(rows, p.Project):
        projections.append(rows)
        rows = rows.child
    orders, rows = (rows.orders, rows.child) if isinstance(rows, p.Sort) and rows.is_global else ((), rows)
    if not orders and rows.kinds & p.Sort.kind:
        return None
    call = context.functions.resolve("row_number", (), CallSite(context.settings))
    assert isinstance(call, WindowCall)
    number = e.alias(Framed(call, WindowFrame(False, None, 0)), "row_number")
    terms = [e.Comparison(">", number.attribute, e.Literal(limit.offset, INT))]
    if limit.count is not None:
        terms.append(e.Comparison("<=", number.attribute, e.Literal(limit.offset + limit.count, INT)))
    plan = with_output(filtered(Window((number,), (), orders, rows), terms), rows.output)
    for projection in reversed(projections):
        plan = projection.with_children([plan])
    return plan
