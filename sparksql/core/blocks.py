"""Blocks: items held in memory while the budget allows, and on disk after that.

One class serves shuffle output, cached partitions and the spills of operators.
"""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from sparksql.core.memory import MemoryBudget, return_freed_memory
from sparksql.errors import error

if TYPE_CHECKING:
    from sparksql.core.codecs import Codec

_FULL_FILE_BYTES = 128 << 20
_RETURNED_BYTES = 32 << 20


class _Extent(NamedTuple):
    """Where an item lies on disk."""

    file: _SpillFile
    offset: int
    length: int


class _SpillFile:
    """A file with no name, so that it cannot outlive the process. It closes when its last item goes.

    Blocks share files, since one each would soon pass the system's limit on open files.
    """

    def __init__(self, folder: str) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile(dir=folder, prefix="sparksql-")  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = 0

    def append(self, data: Any) -> _Extent:
        remaining = memoryview(data).cast("B")
        with self._lock:
            extent = _Extent(self, self.size, len(remaining))
            self.size += extent.length
        offset = extent.offset
        while remaining:  # one call moves at most 2 GB
            written = os.pwrite(self._file.fileno(), remaining, offset)
            offset, remaining = offset + written, remaining[written:]
        return extent

    def read(self, offset: int, remaining: int) -> bytes:
        parts = []
        while remaining:
            parts.append(os.pread(self._file.fileno(), remaining, offset))
            offset, remaining = offset + len(parts[-1]), remaining - len(parts[-1])
        return b"".join(parts)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()


class Block:
    """Items in numbered buckets, each read back in the order of its writing. One thread writes; any may read."""

    def __init__(self, store: BlockStore, codec: Codec, may_spill: bool) -> None:
        self._store, self.codec, self.may_spill = store, codec, may_spill
        self._buckets: dict[int, list[Any]] = defaultdict(list)
        self._in_memory: list[tuple[int, int]] = []  # bucket and place of each item that is not on disk
        self._reservation = store.budget.reservation()
        self.disk_bytes = 0
        self._lock = threading.Lock()
        self.bucket_bytes: dict[int, int] = defaultdict(int)

    def add(self, item: Any, bucket: int = 0) -> bool:
        """False means that the item is held beyond the budget, since this block may not spill."""
        size = self.codec.size(item)
        self.bucket_bytes[bucket] += size
        self._in_memory.append((bucket, len(self._buckets[bucket])))
        self._buckets[bucket].append(item)
        fits = self._reservation.grow(size)
        if not fits and self.may_spill:
            self.spill()
        return fits or self.may_spill

    def read(self, bucket: int = 0) -> Iterator[Any]:
        for place in range(len(self._buckets.get(bucket, ()))):
            yield self.item(place, bucket)

    def item(self, place: int, bucket: int = 0) -> Any:
        item = self._buckets[bucket][place]
        if isinstance(item, _Extent):
            return self.codec.decode(item.file.read(item.offset, item.length))
        return item

    @property
    def memory_bytes(self) -> int:
        return self._reservation.size

    def spill(self) -> None:
        """Moves all items to disk."""
        with self._lock:
            before = self.disk_bytes
            while self._in_memory:
                bucket, place = self._in_memory[-1]
                items = self._buckets[bucket]
                items[place] = self._store.write(self.codec.encode(items[place]))
                self.disk_bytes += items[place].length
                self._in_memory.pop()
            self._reservation.release()
            written = self.disk_bytes - before
        with self._store.budget.lock:
            self._store.spilled_bytes += written
            is_due = self._store.spilled_bytes % _RETURNED_BYTES < written
        if is_due:
            return_freed_memory()


class BlockStore:
    """The finished blocks of this process, by key. The least recently used go to disk first, or go altogether."""

    def __init__(self, budget: MemoryBudget, folder: str) -> None:
        self.budget, self.folder = budget, folder
        self.spilled_bytes = 0
        self._blocks: dict[Hashable, Block] = {}
        self._in_memory: OrderedDict[Hashable, Block] = OrderedDict()
        self._evicted: list[Any] = []
        # Garbage collection may remove a block or release memory at any point, so two locks could deadlock.
        self._lock = budget.lock
        self._current_file: Callable[[], _SpillFile | None] = lambda: None
        budget.evict_one = self._evict_one

    def write(self, data: Any) -> _Extent:
        try:
            file = self._current_file()
            if file is None or file.size >= _FULL_FILE_BYTES:
                self._current_file = weakref.ref(file := _SpillFile(self.folder))
            return file.append(data)
        except OSError as failure:
            self._current_file, cause = lambda: None, failure.strerror
        # Raised here, the error does not keep the file and its space through a traceback.
        file = None
        raise error("CANNOT_SPILL", folder=self.folder, cause=cause)

    def new_block(self, codec: Codec, may_spill: bool = True) -> Block:
        """A block that belongs to its caller. Its memory and file go when the last reference to it does."""
        return Block(self, codec, may_spill)

    def put(self, key: Hashable, block: Block) -> None:
        with self._lock:
            self._blocks[key] = self._in_memory[key] = block

    def put_first(self, key: Hashable, block: Block) -> Block:
        """Stores the block unless the key has one already, and gives the one that is stored."""
        with self._lock:
            if key not in self._blocks:
                self.put(key, block)
            return self._blocks[key]

    def get(self, key: Hashable) -> Block | None:
        with self._lock:
            if key in self._in_memory:
                self._in_memory.move_to_end(key)
            return self._blocks.get(key)

    def remove(self, key: Hashable) -> None:
        with self._lock:
            self._blocks.pop(key, None)
            self._in_memory.pop(key, None)

    def remove_group(self, group: Hashable) -> None:
        """Removes the blocks whose key is a tuple that starts with `group`."""
        with self._lock:
            for key in [key for key in self._blocks if isinstance(key, tuple) and key[0] == group]:
                self.remove(key)

    def take_evicted(self) -> list[Any]:
        """The keys of the blocks that had to go since the last call, and have not come back."""
        with self._lock:
            evicted, self._evicted = self._evicted, []
            return [key for key in evicted if key not in self._blocks]

    def clear(self) -> None:
        with self._lock:
            self._blocks.clear()
            self._in_memory.clear()

    def __len__(self) -> int:
        return len(self._blocks)

    def _evict_one(self) -> bool:
        with self._lock:
            if not self._in_memory:
                return False
            key, block = self._in_memory.popitem(last=False)
            if not block.may_spill:
                del self._blocks[key]
                self._evicted.append(key)
                return True
        try:
            block.spill()
        except BaseException:
            with self._lock:
                if self._blocks.get(key) is block:
                    self._in_memory[key] = block
            raise
        return True
