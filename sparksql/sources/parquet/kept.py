"""Decoded columns of row groups, kept for later queries while memory is plentiful.

A column is kept when it is read for the second time, so a single pass over much data costs neither memory nor time.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable

import pyarrow as pa

from sparksql.catalyst.types import DataType
from sparksql.columnar.compression import ColumnEncoder
from sparksql.core.memory import MemoryBudget, Shared

_MOST_BUDGET_SHARE = 0.5
_MOST_NOTED = 200_000
_MOST_ENCODERS = 10_000


class KeptColumns:
    """A key must name the version of its file. The budget empties an entry whenever it needs the room."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, Shared | None] = OrderedDict()  # None: read once
        self._encoders: dict[Hashable, ColumnEncoder] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> pa.Array | None:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
        return next((array for array, _ in entry.made[:]), None)

    def offer(
        self, key: Hashable, column: Hashable, array: pa.Array, data_type: DataType, budget: MemoryBudget
    ) -> None:
        """The arrays of one `column` share an encoding, since each would need its own generated code."""
        with self._lock:
            is_new = key not in self._entries
            self._entries[key] = None
            if len(self._entries) > _MOST_NOTED:
                self._entries.popitem(last=False)
            if is_new or budget.used + array.nbytes > _MOST_BUDGET_SHARE * budget.limit:
                return
            if len(self._encoders) > _MOST_ENCODERS:
                self._encoders.clear()
            encoder = self._encoders.setdefault(column, ColumnEncoder(data_type))
        entry, encoded, memory = Shared(), encoder.encode(array), budget.reservation()
        with entry.using(lambda: (encoded, memory), budget):
            memory.resize(encoded.nbytes, force=True)
        with self._lock:
            self._entries[key] = entry


def kept_columns(budget: MemoryBudget) -> KeptColumns:
    return budget.caches.get(KeptColumns) or budget.caches.setdefault(KeptColumns, KeptColumns())
