"""Decodes flat columns and the leaves of nested ones from their pages, into the narrowest arrays that hold them.

Arrow supplies the footer and the codecs, and reads every column chunk that this module does not know.
"""

from __future__ import annotations

import bisect
import ctypes
import itertools
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.codegen.buffers import VIEW_BITS, string_array
from sparksql.codegen.datum import Span
from sparksql.columnar.arrays import INTEGER_OF_WIDTH, numpy_view, room_for
from sparksql.columnar.values import Numbers
from sparksql.functions.compiled.parquet import SLACK, TOO_WIDE, UNSUPPORTED
from sparksql.functions.compiled.parquet import headers as h
from sparksql.functions.compiled.parquet.levels import strip_levels
from sparksql.functions.compiled.parquet.values import DECODERS, SCRATCH_PARTS
from sparksql.sources.parquet.flat import CODECS, FlatColumn
from sparksql.storage.files import InputFile

_ROWS_PER_USUAL_PAGE = 1 << 13
_CODECS = {name: pa.Codec(name) for name in ("SNAPPY", "ZSTD")}


class Leaf(NamedTuple):
    repeats: Numbers  # for each entry, the list that it continues, counted from the outside; none outside lists
    depths: Numbers  # how many of the levels down to it are neither NULL nor empty
    values: pa.Array  # of the entries at the full depth


