"""Turns runs of row groups into batches. Flat columns are decoded from their pages, and Arrow reads the others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import concat_columns
from sparksql.columnar.values import Numbers
from sparksql.errors import PySparkValueError
from sparksql.sources.parquet import statistics
from sparksql.sources.parquet.bindings import Binding, leaves_of
from sparksql.sources.parquet.footer import Footer, open_reader
from sparksql.storage import files

if TYPE_CHECKING:
    from sparksql.sources.parquet.pages import Pages

Arrays: TypeAlias = dict[int, pa.Array]  # by column id
_Pieces: TypeAlias = dict[int, list[pa.Array]]

_NARROWED_TYPES = (t.IntegralType, t.DecimalType, t.DateType)
_LEAST_GROUP_ROWS = 1 << 13  # Arrow needs less Python for each chunk, and no compiler


class Decoder:
    def __init__(
        self, file: files.InputFile, footer: Footer, bindings: Mapping[int, Binding], wanted: Mapping[int, t.DataType]
    ) -> None:
        self._file, self._footer, self._bindings, self._wanted = file, footer, bindings, wanted
        self._by_arrow: dict[tuple[int, ...], _ArrowDecoder] = {}
        self._final = {  # the columns that need no conversion, and so may be narrowed
            key
            for key, own in bindings.items()
            if own.is_as_stored and own.stored == wanted[key] and isinstance(own.stored, _NARROWED_TYPES)
        }

    def decode(self, run: list[int], batch_rows: int, keys: Sequence[int]) -> Iterator[tuple[Arrays, int]]:
        """Batches of `batch_rows` rows each, but for the last."""
        with self._file.reading(keeps_pages=True) if keys else nullcontext():
            own = {key: pages.batches(batch_rows) for key in keys if (pages := self._pages(key, run))}
        rest = tuple([key for key in keys if key not in own])
        if rest not in self._by_arrow:
            self._by_arrow[rest] = _ArrowDecoder(self._file, self._footer, {key: self._bindings[key] for key in rest})
        for parts, rows in self._by_arrow[rest].decode(run, batch_rows):
            if own:
                with self._file.reading():
                    parts |= {key: next(pieces) for key, pieces in own.items()}
            yield {key: self._column(key, pieces, key in own) for key, pieces in parts.items()}, rows

    def decode_rows(self, run: list[int], keys: Sequence[int], rows: Numbers) -> Arrays | None:
        """A few of the run's rows. None if a column can only be decoded whole."""
        with self._file.reading():
            own = {key: pages for key in keys if (pages := self._pages(key, run))}
            pieces = {key: pages.rows(rows) for key, pages in own.items()} if len(own) == len(keys) else None
        return pieces and {key: self._column(key, each, True) for key, each in pieces.items()}

    def _pages(self, key: int, run: list[int]) -> Pages | None:
        if sum([self._footer.group_rows[group] for group in run]) < _LEAST_GROUP_ROWS * len(run):
            return None
        from sparksql.sources.parquet.flat import flat_column
        from sparksql.sources.parquet.pages import Pages

        column = flat_column(self._footer, self._bindings[key].column.position)
        return column and Pages.open(self._file, column, run, key in self._final)

    def _column(self, key: int, pieces: list[pa.Array], is_from_pages: bool) -> pa.Array:
        binding = self._bindings[key]
        try:
            if not (is_from_pages and key in self._final):
                pieces = list(map(binding.convert, pieces))
        except PySparkValueError as failure:
            raise OSError(f"in the column `{binding.column.name}`, {failure.args[0]}") from None
        return concat_columns(pieces, self._wanted[key])


class _ArrowDecoder:
    def __init__(self, file: files.InputFile, footer: Footer, bindings: Mapping[int, Binding]) -> None:
        self._file, self._footer, self._bindings = file, footer, bindings
        positions = sorted({binding.column.position for binding in bindings.values()})
        self._places = {position: place for place, position in enumerate(positions)}
        self._leaves = list(leaves_of(bindings))
        if self._leaves:
            coded = [footer.columns[p].leaves[0] for p in positions if statistics.has_few_strings(footer, p)]
            self._reader = open_reader(
                file.data, footer.metadata, read_dictionary=coded, page_checksum_verification=True
            )

    def decode(self, run: list[int], batch_rows: int) -> Iterator[tuple[_Pieces, int]]:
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
                yield {key: parts[self._places[own.column.position]] for key, own in self._bindings.items()}, rows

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
