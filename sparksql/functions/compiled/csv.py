"""Machine code that cuts regular CSV text into fields, and reads the usual spellings of numbers and times.

Each value gets a *shape*, and what is not usual is left to others. The text must end with a line end.
"""

from __future__ import annotations

from sparksql.codegen.ir import I8, I32, I64, I128, Code, Label, Value, Variable, vector
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import byte_at

NUMBERS, TIMES, BOUNDS = range(3)  # what is wanted of a column
UNUSUAL, EMPTY = -2, -1  # a number's other shapes are the counts of digits after its point
DATE, LOCAL_TIME, UTC_TIME = range(3)
IRREGULAR = -1
MOST_DIGITS = 18
LONG_FRACTION = MOST_DIGITS + 1  # the shape of a number with more, or a negative exponent; its value is not read
SHORT_COPY = 16
_LANES = 64
_TILE_ROWS = 128  # whose text stays in the nearest cache while each column is read
_DAYS_BEFORE_1970 = 719_468  # from 1 March of the year 0


def _digits(text: Value, first: int, count: int, left: Label) -> Value:
    value = text.code.value(0)
    for place in range(first, first + count):
        digit = byte_at(text, place) - ord("0")
        left.jump_if(~digit.below(10), likely=False)
        value = value * 10 + digit
    return value


@Helper
def cut_csv(code: Code, data: Value, size: Value, syntax: Value, edges: Value, firsts: Value) -> Value:
    """Lists where fields end and each record's first field, in `size + 1` places each. It counts the records that end.

    `syntax` holds the separator, two line ends, the quote and its escape, and whether quotes may hold doubled quotes
    and line ends. The result is IRREGULAR if a quote stands where readings may differ.
    """
    separator, end, other_end, quote, escape, allows_doubled, allows_breaks = (
        byte_at(syntax, place) for place in range(7)
    )
    fields, records, is_inside = Variable(code, 0), Variable(code, 0), Variable(code, 0)
    edges.pointer(I32)[0], firsts.pointer(I32)[0] = -1, 0
    wanted = [byte.to(I8).splat(_LANES) for byte in (separator, end, other_end, quote)]
    with code.range(0, size, _LANES) as step:
        window = step.min(size - _LANES)
        lanes = (data + window).pointer(vector(I8, _LANES))[0]
        found = lanes.eq(wanted[0]) | lanes.eq(wanted[1]) | lanes.eq(wanted[2]) | lanes.eq(wanted[3])
        marks = Variable(code, found.reinterpret(I64) >> (step - window))
        with code.loop() as exhausted, code.block() as taken:
            exhausted.jump_if(marks.get().eq(0))
            place = step + marks.get().trailing_zeros()
            marks.set(marks.get() & (marks.get() - 1))
            byte = byte_at(data, place)
            with code.when(byte.ne(quote) & is_inside.get().eq(0), likely=True):
                fields.add(1)
                edges.pointer(I32)[fields.get()], firsts.pointer(I32)[records.get() + 1] = place, fields.get()
                records.add(byte.ne(separator).to(I64))
                taken.jump()
            with code.when(byte.ne(quote)):
                code.give_if(byte.ne(separator) & allows_breaks.eq(0), IRREGULAR)
                taken.jump()
            before = byte_at(data, place.eq(0).choose(size, place) - 1)
            outer = is_inside.get().eq(0).choose(before, byte_at(data, place + 1))
            is_boundary = outer.eq(separator) | outer.eq(end) | outer.eq(other_end)
            is_regular = is_boundary | (outer.eq(quote) & allows_doubled.ne(0))
            code.give_if(~is_regular | (before.eq(escape) & escape.ne(quote)), IRREGULAR)
            is_inside.set(is_inside.get() ^ 1)
    return records.get()


def _number(text: Value, length: Value, left: Label) -> tuple[Value, Value]:
    """Usual are those such as -12.50, with no needless zero in front. The value is their digits as an integer."""
    code, sign = text.code, byte_at(text, 0).eq(ord("-")).to(I64)
    size, point, end = Variable(code, 0), Variable(code, length), Variable(code, length)
    with code.block() as ended, code.range(sign, length) as place, code.block() as taken:
        digit = byte_at(text, place) - ord("0")
        with code.when(digit.below(10), likely=True):
            size.set(size.get() * 10 + digit)
            taken.jump()
        with code.when(digit.eq(ord(".") - ord("0")) & point.get().eq(length), likely=True):
            point.set(place)
            taken.jump()
        left.jump_if((byte_at(text, place) | 32).ne(ord("e")) | ~(length - place - 3).below(2))
        left.jump_if(byte_at(text, place + 1).ne(ord("-")))
        left.jump_if((_digits(text + place, 2, 1, left) | _digits(text + length, -1, 1, left)).eq(0))
        end.set(place)
        point.set(point.get().min(place))
        ended.jump()
    whole, fraction = point.get() - sign, (end.get() - point.get() - 1).max(0)
    is_padded = byte_at(text, sign).eq(ord("0")) & (whole > 1)
    is_lopsided = whole.eq(0) | (point.get() + 1).eq(end.get())
    is_minus_zero = size.get().eq(0) & sign.ne(0)
    left.jump_if(is_padded | is_lopsided | is_minus_zero | (whole > MOST_DIGITS), likely=False)
    is_long = (whole + fraction > MOST_DIGITS) | end.get().ne(length)
    return is_long.choose(0, sign.ne(0).choose(-size.get(), size.get())), is_long.choose(LONG_FRACTION, fraction)


