"""Checks JSON text and lists its values on a tape. It stays within the text and within the tape."""

from __future__ import annotations

from sparksql.codegen.ir import BOOL, I32, I64, Code, Label, Operand, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.codegen.text import equal, hash_bytes
from sparksql.functions.compiled.characters import byte_at, is_between, is_one_of
from sparksql.functions.compiled.json import tokens
from sparksql.functions.compiled.json.layout import (
    DEEPEST,
    END,
    EXACT_DIGITS,
    HEAD,
    KEYS_FULL,
    KIND_BITS,
    KIND_MASK,
    NEXT,
    START,
    TAPE_FULL,
    WORDS,
    Allowed,
    Kind,
)
from sparksql.functions.compiled.json.tokens import has

_EACH_BYTE = 0x0101010101010101
_WORDS_OF = {"null": Kind.NULL, "true": Kind.TRUE, "false": Kind.FALSE}


@Helper
def key_number(code: Code, data: Value, start: Value, end: Value, kind: Value, keys: Value, room: Value) -> None:
    """Finds or adds a key. Entry 0 holds their count, and twice `room` slots of a hash table follow the entries."""
    entries, length = keys.pointer(I32), end - start - 2
    slots, slot = entries + room * WORDS, Variable(code, hash_bytes.emit(code, data + start + 1, length))
    with code.loop():
        slot.set((slot.get() + 1) & (room * 2 - 1))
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


