"""Methods that keep an RDD's records: caching, checkpoints and saving."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from sparksql.core.lineage import ancestry
from sparksql.core.rdd import NarrowDependency
from sparksql.core.task import TaskContext
from sparksql.core.transport import FolderTransport, TransportedShuffle
from sparksql.errors import error, unsupported
from sparksql.rdd import arguments
from sparksql.rdd.base import Lineage
from sparksql.rdd.batches import pickled_batches
from sparksql.rdd.caching import Cache
from sparksql.rdd.nodes import Node, Stored
from sparksql.storagelevel import StorageLevel

if TYPE_CHECKING:
    from sparksql.core.runtime import Runtime

T = TypeVar("T", covariant=True)


class Checkpoint(NamedTuple):
    stored: Stored
    folder: str | None  # None for a local one

    def write(self, node: Node, runtime: Runtime) -> None:
        """Stores the node's partitions, and makes it read them in the place of its lineage."""
        if self.folder is not None:
            os.makedirs(self.folder, exist_ok=True)
        if self.folder is None and runtime.cluster is not None:  # the driver keeps it, so that it outlives a host
            pickled = Node("Checkpoint", node.num_partitions, [NarrowDependency(node)], _pickled)
            runtime.run_in_driver(pickled, partial(_store_pickled, self.stored))
        else:
            runtime.run_job(node, partial(_store, self.stored))
        node.replace_lineage(self.stored)


def _store(stored: Stored, records: Iterator[Any], task: TaskContext) -> None:
    _store_pickled(stored, pickled_batches(records, task), task)


def _store_pickled(stored: Stored, pieces: Iterator[bytes], task: TaskContext) -> None:
    stored.transport.put(stored.name, task.partition, zip(repeat(0), pieces))


def _pickled(inputs: Sequence[Any], partition: int, task: TaskContext) -> Iterator[bytes]:
    return pickled_batches(inputs[0].rdd.compute(partition, task), task)


class PersistenceMethods(Lineage[T]):
    _checkpoint: Checkpoint | None = None

    @property
    def is_cached(self) -> bool:
        return self._built is not None and self._built.cache is not None

    @property
    def is_checkpointed(self) -> bool:
        """Whether a checkpoint has been asked for."""
        return self._checkpoint is not None

    def cache(self) -> Self:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """Keeps each partition from the first time that it is computed."""
        if not isinstance(storageLevel, StorageLevel):
            actual = type(storageLevel).__name__
            raise error("NOT_EXPECTED_TYPE", name="storageLevel", expected="a StorageLevel", actual=actual)
        if self.is_cached and storageLevel != self.getStorageLevel():
            raise error("CANNOT_CHANGE_STORAGE_LEVEL", level=self.getStorageLevel())
        if not self.is_cached and (storageLevel.useMemory or storageLevel.useDisk):
            node = self._pin()
            node.keep_in(Cache(storageLevel, node.num_partitions, self.ctx._runtime))
            self.ctx._runtime.cached[node.id] = node
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        if self._built is not None and (cache := self._built.cache):
            self._built.keep_in(None)
            cache.release()
        return self

    def getStorageLevel(self) -> StorageLevel:
        return self._built.cache.level if self._built and self._built.cache else StorageLevel.NONE

    def checkpoint(self) -> None:
        """The next job that needs this RDD first writes it to the checkpoint folder, and drops its lineage."""
        parent = self.ctx._checkpoint_folder
        if parent is None:
            raise error("CHECKPOINT_DIRECTORY_NOT_SET")
        folder = os.path.join(parent, f"rdd-{self._id}")
        self._plan_checkpoint(Checkpoint(Stored("A checkpoint", FolderTransport(folder), "part"), folder))

    def localCheckpoint(self) -> None:
        """Like `checkpoint`, but to temporary files that go with the RDD. They outlive a worker."""
        stored = Stored("A local checkpoint", self.ctx._runtime.workers.transport, f"checkpoint-{self._id}")
        weakref.finalize(stored, stored.transport.drop, stored.name, self.getNumPartitions()).atexit = False
        self._plan_checkpoint(Checkpoint(stored, None))

    def _plan_checkpoint(self, checkpoint: Checkpoint) -> None:
        if self._checkpoint is None:
            self._checkpoint = self.ctx._unwritten_checkpoints[self._pin()] = checkpoint

    def isCheckpointed(self) -> bool:
        """Whether the checkpoint has been written."""
        return self._checkpoint is not None and self._node not in self.ctx._unwritten_checkpoints

    def isLocallyCheckpointed(self) -> bool:
        return self._checkpoint is not None and self._checkpoint.folder is None

    def getCheckpointFile(self) -> str | None:
        folder = self._checkpoint.folder if self._checkpoint and self.isCheckpointed() else None
        return folder and f"file:{folder}"

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Removes the files of the shuffles behind this RDD. A job that needs them writes them again."""
        for rdd in ancestry(self._node):
            for dependency in rdd.dependencies:
                if isinstance(dependency, TransportedShuffle):
                    self.ctx._runtime.shuffle_removed(dependency)
                    dependency.remove_outputs()

    def saveAsTextFile(self, path: str, compressionCodecClass: str | None = None) -> None:
        """A new folder with a UTF-8 file for each partition, and a line for each record."""
        from sparksql.rdd import writing

        suffix = writing.suffix_for(compressionCodecClass)
        writing.save(self, arguments.path_text("path", path), suffix, writing.text_lines)

    def saveAsSequenceFile(self, path: str, compressionCodecClass: str | None = None) -> None:
        """For `sc.sequenceFile`, here or in Spark. Keys and values are None, booleans, numbers, text or bytes."""
        from sparksql.rdd import sequence_files, writing

        if compressionCodecClass:
            raise unsupported("compressed sequence files")
        writing.save(self, arguments.path_text("path", path), "", sequence_files.encode)

    def saveAsPickleFile(self, path: str, batchSize: int = 10) -> None:
        """For `sc.pickleFile`. Batches are sized by their bytes, whatever `batchSize` says."""
        from sparksql.rdd import writing

        writing.save(self, arguments.path_text("path", path), "", writing.pickles)
