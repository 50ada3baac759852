"""Dense and sparse matrices of doubles. They are stored by column, or by row if `isTransposed`."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparksql.catalyst import types as t
from sparksql.errors import error
from sparksql.ml.linalg.vectors import DENSE, SPARSE, Array, listed

_SHOWN = 16


class MatrixUDT(t.UserDefinedType):
    @classmethod
    def sqlType(cls) -> t.StructType:
        return t.StructType(
            [
                t.StructField("type", t.BYTE, False),
                *[t.StructField(name, t.INT, False) for name in ("numRows", "numCols")],
                *[t.StructField(name, t.ArrayType(t.INT, False)) for name in ("colPtrs", "rowIndices")],
                t.StructField("values", t.ArrayType(t.DOUBLE, False)),
                t.StructField("isTransposed", t.BOOLEAN, False),
            ]
        )

    @classmethod
    def module(cls) -> str:
        return "pyspark.ml.linalg"

    @classmethod
    def scalaUDT(cls) -> str:
        return "org.apache.spark.ml.linalg.MatrixUDT"

    def serialize(self, obj: Matrix) -> tuple[Any, ...]:
        rest = obj.values.tolist(), bool(obj.isTransposed)
        if isinstance(obj, SparseMatrix):
            return SPARSE, obj.numRows, obj.numCols, obj.colPtrs.tolist(), obj.rowIndices.tolist(), *rest
        return DENSE, obj.numRows, obj.numCols, None, None, *rest

    def deserialize(self, datum: Any) -> Matrix:
        return DenseMatrix(*datum[1:3], *datum[5:]) if datum[0] == DENSE else SparseMatrix(*datum[1:])

    def simpleString(self) -> str:
        return "matrix"


def _abridged(values: Array) -> str:
    half = _SHOWN // 2
    return (
        f"[{listed(values)}]" if len(values) <= _SHOWN else f"[{listed(values[:half])}, ..., {listed(values[-half:])}]"
    )


class Matrix:
    __UDT__ = MatrixUDT()

    def __init__(self, numRows: int, numCols: int, values: Any, isTransposed: bool = False) -> None:
        self.numRows, self.numCols, self.isTransposed = numRows, numCols, isTransposed
        self.values: Array = np.asarray(values, np.float64)

    def toArray(self) -> Array:
        raise NotImplementedError

    def toDense(self) -> DenseMatrix:
        return DenseMatrix(self.numRows, self.numCols, self.toArray().ravel("F"))

    def toSparse(self) -> SparseMatrix:
        by_column = self.toArray().T
        columns, rows = np.nonzero(by_column)
        starts = np.searchsorted(columns, np.arange(self.numCols + 1))
        return SparseMatrix(self.numRows, self.numCols, starts, rows, by_column[columns, rows])

    def __getitem__(self, indices: tuple[int, int]) -> np.float64:
        return self.toArray()[indices]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Matrix) and np.array_equal(self.toArray(), other.toArray())


class DenseMatrix(Matrix):
    def __init__(self, numRows: int, numCols: int, values: Any, isTransposed: bool = False) -> None:
        super().__init__(numRows, numCols, values, isTransposed)
        if self.values.shape != (numRows * numCols,):
            raise error("VECTOR_SIZES_DIFFER", one=numRows * numCols, other=len(self.values))

    def toArray(self) -> Array:
        return self.values.reshape((self.numRows, self.numCols), order="C" if self.isTransposed else "F")

    def __str__(self) -> str:
        return "DenseMatrix" + repr(self.toArray()).removeprefix("array").replace("\n", "\n      ")

    def __repr__(self) -> str:
        return f"DenseMatrix({self.numRows}, {self.numCols}, {_abridged(self.values)}, {self.isTransposed})"


class SparseMatrix(Matrix):
    def __init__(
        self, numRows: int, numCols: int, colPtrs: Any, rowIndices: Any, values: Any, isTransposed: bool = False
    ) -> None:
        super().__init__(numRows, numCols, values, isTransposed)
        self.colPtrs, self.rowIndices = np.asarray(colPtrs, np.int32), np.asarray(rowIndices, np.int32)
        lines = numRows if isTransposed else numCols
        if len(self.colPtrs) != lines + 1 or len(self.rowIndices) != len(self.values):
            raise error("INVALID_VECTOR", problem=f"it needs {lines + 1} pointers, and an index for each value")

    def _places(self) -> tuple[Array, Array]:
        lines = np.repeat(np.arange(len(self.colPtrs) - 1), np.diff(self.colPtrs))
        return (lines, self.rowIndices) if self.isTransposed else (self.rowIndices, lines)

    def toArray(self) -> Array:
        array = np.zeros((self.numRows, self.numCols), order="F")
        array[self._places()] = self.values
        return array

    def __str__(self) -> str:
        title = f"{self.numRows} X {self.numCols} {'CSR' if self.isTransposed else 'CSC'}Matrix"
        entries = zip(*self._places(), self.values[:_SHOWN].tolist())
        lines = [f"({row},{column}) {round(value, 4)}" for row, column, value in entries]
        return "\n".join([title, *lines, *["..", ".."] * (len(self.values) > _SHOWN)])

    def __repr__(self) -> str:
        parts = ", ".join(map(_abridged, (self.colPtrs, self.rowIndices, self.values)))
        return f"SparseMatrix({self.numRows}, {self.numCols}, {parts}, {self.isTransposed})"


class Matrices:
    dense = DenseMatrix
    sparse = SparseMatrix


def by_rows(array: Array) -> DenseMatrix:
    """A model's matrix. In PySpark its flag prints as 1."""
    is_transposed: Any = 1
    return DenseMatrix(array.shape[0], array.shape[1], array.ravel(), is_transposed)
