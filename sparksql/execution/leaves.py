"""Operators with no input."""

from __future__ import annotations

import numpy as np

from sparksql.catalyst import plans
from sparksql.catalyst.expressions import Expression
from sparksql.columnar.arrays import BATCH_ROWS, from_numpy, make_batch
from sparksql.columnar.values import from_internal_values
from sparksql.core.rdd import SourceRDD
from sparksql.core.task import TaskContext
from sparksql.execution.physical import OPERATOR_IDS, Batches, ExecutionContext, PhysicalPlan
from sparksql.functions.evaluator import evaluate_constant
from sparksql.settings import execution
from sparksql.sources.base import ScanContext, Source

_LEAST_SIFTED_BYTES = 4 << 20


def scan(plan: plans.Scan, size: float, context: ExecutionContext) -> PhysicalPlan:
    assert isinstance(plan.relation, Source)
    scanning = ScanContext(context.runtime, context.settings, next(OPERATOR_IDS), context.metrics, context.rereads)
    number = len(context.scan_ids)
    context.scan_ids.append(scanning.scan_id)  # first, since a scan that fails may have counted something
    rdd = plan.relation.read(plan, scanning)
    filters = ["skipping by:", plan.filters] if plan.filters else []
    inputs = [context.ran_early.pop(plan.relation)] if plan.relation in context.ran_early else []
    physical = PhysicalPlan(f"Scan {plan.relation.describe()}", [plan.columns, *filters], inputs, plan.output, rdd, 1)
    physical.scan, physical.scan_number = plan, number
    if plan.relation.sifts_rows and size >= _LEAST_SIFTED_BYTES:
        physical.inboxes = (scanning.scan_id,)
    return physical


def values(plan: plans.Values, context: ExecutionContext) -> PhysicalPlan:
    def read(rows: tuple[tuple[Expression, ...], ...], task: TaskContext) -> Batches:
        columns = [
            from_internal_values([evaluate_constant(row[place]).value for row in rows], column.data_type)
            for place, column in enumerate(plan.columns)
        ]
        yield make_batch(columns, len(rows))

    total = len(plan.rows)
    count = min(context.settings[execution.LEAF_PARTITIONS], total) or 1
    rdd = SourceRDD("Values", [plan.rows[total * n // count : total * (n + 1) // count] for n in range(count)], read)
    return PhysicalPlan("Values", [plan.columns, f"{len(plan.rows)} rows"], [], plan.output, rdd)


def number_range(plan: plans.Range, context: ExecutionContext) -> PhysicalPlan:
    rows = plan.row_count
    chosen = context.settings.is_set(execution.LEAF_PARTITIONS) and context.settings[execution.LEAF_PARTITIONS]
    count = plan.partitions or chosen or min(context.partitions_for(rows), context.runtime.parallelism)
    start, step = plan.start, plan.step

    def read(split: tuple[int, int], task: TaskContext) -> Batches:
        for first in range(*split, BATCH_ROWS):
            numbers = np.arange(min(BATCH_ROWS, split[1] - first), dtype=np.int64) * step + (start + first * step)
            yield make_batch([from_numpy(numbers)], len(numbers))

    rdd = SourceRDD("Range", [(rows * n // count, rows * (n + 1) // count) for n in range(count)], read)
    return PhysicalPlan("Range", [start, plan.stop, f"step {step}", f"{count} partitions"], [], plan.output, rdd)
