"""Drops the columns that nothing reads, in one pass from the root."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.optimizer.building import with_output
from sparksql.catalyst.optimizer.properties import has_one_row, matches_at_most_once
from sparksql.catalyst.optimizer.rules import Context, Descent, Order, descend, rule
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.windows import Window

T = TypeVar("T")


@rule(p.Project, p.Aggregate, p.Join, order=Order.WHOLE_PLAN)
def prune_columns(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    return pruned(plan)


@rule(p.Join, order=Order.WHOLE_PLAN)
def narrow_join_inputs(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """Prunes again once joins are in their order, so that no hash table holds a column that is done with."""
    return pruned(plan)


def pruned(plan: p.LogicalPlan) -> p.LogicalPlan:
    return with_output(descend(_prune(plan, plan.output_ids)), plan.output)


def _prune(plan: p.LogicalPlan, needed: frozenset[int]) -> Descent[p.LogicalPlan]:
    """The result gives those of the plan's columns that are `needed`, and maybe more of them."""
    match plan:
        case p.Project():
            columns = tuple([column for column in plan.columns if column.id in needed])
            read = [source for each in plan.aliases if each.id in needed for source in each.references]
            del needed  # or a chain of thousands of wide projections would hold a set for each
            child = yield _prune(plan.child, frozenset(read + [c.id for c in columns if type(c) is e.Attribute]))
            if isinstance(child, p.Project) and not child.aliases:
                child = child.child
            return plan.with_children([child]) if len(columns) == len(plan.columns) else p.Project(columns, child)
        case p.Join():
            return (yield from _prune_join(plan, needed))
        case p.Scan():
            places = _places(plan.columns, needed | e.references_of(plan.filters))
            if len(places) == len(plan.columns):
                return plan
            return plan.replace(columns=_at(plan.columns, places), ordinals=_at(plan.ordinals, places))
        case p.Aggregate():
            aggregates = tuple([column for column in plan.aggregates if column.id in needed])
            if not aggregates and not plan.keys:
                return p.ONE_ROW
            child = yield _prune(plan.child, e.references_of((*plan.keys, *aggregates)))
            if len(aggregates) == len(plan.aggregates):
                return plan.with_children([child])
            return p.Aggregate(plan.keys, aggregates, child)
        case p.Values():
            places = _places(plan.columns, needed)
            if len(places) == len(plan.columns):
                return plan
            return p.Values(_at(plan.columns, places), tuple([_at(row, places) for row in plan.rows]))
        case p.Expand():
            places = _places(plan.columns, needed)
            projections = tuple([_at(projection, places) for projection in plan.projections])
            child = yield _prune(plan.child, frozenset().union(*map(e.references_of, projections)))
            return p.Expand(projections, _at(plan.columns, places), child)
        case Generate():
            places, needed = _places(plan.columns, needed), needed | plan.source.references
            child = _narrowed((yield _prune(plan.child, needed)), needed)
            return plan.replace(columns=_at(plan.columns, places), parts=_at(plan.parts, places), child=child)
        case Window():
            functions = tuple([column for column in plan.functions if column.id in needed])
            if not functions:
                return (yield _prune(plan.child, needed))
            needed |= e.references_of((*functions, *plan.keys, *plan.orders))
            return plan.replace(functions=functions, child=_narrowed((yield _prune(plan.child, needed)), needed))
        case p.Union():
            places, inputs = _places(plan.columns, needed), []
            for child in plan.inputs:
                wanted = _at(child.output, places)
                inputs.append(with_output((yield _prune(child, e.references_of(wanted))), wanted))
            if len(places) == len(plan.columns):
                return plan.with_children(inputs)
            return p.Union(tuple(inputs), _at(plan.columns, places))
        case p.Filter() | p.Limit() | p.Sort() | p.Repartition() | JoinHint():
            needed |= e.references_of(plan.expressions)
            child = yield _prune(plan.child, needed)
            return plan.with_children([_narrowed(child, needed) if isinstance(plan, p.Sort | p.Repartition) else child])
    children = []
    for child in plan.children:
        children.append((yield _prune(child, child.output_ids)))
    return plan.with_children(children)


def _prune_join(join: p.Join, needed: frozenset[int]) -> Descent[p.LogicalPlan]:
    added = join.mark.references if join.mark else join.right.output_ids
    if needed.isdisjoint(added) and _gives_each_left_row_once(join):
        return (yield _prune(join.left, needed))
    if join.condition is not None:
        needed |= join.condition.references
    left = yield _prune(join.left, needed)
    right = yield _prune(join.right, needed)
    return join.with_children([_narrowed(left, needed), _narrowed(right, needed)])


def _gives_each_left_row_once(join: p.Join) -> bool:
    """A single join may raise instead, but Spark does not run a subquery whose value is unused either."""
    if join.how is JoinType.LEFT:
        return matches_at_most_once(join.right, e.conjuncts(join.condition))
    if join.how is JoinType.INNER:
        return join.condition is None and has_one_row(join.right)
    return join.how in (JoinType.EXISTENCE, JoinType.SINGLE)


def _narrowed(plan: p.LogicalPlan, needed: frozenset[int]) -> p.LogicalPlan:
    """For the input of an operator that stores rows."""
    if plan.output_ids <= needed:
        return plan
    return p.Project(tuple([column for column in plan.output if column.id in needed]), plan)


def _places(columns: Sequence[e.Attribute], needed: frozenset[int]) -> list[int]:
    return [place for place, column in enumerate(columns) if column.id in needed]


def _at(items: Sequence[T], places: list[int]) -> tuple[T, ...]:
    return tuple([items[place] for place in places])
