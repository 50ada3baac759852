"""Writes variants as JSON. It leaves a row that holds a float, a date, bytes or a very long decimal to Python."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I32, I64, Code, Label, Operand, Pointer, Value, Variable, integer
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import byte_at
from sparksql.functions.compiled.variant.lookup import DAMAGED, Holder, Keys
from sparksql.functions.compiled.variant.scanner import ESCAPED, WORDS
from sparksql.functions.families.variant.encoding import (
    DECIMAL_DIGITS,
    INTEGER_WIDTHS,
    MOST_LEVELS,
    OBJECT,
    SHORT_TEXT,
    WIDTHS,
    Kind,
)

GROWTH = 16  # the bytes of text that a row may have for each of its own, beside `SPARE`
SPARE = 128
_LONGEST_NUMBER = 32
_LONGEST_ESCAPE = 6


class _Printer:
    """If it `masks`, each value is written as a stand-in of the same type."""

    def __init__(self, code: Code, out: Pointer, at: Variable, limit: Value, give_up: Label, masks: Value) -> None:
        self._code, self._out, self._at, self._limit, self.give_up = code, out, at, limit, give_up
        self._masks = masks

    def reserve(self, size: Operand) -> None:
        self.give_up.jump_if(self._at.get() + size > self._limit, likely=False)

    def put(self, *characters: Operand) -> None:
        for character in characters:
            self._out[self._at.get()] = character
            self._at.add(1)

    def string(self, text: Pointer, length: Value) -> None:
        code = self._code
        self.reserve(length * _LONGEST_ESCAPE + _LONGEST_NUMBER)
        self.put(ord('"'))
        with code.range(0, length) as place, code.block() as written:
            byte = byte_at(text, place)
            with code.when((byte >= 32) & byte.ne(ord('"')) & byte.ne(ord("\\")), likely=True):
                self.put(byte)
                written.jump()
            for letter, meant in ESCAPED.items():
                with code.when(byte.eq(meant)):
                    self.put(ord("\\"), letter)
                    written.jump()
            low = byte & 15
            self.put(*b"\\u00", (byte >> 4) + ord("0"), low + (low < 10).choose(ord("0"), ord("A") - 10))
        self.put(ord('"'))

    def number(self, digits: Value, scale: Value, is_decimal: Value) -> None:
        """Without zeros at the end of its fraction."""
        code = self._code
        self.give_up.jump_if(digits.eq(-(1 << 63)) | (scale > DECIMAL_DIGITS[Kind.DECIMAL8]))
        with code.when(digits < 0):
            self.put(ord("-"))
        rest, places = Variable(code, digits.abs()), Variable(code, scale)
        with code.loop() as trimmed:
            trimmed.jump_if(places.get().eq(0) | (rest.get() / 10 * 10).ne(rest.get()))
            rest.set(rest.get() / 10)
            places.add(-1)
        count, higher = Variable(code, 0), Variable(code, rest.get())
        with code.loop() as counted:
            counted.jump_if(higher.get().eq(0))
            higher.set(higher.get() / 10)
            count.add(1)
        has_point = places.get() > 0
        size = count.get().max(places.get() + 1) + has_point.to(I64)
        with code.range(0, size) as back:
            is_point, tens = has_point & back.eq(places.get()), rest.get() / 10
            digit = self._masks.choose((rest.get() > 0).to(I64), rest.get() - tens * 10)
            self._out[self._at.get() + size - back - 1] = is_point.choose(ord("."), digit + ord("0"))
            rest.set(is_point.choose(rest.get(), tens))
        self._at.add(size)
        with code.when(self._masks & is_decimal & ~has_point):
            self.put(*b".0")

    def primitive(self, data: Pointer, room: Value) -> None:
        """The value at `data`, which must end within `room` bytes."""
        code, head = self._code, byte_at(data, self._code.value(0))
        with code.block() as done:
            is_long = head.eq(Kind.TEXT << 2)
            with code.when((head & 3).eq(SHORT_TEXT) | is_long):
                start, length = is_long.choose(5, 1), Variable(code, head >> 2)
                with code.when(is_long):
                    code.give_if(room < start, DAMAGED)
                    length.set((data + 1).of(I32)[0].to(I64, signed=False))
                code.give_if(start + length.get() > room, DAMAGED)
                self.string(data + start, self._masks.choose(0, length.get()))
                done.jump()
            for word, kind in WORDS.items():
                with code.when(head.eq(kind << 2)):
                    self.put(*word)
                    done.jump()
            digits, scale = Variable(code, 0), Variable(code, 0)
            with code.block() as read:
                for kind in (*INTEGER_WIDTHS, Kind.DECIMAL4, Kind.DECIMAL8):
                    with code.when(head.eq(kind << 2)):
                        code.give_if(room <= WIDTHS[kind], DAMAGED)
                        if has_scale := kind in DECIMAL_DIGITS:
                            scale.set(data[1].to(I64, signed=False))
                        digits.set((data + 1 + int(has_scale)).of(integer(8 * (WIDTHS[kind] - has_scale)))[0].to(I64))
                        read.jump()
                self.give_up.jump()
            is_decimal = head >= Kind.DECIMAL4 << 2
            self.number((self._masks & ~is_decimal).choose(0, digits.get()), scale.get(), is_decimal)


def _print_row(code: Code, printer: _Printer, data: Pointer, size: Value, keys: Keys, stack: Pointer) -> None:
    """The stack holds the place of each open object or array, and how many of its parts are written."""
    place, depth = Variable(code, 0), Variable(code, 0)
    with code.loop() as done:
        code.give_if(place.get() >= size, DAMAGED)
        printer.reserve(_LONGEST_NUMBER)
        basic = byte_at(data, place.get()) & 3
        with code.when(basic < OBJECT):
            printer.primitive(data + place.get(), size - place.get())
        with code.when(basic >= OBJECT):
            printer.give_up.jump_if(depth.get() >= MOST_LEVELS)
            printer.put(basic.eq(OBJECT).choose(ord("{"), ord("[")))
            stack[depth.get() * 2], stack[depth.get() * 2 + 1] = place.get(), 0
            depth.add(1)
        with code.loop() as next_part:
            done.jump_if(depth.get().eq(0))
            printer.reserve(1)
            frame = stack + (depth.get() - 1) * 2
            holder, position = Holder(code, data, frame[0], size), frame[1]
            with code.when(position < holder.count):
                with code.when(position > 0):
                    printer.put(ord(","))
                with code.when(holder.is_object):
                    printer.string(*keys.text(holder.key_number(position)))
                    printer.put(ord(":"))
                frame[1] = position + 1
                place.set(holder.part(position))
                next_part.jump()
            printer.put(holder.is_object.choose(ord("}"), ord("]")))
            depth.add(-1)


@Helper
def print_variants(
    code: Code,
    values: Value,
    value_offsets: Value,
    metadata: Value,
    metadata_offsets: Value,
    rows: Value,
    masks: Value,
    stack: Value,
    out: Value,
    out_offsets: Value,
) -> None:
    """A row that it leaves gets no text."""
    bounds, key_bounds, ends = (offsets.pointer(I64) for offsets in (value_offsets, metadata_offsets, out_offsets))
    with code.range(0, rows) as row:
        ends[row + 1] = ends[row]
        with code.block() as give_up:
            size, at = bounds[row + 1] - bounds[row], Variable(code, ends[row])
            give_up.jump_if(size.eq(0))
            keys = Keys(code, metadata.pointer(I8), key_bounds[row], key_bounds[row + 1])
            limit = ends[row] + (size + key_bounds[row + 1] - key_bounds[row]) * GROWTH + SPARE
            printer = _Printer(code, out.pointer(I8), at, limit, give_up, masks.ne(0))
            _print_row(code, printer, values.pointer(I8) + bounds[row], size, keys, stack.pointer(I64))
            ends[row + 1] = at.get()
