"""Turns DISTINCT aggregates into two levels of plain ones."""

from __future__ import annotations

from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.optimizer.building import defining, null_like, only_if, or_when_empty
from sparksql.catalyst.optimizer.properties import aggregate_calls, all_deterministic, is_cheap
from sparksql.catalyst.optimizer.pruning import pruned
from sparksql.catalyst.optimizer.rules import Context, rule
from sparksql.catalyst.types import INT

_IGNORES_REPEATS = frozenset(("min", "max", "bit_and", "bit_or"))
_LEAST_ROWS_READ_AGAIN, _LEAST_SHARE_READ_AGAIN = 1_000_000, 0.25


class _Input(NamedTuple):
    """What a DISTINCT aggregate reads."""

    args: tuple[e.Expression, ...]
    filter: e.Expression | None

    def values(self) -> list[e.Expression]:
        """NULL for rows that the filter drops, so that these cannot raise, and all fall into one group."""
        return [only_if(self.filter or e.TRUE, arg) for arg in self.args]


def _input_of(call: e.AggregateCall) -> _Input | None:
    return _Input(call.args, call.filter) if call.distinct else None


@rule(p.Aggregate, required=True)
def rewrite_distinct_aggregates(plan: p.Aggregate, context: Context) -> p.LogicalPlan:
    """The lower level also groups by the arguments, so the upper one sees each value once."""
    if not any(call.distinct for call in aggregate_calls(plan)):
        return plan
    calls = [
        call.replace(distinct=False) if call.function.name in _IGNORES_REPEATS else call
        for call in aggregate_calls(plan)
    ]
    inputs = [one for one in dict.fromkeys(map(_input_of, calls)) if one is not None]
    if not inputs:
        return plan.replace(aggregates=tuple(map(defining, plan.aggregates, calls)))
    if len(inputs) == 1 and all(call.distinct for call in calls):
        return _with_one_input(plan, calls, inputs[0])
    if _is_cheap_to_read_again(plan, context):
        return _input_by_input(plan, calls, context)
    return _with_many_inputs(plan, calls, inputs, context)


def _with_one_input(plan: p.Aggregate, calls: list[e.AggregateCall], source: _Input) -> p.LogicalPlan:
    values = [e.alias(value, "value") for value in source.values()]
    passes = [e.alias(source.filter, "passes")] if source.filter else []
    lower = p.Aggregate((*plan.keys, *values, *passes), (), plan.child)
    args, where = tuple([value.attribute for value in values]), passes[0].attribute if passes else None
    aggregates = [
        e.Alias(call.replace(args=args, distinct=False, filter=where), column.name, column.id)
        for column, call in zip(plan.aggregates, calls)
    ]
    return p.Aggregate(lower.output[: len(plan.keys)], tuple(aggregates), lower)


def _is_cheap_to_read_again(plan: p.Aggregate, context: Context) -> bool:
    """Whether its rows are a good share of a large table, with little work done to them."""
    source, shared = plan.child, list[e.Expression](plan.keys)
    while isinstance(source, p.Project | p.Filter):
        source, shared = source.child, [*shared, *source.expressions]
    if not isinstance(source, p.Scan) or source.is_steady:  # whose plan must not change once a cache is filled
        return False
    if not (source.relation.is_columnar and all_deterministic(plan.expressions)):
        return False
    least = max(_LEAST_ROWS_READ_AGAIN, _LEAST_SHARE_READ_AGAIN * context.estimator.rows(source))
    return context.estimator.rows(plan.child) >= least and all(is_cheap(e.unalias(each)) for each in shared)


