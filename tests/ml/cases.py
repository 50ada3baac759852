"""Models that run on both engines. To record Spark's numbers: `python tests/ml/cases.py`, with PySpark installed."""

import importlib
import json
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_name("recorded.json")
MODULES = "classification clustering evaluation feature functions linalg recommendation regression tuning"
TEXTS = [
    "The  cat sat on the MAT ",
    "",
    "a naïve dog, and a cat's dog",
    " leading space",
    "cat cat cat supercalifragilistic",
]


class Bench:
    """The data, and every public name of the package as an attribute."""

    def __init__(self, package):
        for name in ["", *(f".{module}" for module in MODULES.split())]:
            vars(self).update(vars(importlib.import_module(f"{package}.ml{name}")))
        random = np.random.RandomState(0)
        x = random.normal(size=(600, 4)) * [1, 10, 0.1, 3] + [0, 50, 1, -2]
        signal, kind = (x - x.mean(axis=0)) @ [1, -0.1, 4, 0], random.randint(4, size=600)
        noisy = signal + random.normal(size=600) + 2 * (kind % 2) - 1
        counts = random.poisson(np.exp(np.outer(signal, [0.4, -0.4, 0, 0.1, 0, 0]) - 1)).astype(float)
        dense = map(self.Vectors.dense, x)
        sparse = [self.Vectors.sparse(6, np.flatnonzero(row), row[row != 0]) for row in counts]
        targets = np.array([noisy + 7, noisy > 0, np.digitize(noisy, [-1, 1]), 0.5 + np.arange(600) % 3]).tolist()
        rows = list(zip(range(600), dense, sparse, *x.T[:2].tolist(), ["pqrs"[at] for at in kind], *targets))
        names = ["id", "features", "counts", "a", "b", "kind", "amount", "label", "grade", "w"]
        users, items = random.normal(size=(2, 40, 2))
        ratings = [(u, i, float(users[u] @ items[i] + 3 + random.normal() / 5)) for u, i in np.ndindex(40, 40)]
        ratings = [ratings[at] for at in random.permutation(1600)]
        self._frames = {
            "train": (rows[:300], names),
            "test": (rows[300:], names),
            "few": (rows[300:304], names),
            "texts": ([(text,) for text in TEXTS], ["text"]),
            "ratings": (ratings[::2], ["user", "item", "rating"]),
            "other_ratings": (ratings[1::2], ["user", "item", "rating"]),
        }

    def on(self, spark):
        """A copy, whose DataFrames are made when they are first used."""
        bench = object.__new__(Bench)
        vars(bench).update(vars(self), spark=spark)
        return bench

    def __getattr__(self, name):
        return vars(self).setdefault(name, self.spark.createDataFrame(*self._frames[name]).coalesce(2))


def numbers(*values):
    return [float(x) for value in values for x in np.ravel(value.toArray() if hasattr(value, "toArray") else value)]


def outputs(m, model, *names):
    return numbers(*[value for row in model.transform(m.few).select(*names).collect() for value in row])


def linear(m, **params):
    model = m.LinearRegression(labelCol="amount", **params).fit(m.train)
    return numbers(model.coefficients, model.intercept)


def logistic(m, **params):
    model = m.LogisticRegression(**params).fit(m.train)
    return numbers(model.coefficientMatrix, model.interceptVector)


def linear_summary(m):
    s = m.LinearRegression(labelCol="amount", weightCol="w").fit(m.train).summary
    errors = s.rootMeanSquaredError, s.meanAbsoluteError, s.r2, s.r2adj, s.explainedVariance, s.degreesOfFreedom
    return numbers(*errors, s.coefficientStandardErrors, s.tValues, s.pValues, s.devianceResiduals)


def logistic_summary(m):
    model = m.LogisticRegression(weightCol="w", threshold=0.7).fit(m.train)
    s = model.summary
    by_label = s.precisionByLabel, s.recallByLabel, s.falsePositiveRateByLabel, s.fMeasureByLabel(2.0)
    figures = numbers(s.accuracy, s.areaUnderROC, s.weightedFMeasure(), s.objectiveHistory[-1], *by_label)
    return figures + outputs(m, model, "rawPrediction", "probability", "prediction")


def bayes(m, kind, features):
    stages = [m.Binarizer(inputCol="counts", outputCol="seen")]
    stages.append(m.NaiveBayes(modelType=kind, featuresCol=features, labelCol="grade", weightCol="w", smoothing=0.5))
    return outputs(m, m.Pipeline(stages=stages).fit(m.train), "rawPrediction", "probability", "prediction")


