"""Rules that merge neighbouring operators, or remove those that do nothing."""

from __future__ import annotations

from collections import Counter

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.lambdas import Lambda
from sparksql.catalyst.optimizer.building import defining
from sparksql.catalyst.optimizer.properties import definitions, equal_means_identical, is_trivial, is_unique_on
from sparksql.catalyst.optimizer.rules import Context, Order, rule

_MOST_MERGED_HEIGHT = 24


@rule(p.SubqueryAlias, required=True)
def remove_table_aliases(plan: p.SubqueryAlias, context: Context) -> p.LogicalPlan:
    return plan.child


@rule(p.Project)
def remove_idle_projections(plan: p.Project, context: Context) -> p.LogicalPlan:
    given = plan.child.output
    is_idle = len(given) == len(plan.columns) and all(
        isinstance(column, e.Attribute) and column.id == source.id for column, source in zip(plan.columns, given)
    )
    return plan.child if is_idle else plan


@rule(p.Filter)
def merge_filters(plan: p.Filter, context: Context) -> p.LogicalPlan:
    lower = plan.child
    if not isinstance(lower, p.Filter) or not (plan.condition.deterministic and lower.condition.deterministic):
        return plan
    return p.Filter(e.And((*e.conjuncts(lower.condition), *e.conjuncts(plan.condition))), lower.child)


@rule(p.Project, order=Order.TOP_DOWN | Order.BOTTOM_UP)
def merge_projections(plan: p.Project, context: Context) -> p.LogicalPlan:
    """Nothing is computed twice afterwards, so expressions grow only by what the lower projections held."""
    child = plan.child
    if not isinstance(child, p.Project):
        return plan
    columns = list(plan.columns)
    readers: dict[int, set[int]] = {}  # for each input, the places of the columns that read it
    changed: dict[int, e.NamedExpression] | None = dict(enumerate(columns))
    while changed is not None:
        for place, column in changed.items():
            columns[place] = column
            for source in column.references:
                readers.setdefault(source, set()).add(place)
        if not isinstance(child, p.Project):
            break
        places = sorted({place for alias in child.aliases for place in readers.get(alias.id, ())})
        if (changed := _inlined(columns, places, child, context)) is not None:
            child = child.child
    return plan if child is plan.child else p.Project(tuple(columns), child)


def _inlined(
    columns: list[e.NamedExpression], places: list[int], lower: p.Project, context: Context
) -> dict[int, e.NamedExpression] | None:
    """The columns at `places`, which read what `lower` computes, in terms of its input."""
    defined = definitions(lower.aliases)
    new_ids = frozenset(defined)
    uses = Counter(source.id for place in places for source in columns[place].find_all(e.Attribute))
    uses.update(read for place in places for body in columns[place].find_all(Lambda) for read in body.references)
    if any(uses[column] > 1 and not is_trivial(value) for column, value in defined.items()):
        return None
    merged = {}
    for place in places:
        value = e.unalias(columns[place])
        inlined = e.substitute(value, defined)
        if not isinstance(value, e.Attribute):
            # A random value must be drawn for every row, not only for those that take a branch.
            if not all(defined[source].deterministic for source in value.references & new_ids):
                return None
            if inlined.height > max(_MOST_MERGED_HEIGHT, value.height):
                return None
        if any(isinstance(defined[source], e.Literal) for source in value.references & new_ids):
            inlined = context.simplify(inlined)
        merged[place] = defining(columns[place], inlined)
    return merged


@rule(p.Aggregate)
def remove_idle_grouping(plan: p.Aggregate, context: Context) -> p.LogicalPlan:
    """DISTINCT over rows that are distinct already. Grouping by floats also turns -0.0 into 0.0, so it stays."""
    if plan.aggregates or not plan.keys or not all(equal_means_identical(key.data_type) for key in plan.keys):
        return plan
    ids = {key.id for key in map(e.unalias, plan.keys) if isinstance(key, e.Attribute)}
    return p.Project(plan.keys, plan.child) if is_unique_on(plan.child, ids) else plan


@rule(p.Union, order=Order.WHOLE_PLAN)
def flatten_unions(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """Makes one union of a chain. Below a DISTINCT, the chain's own DISTINCTs go too."""

    def flatten(node: p.LogicalPlan) -> p.LogicalPlan:
        if union := _union_made_distinct(node):
            return node.with_children([_flattened(union, is_distinct=True)])
        return _flattened(node, is_distinct=False) if isinstance(node, p.Union) else node

    return plan.rewrite(down=flatten, needs=p.Union.kind)


def _union_made_distinct(plan: p.LogicalPlan) -> p.Union | None:
    match plan:
        case p.Aggregate(keys, (), p.Union() as union) if tuple(map(e.unalias, keys)) == union.columns:
            return union if keys else None
    return None


def _flattened(union: p.Union, is_distinct: bool) -> p.Union:
    inputs, pending = [], list(union.inputs[::-1])
    while pending:
        child = pending.pop()
        child = (is_distinct and _union_made_distinct(child)) or child
        if isinstance(child, p.Union):
            pending += child.inputs[::-1]
        else:
            inputs.append(child)
    return union.with_children(inputs) if len(inputs) == len(union.inputs) else p.Union(tuple(inputs), union.columns)
