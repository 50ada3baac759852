"""The quick way through many CSV records, by machine code. It tells which rows it leaves to the exact way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, plain, room_for
from sparksql.columnar.values import Mask, Numbers, from_numbers, only_where
from sparksql.columnar.zones import instant_micros
from sparksql.functions.compiled import csv as compiled
from sparksql.functions.families.casts.spellings import DAY_MICROS
from sparksql.functions.families.csv.syntax import Breaks, Syntax
from sparksql.functions.families.records.bytes import has_any_byte

if TYPE_CHECKING:
    from sparksql.functions.families.csv.tokens import Records

_EXACT_IN_DOUBLE = 1 << 53
_POWERS = 10 ** np.arange(compiled.MOST_DIGITS + 1)
_TIME_TYPES = (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ)


def regular_fields(syntax: Syntax, values: Numbers) -> tuple[Numbers, Numbers] | None:
    """The edges of fields, and the first field of each record and of what follows the last. It needs 64 bytes."""
    edges, firsts = room_for(len(values) + 1, np.int32), room_for(len(values) + 1, np.int32)
    characters = syntax.separator + syntax.line_ends[:1] + syntax.line_ends[-1:] + syntax.quote + syntax.escape
    table = np.array([*characters, syntax.allows_doubled_quotes, syntax.breaks is not Breaks.NEVER], np.uint8)
    count = compiled.cut_csv(values.ctypes.data, len(values), table.ctypes.data, edges.ctypes.data, firsts.ctypes.data)
    return None if count == compiled.IRREGULAR else (edges[: firsts[count] + 1], firsts[: count + 1])


def _kind(data_type: t.DataType, syntax: Syntax) -> int | None:
    dialect = syntax.dialect
    if data_type == t.STRING:
        return None if dialect.leading or dialect.trailing or dialect.null or syntax.stand_ins else compiled.BOUNDS
    if isinstance(data_type, t.DecimalType):
        return compiled.NUMBERS if data_type.scale <= compiled.MOST_DIGITS else None
    if isinstance(data_type, t.IntegralType) or data_type == t.DOUBLE:
        return compiled.NUMBERS
    return compiled.TIMES if data_type in _TIME_TYPES else None


def usual_columns(records: Records, types: Mapping[int, t.DataType]) -> Iterator[tuple[int, UsualColumn]]:
    """By place, those of the columns whose types it can read."""
    syntax, rows = records.syntax, records.rows
    wanted = [(place, kind) for place in types if (kind := _kind(types[place], syntax)) is not None]
    if not wanted:
        return
    arrays = [np.ascontiguousarray(array, np.int32) for array in (records.edges, records.firsts, records.counts)]
    least_quoted = 3 if syntax.dialect.null or syntax.dialect.empty else 2
    table = np.array([rows, len(wanted), *[a.ctypes.data for a in arrays], ord(syntax.quote), least_quoted], np.int64)
    columns = np.array(wanted, np.int64)
    values, shapes = (room_for(rows * len(wanted), dtype).reshape(-1, rows) for dtype in (np.int64, np.int8))
    compiled.read_csv_columns(*[array.ctypes.data for array in (records.values, table, columns, values, shapes)])
    for number, (place, _) in enumerate(wanted):
        yield place, UsualColumn(records, values[number], shapes[number])


class UsualColumn(NamedTuple):
    records: Records
    values: Numbers
    shapes: Numbers

    @property
    def unusual(self) -> Mask:
        return self.shapes == compiled.UNUSUAL

    def array(self, data_type: t.DataType, zone: str) -> tuple[pa.Array, Mask]:
        """A plain array, and the rows that are left."""
        if data_type == t.STRING:
            return self._strings()
        values, shapes = self.values, self.shapes
        if data_type == t.DATE:
            is_read = shapes == compiled.DATE
        elif data_type in _TIME_TYPES:
            values = np.where(shapes == compiled.DATE, values * DAY_MICROS, values)
            is_read, is_utc = shapes >= 0, shapes == compiled.UTC_TIME
            if data_type == t.TIMESTAMP:
                values = np.where(is_utc, values, instant_micros(values, zone))
            else:
                is_read &= ~is_utc
        elif isinstance(data_type, t.IntegralType):
            is_read = (shapes == 0) & _within(values, (1 << data_type.bits - 1) - 1)
        elif isinstance(data_type, t.DecimalType):
            factors = _powers(data_type.scale - shapes.clip(0))
            fits = np.abs(values) < _POWERS[min(data_type.precision, compiled.MOST_DIGITS)] // factors
            is_read = (shapes >= 0) & (shapes <= data_type.scale) & fits
            unscaled = from_numbers(values * factors * is_read, pa.int64(), is_read)
            return plain(unscaled, data_type), ~is_read & (shapes != compiled.EMPTY)
        else:  # one division of two exact doubles rounds rightly
            is_read = (shapes >= 0) & (shapes != compiled.LONG_FRACTION) & _within(values, _EXACT_IN_DOUBLE)
            values = values / _powers(shapes)
        if values is self.values and arrow_type(data_type).byte_width == values.itemsize:
            values = values.copy()  # or it would keep all columns alive
        return from_numbers(values, arrow_type(data_type), is_read), ~is_read & (shapes != compiled.EMPTY)

    def _strings(self) -> tuple[pa.Array, Mask]:
        records, rows = self.records, self.records.rows
        size = int(self.values.view(np.int32)[1::2].sum())
        offsets, data = pa.allocate_buffer(4 * (rows + 1)), pa.allocate_buffer(size + compiled.SHORT_COPY)
        text, bounds = records.values.ctypes.data, self.values.ctypes.data
        compiled.copy_csv_fields(text, len(records.data), bounds, rows, offsets.address, data.address)
        texts = pa.Array.from_buffers(pa.string(), rows, [None, offsets, data])
        left = has_any_byte(texts, records.syntax.specials if records.has_quotes else b"")
        return only_where(texts, self.shapes != compiled.EMPTY), left


def _within(values: Numbers, size: int) -> Mask | bool:
    return bool(-size <= values.min() and values.max() <= size) or np.abs(values) <= size


def _powers(exponents: Numbers) -> Numbers:
    """Of ten. One stands for all, if they are equal."""
    return _POWERS.take(exponents[:1] if exponents.min() == exponents.max() else exponents, mode="clip")
