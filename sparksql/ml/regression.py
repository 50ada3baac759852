"""Models that predict a number."""

from __future__ import annotations

from sparksql.ml.base import Estimator, HasTrainingSummary
from sparksql.ml.batches import Rows
from sparksql.ml.linalg import DenseVector
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import choice, fixed
from sparksql.ml.param.shared import LinearParams
from sparksql.ml.prediction import PredictionModel
from sparksql.ml.summaries import LinearRegressionSummary
from sparksql.ml.training.blocks import training_examples
from sparksql.ml.training.linear import least_squares
from sparksql.ml.tree import (
    BoostedModel,
    BoostingParams,
    ForestModel,
    ForestParams,
    SingleTreeModel,
    TreeModel,
    TreeParams,
    boosted,
    forest,
)
from sparksql.sql import DataFrame


class _LinearRegressionParams(LinearParams):
    solver = choice("how the squares are minimised", "auto normal l-bfgs")
    loss = fixed("squaredError")
    epsilon = fixed(1.35)


class LinearRegressionModel(PredictionModel, HasTrainingSummary, _LinearRegressionParams):
    coefficients: DenseVector
    intercept: float
    scale = 1.0

    def _predictions(self, rows: Rows) -> Array:
        return rows @ self.coefficients.values + self.intercept

    def evaluate(self, dataset: DataFrame) -> LinearRegressionSummary:
        return LinearRegressionSummary(self, dataset)


class LinearRegression(Estimator[LinearRegressionModel], _LinearRegressionParams):
    def _fit(self, dataset: DataFrame) -> LinearRegressionModel:
        with training_examples(self, dataset) as blocks:
            [coefficients], [intercept], history, variances = least_squares(blocks, self._values)
        model = self._model(
            LinearRegressionModel,
            coefficients=DenseVector(coefficients),
            intercept=float(intercept),
            numFeatures=len(coefficients),
        )
        model._summary = LinearRegressionSummary(model, dataset, history)
        model._summary._variances = variances
        return model


class _VarianceParams(TreeParams):
    impurity = choice("what a split reduces", "variance")


class _TreeRegressionModel(TreeModel, _VarianceParams):
    def _predictions(self, rows: Rows) -> Array:
        return self._votes(rows)[:, 0]


class _SingleTreeParams(_VarianceParams):
    varianceCol = fixed()


class DecisionTreeRegressionModel(_TreeRegressionModel, SingleTreeModel, _SingleTreeParams):
    """Predicts the mean of a leaf."""


class DecisionTreeRegressor(Estimator[DecisionTreeRegressionModel], _SingleTreeParams):
    def _fit(self, dataset: DataFrame) -> DecisionTreeRegressionModel:
        return self._model(DecisionTreeRegressionModel, **forest(self, dataset))


class RandomForestRegressionModel(_TreeRegressionModel, ForestModel):
    _tree_kind = DecisionTreeRegressionModel

    def _predictions(self, rows: Rows) -> Array:
        return super()._predictions(rows) / len(self.treeWeights)


class RandomForestRegressor(Estimator[RandomForestRegressionModel], _VarianceParams, ForestParams):
    def _fit(self, dataset: DataFrame) -> RandomForestRegressionModel:
        return self._model(RandomForestRegressionModel, **forest(self, dataset))


class _GBTParams(_VarianceParams, BoostingParams):
    lossType = choice("the loss that boosting reduces", "squared absolute")


class GBTRegressionModel(_TreeRegressionModel, BoostedModel, _GBTParams):
    _tree_kind = DecisionTreeRegressionModel


class GBTRegressor(Estimator[GBTRegressionModel], _GBTParams):
    def _fit(self, dataset: DataFrame) -> GBTRegressionModel:
        return self._model(GBTRegressionModel, **boosted(self, dataset))
