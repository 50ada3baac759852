"""Numbers for each element of a column of arrays. NumPy's `repeat` pays for a call to copy each one."""

from __future__ import annotations

from typing import Any

from sparksql.codegen.ir import I8, I32, I64, Code, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.columnar.arrays import room_for
from sparksql.columnar.values import Numbers

_SPARE = 8  # values that `fill_spans` may write past the end


def _fill(code: Code, kind: Any, offsets: Value, count: Value, firsts: Value, step: Value, out: Value) -> None:
    with code.range(0, count) as row:
        start, stop = offsets.pointer(kind)[row].to(I64), offsets.pointer(kind)[row + 1].to(I64)
        first = firsts.pointer(kind)[row].to(I64)
        # Most rows need one round, and so no branch that depends on their length.
        with code.range(0, (stop - start).max(1), _SPARE) as done:
            for place in range(_SPARE):
                out.pointer(kind)[start + done + place] = first + (done + place) * step


@Helper
def fill_spans(code: Code, bits: Value, offsets: Value, count: Value, firsts: Value, step: Value, out: Value) -> None:
    """Each span between two offsets counts on from its first value. All three arrays have integers of these bits."""
    for kind in (I32, I64):
        with code.when(bits.eq(kind.width)):
            _fill(code, kind, offsets, count, firsts, step, out)


def filled_spans(offsets: Numbers, firsts: Numbers, step: int) -> Numbers:
    """Both are contiguous and of one type, and the offsets start at 0."""
    total = int(offsets[-1])
    out = room_for(total + _SPARE, offsets.dtype)
    fill_spans(8 * offsets.itemsize, offsets.ctypes.data, len(firsts), firsts.ctypes.data, step, out.ctypes.data)
    return out[:total]


@Helper
def count_before(code: Code, marks: Value, count: Value, out: Value) -> None:
    """For each place and for the end, how many of the bytes before it are 1, as an I32."""
    total = Variable(code, 0, I32)
    with code.range(0, count) as place:
        out.pointer(I32)[place] = total.get()
        total.add(marks.pointer(I8)[place].to(I32))
    out.pointer(I32)[count] = total.get()


@Helper
def find_in_spans(
    code: Code, codes: Value, offsets: Value, others: Value, other_offsets: Value, count: Value, seen: Value, out: Value
) -> None:
    """Gives each code a byte: 1 if it is the first of its kind in its span, plus 2 if the other span has it too.

    `seen` has two zeros for each code, where it notes the last span on each side that held it.
    """
    with code.range(0, count) as row:
        with code.range(other_offsets.pointer(I64)[row], other_offsets.pointer(I64)[row + 1]) as place:
            seen.pointer(I32)[others.pointer(I32)[place].to(I64) * 2 + 1] = row + 1
        with code.range(offsets.pointer(I64)[row], offsets.pointer(I64)[row + 1]) as place:
            last, mark = seen.pointer(I32) + codes.pointer(I32)[place].to(I64) * 2, (row + 1).to(I32)
            out.pointer(I8)[place] = last[0].ne(mark).to(I8) + last[1].eq(mark).to(I8) * 2
            last[0] = mark
