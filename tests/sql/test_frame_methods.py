"""The DataFrame and Column methods beyond selecting, joining and grouping. Expected values are Spark's."""

import gc
import inspect
import threading

import pytest

from sparksql.errors import PySparkException
from sparksql.sql import Observation, Row, Window
from sparksql.sql import functions as F
from sparksql.sql.types import LongType, StructField, StructType


@pytest.fixture
def df(spark):
    return spark.createDataFrame(
        [(1, "a", 2.0), (2, None, 3.5), (2, "b", None), (None, "c", 1.0)], "i int, s string, x double"
    )


@pytest.fixture
def structs(spark):
    inner = "named_struct('a', 1, 'b', named_struct('c', 2, 'd', 3))"
    return spark.sql(f"SELECT {inner} AS s, if(id = 0, NULL, {inner}) AS n FROM range(2)")


def test_fields_are_added_replaced_and_dropped(structs):
    changed = structs.select(
        F.col("s").withField("b.e", F.lit(None)), structs.n.withField("A", F.lit("x")).dropFields("b.c", "z")
    )
    assert changed.columns[0] == "update_fields(s, WithField(update_fields(s.b, WithField(NULL))))"
    assert changed.dtypes[1][1] == "struct<A:string,b:struct<d:int>>"
    assert [field.nullable for field in changed.schema] == [False, True]
    assert changed.collect() == [((1, (2, 3, None)), None), ((1, (2, 3, None)), ("x", (3,)))]


def test_a_long_chain_of_nested_updates_stays_small(structs):
    column = structs.n
    for number in range(60):
        column = column.withField(f"b.f{number}", F.lit(number))
    assert structs.select(column).tail(1)[0][0].b[2:] == tuple(range(60))


def test_metadata_follows_a_column_but_not_what_is_computed_from_it(spark, df):
    noted = df.withMetadata("i", {"unit": "m"})
    kept = [
        noted.select(noted.i.alias("j")),
        noted.toDF(*"abc"),
        noted.groupBy("i").count(),
        noted.union(df),
        noted.alias("t"),
    ]
    lost = [noted.select(noted.i + 1), noted.select(noted.i.cast("int")), noted.select(noted.i.alias("j", metadata={}))]
    assert [frame.schema[0].metadata for frame in kept + lost] == [{"unit": "m"}] * 5 + [{}] * 3
    schema = StructType([StructField("id", LongType(), True, {"comment": "key"})])
    assert spark.createDataFrame([(1,)], schema).select("id").schema == schema


def test_patterns_stand_for_columns(spark, df):
    assert df.select(df.colRegex("`[IS]`"), df.colRegex("x"), df.colRegex("`i`") + 1).columns == [
        "i",
        "s",
        "x",
        "(i + 1)",
    ]
    query = "SELECT `(i)?+.+`, hash(`i|s`), d.`[x]` FROM (SELECT 1 i, 2 s, 3 x) d WHERE `i` = 1"
    session = spark.newSession()
    session.conf.set("spark.sql.parser.quotedRegexColumnNames", True)
    assert session.sql(query).collect() == [(2, 3, -222940379, 3)]


def test_transpose_and_crosstab(df):
    assert df.select("s", "i", "x").transpose().collect() == [
        Row(key="i", a=1.0, b=2.0, c=None),
        Row(key="x", a=2.0, b=None, c=1.0),
    ]
    table = df.stat.crosstab("i", "s")
    assert table.columns == ["i_s", "a", "b", "c", "null"]
    assert sorted(table.collect()) == [("1", 1, 0, 0, 0), ("2", 0, 1, 0, 1), ("null", 0, 0, 1, 0)]


def test_frequent_items_include_null_and_all_above_the_support(df):
    assert df.freqItems(["i"], 0.6).collect() == [Row(i_freqItems=[2])]
    assert set(df.freqItems(["i", "s"]).first().s_freqItems) == {"a", "b", "c", None}