def _days(text: Value, left: Label) -> Value:
    year, month, day = _digits(text, 0, 4, left), _digits(text, 5, 2, left), _digits(text, 8, 2, left)
    left.jump_if(byte_at(text, 4).ne(ord("-")) | byte_at(text, 7).ne(ord("-")), likely=False)
    with text.code.when(year.eq(0) | ~(month - 1).below(12) | ~(day - 1).below(28), likely=False):
        is_leap = (year & (_digits(text, 2, 2, left).eq(0)).choose(15, 3)).eq(0)
        last_day = month.eq(2).choose(is_leap.to(I64) + 28, ((month + (month >> 3)) & 1) + 30)
        left.jump_if(year.eq(0) | ~(month - 1).below(12) | ~(day - 1).below(last_day), likely=False)
    is_early = (month < 3).to(I64)
    year, month = year - is_early, month + is_early * 12 - 3
    centuries = (year * 5243) >> 19  # a hundredth
    days_of_months = (month * 979 + 15) >> 5
    return year * 365 + (year >> 2) - centuries + (centuries >> 2) + days_of_months + day - (_DAYS_BEFORE_1970 + 1)


def usual_time(text: Value, length: Value, left: Label) -> tuple[Value, Value]:
    """Usual are 2024-01-31, in days, and 2024-01-31 12:30:00, also with a T, a fraction and a Z, in microseconds."""
    code = text.code
    left.jump_if(length.ne(10) & (length < 19), likely=False)
    value, shape = Variable(code, _days(text, left)), Variable(code, DATE)
    with code.when(length.ne(10)):
        hour, minute, second = (_digits(text, first, 2, left) for first in (11, 14, 17))
        left.jump_if(byte_at(text, 10).ne(ord(" ")) & byte_at(text, 10).ne(ord("T")), likely=False)
        left.jump_if(byte_at(text, 13).ne(ord(":")) | byte_at(text, 16).ne(ord(":")), likely=False)
        left.jump_if((hour > 23) | (minute > 59) | (second > 59), likely=False)
        is_utc = byte_at(text, length - 1).eq(ord("Z"))
        end, micros = length - is_utc.to(I64), Variable(code, 0)
        left.jump_if(end < 19, likely=False)
        with code.when(end > 19):
            left.jump_if(byte_at(text, 19).ne(ord(".")) | (end > 26), likely=False)
            with code.range(20, 26) as place:
                digit = (place < end).choose(byte_at(text, place.min(end - 1)) - ord("0"), 0)
                left.jump_if(~digit.below(10), likely=False)
                micros.set(micros.get() * 10 + digit)
        value.set((((value.get() * 24 + hour) * 60 + minute) * 60 + second) * 10**6 + micros.get())
        shape.set(is_utc.choose(UTC_TIME, LOCAL_TIME))
    return value.get(), shape.get()


def _bounds(data: Value, text: Value, length: Value) -> tuple[Value, Value]:
    """Two 32-bit numbers: where it starts, and its length."""
    return (text - data) | (length << 32), data.code.value(0)


@Helper
def read_csv_columns(code: Code, data: Value, records: Value, columns: Value, values: Value, shapes: Value) -> None:
    """Fills a row of 64-bit `values` and one of `shapes` for each of `columns`, which are pairs of place and kind.

    `records` holds the numbers of rows and columns, the addresses of edges, first fields and counts of fields, the
    quote, and the least length of a field that is read within its quotes.
    """
    rows, width, edges, firsts, counts, quote, least_quoted = (records.pointer(I64)[place] for place in range(7))
    readers = {NUMBERS: _number, TIMES: usual_time, BOUNDS: lambda text, length, _: _bounds(data, text, length)}
    with code.range(0, rows, _TILE_ROWS) as tile, code.range(0, width) as column:
        place, kind = columns.pointer(I64)[column * 2], columns.pointer(I64)[column * 2 + 1]
        own_values, own_shapes = values.pointer(I64) + column * rows, shapes.pointer(I8) + column * rows
        for wanted, read in readers.items():
            with (
                code.when(kind.eq(wanted)),
                code.range(tile, (tile + _TILE_ROWS).min(rows)) as row,
                code.block() as done,
            ):
                with code.block() as empty:
                    empty.jump_if(counts.pointer(I32)[row].to(I64) <= place, likely=False)
                    edge = edges.pointer(I32) + (firsts.pointer(I32)[row].to(I64) + place)
                    start = edge[0].to(I64) + 1
                    text, length = Variable(code, data + start), Variable(code, edge[1].to(I64) - start)
                    with code.when(byte_at(text.get(), 0).eq(quote)):
                        is_quoted = (
                            byte_at(text.get(), length.get() - 1).eq(quote) & (length.get() >= least_quoted)
                        ).to(I64)
                        text.add(is_quoted)
                        length.add(is_quoted * -2)
                    empty.jump_if(length.get().eq(0), likely=False)
                    with code.block() as left:
                        own_values[row], own_shapes[row] = read(text.get(), length.get(), left)
                        done.jump()
                    own_values[row], own_shapes[row] = 0, UNUSUAL
                    done.jump()
                own_values[row], own_shapes[row] = 0, EMPTY


@Helper
def copy_csv_fields(
    code: Code, data: Value, size: Value, bounds: Value, count: Value, offsets: Value, out: Value
) -> None:
    """`out` needs `SHORT_COPY` bytes to spare."""
    used = Variable(code, 0)
    offsets.pointer(I32)[0] = 0
    with code.range(0, count) as row:
        start, length = (bounds.pointer(I32)[row * 2 + side].to(I64) for side in range(2))
        with code.block() as copied:
            with code.when((length <= SHORT_COPY) & (start + SHORT_COPY <= size)):
                (out + used.get()).pointer(I128)[0] = (data + start).pointer(I128)[0]
                copied.jump()
            code.call("memcpy", out + used.get(), data + start, length)
        used.add(length)
        offsets.pointer(I32)[row + 1] = used.get()
