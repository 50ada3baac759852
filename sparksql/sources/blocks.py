"""What ORC and Avro share: integers of varying length, and compressed blocks that do not state their full size."""

from __future__ import annotations

import zlib

import pyarrow as pa

_MOST_VARINT_BYTES = 10
_MOST_SNAPPY_RATIO = 32


def varint_at(data: bytes, position: int) -> tuple[int, int]:
    """The unsigned value, and the position after it."""
    value = 0
    for place, byte in enumerate(data[position : position + _MOST_VARINT_BYTES]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, position + place + 1
    raise OSError("it is damaged or cut off")


def varint(value: int) -> bytes:
    parts = bytearray()
    while value >= 0x80:
        parts.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*parts, value])


def signed(zigzag: int) -> int:
    return zigzag >> 1 ^ -(zigzag & 1)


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
