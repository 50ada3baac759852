"""Plans scans of Parquet files: their schema, their statistics and which task reads which row groups."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import ColumnStatistics, Statistics
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.errors import PySparkException, error
from sparksql.settings import Settings, files, language
from sparksql.sources.base import ScanContext
from sparksql.sources.files import FileSource
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.parquet.footer import Footer, footer_at
from sparksql.sources.parquet.reader import MOST_BATCH_ROWS, ParquetScan, Piece, bind
from sparksql.sources.parquet.schema import Mismatch, merged
from sparksql.sources.parquet.statistics import column_statistics
from sparksql.sources.splits import balanced_runs

_SAMPLED_FILES = 8
_MOST_FOOTERS_WHILE_PLANNING = 64
_LEAST_TASK_WEIGHT = 1 << 17
_OPENING_WEIGHT = 1 << 15
_LEAST_BATCH_ROWS = 1 << 10


class _Unit(NamedTuple):
    """A row group, or a whole file whose footer is unread. `weight` is the work that it takes, counted in bytes."""

    piece: Piece
    group: int | None
    size: int
    weight: int


class ParquetSource(FileSource):
    format = "parquet"

    def _infer_schema(self) -> t.StructType:
        settings, first = self.options.settings, self.index.first_file
        assert first is not None
        merge, ignored = self.options.or_setting("mergeSchema", files.PARQUET_MERGE_SCHEMA), self._ignored(settings)
        if not merge and not ignored:
            return footer_at(first.path).schema(settings)
        schema = None
        for footer in _footers(self.index.select(lambda folders: folders).files, ignored):
            try:
                own = footer.schema(settings)
                schema = own if schema is None or schema == own else merged(schema, own, self.options.folded)
            except Mismatch as mismatch:
                actual, expected = (side.sql for side in mismatch.args)
                raise error("CANNOT_MERGE_SCHEMAS", path=footer.path, actual=actual, expected=expected) from None
            if not merge:
                break
        if schema is None:
            raise error("UNABLE_TO_INFER_SCHEMA", format=self.format, paths=", ".join(self.index.patterns))
        return schema

    def _ignored(self, settings: Settings) -> tuple[str, ...]:
        options = Options(self.options.texts, settings)
        missing = options.or_setting("ignoreMissingFiles", files.IGNORE_MISSING_FILES)
        corrupt = options.or_setting("ignoreCorruptFiles", files.IGNORE_CORRUPT_FILES)
        conditions = ("FILE_NOT_EXIST",) * missing + ("CANNOT_READ_FILE_FOOTER", "NO_HINT") * corrupt
        return tuple([f"FAILED_READ_FILE.{condition}" for condition in conditions])

    def statistics(self, scan: Scan) -> Statistics:
        """From the footers of a few files, scaled by size."""
        selected = self.select_files(scan).files
        sample = selected if len(selected) <= _SAMPLED_FILES else _spread(selected, _SAMPLED_FILES)
        footers, sampled_bytes = [], 0
        for file in sample:
            with contextlib.suppress(PySparkException):  # the scan reports it, if it gets that far
                footers.append(footer_at(file.entry.path))
                sampled_bytes += file.entry.size
        scale = sum([file.entry.size for file in selected]) / max(1, sampled_bytes)
        columns = {
            column.id: self.partition_statistics(selected, ordinal)
            if self.is_partition_column(ordinal)
            else _combined(self._file_statistics(footers, ordinal), scale)
            for column, ordinal in zip(scan.columns, scan.ordinals)
        }
        return Statistics(sum([footer.rows for footer in footers]) * scale, columns)

    def _file_statistics(self, footers: Sequence[Footer], ordinal: int) -> list[tuple[ColumnStatistics, int]]:
        field, case_sensitive = self.schema.fields[ordinal], self.options.settings[language.CASE_SENSITIVE]
        found = []
        for footer in footers:
            try:
                binding = bind(footer, field.name, field.dataType, case_sensitive)
            except PySparkException:
                continue
            if binding is None:
                found.append((ColumnStatistics(distinct=0, null_share=1.0), footer.rows))
            else:
                known = column_statistics(footer, binding.column.position)
                is_same = binding.has_bounds and binding.stored.__class__ is field.dataType.__class__
                found.append((known if is_same else known._replace(minimum=None, maximum=None), footer.rows))
        return found

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        settings, metrics = context.settings, context.metrics
        selection = self.select_files(scan)
        metrics[context.scan_id, "folders_read"] += selection.folders_read
        metrics[context.scan_id, "folders_skipped"] += selection.folders_skipped
        pairs = [(column.id, ordinal) for column, ordinal in zip(scan.columns, scan.ordinals)]
        limit = None if scan.filters else scan.limit
        shared = ParquetScan(
            context.scan_id,
            scan.columns,
            {column: self.schema.fields[o].name for column, o in pairs if not self.is_partition_column(o)},
            scan.filters,
            MOST_BATCH_ROWS if limit is None else min(MOST_BATCH_ROWS, max(limit, _LEAST_BATCH_ROWS)),
            self.options.settings[language.CASE_SENSITIVE],
            settings[files.MEMORY_MAP],
            self._ignored(settings),
        )
        pieces = [
            Piece(f.entry.path, {c: self.partition_value(f, o) for c, o in pairs if self.is_partition_column(o)})
            for f in selection.files
        ]
        sizes, cores = [file.entry.size for file in selection.files], context.runtime.parallelism
        most_bytes = max(1, settings[files.MAX_PARTITION_BYTES])
        # Of many files, only those that may have to be split are opened here. The tasks open the rest, side by side.
        small = min(most_bytes, sum(sizes) / cores) / 4 if len(sizes) > _MOST_FOOTERS_WHILE_PLANNING else 0
        units = list(_units(shared, pieces, sizes, small, metrics))

        weights = [unit.weight for unit in units]
        rounds = -(-sum([unit.size for unit in units]) // (most_bytes * cores))
        count = rounds * cores if rounds > 1 else min(cores, max(1, sum(weights) // _LEAST_TASK_WEIGHT))
        runs = balanced_runs(units, weights, max(1, min(count, len(units))))
        return SourceRDD(f"Scan {self.describe()}", [_pieces(run) for run in runs], shared.read)


def _footers(selected: Sequence[Located], ignored: Sequence[str]) -> Iterator[Footer]:
    for file in selected:
        try:
            yield footer_at(file.entry.path)
        except PySparkException as failure:
            if failure.getCondition() not in ignored:
                raise


def _spread(selected: Sequence[Located], count: int) -> list[Located]:
    return [selected[(len(selected) - 1) * step // (count - 1)] for step in range(count)]


def _combined(parts: Sequence[tuple[ColumnStatistics, int]], scale: float) -> ColumnStatistics:
    """One column over files of so many rows each, which stand for `scale` times as much data."""
    if len(parts) == 1 and scale == 1:
        return parts[0][0]
    filled = [part for part, rows in parts if rows and part.null_share != 1]
    low = high = distinct = None
    ranges = []
    if filled and all(part.minimum is not None for part in filled):
        ranges = sorted((part.minimum, part.maximum) for part in filled)
        low, high = ranges[0][0], max(end for _, end in ranges)
    if counts := [part.distinct for part in filled if part.distinct is not None]:
        is_clustered = len(ranges) > 1 and all(a[1] < b[0] for a, b in itertools.pairwise(ranges))
        is_unique = sum(counts) >= 0.9 * sum(rows for _, rows in parts)
        distinct = sum(counts) * scale if is_clustered or is_unique else max(counts)
        distinct = min(distinct, high - low + 1) if isinstance(low, int) and isinstance(high, int) else distinct
    null_share = _mean([(part.null_share, rows) for part, rows in parts])
    return ColumnStatistics(low, high, distinct, null_share, _mean([(part.width, rows) for part, rows in parts]))


def _mean(weighted: Sequence[tuple[float | None, int]]) -> float | None:
    known = [(value, weight) for value, weight in weighted if value is not None and weight]
    return sum(value * weight for value, weight in known) / sum(weight for _, weight in known) if known else None


def _units(
    scan: ParquetScan, pieces: Sequence[Piece], sizes: Sequence[int], small: float, metrics: Counter[Hashable]
) -> Iterator[_Unit]:
    for piece, file_size in zip(pieces, sizes):
        if file_size <= small:
            yield _Unit(piece, None, file_size, file_size + _OPENING_WEIGHT)
            continue
        with scan.tolerating(metrics):
            footer = footer_at(piece.path)
            piece = piece._replace(footer=footer.stored)
            for group, size in scan.choose_groups(footer, metrics).items():
                yield _Unit(piece, group, size, size + footer.group_rows[group])


def _pieces(run: Sequence[_Unit]) -> list[Piece]:
    pieces = []
    for _, units in itertools.groupby(run, key=lambda unit: id(unit.piece)):
        same_file = list(units)
        groups = tuple([unit.group for unit in same_file if unit.group is not None])
        pieces.append(same_file[0].piece._replace(groups=groups or None))
    return pieces
