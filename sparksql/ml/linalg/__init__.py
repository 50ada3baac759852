"""Local vectors and matrices, and the column types that hold them."""

from sparksql.ml.linalg.matrices import DenseMatrix, Matrices, Matrix, MatrixUDT, SparseMatrix
from sparksql.ml.linalg.vectors import DenseVector, SparseVector, Vector, Vectors, VectorUDT

__all__ = [
    "DenseMatrix",
    "DenseVector",
    "Matrices",
    "Matrix",
    "MatrixUDT",
    "SparseMatrix",
    "SparseVector",
    "Vector",
    "VectorUDT",
    "Vectors",
]
