"""Results in the protocol's form: a schema, and pages of columns.

Thrift's codec would want a Python object for each value. Its lists are simple, so Arrow and NumPy write them instead.
"""

from __future__ import annotations

import struct
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from thrift.Thrift import TType

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import concat_batches
from sparksql.columnar.values import Mask, Numbers, is_true, is_valid, numbers, scalar_of
from sparksql.core.codecs import ARROW
from sparksql.server import messages as m
from sparksql.server.channel import STOP, encoded, field_header
from sparksql.server.hive_text import hive_text
from sparksql.server.results import PAGE_BYTES, Result

Parts: TypeAlias = list[bytes | memoryview]

_ENCODED_ROWS = 1 << 15  # at once, however small the pages are, since each Arrow call has a price
_NO_COLUMNS = t.StructType([t.StructField("Result", t.STRING)])  # what Spark describes for a command


class _Form(NamedTuple):
    """How a column travels: as which member of the protocol's union, and as a list of what."""

    member: int
    element: int
    dtype: str | None = None


_TEXT, _DOUBLE = _Form(7, TType.STRING), _Form(6, TType.DOUBLE, ">f8")

# The protocol's id of each type, and its form.
_TYPES: dict[type[t.DataType], tuple[int, _Form]] = {
    t.BooleanType: (0, _Form(1, TType.BOOL, "i1")),
    t.ByteType: (1, _Form(2, TType.BYTE, "i1")),
    t.ShortType: (2, _Form(3, TType.I16, ">i2")),
    t.IntegerType: (3, _Form(4, TType.I32, ">i4")),
    t.LongType: (4, _Form(5, TType.I64, ">i8")),
    t.FloatType: (5, _DOUBLE),
    t.DoubleType: (6, _DOUBLE),
    t.StringType: (7, _TEXT),
    t.TimestampType: (8, _TEXT),
    t.TimestampNTZType: (8, _TEXT),
    t.BinaryType: (9, _Form(8, TType.STRING)),
    t.ArrayType: (10, _TEXT),
    t.MapType: (11, _TEXT),
    t.StructType: (12, _TEXT),
    t.DecimalType: (15, _TEXT),
    t.NullType: (16, _TEXT),
    t.DateType: (17, _TEXT),
    t.YearMonthIntervalType: (20, _TEXT),
    t.DayTimeIntervalType: (21, _TEXT),
}


def _wire_type(data_type: t.DataType) -> tuple[int, _Form]:
    return _TYPES.get(type(data_type), _TYPES[t.StringType])


def describe(result: Result, as_arrow: bool) -> m.Schema:
    columns = []
    for position, field in enumerate(result.schema if as_arrow or result.data_types else _NO_COLUMNS):
        data_type, qualifiers = field.dataType, {}
        if isinstance(data_type, t.DecimalType):
            qualifiers = {"precision": m.Qualifier(data_type.precision), "scale": m.Qualifier(data_type.scale)}
        if as_arrow:
            qualifiers[m.SPARK_TYPE] = m.Qualifier(text=field.json())
            qualifiers[m.TIME_ZONE] = m.Qualifier(text=result.time_zone)
        primitive = m.PrimitiveType(_wire_type(data_type)[0], m.Qualifiers(qualifiers))
        columns.append(m.ColumnDescription(m.encodable(field.name), m.TypeEntries([m.TypeEntry(primitive)]), position))
    return m.Schema(columns)


class _Column(NamedTuple):
    """The bytes of a list's elements, one after the other."""

    data: memoryview
    ends: Numbers | int  # each element's, after a leading zero; or the width of all
    nulls: Mask | None

    def cut(self, start: int, stop: int) -> memoryview:
        if isinstance(self.ends, int):
            return self.data[start * self.ends : stop * self.ends]
        return self.data[self.ends[start] : self.ends[stop]]


def _encode(array: pa.Array, data_type: t.DataType, zone: str) -> _Column:
    dtype, nulls = _wire_type(data_type)[1].dtype, ~is_valid(array) if array.null_count else None
    if dtype is not None:
        if data_type == t.FLOAT:  # Spark sends the double with the same digits: 1.1, not 1.100000023841858
            array = array.cast(pa.string()).cast(pa.float64())
        values: Any = (is_true(array) if data_type == t.BOOLEAN else numbers(array)).astype(dtype)
        if nulls is not None:
            values[nulls] = 0  # what lies under a NULL may be left from other data
        return _Column(memoryview(values.view(np.uint8)), values.itemsize, nulls)
    nothing = scalar_of(b"", t.BINARY)
    values = array if data_type == t.BINARY else hive_text(array, data_type, zone).view(pa.binary())
    values = values if nulls is None else pc.coalesce(values, nothing)
    lengths = pa.py_buffer(numbers(pc.binary_length(values)).astype(">i4").view(np.uint8))
    edges = pa.py_buffer(np.arange(0, 4 * len(values) + 1, 4, dtype=np.int32))
    prefixes = pa.Array.from_buffers(pa.binary(), len(values), [None, edges, lengths])
    _, ends, data = pc.binary_join_element_wise(prefixes, values, nothing).buffers()
    return _Column(memoryview(data), np.frombuffer(ends, np.int32, len(values) + 1), nulls)


