"""Lengths of strings, and the parts of them at given positions."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.strings.text import STRING_OR_BINARY, Text
from sparksql.functions.signature import optional
from sparksql.functions.vectors import integers, present

TO_THE_END = int_literal((1 << 31) - 1)


@primitive("length")
def character_count(col: pa.Array) -> pa.Array:
    return pc.utf8_length(col)


@scalar("octet_length", args={"col": STRING_OR_BINARY}, returns=t.INT, examples={"octet_length('né')": 3})
def octet_length(col: pa.Array) -> pa.Array:
    """The number of bytes."""
    return pc.binary_length(col)


@rewrite(
    "length len char_length character_length",
    args={"col": STRING_OR_BINARY},
    examples={"length('né ')": 3, "length(X'0102')": 2},
)
def length(site: CallSite, col: Expression) -> Expression:
    """The number of characters in a string, or of bytes in a binary value."""
    return (character_count if col.data_type == t.STRING else octet_length).call(site, [col], t.INT)


@scalar(
    "substring substr",
    args={"str": STRING_OR_BINARY, "pos": t.INT, "len": optional(t.INT, TO_THE_END)},
    returns=lambda source, *_: source,
    examples={"substring('harbour', 2, 3)": "arb", "substring('harbour', -3)": "our"},
)
def substring(source: pa.Array, pos: pa.Array, count: pa.Array) -> pa.Array:
    """`len` characters from position `pos`. Positions count from 1, and negative ones from the end."""
    text, position = Text(source), integers(pos)
    offsets, starts = text.characters()
    first, last = offsets[:-1], offsets[1:]
    wanted = np.where(position < 0, last + position, first + np.maximum(position - 1, 0))
    begin = np.clip(wanted, first, last)
    end = np.clip(wanted + integers(count), begin, last)
    if starts is not None:
        begin, end = starts[begin], starts[end]
    return text.ranges(begin, end, present(source, pos, count))
