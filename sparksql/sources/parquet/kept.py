"""Decoded columns of row groups, kept for later queries while memory is plentiful.

A column is kept when it is read for the second time, so a single pass over much data costs neither memory nor time.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence

import pyarrow as pa

from sparksql.catalyst.types import DataType
from sparksql.columnar.compression import ColumnEncoder
from sparksql.core.memory import MemoryBudget, Shared
from sparksql.sources.scanning import Request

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

    def would_keep(self, key: Hashable, budget: MemoryBudget) -> bool:
        """Notes that the column is being read."""
        with self._lock:
            if key in self._entries:
                return budget.used < _MOST_BUDGET_SHARE * budget.limit
            self._entries[key] = None
            if len(self._entries) > _MOST_NOTED:
                self._entries.popitem(last=False)
            return False

    def offer(
        self, key: Hashable, column: Hashable, array: pa.Array, data_type: DataType, budget: MemoryBudget
    ) -> None:
        """The arrays of one `column` share an encoding, since each would need its own generated code."""
        if budget.used + array.nbytes > _MOST_BUDGET_SHARE * budget.limit:
            return
        with self._lock:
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


class KnownColumns:
    """What the scan cache, and the query's other scans, have of one scan's columns in one file."""

    def __init__(self, request: Request, names: Mapping[int, Hashable], keeps: bool, budget: MemoryBudget) -> None:
        """By id, `names` tell all that a column's arrays depend on, but for their place."""
        self._request, self._names, self._budget = request, names, budget
        self._kept = kept_columns(budget) if keeps else None
        self._data_types = dict(zip(request.column_ids, [field.dataType for field in request.schema]))

    def find(self, places: Sequence[Hashable]) -> dict[int, list[pa.Array]]:
        """The columns that are known at all these places."""
        found = {key: [self._get(key, (name, place)) for place in places] for key, name in self._names.items()}
        return {key: arrays for key, arrays in found.items() if all(array is not None for array in arrays)}

    def _get(self, column_id: int, key: Hashable) -> pa.Array | None:
        rereads = self._request.rereads if column_id in self._request.later_uses else None
        array = rereads.take(key) if rereads else None
        return self._kept.get(key) if array is None and self._kept else array

    def worth_keeping(self, place: Hashable, column_ids: Iterable[int]) -> set[int]:
        """Of columns that are about to be decoded there."""
        kept, names = self._kept, self._names
        return {
            key for key in column_ids if kept and key in names and kept.would_keep((names[key], place), self._budget)
        }

    def read_later(self, place: Hashable) -> list[int]:
        """The columns that the query's other scans would take from this one."""
        rereads, keys = self._request.rereads, self._request.later_uses.keys() & self._names.keys()
        return [key for key in keys if rereads and rereads.would_hold((self._names[key], place), self._budget)]

    def offer(self, place: Hashable, arrays: Mapping[int, pa.Array], worth_keeping: Container[int]) -> None:
        rereads, later_uses = self._request.rereads, self._request.later_uses
        for key in arrays.keys() & self._names.keys():
            name = self._names[key]
            if self._kept and key in worth_keeping:
                self._kept.offer((name, place), name, arrays[key], self._data_types[key], self._budget)
            if rereads and key in later_uses:
                rereads.offer((name, place), arrays[key], later_uses[key], self._budget)
