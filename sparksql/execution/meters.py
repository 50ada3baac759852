"""Rows and time per operator. Measuring costs a few microseconds a batch, so it is always on."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from sparksql.core.rdd import BaseRDD, NarrowDependency
from sparksql.core.remote import Gauge
from sparksql.core.task import TaskContext


class Reading(NamedTuple):
    """`seconds` is summed over tasks and leaves out the operator's inputs. None is not measured."""

    rows: int | None = None
    seconds: float | None = None


class _Clock(threading.local):
    attributed = 0.0  # seconds of this thread that some meter has taken


_clock = _Clock()


class Meter(Gauge):
    """Times some work, less what other meters time inside it."""

    _taken: Sequence[float] = ()

    def __init__(self) -> None:
        self.rows, self.seconds = 0, 0.0
        self.counters: list[Any] = []  # of a compiled loop, one for each task

    def timed(self, work: Any, *args: Any) -> Any:
        start = time.perf_counter() - _clock.attributed
        result = work(*args)
        own = time.perf_counter() - _clock.attributed - start
        _clock.attributed += own
        self.seconds += own
        return result

    def watch(self, items: Iterable[Any]) -> Iterator[Any]:
        iterator = iter(items)
        while (item := self.timed(next, iterator, None)) is not None:
            self.rows += getattr(item, "num_rows", 0)
            yield item

    def read(self) -> Reading:
        return Reading(self.rows, self.seconds)

    def read_step(self, step: int) -> Reading:
        """The loop's time is shared out by its samples."""
        sampled = sum(sum(counters[1::2]) for counters in self.counters)
        share = sum(counters[2 * step + 1] for counters in self.counters) / max(sampled, 1)
        return Reading(sum(counters[2 * step] for counters in self.counters), self.seconds * share)

    def take(self) -> Sequence[float]:
        totals = [self.rows, self.seconds, *map(sum, zip_longest(*self.counters, fillvalue=0))]
        before, self._taken = self._taken, totals
        return [now - then for now, then in zip_longest(totals, before, fillvalue=0)]

    def add(self, counts: Sequence[Any]) -> None:
        self.rows, self.seconds = self.rows + counts[0], self.seconds + counts[1]
        if counts[2:]:
            self.counters.append(counts[2:])

    def __reduce__(self) -> tuple[Any, ...]:
        return Meter, ()


class MeteredRDD(BaseRDD[Any]):
    """It has no name, so that descriptions of stages leave it out."""

    def __init__(self, parent: BaseRDD[Any], meter: Meter) -> None:
        super().__init__("", parent.num_partitions, [NarrowDependency(parent)])
        self._parent, self._meter = parent, meter

    def compute(self, partition: int, task: TaskContext) -> Iterator[Any]:
        return self._meter.watch(self._parent.compute(partition, task))
