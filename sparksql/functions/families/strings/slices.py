"""Lengths of strings, and the parts of them at given positions."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_numbers, scalar_of
from sparksql.functions.arguments import types_differ
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.strings.text import STRING_OR_BINARY, Text
from sparksql.functions.signature import optional
from sparksql.functions.vectors import Integers, integers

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
    return characters_at(source, integers(pos), integers(count))


def characters_at(source: pa.Array, position: Integers | int, count: Integers | int) -> pa.Array:
    text = Text(source)
    offsets, starts = text.characters()
    first, last = offsets[:-1], offsets[1:]
    wanted = np.where(position < 0, last + position, first + np.maximum(position - 1, 0))
    begin = np.clip(wanted, first, last)
    end: Integers = np.clip(wanted + count, begin, last)
    if starts is not None:
        begin, end = starts[begin], starts[end]
    return text.ranges(begin, end)


def character_counts(source: pa.Array) -> Integers:
    return np.diff(Text(source).characters()[0])


def joined(*parts: pa.Array) -> pa.Array:
    nothing = scalar_of("", t.STRING) if parts[0].type == pa.string() else scalar_of(b"", t.BINARY)
    return pc.binary_join_element_wise(*parts, nothing)


@scalar("bit_length", args={"col": STRING_OR_BINARY}, returns=t.INT, examples={"bit_length('né')": 24})
def bit_length(col: pa.Array) -> pa.Array:
    """The number of bits."""
    return from_numbers(8 * integers(pc.binary_length(col)), pa.int32())


@rewrite("left", args={"str": STRING_OR_BINARY, "len": t.INT}, examples={"left('harbour', 3)": "har"})
def left(site: CallSite, source: Expression, count: Expression) -> Expression:
    """The first `len` characters."""
    return substring.call(site, [source, int_literal(1), count], source.data_type)


@scalar(
    "right",
    args={"str": t.STRING, "len": t.INT},
    returns=t.STRING,
    examples={"right('harbour', 3)": "our"},
    gives_null=True,
)
def right(source: pa.Array, count: pa.Array) -> pa.Array:
    """The last `len` characters."""
    return characters_at(source, -integers(count), integers(count))


@primitive("overlay")
def overlaid(source: pa.Array, replacement: pa.Array, pos: pa.Array, count: pa.Array) -> pa.Array:
    position, dropped = integers(pos), integers(count)
    dropped = np.where(dropped < 0, character_counts(replacement), dropped)
    rest = characters_at(source, position + dropped, TO_THE_END.value)
    return joined(characters_at(source, 1, position - 1), replacement, rest)


@rewrite(
    "overlay",
    args={"src": STRING_OR_BINARY, "replace": STRING_OR_BINARY, "pos": t.INT, "len": optional(t.INT, int_literal(-1))},
    examples={"overlay('harbour', 'R', 3)": "haRbour", "overlay('harbour', '-', 4, 0)": "har-bour"},
)
def overlay(site: CallSite, source: Expression, replacement: Expression, *place: Expression) -> Expression:
    """Puts `replace` in the place of `len` characters from `pos`, by default as many as it has itself."""
    if source.data_type != replacement.data_type:
        raise types_differ("DATA_DIFF_TYPES", "overlay", [source.data_type, replacement.data_type], site)
    return overlaid.call(site, [source, replacement, *place], source.data_type)
