"""Expressions that hold a query. The optimizer turns all of them into joins."""

from __future__ import annotations

from sparksql.catalyst.expressions import Attribute, Expression, OuterReference, Unfoldable
from sparksql.catalyst.plans import JoinType, LogicalPlan
from sparksql.catalyst.tree import derived
from sparksql.catalyst.types import BOOLEAN, DataType


class Subquery(Unfoldable):
    """A query inside an expression. It reads the enclosing queries' columns through `OuterReference`s."""

    plan: LogicalPlan

    @derived
    def references(self) -> frozenset[int]:
        return free_columns(self.plan).union(*[child.references for child in self.children])

    @derived
    def deterministic(self) -> bool:
        inside = (expression for node in self.plan.walk() for expression in node.expressions)
        return all(expression.deterministic for expression in (*self.children, *inside))

    @derived
    def can_fail(self) -> bool:
        return True


class ScalarSubquery(Subquery):
    """The one value of a one-column query, or NULL if it has no row."""

    @derived
    def data_type(self) -> DataType:
        return self.plan.output[0].data_type

    @derived
    def nullable(self) -> bool:
        return True


class Exists(Subquery):
    @derived
    def data_type(self) -> DataType:
        return BOOLEAN


class InSubquery(Subquery):
    """Three-valued membership of a row of `operands`, which have the types of the query's columns."""

    operands: tuple[Expression, ...]

    @derived
    def data_type(self) -> DataType:
        return BOOLEAN

    @derived
    def nullable(self) -> bool:
        return any(column.nullable for column in (*self.operands, *self.plan.output))


class LateralJoin(LogicalPlan):
    """An inner or left join with a query that reads the left side's columns."""

    left: LogicalPlan
    right: Subquery
    how: JoinType
    condition: Expression | None = None

    @derived
    def output(self) -> tuple[Attribute, ...]:
        right = self.right.plan.output
        return (*self.left.output, *(map(Attribute.as_nullable, right) if self.how is JoinType.LEFT else right))


def free_columns(plan: LogicalPlan) -> frozenset[int]:
    """The ids of the columns that a plan reads from enclosing queries."""
    free: set[int] = set()
    for node in plan.walk(OuterReference.kind):
        for expression in node.expressions:
            for part in expression.walk(OuterReference.kind):
                if isinstance(part, OuterReference):
                    free.add(part.id)
                elif isinstance(part, Subquery):
                    free |= free_columns(part.plan).difference(*[child.output_ids for child in node.children])
    return frozenset(free)


def seen_from_inside(expression: Expression) -> Expression:
    """An expression of the enclosing query, as a subquery reads it."""
    return expression.rewrite(
        up=lambda node: OuterReference(node.name, node.data_type, node.id) if isinstance(node, Attribute) else node
    )
