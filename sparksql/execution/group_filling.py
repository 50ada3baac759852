"""Fills one task's group table: decides when it grows, when it is flushed, and when rows go past it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from sparksql.codegen.group_table import MOST_GROUPS, GroupLoop, GroupTable
from sparksql.core.memory import Reservation
from sparksql.execution.payloads import Payloads
from sparksql.execution.physical import WORKING_BYTES, Batches

MOST_PARTIAL_GROUPS = 1 << 18
_MOST_PARTIAL_BYTES = 64 << 20
_MOST_PAYLOAD_BYTES = 1 << 30  # they end up in one array, whose offsets have 32 bits
_USELESS_SHARE = 0.55  # with this many groups a row, a partial aggregation does better to pass its rows on
_TELLING_GROUPS, _TELLING_SHARE = 1 << 16, 0.9  # the same, known sooner
_TABLES_BEFORE_RETRY = 48  # keys may come round again, or change their habits
_TRIAL_ROWS = 4096


class Bypass(NamedTuple):
    pass_on: Callable[[pa.RecordBatch], Batches]
    keeps_order: bool  # no row may overtake those in the table


class GroupFilling:
    def __init__(
        self,
        table: GroupTable,
        payloads: Payloads,
        memory: Reservation,
        is_partial: bool,
        may_flush: bool,
        bypass: Bypass | None,
    ) -> None:
        self._table, self._payloads, self._memory, self._bypass = table, payloads, memory, bypass
        self._is_partial, self._may_flush = is_partial, may_flush
        self._has_flushed = False
        self._to_pass = 0  # rows, before the table gets another chance

    def add(self, batch: pa.RecordBatch, loop: GroupLoop) -> Batches:
        """Gives what cannot stay."""
        table, bypass, batch = self._table, self._bypass, self._payloads.add(batch)
        start, is_exception = 0, False
        if bypass and self._to_pass > 0 and not bypass.keeps_order and batch.num_rows > 8 * _TRIAL_ROWS:
            start, merged = _TRIAL_ROWS, table.merged_rows
            yield from self._add_piece(batch, 0, start, loop)
            is_exception = table.merged_rows - merged > _TRIAL_ROWS // 2
        while start < batch.num_rows and (self._to_pass <= 0 or is_exception):
            rows = min(table.piece_rows(batch), batch.num_rows - start)
            yield from self._add_piece(batch, start, rows, loop)
            start += rows
        if bypass and start < batch.num_rows:
            if bypass.keeps_order and table.groups:
                yield table.flush()
            for passed in bypass.pass_on(batch.slice(start)):
                self._to_pass -= passed.num_rows
                yield passed
        # A payload's numbers are good until the next flush, so that must wait for the end of the batch.
        if self._payloads.exist and not self._has_room(table.capacity):
            yield self._payloads.flush()

    def _add_piece(self, batch: pa.RecordBatch, start: int, rows: int, loop: GroupLoop) -> Batches:
        table, must_grow = self._table, self._payloads.exist
        for _ in table.process(batch, start, rows, loop, self._should_flush):
            share = table.groups / max(table.rows, 1) if self._bypass else 0
            gives_up = not self._has_flushed and table.capacity == _TELLING_GROUPS and share > _TELLING_SHARE
            capacity = table.capacity * (4 if table.capacity < MOST_PARTIAL_GROUPS else 2)
            if table.is_full and self._to_pass <= 0 and not gives_up and self._has_room(capacity, force=must_grow):
                table.grow(capacity)
                continue
            self._has_flushed = True
            if share > _USELESS_SHARE and self._to_pass <= 0:
                self._to_pass = _TABLES_BEFORE_RETRY * table.capacity
            yield table.flush()

    def _has_room(self, capacity: int, force: bool = False) -> bool:
        size = self._table.bytes_at(capacity) + self._payloads.size
        too_large = size > _MOST_PARTIAL_BYTES or capacity > MOST_PARTIAL_GROUPS
        if self._payloads.size > _MOST_PAYLOAD_BYTES and self._may_flush and not force:
            return False
        if capacity > MOST_GROUPS or (self._is_partial and too_large and not force):
            return False
        return self._memory.resize(size, force or not self._may_flush or size <= WORKING_BYTES)

    def _should_flush(self) -> bool:
        table = self._table
        return not self._payloads.exist and (
            (self._may_flush and table.is_littered) or not self._has_room(table.capacity)
        )
