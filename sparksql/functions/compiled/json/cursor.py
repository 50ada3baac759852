"""The code for keys and scalar values, which the scanners share. It stays within the text.

Records tend to have their keys in one order. So for each key it remembers the *lead* that came next: all the text from
the end of a value, or from an opening brace, to the member's value, such as `, "name": `. Where the same bytes come
again they need neither scanning nor hashing.
"""

from __future__ import annotations

from collections.abc import Callable

from sparksql.codegen.ir import BOOL, I8, I32, I64, Code, Label, Operand, Value, Variable, vector
from sparksql.codegen.jit import Helper
from sparksql.codegen.text import equal, hash_bytes
from sparksql.functions.compiled.characters import byte_at, is_between, is_one_of
from sparksql.functions.compiled.json import tokens
from sparksql.functions.compiled.json.layout import (
    END,
    EXACT_DIGITS,
    HEAD,
    KEYS_FULL,
    LEAD_WORDS,
    SLOTS_PER_KEY,
    START,
    WORDS,
    Allowed,
    Kind,
)
from sparksql.functions.compiled.json.tokens import LANES, has, leading_digits

_LEAD_START, _LEAD_LENGTH, _LEAD_KEY = range(LEAD_WORDS)
_MARGIN = 3 * LANES  # what the quick ways may read past a place
_WORDS_OF = {"null": Kind.NULL, "true": Kind.TRUE, "false": Kind.FALSE}


@Helper
def key_number(code: Code, data: Value, start: Value, end: Value, kind: Value, keys: Value, room: Value) -> None:
    """Finds or adds a key. Entry 0 holds their count, and the slots of a hash table follow the entries."""
    entries, length = keys.pointer(I32), end - start - 2
    slots, slot = entries + room * WORDS, Variable(code, hash_bytes.emit(code, data + start + 1, length))
    with code.loop():
        slot.set((slot.get() + 1) & (room * SLOTS_PER_KEY - 1))
        number = slots[slot.get()].to(I64)
        with code.when(number.eq(0)):
            added = entries[HEAD].to(I64) + 1
            code.give_if(added >= room, KEYS_FULL)
            entries[HEAD] = slots[slot.get()] = added
            entry = entries + added * WORDS
            entry[HEAD], entry[START], entry[END] = kind, start, end
            code.give(added)
        first, last = (entries[number * WORDS + word].to(I64) for word in (START, END))
        code.give_if(equal(data + first + 1, last - first - 2, data + start + 1, length), number, likely=None)


