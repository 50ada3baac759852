"""Plans an aggregate: partial states in each task, and then a merge of those that may share a group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.codegen.taking import take_rows
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.columnar.values import Mask, Numbers, is_valid, numbers
from sparksql.core.task import TaskContext
from sparksql.execution import adaptive, passing
from sparksql.execution.aggregation import Aggregation
from sparksql.execution.exchange import Barrier, Summary
from sparksql.execution.group_filling import MOST_PARTIAL_GROUPS
from sparksql.execution.physical import Batches, ExecutionContext, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline

_LEAST_CLUSTERED_GROUPS = 200_000
_RANGED_TYPES = (t.IntegralType, t.DateType, t.TimestampType, t.TimestampNTZType)
_MOST_COMPARED_RANGES = 4


def plan_grouping(
    aggregation: Aggregation, pipeline: OpenPipeline, rows: float, groups: float, context: ExecutionContext
) -> PhysicalPlan:
    """The final states. `rows` and `groups` are estimates."""
    if pipeline.source.partitions == 1:
        return pipeline.close(context, aggregation)
    clustered = _clustered_key(aggregation, pipeline) if groups >= _LEAST_CLUSTERED_GROUPS else None
    aggregation = aggregation.partial(always_merges=clustered is not None)
    states = pipeline.close(context, aggregation)
    if clustered is None:
        given = rows if groups > MOST_PARTIAL_GROUPS else min(rows, groups * states.partitions)
        return _merged(aggregation, states, given, pipeline.rows, context)
    alone, contested = _split_by_overlap(states, clustered)
    return passing.union([alone, _merged(aggregation, contested, groups / 100, groups / 10, context)], states.output)


def _merged(
    aggregation: Aggregation, states: PhysicalPlan, rows: float, most_rows: float, context: ExecutionContext
) -> PhysicalPlan:
    passed = aggregation.passed.columns if aggregation.passed else ()
    shuffled = adaptive.grouped_exchange(states, aggregation.state_keys, rows, most_rows, context, passed)
    return OpenPipeline.over(shuffled, rows).close(context, aggregation.merger(aggregation.state_keys))


def _clustered_key(aggregation: Aggregation, pipeline: OpenPipeline) -> int | None:
    """Its place. No result depends on whether the rows are really in its order."""
    for place, key in enumerate(map(e.unalias, aggregation.keys)):
        if isinstance(key, e.Attribute) and isinstance(key.data_type, _RANGED_TYPES) and pipeline.is_clustered_by(key):
            return place
    return None


def _split_by_overlap(states: PhysicalPlan, key: int) -> tuple[PhysicalPlan, PhysicalPlan]:
    """No batch holds a group twice. So a group is final unless its key lies in the ranges of two batches."""

    def with_ranges(batches: Batches, *_: object) -> Iterator[Any]:
        ranges = [np.empty(0, np.int64)]
        for batch in batches:
            if len(values := numbers(batch.column(key).drop_null())):
                ranges.append(np.array([values.min(), values.max()], np.int64))
            yield batch
        ends = np.concatenate(ranges)
        yield Summary(make_batch([from_numpy(ends)], len(ends)))

    held = Barrier("Hold", states.rdd.map_partitions("KeyRanges", with_ranges))
    summaries, count = held.held, states.partitions

    def part(name: str, wanted: bool, inputs: list[PhysicalPlan]) -> PhysicalPlan:
        def choose(batches: Batches, _: int, task: TaskContext) -> Batches:
            lows, highs = _overlaps(np.concatenate([numbers(each.column(0)) for each in summaries.read(count, task)]))
            for batch in filter(len, batches):
                if len(rows := np.flatnonzero(_is_contested(batch.column(key), lows, highs) == wanted)):
                    is_run = rows[-1] - rows[0] < len(rows)
                    yield batch.slice(rows[0], len(rows)) if is_run else take_rows(batch, rows)

        rdd = held.map_partitions(name, choose)
        return PhysicalPlan(name, [states.output[key]], inputs, states.output, rdd, depth=2)

    return part("GroupsOfOneBatch", False, [states]), part("GroupsWhereBatchesOverlap", True, [])


def _overlaps(ends: Numbers) -> tuple[Numbers, Numbers]:
    """From the two ends of each range, those of the stretches that several cover. Both ascend."""
    lows, highs = np.sort(ends[::2])[1:], np.sort(ends[1::2])[:-1]
    return lows[lows <= highs], highs[lows <= highs]


def _is_contested(key: pa.Array, lows: Numbers, highs: Numbers) -> Mask:
    values, contested = numbers(key), ~is_valid(key)
    near = (lows <= values.max()) & (highs >= values.min())
    if np.count_nonzero(near) > _MOST_COMPARED_RANGES:
        return contested | (np.searchsorted(lows, values, "right") > np.searchsorted(highs, values, "left"))
    for low, high in zip(lows[near], highs[near]):
        contested |= (values >= low) & (values <= high)
    return contested
