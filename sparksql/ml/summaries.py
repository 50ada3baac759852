"""How well a model does on some rows. Each figure is computed when it is first read."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from sparksql.errors import unsupported
from sparksql.lazy import cached_property
from sparksql.ml import columns
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.metrics import Confusion, Curves, RegressionMetrics, area, positive_score, scored
from sparksql.ml.training.blocks import inverse
from sparksql.sql import DataFrame
from sparksql.sql import functions as F

_CURVE_BINS = 1000


class Summary:
    """Has the model's column names, such as `predictionCol`, as attributes."""

    featuresCol: str
    predictionCol: str
    labelCol: str
    weightCol: str | None

    def __init__(self, model: Any, dataset: DataFrame, history: list[float] | None = None) -> None:
        unnamed = [name for name in ("predictionCol", "probabilityCol") if vars(model._values).get(name) == ""]
        self._model, self._dataset = model.copy()._set(**{name: f"{name}_{model.uid}" for name in unnamed}), dataset
        vars(self).update({name: value for name, value in vars(self._model._values).items() if name.endswith("Col")})
        if history is not None:
            self.objectiveHistory, self.totalIterations = history, len(history) - 1

    @cached_property
    def predictions(self) -> DataFrame:
        return self._model.transform(self._dataset)

    @property
    def _scored(self) -> DataFrame:
        return scored(
            self.predictions, columns.numeric(self.predictions, self.predictionCol), self.labelCol, self.weightCol
        )


class LinearRegressionSummary(Summary, RegressionMetrics):
    _variances: Array | None = None

    def __init__(self, model: Any, dataset: DataFrame, history: list[float] | None = None) -> None:
        super().__init__(model, dataset, history)
        self._through_origin = not model.getFitIntercept()

    @property
    def _rows(self) -> DataFrame:  # type: ignore[override]
        return self._scored

    @property
    def numInstances(self) -> int:
        return self._means.rows

    @property
    def degreesOfFreedom(self) -> int:
        return self.numInstances - self._model.numFeatures - self._model.getFitIntercept()

    @property
    def r2adj(self) -> float:
        return 1 - (1 - self.r2) * (self.numInstances - self._model.getFitIntercept()) / self.degreesOfFreedom

    @property
    def residuals(self) -> DataFrame:
        return self._scored.selectExpr("y - p AS residuals")

    @property
    def devianceResiduals(self) -> list[float]:
        weighted = F.expr("(y - p) * sqrt(w)")
        return list(self._scored.select(F.min(weighted), F.max(weighted)).collect()[0])

    @property
    def coefficientStandardErrors(self) -> list[float]:
        """The intercept's comes last."""
        if self._variances is None:
            raise unsupported("standard errors, other than from training with the normal solver and no L1 penalty")
        return np.sqrt(self._variances * self.meanSquaredError * self._means.weight / self.degreesOfFreedom).tolist()

    @property
    def tValues(self) -> list[float]:
        errors = self.coefficientStandardErrors
        return (np.append(self._model.coefficients.values, self._model.intercept)[: len(errors)] / errors).tolist()

    @property
    def pValues(self) -> list[float]:
        from scipy.special import stdtr

        return (2 * stdtr(self.degreesOfFreedom, -np.abs(self.tValues))).tolist()


def _by_label(name: str) -> Any:
    return property(lambda self: self._confusion.measure(name).tolist())


def _weighted(name: str) -> Any:
    return property(lambda self: self._confusion.weighted(name))


class ClassificationSummary(Summary):
    precisionByLabel, weightedPrecision = _by_label("precision"), _weighted("precision")
    recallByLabel = truePositiveRateByLabel = _by_label("recall")
    weightedRecall = weightedTruePositiveRate = _weighted("recall")
    falsePositiveRateByLabel, weightedFalsePositiveRate = _by_label("falsePositiveRate"), _weighted("falsePositiveRate")

    @cached_property
    def _confusion(self) -> Confusion:
        return Confusion(self._scored)

    @property
    def labels(self) -> list[float]:
        return self._confusion.labels.tolist()

    @property
    def accuracy(self) -> float:
        return self._confusion.accuracy

    def fMeasureByLabel(self, beta: float = 1.0) -> list[float]:
        return self._confusion.measure("fMeasure", beta).tolist()

    def weightedFMeasure(self, beta: float = 1.0) -> float:
        return self._confusion.weighted("fMeasure", beta)


class BinaryClassificationSummary(ClassificationSummary):
    probabilityCol: str

    @cached_property
    def _curves(self) -> Curves:
        score = positive_score(self.predictions, self.probabilityCol)
        return Curves(scored(self.predictions, score, self.labelCol, self.weightCol), _CURVE_BINS)

    def _frame(self, names: str, *values: Array) -> DataFrame:
        return self._dataset.sparkSession.createDataFrame(pa.table(list(values), names=names.split()))

    @property
    def areaUnderROC(self) -> float:
        return area(self._curves.roc)

    @property
    def roc(self) -> DataFrame:
        return self._frame("FPR TPR", *self._curves.roc)

    @property
    def pr(self) -> DataFrame:
        return self._frame("recall precision", *self._curves.pr)

    @property
    def precisionByThreshold(self) -> DataFrame:
        return self._frame("threshold precision", self._curves.thresholds, self._curves.precision)

    @property
    def recallByThreshold(self) -> DataFrame:
        return self._frame("threshold recall", self._curves.thresholds, self._curves.recall)

    @property
    def fMeasureByThreshold(self) -> DataFrame:
        precision, recall = self._curves.precision, self._curves.recall
        return self._frame(
            "threshold F-Measure", self._curves.thresholds, 2 * precision * recall * inverse(precision + recall)
        )


def classification_summary(model: Any, dataset: DataFrame, history: list[float] | None = None) -> ClassificationSummary:
    return (BinaryClassificationSummary if model.numClasses <= 2 else ClassificationSummary)(model, dataset, history)
