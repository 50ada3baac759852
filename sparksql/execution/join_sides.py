"""Chooses which side of a join is built, and whether that side is broadcast or both are shuffled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from sparksql.catalyst import expressions as e
from sparksql.catalyst.hints import Strategy, strategy_for
from sparksql.catalyst.plans import Join, JoinType
from sparksql.codegen.index_builder import BYTES_PER_ROW
from sparksql.core.codecs import ARROW
from sparksql.core.shuffle import BroadcastDependency
from sparksql.execution import adaptive
from sparksql.execution.exchange import Shuffle, hash_shuffle
from sparksql.execution.meters import Meter
from sparksql.execution.physical import ROWS_WORTH_A_TASK, ExecutionContext, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline
from sparksql.settings import execution

_SMALL_ROWS = 1000  # a right side this small is built in any case, which keeps the left side's order
_MOST_CACHED_ROWS = 1_000_000
_WORTH_CHANGING_SIDES = 4  # times the other side's rows, which are still an estimate


class Side(NamedTuple):
    pipeline: OpenPipeline
    keys: Sequence[e.Expression]
    rows: float
    bytes: float
    held: Shuffle | None = None  # if it has run, so that its size is real

    def closed(self, context: ExecutionContext) -> tuple[PhysicalPlan, list[e.Attribute]]:
        pipeline, keys = self.pipeline.with_columns(self.keys)
        return pipeline.close(context), keys


class Arrangement(NamedTuple):
    builds_left: bool
    probing: OpenPipeline
    probe_keys: Sequence[e.Expression]
    built: PhysicalPlan
    build_keys: Sequence[e.Attribute]
    broadcast: BroadcastDependency | None  # of `built`; without it both sides are shuffled alike


def arrange(
    plan: Join, left: Side, right: Side, rows: float, may_split: Sequence[bool], context: ExecutionContext
) -> Arrangement:
    """`may_split` tells whether the probing side's partitions can be cut up, if the right or the left side is built."""
    hints = [strategy_for(side) for side in plan.children]
    hint = next((strategy for strategy in Strategy if strategy in hints), None)
    builds_left = left.rows < right.rows and right.rows > _SMALL_ROWS if hints[0] is hints[1] else hints[0] is hint
    builds_left &= plan.how is not JoinType.SINGLE
    building, probing = (left, right) if builds_left else (right, left)
    is_hinted = hint is not None and hint is hints[not builds_left]

    scatters = not is_hinted and _scatters_reads(building, probing, rows, context)

    if not is_hinted and not scatters and _is_worth_measuring(building, context):
        building = _measured(building, context)
        is_larger = building.rows > _WORTH_CHANGING_SIDES * max(probing.rows, ROWS_WORTH_A_TASK)
        if is_larger and plan.how is not JoinType.SINGLE and _fits(probing.bytes, context):
            probing = _measured(probing, context)
            if probing.rows < building.rows:
                building, probing, builds_left = probing, building, not builds_left

    built, keys = building.closed(context)
    if not keys or (hint is Strategy.BROADCAST if is_hinted else not scatters and _fits(building.bytes, context)):
        if building.held is None:
            broadcast = BroadcastDependency(built.rdd, ARROW)
        else:
            built, broadcast = building.held.child, cast(BroadcastDependency, building.held.dependency)
        return Arrangement(builds_left, probing.pipeline, probing.keys, built, keys, broadcast)

    count = context.shuffle_partitions(max(building.rows, probing.rows))
    build = hash_shuffle(built, keys, count)
    sizes = adaptive.measure(built, build.dependency, context) if context.adapts else None
    scatters = scatters and sizes is not None and sizes.total_rows > _MOST_CACHED_ROWS
    if sizes is not None and not is_hinted and not scatters and _fits(_table_bytes(sizes), context):
        built = build.read(adaptive.by_map_partition(build.dependency))
        broadcast = BroadcastDependency(built.rdd, ARROW)
        return Arrangement(builds_left, probing.pipeline, probing.keys, built, keys, broadcast)
    probed, probe_keys = probing.closed(context)
    probe = hash_shuffle(probed, probe_keys, count)
    if sizes is None:
        built, probed = build.read(), probe.read()
    else:
        built, probed = adaptive.joined_parts(build, sizes, probe, may_split[builds_left], context)
    return Arrangement(builds_left, OpenPipeline.over(probed, probing.pipeline.rows), probe_keys, built, keys, None)


def _fits(size: float, context: ExecutionContext) -> bool:
    if context.settings.is_set(execution.BROADCAST_THRESHOLD):
        return size <= context.settings[execution.BROADCAST_THRESHOLD]
    return size <= context.runtime.broadcast_limit


def _scatters_reads(building: Side, probing: Side, rows: float, context: ExecutionContext) -> bool:
    """Whether most rows would read all over one large table. Shuffled, they meet tables that stay in the cache."""
    # A whole table is usually joined by a foreign key, whatever a footer's loose count of distinct values suggests.
    most_match = rows >= probing.rows / 2 or (building.pipeline.is_whole_table and rows >= building.rows / 2)
    if building.rows <= _MOST_CACHED_ROWS or not most_match or not building.keys or not context.adapts:
        return False
    if context.settings.is_set(execution.BROADCAST_THRESHOLD) or not _fits(probing.bytes, context):
        return False
    return not any(side.pipeline.is_clustered_by(key) for side in (building, probing) for key in side.keys)


def _is_worth_measuring(side: Side, context: ExecutionContext) -> bool:
    """Small inputs run beside other stages instead. If a table then does not fit, each task joins it in parts."""
    return context.adapts and side.pipeline.rows > 2 * ROWS_WORTH_A_TASK and _fits(side.bytes, context)


def _table_bytes(sizes: adaptive.Sizes) -> int:
    return sizes.bytes + BYTES_PER_ROW // 2 * sizes.total_rows


def _measured(side: Side, context: ExecutionContext) -> Side:
    plan, keys = side.closed(context)
    held = Shuffle(plan, BroadcastDependency(plan.rdd, ARROW), Meter(), "Measured")
    sizes = adaptive.measure(plan, held.dependency, context)
    kept = held.read(adaptive.by_map_partition(held.dependency))
    return Side(OpenPipeline.over(kept, sizes.total_rows), keys, sizes.total_rows, _table_bytes(sizes), held)
