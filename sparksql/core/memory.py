"""The one memory budget from which everything that buffers reserves."""

from __future__ import annotations

import threading
from collections.abc import Callable
from types import TracebackType
from typing import Self


class MemoryBudget:
    """Counts reserved bytes against a limit. Stored blocks give way to running operators."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.peak = 0
        self.evict_one: Callable[[], bool] = lambda: False
        self.lock = threading.RLock()  # garbage collection may release a reservation under the lock

    def reservation(self) -> Reservation:
        return Reservation(self)

    def change(self, difference: int, force: bool) -> bool:
        while True:
            with self.lock:
                if difference <= 0 or self.used + difference <= self.limit:
                    return self._add(difference)
            if (difference > self.limit and not force) or not self.evict_one():
                with self.lock:
                    return force and self._add(difference)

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
