"""Scans lines of *flat* records, which are objects in standard JSON that hold no array, object or repeated key.

It needs no list of the lines, and writes only the wanted members, column by column. At anything else it gives up.
"""

from __future__ import annotations

from sparksql.codegen.ir import I16, I32, I64, Code, Label, Operand, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.codegen.text import equal
from sparksql.functions.compiled.characters import is_one_of
from sparksql.functions.compiled.json.cursor import Cursor
from sparksql.functions.compiled.json.layout import END, HEAD, NEXT, START, TAPE_FULL, WORDS, Kind

NOT_FLAT = -3
KINDS, _LAST_ROW, _FIRST_CELL, _IS_KNOWN, FACTS = range(5)  # the 64-bit words that it keeps for each key


class _FlatScanner(Cursor):
    blanks = " \t"

    def __init__(self, data: Value, size: Value, keys: Value, key_room: Value, facts: Value) -> None:
        super().__init__(data, size, data.code.value(0), keys, key_room)
        self.facts, self.rows = facts.pointer(I64), Variable(self.code, 0)
        self._end_at(size)

    def _fact(self, word: int) -> Value:
        return self.facts[self.key.get() * FACTS + word]

    def _note(self, word: int, fact: Operand) -> None:
        self.facts[self.key.get() * FACTS + word] = fact

    def records(self, names: Value, name_offsets: Value, columns: Value, room: Value, tape: Value, bits: Value) -> None:
        code = self.code
        line, member, led, after, close, finished = (Label(code) for _ in range(6))

        def take(kind: Operand, start: Value, end: Value) -> None:
            row, bit, first_cell = self.rows.get(), code.value(1) << kind, self._fact(_FIRST_CELL)
            self.malformed.jump_if(self._fact(_LAST_ROW).eq(row), likely=False)
            self._note(_LAST_ROW, row)
            self._note(KINDS, self._fact(KINDS) | bit)
            self.place.set(end)
            after.jump_if(first_cell < 0)
            cell = first_cell + row
            bits.pointer(I16)[cell] = bit
            node = tape.pointer(I32) + cell * WORDS
            node[HEAD], node[START], node[END], node[NEXT] = kind, start, end, (cell + 1) * WORDS
            after.jump()

        line.place()
        self._next_byte(finished)
        self.place.add(1)
        line.jump_if(is_one_of(self.byte.get(), "\r\n"))
        self.malformed.jump_if(self.byte.get().ne(ord("{")), likely=False)
        self.rows.add(1)
        code.give_if(self.rows.get() > room, TAPE_FULL)
        self.last_key.set(0)
        self._try_lead(led, is_first=True)
        self._next_byte(self.malformed)
        close.jump_if(self.byte.get().eq(ord("}")))

        member.place()
        self._key()
        with code.when(self._fact(_IS_KNOWN).eq(0)):
            self._find_column(names, name_offsets, columns, room)
        scalar = Label(code)
        scalar.jump()

        led.place()
        self._usual_value(take)
        self._next_byte(self.malformed)
        scalar.place()
        start = self.place.get()
        self._scalar()
        take(self.kind.get(), start, self.place.get())

        after.place()
        self._try_lead(led, is_first=False)
        self._comma(member)
        self.malformed.jump_if(self.byte.get().ne(ord("}")), likely=False)

        close.place()
        self.place.add(1)
        self._next_byte(finished)
        self.place.add(1)
        line.jump_if(is_one_of(self.byte.get(), "\r\n"), likely=True)

        self.malformed.place()
        code.give(NOT_FLAT)
        finished.place()

    def _find_column(self, names: Value, name_offsets: Value, columns: Value, room: Value) -> None:
        """Of a new key. With an escape, it could be another spelling of one that is there."""
        entry, offsets = self.keys.pointer(I32) + self.key.get() * WORDS, name_offsets.pointer(I64)
        self.malformed.jump_if(entry[HEAD].eq(Kind.ODD_STRING))
        start, end = entry[START].to(I64) + 1, entry[END].to(I64) - 1
        self._note(_IS_KNOWN, 1)
        self._note(_FIRST_CELL, -1)
        with self.code.range(0, columns) as column:
            name, length = names + offsets[column], offsets[column + 1] - offsets[column]
            with self.code.when(equal(self.data + start, end - start, name, length)):
                self._note(_FIRST_CELL, column * room)


@Helper
def scan_flat_lines(
    code: Code,
    data: Value,
    size: Value,
    keys: Value,
    key_room: Value,
    facts: Value,
    names: Value,
    name_offsets: Value,
    columns: Value,
    room: Value,
    tape: Value,
    bits: Value,
) -> Value:
    """Gives the count of records, or why it gave up. `keys` and `facts` start as zeros.

    There is `room` for so many records. A member's node and its kind's bit go to the cell `1 + column * room + record`.
    """
    scanner = _FlatScanner(data, size, keys, key_room, facts)
    scanner.records(names, name_offsets, columns, room, tape, bits)
    return scanner.rows.get()
