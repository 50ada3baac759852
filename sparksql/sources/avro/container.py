"""Avro's files: a header, then compressed blocks of records. A random marker follows each, by which files split."""

from __future__ import annotations

import bz2
import lzma
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa

from sparksql.errors import unsupported
from sparksql.sources.blocks import decompressed
from sparksql.storage import files
from sparksql.storage.varints import signed, varint, varint_at

SCHEMA_KEY, CODEC_KEY = "avro.schema", "avro.codec"
MARKER_BYTES = 16

_MAGIC = b"Obj\x01"
_CHUNK_BYTES = 1 << 20
_MOST_NUMBER_BYTES = 10
_CHECKSUM_BYTES = 4


def long_bytes(count: int) -> bytes:
    """A number that is not negative."""
    return varint(2 * count)


class Header(NamedTuple):
    key_values: Mapping[str, str]
    marker: bytes

    def encoded(self) -> bytes:
        texts = [text.encode() for pair in self.key_values.items() for text in pair]
        entries = [long_bytes(len(text)) + text for text in texts]
        return b"".join([_MAGIC, long_bytes(len(self.key_values)), *entries, long_bytes(0), self.marker])

    def block(self, count: int, records: bytes) -> bytes:
        data = _compressed(records, self.key_values[CODEC_KEY])
        return b"".join([long_bytes(count), long_bytes(len(data)), data, self.marker])


def _compressed(data: bytes, codec: str) -> bytes:
    if codec == "snappy":
        return pa.compress(data, codec, asbytes=True) + zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
    if codec == "zstandard":
        return pa.compress(data, "zstd", asbytes=True)
    if codec == "deflate":
        return zlib.compress(data, wbits=-zlib.MAX_WBITS)
    return bz2.compress(data) if codec == "bzip2" else lzma.compress(data) if codec == "xz" else data


def _decompressed(data: bytes, codec: str) -> bytes:
    if codec == "snappy":
        records = decompressed(data[:-_CHECKSUM_BYTES], codec)
        if zlib.crc32(records).to_bytes(_CHECKSUM_BYTES) != data[-_CHECKSUM_BYTES:]:
            raise OSError("a block does not match its checksum")
        return records
    if codec == "xz":
        try:
            return lzma.decompress(data)
        except lzma.LZMAError as failure:
            raise OSError(f"a compressed block is damaged ({failure})") from None
    if (known := {"deflate": "deflate", "zstandard": "zstd", "bzip2": "bz2"}.get(codec)) is not None:
        return decompressed(data, known)
    if codec != "null":
        raise unsupported(f"Avro files with the codec {codec!r}")
    return data


class Container:
    """Reads forwards, in large ranges."""

    def __init__(self, file: files.InputFile) -> None:
        self._file, self._size = file, file.version.size
        self._position = self._held_start = 0
        self._held = b""
        if self._peek(len(_MAGIC)) != _MAGIC:
            raise OSError("it is not an Avro file")
        self._position = len(_MAGIC)
        pairs = {}
        while count := self._number():
            if count < 0:
                self._number()  # the size of these entries
            for _ in range(abs(count)):
                key, value = (self._take(self._number()).decode(errors="replace") for _ in range(2))
                pairs[key] = value
        if SCHEMA_KEY not in pairs:
            raise OSError("its header has no schema")
        self.header = Header(pairs, self._take(MARKER_BYTES))

    def _peek(self, size: int) -> bytes:
        start = self._position - self._held_start
        if start < 0 or start + size > len(self._held):
            with self._file.reading():
                self._held = self._file.read_at(self._position, max(size, _CHUNK_BYTES))
            self._held_start, start = self._position, 0
        return self._held[start : start + size]

    def _take(self, size: int) -> bytes:
        if not 0 <= size <= self._size - self._position:
            raise OSError("it is damaged, cut off or still being written")
        data = self._peek(size)
        self._position += size
        return data

    def _number(self) -> int:
        value, length = varint_at(self._peek(min(_MOST_NUMBER_BYTES, self._size - self._position)), 0)
        self._position += length
        return signed(value)

    def blocks(self, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
        """The count and the bytes of the records in each block that follows a marker which begins in this range."""
        marker, codec = self.header.marker, self.header.key_values.get(CODEC_KEY, "null")
        self._position = max(start, self._position - MARKER_BYTES)
        while self._position < stop and (found := self._peek(_CHUNK_BYTES).find(marker)) < 0:
            self._position += _CHUNK_BYTES - MARKER_BYTES
        if self._position >= stop:
            return
        self._position += found + MARKER_BYTES
        while self._position - MARKER_BYTES < stop and self._position < self._size:
            count, data = self._number(), self._take(self._number())
            if count < 0 or self._take(MARKER_BYTES) != marker:
                raise OSError("a block is damaged")
            yield count, _decompressed(data, codec)
