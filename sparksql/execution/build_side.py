"""The build side of a join: where its rows come from, and their table if it fits in memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst.expressions import Attribute
from sparksql.codegen.index_builder import BYTES_PER_ROW, MOST_ROWS, IndexBuilder
from sparksql.codegen.invocation import BuildSide
from sparksql.columnar.arrays import concat_batches
from sparksql.core.memory import Reservation
from sparksql.core.rdd import NarrowDependency
from sparksql.core.shuffle import BroadcastDependency
from sparksql.core.task import TaskContext
from sparksql.execution.batches import most_batch_bytes
from sparksql.execution.meters import Meter
from sparksql.execution.physical import WORKING_BYTES, Batches, PhysicalPlan


class JoinTable(NamedTuple):
    side: BuildSide
    memory: Reservation


class TableBuilder:
    def __init__(self, columns: Sequence[Attribute], keys: Sequence[Attribute], null_safe: Sequence[bool]) -> None:
        self._data_types = [column.data_type for column in columns]
        self._most_bytes = most_batch_bytes(self._data_types)
        self._index = IndexBuilder(columns, keys, null_safe)

    def build(self, batches: Iterable[pa.RecordBatch], task: TaskContext) -> JoinTable | None:
        """None if the budget has no room for it."""
        held, left_over, memory = self._hold(iter(batches), task)
        return self._table(held, memory, task) if left_over is None else None

    def build_in_pieces(self, batches: Batches, task: TaskContext) -> Iterator[JoinTable]:
        """As many rows at a time as there is room for."""
        first: list[pa.RecordBatch] = []
        while True:
            held, left_over, memory = self._hold(itertools.chain(first, batches), task, takes_first=True)
            yield self._table(held, memory, task)
            memory.release()
            if left_over is None:
                return
            first = [left_over]

    def _hold(
        self, batches: Batches, task: TaskContext, takes_first: bool = False
    ) -> tuple[list[pa.RecordBatch], pa.RecordBatch | None, Reservation]:
        """The batches that fit, and the first one that does not."""
        held, rows, memory = list[pa.RecordBatch](), 0, task.memory.reservation()
        for batch in batches:
            rows += batch.num_rows
            size = memory.size + batch.nbytes + BYTES_PER_ROW * batch.num_rows
            is_forced = size <= WORKING_BYTES or (takes_first and not held)
            if (held and (rows > MOST_ROWS or size > self._most_bytes)) or not memory.resize(size, is_forced):
                return held, batch, memory
            held.append(batch)
        return held, None, memory

    def _table(self, held: list[pa.RecordBatch], memory: Reservation, task: TaskContext) -> JoinTable:
        batch = concat_batches(held, self._data_types)
        held.clear()
        return JoinTable(self._index.build(batch, task.check_killed), memory)


class BuildInput:
    """All of `plan` if it is broadcast. Otherwise `plan` is a shuffle, and each task joins with its own partition."""

    def __init__(
        self,
        plan: PhysicalPlan,
        keys: Sequence[Attribute],
        null_safe: Sequence[bool],
        broadcast: BroadcastDependency | None,
    ) -> None:
        self.columns, self.keys, self.null_safe = plan.output, tuple(keys), tuple(null_safe)
        self.dependency = broadcast or NarrowDependency(plan.rdd)
        self.meter = Meter()
        self._builder = TableBuilder(self.columns, keys, null_safe)

    def batches(self, partition: int, task: TaskContext) -> Batches:
        """Each call gives the same rows in the same order."""
        if isinstance(self.dependency, BroadcastDependency):
            return self.dependency.read(0, task)
        return self.dependency.rdd.compute(partition, task)

    def table(self, partition: int, task: TaskContext) -> AbstractContextManager[JoinTable | None]:
        def build() -> JoinTable | None:
            batches = self.meter.watch(self.batches(partition, task))
            return self.meter.timed(self._builder.build, batches, task)

        if isinstance(self.dependency, BroadcastDependency):
            return self.dependency.shared.using(build, task.memory)
        return nullcontext(build())
