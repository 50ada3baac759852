"""The quick way through a column of many records, by machine code. It tells which rows it leaves to the exact way."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, plain
from sparksql.columnar.values import Mask, Numbers, from_numbers, only_where
from sparksql.columnar.zones import instant_micros
from sparksql.functions.compiled import csv as compiled
from sparksql.functions.families.casts.spellings import DAY_MICROS
from sparksql.functions.families.records.bytes import has_any_byte

if TYPE_CHECKING:
    from sparksql.functions.families.csv.tokens import Records

EXACT_IN_DOUBLE = 1 << 53
_POWERS = 10 ** np.arange(compiled.MOST_DIGITS + 1)
_MAY_BE_READ = re.compile(r"-?\d")


class UsualColumn:
    """Every record must have the field."""

    def __init__(self, records: Records, place: int) -> None:
        self._records, self._rows = records, records.rows
        self._data, firsts = records.values.ctypes.data, np.ascontiguousarray(records.firsts, np.int64)
        self._bounds = np.empty((2, self._rows), np.int32)
        self._starts, self._stops = (side.ctypes.data for side in self._bounds)
        quote = ord(records.syntax.quote)
        compiled.find_csv_column(
            self._data, records.edges.ctypes.data, firsts.ctypes.data, self._rows, place, quote, self._starts
        )

    @classmethod
    def of(cls, records: Records, place: int) -> UsualColumn | None:
        dialect = records.syntax.dialect
        is_plain = not (dialect.quote + dialect.escape + dialect.second_escape).strip("\"'\\`~^|\0")
        return cls(records, place) if is_plain and not _MAY_BE_READ.match(dialect.null) else None

    def _read(self, helper: Callable[..., int]) -> tuple[Numbers, Numbers]:
        values, shapes = np.empty(self._rows, np.int64), np.empty(self._rows, np.int8)
        helper(self._data, self._starts, self._stops, self._rows, values.ctypes.data, shapes.ctypes.data)
        return values, shapes

    def numbers(self) -> tuple[Numbers, Numbers]:
        """Digits and shapes."""
        return self._read(compiled.read_csv_numbers)

    def times(self) -> tuple[Numbers, Numbers]:
        """Microseconds and shapes."""
        return self._read(compiled.read_csv_times)

    def values(self, data_type: t.DataType, zone: str) -> tuple[pa.Array, Mask] | None:
        """A plain array, and the rows that are left. None for a type that it cannot read."""
        if data_type == t.STRING:
            return self._strings()
        if data_type in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ):
            values, shapes = self.times()
            is_read = shapes == compiled.DATE if data_type == t.DATE else shapes >= 0
            if data_type == t.DATE:
                values //= DAY_MICROS
            elif data_type == t.TIMESTAMP_NTZ:
                is_read &= shapes != compiled.UTC_TIME
            else:
                values = np.where(shapes == compiled.UTC_TIME, values, instant_micros(values, zone))
        elif isinstance(data_type, t.IntegralType):
            values, shapes = self.numbers()
            is_read = (shapes == 0) & (np.abs(values) <= (1 << data_type.bits - 1) - 1)
        elif data_type == t.DOUBLE:
            digits, shapes = self.numbers()
            # One division of two exact doubles rounds rightly.
            values, is_read = digits / _powers(shapes), (shapes >= 0) & (np.abs(digits) <= EXACT_IN_DOUBLE)
        elif isinstance(data_type, t.DecimalType) and data_type.scale <= compiled.MOST_DIGITS:
            digits, shapes = self.numbers()
            factors = _powers(data_type.scale - shapes.clip(0))
            fits = np.abs(digits) < _POWERS[min(data_type.precision, compiled.MOST_DIGITS)] // factors
            is_read = (shapes >= 0) & (shapes <= data_type.scale) & fits
            unscaled = from_numbers(digits * factors * is_read, pa.int64(), is_read)
            return plain(unscaled, data_type), ~is_read & (shapes != compiled.EMPTY)
        else:
            return None
        return from_numbers(values, arrow_type(data_type), is_read), ~is_read & (shapes != compiled.EMPTY)

    def _strings(self) -> tuple[pa.Array, Mask] | None:
        records, syntax = self._records, self._records.syntax
        dialect = syntax.dialect
        if dialect.leading or dialect.trailing or dialect.null or syntax.stand_ins:
            return None
        lengths = self._bounds[1] - self._bounds[0]
        offsets, data = np.empty(self._rows + 1, np.int32), pa.allocate_buffer(int(lengths.sum()) + compiled.SHORT_COPY)
        compiled.copy_csv_fields(
            self._data, len(records.data), self._starts, self._stops, self._rows, offsets.ctypes.data, data.address
        )
        texts = pa.Array.from_buffers(pa.string(), self._rows, [None, pa.py_buffer(offsets), data])
        left = has_any_byte(texts, syntax.specials if records.has_quotes else b"")
        return only_where(texts, lengths > 0), left


def _powers(exponents: Numbers) -> Numbers:
    """Of ten. One stands for all, if they are equal."""
    low, high = exponents.min(), exponents.max()
    return _POWERS.take(exponents[:1] if low == high else exponents, mode="clip")
