"""Aggregates over collected values, against NumPy and plain Python."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.errors import IllegalArgumentException, PySparkException

ROWS = st.lists(st.tuples(st.integers(0, 4), st.integers(-9, 9), st.integers(1, 3)), min_size=1, max_size=60)
CASES = {
    "percentile(v, 0.3)": lambda v, f: pytest.approx(np.quantile(v, 0.3)),
    "percentile(v, 0.8, f)": lambda v, f: pytest.approx(np.quantile(np.repeat(v, f), 0.8)),
    "percentile_disc(0.25) WITHIN GROUP (ORDER BY v DESC)": lambda v, f: sorted(v)[-math.ceil(len(v) / 4)],
    "percentile_approx(decimal(v), 0.5)": lambda v, f: sorted(v)[(len(v) - 1) // 2],
    "mode(v)": lambda v, f: max(sorted(v), key=Counter(v).get),
    "max_by(v, v, 2)": lambda v, f: sorted(v, reverse=True)[:2],
    "listagg(v, ' ') WITHIN GROUP (ORDER BY f, v)": lambda v, f: " ".join(str(x) for _, x in sorted(zip(f, v))),
    "bitmap_count(bitmap_construct_agg(v + 9))": lambda v, f: len(set(v)),
    "approx_count_distinct(v, 0.01)": lambda v, f: len(set(v)),
    "product(f)": lambda v, f: pytest.approx(math.prod(f)),
}


@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ROWS)
def test_each_group_gets_its_own_result(spark, rows):
    spark.createDataFrame(rows, "k int, v int, f int").createOrReplaceTempView("summarised")
    for key, *found in spark.sql(f"SELECT k, {', '.join(CASES)} FROM summarised GROUP BY k").collect():
        _, values, frequencies = zip(*[row for row in rows if row[0] == key])
        assert found == [expected(values, frequencies) for expected in CASES.values()]


@pytest.mark.parametrize("count", [700, 1500, 2400, 20_000])
def test_distinct_counts_are_unbiased(spark, count):
    estimates = f"SELECT approx_count_distinct(id) AS n FROM range({count * 40}) GROUP BY id % 40"
    mean, spread = spark.sql(f"SELECT avg(n), stddev(n) FROM ({estimates})").first()
    assert mean == pytest.approx(count, rel=0.02) and spread < 0.065 * count


def test_a_long_histogram_keeps_its_weight_and_mean(spark):
    (bins,) = spark.sql("SELECT histogram_numeric(double(id * 7919 % 50000), 10) FROM range(50000)").first()
    assert len(bins) == 10 and sum(y for _, y in bins) == 50_000
    assert sum(x * y for x, y in bins) / 50_000 == pytest.approx(24_999.5)


def test_a_large_mean_does_not_swamp_the_variance(spark):
    assert spark.sql("SELECT var_pop(1e15 + id % 2) FROM range(0, 1000, 1, 3)").first()[0] == pytest.approx(0.25)


def test_statistics_of_a_dataframe(spark):
    rows = [(1, 2.0, "a", True), (3, math.nan, "5", None), (None, 4.0, None, False)]
    df = spark.createDataFrame(rows, "`i.j` int, d double, s string, b boolean")
    summary = df.summary("count", "mean", "50%", "max")
    assert summary.columns == ["summary", "i.j", "d", "s"]
    assert summary.collect() == [
        ("count", "2", "3", "2"),
        ("mean", "2.0", "NaN", "5.0"),
        ("50%", "1", "4.0", "5.0"),
        ("max", "3", "NaN", "a"),
    ]
    assert df.describe("b").collect() == [("count",), ("mean",), ("stddev",), ("min",), ("max",)]
    assert df.stat.approxQuantile(["d", "`i.j`"], [0, 1], 0.1) == [[2.0, 4.0], [1.0, 3.0]]
    assert df.limit(0).approxQuantile("d", [0.5], 0) == []
    with pytest.raises(IllegalArgumentException, match="COLUMN_NOT_NUMERIC"):
        df.corr("d", "s")
    with pytest.raises(IllegalArgumentException, match="UNRECOGNIZED_STATISTIC"):
        df.summary("median")


@pytest.mark.parametrize(
    ("call", "condition"),
    [
        ("approx_count_distinct(id, 0.00001)", "FAILED_FUNCTION_CALL"),
        ("approx_count_distinct(id, 0D)", "FAILED_FUNCTION_CALL"),
        ("approx_top_k(id, 2147483647)", "APPROX_TOP_K_MAX_ITEMS_TRACKED_LESS_THAN_K"),
        ("approx_top_k(id, 2147483647, 2147483647)", "APPROX_TOP_K_MAX_ITEMS_TRACKED_EXCEEDS_LIMIT"),
        ("max_by(id, id, 2147483647)", "VALUE_OUT_OF_RANGE"),
    ],
)
def test_sizes_past_the_limits_are_refused(spark, call, condition):
    with pytest.raises(PySparkException, match=condition):
        spark.sql(f"SELECT {call} FROM range(3)")


def test_memory_follows_the_values_and_not_the_size_asked_for(spark):
    calls = "approx_count_distinct(id, 0.0002), size(approx_top_k(id, 1000000, 1000000))"
    calls += ", size(histogram_numeric(id, 2147483647)), size(max_by(id, id, 100000))"
    assert spark.sql(f"SELECT DISTINCT {calls} FROM range(9000) GROUP BY id % 3000").collect() == [(3, 3, 3, 3)]
