"""Decoded columns that another scan of the same query will read. They go with their last use, or with the query."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import pyarrow as pa

from sparksql.catalyst.plans import Scan
from sparksql.core.memory import MemoryBudget, Reservation

_MOST_BYTES, _MOST_BUDGET_SHARE = 192 << 20, 1 / 16
_USUAL_BYTES = 4 << 20  # of one column of a batch


class Rereads:
    def __init__(self, scans: Iterable[Scan] = ()) -> None:
        self._uses = Counter((scan.relation, ordinal) for scan in scans for ordinal in scan.ordinals)
        self._held: dict[Hashable, tuple[pa.Array, int, Reservation]] = {}
        self._offered: set[Hashable] = set()
        self._bytes = 0
        self._lock = threading.Lock()

    def later_uses(self, scan: Scan) -> dict[int, int]:
        """By id, how many other scans read each of its columns, if any do."""
        uses = {column.id: self._uses[scan.relation, ordinal] for column, ordinal in zip(scan.columns, scan.ordinals)}
        return {column_id: count - 1 for column_id, count in uses.items() if count > 1}

    def take(self, key: Hashable) -> pa.Array | None:
        with self._lock:
            if key not in self._held:
                return None
            array, uses, memory = self._held.pop(key)
            if uses > 1:
                self._held[key] = array, uses - 1, memory
            else:
                self._bytes -= memory.size
            return array

    def would_hold(self, key: Hashable, budget: MemoryBudget, size: int = _USUAL_BYTES) -> bool:
        room = min(_MOST_BYTES, _MOST_BUDGET_SHARE * budget.limit, budget.limit - budget.used) - self._bytes
        return size <= room and key not in self._offered and bool(self._uses)  # a later scan has fewer after it

    def offer(self, key: Hashable, array: pa.Array, uses: int, budget: MemoryBudget) -> None:
        size, memory = array.get_total_buffer_size(), budget.reservation()
        with self._lock:
            is_wanted = self.would_hold(key, budget, size)
            self._offered.add(key)
            if is_wanted and memory.resize(size):
                self._held[key] = array, uses, memory
                self._bytes += size

    def clear(self) -> None:
        with self._lock:
            self._uses.clear()
            self._held.clear()
            self._offered.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return Rereads, ()
