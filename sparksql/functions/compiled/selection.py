"""Finds the values at a few ranks in each of many lists, without sorting them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sparksql.codegen.ir import I64, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.columnar.arrays import room_for
from sparksql.columnar.values import Numbers

_MAGNITUDE, _INFINITY, _NAN = (1 << 63) - 1, 0x7FF << 52, 0x7FF8 << 48
_MOST_PASSES = 32  # over a list; about three are usual


def _flipped(word: Value, mask: Value) -> Value:
    """Makes the bits of doubles compare as integers, and undoes that. For integers the mask is 0."""
    return word ^ (word.shift_keeping_sign(63) & mask)


def _partition(keys: Pointer, low: Value, high: Value, goes_first: Callable[[Value], Value]) -> Value:
    """Gives the end of those that go first. It has no branch to mispredict."""
    end = Variable(low.code, low)
    with low.code.range(low, high) as place:
        key = keys[place]
        keys[place] = keys[end.get()]
        keys[end.get()] = key
        end.add(goes_first(key).to(I64))
    return end.get()


@Helper
def place_rank(code: Code, address: Value, start: Value, stop: Value, rank: Value) -> Value:
    """Puts a key in its sorted place, with no greater one before it and no lesser after. Gives 0 if that drags on."""
    keys, low, high = address.pointer(I64), Variable(code, start), Variable(code, stop)
    budget = Variable(code, (stop - start) * _MOST_PASSES)
    with code.loop() as placed:
        size = high.get() - low.get()
        placed.jump_if((size < 2) | (rank < low.get()))
        with code.when(rank.eq(low.get())):
            least, where = Variable(code, keys[rank]), Variable(code, rank)
            with code.range(rank + 1, high.get()) as place:
                where.set((keys[place] < least.get()).choose(place, where.get()))
                least.set(least.get().min(keys[place]))
            keys[where.get()] = keys[rank]
            keys[rank] = least.get()
            placed.jump()
        budget.add(-size)
        code.give_if(budget.get() < 0, 0)
        a, b, c = (keys[low.get() + ((size * quarter) >> 2)] for quarter in (1, 2, 3))
        pivot = a.min(b).max(a.max(b).min(c))
        lesser = _partition(keys, low.get(), high.get(), lambda key: key < pivot)
        with code.block() as narrowed:
            with code.when(lesser.eq(low.get())):  # the pivot is the least, so its equals are set apart
                low.set(_partition(keys, low.get(), high.get(), lambda key: key <= pivot))
                narrowed.jump()
            low.set((rank < lesser).choose(low.get(), lesser))
            high.set((rank < lesser).choose(lesser, high.get()))
    return code.value(1)


@Helper
def select_ranks(
    code: Code, values: Value, mask: Value, offsets: Value, lists: Value, ranks: Value, width: Value, scratch: Value
) -> Value:
    keys = scratch.pointer(I64)
    with code.range(0, lists) as row:
        start = offsets.pointer(I64)[row]
        size, own = offsets.pointer(I64)[row + 1] - start, ranks.pointer(I64) + row * width
        with code.range(0, size) as place:
            word = values.pointer(I64)[start + place]
            keys[place] = ((word & mask) > _INFINITY).choose(_NAN, _flipped(word, mask))
        last = Variable(code, -1)
        with code.when(size > 0), code.range(0, width) as number:
            rank = own[number].max(0).min(size - 1)
            with code.when(rank.ne(last.get())):
                low, high = (rank > last.get()).choose(last.get() + 1, 0), (rank > last.get()).choose(size, last.get())
                code.give_if(place_rank.emit(code, scratch, low, high, rank).eq(0), 0)
            last.set(rank)
            own[number] = _flipped(keys[rank], mask)
    return code.value(1)


def values_at_ranks(values: Numbers, offsets: Numbers, ranks: Numbers) -> Numbers | None:
    """`ranks` has a row for each list, and counts from 0. NaN is the greatest, and an empty list gives anything.

    None if the values are so ordered that sorting would be quicker.
    """
    are_floats = values.dtype.kind == "f"
    words = np.ascontiguousarray(values, np.float64 if are_floats else np.int64)
    offsets, found = np.ascontiguousarray(offsets, np.int64), np.array(ranks, np.int64, order="C")
    scratch = room_for(int(np.diff(offsets).max()), np.int64)
    lists = words.ctypes.data, _MAGNITUDE * are_floats, offsets.ctypes.data, len(found)
    if not select_ranks(*lists, found.ctypes.data, found.shape[1], scratch.ctypes.data):
        return None
    return found.view(words.dtype).astype(values.dtype, copy=False)
