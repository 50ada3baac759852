"""The entry of a loop, which calls its stages.

It runs the deepest level that has rows waiting, and keeps its place in the frame, so a loop can stop after any vector
and resume without counting a row twice. Level n has `waiting{n}` rows and has taken `cursor{n}` of them. The sink is
the last level, and its cursor counts stages.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from sparksql.codegen.frame import VECTOR, Stage, Status, Unit
from sparksql.codegen.ir import I32, I64, I128, Code, Label, Value, Variable
from sparksql.codegen.jit import ENTRY, Helper

_VECTORS_BETWEEN_PAUSES = 1024
_VECTORS_PER_SAMPLE = 13  # a prime, so that levels that take turns are all sampled


class Placed(NamedTuple):
    stage: Stage
    step: int  # whose counters it adds to: in the slot "counters", each step has its rows and sampled nanoseconds


@Helper
def nanoseconds(code: Code) -> Value:
    moment = Variable(code, 0, I128)
    code.call("clock_gettime", time.CLOCK_MONOTONIC, moment.address, result=I32)
    return moment.get().to(I64) * 10**9 + (moment.get() >> 64).to(I64)


class _Driver:
    def __init__(self, unit: Unit) -> None:
        self.entry = Stage(unit, ENTRY, 1)
        self._fuel, self._clock = Variable(self.entry, _VECTORS_BETWEEN_PAUSES), Variable(self.entry, 0)
        self._until_sample = Variable(self.entry, 1)

    def start_vector(self) -> None:
        self._fuel.add(-1)
        self.entry.give_if(self._fuel.get() < 0, Status.PAUSED)
        self._until_sample.set(self._until_sample.get().eq(0).choose(_VECTORS_PER_SAMPLE, self._until_sample.get()) - 1)
        self.take_time(None)

    def take_time(self, step: int | None) -> None:
        """Gives the step the time since the last call, for one vector in several."""
        entry = self.entry
        with entry.when(self._until_sample.get().eq(0), likely=False):
            now = nanoseconds.emit(entry)
            if step is not None:
                self._count(2 * step + 1, now - self._clock.get())
            self._clock.set(now)

    def _count(self, counter: int, amount: Value) -> None:
        counters = self.entry.array("counters", I64)
        counters[counter] = counters[counter] + amount

    def run_level(self, level: int, stages: Sequence[Placed], count: Value, last: set[Stage], again: Label) -> None:
        for stage, step in stages:
            count = self.entry.run(stage, count)
            self.take_time(step)
            if stage in last:
                self._count(2 * step, count)
            again.jump_if(count.eq(0))
        self.entry.cell(f"waiting{level + 1}")[0] = count
        self.entry.cell(f"cursor{level + 1}")[0] = 0
        again.jump()

    def run_sink(self, level: int, stages: Sequence[Placed]) -> None:
        entry = self.entry
        waiting, progress = entry.cell(f"waiting{level}"), entry.cell(f"cursor{level}")
        with entry.when(waiting[0] > 0):
            for number, (stage, _) in enumerate(stages):
                with entry.when(progress[0].eq(number)):
                    entry.run(stage, waiting[0])
                    progress[0] = number + 1
            self.take_time(stages[0].step)
            waiting[0] = 0


def drive(unit: Unit, levels: Sequence[Sequence[Placed]], sink: Sequence[Placed]) -> None:
    driver = _Driver(unit)
    entry, last_of_step = driver.entry, set({step: stage for level in levels for stage, step in level}.values())
    with entry.loop(), entry.block() as again:
        driver.run_sink(len(levels), sink)
        driver.start_vector()
        for level in range(len(levels) - 1, 0, -1):
            waiting = entry.cell(f"waiting{level}")
            with entry.when(entry.cell(f"cursor{level}")[0] < waiting[0]):
                driver.run_level(level, levels[level], waiting[0], last_of_step, again)
        start = entry.cell("cursor0")[0]
        count = (entry.cell("waiting0")[0] - start).min(VECTOR)
        entry.give_if(count.eq(0), Status.DONE)
        entry.cell("start")[0] = start
        entry.cell("cursor0")[0] = start + count
        driver.run_level(0, levels[0], count, last_of_step, again)
    entry.finish()
