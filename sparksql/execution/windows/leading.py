"""Drops rows that a filter on their rank would drop, before they are shuffled and sorted.

A row's rank within its batch is never above its rank among all rows. What is dropped from a partition sorts after all
that pass the filter, so those keep their ranks, and the other rows that remain still fail it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparksql.catalyst.expressions import Attribute, SortOrder
from sparksql.catalyst.windows import RankLimit
from sparksql.codegen.taking import take_rows
from sparksql.columnar.arrays import BATCH_ROWS
from sparksql.columnar.runs import Runs, SortedRows
from sparksql.columnar.values import numbers
from sparksql.execution.batches import merge_small
from sparksql.execution.physical import Batches, PhysicalPlan
from sparksql.execution.sorting import RowOrder
from sparksql.functions.entries import PRIMITIVES

_MOST_KEPT_SHARE = 0.5  # beyond it, the rest of the task's rows pass untested


def leading_rows(
    child: PhysicalPlan, keys: Sequence[Attribute], orders: Sequence[SortOrder], limit: RankLimit
) -> PhysicalPlan:
    order = RowOrder(child.output, [*map(SortOrder, keys), *orders])

    def run(batches: Batches, *_: object) -> Batches:
        rank = PRIMITIVES[limit.function].kernel
        assert rank is not None
        batches, seen, kept = merge_small(batches, order.data_types, BATCH_ROWS // 2), 0, 0
        for batch in batches:
            indices = order.indices(unsorted := order.keys(batch))
            columns = list(zip(take_rows(unsorted, indices).columns, order.key_types))
            rows = SortedRows(Runs.whole(batch.num_rows).split(columns[: len(keys)]), columns[len(keys) :])
            chosen = np.sort(indices[numbers(rank(rows)) <= limit.most])
            yield take_rows(batch, chosen)
            seen, kept = seen + batch.num_rows, kept + len(chosen)
            if kept > _MOST_KEPT_SHARE * seen:
                yield from batches

    details = [f"{limit.function} <= {limit.most}", tuple(keys), tuple(orders)]
    return PhysicalPlan("WindowGroupLimit", details, [child], child.output, child.rdd.map_partitions("Leading", run))
