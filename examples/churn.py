"""Predicts which made-up customers leave: `sparksql submit examples/churn.py`."""

from sparksql.ml import Pipeline
from sparksql.ml.classification import LogisticRegression
from sparksql.ml.evaluation import BinaryClassificationEvaluator
from sparksql.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler
from sparksql.ml.tuning import CrossValidator, ParamGridBuilder
from sparksql.sql import SparkSession

spark = SparkSession.builder.appName("churn").getOrCreate()
customers = (
    spark.range(20_000)
    .selectExpr("elt(1 + int(id % 3), 'free', 'basic', 'full') AS plan", "id % 37 AS months", "id % 5 AS complaints")
    .selectExpr("*", "double(complaints / 2 - months / 12 + int(plan = 'free') + randn(1) > 1) AS label")
)
train, test = customers.randomSplit([0.8, 0.2], seed=1)

regression = LogisticRegression()
pipeline = Pipeline(
    stages=[
        StringIndexer(inputCol="plan", outputCol="plan_index"),
        OneHotEncoder(inputCol="plan_index", outputCol="plans"),
        VectorAssembler(inputCols=["plans", "months", "complaints"], outputCol="features"),
        regression,
    ]
)
grid = ParamGridBuilder().addGrid(regression.regParam, [0.001, 0.1]).build()
evaluator = BinaryClassificationEvaluator()
model = CrossValidator(estimator=pipeline, estimatorParamMaps=grid, evaluator=evaluator).fit(train)

print("coefficients:", model.bestModel.stages[-1].coefficients)
print(f"area under the ROC curve: {evaluator.evaluate(model.transform(test)):.3f}")
