"""Lists the pages of a column's chunks, and loads those that hold the wanted rows."""

from __future__ import annotations

import ctypes
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.columnar.values import Numbers
from sparksql.functions.compiled.parquet import SLACK, UNSUPPORTED, loading
from sparksql.functions.compiled.parquet import headers as h
from sparksql.sources.parquet.flat import CODECS, FlatColumn
from sparksql.storage.files import InputFile

_ROWS_PER_USUAL_PAGE = 1 << 13
_ENTRY_BYTES = 8 * h.ENTRY_WORDS
_CODECS = {name: pa.Codec(name) for name in ("SNAPPY", "ZSTD")}


class Workspace:
    """Buffers that one task's columns use in turn, and that so stay in the processor's cache."""

    def __init__(self) -> None:
        self._buffers: dict[str, pa.Buffer] = {}
        self.notes = (ctypes.c_int64 * loading.NOTES)()
        self.notes_address = ctypes.addressof(self.notes)

    def room(self, name: str, size: int) -> pa.Buffer:
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers[name] = pa.allocate_buffer(size + size // 4)
        return self._buffers[name]


class Loaded(NamedTuple):
    """Pages whose entries have addresses. Those are good until the workspace is used again."""

    entries: int  # their address
    number: int
    most_values: int
    rows: range  # that they span
    held: Sequence[pa.Buffer]


class PageTable:
    """It reads the file's bytes, so it is used only inside `file.reading()`."""

    def __init__(
        self, column: FlatColumn, data: list[pa.Buffer], table: pa.Buffer, count: int, work: Workspace
    ) -> None:
        self.column, self.data, self._table, self._count, self.work = column, data, table, count, work
        self._last: dict[int, pa.Buffer] = {}  # by their starts, the pages that the next batch may need again

    @staticmethod
    def open(file: InputFile, column: FlatColumn, groups: Sequence[int], work: Workspace) -> PageTable | None:
        """None if Arrow must read them."""
        data, chunks, room = [], list[int](), 0
        for start, size, rows in [column.chunks[group] for group in groups]:
            if min(start, size) < 0 or start + size > file.version.size:
                return None
            data.append(own := with_slack(file.view(start, size + SLACK), size))
            chunks += own.address, size, rows
            room += 8 + min(max(rows, 0) // _ROWS_PER_USUAL_PAGE, size)
        listing = (ctypes.c_int64 * len(chunks))(*chunks)
        form = (column.null_levels > 0) + (column.list_levels > 0), column.stored == 1, CODECS[column.codec]
        while True:
            table = pa.py_buffer(bytearray(room * _ENTRY_BYTES))
            if (count := h.list_pages(ctypes.addressof(listing), len(data), *form, table.address, room)) <= room:
                break
            room *= 16
        return None if count == UNSUPPORTED else PageTable(column, data, table, checked(count, column), work)

    @property
    def entries(self) -> Numbers:
        return _entries_in(self._table, self._count)

    def load(self, start: int, stop: int, chosen: Numbers | None = None) -> Loaded:
        """The pages of a range of rows or, with `chosen`, of that range of those 64-bit row numbers."""
        work = self.work
        entries, rows = work.room("entries", self._count * _ENTRY_BYTES), 0 if chosen is None else chosen.ctypes.data
        arguments = self._table.address, self._count, start, stop, rows, entries.address, work.notes_address
        count = loading.choose_pages.briefly(*arguments)
        return self.load_entries(entries, count, range(work.notes[loading.FIRST_ROW], work.notes[loading.END_ROW]))

    def load_entries(self, entries: pa.Buffer, count: int, rows: range = range(0)) -> Loaded:
        work, codec, needed = self.work, CODECS[self.column.codec], SLACK
        while True:
            out = work.room("pages", needed)
            left = loading.load_light_pages(entries.address, count, codec, out.address, out.size, work.notes_address)
            if (needed := work.notes[loading.BYTES_NEEDED]) <= out.size:
                break
        held = self._load_the_rest(_entries_in(entries, count)) if checked(left, self.column) else ()
        return Loaded(entries.address, count, work.notes[loading.MOST_VALUES], rows, held)

    def _load_the_rest(self, entries: Numbers) -> list[pa.Buffer]:
        pages, column, loaded = entries.tolist(), self.column, {}
        # Only Snappy's decoder takes a buffer with room to spare.
        codec, spare = _CODECS.get(column.codec), SLACK * (column.codec == "SNAPPY")
        for page in pages:
            start, skipped, size = page[h.START], page[h.LEVEL_BYTES], page[h.SIZE]
            is_checked = page[h.CHECKSUM] == h.NO_CHECKSUM or start in self._last
            if not is_checked and zlib.crc32(pa.foreign_buffer(start, page[h.STORED_SIZE])) != page[h.CHECKSUM] % 2**32:
                raise OSError(f"a page of the column `{column.name}` does not match its checksum")
            if codec and not page[h.ADDRESS]:
                stored = pa.foreign_buffer(start + skipped, page[h.STORED_SIZE] - skipped)
                loaded[start] = self._last.get(start) or with_slack(codec.decompress(stored, size + spare), size)
        entries[:, h.ADDRESS] = [page[h.ADDRESS] or loaded[page[h.START]].address for page in pages]
        later = [*[page for page in pages if page[h.KIND] == h.DICTIONARY_PAGE][-1:], pages[-1]]
        self._last = {page[h.START]: loaded[page[h.START]] for page in later if page[h.START] in loaded}
        return list(loaded.values())


def _entries_in(table: pa.Buffer, count: int) -> Numbers:
    return np.ndarray((count, h.ENTRY_WORDS), np.int64, table)


def checked(status: int, column: FlatColumn) -> int:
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
