"""Hash aggregation.

A *state* batch holds the keys of some groups and the fields of their accumulators. Merging states is an aggregation
too, so the same batches cross a shuffle and spill. A partial aggregation hands its state on when its table is large or
memory is short; a finishing one then sets it aside by hash, and merges each part in the end.

A partial aggregation that merges few rows passes them on instead, as keys and arguments. Such a batch is told from a
state batch by its number of columns, and the finishing aggregation takes in both.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans
from sparksql.catalyst import types as t
from sparksql.codegen.cells import Field
from sparksql.codegen.group_table import Accumulate, GroupLoop, GroupTable
from sparksql.codegen.invocation import BuildSide
from sparksql.codegen.loop import LoopBuilder
from sparksql.codegen.output import OutputLoop, OutputRun
from sparksql.core.task import TaskContext
from sparksql.execution.batches import merge_small, split_large
from sparksql.execution.exchange import MOST_SPILL_ROUNDS, SPILL_BUCKETS, HashPartitioner, spill
from sparksql.execution.group_filling import Bypass, GroupFilling
from sparksql.execution.meters import Meter
from sparksql.execution.payloads import Payload, Payloads
from sparksql.execution.physical import Batches
from sparksql.execution.steps import as_column, hashable, runs_in_a_loop
from sparksql.functions.entries import PRIMITIVES
from sparksql.functions.ordering import as_group_key
from sparksql.lazy import cached_property

_SEES_ORDER = ("first", "last", "collect_list")


class _Aggregate(NamedTuple):
    call: e.AggregateCall
    fields: list[Field]
    state: list[e.Attribute]  # the first is the result

    @property
    def collects(self) -> bool:
        return self.call.function.name == "collect_list"

    @property
    def by_reference(self) -> bool:
        """Its first argument stays outside the loop, which sees only that value's number."""
        return isinstance(self.call.data_type, t.NESTED_TYPES)


def _aggregate(result: e.Attribute, call: e.AggregateCall) -> _Aggregate:
    if call.function.name in ("min", "max") and isinstance(call.args[-1].data_type, t.NESTED_TYPES):
        call = call.replace(args=(call.args[0], hashable(call.args[-1])))
    accumulator = PRIMITIVES[call.function.name].emitter
    fields = accumulator.fields(call.data_type, [arg.data_type for arg in call.args], dict(call.options))
    rest = [
        e.Attribute(f"{result.name}.{place}", field.type, True, e.new_id()) for place, field in enumerate(fields[1:], 1)
    ]
    return _Aggregate(call, fields, [result, *rest])


def merges_in_any_order(call: e.AggregateCall) -> bool:
    name = call.function.name
    return name not in _SEES_ORDER and not (name in ("min", "max") and len(call.args) > 1)


class PassedRows(NamedTuple):
    """The rows that a partial aggregation passes on."""

    values: list[e.Expression]  # of its input
    columns: list[e.Attribute]  # the keys first
    aggregates: list[_Aggregate] | None  # over those columns; None if the rows are states


def _passed_rows(aggregation: Aggregation, aggregates: Sequence[_Aggregate]) -> PassedRows:
    keys = [e.unalias(key) for key in aggregation.keys]
    if aggregation.merges or not aggregates:
        return PassedRows([*keys, *aggregation.state[len(keys) :]], aggregation.state, None)
    passed: dict[e.Expression, e.Attribute] = {}

    def received(value: e.Expression, guard: e.Expression | None) -> e.Expression:
        if isinstance(value, e.Literal):
            return value
        if isinstance(value, e.Cast) and isinstance(value.child, e.Attribute) and _only_widens(value):
            return value.with_children([received(value.child, None)])
        return passed.setdefault(_guarded(value, guard), e.Attribute("value", value.data_type, True, e.new_id()))

    def over_passed(call: e.AggregateCall) -> e.AggregateCall:
        args = tuple([received(arg, call.filter) for arg in _arguments(call)])
        guard = None if call.filter is None else received(call.filter, None)
        return call.replace(args=args, filter=guard)

    receivers = [each._replace(call=over_passed(each.call)) for each in aggregates]
    if len(keys) + len(passed) == len(aggregation.state):
        passed[e.TRUE] = e.Attribute("is_row", t.BOOLEAN, False, e.new_id())
    return PassedRows([*keys, *passed], [*aggregation.state_keys, *passed.values()], receivers)


