"""Methods that run a job and give its result."""

from __future__ import annotations

import copy
import functools
import heapq
import math
import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from sparksql.errors import error
from sparksql.rdd import arguments
from sparksql.rdd.pairs import Merge, PairMethods
from sparksql.rdd.sorting import KeyFunction
from sparksql.rdd.steps import Step
from sparksql.rdd.transformations import count_records

T = TypeVar("T", covariant=True)
U = TypeVar("U")

_TAKE_GROWTH = 4


class Actions(PairMethods[T]):
    def collect(self) -> list[T]:
        return self._gather(self._node)

    def collectWithJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> list[T]:
        with self.ctx._runtime.job_group(groupId, description):
            return self.collect()

    def collectAsMap(self) -> dict[Any, Any]:
        return dict(self._gather(self._node))

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T]:
        """Holds one partition at a time."""
        node = self._node
        return chain.from_iterable(self._gather(node, [partition]) for partition in range(node.num_partitions))

    def count(self) -> int:
        return sum(self._each_partition("count", count_records))

    def foreach(self, f: Callable[[T], object]) -> None:
        self.map(f).count()

    def foreachPartition(self, f: Callable[[Iterator[T]], object]) -> None:
        def run(records: Iterator[Any]) -> None:
            if isinstance(result := f(records), Iterator):  # a generator does nothing until it is read
                deque(result, maxlen=0)

        self._each_partition("foreachPartition", run)

    def take(self, num: int) -> list[T]:
        """Reads one partition first, and then four times as many each time, and only as far as it needs."""
        num, total = max(0, int(num)), self.getNumPartitions()
        taken: list[T] = []
        start = 0
        while len(taken) < num and start < total:
            stop, left = min(total, max(1, start * _TAKE_GROWTH)), num - len(taken)
            node = self._followed_by("take", Step(functools.partial(_head, left)))
            taken += self._gather(node, range(start, stop))[:left]
            start = stop
        return taken

    def first(self) -> T:
        return _not_empty(self.take(1), "first")[0]

    def isEmpty(self) -> bool:
        return not self.map(lambda _: None).take(1)

    def top(self, num: int, key: KeyFunction = None) -> list[T]:
        """The largest records, from the largest down."""
        return self._best("top", functools.partial(heapq.nlargest, num, key=key))

    def takeOrdered(self, num: int, key: KeyFunction = None) -> list[T]:
        return self._best("takeOrdered", functools.partial(heapq.nsmallest, arguments.count("num", num, 0), key=key))

    def _best(self, name: str, choose: Callable[[Iterable[Any]], list[Any]]) -> list[T]:
        return choose(chain.from_iterable(self._each_partition(name, choose)))

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
        """Exactly `num` records in random order; without replacement, at most all."""
        num, chooser = arguments.count("num", num, 0), random.Random(seed)
        counts = self._each_partition("takeSample", count_records) if num else []
        everything = range(sum(counts))
        if not everything:
            return []
        places = (
            chooser.choices(everything, k=num)
            if withReplacement
            else chooser.sample(everything, min(num, len(everything)))
        )
        wanted = set(places)

        def pick(records: Iterator[Any], partition: int, _: object) -> Iterator[tuple[int, Any]]:
            return (pair for pair in enumerate(records, sum(counts[:partition])) if pair[0] in wanted)

        found = dict(self._gather(self._followed_by("takeSample", Step(pick))))
        return [found[place] for place in places if place in found]

    def _partial_results(self, f: Merge) -> Actions[Any]:
        """Each partition that has records, reduced to one."""
        arguments.function("f", f)
        return self._then(lambda records, *_: [functools.reduce(f, records, first) for first in islice(records, 1)])

    def _reduce(self, name: str, f: Merge) -> Any:
        return functools.reduce(f, _not_empty(self._gather(self._partial_results(f)._followed_by(name)), name))

    def reduce(self, f: Merge) -> T:
        return self._reduce("reduce", f)

    def fold(self, zeroValue: Any, op: Merge) -> T:
        return self.aggregate(zeroValue, op, op)

    def aggregate(self, zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]) -> U:
        """Each partition starts from its own copy of `zeroValue`, and so does the merging of their results."""
        results = self._each_partition("aggregate", lambda records: functools.reduce(seqOp, records, zeroValue))
        return functools.reduce(combOp, results, copy.deepcopy(zeroValue))

    def _merge_in_levels(self, merge: Merge, depth: int) -> list[Any]:
        """Merges on the workers until few results are left for the driver."""
        rdd: Actions[Any] = self
        count = self.getNumPartitions()
        scale = max(2, math.ceil(count ** (1 / arguments.count("depth", depth))))
        while count > scale + count / scale:
            count //= scale
            keyed = rdd._then(functools.partial(_keyed_by_partition, count))
            rdd = keyed.reduceByKey(merge, count).values()
        return rdd.collect()

    def treeReduce(self, f: Merge, depth: int = 2) -> T:
        return functools.reduce(f, _not_empty(self._partial_results(f)._merge_in_levels(f, depth), "treeReduce"))

    def treeAggregate(self, zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U], depth: int = 2) -> U:
        partial_results = self._then(lambda records, *_: [functools.reduce(seqOp, records, zeroValue)])
        return functools.reduce(combOp, partial_results._merge_in_levels(combOp, depth) or [zeroValue])

    def _extreme(self, choose: Callable[..., Any], key: KeyFunction) -> T:
        def best(records: Iterator[Any]) -> list[Any]:
            return [choose(chain([first], records), key=key) for first in islice(records, 1)]

        found = list(chain.from_iterable(self._each_partition(choose.__name__, best)))
        return choose(_not_empty(found, choose.__name__), key=key)

    def max(self, key: KeyFunction = None) -> T:
        return self._extreme(max, key)

    def min(self, key: KeyFunction = None) -> T:
        return self._extreme(min, key)

    def sum(self) -> Any:
        return sum(self._each_partition("sum", sum))

    def countByValue(self) -> defaultdict[Any, int]:
        total: Counter[Any] = Counter()
        for counts in self._each_partition("countByValue", Counter):
            total.update(counts)
        return defaultdict(int, total)

    def countByKey(self) -> defaultdict[Any, int]:
        return self.keys().countByValue()

    def reduceByKeyLocally(self, func: Merge) -> dict[Any, Any]:
        def reduced(pairs: Iterable[Any]) -> dict[Any, Any]:
            table: dict[Any, Any] = {}
            for key, value in pairs:
                table[key] = func(table[key], value) if key in table else value
            return table

        return reduced(pair for table in self._each_partition("reduceByKeyLocally", reduced) for pair in table.items())

    def lookup(self, key: Any) -> list[Any]:
        """The key's values. Of a partitioned RDD, it reads only one partition."""
        node = self._followed_by("lookup", Step(lambda pairs, *_: [pair[1] for pair in pairs if pair[0] == key]))
        if self.partitioner is None:
            return self._gather(node)
        # Text has another hash in the driver than in the workers, so one of them must say where the key is.
        partitioner = self.partitioner
        return self._gather(node, self.ctx.range(1, numSlices=1).map(lambda _: partitioner(key)).collect())


def _not_empty(found: list[U], method: str) -> list[U]:
    if not found:
        raise error("EMPTY_RDD", method=method)
    return found


def _head(count: int, records: Iterator[Any], partition: int, task: object) -> Iterator[Any]:
    return islice(records, count)


def _keyed_by_partition(count: int, records: Iterator[Any], partition: int, task: object) -> Iterator[Any]:
    return ((partition % count, record) for record in records)
