"""Sorts rows by packing all their keys, and then their places, into one integer each.

Where the first key has many ties, as in a window's sort, this beats Arrow's sort by several columns. Numbers take the
bits of their range, and strings those of their rank among the distinct ones.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import SortOrder
from sparksql.columnar.arrays import from_numpy, numpy_view
from sparksql.columnar.ordering import comparable
from sparksql.columnar.values import Numbers, is_valid, numbers

_WORD_BITS = 63
_LEAST_ROWS, _SAMPLE_ROWS = 4096, 1024
_MOST_DISTINCT_SHARE = 0.9
_RANKED_TYPES = (*t.BYTES_TYPES, *t.NESTED_TYPES)


def is_worth_packing(keys: Sequence[pa.Array], orders: Sequence[SortOrder]) -> bool:
    """Arrow is quicker if the first key alone decides, or if ranking the strings is itself a large sort."""
    if len(keys) < 2 or len(keys[0]) < _LEAST_ROWS:
        return False
    places = from_numpy(np.arange(_SAMPLE_ROWS) * len(keys[0]) // _SAMPLE_ROWS)
    return all(
        len(comparable(key.take(places), order.data_type).unique()) < _MOST_DISTINCT_SHARE * _SAMPLE_ROWS
        for place, (key, order) in enumerate(zip(keys, orders))
        if place == 0 or isinstance(order.data_type, _RANKED_TYPES)
    )


def sort_indices(keys: Sequence[pa.Array], orders: Sequence[SortOrder]) -> pa.Array:
    """Rows that tie keep their order. Keys too wide for one integer are sorted in rounds, from the last bits up."""
    rows = len(keys[0])
    place_bits = (rows - 1).bit_length()
    room, used = _WORD_BITS - place_bits, 0
    words = [np.zeros(rows, np.uint64)]
    for key, order in zip(keys[::-1], orders[::-1]):
        for values, bits in _fields(key, order):
            while bits:
                if used == room:
                    words, used = [*words, np.zeros(rows, np.uint64)], 0
                taken = min(bits, room - used)
                part = values if taken == bits else values & np.uint64((1 << taken) - 1)
                words[-1] |= part << np.uint64(place_bits + used)
                used, bits = used + taken, bits - taken
                values = values >> np.uint64(taken) if bits else values
    indices, places = None, np.arange(rows, dtype=np.uint64)
    for word in words:
        packed = (word if indices is None else word[indices]) | places
        packed.sort()
        step = packed.view(np.int64) & ((1 << place_bits) - 1)
        indices = step if indices is None else indices[step]
    assert indices is not None
    return from_numpy(indices)


def _fields(key: pa.Array, order: SortOrder) -> list[tuple[Numbers, int]]:
    """Unsigned numbers and their widths, least significant first, that ascend as the key sorts."""
    if key.null_count == len(key):
        return []
    valid = is_valid(key) if key.null_count else None
    fields = []
    for values in _signed_words(key, order.data_type):
        if valid is not None:
            values = np.where(valid, values, values[valid.argmax()])
        low, high = values.min(), values.max()
        distances = values - low if order.ascending else high - values  # unsigned, so wrapping around is harmless
        fields.append((distances.view(np.uint64), (int(high) - int(low)).bit_length()))
    if valid is not None:
        fields.append(((valid == order.nulls_first).astype(np.uint64), 1))
    return fields


def _signed_words(key: pa.Array, data_type: t.DataType) -> list[Numbers]:
    if isinstance(data_type, _RANKED_TYPES):
        is_coded = isinstance(key, pa.DictionaryArray) and len(key.dictionary) <= len(key)
        coded = key if is_coded else comparable(key, data_type).dictionary_encode()
        ranks = numpy_view(pc.rank(coded.dictionary, tiebreaker="dense"), np.int64)
        return [ranks.take(numbers(coded.indices), mode="clip")]
    if pa.types.is_decimal(key.type):
        low, high = numpy_view(key, "V16").view(np.int64).reshape(-1, 2).T
        return [low] if np.array_equal(high, low >> 63) else [low ^ np.iinfo(np.int64).min, high]
    values = key.cast(pa.int8()) if data_type == t.BOOLEAN else comparable(key, data_type)
    return [numbers(values).astype(np.int64, copy=False)]
