"""Turns the values of pages into an array, of the width that its reader wants."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from sparksql.codegen.buffers import VIEW_BITS
from sparksql.codegen.ir import BOOL, I8, I32, I64, I128, Code, Label, Pointer, Value, Variable, integer, vector
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.parquet import DAMAGED, TOO_WIDE
from sparksql.functions.compiled.parquet.headers import (
    ADDRESS,
    DICTIONARY_PAGE,
    ENCODING,
    END_ROW,
    ENTRY_WORDS,
    HAS_FLAG_RUNS,
    KIND,
    LEVEL_BYTES,
    LEVELS,
    PLAIN,
    SIZE,
    VALUES,
)
from sparksql.functions.compiled.parquet.runs import (
    GROUP,
    end_codes,
    pick_codes,
    rank_rows,
    read_codes,
    read_levels,
    read_runs,
)

# Little-endian numbers of so many bits, big-endian ones of a given length, or strings, each after its length.
Stored: TypeAlias = Literal[1, 32, 64, "bytes", "strings"]
SCRATCH_PARTS = 4
_EACH_BYTE, _OWN_BIT = 0x0101010101010101, 0x8040201008040201 - (1 << 64)


def _narrow(numbers: Pointer, count: Value, out: Pointer) -> None:
    code, wide, bits = count.code, numbers.element, out.element.width
    bias, whole = code.value(1 << bits - 1, wide), count & -GROUP
    spreads = Variable(code, code.value(0, wide).splat(GROUP))  # the bits that any number has once it is not negative
    with code.range(0, whole, GROUP) as place:
        lanes = (numbers + place).of(vector(wide, GROUP))[0]
        (out + place).of(vector(out.element, GROUP))[0] = lanes.narrow_lanes(out.element)
        spreads.set(spreads.get() | (lanes + bias.splat(GROUP)))
    with code.range(whole, count) as place:
        out[place] = numbers[place]
        spreads.set(spreads.get() | (numbers[place] + bias).splat(GROUP))
    too_wide = code.value((1 << bits) - 1, wide).splat(GROUP).below(spreads.get())
    code.give_if(too_wide.reinterpret(I8).ne(0), TOO_WIDE)


def _plain_reader(stored: Stored, bits: int) -> Helper:
    """Strings become views of the page."""
    element = integer(bits)

    def read_strings(code: Code, start: Value, end: Value, count: Value, length: Value, out: Value) -> None:
        at = Variable(code, start)
        with code.range(0, count) as place:
            size, view = at.get().pointer(I32)[0].to(I64, signed=False), out.pointer(I64) + place * 2
            view[0], view[1] = at.get() + 4, size
            at.add(size + 4)
            code.give_if(at.get() > end, DAMAGED)

    def read_flags(code: Code, start: Value, end: Value, count: Value, are_runs: Value, out: Value) -> None:
        """Each becomes a byte, which is 0 for false. Runs come after four bytes of length."""
        with code.when(are_runs.ne(0)):
            read_runs(Variable(code, start + 4), end, code.value(1), count, out.pointer(I8))
            code.give(0)
        code.give_if((count + 7) >> 3 > end - start, DAMAGED)
        with code.range(0, (count + 7) >> 3) as place:
            out.pointer(I64)[place] = start.pointer(I8)[place].to(I64, signed=False) * _EACH_BYTE & _OWN_BIT

    def read_numbers(code: Code, start: Value, end: Value, count: Value, length: Value, out: Value) -> None:
        code.give_if(count * length > end - start, DAMAGED)
        if stored == bits:
            code.call("memcpy", out, start, count * length)
            return
        if isinstance(stored, int):
            _narrow(start.pointer(integer(stored)), count, out.pointer(element))
            return
        spread = Variable(code, 0, I128)
        with code.range(0, count) as place:
            swapped = code.intrinsic("bswap", I128, [(start + place * length).pointer(I128)[0]])
            number = out.pointer(element)[place] = swapped.shift_keeping_sign((-length * 8 + 128).to(I128))
            spread.set(spread.get() | (number + (1 << bits - 1)))
        if bits < I128.width:
            code.give_if((spread.get() >> bits).ne(0), TOO_WIDE)

    return Helper(
        read_strings if stored == "strings" else read_flags if stored == 1 else read_numbers,
        f"read_plain_{stored}_{bits}",
    )


def _place(
    values: Pointer, codes: Pointer | None, rows: Value, out: Pointer, valid: tuple[Value, Value] | None
) -> None:
    """Row n gets the next value, or the one that the next code names. `valid` is a bitmap and its first bit."""
    code = rows.code
    taken = Variable(code, 0)
    with code.range(0, rows, GROUP) as row:
        flags = None
        if valid is not None:
            bit = valid[1] + row
            flags = (valid[0] + (bit >> 3)).pointer(I64)[0] >> (bit & 7)
        for lane in range(GROUP):
            value = values[taken.get() if codes is None else codes[taken.get()].to(I64, signed=False)]
            is_valid = code.value(1) if flags is None else (flags >> lane) & 1
            (out + row)[lane] = is_valid.to(BOOL).choose(value, 0) if value.bits == VIEW_BITS else value
            taken.add(is_valid)


class _Plain(NamedTuple):
    read: Helper
    is_as_stored: bool


class _Page:
    """One of the listed pages, in the code that decodes it.

    The scratch buffer has `SCRATCH_PARTS` parts of `room` bytes. The first may hold the latest dictionary.
    """

    def __init__(self, entry: Pointer, plain: _Plain, length: Value, scratch: Value, room: Value) -> None:
        self._code, self._entry, self._plain, self._length = length.code, entry, plain, length
        self._dictionary, self.values, self.codes, self.bitmap = (scratch + room * n for n in range(SCRATCH_PARTS))
        self.rows, self.end, self._start = (
            entry[VALUES],
            entry[ADDRESS] + entry[SIZE],
            Variable(self._code, entry[ADDRESS]),
        )
        self.is_plain = entry[ENCODING].eq(PLAIN)

    @property
    def start(self) -> Value:
        return self._start.get()

    def take_if_dictionary(self, dictionary: Variable, entries: Variable, done: Label) -> None:
        with self._code.when(self._entry[KIND].eq(DICTIONARY_PAGE)):
            dictionary.set(self.find_plain(self.rows, self._dictionary))
            entries.set(self.rows)
            done.jump()

    def read_plain(self, count: Value, out: Value) -> None:
        length = self._length | self._entry[HAS_FLAG_RUNS]  # booleans have none
        _checked(self._plain.read.emit(self._code, self.start, self.end, count, length, out))

    def find_plain(self, count: Value, scratch: Value) -> Value:
        """The address of its plain values, which stay where they are if they can."""
        if not self._plain.is_as_stored:
            self.read_plain(count, scratch)
            return scratch
        self._code.give_if(count * self._length > self.end - self.start, DAMAGED)
        return self.start

    def read_levels(self, rows: Value, bitmap: Value, first: Value | int) -> Value:
        """Gives the number of values among its first rows."""
        code = self._code
        levels, size = Variable(code, self._entry[LEVELS]), Variable(code, self._entry[LEVEL_BYTES])
        with code.when(levels.get().eq(0)):
            levels.set(self.start + 4)
            size.set(self.start.pointer(I32)[0].to(I64, signed=False))
            self._start.add(size.get() + 4)
            code.give_if(self.start > self.end, DAMAGED)
        return _checked(read_levels.emit(code, levels.get(), levels.get() + size.get(), rows, bitmap, first))


def _page_reader(plain: _Plain, bits: int) -> Helper:
    element = integer(bits)

    def read_pages(
        code: Code, pages: Value, count: Value, length: Value, scratch: Value, room: Value, out: Value, bitmap: Value
    ) -> Value:
        """Gives the number of NULLs. A required column has no bitmap."""
        first, nulls, dictionary, entries = (Variable(code, 0) for _ in range(4))
        with code.range(0, count) as number, code.block() as placed:
            page = _Page(pages.pointer(I64) + number * ENTRY_WORDS, plain, length, scratch, room)
            page.take_if_dictionary(dictionary, entries, placed)
            row, rows, valid = first.get(), page.rows, Variable(code, page.rows)
            with code.when(bitmap.ne(0)):
                valid.set(page.read_levels(rows, bitmap, row))
            first.add(rows)
            nulls.add(rows - valid.get())
            is_full, target = valid.get().eq(rows), out.pointer(element) + row

            with code.when(page.is_plain):
                with code.when(is_full):
                    page.read_plain(rows, target.address)
                    placed.jump()
                _place(page.find_plain(valid.get(), page.values).pointer(element), None, rows, target, (bitmap, row))
                placed.jump()
            _checked(read_codes.emit(code, page.start, page.end, valid.get(), entries.get(), page.codes))
            with code.when(is_full):
                _place(dictionary.get().pointer(element), page.codes.pointer(I32), rows, target, None)
                placed.jump()
            _place(dictionary.get().pointer(element), page.codes.pointer(I32), rows, target, (bitmap, row))
        return nulls.get()

    return Helper(read_pages, f"{plain.read.name}_pages")


def _row_picker(plain: _Plain, bits: int) -> Helper:
    element = integer(bits)

    def pick_rows(
        code: Code,
        pages: Value,
        count: Value,
        length: Value,
        scratch: Value,
        room: Value,
        out: Value,
        bitmap: Value,
        chosen: Value,
        total: Value,
    ) -> Value:
        """As `read_pages`, for the `total` rows that `chosen` lists. Each page but a dictionary must have one."""
        taken, nulls, dictionary, entries = (Variable(code, 0) for _ in range(4))
        with code.range(0, count) as number, code.block() as placed:
            entry = pages.pointer(I64) + number * ENTRY_WORDS
            page = _Page(entry, plain, length, scratch, room)
            page.take_if_dictionary(dictionary, entries, placed)
            row, places, end_row = taken.get(), page.codes.pointer(I32), entry[END_ROW]
            with code.loop() as listed:
                listed.jump_if(taken.get().eq(total))
                listed.jump_if((wanted := chosen.pointer(I64)[taken.get()]) >= end_row)
                places[taken.get() - row] = wanted - (end_row - page.rows)
                taken.add(1)
            rows, target = taken.get() - row, out.pointer(element) + row
            valid, needed = Variable(code, rows), Variable(code, places[rows - 1].to(I64) + 1)
            with code.when(bitmap.ne(0)):
                needed.set(page.read_levels(needed.get(), page.bitmap, 0))
                valid.set(rank_rows.emit(code, page.bitmap, page.values, page.codes, rows, bitmap, row))
            nulls.add(rows - valid.get())

            source = Variable(code, dictionary.get())
            with code.when(page.is_plain):
                source.set(page.find_plain(needed.get(), page.values))
            with code.when(~page.is_plain):
                _checked(pick_codes.emit(code, page.start, page.end, valid.get(), entries.get(), page.codes))
            end_codes(places + valid.get())
            values = source.get().pointer(element)
            with code.when(valid.get().eq(rows)):
                _place(values, places, rows, target, None)
                placed.jump()
            _place(values, places, rows, target, (bitmap, row))
        return nulls.get()

    return Helper(pick_rows, f"{plain.read.name}_picks")


@Helper
def spread_values(code: Code, values: Value, bits: Value, rows: Value, bitmap: Value, out: Value) -> None:
    """Gives each row whose bit is set the next value. Up to 64 bits, the other rows get it too, but leave it."""
    for width in (8, 16, 32, 64, 128):
        with code.when(bits.eq(width)):
            _place(values.pointer(integer(width)), None, rows, out.pointer(integer(width)), (bitmap, code.value(0)))


def _checked(result: Value) -> Value:
    result.code.give_if(result < 0, result)
    return result


class Decoder(NamedTuple):
    read_plain: Helper
    read_pages: Helper
    pick_rows: Helper


def _decoder(stored: Stored, bits: int) -> Decoder:
    plain = _Plain(_plain_reader(stored, bits), stored == bits)
    return Decoder(plain.read, _page_reader(plain, bits), _row_picker(plain, bits))


_WIDEST: dict[Stored, int] = {1: 8, 32: 32, 64: 64, "bytes": 128}
DECODERS = {("strings", VIEW_BITS): _decoder("strings", VIEW_BITS)} | {
    (stored, bits): _decoder(stored, bits)
    for stored, widest in _WIDEST.items()
    for bits in (8, 16, 32, 64, 128)
    if bits <= widest
}
