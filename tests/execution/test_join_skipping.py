"""A join's keys rule out parts of a scan, and a repeated scan decodes nothing."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparksql.execution import join_skipping
from sparksql.sources.parquet import footer


def run(spark, sql):
    query = spark.sql(sql)._query()
    rows = sorted(zip(*(column.to_pylist() for column in query.to_table().columns)), key=repr)
    return rows, max(query.scan_metrics, key=lambda metrics: metrics["rows_read"] + metrics["row_groups_skipped"])


@pytest.fixture
def facts(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(join_skipping, "_LEAST_SCANNED_ROWS", 0)
    monkeypatch.setattr(join_skipping, "_LEAST_ROWS_PER_SIDE_ROW", 1)
    table = pa.table({"id": range(1000), "day": [None if n == 5 else n // 100 for n in range(1000)]})
    pq.write_table(table, tmp_path / "sorted.parquet", row_group_size=100)
    spark.createDataFrame(table).write.partitionBy("day").parquet(str(tmp_path / "folders"))
    spark.sql("VALUES (2L, 'a'), (7L, 'b'), (NULL, 'c') AS days(day, name)").createTempView("days")
    return lambda name: spark.read.schema("id LONG, day LONG").parquet(str(tmp_path / name)).createTempView("facts")


@pytest.mark.parametrize("layout", ["sorted.parquet", "folders"])
@pytest.mark.parametrize(
    ("tables", "rows_read"),
    [
        ("facts f JOIN days d ON f.day = d.day", 200),
        ("facts f SEMI JOIN days d ON f.day = d.day", 200),
        ("days d LEFT JOIN facts f ON f.day = d.day", 200),
        ("facts f LEFT JOIN days d ON f.day = d.day", 1000),
        ("facts f ANTI JOIN days d ON f.day = d.day", 1000),
        ("facts f JOIN days d ON f.day <=> d.day", 1000),
    ],
)
def test_only_parts_that_may_match_are_read(spark, facts, layout, tables, rows_read):
    facts(layout)
    rows, metrics = run(spark, f"SELECT * FROM {tables}")
    spark.conf.set("spark.sql.adaptive.enabled", False)
    assert (rows, metrics["rows_read"]) == (run(spark, f"SELECT * FROM {tables}")[0], rows_read)


def test_many_keys_are_told_as_their_range(spark, facts, monkeypatch):
    facts("sorted.parquet")
    monkeypatch.setattr(join_skipping, "_MOST_LISTED_KEYS", 1)
    rows, metrics = run(spark, "SELECT count(id) FROM facts JOIN days USING (day)")
    assert (rows, metrics["rows_read"]) == ([(200,)], 600)


@pytest.mark.parametrize("rows", [50, 400_000])
def test_columns_are_kept_until_their_file_changes(spark, tmp_path, monkeypatch, rows):
    path = tmp_path / "t.parquet"

    def write(step):
        table = pa.table({"n": pa.array(range(0, rows * step, step)), "s": pa.repeat(str(step), rows)})
        pq.write_table(table, tmp_path / "new", compression="none")
        os.replace(tmp_path / "new", path)

    def read(columns):
        found, metrics = run(spark, f"SELECT {columns} FROM parquet.`{path}`")
        return found[0], metrics["columns_from_cache"]

    write(1)
    monkeypatch.setattr(footer, "_COARSEST_CLOCK_NS", 10**15)
    assert [read("max(n)") for _ in range(3)] == [((rows - 1,), 0)] * 3  # it is too new to tell a change
    monkeypatch.setattr(footer, "_COARSEST_CLOCK_NS", -(10**15))
    assert [read("max(n)")[1] for _ in range(3)] == [0, 0, 1]
    assert read("max_by(s || n, n)") == ((f"1{rows - 1}",), 1)
    write(2)
    assert read("max(n)") == ((2 * rows - 2,), 0)
    spark.conf.set("sparksql.scanCache.enabled", False)
    assert [read("max(n)")[1] for _ in range(3)] == [0, 0, 0]


def test_scans_of_one_query_share_their_columns_and_keep_none(spark, tmp_path, monkeypatch):
    pq.write_table(pa.table({"n": pa.array(range(600_000))}), tmp_path / "t.parquet")
    monkeypatch.setattr(footer, "_COARSEST_CLOCK_NS", -(10**15))
    spark.conf.set("sparksql.scanCache.enabled", False)
    spark.read.parquet(f"{tmp_path}/t.parquet").createOrReplaceTempView("t")
    query = "SELECT count(*) FROM t WHERE n * 2 > (SELECT max(n) FROM t)"
    for _ in range(3):
        assert spark.sql(query).collect() == [(300_000,)]
        assert spark.sql(f"EXPLAIN ANALYZE {query}").first()[0].count("columns from cache") == 1
