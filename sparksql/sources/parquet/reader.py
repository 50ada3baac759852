"""Reads one scan's columns from the row groups of Parquet files."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import pyarrow as pa

from sparksql.catalyst.expressions import Literal
from sparksql.columnar.arrays import SCAN_ROWS, from_numpy, make_batch
from sparksql.columnar.values import Numbers, repeat
from sparksql.core.task import TaskContext
from sparksql.settings import binary_formats, language
from sparksql.settings import files as file_settings
from sparksql.sources.options import Options
from sparksql.sources.parquet import statistics
from sparksql.sources.parquet.bindings import Binding, bind, leaves_of, rebased
from sparksql.sources.parquet.decoder import Arrays, Decoder, LazyColumns, RunDecoder
from sparksql.sources.parquet.footer import Footer, footer_at, footer_of, is_settled
from sparksql.sources.parquet.kept import KnownColumns
from sparksql.sources.pruning import Bounds, chunks_to_read
from sparksql.sources.rebasing import Rebase
from sparksql.sources.scanning import Cut, Metrics, Piece, PieceReader, Request
from sparksql.sources.sifting import Sieve, offered
from sparksql.sources.splits import balanced_runs
from sparksql.storage import files

_LEAST_BATCH_BYTES, _MOST_BATCH_BYTES, _BATCHES_PER_BUDGET = 16 << 20, 48 << 20, 48
_BYTES_PER_VALUE = 4
_LEAST_BATCH_ROWS, _BATCH_ROWS = 1 << 10, 2 * SCAN_ROWS  # each column of a batch costs about as much Python as a loop
_REBASE_MODES = {
    "datetimeRebaseMode": binary_formats.PARQUET_REBASE_IN_READ,
    "int96RebaseMode": binary_formats.INT96_REBASE_IN_READ,
}


class ParquetReader(PieceReader):
    """A piece's note is the footer by which its row groups were chosen. If it has none, its task chooses them."""

    counts_bytes = True

    def __init__(self, request: Request, options: Options, has_many_files: bool) -> None:
        self.id, self.filters, limit = request.scan_id, request.filters, request.limit
        self._fields = dict(zip(request.column_ids, request.schema))
        self._batch_rows = _BATCH_ROWS if limit is None else min(_BATCH_ROWS, max(limit, _LEAST_BATCH_ROWS))
        self._case_sensitive, self._has_many_files = options.settings[language.CASE_SENSITIVE], has_many_files
        now = Options(options.texts, request.settings)
        self._dates, self._int96 = (
            Rebase(now.or_setting(option, setting), now.settings[language.TIME_ZONE], setting.key)
            for option, setting in _REBASE_MODES.items()
        )
        self._request = request
        self._keeps = request.settings[file_settings.SCAN_CACHE]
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
        return {key: rebased(own, self._fields[key].dataType, footer, dates, int96) for key, own in found.items()}

    def cut(self, file: files.Entry, piece_bytes: int, metrics: Metrics) -> Iterable[Cut]:
        # Of many files, only those that may have to be split are opened here. The tasks open the rest, side by side.
        if self._has_many_files and file.size <= piece_bytes / 4:
            return super().cut(file, piece_bytes, metrics)
        footer, cuts = footer_at(file.path), []
        for group, size in self.choose_groups(footer, metrics).items():
            start = file.size * footer.first_rows[group] // footer.rows // piece_bytes * piece_bytes
            piece = Piece(file, start, min(piece_bytes, file.size - start), (group,), footer.stored)
            rows = footer.group_rows[group]
            counted = file.size * rows // footer.rows if self._request.is_steady else size
            cuts.append(Cut(piece, counted, counted + rows))
        return cuts

    def choose_groups(self, footer: Footer, metrics: Metrics) -> dict[int, int]:
        """The row groups that may hold a wanted row, with the bytes to read of each. The others count as skipped."""
        bindings = self.bindings(footer)

        def bounds_of(column_id: int) -> Sequence[Bounds] | None:
            if binding := bindings.get(column_id):
                return statistics.bounds(footer, binding.column.position) if binding.has_bounds else None
            return [Bounds(rows, nulls=rows) for rows in footer.group_rows] if column_id in self._fields else None

        sizes = statistics.sizes(footer, leaves_of(bindings)).stored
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
        bindings = self.bindings(footer)
        decoder = Decoder(file, footer, bindings, {key: field.dataType for key, field in self._fields.items()})
        names = {
            key: (file.path, file.version, binding.leaves, self._fields[key].dataType, self._case_sensitive)
            for key, binding in bindings.items()
            if binding.is_as_stored and self._request.limit is None and is_settled(file)
        }
        known = KnownColumns(self._request, names, self._keeps, task.memory)
        stored_ids = [key if key in bindings else None for key in self._request.output_ids]
        most_bytes = min(_MOST_BATCH_BYTES, max(_LEAST_BATCH_BYTES, int(task.memory.limit) // _BATCHES_PER_BUDGET))
        sieve = Sieve(offered(self.id, stored_ids, task))
        for run, batch_rows in self._runs(groups, footer, leaves_of(bindings), most_bytes):
            total = sum([footer.group_rows[group] for group in run])
            places = {start: (*run, batch_rows, start) for start in range(0, total, batch_rows)}
            found = known.find(list(places.values()))
            metrics[self.id, "row_groups_read"] += len(run)
            if found:
                metrics[self.id, "columns_from_cache"] += len(found) * len(run)
            reading = RunDecoder(decoder, run, batch_rows, [key for key in bindings if key not in found])
            for number, (start, place) in enumerate(places.items()):
                rows, to_keep = range(start, min(start + batch_rows, total)), known.worth_keeping(place, reading.keys)
                at_hand, to_pass_on = {key: own[number] for key, own in found.items()}, known.read_later(place)
                with closing(LazyColumns(reading, rows, at_hand, to_keep, to_pass_on)) as batch:
                    arrays, chosen = sieve.sift(batch, bindings)
                known.offer(place, batch.decoded, to_keep)
                if first_read := reading.newly_read():
                    sizes = statistics.sizes(footer, leaves_of({key: bindings[key] for key in first_read})).stored
                    metrics[self.id, "bytes_read"] += sum([sizes[group] for group in run])
                if reading.keys:
                    file.drop_pages()
                if chosen is None:
                    yield self._batch(arrays, footer, run, rows)
                    continue
                metrics[self.id, "rows_skipped"] += len(rows) - len(chosen)
                if len(chosen):
                    yield self._batch(arrays, footer, run, chosen.astype(np.int64) + start)
                task.check_killed()

    def _batch(self, arrays: Arrays, footer: Footer, run: Sequence[int], rows: range | Numbers) -> pa.RecordBatch:
        """`rows` are places in the run."""
        columns = [
            arrays[key] if key in arrays else repeat(Literal(None, field.dataType), len(rows))
            for key, field in self._fields.items()
        ]
        if self._request.row_index:
            columns.append(
                _row_indexes(footer, run, np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows)
            )
        return make_batch(columns, len(rows))

    def _runs(
        self, groups: Sequence[int], footer: Footer, leaves: Sequence[int], most_bytes: int
    ) -> Iterator[tuple[list[int], int]]:
        """Row groups that are decoded together, with the rows of their batches.

        Unless wide, runs end at the same places whichever columns are read, so the scan cache finds them again.
        """
        stored, most_rows = statistics.sizes(footer, leaves).uncompressed, self._batch_rows
        rows, firsts = footer.group_rows, footer.first_rows
        for _, block in itertools.groupby(groups, lambda group: (firsts[group] + rows[group] // 2) // most_rows):
            sizes = {group: max(stored[group], rows[group] * len(leaves) * _BYTES_PER_VALUE) for group in block}
            for run in balanced_runs(list(sizes), list(sizes.values()), sum(sizes.values()) // most_bytes + 1):
                total, size = sum([rows[group] for group in run]), sum([sizes[group] for group in run])
                yield run, -(-total // max(total // most_rows, size // most_bytes, 1))


def _row_indexes(footer: Footer, run: Sequence[int], places: Numbers) -> pa.Array:
    """The places in the file of some rows of a run of row groups, which need not be neighbours."""
    starts = np.cumsum([0, *[footer.group_rows[group] for group in run[:-1]]])
    shifts = np.array([footer.first_rows[group] for group in run]) - starts
    return from_numpy(places + shifts[np.searchsorted(starts, places, side="right") - 1])
