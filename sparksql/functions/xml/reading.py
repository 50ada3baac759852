"""XML elements as values of a given type. A value that does not fit is NULL, and makes its record malformed."""

from __future__ import annotations

import binascii
import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import (
    Mask,
    Numbers,
    from_fields,
    from_internal_values,
    from_list_parts,
    internal_values,
    is_valid,
    numbers,
    only_where,
)
from sparksql.errors import unsupported
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import finished_records, read_values, without_corrupt_column
from sparksql.functions.vectors import offsets_of, per_row, pick
from sparksql.functions.xml.elements import Conventions, Item, Members, element_of

_FROM_STYLE: dict[str, Callable[[str], bytes]] = {
    "HEX_DISCRETE": lambda text: bytes.fromhex(text.removeprefix("[").removesuffix("]")),
    "HEX": bytes.fromhex,
    "BASE64": lambda text: binascii.a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True),
    "BASIC": lambda text: bytes([int(part) % 256 for part in text.strip("[]").split(",") if part]),
    "UTF-8": str.encode,
}


class Misfit(NamedTuple):
    record: int
    text: str
    column: str
    data_type: t.DataType


def check_readable(data_type: t.DataType) -> None:
    for part in t.parts_of(data_type):
        is_nested_array = isinstance(part, t.ArrayType) and isinstance(part.elementType, t.ArrayType)
        has_odd_keys = isinstance(part, t.MapType) and part.keyType != t.STRING
        if is_nested_array or has_odd_keys or isinstance(part, t.AnsiIntervalType | t.OpaqueType):
            raise unsupported(f"reading XML as {part.sql}")


class Reader:
    """Reads some records, and notes the malformed ones and the first misfit of each column.

    If `is_strict`, a repeated element is a misfit unless it is read as an array.
    """

    def __init__(self, conventions: Conventions, records: Sequence[Item | None], is_strict: bool = False) -> None:
        self._conventions, self._records, self._is_strict = conventions, records, is_strict
        self.malformed: Mask = np.array([record is None for record in records], np.bool_)
        self.misfits: list[Misfit] = []

    def columns(self, wanted: t.StructType, schema: t.StructType) -> list[pa.Array]:
        """Some fields of the schema."""
        return self._fields(self._records, np.arange(len(self._records)), wanted, schema, "")

    def _fields(
        self, items: Sequence[Item | None], owners: Numbers, wanted: t.StructType, whole: t.StructType, prefix: str
    ) -> list[pa.Array]:
        """`owners` has the record of each item."""
        conventions = self._conventions
        found = {
            conventions.folded(name): part
            for name, part in conventions.members(items, conventions.ignores_case).items()
        }
        if (wildcard := conventions.options.text("wildcardColName", "xs_any")) in wanted.names:
            known = set(map(conventions.folded, whole.names))
            others = [pair for name, part in found.items() if name not in known for pair in zip(*part)]
            others = sorted([pair for pair in others if not isinstance(pair[1], str)], key=lambda pair: pair[0])
            found[conventions.folded(wildcard)] = Members([row for row, _ in others], [item for _, item in others])
        return [
            self._field(found.get(conventions.folded(field.name)), owners, field.dataType, prefix + field.name)
            for field in wanted
        ]

    def _field(self, members: Members | None, owners: Numbers, data_type: t.DataType, name: str) -> pa.Array:
        """Unless they make an array, the last member in a row counts."""
        if members is None:
            return pa.nulls(len(owners), arrow_type(data_type))
        rows = np.array(members.rows, np.int64)
        counts = np.bincount(rows, minlength=len(owners))
        offsets = offsets_of(counts)
        if isinstance(data_type, t.ArrayType):
            elements = self._values(members.items, owners[rows], data_type.elementType, name)
            return from_list_parts(offsets, [elements], counts > 0, arrow_type(data_type))
        if self._is_strict and (counts > 1).any():
            self._note(counts > 1, owners, f"<{name}> more than once", name, data_type)
        return pick(self._values(members.items, owners[rows], data_type, name), offsets[1:] - 1, counts > 0)

    def _values(self, items: Sequence[Item], owners: Numbers, data_type: t.DataType, name: str) -> pa.Array:
        present = np.ones(len(items), np.bool_)
        if isinstance(data_type, t.StructType):
            return from_fields(
                self._fields(items, owners, data_type, data_type, f"{name}."), present, arrow_type(data_type)
            )
        if isinstance(data_type, t.MapType):
            return self._maps(items, owners, data_type, name)
        texts = self._conventions.texts(items)
        if data_type == t.STRING:
            return texts
        if data_type != t.BINARY:
            texts = only_where(texts, numbers(pc.binary_length(texts)) > 0)
        values = self._atoms(texts, data_type)
        if data_type != t.NULL and (lost := is_valid(texts) & ~is_valid(values)).any():
            self._note(lost, owners, repr(texts[int(lost.argmax())].as_py()), name, data_type)
        return values

    def _note(self, lost: Mask, owners: Numbers, text: str, name: str, data_type: t.DataType) -> None:
        self.malformed[owners[lost]] = True
        self.misfits.append(Misfit(int(owners[lost.argmax()]), text, name, data_type))

    def _maps(self, items: Sequence[Item], owners: Numbers, data_type: t.MapType, name: str) -> pa.Array:
        entries = [
            (row, key, part.items)
            for row, item in enumerate(items)
            for key, part in self._conventions.members([item], False).items()
        ]
        rows = np.array([row for row, _, _ in entries], np.int64)
        members = Members(
            [n for n, entry in enumerate(entries) for _ in entry[2]], [i for entry in entries for i in entry[2]]
        )
        keys = from_internal_values([key for _, key, _ in entries], t.STRING)
        values = self._field(members if entries else None, owners[rows], data_type.valueType, name)
        offsets = offsets_of(np.bincount(rows, minlength=len(items)))
        return from_list_parts(offsets, [keys, values], np.ones(len(items), np.bool_), arrow_type(data_type))

    def _atoms(self, texts: pa.Array, data_type: t.DataType) -> pa.Array:
        options = self._conventions.options

        def from_style(text: str) -> bytes | None:
            with contextlib.suppress(ValueError):
                return _FROM_STYLE[options.binary_style](text)
            return None

        if data_type == t.BINARY:
            return per_row(from_style, t.BINARY, texts)
        for digit, word in (("0", "false"), ("1", "true")) if data_type == t.BOOLEAN else ():
            texts = pc.replace_substring_regex(texts, f"^{digit}$", word)
        return read_values(texts, data_type, options)


def parsed(strings: pa.Array, data_type: t.StructType, options: FormatOptions, ignores_case: bool) -> pa.Array:
    """As `from_xml` reads them."""
    reader = Reader(
        Conventions(options, ignores_case), [element_of(text or "") for text in internal_values(strings, t.STRING)]
    )
    fields = reader.columns(without_corrupt_column(data_type, options), data_type)
    return finished_records(strings, fields, reader.malformed & is_valid(strings), data_type, options)
