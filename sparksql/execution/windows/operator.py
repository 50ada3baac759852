"""The window operator. It holds one batch of rows, or one window partition if that is larger and there is room."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.windows import Framed, Window, WindowCall
from sparksql.columnar.arrays import BATCH_ROWS, concat_batches, make_batch
from sparksql.columnar.runs import Runs, SortedRows
from sparksql.columnar.values import Numbers
from sparksql.core.task import TaskContext
from sparksql.execution import adaptive, sorting
from sparksql.execution.batches import by_id, drain, most_batch_bytes, slice_rows, split_large
from sparksql.execution.exchange import gather
from sparksql.execution.physical import ROWS_WORTH_A_TASK, WORKING_BYTES, Batches, ExecutionContext, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline
from sparksql.execution.steps import Define, Keep, as_column, hashable
from sparksql.execution.windows.large import LargePartition
from sparksql.execution.windows.leading import leading_rows
from sparksql.execution.windows.values import WindowBatch, WindowFunction

_LEADING_SHARE = 0.2  # a guess at the rows that a limit on ranks leaves
_WORKING_BYTES_PER_ROW = 32  # for the places of partitions and ties, and again for each function's frames and states


class _WindowPlan(PhysicalPlan):
    """Knows how its rows lie, so that the next window may need no shuffle and no sort."""

    hashed_by: frozenset[e.Attribute]
    sorted_by: Sequence[e.SortOrder]


class _Inputs:
    """Turns what a window reads into columns, which the pipeline before it computes."""

    def __init__(self) -> None:
        self.definitions: list[e.Alias] = []
        self._known: dict[e.Expression, e.Attribute] = {}

    def column(self, expression: e.Expression) -> e.Attribute:
        if expression not in self._known:
            self._known[expression] = as_column(expression, self.definitions)
        return self._known[expression]

    def call(self, call: WindowCall) -> WindowCall:
        """As in Spark, a window's FILTER does not guard its arguments."""
        args, guard = list(call.args), call.filter
        if call.function.name in ("min", "max") and isinstance(args[-1].data_type, t.NESTED_TYPES):
            args = [args[0], hashable(args[-1])]
        inputs = tuple([arg if isinstance(arg, e.Literal) else self.column(arg) for arg in args])
        return call.replace(args=inputs, filter=None if guard is None else self.column(guard))


def plan_window(node: Window, pipeline: OpenPipeline, context: ExecutionContext, rows: float) -> PhysicalPlan:
    inputs = _Inputs()
    keys = list(dict.fromkeys([inputs.column(hashable(key)) for key in node.keys]))
    orders = tuple([order.replace(child=inputs.column(order.child)) for order in node.orders])
    functions = [WindowFunction(c.child, inputs.call) for c in node.functions if isinstance(c.child, Framed)]
    if inputs.definitions:
        added = [definition.attribute for definition in inputs.definitions]
        pipeline = pipeline.then([Define(tuple(inputs.definitions))], [*pipeline.output, *added])

    child, source, most_rows = pipeline.close(context), pipeline.source, pipeline.rows
    hashed_by: frozenset[e.Attribute] | None = None
    sorted_by: Sequence[e.SortOrder] = ()
    if isinstance(source, _WindowPlan) and all(isinstance(step, Define | Keep) for step in pipeline.steps):
        hashed_by, sorted_by = source.hashed_by, source.sorted_by
    elif node.limit is not None and orders and pipeline.rows >= ROWS_WORTH_A_TASK:
        child = leading_rows(child, keys, orders, node.limit)
        rows, most_rows = rows * _LEADING_SHARE, most_rows * _LEADING_SHARE
    if child.partitions == 1:
        hashed_by = frozenset()
    elif orders and not keys and node.limit is None and (count := context.partitions_for(rows)) > 1:
        # One task must see all the rows, but every core can sort some of them first.
        child = gather(sorting.sort(sorting.range_exchange(child, orders, count), orders))
        hashed_by, sorted_by = frozenset(), orders
    elif hashed_by is None or not hashed_by <= set(keys):
        child = adaptive.grouped_exchange(child, keys, rows, most_rows, context)
        hashed_by, sorted_by = frozenset(keys), ()
    leading, following = sorted_by[: len(keys)], sorted_by[len(keys) : len(keys) + len(orders)]
    if {order.child for order in leading} != set(keys) or tuple(following) != orders:
        sorted_by = [*map(e.SortOrder, keys), *orders]
        child = sorting.sort(child, sorted_by)

    run = _Run(child.output, len(node.child.output), keys, orders, functions)
    rdd = child.rdd.map_partitions("Window", run)
    plan = _WindowPlan("Window", [node.functions, tuple(keys), orders], [child], node.output, rdd)
    plan.hashed_by, plan.sorted_by = hashed_by, sorted_by
    return plan


