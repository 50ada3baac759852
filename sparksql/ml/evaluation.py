"""Evaluators, each of which turns predictions into one number."""

from __future__ import annotations

import numpy as np

from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.batches import squared_norms, sums_by
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.metrics import Confusion, Curves, RegressionMetrics, area, class_scores, positive_score, scored
from sparksql.ml.param import POSITIVE, ParamMap, at_least, between, choice, param
from sparksql.ml.param.shared import (
    HasFeaturesCol,
    HasLabelCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasWeightCol,
)
from sparksql.ml.training.blocks import Examples, examples, inverse
from sparksql.ml.training.kmeans import unit_rows
from sparksql.ml.util import Stage
from sparksql.sql import DataFrame
from sparksql.sql import functions as F

_LOSSES = ["rmse", "mse", "mae", "weightedFalsePositiveRate", "falsePositiveRateByLabel", "logLoss", "hammingLoss"]


class Evaluator(Stage):
    def _evaluate(self, dataset: DataFrame) -> float:
        raise NotImplementedError

    def evaluate(self, dataset: DataFrame, params: ParamMap | None = None) -> float:
        return (self.copy(params) if params else self)._evaluate(dataset)

    def isLargerBetter(self) -> bool:
        return vars(self._values).get("metricName") not in _LOSSES


def _single(rows: DataFrame, aggregate: str) -> float:
    if (value := rows.selectExpr(aggregate).collect()[0][0]) is None:
        raise error("INVALID_ML_DATA", problem="there are none that the metric applies to")
    return float(value)


class RegressionEvaluator(Evaluator, HasLabelCol, HasPredictionCol, HasWeightCol):
    metricName = choice("the metric", "rmse mse r2 mae var")
    throughOrigin = param(bool, "whether r2 compares with 0, not with the mean", False)

    def _evaluate(self, dataset: DataFrame) -> float:
        p = self._values
        rows = scored(dataset, columns.numeric(dataset, p.predictionCol), p.labelCol, p.weightCol)
        rows = rows.withColumn("p", F.coalesce("p", columns.invalid(F.lit(f"`{p.predictionCol}` holds a NULL"))))
        found = RegressionMetrics(rows, p.throughOrigin)
        return {
            "rmse": found.rootMeanSquaredError,
            "mse": found.meanSquaredError,
            "r2": found.r2,
            "mae": found.meanAbsoluteError,
            "var": found.explainedVariance,
        }[p.metricName]


class BinaryClassificationEvaluator(Evaluator, HasLabelCol, HasRawPredictionCol, HasWeightCol):
    metricName = choice("the metric", "areaUnderROC areaUnderPR")
    numBins = param(int, "about how many points the curve has, or 0 for one at each score", 1000, at_least(0))

    def _evaluate(self, dataset: DataFrame) -> float:
        p = self._values
        curves = Curves(
            scored(dataset, positive_score(dataset, p.rawPredictionCol), p.labelCol, p.weightCol), p.numBins
        )
        return area(curves.roc if p.metricName == "areaUnderROC" else curves.pr)


class MulticlassClassificationEvaluator(Evaluator, HasLabelCol, HasPredictionCol, HasWeightCol, HasProbabilityCol):
    metricName = choice(
        "the metric",
        "f1 accuracy weightedPrecision weightedRecall weightedTruePositiveRate weightedFalsePositiveRate "
        "weightedFMeasure truePositiveRateByLabel falsePositiveRateByLabel precisionByLabel recallByLabel "
        "fMeasureByLabel logLoss hammingLoss",
    )
    metricLabel = param(float, "the class of a metric by label", 0.0, at_least(0))
    beta = param(float, "how much more recall counts than precision", 1.0, POSITIVE)
    eps = param(float, "how far logLoss keeps probabilities from 0 and 1", 1e-15, between(0, 0.5))

    def _evaluate(self, dataset: DataFrame) -> float:
        p, name = self._values, self.getMetricName()
        if name == "logLoss":
            rows = scored(dataset, class_scores(dataset, p.probabilityCol), p.labelCol, p.weightCol)
            clipped = F.least(F.greatest(F.expr("p[int(y)]"), F.lit(p.eps)), F.lit(1 - p.eps))
            return _single(rows.withColumn("p", clipped), "try_divide(sum(-w * ln(p)), sum(w))")
        found = Confusion(scored(dataset, columns.checked_number(dataset, p.predictionCol), p.labelCol, p.weightCol))
        if name.endswith("ByLabel"):
            if p.metricLabel not in found.labels:
                raise error("INVALID_ML_PARAM", name="metricLabel", problem=f"is {p.metricLabel}, which no row has")
            return float(found.measure(name.removesuffix("ByLabel"), p.beta)[found.labels == p.metricLabel][0])
        if name.startswith("weighted"):
            return found.weighted(name.removeprefix("weighted"), p.beta)
        return {"f1": found.weighted("fMeasure"), "accuracy": found.accuracy, "hammingLoss": 1 - found.accuracy}[name]