def test_zips(spark, df):
    left, right = df.withColumn("j", df.i + 1), df.select((df.i * 10).alias("k"), "s")
    assert left.zip(right).select("j", right.k).collect() == [(2, 10), (3, 20), (3, 20), (None, None)]
    assert spark.range(2).zip(spark.range(2).selectExpr("-id")).collect() == [(0, 0), (1, -1)]
    assert spark.range(0, 9, 1, 3).sort(F.desc("id")).zipWithIndex().collect() == [(8 - n, n) for n in range(9)]


def test_nearest_rows(spark, df):
    numbers = spark.range(5)
    distance = F.abs(numbers.id - df.x - 0.1)
    nearest = df.nearestByJoin(numbers, distance, 1, "exact", "distance", joinType="leftouter")
    assert set(nearest.select(df.x, numbers.id).collect()) == {(2.0, 2), (3.5, 4), (None, None), (1.0, 1)}
    assert df.nearestByJoin(numbers, distance, 2, "approx", "similarity").count() == 6


def test_keys_hash_to_the_partitions_that_they_have_in_spark(df):
    assert set(df.repartition(3, "i").select("i", F.spark_partition_id()).collect()) == {(1, 1), (2, 0), (None, 0)}


def test_names_and_nullability_that_only_pyspark_gives(df):
    assert df.select(1 + df.i, 2 * df.i, 1 - df.i).columns == ["(i + 1)", "(i * 2)", "(1 - i)"]
    assert [field.nullable for field in df.fillna(0).schema] == [True, True, False]


def test_rows_name_their_partition(df):
    placed = df.repartitionById(3, -df.i).select("i", F.spark_partition_id())
    assert set(placed.collect()) == {(1, 2), (2, 1), (None, 0)}


def test_to_matches_by_name_at_every_depth(spark):
    given = spark.sql("SELECT array(struct(1 a, 2 b)) x, map(1, struct(1 a, 2 b)) m, 5 unwanted")
    schema = StructType.fromDDL("M map<long, struct<a: string>>, x array<struct<b: long, z: int>>, absent date")
    assert given.to(schema).schema.simpleString() == schema.simpleString()
    assert given.to(schema).collect() == [({1: ("1",)}, [(2, None)], None)]


def test_an_observation_is_taken_by_the_first_action_also_through_a_view(spark, tmp_path):
    path, observation = str(tmp_path / "rows"), Observation("sizes")
    spark.range(4).write.parquet(path)
    spark.read.parquet(path).observe(observation, F.count("*").alias("rows"), F.max("id")).createOrReplaceTempView(
        "seen"
    )
    spark.sql("SELECT id FROM range(9) WHERE id IN (SELECT id FROM seen WHERE id > 2)").write.parquet(path, "overwrite")
    assert observation.get == {"rows": 4, "max(id)": 3}
    assert spark.read.parquet(path).collect() == [(3,)]


@pytest.mark.parametrize("eager", [True, False])
def test_a_checkpoint_outlives_its_source_and_frees_its_blocks(spark, tmp_path, eager):
    path, blocks = str(tmp_path / "rows"), spark._application.runtime.blocks
    spark.range(3).write.parquet(path)
    source = spark.read.parquet(path)
    kept = source.localCheckpoint(eager)
    assert kept.count() == 3
    spark.range(1).write.parquet(path, "overwrite")
    assert kept.filter(source.id > 0).join(kept.alias("again"), "id").count() == 2
    assert "checkpoint" in kept._explanation("extended")
    gc.collect()
    held = len(blocks)
    del kept
    gc.collect()
    assert len(blocks) < held


def test_semantics_and_json(df):
    assert df.semanticHash() == df.alias("other").semanticHash() != df.limit(1).semanticHash()
    assert df.toJSON().take(2) == ['{"i":1,"s":"a","x":2.0}', '{"i":2,"x":3.5}']


def test_dropping_a_column_that_both_sides_have_drops_the_left_one(df):
    counts = df.groupBy("i").count()
    assert df.join(counts, df.i == counts.i).drop(counts.i).columns == ["s", "x", "i", "count"]


