"""Decodes flat columns from their pages, into the narrowest arrays that hold them.

Arrow supplies the footer and the codecs, and reads every column chunk that this module does not know.
"""

from __future__ import annotations

import bisect
import ctypes
import itertools
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.codegen.buffers import VIEW_BITS, string_array
from sparksql.codegen.datum import Span
from sparksql.columnar.arrays import INTEGER_OF_WIDTH, from_numpy, numpy_view
from sparksql.columnar.values import Numbers
from sparksql.functions.compiled.parquet import SLACK, TOO_WIDE, UNSUPPORTED
from sparksql.functions.compiled.parquet import headers as h
from sparksql.functions.compiled.parquet.values import DECODERS
from sparksql.sources.parquet.flat import CODECS, FlatColumn
from sparksql.storage.files import InputFile

_ROWS_PER_USUAL_PAGE = 1 << 13
_CODECS = {name: pa.Codec(name) for name in ("SNAPPY", "ZSTD")}


class Pages:
    """One column of some row groups. It reads the file's bytes, so it is used only inside `file.reading()`."""

    def __init__(self, column: FlatColumn, data: Sequence[pa.Buffer], table: Numbers, narrows: bool) -> None:
        self._column, self._data, self._table = column, data, table
        self._stored, self._length = column.stored, column.length
        self._bits = column.bits if narrows or column.stored == "strings" else column.decoded.bit_width
        self._end_rows: list[int] = table[:, h.END_ROW].tolist()
        self._dictionaries: list[int] = (table[:, h.KIND] == h.DICTIONARY_PAGE).nonzero()[0].tolist()
        self._waiting: list[int] = (
            ((table[:, h.ADDRESS] == 0) | (table[:, h.CHECKSUM] != h.NO_CHECKSUM)).nonzero()[0].tolist()
        )
        self._loaded: dict[int, object] = {}  # what holds the bytes of each page that is not in `data`
        self._most_values = int(table[:, h.VALUES].max())
        self._next, self._kept = 0, None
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
            data.append(own := _with_slack(file.view(start, size + SLACK), size))
            chunks += own.address, size, rows
            room += 8 + min(rows // _ROWS_PER_USUAL_PAGE, size)
        listing = np.array(chunks)
        while True:
            table = np.empty((room, h.ENTRY_WORDS), np.int64)
            arguments = column.is_nullable, CODECS[column.codec], table.ctypes.data, room
            if (count := h.list_pages(listing.ctypes.data, len(data), *arguments)) <= room:
                break
            room *= 16
        return None if count == UNSUPPORTED else Pages(column, data, table[: _checked(count, column)], narrows)

    def batches(self, batch_rows: int) -> Iterator[list[pa.Array]]:
        """The arrays that make up each batch. All batches but the last have `batch_rows` rows."""
        rest, done, total = None, 0, self._end_rows[-1]
        for end in [*range(batch_rows, total, batch_rows), total]:
            pieces, missing = [], end - done
            while missing:
                array, rest = self._read_up_to(end) if rest is None else rest, None
                if len(array) > missing:
                    array, rest = array[:missing], array[missing:]
                pieces.append(array)
                missing -= len(array)
            done = end
            yield pieces

    def rows(self, chosen: Numbers) -> list[pa.Array]:
        """A few rows, in order. Only their pages and those pages' dictionaries are read."""
        pages, pieces, loaded = np.searchsorted(self._end_rows, chosen, "right"), [], None
        for page in np.unique(pages).tolist():
            if self._table[page, h.ENCODING] != h.PLAIN:
                dictionary = self._dictionaries[bisect.bisect(self._dictionaries, page) - 1]
                if dictionary != loaded:
                    self._read(loaded := dictionary, dictionary + 1)
            start = self._end_rows[page - 1] if page else 0
            pieces.append(self._read(page, page + 1).take(from_numpy(chosen[pages == page] - start)))
        return pieces

    def _read_up_to(self, end: int) -> pa.Array:
        first, self._next = self._next, bisect.bisect_left(self._end_rows, end) + 1
        return self._read(first, self._next)

    def _read(self, first: int, stop: int) -> pa.Array:
        """Whole pages."""
        self._load(self._waiting[bisect.bisect_left(self._waiting, first) : bisect.bisect_left(self._waiting, stop)])
        if (array := self._decode(first, stop)) is None:  # the statistics were wrong
            self._bits, self._kept = self._column.decoded.bit_width, None
            for page in [page for page in self._dictionaries if page < first][-1:]:
                self._load([page])
                self._decode(page, page + 1)
            array = self._decode(first, stop)
        self._loaded = {page: self._loaded[page] for page in self._dictionaries if page in self._loaded}
        return array

    def _load(self, pages: Sequence[int]) -> None:
        """Checks them, and gives each an address."""
        column = self._column
        for number in pages:
            page = self._table[number].tolist()
            stored = pa.foreign_buffer(page[h.START], page[h.STORED_SIZE])
            if page[h.CHECKSUM] != h.NO_CHECKSUM and zlib.crc32(stored) != page[h.CHECKSUM] % (1 << 32):
                raise OSError(f"a page of the column `{column.name}` does not match its checksum")
            if not page[h.ADDRESS]:
                stored, size = stored.slice(page[h.LEVEL_BYTES]) if page[h.LEVEL_BYTES] else stored, page[h.SIZE]
                # Only Snappy's decoder takes a buffer with room to spare.
                plain = _CODECS[column.codec].decompress(stored, size + SLACK * (column.codec == "SNAPPY"))
                self._loaded[number] = plain = _with_slack(plain, size)
                self._table[number, h.ADDRESS] = plain.address

    def _decode(self, first: int, stop: int) -> pa.Array | None:
        """None if the values are too wide."""
        column, width = self._column, self._bits // 8
        rows = self._end_rows[stop - 1] - (self._end_rows[first - 1] if first else 0)
        page_bytes = self._most_values * max(4, width) + SLACK
        kept = self._kept = self._kept or pa.allocate_buffer(2 * page_bytes)  # the second half is scratch
        values = pa.allocate_buffer(rows * width + SLACK)
        validity = pa.allocate_buffer(rows // 8 + SLACK) if column.is_nullable else None
        pages = self._table.ctypes.data + first * h.ENTRY_WORDS * 8
        buffers = kept.address, kept.address + page_bytes, values.address, validity.address if validity else 0
        nulls = DECODERS[self._stored, self._bits].read_pages(pages, stop - first, self._length, *buffers)
        if nulls == TOO_WIDE:
            return None
        validity = validity if _checked(nulls, column) else None
        if self._stored == "strings":
            return string_array(_string_type(column), rows, validity, values.address)
        is_full = self._strings is None and self._bits == column.decoded.bit_width
        kind = column.decoded if is_full else INTEGER_OF_WIDTH[self._bits]
        array = pa.Array.from_buffers(kind, rows, [validity, values], nulls)
        return array if self._strings is None else pa.DictionaryArray.from_arrays(array, self._strings, safe=False)

    def _keep_codes(self) -> None:
        """Merges the dictionaries, and puts in the place of each a page of its entries' new codes."""
        table, pages = self._table, self._dictionaries
        if (np.delete(table[:, h.ENCODING], pages) == h.PLAIN).any():
            return
        self._load(pages)
        starts = [0, *itertools.accumulate(table[pages, h.VALUES].tolist())]
        views, read_plain = pa.allocate_buffer(starts[-1] * 16 + SLACK), DECODERS["strings", VIEW_BITS].read_plain
        for page, start in zip(table[pages].tolist(), starts):
            end = page[h.ADDRESS] + page[h.SIZE]
            _checked(read_plain(page[h.ADDRESS], end, page[h.VALUES], 0, views.address + start * 16), self._column)
        merged = string_array(_string_type(self._column), starts[-1], None, views.address).dictionary_encode()
        codes = np.append(numpy_view(merged.indices, np.int32), np.zeros(SLACK, np.int32))
        table[pages, h.ADDRESS], table[pages, h.SIZE] = (
            np.array(starts[:-1]) * 4 + codes.ctypes.data,
            np.diff(starts) * 4,
        )
        self._loaded, self._waiting = dict.fromkeys(pages, codes), sorted({*self._waiting} - {*pages})
        self._strings, self._stored, self._length = merged.dictionary, 32, 4
        self._bits = Span(0, len(self._strings)).storage_bits


def _string_type(column: FlatColumn) -> t.DataType:
    return t.STRING if column.decoded == pa.string() else t.BINARY


def _checked(status: int, column: FlatColumn) -> int:
    if status < 0:
        raise OSError(f"a page of the column `{column.name}` is damaged")
    return status


def _with_slack(data: pa.Buffer, size: int) -> pa.Buffer:
    if data.size >= size + SLACK:
        return data
    padded = pa.allocate_buffer(size + SLACK)
    ctypes.memmove(padded.address, data.address, data.size)
    return padded
