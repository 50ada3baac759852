"""Machine learning on DataFrames, with PySpark's API."""

from __future__ import annotations

from sparksql.ml.base import Estimator, Model, Transformer, UnaryTransformer
from sparksql.ml.pipeline import Pipeline, PipelineModel

__all__ = ["Estimator", "Model", "Pipeline", "PipelineModel", "Transformer", "UnaryTransformer"]
