"""The rows of a query, kept with no memory of how they were computed."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator

import pyarrow as pa

from sparksql.catalyst.expressions import new_id
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.catalyst.types import StructType
from sparksql.core.blocks import Block, BlockStore
from sparksql.core.codecs import ARROW
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.core.task import TaskContext
from sparksql.sources.base import ScanContext, Source
from sparksql.sources.sampling import SampledColumns

Held = tuple[Block, int]  # a partition's batches, and how many rows they have


def hold(batches: Iterator[pa.RecordBatch], task: TaskContext) -> Held:
    block, rows = task.blocks.new_block(ARROW), 0
    for batch in batches:
        block.add(batch)
        rows += batch.num_rows
    return block, rows


class CheckpointSource(Source):
    """Calls `compute` once, when the rows are first needed. They go to disk if memory runs out, and are never lost."""

    borrows_ids = True  # see `LogicalPlan.leaf_ids`
    is_columnar = True

    def __init__(self, schema: StructType, store: BlockStore, compute: Callable[[], list[Held]]) -> None:
        self._schema, self._store = schema, store
        self._compute: Callable[[], list[Held]] | None = compute
        self._held: list[Held] = []
        self._sampled = SampledColumns()
        self._lock = threading.Lock()

    @property
    def schema(self) -> StructType:
        return self._schema

    def describe(self) -> str:
        return "checkpoint"

    def materialise(self) -> list[Held]:
        with self._lock:
            if self._compute is not None:
                self._held, self._compute = self._compute(), None
                group = ("checkpoint", new_id())
                for partition, (block, _) in enumerate(self._held):
                    self._store.put((group, partition), block)  # so that it gives way to running operators
                weakref.finalize(self, self._store.remove_group, group)
        return self._held

    def statistics(self, scan: Scan) -> Statistics:
        held = self.materialise()
        rows, batches = sum(rows for _, rows in held), (batch for block, _ in held for batch in block.read())
        return Statistics(rows, self._sampled.statistics(scan, rows, batches))

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        ordinals, blocks = list(scan.ordinals), [block for block, _ in self.materialise()]
        return SourceRDD("Scan checkpoint", blocks, lambda block, _: (batch.select(ordinals) for batch in block.read()))
