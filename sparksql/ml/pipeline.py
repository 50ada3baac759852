"""Stages in a row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from sparksql.errors import error
from sparksql.ml.base import Estimator, Model, Transformer
from sparksql.ml.param import ParamMap, param

if TYPE_CHECKING:
    from sparksql.sql import DataFrame


class PipelineModel(Model):
    stages: list[Transformer]

    def __init__(self, stages: Sequence[Transformer] = ()) -> None:
        super().__init__()
        self._having(stages=list(stages))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        for stage in self.stages:
            dataset = stage.transform(dataset)
        return dataset

    def copy(self, extra: ParamMap | None = None) -> Self:
        return super().copy(extra)._having(stages=[stage.copy(extra) for stage in self.stages])


class Pipeline(Estimator[PipelineModel]):
    """Fits each estimator to what the stages before it give."""

    stages = param(list[object], "the transformers and estimators, in order")

    def _fit(self, dataset: DataFrame) -> PipelineModel:
        stages, fitted, applied = self.getStages(), list[Transformer](), 0
        for stage in stages:
            if not isinstance(stage, Estimator | Transformer):
                raise error("INVALID_ML_PARAM_TYPE", name="stages", problem=f"holds {stage!r}, which is no stage")
        for stage in stages:
            if isinstance(stage, Estimator):
                dataset, applied = PipelineModel(fitted[applied:]).transform(dataset), len(fitted)
                stage = stage.fit(dataset)
            fitted.append(stage)
        return PipelineModel(fitted)

    def copy(self, extra: ParamMap | None = None) -> Self:
        other = super().copy(extra)
        return other._set(stages=[stage.copy(extra) for stage in other._values.stages or ()])
