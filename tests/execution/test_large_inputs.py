"""Operators on inputs that fill vectors, batches and tables, with plenty of memory and with almost none."""

import gc
import threading

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sparksql.core.runtime import Runtime
from sparksql.errors import PySparkException
from sparksql.execution.query import QueryExecution
from sparksql.settings import Settings

ROWS = 120_000
SHUFFLED = {"spark.sql.autoBroadcastJoinThreshold": "-1", "spark.sql.shuffle.partitions": "3"}
TINY = {"sparksql.memory.limit": "1m", "spark.sql.shuffle.partitions": "2"}
CONDITIONS = {
    "roomy": {},
    "shuffled": SHUFFLED,
    "spilling": SHUFFLED | TINY,
    "broadcast-too-large": TINY | {"spark.sql.autoBroadcastJoinThreshold": "1g"},
}
QUERIES = {
    "groups": "SELECT k, s, count(*), min(text), max(id), CAST(sum(id) AS BIGINT) FROM a GROUP BY k, s",
    "distinct": "SELECT s, count(DISTINCT k), count(DISTINCT text) FROM a GROUP BY s",
    "nested-key": "SELECT pair, count(*), max(list) FROM a GROUP BY pair",
    "collect": "SELECT k, array_size(array_agg(text)), count(*) FROM a GROUP BY k",
    "inner": "SELECT a.id, b.id, a.list, b.text FROM a JOIN b ON a.k = b.k",
    "full": "SELECT a.id, b.id, b.pair FROM a FULL JOIN b ON a.k = b.k AND a.id < b.id",
    "left-by-text": "SELECT b.id, a.id FROM b LEFT JOIN a ON a.text = b.text AND a.s = b.s",
    "kernel-residual": "SELECT a.id, b.id FROM a LEFT JOIN b ON a.k = b.k AND reverse(a.text || b.s) < b.text",
    "semi": "SELECT id FROM b SEMI JOIN a ON a.k = b.k AND a.s <> b.s",
    "anti": "SELECT id FROM a ANTI JOIN b ON a.k = b.k",
    "hot-key": "SELECT a.id, b.id FROM a JOIN b ON (CASE WHEN a.id < 3 THEN 0 ELSE -1 - a.id END) = b.id * 0",
    "sort": "SELECT s, k, id, list FROM a ORDER BY s DESC NULLS LAST, k NULLS FIRST, id",
    "sort-ties": "SELECT s FROM a ORDER BY s NULLS LAST",
    "top": "SELECT id FROM a ORDER BY k DESC NULLS FIRST, id DESC LIMIT 3000 OFFSET 5",
}


