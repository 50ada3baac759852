import os

import pytest

from sparksql.errors import PySparkException
from sparksql.execution.write import clear_files, write_files
from sparksql.settings import Settings
from sparksql.storage import local
from tests.storage import breaking

ROWS = [(1, "x/y", 1), (2, "x/y", 2), (3, "z", 1), (4, None, 1)]


@pytest.fixture
def table(spark, tmp_path):
    spark.createDataFrame(ROWS, "v int, a string, b int").write.partitionBy("a", "b").parquet(f"{tmp_path}/t")
    return f"{tmp_path}/t"


def values(frame):
    return sorted(row.v for row in frame.collect())


@pytest.mark.parametrize(
    ("matching", "left"),
    [({"A": "x/y"}, [3, 4]), ({"b": "1"}, [2]), ({"a": None}, [1, 2, 3]), ({"a": "q"}, [1, 2, 3, 4]), ({}, [])],
)
def test_clearing_partitions(spark, table, matching, left):
    clear_files(table, Settings(), ["a", "b"], matching)
    assert values(spark.read.schema("v int").parquet(table)) == left


@pytest.mark.parametrize(
    ("mode", "rows", "left"), [("static", 0, [3, 4]), ("static", 1, [3, 4, 5]), ("dynamic", 1, [2, 3, 4, 5])]
)
def test_overwriting_the_partitions_that_match(spark, table, mode, rows, left):
    with spark.sql(f"SELECT 5 v, 'x/y' a, 1 b FROM range({rows})")._execution() as query:
        options = {"partitionOverwriteMode": mode}
        write_files(query, "parquet", table, "overwrite", ["a", "b"], options, replacing={"a": "x/y"})
    assert values(spark.read.parquet(table)) == left


def test_a_frame_never_mixes_listings_from_before_and_after_another_process_wrote(spark, table, monkeypatch):
    frame = spark.read.schema("v int, a string, b int").parquet(table)
    monkeypatch.setattr("sparksql.execution.write.freeze_listings", lambda path: None)
    spark.sql("SELECT * FROM VALUES (5, 'z', 1), (6, 'new', 1) t(v, a, b)").write.partitionBy("a", "b").parquet(
        table, mode="overwrite"
    )
    assert values(frame) == [5, 6]


def test_readers_follow_the_journal_of_a_killed_write(spark, table, monkeypatch):
    monkeypatch.setattr("sparksql.storage.local.exchange", lambda one, other: False)
    monkeypatch.setattr("sparksql.storage.journal._finish", lambda *_: None)
    spark.sql("SELECT 5 v, 'z' a, 1 b").write.partitionBy("a", "b").parquet(table, mode="overwrite")
    assert len([name for name in breaking.stored(table) if name.endswith(".parquet")]) == 5
    for path in (table, f"{table}/a=z", f"{table}/*/*/*.parquet"):
        assert values(spark.read.parquet(path)) == [5]


@pytest.mark.parametrize(("mode", "count"), [("overwrite", 3), ("append", 0)])
def test_tasks_start_to_flush_the_files_that_a_commit_waits_for(spark, tmp_path, monkeypatch, mode, count):
    started, flushed, start_flush = set(), set(), local.start_flush
    monkeypatch.setattr(local, "start_flush", lambda path: started.add(path) or start_flush(path))
    monkeypatch.setattr(local, "flush", flushed.add)
    for _ in range(2):
        spark.range(0, 5, 1, 1).write.option("maxRecordsPerFile", 2).parquet(str(tmp_path / "t"), mode)
    assert (started, len(flushed)) == (flushed, count)


def test_files_are_chosen_by_their_time(spark, table):
    (name,) = os.listdir(f"{table}/a=z/b=1")
    os.utime(f"{table}/a=z/b=1/{name}", (3600, 3600))
    assert values(spark.read.parquet(table, modifiedBefore="1970-01-01T01:00:01")) == [3]
    assert values(spark.read.parquet(table, modifiedAfter="1970-01-01T01:00:00")) == [1, 2, 4]
    assert len(values(spark.read.option("timeZone", "+02:00").parquet(table, modifiedAfter="1970-01-01T02:30:00"))) == 4
    with pytest.raises(PySparkException, match="modifiedAfter"):
        spark.read.parquet(table, modifiedAfter="soon")


def test_noop_runs_the_query_and_keeps_nothing(spark, tmp_path):
    spark.range(3).write.save(f"{tmp_path}/t", "noop", "overwrite")
    assert os.listdir(tmp_path) == []
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.sql("SELECT 1 / id FROM range(2)").write.format("noop").mode("append").save()
    with pytest.raises(PySparkException, match="UNSUPPORTED_DATA_SOURCE_SAVE_MODE"):
        spark.range(3).write.format("noop").save()


def test_an_error_does_not_quote_a_key_in_a_statement(spark):
    with pytest.raises(PySparkException, match="holds a key") as raised:
        spark.sql("SELECT * FROM parquet.`s3a://id:hunter2@bucket/t`")
    assert "hunter2" not in str(raised.value)
