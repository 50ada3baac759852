"""Copies of plans under other column ids."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from sparksql.catalyst.expressions import Alias, Attribute, Expression, Literal, OuterReference, new_id
from sparksql.catalyst.plans import Filter, LogicalPlan, Scan, SubqueryAlias
from sparksql.catalyst.subqueries import Subquery, free_columns
from sparksql.catalyst.tree import kinds_of

E = TypeVar("E", bound=Expression)

_HOLDS_AN_ID = kinds_of((Alias, Attribute, OuterReference, Subquery))
_ORIGINAL, _CANONICAL = "_original", "_canonical"  # kept on plans, as derived properties are


class _Renumbering(dict[int, int]):
    def __init__(self, plan: LogicalPlan, next_id: Callable[[], int], keep_names: bool) -> None:
        super().__init__({outer: outer for outer in free_columns(plan)})
        self._next_id, self._keep_names = next_id, keep_names
        self._columns: dict[int, Attribute] = {}  # by the identity of the original, which operators pass on
        self.node_count = 0

    def __missing__(self, old: int) -> int:
        self[old] = self._next_id()
        return self[old]

    def plan(self, plan: LogicalPlan) -> LogicalPlan:
        return plan.rewrite(up=self._plan_node)

    def _plan_node(self, node: LogicalPlan) -> LogicalPlan:
        self.node_count += 1
        if isinstance(node, SubqueryAlias) and not self._keep_names:
            return node.child
        return node.with_foreign(
            [self._column(root) if type(root) is Attribute else self._expression(root) for root in node.foreign]
        )

    def _column(self, old: Attribute) -> Attribute:
        new = self._columns.get(id(old))
        if new is None:
            new = Attribute(old.name, old.data_type, old.declared_nullable, self[old.id], old.qualifier, old.metadata)
            self._columns[id(old)] = new
        return new

    def _expression(self, root: Expression) -> Expression:
        return root.rewrite(up=self._expression_node, needs=_HOLDS_AN_ID)

    def _expression_node(self, node: Expression) -> Expression:
        if isinstance(node, Attribute):
            return self._column(node)
        if isinstance(node, Alias):
            name, metadata = (node.name, node.metadata) if self._keep_names else ("", None)
            return Alias(node.child, name, self[node.id], metadata, origin=node.origin)
        if isinstance(node, OuterReference):
            return node.replace(id=self[node.id])
        return node.replace(plan=self.plan(node.plan)) if isinstance(node, Subquery) else node


class Copy(NamedTuple):
    plan: LogicalPlan
    ids: Mapping[int, int]  # the new id for each old one
    node_count: int


def renewed(plan: LogicalPlan) -> Copy:
    """`with_new_ids`, with an account of what was copied."""
    renumbering = _Renumbering(plan, new_id, keep_names=True)
    copy = renumbering.plan(plan)
    if copy is not plan:
        vars(unaliased(copy))[_ORIGINAL] = _original(plan)
    return Copy(copy, dict(renumbering), renumbering.node_count)


def unaliased(plan: LogicalPlan) -> LogicalPlan:
    while isinstance(plan, SubqueryAlias):
        plan = plan.child
    return plan


def _original(plan: LogicalPlan) -> LogicalPlan:
    plan = unaliased(plan)
    return getattr(plan, _ORIGINAL, plan)


def with_new_ids(plan: LogicalPlan) -> LogicalPlan:
    """A copy of an analyzed plan that can stand beside it. Its output lines up with the original's by position."""
    return renewed(plan).plan


def canonical(plan: LogicalPlan) -> LogicalPlan:
    """A key that is equal for plans that differ only in ids, aliases and qualifiers. Copies share their original's."""
    plan = _original(plan)
    known: LogicalPlan | None = getattr(plan, _CANONICAL, None)
    if known is None:
        renumbering = _Renumbering(plan, iter(range(-1, -(1 << 62), -1)).__next__, keep_names=False)
        known = vars(plan)[_CANONICAL] = renumbering.plan(plan)
    return known


def shapes_of(plan: LogicalPlan) -> dict[int, int]:
    """For each node, by `id`, a number that is the same for plans with the same canonical form."""
    shapes: dict[int, int] = {}

    def combine(node: LogicalPlan, children: list[int]) -> int:
        if isinstance(node, SubqueryAlias):
            shape = children[0]
        elif isinstance(node, Scan):
            shape = hash((node.relation, node.ordinals))
        elif isinstance(node, Filter):  # branches of a query often differ only in the constants that they test
            shape = hash((*node.condition.find_all(Literal), *children))
        else:
            shape = hash((node.kind, len(node.foreign), *children))
        shapes[id(node)] = shape
        return shape

    plan.fold(combine)
    return shapes


def rebound(expression: E, columns: Mapping[int, Attribute]) -> E:
    """Makes an expression read other columns, also from inside its subqueries."""

    def rebind(node: Expression) -> Expression:
        if isinstance(node, Attribute):
            return columns.get(node.id, node)
        if isinstance(node, OuterReference) and node.id in columns:
            return node.replace(id=columns[node.id].id)
        if isinstance(node, Subquery):
            return node.replace(plan=node.plan.rewrite(up=rebind_plan, needs=OuterReference.kind))
        return node

    def rebind_plan(node: LogicalPlan) -> LogicalPlan:
        return node.map_expressions(lambda root: root.rewrite(up=rebind, needs=OuterReference.kind))

    return expression.rewrite(up=rebind, needs=_HOLDS_AN_ID)
