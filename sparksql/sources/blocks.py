"""The compressed blocks of ORC and Avro, which do not state their full size."""

from __future__ import annotations

import zlib

import pyarrow as pa

from sparksql.storage.varints import varint_at

_MOST_SNAPPY_RATIO = 32


def decompressed(data: bytes, codec: str) -> bytes:
    """`codec` is deflate, snappy, lz4_raw, or one that Arrow streams."""
    if codec == "deflate":
        try:
            return zlib.decompress(data, wbits=-zlib.MAX_WBITS)
        except zlib.error as failure:
            raise OSError(f"a compressed block is damaged ({failure})") from None
    if codec not in ("snappy", "lz4_raw"):
        return pa.CompressedInputStream(pa.BufferReader(data), codec).read()
    size = varint_at(data, 0)[0] if codec == "snappy" else _lz4_size(data)
    if codec == "snappy" and size > _MOST_SNAPPY_RATIO * len(data):
        raise OSError("a compressed block is damaged")
    return pa.decompress(data, size, codec, asbytes=True)


def _lz4_size(data: bytes) -> int:
    """The sum of the lengths of the literals and the matches."""

    def length(first: int, position: int) -> tuple[int, int]:
        goes_on = first == 15
        while goes_on and position < len(data):
            first, goes_on, position = first + data[position], data[position] == 255, position + 1
        return first, position

    size = position = 0
    while position < len(data):
        token = data[position]
        literals, position = length(token >> 4, position + 1)
        size, position = size + literals, position + literals
        if position < len(data):
            match, position = length(token & 15, position + 2)
            size += match + 4
    return size
