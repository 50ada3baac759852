"""Stages that shift and scale the elements of vectors."""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa

from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.base import Estimator, Model
from sparksql.ml.batches import VectorBatch, densified, row_numbers, sparse, vector_array
from sparksql.ml.feature.mapping import VectorMapper
from sparksql.ml.functions import vector_to_array
from sparksql.ml.linalg import DenseVector, Vector
from sparksql.ml.linalg.vectors import Array, is_better_sparse
from sparksql.ml.param import at_least, between, param
from sparksql.ml.param.shared import HasRelativeError, OneToOne
from sparksql.ml.training.blocks import Examples, Moments, examples, inverse
from sparksql.sql import DataFrame
from sparksql.sql import functions as F


def scaled(batch: VectorBatch, scale: Array, center: Array | None = None) -> pa.Array:
    """Sparse vectors stay so unless they are centered."""
    if center is not None:
        return vector_array((densified(batch.rows) - center) * scale)
    return batch.with_values(
        (batch.rows * scale).ravel() if batch.is_dense.all() else batch.values * scale[batch.columns]
    )


class _StandardParams(OneToOne):
    withMean = param(bool, "whether the mean is subtracted, which makes vectors dense", False)
    withStd = param(bool, "whether to divide by the sample's standard deviation", True)


class StandardScalerModel(Model, VectorMapper, _StandardParams):
    mean: DenseVector
    std: DenseVector

    def _input_size(self) -> int:
        return len(self.std)

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        scale = inverse(self.std.values) if self.getWithStd() else np.ones(batch.size)
        return scaled(batch, scale, self.mean.values if self.getWithMean() else None)


class StandardScaler(Estimator[StandardScalerModel], _StandardParams):
    def _fit(self, dataset: DataFrame) -> StandardScalerModel:
        moments = examples(dataset, self.getInputCol()).sum(lambda block: Moments.of(block.x, block.w))
        return self._model(StandardScalerModel, mean=DenseVector(moments.mean), std=DenseVector(moments.deviation()))


def _extremes(dataset: DataFrame, name: str) -> tuple[Array, Array]:
    """NaN is passed over."""

    def of_block(block: Examples) -> Array:
        x = block.x
        if isinstance(x, np.ndarray):
            return np.array([-np.fmin.reduce(x), np.fmax.reduce(x)])
        return np.array([-x.nanmin(axis=0).toarray().ravel(), x.nanmax(axis=0).toarray().ravel()])

    negated_least, greatest = examples(dataset, name, allows_nan=True).sum(of_block, np.fmax)
    return 0.0 - negated_least, greatest


class _MinMaxParams(OneToOne):
    min = param(float, "what the least value becomes", 0.0)
    max = param(float, "what the greatest value becomes", 1.0)


class MinMaxScalerModel(Model, VectorMapper, _MinMaxParams):
    originalMin: DenseVector
    originalMax: DenseVector

    def _input_size(self) -> int:
        return len(self.originalMin)

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        least, span = self.originalMin.values, self.originalMax.values - self.originalMin.values
        width = self.getMax() - self.getMin()
        scale, start = width * inverse(span), self.getMin() + (span == 0) * width / 2
        if batch.is_dense.all() or least.any() or start.any():
            rows = (densified(batch.rows) - least) * scale + start
        else:
            rows = sparse.csr_array(batch.rows * scale)
            rows.eliminate_zeros()
        return vector_array(rows, ~is_better_sparse((rows != 0).sum(axis=1), batch.size))


class MinMaxScaler(Estimator[MinMaxScalerModel], _MinMaxParams):
    def _fit(self, dataset: DataFrame) -> MinMaxScalerModel:
        if self.getMin() >= self.getMax():
            raise error("INVALID_ML_PARAM", name="min", problem="must be below `max`")
        least, greatest = map(DenseVector, _extremes(dataset, self.getInputCol()))
        return self._model(MinMaxScalerModel, originalMin=least, originalMax=greatest)


class MaxAbsScalerModel(Model, VectorMapper):
    maxAbs: DenseVector

    def _input_size(self) -> int:
        return len(self.maxAbs)

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        return scaled(batch, 1 / np.where(self.maxAbs.values == 0, 1, self.maxAbs.values))


class MaxAbsScaler(Estimator[MaxAbsScalerModel], OneToOne):
    def _fit(self, dataset: DataFrame) -> MaxAbsScalerModel:
        greatest = np.abs(_extremes(dataset, self.getInputCol())).max(axis=0)
        return self._model(MaxAbsScalerModel, maxAbs=DenseVector(greatest))


class _RobustParams(OneToOne, HasRelativeError):
    lower = param(float, "the quantile at which the range begins", 0.25, between(0, 1))
    upper = param(float, "the quantile at which the range ends", 0.75, between(0, 1))
    withCentering = param(bool, "whether the median is subtracted, which makes vectors dense", False)
    withScaling = param(bool, "whether to divide by the range", True)


class RobustScalerModel(Model, VectorMapper, _RobustParams):
    median: DenseVector
    range: DenseVector

    def _input_size(self) -> int:
        return len(self.range)

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        scale = inverse(self.range.values) if self.getWithScaling() else np.ones(batch.size)
        return scaled(batch, scale, self.median.values if self.getWithCentering() else None)


class RobustScaler(Estimator[RobustScalerModel], _RobustParams):
    def _fit(self, dataset: DataFrame) -> RobustScalerModel:
        p = self._values
        if p.lower >= p.upper:
            raise error("INVALID_ML_PARAM", name="lower", problem="must be below `upper`")
        column = columns.typed(dataset, self.getInputCol(), "vectors", lambda found: found == Vector.__UDT__)
        elements = dataset.select(F.posexplode(vector_to_array(column))).where("NOT isnan(col)")
        quantiles = F.percentile_approx("col", [p.lower, 0.5, p.upper], math.ceil(1 / max(p.relativeError, 1e-9)))
        found = [row[1] for row in elements.groupBy("pos").agg(quantiles).orderBy("pos").collect()]
        if not found or len(found) != columns.vector_size(dataset, p.inputCol):
            raise error("INVALID_ML_DATA", problem=f"each element of `{p.inputCol}` must have a value in some row")
        lower, median, upper = np.array(found).T
        return self._model(RobustScalerModel, median=DenseVector(median), range=DenseVector(upper - lower))


class Normalizer(VectorMapper):
    p = param(float, "the norm that becomes 1", 2.0, at_least(1))

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        rows, power, norms = row_numbers(batch.lengths), self.getP(), np.zeros(len(batch.lengths))
        if power == math.inf:
            np.maximum.at(norms, rows, np.abs(batch.values))
        else:
            norms = np.bincount(rows, np.abs(batch.values) ** power, len(norms)) ** (1 / power)
        return batch.with_values(batch.values / np.where(norms == 0, 1, norms)[rows])


class ElementwiseProduct(VectorMapper):
    scalingVec = param(Vector, "what each element is multiplied by")

    def _input_size(self) -> int:
        return len(self.getScalingVec())

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        return scaled(batch, self.getScalingVec().toArray())
