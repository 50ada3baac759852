"""Walks the table of an automaton over strings. One function serves all patterns.

Each byte waits for the read before it. So the rows of a block take turns, a word of bytes each, and the processor
works on several at once. Rows that are decided drop out with no branch.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.codegen.ir import I8, I32, I64, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.codegen.match_codes import TABLE_BYTES, Answer
from sparksql.codegen.text import find_bytes
from sparksql.columnar.values import Numbers
from sparksql.functions.families.patterns.automaton import Automaton

_BLOCK_ROWS, _WORD = 256, 8
_SAMPLE_BYTES, _MOST_NEEDLES = 1 << 13, 4


def _list_rows_with(needle: Value, size: Value, data: Value, bounds: Pointer, rows: Value, listed: Pointer) -> Value:
    """Searches the bytes of all rows at once, so it may list a row in which the needle only starts."""
    code = data.code
    row, count = Variable(code, 0), Variable(code, 0)
    with code.loop() as done:
        start = bounds[row.get()].to(I64)
        found = find_bytes.emit(code, data + start, bounds[rows].to(I64) - start, needle, size)
        done.jump_if(found < 0)
        with code.loop() as reached:
            row.add(1)
            reached.jump_if(bounds[row.get()].to(I64) > start + found)
        listed[count.get()] = row.get() - 1
        count.add(1)
    return count.get()


def _walker(backwards: bool) -> Helper:
    def walk(
        code: Code,
        no: Value,
        start: Value,
        needle: Value,
        needle_size: Value,
        data: Value,
        offsets: Value,
        first_row: Value,
        rows: Value,
        scratch: Value,
        answers: Value,
    ) -> None:
        states, listed = scratch.pointer(I64), scratch.pointer(I64) + _BLOCK_ROWS
        with code.range(first_row, rows, _BLOCK_ROWS) as first:
            bounds, size = offsets.pointer(I32) + first, (rows - first).min(_BLOCK_ROWS)
            count, taken = Variable(code, size), Variable(code, 0)
            with code.block() as chosen:
                with code.when(needle_size > 0):
                    count.set(_list_rows_with(needle, needle_size, data, bounds, size, listed))
                    with code.range(0, size) as row:
                        states[row] = no
                    with code.range(0, count.get()) as place:
                        states[listed[place]] = start
                    chosen.jump()
                with code.range(0, size) as row:
                    listed[row], states[row] = row, start
            with code.loop() as decided:
                decided.jump_if(count.get().eq(0))
                kept = Variable(code, 0)
                with code.range(0, count.get()) as place:
                    row = listed[place]
                    low, high = bounds[row].to(I64), bounds[row + 1].to(I64)
                    if backwards:
                        word = code.intrinsic("bswap", I64, [(data - taken.get() - _WORD + high).pointer(I64)[0]])
                    else:
                        word = (data + taken.get() + low).pointer(I64)[0]
                    left = high - low - taken.get()
                    word |= (left < _WORD).choose(code.value(-1) << (left * 8), 0)
                    state = states[row]
                    for byte in range(_WORD):
                        state = state.pointer(I64)[(word >> 8 * byte) & 0xFF]
                    states[row], listed[kept.get()] = state, row
                    kept.add((state >= start).to(I64))
                count.set(kept.get())
                taken.add(_WORD)
            with code.range(0, size) as row:
                answers.pointer(I8)[first + row] = states[row].pointer(I64)[TABLE_BYTES]

    return Helper(walk, "walk_backwards" if backwards else "walk_ahead")


_WALKERS = _walker(False), _walker(True)


def _rarest(required: list[bytes], data: pa.Buffer, bounds: Numbers) -> Numbers:
    """Nothing, if a sample shows that searching for any would rule out too few rows."""
    middle = bounds[len(bounds) // 2 :][:_BLOCK_ROWS]
    sample = data[middle[0] : middle[-1]][:_SAMPLE_BYTES].to_pybytes()
    rows = int((middle - middle[0]).searchsorted(len(sample)))
    needle = min(required[:_MOST_NEEDLES], key=sample.count, default=b"")
    return np.frombuffer(needle if 4 * sample.count(needle) <= rows else b"", np.uint8)


def answers_of(automaton: Automaton, strings: pa.Array) -> Numbers:
    """An `Answer` for each row of valid UTF-8. It is unknown where reading a whole word could leave the buffer."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(strings) + 1, strings.offset * 4)
    answers, scratch = np.full(len(strings), Answer.UNKNOWN, np.uint8), np.empty(2 * _BLOCK_ROWS, np.int64)
    if data is not None and data.size >= _WORD:
        if automaton.backwards:
            rows = int(bounds.searchsorted(np.int32(_WORD))), len(strings)
        else:
            rows = 0, int(bounds[1:].searchsorted(np.int32(min(data.size - _WORD, bounds[-1])), side="right"))
        needle, table = _rarest(automaton.required, data, bounds), automaton.table
        pattern = table[Answer.NO].ctypes.data, table[len(Answer)].ctypes.data, needle.ctypes.data, len(needle)
        text = data.address, bounds.ctypes.data, *rows
        _WALKERS[automaton.backwards](*pattern, *text, scratch.ctypes.data, answers.ctypes.data)
    return answers