class Pages:
    """One column of some row groups. It reads the file's bytes, so it is used only inside `file.reading()`."""

    def __init__(self, column: FlatColumn, data: Sequence[pa.Buffer], table: Numbers, narrows: bool) -> None:
        self._column, self._data, self._table = column, data, table
        self._stored, self._length = column.stored, column.length
        self._bits = column.bits if narrows else column.full_bits
        self._end_rows: list[int] = table[:, h.END_ROW].tolist()
        self._dictionaries: list[int] = (table[:, h.KIND] == h.DICTIONARY_PAGE).nonzero()[0].tolist()
        self._is_coded: list[bool] = (table[:, h.ENCODING] != h.PLAIN).tolist()
        self._waits: list[bool] = ((table[:, h.ADDRESS] == 0) | (table[:, h.CHECKSUM] != h.NO_CHECKSUM)).tolist()
        self._loaded: dict[int, pa.Buffer] = {}  # the bytes of pages that wait, for as long as they may be needed
        self._most_values = int(table[:, h.VALUES].max())
        self._rest: tuple[int, pa.Array] | None = None  # the first row that was decoded but not wanted, and those rows
        self._strings: pa.Array | None = None  # the dictionary, if the rows stay codes
        if column.has_few_strings and self._dictionaries:
            self._keep_codes()

    @staticmethod
    def open(file: InputFile, column: FlatColumn, groups: Sequence[int], narrows: bool) -> Pages | None:
        """None if Arrow must read them."""
        data, chunks, room = [], list[int](), 0
        for start, size, rows in [column.chunks[group] for group in groups]:
            if min(start, size) < 0 or start + size > file.version.size:
                return None
            data.append(own := with_slack(file.view(start, size + SLACK), size))
            chunks += own.address, size, rows
            room += 8 + min(max(rows, 0) // _ROWS_PER_USUAL_PAGE, size)
        listing = np.array(chunks)
        form = (column.null_levels > 0) + (column.list_levels > 0), column.stored == 1, CODECS[column.codec]
        while True:
            table = np.empty((room, h.ENTRY_WORDS), np.int64)
            if (count := h.list_pages(listing.ctypes.data, len(data), *form, table.ctypes.data, room)) <= room:
                break
            room *= 16
        return None if count == UNSUPPORTED else Pages(column, data, table[: _checked(count, column)], narrows)

    def read(self, start: int, stop: int) -> list[pa.Array]:
        """The arrays that make up these rows."""
        pieces, (rest_start, rest), self._rest = [], self._rest or (-1, None), None
        while start < stop:
            if rest_start != start:
                first, last = bisect.bisect(self._end_rows, start), bisect.bisect_left(self._end_rows, stop)
                rest = self._decode(range(first, last + 1), None)
                if skipped := start - (self._end_rows[first - 1] if first else 0):
                    rest = rest[skipped:]
            if len(rest) > stop - start:
                rest, self._rest = rest[: stop - start], (stop, rest[stop - start :])
            pieces.append(rest)
            start += len(rest)
        return pieces

    def pick(self, rows: Numbers) -> pa.Array:
        """Some rows, as ascending 64-bit numbers. Only their pages and those pages' dictionaries are read."""
        first, last = (bisect.bisect(self._end_rows, row) for row in (int(rows[0]), int(rows[-1])))
        ends = rows.searchsorted(self._table[first : last + 1, h.END_ROW]).tolist()
        return self._decode(
            [page for page, start, end in zip(itertools.count(first), [0, *ends], ends) if start < end], rows
        )

    def levels_and_values(self) -> Leaf:
        """All of a nested column's leaf. Its buffers have room after their ends."""
        column, entries, count = self._column, self._entries(list(range(len(self._table)))), self._end_rows[-1]
        repeats, depths = room_for(count + SLACK, np.uint8), room_for(count + SLACK, np.uint8)
        levels = column.list_levels, column.null_levels, repeats.ctypes.data, depths.ctypes.data
        values = _checked(strip_levels(entries.ctypes.data, len(entries), *levels), column)
        return Leaf(
            repeats[: count if column.list_levels else 0], depths[:count], self._values(entries, values, None, False)
        )

    def _with_dictionaries(self, pages: Iterable[int]) -> list[int]:
        listed, latest = [], None
        for page in pages:
            own = self._dictionaries[bisect.bisect(self._dictionaries, page) - 1] if self._dictionaries else None
            if page != own:
                if own is not None and own != latest and self._is_coded[page]:
                    listed.append(latest := own)
                listed.append(page)
        return listed

    def _entries(self, pages: list[int]) -> Numbers:
        """Their rows of the table, each checked and with an address that is good until the next call."""
        entries, before = self._table[pages], self._loaded
        self._loaded = {}
        for place, page in enumerate(pages):
            if self._waits[page]:
                self._loaded[page] = plain = before.get(page) or self._load(entries[place].tolist())
                entries[place, h.ADDRESS] = entries[place, h.ADDRESS] or plain.address
        return entries

    def _load(self, page: list[int]) -> pa.Buffer:
        column, stored = self._column, pa.foreign_buffer(page[h.START], page[h.STORED_SIZE])
        if page[h.CHECKSUM] != h.NO_CHECKSUM and zlib.crc32(stored) != page[h.CHECKSUM] % (1 << 32):
            raise OSError(f"a page of the column `{column.name}` does not match its checksum")
        if page[h.ADDRESS]:
            return stored
        stored, size = stored.slice(page[h.LEVEL_BYTES]) if page[h.LEVEL_BYTES] else stored, page[h.SIZE]
        # Only Snappy's decoder takes a buffer with room to spare.
        return with_slack(_CODECS[column.codec].decompress(stored, size + SLACK * (column.codec == "SNAPPY")), size)

    def _decode(self, pages: Sequence[int], chosen: Numbers | None) -> pa.Array:
        """All rows of neighbouring pages, or the chosen rows of any."""
        listed = self._with_dictionaries(pages)
        entries, first_row = self._entries(listed), self._end_rows[pages[0] - 1] if pages[0] else 0
        rows = self._end_rows[pages[-1]] - first_row if chosen is None else len(chosen)
        array = self._values(entries, rows, chosen, self._column.null_levels > 0)
        later = [*[page for page in listed if page in self._dictionaries][-1:], listed[-1]]
        self._loaded = {page: self._loaded[page] for page in later if page in self._loaded}
        return array

    def _values(self, entries: Numbers, rows: int, chosen: Numbers | None, has_levels: bool) -> pa.Array:
        while (array := self._run_decoder(entries, rows, chosen, has_levels)) is None:
            if self._bits == self._column.full_bits:
                raise OSError(f"the column `{self._column.name}` holds a number beyond its type")
            self._bits = self._column.full_bits  # the statistics were wrong
        return array

    def _run_decoder(self, entries: Numbers, rows: int, chosen: Numbers | None, has_levels: bool) -> pa.Array | None:
        """None if the values are too wide."""
        column, width, decoder = self._column, self._bits // 8, DECODERS[self._stored, self._bits]
        room = self._most_values * max(4, width) + SLACK
        scratch = pa.allocate_buffer(SCRATCH_PARTS * room)
        values = pa.allocate_buffer(rows * width + SLACK)
        validity = pa.allocate_buffer(rows // 8 + SLACK) if has_levels else None
        buffers = scratch.address, room, values.address, validity.address if validity else 0
        arguments = entries.ctypes.data, len(entries), self._length, *buffers
        nulls = (
            decoder.read_pages(*arguments)
            if chosen is None
            else decoder.pick_rows(*arguments, chosen.ctypes.data, rows)
        )
        if nulls == TOO_WIDE:
            return None
        validity = validity if _checked(nulls, column) else None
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
        table, pages = self._table, self._dictionaries
        if (np.delete(table[:, h.ENCODING], pages) == h.PLAIN).any():
            return
        entries = self._entries(pages)
        starts = [0, *itertools.accumulate(table[pages, h.VALUES].tolist())]
        views, read_plain = pa.allocate_buffer(starts[-1] * 16 + SLACK), DECODERS["strings", VIEW_BITS].read_plain
        for page, start in zip(entries.tolist(), starts):
            end = page[h.ADDRESS] + page[h.SIZE]
            _checked(read_plain(page[h.ADDRESS], end, page[h.VALUES], 0, views.address + start * 16), self._column)
        merged = string_array(_string_type(self._column), starts[-1], None, views.address).dictionary_encode()
        codes = np.append(numpy_view(merged.indices, np.int32), np.zeros(SLACK, np.int32))
        table[pages, h.ADDRESS], table[pages, h.SIZE] = (
            np.array(starts[:-1]) * 4 + codes.ctypes.data,
            np.diff(starts) * 4,
        )
        self._data = [*self._data, pa.py_buffer(codes)]
        for page in pages:
            self._waits[page] = False
        self._strings, self._stored, self._length = merged.dictionary, 32, 4
        self._bits = Span(0, len(self._strings)).storage_bits


def _string_type(column: FlatColumn) -> t.DataType:
    return t.STRING if column.decoded == pa.string() else t.BINARY


def _checked(status: int, column: FlatColumn) -> int:
    if status < 0:
        raise OSError(f"a page of the column `{column.name}` is damaged")
    return status


def with_slack(data: pa.Buffer, size: int | None = None) -> pa.Buffer:
    """With room after its first `size` bytes, or after all."""
    size = data.size if size is None else size
    if data.size >= size + SLACK:
        return data
    padded = pa.allocate_buffer(size + SLACK)
    ctypes.memmove(padded.address, data.address, data.size)
    return padded
