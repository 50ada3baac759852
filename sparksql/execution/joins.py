"""Plans a join: its keys, its probe, and the rows that it gives for its build side alone."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst.optimizer import Estimator
from sparksql.catalyst.plans import Join, JoinType, LogicalPlan
from sparksql.codegen.probe import Matching
from sparksql.codegen.taking import take_rows
from sparksql.columnar.arrays import arrow_type, from_numpy, make_batch
from sparksql.columnar.values import is_true
from sparksql.core.shuffle import BroadcastDependency
from sparksql.core.task import TaskContext
from sparksql.execution.batches import by_id
from sparksql.execution.build_side import BuildInput
from sparksql.execution.exchange import Barrier, Summary
from sparksql.execution.join_sides import Side, arrange
from sparksql.execution.physical import Batches, ExecutionContext, Explained, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline
from sparksql.execution.steps import Probe, filter_steps, hashable

_OUTER_PROBE = Matching("all", keeps_unmatched=True)
_OUTER_BUILD = Matching("all", marks_build=True)
_OUTER_BOTH = Matching("all", keeps_unmatched=True, marks_build=True)
_MARKS_ONLY = Matching("none", marks_build=True)
# What becomes of a probing row if the right side is built, and if the left side is.
_MATCHING = {
    JoinType.INNER: (Matching("all"), Matching("all")),
    JoinType.LEFT: (_OUTER_PROBE, _OUTER_BUILD),
    JoinType.RIGHT: (_OUTER_BUILD, _OUTER_PROBE),
    JoinType.FULL: (_OUTER_BOTH, _OUTER_BOTH),
    JoinType.SEMI: (Matching("first"), _MARKS_ONLY),
    JoinType.ANTI: (Matching("none", keeps_unmatched=True), _MARKS_ONLY),
    JoinType.EXISTENCE: (Matching("first", keeps_unmatched=True), _MARKS_ONLY),
    JoinType.SINGLE: (Matching("all", keeps_unmatched=True, at_most_one=True),),
}


class _Keys(NamedTuple):
    left: list[e.Expression]
    right: list[e.Expression]
    null_safe: list[bool]
    rest: list[e.Expression]


def _split_condition(plan: Join) -> _Keys:
    keys = _Keys([], [], [], [])
    for term in e.conjuncts(plan.condition):
        if isinstance(term, e.Comparison) and term.operator in ("=", "<=>") and term.deterministic:
            for left, right in ((term.left, term.right), (term.right, term.left)):
                if _reads_only(left, plan.left) and _reads_only(right, plan.right):
                    keys.left.append(hashable(left))
                    keys.right.append(hashable(right))
                    keys.null_safe.append(term.operator == "<=>")
                    break
            else:
                keys.rest.append(term)
        else:
            keys.rest.append(term)
    return keys


def _reads_only(key: e.Expression, side: LogicalPlan) -> bool:
    return bool(key.references) and key.references <= side.output_ids


def plan_join(
    plan: Join, left: OpenPipeline, right: OpenPipeline, context: ExecutionContext, estimator: Estimator
) -> OpenPipeline:
    keys = _split_condition(plan)
    left_rows, right_rows = estimator.rows(plan.left), estimator.rows(plan.right)
    builds_left, probing, probe_keys, built, build_keys, broadcast = arrange(
        plan,
        Side(left, keys.left, left_rows, estimator.bytes(plan.left)),
        Side(right, keys.right, right_rows, estimator.bytes(plan.right)),
        estimator.rows(plan),
        [not matching.marks_build for matching in _MATCHING[plan.how]],
        context,
    )
    build = BuildInput(built, build_keys, keys.null_safe, broadcast)

    matching = _MATCHING[plan.how][builds_left]
    method = f"{'Broadcast' if broadcast else 'Shuffled'}{'Hash' if keys.left else 'NestedLoop'}Join"
    title = f"{method} {plan.how.value} Build{'Left' if builds_left else 'Right'}"
    after = filter_steps(e.all_of(keys.rest)) if plan.how is JoinType.INNER and keys.left and keys.rest else []
    residual = e.all_of(keys.rest) if keys.rest and not after else None
    step = Probe(title, build, tuple(probe_keys), matching, residual, None if builds_left else plan.mark)
    pairs = estimator.rows(plan) if keys.left else left_rows * right_rows
    shown = Explained("BroadcastTable" if broadcast else "PartitionTable", [], [built], build.meter.read)
    probing = probing._replace(rows=max(probing.rows, pairs), builds={**probing.builds, build: shown})
    joined = probing.then([step, *after], () if matching == _MARKS_ONLY else plan.output)
    if not matching.marks_build:
        return joined
    return OpenPipeline.over(_add_build_rows(plan, joined.close(context), build), estimator.rows(plan))


def _add_build_rows(plan: Join, probed: PhysicalPlan, build: BuildInput) -> PhysicalPlan:
    """After the probing, gives the build rows that the marks call for."""
    rows_for = functools.partial(_build_rows, plan.how, plan.output, plan.mark, build.columns)
    count = probed.partitions

    def finish_own(items: Iterator[Any], partition: int, task: TaskContext) -> Batches:
        for item in items:
            if isinstance(item, Summary):
                yield from rows_for(build.batches(partition, task), [item.batch], 0, 1)
            else:
                yield item

    def finish_shared(batches: Batches, marks: Batches, partition: int, task: TaskContext) -> Batches:
        yield from batches
        yield from rows_for(build.batches(partition, task), marks, partition, count)

    if count > 1 and isinstance(build.dependency, BroadcastDependency):
        rdd = Barrier("MarkedBuildRows", probed.rdd, finish_shared, [build.dependency])
        return PhysicalPlan("MarkedBuildRows", [], [probed], plan.output, rdd, depth=1)
    return PhysicalPlan(
        "MarkedBuildRows", [], [probed], plan.output, probed.rdd.map_partitions("MarkedBuildRows", finish_own)
    )


def _build_rows(
    how: JoinType,
    output: Sequence[e.Attribute],
    mark: e.Attribute | None,
    columns: Sequence[e.Attribute],
    batches: Batches,
    marks: Any,
    share: int,
    shares: int,
) -> Batches:
    """One of several even shares of the rows that the join gives for its build side alone."""
    columns_of_marks = [each.column(0) for each in marks]
    total, start = len(columns_of_marks[0]), 0
    first, last = total * share // shares, total * (share + 1) // shares
    matched = functools.reduce(np.logical_or, [is_true(own[first:last]) for own in columns_of_marks])
    for batch in batches:
        skipped = max(first - start, 0)
        own = matched[start + skipped - first : max(start + batch.num_rows - first, 0)]
        rows = np.arange(len(own)) if how is JoinType.EXISTENCE else np.flatnonzero(own == (how is JoinType.SEMI))
        if len(rows):
            found = by_id(columns, take_rows(batch, rows + skipped)) if columns else {}
            if mark is not None:
                found[mark.id] = from_numpy(own)
            yield make_batch(
                [found[c.id] if c.id in found else pa.nulls(len(rows), arrow_type(c.data_type)) for c in output],
                len(rows),
            )
        start += batch.num_rows
