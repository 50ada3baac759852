"""The RDD contract, and the RDDs that only rearrange others.

An RDD gives its partitions, its dependencies and a compute function, and optionally a partitioner. It describes work
and holds no data, so it can be pickled and computed again anywhere.
"""

from __future__ import annotations

import bisect
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from sparksql.core.blocks import Block, BlockStore
from sparksql.core.task import TaskContext

if TYPE_CHECKING:
    from sparksql.core.codecs import Codec

T = TypeVar("T")
U = TypeVar("U")

new_rdd_id = itertools.count().__next__  # so an RDD's id is above its parents'


class Dependency:
    def __init__(self, rdd: BaseRDD[Any]) -> None:
        self.rdd = rdd


class NarrowDependency(Dependency):
    """Each partition reads a few known partitions of the parent, inside the same task. By default, its own number."""

    def parents(self, partition: int) -> Sequence[int]:
        return (partition,)


class RangeDependency(NarrowDependency):
    """The parent's partitions stand in the child from `start` on."""

    def __init__(self, rdd: BaseRDD[Any], start: int) -> None:
        super().__init__(rdd)
        self.start = start

    def parents(self, partition: int) -> Sequence[int]:
        return (partition - self.start,) if 0 <= partition - self.start < self.rdd.num_partitions else ()


class MergeDependency(NarrowDependency):
    """Each of `count` partitions reads a run of the parent's neighbouring partitions."""

    def __init__(self, rdd: BaseRDD[Any], count: int) -> None:
        super().__init__(rdd)
        self.count = count

    def parents(self, partition: int) -> Sequence[int]:
        total = self.rdd.num_partitions
        return range(partition * total // self.count, (partition + 1) * total // self.count)


class BaseRDD(Generic[T]):
    on_workers = False  # whether a stage that ends here runs on worker processes, not on the driver's threads
    cache_id: int | None = None  # set while workers keep the partitions that they compute

    def __init__(
        self, name: str, num_partitions: int, dependencies: Sequence[Dependency] = (), partitioner: object = None
    ) -> None:
        self.id = new_rdd_id()
        self.name = name
        self.num_partitions = num_partitions
        self.dependencies = tuple(dependencies)
        self.partitioner = partitioner  # RDDs with equal partitioners hold equal keys in the same partition

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        raise NotImplementedError

    def map_partitions(
        self, name: str, function: Callable[[Iterator[T], int, TaskContext], Iterable[U]]
    ) -> MapPartitionsRDD[U]:
        return MapPartitionsRDD(name, self, function)


class SourceRDD(BaseRDD[T]):
    """Reads each of `splits` as one partition."""

    def __init__(self, name: str, splits: Sequence[Any], read: Callable[[Any, TaskContext], Iterable[T]]) -> None:
        super().__init__(name, len(splits))
        self.splits, self._read = splits, read

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        for item in self._read(self.splits[partition], task):
            task.check_killed()
            yield item


class MapPartitionsRDD(BaseRDD[T]):
    """Applies `function(items, partition, task)`. It may also read the `others` that it is declared to depend on."""

    def __init__(
        self,
        name: str,
        parent: BaseRDD[Any],
        function: Callable[[Iterator[Any], int, TaskContext], Iterable[T]],
        others: Sequence[Dependency] = (),
        partitioner: object = None,
    ) -> None:
        super().__init__(name, parent.num_partitions, [NarrowDependency(parent), *others], partitioner)
        self._parent, self._function = parent, function

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        return iter(self._function(self._parent.compute(partition, task), partition, task))


class UnionRDD(BaseRDD[T]):
    def __init__(self, parents: Sequence[BaseRDD[T]]) -> None:
        *self._starts, total = itertools.accumulate((parent.num_partitions for parent in parents), initial=0)
        super().__init__("Union", total, [RangeDependency(*pair) for pair in zip(parents, self._starts)])

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        place = bisect.bisect_right(self._starts, partition) - 1
        return self.dependencies[place].rdd.compute(partition - self._starts[place], task)


class CoalescedRDD(BaseRDD[T]):
    """Merges neighbouring partitions into `count`, in order and with no shuffle."""

    def __init__(self, parent: BaseRDD[T], count: int) -> None:
        self._merge = MergeDependency(parent, count)
        super().__init__("Coalesce", count, [self._merge])

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        for parent in self._merge.parents(partition):
            yield from self._merge.rdd.compute(parent, task)


class CachedRDD(BaseRDD[T]):
    """Keeps each partition of its parent in the block store, until `release` or its own end."""

    def __init__(self, parent: BaseRDD[T], codec: Codec) -> None:
        super().__init__("Cached", parent.num_partitions, [NarrowDependency(parent)], parent.partitioner)
        self._parent, self._codec = parent, codec
        self._removals: list[weakref.finalize[Any, Any]] = []

    def block(self, partition: int, task: TaskContext) -> Block:
        """The partition's items, computed now if they are not stored."""
        key = ("rdd", self.id, partition)
        block = task.blocks.get(key)
        if block is None:
            block = task.blocks.new_block(self._codec)
            for item in self._parent.compute(partition, task):
                block.add(item)
            block = task.blocks.put_first(key, block)  # all readers see the same items, even random ones
            self._removals.append(weakref.finalize(self, task.blocks.remove, key))
        return block

    def compute(self, partition: int, task: TaskContext) -> Iterator[T]:
        for item in self.block(partition, task).read():
            task.check_killed()
            yield item

    def stored_blocks(self, blocks: BlockStore) -> list[Block]:
        return [block for number in range(self.num_partitions) if (block := blocks.get(("rdd", self.id, number)))]

    def is_stored(self, blocks: BlockStore) -> bool:
        return len(self.stored_blocks(blocks)) == self.num_partitions

    def release(self) -> None:
        while self._removals:
            self._removals.pop()()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_removals": []}
