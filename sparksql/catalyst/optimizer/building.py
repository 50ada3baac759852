"""Small plans that many rules build."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p


def filtered(plan: p.LogicalPlan, terms: Sequence[e.Expression]) -> p.LogicalPlan:
    return p.Filter(e.all_of(terms), plan) if terms else plan


def joined(
    left: p.LogicalPlan,
    right: p.LogicalPlan,
    how: p.JoinType,
    terms: Sequence[e.Expression] = (),
    mark: e.Attribute | None = None,
) -> p.Join:
    return p.Join(left, right, how, e.all_of(terms) if terms else None, mark)


def with_output(plan: p.LogicalPlan, columns: Sequence[e.Attribute]) -> p.LogicalPlan:
    """The plan, giving just these of its columns, in this order."""
    if [column.id for column in plan.output] == [column.id for column in columns]:
        return plan
    own = {column.id: column for column in plan.output}
    return p.Project(tuple([own[column.id] for column in columns]), plan)


def defining(column: e.NamedExpression, value: e.Expression) -> e.NamedExpression:
    """The column, under its own id, computed in another way."""
    if isinstance(value, e.Attribute) and value.id == column.id:
        return value
    return e.Alias(value, column.name, column.id)


def empty_like(plan: p.LogicalPlan) -> p.LogicalPlan:
    return p.Values(plan.output, ())


def null_like(expression: e.Expression) -> e.Literal:
    return e.Literal(None, expression.data_type)


def only_if(condition: e.Expression, value: e.Expression) -> e.Expression:
    """The value where the condition holds, and NULL elsewhere."""
    return value if condition is e.TRUE else e.CaseWhen((condition,), (value,), null_like(value))


def or_when_empty(column: e.Attribute, call: e.AggregateCall) -> e.Expression:
    """An aggregate's result, from a column that is NULL where the aggregate saw no rows."""
    return column.as_nullable() if call.nullable else e.Coalesce((column.as_nullable(), call.value_when_empty))
