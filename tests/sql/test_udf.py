import datetime
import decimal
import os
import pickle
import threading
import time
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql import TaskContext
from sparksql.columnar.arrays import arrow_type
from sparksql.errors import AnalysisException, PySparkException, PythonException, SparkException
from sparksql.sql import Row, Window
from sparksql.sql import functions as F
from sparksql.sql import types as T
from sparksql.sql.python.results import Results


def values(frame):
    return [row[0] if len(row) == 1 else tuple(row) for row in frame.collect()]


def condition(action):
    with pytest.raises(PySparkException) as caught:
        action()
    return caught.value.getCondition()


def returning(results, data_type, use_arrow):
    return F.udf(lambda place: results[place], data_type, useArrow=use_arrow)("id")


@pytest.fixture
def scores(spark):
    rows = [("a", 1), ("a", 2), ("b", None), ("b", 4), (None, 5)]
    return spark.createDataFrame(rows, "k string, v long")


def test_runs_in_another_process_with_sparks_names(spark):
    where = F.udf(lambda _, add=0: os.getpid() + add, "long")
    frame = spark.range(1).select(where("id", add=F.lit(0)))
    assert frame.columns == ["<lambda>(id, add => 0)"]
    assert values(frame) != [os.getpid()]


def test_values_of_all_kinds_make_the_round_trip(spark):
    schema = "a date, b timestamp, c decimal(5,2), d array<int>, e map<string,double>, f struct<x:binary>, g boolean"
    moment = datetime.datetime(2020, 1, 2, 3, 4, 5, 6)
    row = (moment.date(), moment, decimal.Decimal("1.25"), [1, None], {"k": 1.5}, (b"x",), True)
    frame = spark.createDataFrame([row, (None,) * 7], schema)
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    for make in (F.udf, lambda *args: F.udf(*args, useArrow=False), F.arrow_udf):
        assert frame.select([make(lambda x: x, f.dataType)(f.name) for f in frame.schema]).collect() == frame.collect()
    flat = frame.drop("f")
    assert flat.select([F.pandas_udf(lambda x: x, f.dataType)(f.name) for f in flat.schema]).collect() == flat.collect()
    assert frame.mapInPandas(lambda frames: frames, schema).collect() == frame.collect()


@pytest.mark.parametrize(
    ("data_type", "use_arrow", "results", "expected"),
    [
        ("tinyint", False, [1, 300, True, 1.5, "1"], [1, 44, None, None, None]),
        ("double", False, [1, 1.5], [None, 1.5]),
        ("string", False, [True, 1e10, [1, None], {"a": 1}], ["true", "1.0E10", "[1, null]", "{a=1}"]),
        ("array<int>", False, [(1, "a"), 1], [[1, None], None]),
        ("decimal(3,1)", False, [decimal.Decimal("1.25"), 1], [decimal.Decimal("1.3"), None]),
        ("double", True, [1, 1.5], [1.0, 1.5]),
        ("int", True, ["12", None], [12, None]),
        ("string", True, [True, 1e10], ["true", "10000000000.0"]),
        ("decimal(3,1)", True, [decimal.Decimal("1.25")], [decimal.Decimal("1.2")]),
        ("struct<a:double>", True, [(1,), {"a": 2}, None], [Row(a=1.0), Row(a=2.0), None]),
    ],
)
def test_results_of_another_type(spark, data_type, use_arrow, results, expected):
    assert values(spark.range(len(results)).select(returning(results, data_type, use_arrow))) == expected


@pytest.mark.parametrize(
    ("data_type", "result"), [("tinyint", 300), ("int", "a"), (T.ArrayType(T.IntegerType(), False), [None])]
)
def test_results_that_do_not_fit(spark, data_type, result):
    with pytest.raises(PythonException):
        spark.range(1).select(returning([result], data_type, True)).collect()


