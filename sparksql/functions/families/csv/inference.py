"""The types that the columns of CSV records suggest.

With careful options a column stays text where its type would change a value: 007, 1d, 12:30, or an integer that the
column's doubles cannot hold.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, is_true, is_valid, numbers, only_where
from sparksql.functions.families.casts.per_value import convert_each
from sparksql.functions.families.casts.spellings import read_decimal
from sparksql.functions.families.csv.tokens import Records
from sparksql.functions.families.csv.values import quick_columns, read_texts
from sparksql.functions.families.records.bytes import has_any_byte
from sparksql.functions.families.records.inference import decimal_type, merged
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import has_pattern, matches

if TYPE_CHECKING:
    from sparksql.functions.compiled.csv_columns import UsualColumn

_FIRST_ROWS = 4
_LEAST_LONG = 10**15
_INTEGERS: dict[t.DataType, t.DataType] = {t.INT: t.DecimalType(10, 0), t.LONG: t.DecimalType(20, 0)}
_WHOLE, _WITH_EXPONENT = r"^[+-]?\d+\.?$", r"^[\d.+-]+[eE][+-]?\d+$"
_PADDED = r"^\s*[+-]?0\d"
_NOT_QUITE_A_DOUBLE = r"[\d.][dDfF]\s*$|^\s*[+-]?0[xX]|^\s*[+-]?\d{39,}\s*$|[eE][+-]?0*([3-9]\d\d|[1-9]\d{3,})\s*$"
_LONG_INTEGER = r"^\s*[+-]?\d{16,}\.?\s*$"
_WITH_A_DAY = r"^\s*[+-]?\d{4,}-\d\d?-\d"


class Guess(NamedTuple):
    """What the values of a column that were seen so far allow."""

    data_type: t.DataType = t.NULL
    has_long_integers: bool = False  # of which a double may lose digits

    def settled(self, options: FormatOptions) -> t.DataType:
        is_lossy = options.is_careful and self.has_long_integers and self.data_type == t.DOUBLE
        return t.STRING if is_lossy or self.data_type == t.NULL else self.data_type


def combined(left: Guess, right: Guess, options: FormatOptions) -> Guess:
    sides = {left.data_type, right.data_type}
    if sides == {t.INT, t.LONG}:
        data_type: t.DataType = t.LONG
    elif any(isinstance(side, t.DecimalType) for side in sides):
        data_type = merged(*[_INTEGERS.get(side.data_type, side.data_type) for side in (left, right)])
    elif t.DATE in sides and len(sides - {t.NULL}) == 2 and options.get("dateFormat") not in (None, "yyyy-MM-dd"):
        data_type = t.STRING
    else:
        data_type = merged(left.data_type, right.data_type)
    return Guess(data_type, left.has_long_integers or right.has_long_integers)


def _has_no_scale(text: str) -> bool:
    return (number := read_decimal(text)) is not None and number.as_tuple().exponent == 0


class Guesser:
    def __init__(self, options: FormatOptions, timestamp: t.DataType) -> None:
        """`timestamp` is the session's default kind."""
        self._options, self._timestamp = options, timestamp
        self._prefers_date = options.flag("preferDate", True)
        self._combined = functools.partial(combined, options=options)

    def of_records(self, records: Records, so_far: Sequence[Guess]) -> list[Guess]:
        """The guesses, widened for these records. Most columns of text show it in their first rows."""
        first = records.select(slice(_FIRST_ROWS))
        guesses = [self.of_texts(first.column(n), g) if g.data_type == t.NULL else g for n, g in enumerate(so_far)]
        types = {place: t.LONG if g.data_type == t.NULL else g.data_type for place, g in enumerate(guesses)}
        types = {place: data_type for place, data_type in types.items() if data_type != t.STRING}
        has_patterns = any(has_pattern(kind, self._options) for kind in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ))
        usual = {
            place: kind for place, kind in types.items() if not (has_patterns and isinstance(kind, t.DatetimeType))
        }
        quick = quick_columns(records, usual, self._options)
        for place, data_type in types.items():
            rest = records
            if (column := quick.get(place)) is not None:
                guesses[place] = self._combined(guesses[place], self._of_usual(column, data_type))
                if not (unusual := column.unusual).any():
                    continue
                rest = records.select(unusual)
            if records.rows > _FIRST_ROWS or so_far[place].data_type != t.NULL:
                guesses[place] = self.of_texts(rest.column(place), guesses[place])
        return guesses

    def _of_usual(self, column: UsualColumn, data_type: t.DataType) -> Guess:
        if (shape := column.shapes.max()) < 0:
            return Guess()
        if isinstance(data_type, t.DatetimeType):
            return Guess([t.DATE if self._prefers_date else self._timestamp, self._timestamp, t.TIMESTAMP][shape])
        low, high = int(column.values.min()), int(column.values.max())
        is_long = max(-low, high) >= _LEAST_LONG and (np.abs(column.values[column.shapes == 0]) >= _LEAST_LONG).any()
        return Guess(t.DOUBLE if shape else t.INT if low >= -(2**31) and high < 2**31 else t.LONG, bool(is_long))

    def of_texts(self, texts: pa.Array, guess: Guess) -> Guess:
        texts = texts.filter(from_numpy(is_valid(texts) & (numbers(pc.binary_length(texts)) > 0)))
        for found in self._guesses(texts, guess.data_type) if len(texts) and guess.data_type != t.STRING else ():
            if (guess := self._combined(guess, found)).data_type == t.STRING:
                break
        return guess

    def _guesses(self, texts: pa.Array, so_far: t.DataType) -> Iterator[Guess]:
        """Each text counts for the first type that reads it. As in Spark, those before `so_far` are not tried."""
        order = [t.INT, t.LONG, t.DecimalType(38, 0), t.DOUBLE, t.DATE, self._timestamp, t.TIMESTAMP, t.BOOLEAN]
        first = order.index(so_far) if so_far in order else 0
        may_be_numbers = first <= order.index(t.DOUBLE)
        if self._options.is_careful and may_be_numbers and self._has_padded_number(texts):
            yield Guess(t.STRING)
        for data_type in dict.fromkeys(order[first:]):
            fits = self._fits(texts, data_type)
            if fits.any():
                yield self._guess(texts.filter(from_numpy(fits)), data_type)
                if not len(texts := texts.filter(from_numpy(~fits))):
                    return
        yield Guess(t.STRING)

    def _has_padded_number(self, texts: pa.Array) -> bool:
        padded = texts.filter(from_numpy(matches(texts, _PADDED)))
        return bool(len(padded)) and read_texts(padded, t.DOUBLE, self._options).null_count < len(padded)

    def _fits(self, texts: pa.Array, data_type: t.DataType) -> Mask:
        options, allowed = self._options, np.ones(len(texts), np.bool_)
        if isinstance(data_type, t.DecimalType):
            has_no_scale = convert_each(
                only_where(texts, matches(texts, _WITH_EXPONENT)), t.STRING, t.BOOLEAN, _has_no_scale
            )
            allowed = matches(texts, _WHOLE) | is_true(has_no_scale)
        elif data_type == t.DOUBLE and options.is_careful:
            if (has_any_byte(texts, b"dDfFxXeE") | (numbers(pc.binary_length(texts)) > 38)).any():
                allowed = ~matches(texts, _NOT_QUITE_A_DOUBLE)
        elif data_type == t.DATE:
            is_date = has_pattern(t.DATE, options) or matches(texts, r"^\d{4}-\d\d-\d\d$")
            allowed &= is_date & self._prefers_date
        elif isinstance(data_type, t.DatetimeType) and options.is_careful and not has_pattern(data_type, options):
            allowed = matches(texts, _WITH_A_DAY)
        if allowed.any():
            chosen = texts if allowed.all() else texts.filter(from_numpy(allowed))
            allowed[allowed.copy()] = is_valid(read_texts(chosen, data_type, options))
        return allowed

    def _guess(self, texts: pa.Array, data_type: t.DataType) -> Guess:
        if isinstance(data_type, t.DecimalType):
            data_type = decimal_type(pc.max(pc.abs(read_texts(texts, data_type, self._options))).as_py())
        is_long = isinstance(data_type, t.NumericType) and matches(texts, _LONG_INTEGER).any()
        return Guess(data_type, bool(is_long))
