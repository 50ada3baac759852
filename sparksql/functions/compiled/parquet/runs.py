"""Parquet's hybrid of repeated and bit-packed runs, which holds dictionary codes and tells which rows are NULL."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I16, I32, I64, Code, Pointer, Value, Variable, side_by_side, vector
from sparksql.codegen.jit import Helper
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


@Helper
def read_codes(code: Code, start: Value, end: Value, count: Value, entries: Value, out: Value) -> None:
    """Writes 32-bit codes, and some zeros after them. All are below `entries`."""
    codes, lanes = out.pointer(I32), vector(I32, _LANES)
    with code.when(count > 0):
        at, done = Variable(code, start), Variable(code, 0)
        width = read_byte(code, at, end)
        code.give_if(width > 32, DAMAGED)
        with code.loop() as finished:
            finished.jump_if(done.get().eq(count), likely=False)
            is_packed, length = _next_run(code, at, end, count - done.get())
            source, target = at.get(), codes + done.get()
            at.add((is_packed.choose(length * width, width) + 7) >> 3)
            code.give_if(at.get() > end, DAMAGED)
            done.add(length)
            with code.block() as written:
                with code.when(~is_packed):
                    repeated = (source.pointer(I64)[0] & _low_bits(width)).to(I32).splat(_LANES)
                    with code.range(0, length, _LANES) as place:
                        (target + place).of(lanes)[0] = repeated
                    written.jump()
                for per_load in (8, 4, 2, 1):
                    with code.when(width * per_load <= (64 if per_load == GROUP else 56)):
                        _unpack(source, width, per_load, length, target)
                        written.jump()
    (codes + count).of(lanes)[0] = code.value(0, I32).splat(_LANES)

    last = (entries - 1).max(0).to(I32).splat(_LANES)
    beyond = Variable(code, last.below(last))
    with code.range(0, count, _LANES) as place:
        beyond.set(beyond.get() | last.below((codes + place).of(lanes)[0]))
    code.give_if(beyond.get().reinterpret(I16).ne(0) | ((count > 0) & entries.eq(0)), DAMAGED)


def _unpack(start: Value, width: Value, per_load: int, count: Value, target: Pointer) -> None:
    """In a group, each load but the first may start up to 7 bits before its first value."""
    code, source = start.code, Variable(start.code, start)
    firsts = [width * first for first in range(0, GROUP, per_load)]
    shifts = side_by_side([(first & 7) + width * place for first in firsts for place in range(per_load)])
    mask = _low_bits(width).to(I32).splat(GROUP)
    with code.range(0, count, GROUP) as place:
        words = [(source.get() + (first >> 3)).pointer(I64)[0] for first in firsts]
        lanes = side_by_side([word for word in words for _ in range(per_load)])
        (target + place).of(vector(I32, GROUP))[0] = (lanes >> shifts).narrow_lanes(I32) & mask
        source.add(width)
