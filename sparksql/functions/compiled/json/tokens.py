"""Where single tokens end. Places count from `data`, and a negative result is the complement of a fault's place."""

from __future__ import annotations

import functools
import operator

from sparksql.codegen.ir import BOOL, I8, I64, Code, Label, Value, Variable, vector
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import byte_at, is_between, is_one_of
from sparksql.functions.compiled.json.layout import NON_NUMBER_WORDS, Allowed

LANES = 16
EACH_BYTE = 0x0101010101010101


def has(flags: Value, flag: int) -> Value:
    return (flags & flag).ne(0)


def leading_digits(word: Value) -> Value:
    """How many of its eight bytes. The first that is no digit sets its top bit, in the sum or in the difference."""
    others = (word + EACH_BYTE * (0x7F - ord("9"))) | (word - EACH_BYTE * ord("0"))
    return (others & EACH_BYTE * 0x80).trailing_zeros() >> 3


def skip_plain_bytes(data: Value, place: Variable, limit: Value, quote: Value, near_limit: Label) -> None:
    """Goes on to the first quote, backslash or control character, unless it comes within 16 bytes of the limit."""
    code = data.code
    quotes, slashes, spaces = (code.value(byte).to(I8).splat(LANES) for byte in (quote, ord("\\"), ord(" ")))
    with code.loop() as found:
        near_limit.jump_if(place.get() + LANES > limit, likely=False)
        window = (data + place.get()).pointer(vector(I8, LANES))[0]
        marks = (window.eq(quotes) | window.eq(slashes) | window.below(spaces)).lane_flags()
        with code.when(marks.ne(0)):
            place.add(marks.trailing_zeros() >> 2)
            found.jump()
        place.add(LANES)


@Helper
def string_end(code: Code, data: Value, inside: Value, end: Value, quote: Value, allowed: Value) -> None:
    place = Variable(code, inside)
    with code.loop():
        with code.block() as near_end:
            skip_plain_bytes(data, place, end, quote, near_end)
        here = place.get()
        code.give_if(here >= end, ~end)
        byte = byte_at(data, here)
        code.give_if(byte.eq(quote), here + 1, likely=None)
        code.give_if((byte < ord(" ")) & ~has(allowed, Allowed.CONTROL_CHARACTERS), ~here)
        place.add(1)
        with code.when(byte.eq(ord("\\"))):
            code.give_if(here + 1 >= end, ~end)
            letter = byte_at(data, here + 1)
            is_needless = has(allowed, Allowed.ANY_ESCAPE) | (letter.eq(ord("'")) & has(allowed, Allowed.SINGLE_QUOTES))
            code.give_if(~is_one_of(letter, '"\\/bfnrtu') & ~is_needless, ~here)
            place.add(1)
            with code.when(letter.eq(ord("u"))):
                code.give_if(here + 6 > end, ~here)
                with code.range(here + 2, here + 6) as digit_place:
                    digit = byte_at(data, digit_place)
                    code.give_if(~is_between(digit, "0", "9") & ~is_between(digit | 32, "a", "f"), ~here)


@Helper
def comment_end(code: Code, data: Value, start: Value, end: Value) -> Value:
    code.give_if(start + 1 >= end, ~start)
    with code.when(byte_at(data, start + 1).eq(ord("/"))):
        with code.range(start + 2, end) as place:
            code.give_if(is_one_of(byte_at(data, place), "\r\n"), place)
        code.give(end)
    with code.when(byte_at(data, start + 1).eq(ord("*"))), code.range(start + 3, end) as place:
        code.give_if(byte_at(data, place - 1).eq(ord("*")) & byte_at(data, place).eq(ord("/")), place + 1)
    return ~start


@Helper
def bare_name_end(code: Code, data: Value, start: Value, end: Value) -> Value:
    with code.range(start, end) as place:
        byte = byte_at(data, place)
        is_usual = is_between(byte | 32, "a", "z") | is_between(byte, "0", "9") | (byte >= 0x80)
        code.give_if(~is_usual & ~is_one_of(byte, "_$@#*+-"), place.eq(start).choose(~start, place))
    return ~end


def starts_with(data: Value, start: Value, end: Value, word: str) -> Value:
    code = data.code
    found = Variable(code, 0, BOOL)
    with code.when(start + len(word) <= end):
        same = [byte_at(data, start + place).eq(ord(letter)) for place, letter in enumerate(word)]
        found.set(functools.reduce(operator.and_, same))
    return found.get()


@Helper
def non_number_end(code: Code, data: Value, start: Value, end: Value) -> Value:
    for word in NON_NUMBER_WORDS:
        code.give_if(starts_with(data, start, end, word), start + len(word))
    return ~start


@Helper
def find_line_breaks(code: Code, data: Value, size: Value, places: Value, room: Value) -> Value:
    """Lists each line feed and carriage return. It gives their count, or -1 if there may be more than `room`."""
    count, whole = Variable(code, 0), size & -LANES
    feeds, returns = (code.value(ord(mark), I8).splat(LANES) for mark in "\n\r")

    def note(place: Value) -> None:
        code.give_if(count.get() >= room, -1)
        places.pointer(I64)[count.get()] = place
        count.add(1)

    with code.range(0, whole, LANES) as start:
        window = (data + start).pointer(vector(I8, LANES))[0]
        marks = Variable(code, (window.eq(feeds) | window.eq(returns)).lane_flags())
        with code.loop() as passed:
            passed.jump_if(marks.get().eq(0), likely=True)
            note(start + (marks.get().trailing_zeros() >> 2))
            marks.set(marks.get() & (marks.get() - 1))
    with code.range(whole, size) as place, code.when(is_one_of(byte_at(data, place), "\n\r")):
        note(place)
    return count.get()
