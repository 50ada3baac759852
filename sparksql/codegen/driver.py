"""Calls the stages of a loop. One driver serves all loops, and reads the order of their stages from a table.

It runs the deepest level that has rows waiting, and keeps its place in the frame, so a loop can stop after any vector
and resume without counting a row twice. Level n has `waiting{n}` rows and has taken `cursor{n}` of them. The sink is
the last level, and its cursor counts stages.
"""

from __future__ import annotations

import ctypes
import itertools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from sparksql.codegen.frame import FIRST_FAILURE, VECTOR, Failure, Stage, Status
from sparksql.codegen.ir import I32, I64, I128, Code, Pointer, Value, Variable
from sparksql.codegen.jit import Helper, NativeFunction

_VECTORS_BETWEEN_PAUSES = 1024
_VECTORS_PER_SAMPLE = 13  # a prime, so that levels that take turns are all sampled

# The frame starts with these slots, and then has each level's two.
_FIXED_SLOTS = ("start", "counters", "last stage")
_START, _COUNTERS, _LAST_STAGE, _LEVELS = range(4)
# A stage's entry in the table.
_ADDRESS, _BINDINGS, _STEP, _ENDS_STEP, _ENTRY_WORDS = range(5)


class Placed(NamedTuple):
    stage: Stage
    step: int  # whose counters it adds to: in the slot "counters", each step has its rows and sampled nanoseconds


def chain_facts(levels: Sequence[Sequence[Placed]]) -> dict[str, Any]:
    """What a `Chain` needs beside the code of the stages, as JSON values."""
    placed = list(itertools.chain(*levels))
    own = [f"{name}{level}" for level in range(len(levels)) for name in ("waiting", "cursor")]
    names = dict.fromkeys([*_FIXED_SLOTS, *own, *(name for stage, _ in placed for name in stage.cells)])
    slots = {name: place for place, name in enumerate(names)}
    return {
        "slots": slots,
        "level_starts": [0, *itertools.accumulate(map(len, levels))],
        "steps": [step for _, step in placed],
        "bindings": [[slots[name] for name in stage.cells] for stage, _ in placed],
        "failures": [stage.failures for stage, _ in placed],
    }


class Chain:
    """The loaded stages of a loop. It never changes, so all tasks share it."""

    def __init__(self, stages: Sequence[NativeFunction], facts: dict[str, Any]) -> None:
        self._stages, self.facts = stages, facts
        self._bindings = [_words(places) for places in facts["bindings"]]
        steps, table = facts["steps"], []
        for stage, bindings, step, following in zip(stages, self._bindings, steps, [*steps[1:], None]):
            table += [stage.address, ctypes.addressof(bindings), step, step != following]
        self._table, self._starts = _words(table), _words(facts["level_starts"])
        self._arguments = ctypes.addressof(self._table), ctypes.addressof(self._starts), len(self._starts) - 2
        self._drive = drive.native.call

    def run(self, frame: int) -> int:
        return self._drive(frame, *self._arguments)

    def failure(self, frame: Any, status: int) -> Failure:
        return self.facts["failures"][frame[_LAST_STAGE]][FIRST_FAILURE - status]


def _words(numbers: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(numbers))(*numbers)


class _Driver:
    def __init__(self, code: Code, frame: Value, table: Value, starts: Value) -> None:
        self._code, self._frame, self._table, self._starts = code, *(x.pointer(I64) for x in (frame, table, starts))
        self._fuel, self._clock = Variable(code, _VECTORS_BETWEEN_PAUSES), Variable(code, 0)
        self._until_sample, self._moment = Variable(code, 1), Variable(code, 0, I128)

    def waiting(self, level: Value) -> Pointer:
        return self._frame + (level * 2 + _LEVELS)

    def cursor(self, level: Value) -> Pointer:
        return self.waiting(level) + 1

    def start_vector(self) -> None:
        self._fuel.add(-1)
        self._code.give_if(self._fuel.get() < 0, Status.PAUSED)
        self._until_sample.set(self._until_sample.get().eq(0).choose(_VECTORS_PER_SAMPLE, self._until_sample.get()) - 1)
        self._take_time(None)

    def _take_time(self, step: Value | None) -> None:
        """Gives the step the time since the last call, for one vector in several."""
        with self._code.when(self._until_sample.get().eq(0), likely=False):
            self._code.call("clock_gettime", time.CLOCK_MONOTONIC, self._moment.address, result=I32)
            now = self._moment.get().to(I64) * 10**9 + (self._moment.get() >> 64).to(I64)
            if step is not None:
                self._count(step * 2 + 1, now - self._clock.get())
            self._clock.set(now)

    def _count(self, counter: Value, amount: Value) -> None:
        counters = self._frame[_COUNTERS].pointer(I64)
        counters[counter] = counters[counter] + amount

    def _run(self, stage: Value, count: Value) -> tuple[Value, Pointer]:
        """Gives the stage's count and its entry, or passes on its status."""
        entry = self._table + stage * _ENTRY_WORDS
        self._frame[_LAST_STAGE] = stage
        result = self._code.call_at(entry[_ADDRESS], self._frame.address, entry[_BINDINGS], count)
        self._code.give_if(result < 0, result)
        self._take_time(entry[_STEP])
        return result, entry

    def run_level(self, level: Value, rows: Value) -> None:
        code, count = self._code, Variable(self._code, rows)
        with code.block() as none_left:
            with code.range(self._starts[level], self._starts[level + 1]) as stage:
                result, entry = self._run(stage, count.get())
                self._count(entry[_STEP] * 2, result * entry[_ENDS_STEP])
                none_left.jump_if(result.eq(0))
                count.set(result)
            self.waiting(level + 1)[0], self.cursor(level + 1)[0] = count.get(), 0

    def run_sink(self, level: Value) -> None:
        code, waiting, progress, first = self._code, self.waiting(level), self.cursor(level), self._starts[level]
        with code.when(waiting[0] > 0):
            with code.range(first + progress[0], self._starts[level + 1]) as stage:
                self._run(stage, waiting[0])
                progress[0] = progress[0] + 1
            waiting[0] = 0


@Helper
def drive(code: Code, frame: Value, table: Value, starts: Value, sink: Value) -> None:
    driver, level, rows = _Driver(code, frame, table, starts), Variable(code, 0), Variable(code, 0)
    with code.loop():
        driver.run_sink(sink)
        driver.start_vector()
        with code.block() as chosen:
            with code.range(sink - 1, 0, -1) as deeper:
                level.set(deeper)
                rows.set(driver.waiting(deeper)[0])
                chosen.jump_if(driver.cursor(deeper)[0] < rows.get())
            level.set(0)
            cursor = driver.cursor(level.get())
            rows.set((driver.waiting(level.get())[0] - cursor[0]).min(VECTOR))
            code.give_if(rows.get().eq(0), Status.DONE)
            frame.pointer(I64)[_START] = cursor[0]
            cursor[0] = cursor[0] + rows.get()
        driver.run_level(level.get(), rows.get())
