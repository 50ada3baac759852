"""Walks over the graph of RDDs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sparksql.core.rdd import BaseRDD, NarrowDependency
from sparksql.core.shuffle import BroadcastDependency, ShuffleDependency, ShuffledRDD


def stage_of(
    last: BaseRDD[Any], stop_at: Callable[[BaseRDD[Any]], bool] | None = None
) -> tuple[list[BaseRDD[Any]], list[ShuffleDependency]]:
    """The RDDs that run in one task with `last`, from it backwards, and the shuffles that they read."""
    rdds: dict[int, BaseRDD[Any]] = {}
    shuffles: dict[int, ShuffleDependency] = {}
    pending = [last]
    while pending:
        rdd = pending.pop()
        if rdd.id not in rdds:
            rdds[rdd.id] = rdd
            for dependency in () if stop_at and stop_at(rdd) else reversed(rdd.dependencies):
                if isinstance(dependency, ShuffleDependency):
                    shuffles[dependency.id] = dependency
                else:
                    pending.append(dependency.rdd)
    return list(rdds.values()), list(shuffles.values())


def partitions_read(
    last: BaseRDD[Any], partitions: Iterable[int], stop_at: Callable[[BaseRDD[Any], int], bool] = lambda *_: False
) -> list[tuple[BaseRDD[Any], int]]:
    """The partitions that computing some of `last` reaches within the task, those of `last` included."""
    found = {(last.id, partition): (last, partition) for partition in partitions}
    pending = list(found.values())
    while pending:
        rdd, partition = pending.pop()
        for dependency in () if stop_at(rdd, partition) else rdd.dependencies:
            for number in dependency.parents(partition) if isinstance(dependency, NarrowDependency) else ():
                if (dependency.rdd.id, number) not in found:
                    found[dependency.rdd.id, number] = dependency.rdd, number
                    pending.append((dependency.rdd, number))
    return list(found.values())


def handed_over(handover: ShuffleDependency, last: BaseRDD[Any], partitions: Iterable[int]) -> list[int]:
    """The outputs of a handover that some partitions of `last` need."""
    return sorted({number for rdd, number in partitions_read(last, partitions) if handover in rdd.dependencies})


def paired_outputs(last: BaseRDD[Any], partition: int) -> Iterator[tuple[ShuffleDependency, int]]:
    """The map outputs of a task's own number. Often it reads no others, and otherwise they are as good as any."""
    for rdd, number in partitions_read(last, [partition]):
        for shuffle in rdd.dependencies:
            is_for_all = isinstance(shuffle, BroadcastDependency) and not isinstance(rdd, ShuffledRDD)
            if (
                isinstance(shuffle, ShuffleDependency)
                and not is_for_all
                and shuffle.rdd.num_partitions == rdd.num_partitions
            ):
                yield shuffle, number


def ancestry(*lasts: BaseRDD[Any]) -> list[BaseRDD[Any]]:
    """They and all that they are computed from, across shuffles too, with parents first."""
    found, pending = {last.id: last for last in lasts}, list(lasts)
    while pending:
        for dependency in pending.pop().dependencies:
            if dependency.rdd.id not in found:
                found[dependency.rdd.id] = dependency.rdd
                pending.append(dependency.rdd)
    return [found[rdd_id] for rdd_id in sorted(found)]


def computed_from(shuffle: ShuffleDependency, lasts: Iterable[BaseRDD[Any]]) -> list[BaseRDD[Any]]:
    """The part of their ancestry that depends on a shuffle's output."""
    found: dict[int, BaseRDD[Any]] = {}
    for rdd in ancestry(*lasts):
        if any(dependency is shuffle or dependency.rdd.id in found for dependency in rdd.dependencies):
            found[rdd.id] = rdd
    return list(found.values())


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
