import datetime

import numpy as np
import pyarrow as pa
import pyarrow.orc as orc
import pytest

from sparksql.errors import PySparkException


def test_stripes_split_among_tasks_and_are_skipped(spark, tmp_path):
    path, ids = str(tmp_path / "f.orc"), np.arange(40_000)
    table = pa.table({"id": ids, "at": pa.array(ids * 1001, pa.timestamp("us")), "x": np.sin(ids)})
    orc.write_table(table, path, stripe_size=1 << 10, batch_size=5000, compression_block_size=1 << 16)
    stripes, session = orc.ORCFile(path).nstripes, spark.newSession()
    session.conf.set("spark.sql.files.maxPartitionBytes", "50k")
    frame = session.read.orc(path)
    assert stripes > 2
    assert frame.count() == len(ids)
    assert frame.selectExpr("spark_partition_id()").distinct().count() > 2
    assert frame.toArrow()["at"].cast(pa.int64()).to_pylist() == (ids * 1001).tolist()
    last = frame.where("id = 39999")
    assert len(last.collect()) == 1
    assert last._scan_metrics[0]["row_groups_skipped"] == stripes - 1


def test_a_timestamp_is_the_instant_that_its_writer_meant(spark, tmp_path):
    """ORC counts seconds from 2015 on the writer's clock. These two fall in the hour that autumn repeats."""
    path, micros = tmp_path / "f.orc", [1_603_589_400_000_001, 1_603_593_000_000_001]
    orc.write_table(pa.table({"at": pa.array(micros, pa.timestamp("us"))}), path)
    path.write_bytes(path.read_bytes().replace(b"GMT", b"CET"))
    found = spark.read.orc(str(path)).selectExpr("unix_micros(at)").collect()
    assert found == [(value - 3_600_000_000,) for value in micros]


def test_columns_go_by_name_or_by_hives_positions(spark, tmp_path):
    orc.write_table(pa.table({"a": pa.array([1], pa.int32()), "d": [datetime.date(1, 1, 1)]}), tmp_path / "1.orc")
    orc.write_table(pa.table({"b": ["x"], "A": pa.array([2], pa.int32())}), tmp_path / "2.orc")
    merged = spark.read.orc(str(tmp_path), mergeSchema=True)
    assert merged.collect() == [(1, datetime.date(1, 1, 1), None), (2, None, "x")]
    orc.write_table(pa.table({"_col0": ["y"], "_col1": [3]}), tmp_path / "3.orc")
    assert spark.read.schema("b STRING, a LONG").orc(str(tmp_path)).select("a").collect() == [(1,), (2,), (3,)]
    with pytest.raises(PySparkException, match=r"COLUMN_DATA_TYPE_MISMATCH.*2\.orc"):
        spark.read.schema("b INT").orc(str(tmp_path / "2.orc")).collect()


def test_no_rows_keep_their_schema(spark, tmp_path):
    frame = spark.sql("SELECT 1 a, array(INTERVAL 1 DAY) b WHERE false")
    frame.write.orc(str(tmp_path / "t"))
    back = spark.read.orc(str(tmp_path / "t"))
    assert (back.dtypes, back.count()) == (frame.dtypes, 0)


@pytest.mark.parametrize(
    ("value", "message"), [("NULL", "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"), ("timestamp_micros(-1)", "before 1970")]
)
def test_what_spark_could_not_read_is_not_written(spark, tmp_path, value, message):
    with pytest.raises(PySparkException, match=message):
        spark.sql(f"SELECT {value} AS c").write.orc(str(tmp_path / "t"))
    assert not (tmp_path / "t").exists()
