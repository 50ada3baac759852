"""Numbers for each element of a column of arrays, by NumPy for a few elements and by machine code for many."""

from __future__ import annotations

import numpy as np

from sparksql.columnar.arrays import room_for
from sparksql.columnar.values import Mask, Numbers
from sparksql.functions.vectors import Integers, offsets_of

_LEAST_COMPILED = 1 << 14


def spanning(offsets: Numbers, firsts: Numbers, step: int) -> Numbers:
    """For each row, its first value and those that follow by `step`. The offsets start at 0, and give the type."""
    total, firsts = int(offsets[-1]), np.ascontiguousarray(firsts, offsets.dtype)
    if total < _LEAST_COMPILED:
        repeated = np.repeat(firsts - offsets[:-1] * step, np.diff(offsets))
        return repeated + np.arange(total, dtype=offsets.dtype) * step if step else repeated
    from sparksql.codegen.spans import filled_spans

    return filled_spans(np.ascontiguousarray(offsets), firsts, step)


def marked_before(marked: Mask, places: Integers) -> Integers:
    """How many elements are marked before each of these places."""
    if len(marked) < _LEAST_COMPILED:
        return offsets_of(marked)[places]
    from sparksql.codegen.spans import count_before

    marked, counts = np.ascontiguousarray(marked, np.bool_), room_for(len(marked) + 1, np.int32)
    count_before(marked.ctypes.data, len(marked), counts.ctypes.data)
    return counts[places].astype(np.int64)


def first_of_each(identities: Integers) -> Mask:
    first = np.zeros(len(identities), np.bool_)
    first[np.unique(identities, return_index=True)[1]] = True
    return first


def first_and_shared(codes: Numbers, kinds: int, offsets: Integers, other_offsets: Integers) -> tuple[Mask, Mask]:
    """Whether each element is its row's first with its code, and whether the same row of the other column has that.

    `codes` are int32s below `kinds`: one for each element, and then one for each of the other column's.
    """
    rows, total = len(offsets) - 1, int(offsets[-1])
    sides = [np.ascontiguousarray(side, np.int64) for side in (offsets, other_offsets)]
    if len(codes) < _LEAST_COMPILED:
        bases = np.arange(rows) * kinds
        own, others = codes[:total] + spanning(sides[0], bases, 0), codes[total:] + spanning(sides[1], bases, 0)
        return first_of_each(own), np.isin(own, others)
    from sparksql.codegen.spans import find_in_spans

    seen, found = np.zeros(2 * kinds, np.int32), room_for(total, np.int8)
    inputs = [array.ctypes.data for array in (codes, sides[0], codes[total:], sides[1])]
    find_in_spans(*inputs, rows, seen.ctypes.data, found.ctypes.data)
    return (found & 1).view(np.bool_), found >= 2
