"""The params that many stages have."""

from __future__ import annotations

from typing import Any

from sparksql.errors import error
from sparksql.ml.param import Param as Param
from sparksql.ml.param import Params as Params
from sparksql.ml.param import Rule, at_least, between, choice, hint, param
from sparksql.ml.param import TypeConverters as TypeConverters


class HasInputCol(Params):
    inputCol = param(str, "the column to read")


class HasInputCols(Params):
    inputCols = param(list[str], "the columns to read")


class HasOutputCol(Params):
    outputCol = param(str, "the column to add")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self._setDefault(outputCol=f"{self.uid}__output")


class HasOutputCols(Params):
    outputCols = param(list[str], "the columns to add")


class OneToOne(HasInputCol, HasOutputCol):
    """Reads one column and adds one."""


class ManyToMany(OneToOne, HasInputCols, HasOutputCols):
    """Reads one column or several, and adds as many."""

    def _pairs(self) -> list[tuple[str, str]]:
        if (self._values.inputCol is None) == (self._values.inputCols is None):
            raise error("INVALID_ML_PARAM", name="inputCol", problem="or `inputCols` must be set, but not both")
        inputs = self._values.inputCols or [self.getInputCol()]
        return list(zip(inputs, self._per_column("outputCol", "outputCols")))

    def _per_column(self, one: str, many: str) -> list[Any]:
        if (inputs := self._values.inputCols) is None:
            return [self.getOrDefault(one)]
        if len(values := self.getOrDefault(many)) != len(inputs):
            raise error("INVALID_ML_PARAM", name=many, problem="must be as long as `inputCols`")
        return values


class HasFeaturesCol(Params):
    featuresCol = param(str, "the column of feature vectors", "features")


class HasLabelCol(Params):
    labelCol = param(str, "the column of labels", "label")


class HasPredictionCol(Params):
    predictionCol = param(str, "the column of predictions", "prediction")


class HasRawPredictionCol(Params):
    rawPredictionCol = param(str, "the column of each class's score", "rawPrediction")


class HasProbabilityCol(Params):
    probabilityCol = param(str, "the column of each class's probability", "probability")


class HasWeightCol(Params):
    weightCol = param(str, "the column of the rows' weights, which are otherwise 1")


class HasThresholds(Params):
    thresholds = param(
        list[float],
        "what each class's probability is divided by before the greatest is chosen",
        rule=Rule("positive, but for one zero", lambda values: min(values) >= 0 and values.count(0) <= 1),
    )


class HasHandleInvalid(Params):
    handleInvalid = choice("what becomes of a row with an invalid value", "error skip keep")


class HasRelativeError(Params):
    relativeError = param(float, "how far a quantile's rank may be off, as a share of the rows", 0.001, between(0, 1))


class HasSeed(Params):
    seed = param(int, "the seed of the random numbers", 0)


class HasMaxIter(Params):
    maxIter = param(int, "the most iterations", 100, at_least(0))


class HasTol(Params):
    tol = param(float, "the change below which iterating ends", 1e-6, at_least(0))


class HasRegParam(Params):
    regParam = param(float, "the strength of the penalty", 0.0, at_least(0))


class PredictorParams(HasFeaturesCol, HasLabelCol, HasPredictionCol, HasWeightCol):
    """Of all that learn labels from features."""


class LinearParams(PredictorParams, HasMaxIter, HasTol, HasRegParam):
    elasticNetParam = param(float, "the share of the penalty that is L1, the rest being L2", 0.0, between(0, 1))
    fitIntercept = param(bool, "whether there is an intercept", True)
    standardization = param(bool, "whether the penalty applies to features of unit deviation", True)
    aggregationDepth = hint(int, 2)
    maxBlockSizeInMB = hint(float, 0.0)
