"""Models that predict a class. Labels are whole numbers from 0."""

from __future__ import annotations

import functools
from typing import Any, Self

import numpy as np

from sparksql.errors import error
from sparksql.ml.base import Estimator, HasTrainingSummary
from sparksql.ml.batches import Rows, densified, stored, sums_by
from sparksql.ml.linalg import DenseMatrix, DenseVector, Vector
from sparksql.ml.linalg.matrices import by_rows
from sparksql.ml.linalg.vectors import Array, compressed
from sparksql.ml.param import at_least, between, choice, fixed, param
from sparksql.ml.param.shared import LinearParams
from sparksql.ml.prediction import ClassificationModel, ClassifierParams, softmax
from sparksql.ml.regression import DecisionTreeRegressionModel
from sparksql.ml.summaries import ClassificationSummary, classification_summary
from sparksql.ml.training.blocks import Blocks, Examples, Moments, class_weights, inverse, training_examples
from sparksql.ml.training.linear import logistic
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


class _LogisticParams(ClassifierParams, LinearParams):
    family = choice("the distribution of the label", "auto binomial multinomial")
    threshold = param(float, "the probability above which a binomial model predicts 1", 0.5, between(0, 1))
    lowerBoundsOnCoefficients, upperBoundsOnCoefficients = fixed(), fixed()
    lowerBoundsOnIntercepts, upperBoundsOnIntercepts = fixed(), fixed()

    def _set(self, **values: Any) -> Self:
        """The two ways to give thresholds replace each other."""
        for one, other in (("threshold", "thresholds"), ("thresholds", "threshold")):
            if one in values and other not in values:
                self.clear(self.getParam(other))
        return super()._set(**values)

    def getThreshold(self) -> float:
        if not (thresholds := self._values.thresholds):
            return self.getOrDefault("threshold")
        if len(thresholds) != 2:
            raise error("INVALID_ML_PARAM", name="thresholds", problem="must hold 2 numbers for a binomial model")
        threshold = thresholds[1] / sum(thresholds)
        if self.isSet("threshold") and abs(self.getOrDefault("threshold") - threshold) > 1e-5:
            raise error("INVALID_ML_PARAM", name="thresholds", problem="must agree with `threshold`")
        return threshold


class LogisticRegressionModel(ClassificationModel, HasTrainingSummary, _LogisticParams):
    coefficientMatrix: DenseMatrix
    interceptVector: DenseVector

    def _binomial(self, name: str) -> None:
        if len(self.interceptVector) > 1:
            problem = f"is multinomial, so read coefficientMatrix and interceptVector, not {name}"
            raise error("INVALID_ML_PARAM", name="family", problem=problem)

    @property
    def coefficients(self) -> Vector:
        self._binomial("coefficients")
        return compressed(self.coefficientMatrix.values)

    @property
    def intercept(self) -> float:
        self._binomial("intercept")
        return float(self.interceptVector[0])

    def _scores(self, rows: Rows) -> Array:
        margins = rows @ self.coefficientMatrix.toArray().T + self.interceptVector.values
        return margins if margins.shape[1] > 1 else np.hstack([-margins, margins])

    def _probabilities(self, scores: Array) -> Array:
        return softmax(scores if len(self.interceptVector) > 1 else scores / 2)

    def _classes(self, scores: Array) -> Array:
        if len(self.interceptVector) > 1:
            return super()._classes(scores)
        with np.errstate(divide="ignore"):
            return (scores[:, 1] > np.log(self.getThreshold()) - np.log1p(-self.getThreshold())).astype(float)

    def evaluate(self, dataset: DataFrame) -> ClassificationSummary:
        return classification_summary(self, dataset)


class LogisticRegression(Estimator[LogisticRegressionModel], _LogisticParams):
    def _fit(self, dataset: DataFrame) -> LogisticRegressionModel:
        p, label = self._values, self.getLabelCol()
        with training_examples(self, dataset) as blocks:
            moments, classes = blocks.sum(lambda block: (Moments.of(block.x, block.w), class_weights(block, label)))
            classes = self._all_classes(dataset, classes if len(classes) > 1 else np.append(classes, 0))
            if p.family == "binomial" and len(classes) > 2:
                raise error(
                    "INVALID_ML_PARAM", name="family", problem=f"is binomial, but there are {len(classes)} classes"
                )
            found = logistic(blocks, moments, classes, p.family == "multinomial" or len(classes) > 2, p)
        model = self._model(
            LogisticRegressionModel,
            coefficientMatrix=by_rows(found.coefficients),
            interceptVector=DenseVector(found.intercepts),
            numClasses=len(classes),
            numFeatures=len(moments.mean),
        )
        model._summary = classification_summary(model, dataset, found.history)
        return model


class _BayesParams(ClassifierParams):
    smoothing = param(float, "what is added to each count", 1.0, at_least(0))
    modelType = choice("the distribution of the features", "multinomial bernoulli complement gaussian")


def _check_features(rows: Rows, kind: str) -> None:
    values = stored(rows)
    if kind == "bernoulli" and ((values != 0) & (values != 1)).any():
        raise error("INVALID_ML_DATA", problem="bernoulli naive Bayes takes only features of 0 and 1")
    if kind != "gaussian" and (values < 0).any():
        raise error("INVALID_ML_DATA", problem=f"{kind} naive Bayes takes no negative feature")


