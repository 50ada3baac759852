"""Chooses the pages that hold some rows, and loads those that are not worth a call of the codec from Python."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I64, Code, Pointer, Value, Variable, vector
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.parquet import DAMAGED, SLACK
from sparksql.functions.compiled.parquet import headers as h

# Snappy leaves packed codes as a few long literals. A page that it shrank by more than this goes to the codec.
_MOST_SAVED_BYTES = 16 << 10
_STEP = 16
# What the functions note for their caller.
FIRST_ROW, END_ROW, MOST_VALUES, BYTES_NEEDED, NOTES = range(5)


@Helper
def choose_pages(
    code: Code, pages: Value, count: Value, start: Value, stop: Value, chosen: Value, out: Value, notes: Value
) -> Value:
    """Copies the entries of the pages that have rows in a range, and of their dictionaries, and counts them.

    With `chosen`, the range is one of places in that ascending list of rows.
    """
    listed, dictionary, place = Variable(code, 0), Variable(code, 0), Variable(code, start)
    notes_ = notes.pointer(I64)
    notes_[FIRST_ROW] = -1

    def copy(page: Value) -> None:
        target = out.pointer(I64) + listed.get() * h.ENTRY_WORDS
        code.call("memcpy", target.address, page, h.ENTRY_WORDS * 8)
        listed.add(1)

    with code.range(0, count) as number, code.block() as passed:
        page = pages.pointer(I64) + number * h.ENTRY_WORDS
        with code.when(page[h.KIND].eq(h.DICTIONARY_PAGE)):
            dictionary.set(page.address)
            passed.jump()
        first, end, before = page[h.END_ROW] - page[h.VALUES], page[h.END_ROW], place.get()
        with code.when(chosen.ne(0)):
            _advance(place, stop, chosen.pointer(I64), end)
        passed.jump_if(chosen.eq(0).choose((end <= start) | (first >= stop), place.get().eq(before)))
        with code.when(page[h.ENCODING].ne(h.PLAIN) & dictionary.get().ne(0)):
            copy(dictionary.get())
            dictionary.set(0)
        copy(page.address)
        notes_[FIRST_ROW], notes_[END_ROW] = (notes_[FIRST_ROW] < 0).choose(first, notes_[FIRST_ROW]), end
    return listed.get()


def _advance(place: Variable, stop: Value, rows: Pointer, end: Value) -> None:
    """To the first of the rows that is not below `end`."""
    high = Variable(stop.code, stop)
    with stop.code.loop() as found:
        found.jump_if(place.get() >= high.get())
        middle = (place.get() + high.get()) >> 1
        is_below = rows[middle] < end
        place.set(is_below.choose(middle + 1, place.get()))
        high.set(is_below.choose(high.get(), middle))


@Helper
def load_light_pages(
    code: Code, pages: Value, count: Value, codec: Value, out: Value, room: Value, notes: Value
) -> Value:
    """Counts the pages that still need their codec or a check. It loads none if it notes more bytes than its `room`."""
    notes_, needed, most, left = notes.pointer(I64), Variable(code, SLACK), Variable(code, 0), Variable(code, 0)

    def is_light(page: Pointer) -> Value:
        return page[h.ADDRESS].eq(0) & codec.eq(h.SNAPPY) & (page[h.SIZE] - page[h.STORED_SIZE] <= _MOST_SAVED_BYTES)

    with code.range(0, count) as number:
        page = pages.pointer(I64) + number * h.ENTRY_WORDS
        needed.add(is_light(page).choose(page[h.SIZE], 0))
        most.set(most.get().max(page[h.VALUES]))
    notes_[BYTES_NEEDED], notes_[MOST_VALUES] = needed.get(), most.get()
    code.give_if(needed.get() > room, 0)
    target = Variable(code, out)
    with code.range(0, count) as number:
        page = pages.pointer(I64) + number * h.ENTRY_WORDS
        with code.when(is_light(page)):
            at = Variable(code, page[h.START] + page[h.LEVEL_BYTES])
            _inflate(at, page[h.START] + page[h.STORED_SIZE], target.get(), page[h.SIZE])
            page[h.ADDRESS] = target.get()
            target.add(page[h.SIZE])
        left.add((page[h.ADDRESS].eq(0) | page[h.CHECKSUM].ne(h.NO_CHECKSUM)).to(I64))
    return left.get()


def _inflate(at: Variable, end: Value, out: Value, size: Value) -> None:
    """Snappy's elements: each is a literal, or a copy of earlier output."""
    code, done, step = end.code, Variable(end.code, 0), vector(I8, _STEP)
    h.read_varint(code, at, end)
    with code.loop() as finished, code.block() as written:
        finished.jump_if(at.get() >= end)
        tag, target = h.read_byte(code, at, end), out + done.get()
        with code.when((tag & 3).eq(0)):
            length = h.read_literal_length(at, tag)
            code.give_if((length > end - at.get()) | (length > size - done.get()), DAMAGED)
            target.pointer(step)[0] = at.get().pointer(step)[0]
            with code.when(length > _STEP):
                code.call("memcpy", target, at.get(), length)
            at.add(length)
            done.add(length)
            written.jump()
        is_short, extra = (tag & 3).eq(1), code.value(1) << (tag & 3) - 1
        distance = h.little_endian(at.get(), extra) | is_short.choose(tag >> 5 << 8, 0)
        length = is_short.choose(((tag >> 2) & 7) + 4, (tag >> 2) + 1)
        at.add(extra)
        code.give_if((at.get() > end) | ~(distance - 1).below(done.get()) | (length > size - done.get()), DAMAGED)
        done.add(length)
        for element, stride in ((step, _STEP), (I8, 1)):
            with code.when(distance >= stride):
                with code.range(0, length, stride) as place:
                    (target + place).pointer(element)[0] = (target + place - distance).pointer(element)[0]
                written.jump()
    code.give_if(done.get().ne(size), DAMAGED)
