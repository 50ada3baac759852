"""One variant, between its bytes and a tree of Python values.

A tree is a dict, a list, None, a bool, an int, a Decimal, a float, a str, bytes or a `Tagged`. A value starts with a
byte whose low two bits give its basic type. Objects name their keys by their place in the metadata.
"""

from __future__ import annotations

import decimal
import itertools
import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

from sparksql.columnar.values import EXACT
from sparksql.errors import PySparkException, error, unsupported

Tree: TypeAlias = Any

PRIMITIVE, SHORT_TEXT, OBJECT, ARRAY = range(4)
LONGEST_SHORT_TEXT = 63
MOST_LEVELS = 200
MOST_BYTES = 128 << 20
VERSION = 1
NO_KEYS = bytes([VERSION, 0, 0])


class Kind(IntEnum):
    """The numbers of the primitive types, and two of our own for the others."""

    NULL = 0
    TRUE = 1
    FALSE = 2
    INT8 = 3
    INT16 = 4
    INT32 = 5
    INT64 = 6
    DOUBLE = 7
    DECIMAL4 = 8
    DECIMAL8 = 9
    DECIMAL16 = 10
    DATE = 11
    TIMESTAMP = 12
    TIMESTAMP_NTZ = 13
    FLOAT = 14
    BINARY = 15
    TEXT = 16
    UUID = 20
    OBJECT = 64
    ARRAY = 65


INTEGER_WIDTHS = {Kind.INT8: 1, Kind.INT16: 2, Kind.INT32: 4, Kind.INT64: 8}
DECIMAL_DIGITS = {Kind.DECIMAL4: 9, Kind.DECIMAL8: 18, Kind.DECIMAL16: 38}
_LAYOUTS = {
    Kind.DATE: "<i",
    Kind.TIMESTAMP: "<q",
    Kind.TIMESTAMP_NTZ: "<q",
    Kind.FLOAT: "<f",
    Kind.DOUBLE: "<d",
    Kind.UUID: "16s",
}
# The bytes after the first. A decimal's are its scale and then its digits.
WIDTHS: dict[Any, int] = {
    **dict.fromkeys((Kind.NULL, Kind.TRUE, Kind.FALSE), 0),
    **INTEGER_WIDTHS,
    **{kind: 1 + width for kind, width in zip(DECIMAL_DIGITS, (4, 8, 16))},
    **{kind: struct.calcsize(layout) for kind, layout in _LAYOUTS.items()},
}


class Tagged(NamedTuple):
    """A date, timestamp, float or UUID, in internal form."""

    kind: Kind
    value: Any


def too_deep() -> PySparkException:
    return unsupported(f"variants nested more than {MOST_LEVELS} levels deep")


def too_large() -> PySparkException:
    return error("VARIANT_SIZE_LIMIT", limit=f"{MOST_BYTES >> 20} MiB")


def key_order(key: str) -> bytes:
    """Spark sorts and searches an object's keys as Java compares strings."""
    return key.encode("utf-16be", "surrogatepass")


def encode(tree: Tree) -> tuple[bytes, bytes]:
    """The value and the metadata."""
    ids: dict[str, int] = {}
    value = _encoded(tree, ids, 0)
    if len(value) > MOST_BYTES:
        raise too_large()
    keys = [key.encode(errors="surrogateescape") for key in ids]
    offsets = list(itertools.accumulate(map(len, keys), initial=0))
    width = _width_for(max(offsets[-1], len(keys)))
    return value, bytes([VERSION | (width - 1) << 6]) + _packed([len(keys), *offsets], width) + b"".join(keys)


