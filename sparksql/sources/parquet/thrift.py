"""The little of Parquet's Thrift encoding that Arrow does not expose. Numbers are field ids of `parquet.thrift`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from sparksql.storage.varints import signed, varint_at

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_STOP = b"\0"

_FILE_SCHEMA = 2
_PHYSICAL_TYPE, _REPETITION, _NAME, _CHILD_COUNT, _CONVERTED_TYPE, _SCALE, _PRECISION = 1, 3, 4, 5, 6, 7, 8
_LOGICAL_TYPE, _VARIANT = 10, 16
_PHYSICAL_INTEGERS, _REPEATED, _DECIMAL = (1, 2), 2, 5
_PAGE_BYTES, _DICTIONARY_HEADER, _DICTIONARY_ENTRIES = 2, 7, 1
# Field 5, the key-value metadata, as an empty list. Of two fields with one id, Thrift keeps the later.
_NO_KEY_VALUES = bytes([_LIST, 5 << 1, _STRUCT])


class _Reader:
    """Reads the compact protocol. Bytes that are not Thrift raise `IndexError`, `OSError` or `ValueError`."""

    def __init__(self, data: bytes) -> None:
        self._data, self.position = data, 0

    def _byte(self) -> int:
        self.position += 1
        return self._data[self.position - 1]

    def _unsigned(self) -> int:
        value, self.position = varint_at(self._data, self.position)
        return value

    def fields(self) -> Iterator[tuple[int, int]]:
        """The id and kind of each field of a struct. The caller reads the value."""
        field = 0
        while header := self._byte():
            field = field + (header >> 4) if header >> 4 else signed(self._unsigned())
            yield field, header & 15

    def list_header(self) -> tuple[int, int]:
        header = self._byte()
        return self._unsigned() if header >> 4 == 15 else header >> 4, header & 15

    def value(self, kind: int) -> Any:
        if kind in (_I16, _I32, _I64):
            return signed(self._unsigned())
        if kind == _STRUCT:
            return {field: self.value(inner) for field, inner in self.fields()}
        if kind in (_BYTE, _DOUBLE, _BINARY):
            size = self._unsigned() if kind == _BINARY else 1 if kind == _BYTE else 8
            self.position += size
            return self._data[self.position - size : self.position]
        if kind in (_TRUE, _FALSE):
            return kind == _TRUE
        raise ValueError(f"unexpected Thrift type {kind}")


class Simplified(NamedTuple):
    footer: bytes
    decimals: dict[int, tuple[int, int]]  # the precision and scale of those that come as integers, by position
    variant_leaves: set[int]  # those that hold the metadata of a variant


def simplified_footer(footer: bytes) -> Simplified:
    """A footer changed so that Arrow decodes columns into the forms that operators take.

    Without the stored Arrow schema, strings come out plain whatever form their writer held them in. Without its
    annotation, a top-level decimal that is stored as an integer comes out as one, and is not widened to 128 bits.
    """
    reader, parts, copied = _Reader(footer), [], 0
    for field, kind in reader.fields():
        if field == _FILE_SCHEMA:
            break
        reader.value(kind)
    count, _ = reader.list_header()
    reader.value(_STRUCT)  # the root
    decimals, position = {}, -1
    nested = 0  # elements yet to come that lie inside a column
    variant_leaves, leaf, is_in_variant = set(), 0, False
    for _ in range(count - 1):
        element, ends = {}, {}
        for field, kind in reader.fields():
            element[field], ends[field] = reader.value(kind), reader.position
        position += not nested
        is_integer = element.get(_PHYSICAL_TYPE) in _PHYSICAL_INTEGERS and element.get(_REPETITION) != _REPEATED
        if is_integer and not nested and element.get(_CONVERTED_TYPE) == _DECIMAL and _PRECISION in element:
            decimals[position] = element[_PRECISION], element.get(_SCALE, 0)
            parts += [footer[copied : ends[_NAME]], _STOP]
            copied = reader.position
        nested = max(0, nested - 1) + element.get(_CHILD_COUNT, 0)
        is_in_variant |= _VARIANT in element.get(_LOGICAL_TYPE, ())
        if is_in_variant and element.get(_NAME) == b"metadata" and _PHYSICAL_TYPE in element:
            variant_leaves.add(leaf)
            is_in_variant = False
        leaf += not element.get(_CHILD_COUNT)
    return Simplified(b"".join([*parts, footer[copied:-1], _NO_KEY_VALUES, _STOP]), decimals, variant_leaves)


class DictionaryPage(NamedTuple):
    entries: int
    size: int


def dictionary_page(header: bytes) -> DictionaryPage | None:
    """What the page that starts with these bytes holds, if it is a dictionary."""
    try:
        page = _Reader(header).value(_STRUCT)
        return DictionaryPage(int(page[_DICTIONARY_HEADER][_DICTIONARY_ENTRIES]), int(page[_PAGE_BYTES]))
    except (LookupError, OSError, ValueError, TypeError):
        return None
