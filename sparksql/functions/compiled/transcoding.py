"""Machine code that turns each value of a string or binary column into another. It may leave odd rows to Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from sparksql.codegen.ir import I8, I64, Code, Label, Operand, Pointer, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import byte_at, is_between

_BASE64_LINE = 57  # bytes that fill the 76 characters of a line

# From a value's bytes and their number, writes the result and gives its length, or jumps to the label to leave it.
Conversion: TypeAlias = Callable[[Code, Pointer, Value, Pointer, Label], Operand]

TRANSCODERS: dict[str, Helper] = {}


def transcoder(name: str) -> Callable[[Conversion], Conversion]:
    def declare(convert: Conversion) -> Conversion:
        def body(code: Code, data: Value, offsets: Value, rows: Value, out: Value, ends: Value, left: Value) -> None:
            used = Variable(code, 0)
            with code.range(0, rows) as row:
                start, stop = offsets.pointer(I64)[row], offsets.pointer(I64)[row + 1]
                left.pointer(I8)[row] = 1
                with code.block() as leave:
                    used.add(
                        convert(code, (data + start).pointer(I8), stop - start, (out + used.get()).pointer(I8), leave)
                    )
                    left.pointer(I8)[row] = 0
                ends.pointer(I64)[row + 1] = used.get()

        TRANSCODERS[name] = Helper(body, f"transcode_{name}")
        return convert

    return declare


def hex_digit(nibble: Value, ten: str) -> Value:
    return nibble + (nibble > 9).choose(ord(ten) - 10, ord("0"))


def _hex_pair(text: Pointer, place: Value, leave: Label) -> Value:
    nibbles = []
    for byte in (byte_at(text, place), byte_at(text, place + 1)):
        leave.jump_if(~(is_between(byte, "0", "9") | is_between(byte | 0x20, "a", "f")))
        nibbles.append((byte & 15) + (byte >> 6) * 9)
    return nibbles[0] << 4 | nibbles[1]


@transcoder("unhex")
def _unhex(code: Code, text: Pointer, length: Value, out: Pointer, leave: Label) -> Value:
    leave.jump_if((length & 1).ne(0))
    with code.range(0, length, 2) as place:
        out[place >> 1] = _hex_pair(text, place, leave)
    return length >> 1


def _group(data: Pointer, place: Value, length: Value, size: int) -> Value:
    """The next bytes as one number, with zeros past the end."""
    parts = [(place + n < length).choose(byte_at(data, (place + n).min(length - 1)), 0) for n in range(size)]
    return sum((part << 8 * (size - 1 - n) for n, part in enumerate(parts[1:], 1)), parts[0] << 8 * (size - 1))


@transcoder("base64")
def _base64(code: Code, data: Pointer, length: Value, out: Pointer, leave: Label) -> Value:
    used, line_end = Variable(code, 0), Variable(code, _BASE64_LINE)
    with code.range(0, length, 3) as place:
        with code.when(place.eq(line_end.get())):
            out[used.get()], out[used.get() + 1] = ord("\r"), ord("\n")
            used.add(2)
            line_end.add(_BASE64_LINE)
        group = _group(data, place, length, 3)
        for n in range(4):
            digit = group >> 18 - 6 * n & 63
            # The distance from a digit to its character changes where the alphabet jumps.
            jumps = [(digit > last).to(I64) * step for last, step in ((25, 6), (51, -75), (61, -15), (62, 3))]
            out[used.get() + n] = (place + n <= length).choose(sum(jumps, digit + ord("A")), ord("="))
        used.add(4)
    return used.get()


@transcoder("unbase64")
def _unbase64(code: Code, text: Pointer, length: Value, out: Pointer, leave: Label) -> Value:
    leave.jump_if(length.eq(0) | (length & 3).ne(0))
    padded = byte_at(text, length - 1).eq(ord("="))
    digits = length - padded.to(I64) - (padded & byte_at(text, length - 2).eq(ord("="))).to(I64)
    bits = Variable(code, 0)
    with code.range(0, digits) as place:
        byte, digit = byte_at(text, place), code.value(-1)
        for first, last, value in (("A", "Z", 0), ("a", "z", 26), ("0", "9", 52), ("+", "+", 62), ("/", "/", 63)):
            digit = is_between(byte, first, last).choose(byte + (value - ord(first)), digit)
        leave.jump_if(digit < 0)
        bits.set(bits.get() << 6 | digit)
        with code.when((place & 3).ne(0)):
            out[(place >> 2) * 3 + (place & 3) - 1] = bits.get() >> (~place & 3) * 2
    return digits * 3 >> 2


@transcoder("base32")
def _base32(code: Code, data: Pointer, length: Value, out: Pointer, leave: Label) -> Value:
    used = Variable(code, 0)
    with code.range(0, length, 5) as place:
        group = _group(data, place, length, 5)
        for n in range(8):
            digit = group >> 35 - 5 * n & 31
            character = digit + (digit > 25).choose(ord("2") - 26, ord("A"))
            out[used.get() + n] = (place + 5 * n // 8 < length).choose(character, ord("="))
        used.add(8)
    return used.get()


@transcoder("url_encode")
def _url_encode(code: Code, text: Pointer, length: Value, out: Pointer, leave: Label) -> Value:
    used = Variable(code, 0)
    with code.range(0, length) as place:
        byte, here = byte_at(text, place), out + used.get()
        stays = is_between(byte | 0x20, "a", "z") | is_between(byte, "0", "9") | is_between(byte, "-", ".")
        stays = stays | byte.eq(ord("*")) | byte.eq(ord("_"))
        is_space = byte.eq(ord(" "))
        here[0] = stays.choose(byte, is_space.choose(ord("+"), ord("%")))
        here[1], here[2] = hex_digit(byte >> 4, "A"), hex_digit(byte & 15, "A")
        used.add((stays | is_space).choose(1, 3))
    return used.get()


@transcoder("url_decode")
def _url_decode(code: Code, text: Pointer, length: Value, out: Pointer, leave: Label) -> Value:
    """Leaves escapes outside ASCII, which may not add up to UTF-8."""
    place, used = Variable(code, 0), Variable(code, 0)
    with code.loop() as end:
        end.jump_if(place.get() >= length)
        byte = byte_at(text, place.get())
        out[used.get()] = byte.eq(ord("+")).choose(ord(" "), byte)
        with code.when(byte.eq(ord("%"))):
            leave.jump_if(place.get() + 2 >= length)
            out[used.get()] = escaped = _hex_pair(text, place.get() + 1, leave)
            leave.jump_if(escaped > 0x7F)
            place.add(2)
        place.add(1)
        used.add(1)
    return used.get()


@Helper
def edit_distances(
    code: Code,
    left: Value,
    left_offsets: Value,
    right: Value,
    right_offsets: Value,
    rows: Value,
    line: Value,
    out: Value,
) -> None:
    """Of ASCII strings. `line` has room for one more number than the longest on the right has bytes."""
    costs = line.pointer(I64)
    with code.range(0, rows) as row:
        (top, bottom), (first, last) = (
            [o.pointer(I64)[row + n] for n in (0, 1)] for o in (left_offsets, right_offsets)
        )
        with code.range(0, last - first + 1) as column:
            costs[column] = column
        with code.range(top, bottom) as place:
            diagonal, before = Variable(code, costs[0]), Variable(code, costs[0] + 1)
            costs[0] = before.get()
            with code.range(0, last - first) as column:
                differs = left.pointer(I8)[place].ne(right.pointer(I8)[first + column]).to(I64)
                above = costs[column + 1]
                before.set((diagonal.get() + differs).min(above.min(before.get()) + 1))
                costs[column + 1] = before.get()
                diagonal.set(above)
        out.pointer(I64)[row] = costs[last - first]
