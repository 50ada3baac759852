"""Turns columns into the smallest of the encodings that `sparksql.columnar.arrays` lists."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import INTEGER_OF_WIDTH, arrow_type, plain
from sparksql.columnar.values import Mask, Numbers, from_numbers, is_valid, numbers

INTEGER_LIKE = (t.IntegralType, t.DecimalType, t.DatetimeType, t.AnsiIntervalType)

_MOST_ENTRIES = 1 << 17
_LEAST_ROWS_PER_ENTRY = 4
_TELLING_ROWS = 1 << 10  # a smaller batch says nothing about the rest of its column


def integer_values(array: pa.Array) -> Numbers | None:
    """The internal values that are not NULL, or None for decimals that need more than 64 bits."""
    valid = is_valid(array) if array.null_count else None
    values = _words(array, valid)
    return values if values is None or valid is None else values[valid]


def _words(array: pa.Array, valid: Mask | None) -> Numbers | None:
    if not pa.types.is_decimal(array.type):
        return numbers(array)
    words = np.frombuffer(array.buffers()[1], np.int64, 2 * len(array), 16 * array.offset)
    is_wide = words[1::2] != words[::2] >> 63
    return None if (is_wide if valid is None else is_wide & valid).any() else words[::2]


def _width_for(low: int, high: int) -> int:
    return next(width for width in INTEGER_OF_WIDTH if -(1 << width - 1) <= low and high < 1 << width - 1)


def _own_copy(array: pa.Array) -> pa.Array:
    """A slice would keep all of its parent in memory. A copy also drops a bitmap that marks no NULL."""
    is_idle_bitmap = not array.null_count and array.buffers()[0] is not None
    is_slice = array.offset or array.get_total_buffer_size() > array.nbytes + 1024
    return pa.concat_arrays([array]) if is_slice or is_idle_bitmap else array


class ColumnEncoder:
    """Encodes the batches of one column. An encoding only ever widens, since each one needs its own generated code.

    Threads may share it: they can disagree for a moment about the encoding, but each result holds its values.
    """

    def __init__(self, data_type: t.DataType) -> None:
        self._data_type, self._plain = data_type, arrow_type(data_type)
        self._width = 8  # bits of a value, or of a dictionary index
        self._is_coded: bool | None = None

    def encode(self, array: pa.Array) -> pa.Array:
        """Takes a plain or encoded array with at least one row."""
        if isinstance(self._data_type, INTEGER_LIKE):
            return self._narrowed(array)
        if isinstance(self._data_type, t.BYTES_TYPES) and self._is_coded is not False:
            return self._coded(array)
        return self._uncoded(array)

    def _widen(self, needed: int) -> int:
        width = self._width = max(self._width, needed)
        return width

    def _narrowed(self, array: pa.Array) -> pa.Array:
        valid = is_valid(array) if array.null_count else None
        values = _words(array, valid)
        if values is not None and valid is not None:
            values = values * valid
        width = self._widen(128 if values is None else _width_for(int(values.min()), int(values.max())))
        if values is None or width >= self._plain.bit_width:
            return _own_copy(plain(array, self._data_type))
        return from_numbers(values.astype(f"i{width // 8}"), INTEGER_OF_WIDTH[width], valid)

    def _uncoded(self, array: pa.Array) -> pa.Array:
        if isinstance(self._data_type, t.BYTES_TYPES) and array.type != self._plain:
            large = pa.large_string() if isinstance(self._data_type, t.StringType) else pa.large_binary()
            is_coded = pa.types.is_dictionary(array.type)
            array = array.dictionary.cast(large).take(array.indices) if is_coded else _own_copy(array)
            return _own_copy(array.cast(self._plain) if array.get_total_buffer_size() < 1 << 31 else array)
        return _own_copy(array)

    def _coded(self, array: pa.Array) -> pa.Array:
        coded = array if pa.types.is_dictionary(array.type) else pc.dictionary_encode(self._uncoded(array))
        valid = is_valid(coded.indices) if coded.null_count else None
        entries, codes = _without_unused(coded.dictionary, numbers(coded.indices), valid)
        rows = len(array)
        if self._is_coded and rows < _TELLING_ROWS:
            is_worth_it = True
        else:
            is_worth_it = len(entries) <= min(_MOST_ENTRIES, rows // (2 if self._is_coded else _LEAST_ROWS_PER_ENTRY))
        if rows >= _TELLING_ROWS and self._is_coded is not False:
            self._is_coded = is_worth_it
        if not is_worth_it or not len(entries) or entries.type != self._plain:
            return self._uncoded(array)
        width = self._widen(_width_for(0, len(entries) - 1))
        indices = from_numbers(codes.astype(f"i{width // 8}"), INTEGER_OF_WIDTH[width], valid)
        return pa.DictionaryArray.from_arrays(indices, _own_copy(entries), safe=False)


def _without_unused(entries: pa.Array, codes: Numbers, valid: Mask | None) -> tuple[pa.Array, Any]:
    """After a filter, a dictionary holds entries that no row has. They would spoil the bounds of the batch."""
    used = np.zeros(len(entries), np.bool_)
    used[codes if valid is None else codes[valid]] = True
    if valid is not None:
        codes = codes * valid
    if used.all():
        return entries, codes
    return entries.take(from_numbers(np.flatnonzero(used), pa.int64())), np.maximum(np.cumsum(used) - 1, 0)[codes]
