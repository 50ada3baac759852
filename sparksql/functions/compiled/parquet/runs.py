"""Parquet's hybrid of repeated and bit-packed runs, which holds dictionary codes and tells which rows are NULL."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I16, I32, I64, Code, Pointer, Value, Variable, side_by_side, vector
from sparksql.codegen.jit import Helper
from sparksql.codegen.join_index import bit_rank
from sparksql.functions.compiled.parquet import DAMAGED
from sparksql.functions.compiled.parquet.headers import read_byte, read_varint

GROUP = 8  # values that are packed together
_LANES = 16
_BITS_AT_ONCE = 56


def _low_bits(count: Value) -> Value:
    return (count.code.value(1) << count) - 1


def _next_run(code: Code, at: Variable, end: Value, wanted: Value) -> tuple[Value, Value]:
    """Whether it is packed, and how many of its values are wanted."""
    header = read_varint(code, at, end)
    code.give_if(~(header - 2).below(1 << 32), DAMAGED)
    is_packed = (header & 1).ne(0)
    return is_packed, is_packed.choose((header >> 1) * GROUP, header >> 1).min(wanted)


@Helper
def read_levels(code: Code, start: Value, end: Value, rows: Value, bitmap: Value, first: Value) -> Value:
    """Appends to a validity bitmap from the bit `first` on, and gives the number of set bits."""
    at, left, valid = Variable(code, start), Variable(code, rows), Variable(code, 0)
    out, filled = Variable(code, bitmap + (first >> 3)), Variable(code, first & 7)
    pending = Variable(code, out.get().pointer(I8)[0].to(I64) & _low_bits(filled.get()))
    with code.loop() as done:
        done.jump_if(left.get().eq(0), likely=False)
        is_packed, count = _next_run(code, at, end, left.get())
        source, step = Variable(code, at.get()), is_packed.choose(_BITS_AT_ONCE // 8, 0)
        at.add(is_packed.choose((count + 7) >> 3, 1))
        code.give_if(at.get() > end, DAMAGED)
        left.add(-count)
        with code.range(count, 0, -_BITS_AT_ONCE) as rest:
            word, taken = source.get().pointer(I64)[0], rest.min(_BITS_AT_ONCE)
            bits = is_packed.choose(word, -(word & 1)) & _low_bits(taken)
            valid.add(bits.count_ones())
            merged, total = pending.get() | (bits << filled.get()), filled.get() + taken
            out.get().pointer(I64)[0] = merged
            out.add(total >> 3)
            pending.set(merged >> (total & ~7))
            filled.set(total & 7)
            source.add(step)
    return valid.get()


def read_runs(at: Variable, end: Value, width: Value, count: Value, out: Pointer) -> None:
    """Values of `width` bits, which must fit an element."""
    code, done, element = end.code, Variable(end.code, 0), out.element
    with code.loop() as finished:
        finished.jump_if(done.get().eq(count), likely=False)
        is_packed, length = _next_run(code, at, end, count - done.get())
        source, target = at.get(), out + done.get()
        at.add((is_packed.choose(length * width, width) + 7) >> 3)
        code.give_if(at.get() > end, DAMAGED)
        done.add(length)
        with code.block() as written:
            with code.when(~is_packed):
                repeated = (source.pointer(I64)[0] & _low_bits(width)).to(element).splat(_LANES)
                with code.range(0, length, _LANES) as place:
                    (target + place).of(vector(element, _LANES))[0] = repeated
                written.jump()
            for per_load in (8,) if element == I8 else (8, 4, 2, 1):
                with code.when(width * per_load <= (64 if per_load == GROUP else 56)):
                    _unpack(source, width, per_load, length, target)
                    written.jump()


@Helper
def read_codes(code: Code, start: Value, end: Value, count: Value, entries: Value, out: Value) -> None:
    """Writes 32-bit codes, and some zeros after them. All are below `entries`."""
    codes, lanes = out.pointer(I32), vector(I32, _LANES)
    with code.when(count > 0):
        at = Variable(code, start)
        width = read_byte(code, at, end)
        code.give_if(width > 32, DAMAGED)
        read_runs(at, end, width, count, codes)
    end_codes(codes + count)

    last = (entries - 1).max(0).to(I32).splat(_LANES)
    beyond = Variable(code, last.below(last))
    with code.range(0, count, _LANES) as place:
        beyond.set(beyond.get() | last.below((codes + place).of(lanes)[0]))
    code.give_if(beyond.get().reinterpret(I16).ne(0) | ((count > 0) & entries.eq(0)), DAMAGED)


def end_codes(after: Pointer) -> None:
    """Writes zeros there, since codes are looked up a whole group at a time."""
    after.of(vector(I32, _LANES))[0] = after.code.value(0, I32).splat(_LANES)


@Helper
def rank_rows(
    code: Code, levels: Value, scratch: Value, rows: Value, count: Value, bitmap: Value, first: Value
) -> Value:
    """Replaces ascending rows by the places of their values, if the bitmap `levels` gives them one, and counts those.

    It appends the rows' bits to `bitmap`, from the bit `first` on.
    """
    words, ranks, places = levels.pointer(I64), scratch.pointer(I32), rows.pointer(I32)
    before, kept = Variable(code, 0), Variable(code, 0)
    with code.range(0, (places[count - 1].to(I64) >> 6) + 1) as number:
        ranks[number] = before.get()
        before.add(words[number].count_ones())
    pending = Variable(code, bitmap.pointer(I64)[first >> 6] & _low_bits(first & 63))
    with code.range(0, count) as place:
        row, bit = places[place].to(I64), first + place
        is_valid = (words[row >> 6] >> (row & 63)) & 1
        places[kept.get()] = bit_rank(words, ranks, row)
        kept.add(is_valid)
        bitmap.pointer(I64)[bit >> 6] = word = pending.get() | (is_valid << (bit & 63))
        pending.set((bit & 63).eq(63).choose(0, word))
    return kept.get()


@Helper
def pick_codes(code: Code, start: Value, end: Value, count: Value, entries: Value, places: Value) -> None:
    """Replaces ascending places by the codes that stand there. All are below `entries`."""
    code.give_if(count.eq(0), 0)
    at, done, wanted = Variable(code, start), Variable(code, 0), places.pointer(I32)
    taken, total = Variable(code, 0), wanted[count - 1].to(I64) + 1
    wanted[count] = total
    width = read_byte(code, at, end)
    code.give_if(width > 32, DAMAGED)
    with code.loop() as finished:
        finished.jump_if(done.get().eq(total), likely=False)
        is_packed, length = _next_run(code, at, end, total - done.get())
        source, first, step = at.get(), done.get(), is_packed.choose(width, 0)
        at.add((is_packed.choose(length * width, width) + 7) >> 3)
        code.give_if(at.get() > end, DAMAGED)
        done.add(length)
        with code.loop() as run_ends:
            run_ends.jump_if((place := wanted[taken.get()].to(I64)) >= done.get())
            bit = (place - first) * step
            found = ((source + (bit >> 3)).pointer(I64)[0] >> (bit & 7)) & _low_bits(width)
            code.give_if(found >= entries, DAMAGED)
            wanted[taken.get()] = found
            taken.add(1)


def _unpack(start: Value, width: Value, per_load: int, count: Value, target: Pointer) -> None:
    """In a group, each load but the first may start up to 7 bits before its first value."""
    code, source = start.code, Variable(start.code, start)
    firsts = [width * first for first in range(0, GROUP, per_load)]
    shifts = side_by_side([(first & 7) + width * place for first in firsts for place in range(per_load)])
    mask = _low_bits(width).to(target.element).splat(GROUP)
    with code.range(0, count, GROUP) as place:
        words = [(source.get() + (first >> 3)).pointer(I64)[0] for first in firsts]
        lanes = side_by_side([word for word in words for _ in range(per_load)])
        (target + place).of(vector(target.element, GROUP))[0] = (lanes >> shifts).narrow_lanes(target.element) & mask
        source.add(width)