def test_stands_wherever_an_expression_does(spark):
    spark.udf.register("Half", lambda x: x // 2, "long")
    assert spark.sql("SELECT half(*) FROM range(1)").columns == ["Half(id)"]
    query = """SELECT half(a.id), sum(half(b.id)) FROM range(8) a JOIN range(4) b ON half(a.id + b.id) = b.id
        WHERE half(a.id) < 2 GROUP BY half(a.id) ORDER BY half(sum(a.id)) DESC"""
    assert values(spark.sql(query)) == [(1, 3), (0, 0)]
    assert values(spark.sql("SELECT if(x IS NULL, -1, half(x)) FROM VALUES (NULL), (4) t(x)")) == [-1, 2]
    spark.sql("DROP TEMPORARY FUNCTION half")
    assert condition(lambda: spark.sql("SELECT half(1)")) == "UNRESOLVED_ROUTINE"


def test_runs_once_for_each_row(spark, tmp_path):
    calls = spark.sparkContext.accumulator(0)
    counted = F.udf(lambda x: calls.add(1) or x, "long")
    spark.range(10).write.parquet(str(tmp_path / "t"))
    frame = spark.read.parquet(str(tmp_path / "t"))
    for query in (
        frame.select(counted(F.lit(1))),
        frame.where(counted("id").between(2, 5)),
        frame.select(counted("id").alias("x")).where("x > 3").select("x", F.col("x") + 1),
        frame.select(counted("id"), F.udf(str)(counted("id"))),
    ):
        calls.value = 0
        query.collect()
        assert calls.value == 10


def test_a_chain_is_one_call(spark, capsys):
    add, text = F.udf(lambda a, b: a + b, "long"), F.udf(lambda x: f"<{x}>")
    frame = spark.range(2).withColumn("x", add("id", F.lit(1))).select(text(add(F.lit(10), "x")))
    frame.explain()
    assert capsys.readouterr().out.count("python:") == 1
    assert values(frame) == ["<11>", "<12>"]


def test_shares_what_rdd_tasks_do(spark):
    names = spark.sparkContext.broadcast({0: "x", 1: "y"})
    label = F.udf(lambda _: names.value[TaskContext.get().partitionId()])
    frame = spark.sparkContext.parallelize([(1,), (2,)], 2).toDF(["a"]).select(label("a"))
    assert frame.rdd.map(lambda row: row[0]).collect() == ["x", "y"]


def test_a_failure_shows_the_users_lines(spark):
    def first(items):
        return next(iter(items))

    with pytest.raises(PythonException, match=r"(?s)in first\n\s+return next\(iter\(items\)\).*StopIteration"):
        spark.range(1).select(F.udf(first)(F.array())).collect()


def test_a_dead_worker_is_replaced(spark, tmp_path):
    def dies_once(x):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return x

    assert values(spark.range(2).select(F.udf(dies_once, "long")("id"))) == [0, 1]


def test_is_cancelled(spark, tmp_path):
    def waits(_):
        (tmp_path / "started").touch()
        time.sleep(600)

    def cancel():
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        spark.sparkContext.cancelAllJobs()

    threading.Thread(target=cancel, daemon=True).start()
    with pytest.raises(SparkException, match="SPARK_JOB_CANCELLED"):
        spark.range(1).select(F.udf(waits)("id")).collect()


def test_runs_on_the_spot_outside_a_task(spark):
    from sparksql.functions.evaluator import evaluate

    plan = spark.range(1).select(F.udf(lambda x: os.getpid() + x, "long")(F.lit(1)))._plan
    (column,) = evaluate(pickle.loads(pickle.dumps(plan.columns)), {}, 1)
    assert column.to_pylist() == [os.getpid() + 1]


def test_iterators_may_read_ahead_and_nest(spark):
    @F.pandas_udf("long")
    def minus_least(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        whole = pd.concat(list(batches))
        yield from (whole[:3] - whole.min(), whole[3:] - whole.min())

    def prefetched(batches):
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, batches, None)
            while (batch := coming.result()) is not None:
                coming = pool.submit(next, batches, None)
                yield batch

    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 2)
    double = F.udf(lambda x: 2 * x, "long")
    frame = spark.range(5, 12, 1, 1).select(double("id").alias("x")).mapInArrow(prefetched, "x long")
    frame = frame.where(minus_least("x") > 2).select(double(minus_least("x")))
    assert values(frame) == [0, 4, 8, 12, 16]
    assert values(frame.limit(1)) == [0]


def test_vectorised_results_are_checked(spark):
    for function in (lambda s: s[:1], lambda s: 1, lambda s: s + 0.5):
        with pytest.raises(PythonException):
            spark.range(2).select(F.pandas_udf(function, "long")("id")).collect()
    swapped = F.arrow_udf(lambda a: pa.array([{"b": 1, "a": 2}] * len(a)), "a int, b int")
    assert values(spark.range(1).select(swapped("id"))) == [Row(a=2, b=1)]


def test_aggregates(scores):
    @F.pandas_udf("string")
    def shown(v: pd.Series) -> str:
        return str(v.tolist())

    @F.arrow_udf("long")
    def total(batches: Iterator[pa.Array]) -> int:
        return sum(sum(batch.drop_null().to_pylist()) for batch in batches)

    grouped = scores.groupBy("k").agg(shown("v"), total("v"), F.count("v")).orderBy("k")
    assert values(grouped) == [(None, "[5]", 5, 1), ("a", "[1, 2]", 3, 2), ("b", "[nan, 4.0]", 4, 1)]
    window = Window.orderBy("v").rowsBetween(-1, 0)
    assert values(scores.select(total("v").over(window))) == [0, 1, 3, 6, 9]
    assert condition(lambda: scores.select(total(total("v")))) == "NESTED_AGGREGATE_FUNCTION"


def test_groups_keep_their_own_types(scores):
    def described(key, frame):
        return pd.DataFrame({"text": [f"{frame.v.dtype} {frame.index.tolist()}"], "k": [key[0]]})

    result = scores.groupBy("k").applyInPandas(described, "k string, text string").orderBy("k")
    assert values(result) == [(None, "int64 [0]"), ("a", "int64 [0, 1]"), ("b", "float64 [0, 1]")]
    with pytest.raises(PythonException, match="RESULT_COLUMN_NAMES_MISMATCH"):
        scores.groupBy("k").applyInPandas(described, "k string, other string").collect()


