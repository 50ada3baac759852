"""Turns a lateral join into a plain one, or into operators on its left side."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.optimizer.building import filtered, joined
from sparksql.catalyst.optimizer.decorrelation import Decorrelator
from sparksql.catalyst.optimizer.rules import Context
from sparksql.catalyst.subqueries import LateralJoin


def without_lateral(join: LateralJoin, right: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """`right` is the join's query, with no subquery left in it. The result may have more columns than the join."""
    decorrelator, terms = Decorrelator(join.left, context), e.conjuncts(join.condition)
    chain: list[p.LogicalPlan] = []
    base = right
    while isinstance(base, p.Project | p.Filter | Generate):
        chain.append(base)
        base = base.child
    if base == p.ONE_ROW and join.how is p.JoinType.INNER:
        return filtered(_on_each_row(chain, join.left, decorrelator), terms)
    if base == p.ONE_ROW and not terms and (padding := _keeping_every_row(chain)) is not None:
        return _on_each_row(padding, join.left, decorrelator)
    plan, lifted = decorrelator.lift(right)
    return joined(join.left, plan, join.how, lifted + terms)


def _on_each_row(chain: list[p.LogicalPlan], left: p.LogicalPlan, decorrelator: Decorrelator) -> p.LogicalPlan:
    """Runs operators that start from one empty row on the left side's rows instead."""
    plan = left
    for node in reversed(chain):
        node = node.map_expressions(decorrelator.opened)
        if isinstance(node, p.Project):
            own = {column.id: column for column in plan.output}
            node = p.Project((*left.output, *[own.get(column.id, column) for column in node.columns]), plan)
        plan = node.with_children([plan])
    return plan


def _keeping_every_row(chain: list[p.LogicalPlan]) -> list[p.LogicalPlan] | None:
    """The operators, changed to give NULLs where they gave no row. That takes a generator with only renaming above."""
    for place, node in enumerate(chain):
        if isinstance(node, Generate) and all(isinstance(below, p.Project) for below in chain[place + 1 :]):
            if node.child.output != (node.source,):
                return None
            upper = [*chain[:place], node.replace(outer=True)]
            return [*[each.map_expressions(_nullable) for each in upper], *chain[place + 1 :]]
        if not isinstance(node, p.Project) or not all(isinstance(e.unalias(c), e.Attribute) for c in node.columns):
            break
    return chain if all(isinstance(node, p.Project) for node in chain) else None


def _nullable(column: e.Expression) -> e.Expression:
    return column.rewrite(up=lambda node: node.as_nullable() if isinstance(node, e.Attribute) else node)
