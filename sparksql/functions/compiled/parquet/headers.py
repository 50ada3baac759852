"""Lists the pages of a column chunk. Python would take longer over their Thrift headers than we do over their rows."""

from __future__ import annotations

from sparksql.codegen.ir import I8, I64, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.functions.compiled.parquet import DAMAGED, UNSUPPORTED

# A page's entry starts with fields 1 to 4 of its header, and 1 to 7 of the header inside that.
KIND, SIZE, STORED_SIZE, CHECKSUM, VALUES, ENCODING, _LEVEL_ENCODING = range(7)
# In a page of version 2, the levels lie uncompressed before the values. `SIZE` and `ADDRESS` come to mean only those.
_V2_ENCODING, LEVEL_BYTES, REPETITION_BYTES, _IS_COMPRESSED, LEVELS, START, ADDRESS = range(7, 14)
_REPETITION_ENCODING = _V2_ENCODING  # in version 1
END_ROW = 14  # the rows up to its end; in a list, each element counts
HAS_FLAG_RUNS, ENTRY_WORDS = 15, 16  # booleans as runs, which otherwise count as plain
_DATA_PAGE, DICTIONARY_PAGE, _DATA_PAGE_V2 = 0, 2, 3
PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY = 0, 2, 3, 8
NO_CHECKSUM = 1 << 40
UNCOMPRESSED, SNAPPY, OTHER_CODEC = range(3)

_OUTER_FIELDS, _INNER_FIELDS = 4, 7
_TRUE, _FALSE, _I16, _I64, _BINARY, _STRUCT = 1, 2, 4, 6, 8, 12
_MOST_PAGE_ROWS = 1 << 22  # a page is decoded whole


def read_byte(code: Code, at: Variable, end: Value) -> Value:
    code.give_if(at.get() >= end, DAMAGED)
    at.add(1)
    return at.get().pointer(I8)[-1].to(I64, signed=False)


def read_varint(code: Code, at: Variable, end: Value) -> Value:
    byte = read_byte(code, at, end)
    number, shift = Variable(code, byte & 127), Variable(code, 7)
    with code.when(byte > 127, likely=False), code.loop() as done:
        code.give_if(shift.get() > 63, DAMAGED)
        byte = read_byte(code, at, end)
        number.set(number.get() | ((byte & 127) << shift.get()))
        shift.add(7)
        done.jump_if(byte <= 127)
    return number.get()


def _read_header(code: Code, at: Variable, end: Value, page: Pointer) -> None:
    fields, depth = Variable(code, 0), Variable(code, 0)  # a byte for the last field of each open struct
    with code.loop() as done, code.block() as next_field:
        byte = read_byte(code, at, end)
        with code.when(byte.eq(0)):
            done.jump_if(depth.get().eq(0))
            fields.set(fields.get() >> 8)
            depth.add(-1)
            next_field.jump()
        kind, field = byte & 15, (fields.get() & 255) + (byte >> 4)
        code.give_if((byte < 16) | (field > 255) | (depth.get() > 6), UNSUPPORTED)
        fields.add(byte >> 4)
        with code.when(kind.eq(_STRUCT)):
            fields.set(fields.get() << 8)
            depth.add(1)
            next_field.jump()
        value = Variable(code, kind.eq(_TRUE).to(I64))
        with code.when(kind > _FALSE):
            code.give_if(kind.ne(_BINARY) & ((kind < _I16) | (kind > _I64)), UNSUPPORTED)
            number = read_varint(code, at, end)
            with code.when(kind.eq(_BINARY)):
                code.give_if(~number.below(end - at.get()), DAMAGED)
                at.add(number)
                next_field.jump()
            value.set((number >> 1) ^ -(number & 1))
        is_outer = depth.get().eq(0)
        with code.when((depth.get() <= 1) & (field <= is_outer.choose(_OUTER_FIELDS, _INNER_FIELDS))):
            page[field - 1 + is_outer.choose(0, _OUTER_FIELDS)] = value.get()


def little_endian(start: Value, size: Value) -> Value:
    return start.pointer(I64)[0] & ((start.code.value(1) << size * 8) - 1)


def read_literal_length(at: Variable, tag: Value) -> Value:
    """In Snappy, a long one follows its tag."""
    extra = ((tag >> 2) - 59).max(0)
    at.add(extra)
    return extra.eq(0).choose(tag >> 2, little_endian(at.get() - extra, extra)) + 1


