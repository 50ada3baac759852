"""Methods for RDDs of key and value, and those that shuffle by the records themselves."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from sparksql.errors import error
from sparksql.rdd import arguments, grouping, nodes, scatter, sorting, steps
from sparksql.rdd.base import Lineage
from sparksql.rdd.batches import ATOMS
from sparksql.rdd.grouping import Combiner
from sparksql.rdd.hashing import Partitioner, portable_hash
from sparksql.rdd.sorting import KeyFunction
from sparksql.rdd.steps import Step
from sparksql.rdd.transformations import Transformations

if TYPE_CHECKING:
    from sparksql.rdd.api import RDD

T = TypeVar("T", covariant=True)
Pairs: TypeAlias = "RDD[tuple[Any, Any]]"
Merge: TypeAlias = Callable[[Any, Any], Any]
Hash: TypeAlias = Callable[[Any], int]

_SAMPLES_FOR_A_RANGE = 100
_MOST_NARROWING = 10  # a join takes over one side's partitions unless the other has this many times more


class PairMethods(Transformations[T]):
    def keys(self) -> RDD[Any]:
        return self._then(itemgetter(0), map)

    def values(self) -> RDD[Any]:
        return self._then(itemgetter(1), map)

    def mapValues(self, f: Callable[[Any], Any]) -> Pairs:
        return self._then(f, steps.map_values, keeps_keys=True)

    def flatMapValues(self, f: Callable[[Any], Iterable[Any]]) -> Pairs:
        return self._then(f, steps.flat_map_values, keeps_keys=True)

    def _partitioner(self, count: int | None, function: Hash) -> Partitioner:
        return Partitioner(self._partition_count(count), arguments.function("partitionFunc", function))

    def _partitioned(self, partitioner: Partitioner, name: str) -> Pairs:
        if self.partitioner == partitioner:
            return cast(Pairs, self)
        split = partial(scatter.by_key, partitioner)
        return self._new(self._shuffle(name, partitioner.numPartitions, split, scatter.pairs_in), partitioner)

    def partitionBy(self, numPartitions: int | None, partitionFunc: Hash = portable_hash) -> Pairs:
        """A key goes to the partition `partitionFunc(key) % numPartitions`."""
        return self._partitioned(self._partitioner(numPartitions, partitionFunc), "partitionBy")

    def _combine(self, name: str, combiner: Combiner, count: int | None, function: Hash) -> Pairs:
        partitioner = self._partitioner(count, function)
        if self.partitioner == partitioner:
            # It is pickled now, as a shuffle would be.
            return self._new(self._followed_by(name, Step(partial(grouping.combine, combiner))), partitioner)
        split = partial(grouping.combine_and_scatter, combiner, partitioner)
        shuffled = self._new(self._shuffle(name, partitioner.numPartitions, split, scatter.pairs_in), partitioner)
        return shuffled._then(partial(grouping.combine, Combiner(None, combiner.merge, combiner.merge)), None, True)

    def combineByKey(
        self,
        createCombiner: Callable[[Any], Any],
        mergeValue: Merge,
        mergeCombiners: Merge,
        numPartitions: int | None = None,
        partitionFunc: Hash = portable_hash,
    ) -> Pairs:
        combiner = Combiner(
            arguments.function("createCombiner", createCombiner),
            arguments.function("mergeValue", mergeValue),
            arguments.function("mergeCombiners", mergeCombiners),
        )
        return self._combine("combineByKey", combiner, numPartitions, partitionFunc)

    def reduceByKey(self, func: Merge, numPartitions: int | None = None, partitionFunc: Hash = portable_hash) -> Pairs:
        arguments.function("func", func)
        return self._combine("reduceByKey", Combiner(None, func, func), numPartitions, partitionFunc)

    def aggregateByKey(
        self,
        zeroValue: Any,
        seqFunc: Merge,
        combFunc: Merge,
        numPartitions: int | None = None,
        partitionFunc: Hash = portable_hash,
    ) -> Pairs:
        """Each key starts from its own copy of `zeroValue`."""
        is_fixed = type(zeroValue) in ATOMS or (type(zeroValue) is tuple and ATOMS.issuperset(map(type, zeroValue)))
        create = partial(seqFunc, zeroValue) if is_fixed else lambda value: seqFunc(copy.deepcopy(zeroValue), value)
        return self.combineByKey(create, seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self, zeroValue: Any, func: Merge, numPartitions: int | None = None, partitionFunc: Hash = portable_hash
    ) -> Pairs:
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def groupByKey(self, numPartitions: int | None = None, partitionFunc: Hash = portable_hash) -> Pairs:
        """The values of one key must fit in a worker's memory."""
        partitioner = self._partitioner(numPartitions, partitionFunc)
        return self._new(self._partitioned(partitioner, "groupByKey")._node, partitioner)._then(
            grouping.group, None, True
        )

    def groupBy(
        self, f: Callable[[T], Any], numPartitions: int | None = None, partitionFunc: Hash = portable_hash
    ) -> Pairs:
        return self.keyBy(f).groupByKey(numPartitions, partitionFunc)

    def _as_keys(self) -> Pairs:
        return self._then(lambda records, *_: ((record, None) for record in records))

    def distinct(self, numPartitions: int | None = None) -> RDD[T]:
        first = Combiner(None, _first, _first)
        return self._as_keys()._combine("distinct", first, numPartitions, portable_hash).keys()

    def _side_by_side(
        self, name: str, others: Sequence[Pairs], count: int | None, combine: Callable[..., Iterable[Any]]
    ) -> Pairs:
        """Shuffles only the RDDs that are not partitioned as the result will be."""
        for other in others:
            if not isinstance(other, Lineage):
                raise error("NOT_EXPECTED_TYPE", name="other", expected="an RDD", actual=type(other).__name__)
        rdds = [cast(Pairs, self), *others]
        present = [rdd.partitioner for rdd in rdds if rdd.partitioner and count in (None, rdd.getNumPartitions())]
        if len(present) < len(rdds) or any(partitioner != present[0] for partitioner in present):
            most = count or max(rdd.getNumPartitions() for rdd in rdds)
            present = [
                p for p in present if p.partitionFunc is portable_hash and p.numPartitions * _MOST_NARROWING > most
            ]
        partitioner = max(present, key=lambda each: each.numPartitions, default=None)
        partitioner = partitioner or Partitioner(self._partition_count(count, *others))
        parents = [rdd._partitioned(partitioner, name)._node for rdd in rdds]
        return self._new(nodes.zipped(name, parents, combine), partitioner)

    def cogroup(self, other: Pairs, numPartitions: int | None = None) -> Pairs:
        """For each key of either RDD, its values in both."""
        return self._side_by_side("cogroup", [other], numPartitions, grouping.cogroup)

    def groupWith(self, other: Pairs, *others: Pairs) -> Pairs:
        return self._side_by_side("groupWith", [other, *others], None, grouping.cogroup)

    def join(self, other: Pairs, numPartitions: int | None = None) -> Pairs:
        return self._side_by_side("join", [other], numPartitions, partial(grouping.join, False, False))

    def leftOuterJoin(self, other: Pairs, numPartitions: int | None = None) -> Pairs:
        return self._side_by_side("leftOuterJoin", [other], numPartitions, partial(grouping.join, True, False))

    def rightOuterJoin(self, other: Pairs, numPartitions: int | None = None) -> Pairs:
        return self._side_by_side("rightOuterJoin", [other], numPartitions, partial(grouping.join, False, True))

    def fullOuterJoin(self, other: Pairs, numPartitions: int | None = None) -> Pairs:
        return self._side_by_side("fullOuterJoin", [other], numPartitions, partial(grouping.join, True, True))

    def subtractByKey(self, other: Pairs, numPartitions: int | None = None) -> Pairs:
        return self._side_by_side("subtractByKey", [other], numPartitions, grouping.subtract)

    def subtract(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[T]:
        return self._as_keys().subtractByKey(other._as_keys(), numPartitions).keys()

    def intersection(self, other: RDD[Any]) -> RDD[T]:
        """Each common record once."""
        return self._as_keys().cogroup(other._as_keys()).filter(lambda pair: all(pair[1])).keys()

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: Hash = portable_hash,
        ascending: bool = True,
        keyfunc: KeyFunction = None,
    ) -> Pairs:
        partitioned = self.partitionBy(numPartitions, partitionFunc)
        return partitioned._then(partial(sorting.sort, ascending, keyfunc), keeps_keys=True)

    def sortByKey(self, ascending: bool = True, numPartitions: int | None = None, keyfunc: KeyFunction = None) -> Pairs:
        """Runs a job to sample the keys, if the result has several partitions."""
        count, ascending = self._partition_count(numPartitions), bool(ascending)
        sample = []
        if count > 1:
            wanted = _SAMPLES_FOR_A_RANGE * (count // max(1, self.getNumPartitions()) + 1)
            sample = self._gather(self._followed_by("sortByKey", Step(partial(sorting.sample_keys, wanted, keyfunc))))
        partitioner = sorting.RangePartitioner(count, sorting.Ranges(sample, count, ascending, keyfunc))
        return self._partitioned(partitioner, "sortByKey")._then(partial(sorting.sort, ascending, keyfunc), None, True)

    def sortBy(self, keyfunc: Callable[[T], Any], ascending: bool = True, numPartitions: int | None = None) -> RDD[T]:
        return self.keyBy(keyfunc).sortByKey(ascending, numPartitions).values()


def _first(one: Any, other: Any) -> Any:
    return one


def concatenate(sides: Sequence[Iterator[Any]], task: object) -> Iterator[Any]:
    return chain(*sides)
