"""Turns runs of row groups into batches. Columns are decoded from their pages where we can, and else by Arrow."""

from __future__ import annotations

import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import concat_columns, from_numpy
from sparksql.columnar.values import Numbers
from sparksql.errors import PySparkValueError
from sparksql.sources.parquet import statistics
from sparksql.sources.parquet.bindings import Binding, leaves_of
from sparksql.sources.parquet.footer import Footer, open_reader
from sparksql.storage import files

if TYPE_CHECKING:
    from sparksql.sources.parquet.flat import FlatColumn
    from sparksql.sources.parquet.nested import NestedRows, Node
    from sparksql.sources.parquet.page_table import Workspace
    from sparksql.sources.parquet.pages import Pages

Arrays: TypeAlias = dict[int, pa.Array]  # by column id
_Pieces: TypeAlias = dict[int, list[pa.Array]]

_NARROWED_TYPES = (t.IntegralType, t.DecimalType, t.DateType)
_LEAST_GROUP_ROWS = 1 << 13  # Arrow needs less Python for each chunk, and no compiler
_MOST_SECONDS_HELD = 0.5  # after a slow test, the file may have been taken from us
_MOST_NESTED_BATCHES = 8  # we decode them all at once, which a LIMIT should not wait for
_LEAST_ROWS_PER_PICK, _ROWS_PER_USUAL_PAGE = 4, 20_000


class Decoder:
    """One scan's columns in one file."""

    def __init__(
        self, file: files.InputFile, footer: Footer, bindings: Mapping[int, Binding], wanted: Mapping[int, t.DataType]
    ) -> None:
        self.file, self.footer, self._bindings, self._wanted = file, footer, bindings, wanted
        self._by_arrow: dict[tuple[int, ...], _ArrowDecoder] = {}
        self._work: Workspace | None = None
        self._final = {  # the columns that need no conversion, and so may be narrowed
            key
            for key, own in bindings.items()
            if own.is_as_stored and own.stored == wanted[key] and isinstance(own.stored, _NARROWED_TYPES)
        }

    def paged_column(self, key: int, may_be_nested: bool) -> FlatColumn | Node | None:
        from sparksql.sources.parquet.flat import flat_column
        from sparksql.sources.parquet.nested import nested_column

        own = self._bindings[key]
        if own.decoded.num_fields:
            return nested_column(self.footer, own.column.name, own.decoded, own.leaves) if may_be_nested else None
        return flat_column(self.footer, own.column.position)

    def pages(self, key: int, column: FlatColumn | Node, run: list[int]) -> Pages | NestedRows | None:
        from sparksql.sources.parquet.nested import NestedRows, Node
        from sparksql.sources.parquet.page_table import PageTable, Workspace
        from sparksql.sources.parquet.pages import Pages

        work = self._work = self._work or Workspace()
        if isinstance(column, Node):
            return NestedRows.open(self.file, self.footer, column, run, work)
        table = PageTable.open(self.file, column, run, work)
        return None if table is None else Pages(table, key in self._final)

    def by_arrow(self, keys: tuple[int, ...]) -> _ArrowDecoder:
        if keys not in self._by_arrow:
            self._by_arrow[keys] = _ArrowDecoder(self.file, self.footer, {key: self._bindings[key] for key in keys})
        return self._by_arrow[keys]

    def column(self, key: int, pieces: list[pa.Array], is_from_pages: bool) -> pa.Array:
        binding = self._bindings[key]
        try:
            if not (is_from_pages and key in self._final):
                pieces = list(map(binding.convert, pieces))
        except PySparkValueError as failure:
            raise OSError(f"in the column `{binding.column.name}`, {failure.args[0]}") from None
        return concat_columns(pieces, self._wanted[key])


