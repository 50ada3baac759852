"""The little of Protocol Buffers that ORC's footers need. Numbers are field ids of `orc_proto.proto`."""

from __future__ import annotations

from collections.abc import Iterable

from sparksql.storage.varints import varint, varint_at

_NUMBER, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Message:
    """Bytes that are not a message raise `OSError`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._numbers: dict[int, list[int]] = {}
        self._parts: dict[int, list[bytes]] = {}
        position = 0
        while position < len(data):
            key, position = varint_at(data, position)
            field, kind = divmod(key, 8)
            if kind in _FIXED_SIZES:
                position += _FIXED_SIZES[kind]
                continue
            value, position = varint_at(data, position)
            if kind == _NUMBER:
                self._numbers.setdefault(field, []).append(value)
            elif kind == _BYTES and position + value <= len(data):
                self._parts.setdefault(field, []).append(data[position : (position := position + value)])
            else:
                raise OSError("one of its footers is damaged")

    def has(self, field: int) -> bool:
        return field in self._numbers or field in self._parts

    def number(self, field: int) -> int:
        return self._numbers.get(field, [0])[-1]

    def numbers(self, field: int) -> list[int]:
        found, packed, position = list(self._numbers.get(field, ())), b"".join(self._parts.get(field, ())), 0
        while position < len(packed):
            value, position = varint_at(packed, position)
            found.append(value)
        return found

    def parts(self, field: int) -> list[bytes]:
        return self._parts.get(field, [])

    def text(self, field: int) -> str:
        return self._parts.get(field, [b""])[-1].decode(errors="replace")

    def messages(self, field: int) -> list[Message]:
        return list(map(Message, self.parts(field)))

    def pairs(self, field: int) -> dict[str, str]:
        return {pair.text(1): pair.text(2) for pair in self.messages(field)}


def encoded(fields: Iterable[tuple[int, int | bytes]]) -> bytes:
    """Appended to a message, its fields replace those that stand once and add to those that repeat."""
    return b"".join(
        varint(field << 3 | _NUMBER) + varint(value)
        if isinstance(value, int)
        else varint(field << 3 | _BYTES) + varint(len(value)) + value
        for field, value in fields
    )
