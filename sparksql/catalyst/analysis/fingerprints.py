"""Tells whether two expressions are the same but for the order of their operands, as `a + 1` and `1 + a` are."""

from __future__ import annotations

from collections.abc import Hashable

from sparksql.catalyst.expressions import TRUE, And, Call, Comparison, Expression, Or
from sparksql.catalyst.ids import canonical
from sparksql.catalyst.subqueries import Subquery

_COMMUTATIVE_PRIMITIVES = frozenset(
    ("add", "multiply", "decimal_add", "decimal_multiply", "bitwise_and", "bitwise_or", "bitwise_xor")
)
_MOST_MERGED_OPERANDS = 64  # keeps the work on a long sum linear
_MIRRORED = {">": "<", ">=": "<="}


class Fingerprints:
    """Numbers expressions, so that those that are the same get the same number."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._shapes: list[tuple[Hashable, tuple[int, ...]]] = []

    def of(self, expression: Expression) -> int:
        return expression.fold(self._number)

    def of_parts(self, expression: Expression) -> dict[int, int]:
        """The number of each node, by the node's `id`."""
        numbers: dict[int, int] = {}

        def record(node: Expression, operands: list[int]) -> int:
            return numbers.setdefault(id(node), self._number(node, operands))

        expression.fold(record)
        return numbers

    def _number(self, node: Expression, operands: list[int]) -> int:
        operator: Hashable
        if isinstance(node, Comparison):
            operator = _MIRRORED.get(node.operator, node.operator)
            operands = sorted(operands) if operator in ("=", "<=>") else operands
            operands = operands[::-1] if node.operator in _MIRRORED else operands
        elif isinstance(node, And | Or):
            operator = node.kind
            operands = self._merged(operator, operands)
        elif isinstance(node, Call) and node.function.name in _COMMUTATIVE_PRIMITIVES:
            operator = node.function.name, node.data_type, node.options
            operands = self._merged(operator, operands)
        else:
            bare = node.replace(plan=canonical(node.plan)) if isinstance(node, Subquery) else node
            operator = bare.with_children([TRUE] * len(operands))
        shape = operator, tuple(operands)
        if shape not in self._numbers:
            self._numbers[shape] = len(self._shapes)
            self._shapes.append(shape)
        return self._numbers[shape]

    def _merged(self, operator: Hashable, operands: list[int]) -> list[int]:
        merged: list[int] = []
        for operand in operands:
            inner, inner_operands = self._shapes[operand]
            merged += (
                inner_operands if inner == operator and len(inner_operands) < _MOST_MERGED_OPERANDS else (operand,)
            )
        return sorted(merged)
