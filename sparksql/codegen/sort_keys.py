"""Sorts rows by the bits of their keys, the most significant first, for as long as any rows tie.

Numbers take the bits of their range, and the strings of a dictionary those of their rank. Neighbouring keys share a
word. Other strings give their first bytes to a word, and are then sorted where they lie. The sort is stable, so
last keys that the rows are in the order of already are left out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import SortOrder
from sparksql.codegen import radix
from sparksql.codegen.buckets import sort_by_bucket
from sparksql.codegen.taking import string_offsets
from sparksql.columnar.arrays import numpy_view, room_for
from sparksql.columnar.ordering import compact_comparable
from sparksql.columnar.values import Numbers, is_valid, numbers

_MOST_CHUNK_BYTES = 6
_MOST_COUNTED_BITS = 17  # keys with so few are sorted in one pass
_FIRST_COMPARED_ROWS = 256


class _Field(NamedTuple):
    """Unsigned numbers that ascend as the rows sort."""

    values: Numbers
    bits: int


class _Word(NamedTuple):
    values: Numbers
    last_bits: int | None = None  # how many it has, if rows that tie in it and in all before it have equal keys


class _Strings(NamedTuple):
    """What follows the first chunks of strings."""

    array: pa.Array
    views: Numbers
    width: int
    end: int
    descends: bool


def sort_indices(keys: Sequence[pa.Array], orders: Sequence[SortOrder]) -> Numbers:
    """Rows that tie keep their order."""
    rows, needed = len(keys[0]), len(keys)
    while needed and _is_in_order(keys[needed - 1], orders[needed - 1]):
        needed -= 1
    place_bits = rows.bit_length()
    words = _words(keys[:needed], orders, radix.ITEM_BITS - place_bits)
    word = next(words, None)
    if isinstance(word, _Word) and word.last_bits is not None and word.last_bits <= min(place_bits, _MOST_COUNTED_BITS):
        return sort_by_bucket(word.values.astype(np.int32), 1 << word.last_bits)[0]
    items, spare, counts = np.arange(rows), room_for(rows, np.int64), room_for(radix.COUNTS, np.int32)
    runs, left = (room_for(3 * (rows // 2 + 1), np.int32) for _ in range(2))
    runs[:3], count = (0, rows, 0), int(rows > 1)
    while count and word is not None:
        work = items.ctypes.data, spare.ctypes.data, counts.ctypes.data, place_bits
        lists = runs.ctypes.data, count, left.ctypes.data
        if isinstance(word, _Strings):
            count = radix.sort_by_later_chunks(*work, *lists, word.views.ctypes.data, *word[2:])
        else:
            count = radix.sort_by_words(*work, *lists, word.values.ctypes.data)
        runs, left, word = left, runs, next(words, None) if count else None
    items &= (1 << place_bits) - 1
    return items.astype(np.int32)


def _is_in_order(key: pa.Array, order: SortOrder) -> bool:
    """Only a quick look: it may say no though the rows are."""
    if key.null_count or not (pa.types.is_integer(key.type) or pa.types.is_temporal(key.type)):
        return False
    values = numbers(key)[:: 1 if order.ascending else -1]
    return not any((part[1:] < part[:-1]).any() for part in (values[:_FIRST_COMPARED_ROWS], values))


def search_by_prefix(keys: Sequence[pa.Array], orders: Sequence[SortOrder], bounds: int) -> tuple[Numbers, bool]:
    """The first `bounds` rows are sorted. Gives each other row twice the number of those that sort before it.

    It reads one word of the keys, and gives an odd number to a row that ties with a bound in that word. It also says
    whether the word held all of the keys.
    """
    word = next(_words(keys, orders, radix.ITEM_BITS - 1), None) or _Word(np.zeros(len(keys[0]), np.uint64), 0)
    assert isinstance(word, _Word)
    limits, rest = np.full(1 << bounds.bit_length(), np.iinfo(np.int64).max), word.values[bounds:]
    limits[:bounds] = word.values[:bounds]
    found = room_for(len(rest), np.int32)
    radix.search_words(rest.ctypes.data, len(rest), limits.ctypes.data, len(limits), found.ctypes.data)
    return found, word.last_bits is not None


def _words(keys: Sequence[pa.Array], orders: Sequence[SortOrder], room: int) -> Iterator[_Word | _Strings]:
    """Each word has at most `room` bits. A key is read only when a word needs it."""
    word: Numbers | None = None
    used, width = 0, min((room - radix.LENGTH_BITS) // 8, _MOST_CHUNK_BYTES)
    for field in (field for key, order in zip(keys, orders) for field in _fields(key, order, width)):
        if isinstance(field, _Strings):
            if word is not None:
                yield _Word(word)
            yield field
            word, used = None, 0
            continue
        values, bits = field
        while bits:
            taken = min(bits, room - used)
            used, bits = used + taken, bits - taken
            part = values >> np.uint64(bits) if bits else values
            if word is None:
                word = part
            else:
                word <<= np.uint64(taken)
                word |= part
            if used == room:
                yield _Word(word)
                word, used = None, 0
            if bits:
                values &= np.uint64((1 << bits) - 1)
    if word is not None:
        yield _Word(word, used)


def _fields(key: pa.Array, order: SortOrder, width: int) -> Iterator[_Field | _Strings]:
    """The most significant first. The caller may overwrite the values."""
    if key.null_count == len(key):
        return
    valid = is_valid(key) if key.null_count else None
    if valid is not None:
        yield _Field((valid == order.nulls_first).astype(np.uint64), 1)
    key = compact_comparable(key, order.data_type)
    if not isinstance(order.data_type, (*t.BYTES_TYPES, *t.NESTED_TYPES)) or pa.types.is_integer(key.type):
        for values in _signed_words(key):
            yield _distances(values if valid is None else np.where(valid, values, values[valid.argmax()]), order)
        return
    offsets, data = string_offsets(key), key.buffers()[2] or pa.py_buffer(b"")
    views, chunks = room_for(2 * len(key), np.int64), room_for(len(key), np.uint64)
    np.add(offsets[:-1], data.address, out=views[::2], dtype=np.int64)
    np.subtract(offsets[1:], offsets[:-1], out=views[1::2])
    if valid is not None:
        views[1::2] *= valid
    end, bits = data.address + data.size, 8 * width + radix.LENGTH_BITS
    radix.first_chunks(views.ctypes.data, len(key), width, end, chunks.ctypes.data)
    yield _Field(chunks if order.ascending else chunks ^ np.uint64((1 << bits) - 1), bits)
    yield _Strings(key, views, width, end, not order.ascending)


def _distances(values: Numbers, order: SortOrder) -> _Field:
    low, high = values.min(), values.max()
    first, second = (values, low) if order.ascending else (high, values)
    distances = room_for(len(values), np.int64)
    np.subtract(first, second, out=distances, dtype=np.int64)  # read as unsigned, so it may wrap around
    return _Field(distances.view(np.uint64), (int(high) - int(low)).bit_length())


def _signed_words(key: pa.Array) -> list[Numbers]:
    if pa.types.is_decimal(key.type):
        low, high = numpy_view(key, "V16").view(np.int64).reshape(-1, 2).T
        return [low] if np.array_equal(high, low >> 63) else [high, low ^ np.iinfo(np.int64).min]
    return [numbers(key.cast(pa.int8()) if key.type == pa.bool_() else key)]
