"""The `Observed` nodes of a plan, which change no row."""

from __future__ import annotations

from collections.abc import Callable

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.plans import LogicalPlan, Observed
from sparksql.catalyst.subqueries import Subquery


def unobserved(plan: LogicalPlan, measures: list[Callable[[], None]]) -> LogicalPlan:
    """The plan without those nodes, whose `measure`s are added to the list."""

    def in_expression(node: Expression) -> Expression:
        return node.replace(plan=unobserved(node.plan, measures)) if isinstance(node, Subquery) else node

    def in_plan(node: LogicalPlan) -> LogicalPlan:
        if isinstance(node, Observed):
            measures.append(node.measure)
            return node.child
        return node.map_expressions(lambda root: root.rewrite(up=in_expression, needs=Observed.kind))

    return plan.rewrite(up=in_plan, needs=Observed.kind)
