import json
import os
import re

import pyarrow.parquet as pq
import pytest

from sparksql.errors import PySparkException
from sparksql.execution import write
from sparksql.sources.parquet.writer import ParquetFile

ALL_TYPES = """
SELECT 1Y AS y, 2S AS s, 3 AS i, 4L AS l, 1.5F AS f, 2.5D AS d, 1.25 AS small, CAST(1.25 AS DECIMAL(38, 10)) AS big,
  'é' AS text, X'FF' AS bytes, true AS flag, DATE'0001-01-01' AS day, TIMESTAMP'1969-12-31 23:59:59.999999' AS instant,
  TIMESTAMP_NTZ'2020-01-02 03:04:05' AS wall, INTERVAL '1-2' YEAR TO MONTH AS months, INTERVAL '3' DAY AS days,
  NULL AS nothing, array(named_struct('a', 1.5, 'b', array(1, NULL))) AS nested, map('k', DATE'2020-01-02') AS pairs
"""


def names(top):
    found = [str(path.relative_to(top)) for path in top.rglob("*") if path.is_file() or not any(path.iterdir())]
    return sorted(re.sub(r"-[0-9a-f]{8}-[0-9a-f-]{27}", "", name) for name in found)


def rows(spark, path):
    return sorted(map(tuple, spark.read.parquet(str(path)).collect()), key=repr)


@pytest.fixture
def target(tmp_path):
    return str(tmp_path / "t")


def test_all_types_read_back(spark, target):
    written = spark.sql(ALL_TYPES)
    written.write.parquet(target)
    back = spark.read.parquet(target)
    assert back.schema.simpleString() == written.schema.simpleString()
    as_text = [f"CAST({name} AS STRING)" for name in back.columns]
    assert back.selectExpr(*as_text).collect() == written.selectExpr(*as_text).collect()


def test_files_carry_what_spark_looks_for(spark, tmp_path, target):
    spark.sql("SELECT 1.25 AS price").write.parquet(target, compression="zstd")
    assert names(tmp_path) == ["t/_SUCCESS", "t/part-00000-c000.zstd.parquet"]
    metadata = pq.read_metadata(next(tmp_path.rglob("*.parquet")))
    assert (metadata.row_group(0).column(0).compression, metadata.schema.column(0).physical_type) == ("ZSTD", "INT32")
    assert json.loads(metadata.metadata[b"org.apache.spark.sql.parquet.row.metadata"])["fields"][0]["name"] == "price"


def test_save_modes(spark, target):
    spark.range(1).write.parquet(target)
    with pytest.raises(PySparkException, match="PATH_ALREADY_EXISTS"):
        spark.range(5, 6).write.parquet(target)
    spark.range(5, 6).write.parquet(target, mode="ignore")
    spark.range(1, 2).write.parquet(target, mode="append")
    assert rows(spark, target) == [(0,), (1,)]
    spark.read.parquet(target).selectExpr("id + 10 AS id").write.parquet(target, mode="overwrite")
    assert rows(spark, target) == [(10,), (11,)]


def test_partition_folders_are_named_as_in_spark(spark, tmp_path, target):
    spark.sql(
        "SELECT * FROM VALUES (1, 'a b/é=+%', TIMESTAMP'2020-01-02 03:04:05.12', 1e10), (2, '', NULL, -1.5) "
        "AS t(v, `s:`, at, d)"
    ).coalesce(1).write.partitionBy("s:", "AT", "d").parquet(target)
    assert names(tmp_path / "t") == [
        "_SUCCESS",
        "s%3A=__HIVE_DEFAULT_PARTITION__/AT=__HIVE_DEFAULT_PARTITION__/d=-1.5/part-00000.c000.snappy.parquet",
        "s%3A=a b%2Fé%3D+%25/AT=2020-01-02 03%3A04%3A05.12/d=1.0E10/part-00000.c000.snappy.parquet",
    ]


def test_many_folders_with_little_memory_keep_all_rows_in_order(spark, tmp_path, target, monkeypatch):
    monkeypatch.setattr(write, "_MOST_WAITING_BYTES", 1)
    monkeypatch.setattr(write, "_MOST_OPEN_FILES", 2)
    spark.range(0, 300_000, 1, 1).selectExpr("id", "id % 5 AS p").write.partitionBy("p").parquet(target)
    for folder in range(5):
        tables = [pq.ParquetFile(path).read() for path in sorted(tmp_path.glob(f"t/p={folder}/*"))]
        assert [value for table in tables for value in table["id"].to_pylist()] == list(range(folder, 300_000, 5))


