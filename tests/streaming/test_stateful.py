"""The batches of the tests that read EVENTS are those that Spark gives."""

import random

import pytest

from sparksql.errors import PySparkException
from sparksql.sql import Window
from sparksql.sql import functions as F

EVENTS = [[1, 12], [20, 3], [5, 25, 10], [9, 15, 19, 20, 40]]


def windowed(stream, *durations):
    counts = stream.groupBy(F.window("time", *durations or ["10 seconds"])).count()
    return counts.select(F.col("window.start").cast("long"), "count")


def flat(batches):
    return [row for batch in batches for row in batch]


def state_rows(query):
    return [progress.stateOperators[0].numRowsTotal for progress in query.recentProgress]


def test_a_window_is_appended_once_the_watermark_has_passed_it(feed, drain):
    assert drain(windowed(feed.add(*EVENTS).stream(0))) == [[], [(0, 2)], [(10, 2)], [], [(20, 3)]]
    assert state_rows(drain.query) == [2, 2, 1, 2, 1]
    assert [p.stateOperators[0].numRowsDroppedByWatermark for p in drain.query.recentProgress] == [0, 0, 1, 2, 0]
    assert [p.eventTime["watermark"][17:19] for p in drain.query.recentProgress] == ["00", "12", "20", "25", "40"]


def test_update_gives_the_windows_that_changed(feed, drain):
    expected = [[(0, 1), (10, 1)], [(0, 2), (20, 1)], [(10, 2), (20, 2)], [(20, 3), (40, 1)], []]
    assert drain(windowed(feed.add(*EVENTS).stream(0)), "update") == expected


def test_complete_drops_nothing_and_may_sort(feed, drain):
    counts = windowed(feed.add(*EVENTS).stream(0)).orderBy(F.desc("count"), "start").limit(2)
    assert drain(counts, "complete")[-1] == [(0, 4), (10, 4)]


def test_duplicates_are_dropped_until_the_watermark(feed, drain):
    feed.add(*EVENTS)
    assert drain(feed.stream(0).dropDuplicates(["time"]).select("t")) == [
        [(1,), (12,)],
        [(20,), (3,)],
        [(25,)],
        [(40,)],
        [],
    ]
    assert state_rows(drain.query) == [2, 1, 1, 1, 0]
    within = feed.stream(5).dropDuplicatesWithinWatermark(["k"]).select("t")
    assert drain(within, checkpoint="other") == [[(1,)], [], [(25,)], [], []]


def test_sessions_grow_and_merge_across_batches(feed, drain):
    sessions = feed.add(*EVENTS).stream(0).groupBy("k", F.session_window("time", "5 seconds")).count()
    bounds = sessions.selectExpr("bigint(session_window.start)", "bigint(session_window.end)", "count")
    assert drain(bounds) == [[], [(1, 8, 2)], [(10, 17, 2)], [], [(19, 30, 4)]]


def test_rows_that_a_filter_drops_do_not_move_the_watermark(feed, drain):
    rows = feed.add([10, 51], [20]).stream(0).withColumn("odd", F.col("t") % 2).filter("odd = 0 AND time IS NOT NULL")
    assert drain(rows.dropDuplicates(["time"]).select("t")) == [[(10,)], [(20,)], []]
    assert drain.query.lastProgress.eventTime["watermark"] == "1970-01-01T00:00:20.000Z"


def test_the_slower_watermark_leads_unless_both_are_one(feed, drain):
    one, other = feed.add([10, 51]).stream(0), feed.stream(0)
    for right, second in ((one, "51"), (other, "10")):
        drain(one.filter("t = 10").union(right.filter("t = 51")).dropDuplicates(["time"]), checkpoint=second)
        assert drain.query.lastProgress.eventTime["watermark"][17:19] == second


def test_windows_of_windows(feed, drain):
    counts = feed.add(*EVENTS, [100]).stream(0).groupBy(F.window("time", "10 seconds")).count()
    totals = counts.groupBy(F.window(F.window_time("window"), "20 seconds")).sum("count")
    assert flat(drain(totals.selectExpr("bigint(window.start)", "`sum(count)`"))) == [(0, 4), (20, 3), (40, 1)]


AGGREGATES = (
    "count(*); sum(v); avg(v); max(string(v)); sum(CAST(v AS DECIMAL(38, 10))); bit_xor(v); max_by(-t, t); corr(v, t); "
    "skewness(v); kurtosis(v); sort_array(collect_set(v)); median(v); count(v) FILTER (WHERE v > 5); "
    "try_sum(v * 461168601842738790)"
)


def test_aggregates_equal_those_of_a_batch_query_across_a_restart(spark, feed, drain):
    chance, times = random.Random(1), iter(range(1000))

    def some_rows():
        values = [None, *range(20)]
        return [{"t": next(times), "k": chance.choice([None, *"abcde"]), "v": chance.choice(values)} for _ in range(9)]

    def totals(rows):
        return rows.groupBy("k").agg(*map(F.expr, AGGREGATES.split(";")))

    for _ in range(2):
        last = drain(totals(feed.add(some_rows(), some_rows()).stream()), "complete")[-1]
    expected = totals(spark.read.schema("t long, k string, v long").json(str(feed.folder))).collect()
    assert len(last) == len(expected) == 6
    for got, wanted in zip(last, sorted(map(tuple, expected), key=repr)):
        assert list(got) == [pytest.approx(value) if isinstance(value, float) else value for value in wanted]


