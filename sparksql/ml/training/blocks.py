"""Rows as cached NumPy blocks, and the passes over them."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import plain
from sparksql.core.rdd import BaseRDD, CachedRDD
from sparksql.core.remote import portable
from sparksql.errors import error
from sparksql.execution.slicing import sliced
from sparksql.ml.batches import Rows, VectorBatch, densified, doubles, finite_rows, stacked, stored
from sparksql.ml.columns import numeric, vector_size, vectors
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.training.blas import ONE_BLAS_THREAD
from sparksql.sql import DataFrame
from sparksql.sql import functions as F

B = TypeVar("B")
T = TypeVar("T")

_BLOCK_CELLS = 400_000  # stays in the processor's cache between two products
_MOST_BLOCK_ROWS = 32_768
_MOST_CLASSES = 100_000


class _ArraysCodec:
    """For tuples of arrays, in the engine's own spill files."""

    def size(self, item: Any) -> int:
        return sum(
            part.nbytes if isinstance(part, np.ndarray) else 2 * part.data.nbytes
            for part in item
            if hasattr(part, "data")
        )

    def encode(self, item: Any) -> bytes:
        return pickle.dumps(item, pickle.HIGHEST_PROTOCOL)

    def decode(self, data: bytes) -> Any:
        return pickle.loads(data)


def added(one: Any, other: Any) -> Any:
    """Adds numbers and arrays, also inside tuples, and joins lists. The shorter of two arrays ends in zeros."""
    if type(one) is tuple:
        return tuple(map(added, one, other))
    if isinstance(one, np.ndarray) and len(one) != len(other):
        one, other = sorted((one, other), key=len)
        return np.concatenate([one + other[: len(one)], other[len(one) :]])
    return one + other


def _reduced(merge: Callable[[T, T], T], results: Iterable[T | None]) -> T | None:
    total = None
    for result in results:
        if result is not None:
            total = result if total is None else merge(total, result)
    return total


class Blocks(Generic[B]):
    """Inside a `with`, the blocks are computed once and kept under the engine's memory budget."""

    def __init__(self, dataset: DataFrame, rdd: BaseRDD[B]) -> None:
        self._dataset, self._rdd, self._runtime = dataset, rdd, dataset._session._application.runtime

    @staticmethod
    def of(dataset: DataFrame, build: Callable[[Iterator[list[pa.Array]], int], Iterable[T]]) -> Blocks[T]:
        """`build` gets the columns of each batch of a partition, and the partition's number."""
        data_types, application = [field.dataType for field in dataset.schema], dataset._session._application
        plan = application.cache.use_cached(dataset._plan)
        query = dataset._query(sliced(plan, dataset._session._settings, application.runtime.parallelism))

        def blocks(batches: Iterator[pa.RecordBatch], partition: int, task: Any) -> Iterable[T]:
            return build((list(map(plain, b.columns, data_types)) for b in batches if b.num_rows), partition)

        return Blocks(dataset, query.rdd.map_partitions("Blocks", blocks))

    def __enter__(self) -> Self:
        keep = CachedRDD if self._runtime.cluster is None else self._runtime.cluster.cached
        self._rdd = self._cached = keep(self._rdd, _ArraysCodec())
        return self

    def __exit__(self, *failure: object) -> None:
        self._cached.release()

    def flat_map(self, function: Callable[[B], Iterable[T]]) -> Blocks[T]:
        rdd = self._rdd.map_partitions("Blocks", lambda blocks, *_: (new for old in blocks for new in function(old)))
        return Blocks(self._dataset, rdd)

    def sum(self, function: Callable[[B], Any], merge: Callable[[Any, Any], Any] = added) -> Any:
        """Merges the function's results, in the order of the blocks."""
        action = portable(lambda blocks, _: _reduced(merge, map(function, blocks)))
        properties = self._dataset._session._job_properties()
        self._runtime.set_properties(properties)
        try:
            with ONE_BLAS_THREAD:
                results = self._runtime.run_job(self._rdd, action)
        finally:
            self._runtime.set_properties(dict.fromkeys(properties))
        if (total := _reduced(merge, results)) is None:
            raise error("INVALID_ML_DATA", problem="there are none, or all have the weight 0")
        return total


class Examples(NamedTuple):
    x: Rows
    y: Array
    w: Array
    place: tuple[int, int]  # the partition, and the block's number in it

    def random(self, *keys: int) -> np.random.Generator:
        """The same numbers whenever the block is computed."""
        return np.random.default_rng([key % 2**63 for key in (*keys, *self.place)])


def _finite(array: pa.Array, name: str | None) -> Array:
    if not np.isfinite(values := doubles(array)).all():
        raise error("INVALID_ML_DATA", problem=f"`{name}` holds a NULL, NaN or infinite value")
    return values