class _Scanner:
    """Writes the code for one document. While a container is open, its last word names the one around it."""

    def __init__(self, data: Value, size: Value, allowed: Value, tape: Value, keys: Value, key_room: Value) -> None:
        self.code = code = data.code
        self.data, self.size, self.allowed, self.keys, self.key_room = data, size, allowed, keys, key_room
        self.tape = tape.pointer(I32)
        self.used = Variable(code, WORDS)
        self.place, self.end, self.byte, self.kind = (Variable(code, 0) for _ in range(4))
        self.key, self.last_key, self.open, self.depth = (Variable(code, 0) for _ in range(4))
        self.closer = Variable(code, 0)
        self.malformed = Label(code)

    def document(self, start: Value, end: Value, room: Value) -> Value:
        code, root = self.code, self._new_node(room)
        value, member, after, close, next_root = (Label(code) for _ in range(5))
        self.place.set(start)
        self.end.set(end)
        self.open.set(root)
        self.depth.set(0)
        self.kind.set(Kind.DOCUMENT)
        self.tape[root + HEAD] = Kind.DOCUMENT
        with code.block() as sound:
            next_root.place()
            self._next_byte(sound)
            self.key.set(0)
            value.jump()

            member.place()
            with code.when(self.closer.get().eq(ord("]"))):
                self.key.set(0)
                value.jump()
            self._key()

            value.place()
            self._value(self._new_node(room), member, close)

            after.place()
            with code.when(self.depth.get().eq(0), likely=False):
                self._after_root(sound)
                next_root.jump()
            self._next_byte(self.malformed)
            with code.when(self.byte.get().eq(ord(","))):
                self.place.add(1)
                self._next_byte(self.malformed)
                member.jump()
            self.malformed.jump_if(self.byte.get().ne(self.closer.get()), likely=False)

            close.place()
            self._close()
            after.jump()

            self.malformed.place()
            self.used.set(root + WORDS)
            self.tape[root + HEAD] = (self.depth.get() << KIND_BITS) | Kind.MALFORMED
        self._bound(root, start)
        return root

    def _new_node(self, room: Value) -> Value:
        node = self.used.get()
        self.code.give_if(node + WORDS > room, TAPE_FULL)
        self.used.add(WORDS)
        return node

    def _bound(self, node: Value, start: Value) -> None:
        entry = self.tape + node
        entry[START], entry[END], entry[NEXT] = start, self.place.get(), self.used.get()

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
            with self.code.when(is_one_of(byte, " \t\r\n"), likely=True):
                self.place.add(1)
                again.jump()
            found.jump_if(byte.ne(ord("/")) | ~has(self.allowed, Allowed.COMMENTS))
            self._go_to(tokens.comment_end.emit(self.code, self.data, self.place.get(), self.end.get()))

    def _after_root(self, finished: Label) -> None:
        is_delimited = self.kind.get() >= Kind.EMPTY_STRING
        self.malformed.jump_if(~is_delimited & ~is_one_of(self._peek(finished), " \t\r\n"))
        finished.jump_if(~has(self.allowed, Allowed.MANY_VALUES))
        self._next_byte(finished)
        self.place.add(self.byte.get().eq(ord(",")).to(I64))

    def _key(self) -> None:
        code, start = self.code, self.place.get()
        entries = self.keys.pointer(I32)
        follower = entries + (self.last_key.get() * WORDS + NEXT)
        with code.block() as known:
            self._try_key(follower[0].to(I64), known)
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
            follower[0] = entries[number * WORDS + HEAD].eq(Kind.BARE_NAME).choose(0, number)
        self.last_key.set(self.key.get())
        self._next_byte(self.malformed)
        self.malformed.jump_if(self.byte.get().ne(ord(":")), likely=False)
        self.place.add(1)
        self._next_byte(self.malformed)

    def _try_key(self, guess: Value, known: Label) -> None:
        """Records tend to have their keys in one order, so most need neither scanning nor hashing."""
        code, start = self.code, self.place.get()
        entry = self.keys.pointer(I32) + guess * WORDS
        first = entry[START].to(I64)
        length = entry[END].to(I64) - first
        with code.block() as differs:
            overruns = (start + length > self.end.get()) | (start.max(first) + length + 8 > self.size)
            differs.jump_if(guess.eq(0) | overruns, likely=False)
            compared = Variable(code, 0)
            with code.loop():
                left, right = ((self.data + place + compared.get()).pointer(I64)[0] for place in (first, start))
                with code.when(compared.get() + 8 >= length):
                    differs.jump_if(((left ^ right) << ((compared.get() + 8 - length) * 8)).ne(0), likely=False)
                    self.place.add(length)
                    self.key.set(guess)
                    known.jump()
                differs.jump_if(left.ne(right), likely=False)
                compared.add(8)

    def _value(self, node: Value, member: Label, close: Label) -> None:
        code, byte, start = self.code, self.byte.get(), self.place.get()
        with code.block() as read:
            with code.when(is_one_of(byte, "\"'")):
                self._string()
                read.jump()
            with code.when(is_between(byte, "0", "9") | byte.eq(ord("-"))), code.block() as no_number:
                self._number(no_number)
                read.jump()
            with code.when(is_one_of(byte, "[{")):
                self._open(node)
                close.jump_if(self.byte.get().eq(self.closer.get()))
                member.jump()
            for word, kind in _WORDS_OF.items():
                with code.when(byte.eq(ord(word[0]))):
                    self.malformed.jump_if(~tokens.starts_with(self.data, start, self.end.get(), word), likely=False)
                    self.place.add(len(word))
                    self.kind.set(kind)
                    read.jump()
            self._require(Allowed.NON_NUMBERS)
            self._go_to(tokens.non_number_end.emit(code, self.data, start, self.end.get()))
            self.kind.set(Kind.NON_NUMBER)
        self._set_head(node, self.kind.get())
        self._bound(node, start)

    def _set_head(self, node: Value, kind: Operand) -> None:
        self.tape[node + HEAD] = (self.key.get() << KIND_BITS) | kind

    def _open(self, node: Value) -> None:
        self._set_head(node, self.byte.get().eq(ord("{")).choose(Kind.OBJECT, Kind.ARRAY))
        self.tape[node + START], self.tape[node + NEXT] = self.place.get(), self.open.get()
        self.open.set(node)
        self.closer.set(self.byte.get() + (ord("]") - ord("[")))
        self.depth.add(1)
        self.malformed.jump_if(self.depth.get() > DEEPEST, likely=False)
        self.place.add(1)
        self._next_byte(self.malformed)

    def _close(self) -> None:
        entry = self.tape + self.open.get()
        self.place.add(1)
        self.open.set(entry[NEXT].to(I64))
        entry[END], entry[NEXT] = self.place.get(), self.used.get()
        self.kind.set(entry[HEAD].to(I64) & KIND_MASK)
        self.closer.set((self.tape[self.open.get() + HEAD] & KIND_MASK).eq(Kind.OBJECT).choose(ord("}"), ord("]")))
        self.depth.add(-1)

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
                # The first byte that is no digit sets its top bit, in the sum or in the difference.
                word = (self.data + self.place.get()).pointer(I64)[0]
                others = (((word + _EACH_BYTE * (0x7F - ord("9"))) | (word - _EACH_BYTE * ord("0"))) >> 7) & _EACH_BYTE
                self.place.add(others.trailing_zeros() >> 3)
                passed.jump_if(others.ne(0))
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


@Helper
def scan_json(
    code: Code,
    data: Value,
    size: Value,
    starts: Value,
    ends: Value,
    count: Value,
    allowed: Value,
    tape: Value,
    room: Value,
    keys: Value,
    key_room: Value,
    documents: Value,
) -> Value:
    """Gives the words used, or what was full. `room` counts words, and `keys` starts as zeros."""
    scanner = _Scanner(data, size, allowed, tape, keys, key_room)
    for word in range(WORDS):
        scanner.tape[word] = 0
    with code.range(0, count) as row:
        documents.pointer(I64)[row] = scanner.document(starts.pointer(I64)[row], ends.pointer(I64)[row], room)
    return scanner.used.get()