class NaiveBayesModel(ClassificationModel, _BayesParams):
    pi: DenseVector
    theta: DenseMatrix
    sigma: DenseMatrix

    def _scores(self, rows: Rows) -> Array:
        kind, prior, theta = self.getModelType(), self.pi.values, self.theta.toArray()
        _check_features(rows, kind)
        if kind == "gaussian":
            rows, variances = densified(rows), self.sigma.toArray()
            distances = np.column_stack([(rows - mean) ** 2 @ (1 / spread) for mean, spread in zip(theta, variances)])
            return prior - (distances + np.log(variances).sum(axis=1)) / 2
        if kind == "bernoulli":
            absent = np.log1p(-np.exp(theta))
            return rows @ (theta - absent).T + prior + absent.sum(axis=1)
        # Without smoothing a logarithm may be infinite, and a feature of 0 must still add nothing.
        scores = rows @ np.clip(theta, -1e200, 1e200).T
        return scores - np.logaddexp.reduce(scores, axis=1)[:, None] if kind == "complement" else scores + prior


def _class_sums(blocks: Blocks[Examples], count: int, kind: str) -> Array:
    def sums(block: Examples) -> Array:
        _check_features(block.x, kind)
        return sums_by(block.y.astype(np.intp), count, block.w, block.x)

    return blocks.sum(sums)


def _class_variances(blocks: Blocks[Examples], means: Array, weights: Array) -> Array:
    def squares(block: Examples) -> Array:
        classes = block.y.astype(np.intp)
        return sums_by(classes, len(means), block.w, (densified(block.x) - means[classes]) ** 2)

    variances, shares = blocks.sum(squares) * inverse(weights)[:, None], weights / weights.sum()
    overall = shares @ (variances + (means - shares @ means) ** 2)
    return variances + 1e-9 * overall.max()


class NaiveBayes(Estimator[NaiveBayesModel], _BayesParams):
    """A class that has no rows is never predicted."""

    def _fit(self, dataset: DataFrame) -> NaiveBayesModel:
        kind, smoothing, variances = self.getModelType(), self.getSmoothing(), np.zeros((0, 0))
        with training_examples(self, dataset) as blocks:
            weights = blocks.sum(functools.partial(class_weights, name=self.getLabelCol()))
            sums = _class_sums(blocks, len(weights), kind)
            if kind == "gaussian":
                theta, smoothing = sums * inverse(weights)[:, None], 0
                variances = _class_variances(blocks, theta, weights)
        with np.errstate(divide="ignore", invalid="ignore"):
            prior = np.log((smoothed := np.where(weights > 0, weights + smoothing, 0)) / smoothed.sum())
            if kind != "gaussian":
                counts = (sums.sum(axis=0) - sums if kind == "complement" else sums) + smoothing
                totals = weights + 2 * smoothing if kind == "bernoulli" else counts.sum(axis=1)
                theta = np.log(counts * inverse(totals)[:, None]) * (-1 if kind == "complement" else 1)
        learned = {"pi": DenseVector(prior), "theta": by_rows(theta), "sigma": by_rows(variances)}
        return self._model(NaiveBayesModel, **learned, numClasses=len(weights), numFeatures=sums.shape[1])


class _VotingParams(ClassifierParams, TreeParams):
    impurity = choice("what a split reduces", "gini entropy")
    pruneTree = param(bool, "whether a split whose sides predict the same class is removed", True)


class _VotingModel(ClassificationModel, TreeModel, _VotingParams):
    def _scores(self, rows: Rows) -> Array:
        return self._votes(rows)

    def _probabilities(self, scores: Array) -> Array:
        return scores / scores.sum(axis=1, keepdims=True)


class DecisionTreeClassificationModel(_VotingModel, SingleTreeModel):
    def _scores(self, rows: Rows) -> Array:
        """The weight of each class in the leaf."""
        [tree] = self._trees
        return (tree.values * tree.weights[:, None])[tree.leaves(rows)]


class DecisionTreeClassifier(Estimator[DecisionTreeClassificationModel], _VotingParams):
    def _fit(self, dataset: DataFrame) -> DecisionTreeClassificationModel:
        return self._model(DecisionTreeClassificationModel, **forest(self, dataset))


class RandomForestClassificationModel(_VotingModel, ForestModel, HasTrainingSummary):
    _tree_kind = DecisionTreeClassificationModel

    def evaluate(self, dataset: DataFrame) -> ClassificationSummary:
        return classification_summary(self, dataset)


class RandomForestClassifier(Estimator[RandomForestClassificationModel], _VotingParams, ForestParams):
    def _fit(self, dataset: DataFrame) -> RandomForestClassificationModel:
        model = self._model(RandomForestClassificationModel, **forest(self, dataset))
        model._summary = classification_summary(model, dataset, [0.0])
        return model


class _GBTParams(ClassifierParams, BoostingParams):
    impurity = choice("what a split reduces", "variance")
    lossType = choice("the loss that boosting reduces", "logistic")


class GBTClassificationModel(ClassificationModel, BoostedModel, _GBTParams):
    _tree_kind = DecisionTreeRegressionModel
    numClasses = 2

    def _scores(self, rows: Rows) -> Array:
        return self._votes(rows) * [-1, 1]


class GBTClassifier(Estimator[GBTClassificationModel], _GBTParams):
    """For the labels 0 and 1."""

    def _fit(self, dataset: DataFrame) -> GBTClassificationModel:
        return self._model(GBTClassificationModel, **boosted(self, dataset))