def _regrouped(parts: Iterable[tuple[Rows, Array, Array]]) -> Iterator[tuple[Rows, Array, Array]]:
    """Joins small batches and cuts large ones."""

    def joined(pending: Sequence[tuple[Rows, Array, Array]]) -> Iterator[tuple[Rows, Array, Array]]:
        x, y, w = map(stacked, zip(*pending))
        if 3 * stored(x).size > len(y) * x.shape[1]:
            x = densified(x)
        pieces = max(-(-stored(x).size // _BLOCK_CELLS), -(-len(y) // _MOST_BLOCK_ROWS))
        step = -(-len(y) // pieces)
        return ((x[at : at + step], y[at : at + step], w[at : at + step]) for at in range(0, len(y), step))

    pending, cells = [], 0
    for part in parts:
        pending.append(part)
        if (cells := cells + stored(part[0]).size + len(part[1])) >= _BLOCK_CELLS // 2:
            yield from joined(pending)
            pending, cells = [], 0
    if pending:
        yield from joined(pending)


def examples(
    dataset: DataFrame, features: str, label: str | None = None, weight: str | None = None, allows_nan: bool = False
) -> Blocks[Examples]:
    """The rows of positive weight. Without a column, labels and weights are 1."""
    given = [numeric(dataset, name) if name else F.lit(1.0) for name in (label, weight)]
    chosen, size = dataset.select(vectors(dataset, features), *given), vector_size(dataset, features)

    def parts(batches: Iterator[list[pa.Array]]) -> Iterator[tuple[Rows, Array, Array]]:
        for arrays in batches:
            x = VectorBatch(arrays[0], features, size).rows if allows_nan else finite_rows(arrays[0], features, size)
            y, w = _finite(arrays[1], label), _finite(arrays[2], weight)
            if w.min() < 0:
                raise error("INVALID_ML_DATA", problem=f"`{weight}` holds the negative weight {w.min()}")
            if w.any():
                yield (x, y, w) if w.all() else (x[w > 0], y[w > 0], w[w > 0])

    def build(batches: Iterator[list[pa.Array]], partition: int) -> Iterator[Examples]:
        return (Examples(*part, (partition, number)) for number, part in enumerate(_regrouped(parts(batches))))

    return Blocks.of(chosen, build)


def training_examples(stage: Any, dataset: DataFrame) -> Blocks[Examples]:
    values = stage._values
    return examples(dataset, values.featuresCol, vars(values).get("labelCol"), values.weightCol)


class Moments(NamedTuple):
    """Of each column. They merge without the cancellation that sums of squares suffer."""

    rows: int
    weight: float
    squared_weight: float
    mean: Array
    scatter: Array

    @staticmethod
    def of(x: Rows, w: Array) -> Moments:
        weight = w.sum()
        if isinstance(x, np.ndarray):
            offsets = x - x[0]  # so that a constant column has no scatter at all
            shift = w @ offsets / weight
            offsets -= shift
            return Moments(len(w), weight, float(w @ w), x[0] + shift, w @ np.square(offsets, out=offsets))
        each, size = np.repeat(w, np.diff(x.indptr)), x.shape[1]
        some = np.zeros(size)
        some[x.indices] = x.data
        is_constant = np.bincount(x.indices, x.data == some[x.indices], size) == len(w)
        mean = np.where(is_constant, some, w @ x / weight)
        absent = np.where(is_constant, 0, np.maximum(weight - np.bincount(x.indices, each, size), 0))
        scatter = np.bincount(x.indices, each * (x.data - mean[x.indices]) ** 2, size) + absent * mean**2
        return Moments(len(w), weight, float(w @ w), mean, scatter)

    def __add__(self, other: Any) -> Moments:
        weight, step = self.weight + other.weight, other.mean - self.mean
        scatter = self.scatter + other.scatter + step**2 * (self.weight * other.weight / weight)
        mean = self.mean + step * (other.weight / weight)
        return Moments(self.rows + other.rows, weight, self.squared_weight + other.squared_weight, mean, scatter)

    def deviation(self, of_sample: bool = True) -> Array:
        divisor = self.weight - of_sample * self.squared_weight / self.weight
        return np.sqrt(self.scatter / divisor) if self.rows > 1 else np.zeros_like(self.scatter)


def inverse(values: Array) -> Array:
    """Zero stays zero."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values != 0)


def scatter_matrix(blocks: Blocks[Examples], center: Array, label_center: float = 0) -> tuple[Array, Array]:
    """The weighted products of the centered features with each other, and with the centered label."""

    def products(block: Examples) -> tuple[Array, Array]:
        x, y, w = block.x, block.y - label_center, block.w
        if isinstance(x, np.ndarray):
            x = (x - center) * np.sqrt(w)[:, None]
            return x.T @ x, (y * np.sqrt(w)) @ x
        across = np.outer(w @ x, center)
        squares = densified(x.T @ (x * w[:, None])) - across - across.T + w.sum() * np.outer(center, center)
        return squares, (w * y) @ x - (w @ y) * center

    return blocks.sum(products)


def class_weights(block: Examples, name: str) -> Array:
    """Checks that the labels number classes."""
    if len(bad := block.y[(block.y < 0) | (block.y >= _MOST_CLASSES) | (block.y != np.floor(block.y))]):
        problem = f"`{name}` holds {bad[0]}, but classes are whole numbers from 0 to {_MOST_CLASSES - 1}"
        raise error("INVALID_ML_DATA", problem=problem)
    return np.bincount(block.y.astype(np.intp), block.w)
