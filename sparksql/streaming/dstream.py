"""A series of RDDs. Each method applies the RDD's own to every one of them."""

from __future__ import annotations

import datetime
import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

from sparksql.errors import PySparkValueError, error
from sparksql.rdd import RDD
from sparksql.storagelevel import StorageLevel
from sparksql.streaming.state import RunningState

if TYPE_CHECKING:
    from sparksql.streaming.context import StreamingContext

T = TypeVar("T", covariant=True)
Function: TypeAlias = Callable[..., Any]


def with_time(function: Function, inputs: int) -> Function:
    """A function of the tick and the inputs, from the user's, which may leave out the time."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # as for some that are built in
        return lambda time, *rdds: function(*rdds)
    required = sum(p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)
    if required > inputs:
        return lambda time, *rdds: function(datetime.datetime.fromtimestamp(time / 1000), *rdds)
    return lambda time, *rdds: function(*rdds)


def _of_rdd(name: str) -> Any:
    def method(self: DStream[Any], *args: Any, **kwargs: Any) -> DStream[Any]:
        inspect.signature(getattr(RDD, name)).bind(None, *args, **kwargs)
        return self.transform(lambda rdd: getattr(rdd, name)(*args, **kwargs))

    method.__name__, method.__doc__ = name, f"Applies `RDD.{name}` to each batch."
    return method


def _of_two(name: str) -> Any:
    def method(self: DStream[Any], other: DStream[Any], *args: Any, **kwargs: Any) -> DStream[Any]:
        return self.transformWith(lambda one, two: getattr(one, name)(two, *args, **kwargs), other)

    method.__name__, method.__doc__ = name, f"Applies `RDD.{name}` to the two batches of each tick."
    return method


def _invalid(problem: str) -> Exception:
    return error("INVALID_STREAMING_CONTEXT_STATE", raises=PySparkValueError, problem=problem)


class DStream(Generic[T]):
    """Has an RDD at every `slide` milliseconds after the context's start. `compute` makes that of a tick."""

    def __init__(self, ssc: StreamingContext, slide: int, compute: Callable[[int], RDD[Any]], is_eager: bool = False):
        self._ssc, self._slide, self._compute = ssc, slide, compute
        self._is_eager = is_eager  # it must see every tick, even if nothing asks for it then
        self._rdds: dict[int, RDD[Any]] = {}
        self._kept_for = 0  # milliseconds, for the windows over it
        self._level: StorageLevel | None = None
        ssc._add(self)

    def _has_tick(self, time: int) -> bool:
        return time > self._ssc._zero and (time - self._ssc._zero) % self._slide == 0

    def _at(self, time: int) -> RDD[Any]:
        if time not in self._rdds:
            rdd = self._compute(time)
            self._rdds[time] = rdd.persist(self._level) if self._level and not rdd.is_cached else rdd
        return self._rdds[time]

    def _forget(self, now: int) -> None:
        """An RDD's cached partitions go with it."""
        for time in [time for time in self._rdds if time <= now - max(self._kept_for, self._ssc._remembered)]:
            del self._rdds[time]

    def context(self) -> StreamingContext:
        return self._ssc

    def transform(self, func: Function) -> DStream[Any]:
        """`func` takes an RDD, or the time and an RDD, and runs in the driver at each tick."""
        change = with_time(func, 1)
        return self._ssc._combined([self], lambda time, rdds: change(time, *rdds))

    def transformWith(self, func: Function, other: DStream[Any], keepSerializer: bool = False) -> DStream[Any]:
        change = with_time(func, 2)
        return self._ssc._combined([self, other], lambda time, rdds: change(time, *rdds))

    map, flatMap, filter, glom = _of_rdd("map"), _of_rdd("flatMap"), _of_rdd("filter"), _of_rdd("glom")
    mapPartitions, mapPartitionsWithIndex = _of_rdd("mapPartitions"), _of_rdd("mapPartitionsWithIndex")
    mapValues, flatMapValues = _of_rdd("mapValues"), _of_rdd("flatMapValues")
    reduceByKey, groupByKey, combineByKey = _of_rdd("reduceByKey"), _of_rdd("groupByKey"), _of_rdd("combineByKey")
    partitionBy, repartition = _of_rdd("partitionBy"), _of_rdd("repartition")
    union, cogroup, join = _of_two("union"), _of_two("cogroup"), _of_two("join")
    leftOuterJoin, rightOuterJoin = _of_two("leftOuterJoin"), _of_two("rightOuterJoin")
    fullOuterJoin = _of_two("fullOuterJoin")

    def reduce(self, func: Function) -> DStream[Any]:
        """Each RDD has one element, or none if the batch is empty."""
        return self.map(lambda item: (None, item)).reduceByKey(func, 1).map(operator.itemgetter(1))

    def count(self) -> DStream[int]:
        return self.mapPartitions(lambda items: [sum(1 for _ in items)]).reduce(operator.add)

    def countByValue(self, numPartitions: int | None = None) -> DStream[Any]:
        return self.map(lambda item: (item, 1)).reduceByKey(operator.add, numPartitions)

    def persist(self, storageLevel: StorageLevel) -> Self:
        self._level = storageLevel
        return self

    def cache(self) -> Self:
        return self.persist(StorageLevel.MEMORY_ONLY)

    def checkpoint(self, interval: float) -> Self:
        """Changes nothing: only the lineage of a state would grow, and that is cut at every tick."""
        return self

    def _milliseconds(self, name: str, seconds: float) -> int:
        if (duration := round(seconds * 1000)) <= 0 or duration % self._slide:
            raise _invalid(f"{name} must be a multiple of the {self._slide / 1000:g} seconds between two batches")
        return duration

    def window(self, windowDuration: float, slideDuration: float | None = None) -> DStream[Any]:
        """Every `slideDuration` seconds, all elements of the last `windowDuration` seconds."""
        length = self._milliseconds("windowDuration", windowDuration)
        slide = self._slide if slideDuration is None else self._milliseconds("slideDuration", slideDuration)

        def compute(time: int) -> RDD[Any]:
            return self._ssc.sparkContext.union(self._between(time - length + self._slide, time))

        windowed: DStream[Any] = DStream(self._ssc, slide, compute)
        self._kept_for, self._is_eager = max(self._kept_for, length), True
        self._level = self._level or StorageLevel.MEMORY_ONLY
        return windowed

    def _between(self, first: int, last: int) -> list[RDD[Any]]:
        return [rdd for time, rdd in sorted(self._rdds.copy().items()) if first <= time <= last]

    def slice(self, begin: datetime.datetime | float, end: datetime.datetime | float) -> list[RDD[Any]]:
        """The RDDs between two moments that `remember` or a window has kept."""
        seconds = [each.timestamp() if isinstance(each, datetime.datetime) else each for each in (begin, end)]
        return self._between(round(seconds[0] * 1000), round(seconds[1] * 1000))

    def reduceByWindow(
        self, reduceFunc: Function, invReduceFunc: Function | None, windowDuration: float, slideDuration: float
    ) -> DStream[Any]:
        """The inverse is not needed, since each batch's own result is kept."""
        return self.reduce(reduceFunc).window(windowDuration, slideDuration).reduce(reduceFunc)

    def countByWindow(self, windowDuration: float, slideDuration: float) -> DStream[int]:
        return self.count().reduceByWindow(operator.add, None, windowDuration, slideDuration)

    def countByValueAndWindow(
        self, windowDuration: float, slideDuration: float, numPartitions: int | None = None
    ) -> DStream[Any]:
        return self.countByValue().reduceByKeyAndWindow(
            operator.add, None, windowDuration, slideDuration, numPartitions
        )

    def groupByKeyAndWindow(
        self, windowDuration: float, slideDuration: float, numPartitions: int | None = None
    ) -> DStream[Any]:
        return self.window(windowDuration, slideDuration).groupByKey(numPartitions)

    def reduceByKeyAndWindow(
        self,
        func: Function,
        invFunc: Function | None,
        windowDuration: float,
        slideDuration: float | None = None,
        numPartitions: int | None = None,
        filterFunc: Function | None = None,
    ) -> DStream[Any]:
        """The inverse is not needed, so a key goes when its last value leaves the window."""
        windows = self.reduceByKey(func, numPartitions).window(windowDuration, slideDuration)
        reduced = windows.reduceByKey(func, numPartitions)
        return reduced.filter(filterFunc) if invFunc and filterFunc else reduced

    def updateStateByKey(
        self, updateFunc: Function, numPartitions: int | None = None, initialRDD: Any = None
    ) -> DStream[Any]:
        """At each tick, `updateFunc(new_values, state)` gives each key's next state, or None to drop the key."""
        state = RunningState(self._ssc, updateFunc, numPartitions, initialRDD)
        return DStream(self._ssc, self._slide, lambda time: state.advance(self._at(time)), is_eager=True)

    def foreachRDD(self, func: Function) -> None:
        """`func` takes an RDD, or the time and an RDD, and runs in the driver at each tick."""
        self._ssc._add_output(self, with_time(func, 1))

    def pprint(self, num: int = 10) -> None:
        self.foreachRDD(partial(_print_first, count=num))

    def saveAsTextFiles(self, prefix: str, suffix: str | None = None) -> None:
        """Writes each batch to the folder `prefix-MILLISECONDS.suffix`."""
        ending = f".{suffix}" if suffix else ""
        self._ssc._add_output(self, lambda time, rdd: rdd.saveAsTextFile(f"{prefix}-{time}{ending}"))


def _print_first(time: datetime.datetime, rdd: RDD[Any], *, count: int) -> None:
    first, rule = rdd.take(count + 1), "-" * 43
    print(rule, f"Time: {time}", rule, *first[:count], *["..."] * (len(first) > count), "", sep="\n", flush=True)
