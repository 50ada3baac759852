"""Turns the values of pages into an array, of the width that its reader wants."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from sparksql.codegen.buffers import VIEW_BITS
from sparksql.codegen.ir import BOOL, I8, I32, I64, I128, Code, Pointer, Value, Variable, integer, vector
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.parquet import DAMAGED, TOO_WIDE
from sparksql.functions.compiled.parquet.headers import (
    ADDRESS,
    DICTIONARY_PAGE,
    ENCODING,
    ENTRY_WORDS,
    KIND,
    LEVEL_BYTES,
    LEVELS,
    PLAIN,
    SIZE,
    VALUES,
)
from sparksql.functions.compiled.parquet.runs import GROUP, read_codes, read_levels

# Little-endian numbers of so many bits, big-endian ones of a given length, or strings, each after its length.
Stored: TypeAlias = Literal[32, 64, "bytes", "strings"]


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

    return Helper(read_strings if stored == "strings" else read_numbers, f"read_plain_{stored}_{bits}")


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


def _page_reader(read_plain: Helper, bits: int) -> Helper:
    element = integer(bits)

    def read_pages(
        code: Code, pages: Value, count: Value, length: Value, kept: Value, scratch: Value, out: Value, bitmap: Value
    ) -> Value:
        """Gives the number of NULLs. A required column has no bitmap.

        `kept` holds the latest dictionary, after the count of its entries, and `scratch` one page's codes or values.
        """
        entries, dictionary = kept.pointer(I64), kept + 16
        first, nulls = Variable(code, 0), Variable(code, 0)
        with code.range(0, count) as number, code.block() as placed:
            page, row = pages.pointer(I64) + number * ENTRY_WORDS, first.get()
            rows, end, target = page[VALUES], page[ADDRESS] + page[SIZE], out.pointer(element) + row
            with code.when(page[KIND].eq(DICTIONARY_PAGE)):
                _checked(read_plain.emit(code, page[ADDRESS], end, rows, length, dictionary))
                entries[0] = rows
                placed.jump()
            start, valid = Variable(code, page[ADDRESS]), Variable(code, rows)
            with code.when(bitmap.ne(0)):
                levels, size = Variable(code, page[LEVELS]), Variable(code, page[LEVEL_BYTES])
                with code.when(levels.get().eq(0)):
                    levels.set(start.get() + 4)
                    size.set(start.get().pointer(I32)[0].to(I64, signed=False))
                    start.add(size.get() + 4)
                    code.give_if(start.get() > end, DAMAGED)
                valid.set(_checked(read_levels.emit(code, levels.get(), levels.get() + size.get(), rows, bitmap, row)))
            first.add(rows)
            nulls.add(rows - valid.get())
            is_full = valid.get().eq(rows)

            with code.when(page[ENCODING].eq(PLAIN)):
                dense = is_full.choose(target.address, scratch)
                _checked(read_plain.emit(code, start.get(), end, valid.get(), length, dense))
                placed.jump_if(is_full)
                _place(scratch.pointer(element), None, rows, target, (bitmap, row))
                placed.jump()
            _checked(read_codes.emit(code, start.get(), end, valid.get(), entries[0], scratch))
            with code.when(is_full):
                _place(dictionary.pointer(element), scratch.pointer(I32), rows, target, None)
                placed.jump()
            _place(dictionary.pointer(element), scratch.pointer(I32), rows, target, (bitmap, row))
        return nulls.get()

    return Helper(read_pages, f"{read_plain.name}_pages")


def _checked(result: Value) -> Value:
    result.code.give_if(result < 0, result)
    return result


class Decoder(NamedTuple):
    read_plain: Helper
    read_pages: Helper


def _decoder(stored: Stored, bits: int) -> Decoder:
    read_plain = _plain_reader(stored, bits)
    return Decoder(read_plain, _page_reader(read_plain, bits))


_WIDEST: dict[Stored, int] = {32: 32, 64: 64, "bytes": 128}
DECODERS = {("strings", VIEW_BITS): _decoder("strings", VIEW_BITS)} | {
    (stored, bits): _decoder(stored, bits)
    for stored, widest in _WIDEST.items()
    for bits in (8, 16, 32, 64, 128)
    if bits <= widest
}
