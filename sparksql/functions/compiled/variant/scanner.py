"""Reads JSON's strings, numbers and words, and writes them as the primitives of a variant."""

from __future__ import annotations

from sparksql.codegen.ir import F64, I32, I64, I128, Code, Label, Pointer, Value, Variable
from sparksql.functions.compiled.characters import byte_at
from sparksql.functions.compiled.json.texts import unescape
from sparksql.functions.compiled.json.tokens import string_end
from sparksql.functions.families.variant.encoding import (
    DECIMAL_DIGITS,
    INTEGER_WIDTHS,
    LONGEST_SHORT_TEXT,
    SHORT_TEXT,
    WIDTHS,
    Kind,
)

ESCAPED = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t'))
WORDS = {b"null": Kind.NULL, b"true": Kind.TRUE, b"false": Kind.FALSE}
_HALF_A_PAIR = 0xFF  # stands for a lone surrogate. No UTF-8 holds this byte
# Within these, both the digits and the power of ten are exact doubles, so one operation rounds rightly.
_EXACT_DIGITS, _EXACT_POWER = 1 << 53, 22


class Scanner:
    """A cursor in one document. It jumps to `give_up` at whatever it does not read.

    The output has spare room, so a number is written whole and the cursor moves past its needed bytes only.
    """

    def __init__(self, code: Code, text: Pointer, start: Value, stop: Value, give_up: Label) -> None:
        self.code, self.text, self.stop, self.give_up = code, text, stop, give_up
        self.at = Variable(code, start)

    def peek(self) -> Value:
        """Zero at the end."""
        at = self.at.get()
        return (at < self.stop).choose(byte_at(self.text, at.min(self.stop - 1)), 0)

    def take(self) -> Value:
        byte = self.peek()
        self.at.add(1)
        return byte

    def accept(self, character: str) -> Value:
        found = self.peek().eq(ord(character))
        self.at.add(found.to(I64))
        return found

    def expect(self, character: str) -> None:
        self.give_up.jump_if(self.take().ne(ord(character)), likely=False)

    def skip_spaces(self) -> None:
        with self.code.loop() as done:
            byte = self.peek()
            done.jump_if(byte > 32, likely=True)
            done.jump_if(~(byte.eq(32) | byte.eq(9) | byte.eq(10) | byte.eq(13)))
            self.at.add(1)

    def characters(self, out: Pointer) -> Value:
        """Copies a string whose opening quote has been passed, and gives its length."""
        code, data, start = self.code, self.text.address, self.at.get()
        after = string_end.emit(code, data, start, self.stop, ord('"'), 0)
        self.give_up.jump_if(after < 0, likely=False)
        self.at.set(after)
        length = unescape.emit(code, data, start, after - 1, _HALF_A_PAIR, out.address)
        with code.when(length < after - 1 - start, likely=False), code.range(0, length) as place:
            self.give_up.jump_if(byte_at(out, place).eq(_HALF_A_PAIR), likely=False)
        return length

    def primitive(self, out: Pointer) -> Value:
        """Writes the value that starts here, and gives its size."""
        size, first = Variable(self.code, 1), self.peek()
        with self.code.block() as done:
            with self.code.when(self.accept('"')):
                size.set(self._string(out))
                done.jump()
            for word, kind in WORDS.items():
                with self.code.when(first.eq(word[0])):
                    for character in word.decode():
                        self.expect(character)
                    out[0] = kind << 2
                    done.jump()
            size.set(self._number(out))
        return size.get()

    def _string(self, out: Pointer) -> Value:
        length = self.characters(out + 1)
        out[0] = (length << 2) | SHORT_TEXT
        with self.code.when(length > LONGEST_SHORT_TEXT, likely=False):
            with self.code.range(length - 3, -3, -4) as place:  # makes room for the length
                (out + place + 4).of(I32)[0] = (out + place).of(I32)[0]
            out[0] = Kind.TEXT << 2
            (out + 1).of(I32)[0] = length
        return length + (length > LONGEST_SHORT_TEXT).choose(5, 1)

    def _digits(self, number: Variable) -> Value:
        """Appends at least one digit to the number, and gives how many."""
        start = self.at.get()
        with self.code.loop() as done:
            digit = self.peek() - ord("0")
            done.jump_if(~digit.below(10))
            self.give_up.jump_if(number.get() >= 10 ** (DECIMAL_DIGITS[Kind.DECIMAL16] - 1), likely=False)
            number.set(number.get() * 10 + digit.to(I128))
            self.at.add(1)
        self.give_up.jump_if(self.at.get().eq(start), likely=False)
        return self.at.get() - start

    def _number(self, out: Pointer) -> Value:
        code, negative = self.code, self.accept("-")
        digits, scale, size = Variable(code, 0, I128), Variable(code, 0), Variable(code, 1 + WIDTHS[Kind.DOUBLE])
        starts_with_zero = self.peek().eq(ord("0"))
        self.give_up.jump_if((self._digits(digits) > 1) & starts_with_zero, likely=False)
        with code.when(self.accept(".")):
            scale.set(self._digits(digits))
        with code.block() as done:
            with code.when((self.peek() | 0x20).eq(ord("e")), likely=False):
                self.at.add(1)
                magnitude = self._double(digits.get(), scale.get())
                out[0] = Kind.DOUBLE << 2
                (out + 1).of(F64)[0] = negative.choose(-magnitude, magnitude)
                done.jump()
            signed = negative.choose(-digits.get(), digits.get())
            with code.when(scale.get().eq(0)):
                (out + 1).of(I64)[0] = signed
                for kind, width in INTEGER_WIDTHS.items():
                    with code.when((signed + (1 << 8 * width - 1)).below(1 << 8 * width)):
                        out[0] = kind << 2
                        size.set(1 + width)
                        done.jump()
            out[1] = scale.get()
            (out + 2).of(I128)[0] = signed
            for kind, most in DECIMAL_DIGITS.items():
                with code.when((scale.get() <= most) & (digits.get() < 10**most)):
                    out[0] = kind << 2
                    size.set(1 + WIDTHS[kind])
                    done.jump()
            self.give_up.jump()
        return size.get()

    def _double(self, digits: Value, scale: Value) -> Value:
        code, shrinks = self.code, self.accept("-")
        with code.when(~shrinks):
            self.accept("+")
        written = Variable(code, 0, I128)
        self.give_up.jump_if(self._digits(written) > 4)
        exponent = shrinks.choose(-written.get().to(I64), written.get().to(I64)) - scale
        self.give_up.jump_if((digits > _EXACT_DIGITS) | (exponent.abs() > _EXACT_POWER))
        power = Variable(code, 1.0, F64)
        with code.range(0, exponent.abs()):
            power.set(power.get() * 10.0)
        exact = digits.to(I64).to(F64)
        return (exponent < 0).choose(exact / power.get(), exact * power.get())
