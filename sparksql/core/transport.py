"""How blocks get from the process that wrote them to the processes that read them."""

from __future__ import annotations

import contextlib
import itertools
import os
import weakref
from array import array
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

from sparksql.core.rdd import BaseRDD
from sparksql.core.shuffle import Partitioner, ShuffleDependency, ShufflePart
from sparksql.core.task import FetchFailed, TaskContext

if TYPE_CHECKING:
    from sparksql.core.codecs import Codec

_WORD = array("q").itemsize
_new_draft_number = itertools.count().__next__


class Transport(Protocol):
    """Blocks of bytes in numbered buckets, known by a name and a number. It can be pickled for another process."""

    def put(self, name: str, number: int, pieces: Iterable[tuple[int, Any]]) -> None:
        """Publishes the block whole or not at all. If it exists already, the first one stays."""

    def get(self, name: str, number: int, bucket: int = 0) -> Iterator[bytes]:
        """The bucket's pieces in the order of their writing. Raises `FileNotFoundError` for a block that is gone."""

    def drop(self, name: str, count: int) -> None:
        """Removes the blocks numbered below `count`."""


class FolderTransport:
    """Each block is a file that the processes of one machine share through the system's cache. It outlives its writer.

    A file holds the pieces, their offsets and lengths sorted by bucket, where each bucket starts among those, and
    the numbers of pieces and of buckets. So a reader touches only its own bucket.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._owner = os.getpid()

    def _path(self, name: str, number: int) -> str:
        return f"{self.folder}/{name}-{number:05}"

    def put(self, name: str, number: int, pieces: Iterable[tuple[int, Any]]) -> None:
        draft = f"{self.folder}/.draft-{os.getpid()}-{_new_draft_number()}"
        extents: dict[int, list[int]] = {}
        try:
            with open(draft, "wb") as file:
                offset = 0
                for bucket, piece in pieces:
                    length = file.write(piece)
                    extents.setdefault(bucket, []).extend((offset, length))
                    offset += length
                buckets = [extents.get(bucket, []) for bucket in range(max(extents, default=-1) + 1)]
                starts = list(itertools.accumulate(map(len, buckets), initial=0))
                file.write(array("q", itertools.chain(*buckets, starts, (starts[-1], len(buckets)))))
            try:
                os.link(draft, self._path(name, number))
            except FileExistsError:
                pass
            except OSError:  # a file system with no hard links
                os.rename(draft, self._path(name, number))
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def get(self, name: str, number: int, bucket: int = 0) -> Iterator[bytes]:
        with open(self._path(name, number), "rb") as file:

            def words(from_end: int, count: int) -> array[int]:
                file.seek(-from_end * _WORD, os.SEEK_END)
                return array("q", file.read(count * _WORD))

            extent_words, buckets = words(2, 2)
            if bucket >= buckets:
                return
            start, stop = words(3 + buckets - bucket, 2)
            extents = words(3 + buckets + extent_words - start, stop - start)
            for offset, length in zip(extents[::2], extents[1::2]):
                file.seek(offset)
                yield file.read(length)

    def drop(self, name: str, count: int) -> None:
        if os.getpid() == self._owner:  # not in a fork of the driver, which collects its own garbage
            for number in range(count):
                with contextlib.suppress(OSError):
                    os.unlink(self._path(name, number))


class TransportedShuffle(ShuffleDependency):
    """A shuffle whose writers and readers may be in different processes."""

    def __init__(self, rdd: BaseRDD[Any], partitioner: Partitioner, codec: Codec, transport: Transport) -> None:
        super().__init__(rdd, partitioner, codec)
        self._transport, self._name = transport, f"shuffle-{self.id}"
        weakref.finalize(self, transport.drop, self._name, rdd.num_partitions).atexit = False

    def _store(self, map_partition: int, pieces: Iterable[tuple[int, Any]], task: TaskContext) -> None:
        def encoded() -> Iterator[tuple[int, Any]]:
            for bucket, item in pieces:
                data = self.codec.encode(item)
                task.metrics["shuffle_bytes_written"] += len(data)
                yield bucket, data
            task.check_killed()

        self._transport.put(self._name, map_partition, encoded())

    def _load(self, part: ShufflePart, task: TaskContext) -> Iterator[Any]:
        for map_partition in part.map_partitions or range(self.rdd.num_partitions):
            try:
                for bucket in part.buckets:
                    for data in self._transport.get(self._name, map_partition, bucket):
                        task.check_killed()
                        yield self.codec.decode(data)
            except FileNotFoundError:
                raise task.doom(FetchFailed(self.id, map_partition)) from None

    def remove_outputs(self) -> None:
        self._transport.drop(self._name, self.rdd.num_partitions)


class _InPlace:
    def __init__(self, num_partitions: int) -> None:
        self.num_partitions = num_partitions

    def split(self, items: Iterator[Any], task: TaskContext) -> Iterable[tuple[int, Any]]:
        return ((0, item) for item in items)


class Handover(TransportedShuffle):
    """Passes each partition as it is from the driver's threads to workers, or back."""

    is_handover = True

    def __init__(self, rdd: BaseRDD[Any], codec: Codec, transport: Transport) -> None:
        super().__init__(rdd, _InPlace(rdd.num_partitions), codec, transport)