def _only_widens(cast: e.Cast) -> bool:
    return isinstance(cast.child.data_type, t.NumericType) and not cast.can_fail and runs_in_a_loop(cast)


class Aggregation:
    """Groups rows by `keys`, or, if it `merges`, states. Either way it gives states."""

    def __init__(self, keys: Sequence[e.NamedExpression], aggregates: Sequence[_Aggregate], merges: bool) -> None:
        self.keys, self._aggregates, self.merges = keys, aggregates, merges
        self.finishes = True
        self.passed: PassedRows | None = None  # what it may give if it is partial, and otherwise get
        self.state_keys = [key.attribute for key in keys]
        self.state = [*self.state_keys, *(column for each in aggregates for column in each.state)]

    @staticmethod
    def of(plan: plans.Aggregate) -> Aggregation:
        keys: list[e.NamedExpression] = []
        aggregates = []
        for key in dict.fromkeys(plan.keys):
            if isinstance(key.data_type, t.NESTED_TYPES):
                keys.append(e.alias(hashable(e.unalias(key)), "_key"))
                first = e.AggregateCall(
                    PRIMITIVES["first"], (as_group_key(e.unalias(key)),), key.data_type, (("ignore_nulls", False),)
                )
                aggregates.append(_aggregate(key.attribute, first))
            else:
                keys.append(key)
        for column in plan.aggregates:
            assert isinstance(column.child, e.AggregateCall) and not column.child.distinct
            aggregates.append(_aggregate(column.attribute, column.child))
        return Aggregation(keys, aggregates, merges=False)

    def partial(self, always_merges: bool) -> Aggregation:
        """A group may have several states. Unless it `always_merges`, it may pass rows on."""
        partial = copy.copy(self)
        partial.finishes = False
        if self.keys and not always_merges and not any(each.by_reference for each in self._aggregates):
            partial.passed = _passed_rows(self, self._aggregates)
        return partial

    def merger(self, keys: Sequence[e.NamedExpression]) -> Aggregation:
        """Takes what this one gives."""
        merger = Aggregation(keys, self._aggregates, merges=True)
        merger.passed = None if self.finishes else self.passed
        return merger

    @property
    def calls(self) -> tuple[e.AggregateCall, ...]:
        return tuple([each.call for each in self._aggregates])

    def bind(self, compiled: bool) -> BoundAggregation:
        return BoundAggregation(self, self._aggregates, compiled)