class RunDecoder:
    """Some columns of a run of row groups, each opened when it is first asked for. Batches are asked for in order."""

    def __init__(self, decoder: Decoder, run: list[int], batch_rows: int, keys: Sequence[int]) -> None:
        self.file, self.keys, self._decoder, self._run, self._batch_rows = decoder.file, keys, decoder, run, batch_rows
        rows = sum([decoder.footer.group_rows[group] for group in run])
        is_large, is_short = rows >= _LEAST_GROUP_ROWS * len(run), rows <= _MOST_NESTED_BATCHES * batch_rows
        self._paged = {key: column for key in keys if is_large and (column := decoder.paged_column(key, is_short))}
        self._others = tuple([key for key in keys if key not in self._paged])
        self._pages: dict[int, Pages | NestedRows | None] = {}
        self._streams: dict[tuple[int, ...], _Stream] = {}
        self._told = 0

    def newly_read(self) -> list[int]:
        keys, self._told = list(self._pages)[self._told :], len(self._pages)
        return keys

    def _open(self, key: int) -> Pages | NestedRows | None:
        if key not in self._pages:
            self._pages[key] = self._decoder.pages(key, self._paged[key], self._run) if key in self._paged else None
        return self._pages[key]

    def read(self, key: int, rows: range) -> pa.Array:
        if pages := self._open(key):
            return self._decoder.column(key, pages.read(rows.start, rows.stop), True)
        together = (key,) if key in self._paged else self._others
        if together not in self._streams:
            self._streams[together] = _Stream(self._decoder.by_arrow(together).decode(self._run, self._batch_rows))
        return self._decoder.column(key, self._streams[together].up_to(rows.stop)[key], False)

    def pick(self, key: int, rows: Numbers) -> pa.Array | None:
        """None if the column can only be decoded whole."""
        pages = self._open(key)
        return pages and self._decoder.column(key, [pages.pick(rows)], True)


class LazyColumns:
    """One batch of a run, which holds the file from its first read until it is closed. See `sifting.LazyBatch`."""

    def __init__(
        self, run: RunDecoder, rows: range, known: Arrays, to_keep: Container[int], to_pass_on: Container[int]
    ) -> None:
        self._run, self._range, self._known, self._to_keep = run, rows, known, to_keep
        self.rows, self.undecoded = len(rows), [key for key in run.keys if key not in to_pass_on]
        self.decoded: Arrays = {}  # whole
        self._reading, self._renewal = ExitStack(), 0.0

    def close(self) -> None:
        self._reading.close()

    def columns(self, keys: Sequence[int], chosen: Numbers | None) -> Arrays:
        if not all(key in self._known or key in self.decoded for key in keys) and time.monotonic() > self._renewal:
            self.close()
            self._reading.enter_context(self._run.file.reading())
            self._renewal = time.monotonic() + _MOST_SECONDS_HELD
        if chosen is None:
            return {key: self._whole(key) for key in keys}
        in_run, numbers = np.add(chosen, self._range.start, dtype=np.int64), from_numpy(chosen)
        picked = {key: self._run.pick(key, in_run) for key in keys if self._is_worth_picking(key, len(chosen))}
        return {key: self._whole(key).take(numbers) if picked.get(key) is None else picked[key] for key in keys}

    def _is_worth_picking(self, key: int, count: int) -> bool:
        """The scan cache gets its column unless most pages can stay unread."""
        rows_per_pick = _ROWS_PER_USUAL_PAGE if key in self._to_keep else _LEAST_ROWS_PER_PICK
        return key in self.undecoded and key not in self.decoded and count * rows_per_pick <= self.rows

    def _whole(self, key: int) -> pa.Array:
        if key not in self._known and key not in self.decoded:
            self.decoded[key] = self._run.read(key, self._range)
        return self._known[key] if key in self._known else self.decoded[key]


class _Stream:
    def __init__(self, batches: Iterator[tuple[_Pieces, int]]) -> None:
        self._batches, self._last, self._end = batches, _Pieces(), 0

    def up_to(self, end: int) -> _Pieces:
        """The batch that ends there."""
        while self._end < end:
            self._last, rows = next(self._batches)
            self._end += rows
        return self._last


class _ArrowDecoder:
    def __init__(self, file: files.InputFile, footer: Footer, bindings: Mapping[int, Binding]) -> None:
        self._footer, self._bindings = footer, bindings
        positions = sorted({binding.column.position for binding in bindings.values()})
        self._places = {position: place for place, position in enumerate(positions)}
        self._leaves = list(leaves_of(bindings))
        strings = [own.leaves[0] for own in bindings.values() if own.decoded in (pa.string(), pa.binary())]
        coded = [leaf for leaf in strings if statistics.has_few_strings(footer, leaf)]
        self._reader = open_reader(file.data, footer.metadata, read_dictionary=coded, page_checksum_verification=True)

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
        batches: Iterable[tuple[list[list[pa.Array]], int]]
        if remaining <= batch_rows:
            table = self._reader.read_row_groups(run, self._leaves, use_threads=False)
            batches = [([column.chunks for column in table.columns], table.num_rows)]
        else:
            each = self._reader.iter_batches(batch_rows, run, self._leaves, use_threads=False)
            batches = (([[column] for column in batch.columns], batch.num_rows) for batch in each)
        for parts, rows in batches:
            if (remaining := remaining - rows) < 0:
                break
            yield parts, rows
        if remaining:
            raise OSError("it does not hold as many rows as its footer says")
