"""Models that group rows."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.lazy import cached_property
from sparksql.ml.base import Estimator, HasTrainingSummary
from sparksql.ml.batches import Rows
from sparksql.ml.columns import column_named
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import at_least, choice, hint, param
from sparksql.ml.param.shared import HasFeaturesCol, HasPredictionCol, HasSeed, HasWeightCol
from sparksql.ml.prediction import PredictionModel
from sparksql.ml.summaries import Summary
from sparksql.ml.training.blocks import training_examples
from sparksql.ml.training.kmeans import clustered, nearest, unit_rows
from sparksql.sql import DataFrame


class _KMeansParams(HasFeaturesCol, HasPredictionCol, HasWeightCol, HasSeed):
    k = param(int, "the most clusters", 2, at_least(2))
    initMode = choice("how the first centers are picked", "k-means|| random")
    initSteps = param(int, "the rounds of k-means||", 2, at_least(1))
    maxIter = param(int, "the most iterations", 20, at_least(0))
    tol = param(float, "how far a center may still move in the last iteration", 1e-4, at_least(0))
    distanceMeasure = choice("the distance", "euclidean cosine")
    solver = hint(str, "auto")
    maxBlockSizeInMB = hint(float, 0.0)


class KMeansSummary(Summary):
    k: int
    numIter: int
    trainingCost: float

    @property
    def cluster(self) -> DataFrame:
        return self.predictions.select(column_named(self.predictions, self.predictionCol))

    @cached_property
    def clusterSizes(self) -> list[int]:
        sizes = {row[0]: row[1] for row in self.cluster.toDF("cluster").groupBy("cluster").count().collect()}
        return [sizes.get(cluster, 0) for cluster in range(self.k)]


class KMeansModel(PredictionModel, HasTrainingSummary, _KMeansParams):
    _centers: Array
    _prediction_type = t.INT

    def clusterCenters(self) -> list[Array]:
        return list(self._centers.copy())

    def _predictions(self, rows: Rows) -> Array:
        return nearest(unit_rows(rows) if self.getDistanceMeasure() == "cosine" else rows, self._centers)


class KMeans(Estimator[KMeansModel], _KMeansParams):
    def _fit(self, dataset: DataFrame) -> KMeansModel:
        blocks = training_examples(self, dataset)
        if self.getDistanceMeasure() == "cosine":
            blocks = blocks.flat_map(lambda block: [block._replace(x=unit_rows(block.x))])
        with blocks:
            centers, cost, iterations = clustered(blocks, self._values)
        model = self._model(KMeansModel, _centers=centers, numFeatures=centers.shape[1])
        model._summary = summary = KMeansSummary(model, dataset)
        summary.k, summary.numIter, summary.trainingCost = self.getK(), iterations, cost
        return model
