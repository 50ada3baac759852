"""Walks a tape. `nodes` is the address of `count` 64-bit nodes, and each function has one result for each."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from sparksql.codegen.ir import I8, I16, I32, I64, Code, Operand, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled import csv
from sparksql.functions.compiled.characters import byte_at, is_between
from sparksql.functions.compiled.json.layout import (
    END,
    FINITE_NUMBERS,
    HEAD,
    KIND_BITS,
    KIND_MASK,
    NEXT,
    OBJECTS,
    REPEATED,
    START,
    STRINGS,
    WORDS,
    Kind,
)
from sparksql.functions.compiled.json.tokens import EACH_BYTE, leading_digits

_MOST_TENTH = (1 << 63) // 10
_AHEAD = 16


class Node:
    def __init__(self, tape: Value, place: Value) -> None:
        self.tape, self.place = tape, place
        head, self.start, self.end, self.next = (tape.pointer(I32)[place + w].to(I64) for w in (HEAD, START, END, NEXT))
        self.kind, self.key = head & KIND_MASK, head >> KIND_BITS

    def is_among(self, kinds: Value | int) -> Value:
        return (self.bit & kinds).ne(0)

    @property
    def bit(self) -> Value:
        return self.tape.code.value(1) << self.kind

    @contextlib.contextmanager
    def children(self, kinds: Value | int) -> Iterator[Node]:
        """There are none unless it is of one of these kinds."""
        code = self.tape.code
        place = Variable(code, self.place + WORDS)
        with code.when(self.is_among(kinds)), code.loop() as passed:
            passed.jump_if(place.get() >= self.next)
            yield (child := Node(self.tape, place.get()))
            place.set(child.next)


@contextlib.contextmanager
def each_node(tape: Value, nodes: Value, count: Value, data: Value | None = None) -> Iterator[tuple[Value, Node]]:
    """The nodes of a column lie far apart, so later ones are fetched ahead, and their text if `data` is given."""
    words, places = tape.pointer(I32), nodes.pointer(I64)
    with tape.code.range(0, count) as row:
        with tape.code.when(row + 2 * _AHEAD < count, likely=True):
            (words + places[row + 2 * _AHEAD]).prefetch()
            if data is not None:
                (data.pointer(I8) + words[places[row + _AHEAD] + START]).prefetch()
        yield row, Node(tape, places[row])


@Helper
def list_children(
    code: Code,
    tape: Value,
    nodes: Value,
    count: Value,
    kinds: Value,
    wanted: Value,
    room: Value,
    offsets: Value,
    out: Value,
    bits: Value,
) -> Value:
    """Those whose keys are marked in the bytes at `wanted`, with their kinds' bits. Gives their count, or -1."""
    total = Variable(code, 0)
    offsets.pointer(I64)[0] = 0
    with each_node(tape, nodes, count) as (row, node):
        with node.children(kinds) as child, code.when(wanted.pointer(I8)[child.key].ne(0)):
            code.give_if(total.get() >= room, -1)
            out.pointer(I64)[total.get()], bits.pointer(I16)[total.get()] = child.place, child.bit
            total.add(1)
        offsets.pointer(I64)[row + 1] = total.get()
    return total.get()


@Helper
def find_members(code: Code, tape: Value, nodes: Value, count: Value, columns: Value, out: Value, kinds: Value) -> None:
    """Fills a table of nodes and one of their kinds' bits. `columns` gives each key's place in them, or -1."""
    with each_node(tape, nodes, count) as (row, node), node.children(OBJECTS) as child:
        column = columns.pointer(I64)[child.key]
        with code.when(column >= 0):
            out.pointer(I64)[column * count + row] = child.place
            kinds.pointer(I16)[column * count + row] = child.bit


@Helper
def survey_members(code: Code, tape: Value, nodes: Value, count: Value, kinds: Value, owners: Value) -> None:
    """Sets a bit for each kind of value that a key has. `owners` is room for a node for each key."""
    with each_node(tape, nodes, count) as (_, node), node.children(OBJECTS) as child:
        found, owner = kinds.pointer(I64) + child.key, owners.pointer(I64) + child.key
        found[0] = found[0] | child.bit | owner[0].eq(node.place).choose(REPEATED, 0)
        owner[0] = node.place


