"""Machine code over runs of bytes, given as an address and a length. None of it reads past the end."""

from __future__ import annotations

import functools
import operator

from sparksql.codegen.hashing import mix
from sparksql.codegen.ir import BOOL, I8, I32, I64, Code, Value, Variable, vector
from sparksql.codegen.jit import Helper

_LANES = 16
_WINDOWS = 4
_MOST_WORDWISE_BYTES = 24  # the C library is quicker to order longer strings
_HIGH_BITS, _LOW_BITS = 0x8080808080808080, 0x0101010101010101


def _short_word(code: Code, address: Value, length: Value) -> Value:
    """Fewer than 8 bytes as one word. For one length, different bytes give different words."""
    word = Variable(code, 0)
    with code.block() as done:
        with code.when(length >= 4):
            first, last = address.pointer(I32)[0], (address + length - 4).pointer(I32)[0]
            word.set(first.to(I64, signed=False) | (last.to(I64) << 32))
            done.jump()
        with code.when(length > 0):
            ends = [address.pointer(I8)[place].to(I64, signed=False) for place in (0, length >> 1, length - 1)]
            word.set(ends[0] | (ends[1] << 8) | (ends[2] << 16))
    return word.get()


@Helper
def hash_bytes(code: Code, address: Value, length: Value) -> Value:
    with code.when(length < 8):
        code.give(mix(length, _short_word(code, address, length)))
    state = Variable(code, length)
    with code.range(0, length - 8, 8) as place:
        state.set(mix(state.get(), (address + place).pointer(I64)[0]))
    return mix(state.get(), (address + length - 8).pointer(I64)[0])


@Helper
def bytes_match(code: Code, left: Value, right: Value, length: Value) -> Value:
    with code.when(length < 8):
        code.give(_short_word(code, left, length).eq(_short_word(code, right, length)))
    with code.range(0, length - 8, 8) as place:
        code.give_if((left + place).pointer(I64)[0].ne((right + place).pointer(I64)[0]), 0, likely=None)
    return (left + length - 8).pointer(I64)[0].eq((right + length - 8).pointer(I64)[0])


def matches_if(condition: Value, left: Value, right: Value, length: Value) -> Value:
    """Whether the condition holds and the bytes match. They are read only if it does."""
    code = left.code
    result = Variable(code, 0, BOOL)
    with code.when(condition):
        result.set(bytes_match.emit(code, left, right, length).to(BOOL))
    return result.get()


def equal(left: Value, left_length: Value, right: Value, right_length: Value) -> Value:
    return matches_if(left_length.eq(right_length), left, right, left_length)


def fingerprint(address: Value, length: Value) -> Value:
    """A word that equal strings share. Under 8 bytes only they do; from there on it is negative."""
    code = address.code
    word = Variable(code, 0)
    with code.block() as done:
        with code.when(length >= 8):
            ends = address.pointer(I64)[0] * 31 + (address + length - 8).pointer(I64)[0]
            word.set((ends + length) | (1 << 63))
            done.jump()
        short = _short_word(code, address, length)
        # The two halves of a short word overlap, and laying one over the other leaves room for the length.
        word.set((short & 0xFFFFFFFF) | ((short >> 32) << ((length & 3) * 8)) | (length << 56))
    return word.get()


@Helper
def fingerprint_of(code: Code, address: Value, length: Value) -> Value:
    return fingerprint(address, length)


def less(left: Value, left_length: Value, right: Value, right_length: Value) -> Value:
    code, shared = left.code, left_length.min(right_length)
    result = Variable(code, 0, BOOL)
    with code.block() as done:

        def decide_by(words: list[Value]) -> None:
            a, b = (code.intrinsic("bswap", I64, [word]) for word in words)
            result.set(a.below(b))
            done.jump_if(a.ne(b))

        with code.range(0, shared.min(_MOST_WORDWISE_BYTES) - 7, 8) as place:
            decide_by([(side + place).pointer(I64)[0] for side in (left, right)])
        with code.when(shared <= _MOST_WORDWISE_BYTES):
            rest = shared & 7
            decide_by([_short_word(code, side + shared - rest, rest) for side in (left, right)])
            result.set(left_length < right_length)
            done.jump()
        order = code.call("memcmp", left, right, shared, result=I32)
        result.set(order.eq(0).choose(left_length < right_length, order < 0))
    return result.get()


