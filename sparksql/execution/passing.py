"""Operators that handle each batch as it comes: limit, union and expand."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst import plans
from sparksql.catalyst.expressions import Attribute, Expression, Literal
from sparksql.columnar.arrays import make_batch
from sparksql.columnar.values import repeat
from sparksql.core.rdd import UnionRDD
from sparksql.execution.batches import by_id, slice_rows
from sparksql.execution.physical import Batches, PhysicalPlan
from sparksql.functions.evaluator import evaluate


def limit(child: PhysicalPlan, count: int | None, offset: int = 0) -> PhysicalPlan:
    """Limits each partition, and stops reading it once it has enough."""

    def run(batches: Batches, *_: object) -> Batches:
        to_skip, wanted = offset, count
        while wanted != 0 and (batch := next(batches, None)) is not None:
            skipped = min(to_skip, batch.num_rows)
            batch = slice_rows(batch, skipped, batch.num_rows if wanted is None else wanted)
            to_skip, wanted = to_skip - skipped, None if wanted is None else wanted - batch.num_rows
            yield batch

    details = [count, f"offset {offset}" if offset else None]
    return PhysicalPlan("Limit", details, [child], child.output, child.rdd.map_partitions("Limit", run))


def union(children: Sequence[PhysicalPlan], columns: Sequence[Attribute]) -> PhysicalPlan:
    plan = PhysicalPlan("Union", [], children, columns, UnionRDD([child.rdd for child in children]))
    plan.inboxes = tuple([inbox for child in children for inbox in child.inboxes])
    return plan


def expand(child: PhysicalPlan, plan: plans.Expand) -> PhysicalPlan:
    inputs, projections = child.output, plan.projections
    literals = {each for projection in projections for each in projection if isinstance(each, Literal)}

    def run(batches: Batches, *_: object) -> Batches:
        constants: dict[Expression, pa.Array] = {}
        for batch in batches:
            columns, rows = by_id(inputs, batch), batch.num_rows
            constants |= {
                each: repeat(each, rows) for each in literals if each not in constants or len(constants[each]) < rows
            }
            for projection in projections:
                computed = iter(evaluate([each for each in projection if not isinstance(each, Literal)], columns, rows))
                yield make_batch(
                    [constants[each][:rows] if isinstance(each, Literal) else next(computed) for each in projection],
                    rows,
                )

    return PhysicalPlan("Expand", [projections], [child], plan.output, child.rdd.map_partitions("Expand", run))
