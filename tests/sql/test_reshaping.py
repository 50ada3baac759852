"""Generators, pivots, bags and samples through the DataFrame API."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.columnar.arrays import BATCH_ROWS
from sparksql.errors import AnalysisException, IllegalArgumentException, UnsupportedOperationException
from sparksql.execution import generate
from sparksql.sql import functions as F

quick = settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
values = st.none() | st.integers(0, 3)


def rows(df):
    return list(map(tuple, df.collect()))


def batch_sizes(df):
    sizes = df._query().run(lambda batches, _: [(batch.num_rows, batch.nbytes) for batch in batches])
    return [size for partition in sizes for size in partition]


@quick
@given(st.lists(st.none() | st.lists(values, max_size=7), max_size=12), st.booleans(), st.integers(1, 5))
def test_elements_come_in_order_however_batches_are_cut(spark, monkeypatch, lists, outer, batch_rows):
    monkeypatch.setattr(generate, "BATCH_ROWS", batch_rows)
    df = spark.createDataFrame([(str(n), each) for n, each in enumerate(lists)], "n STRING, xs ARRAY<INT>").offset(1)
    made = df.select("n", (F.posexplode_outer if outer else F.posexplode)("xs"))
    padding = [(None, None)] * outer
    expected = [(str(n), *pair) for n, each in enumerate(lists) if n for pair in [*enumerate(each or [])] or padding]
    assert rows(made) == expected


def test_one_wide_row_with_many_elements_gives_small_batches(spark, monkeypatch):
    monkeypatch.setattr(generate, "_MOST_REPEATED_BYTES", 1 << 20)
    wide = spark.sql("SELECT text, explode(sequence(1, 1000)) FROM (SELECT repeat(id, 10000) text FROM range(2))")
    sizes = batch_sizes(wide)
    assert sum(count for count, _ in sizes) == 2000
    assert max(size for _, size in sizes) < 2 << 20
    long = spark.sql(f"SELECT explode(sequence(1, {BATCH_ROWS + 5}))")
    assert [count for count, _ in batch_sizes(long)] == [BATCH_ROWS, 5]


def test_generators_among_columns(spark):
    df = spark.createDataFrame([(1, [1, 2], {"a": 1}), (2, [], None)], "n INT, xs ARRAY<INT>, m MAP<STRING, INT>")
    assert rows(df.withColumn("xs", F.explode(df.xs)).drop("m")) == [(1, 1), (1, 2)]
    pairs = df.select(df.n, F.explode_outer("m").alias("k", "v"))
    assert (pairs.columns, rows(pairs.where(df.n == 2))) == (["n", "k", "v"], [(2, None, None)])
    assert df.select(F.explode("xs").alias("x"), "*").columns == ["x", "n", "xs", "m"]
    assert rows(df.selectExpr("stack(2, n, 0) AS (s)")) == [(1,), (0,), (2,), (0,)]
    assert rows(spark.tvf.explode(collection=F.lit([3]))) == [(3,)]
    with pytest.raises(AnalysisException, match="UDTF_ALIAS_NUMBER_MISMATCH"):
        df.withColumn("pair", F.explode("m"))


def test_generators_read_aggregates_and_windows(spark):
    df = spark.range(1, 3)
    assert rows(df.selectExpr("stack(1 + 1, min(id), count(*) * 5)")) == [(1,), (10,)]
    assert rows(df.selectExpr("id", "explode(collect_list(id) OVER (ORDER BY id))")) == [(1, 1), (2, 1), (2, 2)]


@quick
@given(st.lists(st.tuples(values, values), max_size=12), st.lists(st.tuples(values, values), max_size=12))
def test_bags_keep_count(spark, left, right):
    one, other = (spark.createDataFrame(side, "a INT, b INT") for side in (left, right))
    assert Counter(rows(one.intersectAll(other))) == Counter(left) & Counter(right)
    assert Counter(rows(one.exceptAll(other))) == Counter(left) - Counter(right)
    assert rows(one.exceptAll(one)) == []


@pytest.fixture
def sales(spark):
    data = [("x", "b", 1, None), ("x", "b", 2, "p"), ("y", None, 4, "q"), ("y", "a", 8, "r")]
    return spark.createDataFrame(data, "shop STRING, item STRING, units INT, note STRING")


def test_pivot_finds_its_values_in_order(sales):
    table = sales.groupBy("shop").pivot("item").sum("units")
    assert table.columns == ["shop", "null", "a", "b"]
    assert sorted(rows(table)) == [("x", None, None, 3), ("y", 4, 8, None)]
    assert rows(table.where(sales.shop == "x").select("b")) == [(3,)]


def test_pivot_with_listed_values_and_computed_keys(sales):
    aggregates = F.first("note").alias("note"), F.count("*")
    table = sales.groupBy(F.upper("shop").alias("s")).pivot("item", ["b"]).agg(*aggregates)
    assert table.columns == ["s", "b_note", "b_count(1)"]
    assert sorted(rows(table)) == [("X", "p", 2), ("Y", None, 0)]
    assert sorted(rows(sales.groupBy("shop").pivot("item", []).count())) == [("x",), ("y",)]


def test_pivot_refuses_too_many_values_and_other_groupings(spark, sales):
    spark.conf.set("spark.sql.pivotMaxValues", 2)
    with pytest.raises(AnalysisException, match="more than 2 distinct"):
        sales.groupBy().pivot("item")
    with pytest.raises(UnsupportedOperationException, match="PIVOT_AFTER_GROUP_BY"):
        sales.rollup("shop").pivot("item")


def test_unpivot_keeps_nulls_and_the_order_of_rows(spark):
    df = spark.createDataFrame([(1, 2, None), (2, 3, 0.5)], "id INT, a INT, b DOUBLE")
    expected = [(1, "a", 2.0), (1, "b", None), (2, "a", 3.0), (2, "b", 0.5)]
    assert rows(df.unpivot("id", None, "name", "value")) == rows(df.melt(["id"], ["a", df.b], "k", "v")) == expected
    assert rows(df.unpivot([], (df.a + 1).alias("next"), "k", "v")) == [("next", 3), ("next", 4)]
    with pytest.raises(AnalysisException, match="UNPIVOT_REQUIRES_VALUE_COLUMNS"):
        df.unpivot(df.columns, None, "k", "v")


@pytest.mark.parametrize(("replace", "fraction"), [(False, 0.25), (True, 0.25), (True, 3.0)])
def test_a_sample_has_about_its_size_and_stays_the_same(spark, replace, fraction):
    df = spark.range(20_000, numPartitions=3)
    assert df.sample(replace, fraction, 1).count() == pytest.approx(20_000 * fraction, rel=0.05)
    sample = df.sample(replace, fraction)
    drawn = rows(sample)
    assert rows(sample.where("id % 7 = 0")) == [row for row in drawn if row[0] % 7 == 0]
    assert (len(set(drawn)) < len(drawn)) == replace


def test_forms_of_sample(spark):
    df = spark.range(100)
    assert rows(df.sample(0.5, 3)) == rows(df.sample(fraction=0.5, seed=3)) != rows(df.sample(0.5, seed=4))
    assert rows(df.sampleBy(F.col("id") % 50, {0: 1.0, 1: 0.0})) == [(0,), (50,)]
    with pytest.raises(IllegalArgumentException, match="from 0 to 1"):
        df.sample(1.5)


def test_random_split_gives_each_row_once_even_after_a_shuffle(spark):
    spark.conf.set("spark.sql.shuffle.partitions", 3)
    df = spark.range(5000, numPartitions=4).groupBy((F.col("id") % 2000).alias("key")).count()
    parts = [rows(part.select("key")) for part in df.randomSplit([1, 0, 3], seed=2)]
    assert sorted(key for part in parts for (key,) in part) == list(range(2000))
    assert list(map(len, parts)) == pytest.approx([500, 0, 1500], abs=80)