def test_groups_span_batches(spark):
    def counted(key, table):
        return pa.table({"k": [key[0].as_py()], "n": [table.num_rows]})

    groups = spark.range(300_000).groupBy(F.col("id") % 3)
    spark.conf.set("spark.sql.shuffle.partitions", 1)
    assert values(groups.applyInArrow(counted, "k long, n long")) == [(k, 100_000) for k in range(3)]


def test_cogroup(spark, scores):
    def sizes(key, left, right):
        return pd.DataFrame([(key[0], len(left), len(right), str(right.n.dtype))])

    other = spark.createDataFrame([("a", 1), ("c", 2)], "k string, n int")
    paired = scores.groupBy("k").cogroup(other.groupBy("k")).applyInPandas(sizes, "k string, l int, r int, t string")
    expected = [(None, 1, 0), ("a", 2, 1), ("b", 2, 0), ("c", 0, 1)]
    assert values(paired.orderBy("k")) == [(*row, "int32") for row in expected]


def test_table_functions_in_lateral_joins(spark):
    @F.udtf(returnType="n long")
    class Upto:
        def eval(self, stop):
            yield from ((n,) for n in range(stop % 3))

    spark.udtf.register("upto", Upto)
    assert values(Upto(stop=F.lit(2))) == [0, 1]
    assert values(spark.sql("SELECT * FROM range(4), LATERAL upto(id)")) == [(1, 0), (2, 0), (2, 1)]
    padded = [(0, None), (1, 0), (2, 0), (2, 1), (3, None)]
    assert values(spark.sql("SELECT * FROM range(4) LEFT JOIN LATERAL upto(id)")) == padded
    assert condition(lambda: spark.sql("SELECT upto(1)")) == "NOT_A_SCALAR_FUNCTION"


def test_table_arguments(spark, scores):
    @F.udtf(returnType="seen string")
    class Seen:
        def __init__(self):
            self.seen = []

        def eval(self, row, most=9):
            self.seen.append(row.v)
            if len(self.seen) == most:
                raise F.SkipRestOfInputTableException

        def terminate(self):
            yield (str(self.seen),)

    spark.udtf.register("seen", Seen)
    scores.createOrReplaceTempView("scores")
    by_key = ["[5]", "[2, 1]", "[4, None]"]
    assert values(spark.sql("SELECT * FROM seen(TABLE(scores) PARTITION BY k ORDER BY v DESC)")) == by_key
    assert values(Seen(scores.asTable().partitionBy("k").orderBy(F.desc("v")))) == by_key
    query = "FROM seen(row => TABLE(SELECT * FROM scores WHERE v > 1) WITH SINGLE PARTITION ORDER BY (v, k), most => 2)"
    assert values(spark.sql(query)) == ["[2, 4]"]
    with pytest.raises(AnalysisException):
        spark.sql("SELECT * FROM explode(TABLE(scores))")


def test_analyze_shapes_the_call(scores):
    @F.udtf
    class Doubled:
        @staticmethod
        def analyze(table, name):
            schema = T.StructType().add(name.value, "long")
            order, select = [F.OrderingColumn("v", ascending=False)], [F.SelectedColumn("v * 2", "twice")]
            return F.AnalyzeResult(schema, withSinglePartition=True, orderBy=order, select=select)

        def __init__(self, result):
            self.name = result.schema.names[0]

        def eval(self, row, name):
            yield {self.name: row.twice}

    result = Doubled(scores.asTable(), F.lit("x"))
    assert (result.columns, values(result)) == (["x"], [10, 8, 4, 2, None])
    assert condition(lambda: Doubled(scores.asTable())) == "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON"


def test_arrow_table_functions(scores):
    @F.arrow_udtf(returnType="n int")
    class Sizes:
        def eval(self, batch):
            yield pa.table({"n": [batch.num_rows]})

    assert values(Sizes(scores.asTable().partitionBy("k"))) == [1, 2, 2]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.none() | st.lists(st.none() | st.tuples(st.none() | st.text(), st.integers(-9, 9)), max_size=3)))
def test_results_convert_as_arrow_would(rows):
    data_type = T.DataType.fromDDL("array<struct<a:string,b:int>>")
    for uses_arrow in (True, False):
        assert Results(uses_arrow).column(rows, data_type, "x").equals(pa.array(rows, arrow_type(data_type)))


def test_a_star_import_spares_pythons_own_names():
    assert {"udf", "random", "uuid", "chr"} & set(F.__all__) == {"udf"}


def test_pandas_times_are_in_the_sessions_zone(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    times = ["2020-11-01 00:30", "2020-11-01 01:30", None]
    made = F.pandas_udf(lambda _: pd.Series(pd.to_datetime(times)), "timestamp")("id")
    assert values(spark.range(0, 3, 1, 1).select(made.cast("long"))) == [1604205000, 1604212200, None]
