"""Recommendations from ratings."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy, numpy_view
from sparksql.errors import error
from sparksql.ml import columns
from sparksql.ml.base import Estimator, Model
from sparksql.ml.batches import doubles, lists_of
from sparksql.ml.linalg.vectors import Array
from sparksql.ml.param import at_least, choice, hint, param
from sparksql.ml.param.shared import HasPredictionCol, HasSeed
from sparksql.ml.training.factors import Factors, factorized
from sparksql.sql import Column, DataFrame, SparkSession
from sparksql.sql import functions as F

_SCORES_AT_ONCE = 1 << 21


def _ids(dataset: DataFrame, name: str) -> Column:
    def checked(array: pa.Array) -> pa.Array:
        values = doubles(array)
        if not ((values >= -(2**31)) & (values < 2**31) & (values == np.floor(values))).all():
            raise error("INVALID_ML_DATA", problem=f"`{name}` must hold integers of 32 bits, and no NULL")
        return from_numpy(values.astype(np.int32))

    return columns.applied(checked, t.INT, columns.numeric(dataset, name), nullable=False)


def _looked_up(factors: Factors, array: pa.Array) -> Array:
    """NaN for an unknown id."""
    ids = numpy_view(array, np.int32)
    places = np.searchsorted(factors.ids, ids).clip(max=len(factors.ids) - 1)
    return np.where((factors.ids[places] == ids)[:, None], factors.values[places], np.float32("nan"))


def _frame(factors: Factors) -> DataFrame:
    count, rank = factors.values.shape
    features = lists_of(np.arange(count + 1) * rank, from_numpy(factors.values.ravel()))
    return SparkSession.active().createDataFrame(pa.table({"id": from_numpy(factors.ids), "features": features}))


def _recommended(
    own: Factors, others: Factors, names: tuple[str, str], count: int, subset: DataFrame | None
) -> DataFrame:
    count, step = max(min(count, len(others.ids)), 0), _SCORES_AT_ONCE // len(others.ids) + 1

    def best(array: pa.Array) -> pa.Array:
        rows = _looked_up(own, array)
        places, ratings = np.empty((len(rows), count), np.intp), np.empty((len(rows), count), np.float32)
        for start in range(0, len(rows), step):
            scores = rows[start : start + step] @ others.values.T
            top = np.argpartition(-scores, count - 1)[:, :count]
            top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1)
            places[start : start + step], ratings[start : start + step] = top, np.take_along_axis(scores, top, 1)
        pairs = pa.StructArray.from_arrays(
            [from_numpy(others.ids[places].ravel()), from_numpy(ratings.ravel())], [names[1], "rating"]
        )
        return lists_of(np.arange(len(rows) + 1) * count, pairs)

    ids = _frame(own).select("id")
    if subset is not None:
        ids = ids.join(subset.select(_ids(subset, names[0]).alias("id")), "id", "semi")
    data_type = t.ArrayType(t.StructType([t.StructField(names[1], t.INT), t.StructField("rating", t.FLOAT)]))
    return ids.select("id", columns.applied(best, data_type, F.col("id"))).toDF(names[0], "recommendations")


class _ModelParams(HasPredictionCol):
    userCol = param(str, "the column of user ids", "user")
    itemCol = param(str, "the column of item ids", "item")
    coldStartStrategy = choice("what becomes of a row with an unknown user or item", "nan drop")
    blockSize = hint(int, 4096)


class ALSModel(Model, _ModelParams):
    rank: int
    _users: Factors
    _items: Factors

    @property
    def userFactors(self) -> DataFrame:
        return _frame(Factors(*self._users))

    @property
    def itemFactors(self) -> DataFrame:
        return _frame(Factors(*self._items))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        p, users, items = self._values, Factors(*self._users), Factors(*self._items)

        def predict(user: pa.Array, item: pa.Array) -> pa.Array:
            return from_numpy(np.einsum("ij,ij->i", _looked_up(users, user), _looked_up(items, item)))

        column = columns.applied(predict, t.FLOAT, _ids(dataset, p.userCol), _ids(dataset, p.itemCol), nullable=False)
        dataset = columns.appended(dataset, p.predictionCol, column)
        return dataset.dropna(subset=[p.predictionCol]) if p.coldStartStrategy == "drop" else dataset

    def recommendForUserSubset(self, dataset: DataFrame | None, numItems: int) -> DataFrame:
        names = self.getUserCol(), self.getItemCol()
        return _recommended(Factors(*self._users), Factors(*self._items), names, numItems, dataset)

    def recommendForItemSubset(self, dataset: DataFrame | None, numUsers: int) -> DataFrame:
        names = self.getItemCol(), self.getUserCol()
        return _recommended(Factors(*self._items), Factors(*self._users), names, numUsers, dataset)

    def recommendForAllUsers(self, numItems: int) -> DataFrame:
        return self.recommendForUserSubset(None, numItems)

    def recommendForAllItems(self, numUsers: int) -> DataFrame:
        return self.recommendForItemSubset(None, numUsers)


class ALS(Estimator[ALSModel], _ModelParams, HasSeed):
    ratingCol = param(str, "the column of ratings, which are all 1 if this is empty", "rating")
    rank = param(int, "the number of factors", 10, at_least(1))
    maxIter = param(int, "the number of iterations", 10, at_least(1))
    regParam = param(float, "the strength of the penalty, for each rating", 0.1, at_least(0))
    implicitPrefs = param(bool, "whether ratings are confidences that the user likes the item", False)
    alpha = param(float, "the confidence that an implicit rating of 1 adds", 1.0, at_least(0))
    nonnegative = param(bool, "whether the factors are at least 0", False)
    numUserBlocks = param(int, "the partitions of the users", 10, at_least(1))
    numItemBlocks = param(int, "the partitions of the items", 10, at_least(1))
    checkpointInterval = hint(int, 10)
    intermediateStorageLevel = hint(str, "MEMORY_AND_DISK")
    finalStorageLevel = hint(str, "MEMORY_AND_DISK")

    def setNumBlocks(self, value: int) -> ALS:
        return self._set(numUserBlocks=value, numItemBlocks=value)

    def _fit(self, dataset: DataFrame) -> ALSModel:
        p = self._values
        rating = columns.checked_number(dataset, p.ratingCol) if p.ratingCol else F.lit(1.0)
        ratings = dataset.select(_ids(dataset, p.userCol), _ids(dataset, p.itemCol), rating)
        users, items = factorized(ratings.toDF("user", "item", "rating"), p)
        return self._model(ALSModel, rank=p.rank, _users=users, _items=items)
