"""The primitives through which a query groups by numbers in the place of strings."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import concat_columns, plain
from sparksql.functions.entries import primitive


class Numbering:
    """The strings by their number. It is complete before any task reads it."""

    def __init__(self) -> None:
        self.strings = concat_columns([], t.STRING)

    def number(self, strings: pa.Array) -> pa.Array:
        coded = pc.dictionary_encode(pa.concat_arrays([self.strings, plain(strings, t.STRING)]))
        numbers, self.strings = coded.indices[len(self.strings) :], coded.dictionary
        return numbers

    def __repr__(self) -> str:
        return "numbering"


@primitive("number_of")
def number_of(strings: pa.Array, *, numbering: Numbering) -> pa.Array:
    return numbering.number(strings)


@primitive("string_of")
def string_of(numbers: pa.Array, *, numbering: Numbering) -> pa.Array:
    if len(numbers) >= len(numbering.strings) > 0:
        return pa.DictionaryArray.from_arrays(numbers, numbering.strings, safe=False)
    return numbering.strings.take(numbers)
