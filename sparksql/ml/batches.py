"""A batch of a vector column, as NumPy and SciPy see it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import arrow_type, from_numpy, numpy_view
from sparksql.errors import error
from sparksql.functions.vectors import offsets_of, pick
from sparksql.lazy import cached_property
from sparksql.ml.linalg import SparseVector, VectorUDT
from sparksql.ml.linalg.vectors import DENSE, SPARSE, Array, as_vector

try:
    import threadpoolctl as threadpoolctl  # type: ignore[import-untyped]
    from scipy import sparse as sparse
except ImportError:
    raise error("PACKAGE_NOT_INSTALLED", what="sparksql.ml", extra="ml") from None

Rows: TypeAlias = Any  # a two-dimensional NumPy array, or SciPy's CSR array

VECTOR = VectorUDT()
VECTOR_FORM = arrow_type(VECTOR)
_FIELDS = list(VECTOR_FORM)
_MOST_DENSE_CELLS = 1 << 29


def doubles(array: pa.Array) -> Array:
    """NULL becomes NaN."""
    values = numpy_view(array, np.float64)
    return array.to_numpy(zero_copy_only=False) if array.null_count else values


def lengths_of(lists: pa.Array) -> Array:
    lengths = np.diff(numpy_view(lists.offsets, np.int32)) if len(lists) else np.zeros(0, np.int32)
    return lengths * lists.is_valid().to_numpy(zero_copy_only=False) if lists.null_count else lengths


def row_numbers(lengths: Array) -> Array:
    """The row of each element."""
    return np.repeat(np.arange(len(lengths)), lengths)


def lists_of(offsets: Array, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(from_numpy(offsets).cast(pa.int32()), values)


def sizes_of(vectors: pa.Array) -> Array:
    is_dense = numpy_view(vectors.field(0), np.int8) == DENSE
    return np.where(is_dense, lengths_of(vectors.field(3)), numpy_view(vectors.field(1), np.int32))


class VectorBatch:
    """Vectors of one size, none of them NULL. An array of doubles counts as a dense vector."""

    def __init__(self, array: pa.Array, name: str, size: int | None = None) -> None:
        if array.null_count:
            raise error("INVALID_ML_DATA", problem=f"`{name}` holds a NULL")
        self._array = array = array if pa.types.is_struct(array.type) else dense_of(array)
        self.is_dense: Array = numpy_view(array.field(0), np.int8) == DENSE
        self.lengths, self.values = lengths_of(array.field(3)), doubles(array.field(3).flatten())
        sizes = sizes_of(array)
        self.size = int(sizes[0] if len(sizes) else 0) if size is None else size
        if len(wrong := sizes[sizes != self.size]):
            raise error("INVALID_ML_DATA", problem=f"`{name}` holds a vector of size {wrong[0]}, not {self.size}")

    @cached_property
    def columns(self) -> Array:
        """The index of each of `values`."""
        columns = np.empty(len(self.values), np.int32)
        of_dense = np.repeat(self.is_dense, self.lengths)
        columns[~of_dense] = numpy_view(self._array.field(2).flatten(), np.int32)
        if self.is_dense.any():
            columns[of_dense] = np.tile(np.arange(self.size), np.count_nonzero(self.is_dense))
        return columns

    @property
    def rows(self) -> Rows:
        shape = len(self.lengths), self.size
        if self.is_dense.all():
            return self.values.reshape(shape)
        return sparse.csr_array((self.values, self.columns, offsets_of(self.lengths)), shape)

    def with_values(self, values: Array) -> pa.Array:
        """Each vector keeps its form and its indices."""
        lists = lists_of(offsets_of(self.lengths), from_numpy(values))
        return pa.StructArray.from_arrays([*map(self._array.field, range(3)), lists], fields=_FIELDS)


def finite_rows(array: pa.Array, name: str, size: int | None = None) -> Rows:
    batch = VectorBatch(array, name, size)
    if not np.isfinite(batch.values).all():
        raise error("INVALID_ML_DATA", problem=f"`{name}` holds a NULL, NaN or infinite feature")
    return batch.rows


def one_row(value: Any, size: int) -> Rows:
    vector = as_vector(value)
    rows = vector.toArray()[None]
    return finite_rows(
        vector_array(sparse.csr_array(rows) if isinstance(vector, SparseVector) else rows), "value", size
    )


def densified(rows: Rows) -> Array:
    if isinstance(rows, np.ndarray):
        return rows
    check_dense_size(rows.shape[0] * rows.shape[1])
    return rows.toarray()


def check_dense_size(cells: int) -> None:
    if cells > _MOST_DENSE_CELLS:
        problem = f"one batch of them would take {cells:,} numbers when dense, and the limit is {_MOST_DENSE_CELLS:,}"
        raise error("INVALID_ML_DATA", problem=problem)


def stored(rows: Rows) -> Array:
    """All values but the zeros that a sparse matrix leaves out."""
    return rows if isinstance(rows, np.ndarray) else rows.data


def stacked(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    is_dense = all(isinstance(part, np.ndarray) for part in parts)
    return np.concatenate(parts) if is_dense else sparse.vstack(list(map(sparse.csr_array, parts)), "csr")


def squared_norms(rows: Rows) -> Array:
    return np.einsum("ij,ij->i", rows, rows) if isinstance(rows, np.ndarray) else (rows * rows).sum(axis=1)


def sums_by(groups: Array, count: int, weights: Array, rows: Rows) -> Array:
    """The weighted sum of the rows in each group."""
    return densified(sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (count, len(groups))) @ rows)


def dense_of(lists: pa.Array) -> pa.Array:
    count = len(lists)
    parts = [from_numpy(np.full(count, DENSE, np.int8)), *[pa.nulls(count, field.type) for field in _FIELDS[1:3]]]
    return pa.StructArray.from_arrays(
        [*parts, lists], fields=_FIELDS, mask=lists.is_null() if lists.null_count else None
    )


def vector_array(rows: Rows, is_dense: Array | None = None) -> pa.Array:
    """A column of the rows. Without `is_dense`, they have the form of the matrix."""
    count, size = rows.shape
    if is_dense is not None and is_dense.any() and not is_dense.all():
        both = [vector_array(densified(rows[is_dense])), vector_array(sparse.csr_array(rows[~is_dense]))]
        places = np.where(is_dense, np.cumsum(is_dense), np.count_nonzero(is_dense) + np.cumsum(~is_dense))
        return pick(pa.concat_arrays(both), places - 1)
    if isinstance(rows, np.ndarray) if is_dense is None else is_dense.all():
        return dense_of(
            lists_of(np.arange(count + 1) * size, from_numpy(densified(rows).ravel().astype(float, copy=False)))
        )
    rows = sparse.csr_array(rows)
    rows = rows if rows.has_sorted_indices else rows.sorted_indices()
    heads = [from_numpy(np.full(count, SPARSE, np.int8)), from_numpy(np.full(count, size, np.int32))]
    lists = [
        lists_of(rows.indptr, from_numpy(part)) for part in (rows.indices.astype(np.int32), rows.data.astype(float))
    ]
    return pa.StructArray.from_arrays([*heads, *lists], fields=_FIELDS)
