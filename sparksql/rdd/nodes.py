"""The lineage behind the RDD API: RDDs whose items are single Python records, computed on workers."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

from sparksql.core.lineage import partitions_read
from sparksql.core.rdd import BaseRDD, Dependency, MergeDependency, NarrowDependency, RangeDependency
from sparksql.core.shuffle import ShuffleDependency
from sparksql.core.task import TaskContext
from sparksql.core.transport import Transport
from sparksql.core.worker import WorkerTask
from sparksql.errors import error
from sparksql.rdd.batches import in_batches, records_of, set_aside, unpickled
from sparksql.rdd.caching import Cache

Producer: TypeAlias = Callable[[Sequence[Any], int, WorkerTask], Iterable[Any]]

# Iterators nest no deeper than this. A longer lineage is computed in stretches, from its start.
_DEEPEST = 48


class Node(BaseRDD[Any]):
    """Its records are `produce(dependencies, partition, task)`, unless they are stored."""

    on_workers = True

    def __init__(
        self, name: str, count: int, dependencies: Sequence[Dependency], produce: Producer, nesting: int = 1
    ) -> None:
        super().__init__(name, count, dependencies)
        self._produce = produce
        self.cache: Cache | None = None
        self.is_pinned = False  # once it is, RDDs made from it must read it, and not its parents
        parents = [
            each.rdd for each in dependencies if isinstance(each, NarrowDependency) and isinstance(each.rdd, Node)
        ]
        self._depth: int = nesting + max((parent._depth for parent in parents if not parent._ends_stretch), default=0)
        self._has_stretches: bool = any(parent._has_stretches or parent._ends_stretch for parent in parents)

    @property
    def _ends_stretch(self) -> bool:
        return self._depth >= _DEEPEST

    def keep_in(self, cache: Cache | None) -> None:
        self.cache, self.cache_id = cache, None if cache is None else cache.id

    def replace_lineage(self, produce: Producer) -> None:
        self._produce, self.dependencies, self._depth, self._has_stretches = produce, (), 1, False

    def compute(self, partition: int, task: TaskContext) -> Iterator[Any]:
        assert isinstance(task, WorkerTask)
        if task.set_aside is None:
            task.set_aside = {}
            if self._has_stretches:
                _compute_earlier_stretches(self, partition, task)
        if block := task.set_aside.get((self.id, partition)):
            return records_of(block.read())
        if self.cache is None:
            return iter(self._produce(self.dependencies, partition, task))
        return self.cache.records(partition, task, lambda: iter(self._produce(self.dependencies, partition, task)))


def _compute_earlier_stretches(last: Node, partition: int, task: WorkerTask) -> None:
    """Sets aside the end of each stretch in turn, and lets go of it once its readers are done."""

    def is_held(rdd: BaseRDD[Any], number: int) -> bool:
        return (rdd.cache_id, number) in task.holders

    def ends_among(found: list[tuple[BaseRDD[Any], int]]) -> list[tuple[Node, int]]:
        return [(r, n) for r, n in found[1:] if isinstance(r, Node) and r._ends_stretch and not is_held(r, n)]

    def inputs(end: Node, number: int) -> list[tuple[int, int]]:
        def stops(rdd: BaseRDD[Any], number: int) -> bool:
            return is_held(rdd, number) or (rdd is not end and isinstance(rdd, Node) and rdd._ends_stretch)

        return [(rdd.id, n) for rdd, n in ends_among(partitions_read(end, [number], stops))]

    ends = sorted(ends_among(partitions_read(last, [partition], is_held)), key=lambda end: end[0].id)
    reads = [inputs(*end) for end in ends]
    readers = Counter(chain(*reads, inputs(last, partition)))
    assert task.set_aside is not None
    for (node, number), keys in zip(ends, reads):
        task.set_aside[node.id, number] = set_aside(node.compute(number, task), task)
        readers.subtract(keys)
        for key in keys:
            if not readers[key]:
                del task.set_aside[key]


def source(name: str, splits: Sequence[Any], read: Callable[[Any], Iterable[Any]]) -> Node:
    return Node(name, len(splits), (), partial(_read_split, splits, read))


def _read_split(
    splits: Sequence[Any], read: Callable[[Any], Iterable[Any]], _: object, partition: int, __: object
) -> Any:
    return read(splits[partition])


class Stored:
    """Produces the pickled batches of blocks that have no lineage: a block, or else a bucket, for each partition."""

    def __init__(self, what: str, transport: Transport, name: str, by_bucket: bool = False) -> None:
        self._what, self.transport, self.name, self._by_bucket = what, transport, name, by_bucket

    def __call__(self, dependencies: object, partition: int, task: object) -> Iterator[Any]:
        return unpickled(self.pieces(partition))

    def pieces(self, partition: int) -> Iterator[bytes]:
        try:
            yield from self.transport.get(self.name, *((0, partition) if self._by_bucket else (partition, 0)))
        except FileNotFoundError as failure:
            raise error("STORED_DATA_LOST", what=self._what, path=failure.filename) from None


def shuffled(name: str, dependency: ShuffleDependency, records: Callable[[Any], Iterable[Any]]) -> Node:
    """`records` opens one item of the shuffle."""
    return Node(name, dependency.partitioner.num_partitions, [dependency], partial(_read_shuffle, records))


def _read_shuffle(
    records: Callable[[Any], Iterable[Any]], inputs: Sequence[Any], partition: int, task: WorkerTask
) -> Any:
    return chain.from_iterable(records(item) for item in inputs[0].read(partition, task))


def zipped(
    name: str, parents: Sequence[Node], combine: Callable[[list[Iterator[Any]], WorkerTask], Iterable[Any]]
) -> Node:
    """Combines the parents' partitions of the same number."""
    return Node(name, parents[0].num_partitions, list(map(NarrowDependency, parents)), partial(_zip, combine), 3)


