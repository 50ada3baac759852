"""Dense and sparse vectors of doubles."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from sparksql.catalyst import types as t
from sparksql.errors import PySparkAssertionError, PySparkTypeError, error

Array: TypeAlias = npt.NDArray[Any]
SPARSE, DENSE = 0, 1


class VectorUDT(t.UserDefinedType):
    """Stored as Spark stores it, so that each reads the other's Parquet files."""

    @classmethod
    def sqlType(cls) -> t.StructType:
        return t.StructType(
            [
                t.StructField("type", t.BYTE, False),
                t.StructField("size", t.INT),
                t.StructField("indices", t.ArrayType(t.INT, False)),
                t.StructField("values", t.ArrayType(t.DOUBLE, False)),
            ]
        )

    @classmethod
    def module(cls) -> str:
        return "pyspark.ml.linalg"

    @classmethod
    def scalaUDT(cls) -> str:
        return "org.apache.spark.ml.linalg.VectorUDT"

    def serialize(self, obj: Vector) -> tuple[Any, ...]:
        if isinstance(obj, SparseVector):
            return SPARSE, obj.size, obj.indices.tolist(), obj.values.tolist()
        return DENSE, None, None, obj.toArray().tolist()

    def deserialize(self, datum: Any) -> Vector:
        return DenseVector(datum[3]) if datum[0] == DENSE else SparseVector(datum[1], datum[2], datum[3])

    def simpleString(self) -> str:
        return "vector"


def listed(values: Array) -> str:
    """The numbers as a `repr` shows them, to four decimals."""
    return ", ".join(str(round(value, 4)) for value in values.tolist())


def _printed(values: Array) -> str:
    return f"[{','.join(map(_as_in_java, values.tolist()))}]"


def _as_in_java(value: float) -> str:
    if isinstance(value, int) or value == 0 or 1e-3 <= abs(value) < 1e7:
        return str(value)
    if not np.isfinite(value):
        return str(value).replace("nan", "NaN").replace("inf", "Infinity")
    digits, _, exponent = np.format_float_scientific(value, trim="0").partition("e")
    return f"{digits}E{int(exponent)}"


def as_array(values: Any) -> Array:
    """The numbers of a vector, a sequence, or a SciPy matrix of one column."""
    if isinstance(values, Vector):
        return values.toArray()
    if hasattr(values, "tocsr"):
        return values.toarray()[:, 0] if values.shape[1:] == (1,) else values.toarray()
    return np.asarray(values, np.float64)


class Vector:
    __UDT__ = VectorUDT()
    values: Array

    def toArray(self) -> Array:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def _nonzeros(self) -> tuple[Array, Array]:
        raise NotImplementedError

    def _matching(self, other: Any) -> Array:
        if len(array := as_array(other)) != len(self):
            raise error("VECTOR_SIZES_DIFFER", one=len(self), other=len(array))
        return array

    def numNonzeros(self) -> int:
        return int(np.count_nonzero(self.values))

    def norm(self, p: Any) -> np.floating[Any]:
        return np.linalg.norm(self.values, p)

    def dot(self, other: Any) -> Any:
        return np.dot(self.toArray(), self._matching(other))

    def squared_distance(self, other: Any) -> np.float64:
        difference = self.toArray() - self._matching(other)
        return np.dot(difference, difference)

    def __iter__(self) -> Iterator[np.float64]:
        return iter(self.toArray())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.toArray(), dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vector) or len(self) != len(other):
            return False
        return all(map(np.array_equal, self._nonzeros(), other._nonzeros()))

    def __hash__(self) -> int:
        indices, values = self._nonzeros()
        return hash((len(self), indices.astype(np.int64).tobytes(), values.tobytes()))


