"""Machine code over runs of bytes, given as an address and a length. None of it reads past the end."""

from __future__ import annotations

from sparksql.codegen.hashing import mix
from sparksql.codegen.ir import BOOL, I8, I32, I64, Code, Value, Variable, vector
from sparksql.codegen.jit import Helper

_LANES = 16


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


def less(left: Value, left_length: Value, right: Value, right_length: Value) -> Value:
    order = left.code.call("memcmp", left, right, left_length.min(right_length), result=I32)
    return order.eq(0).choose(left_length < right_length, order < 0)


@Helper
def find_bytes(code: Code, address: Value, length: Value, needle: Value, needle_length: Value) -> Value:
    """Where the needle first starts, or -1. Tests its first and last byte at 16 places at a time."""
    code.give_if(needle_length.eq(0), 0)
    last_place = needle_length - 1
    first, last = needle.pointer(I8)[0], needle.pointer(I8)[last_place]
    starts = length - last_place

    def give_if_found(place: Value) -> None:
        code.give_if(bytes_match.emit(code, address + place, needle, needle_length).to(BOOL), place, likely=None)

    with code.when(starts < _LANES):
        with code.range(0, starts) as place:
            ends = address.pointer(I8) + place
            with code.when(ends[0].eq(first) & ends[last_place].eq(last), likely=False):
                give_if_found(place)
        code.give(-1)
    firsts, lasts = first.splat(_LANES), last.splat(_LANES)
    with code.range(0, starts, _LANES) as step:
        window = step.min(starts - _LANES)
        heads = (address + window).pointer(vector(I8, _LANES))[0]
        tails = (address + window + last_place).pointer(vector(I8, _LANES))[0]
        candidates = Variable(code, (heads.eq(firsts) & tails.eq(lasts)).lane_flags())
        with code.loop() as exhausted:
            exhausted.jump_if(candidates.get().eq(0), likely=True)
            give_if_found(window + (candidates.get().trailing_zeros() >> 2))
            candidates.set(candidates.get() & (candidates.get() - 1))
    return code.value(-1)


def _starts_character(byte: Value) -> Value:
    return byte >= -64  # continuation bytes are 0x80 to 0xBF


@Helper
def count_characters(code: Code, address: Value, length: Value) -> Value:
    count = Variable(code, 0)
    with code.range(0, length) as place:
        count.add(_starts_character(address.pointer(I8)[place]).to(I64))
    return count.get()


@Helper
def skip_characters(code: Code, address: Value, length: Value, count: Value) -> Value:
    """How many bytes the first `count` characters take."""
    code.give_if(count >= length, length, likely=None)
    remaining = Variable(code, count)
    with code.range(0, length) as place:
        remaining.add(-_starts_character(address.pointer(I8)[place]).to(I64))
        code.give_if(remaining.get() < 0, place, likely=None)
    return length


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
