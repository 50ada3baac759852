"""Runs a loop over the batches of one task."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from sparksql.codegen.columns import Layout, describe
from sparksql.codegen.frame import FIRST_FAILURE, Status
from sparksql.codegen.join_index import IndexForm
from sparksql.codegen.loop import Loop, Variant
from sparksql.errors import error

_ONES = pa.py_buffer(b"\xff" * 8)
_VARIANTS_BEFORE_GENERAL = 3


class BuildSide(NamedTuple):
    """The rows of a join's build side and their index. It never changes, so all tasks can share it."""

    batch: pa.RecordBatch
    form: IndexForm
    slots: Mapping[str, int]
    buffers: Sequence[Any]  # what the slots point into


class _Frame:
    """One variant's code, with its slots and private buffers."""

    def __init__(self, loop: Loop, variant: Variant) -> None:
        self.chain = loop.compile(variant)
        self.facts = self.chain.facts
        self._places: dict[str, int] = self.facts["slots"]
        self.values = (ctypes.c_int64 * len(self._places))()
        self.address = ctypes.addressof(self.values)
        self._scratch = {name: pa.allocate_buffer(size) for name, size in self.facts["scratch"].items()}
        self.set({name: buffer.address for name, buffer in self._scratch.items()})

    def set(self, slots: Mapping[str, int]) -> None:
        places, values = self._places, self.values
        for name, value in slots.items():
            if name in places:
                values[places[name]] = value


class Invocation:
    def __init__(self, loop: Loop, builds: Sequence[BuildSide], check_killed: Callable[[], None]) -> None:
        self._loop, self.builds, self._check_killed = loop, builds, check_killed
        self._frames: dict[Variant, _Frame] = {}
        self._frame: _Frame | None = None
        self._memos: dict[str, Any] = {}
        self._forms = tuple([build.form for build in builds])
        self._texts = {name: pa.py_buffer(v) for name, v in loop.program.parameters.items() if isinstance(v, bytes)}
        self.counters = (ctypes.c_int64 * (2 * loop.step_count + 2))()  # see `driver.Placed`
        self.slots: dict[str, int] = {"ones": _ONES.address, "counters": ctypes.addressof(self.counters)}
        for name, value in loop.program.parameters.items():
            self.slots[name] = self._texts[name].address if isinstance(value, bytes) else value
        for source, build in enumerate(builds, 1):
            self.slots |= {f"index{source}.{name}": value for name, value in build.slots.items()}
        self.layouts: dict[str, Layout] = {
            name: describe(builds[source - 1].batch.column(position), name, self.slots)
            if source
            else Layout(0, 0, False)
            for name, source, position in loop.columns
        }
        self._batch_columns = [(name, position) for name, source, position in loop.columns if not source]

    @property
    def facts(self) -> dict[str, Any]:
        assert self._frame is not None
        return self._frame.facts

    def set(self, slots: Mapping[str, int]) -> None:
        self.slots |= slots
        if self._frame is not None:
            self._frame.set(slots)

    def start(self, batch: pa.RecordBatch, hint: Callable[[], Any] = lambda: None) -> None:
        """Points the loop at a batch, which the caller keeps alive. `hint` is asked once `layouts` is current."""
        changed = {"waiting0": batch.num_rows, "cursor0": 0}
        # Each mix of columns with and without NULLs would be compiled anew, so a nullable layout stays nullable.
        general = len(self._frames) >= _VARIANTS_BEFORE_GENERAL
        for name, position in self._batch_columns:
            layout = describe(batch.column(position), name, changed)
            if not layout.nullable and (general or self.layouts[name].nullable):
                layout = layout._replace(nullable=True)
            self.layouts[name] = layout
        self.slots |= changed
        variant = Variant(tuple(self.layouts.values()), self._forms, hint())
        frame = self._frames.get(variant)
        if frame is None:
            frame = self._frames[variant] = _Frame(self._loop, variant)
        frame.set(changed if frame is self._frame else self.slots)
        self._frame = frame
        for name, columns in frame.facts["memos"].items():
            self._memos[name] = memo = pa.py_buffer(bytearray(self.memo_size(columns)))
            self.set({name: memo.address})

    def memo_size(self, columns: Sequence[str]) -> int:
        return math.prod(self.slots[f"{column}.entries"] + 1 for column in columns)

    def run(self) -> Iterator[Status]:
        """Runs to the end of the batch. It yields when the sink needs room, and resumes after that."""
        frame = self._frame
        assert frame is not None
        while (status := frame.chain.run(frame.address)) != Status.DONE:
            self._check_killed()
            if status <= FIRST_FAILURE:
                operation, name, values = frame.chain.failure(frame.values, status)
                raise error(name, at=self._loop.program.origins[operation] if operation >= 0 else None, **values)
            if status != Status.PAUSED:
                yield Status(status)

    def run_to_end(self) -> None:
        """For a sink that has room for every row."""
        status = next(self.run(), None)
        assert status is None
