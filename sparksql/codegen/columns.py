"""How a loop reads Arrow columns. Code is specialised on each column's `Layout`; its addresses come in the frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.codegen.datum import Datum, Span, any_flag, exact, null_of, register_of
from sparksql.codegen.elements import Run
from sparksql.codegen.frame import Stage
from sparksql.codegen.ir import BOOL, I8, I32, I64, Value, integer

# Stands in for a missing buffer, so that reading row 0 of an empty column is safe.
_ZEROS = pa.py_buffer(bytes(64))
_OFFSET_BITS = {pa.string().id: 32, pa.binary().id: 32, pa.large_string().id: 64, pa.large_binary().id: 64}
_DICTIONARY, _NULL = pa.dictionary(pa.int8(), pa.string()).id, pa.null().id
_STRUCT, _LISTS = pa.struct([]).id, (pa.list_(pa.int8()).id, pa.map_(pa.int8(), pa.int8()).id)


class Layout(NamedTuple):
    bits: int  # of a value or an offset; 1 for a struct, and 0 for the NULL type
    code_bits: int  # of a dictionary's index; 0 without a dictionary
    nullable: bool
    children: tuple[Layout, ...] = ()  # of a struct's fields, or of the elements

    def nullable_like(self, earlier: Layout | None) -> Layout:
        """Nullable in each part where the earlier layout is, and everywhere for None."""
        if not self.children and (self.nullable or not (earlier is None or earlier.nullable)):
            return self
        olds: Sequence[Layout | None] = [None] * len(self.children) if earlier is None else earlier.children
        children = tuple(map(Layout.nullable_like, self.children, olds)) or self.children
        return self._replace(nullable=self.nullable or earlier is None or earlier.nullable, children=children)


def field_at(array: pa.Array, path: Sequence[int]) -> pa.Array:
    """A field of a field of a struct, which is NULL where any of them is. Its values are not copied."""
    for position in path:
        array = pc.struct_field(array, [position]) if array.null_count else array.field(position)
    return array


def describe(array: pa.Array, name: str, slots: dict[str, int]) -> Layout:
    """Puts the addresses of the column and its children in `slots`. They are good for as long as the array lives."""
    kind, buffers = array.type, array.buffers()
    if kind.id == _NULL:
        return Layout(0, 0, True)
    nullable = array.null_count > 0
    slots[f"{name}.offset"] = array.offset if len(array) else 0
    slots[f"{name}.valid"] = buffers[0].address if nullable else 0
    if kind.id == _STRUCT:
        places = range(kind.num_fields)
        return Layout(1, 0, nullable, tuple([describe(array.field(n), f"{name}/{n}", slots) for n in places]))
    if kind.id in _LISTS:
        slots[name] = _start(array, buffers[1], 32)
        return Layout(32, 0, nullable, (describe(array.values, f"{name}/0", slots),))
    code_bits = 0
    if kind.id == _DICTIONARY:
        code_bits = kind.index_type.bit_width
        slots[f"{name}.codes"] = _start(array, buffers[1], code_bits)
        array = array.dictionary
        kind, buffers = array.type, array.buffers()
        slots[f"{name}.entries"] = len(array)
    bits = _OFFSET_BITS.get(kind.id)
    if bits is None:
        bits = kind.bit_width
    else:
        slots[f"{name}.bytes"] = (buffers[2] or _ZEROS).address
    slots[name] = _start(array, buffers[1], bits)
    return Layout(bits, code_bits, nullable)


def _start(array: pa.Array, buffer: pa.Buffer, bits: int) -> int:
    return buffer.address + array.offset * (bits // 8) if len(array) else _ZEROS.address


def _valid_bits(stage: Stage, name: str, first: Value, last: Value | None = None) -> Value:
    """From the row `first` on, up to `last`, which is at most 8 later."""
    # A nullable layout also serves arrays with no bitmap: they read a fixed word instead.
    bitmap, offset = stage.slot(f"{name}.valid"), stage.slot(f"{name}.offset")
    with stage.at_entry():
        has_bitmap = bitmap.ne(0)
        bytes_, mask = has_bitmap.choose(bitmap, stage.slot("ones")).pointer(I8), has_bitmap.choose(-1, 0)
    bit = (first + offset) & mask
    word = bytes_[bit >> 3].to(I64, signed=False)
    if last is not None:
        word |= bytes_[((last + offset) & mask) >> 3].to(I64) << 8
    return word >> (bit & 7)


class Neighbours:
    """A few rows that follow each other, and so share one read of each validity bitmap."""

    COUNT = 8

    def __init__(self, stage: Stage, first: Value) -> None:
        self._stage, self._first, self._words = stage, first, dict[str, Value]()

    def reader(self, name: str, layout: Layout, place: int) -> ColumnReader:
        """The first call for a column must be in code that all later ones follow."""
        null = None
        if layout.nullable and layout.bits:
            if name not in self._words:
                self._words[name] = _valid_bits(self._stage, name, self._first, self._first + (self.COUNT - 1))
            null, layout = (self._words[name] & 1 << place).eq(0), layout._replace(nullable=False)
        return ColumnReader(self._stage, name, layout, self._first + place, null)


class _Stored(NamedTuple):
    """The array that a nested value is a row of."""

    stage: Stage
    name: str
    layout: Layout

    def _child(self, position: int, row: Value, absent: Value | None) -> ColumnReader:
        return ColumnReader(self.stage, f"{self.name}/{position}", self.layout.children[position], row, absent)

    def field(self, struct: Datum, position: int, data_type: t.DataType) -> Datum:
        return self._child(position, struct.value, struct.null).datum(data_type)

    def elements(self, collection: Datum, data_type: t.DataType) -> Run:
        offsets = self.stage.array(self.name, I32) + collection.value
        start = offsets[0].to(I64)

        def read(place: Value, absent: Value | None) -> Datum:
            row = start + place if absent is None else absent.choose(0, start + place)
            return self._child(0, row, absent).datum(data_type)

        return Run(offsets[1].to(I64) - start, read)


class ColumnReader:
    """Reads one row of one column. `absent` marks the rows that an outer join found no match for."""

    def __init__(self, stage: Stage, name: str, layout: Layout, row: Value, absent: Value | None) -> None:
        self._stage, self.name, self.layout, self._row = stage, name, layout, row
        self.null = absent
        if layout.nullable and layout.bits:
            self.null = any_flag(absent, ~_valid_bits(stage, name, row).to(BOOL))

    def code(self, if_null: Value | int = 0) -> Value:
        """The index into the dictionary."""
        code = self._stage.array(f"{self.name}.codes", integer(self.layout.code_bits))[self._row].to(I64)
        return code if self.null is None else self.null.choose(if_null, code)

    def prefetch(self) -> None:
        name, bits = (
            (f"{self.name}.codes", self.layout.code_bits) if self.layout.code_bits else (self.name, self.layout.bits)
        )
        (self._stage.array(name, I8) + self._row * (bits // 8)).prefetch()

    def memo_index(self) -> tuple[Value, Value]:
        """A number for each entry and one for NULL, and how many numbers there are."""
        entries = self._stage.slot(f"{self.name}.entries")
        return self.code(if_null=entries), entries + 1

    def datum(self, data_type: t.DataType) -> Datum:
        stage, name, bits = self._stage, self.name, self.layout.bits
        if not bits:
            return null_of(stage, data_type)
        if isinstance(data_type, t.NESTED_TYPES):
            return Datum(data_type, self._row, self.null, parts=_Stored(stage, name, self.layout))
        if isinstance(data_type, t.BYTES_TYPES):
            offsets = stage.array(name, integer(bits)) + (self.code() if self.layout.code_bits else self._row)
            start = offsets[0].to(I64)
            return Datum(data_type, stage.slot(f"{name}.bytes") + start, self.null, length=offsets[1].to(I64) - start)
        if data_type == t.BOOLEAN:
            return Datum(data_type, stage.array(name, I8).bit(self._row + stage.slot(f"{name}.offset")), self.null)
        if isinstance(data_type, t.FLOATING_TYPES):
            return Datum(data_type, stage.array(name, register_of(data_type))[self._row], self.null)
        span = Span.of_type(data_type).clamp(Span.of_bits(bits))
        return exact(data_type, stage.array(name, integer(bits))[self._row], self.null, span)
