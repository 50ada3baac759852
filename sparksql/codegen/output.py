"""The sink that gathers a loop's rows into batches."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.codegen.buffers import VIEW_BITS, fixed_array, string_array
from sparksql.codegen.columns import field_at
from sparksql.codegen.datum import is_exact
from sparksql.codegen.frame import VECTOR, Stage, Status, Unit
from sparksql.codegen.invocation import BuildSide, Invocation
from sparksql.codegen.ir import F64, I8, I32, I64, Value, Variable, integer
from sparksql.codegen.loop import Loop, LoopBuilder
from sparksql.codegen.program import Operation
from sparksql.codegen.rows import Row
from sparksql.codegen.taking import take_values
from sparksql.codegen.vectors import Vectors
from sparksql.columnar.arrays import BATCH_ROWS, INTEGER_OF_WIDTH, from_numpy, make_batch, numpy_view

_COLUMNS_PER_STAGE = 6
_MOST_STRING_BYTES = 64 << 20


class _Gather(NamedTuple):
    """Writes `reads`. For a nested column it writes the row number, and the rest is fetched afterwards."""

    reads: tuple[int, ...]

    def stages(self, unit: Unit, vectors: Vectors, hint: None) -> list[Stage]:
        forms = unit.facts["outputs"] = [("", 0, False)] * len(self.reads)
        room = unit.new_stage()
        state = room.array("output", I64)  # rows so far, their strings' bytes, and where the current vector starts
        room.give_if((state[0] + room.count > room.slot("capacity")) | (state[1] > _MOST_STRING_BYTES), Status.FULL)
        state[2] = state[0]
        state[0] = state[0] + room.count
        room.finish()
        # A stage that copies one column is nearly always compiled already. Computed ones may share subexpressions.
        operations, stages = vectors.inputs.program.operations, [room]
        computed = [number for number in self.reads if operations[number].kind != "Column"]
        chunks = [[number] for number in self.reads if number not in computed]
        chunks += [
            computed[first : first + _COLUMNS_PER_STAGE] for first in range(0, len(computed), _COLUMNS_PER_STAGE)
        ]
        for chunk in chunks:
            stages.append(stage := unit.new_stage())
            state = stage.array("output", I64)
            start, string_bytes = state[2], Variable(stage, state[1])
            with vectors.narrowed(chunk).each_row(stage) as (place, row):
                for number in chunk:
                    position = self.reads.index(number)
                    forms[position] = _write(row, number, f"output{position}", start + place, string_bytes)
            state[1] = string_bytes.get()
            stage.finish()
        return stages


def _write(row: Row, number: int, name: str, place: Value, string_bytes: Variable) -> tuple[str, int, bool]:
    """Gives the form, the bits of one value, and whether there is a validity bitmap."""
    stage, operation = row.stage, row.inputs.program.operations[number]
    if isinstance(operation.type, t.NESTED_TYPES):
        stage.array(name, I32)[place] = row.numbers[operation.detail[0]]
        return "rows", 32, False
    if row.is_coded(number):
        reader = row.reader(number)
        form, bits, null = "codes", reader.layout.code_bits, reader.null
        stage.array(name, integer(bits))[place] = reader.code()
    else:
        datum = row[number]
        form, null = "values", datum.null
        if datum.length is not None:
            form, bits, length = "views", VIEW_BITS, datum.is_null.choose(0, datum.length)
            view = stage.array(name, I64) + place * 2
            view[0], view[1] = datum.value, length
            string_bytes.add(length)
        elif is_exact(datum.type):
            bits = datum.span.storage_bits
            stage.array(name, integer(bits))[place] = datum.value
        elif datum.type == t.BOOLEAN:
            bits = 1
            stage.array(name, I8).append_bit(place, datum.value)
        else:
            bits = 64 if datum.value.type == F64 else 32
            stage.array(name, datum.value.type)[place] = datum.value
    if null is not None:
        stage.array(f"{name}.valid", I8).append_bit(place, ~null)
    return form, bits, null is not None


class OutputLoop:
    """A loop whose result is batches of `columns`."""

    def __init__(self, builder: LoopBuilder, columns: Sequence[e.Expression]) -> None:
        program = builder.program
        self.results = [program.bind(column) for column in columns]
        self.keeps_all_rows = not builder.steps
        # With no filter and no join, an input column is already the answer.
        passes = [self.keeps_all_rows and program.operations[number].kind == "Column" for number in self.results]
        self.gathered = tuple(dict.fromkeys(number for number, passed in zip(self.results, passes) if not passed))
        self.loop = Loop(builder, _Gather(self.gathered))


class OutputRun:
    """One task's use of an `OutputLoop`."""

    def __init__(
        self, plan: OutputLoop, builds: Sequence[BuildSide] = (), check_killed: Callable[[], None] = lambda: None
    ) -> None:
        self._plan, self._operations = plan, plan.loop.program.operations
        self.invocation = Invocation(plan.loop, builds, check_killed)
        self._state = (ctypes.c_int64 * 3)()
        self.invocation.set({"output": ctypes.addressof(self._state)})
        self._buffers: dict[str, pa.Buffer] = {}
        self._capacity = 0

    def process(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        """The results point into the batch, so all are gathered before the next one comes."""
        if not batch.num_rows:
            return
        self._capacity = max(self._capacity, min(batch.num_rows, BATCH_ROWS) + VECTOR)
        self.invocation.start(batch)
        self._provide_buffers()
        done = 0
        for _ in self.invocation.run():
            yield (result := self._flush(batch, done))
            done += result.num_rows
            self._capacity = min(self._capacity * 4, BATCH_ROWS + VECTOR)
            self._provide_buffers()
        if self._state[0]:
            yield self._flush(batch, done)

    def _provide_buffers(self) -> None:
        slots = {"capacity": self._capacity}
        for place, (_, bits, nullable) in enumerate(self.invocation.facts["outputs"]):
            for name, width in ((f"output{place}", bits), (f"output{place}.valid", 1))[: 1 + nullable]:
                size = self._capacity * width // 8 + 1
                if name not in self._buffers or self._buffers[name].size < size:
                    self._buffers[name] = pa.allocate_buffer(size)
                    slots[name] = self._buffers[name].address
        self.invocation.set(slots)

    def _take_buffer(self, name: str, bits: int) -> pa.Buffer:
        """A few rows are copied out, so that they do not keep a large buffer alive."""
        size = (self._state[0] * bits + 7) // 8
        if 2 * size > self._buffers[name].size:
            return self._buffers.pop(name)
        return pa.py_buffer(ctypes.string_at(self._buffers[name].address, size))

    def _flush(self, batch: pa.RecordBatch, done: int) -> pa.RecordBatch:
        rows, plan = self._state[0], self._plan
        arrays = {
            number: self._array(batch, self._operations[number], f"output{place}", *form)
            for place, (number, form) in enumerate(zip(plan.gathered, self.invocation.facts["outputs"]))
        }
        self._state[0] = self._state[1] = 0
        columns = [
            arrays[number] if number in arrays else self._input(batch, self._operations[number]).slice(done, rows)
            for number in plan.results
        ]
        return make_batch(columns, rows)

    def _input(self, batch: pa.RecordBatch, operation: Operation) -> pa.Array:
        source, position, *path = operation.detail
        return field_at((self.invocation.builds[source - 1].batch if source else batch).column(position), path)

    def _array(
        self, batch: pa.RecordBatch, operation: Operation, name: str, form: str, bits: int, nullable: bool
    ) -> pa.Array:
        rows = self._state[0]
        validity = self._take_buffer(f"{name}.valid", 1) if nullable else None
        if form == "views":
            return string_array(operation.type, rows, validity, self._buffers[name].address)
        values = self._take_buffer(name, bits)
        if form == "values":
            return fixed_array(operation.type, bits, rows, validity, values)
        numbers = pa.Array.from_buffers(INTEGER_OF_WIDTH[bits], rows, [validity, values])
        column = self._input(batch, operation)
        if form == "codes":
            return pa.DictionaryArray.from_arrays(numbers, column.dictionary, safe=False)
        found: Any = numpy_view(numbers, np.int32)
        return take_values(column, found) if found.min() >= 0 else column.take(from_numpy(found, found >= 0))
