"""Subqueries of DataFrames, hints, recursion, and what a session declares. Most SQL cases are in `sql_tests/`."""

import pytest

from sparksql.errors import AnalysisException, ParseException, SparkException, UnsupportedOperationException
from sparksql.sql import functions as F


def rows(df):
    return sorted(map(tuple, df.collect()), key=str)


def plan_of(df):
    return df._explanation("simple")


@pytest.fixture
def people(spark):
    return spark.createDataFrame([(1, [5, 6]), (2, []), (3, None)], "id INT, marks ARRAY<INT>")


@pytest.fixture
def orders(spark):
    return spark.createDataFrame([(1, 10), (1, 20), (2, 5)], "buyer INT, price INT")


def test_subqueries_read_outer_columns(people, orders):
    for outer in (F.col("id").outer(), people.id.outer()):
        own = orders.where(orders.buyer == outer)
        assert rows(people.select("id", own.agg(F.sum("price")).scalar())) == [(1, 30), (2, 5), (3, None)]
        assert rows(people.where(~own.exists()).select("id")) == [(3,)]
        assert rows(people.lateralJoin(own.select("price"), F.col("price") < 20).drop("marks")) == [(1, 10), (2, 5)]
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        orders.where(orders.buyer == F.col("id").outer()).collect()


def test_a_frame_can_be_its_own_subquery(orders):
    assert rows(orders.where(orders.price == orders.agg(F.max(orders.price)).scalar())) == [(1, 20)]
    dearer = orders.alias("i").where(F.col("i.price") > F.col("o.price").outer())
    assert rows(orders.alias("o").where(~dearer.exists())) == [(1, 20)]


def test_isin_takes_a_frame(people, orders):
    assert rows(people.where(people.id.isin(orders.select("buyer"))).select("id")) == [(1,), (2,)]
    assert rows(people.where(F.struct(people.id, F.lit(5)).isin(orders)).select("id")) == [(2,)]


def test_a_left_lateral_generator_keeps_rows_with_no_elements(spark, people):
    """Spark drops them, unless the join has a condition."""
    marks = spark.tvf.explode(F.col("marks").outer())
    assert rows(people.lateralJoin(marks, how="left").drop("marks")) == [(1, 5), (1, 6), (2, None), (3, None)]


def test_an_outer_map_is_read_anywhere_in_a_subquery(spark):
    maps = "VALUES (1, map(1, 1, 2, 2)), (2, map(2, 2, 1, 1)), (3, map(1, 1, 2, 2)), (4, NULL) t(id, m)"
    query = f"SELECT id, col FROM {maps} LEFT JOIN LATERAL (SELECT map_keys(m)[0] AS col UNION ALL SELECT m[3])"
    assert rows(spark.sql(f"{query} ON col > 0")) == [(1, 1), (2, 2), (3, 1), (4, None)]


def test_join_hints_choose_the_side_and_the_method(spark):
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
    spark.conf.set("spark.sql.shuffle.partitions", 2)
    large, small = spark.range(5000), spark.range(10)
    assert "ShuffledHashJoin Inner BuildRight" in plan_of(large.join(small, "id"))
    hinted = F.broadcast(large).where("id > 2").join(small, "id")
    assert "BroadcastHashJoin Inner BuildLeft" in plan_of(hinted)
    assert hinted.count() == 7

    spark.conf.unset("spark.sql.autoBroadcastJoinThreshold")
    query = "SELECT /*+ {} */ * FROM range(5000) a JOIN range(10) b USING (id)"
    assert "ShuffledHashJoin Inner BuildRight" in plan_of(spark.sql(query.format("SHUFFLE_HASH(B)")))
    assert "BroadcastHashJoin Inner BuildLeft" in plan_of(spark.sql(query.format("MERGE(b), MAPJOIN(a)")))
    assert "BroadcastHashJoin Inner BuildRight" in plan_of(
        spark.sql(query.replace("/*+ {} */", "-- /*+ MERGE(a) */\n"))
    )


def test_partitioning_hints(spark):
    def partitions(df):
        found = df.groupBy(F.spark_partition_id()).agg(F.min("id"), F.max("id"))
        return [row[1:] for row in rows(found)]

    assert len(partitions(spark.sql("SELECT /*+ REPARTITION(3) */ * FROM range(90)"))) == 3
    assert len(partitions(spark.range(90, numPartitions=6).hint("coalesce", 2))) == 2
    for df in (spark.range(90).hint("repartition_by_range", 3, "id"), spark.range(90).repartitionByRange(3, "id")):
        edges = [edge for part in partitions(df) for edge in part]
        assert len(edges) == 6 and edges == sorted(edges)


COUNTING = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r {}) SELECT * FROM r"


def test_a_recursion_runs_only_for_an_action_and_only_as_far_as_needed(spark):
    endless = spark.sql(COUNTING.format(""))
    assert "Recursion" in plan_of(endless)
    assert [row.n for row in endless.take(3)] == [1, 2, 3]


