"""Window functions against a row-by-row model, across batches, and through the DataFrame API."""

import random
import statistics

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.errors import AnalysisException
from sparksql.sql import Window
from sparksql.sql import functions as F

AGGREGATES = {
    "sum(v)": lambda vs: sum(vs) if vs else None,
    "count(v)": len,
    "min(CAST(v AS STRING))": lambda vs: min(map(str, vs), default=None),
    "max(v)": lambda vs: max(vs, default=None),
    "first(v, true)": lambda vs: vs[0] if vs else None,
    "last(v, true)": lambda vs: vs[-1] if vs else None,
    "nth_value(v, 2, true)": lambda vs: vs[1] if len(vs) > 1 else None,
    "var_pop(v)": lambda vs: pytest.approx(statistics.pvariance(vs), abs=1e-9) if vs else None,
    "collect_list(v)": list,
    "collect_set(v)": lambda vs: list(dict.fromkeys(vs)),
}
OFFSETS = st.none() | st.integers(-45, 45)


def bound(offset, side):
    return f"UNBOUNDED {side}" if offset is None else f"{offset} FOLLOWING" if offset else "CURRENT ROW"


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(), st.sampled_from(["ROWS", "RANGE"]), OFFSETS, OFFSETS, st.booleans(), st.booleans())
def test_every_frame_matches_the_model(spark, seed, unit, start, end, ascending, nulls_first):
    if start and end and start > end:
        start, end = end, start
    draw = random.Random(seed)

    def sometimes_null(limit):
        return None if draw.random() < 0.15 else draw.randrange(-limit, limit)

    rows = [(id_, draw.randrange(2), sometimes_null(30), sometimes_null(9)) for id_ in range(draw.randrange(1, 150))]
    order = f"o {'ASC' if ascending else 'DESC'} NULLS {'FIRST' if nulls_first else 'LAST'}"
    frame = f"{unit} BETWEEN {bound(start, 'PRECEDING')} AND {bound(end, 'FOLLOWING')}"
    calls = [f"{call} OVER (PARTITION BY k ORDER BY {order} {frame})" for call in AGGREGATES]
    # In one partition, rows that tie keep their order.
    table = spark.createDataFrame(rows, "id INT, k INT, o INT, v INT").coalesce(1)
    actual = {row[0]: list(row[1:]) for row in table.selectExpr("id", *calls).collect()}

    def key(row):
        return (-1000 if nulls_first else 1000) if row[2] is None else row[2] if ascending else -row[2]

    for k in range(2):
        ordered = sorted([row for row in rows if row[1] == k], key=key)
        places = list(map(key, ordered)) if unit == "RANGE" else range(len(ordered))
        for row, place in zip(ordered, places):
            moves = unit == "ROWS" or row[2] is not None
            low = -9999 if start is None else place + start * moves
            high = 9999 if end is None else place + end * moves
            values = [other[3] for other, at in zip(ordered, places) if low <= at <= high and other[3] is not None]
            assert actual[row[0]] == [model(values) for model in AGGREGATES.values()]


@pytest.mark.parametrize("size", [7, 200_000])
def test_partitions_that_cross_batches(spark, size):
    window = Window.partitionBy(F.expr(f"id DIV {size}")).orderBy("id")
    place, behind = F.col("id") % size, F.least(F.col("id") % size, F.lit(1000))
    checks = [
        F.row_number().over(window) == place + 1,
        F.lag("id", 1, -1).over(window) == F.when(place > 0, F.col("id") - 1).otherwise(-1),
        F.sum(F.lit(2)).over(window) == 2 * (place + 1),
        F.min("id").over(window.rangeBetween(-1000, Window.currentRow)) == F.col("id") - behind,
        F.size(F.collect_set(place % 3).over(window)) == F.least(place + 1, F.lit(3)),
    ]
    results = spark.range(300_000, numPartitions=1).select(*[check.alias(f"c{n}") for n, check in enumerate(checks)])
    assert results.groupBy(results.columns).count().collect() == [(*[True] * len(checks), 300_000)]


def test_large_collected_arrays_come_in_pieces(spark):
    lists = spark.range(2000).select("id", F.collect_list("id").over(Window.orderBy("id")).alias("xs"))
    lists = lists.withColumn("all", F.collect_list("id").over(Window.partitionBy()))
    assert lists.where("xs[CAST(id AS INT)] = id AND all[CAST(id AS INT)] = id").count() == 2000


def physical_plan(spark, query):
    return spark.sql(f"EXPLAIN {query}").first()[0]


