"""Sorting by key: ranges from a sample of the keys, and sorted runs that spill."""

from __future__ import annotations

import bisect
import heapq
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any, TypeAlias

from sparksql.core.task import TaskContext
from sparksql.rdd.batches import PICKLE, in_batches, records_of
from sparksql.rdd.hashing import Partitioner

KeyFunction: TypeAlias = Callable[[Any], Any] | None

_MOST_RUNS = 32  # merged at once, since each holds a batch in memory


def sample_keys(
    wanted: int, key_function: KeyFunction, pairs: Iterator[Any], partition: int, task: object
) -> Iterator[Any]:
    """Between `wanted` and twice as many keys, each with the number of records that it stands for."""
    chooser, sample, stride = random.Random(partition), list[Any](), 1
    for batch, _ in in_batches(pairs):
        sample += chooser.sample(batch, (len(batch) + chooser.randrange(stride)) // stride)
        while len(sample) > 2 * wanted:
            sample, stride = chooser.sample(sample, len(sample) // 2), stride * 2
    return ((key if key_function is None else key_function(key), stride) for key, _ in sample)


class Ranges:
    """Gives the number of a key's range."""

    def __init__(self, sample: list[tuple[Any, int]], count: int, ascending: bool, key_function: KeyFunction) -> None:
        sample.sort(key=itemgetter(0))
        totals = list(accumulate(weight for _, weight in sample))
        places = [bisect.bisect_left(totals, totals[-1] * n / count) for n in range(1, count)] if sample else []
        self._bounds = [sample[place][0] for place in places]
        self._last, self._ascending, self._key_function = count - 1, ascending, key_function

    def __call__(self, key: Any) -> int:
        return next(iter(self.numbers([key])))

    def numbers(self, keys: list[Any]) -> Iterable[int]:
        if self._key_function is not None:
            keys = [self._key_function(key) for key in keys]
        numbers = map(partial(bisect.bisect_left, self._bounds), keys)
        return numbers if self._ascending else map(self._last.__sub__, numbers)


class RangePartitioner(Partitioner):
    partitionFunc: Ranges

    def numbers(self, keys: list[Any]) -> Iterable[int]:
        return self.partitionFunc.numbers(keys)


def sort(
    ascending: bool, key_function: KeyFunction, pairs: Iterator[Any], partition: int, task: TaskContext
) -> Iterator[Any]:
    """It is stable in both directions."""
    key: Callable[[Any], Any] = itemgetter(0) if key_function is None else lambda pair: key_function(pair[0])
    levels: list[list[Iterable[Any]]] = [[]]  # runs; each level's are merged from those of the one before

    def merged(runs: Sequence[Iterable[Any]]) -> Iterable[Any]:
        return runs[0] if len(runs) == 1 else heapq.merge(*runs, key=key, reverse=not ascending)

    def write_run(records: Iterable[Any], level: int = 0) -> None:
        block = task.blocks.new_block(PICKLE)
        for batch in in_batches(records):
            block.add(batch)
            block.spill()
        levels[level].append(records_of(block.read()))
        if len(levels[level]) == _MOST_RUNS:
            full, levels[level] = levels[level], []
            if level + 1 == len(levels):
                levels.append([])
            write_run(merged(full), level + 1)

    def whole() -> Iterator[Iterable[Any]]:
        held: list[Any] = []
        with task.memory.reservation() as reservation:
            for batch, size in in_batches(pairs):
                held += batch
                if not reservation.grow(size):
                    held.sort(key=key, reverse=not ascending)
                    reservation.release()
                    write_run(held)
                    held = []
            held.sort(key=key, reverse=not ascending)
            yield merged([*chain.from_iterable(reversed(levels)), held])

    return chain.from_iterable(whole())
