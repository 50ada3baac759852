"""The kinds of stage."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from sparksql.errors import error
from sparksql.ml.param import ParamMap
from sparksql.ml.param.shared import OneToOne
from sparksql.ml.util import Stage
from sparksql.sql import DataFrame
from sparksql.sql.arguments import expect

if TYPE_CHECKING:
    from sparksql.sql.types import DataType

M = TypeVar("M", bound="Transformer")
Fitted = TypeVar("Fitted", bound="Model")


class Transformer(Stage):
    def _transform(self, dataset: DataFrame) -> DataFrame:
        raise NotImplementedError

    def transform(self, dataset: DataFrame, params: ParamMap | None = None) -> DataFrame:
        """It works on a copy, so that params set later do not reach a query that has not run yet."""
        expect("dataset", dataset, DataFrame)
        return self.copy(params)._transform(dataset)


class Model(Transformer):
    """What it has learned stands in plain attributes, which `_having` sets and marks for saving."""

    _summary: Any = None

    def _having(self, **learned: Any) -> Self:
        vars(self).update(learned, _learned=tuple(learned))
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}: uid={self.uid}"


class HasTrainingSummary(Model):
    @property
    def hasSummary(self) -> bool:
        return self._summary is not None

    @property
    def summary(self) -> Any:
        if self._summary is None:
            raise error("MODEL_HAS_NO_SUMMARY")
        return self._summary


class Estimator(Stage, Generic[M]):
    def _fit(self, dataset: DataFrame) -> M:
        raise NotImplementedError

    def fit(self, dataset: DataFrame, params: ParamMap | Sequence[ParamMap] | None = None) -> Any:
        """A model, or a list of them for a list of param maps."""
        expect("dataset", dataset, DataFrame)
        if isinstance(params, Sequence):
            return [model for _, model in self.fitMultiple(dataset, params)]
        return (self.copy(params) if params else self)._fit(dataset)

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[ParamMap]) -> Iterator[tuple[int, M]]:
        return enumerate(self.fit(dataset, params) for params in paramMaps)

    def _model(self, kind: type[Fitted], **learned: Any) -> Fitted:
        return self._copyValues(kind()._resetUid(self.uid))._having(**learned)


class UnaryTransformer(Transformer, OneToOne):
    """A base for a custom stage that applies a Python function to each value."""

    def createTransformFunc(self) -> Callable[..., Any]:
        raise NotImplementedError

    def outputDataType(self) -> DataType:
        raise NotImplementedError

    def validateInputType(self, inputType: DataType) -> None:
        raise NotImplementedError

    def _transform(self, dataset: DataFrame) -> DataFrame:
        from sparksql.ml.columns import appended, field_of
        from sparksql.sql.functions import udf

        self.validateInputType(field_of(dataset, self.getInputCol()).dataType)
        function = udf(self.createTransformFunc(), self.outputDataType())
        return appended(dataset, self.getOutputCol(), function(dataset[self.getInputCol()]))