class BoundAggregation:
    """An aggregation whose inputs a loop can compute, once `definitions` have been added to the rows."""

    def __init__(self, aggregation: Aggregation, aggregates: Sequence[_Aggregate], compiled: bool) -> None:
        self._aggregation, self._compiled = aggregation, compiled
        self.meter = Meter()
        self.definitions: list[e.Alias] = []
        self.payloads: list[Payload] = []
        self._defined: dict[e.Expression, e.Attribute] = {}
        self._keys = [self._input(e.unalias(key)) for key in aggregation.keys]
        self._accumulates = [self._accumulate(each) for each in aggregates]
        passed = None if aggregation.finishes else aggregation.passed
        self._passed = [] if passed is None else list(map(self._input, passed.values))
        inputs = [part for each in self._accumulates for part in (*each.inputs, each.filter) if part is not None]
        self.reads = e.references_of(
            [*self._keys, *inputs, *self._passed, *(payload.column for payload in self.payloads)]
        )

    def _input(self, expression: e.Expression, guard: e.Expression | None = None) -> e.Expression:
        if isinstance(expression, e.Literal) or (self._compiled and runs_in_a_loop(expression)):
            return expression
        return self._column(expression, guard)

    def _column(self, expression: e.Expression, guard: e.Expression | None) -> e.Attribute:
        expression = _guarded(expression, guard)
        if expression not in self._defined:
            self._defined[expression] = as_column(expression, self.definitions)
        return self._defined[expression]

    def _accumulate(self, each: _Aggregate) -> Accumulate:
        merges, fields = self._aggregation.merges, each.fields
        guard = None if merges else each.call.filter
        args = each.state if merges else _arguments(each.call)
        inputs = [self._input(arg, guard) for arg in args[each.by_reference :]]
        if each.by_reference:
            numbers = e.Attribute("number", t.LONG, True, e.new_id())
            position = self._aggregation.state.index(each.state[0])
            self.payloads.append(Payload(self._column(args[0], guard), numbers, position, each.collects, merges))
            inputs, fields = [numbers, *inputs], [Field(t.LONG), *fields[1:]]
        return Accumulate(each.call, inputs, None if guard is None else self._input(guard), fields, merges)

    def finish_loop(self, builder: LoopBuilder, columns: Sequence[e.Attribute]) -> None:
        """With payloads, the loop must have no steps, and `columns` and then each payload's numbers as its input."""
        self._passing = OutputLoop(builder, self._passed) if self._passed else None
        self._loop, self._columns = GroupLoop(builder, self._keys, self._accumulates), columns

    def run(self, batches: Batches, builds: Sequence[BuildSide], task: TaskContext, round_: int = 1) -> Batches:
        aggregation, set_aside = self._aggregation, None
        for state, is_last in self._states(batches, builds, task, may_flush=round_ <= MOST_SPILL_ROUNDS):
            if not aggregation.finishes or (is_last and set_aside is None):
                yield from split_large(state)
            else:
                partitioner = HashPartitioner(aggregation.state, aggregation.state_keys, SPILL_BUCKETS, round_)
                set_aside = spill(partitioner.split(split_large(state), task), task, set_aside)
            del state
        if set_aside is not None:
            data_types = [column.data_type for column in aggregation.state]
            next_round = round_ + 1 if len(set_aside.bucket_bytes) > 1 else MOST_SPILL_ROUNDS + 1
            for bucket in list(set_aside.bucket_bytes):
                yield from self._merger.run(merge_small(set_aside.read(bucket), data_types), (), task, next_round)

    @cached_property
    def _merger(self) -> BoundAggregation:
        merger = self._aggregation.merger(self._aggregation.state_keys).bind(self._compiled)
        state = self._aggregation.state
        merger.finish_loop(LoopBuilder([*state, *(payload.numbers for payload in merger.payloads)]), state)
        return merger

    @cached_property
    def _loop_for_rows(self) -> GroupLoop:
        aggregation, passed = self._aggregation, self._aggregation.passed
        assert passed is not None and passed.aggregates is not None
        bound = Aggregation(aggregation.keys, passed.aggregates, merges=False).bind(compiled=True)
        bound.finish_loop(LoopBuilder(passed.columns), passed.columns)
        return bound._loop

    def _states(
        self, batches: Batches, builds: Sequence[BuildSide], task: TaskContext, may_flush: bool
    ) -> Iterator[tuple[Any, bool]]:
        aggregation, table = self._aggregation, GroupTable(self._loop, builds, task.check_killed, self._compiled)
        self.meter.counters.append(table.invocation.counters)
        payloads, bypass = Payloads(self.payloads, self._columns, table), None
        if self._passing is not None:
            passing = OutputRun(self._passing, builds, task.check_killed)
            self.meter.counters.append(passing.invocation.counters)
            bypass = Bypass(passing.process, keeps_order=not all(map(merges_in_any_order, aggregation.calls)))
        gets_rows = aggregation.finishes and aggregation.passed is not None
        with task.memory.reservation() as memory:
            filling = GroupFilling(table, payloads, memory, not aggregation.finishes, may_flush, bypass)
            for batch in batches:
                is_rows = gets_rows and batch.num_columns != len(aggregation.state)
                yield from zip(
                    filling.add(batch, self._loop_for_rows if is_rows else self._loop), itertools.repeat(False)
                )
            yield payloads.flush(last=True), True


def _guarded(value: e.Expression, guard: e.Expression | None) -> e.Expression:
    return (
        e.CaseWhen((guard,), (value,), e.Literal(None, value.data_type))
        if guard is not None and value.can_fail
        else value
    )


def _arguments(call: e.AggregateCall) -> Sequence[e.Expression]:
    if call.function.name != "count":  # which asks only whether a value is NULL
        return call.args
    return [_null_where_null(arg) if isinstance(arg.data_type, t.NESTED_TYPES) else arg for arg in call.args]


def _null_where_null(value: e.Expression) -> e.Expression:
    return e.CaseWhen((e.IsNull(value),), (e.Literal(None, t.BOOLEAN),), e.TRUE)
