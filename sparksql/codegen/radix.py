"""Machine code that sorts *items*: 63-bit words with some bits of a row's key above the row's number.

Rows that agree in all the bits seen so far are a *run*, and each round sorts the runs by further bits. A list of runs
holds three I32s for each: its start, its stop and, for strings, how many bytes its rows are known to share.
"""

from __future__ import annotations

from collections.abc import Callable

from sparksql.codegen.ir import BOOL, ENTRY, I8, I32, I64, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper

ITEM_BITS = 63
LENGTH_BITS = 3  # below a chunk of a string: how many of its bytes are real, or one more if the string goes on
_MOST_DIGIT_BITS = 11
_FEW_ITEMS = 16  # are left to an insertion sort
# Each level of the recursion has its own counts, and uses up at least the bits of `_FEW_ITEMS`.
COUNTS = (ITEM_BITS // _FEW_ITEMS.bit_length() + 1) << _MOST_DIGIT_BITS
_ROWS_AHEAD = 8


@Helper
def distribute(code: Code, start: Value, count: Value, spare: Value, counts: Value, place_bits: Value) -> None:
    """Sorts by the highest bits that differ, again and again, until each item is among a few around its place."""
    items, ends = start.pointer(I64), counts.pointer(I32)
    low, high, is_sorted = Variable(code, items[0]), Variable(code, items[0]), Variable(code, 1, BOOL)
    with code.range(1, count) as place:
        item = items[place]
        is_sorted.set(is_sorted.get() & (item > high.get()))
        low.set(low.get().min(item))
        high.set(high.get().max(item))
    code.give_if(is_sorted.get(), 0, likely=None)
    base = (low.get() >> place_bits) << place_bits
    span = high.get() - base
    shift = (span.bit_length() - count.bit_length().min(_MOST_DIGIT_BITS)).max(place_bits)
    digits = (span >> shift) + 1

    code.call("memset", counts, 0, digits * 4)
    with code.range(0, count) as place:
        size = ends + ((items[place] - base) >> shift)
        size[0] = size[0] + 1
    total, largest = Variable(code, 0, I32), Variable(code, 0, I32)
    with code.range(0, digits) as digit:
        held = ends[digit]
        ends[digit] = total.get()
        total.add(held)
        largest.set(largest.get().max(held))
    with code.range(0, count) as place:
        item = items[place]
        end = ends + ((item - base) >> shift)
        target = end[0]
        spare.pointer(I64)[target] = item
        end[0] = target + 1
    code.call("memcpy", start, spare, count * 8)

    code.give_if(shift.eq(place_bits) | (largest.get() <= _FEW_ITEMS), 0, likely=None)
    first = Variable(code, 0)
    with code.range(0, digits) as digit:
        stop = ends[digit].to(I64)
        with code.when(stop - first.get() > _FEW_ITEMS):
            code.call(ENTRY, start + first.get() * 8, stop - first.get(), spare, counts + digits * 4, place_bits)
        first.set(stop)


class _Runs:
    def __init__(self, code: Code, address: Value, count: Value | int = 0) -> None:
        self._numbers, self.count = address.pointer(I32), Variable(code, count)

    def pop(self) -> tuple[Value, Value, Value]:
        self.count.add(-1)
        run = self._numbers + self.count.get() * 3
        return run[0].to(I64), run[1].to(I64), run[2].to(I64)

    def push_if(self, condition: Value, start: Value, stop: Value, depth: Value | int = 0) -> None:
        run = self._numbers + self.count.get() * 3
        run[0], run[1], run[2] = start, stop, depth
        self.count.add(condition.to(I64))


def _sort_run(
    items: Pointer,
    run: tuple[Value, Value],
    work: tuple[Value, Value, Value],
    key_of: Callable[[Value], Value],
    tied: Callable[[Value, Value, Value, Value], None],
) -> None:
    """`key_of` takes an item's place. `tied` is told if a run ends, and the run's start, stop and key."""
    code, (start, stop), (spare, counts, place_bits) = items.code, run, work
    with code.range(start, stop) as place:
        items[place] = (key_of(place) << place_bits) | _row(items[place], place_bits)
    with code.when(stop - start > _FEW_ITEMS):
        distribute.emit(code, (items + start).address, stop - start, spare, counts, place_bits)
    with code.range(start + 1, stop) as place:
        item, hole = items[place], Variable(code, place)
        with code.loop() as found:
            found.jump_if(items[hole.get() - 1] < item)
            items[hole.get()] = items[hole.get() - 1]
            hole.add(-1)
            found.jump_if(hole.get().eq(start))
        items[hole.get()] = item
    first, key = Variable(code, start), Variable(code, items[start] >> place_bits)
    with code.range(start + 1, stop) as place:
        own = items[place] >> place_bits
        differs = own.ne(key.get())
        tied(differs & (place - first.get() > 1), first.get(), place, key.get())
        first.set(differs.choose(place, first.get()))
        key.set(own)
    tied(stop - first.get() > 1, first.get(), stop, key.get())


def _row(item: Value, place_bits: Value) -> Value:
    return item & ((item.code.value(1) << place_bits) - 1)


@Helper
def sort_by_words(
    code: Code, start: Value, spare: Value, counts: Value, place_bits: Value, runs: Value, count: Value, out: Value,
    words: Value,
) -> Value:  # fmt: skip
    """Sorts `count` runs by a word for each row. Lists the runs that remain in `out`, and gives their number."""
    items, pending, left = start.pointer(I64), _Runs(code, runs, count), _Runs(code, out)
    with code.loop() as done:
        done.jump_if(pending.count.get().eq(0))
        _sort_run(
            items,
            pending.pop()[:2],
            (spare, counts, place_bits),
            lambda place: words.pointer(I64)[_row(items[place], place_bits)],
            lambda ends, first, stop, _: left.push_if(ends, first, stop),
        )
    return left.count.get()


def _chunk(view: Pointer, depth: Value | int, width: Value, end: Value) -> Value:
    """`width` bytes of a string, given as its address and length, as a number. Nothing is read from `end` on."""
    code = view.code
    address, rest = view[0] + depth, (view[1] - depth).max(0)
    taken, word = rest.min(width), Variable(code, 0)
    with code.block() as done:
        with code.when(address + 8 <= end, likely=True):
            word.set(address.pointer(I64)[0])
            done.jump()
        with code.range(0, taken) as place:
            word.set(word.get() | (address.pointer(I8)[place].to(I64, signed=False) << (place * 8)))
    real = word.get() & ((code.value(1) << (taken * 8)) - 1)
    return ((code.intrinsic("bswap", I64, [real]) >> (-(width * 8) + 64)) << LENGTH_BITS) | rest.min(width + 1)


@Helper
def first_chunks(code: Code, views: Value, rows: Value, width: Value, end: Value, out: Value) -> None:
    with code.range(0, rows) as row:
        out.pointer(I64)[row] = _chunk(views.pointer(I64) + row * 2, 0, width, end)


@Helper
def sort_by_later_chunks(
    code: Code, start: Value, spare: Value, counts: Value, place_bits: Value, runs: Value, count: Value, out: Value,
    views: Value, width: Value, end: Value, descends: Value,
) -> Value:  # fmt: skip
    """Like `sort_by_words`, for runs of strings that agree in their first chunk."""
    items, pending, left = start.pointer(I64), _Runs(code, runs, count), _Runs(code, out)
    flipped = (descends << (width * 8 + LENGTH_BITS)) - descends
    with code.loop() as done:
        done.jump_if(pending.count.get().eq(0))
        first, stop, shared = pending.pop()
        depth = shared + width

        def view(place: Value) -> Pointer:
            return views.pointer(I64) + _row(items[place.min(stop - 1)], place_bits) * 2

        def key_of(place: Value) -> Value:
            view(place + 2 * _ROWS_AHEAD).prefetch()
            (view(place + _ROWS_AHEAD)[0] + depth).pointer(I8).prefetch()
            return _chunk(view(place), depth, width, end) ^ flipped

        def tied(ends: Value, first: Value, stop: Value, key: Value) -> None:
            goes_on = ((key ^ flipped) & ((1 << LENGTH_BITS) - 1)) > width
            pending.push_if(ends & goes_on, first, stop, depth)
            left.push_if(ends & ~goes_on, first, stop)

        _sort_run(items, (first, stop), (spare, counts, place_bits), key_of, tied)
    return left.count.get()


@Helper
def search_words(code: Code, words: Value, rows: Value, bounds: Value, size: Value, out: Value) -> None:
    """Twice the number of bounds below each word, and one more if it equals the next.

    There are `size` bounds, a power of two, and the last is above all words. Rows take each step together, so none
    waits for its own last load.
    """
    places, limits = out.pointer(I32), bounds.pointer(I64)
    code.call("memset", out, 0, rows * 4)
    with code.range(0, rows, 1024) as first:
        stop, step = rows.min(first + 1024), Variable(code, size >> 1)
        with code.loop() as found:
            found.jump_if(step.get().eq(0))
            with code.range(first, stop) as row:
                place = places[row].to(I64)
                is_above = limits[place + step.get() - 1] < words.pointer(I64)[row]
                places[row] = place + (step.get() & -is_above.to(I64))
            step.set(step.get() >> 1)
        with code.range(first, stop) as row:
            places[row] = places[row] * 2 + limits[places[row]].eq(words.pointer(I64)[row]).to(I32)