def test_a_dynamic_overwrite_replaces_only_the_written_partitions(spark, target):
    spark.sql("SELECT * FROM VALUES ('old', 1), ('old', 2) AS t(v, p)").write.partitionBy("p").parquet(target)
    new = spark.sql("SELECT 'new' AS v, 2 AS p").write.partitionBy("p").mode("overwrite")
    new.option("partitionOverwriteMode", "dynamic").parquet(target)
    assert rows(spark, target) == [("new", 2), ("old", 1)]
    new.option("partitionOverwriteMode", "static").parquet(target)
    assert rows(spark, target) == [("new", 2)]


def test_files_can_be_capped(spark, tmp_path, target):
    spark.range(0, 5, 1, 1).write.option("maxRecordsPerFile", 2).parquet(target)
    assert [pq.read_metadata(path).num_rows for path in sorted(tmp_path.rglob("*.parquet"))] == [2, 2, 1]


def test_an_empty_result_keeps_its_schema(spark, target):
    spark.range(5).where("id < 0").write.parquet(target)
    assert (spark.read.parquet(target).columns, rows(spark, target)) == (["id"], [])


@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_a_failed_write_changes_nothing(spark, tmp_path, target, mode):
    spark.range(1).write.parquet(target)
    before, failing = names(tmp_path), spark.range(0, 300_000, 1, 2).selectExpr("1 DIV (id - 299999) AS id")
    for path in (target, f"{tmp_path}/new/folder"):
        with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
            failing.write.parquet(path, mode=mode)
    assert (names(tmp_path), rows(spark, target)) == (before, [(0,)])


@pytest.mark.parametrize("failures", [1, 100])
def test_a_task_that_cannot_write_is_tried_again(spark, tmp_path, target, monkeypatch, failures):
    real, remaining = ParquetFile.write, iter(range(failures))

    def write_to_a_full_disk(file, table):
        real(file, table)
        if next(remaining, None) is not None:
            raise OSError(28, "full")

    monkeypatch.setattr(ParquetFile, "write", write_to_a_full_disk)
    if failures == 1:
        spark.range(0, 2, 1, 1).write.parquet(target)
        assert (len(names(tmp_path)), rows(spark, target)) == (2, [(0,), (1,)])
    else:
        with pytest.raises(PySparkException, match=r"TASK_WRITE_FAILED.*No space"):
            spark.range(2).write.parquet(target)
        assert os.listdir(tmp_path) == []


def test_a_cancelled_write_leaves_nothing(spark, tmp_path, target, monkeypatch):
    monkeypatch.setattr(ParquetFile, "write", lambda *_: spark._application.runtime.cancel_all("of this test"))
    with pytest.raises(PySparkException, match="SPARK_JOB_CANCELLED"):
        spark.range(2).write.parquet(target)
    assert os.listdir(tmp_path) == []


def test_a_dataframe_keeps_the_files_it_had(spark, target):
    data = spark.range(4).selectExpr("id", "id % 2 AS p").write.partitionBy("p").mode("append")
    data.parquet(target)
    before = spark.read.parquet(target)
    data.parquet(target)
    assert (before.count(), spark.read.parquet(target).count()) == (4, 8)


@pytest.mark.parametrize(
    ("query", "by", "options", "condition"),
    [
        ("SELECT 1 AS a, 2 AS A", [], {}, "COLUMN_ALREADY_EXISTS"),
        ("SELECT 1 AS a", ["a"], {}, "ALL_PARTITION_COLUMNS_NOT_ALLOWED"),
        ("SELECT 1 AS a", ["z"], {}, "PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA"),
        ("SELECT array(1) AS a, 2 AS b", ["a"], {}, "INVALID_PARTITION_COLUMN_DATA_TYPE"),
        ("SELECT struct() AS a", [], {}, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE"),
        ("SELECT 1 AS a", [], {"compression": "zip"}, "CODEC_NOT_AVAILABLE"),
        ("SELECT 1 AS a", [], {"maxRecordsPerFile": "many"}, "INVALID_FILE_OPTION"),
        ("SELECT repeat('x', 300) AS a, 2 AS b", ["a"], {}, "TASK_WRITE_FAILED"),
    ],
)
def test_refused_writes(spark, tmp_path, target, query, by, options, condition):
    with pytest.raises(PySparkException, match=condition):
        spark.sql(query).write.partitionBy(*by).options(**options).parquet(target)
    assert os.listdir(tmp_path) == []
