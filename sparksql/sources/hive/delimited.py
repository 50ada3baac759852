"""LazySimpleSerDe. Each depth of nesting has its own separator, and nothing is quoted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import (
    Mask,
    Numbers,
    from_fields,
    from_list_parts,
    is_true,
    is_valid,
    list_parts,
    numbers,
    only_where,
    scalar_of,
    spread,
)
from sparksql.functions.families.csv.dialect import Dialect
from sparksql.functions.families.csv.syntax import Syntax
from sparksql.functions.families.csv.tokens import is_large, tokenize
from sparksql.functions.families.csv.values import quick_columns
from sparksql.functions.families.records.bytes import bytes_of, has_any_byte, pieces_of
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import or_else
from sparksql.functions.vectors import offsets_of
from sparksql.sources.hive.properties import DEFAULT_NULL, Properties, malformed
from sparksql.sources.hive.values import from_texts, to_texts, unreadable
from sparksql.sources.text.blocks import Block

if TYPE_CHECKING:
    from sparksql.functions.compiled.csv_columns import UsualColumn

_ESCAPED_BREAKS = {b"n": b"\n", b"r": b"\r"}


class _Spans(NamedTuple):
    """Ranges of a block, in order. One that is not present is empty."""

    starts: Numbers
    stops: Numbers
    present: Mask


class _Split(NamedTuple):
    """Spans with the separators in them."""

    spans: _Spans
    marks: Numbers  # the places of all separators of this kind, and then the end of the block
    firsts: Numbers  # of each span, the first mark in or after it
    counts: Numbers  # and how many parts it has

    def part(self, place: int, takes_rest: bool = False) -> _Spans:
        starts, stops, _ = self.spans
        present = self.counts > place
        if place:
            starts = np.where(present, self.marks.take(self.firsts + (place - 1), mode="clip") + 1, stops)
        if not takes_rest:
            stops = np.minimum(self.marks.take(self.firsts + place, mode="clip"), stops)
        return _Spans(starts, stops, present)

    def all_parts(self) -> tuple[Numbers, _Spans]:
        """With their offsets. An empty span has none."""
        counts = self.counts * (self.spans.stops > self.spans.starts)
        offsets, owners = offsets_of(counts), np.repeat(np.arange(len(counts)), counts)
        places = np.arange(len(owners)) - offsets[owners]
        after = self.firsts[owners] + places
        starts = np.where(places > 0, self.marks[after - 1] + 1, self.spans.starts[owners])
        stops = np.minimum(self.marks[after], self.spans.stops[owners])
        return offsets, _Spans(starts, stops, np.ones(len(owners), np.bool_))


class DelimitedBlock:
    """Only the columns that are asked for are cut out of it."""

    def __init__(self, block: Block, properties: Properties) -> None:
        self._block, self._properties = block, properties
        self._bytes, self._marks = np.frombuffer(block.data, np.uint8), dict[bytes, Numbers]()
        starts, stops = block.line_bounds()
        self._lines, self.rows = _Spans(starts, stops, np.ones(len(starts), np.bool_)), len(starts)
        self._escapes, self._unescaped = np.empty(0, np.int64), block.data
        if properties.escape and properties.escape in block.data:
            self._unescape()

    def _unescape(self) -> None:
        places = np.flatnonzero(self._bytes == ord(self._properties.escape))
        run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
        self._escapes = places[((places - run_starts) % 2 == 0) & ~np.isin(places + 1, self._lines.stops)]
        changed, escaped = self._bytes.copy(), self._escapes + 1
        for letter, line_break in _ESCAPED_BREAKS.items():
            changed[escaped[self._bytes[escaped] == ord(letter)]] = ord(line_break)
        self._unescaped = np.delete(changed, self._escapes).tobytes()

    def _split(self, spans: _Spans, depth: int) -> _Split:
        if (separator := self._properties.separator(depth)) not in self._marks:
            is_mark = self._bytes == ord(separator)
            is_mark[self._escapes + 1] = False
            self._marks[separator] = np.append(np.flatnonzero(is_mark), len(self._bytes))
        marks = self._marks[separator]
        firsts = np.searchsorted(marks, spans.starts)
        return _Split(spans, marks, firsts, (np.searchsorted(marks, spans.stops) - firsts + 1) * spans.present)

    def _without_nulls(self, spans: _Spans) -> _Spans:
        null = self._properties.null.encode()
        rows = np.flatnonzero(spans.stops - spans.starts == len(null))
        for step, byte in enumerate(null):
            rows = rows[self._bytes[spans.starts[rows] + step] == byte]
        if not len(rows):
            return spans
        starts, present = spans.starts.copy(), spans.present.copy()
        starts[rows], present[rows] = spans.stops[rows], False
        return _Spans(starts, spans.stops, present)

    def _refuse(self, spans: _Spans, is_lost: Mask, problem: str) -> None:
        if self._properties.is_strict and is_lost.any():
            raise malformed(self._block, self._block.row_at(spans.starts[is_lost.argmax()]), problem)

    def columns(self, schema: t.StructType, wanted: Sequence[str]) -> list[pa.Array]:
        places = [schema.names.index(name) for name in wanted]
        quick = self._quick_columns({place: schema.fields[place].dataType for place in places})
        part, columns = self._fields(self._lines, len(schema), 0, "the table"), []
        for place in places:
            field = schema.fields[place]
            if place not in quick:
                columns.append(self._values(part(place), field.dataType, 1, field.name))
                continue
            values, left = quick[place].array(field.dataType, self._properties.values.zone)
            if left.any():
                rest = self._values(_Spans(*(side[left] for side in part(place))), field.dataType, 1, field.name)
                values = pc.if_else(from_numpy(left), spread(rest, left), values)
            columns.append(values)
        return columns

    def _quick_columns(self, types: Mapping[int, t.DataType]) -> Mapping[int, UsualColumn]:
        """Lines without escapes are CSV with no quotes, whose usual numbers and times machine code reads."""
        properties, data = self._properties, self._block.data
        kinds = (t.NumericType, t.DatetimeType) if properties.is_strict else t.NumericType
        types = {place: kind for place, kind in types.items() if isinstance(kind, kinds)}
        is_csv = not (len(self._escapes) or properties.last_takes_rest or self._block.separator or b"\r" in data)
        if not (types and is_csv and is_large(data)):
            return {}
        separator = properties.separator(0).decode().replace("\\", "\\\\")
        given = {"sep": separator, "quote": "", "escape": "", "nullvalue": properties.null}
        options = FormatOptions(tuple(given.items()), properties.values.zone, is_careful=True)
        return quick_columns(tokenize(Syntax(Dialect(options, writing=False), b"\n"), data)[0], types, options)

    def _fields(self, spans: _Spans, width: int, depth: int, whole: str) -> Callable[[int], _Spans]:
        """Gives a field by its place."""
        split, takes_rest = self._split(spans, depth), self._properties.last_takes_rest
        if not takes_rest and (split.counts > width).any():
            rest = split.part(width, takes_rest=True)
            is_lost = rest.stops - rest.starts > np.maximum(split.counts - width - 1, 0)
            self._refuse(rest, is_lost, f"has more than the {width} fields of {whole}")
        return lambda place: split.part(place, takes_rest and place == width - 1)

    def _values(self, spans: _Spans, data_type: t.DataType, depth: int, name: str) -> pa.Array:
        if not len(spans.starts):
            return pa.nulls(0, arrow_type(data_type))
        spans = self._without_nulls(spans)
        if isinstance(data_type, t.StructType):
            part = self._fields(spans, len(data_type), depth, f"`{name}`")
            fields = [self._values(part(n), f.dataType, depth + 1, f"{name}.{f.name}") for n, f in enumerate(data_type)]
            return from_fields(fields, spans.present, arrow_type(data_type))
        if isinstance(data_type, t.ArrayType):
            offsets, parts = self._split(spans, depth).all_parts()
            elements = self._values(parts, data_type.elementType, depth + 1, name)
            return from_list_parts(offsets, [elements], spans.present, arrow_type(data_type))
        if isinstance(data_type, t.MapType):
            return self._maps(spans, data_type, depth, name)
        starts, stops = spans.starts, spans.stops
        if len(self._escapes):
            starts, stops = (side - np.searchsorted(self._escapes, side) for side in (starts, stops))
        texts, field = (
            only_where(pieces_of(self._unescaped, starts, stops), spans.present),
            t.StructField(name, data_type),
        )
        return from_texts(texts, field, self._properties, self._block, lambda at: self._block.row_at(spans.starts[at]))

    def _maps(self, spans: _Spans, data_type: t.MapType, depth: int, name: str) -> pa.Array:
        """Hive drops an entry whose key is NULL or has come before."""
        offsets, entries = self._split(spans, depth).all_parts()
        pairs = self._split(entries, depth + 1)
        keys = self._values(pairs.part(0), data_type.keyType, depth + 2, name)
        values = self._values(pairs.part(1, takes_rest=True), data_type.valueType, depth + 2, name)
        if len(keys):
            codes = numbers(pc.dictionary_encode(keys, null_encoding="encode").indices)
            owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            is_kept = np.zeros(len(keys), np.bool_)
            is_kept[np.unique(owners * len(keys) + codes, return_index=True)[1]] = True
            if not (is_kept := is_kept & is_valid(keys)).all():
                self._refuse(
                    entries, ~is_kept & (entries.stops > entries.starts), f"has a NULL or repeated key in `{name}`"
                )
                offsets = offsets_of(is_kept)[offsets]
                keys, values = keys.filter(from_numpy(is_kept)), values.filter(from_numpy(is_kept))
        return from_list_parts(offsets, [keys, values], spans.present, arrow_type(data_type))


def delimited_lines(columns: Sequence[pa.Array], schema: t.StructType, properties: Properties) -> pa.Array:
    texts = [_texts(column, field.dataType, 1, field.name, properties) for column, field in zip(columns, schema)]
    return _joined(texts, 0, properties)


def _joined(texts: Sequence[pa.Array], depth: int, properties: Properties) -> pa.Array:
    return pc.binary_join_element_wise(*texts, scalar_of(properties.separator(depth).decode(), t.STRING))


def _texts(values: pa.Array, data_type: t.DataType, depth: int, name: str, properties: Properties) -> pa.Array:
    """None of them is NULL."""
    if values.null_count == len(values):
        return or_else(pa.nulls(len(values), pa.string()), properties.null)
    valid = is_valid(values)
    if isinstance(data_type, t.StructType):
        fields = [_texts(part, f.dataType, depth + 1, name, properties) for part, f in zip(values.flatten(), data_type)]
        texts = only_where(_joined(fields, depth, properties), valid)
    elif isinstance(data_type, t.ArrayType | t.MapType):
        offsets, elements = list_parts(values)
        if isinstance(data_type, t.ArrayType):
            items = _texts(elements, data_type.elementType, depth + 1, name, properties)
        else:
            sides = zip(elements.flatten(), (data_type.keyType, data_type.valueType))
            items = _joined([_texts(*side, depth + 2, name, properties) for side in sides], depth + 1, properties)
        lists = from_list_parts(offsets, [items], valid, pa.list_(pa.string()))
        texts = pc.binary_join(lists, scalar_of(properties.separator(depth).decode(), t.STRING))
        if properties.is_strict and ((np.diff(offsets) > 0) & (numbers(pc.binary_length(texts)) == 0)).any():
            raise unreadable(name, "is an array whose text is empty", "Choose another format")
    else:
        texts = _escaped(to_texts(values, t.StructField(name, data_type), properties), depth, name, properties)
    is_checked = properties.is_strict and properties.null == DEFAULT_NULL
    if is_checked and is_true(pc.equal(texts, scalar_of(DEFAULT_NULL, t.STRING))).any():
        raise unreadable(name, f"is written as {DEFAULT_NULL}, like a NULL", "Choose another format")
    return or_else(texts, properties.null)


def _escaped(texts: pa.Array, depth: int, name: str, properties: Properties) -> pa.Array:
    escape, data = properties.escape, bytes_of(texts)[1].tobytes()
    spellings = {mark: mark for mark in (escape, *map(properties.separator, range(depth))) if mark}
    spellings |= {line_break: letter for letter, line_break in _ESCAPED_BREAKS.items()}
    for mark, spelling in spellings.items():
        if mark in data and escape:
            texts = pc.replace_substring(texts, mark, escape + spelling)
        elif mark in data and properties.is_strict and (has_any_byte(texts, mark) & is_valid(texts)).any():
            raise unreadable(name, f"holds the separator {mark.decode()!r}", "Give the table ESCAPED BY")
    return texts
