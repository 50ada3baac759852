"""The fields of CSV records as values of their types."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, is_valid, only_where, scalar_of, spread
from sparksql.functions.families.csv.tokens import Records
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import has_pattern, matches, read_values

if TYPE_CHECKING:
    from sparksql.functions.compiled.csv_columns import UsualColumn

LEAST_COMPILED_BYTES = 1 << 19
_NON_NUMBERS = (("nanValue", "NaN", math.nan), ("positiveInf", "Inf", math.inf), ("negativeInf", "-Inf", -math.inf))
_WITH_SOUND_COMMAS = r"^([^,]*|[+-]?\d{1,3}(,\d\d)*(,\d\d\d)+([^\d,][^,]*)?)$"


def non_number_words(options: FormatOptions) -> list[str]:
    return [options.text(name, default) for name, default, _ in _NON_NUMBERS]


def read_texts(texts: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array:
    """NULL where a text is not a value of the type."""
    if isinstance(data_type, t.DecimalType) and options.is_careful:  # Spark reads 1,5 as 15
        texts = only_where(texts, matches(texts, _WITH_SOUND_COMMAS))
    values = read_values(texts, data_type, options)
    for name, default, value in _NON_NUMBERS if isinstance(data_type, t.FLOATING_TYPES) else ():
        if options.get(name) is not None or values.null_count > texts.null_count:
            is_word = pc.equal(texts, scalar_of(options.text(name, default), t.STRING))
            values = pc.if_else(is_word, scalar_of(value, data_type), values)
    return values


def usual_column(records: Records, place: int, options: FormatOptions) -> UsualColumn | None:
    """None where machine code cannot help, or would not repay its loading."""
    if len(records.data) < LEAST_COMPILED_BYTES or not records.rows or records.counts.min() <= place:
        return None
    if any(word.lstrip("-")[:1].isdigit() for word in non_number_words(options)):
        return None
    from sparksql.functions.compiled.csv_columns import UsualColumn

    return UsualColumn.of(records, place)


def read_column(records: Records, place: int, data_type: t.DataType, options: FormatOptions) -> tuple[pa.Array, Mask]:
    """A plain array, and the rows whose field is not of the type. Those are NULL."""
    column = None if has_pattern(data_type, options) else usual_column(records, place, options)
    found = column.values(data_type, options.zone) if column else None
    if found is None:
        return _read_exactly(records, place, data_type, options)
    values, left = found
    if not left.any():
        return values, left
    rest, is_bad = _read_exactly(records.select(left), place, data_type, options)
    malformed = np.zeros(records.rows, np.bool_)
    malformed[left] = is_bad
    return pc.if_else(from_numpy(left), spread(rest, left), values), malformed


def _read_exactly(records: Records, place: int, data_type: t.DataType, options: FormatOptions) -> tuple[pa.Array, Mask]:
    texts = records.column(place)
    values = texts if isinstance(data_type, t.StringType) else read_texts(texts, data_type, options)
    return values, is_valid(texts) & ~is_valid(values)
