"""Scans that run a pipeline's tests early give the rows that tables in memory do."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparksql.columnar.arrays import BATCH_ROWS
from sparksql.errors import PySparkException
from sparksql.functions.entries import PRIMITIVES

ROWS = 700_000


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    random, ids = np.random.default_rng(0), np.arange(ROWS)
    kinds = pa.array(random.integers(0, 100, ROWS), mask=random.random(ROWS) < 0.1)
    table = pa.table(
        {
            "id": ids,
            "key": ids * 7 % 699_967,
            "kind": kinds,
            "score": random.random(ROWS),
            "name": kinds.cast(pa.string()),
            "note": pa.array(ids * 31).cast(pa.string()),
            "flag": ids % 3 == 0,
            "pair": pa.StructArray.from_arrays([pa.array(ids)], "a"),
        }
    )
    path = tmp_path_factory.mktemp("events") / "t.parquet"
    pq.write_table(table, path, row_group_size=90_000)
    return str(path), table


@pytest.fixture
def run(spark, events):
    """Gives the sorted rows and how many the scans skipped, having checked the rows against a table in memory."""
    path, table = events
    spark.conf.set("sparksql.scanCache.enabled", "false")
    spark.sql("SELECT * FROM VALUES (3, 'a'), (3, 'b'), (50, 'c'), (NULL, 'd'), (777, 'e') t(k, v)").createTempView(
        "few"
    )

    def checked(query):
        spark.createDataFrame(table).createOrReplaceTempView("t")
        expected = spark.sql(query).toArrow()
        spark.read.parquet(path).createOrReplaceTempView("t")
        frame = spark.sql(query)
        order = [(name, "ascending") for name in expected.column_names if name != "pair"]
        assert frame.toArrow().sort_by(order).equals(expected.sort_by(order))
        return sum(metrics["rows_skipped"] for metrics in frame.scanMetrics())

    return checked


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM t WHERE key IN (5, 70)",
        "SELECT * FROM t WHERE key = 5 AND score > 0.9999 AND id > 3",
        "SELECT * FROM t WHERE kind < 40 AND score < 0.4 AND flag",
        "SELECT id, note FROM t WHERE name RLIKE '^7.'",
        "SELECT id, note, v FROM t JOIN few ON kind = k",
        "SELECT id, note, v FROM t JOIN few ON kind = k AND name > v",
        "SELECT id, note, v FROM t RIGHT JOIN few ON kind = k",
        "SELECT id, note FROM t WHERE kind IN (SELECT k FROM few)",
        "SELECT x, y, v FROM (SELECT kind x, id y FROM t UNION ALL SELECT key, score + 1 FROM t) JOIN few ON x = k",
    ],
)
def test_rows_that_a_filter_or_join_drops_are_skipped(run, query):
    assert run(query) > ROWS * 0.8


def test_rows_beyond_the_bound_of_a_top_k_are_skipped(spark, run):
    spark.conf.set("spark.sql.files.maxPartitionBytes", "4m")
    assert run("SELECT id, note, name AS label FROM t WHERE flag ORDER BY kind DESC, score LIMIT 5") > 0


def test_a_bound_from_another_task_keeps_the_rows_that_tie(spark, run):
    spark.conf.set("spark.sql.files.maxPartitionBytes", "4m")
    assert run("SELECT id, note FROM t ORDER BY flag, kind DESC LIMIT 3000") > 0


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(id) n FROM t WHERE kind > 20",
        "SELECT sum(id) n, count(v) m FROM t LEFT JOIN few ON kind = k",
        "SELECT sum(id) n FROM t ANTI JOIN few ON kind = k",
        "SELECT count(*) n FROM t WHERE kind = 3",
        "SELECT sum(id) n FROM t JOIN few ON kind <=> k OR k = 777",
    ],
)
def test_nothing_is_skipped_where_that_would_not_gain(run, query):
    assert run(query) == 0


def test_a_join_on_null_safe_keys_keeps_its_nulls(run):
    run("SELECT id, note, v FROM t JOIN few ON kind <=> k")


@pytest.mark.parametrize(("most_rows", "skips"), [(BATCH_ROWS, True), (BATCH_ROWS // 2, False)])
def test_a_filter_whose_strings_outgrow_an_array_gets_fewer_rows(run, monkeypatch, most_rows, skips):
    real = PRIMITIVES["reverse"].kernel

    def reverse_a_few(strings):
        if len(strings) > most_rows:
            raise pa.ArrowCapacityError("too many bytes")
        return real(strings)

    monkeypatch.setattr(PRIMITIVES["reverse"], "kernel", reverse_a_few)
    assert (run("SELECT id, score FROM t WHERE reverse(note) LIKE '13%'") > ROWS * 0.8) == skips


def test_a_row_keeps_its_index(spark, events):
    rows = spark.read.parquet(events[0]).where("key IN (5, 70)").select("id", "_metadata.row_index").collect()
    assert rows == [(place, place) for place in np.flatnonzero(np.isin(events[1]["key"], [5, 70])).tolist()]


def test_a_draw_meets_the_rows_that_a_later_join_drops(spark, events, run):
    drawn = spark.read.parquet(events[0]).selectExpr("id", "kind", "note", "rand(1) AS draw")
    expected = [row for row in drawn.toArrow().select(["id", "kind", "draw"]).to_pylist() if row["kind"] == 50]
    joined = drawn.join(spark.sql("SELECT k AS kind FROM few WHERE k = 50").hint("broadcast"), "kind")
    assert [row.asDict() for row in joined.select("id", "kind", "draw").collect()] == expected


def test_a_check_meets_the_rows_that_a_later_join_drops(spark, events, run):
    spark.read.parquet(events[0]).createOrReplaceTempView("t")
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.sql("SELECT note FROM (SELECT * FROM t WHERE 1 / (key - 7) > 0) JOIN few ON id = k").collect()
