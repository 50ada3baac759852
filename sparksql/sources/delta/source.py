"""Reads a Delta table. A plan holds the table, and each run of the plan the files of one version."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.plans import LogicalPlan, Scan
from sparksql.catalyst.relation import Statistics
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.columnar.types import conform
from sparksql.columnar.values import Numbers, from_internal_values, internal_values, is_true, numbers
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException, error
from sparksql.functions.evaluator import evaluate
from sparksql.settings import Settings, language
from sparksql.settings import files as file_settings
from sparksql.settings.base import INTEGER
from sparksql.sources import hidden
from sparksql.sources.base import ChangingSource, ScanContext, Source
from sparksql.sources.delta.log import Log
from sparksql.sources.delta.snapshot import DataFile, Snapshot
from sparksql.sources.files import implied
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.parquet.reader import ParquetReader
from sparksql.sources.pruning import Bounds, chunks_to_read, summary
from sparksql.sources.scanning import ColumnMaker, FileScan, Piece, Request, Share
from sparksql.storage import paths
from sparksql.storage.files import Entry

FILE_NUMBER, ROW_NUMBER = "__delta_file", "__delta_row"

_MOST_FOOTERS_WHILE_PLANNING = 64
_BYTES_PER_ROW = 50  # of a file without statistics


def open_delta(locations: Sequence[str], options: Options, schema: t.StructType | None) -> DeltaSource:
    if len(locations) != 1 or schema is not None:
        raise error("DELTA_METADATA_MISMATCH", problem="is read from one path, and its log gives the schema")
    if "true" in (options.texts.get(name, "").lower() for name in ("readchangefeed", "readchangedata")):
        options.refuse(["readChangeFeed", "readChangeData"])
    log, version, moment = Log(locations[0], options), options.text("versionAsOf"), options.text("timestampAsOf")
    if version is not None and moment is not None:
        raise error("INVALID_TIME_TRAVEL_SPEC")
    if moment is None:
        return DeltaSource(log, None if version is None else options.parsed("versionAsOf", INTEGER, 0))
    parsing = e.Cast(e.Attribute("time", t.STRING, True, 0), t.TIMESTAMP, zone=options.settings[language.TIME_ZONE])
    (micros,) = internal_values(evaluate([parsing], {0: from_internal_values([moment], t.STRING)}, 1)[0], t.TIMESTAMP)
    return DeltaSource(log, log.version_at(micros))


def query_schema(snapshot: Snapshot) -> t.StructType:
    return t.without_lengths(snapshot.schema).toNullable()


class _Columns(Source):
    _schema: t.StructType

    @property
    def schema(self) -> t.StructType:
        return self._schema

    @property
    def hidden_fields(self) -> Sequence[t.StructField]:
        return hidden.hidden_fields({name.lower() for name in self._schema.names}, has_row_index=True)

    def can_narrow(self, ordinal: int) -> bool:
        return False

    def narrowed(self, types: Mapping[int, t.DataType]) -> Self:
        """A copy is equal to no other, so scans of different fields do not count as the same."""
        return copy.copy(self)


class DeltaSource(_Columns, ChangingSource):
    """Without a version, each query reads the latest."""

    def __init__(self, log: Log, version: int | None = None) -> None:
        snapshot = log.snapshot(version)
        self.log, self._version, self._schema, self._id = log, version, query_schema(snapshot), snapshot.metadata.id

    def _identity(self) -> tuple[object, ...]:
        return self.log, self._version, self._schema, self._id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeltaSource) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.log)

    def describe(self) -> str:
        return f"delta {self.log.location}"

    def known_paths(self) -> Iterator[str]:
        yield self.log.location
        yield from (file.entry.path for file in self.log.snapshot(self._version).files)

    def lies_at(self, path: str) -> bool:
        return paths.overlap(path, self.log.location)

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(sum(file.rows or 0 for file in self.log.snapshot(self._version).files), {})

    def opened(self, scan: Scan, settings: Settings) -> LogicalPlan:
        snapshot = self.log.snapshot(self._version)
        present = {field.name: field.dataType for field in query_schema(snapshot)}
        if any(present.get(field.name) != field.dataType for field in self._schema):
            raise error("TABLE_WAS_REPLACED", name=self.log.location)
        return scan.replace(relation=DeltaFiles(snapshot, self._schema, snapshot.files))


class DeltaFiles(_Columns):
    """Some files of a snapshot. Its schema may have FILE_NUMBER and ROW_NUMBER, and columns that the table lacks."""

    is_columnar = sifts_rows = True

    def __init__(self, snapshot: Snapshot, schema: t.StructType, files: Sequence[DataFile]) -> None:
        self.snapshot, self._schema, self._files = snapshot, schema, files
        self._last: tuple[object, Sequence[DataFile]] = (), files

    def can_narrow(self, ordinal: int) -> bool:
        return not self.snapshot.is_mapped

    def describe(self) -> str:
        return f"delta {self.snapshot.location} at version {self.snapshot.version}"

    def known_paths(self) -> Iterator[str]:
        yield self.snapshot.location

    def entries(self) -> list[Entry]:
        return [file.entry for file in self._files]

    def _names(self, scan: Scan) -> dict[int, str]:
        """Of the table's columns, by id."""
        names, known = self._schema.names, set(self.snapshot.schema.names)
        pairs = [
            (column.id, names[ordinal]) for column, ordinal in zip(scan.columns, scan.ordinals) if ordinal < len(names)
        ]
        return {column: name for column, name in pairs if name in known}

    def selected(self, scan: Scan) -> Sequence[DataFile]:
        """Those that the scan's filters do not rule out, by their partitions or by their statistics."""
        snapshot, names, last = self.snapshot, self._names(scan), self._last
        if not scan.filters or not self._files:
            return self._files
        if last[0] == (scan.filters, names):
            return last[1]
        kept = np.zeros(len(snapshot.files), bool)
        kept[chunks_to_read(scan.filters, len(kept), lambda column: self._bounds(names.get(column)))] = True
        keys = {
            column: snapshot.partition_values[name] for column, name in names.items() if name in snapshot.partition_by
        }
        for term in scan.filters:
            if not term.references.isdisjoint(keys) and (condition := implied(term, keys)) is not None:
                with contextlib.suppress(PySparkException):  # it fails again above the scan, if a row gets there
                    kept &= is_true(evaluate([condition], keys, len(kept))[0])
        chosen = [file for file in self._files if kept[file.number]]
        self._last = (scan.filters, names), chosen
        return chosen

    def _bounds(self, name: str | None) -> Sequence[Bounds] | None:
        return None if name is None or name in self.snapshot.partition_by else self.snapshot.bounds(name)

    def statistics(self, scan: Scan) -> Statistics:
        chosen, names = self.selected(scan), self._names(scan)
        columns = {
            column.id: summary([bounds[file.number] for file in chosen], column.data_type)
            for column in scan.columns
            if chosen and column.data_type != t.STRING and (bounds := self._bounds(names.get(column.id)))
        }
        rows = sum(file.entry.size / _BYTES_PER_ROW if file.rows is None else file.rows for file in chosen)
        return Statistics(rows, columns)

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        snapshot, settings, chosen = self.snapshot, context.settings, self.selected(scan)
        context.metrics[context.scan_id, "files_skipped"] += len(self._files) - len(chosen)
        stored: dict[int, t.StructField] = {}
        fields = [*self._schema, *self.hidden_fields]
        makers = [self._maker(column, o, fields[o].name, stored) for column, o in zip(scan.columns, scan.ordinals)]
        deleted = {
            path: rows for file in chosen if (rows := snapshot.deleted_rows.get(path := file.entry.path)) is not None
        }
        has_rows = bool(deleted) or any(o >= len(self._schema) or fields[o].name == ROW_NUMBER for o in scan.ordinals)
        schema, limit = t.StructType(list(stored.values())), None if scan.filters else scan.limit
        request = Request(
            context.scan_id, schema, tuple(stored), scan.filters, limit, settings, has_rows, scan.is_steady
        )
        as_stored = {c.id: c.id for c in scan.columns if c.id in stored and stored[c.id].dataType == c.data_type}
        request = request._replace(output_ids=tuple([as_stored.get(column.id) for column in scan.columns]))
        reader = _LiveRows(request, Options({}, settings), len(chosen) > _MOST_FOOTERS_WHILE_PLANNING)
        reader.deleted = deleted
        shared, partitions = FileScan(request, reader, makers, ()), snapshot.partitions()
        values = {file.entry.path: (*partitions[file.number], file.number) for file in chosen}
        tasks = shared.tasks(
            [Located(file.entry, ()) for file in chosen],
            lambda file: values[file.entry.path],
            max(1, settings[file_settings.MAX_PARTITION_BYTES]),
            context.runtime.parallelism,
            context.metrics,
        )
        return SourceRDD(f"Scan {self.describe()}", tasks, shared.read)

    def _maker(self, column: e.Attribute, ordinal: int, name: str, stored: dict[int, t.StructField]) -> ColumnMaker:
        """Adds to `stored` what must be read for it."""
        keys = self.snapshot.partition_by
        if ordinal >= len(self._schema):
            return hidden.hidden_column(t.StructField(name, column.data_type))
        if name in (*keys, FILE_NUMBER):
            return functools.partial(hidden.partition_column, (*keys, FILE_NUMBER).index(name), column.data_type)
        if name == ROW_NUMBER:
            return functools.partial(_read_column, -1, None)
        is_mapped = self.snapshot.is_mapped
        stored[column.id] = self.snapshot.stored_field(name) if is_mapped else t.StructField(name, column.data_type)
        is_renamed = is_mapped and isinstance(column.data_type, t.NESTED_TYPES)
        return functools.partial(_read_column, len(stored) - 1, column.data_type if is_renamed else None)


def _read_column(place: int, renamed: t.DataType | None, share: Share, batch: pa.RecordBatch) -> pa.Array:
    return batch.columns[place] if renamed is None else conform(batch.columns[place], renamed)


class _LiveRows(ParquetReader):
    deleted: Mapping[str, Numbers]  # the places of the rows that deletion vectors hide

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        deleted = self.deleted.get(piece.file.path)
        for batch in super().read(piece, task):
            if deleted is not None:
                live = from_numpy(np.flatnonzero(~np.isin(numbers(batch.columns[-1]), deleted)))
                batch = make_batch([column.take(live) for column in batch.columns], len(live))
            yield batch
