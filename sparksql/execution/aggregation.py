"""Hash aggregation.

A *state* batch holds the keys of some groups and the fields of their accumulators. Merging states is an aggregation
too, so the same batches cross a shuffle and spill. A partial aggregation hands its state on when its table is large or
memory is short; a finishing one then sets it aside by hash, and merges each part in the end.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans
from sparksql.catalyst import types as t
from sparksql.codegen.cells import Field
from sparksql.codegen.group_table import MOST_GROUPS, Accumulate, GroupLoop, GroupTable
from sparksql.codegen.invocation import BuildSide
from sparksql.codegen.loop import LoopBuilder
from sparksql.core.task import TaskContext
from sparksql.execution.batches import merge_small, split_large
from sparksql.execution.exchange import MOST_SPILL_ROUNDS, SPILL_BUCKETS, HashPartitioner, spill
from sparksql.execution.meters import Meter
from sparksql.execution.payloads import Payload, Payloads
from sparksql.execution.physical import WORKING_BYTES, Batches
from sparksql.execution.steps import as_column, hashable, runs_in_a_loop
from sparksql.functions.entries import PRIMITIVES
from sparksql.lazy import cached_property

_MOST_PARTIAL_GROUPS = 1 << 18
_MOST_PARTIAL_BYTES = 64 << 20
_MOST_PAYLOAD_BYTES = 1 << 30  # they end up in one array, whose offsets have 32 bits
_USELESS_SHARE = 0.55  # with this many groups a row, a partial aggregation does better not to look them up
_TELLING_GROUPS, _TELLING_SHARE = 1 << 16, 0.9  # the same, known sooner
_FLUSHES_BEFORE_RETRY = 48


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


class Aggregation:
    """Groups rows by `keys`, or, if it `merges`, states. Either way it gives states."""

    def __init__(self, keys: Sequence[e.NamedExpression], aggregates: Sequence[_Aggregate], merges: bool) -> None:
        self.keys, self._aggregates, self.merges = keys, aggregates, merges
        self.finishes = self.always_merges = True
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
                    PRIMITIVES["first"], (e.unalias(key),), key.data_type, (("ignore_nulls", False),)
                )
                aggregates.append(_aggregate(key.attribute, first))
            else:
                keys.append(key)
        for column in plan.aggregates:
            assert isinstance(column.child, e.AggregateCall) and not column.child.distinct
            aggregates.append(_aggregate(column.attribute, column.child))
        return Aggregation(keys, aggregates, merges=False)

    def partial(self, always_merges: bool) -> Aggregation:
        """A group may have several states. Unless it `always_merges`, even one batch may hold several."""
        partial = copy.copy(self)
        partial.finishes, partial.always_merges = False, always_merges
        return partial

    def merger(self, keys: Sequence[e.NamedExpression]) -> Aggregation:
        """Takes the states of this one."""
        return Aggregation(keys, self._aggregates, merges=True)

    @property
    def calls(self) -> tuple[e.Expression, ...]:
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
        self._keys = [self._input(e.unalias(key)) for key in aggregation.keys]
        self._accumulates = [self._accumulate(each) for each in aggregates]
        inputs = [part for each in self._accumulates for part in (*each.inputs, each.filter) if part is not None]
        self.reads = e.references_of([*self._keys, *inputs, *(payload.column for payload in self.payloads)])

    def _input(self, expression: e.Expression, guard: e.Expression | None = None) -> e.Expression:
        if isinstance(expression, e.Literal) or (self._compiled and runs_in_a_loop(expression)):
            return expression
        return self._column(expression, guard)

    def _column(self, expression: e.Expression, guard: e.Expression | None) -> e.Attribute:
        if guard is not None and expression.can_fail:
            expression = e.CaseWhen((guard,), (expression,), e.Literal(None, expression.data_type))
        return as_column(expression, self.definitions)

    def _accumulate(self, each: _Aggregate) -> Accumulate:
        merges, fields = self._aggregation.merges, each.fields
        guard = None if merges else each.call.filter
        args: Sequence[e.Expression] = each.state if merges else each.call.args
        if each.call.function.name == "count":  # it asks only whether a value is NULL
            args = [_null_where_null(arg) if isinstance(arg.data_type, t.NESTED_TYPES) else arg for arg in args]
        inputs = [self._input(arg, guard) for arg in args[each.by_reference :]]
        if each.by_reference:
            numbers = e.Attribute("number", t.LONG, True, e.new_id())
            position = self._aggregation.state.index(each.state[0])
            self.payloads.append(Payload(self._column(args[0], guard), numbers, position, each.collects, merges))
            inputs, fields = [numbers, *inputs], [Field(t.LONG), *fields[1:]]
        return Accumulate(each.call, inputs, None if guard is None else self._input(guard), fields, merges)

    def finish_loop(self, builder: LoopBuilder, columns: Sequence[e.Attribute]) -> None:
        """With payloads, the loop must have no steps, and `columns` and then each payload's numbers as its input."""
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
        merger = self._aggregation.merger(self._aggregation.state_keys).bind(compiled=False)
        state = self._aggregation.state
        merger.finish_loop(LoopBuilder([*state, *(payload.numbers for payload in merger.payloads)]), state)
        return merger

    def _states(
        self, batches: Batches, builds: Sequence[BuildSide], task: TaskContext, may_flush: bool
    ) -> Iterator[tuple[Any, bool]]:
        table = GroupTable(self._loop, builds, task.check_killed)
        self.meter.counters.append(table.invocation.counters)
        payloads = Payloads(self.payloads, self._columns, table)
        is_partial = not self._aggregation.finishes
        with task.memory.reservation() as memory:

            def has_room(capacity: int, force: bool = False) -> bool:
                size = table.bytes_at(capacity) + payloads.size
                too_large = size > _MOST_PARTIAL_BYTES or capacity > _MOST_PARTIAL_GROUPS
                if payloads.size > _MOST_PAYLOAD_BYTES and may_flush and not force:
                    return False
                if capacity > MOST_GROUPS or (is_partial and too_large and not force):
                    return False
                return memory.resize(size, force or not may_flush or size <= WORKING_BYTES)

            def should_flush() -> bool:
                return not self.payloads and ((may_flush and table.is_littered) or not has_room(table.capacity))

            def is_useless(share: float) -> bool:
                return not self._aggregation.always_merges and table.groups > share * table.rows

            flushes = 0
            for batch in batches:
                # A payload's numbers are good until the next flush, so that must wait for the end of the batch.
                for _ in table.process(payloads.add(batch), should_flush):
                    gives_up = not flushes and table.capacity == _TELLING_GROUPS and is_useless(_TELLING_SHARE)
                    capacity = table.capacity * (4 if table.capacity < _MOST_PARTIAL_GROUPS else 2)
                    grows = bool(self.payloads) or (table.is_merging and table.merges_rows and not gives_up)
                    if table.is_full and grows and has_room(capacity, force=bool(self.payloads)):
                        table.grow(capacity)
                        continue
                    flushes += 1
                    if table.is_merging:
                        table.merges_rows = not is_useless(_USELESS_SHARE)
                    elif flushes % _FLUSHES_BEFORE_RETRY == 0:  # keys may come round again, or change their habits
                        table.merges_rows = True
                    yield table.flush(), False
                if self.payloads and not has_room(table.capacity):
                    yield payloads.flush(), False
            yield payloads.flush(last=True), True


def _null_where_null(value: e.Expression) -> e.Expression:
    return e.CaseWhen((e.IsNull(value),), (e.Literal(None, t.BOOLEAN),), e.TRUE)
