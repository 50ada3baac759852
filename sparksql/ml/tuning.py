"""Choosing params by how well their models do on rows that they have not seen."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.base import Estimator, Model
from sparksql.ml.param import Param, ParamMap, at_least, between, param
from sparksql.ml.param.shared import HasSeed
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F

_DRAW = "__sparksql_draw"


class ParamGridBuilder:
    def __init__(self) -> None:
        self._grid: dict[Param, list[Any]] = {}

    def addGrid(self, param: Param, values: Iterable[Any]) -> Self:
        if not isinstance(param, Param):
            raise error("INVALID_ML_PARAM_TYPE", name=param, problem="must be given as a Param, like `lr.maxIter`")
        self._grid[param] = list(map(param._checked, values))
        return self

    def baseOn(self, *args: Any) -> Self:
        """Fixes params, given as one dict or as pairs."""
        for key, value in args[0].items() if args and isinstance(args[0], dict) else args:
            self.addGrid(key, [value])
        return self

    def build(self) -> list[ParamMap]:
        return [dict(zip(self._grid, values)) for values in itertools.product(*self._grid.values())]


class _ValidatorParams(HasSeed):
    estimator = param(object, "what is fitted")
    estimatorParamMaps = param(list[object], "the params to try")
    evaluator = param(object, "what scores each model")
    parallelism = param(int, "how many models are fitted at once", 1, at_least(1))
    collectSubModels = param(bool, "whether all models are kept, though not saved", False)

    def _tried(self, rows: DataFrame, is_held_out: Column) -> tuple[list[float], list[Any]]:
        """The metric of each param map, and its model if those are collected."""
        training, validation = (rows.where(test).drop(_DRAW) for test in (~is_held_out, is_held_out))

        def attempt(params: ParamMap) -> tuple[float, Any]:
            model = self.getEstimator().fit(training, params)
            metric = self.getEvaluator().evaluate(model.transform(validation, params))
            return metric, model if self.getCollectSubModels() else None

        if self.getParallelism() == 1:
            results = list(map(attempt, self.getEstimatorParamMaps()))
        else:
            with ThreadPoolExecutor(self.getParallelism()) as pool:
                results = list(pool.map(attempt, self.getEstimatorParamMaps()))
        return [metric for metric, _ in results], [model for _, model in results]

    def _best(self, dataset: DataFrame, metrics: Any) -> Any:
        if np.isnan(metrics).all():
            raise error("INVALID_ML_DATA", problem="no param map has a metric other than NaN")
        place = (np.nanargmax if self.getEvaluator().isLargerBetter() else np.nanargmin)(metrics)
        return self.getEstimator().fit(dataset, self.getEstimatorParamMaps()[place])


@contextmanager
def _with_draws(dataset: DataFrame, draw: Column) -> Iterator[DataFrame]:
    """Cached, so that a row is on the same side of a split each time it is read."""
    rows = dataset.withColumn(_DRAW, draw).cache()
    try:
        yield rows
    finally:
        rows.unpersist()


class _ValidatorModel(Model):
    bestModel: Any
    subModels: list[Any] | None = None

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.bestModel.transform(dataset)


class _CrossParams(_ValidatorParams):
    numFolds = param(int, "the number of folds", 3, at_least(2))
    foldCol = param(str, "a column with each row's fold, if that is not to be random", "")


class CrossValidatorModel(_ValidatorModel, _CrossParams):
    avgMetrics: list[float]
    stdMetrics: list[float]


class CrossValidator(Estimator[CrossValidatorModel], _CrossParams):
    def _fit(self, dataset: DataFrame) -> CrossValidatorModel:
        count, name = self.getNumFolds(), self.getFoldCol()
        fold = F.floor(F.rand(self.getSeed()) * count)
        if name:
            given, problem = columns.numeric(dataset, name), F.lit(f"`{name}` must hold folds from 0 to {count - 1}")
            fold = F.when(given.isin(list(range(count))), given).otherwise(columns.invalid(problem))
        with _with_draws(dataset, fold) as rows:
            metrics, models = zip(*[self._tried(rows, F.col(_DRAW) == number) for number in range(count)])
        means, deviations = np.mean(metrics, axis=0).tolist(), np.std(metrics, axis=0).tolist()
        model = self._model(
            CrossValidatorModel, bestModel=self._best(dataset, means), avgMetrics=means, stdMetrics=deviations
        )
        model.subModels = list(models) if self.getCollectSubModels() else None
        return model


class _SplitParams(_ValidatorParams):
    trainRatio = param(float, "the share of the rows to train on", 0.75, between(0, 1))


class TrainValidationSplitModel(_ValidatorModel, _SplitParams):
    validationMetrics: list[float]


class TrainValidationSplit(Estimator[TrainValidationSplitModel], _SplitParams):
    def _fit(self, dataset: DataFrame) -> TrainValidationSplitModel:
        with _with_draws(dataset, F.rand(self.getSeed())) as rows:
            metrics, models = self._tried(rows, F.col(_DRAW) >= self.getTrainRatio())
        model = self._model(
            TrainValidationSplitModel, bestModel=self._best(dataset, metrics), validationMetrics=metrics
        )
        model.subModels = models if self.getCollectSubModels() else None
        return model
