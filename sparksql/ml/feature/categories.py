"""Stages that number categories, and spread them over a vector."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.errors import error
from sparksql.functions.vectors import offsets_of, pick
from sparksql.ml import columns
from sparksql.ml.base import Estimator, Model, Transformer
from sparksql.ml.batches import VECTOR, doubles, sparse, vector_array
from sparksql.ml.param import choice, param
from sparksql.ml.param.shared import HasHandleInvalid, ManyToMany, OneToOne
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F


def _as_text(dataset: DataFrame, name: str) -> Column:
    column = columns.typed(
        dataset, name, "strings or numbers", lambda found: isinstance(found, t.StringType | t.NumericType)
    )
    if isinstance(columns.field_of(dataset, name).dataType, t.FLOATING_TYPES):
        column = F.when(~F.isnan(column), column)
    return column.cast("string")


class _IndexerParams(ManyToMany, HasHandleInvalid):
    stringOrderType = choice("which label gets 0", "frequencyDesc frequencyAsc alphabetDesc alphabetAsc")


class StringIndexerModel(Model, _IndexerParams):
    labelsArray: list[list[str]]

    @property
    def labels(self) -> list[str]:
        return self.labelsArray[0]

    @classmethod
    def from_labels(
        cls, labels: Sequence[str], inputCol: str, outputCol: str | None = None, handleInvalid: str | None = None
    ) -> Self:
        model = cls(inputCol=inputCol, handleInvalid=handleInvalid)._having(labelsArray=[list(labels)])
        return model._set(outputCol=outputCol) if outputCol else model

    @classmethod
    def from_arrays_of_labels(
        cls,
        arrayOfLabels: Sequence[Sequence[str]],
        inputCols: list[str],
        outputCols: list[str] | None = None,
        handleInvalid: str | None = None,
    ) -> Self:
        model = cls(inputCols=inputCols, outputCols=outputCols, handleInvalid=handleInvalid)
        return model._having(labelsArray=list(map(list, arrayOfLabels)))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        handling = self.getHandleInvalid()
        for (name, output), labels in zip(self._pairs(), self.labelsArray):
            if "." not in name and not dataset._columns_named(name):
                continue  # rows to predict for have no label
            text = _as_text(dataset, name)
            find = functools.partial(pc.index_in, value_set=pa.array(labels, pa.string()))
            index = columns.applied(find, t.INT, text).cast("double")
            if handling == "skip":
                dataset = dataset.where(index.isNotNull())
            advice = ", which is no known label. Set handleInvalid to 'skip' or 'keep'"
            unseen = columns.invalid(F.concat(F.lit(f"`{name}` holds "), columns.described(text), F.lit(advice)))
            index = F.coalesce(index, F.lit(float(len(labels))) if handling == "keep" else unseen)
            attributes = columns.nominal(output, [*labels, *["__unknown"] * (handling == "keep")])
            dataset = columns.appended(dataset, output, index, attributes)
        return dataset


class StringIndexer(Estimator[StringIndexerModel], _IndexerParams):
    """Numbers the distinct values. Equally frequent ones go by alphabet."""

    def _fit(self, dataset: DataFrame) -> StringIndexerModel:
        order = {
            "frequencyDesc": [F.desc("count"), F.asc("label")],
            "frequencyAsc": [F.asc("count"), F.asc("label")],
            "alphabetDesc": [F.desc("label")],
            "alphabetAsc": [F.asc("label")],
        }[self.getStringOrderType()]
        counted = (dataset.groupBy(_as_text(dataset, name).alias("label")).count() for name, _ in self._pairs())
        labels = [counts.dropna().orderBy(*order).toArrow().column(0).to_pylist() for counts in counted]
        return self._model(StringIndexerModel, labelsArray=labels)


def _indices(array: pa.Array, name: str, count: int, keeps_invalid: bool = False) -> Any:
    """Those that are kept though invalid become `count`."""
    values = doubles(array)
    is_valid = (values >= 0) & (values < count) & (values == np.floor(values))
    if array.null_count or not (keeps_invalid or is_valid.all()):
        found = "a NULL" if array.null_count else values[~is_valid][0]
        raise error("INVALID_ML_DATA", problem=f"`{name}` holds {found}, which is no index from 0 to {count - 1}")
    return np.where(is_valid, values, count).astype(np.int32)


class IndexToString(Transformer, OneToOne):
    labels = param(list[str], "the label of each index, if not that in the column's metadata")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name = self.getInputCol()
        labels = pa.array(self._values.labels or columns.attributes_of(dataset, name).get("vals") or self.getLabels())
        column = columns.applied(
            lambda array: pick(labels, _indices(array, name, len(labels))), t.STRING, columns.numeric(dataset, name)
        )
        return columns.appended(dataset, self.getOutputCol(), column)


class _EncoderParams(ManyToMany):
    handleInvalid = choice("what becomes of an unknown index", "error keep")
    dropLast = param(bool, "whether the last category is all zeros", True)


def _one_hot(name: str, count: int, size: int, keeps_invalid: bool, array: pa.Array) -> pa.Array:
    indices = _indices(array, name, count, keeps_invalid)
    is_set = indices < size
    return vector_array(
        sparse.csr_array((np.ones(is_set.sum()), indices[is_set], offsets_of(is_set)), (len(array), size))
    )


class OneHotEncoderModel(Model, _EncoderParams):
    categorySizes: list[int]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        keeps = self.getHandleInvalid() == "keep"
        for (name, output), count in zip(self._pairs(), self.categorySizes):
            size = count + keeps - self.getDropLast()
            labels = [*columns.attributes_of(dataset, name).get("vals", map(str, range(count))), "invalidValues"]
            slots = [("binary", {"idx": index, "name": label}) for index, label in enumerate(labels[:size])]
            encode = functools.partial(_one_hot, name, count, size, keeps)
            column = columns.applied(encode, VECTOR, columns.numeric(dataset, name))
            dataset = columns.appended(dataset, output, column, columns.grouped(slots, size))
        return dataset


class OneHotEncoder(Estimator[OneHotEncoderModel], _EncoderParams):
    def _fit(self, dataset: DataFrame) -> OneHotEncoderModel:
        def count(name: str) -> int:
            if (known := columns.category_count(columns.attributes_of(dataset, name))) is not None:
                return known
            value = columns.checked_number(dataset, name, 0)
            [(greatest, fraction)] = dataset.select(F.max(value), F.max(value % 1)).collect()
            if greatest is None or fraction:
                raise error("INVALID_ML_DATA", problem=f"`{name}` must hold whole numbers")
            return int(greatest) + 1

        return self._model(OneHotEncoderModel, categorySizes=[count(name) for name, _ in self._pairs()])
