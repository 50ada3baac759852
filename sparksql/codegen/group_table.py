"""The memory of a `Grouping`: it grows on request, and turns into a batch."""

from __future__ import annotations

import ctypes
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.codegen.buffers import fixed_array, string_array
from sparksql.codegen.cells import ARENA_USED, BYTES_WANTED, GROUPS, ROWS, Field, view_strings
from sparksql.codegen.datum import Span
from sparksql.codegen.frame import VECTOR, Status
from sparksql.codegen.group_memo import GroupMemo
from sparksql.codegen.grouping import Accumulation, Grouping, Hint, field_name, rehash
from sparksql.codegen.invocation import BuildSide, Invocation
from sparksql.codegen.ir import I64, Code, Value, integer
from sparksql.codegen.jit import Helper
from sparksql.codegen.loop import Loop, LoopBuilder
from sparksql.codegen.program import Operation
from sparksql.columnar.arrays import BATCH_ROWS, make_batch
from sparksql.columnar.values import Numbers

MOST_GROUPS = 1 << 30
_FIRST_CAPACITY = 2 * VECTOR
_MOST_LITTER_BYTES, _MOST_BYTES_PER_GROUP = 16 << 20, 1 << 16
_RECORDS_AT_ONCE = 256
_SAMPLED_GROUPS = 512
_FIRST_PIECE_ROWS, _MANY_GROUPS = 1 << 15, 1 << 14


class Accumulate(NamedTuple):
    """An aggregate over `inputs`: its arguments or, if it merges, the fields of other states."""

    call: e.AggregateCall
    inputs: Sequence[e.Expression]
    filter: e.Expression | None
    fields: Sequence[Field]
    merges: bool


