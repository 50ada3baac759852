"""What a process has to give to others. A want names one of `Shelf`'s methods and its arguments."""

from __future__ import annotations

import contextlib
import os
import tarfile
import tempfile
import weakref
from collections.abc import Hashable, Iterator
from typing import Any

from sparksql.cluster.flight import Missing, Want
from sparksql.cluster.pieces import ANYTHING
from sparksql.core.blocks import Block, BlockStore
from sparksql.core.channel import cached_at
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import host_of
from sparksql.core.task import TaskContext
from sparksql.core.transport import FolderTransport
from sparksql.core.workspace import ADDED_FILES

_FILE_PIECE_BYTES = 4 << 20


def output_key(shuffle_id: int, writer: int) -> Hashable:
    """By the task that wrote it, so that no attempt can replace what another's readers expect."""
    return ("shuffle", shuffle_id), writer


def output_name(shuffle_id: int) -> str:
    return f"shuffle-{shuffle_id}"


class Shelf:
    """Tasks on threads keep their blocks in `blocks`, and worker processes theirs in `folder`."""

    def __init__(self, folder: str, blocks: BlockStore) -> None:
        self.folder, self.blocks, self.files = folder, blocks, FolderTransport(folder)
        self.sources: weakref.WeakValueDictionary[int, BaseRDD[Any]] = weakref.WeakValueDictionary()

    def pieces(self, want: Want) -> Iterator[Any]:
        return getattr(self, f"_give_{want[0]}")(*want[1:])

    def drop_shuffle(self, shuffle_id: int) -> None:
        self.blocks.remove_group(("shuffle", shuffle_id))
        self.drop_files(output_name(shuffle_id))

    def drop_files(self, name: str) -> None:
        with contextlib.suppress(OSError):
            for found in os.listdir(self.folder):
                if found.startswith(f"{name}-"):
                    os.unlink(os.path.join(self.folder, found))

    def _block(self, key: Hashable) -> Block:
        if (block := self.blocks.get(key)) is None:
            raise Missing
        return block

    def _give_nothing(self) -> Iterator[Any]:
        return iter(())

    def _give_output(self, shuffle_id: int, writer: int, start: int, stop: int) -> Iterator[Any]:
        block = self._block(output_key(shuffle_id, writer))
        for bucket in range(start, stop):
            yield from block.read(bucket)

    def _give_file(self, name: str, number: int, start: int, stop: int) -> Iterator[Any]:
        try:
            for bucket in range(start, stop):
                yield from self.files.get(name, number, bucket)
        except FileNotFoundError:
            raise Missing from None

    def _give_cached(self, place: str, cache_id: int, partition: int) -> Iterator[Any]:
        if place == host_of(place):
            block = self._block((cache_id, partition))
            yield from map(block.codec.encode, block.read())
            return
        try:
            yield from cached_at(self.folder, place, (cache_id, partition))
        except (EOFError, OSError):
            raise Missing from None

    def _give_source(self, rdd_id: int, partition: int) -> Iterator[Any]:
        if (rdd := self.sources.get(rdd_id)) is None:
            raise Missing
        return map(ANYTHING.encode, rdd.compute(partition, TaskContext(self.blocks, -1, partition, 0)))

    def _give_added(self, name: str) -> Iterator[Any]:
        with tempfile.TemporaryFile(dir=self.folder) as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                archive.add(os.path.join(self.folder, ADDED_FILES, name), name)
            file.seek(0)
            yield from iter(lambda: file.read(_FILE_PIECE_BYTES), b"")
