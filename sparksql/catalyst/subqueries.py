"""Expressions that hold a query. The optimizer turns all of them into joins."""

from __future__ import annotations

from sparksql.catalyst.expressions import Expression, OuterReference, Unfoldable
from sparksql.catalyst.plans import LogicalPlan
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
