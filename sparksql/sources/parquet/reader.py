"""Reads one scan's columns from the row groups of Parquet files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.columnar.arrays import BATCH_ROWS, arrow_type, concat_columns, from_numpy, make_batch, plain
from sparksql.columnar.values import repeat
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkValueError, error
from sparksql.settings import binary_formats, language
from sparksql.settings import files as file_settings
from sparksql.sources.evolution import Conversion, Mismatch, conversion, keeps_bounds, with_leaf_arrays
from sparksql.sources.options import Options
from sparksql.sources.parquet import statistics
from sparksql.sources.parquet.footer import Column, Footer, footer_at, footer_of, is_settled, open_reader, remembered
from sparksql.sources.parquet.kept import kept_columns
from sparksql.sources.parquet.schema import needed_part
from sparksql.sources.pruning import Bounds, chunks_to_read
from sparksql.sources.rebasing import Rebase
from sparksql.sources.scanning import Cut, Metrics, Piece, PieceReader, Request
from sparksql.storage import files

_Arrays: TypeAlias = dict[int, pa.Array]  # by column id

_MOST_BATCH_BYTES = 64 << 20
_LEAST_BATCH_ROWS, MOST_BATCH_ROWS = 1 << 10, BATCH_ROWS * 5 // 4
_REBASE_MODES = {
    "datetimeRebaseMode": binary_formats.PARQUET_REBASE_IN_READ,
    "int96RebaseMode": binary_formats.INT96_REBASE_IN_READ,
}


class Binding(NamedTuple):
    """Where a wanted column is in a file."""

    column: Column
    stored: t.DataType
    convert: Conversion
    has_bounds: bool
    leaves: tuple[int, ...]
    is_as_stored: bool = True  # no setting changes its values


@remembered
def _columns_by_name(footer: Footer, case_sensitive: bool) -> dict[str, list[Column]]:
    found: dict[str, list[Column]] = {}
    for column in footer.columns:
        found.setdefault(column.name if case_sensitive else column.name.lower(), []).append(column)
    return found


@remembered
def bind(footer: Footer, name: str, wanted: t.DataType, case_sensitive: bool) -> Binding | None:
    """None if the file lacks the column."""
    fold: Callable[[str], str] = str if case_sensitive else str.lower
    matches = _columns_by_name(footer, case_sensitive).get(fold(name))
    if not matches:
        return None
    if len(matches) > 1:
        raise error("FAILED_READ_FILE.NO_HINT", path=footer.path, cause=f"more than one column is named `{name}`")
    (column,) = matches
    stored = footer.type_of(column)
    part = needed_part(column.decoded, stored, wanted, column.leaves.start, fold)
    try:
        convert = conversion(part.decoded, part.stored, wanted, fold)
    except Mismatch:
        condition = "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH"
        raise error(condition, path=footer.path, column=name, actual=stored.sql, expected=wanted.sql) from None
    return Binding(column, stored, convert, keeps_bounds(stored, wanted), part.leaves)


def _rebased(binding: Binding, wanted: t.DataType, footer: Footer, dates: Rebase, int96: Rebase) -> Binding:
    if not any(part in (t.DATE, t.TIMESTAMP) for part in t.parts_of(t.storage_type(wanted))):
        return binding
    is_int96 = any(footer.metadata.schema.column(leaf).physical_type == "INT96" for leaf in binding.leaves)

    def rebase(array: pa.Array, data_type: t.DataType) -> pa.Array:
        return (int96 if is_int96 and data_type == t.TIMESTAMP else dates).apply(array, data_type)

    def convert(array: pa.Array) -> pa.Array:
        return with_leaf_arrays(plain(binding.convert(array), wanted), wanted, arrow_type(wanted), rebase)

    return binding._replace(convert=convert, has_bounds=False, is_as_stored=False)


class ParquetReader(PieceReader):
    """A piece's note is the footer by which its row groups were chosen. If it has none, its task chooses them."""

    counts_bytes = True

    def __init__(self, request: Request, options: Options, has_many_files: bool) -> None:
        self.id, self.filters, limit = request.scan_id, request.filters, request.limit
        self._fields = dict(zip(request.column_ids, request.schema))
        self._batch_rows = MOST_BATCH_ROWS if limit is None else min(MOST_BATCH_ROWS, max(limit, _LEAST_BATCH_ROWS))
        self._case_sensitive, self._has_many_files = options.settings[language.CASE_SENSITIVE], has_many_files
        now = Options(options.texts, request.settings)
        self._dates, self._int96 = (
            Rebase(now.or_setting(option, setting), now.settings[language.TIME_ZONE], setting.key)
            for option, setting in _REBASE_MODES.items()
        )
        self._row_index, self._is_steady = request.row_index, request.is_steady
        self._keeps = request.settings[file_settings.SCAN_CACHE] and limit is None
        self._mapped = request.settings[file_settings.MEMORY_MAP] and bool(self._fields)

    def bindings(self, footer: Footer) -> dict[int, Binding]:
        """By id, for the columns that the file has."""
        found = {
            column_id: binding
            for column_id, field in self._fields.items()
            if (binding := bind(footer, field.name, field.dataType, self._case_sensitive))
        }
        dates, int96 = self._dates.for_file(footer.key_values), self._int96.for_file(footer.key_values, is_int96=True)
        if dates.mode == int96.mode == "CORRECTED":
            return found
        return {key: _rebased(own, self._fields[key].dataType, footer, dates, int96) for key, own in found.items()}

    def cut(self, file: files.Entry, piece_bytes: int, metrics: Metrics) -> Iterable[Cut]:
        # Of many files, only those that may have to be split are opened here. The tasks open the rest, side by side.
        if self._has_many_files and file.size <= piece_bytes / 4:
            return super().cut(file, piece_bytes, metrics)
        footer, cuts = footer_at(file.path), []
        for group, size in self.choose_groups(footer, metrics).items():
            start = file.size * footer.first_rows[group] // footer.rows // piece_bytes * piece_bytes
            piece = Piece(file, start, min(piece_bytes, file.size - start), (group,), footer.stored)
            rows = footer.group_rows[group]
            counted = file.size * rows // footer.rows if self._is_steady else size
            cuts.append(Cut(piece, counted, counted + rows))
        return cuts

    def choose_groups(self, footer: Footer, metrics: Metrics) -> dict[int, int]:
        """The row groups that may hold a wanted row, with the bytes to read of each. The others count as skipped."""
        bindings = self.bindings(footer)

        def bounds_of(column_id: int) -> Sequence[Bounds] | None:
            if binding := bindings.get(column_id):
                return statistics.bounds(footer, binding.column.position) if binding.has_bounds else None
            return [Bounds(rows, nulls=rows) for rows in footer.group_rows] if column_id in self._fields else None

        sizes = statistics.sizes(footer, _leaves(bindings)).stored
        groups = chunks_to_read(self.filters, len(sizes), bounds_of)
        chosen = {group: sizes[group] for group in groups if footer.group_rows[group]}
        metrics[self.id, "row_groups_skipped"] += len(sizes) - len(chosen)
        metrics[self.id, "bytes_skipped"] += sum(sizes) - sum(chosen.values())
        metrics[self.id, "files_read" if chosen else "files_skipped"] += 1
        return chosen

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        with files.InputFile(piece.file.path, self._mapped) as file:
            yield from self._read_piece(piece, file, task)

    def _read_piece(self, piece: Piece, file: files.InputFile, task: TaskContext) -> Iterator[pa.RecordBatch]:
        footer, metrics = footer_of(file), task.metrics
        if piece.parts and piece.note != footer.stored:
            raise OSError("it changed while it was being read")
        groups = piece.parts or list(self.choose_groups(footer, metrics))
        bindings, decoders = self.bindings(footer), dict[tuple[int, ...], _Decoder]()
        kept = kept_columns(task.memory) if self._keeps and is_settled(file) else None
        # Each names all that a column's arrays depend on, but for the rows.
        names = {
            key: (file.path, file.version, binding.leaves, self._fields[key].dataType, self._case_sensitive)
            for key, binding in bindings.items()
            if kept and binding.is_as_stored
        }

        def decoded(run: list[int], batch_rows: int, wanted: tuple[int, ...]) -> Iterator[tuple[_Arrays, int]]:
            if wanted not in decoders:
                decoders[wanted] = _Decoder(file, footer, {key: bindings[key] for key in wanted}, self._fields)
            metrics[self.id, "row_groups_read"] += len(run)
            metrics[self.id, "bytes_read"] += sum([decoders[wanted].sizes[group] for group in run])
            return decoders[wanted].decode(run, batch_rows)

        uncompressed = statistics.sizes(footer, _leaves(bindings)).uncompressed
        for run, batch_rows in self._runs(groups, footer.group_rows, uncompressed):
            starts = range(0, sum([footer.group_rows[group] for group in run]), batch_rows)
            places = [(*run, batch_rows, start) for start in starts]
            found = {key: [kept.get((name, place)) for place in places] for key, name in names.items()} if kept else {}
            found = {key: arrays for key, arrays in found.items() if all(array is not None for array in arrays)}
            if found:
                metrics[self.id, "columns_from_cache"] += len(found) * len(run)
            batches = decoded(run, batch_rows, tuple([key for key in bindings if key not in found]))
            for number, (arrays, rows) in enumerate(batches):
                for key, array in arrays.items():
                    if kept and (name := names.get(key)):
                        kept.offer((name, places[number]), name, array, self._fields[key].dataType, task.memory)
                arrays |= {key: own[number] for key, own in found.items()}
                columns = [
                    arrays[key] if key in arrays else repeat(Literal(None, field.dataType), rows)
                    for key, field in self._fields.items()
                ]
                if self._row_index:
                    columns.append(_row_indexes(footer, run, starts[number], rows))
                yield make_batch(columns, rows)

    def _runs(
        self, groups: Sequence[int], group_rows: Sequence[int], group_bytes: Sequence[int]
    ) -> Iterator[tuple[list[int], int]]:
        """Small row groups together and large ones alone, each run with the rows of its batches."""
        most_rows = self._batch_rows
        run: list[int] = []
        rows = size = 0
        for group in [*groups, None]:
            if run and (
                group is None or rows + group_rows[group] > most_rows or size + group_bytes[group] > _MOST_BATCH_BYTES
            ):
                batches = max(-(-rows // most_rows), -(-size // _MOST_BATCH_BYTES))
                yield run, -(-rows // batches)
                run, rows, size = [], 0, 0
            if group is not None:
                run.append(group)
                rows, size = rows + group_rows[group], size + group_bytes[group]


def _positions(bindings: Mapping[int, Binding]) -> tuple[int, ...]:
    return tuple(sorted({binding.column.position for binding in bindings.values()}))


def _leaves(bindings: Mapping[int, Binding]) -> tuple[int, ...]:
    return tuple(sorted({leaf for binding in bindings.values() for leaf in binding.leaves}))


def _row_indexes(footer: Footer, run: Sequence[int], done: int, rows: int) -> pa.Array:
    """The places in the file of the next rows of a run of row groups, which need not be neighbours."""
    starts = np.cumsum([0, *[footer.group_rows[group] for group in run[:-1]]])
    shifts = np.array([footer.first_rows[group] for group in run]) - starts
    places = np.arange(done, done + rows, dtype=np.int64)
    return from_numpy(places + shifts[np.searchsorted(starts, places, side="right") - 1])


class _Decoder:
    def __init__(
        self,
        file: files.InputFile,
        footer: Footer,
        bindings: Mapping[int, Binding],
        fields: Mapping[int, t.StructField],
    ) -> None:
        self._file, self._footer, self._bindings, self._fields = file, footer, bindings, fields
        positions, leaves = _positions(bindings), _leaves(bindings)
        self._places = {position: place for place, position in enumerate(positions)}
        self._leaves, self.sizes = list(leaves), statistics.sizes(footer, leaves).stored
        if leaves:
            coded = [footer.columns[p].leaves[0] for p in positions if statistics.has_few_strings(footer, p)]
            self._reader = open_reader(
                file.data, footer.metadata, read_dictionary=coded, page_checksum_verification=True
            )

    def decode(self, run: list[int], batch_rows: int) -> Iterator[tuple[_Arrays, int]]:
        """Batches of `batch_rows` rows each, but for the last."""
        remaining = sum([self._footer.group_rows[group] for group in run])
        waiting: list[list[pa.Array]] = [[] for _ in self._places]
        held = 0
        for parts, rows in self._chunks(run, batch_rows):
            waiting, held = [[*old, *new] for old, new in zip(waiting, parts)], held + rows
            while held >= (rows := min(batch_rows, remaining)) > 0:  # Arrow may end a batch early, as at a dictionary
                parts = waiting
                if held == rows:
                    waiting = [[] for _ in parts]
                else:
                    whole = list(map(pa.chunked_array, parts))
                    parts, waiting = ([each[cut].chunks for each in whole] for cut in (slice(rows), slice(rows, None)))
                held, remaining = held - rows, remaining - rows
                yield {key: self._column(key, parts) for key in self._bindings}, rows

    def _column(self, key: int, parts: list[list[pa.Array]]) -> pa.Array:
        binding = self._bindings[key]
        try:
            converted = [binding.convert(part) for part in parts[self._places[binding.column.position]]]
        except PySparkValueError as failure:
            raise OSError(f"in the column `{binding.column.name}`, {failure.args[0]}") from None
        return concat_columns(converted, self._fields[key].dataType)

    def _chunks(self, run: list[int], batch_rows: int) -> Iterator[tuple[list[list[pa.Array]], int]]:
        """Batches, as the chunks of each column and the number of rows."""
        remaining = sum([self._footer.group_rows[group] for group in run])
        if not self._leaves:
            yield from (([], min(batch_rows, remaining - start)) for start in range(0, remaining, batch_rows))
            return
        if remaining <= batch_rows:
            with self._file.reading():
                table = self._reader.read_row_groups(run, self._leaves, use_threads=False)
            remaining -= table.num_rows
            yield [column.chunks for column in table.columns], table.num_rows
        else:
            batches = self._reader.iter_batches(batch_rows, run, self._leaves, use_threads=False)
            while remaining > 0:
                with self._file.reading():
                    batch = next(batches, None)
                if batch is None:
                    break
                remaining -= batch.num_rows
                yield [[column] for column in batch.columns], batch.num_rows
        if remaining:
            raise OSError("it does not hold as many rows as its footer says")