def test_first_and_last_follow_the_batches(feed, drain):
    edges = feed.add([{"v": None}], [{"v": 1}], [{"v": 2}], [{"v": None}]).stream()
    edges = edges.agg(F.first("v"), F.first("v", True), F.last("v"), F.last("v", True))
    assert drain(edges, "complete")[-1] == [(None, 1, None, 2)]


def test_state_and_checkpoint_stay_bounded_under_a_watermark(spark, drain, tmp_path):
    rows = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 50).load()
    counts = rows.withWatermark("timestamp", "2 seconds").groupBy(F.window("timestamp", "1 second"), "value").count()

    def stop_at_twenty(batch, number):
        if number == 20:
            spark.streams.active[0].stop()

    query = counts.writeStream.foreachBatch(stop_at_twenty).start(checkpointLocation=str(tmp_path / "checkpoint"))
    query.awaitTermination()
    assert state_rows(query)[3:] == [200] * 18
    assert sum(path.is_file() for path in (tmp_path / "checkpoint").rglob("*")) < 15


def test_a_limit_counts_across_restarts(feed, drain):
    assert drain(feed.add([1, 2]).stream().select("t").limit(3)) == [[(1,), (2,)]]
    assert drain(feed.add([3, 4], [5]).stream().select("t").limit(3)) == [[(3,)], []]


def test_sql_joins_a_stream_with_a_static_table(spark, feed, drain):
    feed.add([1, 2, 2], [2, 3]).stream().createOrReplaceTempView("events")
    rows = spark.sql("SELECT DISTINCT t, name FROM events LEFT JOIN VALUES (2, 'two') AS n(t, name) USING (t)")
    assert rows.isStreaming
    assert drain(rows) == [[(1, None), (2, "two")], [(3, None)]]


@pytest.mark.parametrize("how", ["inner", "full", "semi"])
def test_a_join_of_two_streams_equals_a_batch_join_and_forgets_old_rows(spark, new_feed, drain, how):
    chance, feeds, found = random.Random(2), [new_feed(), new_feed()], []
    condition = F.expr("l.k = r.k AND l.time BETWEEN r.time - INTERVAL 4 SECONDS AND r.time + INTERVAL 1 SECOND")

    def joined(left, right):
        return left.alias("l").join(right.alias("r"), condition, how).select("l.t", *["r.t"] * (how != "semi"))

    for starts in ((0, 10), (20, 1000)):
        for feed in feeds:
            feed.add(*[[{"t": s + chance.randrange(14), "k": chance.choice("ab")} for _ in range(6)] for s in starts])
        found += flat(drain(joined(*(feed.stream(5) for feed in feeds))))
    whole = [spark.read.json(str(feed.folder)).selectExpr("*", "timestamp_seconds(t) AS time") for feed in feeds]

    def early(rows):
        return sorted((tuple(row) for row in rows if max(t or 0 for t in row) < 1000), key=repr)

    assert early(found) == early(joined(*whole).collect())
    assert state_rows(drain.query)[-1] <= 12


def test_each_batch_draws_its_own_random_values(feed, drain):
    batches = drain(feed.add([1], [2]).stream().select(F.expr("uuid()"), F.rand()))
    assert len({value for (row,) in batches for value in row}) == 4


@pytest.mark.parametrize(
    ("change", "mode", "words"),
    [
        (lambda s, static: s.groupBy("k").count(), "append", "no key with a watermark"),
        (lambda s, static: s.groupBy(F.window(s.time + F.expr("INTERVAL 1 DAY"), "1 day")).count(), "append", "no key"),
        (lambda s, static: s, "complete", "without an aggregation"),
        (lambda s, static: s.sort("k"), "append", "sorting"),
        (lambda s, static: s.limit(1), "update", "a limit"),
        (lambda s, static: s.offset(1), "append", "OFFSET"),
        (lambda s, static: s.agg(F.countDistinct("k")), "complete", "DISTINCT"),
        (lambda s, static: s.groupBy("k").count().groupBy("count").count(), "complete", "after an aggregation"),
        (lambda s, static: s.select(F.rank().over(Window.orderBy("k"))), "append", "OVER"),
        (lambda s, static: s.join(static, "t", "full"), "append", "FullOuter join"),
        (lambda s, static: static.join(s, "t", "left"), "append", "stream on the right"),
        (lambda s, static: s.join(s, "k", "left"), "append", "limits the other side's time"),
        (lambda s, static: s.join(s, "k", "anti"), "append", "LeftAnti join of two streams"),
        (lambda s, static: s.select("t").union(static), "append", "union"),
        (lambda s, static: static.filter(static.t.isin(s.select("t"))), "append", "subquery"),
        (lambda s, static: s.select(F.monotonically_increasing_id()), "append", "monotonically_increasing_id"),
    ],
)
def test_what_cannot_run_is_refused_at_the_start(spark, feed, change, mode, words):
    writer = change(feed.stream(0), spark.range(3).toDF("t")).writeStream.format("noop").outputMode(mode)
    with pytest.raises(PySparkException, match=words):
        writer.start()
    assert spark.streams.active == []