@pytest.fixture(scope="module")
def tables():
    random = np.random.default_rng(0)

    def table(rows):
        key = pa.array(random.integers(0, ROWS // 2, rows) * 1000, mask=random.random(rows) < 0.01)
        few = pa.array(random.choice(["x", "y", "zz"], rows), mask=random.random(rows) < 0.1)
        text = pc.binary_join_element_wise("text number ", pa.array(random.integers(0, ROWS, rows)).cast("string"), "")
        lists = pa.ListArray.from_arrays(np.arange(0, 2 * rows + 1, 2), random.integers(0, 99, 2 * rows))
        pair = pa.StructArray.from_arrays([key, few], ["k", "s"])
        return pa.table(
            {"id": np.arange(rows), "k": key, "s": few.dictionary_encode(), "text": text, "list": lists, "pair": pair}
        )

    return {"a": table(ROWS), "b": table(ROWS * 2 // 3)}


@pytest.fixture
def peer(tables):
    with duckdb.connect() as connection:
        connection.execute("CREATE MACRO array_size(list) AS len(list)")
        for name, table in tables.items():
            connection.register(name, table)
        yield connection


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("query", QUERIES)
def test_answers_do_not_depend_on_memory_or_partitions(spark, tables, peer, tmp_path, query, condition):
    for name, table in tables.items():
        spark.createDataFrame(table).createOrReplaceTempView(name)
    sql, settings = QUERIES[query], Settings(CONDITIONS[condition] | {"spark.master": "local[2]"})
    runtime = Runtime(settings.updated({"spark.local.dir": str(tmp_path)}))
    found = QueryExecution(spark.sql(sql)._plan, runtime, settings).to_table()
    found = found.rename_columns([f"c{place}" for place in range(found.num_columns)])
    if "ORDER BY" in sql:
        assert peer.sql("FROM found").fetchall() == peer.sql(sql).fetchall()
    else:
        difference = f"SELECT count(*) FROM ((FROM found EXCEPT ALL ({sql})) UNION ALL (({sql}) EXCEPT ALL FROM found))"
        assert peer.sql(difference).fetchall() == [(0,)]
    if condition == "spilling" and query not in ("top", "sort-ties"):
        assert runtime.blocks.spilled_bytes > 0
    if condition == "roomy":
        assert runtime.blocks.spilled_bytes == 0
    gc.collect()
    assert (runtime.memory.used, len(runtime.blocks), list(tmp_path.iterdir())) == (0, 0, [])
    runtime.stop()


def test_a_limit_stops_a_join_that_would_never_end(spark):
    assert len(spark.sql("SELECT * FROM range(1000000000000) a, range(1000000) b LIMIT 5").collect()) == 5


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(a.id ^ b.id) FROM range(1000000) a, range(1000000) b",
        "SELECT count(*) FROM range(2000000) a ANTI JOIN range(1000000) b ON a.id + b.id < 0",
    ],
)
def test_a_query_can_be_cancelled_inside_one_batch(spark, sql):
    settings = Settings({"spark.master": "local[2]"})
    runtime, done = Runtime(settings), threading.Event()
    query = QueryExecution(spark.sql(sql)._plan, runtime, settings)

    def cancel():
        while not done.wait(0.3):
            runtime.cancel_all("the test is over")

    threading.Thread(target=cancel).start()
    try:
        with pytest.raises(PySparkException, match="SPARK_JOB_CANCELLED"):
            query.to_table()
    finally:
        done.set()
        runtime.stop()


@pytest.mark.parametrize("mode", ["always", "never"])
def test_an_overflow_names_its_place_and_spares_guarded_rows(spark, mode):
    spark.conf.set("sparksql.codegen.mode", mode)
    with pytest.raises(PySparkException) as raised:
        spark.sql("SELECT id,\n  id * 4611686018427387904 FROM range(5)").collect()
    assert (raised.value.getCondition(), raised.value.origin.line) == ("ARITHMETIC_OVERFLOW", 2)
    guarded = "SELECT sum(CASE WHEN id < 2 THEN id * 4611686018427387904 END), sum(6 div id) FILTER (WHERE id > 0)"
    assert tuple(spark.sql(f"{guarded} FROM range(4)").first()) == (2**62, 11)


@pytest.mark.parametrize("mode", ["always", "never"])
def test_wide_and_long_pipelines(spark, mode):
    spark.conf.set("sparksql.codegen.mode", mode)
    sums = ", ".join(f"sum(id + {n})" for n in range(120))
    assert list(spark.sql(f"SELECT {sums} FROM range(4)").first()) == [6 + 4 * n for n in range(120)]
    joins = " ".join(f"LEFT JOIN range(3) t{n} ON t{n}.id = t{n - 1}.id" for n in range(1, 90))
    assert spark.sql(f"SELECT count(t89.id) FROM range(5) t0 {joins}").first()[0] == 3


def test_explain_marks_what_is_compiled_and_shows_the_stages(spark, capsys):
    spark.range(10**6).filter("id > 5").groupBy("id").count().filter("reverse(string(count)) = '1'").explain("rdd")
    shown = capsys.readouterr().out
    assert "* HashAggregate partial" in shown
    assert "* Filter (id#" in shown
    assert "* Filter _passes" in shown
    assert "+- Project [(reverse" in shown
    assert "Stage 1: 2 tasks, shuffled to" in shown


@pytest.mark.parametrize("mode", ["always", "never"])
def test_explain_analyze_counts_each_operators_rows(spark, mode):
    spark.conf.set("sparksql.codegen.mode", mode)
    query = "SELECT a.id % 3, count(*) FROM range(90000) a JOIN range(50) b ON a.id % 100 = b.id WHERE a.id >= 10000"
    shown = spark.sql(f"EXPLAIN ANALYZE {query} GROUP BY 1").first()[0]
    for line in ("Range (90,000 rows", "Filter (80,000 rows", "BuildRight (40,000 rows", "\n3 rows in "):
        assert line in shown


def test_a_repeated_subquery_runs_once_unless_it_is_random(spark):
    view = "WITH t AS (SELECT id % 7 k, sum(id) s FROM range(100000) WHERE {} >= 0 GROUP BY 1)"
    query = view + " SELECT k FROM t WHERE s = (SELECT max(s) FROM t)"
    assert "Reuse" in spark.sql(f"EXPLAIN {query.format('id')}").first()[0]
    assert [row.k for row in spark.sql(query.format("id")).collect()] == [99999 % 7]
    assert "Reuse" not in spark.sql(f"EXPLAIN {query.format('rand()')}").first()[0]


def test_strings_whose_first_offset_is_not_zero(spark):
    column = pa.array(["skipped", "ab", None, "c d"], pa.large_string())[1:].cast(pa.string())
    found = spark.createDataFrame(pa.table({"s": column})).selectExpr("upper(s)", "initcap(s)").collect()
    assert list(map(tuple, found)) == [("AB", "Ab"), (None, None), ("C D", "C D")]
