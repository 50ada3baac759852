"""Wide dependencies. A map task writes one block with a bucket per reduce partition."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from sparksql.core.rdd import BaseRDD, Dependency
from sparksql.core.task import FetchFailed, TaskContext

if TYPE_CHECKING:
    from sparksql.core.codecs import Codec

T = TypeVar("T")

_new_shuffle_id = itertools.count().__next__


class Partitioner(Protocol):
    """Sends items to partitions. An item is a whole batch or list of rows, so it may be cut into pieces."""

    @property
    def num_partitions(self) -> int: ...

    def split(self, items: Iterator[Any], task: TaskContext) -> Iterable[tuple[int, Any]]:
        """Pieces of the items, each with the number of its partition."""


class SinglePartitioner:
    num_partitions = 1

    def split(self, items: Iterator[Any], task: TaskContext) -> Iterable[tuple[int, Any]]:
        return ((0, item) for item in items)


class ShuffleDependency(Dependency):
    """Cuts a stage. Its map outputs are kept for as long as this object lives in the driver."""

    is_handover = False  # whether each partition reads only the map output of its own number

    def __init__(self, rdd: BaseRDD[Any], partitioner: Partitioner, codec: Codec) -> None:
        super().__init__(rdd)
        self.id = _new_shuffle_id()
        self.partitioner, self.codec = partitioner, codec

    def write(self, map_partition: int, task: TaskContext) -> None:
        block = task.blocks.new_block(self.codec)
        for bucket, piece in self.partitioner.split(self.rdd.compute(map_partition, task), task):
            block.add(piece, bucket)
        task.check_killed()
        # Two jobs may write the same output at once. All readers must see one of the two.
        task.blocks.put_first(shuffle_key(self.id, map_partition), block)

    def read(self, partition: int, task: TaskContext) -> Iterator[Any]:
        """In the order of the map partitions, so that a task that runs again sees the same input."""
        for map_partition in range(self.rdd.num_partitions):
            block = task.blocks.get(shuffle_key(self.id, map_partition))
            if block is None:
                raise FetchFailed(self.id, map_partition)
            for item in block.read(partition):
                task.check_killed()
                yield item


class BroadcastDependency(ShuffleDependency):
    """Every task reads all of the parent."""

    def __init__(self, rdd: BaseRDD[Any], codec: Codec) -> None:
        super().__init__(rdd, SinglePartitioner(), codec)
        self._lock = threading.Lock()
        self._shared: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """What `build` makes of the items, such as a hash table. It is built once per process."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = build()
            return self._shared[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in ("_lock", "_shared")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock(), _shared={})


class ShuffledRDD(BaseRDD[Any]):
    def __init__(self, name: str, dependency: ShuffleDependency) -> None:
        super().__init__(name, dependency.partitioner.num_partitions, [dependency], dependency.partitioner)
        self._dependency = dependency

    def compute(self, partition: int, task: TaskContext) -> Iterator[Any]:
        return self._dependency.read(partition, task)


def shuffle_key(shuffle_id: int, map_partition: int) -> Hashable:
    return "shuffle", shuffle_id, map_partition
