"""Methods that give a new RDD, for records of any kind."""

from __future__ import annotations

import itertools
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from sparksql.errors import error
from sparksql.rdd import arguments, nodes, scatter, steps
from sparksql.rdd.base import Lineage

if TYPE_CHECKING:
    from sparksql.rdd.api import RDD

T = TypeVar("T", covariant=True)
U = TypeVar("U")


class Transformations(Lineage[T]):
    def map(self, f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
        return self._then(f, map, preservesPartitioning)

    def flatMap(self, f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        return self._then(f, steps.flat_map, preservesPartitioning)

    def filter(self, f: Callable[[T], object]) -> RDD[T]:
        return self._then(f, filter, keeps_keys=True)

    def keyBy(self, f: Callable[[T], U]) -> RDD[tuple[U, T]]:
        return self._then(f, steps.key_by)

    def mapPartitions(self, f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        arguments.function("f", f)
        return self._then(lambda records, *_: f(records), None, preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        arguments.function("f", f)
        return self._then(lambda records, partition, _: f(partition, records), None, preservesPartitioning)

    mapPartitionsWithSplit = mapPartitionsWithIndex

    def glom(self) -> RDD[list[T]]:
        """Each partition as one list."""
        return self._then(lambda records, *_: [list(records)])

    def pipe(self, command: str, env: Mapping[str, str] | None = None, checkCode: bool = False) -> RDD[str]:
        """The lines that the command prints when it is given a partition's records as lines. No shell is involved."""
        from sparksql.rdd.pipes import pipe

        return self._then(partial(pipe, command, dict(env or {}), checkCode))

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
        """`fraction` is each record's chance, or with replacement how often it is expected."""
        _check_fraction(fraction)
        return self._then(partial(_sample, withReplacement, lambda _: fraction, _fixed(seed)), keeps_keys=True)

    def sampleByKey(self, withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None) -> RDD[T]:
        for fraction in fractions.values():
            _check_fraction(fraction)
        by_key = partial(_sample, withReplacement, lambda pair: fractions[pair[0]], _fixed(seed))
        return self._then(by_key, keeps_keys=True)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[RDD[T]]:
        """RDDs that share the records out among them, in proportion to the weights."""
        if not weights or min(weights) < 0 or not sum(weights):
            raise error("VALUE_NOT_ALLOWED", name="weights", value=weights, allowed="numbers from 0, not all zero")
        totals, chosen = list(itertools.accumulate(weights, initial=0.0)), _fixed(seed)
        edges = [total / totals[-1] for total in totals]
        return [self._then(partial(_between, *pair, chosen), keeps_keys=True) for pair in itertools.pairwise(edges)]

    def union(self, other: RDD[U]) -> RDD[T | U]:
        return self.ctx.union([self, other])

    def __add__(self, other: RDD[U]) -> RDD[T | U]:
        return self.union(other)

    def cartesian(self, other: RDD[U]) -> RDD[tuple[T, U]]:
        return self._new(nodes.cartesian(self._node, other._node))

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[T]:
        """Without `shuffle`, it merges neighbouring partitions and never makes more."""
        count = arguments.count("numPartitions", numPartitions)
        if shuffle:
            return self._new(self._shuffle("repartition", count, partial(scatter.in_turn, count), iter))
        return self._new(nodes.coalesced(self._node, min(count, self.getNumPartitions())))

    def repartition(self, numPartitions: int) -> RDD[T]:
        return self.coalesce(numPartitions, shuffle=True)

    def zip(self, other: RDD[U]) -> RDD[tuple[T, U]]:
        """Both must have equally many partitions, and equally many records in each."""
        if self.getNumPartitions() != other.getNumPartitions():
            raise error("CANNOT_ZIP", what="partitions")
        return self._new(nodes.zipped("ZippedRDD", [self._node, other._node], _zip_exactly))

    def zipWithIndex(self) -> RDD[tuple[T, int]]:
        """Runs a job to count the records, if there are several partitions."""
        counts = self._each_partition("zipWithIndex", count_records) if self.getNumPartitions() > 1 else []
        starts = list(itertools.accumulate(counts, initial=0))
        return self._then(lambda records, partition, _: zip(records, itertools.count(starts[partition])))

    def zipWithUniqueId(self) -> RDD[tuple[T, int]]:
        """The records of partition k of n get k, k + n, k + 2n and so on."""
        stride = self.getNumPartitions()
        return self._then(lambda records, partition, _: zip(records, itertools.count(partition, stride)))


def count_records(records: Iterator[Any]) -> int:
    counter = itertools.count()
    deque(zip(records, counter), maxlen=0)
    return next(counter)


def _zip_exactly(sides: Sequence[Iterator[Any]], task: object) -> Iterator[tuple[Any, Any]]:
    absent = object()
    for pair in itertools.zip_longest(*sides, fillvalue=absent):
        if pair[0] is absent or pair[1] is absent:
            raise error("CANNOT_ZIP", what="records in each partition")
        yield pair


def _check_fraction(fraction: float) -> None:
    if not 0 <= fraction < float("inf"):
        raise error("VALUE_NOT_ALLOWED", name="fraction", value=fraction, allowed="0 or more")


def _fixed(seed: int | None) -> int:
    """A task that runs again must draw the same numbers."""
    return random.getrandbits(63) if seed is None else seed


def _sample(
    replaces: bool, fraction: Callable[[Any], float], seed: int, records: Iterator[Any], partition: int, task: object
) -> Iterator[Any]:
    source = random.Random(f"{seed} {partition}")
    if not replaces:
        yield from (record for record in records if source.random() < fraction(record))
        return
    for record in records:
        remaining = fraction(record)
        while (remaining := remaining - source.expovariate(1)) > 0:  # the arrivals of a Poisson process
            yield record


def _between(low: float, high: float, seed: int, records: Iterator[Any], partition: int, task: object) -> Iterator[Any]:
    draw = random.Random(f"{seed} {partition}").random
    return (record for record in records if low <= draw() < high)
