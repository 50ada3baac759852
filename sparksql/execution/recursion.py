"""Runs a recursive query: one job per level, before the jobs of the query that reads it."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa

from sparksql.catalyst.optimizer import Estimator
from sparksql.catalyst.plans import Limit, LogicalPlan, Scan
from sparksql.catalyst.recursion import LatestLevel, Recursion
from sparksql.catalyst.tree import Done
from sparksql.columnar.arrays import arrow_type, plain_batch
from sparksql.core.rdd import SourceRDD
from sparksql.errors import error
from sparksql.execution.physical import ExecutionContext, PhysicalPlan
from sparksql.settings import language
from sparksql.sources.memory import ArrowSource


def shown(plan: Recursion | LatestLevel, inputs: list[PhysicalPlan]) -> PhysicalPlan:
    """What EXPLAIN shows of a recursion that has not run."""
    name = type(plan).__name__
    return PhysicalPlan(name, [plan.columns], inputs, plan.output, SourceRDD(name, [()], lambda none, _: none))


class Recursions:
    """`plan_physical` plans a level once the size of the one before it is known."""

    def __init__(
        self,
        context: ExecutionContext,
        plan_physical: Callable[[LogicalPlan, ExecutionContext, Estimator], PhysicalPlan],
    ) -> None:
        self._context, self._plan_physical = context, plan_physical

    def computed(self, plan: LogicalPlan) -> LogicalPlan:
        """The plan, reading the rows of each recursion in its place."""

        def replace(node: LogicalPlan) -> LogicalPlan | Done:
            return Done(_scan(node, self._all_levels(node))) if isinstance(node, Recursion) else node

        return plan.rewrite(down=replace, needs=Recursion.kind)

    def _all_levels(self, plan: Recursion) -> list[pa.RecordBatch]:
        settings = self._context.settings
        levels, rows = language.RECURSION_LEVELS, language.RECURSION_ROWS
        most_levels = settings[levels] if plan.most_levels is None else plan.most_levels
        most_rows = settings[rows] if plan.limits_rows and settings[rows] >= 0 else None
        enough = plan.wanted if most_rows is None else most_rows + 1
        found: list[pa.RecordBatch] = []
        query, level, count = plan.anchor, 0, 0
        while latest := self._batches(query if enough is None else Limit(enough - count, query)):
            found += latest
            level, count = level + 1, count + sum(batch.num_rows for batch in latest)
            if 0 <= most_levels < level:
                raise error("RECURSION_LEVEL_LIMIT_EXCEEDED", at=plan.origin, limit=most_levels, setting=levels.key)
            if most_rows is not None and count > most_rows:
                raise error("RECURSION_ROW_LIMIT_EXCEEDED", at=plan.origin, limit=f"{most_rows:,}", setting=rows.key)
            if count == enough:
                break
            query = _next_level(plan, latest)
        return found

    def _batches(self, query: LogicalPlan) -> list[pa.RecordBatch]:
        context = ExecutionContext(self._context.runtime, self._context.settings)
        physical = self._plan_physical(self.computed(query), context, Estimator())
        data_types = physical.data_types
        partitions = self._context.runtime.run_job(
            physical.rdd, lambda batches, _: [plain_batch(batch, data_types) for batch in batches if batch.num_rows]
        )
        return [batch for batches in partitions for batch in batches]


def _next_level(plan: Recursion, latest: list[pa.RecordBatch]) -> LogicalPlan:
    def replace(node: LogicalPlan) -> LogicalPlan | Done:
        if isinstance(node, LatestLevel | Recursion) and node.depth == plan.depth:
            return Done(_scan(node, latest) if isinstance(node, LatestLevel) else node)
        return node

    return plan.step.rewrite(down=replace, needs=LatestLevel.kind)


def _scan(plan: LogicalPlan, batches: list[pa.RecordBatch]) -> Scan:
    columns = plan.output
    schema = None if batches else pa.schema([(column.name, arrow_type(column.data_type)) for column in columns])
    return Scan(ArrowSource(pa.Table.from_batches(batches, schema), plan.schema), columns, tuple(range(len(columns))))
