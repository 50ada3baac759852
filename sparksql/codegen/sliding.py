"""Runs an accumulator over frames of rows whose starts and stops never go back, in linear time.

The rows at hand are two stacks. Each row of the *front* has the state of all rows from it to the front's end, and the
*back* is one running state. A frame is the merge of one of each. When its start passes the front's end, the back's
rows become the new front. A frame that only grows never has a front, so it adds its rows in their order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.windows import WindowCall
from sparksql.codegen import jit
from sparksql.codegen.buffers import fixed_array, string_array
from sparksql.codegen.cells import Cell, Field, RegisterCell
from sparksql.codegen.columns import ColumnReader, Layout, describe
from sparksql.codegen.datum import Datum
from sparksql.codegen.frame import FIRST_FAILURE, Stage, Status, Unit
from sparksql.codegen.ir import I8, I64, I128, Code, Pointer, Type, Value, Variable
from sparksql.codegen.jit import Helper
from sparksql.codegen.rows import OperationSite
from sparksql.columnar.arrays import room_for
from sparksql.columnar.values import Numbers
from sparksql.errors import error

_FRAMES_PER_CALL = 1 << 16
_MOST_ROWS_ADDED_ANEW = 16  # so short a frame costs little to add from left to right, which rounds as Spark does
_NEVER_ROUNDS = ("count", "min", "max", "first", "last")


class _BorrowingCell(Cell):
    """Each field is an array. The batch outlives it, so it keeps a string's address rather than a copy."""

    def _place(self, part: str, element: Type) -> Pointer:
        return self.stage.array(self.name + part, element) + self.group

    def _keep_bytes(self, datum: Datum) -> Value:
        length = datum.is_null.choose(0, datum.size)
        return datum.value.to(self.field.element, signed=False) | (length.to(self.field.element) << 64)


class Gap(NamedTuple):
    """From `start` on, each row stands for many others, and comes as the fields of their state."""

    start: int
    states: Sequence[pa.Array]


class _Shape(NamedTuple):
    """All that the code depends on. A last input beyond the arguments is the filter."""

    function: Any
    options: tuple[tuple[str, Any], ...]
    fields: tuple[Field, ...]
    inputs: tuple[tuple[t.DataType, Layout], ...]
    arity: int
    gap: tuple[Layout, ...]

    def generate(self, module: Any) -> dict[str, Any]:
        stage = Stage(Unit(), module)
        options = dict(self.options, may_be_large=bool(self.gap))
        site, accumulator = OperationSite(stage, 0, self.fields[0].type, options), self.function.emitter

        def state(name: str, place: Value) -> list[Cell]:
            return [_BorrowingCell(stage, f"{name}{n}", field, place) for n, field in enumerate(self.fields)]

        def update(cells: Sequence[Cell], row: Value) -> None:
            with stage.block() as done:
                if self.gap:
                    place = row - stage.slot("gap.start")
                    with stage.when(place.below(stage.slot("gap.rows")), likely=False):
                        readers = [ColumnReader(stage, f"gap{n}", each, place, None) for n, each in enumerate(self.gap)]
                        accumulator.merge(site, cells, [r.datum(field.type) for r, field in zip(readers, self.fields)])
                        done.jump()
                add_row(cells, row)

        def add_row(cells: Sequence[Cell], row: Value) -> None:
            inputs = [
                ColumnReader(stage, f"input{n}", layout, row, None).datum(data_type)
                for n, (data_type, layout) in enumerate(self.inputs)
            ]
            with stage.when(inputs[-1].is_true if len(inputs) > self.arity else None):
                accumulator.update(site, cells, inputs[: self.arity])

        def merge(cells: Sequence[Cell], later: Sequence[Cell]) -> None:
            accumulator.merge(site, cells, [cell.get() for cell in later])

        def cleared(cells: Sequence[Cell]) -> Sequence[Cell]:
            for cell in cells:
                cell.clear()
            return cells

        back = [
            cell if isinstance(cell.field.type, t.BYTES_TYPES) else RegisterCell(stage, cell.name, cell.field)
            for cell in state("back", stage.value(0))
        ]
        most_anew = _MOST_ROWS_ADDED_ANEW * (self.function.name not in _NEVER_ROUNDS)
        middle, taken = Variable(stage, stage.slot("middle")), Variable(stage, stage.slot("taken"))
        with stage.range(stage.slot("first"), stage.slot("last")) as frame:
            start, stop = stage.array("starts", I64)[frame], stage.array("stops", I64)[frame]
            with stage.when(start > middle.get()):
                cleared(back)
                anew = (start >= taken.get()) | (stop - start <= most_anew)
                middle.set(anew.choose(start, stop))
                taken.set(middle.get())
                with stage.range(middle.get() - 1, start - 1, -1) as row:
                    update(cleared(state("front", row)), row)
                    with stage.when(row + 1 < stop):
                        merge(state("front", row), state("front", row + 1))
            with stage.range(taken.get(), stop) as row:
                update(back, row)
            taken.set(stop)
            cleared(state("result", frame))
            with stage.when(start < middle.get()):
                merge(state("result", frame), state("front", start))
            merge(state("result", frame), back)
        for cell in back:
            if isinstance(cell, RegisterCell):
                cell.write_back()
        stage.cell("middle")[0], stage.cell("taken")[0] = middle.get(), taken.get()
        stage.finish()
        return {"slots": list(stage.cells), "failures": stage.failures}