class Cursor:
    """A place in the text. A scanner places the label `malformed`."""

    blanks = " \t\r\n"

    def __init__(self, data: Value, size: Value, allowed: Value, keys: Value, key_room: Value) -> None:
        self.code = code = data.code
        self.data, self.size, self.allowed, self.keys, self.key_room = data, size, allowed, keys, key_room
        self.leads = keys.pointer(I32) + key_room * (WORDS + SLOTS_PER_KEY)
        self.place, self.end, self.quick_end, self.byte, self.kind = (Variable(code, 0) for _ in range(5))
        self.key, self.last_key, self.lead, self.lead_start = (Variable(code, 0) for _ in range(4))
        self.malformed = Label(code)

    def _end_at(self, end: Value) -> None:
        self.end.set(end)
        self.quick_end.set(end.min(self.size - _MARGIN))

    def _go_to(self, place: Value) -> None:
        """Takes the result of a helper of `tokens`."""
        self.place.set((place < 0).choose(~place, place))
        self.malformed.jump_if(place < 0, likely=False)

    def _require(self, flag: Allowed) -> None:
        self.malformed.jump_if(~has(self.allowed, flag))

    def _peek(self, at_end: Label) -> Value:
        at_end.jump_if(self.place.get() >= self.end.get(), likely=False)
        return byte_at(self.data, self.place.get())

    def _next_byte(self, at_end: Label) -> None:
        """Passes over white space and comments."""
        with self.code.loop() as found, self.code.block() as again:
            self.byte.set(byte := self._peek(at_end))
            found.jump_if((byte > ord(" ")) & byte.ne(ord("/")), likely=True)
            with self.code.when(is_one_of(byte, self.blanks), likely=True):
                self.place.add(1)
                again.jump()
            found.jump_if(byte.ne(ord("/")) | ~has(self.allowed, Allowed.COMMENTS))
            self._go_to(tokens.comment_end.emit(self.code, self.data, self.place.get(), self.end.get()))

    def _comma(self, member: Label) -> None:
        """Goes to the next member or element, if there is one."""
        self._next_byte(self.malformed)
        with self.code.when(self.byte.get().eq(ord(","))):
            self.place.add(1)
            self._next_byte(self.malformed)
            member.jump()

    def _key(self) -> None:
        code, start = self.code, self.place.get()
        with code.block() as read:
            with code.when(is_one_of(self.byte.get(), "\"'"), likely=True):
                self._string()
                read.jump()
            self._require(Allowed.BARE_NAMES)
            self._go_to(tokens.bare_name_end.emit(code, self.data, start, self.end.get()))
            self.kind.set(Kind.BARE_NAME)
        margin = self.kind.get().eq(Kind.BARE_NAME).to(I64)
        bounds = start - margin, self.place.get() + margin
        self.key.set(number := key_number.emit(code, self.data, *bounds, self.kind.get(), self.keys, self.key_room))
        code.give_if(number < 0, KEYS_FULL)
        self.last_key.set(number)
        self._next_byte(self.malformed)
        self.malformed.jump_if(self.byte.get().ne(ord(":")), likely=False)
        self.place.add(1)
        self._next_byte(self.malformed)
        with code.when(self.place.get() < self.quick_end.get()):
            lead, lead_start = self.lead.get().pointer(I32), self.lead_start.get()
            lead[_LEAD_START], lead[_LEAD_LENGTH], lead[_LEAD_KEY] = lead_start, self.place.get() - lead_start, number

    def _try_lead(self, led: Label, is_first: bool) -> None:
        """If it is another, `_key` notes that one."""
        code, start = self.code, self.place.get()
        lead = self.leads + (self.last_key.get() * 2 + is_first) * LEAD_WORDS
        known, length, key = (lead[word].to(I64) for word in (_LEAD_START, _LEAD_LENGTH, _LEAD_KEY))
        with code.block() as differs:
            differs.jump_if(key.eq(0) | (start + length >= self.quick_end.get()), likely=False)

            def compare(offset: Operand) -> None:
                old, new = ((self.data + place + offset).pointer(vector(I8, LANES))[0] for place in (known, start))
                same = old.ne(new).lane_flags().trailing_zeros() >> 2
                with code.when(same + offset >= length, likely=True):
                    self.place.add(length)
                    self.key.set(key)
                    self.last_key.set(key)
                    led.jump()
                differs.jump_if(same < LANES)

            compare(0)
            with code.range(LANES, length, LANES) as offset:
                compare(offset)
        self.lead.set(lead.address)
        self.lead_start.set(start)

    def _usual_value(self, take: Callable[[Operand, Value, Value], None]) -> None:
        """After a lead, gives `take` the kind and bounds of a plain string or of a short number with no exponent.

        It may lie past the end of the document. The code goes on from here for any other, and if `take` returns.
        """
        code, start = self.code, self.place.get()
        byte = byte_at(self.data, start)

        with code.block() as other:
            with code.when(byte.eq(ord('"'))):
                ahead = Variable(code, start + 1)
                tokens.skip_plain_bytes(self.data, ahead, self.quick_end.get() + LANES, code.value(ord('"')), other)
                other.jump_if(byte_at(self.data, ahead.get()).ne(ord('"')), likely=False)
                take(ahead.get().eq(start + 1).choose(Kind.EMPTY_STRING, Kind.STRING), start, ahead.get() + 1)
                other.jump()

            def digits_end(first: Value) -> Value:
                """Of 1 to 15 digits."""
                count = Variable(code, leading_digits((self.data + first).pointer(I64)[0]))
                with code.when(count.get().eq(8), likely=False):
                    count.add(leading_digits((self.data + first + 8).pointer(I64)[0]))
                other.jump_if(~(count.get() - 1).below(EXACT_DIGITS), likely=False)
                return first + count.get()

            first = start + byte.eq(ord("-")).to(I64)
            point = digits_end(first)
            has_zero, mark = byte_at(self.data, first).eq(ord("0")), byte_at(self.data, point)
            with code.when(mark.eq(ord("."))):
                other.jump_if(has_zero.to(I64) * (point - first) > 1, likely=False)
                end = digits_end(point + 1)
                other.jump_if((byte_at(self.data, end) | 32).eq(ord("e")), likely=False)
                take(Kind.FRACTION, start, end)
                other.jump()
            other.jump_if((mark | 32).eq(ord("e")) | (has_zero.to(I64) * (point - start) > 1), likely=False)
            take(Kind.INTEGER, start, point)

    def _scalar(self) -> None:
        code, byte, start = self.code, self.byte.get(), self.place.get()
        with code.block() as read:
            with code.when(is_one_of(byte, "\"'")):
                self._string()
                read.jump()
            with code.when(is_between(byte, "0", "9") | byte.eq(ord("-"))), code.block() as no_number:
                self._number(no_number)
                read.jump()
            for word, kind in _WORDS_OF.items():
                with code.when(byte.eq(ord(word[0]))):
                    self.malformed.jump_if(~tokens.starts_with(self.data, start, self.end.get(), word), likely=False)
                    self.place.add(len(word))
                    self.kind.set(kind)
                    read.jump()
            self._require(Allowed.NON_NUMBERS)
            self._go_to(tokens.non_number_end.emit(code, self.data, start, self.end.get()))
            self.kind.set(Kind.NON_NUMBER)

    def _string(self) -> None:
        code, quote, start = self.code, self.byte.get(), self.place.get()
        with code.block() as read:
            with code.block() as odd:
                with code.when(quote.eq(ord("'")), likely=False):
                    self._require(Allowed.SINGLE_QUOTES)
                    odd.jump()
                ahead = Variable(code, start + 1)
                limit = self.size.min(self.end.get() + tokens.LANES)
                tokens.skip_plain_bytes(self.data, ahead, limit, code.value(ord('"')), odd)
                odd.jump_if((ahead.get() >= self.end.get()) | byte_at(self.data, ahead.get()).ne(quote), likely=False)
                self.place.set(ahead.get() + 1)
                self.kind.set(Kind.STRING)
                read.jump()
            self._go_to(tokens.string_end.emit(code, self.data, start + 1, self.end.get(), quote, self.allowed))
            self.kind.set(Kind.ODD_STRING)
        self.kind.set((self.place.get() - start).eq(2).choose(Kind.EMPTY_STRING, self.kind.get()))

    def _digits(self) -> Value:
        start = self.place.get()
        with self.code.block() as passed:
            with self.code.loop() as near_end:
                near_end.jump_if(self.place.get() + 8 > self.end.get(), likely=False)
                self.place.add(count := leading_digits((self.data + self.place.get()).pointer(I64)[0]))
                passed.jump_if(count < 8)
            with self.code.loop():
                passed.jump_if(~is_between(self._peek(passed), "0", "9"))
                self.place.add(1)
        return self.place.get() - start

    def _takes(self, characters: str) -> Value:
        """Whether the next byte is one of these, which it then passes."""
        found = Variable(self.code, 0, BOOL)
        with self.code.block() as absent:
            absent.jump_if(~is_one_of(self._peek(absent), characters))
            self.place.add(1)
            found.set(1)
        return found.get()

    def _number(self, no_number: Label) -> None:
        code, start = self.code, self.place.get()
        sign = self.byte.get().eq(ord("-")).to(I64)
        self.place.add(sign)
        count = self._digits()
        no_number.jump_if(count.eq(0), likely=False)
        has_zero = byte_at(self.data, start + sign).eq(ord("0"))
        self.malformed.jump_if(has_zero & (count > 1) & ~has(self.allowed, Allowed.LEADING_ZEROS), likely=False)
        is_odd = (count > EXACT_DIGITS) | (has_zero & (count + sign > 1))
        self.kind.set(is_odd.choose(Kind.ODD_INTEGER, Kind.INTEGER))
        for marks in (".", "eE"):
            with code.when(self._takes(marks)):
                if marks != ".":
                    self._takes("+-")
                self.malformed.jump_if(self._digits().eq(0), likely=False)
                self.kind.set(Kind.FRACTION)