class GroupLoop:
    """A loop whose result is the keys of each group, followed by the fields of each accumulator."""

    def __init__(self, builder: LoopBuilder, keys: Sequence[e.Expression], aggregates: Sequence[Accumulate]) -> None:
        program = builder.program
        accumulations = []
        for call, inputs, condition, fields, merges in aggregates:
            args = tuple([program.bind(arg) for arg in inputs])
            number = program.add(
                Operation("Aggregate", fields[0].type, args, (call.function, call.options)), call.origin
            )
            filter_ = None if condition is None else program.bind(condition)
            accumulations.append(Accumulation(number, filter_, tuple(fields), merges))
        grouping = Grouping(tuple([program.bind(key) for key in keys]), tuple(accumulations))
        self.loop = Loop(builder, grouping)
        self.keys = grouping.keys
        self.is_worth_a_memo = bool(keys) and not any(each.merges for each in aggregates)
        self.fields = {f"key{place}": Field(key.data_type) for place, key in enumerate(keys)}
        for place, each in enumerate(accumulations):
            self.fields |= {field_name(place, n): field for n, field in enumerate(each.fields)}
        widths = {name: field.bits // 8 for name, field in self.fields.items()}
        widths |= {f"{name}.flags": 1 for name, field in self.fields.items() if field.nullable}
        self.widths = dict(sorted(widths.items(), key=lambda part: -part[1]))  # of the parts of a record, in its order
        *starts, end = itertools.accumulate(self.widths.values(), initial=0)
        self.starts, self.record_size = dict(zip(self.widths, starts)), -(-end // 4) * 4


@Helper
def copy_padded(code: Code, old: Value, old_size: Value, new: Value, new_size: Value) -> None:
    code.call("memcpy", new, old, old_size)
    code.call("memset", new + old_size, 0, new_size - old_size)


@Helper
def split_records(code: Code, records: Value, size: Value, rows: Value, parts: Value, count: Value) -> None:
    """Each of `parts` is a start within a record, a width and an array. A few records at a time stay in the cache."""
    with code.range(0, rows, _RECORDS_AT_ONCE) as first, code.range(0, count) as part:
        start, width, array = (parts.pointer(I64)[part * 3 + place] for place in range(3))
        for known in (1, 2, 4, 8, 16):
            with code.when(width.eq(known)), code.range(first, rows.min(first + _RECORDS_AT_ONCE)) as row:
                element = integer(8 * known)
                array.pointer(element)[row] = (records + row * size + start).pointer(element)[0]


class GroupTable:
    """One task's use of a `GroupLoop`. Unless it `is_large`, its code is the quickest to compile rather than to run."""

    def __init__(
        self, plan: GroupLoop, builds: Sequence[BuildSide], check_killed: Callable[[], None], is_large: bool
    ) -> None:
        self._plan, self._check_killed, self._is_large = plan, check_killed, is_large
        self.invocation = Invocation(plan.loop, builds, check_killed)
        self._invocations = {plan: self.invocation}
        self._state = (ctypes.c_int64 * 4)()
        self._slots: dict[str, int] = {}
        self._set({"table": ctypes.addressof(self._state), "record.size": plan.record_size})
        self._buffers: dict[str, pa.Buffer] = {}
        self._memo = GroupMemo(plan.loop.program, plan.keys, self.invocation)
        self.capacity = self._offered = self._merged_before_flush = 0
        self._last_bits, self._has_narrowed = list[int](), False
        self._reset(_FIRST_CAPACITY if plan.keys else 1)

    @property
    def groups(self) -> int:
        return self._state[GROUPS]

    @property
    def rows(self) -> int:
        """How many the groups stand for."""
        return self._state[ROWS]

    @property
    def merged_rows(self) -> int:
        """How many have found their group in the table, ever."""
        return self._merged_before_flush + self.rows - self.groups

    @property
    def is_full(self) -> bool:
        return bool(self._plan.keys) and self.groups + VECTOR > self.capacity

    @property
    def is_littered(self) -> bool:
        """`last` and `max` leave each string that they replace in the arena, and only a flush clears it."""
        return self._buffers["arena"].size > _MOST_LITTER_BYTES + _MOST_BYTES_PER_GROUP * self.groups

    def set_owners(self, position: int, address: int) -> None:
        """Where the collecting accumulator with this field notes each value's group."""
        self._set({f"{list(self._plan.fields)[position]}.owners": address})

    def bytes_at(self, capacity: int) -> int:
        return capacity * (self._plan.record_size + 16) + self._buffers["arena"].size + self._memo.bytes

    def _set(self, slots: dict[str, int]) -> None:
        self._slots |= slots
        for invocation in self._invocations.values():
            invocation.set(slots)

    def piece_rows(self, batch: pa.RecordBatch) -> int:
        """The way to look groups up is chosen for each piece, so they are short while that is in doubt."""
        rows = max(_FIRST_PIECE_ROWS, 16 * self._offered)
        rows = min(max(_FIRST_PIECE_ROWS, self._offered // 2), BATCH_ROWS) if self.groups > _MANY_GROUPS else rows
        return rows if self._plan.is_worth_a_memo and batch.num_rows > rows * 3 // 2 else batch.num_rows

    def process(
        self, batch: pa.RecordBatch, start: int, rows: int, plan: GroupLoop, on_strings: Callable[[], bool]
    ) -> Iterator[None]:
        """Takes in a piece of the batch. `plan` is the table's own, or one with the same records and no join.

        Yields when the caller must `grow` or `flush`. `on_strings` may ask for that when the arena grows.
        """
        if plan not in self._invocations:
            self._invocations[plan] = Invocation(plan.loop, (), self._check_killed)
            self._invocations[plan].set(self._slots)
        invocation, piece = self._invocations[plan], batch if rows == batch.num_rows else batch.slice(start, rows)
        self._offered += rows
        invocation.start(piece, functools.partial(self._hint, batch, invocation))
        for status in invocation.run():
            if status == Status.FULL:
                yield
                self._set({"capacity": self.capacity})
            else:
                self._resize("arena", 2 * self._state[BYTES_WANTED], self._state[ARENA_USED])
                self._set({"arena.size": self._buffers["arena"].size})
                if on_strings():
                    self._set({"capacity": -1})

    def _hint(self, batch: pa.RecordBatch, invocation: Invocation) -> Hint:
        if invocation is self.invocation:
            bits = [layout.bits for layout in invocation.layouts.values()]
            self._has_narrowed |= any(map(operator.lt, bits, self._last_bits))
            self._last_bits = bits
        digits = self._memo.digits(self.rows, self.groups, batch, self._span_of) if self._plan.is_worth_a_memo else None
        may_be_large = self._has_narrowed or invocation is not self.invocation
        return Hint(digits, may_be_large, self._is_large, self._is_large or self._offered > _MANY_GROUPS)

    def _span_of(self, place: int) -> Span:
        """Of a sample that has the latest group."""

        def part(name: str) -> Numbers:
            plan, records = self._plan, self._buffers["records"]
            all_ = np.ndarray(self.groups, f"i{plan.widths[name]}", records, plan.starts[name], [plan.record_size])
            return all_[:: -(self.groups // _SAMPLED_GROUPS + 1)]

        values, is_null = part(f"key{place}"), part(f"key{place}.flags") != 0
        values = values[~is_null] if is_null.any() else values
        return Span(int(values.min()), int(values.max())) if len(values) else Span(0, 0)

    def _resize(self, name: str, size: int, used: int | None = None) -> None:
        """The new part is all zeros, unless only the `used` bytes matter."""
        old = self._buffers.get(name)
        if old is None and size <= 1 << 16:
            new = pa.py_buffer(bytearray(size))  # quicker than a call that gives up the GIL
        else:
            new = pa.allocate_buffer(size)
            address, kept = (0, 0) if old is None else (old.address, old.size)
            copy_padded(address, kept if used is None else used, new.address, size if used is None else used)
        self._buffers[name] = new
        self._set({name: new.address})

    def grow(self, capacity: int) -> None:
        """`capacity` is a power of two."""
        self._resize("records", capacity * self._plan.record_size)
        first = self._buffers["records"].address
        self._set({name: first + start for name, start in self._plan.starts.items()})
        old, slots = self._buffers.get("slots"), pa.allocate_buffer(capacity * 16)
        shift, mask = 32 - capacity.bit_length(), 2 * capacity - 1
        if self._plan.keys:
            rehash(*((0, 0) if old is None else (old.address, old.size // 8)), slots.address, shift, mask)
        self._buffers["slots"], self.capacity = slots, capacity
        self._set({"slots": slots.address, "shift": shift, "mask": mask, "capacity": capacity})

    def _reset(self, capacity: int) -> None:
        self._buffers = {}
        self._state[GROUPS], self._state[ROWS], self._state[ARENA_USED] = not self._plan.keys, 0, 0
        self._resize("arena", 1 << 12)
        self._set({"arena.size": 1 << 12})
        self.grow(capacity)

    def flush(self, last: bool = False) -> pa.RecordBatch:
        """All groups so far. The table is empty afterwards and, unless this was the `last` time, ready for more."""
        parts = self._parts()
        batch = make_batch([self._column(parts, name, field) for name, field in self._plan.fields.items()], self.groups)
        if not last:
            self._merged_before_flush = self.merged_rows
            self._reset(self.capacity)
            self._memo.clear()
        return batch

    def _parts(self) -> dict[str, pa.Buffer]:
        """Each part of the records as an array, and strings as views."""
        plan, rows, records = self._plan, self.groups, self._buffers["records"].address
        parts = {name: pa.allocate_buffer(rows * width) for name, width in plan.widths.items()}
        strings = [name for name, field in plan.fields.items() if isinstance(field.type, t.BYTES_TYPES)]
        for name in strings:
            arena = self._buffers["arena"].address
            view_strings(records + plan.starts[name], plan.record_size, rows, arena, parts[name].address)
        fixed = [name for name in parts if name not in strings]
        table = np.array([(plan.starts[name], plan.widths[name], parts[name].address) for name in fixed])
        split_records(records, plan.record_size, rows, table.ctypes.data, len(table))
        return parts

    def _column(self, parts: dict[str, pa.Buffer], name: str, field: Field) -> pa.Array:
        rows, validity, values = self.groups, None, parts[name]
        if field.nullable:
            flags, is_key = parts[f"{name}.flags"], name.startswith("key")
            if is_key in bytes(flags):
                bits = np.packbits(np.frombuffer(flags, np.uint8), bitorder="little")
                validity = pa.py_buffer(~bits if is_key else bits)
        if isinstance(field.type, t.BYTES_TYPES):
            return string_array(field.type, rows, validity, values.address)
        if field.type == t.BOOLEAN:
            values = pa.py_buffer(np.packbits(np.frombuffer(values, np.uint8, rows), bitorder="little"))
        return fixed_array(field.type, field.bits, rows, validity, values)