@Helper
def read_digits(
    code: Code, data: Value, size: Value, tape: Value, nodes: Value, count: Value, digits: Value, scales: Value
) -> None:
    """A number as 64-bit digits, and how many follow its point. That is -1 if it has no such form, or is no number."""
    with each_node(tape, nodes, count, data) as (row, node), code.block() as done:
        digits.pointer(I64)[row], scales.pointer(I8)[row] = 0, -1
        done.jump_if(~node.is_among(FINITE_NUMBERS), likely=False)
        sign = byte_at(data, node.start).eq(ord("-")).to(I64)

        def give(amount: Value, scale: Operand) -> None:
            done.jump_if(((amount | (sign ^ 1)) | node.kind.ne(Kind.FRACTION).to(I64)).eq(0), likely=False)  # -0.0
            digits.pointer(I64)[row], scales.pointer(I8)[row] = sign.ne(0).choose(-amount, amount), scale
            done.jump()

        first = node.start + sign
        with code.block() as long:
            long.jump_if(first + 16 > size, likely=False)
            word, length = (data + first).pointer(I64)[0], node.end - first
            with code.when(node.kind.ne(Kind.FRACTION)):
                with code.when(length <= 8, likely=True):
                    give(_amount(word, length), 0)
                long.jump_if(length > 16)
                give(_amount(word, length - 8) * 10**8 + _amount((data + node.end - 8).pointer(I64)[0], 8), 0)
            whole = leading_digits(word)
            scale = length - whole - 1
            long.jump_if((scale > 8) | (whole > 7) | byte_at(data, first + whole).ne(ord(".")), likely=False)
            rest = (data + first + whole + 1).pointer(I64)[0]
            long.jump_if(leading_digits(rest) < scale, likely=False)
            with code.when(length <= 9):
                before = (code.value(1) << whole * 8) - 1
                give(_amount((word & before) | (rest << whole * 8), length - 1), scale)
            power = Variable(code, 1)
            for bit in range(4):
                power.set(power.get() * (scale & 1 << bit).ne(0).choose(10 ** (1 << bit), 1))
            give(_amount(word, whole) * power.get() + _amount(rest, scale), scale)

        amount, point = Variable(code, 0), Variable(code, node.end - 1)
        with code.range(first, node.end) as place, code.block() as taken:
            byte = byte_at(data, place)
            with code.when(is_between(byte, "0", "9"), likely=True):
                done.jump_if(~amount.get().below(_MOST_TENTH + 1), likely=False)
                amount.set(amount.get() * 10 + (byte - ord("0")))
                taken.jump()
            done.jump_if(byte.ne(ord(".")))
            point.set(place)
        scale = node.end - 1 - point.get()
        done.jump_if((amount.get().ne(0) & (amount.get() - sign < 0)) | (scale > 127), likely=False)
        give(amount.get(), scale)


def _amount(word: Value, count: Operand) -> Value:
    """Of the first 1 to 8 bytes, which are digits. Each step joins neighbours into lanes of twice the width."""
    word = (word & EACH_BYTE * 15) << (word.code.value(8) - count) * 8
    word = ((word * (10 << 8 | 1)) >> 8) & 0x00FF00FF00FF00FF
    word = ((word * (100 << 16 | 1)) >> 16) & 0x0000FFFF0000FFFF
    return (word * (10_000 << 32 | 1)) >> 32


@Helper
def read_times(code: Code, data: Value, tape: Value, nodes: Value, count: Value, values: Value, shapes: Value) -> None:
    """The strings that are usual dates and times, with the values and shapes that they have in CSV."""
    with each_node(tape, nodes, count, data) as (row, node), code.block() as unread:
        values.pointer(I64)[row], shapes.pointer(I8)[row] = 0, csv.UNUSUAL
        unread.jump_if(~node.is_among(STRINGS))
        text, length = data + node.start + 1, node.end - node.start - 2
        values.pointer(I64)[row], shapes.pointer(I8)[row] = csv.usual_time(text, length, unread)
