"""How a persisted RDD's partitions are kept, found and read again."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from sparksql.core import accumulators
from sparksql.core.locality import SHARED, BlockLocations
from sparksql.core.rdd import new_rdd_id
from sparksql.core.task import BlockKey, BlockMissing, StoredBlock
from sparksql.core.worker import WorkerTask
from sparksql.rdd.batches import PICKLE, in_batches, pickled_batches, unpickled
from sparksql.rdd.frozen import Frozen, freeze, pickled
from sparksql.storagelevel import StorageLevel

if TYPE_CHECKING:
    from sparksql.core.runtime import Runtime
    from sparksql.core.workspace import Workspace


class Cache:
    """Memory is that of the worker that computed the partition.

    On one machine a copy for disk alone, or a replica, is shared. On a cluster the worker has the only copy.
    """

    def __init__(self, level: StorageLevel, partitions: int, runtime: Runtime) -> None:
        self.id, self.level = new_rdd_id(), level
        self._transport, self._name = runtime.workers.transport, f"cache-{self.id}"
        self._is_shared = runtime.cluster is None and (level.replication > 1 or not level.useMemory)
        runtime.locations.open(self.id)
        self.release = weakref.finalize(
            self, _release, runtime.locations, runtime.workers, self.id, self._name, partitions * self._is_shared
        )
        self.release.atexit = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "release"}

    def records(self, partition: int, task: WorkerTask, compute: Callable[[], Iterator[Any]]) -> Iterator[Any]:
        key = self.id, partition
        if block := task.blocks.get(key):
            if key not in task.holders:
                task.stored.append(StoredBlock(key, [task.worker.place], None))
            return _thawed(block.read())
        holders = task.holders.get(key)
        if holders is None:
            return self._fill(key, task, compute)
        if SHARED in holders:
            return unpickled(self._shared_pieces(key, task))
        peer = next((place for place in holders if place != task.worker.place), None)
        if peer is None:
            raise task.doom(BlockMissing(key))
        return _thawed(map(PICKLE.decode, task.worker.fetch(peer, key, task)))

    def _fill(self, key: BlockKey, task: WorkerTask, compute: Callable[[], Iterator[Any]]) -> Iterator[Any]:
        # What computing the partition adds to accumulators goes with the block, so that it counts once.
        earlier = accumulators.take_additions()
        records, places = compute(), []
        if self._is_shared:
            self._transport.put(self._name, key[1], zip(repeat(0), pickled_batches(records, task)))
            records, places = unpickled(self._shared_pieces(key, task)), [SHARED]
        if self.level.useMemory or not self._is_shared:
            block, batches = task.blocks.new_block(PICKLE, self.level.useDisk), in_batches(records)
            keep = pickled if self.level.useOffHeap else freeze
            if all(block.add(keep(batch.records)) for batch in batches):
                if not self.level.useMemory:
                    block.spill()
                task.check_killed()
                places.append(task.worker.place)
            records = chain(_thawed(block.read()), chain.from_iterable(batch.records for batch in batches))
        if places:
            task.stored.append(StoredBlock(key, places, accumulators.take_updates()))
        if task.worker.place in places:  # only now, so that a killed task leaves no block whose updates are lost
            task.blocks.put(key, block)
        accumulators.put_back(earlier)
        return records

    def _shared_pieces(self, key: BlockKey, task: WorkerTask) -> Iterator[bytes]:
        try:
            yield from self._transport.get(self._name, key[1])
        except FileNotFoundError:
            raise task.doom(BlockMissing(key)) from None


def _thawed(items: Iterable[Frozen]) -> Iterator[Any]:
    return chain.from_iterable(item.thaw() for item in items)


def _release(locations: BlockLocations, workers: Workspace, cache_id: int, name: str, shared_partitions: int) -> None:
    locations.forget(cache_id)
    workers.drop(cache_id)
    workers.transport.drop(name, shared_partitions)
