"""Finds the elements of vectors that are categories."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.columnar.arrays import from_numpy
from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.base import Estimator, Model
from sparksql.ml.batches import VECTOR, VectorBatch, row_numbers, sparse
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import at_least, param
from sparksql.ml.param.shared import HasHandleInvalid, OneToOne
from sparksql.ml.training.blocks import Examples, examples
from sparksql.sql import DataFrame
from sparksql.sql.types import BooleanType


def _pairs(elements: Array, values: Array) -> Array:
    """As complex numbers, which NumPy sorts and searches by the element first."""
    pairs = elements.astype(complex)
    pairs.imag = values
    return pairs


class _IndexerParams(OneToOne, HasHandleInvalid):
    maxCategories = param(int, "the most distinct values of an element that is a category", 20, at_least(2))


class VectorIndexerModel(Model, _IndexerParams):
    numFeatures: int
    categoryMaps: dict[int, dict[float, int]]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, size, handling, maps = self.getInputCol(), self.numFeatures, self.getHandleInvalid(), self.categoryMaps
        entries = sorted((at, value, index) for at, found in maps.items() for value, index in found.items())
        elements, categories, indices = np.array([*entries, (size, 0, 0)]).T
        known, counts = _pairs(elements, categories), np.bincount(elements.astype(np.intp))[:size]

        def looked_up(array: pa.Array) -> tuple[VectorBatch, Array, Array]:
            """The batch, its new values, and which rows have only known categories."""
            batch = VectorBatch(array, name, size)
            pairs, rows = _pairs(batch.columns, batch.values), row_numbers(batch.lengths)
            places = np.searchsorted(known, pairs).clip(max=len(known) - 1)
            is_category, is_known = counts[batch.columns] > 0, known[places] == pairs
            values = np.where(is_category, np.where(is_known, indices[places], counts[batch.columns]), batch.values)
            is_valid = np.bincount(rows, is_category & ~is_known, len(array)) == 0
            return batch, values, is_valid

        def index(array: pa.Array) -> pa.Array:
            batch, values, is_valid = looked_up(array)
            if handling == "error" and not is_valid.all():
                problem = f"`{name}` holds an unknown category. Set handleInvalid to 'skip' or 'keep'"
                raise error("INVALID_ML_DATA", problem=problem)
            return batch.with_values(values)

        column = columns.vectors(dataset, name)
        if handling == "skip":
            dataset = dataset.where(
                columns.applied(lambda array: from_numpy(looked_up(array)[2]), BooleanType(), column)
            )
        slots: list[tuple[str, dict[str, Any]]] = [
            ("nominal", {"idx": at, "vals": [*map(str, found), *["__unknown"] * (handling == "keep")]})
            for at, found in maps.items()
        ]
        return columns.appended(
            dataset, self.getOutputCol(), columns.applied(index, VECTOR, column), columns.grouped(slots, size)
        )


class VectorIndexer(Estimator[VectorIndexerModel], _IndexerParams):
    """Categories are numbered in ascending order, but zero stays zero, which keeps vectors sparse."""

    def _fit(self, dataset: DataFrame) -> VectorIndexerModel:
        most, size = self.getMaxCategories(), columns.vector_size(dataset, self.getInputCol())

        def first_few(*parts: Array) -> Array:
            pairs = np.unique(np.concatenate(parts))
            return pairs[np.arange(len(pairs)) - np.searchsorted(pairs.real, pairs.real) <= most]

        def distinct(block: Examples) -> Array:
            x = sparse.csr_array(block.x)
            with_zero = np.flatnonzero(np.bincount(x.indices, minlength=size) < len(block.w))
            return first_few(_pairs(x.indices, x.data), with_zero)

        pairs = examples(dataset, self.getInputCol()).sum(distinct, first_few)
        each = np.split(pairs.imag, np.searchsorted(pairs.real, np.arange(1, size)))
        maps = {
            at: {value: index for index, value in enumerate(sorted(values.tolist(), key=bool))}
            for at, values in enumerate(each)
            if len(values) <= most
        }
        return self._model(VectorIndexerModel, numFeatures=size, categoryMaps=maps)
