"""Checks JSON text and lists its values on a tape. It stays within the text and within the tape."""

from __future__ import annotations

from sparksql.codegen.ir import I32, I64, Code, Label, Operand, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import is_one_of
from sparksql.functions.compiled.json.cursor import Cursor
from sparksql.functions.compiled.json.layout import (
    DEEPEST,
    END,
    HEAD,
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


class _Scanner(Cursor):
    """Writes the code for one document. While a container is open, its last word names the one around it."""

    def __init__(self, data: Value, size: Value, allowed: Value, tape: Value, keys: Value, key_room: Value) -> None:
        super().__init__(data, size, allowed, keys, key_room)
        self.tape, self.used = tape.pointer(I32), Variable(self.code, WORDS)
        self.open, self.depth, self.closer = (Variable(self.code, 0) for _ in range(3))

    def document(self, start: Value, end: Value, room: Value) -> Value:
        code, root = self.code, self._new_node(room)
        value, led, member, after, close, next_root = (Label(code) for _ in range(6))

        def take(kind: Operand, first: Value, last: Value) -> None:
            with code.when(last <= end, likely=True):
                node = self._new_node(room)
                self.place.set(last)
                self._set_head(node, kind)
                self._bound(node, first)
                after.jump()

        self.place.set(start)
        self._end_at(end)
        self.closer.set(0)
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
            value.jump()

            led.place()
            self._usual_value(take)
            self._next_byte(self.malformed)

            value.place()
            self._value(self._new_node(room), led, member, close)

            after.place()
            with code.when(self.closer.get().eq(ord("}")), likely=True):
                self._try_lead(led, is_first=False)
            with code.when(self.depth.get().eq(0), likely=False):
                self._after_root(sound)
                next_root.jump()
            self._comma(member)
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

    def _after_root(self, finished: Label) -> None:
        is_delimited = self.kind.get() >= Kind.EMPTY_STRING
        self.malformed.jump_if(~is_delimited & ~is_one_of(self._peek(finished), " \t\r\n"))
        finished.jump_if(~has(self.allowed, Allowed.MANY_VALUES))
        self._next_byte(finished)
        self.place.add(self.byte.get().eq(ord(",")).to(I64))

    def _value(self, node: Value, led: Label, member: Label, close: Label) -> None:
        code, byte, start = self.code, self.byte.get(), self.place.get()
        with code.when(is_one_of(byte, "[{")):
            self._open(node)
            with code.when(byte.eq(ord("{"))):
                self._try_lead(led, is_first=True)
            self._next_byte(self.malformed)
            close.jump_if(self.byte.get().eq(self.closer.get()))
            member.jump()
        self._scalar()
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

    def _close(self) -> None:
        entry = self.tape + self.open.get()
        self.place.add(1)
        self.open.set(entry[NEXT].to(I64))
        entry[END], entry[NEXT] = self.place.get(), self.used.get()
        self.kind.set(entry[HEAD].to(I64) & KIND_MASK)
        self.closer.set((self.tape[self.open.get() + HEAD] & KIND_MASK).eq(Kind.OBJECT).choose(ord("}"), ord("]")))
        self.depth.add(-1)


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