def scaler(m, stage):
    return outputs(m, stage.setOutputCol("out").fit(m.train), "out")


def with_kinds(m, estimator):
    indexer = m.StringIndexer(inputCol="kind", outputCol="index")
    assembler = m.VectorAssembler(inputCols=["features", "index"], outputCol="all")
    return m.Pipeline(stages=[indexer, assembler, estimator.setFeaturesCol("all")]).fit(m.train)


def tree(m, estimator, *names):
    model = with_kinds(m, estimator)
    return outputs(m, model, "prediction", *names) + numbers(model.stages[-1].featureImportances)


def metrics(m, evaluator, names, **params):
    model = m.LogisticRegression(labelCol=evaluator.getLabelCol(), **params).fit(m.train)
    rows = model.transform(m.test).cache()
    return [evaluator.evaluate(rows, {evaluator.metricName: name}) for name in names.split()]


def texts(m):
    stages = [
        m.Tokenizer(inputCol="text", outputCol="words"),
        m.RegexTokenizer(inputCol="text", outputCol="tokens", pattern=r"\w+", gaps=False, minTokenLength=2),
        m.StopWordsRemover(inputCol="words", outputCol="kept"),
        m.NGram(inputCol="words", outputCol="pairs"),
        m.HashingTF(inputCol="words", outputCol="hashed", numFeatures=1000),
        m.CountVectorizer(inputCol="tokens", outputCol="counted", minDF=2),
    ]
    rows = m.Pipeline(stages=stages).fit(m.texts).transform(m.texts).collect()
    return [repr(row) for row in rows] + [" ".join(sorted(m.StopWordsRemover().getStopWords()))]


def categories(m):
    stages = [
        m.StringIndexer(inputCol="kind", outputCol="index", handleInvalid="keep"),
        m.OneHotEncoder(inputCol="index", outputCol="hot"),
        m.QuantileDiscretizer(inputCol="a", outputCol="bucket", numBuckets=4, relativeError=0),
        m.VectorAssembler(inputCols=["hot", "counts", "bucket"], outputCol="all"),
        m.IndexToString(inputCol="index", outputCol="back"),
    ]
    rows = m.Pipeline(stages=stages).fit(m.train).transform(m.few).select("index", "hot", "bucket", "all", "back")
    slots = sorted(
        (s["idx"], kind, s["name"])
        for kind, each in rows.schema["all"].metadata["ml_attr"]["attrs"].items()
        for s in each
    )
    return [*map(repr, rows.collect()), repr(slots), repr(rows.dtypes)]


def cross_validation(m):
    estimator = m.LinearRegression(labelCol="amount")
    grid = m.ParamGridBuilder().addGrid(estimator.regParam, [5.0, 0.01]).build()
    evaluator = m.RegressionEvaluator(labelCol="amount")
    validator = m.CrossValidator(
        estimator=estimator, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2, foldCol="fold"
    )
    model = validator.fit(m.train.selectExpr("*", "int(id % 2) AS fold"))
    return numbers(model.avgMetrics, model.stdMetrics, model.bestModel.coefficients)


def clusters(m, **params):
    model = m.KMeans(k=3, seed=1, **params).fit(m.train)
    measure = params.get("distanceMeasure", "squaredEuclidean")
    return [
        model.summary.trainingCost,
        m.ClusteringEvaluator(distanceMeasure=measure).evaluate(model.transform(m.test)),
    ]


def factors(m, **params):
    model = m.ALS(rank=3, seed=1, regParam=0.02, numUserBlocks=2, numItemBlocks=2, **params).fit(m.ratings)
    return [m.RegressionEvaluator(labelCol="rating").evaluate(model.transform(m.other_ratings))]


def held_out(m, estimator, evaluator):
    return [evaluator.evaluate(with_kinds(m, estimator).transform(m.test))]