def accumulate_frames(
    call: WindowCall,
    inputs: Sequence[tuple[pa.Array, t.DataType]],
    fields: Sequence[Field],
    frames: tuple[Numbers, Numbers],
    check_killed: Callable[[], None],
    gap: Gap | None,
) -> Iterator[pa.Array]:
    """Each field of the state, by frame. `inputs` are the call's arguments and then its filter; none is nested."""
    starts, stops = frames
    slots = {"starts": starts.ctypes.data, "stops": stops.ctypes.data}
    layouts = tuple([(data_type, describe(array, f"input{n}", slots)) for n, (array, data_type) in enumerate(inputs)])
    in_gap: tuple[Layout, ...] = ()
    if gap is not None:
        slots |= {"gap.start": gap.start, "gap.rows": len(gap.states[0])}
        in_gap = tuple([describe(array, f"gap{n}", slots) for n, array in enumerate(gap.states)])
    shape = _Shape(call.function, call.options, tuple(fields), layouts, len(call.args), in_gap)
    code = jit.load(repr(shape), shape.generate)

    buffers = {}
    for name, count in (("back", 1), ("front", int(stops[-1])), ("result", len(starts))):
        allocate = np.zeros if name == "back" else room_for
        for n, field in enumerate(fields):
            buffers[f"{name}{n}"] = allocate(count * field.bits // 8, np.uint8)
            buffers[f"{name}{n}.flags"] = allocate(count, np.uint8)
    slots |= {name: buffer.ctypes.data for name, buffer in buffers.items()}
    places = {name: place for place, name in enumerate(code.facts["slots"])}
    frame, bindings = np.array([slots.get(name, 0) for name in places], np.int64), np.arange(len(places))
    for first in range(0, len(starts), _FRAMES_PER_CALL):
        check_killed()
        frame[places["first"]], frame[places["last"]] = first, min(first + _FRAMES_PER_CALL, len(starts))
        if (status := code.call(frame.ctypes.data, bindings.ctypes.data, 0)) != Status.DONE:
            _, name, values = code.facts["failures"][FIRST_FAILURE - status]
            raise error(name, at=call.origin, **values)
    for n, field in enumerate(fields):  # a generator, so `inputs` outlive the strings that point into them
        yield _as_array(field, buffers[f"result{n}"], buffers[f"result{n}.flags"])


def _as_array(field: Field, values: Numbers, flags: Numbers) -> pa.Array:
    validity = pa.py_buffer(np.packbits(flags, bitorder="little")) if field.nullable and not flags.all() else None
    if isinstance(field.type, t.BYTES_TYPES):
        return string_array(field.type, len(flags), validity, values.ctypes.data)
    data = np.packbits(values, bitorder="little") if field.type == t.BOOLEAN else values
    return fixed_array(field.type, field.bits, len(flags), validity, pa.py_buffer(data))


@Helper
def frames_by_rows(
    code: Code, partitions: Value, count: Value, first: Value, rows: Value, lower: Value, upper: Value, starts: Value,
    stops: Value, opens: Value,
) -> Value:  # fmt: skip
    """Lists the distinct frames of `rows` rows from `first` on, marks the first row of each, and gives their number.

    `partitions` has the starts of `count` partitions, and then the last one's stop.
    """
    found = Variable(code, 0)
    with code.range(0, count) as partition:
        low, high = partitions.pointer(I64)[partition], partitions.pointer(I64)[partition + 1]
        start_before, stop_before = Variable(code, -1), Variable(code, -1)
        with code.range(low.max(first), high.min(first + rows)) as row:
            start = (row + lower).max(low).min(high)
            stop = (row + upper).max(start).min(high)
            is_new = start.ne(start_before.get()) | stop.ne(stop_before.get())
            starts.pointer(I64)[found.get()], stops.pointer(I64)[found.get()] = start, stop
            opens.pointer(I8)[row - first] = is_new
            found.add(is_new.to(I64))
            start_before.set(start)
            stop_before.set(stop)
    return found.get()


@Helper
def pass_limits(
    code: Code, keys: Value, limits: Value, with_ties: Value, starts: Value, stops: Value, rows: Value, out: Value
) -> None:
    """For each row, the first place in its partition whose 128-bit key passes the row's limit. It never goes back."""
    place = Variable(code, 0)
    with code.range(0, rows) as row:
        limit, stop = limits.pointer(I128)[row] + with_ties.to(I128), stops.pointer(I64)[row]
        place.set(place.get().max(starts.pointer(I64)[row]))
        with code.loop() as found:
            found.jump_if(place.get() >= stop)
            found.jump_if(keys.pointer(I128)[place.get()] >= limit)
            place.add(1)
        out.pointer(I64)[row] = place.get()