def _input_by_input(plan: p.Aggregate, calls: list[e.AggregateCall], context: Context) -> p.LogicalPlan:
    """One aggregate for each input and one for the plain calls, whose groups are narrower than they would be together.

    Each gives every group, with NULL for the results of the others.
    """
    branches, count = [], len(plan.keys)
    for one in dict.fromkeys(map(_input_of, calls)):
        places = [place for place, call in enumerate(calls) if _input_of(call) == one]
        own = [calls[place] for place in places]
        part = plan.replace(aggregates=tuple([defining(plan.aggregates[place], calls[place]) for place in places]))
        branch = with_new_ids(pruned(part if one is None else _with_one_input(part, own, one)))
        found = dict(zip(places, branch.output[count:]))
        results = [found.get(place) or e.alias(null_like(call), "part") for place, call in enumerate(calls)]
        branches.append(p.Project((*branch.output[:count], *results), branch))
    keys = [key.attribute.replace(id=e.new_id()) for key in plan.keys]
    parts = [e.Attribute("part", call.data_type, True, e.new_id()) for call in calls]
    picked = [e.alias(context.aggregate("first", part, where=e.is_not_null(part)), "part") for part in parts]
    top = p.Aggregate(tuple(keys), tuple(picked), p.Union(tuple(branches), (*keys, *parts)))
    values = [*keys, *(or_when_empty(column.attribute, call) for column, call in zip(picked, calls))]
    return p.Project(tuple(map(defining, (*plan.keys, *plan.aggregates), values)), top)


def _with_many_inputs(
    plan: p.Aggregate, calls: list[e.AggregateCall], inputs: list[_Input], context: Context
) -> p.LogicalPlan:
    """Each row is repeated once per input, under that input's number, and as number 0 for the plain aggregates.

    The plain aggregates finish in the lower level, and the upper one picks their results.
    """
    plain = [call for call in calls if not call.distinct]
    read = e.references_of(plain)
    keys = [e.alias(e.unalias(key), key.name) for key in plan.keys]
    carried = list({column.id: column for column in plan.child.output if column.id in read}.values())
    source = p.Project((*keys, *carried, *_read_by(inputs, plan.child, read)), plan.child)

    shared = [key.attribute for key in keys] + carried
    copies = [column.replace(id=e.new_id()) for column in shared]
    number = e.Attribute("input", INT, True, e.new_id())
    slots = {one: tuple([e.Attribute("value", arg.data_type, True, e.new_id()) for arg in one.args]) for one in inputs}
    all_slots = [slot for own in slots.values() for slot in own]

    def projection(label: e.Expression, filled: dict[e.Attribute, e.Expression]) -> tuple[e.Expression, ...]:
        return (*shared, label, *[filled.get(slot) or null_like(slot) for slot in all_slots])

    def is_number(wanted: int) -> e.Expression:
        return e.Comparison("=", number, e.int_literal(wanted))

    numbers = {one: place for place, one in enumerate(inputs, 1)}
    projections = [projection(e.int_literal(0), {})] if plain else []
    for one, place in numbers.items():
        label = only_if(one.filter or e.TRUE, e.int_literal(place))
        projections.append(projection(label, dict(zip(slots[one], one.values()))))
    expanded = p.Expand(tuple(projections), (*copies, number, *all_slots), source)

    renamed = {column.id: copy for column, copy in zip(shared, copies)}
    finished: list[e.Alias] = []
    upper: list[e.Alias] = []
    results: list[e.NamedExpression] = []
    for column, call in zip(plan.aggregates, calls):
        if call.distinct:
            one = _Input(call.args, call.filter)
            call = call.replace(args=slots[one], distinct=False, filter=is_number(numbers[one]))
            upper.append(e.Alias(call, column.name, column.id))
            results.append(column.attribute)
        else:
            call = call.with_children([e.substitute(child, renamed) for child in call.children])
            finished.append(e.alias(call.replace(filter=e.all_of([is_number(0), *e.conjuncts(call.filter)])), "part"))
            upper.append(e.alias(context.aggregate("first", finished[-1].attribute, where=is_number(0)), column.name))
            results.append(defining(column, or_when_empty(upper[-1].attribute, call)))
    key_copies = copies[: len(keys)]
    lower = p.Aggregate((*key_copies, number, *all_slots), tuple(finished), expanded)
    top = p.Aggregate(tuple(key_copies), tuple(upper), lower)
    return p.Project((*map(defining, plan.keys, key_copies), *results), top)


def _read_by(inputs: list[_Input], child: p.LogicalPlan, excepted: frozenset[int]) -> list[e.Attribute]:
    read = e.references_of(part for one in inputs for part in (*one.args, one.filter or e.TRUE)) - excepted
    return [column for column in child.output if column.id in read]
