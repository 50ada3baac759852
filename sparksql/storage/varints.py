"""Integers of varying length, seven bits to a byte, as Thrift, Protocol Buffers, Avro and Snappy write them."""

from __future__ import annotations

_MOST_BYTES = 10


def varint_at(data: bytes, position: int) -> tuple[int, int]:
    """The unsigned value, and the position after it."""
    value = shift = 0
    for byte in data[position : position + _MOST_BYTES]:
        position += 1
        if byte < 0x80:
            return value | byte << shift, position
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    raise OSError("it is damaged or cut off")


def varint(value: int) -> bytes:
    parts = bytearray()
    while value >= 0x80:
        parts.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*parts, value])


def signed(zigzag: int) -> int:
    return zigzag >> 1 ^ -(zigzag & 1)
