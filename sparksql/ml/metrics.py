"""The figures that evaluators and summaries report. Queries add up the rows, and NumPy does the rest."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sparksql.errors import error
from sparksql.lazy import cached_property
from sparksql.ml import columns
from sparksql.ml.batches import VECTOR
from sparksql.ml.functions import array_to_vector, vector_to_array
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.training.blocks import inverse
from sparksql.sql import Column, DataFrame, Window
from sparksql.sql import functions as F
from sparksql.sql.types import NumericType


def _table(frame: DataFrame) -> list[Array]:
    if not (table := frame.toArrow()).num_rows:
        raise error("INVALID_ML_DATA", problem="there are none")
    return [column.to_numpy() for column in table.columns]


def scored(dataset: DataFrame, prediction: Column, label: str, weight: str | None) -> DataFrame:
    """The columns `p`, `y` and `w`, which the classes below take."""
    return dataset.select(prediction, columns.checked_number(dataset, label), columns.weights(dataset, weight)).toDF(
        "p", "y", "w"
    )


class RegressionMetrics:
    def __init__(self, rows: DataFrame, through_origin: bool) -> None:
        self._rows, self._through_origin = rows, through_origin

    @cached_property
    def _means(self) -> Any:
        [(center,)] = self._rows.selectExpr("try_divide(sum(w * y), sum(w))").collect()
        if center is None:
            raise error("INVALID_ML_DATA", problem="there are none, or all have the weight 0")
        p, y, w = map(F.col, "pyw")
        terms = {
            "squared": (y - p) * (y - p),
            "absolute": F.abs(y - p),
            "explained": (p - center) * (p - center),
            "total": y * y if self._through_origin else (y - center) * (y - center),
        }
        means = [(F.sum(w * term) / F.sum(w)).alias(name) for name, term in terms.items()]
        totals = {"weight": F.sum(w), "squared_weight": F.sum(w * w), "rows": F.count_if(w > 0)}
        return self._rows.select(*means, *[total.alias(name) for name, total in totals.items()]).first()

    @property
    def meanSquaredError(self) -> float:
        return self._means.squared

    @property
    def rootMeanSquaredError(self) -> float:
        return math.sqrt(self._means.squared)

    @property
    def meanAbsoluteError(self) -> float:
        return self._means.absolute

    @property
    def explainedVariance(self) -> float:
        return self._means.explained

    @property
    def r2(self) -> float:
        means = self._means
        total, weight = np.float64(means.total), means.weight
        with np.errstate(divide="ignore", invalid="ignore"):
            if not self._through_origin and means.rows > 1:  # Spark derives it from the unbiased, weighted variance
                total = total * (weight - 1) / (weight - means.squared_weight / weight)
            return float(1 - means.squared / total)


class Confusion:
    """For each label that occurs: its weight, and that of the rows rightly and wrongly given it."""

    def __init__(self, rows: DataFrame) -> None:
        predicted, actual, weights = _table(rows.groupBy("p", "y").sum("w"))
        self.labels = np.unique(actual)

        def by_label(keys: Array, chosen: Array) -> Array:
            chosen = chosen & np.isin(keys, self.labels)
            return np.bincount(np.searchsorted(self.labels, keys[chosen]), weights[chosen], len(self.labels))

        right, wrong = by_label(actual, predicted == actual), by_label(predicted, predicted != actual)
        support = right + by_label(actual, predicted != actual)
        self.shares, self.accuracy = support / support.sum(), float(right.sum() / support.sum())
        self.precision = np.divide(right, right + wrong, out=np.zeros(len(right)), where=right + wrong > 0)
        self.recall = np.divide(right, support, out=np.zeros(len(right)), where=support > 0)
        self.false_positive_rate = wrong * inverse(support.sum() - support)

    def measure(self, name: str, beta: float = 1.0) -> Array:
        """Of each label, by a name such as `truePositiveRate`."""
        precision, recall = self.precision, self.recall
        return {
            "precision": precision,
            "recall": recall,
            "truepositiverate": recall,
            "falsepositiverate": self.false_positive_rate,
            "fmeasure": (1 + beta**2) * precision * recall * inverse(beta**2 * precision + recall),
        }[name.lower()]

    def weighted(self, name: str, beta: float = 1.0) -> float:
        return float(self.shares @ self.measure(name, beta))


def class_scores(dataset: DataFrame, name: str) -> Column:
    """As an array."""
    column = columns.vectors(dataset, name)
    return vector_to_array(column if columns.field_of(dataset, name).dataType == VECTOR else array_to_vector(column))


def positive_score(dataset: DataFrame, name: str) -> Column:
    is_number = isinstance(columns.field_of(dataset, name).dataType, NumericType)
    return columns.checked_number(dataset, name) if is_number else class_scores(dataset, name)[1]


class Curves:
    """A point for each score, from the highest down. With `bins`, neighbouring scores merge into about that many."""

    def __init__(self, rows: DataFrame, bins: int) -> None:
        sums = [F.sum(F.when(test, F.col("w")).otherwise(0.0)) for test in (F.col("y") > 0.5, F.col("y") <= 0.5)]
        points = rows.groupBy("p").agg(*sums).toDF("p", "hits", "misses").localCheckpoint()
        if bins and (merged := points.count() // bins) >= 2:
            numbered = points.withColumn(
                "bin", F.floor((F.row_number().over(Window.orderBy(F.desc("p"))) - 1) / merged)
            )
            points = numbered.groupBy("bin").agg(F.min("p").alias("p"), F.sum("hits"), F.sum("misses")).drop("bin")
        self.thresholds, hits, misses = _table(points.orderBy(F.desc("p")))
        hits, misses = np.cumsum(hits), np.cumsum(misses)
        self.recall, self.precision = (
            hits / (hits[-1] or 1),
            np.where(hits + misses > 0, hits * inverse(hits + misses), 1),
        )
        self.roc = np.r_[0, misses / (misses[-1] or 1), 1], np.r_[0, self.recall, 1]
        self.pr = np.r_[0, self.recall], np.r_[self.precision[0], self.precision]


def area(curve: tuple[Array, Array]) -> float:
    return float(np.trapezoid(curve[1], curve[0]))