def test_windows_share_shuffles_and_sorts(spark):
    plan = physical_plan(
        spark,
        """SELECT sum(v) OVER (PARTITION BY k), rank() OVER (PARTITION BY k ORDER BY v),
        lag(v) OVER (PARTITION BY k ORDER BY v, id), count(*) OVER (PARTITION BY v, k ORDER BY id DESC)
        FROM (SELECT id, id % 10 AS k, id % 7 AS v FROM range(0, 1000000, 1, 4))""",
    )
    assert [plan.count(f"- {name} ") for name in ("Exchange", "Sort")] == [1, 2]


def test_unread_windows_are_dropped_and_key_filters_go_first(spark):
    inner = "SELECT id, rank() OVER (PARTITION BY id ORDER BY 1) AS r FROM range(9)"
    assert "Window" not in physical_plan(spark, f"SELECT id FROM ({inner})")
    plan = physical_plan(spark, f"SELECT r FROM ({inner}) WHERE id > 3")
    assert plan.index("Window") < plan.index("Filter")


SCATTERED = """(SELECT id, nullif(id % 7, 0) AS k, nullif(hash(id) % 9000, 3) AS o, string(id % 5) AS s
    FROM range(0, 60000, 1, 3))"""


@pytest.mark.parametrize(
    ("function", "window", "test"),
    [
        ("row_number", "PARTITION BY k ORDER BY s DESC", "<= 3"),
        ("rank", "PARTITION BY s, k ORDER BY o", "= 1"),
        ("dense_rank", "ORDER BY o DESC NULLS FIRST", "< 9"),
        ("rank", "PARTITION BY id DIV 3 ORDER BY o", "= 2"),
        ("row_number", "ORDER BY o", "< 1"),
    ],
)
def test_rows_beyond_a_wanted_rank_go_before_the_shuffle(spark, function, window, test):
    ranked = f"""SELECT count(*), sum(hash(id, r, other)) FROM
        (SELECT id, {function}() OVER w AS r, rank() OVER w AS other FROM {SCATTERED} WINDOW w AS ({window}))"""
    limited, hidden = f"{ranked} WHERE r {test}", f"{ranked} WHERE abs(r) {test}"
    assert ["WindowGroupLimit" in physical_plan(spark, query) for query in (limited, hidden)] == [True, False]
    assert spark.sql(limited).collect() == spark.sql(hidden).collect()


@pytest.mark.parametrize(
    ("other", "condition"), [("lead(id)", "r <= 2"), ("percent_rank()", "r = 1"), ("rank()", "r <= 2 OR k = 1")]
)
def test_rows_beyond_a_rank_stay_if_they_can_matter(spark, other, condition):
    ranked = f"SELECT k, rank() OVER w AS r, {other} OVER w FROM {SCATTERED} WINDOW w AS (PARTITION BY k ORDER BY o)"
    assert "WindowGroupLimit" not in physical_plan(spark, f"SELECT * FROM ({ranked}) WHERE {condition}")


def test_one_window_over_all_rows_is_sorted_by_ranges_and_keeps_ties_in_order(spark):
    query = """SELECT count_if(r = id % 3 * 20000 + id DIV 3 + 1 AND n = (id % 3 + 1) * 20000) FROM
        (SELECT id, row_number() OVER w AS r, count(*) OVER w AS n FROM range(0, 60000, 1, 3)
        WINDOW w AS (ORDER BY id % 3))"""
    assert ("Exchange range" in physical_plan(spark, query), spark.sql(query).first()[0]) == (True, 60_000)


def test_a_random_order_is_drawn_once(spark):
    query = "SELECT count(*) OVER (ORDER BY rand() RANGE BETWEEN 0 PRECEDING AND 2 FOLLOWING) AS n FROM range(50)"
    assert sorted(row.n for row in spark.sql(query).collect()) == list(range(1, 51))


def test_window_specs(spark):
    table = spark.createDataFrame([("a", 1), ("a", 3), ("b", 2)], "k STRING, v INT")
    window = Window.partitionBy(["k"]).orderBy(table.v.desc())
    ranked = table.withColumn("r", F.rank().over(window)).where("r = 1").select("k", "v")
    assert sorted(ranked.collect()) == [("a", 3), ("b", 2)]
    assert table.select(F.sum("v").over(window.rowsBetween(-1, Window.unboundedFollowing))).columns == [
        "sum(v) OVER (PARTITION BY k ORDER BY v DESC NULLS LAST ROWS BETWEEN -1 FOLLOWING AND UNBOUNDED FOLLOWING)"
    ]
    with pytest.raises(AnalysisException, match="INVALID_BOUNDARY"):
        window.rowsBetween(-(2**40), 0)
    with pytest.raises(AnalysisException, match="UNSUPPORTED_EXPR_FOR_WINDOW"):
        table.select(table.v.over(window))
    with pytest.raises(TypeError):
        F.rank().over("w")