class _Run:
    """Its batches have the first `kept` of the input's columns, and then one for each function."""

    def __init__(
        self,
        columns: Sequence[e.Attribute],
        kept: int,
        keys: Sequence[e.Attribute],
        orders: tuple[e.SortOrder, ...],
        functions: Sequence[WindowFunction],
    ) -> None:
        self._columns, self._kept, self._orders, self._functions = columns, kept, orders, functions
        self._data_types = [column.data_type for column in columns]
        self._most_bytes = most_batch_bytes(self._data_types)
        self._key_places = [columns.index(key) for key in keys]
        self._order_places = [columns.index(order.child) for order in orders]

    def __call__(self, batches: Batches, partition: int, task: TaskContext) -> Batches:
        held: list[pa.RecordBatch] = []
        per_row, size, rest = _WORKING_BYTES_PER_ROW * (1 + len(self._functions)), 0, list[pa.RecordBatch]()
        batches = filter(len, batches)
        with task.memory.reservation() as memory:
            while (batch := rest.pop() if rest else next(batches, None)) is not None:
                task.check_killed()
                # Looking one batch ahead spares a lone batch from being cut.
                if held and len(starts := self._starts(held[-1], batch)):
                    whole, held = [*held, slice_rows(batch, 0, starts[-1])], []
                    batch, size = slice_rows(batch, starts[-1], batch.num_rows), 0
                    yield from self._compute(whole, task)
                held.append(batch)
                size += 2 * batch.nbytes + per_row * batch.num_rows
                must_hold = len(held) == 1 or size <= WORKING_BYTES
                if not ((must_hold or size <= self._most_bytes) and memory.resize(size, force=must_hold)):
                    memory.release()
                    if len(starts := self._starts(held[0].slice(0, 1), held[0])):
                        yield from self._compute([slice_rows(held[0], 0, starts[-1])], task)
                        held[0] = slice_rows(held[0], starts[-1], held[0].num_rows)
                    yield from self._compute_large(self._rest_of_partition(held, batches, rest), task)
                    size = 0
            if held:
                yield from self._compute(held, task)

    def _typed(self, batch: pa.RecordBatch, places: Sequence[int]) -> list[tuple[pa.Array, t.DataType]]:
        return [(batch.column(place), self._data_types[place]) for place in places]

    def _starts(self, before: pa.RecordBatch, batch: pa.RecordBatch) -> Numbers:
        """The rows of the batch at which a partition starts."""
        if not self._key_places:
            return np.empty(0, np.int64)
        key_types = [self._data_types[place] for place in self._key_places]
        rows = [slice_rows(before, before.num_rows - 1, 1), batch]
        keys = concat_batches([each.select(self._key_places) for each in rows], key_types)
        return np.flatnonzero(Runs.whole(batch.num_rows + 1).split(zip(keys.columns, key_types)).opens[1:])

    def _rest_of_partition(self, held: list[pa.RecordBatch], batches: Batches, rest: list[pa.RecordBatch]) -> Batches:
        """Empties `held`, and puts in `rest` what it has read of the next partition."""
        last = held[-1]
        yield from drain(held)
        for batch in batches:
            if len(starts := self._starts(last, batch)):
                rest.append(slice_rows(batch, starts[0], batch.num_rows))
                yield slice_rows(batch, 0, starts[0])
                return
            yield (last := batch)

    def _compute_large(self, batches: Batches, task: TaskContext) -> Batches:
        large = LargePartition(batches, self._columns, self._orders, task)
        for number in range(large.count):
            batch = large.chunk(number)
            rows = large.rows(number, batch)
            yield from self._beside(batch, [large.values(each, number, batch, rows) for each in self._functions])

    def _compute(self, pieces: list[pa.RecordBatch], task: TaskContext) -> Batches:
        batch = concat_batches(pieces, self._data_types)
        pieces.clear()
        partitions = Runs.whole(batch.num_rows).split(self._typed(batch, self._key_places))
        rows = SortedRows(partitions, self._typed(batch, self._order_places))
        window = WindowBatch(by_id(self._columns, batch), rows, self._orders, task.check_killed)
        yield from self._beside(batch, [window.values(function) for function in self._functions])

    def _beside(self, batch: pa.RecordBatch, streams: Sequence[Iterator[pa.Array]]) -> Batches:
        done = 0
        for results in _side_by_side(streams):
            count = len(results[0])
            yield from split_large(make_batch([*batch.slice(done, count).columns[: self._kept], *results], count))
            done += count


def _side_by_side(streams: Sequence[Iterator[pa.Array]]) -> Iterator[list[pa.Array]]:
    """Streams of one total length, cut at the same places."""
    heads = [next(stream, None) for stream in streams]
    while heads[0] is not None:
        arrays: list[pa.Array] = heads
        count = min(BATCH_ROWS, *map(len, arrays))
        yield [array[:count] for array in arrays]
        heads = [array[count:] if len(array) > count else next(rest, None) for array, rest in zip(arrays, streams)]