def _width_for(number: int) -> int:
    return max(1, (number.bit_length() + 7) // 8)


def _packed(numbers: Sequence[int], width: int) -> bytes:
    return bytes(numbers) if width == 1 else b"".join([number.to_bytes(width, "little") for number in numbers])


def _encoded(tree: Tree, ids: dict[str, int], level: int) -> bytes:
    if not isinstance(tree, dict | list):
        return _primitive(tree)
    if level >= MOST_LEVELS:
        raise too_deep()
    parts = []
    for item in tree:
        if isinstance(tree, dict):
            ids.setdefault(item, len(ids))
        parts.append(_encoded(tree[item] if isinstance(tree, dict) else item, ids, level + 1))
    *starts, size = itertools.accumulate(map(len, parts), initial=0)
    is_large, width, keys = len(parts) > 0xFF, _width_for(size), b""
    if isinstance(tree, dict):
        fields = sorted(zip(tree, starts), key=lambda field: key_order(field[0]))
        numbers, starts = [ids[key] for key, _ in fields], [start for _, start in fields]
        id_width = _width_for(max(numbers, default=0))
        head, keys = is_large << 6 | (id_width - 1) << 4 | OBJECT, _packed(numbers, id_width)
    else:
        head = is_large << 4 | ARRAY
    count = _packed([len(parts)], 4 if is_large else 1)
    return b"".join([bytes([head | (width - 1) << 2]), count, keys, _packed([*starts, size], width), *parts])


def _primitive(value: Tree) -> bytes:
    if isinstance(value, str):
        raw = value.encode(errors="surrogateescape")
        if len(raw) <= LONGEST_SHORT_TEXT:
            return bytes([len(raw) << 2 | SHORT_TEXT]) + raw
        kind, body = Kind.TEXT, _packed([len(raw)], 4) + raw
    elif value is None or isinstance(value, bool):
        kind, body = Kind.NULL if value is None else Kind.TRUE if value else Kind.FALSE, b""
    elif isinstance(value, int):
        kind = next(kind for kind, width in INTEGER_WIDTHS.items() if max(value, ~value).bit_length() < 8 * width)
        body = value.to_bytes(WIDTHS[kind], "little", signed=True)
    elif isinstance(value, decimal.Decimal):
        scale = -int(value.as_tuple().exponent)
        digits = int(EXACT.scaleb(value, scale))
        kind = next(kind for kind, most in DECIMAL_DIGITS.items() if scale <= most and abs(digits) < 10**most)
        body = bytes([scale]) + digits.to_bytes(WIDTHS[kind] - 1, "little", signed=True)
    elif isinstance(value, bytes):
        kind, body = Kind.BINARY, _packed([len(value)], 4) + value
    else:
        kind, number = value if isinstance(value, Tagged) else (Kind.DOUBLE, value)
        body = struct.pack(_LAYOUTS[kind], number)
    return bytes([kind << 2]) + body


def decode(value: bytes, metadata: bytes) -> Tree:
    """The reverse of `encode`. Damaged bytes raise MALFORMED_VARIANT."""
    if not metadata or metadata[0] & 0xF != VERSION:
        raise error("MALFORMED_VARIANT")
    return _Decoder(value, metadata).tree(0, 0)


def _cut(data: bytes, start: int, size: int) -> bytes:
    if size < 0 or start + size > len(data):
        raise error("MALFORMED_VARIANT")
    return data[start : start + size]


def _unpacked(data: bytes, start: int, count: int, width: int) -> Sequence[int]:
    raw = _cut(data, start, count * width)
    return raw if width == 1 else [int.from_bytes(raw[at : at + width], "little") for at in range(0, len(raw), width)]


class _Decoder:
    def __init__(self, value: bytes, metadata: bytes) -> None:
        self._value, self._metadata = value, metadata
        self._key_width = (metadata[0] >> 6) + 1
        (self._key_count,) = _unpacked(metadata, 1, 1, self._key_width)
        self._parts_left = len(value)  # damaged offsets could name the same bytes again and again

    def _key(self, number: int) -> str:
        width = self._key_width
        if number >= self._key_count:
            raise error("MALFORMED_VARIANT")
        start, stop = _unpacked(self._metadata, 1 + (number + 1) * width, 2, width)
        return _cut(self._metadata, 1 + (self._key_count + 2) * width + start, stop - start).decode(errors="replace")

    def tree(self, at: int, level: int) -> Tree:
        data = self._value
        self._parts_left -= 1
        if at >= len(data) or self._parts_left < 0:
            raise error("MALFORMED_VARIANT")
        basic, info = data[at] & 3, data[at] >> 2
        if basic == SHORT_TEXT:
            return _cut(data, at + 1, info).decode(errors="surrogateescape")
        if basic == PRIMITIVE:
            return self._primitive(info, at + 1)
        if level >= MOST_LEVELS:
            raise too_deep()
        count_width = 4 if info & (0x10 if basic == OBJECT else 4) else 1
        id_width, width = (info >> 2 & 3) + 1 if basic == OBJECT else 0, (info & 3) + 1
        (count,) = _unpacked(data, at + 1, 1, count_width)
        ids = at + 1 + count_width
        body = ids + count * id_width + (count + 1) * width
        parts = [self.tree(body + start, level + 1) for start in _unpacked(data, ids + count * id_width, count, width)]
        return parts if basic == ARRAY else dict(zip(map(self._key, _unpacked(data, ids, count, id_width)), parts))

    def _primitive(self, kind: int, at: int) -> Tree:
        if kind <= Kind.FALSE:
            return (None, True, False)[kind]
        if kind in (Kind.BINARY, Kind.TEXT):
            raw = _cut(self._value, at + 4, _unpacked(self._value, at, 1, 4)[0])
            return raw if kind == Kind.BINARY else raw.decode(errors="surrogateescape")
        if kind not in WIDTHS:
            raise error("UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT", kind=kind)
        raw = _cut(self._value, at, WIDTHS[kind])
        if kind in INTEGER_WIDTHS:
            return int.from_bytes(raw, "little", signed=True)
        if kind in DECIMAL_DIGITS:
            digits, most = int.from_bytes(raw[1:], "little", signed=True), DECIMAL_DIGITS[Kind(kind)]
            if raw[0] > most or abs(digits) >= 10**most:
                raise error("MALFORMED_VARIANT")
            return EXACT.scaleb(digits, -raw[0])
        (number,) = struct.unpack(_LAYOUTS[Kind(kind)], raw)
        return number if kind == Kind.DOUBLE else Tagged(Kind(kind), number)
