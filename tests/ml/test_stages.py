"""Params, saving, bad input, and what the recorded cases leave out."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sparksql import keyword_only
from sparksql.core.pickling import dumps
from sparksql.errors import PySparkException
from sparksql.ml import Pipeline, PipelineModel, Transformer, feature
from sparksql.ml.batches import VectorBatch, densified, sparse, vector_array
from sparksql.ml.classification import GBTClassifier, LogisticRegression, NaiveBayes, RandomForestClassifier
from sparksql.ml.clustering import KMeans, KMeansModel
from sparksql.ml.evaluation import MultilabelClassificationEvaluator, RankingEvaluator, RegressionEvaluator
from sparksql.ml.functions import array_to_vector, vector_to_array
from sparksql.ml.linalg import DenseMatrix, Vectors
from sparksql.ml.param import Param, Params, TypeConverters
from sparksql.ml.param.shared import HasInputCol
from sparksql.ml.recommendation import ALS, ALSModel
from sparksql.ml.regression import DecisionTreeRegressor, LinearRegression
from sparksql.ml.training.blocks import Moments
from sparksql.ml.tuning import ParamGridBuilder, TrainValidationSplit, TrainValidationSplitModel
from sparksql.ml.util import DefaultParamsReadable, DefaultParamsWritable

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
matrices = arrays(
    float, st.tuples(st.integers(2, 6), st.integers(1, 4)), elements=st.sampled_from([0, 0, 0.1, -3, 1e6])
)


@pytest.fixture
def points(spark):
    rows = spark.range(0, 90, 1, 3).selectExpr("id", "id % 10 AS a", "id % 7 AS b", "double(id % 10 > 4) AS label")
    return feature.VectorAssembler(inputCols=["a", "b"], outputCol="features").transform(rows)


@quick
@given(matrices, st.integers(0, 63))
def test_vectors_of_both_forms_survive_a_batch(x, forms):
    is_dense = forms >> np.arange(len(x)) & 1 == 1
    batch = VectorBatch(vector_array(x, is_dense).slice(1), "v")
    assert np.array_equal(densified(batch.rows), x[1:])
    assert np.array_equal(batch.is_dense, is_dense[1:])


@quick
@given(matrices)
def test_moments_merge_and_constants_have_no_deviation(x):
    w = np.arange(len(x)) + 0.3
    merged = Moments.of(x[:1], w[:1]) + Moments.of(sparse.csr_array(x[1:]), w[1:])
    assert merged.deviation() ** 2 == pytest.approx(np.atleast_2d(np.cov(x.T, aweights=w)).diagonal(), 1e-9, 1e-9)
    assert np.array_equal(merged.scatter == 0, np.ptp(x, axis=0) == 0)


def test_vectors_and_matrices_pass_through_files_and_arrays(spark, tmp_path):
    rows = [
        (Vectors.dense(1, 1e-5), DenseMatrix(1, 2, [1, 2])),
        (Vectors.sparse(3, {1: 4}), DenseMatrix(1, 1, [3]).toSparse()),
    ]
    spark.createDataFrame(rows, ["v", "m"]).coalesce(1).write.parquet(str(tmp_path / "t"))
    stored = spark.read.parquet(str(tmp_path / "t"))
    assert list(map(tuple, stored.collect())) == rows
    texts = stored.select(stored.v.cast("string"), array_to_vector(vector_to_array("v")).cast("string")).collect()
    assert texts == [("[1.0,1.0E-5]", "[1.0,1.0E-5]"), ("(3,[1],[4.0])", "[0.0,4.0,0.0]")]


@pytest.mark.parametrize("estimator", [LinearRegression, LogisticRegression, NaiveBayes, DecisionTreeRegressor])
@pytest.mark.parametrize(
    ("features", "label", "problem"),
    [
        (None, 1.0, "`features` holds a NULL"),
        (Vectors.dense(np.nan), 1.0, "`features` holds a NULL, NaN"),
        (Vectors.dense(1, 2), 1.0, "size 2, not 1"),
        (Vectors.dense(1), None, "`label` holds a NULL"),
    ],
)
def test_bad_rows_are_named(spark, estimator, features, label, problem):
    rows = spark.createDataFrame([(Vectors.dense(0), 0.0), (features, label)], ["features", "label"])
    with pytest.raises(PySparkException, match=problem):
        estimator().fit(rows)


@pytest.mark.parametrize(
    ("act", "problem"),
    [
        (lambda rows: LinearRegression(loss="huber"), "param loss"),
        (lambda rows: GBTClassifier().setValidationIndicatorCol("v"), "param validationIndicatorCol"),
        (lambda rows: KMeans(k=1), "`k` must be at least 2"),
        (lambda rows: KMeans(k="3"), "`k` takes an integer"),
        (lambda rows: KMeans(clusters=3), "`clusters` is not one of"),
        (lambda rows: KMeans().fit(rows.limit(0)), "there are none"),
        (lambda rows: KMeans(featuresCol="a").fit(rows), "`a` must hold vectors"),
        (lambda rows: KMeans(predictionCol="a").fit(rows).transform(rows), "`a` exists"),
        (lambda rows: LogisticRegression().fit(rows.withColumn("label", rows.a / 2)), "classes are whole numbers"),
        (
            lambda rows: feature.StringIndexer(inputCol="a").fit(rows.limit(2)).transform(rows).collect(),
            "holds 2, which",
        ),
    ],
)
def test_refusals_name_their_cause(points, act, problem):
    with pytest.raises(PySparkException, match=problem):
        act(points)


def test_a_stage_takes_only_a_dataframe():
    for act in (LogisticRegression().fit, Pipeline(stages=[]).fit, feature.Tokenizer().transform):
        with pytest.raises(PySparkException, match=r"`dataset` must be DataFrame, not pandas\.DataFrame"):
            act(pd.DataFrame())


class Shift(Transformer, HasInputCol, DefaultParamsWritable, DefaultParamsReadable):
    by = Param(Params._dummy(), "by", "what is added", typeConverter=TypeConverters.toInt)

    @keyword_only
    def __init__(self, inputCol=None, by=None):
        super().__init__()
        self._set(**self._input_kwargs)

    def _transform(self, dataset):
        return dataset.withColumn("shifted", dataset[self.getInputCol()] + self.getOrDefault(self.by))


def test_a_tuned_pipeline_is_saved_whole(points, tmp_path):
    forest = RandomForestClassifier(featuresCol="scaled", numTrees=3)
    scaler = feature.StandardScaler(inputCol="features", outputCol="scaled")
    pipeline = Pipeline(stages=[Shift(inputCol="a", by=2), scaler, forest])
    grid = ParamGridBuilder().addGrid(forest.maxDepth, [0, 3]).build()
    model = TrainValidationSplit(estimator=pipeline, estimatorParamMaps=grid, evaluator=RegressionEvaluator()).fit(
        points
    )
    model.save(str(tmp_path / "m"))
    loaded = TrainValidationSplitModel.load(str(tmp_path / "m"))
    assert loaded.bestModel.stages[-1].getMaxDepth() == 3
    assert loaded.getEstimatorParamMaps() == grid
    assert loaded.transform(points).collect() == model.transform(points).collect()


def test_saving_keeps_what_is_there_and_loading_names_damage(points, tmp_path):
    model, path = KMeans(k=3).fit(points), str(tmp_path / "m")
    model.save(path)
    with pytest.raises(PySparkException, match="it exists"):
        model.save(path)
    with pytest.raises(PySparkException, match="holds a KMeansModel"):
        PipelineModel.load(path)
    model.setPredictionCol("cluster").write().overwrite().save(path)
    assert KMeansModel.load(path).getPredictionCol() == "cluster"
    (tmp_path / "m" / "arrays.npz").write_bytes(b"PK")
    with pytest.raises(PySparkException, match="CANNOT_LOAD_MODEL"):
        KMeansModel.load(path)
    (tmp_path / "m" / "stage.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(PySparkException, match="version 2"):
        KMeansModel.load(path)


def test_a_transform_is_fixed_when_it_is_made_and_can_be_shipped(points):
    model = LogisticRegression(regParam=0.1).fit(points)
    predictions = model.transform(points)
    model.setThreshold(1.0)
    assert predictions.where("prediction != label").isEmpty()
    assert model.transform(points).where("prediction = 1").isEmpty()
    assert pickle.loads(dumps(model)).predict(Vectors.dense(9, 0)) == 0
    assert pickle.loads(dumps(predictions._plan.expressions))[-1].name == "prediction"


def test_rows_without_weight_do_not_count(points):
    model = LinearRegression(labelCol="id", weightCol="label").fit(points)
    assert model.summary.numInstances == 45
    assert list(model.coefficients) == pytest.approx(
        list(LinearRegression(labelCol="id").fit(points.where("label = 1")).coefficients)
    )


def test_one_class_and_constant_features(points):
    assert LogisticRegression().fit(points.where("label = 1")).intercept == np.inf
    model = LinearRegression(labelCol="a").fit(points.where("b = 3"))
    assert list(model.coefficients) == pytest.approx([1, 0])
    assert len(KMeans(k=5).fit(points.where("a < 2 AND b = 3")).clusterCenters()) == 2


def test_recommendations_are_the_best_predictions(spark, points, tmp_path):
    ALS(userCol="a", itemCol="b", ratingCol="id", rank=2, maxIter=2, nonnegative=True).fit(points).save(
        str(tmp_path / "m")
    )
    model = ALSModel.load(str(tmp_path / "m"))
    [(user, best)] = model.recommendForUserSubset(spark.createDataFrame([(3,), (3,), (99,)], "a INT"), 2).collect()
    ranked = model.transform(points.where("a = 3").dropDuplicates(["b"])).orderBy("prediction", ascending=False).take(2)
    assert (user, best) == (3, [(row.b, pytest.approx(row.prediction)) for row in ranked])
    assert min(min(row.features) for row in model.itemFactors.collect()) >= 0
    assert model.setColdStartStrategy("drop").transform(spark.createDataFrame([(99, 1)], "a INT, b INT")).isEmpty()


def test_metrics_of_lists(spark):
    rows = spark.createDataFrame([([1.0, 5.0, 2.0], [1.0, 2.0]), ([3.0], [4.0])], ["prediction", "label"])
    assert RankingEvaluator().evaluate(rows) == pytest.approx((1 + 2 / 3) / 2 / 2)
    assert RankingEvaluator(metricName="ndcgAtK", k=2).evaluate(rows) == pytest.approx(1 / (1 + 1 / np.log2(3)) / 2)
    assert MultilabelClassificationEvaluator(metricName="microPrecision").evaluate(rows) == 0.5
