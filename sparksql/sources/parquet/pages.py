"""Decodes flat columns and the leaves of nested ones from their pages, into the narrowest arrays that hold them.

Arrow supplies the footer and the codecs, and reads every column chunk that this module does not know.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.codegen.buffers import VIEW_BITS, string_array
from sparksql.codegen.datum import Span
from sparksql.columnar.arrays import INTEGER_OF_WIDTH, numpy_view, room_for
from sparksql.columnar.values import Numbers
from sparksql.functions.compiled.parquet import SLACK, TOO_WIDE
from sparksql.functions.compiled.parquet import headers as h
from sparksql.functions.compiled.parquet.levels import strip_levels
from sparksql.functions.compiled.parquet.values import DECODERS, SCRATCH_PARTS
from sparksql.sources.parquet.flat import FlatColumn
from sparksql.sources.parquet.page_table import Loaded, PageTable, checked


class Leaf(NamedTuple):
    repeats: Numbers  # for each entry, the list that it continues, counted from the outside; none outside lists
    depths: Numbers  # how many of the levels down to it are neither NULL nor empty
    values: pa.Array  # of the entries at the full depth


class Pages:
    """One column of some row groups. It reads the file's bytes, so it is used only inside `file.reading()`."""

    def __init__(self, table: PageTable, narrows: bool) -> None:
        self._table, self._column = table, (column := table.column)
        self._stored, self._length = column.stored, column.length
        self._bits = column.bits if narrows else column.full_bits
        self._rest: tuple[int, pa.Array] | None = None  # the first row that was decoded but not wanted, and those rows
        self._strings: pa.Array | None = None  # the dictionary, if the rows stay codes
        if column.has_few_strings:
            self._keep_codes()

    def read(self, start: int, stop: int) -> list[pa.Array]:
        """The arrays that make up these rows."""
        pieces, (rest_start, rest), self._rest = [], self._rest or (-1, None), None
        while start < stop:
            if rest is None or rest_start != start:
                pages = self._table.load(start, stop)
                rest = self._values(pages, len(pages.rows), None, self._column.null_levels > 0)
                rest = rest[start - pages.rows.start :] if start > pages.rows.start else rest
            if len(rest) > stop - start:
                rest, self._rest = rest[: stop - start], (stop, rest[stop - start :])
            pieces.append(rest)
            start += len(rest)
        return pieces

    def pick(self, rows: Numbers) -> pa.Array:
        """Some rows, as ascending 64-bit numbers. Only their pages and those pages' dictionaries are read."""
        return self._values(self._table.load(0, len(rows), rows), len(rows), rows, self._column.null_levels > 0)

    def levels_and_values(self, count: int) -> Leaf:
        """All `count` entries of a nested column's leaf. Its buffers have room after their ends."""
        column, pages = self._column, self._table.load(0, count)
        repeats, depths = room_for(count + SLACK, np.uint8), room_for(count + SLACK, np.uint8)
        levels = column.list_levels, column.null_levels, repeats.ctypes.data, depths.ctypes.data
        values = self._values(pages, checked(strip_levels(pages.entries, pages.number, *levels), column), None, False)
        return Leaf(repeats[: count if column.list_levels else 0], depths[:count], values)

    def _values(self, pages: Loaded, rows: int, chosen: Numbers | None, has_levels: bool) -> pa.Array:
        while (array := self._decode(pages, rows, chosen, has_levels)) is None:
            if self._bits == self._column.full_bits:
                raise OSError(f"the column `{self._column.name}` holds a number beyond its type")
            self._bits = self._column.full_bits  # the statistics were wrong
        return array

    def _decode(self, pages: Loaded, rows: int, chosen: Numbers | None, has_levels: bool) -> pa.Array | None:
        """None if the values are too wide."""
        column, width, decoder = self._column, self._bits // 8, DECODERS[self._stored, self._bits]
        room = pages.most_values * max(4, width) + SLACK
        scratch = self._table.work.room("scratch", SCRATCH_PARTS * room)
        values = pa.allocate_buffer(rows * width + SLACK)
        validity = pa.allocate_buffer(rows // 8 + SLACK) if has_levels else None
        buffers = scratch.address, room, values.address, validity.address if validity else 0
        arguments = pages.entries, pages.number, self._length, *buffers
        nulls = (
            decoder.read_pages(*arguments)
            if chosen is None
            else decoder.pick_rows(*arguments, chosen.ctypes.data, rows)
        )
        if nulls == TOO_WIDE:
            return None
        validity = validity if checked(nulls, column) else None
        if self._stored == "strings":
            return string_array(_string_type(column), rows, validity, values.address)
        if self._stored == 1:
            flags = np.packbits(np.frombuffer(values, np.uint8, rows), bitorder="little")
            return pa.Array.from_buffers(pa.bool_(), rows, [validity, pa.py_buffer(flags)], nulls)
        is_full = self._strings is None and self._bits == column.full_bits
        kind = column.decoded if is_full else INTEGER_OF_WIDTH[self._bits]
        array = pa.Array.from_buffers(kind, rows, [validity, values], nulls)
        return array if self._strings is None else pa.DictionaryArray.from_arrays(array, self._strings, safe=False)

    def _keep_codes(self) -> None:
        """Merges the dictionaries, and puts in the place of each a page of its entries' new codes."""
        table = self._table.entries
        is_dictionary = table[:, h.KIND] == h.DICTIONARY_PAGE
        if not len(pages := is_dictionary.nonzero()[0]) or (table[~is_dictionary, h.ENCODING] == h.PLAIN).any():
            return
        entries = table[pages]
        loaded = self._table.load_entries(pa.py_buffer(entries), len(pages))
        starts = [0, *itertools.accumulate(entries[:, h.VALUES].tolist())]
        views, read_plain = pa.allocate_buffer(starts[-1] * 16 + SLACK), DECODERS["strings", VIEW_BITS].read_plain
        for page, start in zip(entries.tolist(), starts):
            end = page[h.ADDRESS] + page[h.SIZE]
            checked(read_plain(page[h.ADDRESS], end, page[h.VALUES], 0, views.address + start * 16), self._column)
        merged = string_array(_string_type(self._column), starts[-1], None, views.address).dictionary_encode()
        del loaded
        codes = np.append(numpy_view(merged.indices, np.int32), np.zeros(SLACK, np.int32))
        table[pages, h.ADDRESS] = np.array(starts[:-1]) * 4 + codes.ctypes.data
        table[pages, h.SIZE], table[pages, h.CHECKSUM] = np.diff(starts) * 4, h.NO_CHECKSUM
        self._table.data.append(pa.py_buffer(codes))
        self._strings, self._stored, self._length = merged.dictionary, 32, 4
        self._bits = Span(0, len(self._strings)).storage_bits


def _string_type(column: FlatColumn) -> t.DataType:
    return t.STRING if column.decoded == pa.string() else t.BINARY
