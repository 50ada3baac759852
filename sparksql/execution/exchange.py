"""Operators that move batches between partitions."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.types import DataType
from sparksql.codegen.buckets import KeyHasher, sort_by_bucket
from sparksql.codegen.taking import take_rows
from sparksql.columnar.arrays import make_batch, plain
from sparksql.columnar.values import Numbers
from sparksql.core.blocks import Block
from sparksql.core.codecs import ARROW
from sparksql.core.rdd import BaseRDD, CoalescedRDD
from sparksql.core.shuffle import (
    BroadcastDependency,
    Partitioner,
    ShuffleDependency,
    ShuffledRDD,
    ShufflePart,
    SinglePartitioner,
)
from sparksql.core.task import TaskContext
from sparksql.execution.batches import SMALL_BATCH_ROWS, merge_small, slice_rows
from sparksql.execution.meters import Meter
from sparksql.execution.physical import Batches, PhysicalPlan

Pieces: TypeAlias = Iterable[tuple[int, pa.RecordBatch]]

SPILL_BUCKETS = 16
MOST_SPILL_ROUNDS = 4  # rows that stay together that long share one key, and no hash will part them
_PIECE_ROWS, _MOST_DEALT_ROWS = 1 << 12, 1 << 19
_FEW_BYTES, _MOST_DECODED_BYTES = 1 << 12, 1 << 30
_READ_ROWS = 1 << 15
_BUDGET_PER_DEALT_ROW = 1 << 13  # rows being dealt are not reserved, so they must be a small share of the budget


class _Forms:
    """The batches of a stream have one of a few lists of columns, and their number tells which."""

    def __init__(self, *forms: Sequence[Attribute]) -> None:
        self._data_types = {len(columns): [column.data_type for column in columns] for columns in forms}

    def each_run(self, batches: Batches, change: Callable[[Batches, Sequence[DataType]], Batches]) -> Batches:
        for width, run in itertools.groupby(batches, lambda batch: batch.num_columns):
            yield from change(run, self._data_types[width])


class HashPartitioner:
    """`seed` tells the rounds of a recursive spill apart. For `others`, see `hash_shuffle`."""

    def __init__(
        self,
        columns: Sequence[Attribute],
        keys: Sequence[Attribute],
        count: int,
        seed: int = 0,
        others: Sequence[Attribute] = (),
    ) -> None:
        self.num_partitions, self._seed = count, seed
        self._hasher, self._forms = KeyHasher(columns, keys), _Forms(others, columns)

    def split(self, items: Iterator[pa.RecordBatch], task: TaskContext) -> Pieces:
        count = self.num_partitions
        for batch in self._forms.each_run(items, lambda run, data_types: worth_dealing(run, data_types, count, task)):
            yield from deal(batch, self._hasher.buckets(batch, count, self._seed), count)


class RoundRobinPartitioner:
    def __init__(self, count: int) -> None:
        self.num_partitions = count

    def split(self, items: Iterator[pa.RecordBatch], task: TaskContext) -> Pieces:
        count, turn = self.num_partitions, task.partition
        for batch in items:
            pieces = min(count, batch.num_rows)
            for number, piece in cut(batch, [batch.num_rows * n // max(pieces, 1) for n in range(pieces + 1)]):
                yield (turn + number) % count, piece
            turn += batch.num_rows % count


def worth_dealing(batches: Batches, data_types: Sequence[DataType], count: int, task: TaskContext) -> Batches:
    """Joins batches until their `count` pieces will be large, since each piece costs Python's time."""
    rows = min(count * _PIECE_ROWS, _MOST_DEALT_ROWS, task.memory.limit // _BUDGET_PER_DEALT_ROW)
    for batch in merge_small(batches, data_types, max(rows, SMALL_BATCH_ROWS)):
        task.check_killed()
        if any(_outweighs_pieces(column, count) for column in batch.columns):
            pairs = zip(batch.columns, data_types)
            batch = make_batch(
                [plain(*pair) if _outweighs_pieces(pair[0], count) else pair[0] for pair in pairs], len(batch)
            )
        yield batch


def _outweighs_pieces(column: pa.Array, count: int) -> bool:
    """Whether it has a dictionary that is longer than a piece. Each would be stored and sent with all of it."""
    if not isinstance(column, pa.DictionaryArray) or len(column.dictionary) * count <= len(column):
        return False
    is_large = column.dictionary.nbytes > _FEW_BYTES
    return is_large and pc.max(pc.binary_length(column.dictionary)).as_py() * len(column) < _MOST_DECODED_BYTES


def deal(batch: pa.RecordBatch, buckets: Numbers, count: int) -> Pieces:
    """`buckets` has an int32 below `count` for each row, and is overwritten. Rows keep their order within a piece."""
    order, starts = sort_by_bucket(buckets, count)
    return cut(take_rows(batch, order, buckets), starts.tolist())


def cut(batch: pa.RecordBatch, starts: Sequence[int]) -> Pieces:
    for bucket, (start, stop) in enumerate(itertools.pairwise(starts)):
        if stop > start:
            yield bucket, slice_rows(batch, start, stop - start)


def spill(pieces: Pieces, task: TaskContext, block: Block | None = None) -> Block:
    """Sets pieces aside by bucket. They go to disk when the budget runs out."""
    block = block or task.blocks.new_block(ARROW)
    for bucket, piece in pieces:
        block.add(piece, bucket)
    return block


class _Timed:
    def __init__(self, partitioner: Partitioner, meter: Meter) -> None:
        self._partitioner, self._meter, self.num_partitions = partitioner, meter, partitioner.num_partitions

    def split(self, items: Iterator[pa.RecordBatch], task: TaskContext) -> Pieces:
        return self._meter.watch(self._partitioner.split(items, task))


class Shuffle(NamedTuple):
    """The writing half of an exchange."""

    child: PhysicalPlan
    dependency: ShuffleDependency
    meter: Meter
    name: str
    details: Sequence[object] = ()
    others: Sequence[Attribute] = ()

    def read(self, parts: Sequence[ShufflePart] = ()) -> PhysicalPlan:
        shuffled, forms = ShuffledRDD(self.name, self.dependency, parts), _Forms(self.others, self.child.output)
        merge = functools.partial(merge_small, least_rows=_READ_ROWS)
        merged = shuffled.map_partitions("MergeSmallBatches", lambda batches, *_: forms.each_run(batches, merge))
        is_regrouped = self.details and parts and len(parts) != self.dependency.partitioner.num_partitions
        details = [*self.details, f"read as {len(parts)}" if is_regrouped else None]
        return PhysicalPlan(self.name, details, [self.child], self.child.output, merged, depth=1, meter=self.meter)


def _shuffle(child: PhysicalPlan, partitioner: Partitioner, *details: object) -> Shuffle:
    meter = Meter()
    return Shuffle(child, ShuffleDependency(child.rdd, _Timed(partitioner, meter), ARROW), meter, "Exchange", details)


def exchange(child: PhysicalPlan, partitioner: Partitioner, *details: object) -> PhysicalPlan:
    return _shuffle(child, partitioner, *details).read()


def gather(child: PhysicalPlan) -> PhysicalPlan:
    """One partition, in the order of the child's."""
    return child if child.partitions == 1 else hash_exchange(child, (), 1)


def hash_shuffle(
    child: PhysicalPlan, keys: Sequence[Attribute], count: int, others: Sequence[Attribute] = ()
) -> Shuffle:
    """Some batches may have the columns `others`, which are more or fewer than the child's, with the keys in place."""
    if count == 1:
        return _shuffle(child, SinglePartitioner(), "single partition")._replace(others=others)
    partitioner = HashPartitioner(child.output, keys, count, others=others)
    return _shuffle(child, partitioner, "hash", tuple(keys), f"{count} partitions")._replace(others=others)


def hash_exchange(child: PhysicalPlan, keys: Sequence[Attribute], count: int) -> PhysicalPlan:
    return hash_shuffle(child, keys, count).read()


def coalesce(child: PhysicalPlan, count: int) -> PhysicalPlan:
    if child.partitions <= count:
        return child
    return PhysicalPlan("Coalesce", [count], [child], child.output, CoalescedRDD(child.rdd, count))


class Summary:
    """A batch that a task sends to all tasks after a `Barrier`. Other batches stay in their partition."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self.batch = batch


class _StayOrShare:
    def __init__(self, count: int) -> None:
        self.num_partitions = count

    def split(self, items: Iterator[Any], task: TaskContext) -> Pieces:
        for item in items:
            yield (self.num_partitions, item.batch) if isinstance(item, Summary) else (task.partition, item)


class Barrier(BaseRDD[pa.RecordBatch]):
    """Holds each partition's batches until all partitions are done, then runs `finish(batches, summaries, ...)`."""

    def __init__(
        self,
        name: str,
        parent: BaseRDD[Any],
        finish: Callable[[Batches, Batches, int, TaskContext], Batches] = lambda batches, *_: batches,
        others: Sequence[BroadcastDependency] = (),
    ) -> None:
        self.held = ShuffleDependency(parent, _StayOrShare(parent.num_partitions), ARROW)
        super().__init__(name, parent.num_partitions, [self.held, *others])
        self._finish = finish

    def compute(self, partition: int, task: TaskContext) -> Batches:
        return self._finish(self.held.read(partition, task), self.held.read(self.num_partitions, task), partition, task)


def hold(child: PhysicalPlan) -> PhysicalPlan:
    """Ends a stage, and keeps its rows."""
    return PhysicalPlan("Hold", [], [child], child.output, Barrier("Hold", child.rdd), depth=1)