def _zip(combine: Callable[..., Iterable[Any]], inputs: Sequence[Any], partition: int, task: WorkerTask) -> Any:
    return combine([each.rdd.compute(partition, task) for each in inputs], task)


def union(nodes: Sequence[Node]) -> Node:
    parents: list[BaseRDD[Any]] = []
    for node in nodes:  # a loop of unions stays one level deep
        is_plain_union = node.name == "UnionRDD" and not node.is_pinned
        parents += [each.rdd for each in node.dependencies] if is_plain_union else [node]
    *starts, total = itertools.accumulate((parent.num_partitions for parent in parents), initial=0)
    return Node("UnionRDD", total, list(map(RangeDependency, parents, starts)), _read_one_parent)


def _read_one_parent(inputs: Sequence[Any], partition: int, task: WorkerTask) -> Iterator[Any]:
    chosen = inputs[bisect.bisect_right(inputs, partition, key=lambda each: each.start) - 1]
    return chosen.rdd.compute(partition - chosen.start, task)


def coalesced(parent: Node, count: int) -> Node:
    return Node("CoalescedRDD", count, [MergeDependency(parent, count)], _read_in_turn)


def _read_in_turn(inputs: Sequence[Any], partition: int, task: WorkerTask) -> Iterator[Any]:
    return chain.from_iterable(inputs[0].rdd.compute(number, task) for number in inputs[0].parents(partition))


class _GridDependency(NarrowDependency):
    """Moves on to the parent's next partition after every `stride` of the child's."""

    def __init__(self, rdd: BaseRDD[Any], stride: int) -> None:
        super().__init__(rdd)
        self._stride = stride

    def parents(self, partition: int) -> Sequence[int]:
        return (partition // self._stride % self.rdd.num_partitions,)


def cartesian(left: Node, right: Node) -> Node:
    inputs = [_GridDependency(left, right.num_partitions), _GridDependency(right, 1)]
    return Node("CartesianRDD", left.num_partitions * right.num_partitions, inputs, _pair_all, 3)


def _pair_all(inputs: Sequence[Any], partition: int, task: WorkerTask) -> Iterator[Any]:
    left, right = (each.rdd.compute(*each.parents(partition), task) for each in inputs)
    held = set_aside(right, task)
    if not held.disk_bytes:
        others = list(records_of(held.read()))
        return chain.from_iterable(itertools.product(batch.records, others) for batch in in_batches(left))
    return chain.from_iterable(
        itertools.product(batch.records, other.records) for batch in in_batches(left) for other in held.read()
    )
