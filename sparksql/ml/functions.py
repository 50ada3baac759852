"""Between vectors and arrays."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy, numpy_view
from sparksql.errors import error
from sparksql.functions.vectors import offsets_of
from sparksql.ml.batches import (
    VECTOR,
    VECTOR_FORM,
    check_dense_size,
    dense_of,
    doubles,
    lengths_of,
    lists_of,
    row_numbers,
    sizes_of,
)
from sparksql.ml.columns import applied
from sparksql.ml.linalg.vectors import DENSE
from sparksql.sql import Column
from sparksql.sql import functions as F


def _column(col: Column | str) -> Column:
    return F.col(col) if isinstance(col, str) else col


def _as_lists(array: pa.Array) -> pa.Array:
    if array.type != VECTOR_FORM:
        raise error("INVALID_ML_DATA", problem=f"vector_to_array takes vectors, not {array.type}")
    if array.null_count:
        raise error("INVALID_ML_DATA", problem="vector_to_array met a NULL")
    is_dense, lengths = numpy_view(array.field(0), np.int8) == DENSE, lengths_of(array.field(3))
    if is_dense.all():
        return array.field(3)
    offsets, rows = offsets_of(sizes_of(array)), row_numbers(lengths)
    places = np.arange(len(rows)) - offsets_of(lengths)[rows]
    places[~is_dense[rows]] = numpy_view(array.field(2).flatten(), np.int32)
    check_dense_size(offsets[-1])
    values = np.zeros(offsets[-1])
    values[offsets[rows] + places] = doubles(array.field(3).flatten())
    return lists_of(offsets, from_numpy(values))


def vector_to_array(col: Column | str, dtype: str = "float64") -> Column:
    if dtype not in ("float64", "float32"):
        raise error("INVALID_ML_PARAM", name="dtype", problem=f"must be 'float64' or 'float32', not {dtype!r}")
    arrays = applied(_as_lists, t.ArrayType(t.DOUBLE, False), _column(col), nullable=False)
    return arrays if dtype == "float64" else arrays.cast(t.ArrayType(t.FLOAT, False))


def _as_vectors(lists: pa.Array) -> pa.Array:
    if lists.flatten().null_count:
        raise error("INVALID_ML_DATA", problem="array_to_vector met a NULL element")
    return dense_of(lists)


def array_to_vector(col: Column | str) -> Column:
    return applied(_as_vectors, VECTOR, _column(col).cast("array<double>"))