class _Span(NamedTuple):
    """Some rows of encoded columns."""

    columns: list[_Column]
    start: int
    stop: int


def _column_parts(form: _Form, place: int, spans: list[_Span], rows: int) -> Parts:
    pieces = [(columns[place], start, stop) for columns, start, stop in spans]
    bitmap = b""
    if any(column.nulls is not None for column, _, _ in pieces):
        masks = [np.zeros(b - a, np.bool_) if column.nulls is None else column.nulls[a:b] for column, a, b in pieces]
        bitmap = np.packbits(np.concatenate(masks), bitorder="little").tobytes()
    return [
        struct.pack(">bhbhbi", TType.STRUCT, form.member, TType.LIST, 1, form.element, rows),
        *[column.cut(start, stop) for column, start, stop in pieces],
        struct.pack(">bhi", TType.STRING, 2, len(bitmap)) + bitmap + STOP + STOP,
    ]


def _fetched(start: int, has_more: bool, forms: list[_Form], spans: list[_Span], arrow: Parts | None = None) -> Parts:
    """The bytes of a `Fetched` message."""
    rows = sum(span.stop - span.start for span in spans)
    parts: Parts = [
        _SUCCESS + struct.pack(">bh?bh", TType.BOOL, 2, has_more, TType.STRUCT, 3),
        struct.pack(">bhqbhbi", TType.I64, 1, start, TType.LIST, 2, TType.STRUCT, 0),
        struct.pack(">bhbi", TType.LIST, 3, TType.STRUCT, len(forms)),
    ]
    for place, form in enumerate(forms):
        parts += _column_parts(form, place, spans, rows)
    return [*parts, *(arrow or ()), STOP + STOP]


_SUCCESS = field_header(TType.STRUCT, 1) + encoded(m.OK)
EMPTY_LOG = _fetched(0, False, [_TEXT], [])


class Pager:
    """A client's position in a result."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._forms = [_wire_type(data_type)[1] for data_type in result.data_types] or [_TEXT]
        self._encoded = _Span([], 0, 0)  # its bounds count from the result's first row
        self._page_start = self.position = 0

    def page(self, orientation: int, most_rows: int, as_arrow: bool) -> Parts:
        """Up to `most_rows` rows, and fewer if they are wide. Only a page past the end is empty."""
        if orientation == m.Orientation.FIRST:
            self.position = 0
        elif orientation == m.Orientation.PRIOR:
            self.position = max(0, self._page_start - most_rows)
        self._page_start = self.position
        end = min(self.position + most_rows, self._result.rows)
        return self._arrow_page(end) if as_arrow else self._hive_page(end)

    def _hive_page(self, end: int) -> Parts:
        result, spans, size = self._result, [], 0
        while self.position < end and size < PAGE_BYTES:
            if not self._encoded.start <= self.position < self._encoded.stop:
                batch = result.read(self.position, max(end - self.position, _ENCODED_ROWS))
                columns = [_encode(*pair, result.time_zone) for pair in zip(batch.columns, result.data_types)]
                self._encoded = _Span(columns, self.position, self.position + batch.num_rows)
            columns, first, last = self._encoded
            span = _Span(columns, self.position - first, min(end, last) - first)
            spans.append(span)
            size += sum(len(column.cut(span.start, span.stop)) for column in columns)
            self.position = first + span.stop
        if self.position == result.rows:
            self._encoded = _Span([], 0, 0)
        return _fetched(self._page_start, self.position < result.rows, self._forms, spans)

    def _arrow_page(self, end: int) -> Parts:
        batches, size = [], 0
        while self.position < end and size < PAGE_BYTES:
            batches.append(self._result.read(self.position, end - self.position))
            self.position, size = self.position + batches[-1].num_rows, size + batches[-1].nbytes
        parts: Parts = []
        if batches:
            data = ARROW.encode(concat_batches(batches, self._result.data_types))
            parts = [struct.pack(">bhi", TType.STRING, 4, len(data)), memoryview(data)]
        return _fetched(self._page_start, self.position < self._result.rows, [], [], parts)
