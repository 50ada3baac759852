"""Runs a loop over the batches of one task."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from sparksql.codegen.columns import Layout, describe, field_at
from sparksql.codegen.frame import FIRST_FAILURE, Status
from sparksql.codegen.join_index import IndexForm
from sparksql.codegen.loop import Loop, Variant
from sparksql.codegen.rows import RECALLED_ROWS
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
        self._recalled = [buffer for name, buffer in self._scratch.items() if name.startswith(RECALLED_ROWS)]

    def forget_rows(self) -> None:
        for buffer in self._recalled:
            ctypes.memset(buffer.address, 0, buffer.size)

    def get(self, name: str) -> int:
        return self.values[self._places[name]]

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
        self._memos: dict[tuple[Any, ...], tuple[pa.Buffer, list[pa.Array]]] = {}
        self._forms = tuple([build.form for build in builds])
        self._texts = {name: pa.py_buffer(v) for name, v in loop.program.parameters.items() if isinstance(v, bytes)}
        self.counters = (ctypes.c_int64 * (2 * loop.step_count + 2))()  # see `driver.Placed`
        self.slots: dict[str, int] = {"ones": _ONES.address, "counters": ctypes.addressof(self.counters)}
        for name, value in loop.program.parameters.items():
            self.slots[name] = self._texts[name].address if isinstance(value, bytes) else value
        for source, build in enumerate(builds, 1):
            self.slots |= {f"index{source}.{name}": value for name, value in build.slots.items()}
        self._arrays: dict[str, pa.Array] = {}  # a struct's field may have a bitmap that nothing else keeps alive
        self.layouts: dict[str, Layout] = {
            name: self._describe(builds[source - 1].batch, name, path, self.slots) if source else Layout(0, 0, False)
            for name, (source, *path) in loop.columns
        }
        self._batch_columns = [(name, path) for name, (source, *path) in loop.columns if not source]

    def _describe(self, batch: pa.RecordBatch, name: str, path: Sequence[int], slots: dict[str, int]) -> Layout:
        array = batch.column(path[0])
        if len(path) > 1:
            array = self._arrays[name] = field_at(array, path[1:])
        return describe(array, name, slots)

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
        for name, path in self._batch_columns:
            layout = self._describe(batch, name, path, changed)
            self.layouts[name] = layout.nullable_like(None if general else self.layouts[name])
        self.slots |= changed
        variant = Variant(tuple(self.layouts.values()), self._forms, hint())
        frame = self._frames.get(variant)
        if frame is None:
            frame = self._frames[variant] = _Frame(self._loop, variant)
        frame.set(changed if frame is self._frame else self.slots)
        self._frame = frame
        frame.forget_rows()
        self._set_memos(batch)

    def _set_memos(self, batch: pa.RecordBatch) -> None:
        """A memo lasts while batches share their dictionary. Holding on to that keeps its addresses from reuse."""
        earlier, self._memos = self._memos, {}
        for name, (column, width) in self.facts["memos"].items():
            size = self.memo_size(column)
            key = name, self.slots[column], self.slots.get(f"{column}.bytes"), size
            held = [batch.column(path[0]) for own, path in self._batch_columns if own == column]
            memo, _ = self._memos[key] = earlier.get(key) or (pa.py_buffer(bytearray(size * width)), held)
            self.set({name: memo.address})

    def memo_size(self, column: str) -> int:
        return self.slots[f"{column}.entries"] + 1

    def run(self) -> Iterator[Status]:
        """Runs to the end of the batch. It yields when the sink needs room, and resumes after that."""
        frame = self._frame
        assert frame is not None
        while (status := frame.chain.run(frame.address)) != Status.DONE:
            self._check_killed()
            if status <= FIRST_FAILURE:
                operation, name, values = frame.chain.failure(frame.values, status)
                values = {key: frame.get(f"failed.{key}") if text is None else text for key, text in values.items()}
                raise error(name, at=self._loop.program.origins[operation] if operation >= 0 else None, **values)
            if status != Status.PAUSED:
                yield Status(status)

    def run_to_end(self) -> None:
        """For a sink that has room for every row."""
        status = next(self.run(), None)
        assert status is None
