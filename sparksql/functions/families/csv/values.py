"""The fields of CSV records as values of their types."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, is_valid, only_where, scalar_of, spread
from sparksql.functions.families.csv.tokens import Records, is_large
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import has_pattern, matches, read_values

if TYPE_CHECKING:
    from sparksql.functions.compiled.csv_columns import UsualColumn

_MAY_BE_USUAL, _IN_USUAL_VALUES = re.compile(r"-?\d"), "0123456789-.:TZ "
_NON_NUMBERS = (("nanValue", "NaN", math.nan), ("positiveInf", "Inf", math.inf), ("negativeInf", "-Inf", -math.inf))
_WITH_SOUND_COMMAS = r"^([^,]*|[+-]?\d{1,3}(,\d\d)*(,\d\d\d)+([^\d,][^,]*)?)$"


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


def quick_columns(records: Records, types: Mapping[int, t.DataType], options: FormatOptions) -> dict[int, UsualColumn]:
    """By place, the columns that machine code can help with. None if it would not repay its loading."""
    if not is_large(records.data) or not records.rows:
        return {}
    dialect = records.syntax.dialect
    words = [dialect.null, *[options.text(name, default) for name, default, _ in _NON_NUMBERS]]
    characters = dialect.quote + dialect.escape + dialect.second_escape
    if any(map(_MAY_BE_USUAL.match, words)) or not set(characters).isdisjoint(_IN_USUAL_VALUES):
        return {}
    from sparksql.functions.compiled.csv_columns import usual_columns

    return dict(
        usual_columns(records, {place: kind for place, kind in types.items() if not has_pattern(kind, options)})
    )


def read_columns(
    records: Records, types: Mapping[int, t.DataType], options: FormatOptions
) -> dict[int, tuple[pa.Array, Mask]]:
    """By place, a plain array and the rows whose field is not of the type. Those are NULL."""
    quick = quick_columns(records, types, options)
    return {place: _read(records, place, kind, options, quick.get(place)) for place, kind in types.items()}


def _read(
    records: Records, place: int, data_type: t.DataType, options: FormatOptions, column: UsualColumn | None
) -> tuple[pa.Array, Mask]:
    if column is None:
        return _read_exactly(records, place, data_type, options)
    values, left = column.array(data_type, options.zone)
    if not left.any():
        return values, left
    if 2 * np.count_nonzero(left) > len(left):
        return _read_exactly(records, place, data_type, options)
    rest, is_bad = _read_exactly(records.select(left), place, data_type, options)
    malformed = np.zeros(records.rows, np.bool_)
    malformed[left] = is_bad
    return pc.if_else(from_numpy(left), spread(rest, left), values), malformed


def _read_exactly(records: Records, place: int, data_type: t.DataType, options: FormatOptions) -> tuple[pa.Array, Mask]:
    texts = records.column(place)
    values = texts if isinstance(data_type, t.StringType) else read_texts(texts, data_type, options)
    return values, is_valid(texts) & ~is_valid(values)
