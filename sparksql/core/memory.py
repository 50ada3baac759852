"""The one memory budget from which everything that buffers reserves."""

from __future__ import annotations

import contextlib
import ctypes
import threading
import weakref
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any, Self, TypeVar

import pyarrow as pa

T = TypeVar("T")


_MOST_UNRESERVED_SHARE, _UNRESERVED_BYTES_PER_THREAD = 0.3, 160 << 20


def reservable(limit: int, threads: int) -> int:
    """The rest of the limit is for batches under way, and for what the allocator keeps of freed ones."""
    return limit - min(int(limit * _MOST_UNRESERVED_SHARE), threads * _UNRESERVED_BYTES_PER_THREAD)


def return_freed_memory() -> None:
    """Arrow's allocator and the C library's would keep it, beyond the budget."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class MemoryBudget:
    """Counts reserved bytes against a limit. Stored blocks give way to running operators."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.peak = 0
        self.evict_one: Callable[[], bool] = lambda: False
        self.caches: dict[object, Any] = {}  # what layers above keep for as long as the budget lasts
        self.idle: weakref.WeakSet[Shared] = weakref.WeakSet()
        self.lock = threading.RLock()  # garbage collection may release a reservation under the lock

    def reservation(self) -> Reservation:
        return Reservation(self)

    def change(self, difference: int, force: bool) -> bool:
        while True:
            with self.lock:
                if difference <= 0 or self.used + difference <= self.limit:
                    return self._add(difference)
            if (difference > self.limit and not force) or not (self._drop_idle() or self.evict_one()):
                with self.lock:
                    return force and self._add(difference)

    def _drop_idle(self) -> bool:
        with self.lock:
            if shared := next(iter(self.idle), None):
                self.idle.discard(shared)
                shared.made.clear()
            return shared is not None

    def _add(self, difference: int) -> bool:
        self.used += difference
        self.peak = max(self.peak, self.used)
        return True


class Reservation:
    """The bytes that one holder may keep. They go back at the end of a `with` block, or of this object."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self.size = 0

    def resize(self, size: int, force: bool = False) -> bool:
        """False means that the holder must spill. `force` is for the least that it needs to make progress."""
        granted = self._budget.change(size - self.size, force)
        if granted:
            self.size = size
        return granted

    def grow(self, extra: int, force: bool = False) -> bool:
        return self.resize(self.size + extra, force)

    def release(self) -> None:
        self.resize(0)

    __del__ = release

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: TracebackType | None) -> None:
        self.release()


class Shared:
    """Something that the tasks of a process make once. While none is using it, it gives way when memory is short."""

    def __init__(self) -> None:
        self.made: list[Any] = []
        self._users = 0
        self._making = threading.Lock()

    @contextlib.contextmanager
    def using(self, make: Callable[[], T], budget: MemoryBudget) -> Iterator[T]:
        with budget.lock:
            self._users += 1
            budget.idle.discard(self)
        try:
            with self._making:
                if not self.made:
                    self.made.append(make())
            yield self.made[0]
        finally:
            with budget.lock:
                self._users -= 1
                if not self._users:
                    budget.idle.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, ()
