"""The levels that tell where the values of a nested column's leaf belong."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I16, I32, I64, Code, Value, Variable, vector
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.parquet import DAMAGED
from sparksql.functions.compiled.parquet import headers as h
from sparksql.functions.compiled.parquet.runs import read_runs

_LANES = 16


@Helper
def read_level_bytes(code: Code, start: Value, end: Value, count: Value, most: Value, out: Value) -> Value:
    """Gives how many are the `most` that a level can be."""
    with code.when(most.eq(0)):
        code.call("memset", out, 0, count)
        code.give(count)
    read_runs(Variable(code, start), end, most.bit_length(), count, out.pointer(I8))
    lanes, top = vector(I8, _LANES), most.to(I8).splat(_LANES)
    (out + count).pointer(lanes)[0] = code.value(0, I8).splat(_LANES)
    found, beyond = Variable(code, 0), Variable(code, top.below(top))
    with code.range(0, count, _LANES) as place:
        levels = (out + place).pointer(lanes)[0]
        found.add(levels.eq(top).lane_flags().count_ones())
        beyond.set(beyond.get() | top.below(levels))
    return beyond.get().reinterpret(I16).eq(0).choose(found.get(), DAMAGED)


@Helper
def strip_levels(
    code: Code, pages: Value, count: Value, list_levels: Value, null_levels: Value, repeats: Value, depths: Value
) -> Value:
    """Writes the pages' levels as bytes, leaves in their entries only the values, and gives the number of those."""
    done, values, full = Variable(code, 0), Variable(code, 0), Variable(code, 0)
    with code.range(0, count) as number, code.block() as stripped:
        page = pages.pointer(I64) + number * h.ENTRY_WORDS
        stripped.jump_if(page[h.KIND].eq(h.DICTIONARY_PAGE))
        at, end, entries = Variable(code, page[h.ADDRESS]), page[h.ADDRESS] + page[h.SIZE], page[h.VALUES]
        between = page[h.LEVELS] + page[h.REPETITION_BYTES]
        apart = (page[h.LEVELS], between), (between, page[h.LEVELS] + page[h.LEVEL_BYTES])
        for most, out, bounds in zip((list_levels, null_levels), (repeats, depths), apart):
            start, stop = (Variable(code, bound) for bound in bounds)
            with code.when(page[h.LEVELS].eq(0) & (most > 0)):
                start.set(at.get() + 4)
                at.add(at.get().pointer(I32)[0].to(I64, signed=False) + 4)
                stop.set(at.get())
                code.give_if(at.get() > end, DAMAGED)
            with code.when(most > 0 if out is repeats else None):  # outside lists, nothing reads them
                full.set(read_level_bytes.emit(code, start.get(), stop.get(), entries, most, out + done.get()))
                code.give_if(full.get() < 0, DAMAGED)
        page[h.ADDRESS], page[h.SIZE], page[h.VALUES] = at.get(), end - at.get(), full.get()
        done.add(entries)
        values.add(full.get())
    return values.get()


@Helper
def find_slots(
    code: Code,
    repeats: Value,
    depths: Value,
    count: Value,
    lists: Value,
    slot_depth: Value,
    element_depth: Value,
    own_depths: Value,
    offsets: Value,
) -> Value:
    """Counts the values of a node inside so many `lists`: the entries that begin one, from `slot_depth` on.

    It writes the depth of each and, as if the node were a list, where its elements start.
    """
    slots, elements = Variable(code, 0), Variable(code, 0)
    with code.range(0, count) as place:
        repeat, depth = (each.pointer(I8)[place].to(I64, signed=False) for each in (repeats, depths))
        own_depths.pointer(I8)[slots.get()], offsets.pointer(I32)[slots.get()] = depth, elements.get()
        slots.add(((repeat <= lists) & (depth >= slot_depth)).to(I64))
        elements.add(((repeat <= lists + 1) & (depth >= element_depth)).to(I64))
    offsets.pointer(I32)[slots.get()] = elements.get()
    return slots.get()
