"""Stages that put vectors together and take them apart."""

from __future__ import annotations

import uuid
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.base import Transformer
from sparksql.ml.batches import VECTOR, Rows, VectorBatch, densified, doubles, sizes_of, sparse, vector_array
from sparksql.ml.linalg.vectors import is_better_sparse
from sparksql.ml.param import Rule, at_least, choice, param
from sparksql.ml.param.shared import HasHandleInvalid, HasInputCol, HasInputCols, HasOutputCol, OneToOne
from sparksql.sql import DataFrame
from sparksql.sql import functions as F

_MOST_NAMED = 10_000  # the elements of a longer vector go unnamed, which keeps the metadata small


def _part(array: pa.Array, name: str, size: int, keeps_invalid: bool) -> Rows:
    """NULL becomes NaN."""
    if not pa.types.is_struct(array.type):
        rows = doubles(array)[:, None]
        if not keeps_invalid and np.isnan(rows).any():
            problem = f"`{name}` holds a NULL or NaN. Fill it, or set handleInvalid to 'skip' or 'keep'"
            raise error("INVALID_ML_DATA", problem=problem)
    elif array.null_count and keeps_invalid:
        rows = np.full((len(array), size), np.nan)
        rows[array.is_valid().to_numpy(zero_copy_only=False)] = densified(
            VectorBatch(array.drop_null(), name, size).rows
        )
    else:
        rows = VectorBatch(array, name, size).rows
    return rows


def _side_by_side(parts: list[Rows]) -> pa.Array:
    if all(isinstance(part, np.ndarray) for part in parts):
        rows = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)))
        for start in range(0, len(rows), 2048):  # a stretch that stays in the processor's cache
            np.concatenate([part[start : start + 2048] for part in parts], axis=1, out=rows[start : start + 2048])
        nonzeros = np.full(len(rows), rows.shape[1]) if rows.all() else np.count_nonzero(rows, axis=1)
    else:
        rows = sparse.hstack(list(map(sparse.csr_array, parts)), "csr").copy()
        rows.eliminate_zeros()
        nonzeros = np.diff(rows.indptr)
    return vector_array(rows, ~is_better_sparse(nonzeros, rows.shape[1]))


class VectorAssembler(Transformer, HasInputCols, HasOutputCol, HasHandleInvalid):
    """Joins numbers, booleans and vectors into one vector, in whichever form is smaller."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        names, handling = self.getInputCols(), self.getHandleInvalid()
        if not names:
            raise error("INVALID_ML_PARAM", name="inputCols", problem="must name a column")
        fields = dataset.select([columns.column_named(dataset, name) for name in names]).schema
        inputs, sizes, slots = [], list[int](), list[tuple[str, dict[str, Any]]]()
        for name, field in zip(names, fields):
            start, column = sum(sizes), columns.column_named(dataset, name)
            if field.dataType == VECTOR:
                sizes.append(columns.vector_size(dataset, name))
                unnamed = range(sizes[-1] if sizes[-1] <= _MOST_NAMED else 0)
                for kind, slot in columns.slots_of(dataset, name) or [("numeric", {"idx": at}) for at in unnamed]:
                    slots.append(
                        (kind, slot | {"idx": start + slot["idx"], "name": f"{name}_{slot.get('name', slot['idx'])}"})
                    )
                inputs.append(column)
            else:
                sizes.append(1)
                slot = dict(field.metadata.get("ml_attr", {}), idx=start, name=name)
                slots.append((slot.pop("type", "numeric"), slot))
                is_number = isinstance(field.dataType, t.NumericType | t.BooleanType)
                inputs.append(column.cast("double") if is_number else columns.numeric(dataset, name))
        if handling == "skip":
            dataset = dataset.dropna(subset=names)

        def assemble(*arrays: pa.Array) -> pa.Array:
            return _side_by_side([_part(*each, handling != "error") for each in zip(arrays, names, sizes)])

        assembled = columns.applied(assemble, VECTOR, *inputs)
        return columns.appended(dataset, self.getOutputCol(), assembled, columns.grouped(slots, sum(sizes)))


class VectorSlicer(Transformer, OneToOne):
    indices = param(list[int], "the elements to keep", [], Rule("at least 0", lambda all: min(all, default=0) >= 0))
    names = param(list[str], "further elements to keep, by name", [])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name = self.getInputCol()
        named = {slot.get("name"): slot["idx"] for _, slot in columns.slots_of(dataset, name)}
        if unknown := [each for each in self.getNames() if each not in named]:
            raise error("INVALID_ML_PARAM", name="names", problem=f"holds {unknown[0]!r}, which `{name}` lacks")
        return sliced_vectors(
            dataset, name, self.getOutputCol(), [*self.getIndices(), *[named[each] for each in self.getNames()]]
        )


def sliced_vectors(dataset: DataFrame, name: str, output: str, chosen: list[int]) -> DataFrame:
    def select(array: pa.Array) -> pa.Array:
        if (batch := VectorBatch(array, name)).size <= max(chosen, default=-1) and len(array):
            raise error("INVALID_ML_DATA", problem=f"the vectors of `{name}` have no element {max(chosen)}")
        return vector_array(batch.rows[:, chosen], batch.is_dense) if len(array) else array

    places = {old: new for new, old in enumerate(chosen)}
    slots = [(kind, s | {"idx": places[s["idx"]]}) for kind, s in columns.slots_of(dataset, name) if s["idx"] in places]
    column = columns.applied(select, VECTOR, columns.vectors(dataset, name))
    return columns.appended(dataset, output, column, columns.grouped(slots, len(chosen)))


class VectorSizeHint(Transformer, HasInputCol):
    """Notes the size of a column's vectors, so that later stages need not look at a row."""

    size = param(int, "the size of the vectors", rule=at_least(1))
    handleInvalid = choice("what becomes of a NULL, or of a vector of another size", "error skip optimistic")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, size = self.getInputCol(), self.getSize()
        column = columns.typed(dataset, name, "vectors", lambda found: found == VECTOR)

        def checked(array: pa.Array) -> pa.Array:
            VectorBatch(array, name, size)
            return array

        if self.getHandleInvalid() == "skip":
            fits = columns.applied(lambda array: from_numpy(sizes_of(array) == size), t.BOOLEAN, column)
            dataset = dataset.where(column.isNotNull() & fits)
        elif self.getHandleInvalid() == "error":
            column = columns.applied(checked, VECTOR, column)
        attributes = columns.attributes_of(dataset, name) | {"num_attrs": size}
        return dataset.withColumn(name, column).withMetadata(name, {"ml_attr": attributes})


class SQLTransformer(Transformer):
    statement = param(str, "a query, in which __THIS__ stands for the input")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        # Dropping a view uncaches its rows, so the view gets a plan of its own.
        dataset.where(F.lit(True)).createTempView(view := f"input_{uuid.uuid4().hex}")
        try:
            return dataset.sparkSession.sql(self.getStatement().replace("__THIS__", view))
        finally:
            dataset.sparkSession.catalog.dropTempView(view)
