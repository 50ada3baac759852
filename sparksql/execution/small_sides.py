"""Runs the small side of a join before the rest of its query is planned."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa

from sparksql.catalyst import plans as p
from sparksql.catalyst.ids import canonical
from sparksql.catalyst.optimizer import Estimator, properties
from sparksql.columnar.arrays import concat_batches
from sparksql.core.task import TaskContext
from sparksql.execution.physical import Batches, ExecutionContext, PhysicalPlan
from sparksql.execution.planner import plan_physical
from sparksql.sources.memory import ArrowSource

_MOST_ESTIMATED_BYTES = 32 << 20


class SideTooLarge(Exception):
    """The estimate was wrong."""


class SmallSides:
    def __init__(self, context: ExecutionContext, estimator: Estimator) -> None:
        self._context, self.estimator = context, estimator
        self._held: dict[p.LogicalPlan, tuple[ArrowSource, pa.RecordBatch]] = {}  # so repeated subplans stay equal

    def takes(self, side: p.LogicalPlan, most_rows: float) -> bool:
        is_small = self.estimator.rows(side) <= most_rows and self.estimator.bytes(side) <= _MOST_ESTIMATED_BYTES
        return is_small and all(properties.all_deterministic(node.expressions) for node in side.walk())

    def run(
        self,
        side: p.LogicalPlan,
        in_its_place: p.LogicalPlan | None = None,
        finish: Callable[[pa.RecordBatch], pa.RecordBatch] = lambda batch: batch,
    ) -> tuple[p.Scan, pa.RecordBatch]:
        """The side's rows and a scan of them. They may come from another plan, by way of `finish`."""
        plan = in_its_place or side
        if (key := canonical(side)) not in self._held:
            physical = plan_physical(plan, self._context, self.estimator)
            batch = finish(concat_batches(self._batches(physical), physical.data_types))
            self._held[key] = ArrowSource.of_own(batch, side.schema), batch
            self._context.ran_early[self._held[key][0]] = physical
        source, batch = self._held[key]
        scan = p.Scan(source, side.output, tuple(range(len(side.output))))
        self.estimator.assume(scan, self.estimator.estimate(plan))
        return scan, batch

    def _batches(self, physical: PhysicalPlan) -> list[pa.RecordBatch]:
        context = self._context
        context.running = physical
        share = 2 * _MOST_ESTIMATED_BYTES // physical.partitions

        def hold(batches: Batches, _: TaskContext) -> list[pa.RecordBatch]:
            held, size = [], 0
            for batch in batches:
                held.append(batch)
                if (size := size + batch.nbytes) > share:
                    raise SideTooLarge
            return held

        context.check_cancelled()
        return [batch for held in context.runtime.run_job(physical.rdd, hold, None, context.metrics) for batch in held]
