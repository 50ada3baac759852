"""Turns JSON documents into variants, byte for byte as `encoding.encode` does.

The header of an object or array is known only at its end. So one pass writes the primitives to one buffer and the
headers to another, and a second pass interleaves them.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from sparksql.codegen.ir import I8, I32, I64, Code, Label, Operand, Pointer, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.characters import byte_at
from sparksql.functions.compiled.variant.scanner import Scanner
from sparksql.functions.families.variant.encoding import ARRAY, MOST_BYTES, MOST_LEVELS, OBJECT, VERSION

_Buffer: TypeAlias = npt.NDArray[Any]

_GROWTH = 6  # the most bytes of value for one of text: `[[]]` has a header of 10 bytes per level
_SPARE = 64
_LONGEST = MOST_BYTES // _GROWTH  # of the documents that are read here
_FIRST_RARE_BYTE = 0xEE  # from here on, UTF-8 does not sort as Java's strings do
_SCRATCH = ("body", "headers", "marks", "parts", "frames", "keys", "key_ends", "slots")


def _width_for(number: Value) -> Value:
    return ((number | 1).bit_length() + 7) >> 3


class _Writer:
    def __init__(self, data: Pointer, start: Operand) -> None:
        self.data, self.at = data, Variable(data.code, start)

    def number(self, value: Value, width: Operand) -> None:
        (self.data + self.at.get()).of(I32)[0] = value
        self.at.add(width)

    def copy(self, source: Pointer, size: Value) -> None:
        """In whole words, for which every buffer has spare room."""
        target = self.data + self.at.get()
        with self.data.code.range(0, size, 8) as place:
            (target + place).of(I64)[0] = (source + place).of(I64)[0]
        self.at.add(size)


class _Keys:
    """The distinct keys of a document, numbered as they turn up. A slot holds the row that last used it."""

    def __init__(self, code: Code, scratch: dict[str, Value], row: Value, mask: Value) -> None:
        self._code, self._stamp, self._mask = code, row + 1, mask
        self._texts, self._ends = scratch["keys"].pointer(I8), scratch["key_ends"].pointer(I32)
        self._slots = scratch["slots"].pointer(I32)
        self._count = Variable(code, 0)

    def _text(self, number: Value) -> tuple[Pointer, Value]:
        start = self._ends[number].to(I64)
        return self._texts + start, self._ends[number + 1].to(I64) - start

    def difference(self, one: Value, other: Value) -> Value:
        """Negative, zero or positive, as the keys with these numbers sort."""
        (left, left_length), (right, right_length) = self._text(one), self._text(other)
        result = Variable(self._code, left_length - right_length)
        with self._code.block() as decided, self._code.range(0, left_length.min(right_length)) as place:
            step = byte_at(left, place) - byte_at(right, place)
            with self._code.when(step.ne(0)):
                result.set(step)
                decided.jump()
        return result.get()

    def read(self, scanner: Scanner) -> Value:
        code, new = self._code, self._count.get()
        start = self._ends[new].to(I64)
        length = scanner.characters(self._texts + start)
        self._ends[new + 1] = start + length
        slot, number = Variable(code, length), Variable(code, new)
        with code.range(start, start + length) as place:
            scanner.give_up.jump_if(byte_at(self._texts, place) >= _FIRST_RARE_BYTE, likely=False)
            slot.set((slot.get() ^ byte_at(self._texts, place)) * 0x100000001B3)
        slot.set((slot.get() * 0x2545F4914F6CDD1D) >> 32)
        with code.loop() as found:
            entry = self._slots + (slot.get() & self._mask) * 2
            with code.when(entry[0].to(I64).ne(self._stamp)):
                entry[0], entry[1] = self._stamp, new
                self._count.add(1)
                found.jump()
            with code.when(self.difference(entry[1].to(I64), new).eq(0)):
                number.set(entry[1].to(I64))
                found.jump()
            slot.add(1)
        return number.get()

    def write(self, out: _Writer) -> None:
        count = self._count.get()
        size = self._ends[count].to(I64)
        width = _width_for(size.max(count))
        out.number(((width - 1) << 6) | VERSION, 1)
        out.number(count, width)
        with self._code.range(0, count + 1) as number:
            out.number(self._ends[number], width)
        out.copy(self._texts, size)


class _Document:
    """Three stacks of I32s say where the pass is.

    - A *part* of an open holder: its key's number, and its place as if all closed headers were in the body.
    - A *frame* per open holder: its first part, its own such place, its mark, and whether it is an object.
    - A *mark* per holder, in the order of opening: its place in the body, and the start and size of its header.
    """

    def __init__(self, code: Code, scanner: Scanner, scratch: dict[str, Value], keys: _Keys) -> None:
        self._code, self._scanner, self._keys = code, scanner, keys
        self._body, self._headers = (_Writer(scratch[name].pointer(I8), 0) for name in ("body", "headers"))
        self._parts, self._frames, self._marks = (scratch[name].pointer(I32) for name in ("parts", "frames", "marks"))
        self._part_count, self._depth, self._mark_count = (Variable(code, 0) for _ in range(3))

    def _place(self) -> Value:
        return self._body.at.get() + self._headers.at.get()

    def _frame(self) -> Pointer:
        return self._frames + (self._depth.get() - 1) * 4

    def _in_object(self) -> Value:
        return self._frame()[3].ne(0)

    def read(self) -> None:
        code, scanner = self._code, self._scanner
        value, part, closing, after = (Label(code) for _ in range(4))
        value.place()
        scanner.skip_spaces()
        first = scanner.peek()
        with code.when((first | 0x20).ne(ord("{"))):
            self._body.at.add(scanner.primitive(self._body.data + self._body.at.get()))
            after.jump()
        self._open(first.eq(ord("{")))
        scanner.skip_spaces()
        closing.jump_if(scanner.peek().eq(first + 2))  # each closing bracket is two after its opening one
        part.place()
        self._start_part()
        value.jump()
        closing.place()
        scanner.give_up.jump_if(scanner.take().ne(self._in_object().choose(ord("}"), ord("]"))), likely=False)
        self._close()
        after.place()
        scanner.skip_spaces()
        with code.when(self._depth.get() > 0):
            part.jump_if(scanner.accept(","))
            closing.jump()
        scanner.give_up.jump_if(scanner.at.get().ne(scanner.stop), likely=False)

    def _open(self, is_object: Value) -> None:
        self._scanner.at.add(1)
        self._scanner.give_up.jump_if(self._depth.get() >= MOST_LEVELS, likely=False)
        self._depth.add(1)
        frame, mark = self._frame(), self._mark_count.get()
        frame[0], frame[1], frame[2], frame[3] = self._part_count.get(), self._place(), mark, is_object
        self._marks[mark * 3] = self._body.at.get()
        self._mark_count.add(1)

    def _start_part(self) -> None:
        scanner, part = self._scanner, self._parts + self._part_count.get() * 2
        part[1] = self._place()
        self._part_count.add(1)
        with self._code.when(self._in_object()):
            scanner.skip_spaces()
            scanner.expect('"')
            part[0] = self._keys.read(scanner)
            scanner.skip_spaces()
            scanner.expect(":")

    def _sort(self, parts: Pointer, count: Value) -> None:
        """Shell's sort by key. Equal keys end up side by side, so they are compared on the way."""
        code, pairs, gap = self._code, parts.of(I64), Variable(self._code, count)
        with code.loop() as done:
            done.jump_if(gap.get() <= 1)
            gap.set((gap.get() < 12).choose(1, gap.get() * 5 / 11))
            with code.range(gap.get(), count) as start:
                moved, place = pairs[start], Variable(code, start)
                with code.loop() as settled:
                    settled.jump_if(place.get() < gap.get())
                    before = pairs[place.get() - gap.get()]
                    order = self._keys.difference(before & 0xFFFFFFFF, moved & 0xFFFFFFFF)
                    self._scanner.give_up.jump_if(order.eq(0), likely=False)
                    settled.jump_if(order < 0)
                    pairs[place.get()] = before
                    place.add(-gap.get())
                pairs[place.get()] = moved

    def _close(self) -> None:
        code, out, is_object = self._code, self._headers, self._in_object()
        first, start, mark = (self._frame()[field].to(I64) for field in range(3))
        parts, count, size = self._parts + first * 2, self._part_count.get() - first, self._place() - start
        width, is_large, header, largest = _width_for(size), (count > 0xFF).to(I64), out.at.get(), Variable(code, 0)
        with code.when(is_object):
            self._sort(parts, count)
            with code.range(0, count) as part:
                largest.set(largest.get().max(parts[part * 2].to(I64)))
        id_width = _width_for(largest.get())
        head = is_object.choose((is_large << 6) | ((id_width - 1) << 4) | OBJECT, (is_large << 4) | ARRAY)
        out.number(head | ((width - 1) << 2), 1)
        out.number(count, is_large * 3 + 1)
        with code.range(0, is_object.choose(count, 0)) as part:
            out.number(parts[part * 2], id_width)
        with code.range(0, count) as part:
            out.number(parts[part * 2 + 1].to(I64) - start, width)
        out.number(size, width)
        self._marks[mark * 3 + 1], self._marks[mark * 3 + 2] = header, out.at.get() - header
        self._part_count.set(first)
        self._depth.add(-1)

    def write(self, out: _Writer) -> None:
        copied = Variable(self._code, 0)
        with self._code.range(0, self._mark_count.get()) as mark:
            place, header, size = (self._marks[mark * 3 + field].to(I64) for field in range(3))
            out.copy(self._body.data + copied.get(), place - copied.get())
            out.copy(self._headers.data + header, size)
            copied.set(place)
        out.copy(self._body.data + copied.get(), self._body.at.get() - copied.get())


