"""Compressed files, in the forms that Hadoop reads and writes. The end of a file's name says which it is."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Protocol

import pyarrow as pa

from sparksql.storage import files
from sparksql.storage.varints import varint_at

SUFFIXES = {"bzip2": ".bz2", "deflate": ".deflate", "gzip": ".gz", "lz4": ".lz4", "snappy": ".snappy", "zstd": ".zst"}
_OTHER_NAMES = {"default": "deflate", "zstandard": "zstd"}
_STREAMED = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
_FRAMED = {".lz4": "lz4_raw", ".snappy": "snappy"}
_LZ4_FRAME_MARK = b"\x04\x22\x4d\x18"  # of the lz4 command, whose files are not Hadoop's
_HADOOP_LZ4_PIECE = 261_100
_WRITTEN_PIECE = 1 << 17  # must fit Hadoop's buffer, also where it does not shrink
_LARGEST_FRAME = 1 << 30


def suffix_of_codec(codec: str) -> str | None:
    """Of a short name such as gzip, or the name of a Hadoop codec's class. None if it is unknown."""
    name = codec.rpartition(".")[2].lower().removesuffix("codec")
    return "" if name in ("none", "uncompressed") else SUFFIXES.get(_OTHER_NAMES.get(name, name))


def _suffix(path: str) -> str:
    return "." + path.rpartition(".")[2].lower()


def is_compressed(path: str) -> bool:
    return _suffix(path) in (*_STREAMED, *_FRAMED, ".deflate")


def raw_chunks(file: files.InputFile, start: int, stop: int, size: int) -> Iterator[bytes]:
    return (file.read_at(offset, min(size, stop - offset)) for offset in range(start, stop, size))


def content(file: files.InputFile, size: int) -> Iterator[bytes]:
    """All of a file, decompressed, in chunks of about that size. Damage raises `OSError`."""
    suffix = _suffix(file.path)
    if suffix in _STREAMED:
        return _streamed(file, _STREAMED[suffix], size)
    if suffix == ".lz4" and file.read_at(0, 4) == _LZ4_FRAME_MARK:
        return _streamed(file, "lz4", size)
    if suffix in _FRAMED:
        return _unframed(file, _FRAMED[suffix], size)
    return _inflated(file, size) if suffix == ".deflate" else raw_chunks(file, 0, file.version.size, size)


def _streamed(file: files.InputFile, codec: str, size: int) -> Iterator[bytes]:
    with pa.CompressedInputStream(file.stream(), codec) as stream:
        yield from iter(lambda: stream.read(size), b"")


def _inflated(file: files.InputFile, size: int) -> Iterator[bytes]:
    inflater = None
    try:
        for data in raw_chunks(file, 0, file.version.size, size):
            while data:
                inflater = zlib.decompressobj() if inflater is None or inflater.eof else inflater
                yield inflater.decompress(data, size)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        if inflater is not None:
            yield inflater.flush()
    except zlib.error as failure:
        raise OSError(str(failure)) from None
    if inflater is not None and not inflater.eof:
        raise OSError("it is cut off")


def _fits(piece: bytes, length: int, codec: str) -> bool:
    """Arrow does not tell if a piece holds less than was asked for."""
    try:
        pa.decompress(piece, length, codec)
    except OSError:
        return False
    return True


def _unframed(file: files.InputFile, codec: str, size: int) -> Iterator[bytes]:
    """A frame is the length of its content, and then compressed pieces, each after its own length."""
    reader = file.stream()

    def exactly(count: int) -> bytes:
        if len(data := reader.read(min(count, file.version.size))) < count:
            raise OSError("it is cut off, or is not in Hadoop's form")
        return data

    pending = bytearray()
    while head := reader.read(4):
        left = int.from_bytes(head + exactly(4 - len(head)))
        while left:
            piece = exactly(int.from_bytes(exactly(4)))
            length = varint_at(piece, 0)[0] if codec == "snappy" else min(left, _HADOOP_LZ4_PIECE)
            if not 0 < length <= left <= _LARGEST_FRAME:
                raise OSError("it is damaged, or is not in Hadoop's form")
            if codec != "snappy" and _fits(piece, length - 1, codec):
                raise OSError("it is damaged, or was written with an unusual buffer size")
            pending += pa.decompress(piece, length, codec, asbytes=True)
            left -= length
            if len(pending) >= size:
                yield bytes(pending)
                pending.clear()
    yield bytes(pending)


class Sink(Protocol):
    def write(self, data: bytes | pa.Buffer) -> object: ...

    def close(self) -> None: ...


class _Deflating:
    def __init__(self, file: pa.NativeFile, is_gzip: bool) -> None:
        self._file, self._deflater = file, zlib.compressobj(wbits=zlib.MAX_WBITS + 16 * is_gzip)

    def write(self, data: bytes | pa.Buffer) -> None:
        self._file.write(self._deflater.compress(data))

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._file.write(self._deflater.flush())


class _Framing:
    def __init__(self, file: pa.NativeFile, codec: str) -> None:
        self._file, self._codec = file, codec

    def write(self, data: bytes | pa.Buffer) -> None:
        for start in range(0, len(data), _WRITTEN_PIECE):
            piece = data[start : start + _WRITTEN_PIECE]
            packed = pa.compress(piece, self._codec, asbytes=True)
            self._file.write(len(piece).to_bytes(4) + len(packed).to_bytes(4) + packed)

    def close(self) -> None:
        self._file.close()


def create_compressed(path: str, suffix: str) -> Sink:
    file = files.create_file(path)
    if suffix in (".gz", ".deflate"):  # Arrow's gzip stream knows only the slowest level
        return _Deflating(file, suffix == ".gz")
    if suffix in _FRAMED:
        return _Framing(file, _FRAMED[suffix])
    return pa.CompressedOutputStream(file, _STREAMED[suffix]) if suffix else file