def _arithmetic(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[..., DenseVector]:
    def method(self: DenseVector, other: Any) -> DenseVector:
        operand = other.toArray() if isinstance(other, Vector) else other
        return DenseVector(operation(operand, self.values) if reflected else operation(self.values, operand))

    return method


class DenseVector(Vector):
    """Has the arithmetic and the attributes of its NumPy array."""

    def __init__(self, ar: Iterable[float] | bytes) -> None:
        self.values = np.frombuffer(ar, np.float64) if isinstance(ar, bytes) else np.asarray(ar, np.float64)
        if self.values.ndim != 1:
            raise error("INVALID_VECTOR", problem=f"its values have the shape {self.values.shape}")

    @property
    def array(self) -> Array:
        return self.values

    def toArray(self) -> Array:
        return self.values

    def _nonzeros(self) -> tuple[Array, Array]:
        return np.flatnonzero(self.values), self.values[self.values != 0]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, item: Any) -> Any:
        return self.values[item]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "values":
            raise AttributeError(name)
        return getattr(self.values, name)

    def __str__(self) -> str:
        return _printed(self.values)

    def __repr__(self) -> str:
        return f"DenseVector([{listed(self.values)}])"

    def __neg__(self) -> DenseVector:
        return DenseVector(-self.values)

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, True)


class SparseVector(Vector):
    """Takes a dict, a list of pairs of index and value, or a list of ascending indices and one of values."""

    def __init__(self, size: int, *args: Any) -> None:
        if len(args) == 1:
            pairs = sorted(args[0].items() if isinstance(args[0], dict) else args[0])
            args = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        indices, values = args
        self.size, self.indices, self.values = int(size), np.asarray(indices, np.int32), np.asarray(values, np.float64)
        if len(self.indices) != len(self.values):
            raise error("VECTOR_SIZES_DIFFER", one=len(self.indices), other=len(self.values))
        if (self.indices[1:] <= self.indices[:-1]).any():
            raise error("INVALID_VECTOR", raises=PySparkTypeError, problem="its indices must ascend, with no repeats")
        if len(self.indices) and not 0 <= self.indices[0] <= self.indices[-1] < self.size:
            problem = f"its indices must lie from 0 to {self.size - 1}"
            raise error("INVALID_VECTOR", raises=PySparkAssertionError, problem=problem)

    def toArray(self) -> Array:
        array = np.zeros(self.size)
        array[self.indices] = self.values
        return array

    def _nonzeros(self) -> tuple[Array, Array]:
        return self.indices[self.values != 0], self.values[self.values != 0]

    def dot(self, other: Any) -> Any:
        if not isinstance(other, SparseVector) or other.size != self.size:
            return np.dot(self.values, self._matching(other)[self.indices])
        _, own, theirs = np.intersect1d(self.indices, other.indices, True, True)
        return np.dot(self.values[own], other.values[theirs])

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> np.float64:
        index = range(self.size)[operator.index(index)]
        place = np.searchsorted(self.indices, index)
        return self.values[place] if place < len(self.indices) and self.indices[place] == index else np.float64(0)

    def __str__(self) -> str:
        return f"({self.size},{_printed(self.indices)},{_printed(self.values)})"

    def __repr__(self) -> str:
        entries = ", ".join(f"{index}: {round(v, 4)}" for index, v in zip(self.indices.tolist(), self.values.tolist()))
        return f"SparseVector({self.size}, {{{entries}}})"


class Vectors:
    @staticmethod
    def dense(*elements: Any) -> DenseVector:
        """Takes the numbers, or one sequence of them."""
        return DenseVector(elements[0] if len(elements) == 1 and not np.isscalar(elements[0]) else elements)

    @staticmethod
    def sparse(size: int, *args: Any) -> SparseVector:
        return SparseVector(size, *args)

    @staticmethod
    def zeros(size: int) -> DenseVector:
        return DenseVector(np.zeros(size))

    @staticmethod
    def norm(vector: Any, p: Any) -> np.floating[Any]:
        return as_vector(vector).norm(p)

    @staticmethod
    def squared_distance(v1: Any, v2: Any) -> np.float64:
        return as_vector(v1).squared_distance(v2)


def as_vector(values: Any) -> Vector:
    return values if isinstance(values, Vector) else DenseVector(as_array(values))


def compressed(values: Array) -> Vector:
    """The form that takes less room."""
    indices = np.flatnonzero(values)
    is_sparse = is_better_sparse(len(indices), len(values))
    return SparseVector(len(values), indices, values[indices]) if is_sparse else DenseVector(values)


def is_better_sparse(nonzeros: Any, size: int) -> Any:
    return 1.5 * (nonzeros + 1) < size
