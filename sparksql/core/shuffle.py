"""Wide dependencies. A map task writes one block with a bucket per reduce partition."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sparksql.core.memory import Shared
from sparksql.core.rdd import BaseRDD, Dependency
from sparksql.core.task import FetchFailed, TaskContext

if TYPE_CHECKING:
    from sparksql.core.codecs import Codec
    from sparksql.core.remote import Written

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


class BucketSize(NamedTuple):
    rows: int
    bytes: int


class ShufflePart(NamedTuple):
    """What one task reads: some buckets, as some or all of the map partitions wrote them."""

    buckets: range
    map_partitions: range | None = None


class ShuffleDependency(Dependency):
    """Cuts a stage. Its map outputs are kept for as long as this object lives in the driver."""

    is_handover = False  # whether each partition reads only the map output of its own number

    def __init__(self, rdd: BaseRDD[Any], partitioner: Partitioner, codec: Codec) -> None:
        super().__init__(rdd)
        self.id = _new_shuffle_id()
        self.partitioner, self.codec = partitioner, codec

    def write(self, map_partition: int, task: TaskContext) -> dict[int, BucketSize] | Written | None:
        """Gives the sizes of the buckets that got anything, if it counts them."""
        pieces = self.partitioner.split(self.rdd.compute(map_partition, task), task)
        return (
            self._store(map_partition, pieces, task)
            if task.peers is None
            else task.peers.write_shuffle(self, pieces, task)
        )

    def _store(
        self, map_partition: int, pieces: Iterable[tuple[int, Any]], task: TaskContext
    ) -> dict[int, BucketSize] | None:
        block, rows = task.blocks.new_block(self.codec), Counter[int]()
        for bucket, piece in pieces:
            block.add(piece, bucket)
            rows[bucket] += len(piece)
        task.check_killed()
        # Two jobs may write the same output at once. All readers must see one of the two.
        task.blocks.put_first(shuffle_key(self.id, map_partition), block)
        return {bucket: BucketSize(count, block.bucket_bytes[bucket]) for bucket, count in rows.items()}

    def read(self, partition: int, task: TaskContext) -> Iterator[Any]:
        own = range(partition, partition + 1)
        return self.read_part(ShufflePart(range(1), own) if self.is_handover else ShufflePart(own), task)

    def read_part(self, part: ShufflePart, task: TaskContext) -> Iterator[Any]:
        """In the order of the map partitions, so that a task that runs again sees the same input."""
        return self._load(part, task) if task.peers is None else task.peers.read_shuffle(self, part, task)

    def _load(self, part: ShufflePart, task: TaskContext) -> Iterator[Any]:
        for map_partition in part.map_partitions or range(self.rdd.num_partitions):
            block = task.blocks.get(shuffle_key(self.id, map_partition))
            if block is None:
                raise FetchFailed(self.id, map_partition)
            for bucket in part.buckets:
                for item in block.read(bucket):
                    task.check_killed()
                    yield item


class BroadcastDependency(ShuffleDependency):
    """Every task reads all of the parent."""

    def __init__(self, rdd: BaseRDD[Any], codec: Codec) -> None:
        super().__init__(rdd, SinglePartitioner(), codec)
        self.shared = Shared()  # what the tasks of one process make of the items, such as a hash table


class ShuffledRDD(BaseRDD[Any]):
    """Each partition is one of `parts` or, without them, one bucket."""

    def __init__(self, name: str, dependency: ShuffleDependency, parts: Sequence[ShufflePart] = ()) -> None:
        partitioner = dependency.partitioner
        super().__init__(name, len(parts) or partitioner.num_partitions, [dependency], None if parts else partitioner)
        self._dependency, self._parts = dependency, parts

    def compute(self, partition: int, task: TaskContext) -> Iterator[Any]:
        if self._parts:
            return self._dependency.read_part(self._parts[partition], task)
        return self._dependency.read(partition, task)


class Awaiting(BaseRDD[Any]):
    """One empty partition, which is ready once a shuffle is written."""

    def __init__(self, dependency: ShuffleDependency) -> None:
        super().__init__("Measure", 1, [dependency])

    def compute(self, partition: int, task: TaskContext) -> Iterator[Any]:
        return iter(())


def shuffle_key(shuffle_id: int, map_partition: int) -> Hashable:
    return "shuffle", shuffle_id, map_partition
