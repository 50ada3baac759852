"""Top-k. The last of the best rows so far bounds the later ones, as early as their keys are at hand."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst.expressions import SortOrder
from sparksql.columnar.values import Numbers
from sparksql.core.task import TaskContext
from sparksql.execution.batches import slice_rows
from sparksql.execution.physical import Batches, ExecutionContext, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline
from sparksql.execution.sorting import RowOrder
from sparksql.execution.steps import expressions_of
from sparksql.sources.sifting import RowTest, offering

_LEAST_BOUNDED_ROWS, _LEAST_BOUNDED_SHARE = 500_000, 0.05
_FIRST_TOP_K_ROWS = 1024


def top_k(
    pipeline: OpenPipeline, orders: Sequence[SortOrder], count: int, rows: float, context: ExecutionContext
) -> PhysicalPlan:
    """The first `count` rows of each partition, in order. It holds no more than those and one batch."""
    order, source = RowOrder(pipeline.output, orders), pipeline.source
    lasts: dict[TaskContext, pa.RecordBatch] = {}  # the last of the rows that each running task holds
    finished: list[pa.RecordBatch] = []  # the best such row of a task that has ended, for the scans of later ones

    def run(batches: Batches, _: int, task: TaskContext) -> Batches:
        def passing(keys: pa.RecordBatch) -> Numbers | None:
            if finished and (task not in lasts or order.is_before(finished[0], lasts[task])):
                return order.rows_up_to(keys, finished[0], keeps_ties=True)  # or timing would choose among them
            return order.rows_up_to(keys, lasts[task]) if task in lasts else None

        try:
            with offering([RowTest(tuple(order.positions), passing)], inboxes, task):
                best = best_of(batches, task)
            if inboxes and task in lasts and (not finished or order.is_before(lasts[task], finished[0])):
                finished[:] = [lasts[task]]
        finally:
            lasts.pop(task, None)
        yield from best

    def best_of(batches: Batches, task: TaskContext) -> list[pa.RecordBatch]:
        best, seen = list[pa.RecordBatch](), 0
        for batch in batches:
            start = 0
            while start < batch.num_rows:
                # Pieces grow with the rows seen, so the bound is tight before most rows meet it.
                piece = slice_rows(batch, start, max(_FIRST_TOP_K_ROWS, 2 * count, 8 * seen))
                start, seen = start + piece.num_rows, seen + piece.num_rows
                piece = order.up_to(piece, lasts[task]) if task in lasts else piece
                if piece.num_rows:
                    best = [order.sort([*best, piece], count)]
                    if best[0].num_rows == count:
                        lasts[task] = order.keys_of(best[0].slice(count - 1))
        return best

    if _is_worth_bounding(pipeline, orders, rows):
        early = RowOrder(source.output, orders)

        def bound(batches: Batches, _: int, task: TaskContext) -> Batches:
            return (early.up_to(batch, lasts[task]) if task in lasts and len(batch) else batch for batch in batches)

        rdd = source.rdd.map_partitions("TopKBound", bound)
        pipeline = pipeline._replace(source=PhysicalPlan("TopKBound", [], [source], source.output, rdd))
        pipeline.source.inboxes = source.inboxes
    child = pipeline.close(context)
    inboxes = child.inboxes
    return PhysicalPlan("TopK", [count, tuple(orders)], [child], child.output, child.rdd.map_partitions("TopK", run))


def _is_worth_bounding(pipeline: OpenPipeline, orders: Sequence[SortOrder], rows: float) -> bool:
    """Whether rows that come too late should be dropped before the pipeline copies them."""
    if not pipeline.steps or rows < max(_LEAST_BOUNDED_ROWS, pipeline.rows * _LEAST_BOUNDED_SHARE):
        return False
    is_deterministic = all(each.deterministic for step in pipeline.steps for each in expressions_of(step))
    return is_deterministic and all(order.child in pipeline.source.output for order in orders)
