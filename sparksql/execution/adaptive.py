"""Runs a shuffle's stage while the query is being planned, so that what follows is planned for its real size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from sparksql.catalyst.expressions import Attribute
from sparksql.core.shuffle import ShuffleDependency, ShufflePart
from sparksql.execution.exchange import Shuffle, hash_shuffle
from sparksql.execution.physical import ROWS_WORTH_A_TASK, ExecutionContext, PhysicalPlan
from sparksql.settings import execution
from sparksql.sources.splits import balanced_runs

_WORTH_ANOTHER_SHUFFLE = 8  # times too few partitions
_SKEW_FACTOR = 4
_BYTES_PER_ROW_OF_WORK = 100  # a few rows that hold long lists are much work too
_ROWS_WORTH_CAUTION, _MOST_CAUTIOUS_ROWS = 1 << 22, 1 << 23


class Sizes(NamedTuple):
    rows: list[list[int]]  # by bucket, and then by map partition
    bytes: int

    @property
    def bucket_rows(self) -> list[int]:
        return list(map(sum, self.rows))

    @property
    def total_rows(self) -> int:
        return sum(self.bucket_rows)


def measure(child: PhysicalPlan, dependency: ShuffleDependency, context: ExecutionContext) -> Sizes:
    """Writes the shuffle of `child`."""
    context.check_cancelled()
    context.running = child
    written = context.runtime.write_shuffle(dependency, context.metrics)
    rows = [[0] * len(written) for _ in range(dependency.partitioner.num_partitions)]
    for map_partition, buckets in enumerate(written):
        for bucket, size in buckets.items():
            rows[bucket][map_partition] = size.rows
    return Sizes(rows, sum([size.bytes for buckets in written for size in buckets.values()]))


def grouped_exchange(
    child: PhysicalPlan,
    keys: Sequence[Attribute],
    rows: float,
    most_rows: float,
    context: ExecutionContext,
    others: Sequence[Attribute] = (),
) -> PhysicalPlan:
    """Brings equal keys together. `rows` is the estimate, and `most_rows` a bound that is less likely to be wrong."""
    if context.adapts and most_rows > _ROWS_WORTH_CAUTION:  # too many partitions are merged, but too few cost a shuffle
        rows = max(rows, min(most_rows / _WORTH_ANOTHER_SHUFFLE * 2, _MOST_CAUTIOUS_ROWS))
    count = context.shuffle_partitions(rows) if keys else 1
    shuffle = hash_shuffle(child, keys, count, others)
    could_change = count > 1 or most_rows > 4 * ROWS_WORTH_A_TASK
    if not (context.adapts and keys and could_change):
        return shuffle.read()
    sizes = measure(child, shuffle.dependency, context)
    work = max(sizes.total_rows, sizes.bytes // _BYTES_PER_ROW_OF_WORK)
    wanted = context.partitions_for(work)
    idles_cores = count == 1 and work > 4 * ROWS_WORTH_A_TASK and wanted > 1
    if context.chooses_partitions and (idles_cores or wanted >= _WORTH_ANOTHER_SHUFFLE * count):
        return hash_shuffle(shuffle.read(by_map_partition(shuffle.dependency)), keys, wanted, others).read()
    return shuffle.read([ShufflePart(buckets) for buckets in _merged(sizes.bucket_rows, wanted, context)])


def by_map_partition(dependency: ShuffleDependency) -> list[ShufflePart]:
    """The partitions as they were before the shuffle."""
    buckets = range(dependency.partitioner.num_partitions)
    return [ShufflePart(buckets, range(number, number + 1)) for number in range(dependency.rdd.num_partitions)]


def _merged(rows: Sequence[int], wanted: int, context: ExecutionContext) -> list[range]:
    if wanted >= len(rows) or not context.settings[execution.MERGES_PARTITIONS]:
        return [range(bucket, bucket + 1) for bucket in range(len(rows))]
    return [range(run[0], run[-1] + 1) for run in balanced_runs(range(len(rows)), rows, wanted)]


def joined_parts(
    build: Shuffle, built: Sizes, probe: Shuffle, may_split: bool, context: ExecutionContext
) -> tuple[PhysicalPlan, PhysicalPlan]:
    """Both sides of a join, partition for partition. Each piece of a skewed one meets all its rows of `build`."""
    probing = measure(probe.child, probe.dependency, context)
    probing_rows = probing.bucket_rows
    usual = max(sorted(probing_rows)[(len(probing_rows) - 1) // 2], ROWS_WORTH_A_TASK)
    parts: list[ShufflePart] = []
    rows = [sum(pair) for pair in zip(built.bucket_rows, probing_rows)]
    for buckets in _merged(rows, context.partitions_for(sum(rows)), context):
        by_map = [sum(column) for column in zip(*[probing.rows[bucket] for bucket in buckets])]
        is_skewed = max(probing_rows[bucket] for bucket in buckets) > _SKEW_FACTOR * usual
        if may_split and is_skewed and context.settings[execution.SPLITS_SKEW]:
            pieces = min(len(by_map), math.ceil(sum(by_map) / usual))
            runs = balanced_runs(range(len(by_map)), by_map, pieces)
            parts += [ShufflePart(buckets, range(run[0], run[-1] + 1)) for run in runs]
        else:
            parts.append(ShufflePart(buckets))
    return build.read([ShufflePart(part.buckets) for part in parts]), probe.read(parts)