@Helper
def parse_json_rows(
    code: Code, text: Value, offsets: Value, rows: Value, outputs: Value, buffers: Value, mask: Value
) -> None:
    scratch = {name: buffers.pointer(I64)[place] for place, name in enumerate(_SCRATCH)}
    ends = [outputs.pointer(I64)[place].pointer(I64) for place in (0, 2)]
    values, metadata = (_Writer(outputs.pointer(I64)[place].pointer(I8), 0) for place in (1, 3))
    with code.range(0, rows) as row:
        with code.block() as give_up:
            start, stop = offsets.pointer(I64)[row], offsets.pointer(I64)[row + 1]
            give_up.jump_if(~(stop - start - 1).below(_LONGEST))
            keys = _Keys(code, scratch, row, mask)
            document = _Document(code, Scanner(code, text.pointer(I8), start, stop, give_up), scratch, keys)
            document.read()
            document.write(values)
            keys.write(metadata)
        ends[0][row + 1], ends[1][row + 1] = values.at.get(), metadata.at.get()


def parse_documents(text: _Buffer, offsets: _Buffer) -> list[tuple[_Buffer, _Buffer]]:
    """The offsets and bytes of the values, and those of the metadata. A document that was not read has none."""
    rows, longest = len(offsets) - 1, min(int(np.diff(offsets).max(initial=0)), _LONGEST) + _SPARE
    slots = 1 << (longest // 2).bit_length()  # a key takes four characters, so half of these stay free
    sizes = {
        **dict.fromkeys(("body", "headers"), _GROWTH * longest),
        "marks": 12 * longest,
        "parts": 8 * longest,
        "frames": 16 * MOST_LEVELS,
        "keys": longest,
        "key_ends": 4 * longest,
        "slots": 8 * slots,
    }
    scratch = [np.zeros(sizes[name], np.uint8) for name in _SCRATCH]
    room = len(text) + 16 * rows + _SPARE
    outputs = [(np.zeros(rows + 1, np.int64), np.empty(size, np.uint8)) for size in (_GROWTH * room, room)]
    groups: list[list[_Buffer]] = [[*outputs[0], *outputs[1]], scratch]
    tables = [np.array([array.ctypes.data for array in group]) for group in groups]
    parse_json_rows(text.ctypes.data, offsets.ctypes.data, rows, *[table.ctypes.data for table in tables], slots - 1)
    return [(ends, data[: ends[-1]].copy()) for ends, data in outputs]
