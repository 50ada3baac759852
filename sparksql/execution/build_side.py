"""The build side of a join: where its rows come from, and their table if it fits in memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst.expressions import Attribute
from sparksql.codegen.index_builder import BYTES_PER_ROW, MOST_ROWS, IndexBuilder
from sparksql.codegen.invocation import BuildSide
from sparksql.columnar.arrays import concat_batches
from sparksql.core.codecs import ARROW
from sparksql.core.memory import Reservation
from sparksql.core.rdd import NarrowDependency
from sparksql.core.shuffle import BroadcastDependency
from sparksql.core.task import TaskContext
from sparksql.errors import unsupported
from sparksql.execution.meters import Meter
from sparksql.execution.physical import WORKING_BYTES, Batches, PhysicalPlan


class JoinTable(NamedTuple):
    side: BuildSide
    memory: Reservation


class TableBuilder:
    def __init__(self, columns: Sequence[Attribute], keys: Sequence[Attribute], null_safe: Sequence[bool]) -> None:
        self._data_types = [column.data_type for column in columns]
        self._index = IndexBuilder(columns, keys, null_safe)

    def build(self, batches: Iterable[pa.RecordBatch], task: TaskContext, force: bool) -> JoinTable | None:
        """None if the budget has no room for it, unless it is forced."""
        held, rows, memory = [], 0, task.memory.reservation()
        for batch in batches:
            held.append(batch)
            rows += batch.num_rows
            size = memory.size + batch.nbytes + BYTES_PER_ROW * batch.num_rows
            if rows > MOST_ROWS and force:
                raise unsupported(f"more than {MOST_ROWS} rows with one key on the smaller side of a join")
            if rows > MOST_ROWS or not memory.resize(size, force or size <= WORKING_BYTES):
                return None
        return JoinTable(self._index.build(concat_batches(held, self._data_types), task.check_killed), memory)


class BuildInput:
    """All of `plan` if it is broadcast. Otherwise `plan` is a shuffle, and each task joins with its own partition."""

    def __init__(
        self, plan: PhysicalPlan, keys: Sequence[Attribute], null_safe: Sequence[bool], broadcast: bool
    ) -> None:
        self.columns, self.keys, self.null_safe = plan.output, tuple(keys), tuple(null_safe)
        self.dependency = BroadcastDependency(plan.rdd, ARROW) if broadcast else NarrowDependency(plan.rdd)
        self.meter = Meter()
        self._builder = TableBuilder(self.columns, keys, null_safe)

    def batches(self, partition: int, task: TaskContext) -> Batches:
        """Each call gives the same rows in the same order."""
        if isinstance(self.dependency, BroadcastDependency):
            return self.dependency.read(0, task)
        return self.dependency.rdd.compute(partition, task)

    def table(self, partition: int, task: TaskContext) -> JoinTable | None:
        def build() -> JoinTable | None:
            batches = self.meter.watch(self.batches(partition, task))
            return self.meter.timed(self._builder.build, batches, task, not self.keys)

        return self.dependency.shared("table", build) if isinstance(self.dependency, BroadcastDependency) else build()
