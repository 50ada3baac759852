"""Stages that give vectors another basis, or fewer elements."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.errors import error
from sparksql.ml.base import Estimator, Model
from sparksql.ml.batches import VectorBatch, densified, vector_array
from sparksql.ml.columns import vector_size
from sparksql.ml.feature.assembling import sliced_vectors
from sparksql.ml.feature.mapping import VectorMapper
from sparksql.ml.linalg import DenseMatrix, DenseVector
from sparksql.ml.param import at_least, param
from sparksql.ml.param.shared import HasFeaturesCol, HasOutputCol, OneToOne
from sparksql.ml.training.blocks import Moments, examples, scatter_matrix
from sparksql.sql import DataFrame

_MOST_PCA_FEATURES = 16_384


class _PCAParams(OneToOne):
    k = param(int, "the number of components", rule=at_least(1))


class PCAModel(Model, VectorMapper, _PCAParams):
    pc: DenseMatrix
    explainedVariance: DenseVector

    def _input_size(self) -> int:
        return self.pc.numRows

    def _output_size(self) -> int:
        return self.pc.numCols

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        return vector_array(batch.rows @ self.pc.toArray())


class PCA(Estimator[PCAModel], _PCAParams):
    """As in Spark, the model projects vectors without centering them."""

    def _fit(self, dataset: DataFrame) -> PCAModel:
        k, size = self.getK(), vector_size(dataset, self.getInputCol())
        if size > _MOST_PCA_FEATURES:
            raise error("INVALID_ML_DATA", problem=f"PCA takes up to {_MOST_PCA_FEATURES:,} features, not {size:,}")
        with examples(dataset, self.getInputCol()) as blocks:
            moments = blocks.sum(lambda block: Moments.of(block.x, block.w))
            if k > size or moments.rows < 2:
                raise error("INVALID_ML_DATA", problem=f"PCA needs two rows, and no fewer features than k={k}")
            scatter, _ = scatter_matrix(blocks, moments.mean)
        components, variances, _ = np.linalg.svd(scatter / (moments.rows - 1))
        pc = DenseMatrix(size, k, components[:, :k].ravel("F"))
        return self._model(PCAModel, pc=pc, explainedVariance=DenseVector(variances[:k] / variances.sum()))


class DCT(VectorMapper):
    """The orthonormal cosine transform of type II."""

    inverse = param(bool, "whether to transform back", False)

    def _mapped(self, batch: VectorBatch) -> pa.Array:
        from scipy import fft

        return vector_array((fft.idct if self.getInverse() else fft.dct)(densified(batch.rows), norm="ortho"))


class _SelectorParams(HasFeaturesCol, HasOutputCol):
    varianceThreshold = param(float, "the variance that a feature must exceed", 0.0, at_least(0))


class VarianceThresholdSelectorModel(Model, _SelectorParams):
    selectedFeatures: list[int]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return sliced_vectors(dataset, self.getFeaturesCol(), self.getOutputCol(), self.selectedFeatures)


class VarianceThresholdSelector(Estimator[VarianceThresholdSelectorModel], _SelectorParams):
    def _fit(self, dataset: DataFrame) -> VarianceThresholdSelectorModel:
        moments = examples(dataset, self.getFeaturesCol()).sum(lambda block: Moments.of(block.x, block.w))
        chosen = np.flatnonzero(moments.scatter / max(moments.rows - 1, 1) > self.getVarianceThreshold())
        return self._model(VarianceThresholdSelectorModel, selectedFeatures=chosen.tolist())