def test_many_filters_between_projections_keep_their_order(spark):
    frame = spark.range(-2, 30)
    for number in range(20):
        frame = frame.where(F.col("id") != number).withColumn(f"c{number}", F.col("id") - number)
        frame = frame.where(100 / F.col(f"c{number}") > -90)
    assert [row.id for row in frame.collect()] == [-2, *range(20, 30)]


def test_interrupts_reach_only_the_tagged_queries_of_their_session(spark):
    session, started, released, failures = spark.newSession(), threading.Event(), threading.Event(), []

    def wait(batches, task):
        started.set()
        released.wait()
        task.check_killed()

    def run():
        session.addTag("slow")
        with pytest.raises(PySparkException) as failure, session.range(1)._execution() as query:
            query.run(wait)
        failures.append(failure.value.getCondition())

    thread = threading.Thread(target=run)
    thread.start()
    try:
        started.wait()
        assert (session.getTags(), spark.interruptAll(), session.interruptTag("other")) == (set(), [], [])
        assert len(session.interruptTag("slow")) == 1
    finally:
        released.set()
        thread.join()
    assert failures == ["SPARK_JOB_CANCELLED"]


def test_the_last_of_two_map_keys_can_win(spark):
    session = spark.newSession()
    session.conf.set("spark.sql.mapKeyDedupPolicy", "LAST_WIN")
    maps = "string(map(2, 1, 1, 2, 2, 3)), str_to_map('a:1,a:2'), transform_keys(map(1, 1, 2, 2), (k, v) -> 1)"
    assert session.sql(f"SELECT {maps}").first() == ("{2 -> 3, 1 -> 2}", {"a": "2"}, {1: 2})


def test_functions_and_columns_describe_themselves():
    assert str(inspect.signature(F.lag)) == "(col, offset=None, default=None)"
    running = F.sum("a").over(Window.partitionBy("b").rowsBetween(-float("inf"), 0))
    assert repr(running) == "Column<'sum(a) OVER (PARTITION BY b ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)'>"


def test_an_error_gives_its_place_in_the_text(spark):
    with pytest.raises(PySparkException) as failure:
        spark.sql("SELECT nowhere")
    (context,) = failure.value.getQueryContext()
    assert (context.fragment(), context.startIndex(), context.stopIndex()) == ("nowhere", 7, 13)


MISTAKES = {
    "DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS": lambda df: df.select(F.struct("i").dropFields("i")),
    "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE": lambda df: df.repartitionById(2, "s"),
    "FIELD_NOT_FOUND": lambda df: df.select(F.struct("i").withField("q.r", df.i)),
    "INVALID_COLUMN_OR_FIELD_DATA_TYPE": lambda df: df.to(StructType.fromDDL("s int")),
    "INVALID_OBSERVED_METRICS.NON_AGGREGATE_FUNC_ARG_IS_ATTRIBUTE": lambda df: df.observe("name", df.i),
    "JVM_ATTRIBUTE_NOT_SUPPORTED": lambda df: df._jdf,
    "NO_OBSERVE_BEFORE_GET": lambda df: Observation().get,
    "NOT_SUPPORTED_BY_SPARKSQL": lambda df: df.sparkSession.conf.set("spark.jars", "my-udfs.jar"),
    "NULLABLE_COLUMN_OR_FIELD": lambda df: df.to(StructType.fromDDL("i int not null")),
    "TRANSPOSE_EXCEED_ROW_LIMIT": lambda df: df.sparkSession.range(501).transpose(),
    "TRANSPOSE_INVALID_INDEX_COLUMN": lambda df: df.transpose(df.i + 1),
    "TRANSPOSE_NO_LEAST_COMMON_TYPE": lambda df: df.transpose(),
    "VALUE_NOT_ALLOWED": lambda df: df.select(df.colRegex("`(`")),
    "ZIP_PLANS_NOT_MERGEABLE": lambda df: df.zip(df.limit(1)),
}


@pytest.mark.parametrize("condition", MISTAKES)
def test_mistakes_are_named(df, condition):
    with pytest.raises(PySparkException) as failure:
        MISTAKES[condition](df)
    assert failure.value.getCondition() == condition
