"""Stages that fill and bucket columns of numbers."""

from __future__ import annotations

import functools
import itertools
import math

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.base import Estimator, Model, Transformer
from sparksql.ml.batches import VECTOR, VectorBatch, densified, doubles, sparse, vector_array
from sparksql.ml.linalg.vectors import Array, is_better_sparse
from sparksql.ml.param import Rule, at_least, choice, param
from sparksql.ml.param.shared import HasHandleInvalid, HasRelativeError, ManyToMany
from sparksql.sql import Column, DataFrame, SparkSession
from sparksql.sql import functions as F


def _ascend(splits: list[float]) -> bool:
    return len(splits) >= 3 and all(low < high for low, high in itertools.pairwise(splits))


def _buckets(name: str, splits: Array, keeps_nan: bool, array: pa.Array) -> pa.Array:
    values, valid = doubles(array), array.is_valid().to_numpy(zero_copy_only=False)
    is_nan = np.isnan(values)
    if len(outside := values[(values < splits[0]) | (values > splits[-1])]):
        raise error("INVALID_ML_DATA", problem=f"`{name}` holds {outside[0]}, which lies outside the splits")
    if not keeps_nan and (is_nan & valid).any():
        raise error("INVALID_ML_DATA", problem=f"`{name}` holds a NaN. Set handleInvalid to 'skip' or 'keep'")
    return from_numpy(np.where(is_nan, len(splits) - 1, np.searchsorted(splits[1:-1], values, "right")) * 1.0, valid)


class Bucketizer(Model, ManyToMany, HasHandleInvalid):
    """A bucket holds its lower bound, and the last also its upper one."""

    splits = param(list[float], "the buckets' bounds", rule=Rule("three or more ascending numbers", _ascend))
    splitsArray = param(
        list[list[float]],
        "the bounds for each column",
        rule=Rule("lists of three or more ascending numbers", lambda each: all(map(_ascend, each))),
    )

    def _transform(self, dataset: DataFrame) -> DataFrame:
        pairs, handling = self._pairs(), self.getHandleInvalid()
        if handling == "skip":
            dataset = dataset.dropna(subset=[name for name, _ in pairs])
        for (name, output), splits in zip(pairs, self._per_column("splits", "splitsArray")):
            find = functools.partial(_buckets, name, np.array(splits), handling == "keep")
            labels = [f"{low}, {high}".replace("inf", "Infinity") for low, high in itertools.pairwise(splits)]
            column = columns.applied(find, t.DOUBLE, columns.numeric(dataset, name))
            dataset = columns.appended(dataset, output, column, columns.nominal(output, labels, ord=True))
        return dataset


class QuantileDiscretizer(Estimator[Bucketizer], ManyToMany, HasHandleInvalid, HasRelativeError):
    numBuckets = param(int, "the most buckets", 2, at_least(2))
    numBucketsArray = param(list[int], "the most buckets for each column")

    def _fit(self, dataset: DataFrame) -> Bucketizer:
        names, found = [name for name, _ in self._pairs()], []
        counts = self._per_column("numBuckets", "numBucketsArray") if self._values.numBucketsArray else None
        for name, count in zip(names, counts or itertools.repeat(self.getNumBuckets())):
            values = dataset.select(columns.numeric(dataset, name).alias("value"))
            inner = values.approxQuantile("value", [at / count for at in range(1, count)], self.getRelativeError())
            found.append(sorted({-math.inf, *(split + 0.0 for split in inner), math.inf}))
        model = self._model(Bucketizer)
        return model._set(splitsArray=found) if self._values.inputCols else model._set(splits=found[0])


def _binary_vectors(name: str, threshold: float, array: pa.Array) -> pa.Array:
    rows = VectorBatch(array, name).rows
    above = sparse.csr_array((densified(rows) if threshold < 0 else rows) > threshold, dtype=float)
    return vector_array(above, ~is_better_sparse(np.diff(above.indptr), rows.shape[1]))


class Binarizer(Transformer, ManyToMany):
    threshold = param(float, "what a value must exceed to become 1", 0.0)
    thresholds = param(list[float], "the threshold of each column")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        given = self._per_column("threshold", "thresholds") if self._values.thresholds else None
        for (name, output), threshold in zip(self._pairs(), given or itertools.repeat(self.getThreshold())):
            if columns.field_of(dataset, name).dataType == VECTOR:
                binarize = functools.partial(_binary_vectors, name, threshold)
                dataset = columns.appended(
                    dataset, output, columns.applied(binarize, VECTOR, columns.vectors(dataset, name))
                )
            else:
                value = columns.numeric(dataset, name)
                column = F.when(~F.isnan(value) & (value > threshold), 1.0).otherwise(0.0)
                dataset = columns.appended(dataset, output, column, {"type": "binary", "name": output})
        return dataset


class _ImputerParams(ManyToMany, HasRelativeError):
    strategy = choice("what replaces a missing value", "mean median mode")
    missingValue = param(float, "the value that counts as missing, beside NULL", math.nan)

    def _present(self, dataset: DataFrame, name: str) -> Column:
        return F.nullif(columns.numeric(dataset, name), F.lit(self.getMissingValue()))


class ImputerModel(Model, _ImputerParams):
    surrogates: dict[str, float]

    @property
    def surrogateDF(self) -> DataFrame:
        return SparkSession.active().createDataFrame([tuple(self.surrogates.values())], list(self.surrogates))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        for name, output in self._pairs():
            surrogate = F.lit(self.surrogates[name]).cast(columns.field_of(dataset, name).dataType)
            filled = F.when(self._present(dataset, name).isNull(), surrogate).otherwise(
                columns.column_named(dataset, name)
            )
            dataset = dataset.withColumn(output, filled)
        return dataset


class Imputer(Estimator[ImputerModel], _ImputerParams):
    def _fit(self, dataset: DataFrame) -> ImputerModel:
        def surrogate(value: Column) -> Column:
            value = F.when(~F.isnan(value), value)
            if self.getStrategy() == "median":
                return F.percentile_approx(value, 0.5, math.ceil(1 / max(self.getRelativeError(), 1e-9)))
            return F.avg(value) if self.getStrategy() == "mean" else F.mode(value, True)

        names = [name for name, _ in self._pairs()]
        [found] = dataset.select([surrogate(self._present(dataset, name)) for name in names]).collect()
        if None in found:
            raise error("INVALID_ML_DATA", problem=f"all values of `{names[list(found).index(None)]}` are missing")
        return self._model(ImputerModel, surrogates=dict(zip(names, found)))
