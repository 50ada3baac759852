"""What a stateful step remembers: one row for each key, in memory and as files of the checkpoint.

A batch writes only the rows that it changed, until those files outweigh a snapshot of all rows.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.optimizer.building import joined
from sparksql.core.codecs import ARROW
from sparksql.sql.streaming.batch_run import BatchRun, Rows, moment, renewed_columns
from sparksql.sql.streaming.records import Log, damaged, whole_file
from sparksql.storage import files

_MOST_FILES = 50
_CHECKED_BYTES = 1 << 22

Expiry: TypeAlias = Callable[[BatchRun, Sequence[e.Attribute]], e.Expression]  # whether the watermark ends a row


def same_keys(left: Sequence[e.Expression], right: Sequence[e.Expression]) -> list[e.Expression]:
    return [e.Comparison("<=>", one, other) for one, other in zip(left, right)]


def reached(time: e.Expression, watermark: int | None) -> e.Expression:
    """False for a NULL time."""
    return e.FALSE if watermark is None else e.Coalesce((e.Comparison("<=", time, moment(watermark)), e.FALSE))


def _checksum(path: str) -> int:
    checksum = 0
    with files.InputFile(path) as file:
        for start in range(0, file.version.size, _CHECKED_BYTES):
            checksum = zlib.crc32(file.read_at(start, min(_CHECKED_BYTES, file.version.size - start)), checksum)
    return checksum


class KeyedState:
    """The first `key_count` columns are the key."""

    def __init__(self, columns: Sequence[e.Attribute], key_count: int, expiry: Expiry | None) -> None:
        self._key_count, self.expiry = key_count, expiry
        self._columns = [column.as_nullable() for column in columns]
        self._rows: Rows | None = None
        self._files: list[dict[str, int]] = []  # a snapshot, then changes
        self._needed_from = 0  # the first file of the batch before
        self.updated = self.removed = 0

    @property
    def count(self) -> int:
        return self._rows.count if self._rows else 0

    @property
    def size(self) -> int:
        return self._rows.memory_bytes if self._rows else 0

    def new_columns(self) -> tuple[e.Attribute, ...]:
        return renewed_columns(self._columns)

    def scan(self, columns: tuple[e.Attribute, ...] = ()) -> p.LogicalPlan:
        columns = columns or self.new_columns()
        return self._rows.scan(columns) if self._rows and self._rows.count else p.Values(columns, ())

    def _replaced(self, old: p.LogicalPlan, changed: Rows, are_new: bool) -> p.LogicalPlan:
        if not changed.count:
            return old
        if not are_new:
            others = changed.scan(self.new_columns())
            old = joined(old, others, p.JoinType.ANTI, same_keys(old.output[: self._key_count], others.output))
        return p.Union((old, changed.scan(self.new_columns())), self.new_columns())

    def _keep(self, run: BatchRun, plan: p.LogicalPlan) -> Rows:
        if self.expiry and run.batch.watermark is not None:
            plan = p.Filter(e.Not(run.tallied(self.expiry(run, plan.output), self._log.folder)), plan)
        self._rows = run.hold(p.Repartition(run.session._application.runtime.parallelism, (), plan, shuffle=False))
        return self._rows

    def update(self, run: BatchRun, changed: Rows, are_new: bool = False) -> p.LogicalPlan:
        """Gives the rows as they are between the change and the dropping. `are_new` says that no key is known."""
        before, self.updated = self.count, changed.count
        self._needed_from = self._files[0]["batch"] if self._files else 0
        everything = self._replaced(self.scan(), changed, are_new)
        if changed.count or (self.expiry and before and run.batch.watermark != run.batch.late_until):
            rows = self._keep(run, everything)
            in_files = sum(file["rows"] for file in self._files) + changed.count
            if in_files >= 2 * rows.count or len(self._files) >= _MOST_FILES:
                self._files = [self._write(run.batch.number, rows)]
            elif changed.count:
                self._files = [*self._files, self._write(run.batch.number, changed)]
        self.removed = run.metrics[self._log.folder]
        return everything

    def replace(self, run: BatchRun, rows: p.LogicalPlan) -> None:
        """For rows that have no key."""
        self._needed_from = self._files[0]["batch"] if self._files else 0
        self._files = [self._write(run.batch.number, self._keep(run, rows))]
        self.updated = self.count

    def _write(self, number: int, rows: Rows) -> dict[str, int]:
        path, batches = self._log.path(number), rows.batches()
        with whole_file(path) as file:
            for batch in batches:  # each has its own schema, since long strings take another form
                with pa.ipc.new_stream(file, batch.schema) as writer:
                    writer.write_batch(batch)
        return {"batch": number, "rows": rows.count, "crc32": _checksum(path)}

    def _read(self, run: BatchRun, entry: dict[str, int]) -> Rows:
        path = self._log.path(entry["batch"])
        if not files.entry_at(path):
            raise damaged(path, "is missing")
        if _checksum(path) != entry["crc32"]:
            raise damaged(path, "does not match its checksum")
        block = run.session._application.runtime.blocks.new_block(ARROW)
        with files.InputFile(path) as file:
            while file.data.tell() < file.version.size:
                for batch in pa.ipc.open_stream(file.data):
                    block.add(batch)
        return Rows(run.session, t.StructType([column.as_field for column in self._columns]), [(block, entry["rows"])])

    def saved(self) -> Any:
        return self._files

    def open(self, log: Log) -> None:
        self._log = log

    def restore(self, run: BatchRun, saved: Any) -> None:
        """`run` is the batch that saved it."""
        self._files = saved
        for entry in saved:
            self._keep(run, self._replaced(self.scan(), self._read(run, entry), are_new=False))

    def drop_old_files(self) -> None:
        self._log.drop_before(self._needed_from)
