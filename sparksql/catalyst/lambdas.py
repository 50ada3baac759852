"""Lambdas, which stand only among the arguments of a `Call`. Their variables are no columns, and so no `references`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from sparksql.catalyst.expressions import Expression, Literal, Unfoldable, new_id
from sparksql.catalyst.tree import derived
from sparksql.catalyst.types import DataType
from sparksql.catalyst.unresolved import UnresolvedExpression
from sparksql.errors import PySparkException, error

Slot: TypeAlias = tuple[DataType, bool]  # a parameter's type, and whether it may be NULL


class UnresolvedLambda(UnresolvedExpression):
    names: tuple[str, ...]
    body: Expression


class OpenLambda(UnresolvedExpression):
    """A lambda as its function receives it. `close` resolves it, once the function knows the parameters' types."""

    count: int
    close: Callable[[Sequence[Slot]], Any]

    @property
    def data_type(self) -> DataType:
        raise self.misplaced()

    def misplaced(self) -> PySparkException:
        return error("INVALID_LAMBDA_FUNCTION_CALL.PARAMETER_DOES_NOT_ACCEPT_LAMBDA_FUNCTION", at=self.origin)


class LambdaVariable(Unfoldable):
    """The parameter at `position` of the nearest lambda around it that has this `level`."""

    name: str
    data_type: DataType
    declared_nullable: bool
    level: int
    position: int

    @derived
    def nullable(self) -> bool:
        return self.declared_nullable

    def _identity(self) -> tuple[Any, ...]:
        return self.level, self.position, self.data_type, self.declared_nullable


class Lambda(Expression):
    """Its `level` is above those of the lambdas written inside it, so lambdas that differ only in names are equal."""

    body: Expression
    level: int

    @derived
    def data_type(self) -> DataType:
        return self.body.data_type

    @derived
    def nullable(self) -> bool:
        return False

    @derived
    def foldable(self) -> bool:
        def filled(node: Expression) -> Expression:
            is_own = isinstance(node, LambdaVariable) and node.level == self.level
            return Literal(None, node.data_type) if is_own else node

        return not self.references and self.body.rewrite(up=filled, needs=LambdaVariable.kind).foldable


def new_variables(names: Sequence[str], slots: Sequence[Slot]) -> list[LambdaVariable]:
    """Until `lambda_of` binds them, their level is one that no other variable has."""
    level = -new_id()
    return [LambdaVariable(name, *slot, level, place) for place, (name, slot) in enumerate(zip(names, slots))]


def lambda_of(variables: Sequence[LambdaVariable], body: Expression) -> Lambda:
    level = 1 + max([inner.level for inner in body.find_all(Lambda)], default=0)
    bound = {variable: variable.replace(level=level) for variable in variables}

    def bind(node: Expression) -> Expression:
        return bound.get(node, node) if isinstance(node, LambdaVariable) else node

    return Lambda(body.rewrite(up=bind, needs=LambdaVariable.kind), level)


def free_variables(node: Expression, below: list[frozenset[LambdaVariable]]) -> frozenset[LambdaVariable]:
    """For `fold`: the variables that an expression reads but does not bind."""
    if isinstance(node, LambdaVariable):
        return frozenset((node,))
    if isinstance(node, Lambda):
        return frozenset([variable for variable in below[0] if variable.level != node.level])
    return frozenset().union(*below)
