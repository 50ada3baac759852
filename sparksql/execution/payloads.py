"""Values that an aggregate keeps but its loop cannot hold: nested ones, and all that `collect_list` gathers.

The arrays stay as they came, the loop handles their row numbers, and Arrow fetches the values that remain at a flush.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst.expressions import Attribute
from sparksql.codegen.buckets import sort_by_bucket
from sparksql.codegen.group_table import GroupTable
from sparksql.codegen.taking import take_values
from sparksql.columnar.arrays import concat_columns, from_numpy, make_batch, numpy_view, plain
from sparksql.columnar.values import is_valid

_MANY_GROUPS, _MANY_VALUES, _RUN_BITS = 1 << 10, 1 << 19, 6


class Payload(NamedTuple):
    column: Attribute
    numbers: Attribute  # NULL where the value is
    position: int  # of the aggregate's result among the state's columns
    collects: bool
    holds_lists: bool  # if it collects: each value is a list that was collected before


class Payloads:
    def __init__(self, payloads: Sequence[Payload], columns: Sequence[Attribute], table: GroupTable) -> None:
        self._payloads, self._table = payloads, table
        self._sources = [columns.index(payload.column) for payload in payloads]
        self.exist = bool(payloads)
        self._clear()

    def _clear(self) -> None:
        self._arrays: list[list[pa.Array]] = [[] for _ in self._payloads]
        self._owners: list[list[np.ndarray]] = [[] for _ in self._payloads]  # each value's group, or -1
        self._rows = self.size = 0

    def add(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The batch with each payload's numbers appended."""
        if not self._payloads:
            return batch
        columns = batch.columns
        numbers = np.arange(self._rows, self._rows + batch.num_rows, dtype=np.int64)
        for payload, source, arrays, owners in zip(self._payloads, self._sources, self._arrays, self._owners):
            arrays.append(values := columns[source])
            columns.append(from_numpy(numbers, is_valid(values) if values.null_count else None))
            self.size += values.nbytes
            if payload.collects:
                owners.append(np.full(batch.num_rows, -1, np.int32))
                self._table.set_owners(payload.position, owners[-1].ctypes.data - 4 * self._rows)
        self._rows += batch.num_rows
        return make_batch(columns, batch.num_rows)

    def flush(self, last: bool = False) -> pa.RecordBatch:
        state = self._table.flush(last)
        if not self._payloads:
            return state
        columns = state.columns
        for payload, arrays, owners in zip(self._payloads, self._arrays, self._owners):
            values = concat_columns(arrays, payload.column.data_type)
            if payload.collects:
                columns[payload.position] = _lists(payload, values, owners, state.num_rows)
            else:
                columns[payload.position] = values.take(columns[payload.position])
        self._clear()
        return make_batch(columns, state.num_rows)


def _lists(payload: Payload, values: pa.Array, owners: list[np.ndarray], groups: int) -> pa.Array:
    places = np.concatenate([np.empty(0, np.int32), *owners])
    places += 1
    if groups > _MANY_GROUPS and len(values) > _MANY_VALUES and pa.types.is_primitive(values.type):
        # Writing to thousands of places at once misses the caches, so neighbouring groups are brought together first.
        runs = places >> (groups.bit_length() - _RUN_BITS)
        order, _ = sort_by_bucket(runs, 1 << _RUN_BITS)
        values = take_values(values, order, runs)
        places = numpy_view(take_values(from_numpy(places), order, runs), np.int32).copy()
    order, starts = sort_by_bucket(places, groups + 1)
    values = take_values(values, order[starts[1] :], None if starts[1] else places)
    values = plain(values, payload.column.data_type)
    offsets = (starts[1:] - starts[1]).astype(np.int32)
    if payload.holds_lists:
        values, offsets = values.values, numpy_view(values.offsets, np.int32)[offsets]
    return pa.ListArray.from_arrays(from_numpy(offsets), values)
