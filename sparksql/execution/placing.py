"""A shuffle in which each row names its own partition."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.types import INT
from sparksql.columnar.arrays import plain
from sparksql.columnar.values import is_valid, numbers
from sparksql.core.task import TaskContext
from sparksql.execution.exchange import Pieces, deal, exchange
from sparksql.execution.physical import PhysicalPlan


class _ByNumber:
    def __init__(self, ordinal: int, count: int) -> None:
        self._ordinal, self.num_partitions = ordinal, count

    def split(self, items: Iterator[pa.RecordBatch], task: TaskContext) -> Pieces:
        for batch in items:
            wanted = plain(batch.column(self._ordinal), INT)
            buckets = np.where(is_valid(wanted), numbers(wanted) % self.num_partitions, 0)
            yield from deal(batch, buckets.astype(np.int32), self.num_partitions)


def numbered_exchange(child: PhysicalPlan, key: Attribute, count: int) -> PhysicalPlan:
    """The INT `key` is taken modulo `count`, and NULL as 0."""
    return exchange(child, _ByNumber(child.output.index(key), count), "by number", key, f"{count} partitions")
