"""Reads the usual spellings of numbers and times straight from CSV text, and copies its fields.

A column is given as 32-bit `starts` and `stops`. Each value gets a *shape*, and what is not usual is left to others.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from sparksql.codegen.ir import I8, I32, I64, I128, Code, Label, Value, Variable
from sparksql.codegen.jit import Helper

UNUSUAL, EMPTY = -2, -1  # a number's other shapes are the counts of digits after its point
DATE, LOCAL_TIME, UTC_TIME = range(3)
MOST_DIGITS = 18
SHORT_COPY = 16
_DAYS_BEFORE_1970 = 719_468  # from 1 March of the year 0


@contextlib.contextmanager
def _each_field(
    data: Value, starts: Value, stops: Value, count: Value, values: Value, shapes: Value
) -> Iterator[tuple[Value, Value, Value, Label]]:
    """Gives the row, the field's address and its length, and the label that leaves it as unusual."""
    code = data.code
    with code.range(0, count) as row, code.block() as left:
        start = starts.pointer(I32)[row].to(I64)
        length = stops.pointer(I32)[row].to(I64) - start
        values.pointer(I64)[row], shapes.pointer(I8)[row] = 0, length.eq(0).choose(EMPTY, UNUSUAL)
        left.jump_if(length.eq(0), likely=False)
        yield row, data + start, length, left


def _byte(text: Value, place: Value | int) -> Value:
    return text.pointer(I8)[place].to(I64, signed=False)


def _digits(text: Value, first: int, count: int, left: Label) -> Value:
    value = text.code.value(0)
    for place in range(first, first + count):
        digit = _byte(text, place) - ord("0")
        left.jump_if(~digit.below(10), likely=False)
        value = value * 10 + digit
    return value


@Helper
def read_csv_numbers(
    code: Code, data: Value, starts: Value, stops: Value, count: Value, out: Value, shapes: Value
) -> None:
    """Usual are those such as -12.50, with no needless zero in front. `out` gets their digits as an integer."""
    with _each_field(data, starts, stops, count, out, shapes) as (row, text, length, left):
        sign = _byte(text, 0).eq(ord("-")).to(I64)
        size, point = Variable(code, 0), Variable(code, length)
        with code.range(sign, length) as place, code.block() as taken:
            digit = _byte(text, place) - ord("0")
            with code.when(digit.below(10), likely=True):
                size.set(size.get() * 10 + digit)
                taken.jump()
            left.jump_if(digit.ne(ord(".") - ord("0")) | point.get().ne(length), likely=False)
            point.set(place)
        whole, fraction = point.get() - sign, (length - point.get() - 1).max(0)
        is_padded = _byte(text, sign).eq(ord("0")) & (whole > 1)
        is_lopsided = whole.eq(0) | (point.get() + 1).eq(length)
        is_minus_zero = size.get().eq(0) & sign.ne(0)
        left.jump_if(is_padded | is_lopsided | is_minus_zero | (whole + fraction > MOST_DIGITS), likely=False)
        out.pointer(I64)[row], shapes.pointer(I8)[row] = sign.ne(0).choose(-size.get(), size.get()), fraction


def _days(text: Value, left: Label) -> Value:
    year, month, day = _digits(text, 0, 4, left), _digits(text, 5, 2, left), _digits(text, 8, 2, left)
    left.jump_if(_byte(text, 4).ne(ord("-")) | _byte(text, 7).ne(ord("-")), likely=False)
    # The 29th of February is rare enough to be left.
    last_day = month.eq(2).choose(28, ((month + (month >> 3)) & 1) + 30)
    left.jump_if(year.eq(0) | ~(month - 1).below(12) | ~(day - 1).below(last_day), likely=False)
    is_early = (month < 3).to(I64)
    year, month = year - is_early, month + is_early * 12 - 3
    centuries = (year * 5243) >> 19  # a hundredth
    days_of_months = (month * 979 + 15) >> 5
    return year * 365 + (year >> 2) - centuries + (centuries >> 2) + days_of_months + day - (_DAYS_BEFORE_1970 + 1)


@Helper
def read_csv_times(
    code: Code, data: Value, starts: Value, stops: Value, count: Value, out: Value, shapes: Value
) -> None:
    """Usual are 2024-01-31 and 2024-01-31 12:30:00, also with a T, a fraction and a Z. `out` gets microseconds."""
    with _each_field(data, starts, stops, count, out, shapes) as (row, text, length, left):
        left.jump_if(length.ne(10) & (length < 19), likely=False)
        seconds = _days(text, left) * 86_400
        with code.when(length.eq(10)):
            out.pointer(I64)[row], shapes.pointer(I8)[row] = seconds * 10**6, DATE
            left.jump()
        hour, minute, second = (_digits(text, first, 2, left) for first in (11, 14, 17))
        left.jump_if(_byte(text, 10).ne(ord(" ")) & _byte(text, 10).ne(ord("T")), likely=False)
        left.jump_if(_byte(text, 13).ne(ord(":")) | _byte(text, 16).ne(ord(":")), likely=False)
        left.jump_if((hour > 23) | (minute > 59) | (second > 59), likely=False)
        is_utc = _byte(text, length - 1).eq(ord("Z"))
        end, micros = length - is_utc.to(I64), Variable(code, 0)
        with code.when(end > 19):
            left.jump_if(_byte(text, 19).ne(ord(".")) | (end > 26), likely=False)
            with code.range(20, 26) as place:
                digit = (place < end).choose(_byte(text, place.min(end - 1)) - ord("0"), 0)
                left.jump_if(~digit.below(10), likely=False)
                micros.set(micros.get() * 10 + digit)
        out.pointer(I64)[row] = (seconds + (hour * 60 + minute) * 60 + second) * 10**6 + micros.get()
        shapes.pointer(I8)[row] = is_utc.choose(UTC_TIME, LOCAL_TIME)


@Helper
def find_csv_column(
    code: Code, data: Value, edges: Value, firsts: Value, count: Value, place: Value, quote: Value, out: Value
) -> None:
    """Fills `out` with the starts and then the stops of one field of each record, within its quotes if it has text."""
    with code.range(0, count) as row:
        edge = edges.pointer(I32) + (firsts.pointer(I64)[row] + place)
        start, stop = edge[0].to(I64) + 1, edge[1].to(I64)
        is_quoted = _byte(data, start).eq(quote) & _byte(data, (stop - 1).max(start)).eq(quote) & (stop - start > 2)
        out.pointer(I32)[row], out.pointer(I32)[count + row] = start + is_quoted.to(I64), stop - is_quoted.to(I64)


@Helper
def copy_csv_fields(
    code: Code, data: Value, size: Value, starts: Value, stops: Value, count: Value, offsets: Value, out: Value
) -> None:
    """`out` needs `SHORT_COPY` bytes to spare."""
    used = Variable(code, 0)
    offsets.pointer(I32)[0] = 0
    with code.range(0, count) as row:
        start = starts.pointer(I32)[row].to(I64)
        length = stops.pointer(I32)[row].to(I64) - start
        with code.block() as copied:
            with code.when((length <= SHORT_COPY) & (start + SHORT_COPY <= size)):
                (out + used.get()).pointer(I128)[0] = (data + start).pointer(I128)[0]
                copied.jump()
            code.call("memcpy", out + used.get(), data + start, length)
        used.add(length)
        offsets.pointer(I32)[row + 1] = used.get()
