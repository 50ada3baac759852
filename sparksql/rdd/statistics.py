"""Summaries of RDDs of numbers."""

from __future__ import annotations

import bisect
import copy
import functools
import itertools
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, TypeVar

from sparksql.errors import error
from sparksql.rdd import arguments
from sparksql.rdd.actions import Actions

T = TypeVar("T", covariant=True)


class StatCounter:
    """Count, mean, spread and extremes of numbers, or of NumPy arrays element by element."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        self.m2: Any = 0.0  # the sum of squared distances from the mean
        self.maxValue: Any = -math.inf
        self.minValue: Any = math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: Any) -> Self:
        distance = value - self.mu
        self.n += 1
        self.mu = self.mu + distance / self.n
        self.m2 = self.m2 + distance * (value - self.mu)
        self._widen(value, value)
        return self

    def mergeStats(self, other: StatCounter) -> Self:
        if other.n:
            distance, total = other.mu - self.mu, self.n + other.n
            self.m2 = self.m2 + other.m2 + (distance * distance * self.n * other.n / total if self.n else 0)
            self.mu = (self.mu * self.n + other.mu * other.n) / total if self.n else other.mu
            self.n = total
            self._widen(other.minValue, other.maxValue)
        return self

    def _widen(self, low: Any, high: Any) -> None:
        if getattr(low, "ndim", 0):
            numpy = sys.modules["numpy"]
            self.minValue, self.maxValue = numpy.minimum(self.minValue, low), numpy.maximum(self.maxValue, high)
            return
        if low < self.minValue or low != low:
            self.minValue = float(low)
        if high > self.maxValue or high != high:
            self.maxValue = float(high)

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu

    def sum(self) -> Any:
        return self.n * self.mu

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> Any:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return _root(self.variance())

    def sampleStdev(self) -> Any:
        return _root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """As in PySpark, the spread is that of a sample unless `sample` is true."""
        variance = self.variance() if sample else self.sampleVariance()
        names = ("count", "mean", "sum", "min", "max")
        return {name: getattr(self, name)() for name in names} | {"stdev": _root(variance), "variance": variance}

    def __repr__(self) -> str:
        return f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()}, max: {self.maxValue}, min: {self.minValue})"


def _root(value: Any) -> Any:
    return math.sqrt(value) if isinstance(value, float) else value**0.5


class BoundedFloat(float):
    """An estimate with the bounds that it lies within."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> Self:
        estimate = super().__new__(cls, mean)
        estimate.confidence, estimate.low, estimate.high = confidence, low, high
        return estimate


class StatisticalMethods(Actions[T]):
    """The methods named `Approx` give the exact answer, however long that takes."""

    def stats(self) -> StatCounter:
        return functools.reduce(StatCounter.mergeStats, self._each_partition("stats", StatCounter), StatCounter())

    def mean(self) -> Any:
        return self.stats().mean()

    def variance(self) -> Any:
        return self.stats().variance()

    def stdev(self) -> Any:
        return self.stats().stdev()

    def sampleVariance(self) -> Any:
        return self.stats().sampleVariance()

    def sampleStdev(self) -> Any:
        return self.stats().sampleStdev()

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        total = float(self.sum())
        return BoundedFloat(total, 1.0, total, total)

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        mean = self.mean()
        return BoundedFloat(mean, 1.0, mean, mean)

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        return self.distinct().count()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """The buckets' edges and counts. A bucket holds its lower edge, and the last its upper edge too.

        A number asks for that many even buckets from the least record to the greatest. None and NaN are left out.
        """
        present: StatisticalMethods[Any] = self.filter(lambda value: value is not None and value == value)
        if isinstance(buckets, int):
            edges = present._even_edges(arguments.count("buckets", buckets))
        elif not isinstance(buckets, list | tuple):
            raise error("NOT_EXPECTED_TYPE", name="buckets", expected="int or list", actual=type(buckets).__name__)
        elif len(buckets) < 2 or None in buckets or not all(low < high for low, high in itertools.pairwise(buckets)):
            raise error("VALUE_NOT_ALLOWED", name="buckets", value=buckets, allowed="two or more rising edges")
        else:
            edges = buckets
        last = len(edges) - 1

        def count(values: Iterator[Any]) -> Counter[int]:
            return Counter(bisect.bisect_right(edges, v, hi=last) for v in values if edges[0] <= v <= edges[last])

        total = sum(present._each_partition("histogram", count), Counter[int]())
        return edges, [total[bucket + 1] for bucket in range(last)]

    def _even_edges(self, count: int) -> Sequence[Any]:
        def extremes(values: Iterator[Any]) -> list[Any]:
            found = list(itertools.islice(values, 1))
            while batch := list(itertools.islice(values, 4096)):
                found = [min(found + batch), max(found + batch)]
            return found

        found = list(itertools.chain.from_iterable(self._each_partition("histogram", extremes)))
        if not found:
            raise error("EMPTY_RDD", method="histogram")
        low, high = min(found), max(found)
        if low == high or count == 1:
            return [low, high]
        width = (high - low) / count
        if math.isinf(width):
            raise error("VALUE_NOT_ALLOWED", name="buckets", value=count, allowed="edges, for infinite values")
        width = int(width) if int(width) * count == high - low else width
        return [low + width * bucket for bucket in range(count)] + [high]