EXACT = {
    "linear": linear,
    "ridge": lambda m: linear(m, regParam=0.3, weightCol="w"),
    "ridge on raw sparse features": lambda m: linear(
        m, regParam=0.3, standardization=False, fitIntercept=False, featuresCol="counts"
    ),
    "linear predictions": lambda m: outputs(m, m.LinearRegression(labelCol="amount").fit(m.train), "prediction"),
    "linear summary": linear_summary,
    "multinomial bayes": lambda m: bayes(m, "multinomial", "counts"),
    "bernoulli bayes": lambda m: bayes(m, "bernoulli", "seen"),
    "complement bayes": lambda m: bayes(m, "complement", "counts"),
    "gaussian bayes": lambda m: bayes(m, "gaussian", "features"),
    "standard scaler": lambda m: scaler(m, m.StandardScaler(inputCol="counts", withMean=True)),
    "min-max scaler": lambda m: scaler(m, m.MinMaxScaler(inputCol="counts", min=-1)),
    "max-abs scaler": lambda m: scaler(m, m.MaxAbsScaler(inputCol="features")),
    "robust scaler": lambda m: scaler(m, m.RobustScaler(inputCol="features", withCentering=True, relativeError=1e-6)),
    "idf": lambda m: scaler(m, m.IDF(inputCol="counts", minDocFreq=100)),
    "pca": lambda m: scaler(m, m.PCA(inputCol="features", k=3)),
    "sparse pca": lambda m: scaler(m, m.PCA(inputCol="counts", k=2)),
    "classification tree": lambda m: tree(m, m.DecisionTreeClassifier(maxDepth=3), "rawPrediction"),
    "entropy tree": lambda m: tree(
        m, m.DecisionTreeClassifier(impurity="entropy", weightCol="w", minInstancesPerNode=15), "probability"
    ),
    "regression tree": lambda m: tree(m, m.DecisionTreeRegressor(labelCol="amount", maxDepth=4, minInstancesPerNode=5)),
    "multiclass tree": lambda m: tree(
        m, m.DecisionTreeClassifier(labelCol="grade", minInstancesPerNode=8), "probability"
    ),
    "vector indexer": lambda m: scaler(m, m.VectorIndexer(inputCol="counts", maxCategories=5, handleInvalid="keep")),
    "boosted regression": lambda m: tree(m, m.GBTRegressor(labelCol="amount", maxDepth=2, maxIter=4)),
    "boosted classification": lambda m: tree(m, m.GBTClassifier(maxDepth=2, maxIter=4), "probability"),
    "cross-validation": cross_validation,
}
ITERATED = {
    "elastic net": lambda m: linear(m, regParam=0.2, elasticNetParam=0.5, weightCol="w"),
    "elastic net by l-bfgs": lambda m: linear(
        m, regParam=0.2, elasticNetParam=0.5, solver="l-bfgs", standardization=False
    ),
    "logistic": logistic,
    "logistic elastic net": lambda m: logistic(m, regParam=0.05, elasticNetParam=0.7, weightCol="w"),
    "logistic on raw sparse features": lambda m: logistic(
        m, regParam=0.1, standardization=False, fitIntercept=False, featuresCol="counts"
    ),
    "multinomial": lambda m: logistic(m, labelCol="grade"),
    "multinomial elastic net": lambda m: logistic(m, labelCol="grade", regParam=0.02, elasticNetParam=0.5),
    "multinomial predictions": lambda m: outputs(
        m, m.LogisticRegression(labelCol="grade").fit(m.train), "rawPrediction", "probability", "prediction"
    ),
    "logistic summary": logistic_summary,
    "binary metrics": lambda m: metrics(m, m.BinaryClassificationEvaluator(weightCol="w"), "areaUnderROC areaUnderPR"),
    "multiclass metrics": lambda m: metrics(
        m,
        m.MulticlassClassificationEvaluator(labelCol="grade", weightCol="w", metricLabel=1, beta=2),
        "f1 weightedFalsePositiveRate fMeasureByLabel logLoss hammingLoss",
    ),
}
RANDOM = {
    "k-means": clusters,
    "cosine k-means": lambda m: clusters(m, distanceMeasure="cosine", initMode="random"),
    "forest": lambda m: held_out(m, m.RandomForestClassifier(seed=1, maxDepth=4), m.BinaryClassificationEvaluator()),
    "regression forest": lambda m: held_out(
        m, m.RandomForestRegressor(labelCol="amount", seed=1), m.RegressionEvaluator(labelCol="amount")
    ),
    "als": factors,
    "implicit als": lambda m: factors(m, implicitPrefs=True, maxIter=3),
}
TEXTUAL = {"texts": texts, "categories": categories}
CASES = EXACT | ITERATED | RANDOM | TEXTUAL

if __name__ == "__main__":
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.master("local[2]").config("spark.driver.host", "127.0.0.1").getOrCreate()
    bench = Bench("pyspark").on(spark)
    lines = [f"{json.dumps(name)}: {json.dumps(case(bench))}" for name, case in CASES.items()]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
