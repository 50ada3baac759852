"""Sorting.

A sort that outgrows its memory deals its rows into ranges by a sample, and sorts each range. A sort across partitions
does the same through a shuffle. Rows that tie keep their order.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst.expressions import Attribute, SortOrder
from sparksql.codegen.sort_keys import search_by_prefix, sort_indices
from sparksql.codegen.taking import LEAST_COMPILED_ROWS, take_rows, take_values
from sparksql.columnar.arrays import concat_batches, concat_columns, from_numpy, make_batch, numpy_view
from sparksql.columnar.ordering import comparable
from sparksql.columnar.values import Mask, Numbers, is_true, is_valid, numbers
from sparksql.core.task import TaskContext
from sparksql.execution.batches import drain, most_batch_bytes, split_large
from sparksql.execution.exchange import (
    SPILL_BUCKETS,
    Barrier,
    Pieces,
    Summary,
    deal,
    exchange,
    gather,
    spill,
    worth_dealing,
)
from sparksql.execution.physical import WORKING_BYTES, Batches, PhysicalPlan

_SAMPLE_ROWS = 2000
_MOST_ROWS_AT_ONCE = 1 << 20  # a sort cannot be interrupted, and is slow outside the cache
_FEW_ROWS = 256  # are sooner sorted than tested further


class RowOrder:
    """An order of the rows of batches with the given columns. Its keys are columns."""

    def __init__(self, columns: Sequence[Attribute], orders: Sequence[SortOrder]) -> None:
        self.data_types = [column.data_type for column in columns]
        self.key_types = [order.data_type for order in orders]
        self._orders = orders
        self.positions = [columns.index(order.child) for order in orders]
        self._arrow_keys = [
            (
                str(place),
                "ascending" if order.ascending else "descending",
                "at_start" if order.nulls_first else "at_end",
            )
            for place, order in enumerate(orders)
        ]

    def keys(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return make_batch([batch.column(position) for position in self.positions], batch.num_rows)

    def indices(self, keys: pa.RecordBatch) -> Numbers:
        if keys.num_rows >= LEAST_COMPILED_ROWS:
            return sort_indices(keys.columns, self._orders)
        columns = list(map(comparable, keys.columns, self.key_types))
        named = pa.RecordBatch.from_arrays(columns, [key[0] for key in self._arrow_keys])
        return numpy_view(pc.sort_indices(named, self._arrow_keys), np.int64)

    def sort(self, batches: Sequence[pa.RecordBatch], most: int | None = None) -> pa.RecordBatch:
        batch = concat_batches(batches, self.data_types)
        return take_rows(batch, self.indices(self.keys(batch))[:most])

    def bounds(self, sample: Sequence[pa.RecordBatch], count: int) -> pa.RecordBatch:
        """Keys that part a sample of keys into `count` even ranges."""
        keys = concat_batches(sample, self.key_types)
        return take_rows(keys, self.indices(keys)[np.arange(1, count if keys.num_rows else 0) * keys.num_rows // count])

    def ranges(self, batch: pa.RecordBatch, bounds: pa.RecordBatch) -> Numbers:
        """2n for the rows just before bound n, and 2n + 1 for those that tie with it and with none before it."""
        keys = self.keys(batch)
        if batch.num_rows < LEAST_COMPILED_ROWS:
            return self._ranges_by_sorting(keys, bounds)
        bounds = make_batch(list(map(_encoded_like, bounds.columns, keys.columns)), bounds.num_rows)
        both = concat_batches([bounds, keys], self.key_types)
        found, is_sure = search_by_prefix(both.columns, self._orders, bounds.num_rows)
        if not is_sure and len(unsure := np.flatnonzero((found & 1).astype(np.bool_))):
            found[unsure] = self._ranges_by_sorting(take_rows(keys, unsure), bounds)
        return found

    def _ranges_by_sorting(self, keys: pa.RecordBatch, bounds: pa.RecordBatch) -> Numbers:
        count, rows = bounds.num_rows, keys.num_rows
        order = self.indices(concat_batches([bounds, keys, bounds], self.key_types)) - count
        is_bound = (order < 0) | (order >= rows)
        places = np.flatnonzero(is_bound)
        starts, before_ties = places - np.arange(2 * count), order[places] < 0
        edges = np.column_stack([starts[before_ties], starts[~before_ties]]).ravel()
        # Equal bounds give the same edges again; the first of them takes the ties.
        sizes = np.diff(np.maximum.accumulate(edges), prepend=0, append=rows)
        found = np.empty(rows, np.int32)
        found[order[~is_bound]] = np.repeat(np.arange(2 * count + 1), sizes)
        return found

    def keys_of(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return batch.select(self.positions)

    def is_before(self, key: pa.RecordBatch, other: pa.RecordBatch) -> bool:
        return bool(self.indices(concat_batches([other, key], self.key_types))[0])

    def up_to(self, batch: pa.RecordBatch, last: pa.RecordBatch) -> pa.RecordBatch:
        return take_rows(batch, self.rows_up_to(self.keys_of(batch), last))

    def rows_up_to(self, keys: pa.RecordBatch, last: pa.RecordBatch, keeps_ties: bool = False) -> Numbers:
        """Leaves out rows that do not sort before the keys `last`, all but a few. A key is read only for ties."""
        kept: list[Numbers] = []
        tied: Numbers | None = None
        for key, order, bound in zip(keys.columns, self._orders, last.columns):
            key = key if tied is None else take_values(key, tied)
            near = np.flatnonzero(_is_before(key, bound, order, or_ties=True)).astype(np.int32)
            tied = near if tied is None else tied[near]
            if len(tied) <= _FEW_ROWS:
                kept.append(tied)
                break
            is_before = _is_before(take_values(key, near), bound, order, or_ties=False)
            kept.append(tied[is_before])
            tied = tied[~is_before]
        else:
            kept += [tied] if keeps_ties and tied is not None else []
        return np.sort(np.concatenate(kept))


def _is_before(key: pa.Array, bound: pa.Array, order: SortOrder, or_ties: bool) -> Mask:
    """Whether each value sorts before the one value of `bound`."""
    if bound.null_count:
        return np.where(is_valid(key), not order.nulls_first, or_ties)
    if isinstance(key, pa.DictionaryArray) and 0 < len(key.dictionary) <= len(key):
        found = _is_before(key.dictionary, bound, order, or_ties).take(numbers(key.indices), mode="clip")
    else:
        if key.type != bound.type:
            both = concat_columns([bound, key], order.data_type)
            bound, key = both[:1], both[1:]
        tests = (pc.less, pc.less_equal) if order.ascending else (pc.greater, pc.greater_equal)
        found = is_true(tests[or_ties](comparable(key, order.data_type), comparable(bound, order.data_type)[0]))
    return np.where(is_valid(key), found, order.nulls_first) if key.null_count else found


def _encoded_like(few: pa.Array, many: pa.Array) -> pa.Array:
    """So that joining the two does not decode the longer."""
    return few.dictionary_encode() if isinstance(many, pa.DictionaryArray) else few


class _Sample:
    """The keys of evenly spaced rows of a stream, however long it is."""

    def __init__(self, order: RowOrder) -> None:
        self._order, self.batches = order, list[pa.RecordBatch]()
        self._rows, self._stride, self._next = 0, 1, 0

    def watch(self, batches: Batches) -> Batches:
        for batch in batches:
            keys = self._order.keys(batch)
            while self._rows + batch.num_rows // self._stride > 2 * _SAMPLE_ROWS:
                kept = concat_batches(self.batches or [keys[:0]], self._order.key_types)
                self.batches = [kept.take(from_numpy(np.arange(0, kept.num_rows, 2)))]
                self._rows, self._stride = self.batches[0].num_rows, 2 * self._stride
            chosen = np.arange(self._next, batch.num_rows, self._stride)
            self._next += len(chosen) * self._stride - batch.num_rows
            self.batches.append(keys.take(from_numpy(chosen)))
            self._rows += len(chosen)
            yield batch


def _sort_stream(order: RowOrder, batches: Batches, task: TaskContext) -> Batches:
    held: list[pa.RecordBatch] = []
    rows = size = 0
    with task.memory.reservation() as memory:
        for batch in batches:
            held.append(batch)
            rows, size = rows + batch.num_rows, size + 3 * batch.nbytes  # as it came, joined, and sorted
            is_too_large = rows > _MOST_ROWS_AT_ONCE or size > 3 * most_batch_bytes(order.data_types)
            if rows > 1 and (is_too_large or not memory.resize(size, force=size <= WORKING_BYTES)):
                break
        else:
            if rows:
                yield from split_large(order.sort(held))
            return
    yield from _sort_by_ranges(order, itertools.chain(drain(held), batches), task)


def _sort_by_ranges(order: RowOrder, batches: Batches, task: TaskContext) -> Batches:
    sample = _Sample(order)
    unsorted = spill(((0, batch) for batch in sample.watch(batches)), task)
    bounds, ranges = order.bounds(sample.batches, SPILL_BUCKETS), spill((), task)
    for batch in worth_dealing(unsorted.read(), order.data_types, SPILL_BUCKETS, task):
        spill(deal(batch, order.ranges(batch, bounds), 2 * SPILL_BUCKETS), task, ranges)
    del unsorted
    for bucket in sorted(ranges.bucket_bytes):
        task.check_killed()
        # Setting the ties apart makes every other range smaller than the input, so the recursion ends.
        yield from ranges.read(bucket) if bucket % 2 else _sort_stream(order, ranges.read(bucket), task)


class _RangePartitioner:
    def __init__(self, order: RowOrder, count: int, read_sample: Callable[[TaskContext], Batches]) -> None:
        self._order, self.num_partitions, self._read_sample = order, count, read_sample

    def split(self, items: Iterator[pa.RecordBatch], task: TaskContext) -> Pieces:
        bounds = self._order.bounds(list(self._read_sample(task)), self.num_partitions)
        for batch in worth_dealing(items, self._order.data_types, self.num_partitions, task):
            yield from deal(batch, self._order.ranges(batch, bounds) >> 1, self.num_partitions)


def range_exchange(child: PhysicalPlan, orders: Sequence[SortOrder], count: int) -> PhysicalPlan:
    if count == 1:
        return gather(child)
    order = RowOrder(child.output, orders)

    def with_sample(batches: Batches, *_: object) -> Iterator[Any]:
        sample = _Sample(order)
        yield from sample.watch(batches)
        yield Summary(concat_batches(sample.batches, order.key_types))

    held = Barrier("HoldForSample", child.rdd.map_partitions("Sample", with_sample))
    samples = held.held
    partitioner = _RangePartitioner(order, count, lambda task: samples.read(samples.partitioner.num_partitions, task))
    sampled = PhysicalPlan("Sample", [], [child], child.output, held, depth=1)
    return exchange(sampled, partitioner, "range", tuple(orders), f"{count} partitions")


def sort(child: PhysicalPlan, orders: Sequence[SortOrder]) -> PhysicalPlan:
    """Sorts each partition."""
    order = RowOrder(child.output, orders)
    rdd = child.rdd.map_partitions("Sort", lambda batches, _, task: _sort_stream(order, batches, task))
    return PhysicalPlan("Sort", [tuple(orders)], [child], child.output, rdd)
