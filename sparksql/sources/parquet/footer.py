"""The footers of Parquet files, parsed once and shared for as long as their files stay the same."""

from __future__ import annotations

import functools
import itertools
import mmap
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from sparksql.catalyst import types as t
from sparksql.errors import PySparkException, error
from sparksql.settings import Settings
from sparksql.sources.listing import read_failure
from sparksql.sources.parquet.schema import SPARK_SCHEMA_KEY, leaf_count, stored_type, with_spark_hints
from sparksql.sources.parquet.thrift import simplified_footer
from sparksql.storage import files

T = TypeVar("T")

_MAGIC, _ENCRYPTED_MAGIC = b"PAR1", b"PARE"
_TAIL_BYTES = 8
_MOST_CACHED_BYTES = 32 << 20  # as stored; parsed, they take about ten times that
_ENTRY_BYTES = 1 << 10
_COARSEST_CLOCK_NS = 2_000_000_000


class Column(NamedTuple):
    """A top-level column of a file."""

    position: int
    name: str
    decoded: pa.DataType
    leaves: range


def remembered(compute: Callable[..., T]) -> Callable[..., T]:
    """Keeps the results of a function of a footer and further arguments for as long as the footer lives."""

    @functools.wraps(compute)
    def look_up(footer: Footer, *arguments: Any) -> T:
        key = (compute, *arguments)
        if key not in footer.memory:
            footer.memory[key] = compute(footer, *arguments)
        return footer.memory[key]

    return look_up


def open_reader(data: pa.NativeFile, metadata: pq.FileMetaData | None = None, **options: Any) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    reader.open(data, metadata=metadata, coerce_int96_timestamp_unit="us", **{"pre_buffer": False} | options)
    return reader


def _parsed(footer: bytes) -> pq.ParquetReader:
    return open_reader(pa.BufferReader(footer + len(footer).to_bytes(4, "little") + _MAGIC))


def _check_chunks(metadata: pq.FileMetaData, file_size: int) -> None:
    """Raises for a damaged or encrypted column chunk, on which `row_group(...).column(...)` would abort the process.

    Planning a buffered read looks at every chunk and reports errors properly. The read then stops at the closed source.
    """
    blank = pa.BufferReader(pa.py_buffer(mmap.mmap(-1, file_size, mmap.MAP_PRIVATE, mmap.PROT_READ)))
    reader = open_reader(blank, metadata, pre_buffer=True)
    blank.close()
    try:
        reader.read_all(use_threads=False)
    except (OSError, pa.ArrowException) as failure:
        if "closed" not in str(failure):
            raise


class Footer:
    def __init__(self, path: str, stored: bytes, file_size: int) -> None:
        self.path, self.stored = path, stored
        self.memory: dict[Any, Any] = {}
        simplified, self._decimals, self._variant_leaves = simplified_footer(stored)
        reader = _parsed(simplified)
        self.metadata: pq.FileMetaData = reader.metadata
        _check_chunks(self.metadata, file_size)
        self.groups = [self.metadata.row_group(group) for group in range(self.metadata.num_row_groups)]
        self.group_rows: list[int] = [group.num_rows for group in self.groups]
        self.first_rows = [0, *itertools.accumulate(self.group_rows)]
        self.rows = self.first_rows.pop()
        if min(self.group_rows, default=0) < 0:
            raise ValueError("a row group has fewer than no rows")
        self.columns: list[Column] = []
        for position, field in enumerate(reader.schema_arrow):
            first = self.columns[-1].leaves.stop if self.columns else 0
            self.columns.append(Column(position, field.name, field.type, range(first, first + leaf_count(field.type))))
        self.key_values: dict[str, str] = {}
        if b"org.apache.spark" in stored:
            pairs = (_parsed(stored).metadata.metadata or {}).items()
            self.key_values = {key.decode(errors="replace"): value.decode(errors="replace") for key, value in pairs}

    def type_of(self, column: Column, settings: Settings | None = None) -> t.DataType:
        digits = self._decimals.get(column.position)
        decoded = column.decoded
        try:
            decoded = decoded if digits is None else pa.decimal128(*digits)
            leaves = [None if n in self._variant_leaves else self.metadata.schema.column(n) for n in column.leaves]
            return stored_type(decoded, iter(leaves), settings)
        except (PySparkException, ValueError, OverflowError):
            raise error("PARQUET_TYPE_ILLEGAL", column=column.name, path=self.path, type=decoded) from None

    def schema(self, settings: Settings) -> t.StructType:
        fields = [t.StructField(column.name, self.type_of(column, settings)) for column in self.columns]
        return with_spark_hints(t.StructType(fields), self.key_values.get(SPARK_SCHEMA_KEY))


class _Known(NamedTuple):
    footer: Footer
    version: files.Version | None  # None while the file could change again without its version doing so


class _FooterCache:
    """By path. The least recently used go first."""

    def __init__(self) -> None:
        self._known: OrderedDict[str, _Known] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, path: str) -> _Known | None:
        with self._lock:
            if path in self._known:
                self._known.move_to_end(path)
            return self._known.get(path)

    def put(self, path: str, known: _Known) -> None:
        with self._lock:
            if old := self._known.pop(path, None):
                self._bytes -= len(old.footer.stored) + _ENTRY_BYTES
            self._known[path] = known
            self._bytes += len(known.footer.stored) + _ENTRY_BYTES
            while self._bytes > _MOST_CACHED_BYTES and len(self._known) > 1:
                self._bytes -= len(self._known.popitem(last=False)[1].footer.stored) + _ENTRY_BYTES


_CACHE = _FooterCache()


def footer_at(path: str) -> Footer:
    """The footer that the file has now."""
    try:
        known = _CACHE.get(path)
        if known and known.version == files.version_of(path):
            return known.footer
        with files.InputFile(path) as file:
            return footer_of(file)
    except OSError as failure:
        raise read_failure(path, failure) from None


def is_settled(file: files.InputFile) -> bool:
    """Whether any change from now on would give it another version."""
    return time.time_ns() - file.version.changed_ns > _COARSEST_CLOCK_NS


def footer_of(file: files.InputFile) -> Footer:
    known = _CACHE.get(file.path)
    if known and known.version == file.version:
        return known.footer
    has_settled = is_settled(file)
    stored = _stored_footer(file)
    try:
        footer = (
            known.footer if known and known.footer.stored == stored else Footer(file.path, stored, file.version.size)
        )
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, RecursionError) as failure:
        raise _unreadable(file, f"its footer is damaged or names encrypted columns ({files.reason(failure)})") from None
    _CACHE.put(file.path, _Known(footer, file.version if has_settled else None))
    return footer


def _stored_footer(file: files.InputFile) -> bytes:
    size = file.version.size
    tail = file.read_at(max(0, size - _TAIL_BYTES), _TAIL_BYTES)
    length = int.from_bytes(tail[:4], "little")
    if tail[4:] == _ENCRYPTED_MAGIC:
        raise _unreadable(file, "it is encrypted")
    if tail[4:] != _MAGIC or length > size - _TAIL_BYTES - len(_MAGIC):
        began = file.read_at(0, len(_MAGIC)) == _MAGIC
        raise _unreadable(file, "it is cut off or still being written" if began else "it is in some other format")
    return file.read_at(size - _TAIL_BYTES - length, length)


def _unreadable(file: files.InputFile, cause: str) -> PySparkException:
    return error("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", path=file.path, cause=cause)