def _find_plain_bytes(code: Code, page: Pointer, start: Value, end: Value, codec: Value) -> None:
    """What Snappy cannot shrink, as packed codes mostly are, it stores as one literal. That is read where it lies."""
    size = page[SIZE]
    with code.when(codec.eq(UNCOMPRESSED) | size.eq(0)):
        code.give_if(end - start < size, DAMAGED)
        page[ADDRESS] = start
    with code.when(codec.eq(SNAPPY) & (size > 0)):
        at = Variable(code, start)
        code.give_if(read_varint(code, at, end).ne(size), DAMAGED)
        tag = read_byte(code, at, end)
        length = read_literal_length(at, tag)
        with code.when((tag & 3).eq(0) & length.eq(size) & (at.get() + size).eq(end)):
            page[ADDRESS] = at.get()


def _read_page(
    at: Variable, end: Value, page: Pointer, is_first: Value, kinds: Value, is_boolean: Value, codec: Value
) -> Value:
    """Gives its rows."""
    code = end.code
    for word in range(ENTRY_WORDS):
        page[word] = {CHECKSUM: NO_CHECKSUM, LEVELS: 0, ADDRESS: 0}.get(word, -1)
    _read_header(code, at, end, page)

    is_v2 = page[KIND].eq(_DATA_PAGE_V2)
    is_data, encoding = is_v2 | page[KIND].eq(_DATA_PAGE), is_v2.choose(page[_V2_ENCODING], page[ENCODING])
    page[HAS_FLAG_RUNS] = has_flag_runs = is_data & is_boolean.ne(0) & encoding.eq(RLE)
    encoding = has_flag_runs.choose(PLAIN, encoding)
    is_known = encoding.eq(PLAIN) | encoding.eq(PLAIN_DICTIONARY) | (is_data & encoding.eq(RLE_DICTIONARY))
    are_runs = (page[_LEVEL_ENCODING].eq(RLE) | (kinds < 1)) & (page[_REPETITION_ENCODING].eq(RLE) | (kinds < 2))
    has_known_levels = is_v2.choose(page[REPETITION_BYTES].eq(0) | kinds.eq(2), are_runs)
    fits = is_data.choose(has_known_levels, page[KIND].eq(DICTIONARY_PAGE) & is_first)
    code.give_if(~(is_known & fits & page[VALUES].below(_MOST_PAGE_ROWS)), UNSUPPORTED)

    start, stored, levels = at.get(), page[STORED_SIZE], is_v2.choose(page[LEVEL_BYTES] + page[REPETITION_BYTES], 0)
    code.give_if(is_v2 & ~page[REPETITION_BYTES].below(levels + 1), DAMAGED)
    page[ENCODING], page[SIZE], page[START] = encoding, page[SIZE] - levels, start
    page[LEVELS], page[LEVEL_BYTES] = is_v2.choose(start, 0), levels
    code.give_if(~(stored.below(end - start + 1) & levels.below(stored + 1) & page[SIZE].below(1 << 31)), DAMAGED)
    at.add(stored)
    own_codec = (is_v2 & page[_IS_COMPRESSED].eq(0)).choose(UNCOMPRESSED, codec)
    _find_plain_bytes(code, page, start + levels, at.get(), own_codec)
    return is_data.choose(page[VALUES], 0)


@Helper
def list_pages(
    code: Code, chunks: Value, count: Value, kinds: Value, is_boolean: Value, codec: Value, pages: Value, room: Value
) -> Value:
    """Gives their number, or more than `room` if they do not fit. Each of `chunks` is an address, a size and its rows.

    Of `kinds` of levels, the first tells the NULLs and the second the lists.
    A page that needs its codec gets no address. A chunk's codes cannot name the dictionary of the one before.
    """
    listed, rows_before = Variable(code, 0), Variable(code, 0)
    with code.range(0, count) as number:
        start, size, rows = (chunks.pointer(I64)[number * 3 + place] for place in range(3))
        at, seen, first = Variable(code, start), Variable(code, 0), pages.pointer(I64) + listed.get() * ENTRY_WORDS
        with code.loop() as done:
            done.jump_if(seen.get() >= rows)
            code.give_if(listed.get() >= room, room + 1)
            page = pages.pointer(I64) + listed.get() * ENTRY_WORDS
            seen.add(_read_page(at, start + size, page, at.get().eq(start), kinds, is_boolean, codec))
            code.give_if(page[ENCODING].ne(PLAIN) & first[KIND].ne(DICTIONARY_PAGE), DAMAGED)
            page[END_ROW] = rows_before.get() + seen.get()
            listed.add(1)
        code.give_if(seen.get().ne(rows), DAMAGED)
        rows_before.add(rows)
    return listed.get()
