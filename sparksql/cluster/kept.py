"""Data with a home: cached partitions on the hosts, and what was made in the driver, which hosts fetch from there."""

from __future__ import annotations

import errno
import itertools
import os
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from sparksql.cluster.flight import Missing
from sparksql.cluster.peers import ClusterPeers
from sparksql.cluster.pieces import ANYTHING
from sparksql.core import worker
from sparksql.core.blocks import BlockStore
from sparksql.core.codecs import Codec
from sparksql.core.locality import BlockLocations
from sparksql.core.rdd import BaseRDD, CachedRDD
from sparksql.core.task import StoredBlock, TaskContext
from sparksql.core.transport import FolderTransport


class DriverFolder(FolderTransport):
    """The driver's blocks of bytes. With `keeps_copies`, a host fetches each once, for all of its processes."""

    def __init__(self, folder: str, keeps_copies: bool = False) -> None:
        super().__init__(folder)
        self._keeps_copies = keeps_copies

    def get(self, name: str, number: int, bucket: int = 0) -> Iterator[bytes]:
        task = worker.this_worker.task if worker.this_worker else None
        if task is None:
            yield from super().get(name, number, bucket)
            return
        assert isinstance(task.peers, ClusterPeers)
        pieces = task.peers.from_driver(("file", name, number, bucket, bucket + 1), task)
        try:
            if self._keeps_copies:
                copies = FolderTransport(task.peers.folder)
                if not os.path.exists(copies._path(name, number)):
                    copies.put(name, number, zip(itertools.repeat(bucket), pieces))
                pieces = copies.get(name, number, bucket)
            yield from pieces
        except Missing:
            raise FileNotFoundError(errno.ENOENT, "gone", self._path(name, number)) from None


class DriverSource(BaseRDD[Any]):
    """Stands on a host for a source whose rows are in the driver. A task fetches only its own."""

    def __init__(self, rdd_id: int, num_partitions: int) -> None:
        super().__init__("FromDriver", num_partitions)
        self.id = rdd_id

    def compute(self, partition: int, task: TaskContext) -> Iterator[Any]:
        assert isinstance(task.peers, ClusterPeers)
        return map(ANYTHING.decode, task.peers.from_driver(("source", self.id, partition), task))


class ClusterCachedRDD(CachedRDD[Any]):
    """Each partition stays on the host that computed it, and the scheduler knows where."""

    cache_id: int

    def __init__(self, parent: BaseRDD[Any], codec: Codec, locations: BlockLocations, drop: Callable[[int], None]):
        super().__init__(parent, codec)
        self.cache_id, self._locations = self.id, locations
        locations.open(self.id)
        for release in (locations.forget, drop):
            self._removals.append(weakref.finalize(self, release, self.id))
            self._removals[-1].atexit = False

    def compute(self, partition: int, task: Any) -> Iterator[Any]:
        key, place = (self.cache_id, partition), task.peers.place
        block, holders = task.blocks.get(key), task.holders.get(key, ())
        if block is None and holders:
            yield from map(self._codec.decode, task.peers.read_cached(holders[0], key, task))
            return
        if block is None:
            block = task.blocks.new_block(self._codec)
            for item in self._parent.compute(partition, task):
                block.add(item)
            task.check_killed()
            block = task.blocks.put_first(key, block)
        if place not in holders:
            task.stored.append(StoredBlock(key, [place], None))
        for item in block.read():
            task.check_killed()
            yield item

    def is_stored(self, blocks: BlockStore) -> bool:
        return self._locations.holds_all(self)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_locations": None}
