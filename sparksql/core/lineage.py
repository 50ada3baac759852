"""Walks over the graph of RDDs."""

from __future__ import annotations

from typing import Any

from sparksql.core.rdd import BaseRDD
from sparksql.core.shuffle import BroadcastDependency, ShuffleDependency


def stage_of(last: BaseRDD[Any]) -> tuple[list[BaseRDD[Any]], list[ShuffleDependency]]:
    """The RDDs that run in one task with `last`, from it backwards, and the shuffles that they read."""
    rdds: dict[int, BaseRDD[Any]] = {}
    shuffles: dict[int, ShuffleDependency] = {}
    pending = [last]
    while pending:
        rdd = pending.pop()
        if rdd.id not in rdds:
            rdds[rdd.id] = rdd
            for dependency in reversed(rdd.dependencies):
                if isinstance(dependency, ShuffleDependency):
                    shuffles[dependency.id] = dependency
                else:
                    pending.append(dependency.rdd)
    return list(rdds.values()), list(shuffles.values())


def describe_stages(result: BaseRDD[Any]) -> str:
    """The stages of a job, with the result first, each listing its RDDs from last to first."""
    stages: list[ShuffleDependency | None] = [None]
    numbers: dict[int, int] = {}
    lines = []
    for number, shuffle in enumerate(stages):
        last = result if shuffle is None else shuffle.rdd
        rdds, inputs = stage_of(last)
        for dependency in inputs:
            if dependency.id not in numbers:
                numbers[dependency.id] = len(stages)
                stages.append(dependency)
        lines.append(f"Stage {number}: {last.num_partitions} tasks, {_destination(shuffle)}")
        for rdd in filter(lambda rdd: rdd.name, rdds):
            reads = [str(numbers[d.id]) for d in rdd.dependencies if isinstance(d, ShuffleDependency)]
            source = f" <- stage {', '.join(reads)}" if reads else ""
            lines.append(f"  ({rdd.num_partitions}) {type(rdd).__name__}[{rdd.id}] {rdd.name}{source}")
    return "\n".join(lines)


def _destination(shuffle: ShuffleDependency | None) -> str:
    if shuffle is None:
        return "result"
    if isinstance(shuffle, BroadcastDependency):
        return "broadcast"
    return f"shuffled to {shuffle.partitioner.num_partitions} partitions"