def test_limits_of_recursion_follow_the_settings(spark):
    spark.conf.set("spark.sql.cteRecursionRowLimit", 4)
    five = COUNTING.format("WHERE n < 5")
    with pytest.raises(SparkException, match="RECURSION_ROW_LIMIT_EXCEEDED"):
        spark.sql(five).collect()
    assert spark.sql(f"{five} LIMIT ALL").count() == 5
    spark.conf.set("spark.sql.cteRecursionLevelLimit", 4)
    with pytest.raises(SparkException, match="RECURSION_LEVEL_LIMIT_EXCEEDED"):
        spark.sql(f"{five} LIMIT ALL").collect()


def test_later_levels_may_put_nulls_inside_values(spark):
    step = "SELECT n + 1, path || array(nullif(n, 1)), struct(n AS x) FROM r WHERE n < 2"
    query = f"WITH RECURSIVE r(n, path, s) AS (SELECT 1, array(0), struct(0 AS x) UNION ALL {step}) TABLE r"
    assert rows(spark.sql(query)) == [(1, [0], (0,)), (2, [0, None], (1,))]


def test_a_recursive_view_inside_another_recursion(spark):
    spark.sql(COUNTING.format("WHERE n < 3")).cache().createTempView("three")
    spark.sql(COUNTING.format("WHERE n < 2")).createTempView("two")
    query = "WITH RECURSIVE r(m) AS (SELECT 1 UNION ALL SELECT m + n FROM r, two JOIN three USING (n) WHERE m < 3)"
    assert rows(spark.sql(f"{query} TABLE r")) == [(1,), (2,), (3,), (3,), (4,)]


def test_identifier_takes_parameters_only_as_names(spark, orders):
    orders.createTempView("orders")
    query = "SELECT ? + IDENTIFIER(?) FROM IDENTIFIER(? || 'ers') WHERE price = ?"
    assert rows(spark.sql(query, [100, "orders.buyer", "ord", 5])) == [(102,)]
    with pytest.raises(ParseException):
        spark.sql("SELECT * FROM IDENTIFIER(:name)", {"name": "orders WHERE price = 5"})


def test_a_failed_assignment_changes_nothing_and_sessions_keep_their_own(spark):
    spark.sql("DECLARE a, b INT DEFAULT :start", {"start": 1})
    with pytest.raises(Exception, match="CAST_INVALID_INPUT"):
        spark.sql("SET VAR a = 2, b = 'two'")
    assert rows(spark.range(1).select("a", F.expr("b"))) == [(1, 1)]
    spark.sql("SET VAR a = 5")
    spark.sql("SET VAR a = DEFAULT")
    assert rows(spark.sql("SELECT a")) == [(1,)]
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        spark.newSession().sql("SELECT a")


def test_a_function_that_is_not_temporary_serves_all_sessions_with_its_own_settings(spark):
    other = spark.newSession()
    other.conf.set("spark.sql.ansi.enabled", False)
    other.sql("CREATE FUNCTION inverse(x INT) RETURN 1 / x")
    try:
        result = spark.range(2).select(F.call_function("inverse", "id"))
        assert (result.columns, rows(result)) == (["spark_catalog.default.inverse(id)"], [(1.0,), (None,)])
    finally:
        spark.sql("DROP FUNCTION default.inverse")


def test_functions_take_and_hold_lambdas(spark):
    spark.sql("CREATE TEMPORARY FUNCTION shifted(xs ARRAY<INT>, n INT) RETURN transform(xs, x -> x + n)")
    spark.sql("CREATE TEMPORARY FUNCTION total(xs ARRAY<INT>) RETURN SELECT sum(col) FROM explode(xs)")
    inner = "shifted(xs, shifted(reverse(xs), 10)[0])"
    assert rows(spark.sql(f"SELECT {inner}, total({inner}) FROM VALUES array(1, 2) t(xs)")) == [([13, 14], 27)]


@pytest.mark.parametrize("body", ["x - x", "transform(array(1, 2), y -> x)", "SELECT id FROM range(2) WHERE id > x"])
def test_a_random_argument_is_never_drawn_twice(spark, body):
    spark.sql(f"CREATE TEMPORARY FUNCTION zero(x DOUBLE) RETURN {body}")
    with pytest.raises(UnsupportedOperationException, match="random argument"):
        spark.sql("SELECT zero(rand())")


def test_deep_nesting_is_refused_and_long_chains_are_not(spark):
    assert rows(spark.sql("SELECT 0 AS n" + " |> SELECT n + 1 AS n" * 300)) == [(300,)]
    assert rows(spark.sql("SELECT 0 |> SELECT (" * 40 + "SELECT 7" + ")" * 40)) == [(7,)]
    with pytest.raises(ParseException, match="TOO_COMPLEX"):
        spark.sql("SELECT 0 |> SELECT (" * 60 + "SELECT 7" + ")" * 60)
    with pytest.raises(AnalysisException, match="TOO_COMPLEX"):
        spark.sql("WITH RECURSIVE r AS (" * 200 + "SELECT 1" + ") TABLE r" * 200)
    spark.sql("CREATE TEMPORARY FUNCTION f0(x INT) RETURN x")
    with pytest.raises(AnalysisException, match="TOO_COMPLEX"):
        for level in range(1, 30):
            spark.sql(f"CREATE TEMPORARY FUNCTION f{level}(x INT) RETURN (SELECT f{level - 1}(x) FROM range(1))")
