"""Takes rows by their numbers. Arrow checks each number, and appends strings one by one to a growing buffer."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.codegen.ir import I8, I32, I64, Code, Value, Variable, integer, vector
from sparksql.codegen.jit import Helper
from sparksql.codegen.spans import filled_spans
from sparksql.columnar.arrays import from_numpy, make_batch, room_for
from sparksql.columnar.values import Numbers

LEAST_COMPILED_ROWS = 1 << 13  # Arrow is done with fewer before any code is loaded
_STRING_FORMS = (pa.string(), pa.binary())
_LARGE_FORMS = (pa.large_string(), pa.large_binary())
_STEP_BYTES, _MOST_STEPPED_BYTES = 32, 256
_ROWS_AHEAD = 16
_MOST_STRING_BYTES = (1 << 31) - 1


@Helper
def take_fixed(code: Code, source: Value, bits: Value, rows: Value, count: Value, out: Value) -> None:
    for width in (8, 16, 32, 64, 128):
        with code.when(bits.eq(width)), code.range(0, count) as place:
            out.pointer(integer(width))[place] = source.pointer(integer(width))[rows.pointer(I32)[place]]


@Helper
def put_fixed(code: Code, source: Value, bits: Value, places: Value, count: Value, out: Value) -> None:
    for width in (8, 16, 32, 64, 128):
        with code.when(bits.eq(width)), code.range(0, count) as row:
            out.pointer(integer(width))[places.pointer(I32)[row]] = source.pointer(integer(width))[row]


@Helper
def take_bits(code: Code, source: Value, offset: Value, rows: Value, count: Value, out: Value) -> None:
    with code.range(0, count, 64) as first:
        word = Variable(code, 0)
        with code.range(first, count.min(first + 64)) as place:
            bit = source.pointer(I8).bit(rows.pointer(I32)[place].to(I64) + offset)
            word.set(word.get() | (bit.to(I64) << (place - first)))
        out.pointer(I64)[first >> 6] = word.get()


@Helper
def take_offsets(code: Code, source: Value, rows: Value, count: Value, starts: Value, out: Value) -> Value:
    """Notes where each string starts in the source, and gives their total length."""
    total = Variable(code, 0)
    out.pointer(I32)[0] = 0
    with code.range(0, count) as place:
        ends = source.pointer(I32) + rows.pointer(I32)[place]
        start, stop = ends[0], ends[1]
        total.add((stop - start).to(I64))
        starts.pointer(I32)[place], out.pointer(I32)[place + 1] = start, total.get()
    return total.get()


@Helper
def take_bytes(code: Code, source: Value, size: Value, starts: Value, offsets: Value, count: Value, out: Value) -> None:
    """Short strings are copied in whole steps, so `out` needs room for two more."""
    step = vector(I8, _STEP_BYTES)
    with code.range(0, count) as place, code.block() as done:
        ahead = source.pointer(I8) + starts.pointer(I32)[(place + _ROWS_AHEAD).min(count - 1)]
        ahead.prefetch()
        (ahead + (2 * _STEP_BYTES - 1)).prefetch()
        start, target = starts.pointer(I32)[place].to(I64), offsets.pointer(I32)[place].to(I64)
        length = offsets.pointer(I32)[place + 1].to(I64) - target
        with code.when((length > _MOST_STEPPED_BYTES) | (start + length + 2 * _STEP_BYTES > size), likely=False):
            code.call("memcpy", out + target, source + start, length)
            done.jump()
        read, written = (source + start).pointer(step), (out + target).pointer(step)
        written[0], written[1] = read[0], read[1]  # most need no more, and so no branch that depends on their length
        with code.range(2, (length + (_STEP_BYTES - 1)) / _STEP_BYTES) as number:
            written[number] = read[number]


def string_offsets(array: pa.Array) -> Numbers:
    kind = np.dtype(np.int64 if array.type in _LARGE_FORMS else np.int32)
    return np.frombuffer(array.buffers()[1], kind, len(array) + 1, array.offset * kind.itemsize)


def take_rows(batch: pa.RecordBatch, rows: Numbers, places: Numbers | None = None) -> pa.RecordBatch:
    """The numbers are not checked. Columns keep their encodings.

    If all rows go to a few runs, their `places` in the result let each column be read once, from start to end.
    """
    if len(rows) < LEAST_COMPILED_ROWS:
        return batch.take(from_numpy(rows))
    rows = np.ascontiguousarray(rows, np.int32)
    if len(rows) == batch.num_rows and (rows[:9] == range(9)).all() and (np.diff(rows) == 1).all():
        return batch
    return make_batch([take_values(column, rows, places) for column in batch.columns], len(rows))


def take_values(array: pa.Array, rows: Numbers, places: Numbers | None = None) -> pa.Array:
    """`rows` are contiguous int32s."""
    if len(rows) < LEAST_COMPILED_ROWS:
        return array.take(from_numpy(rows))
    kind, count = array.type, len(rows)
    if pa.types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(take_values(array.indices, rows, places), array.dictionary, safe=False)
    buffers: list[pa.Buffer] | None = None
    children = None
    if pa.types.is_struct(kind):
        buffers, children = [], [take_values(array.field(place), rows, places) for place in range(kind.num_fields)]
    elif pa.types.is_list(kind) or pa.types.is_map(kind):
        starts, offsets, size = _take_spans(array, rows)
        if size <= _MOST_STRING_BYTES:
            elements = filled_spans(np.frombuffer(offsets, np.int32), starts, 1)
            buffers, children = [offsets], [take_values(array.values, elements)]
    elif kind in _STRING_FORMS:
        buffers = _take_strings(array, rows)
    elif kind == pa.bool_():
        buffers = [_take_bits(array, 1, rows)]
    elif kind != pa.null() and (pa.types.is_primitive(kind) or pa.types.is_decimal128(kind)):
        buffers = [pa.allocate_buffer(count * kind.byte_width)]
        source = array.buffers()[1].address + array.offset * kind.byte_width
        move, numbers = (take_fixed, rows) if places is None else (put_fixed, places)
        move(source, kind.bit_width, numbers.ctypes.data, count, buffers[0].address)
    if buffers is None:
        return array.take(from_numpy(rows))
    validity = _take_bits(array, 0, rows) if array.null_count else None
    return pa.Array.from_buffers(kind, count, [validity, *buffers], children=children)


def _take_bits(array: pa.Array, buffer: int, rows: Numbers) -> pa.Buffer:
    bits = pa.allocate_buffer((len(rows) + 63) // 64 * 8)
    take_bits(array.buffers()[buffer].address, array.offset, rows.ctypes.data, len(rows), bits.address)
    return bits


def _take_spans(array: pa.Array, rows: Numbers) -> tuple[Numbers, pa.Buffer, int]:
    """Of strings or lists: where each starts in the source, their new offsets, and the last of those in full."""
    count, source = len(rows), string_offsets(array)
    starts, offsets = room_for(count, np.int32), pa.allocate_buffer(4 * (count + 1))
    return (
        starts,
        offsets,
        take_offsets(source.ctypes.data, rows.ctypes.data, count, starts.ctypes.data, offsets.address),
    )


def _take_strings(array: pa.Array, rows: Numbers) -> list[pa.Buffer] | None:
    """None if they overflow the offsets."""
    count, source = len(rows), array.buffers()[2] or pa.py_buffer(b"")
    starts, offsets, size = _take_spans(array, rows)
    if size > _MOST_STRING_BYTES:
        return None
    data = pa.allocate_buffer(size + 2 * _STEP_BYTES)
    take_bytes(source.address, source.size, starts.ctypes.data, offsets.address, count, data.address)
    return [offsets, data[:size]]
