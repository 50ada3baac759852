"""Bitmaps of 32,768 bits, which count distinct integers bucket by bucket."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Numbers
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.aggregates import collected
from sparksql.functions.families.collections.lists import Lists, checked_offsets, counting
from sparksql.functions.families.strings.text import Text
from sparksql.functions.signature import TypeClass
from sparksql.functions.vectors import integers, offsets_of, truncated_division

_BYTES = 4096
_BITS = 8 * _BYTES
_BITMAP = TypeClass(t.BINARY.sql, t.BINARY.__eq__)


@scalar("bitmap_bucket_number", args={"col": t.LONG}, returns=t.LONG, examples={"bitmap_bucket_number(32769)": 2})
def bucket_number(col: pa.Array) -> pa.Array:
    """The number of the bitmap that an integer belongs in."""
    values = integers(col)
    return from_numpy(truncated_division(values - (values > 0), _BITS) + (values > 0))


@scalar("bitmap_bit_position", args={"col": t.LONG}, returns=t.LONG, examples={"bitmap_bit_position(32770)": 1})
def bit_position(col: pa.Array) -> pa.Array:
    """The position of an integer within its bitmap."""
    values = integers(col)
    return from_numpy(np.where(values > 0, values - 1, -values) % _BITS)


@scalar("bitmap_count", args={"col": _BITMAP}, returns=t.LONG, examples={"bitmap_count(X'F001')": 5})
def bitmap_count(col: pa.Array) -> pa.Array:
    """The number of bits that are set."""
    text = Text(col)
    ones = np.unpackbits(np.arange(256, dtype=np.uint8)).reshape(256, 8).sum(axis=1, dtype=np.uint8)
    used = np.flatnonzero(text.data)
    return from_numpy(np.diff(offsets_of(ones[text.data[used]])[np.searchsorted(used, text.offsets)]))


def _as_bitmaps(matrix: Numbers) -> pa.Array:
    offsets = checked_offsets(np.full(len(matrix), _BYTES)).astype(np.int32)
    return pa.Array.from_buffers(pa.binary(), len(matrix), [None, pa.py_buffer(offsets), pa.py_buffer(matrix.ravel())])


@primitive("bitmap_of_positions", fails=True)
def _of_positions(groups: pa.Array) -> pa.Array:
    lists = Lists.of(groups)
    positions = integers(lists.elements)
    if (outside := (positions < 0) | (positions >= _BITS)).any():
        raise error("INVALID_BITMAP_POSITION", position=positions[np.argmax(outside)], bits=_BITS)
    matrix = np.zeros((len(groups), _BYTES), np.uint8)
    np.bitwise_or.at(matrix.ravel(), lists.rows * _BYTES + (positions >> 3), (1 << (positions & 7)).astype(np.uint8))
    return _as_bitmaps(matrix)


@rewrite(
    "bitmap_construct_agg",
    args={"col": t.LONG},
    examples={"bitmap_count(bitmap_construct_agg(9))": 1},
    is_aggregate=True,
)
def construct(site: CallSite, position: Expression) -> Expression:
    """A bitmap in which the bits at these positions are set."""
    return _of_positions.call(site, [collected(replace(site, distinct=True), position)], t.BINARY)


@primitive("combine_bitmaps")
def _combined(groups: pa.Array, *, intersects: bool) -> pa.Array:
    lists = Lists.of(groups)
    matrix = np.full((len(groups), _BYTES), 0xFF * intersects, np.uint8)
    if len(lists.elements):
        text, filled = Text(lists.elements), lists.lengths > 0
        lengths = np.diff(text.offsets)
        if (lengths == _BYTES).all():
            bitmaps = text.data[text.offsets[0] : text.offsets[-1]].reshape(-1, _BYTES)
        else:
            bitmaps, lengths = np.zeros((len(lengths), _BYTES), np.uint8), np.minimum(lengths, _BYTES)
            owners, places = np.repeat(np.arange(len(lengths)), lengths), counting(lengths)
            bitmaps[owners, places] = text.data[text.offsets[owners] + places]
        matrix[filled] = (np.bitwise_and if intersects else np.bitwise_or).reduceat(bitmaps, lists.offsets[:-1][filled])
    return _as_bitmaps(matrix)


@rewrite("bitmap_or_agg", args={"col": _BITMAP}, examples={"bitmap_count(bitmap_or_agg(X'03'))": 2}, is_aggregate=True)
def union(site: CallSite, bitmap: Expression) -> Expression:
    """A bitmap with the bits that are set in any of the bitmaps."""
    return _combined.call(site, [collected(site, bitmap)], t.BINARY, intersects=False)


@rewrite(
    "bitmap_and_agg", args={"col": _BITMAP}, examples={"bitmap_count(bitmap_and_agg(X'03'))": 2}, is_aggregate=True
)
def intersection(site: CallSite, bitmap: Expression) -> Expression:
    """A bitmap with the bits that are set in all of the bitmaps."""
    return _combined.call(site, [collected(site, bitmap)], t.BINARY, intersects=True)
