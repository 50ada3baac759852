"""The bases of the models that predict from features."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy
from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.base import Model
from sparksql.ml.batches import VECTOR, Rows, VectorBatch, finite_rows, one_row, vector_array
from sparksql.ml.linalg import DenseVector
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param.shared import (
    HasFeaturesCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasThresholds,
    PredictorParams,
)
from sparksql.sql import Column, DataFrame


class PredictionModel(Model, HasFeaturesCol, HasPredictionCol):
    numFeatures: int
    _prediction_type: t.DataType = t.DOUBLE

    def _predictions(self, rows: Rows) -> Array:
        raise NotImplementedError

    def predict(self, value: Any) -> Any:
        return self._predictions(one_row(value, self.numFeatures))[0].item()

    def _of_features(self, dataset: DataFrame, function: Callable[[Rows], Array], data_type: t.DataType) -> Column:
        name, size, is_vector = self.getFeaturesCol(), self.numFeatures, data_type == VECTOR

        def compute(array: pa.Array) -> pa.Array:
            return (vector_array if is_vector else from_numpy)(function(finite_rows(array, name, size)))

        return columns.applied(compute, data_type, columns.vectors(dataset, name), nullable=is_vector)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        column = self._of_features(dataset, self._predictions, self._prediction_type)
        return columns.appended(dataset, self.getPredictionCol(), column)

    def __getstate__(self) -> dict[str, Any]:
        """The summary holds DataFrames, which no task needs."""
        return vars(self) | {"_summary": None}

    def __copy__(self) -> Any:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __repr__(self) -> str:
        return f"{super().__repr__()}, numFeatures={self.numFeatures}"


class ClassifierParams(PredictorParams, HasRawPredictionCol, HasProbabilityCol, HasThresholds):
    def _all_classes(self, dataset: DataFrame, weights: Array) -> Array:
        """The weight of each class, with those that only the label's metadata knows."""
        known = columns.category_count(columns.attributes_of(dataset, self.getLabelCol())) or 0
        return np.append(weights, np.zeros(max(known - len(weights), 0)))


def softmax(scores: Array) -> Array:
    scores = np.nan_to_num(scores, posinf=1e300, neginf=-1e300)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


class ClassificationModel(PredictionModel, ClassifierParams):
    numClasses: int

    def _scores(self, rows: Rows) -> Array:
        raise NotImplementedError

    def _probabilities(self, scores: Array) -> Array:
        return softmax(scores)

    def _classes(self, scores: Array) -> Array:
        if not (thresholds := self._values.thresholds):
            return scores.argmax(axis=1).astype(float)
        if len(thresholds) != self.numClasses:
            raise error("INVALID_ML_PARAM", name="thresholds", problem=f"must hold {self.numClasses} numbers")
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nanargmax(self._probabilities(scores) / thresholds, axis=1).astype(float)

    def _predictions(self, rows: Rows) -> Array:
        return self._classes(self._scores(rows))

    def predictRaw(self, value: Any) -> DenseVector:
        return DenseVector(self._scores(one_row(value, self.numFeatures))[0])

    def predictProbability(self, value: Any) -> DenseVector:
        return DenseVector(self._probabilities(self.predictRaw(value).values[None])[0])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        p, count, raw = self._values, self.numClasses, self._of_features(dataset, self._scores, VECTOR)
        dataset = columns.appended(dataset, p.rawPredictionCol, raw, {"num_attrs": count})
        raw = columns.column_named(dataset, p.rawPredictionCol) if p.rawPredictionCol else raw

        def scores(array: pa.Array) -> Array:
            return VectorBatch(array, p.rawPredictionCol, count).rows

        probabilities = columns.applied(lambda array: vector_array(self._probabilities(scores(array))), VECTOR, raw)
        classes = columns.applied(lambda array: from_numpy(self._classes(scores(array))), t.DOUBLE, raw, nullable=False)
        dataset = columns.appended(dataset, p.probabilityCol, probabilities, {"num_attrs": count})
        return columns.appended(dataset, p.predictionCol, classes, {"type": "nominal", "num_vals": count})