@Helper
def find_bytes(code: Code, address: Value, length: Value, needle: Value, needle_length: Value) -> Value:
    """Where the needle first starts, or -1. Tests its first, middle and last byte at 16 places at a time."""
    code.give_if(needle_length.eq(0), 0)
    last_place = needle_length - 1
    starts = length - last_place
    probes = [(place, needle.pointer(I8)[place]) for place in (code.value(0), last_place >> 1, last_place)]

    def hits(start: Value, byte: Value) -> Value:
        return (address + start).pointer(vector(I8, _LANES))[0].eq(byte.splat(_LANES))

    def hits_from(window: Value) -> Value:
        first, middle, last = (hits(window + place, byte) for place, byte in probes)
        return first & middle & last

    def give_if_found(place: Value) -> None:
        code.give_if(bytes_match.emit(code, address + place, needle, needle_length).to(BOOL), place, likely=None)

    def try_each(window: Value, flags: Value) -> None:
        candidates = Variable(code, flags)
        with code.loop() as exhausted:
            exhausted.jump_if(candidates.get().eq(0), likely=True)
            give_if_found(window + (candidates.get().trailing_zeros() >> 2))
            candidates.set(candidates.get() & (candidates.get() - 1))

    with code.when(starts < _LANES):
        with code.when((length >= _LANES) & (starts > 0)):
            tails = hits(length - _LANES, probes[-1][1]).lane_flags() >> ((-starts + _LANES) * 4)
            try_each(code.value(0), hits(*probes[0]).lane_flags() & tails)
            code.give(-1)
        with code.range(0, starts) as place:
            ends = address.pointer(I8) + place
            with code.when(ends[0].eq(probes[0][1]) & ends[last_place].eq(probes[-1][1]), likely=False):
                give_if_found(place)
        code.give(-1)
    # Several windows are ruled out at once, so that most strings take no branch that depends on their length.
    with code.range(0, starts, _WINDOWS * _LANES) as stretch:
        found = [hits_from((stretch + number * _LANES).min(starts - _LANES)) for number in range(_WINDOWS)]
        with (
            code.when(functools.reduce(operator.or_, found).lane_flags().ne(0), likely=False),
            code.range(stretch, starts.min(stretch + _WINDOWS * _LANES), _LANES) as step,
        ):
            window = step.min(starts - _LANES)
            try_each(window, hits_from(window).lane_flags())
    return code.value(-1)


def _starts_character(byte: Value) -> Value:
    return byte >= -64  # continuation bytes are 0x80 to 0xBF


def _continuations(word: Value) -> Value:
    return (((word & ~(word << 1) & _HIGH_BITS) >> 7) * _LOW_BITS) >> 56


@Helper
def count_characters(code: Code, address: Value, length: Value) -> Value:
    count = Variable(code, 0)
    with code.when(length < 8):
        with code.range(0, length) as place:
            count.add(_starts_character(address.pointer(I8)[place]).to(I64))
        code.give(count.get())
    with code.range(0, length - 8, 8) as place:
        count.add(_continuations((address + place).pointer(I64)[0]))
    return length - count.get() - _continuations((address + length - 8).pointer(I64)[0] >> ((-length & 7) * 8))


@Helper
def skip_characters(code: Code, address: Value, length: Value, count: Value) -> Value:
    code.give_if(count >= length, length, likely=None)
    remaining, skipped = Variable(code, count), Variable(code, 0)
    with code.loop() as near:
        near.jump_if((remaining.get() < 8) | (skipped.get() + 8 > length))
        remaining.add(_continuations((address + skipped.get()).pointer(I64)[0]) - 8)
        skipped.add(8)
    with code.range(skipped.get(), length) as place:
        remaining.add(-_starts_character(address.pointer(I8)[place]).to(I64))
        code.give_if(remaining.get() < 0, place, likely=None)
    return length


def size_of_characters(address: Value, length: Value, count: Value) -> Value:
    """How many bytes the first `count` characters take."""
    code = address.code
    size = Variable(code, count)
    with code.block() as done:
        with code.when((count < 8) & (length >= 8)):
            done.jump_if((address.pointer(I64)[0] & _HIGH_BITS).eq(0))
        size.set(skip_characters.emit(code, address, length, count))
    return size.get()


@Helper
def pack_strings(code: Code, base: Value, views: Value, count: Value, offsets: Value, wide: Value, out: Value) -> Value:
    """Copies strings, given as pairs of a start from `base` and a length, into Arrow's offsets and bytes."""
    end = Variable(code, 0)
    with code.range(0, count + 1) as row:
        with code.when(wide.ne(0), likely=False):
            offsets.pointer(I64)[row] = end.get()
        with code.when(wide.eq(0), likely=True):
            offsets.pointer(I32)[row] = end.get()
        with code.when(row < count):
            view = views.pointer(I64) + row * 2
            code.call("memcpy", out + end.get(), base + view[0], view[1])
            end.add(view[1])
    return end.get()


@Helper
def total_length(code: Code, views: Value, count: Value) -> Value:
    total = Variable(code, 0)
    with code.range(0, count) as row:
        total.add(views.pointer(I64)[row * 2 + 1])
    return total.get()