class _ListEvaluator(Evaluator, HasLabelCol, HasPredictionCol):
    def _lists(self, dataset: DataFrame) -> DataFrame:
        names = self.getPredictionCol(), self.getLabelCol()
        rows = dataset.select([columns.vectors(dataset, name) for name in names]).toDF("p", "y")
        null = columns.invalid(F.lit(f"`{names[0]}` or `{names[1]}` holds a NULL"))
        return rows.where(F.when(F.expr("p IS NULL OR y IS NULL"), null).otherwise(0) == 0)


class MultilabelClassificationEvaluator(_ListEvaluator):
    metricName = choice(
        "the metric",
        "f1Measure subsetAccuracy accuracy hammingLoss precision recall precisionByLabel recallByLabel "
        "f1MeasureByLabel microPrecision microRecall microF1Measure",
    )
    metricLabel = param(float, "the class of a metric by label", 0.0, at_least(0))

    def _evaluate(self, dataset: DataFrame) -> float:
        rows, name = self._lists(dataset), self.getMetricName()
        if name == "subsetAccuracy":
            return _single(rows, "avg(int(p = y))")
        if name.endswith("ByLabel"):
            label = F.array(F.lit(self.getMetricLabel()))
            rows = rows.select(*[F.array_intersect(side, label).alias(side) for side in "py"])
        sizes = rows.selectExpr("size(array_intersect(p, y)) AS hits", "size(p) AS p", "size(y) AS y")
        if name == "hammingLoss":
            return _single(sizes, "avg(p + y - 2 * hits)") / rows.select(F.explode("y")).distinct().count()
        part, whole = {
            "accuracy": ("hits", "p + y - hits"),
            "precision": ("hits", "p"),
            "recall": ("hits", "y"),
            "f1measure": ("2 * hits", "p + y"),
        }[name.removeprefix("micro").removesuffix("ByLabel").lower()]
        if name.startswith("micro") or name.endswith("ByLabel"):
            return _single(sizes, f"if(sum({whole}) = 0, 0, sum({part}) / sum({whole}))")
        return _single(sizes, f"avg(if({whole} = 0, 0, {part} / ({whole})))")


class RankingEvaluator(_ListEvaluator):
    metricName = choice("the metric", "meanAveragePrecision meanAveragePrecisionAtK precisionAtK ndcgAtK recallAtK")
    k = param(int, "how many of the first predictions count", 10, at_least(1))

    def _evaluate(self, dataset: DataFrame) -> float:
        name, k = self.getMetricName(), self.getK()
        first = "p" if name == "meanAveragePrecision" else f"slice(p, 1, {k})"
        places = f"array_compact(transform({first}, (item, i) -> if(array_contains(y, item), i + 1, NULL))) AS places"
        rows = self._lists(dataset).selectExpr(places, "size(array_distinct(y)) AS relevant")

        def total(terms: str) -> str:
            return f"aggregate({terms}, 0d, (total, term) -> total + term)"

        precisions = total("transform(places, (place, i) -> (i + 1) / place)")
        gain, ideal = (
            total(f"transform({at}, place -> 1 / ln(place + 1))")
            for at in ("places", f"sequence(1, least(relevant, {k}))")
        )
        score = {
            "meanAveragePrecision": f"{precisions} / relevant",
            "meanAveragePrecisionAtK": f"{precisions} / least(relevant, {k})",
            "precisionAtK": f"size(places) / {k}",
            "recallAtK": "size(places) / relevant",
            "ndcgAtK": f"{gain} / {ideal}",
        }[name]
        return _single(rows, f"avg(if(relevant = 0, 0, {score}))")


class ClusteringEvaluator(Evaluator, HasPredictionCol, HasFeaturesCol, HasWeightCol):
    """The silhouette. A row's mean distance to a cluster follows from that cluster's sums."""

    metricName = choice("the metric", "silhouette")
    distanceMeasure = choice("the distance", "squaredEuclidean cosine")

    def _evaluate(self, dataset: DataFrame) -> float:
        p = self._values
        blocks = examples(dataset, p.featuresCol, p.predictionCol, p.weightCol)
        if p.distanceMeasure == "cosine":
            blocks = blocks.flat_map(lambda block: [block._replace(x=unit_rows(block.x))])
        with blocks:
            clusters = blocks.sum(lambda block: np.unique(block.y), np.union1d)
            if (count := len(clusters)) < 2:
                raise error("INVALID_ML_DATA", problem="a silhouette needs two clusters")

            def totals(block: Examples) -> tuple[Array, Array, Array]:
                own = np.searchsorted(clusters, block.y)
                squares = np.bincount(own, block.w * squared_norms(block.x), count)
                return sums_by(own, count, block.w, block.x), squares, np.bincount(own, block.w, count)

            sums, squares, weights = blocks.sum(totals)

            def silhouettes(block: Examples) -> float:
                own = np.arange(len(block.y)), np.searchsorted(clusters, block.y)
                distances = squared_norms(block.x)[:, None] + (squares - 2 * (block.x @ sums.T)) / weights
                others = weights[own[1]] - block.w
                inside = distances[own] * weights[own[1]] * inverse(others)
                distances[own] = np.inf
                outside = distances.min(axis=1)
                return block.w @ ((outside - inside) * inverse(np.maximum(inside, outside)) * (others > 0))

            return float(blocks.sum(silhouettes) / weights.sum())
