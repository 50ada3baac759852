import pathlib
import urllib.parse

import pytest

from sparksql.errors import AnalysisException


@pytest.fixture
def folder(spark, tmp_path):
    path = str(tmp_path / "it's here")
    spark.range(6).selectExpr("id", "CAST(id % 3 AS INT) AS part").write.partitionBy("part").parquet(path)
    return path


def test_every_way_to_read_a_path(spark, folder):
    spark.sql(f'CREATE TEMP VIEW files USING parquet OPTIONS (path "{folder}")')
    for frame in (
        spark.read.parquet(folder),
        spark.read.load([folder]),
        spark.read.format("PARQUET").option("Path", folder).load(),
        spark.sql(f"SELECT * FROM parquet.`{folder}`"),
        spark.table("files"),
    ):
        assert sorted(frame.collect()) == [(number, number % 3) for number in range(6)]


def test_input_files(spark, folder):
    found = {urllib.parse.unquote(uri) for uri in spark.read.parquet(folder).select("id").inputFiles()}
    assert found == {f"file://{path}" for path in pathlib.Path(folder).glob("*/*.parquet")}


def test_a_given_schema(spark, folder):
    frame = spark.read.schema("absent string, part string").parquet(folder)
    assert sorted(frame.distinct().collect()) == [(None, "0"), (None, "1"), (None, "2")]


def test_save_modes(spark, tmp_path):
    path, counts = str(tmp_path / "out"), []
    for mode in ("errorifexists", "append", "ignore", "Overwrite"):
        spark.range(2).write.mode(mode).save(path)
        counts.append(spark.read.parquet(path).count())
    assert counts == [2, 4, 4, 2]
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        spark.range(2).write.parquet(path)


def test_a_write_renews_what_is_cached_from_its_path(spark, tmp_path):
    path = str(tmp_path / "out")
    spark.range(2).write.parquet(path)
    assert spark.read.parquet(path).cache().count() == 2
    spark.range(5).write.parquet(path, mode="overwrite")
    assert spark.read.parquet(path).count() == 5


def test_a_view_of_a_path_sees_new_files(spark, tmp_path):
    path = str(tmp_path / "out")
    spark.range(2).write.parquet(path)
    spark.sql(f"CREATE TEMP VIEW files AS SELECT id FROM parquet.`{path}`")
    assert spark.table("files").count() == 2
    spark.range(5).write.parquet(path, mode="append")
    assert spark.table("files").count() == 7


def test_the_scans_behind_a_cache_or_an_rdd_are_not_the_readers_own(spark, tmp_path):
    for name in "ab":
        spark.range(4).write.parquet(str(tmp_path / name))
    joined = spark.read.parquet(str(tmp_path / "a")).join(spark.read.parquet(str(tmp_path / "b")), "id")
    for frame in (spark.createDataFrame(joined.rdd, joined.schema), joined.cache()):
        assert frame.count() == 4
        assert [scan["row_groups_read"] for scan in frame._scan_metrics] == [0]


def test_scan_metrics_tell_of_the_last_action(spark, folder):
    frame = spark.read.parquet(folder).where("part = 1")
    assert frame.scanMetrics() == []
    assert sorted(frame.collect()) == [(1, 1), (4, 1)]
    [scan] = frame.scanMetrics()
    assert 0 < scan["files_read"] <= 2


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_file_of_no_bytes_has_no_columns(spark, tmp_path, format):
    (tmp_path / "_SUCCESS").touch()
    with pytest.raises(AnalysisException, match="UNABLE_TO_INFER_SCHEMA"):
        spark.read.load(str(tmp_path), format)
    (tmp_path / "nothing").touch()
    for path in (tmp_path, tmp_path / "nothing"):
        frame = spark.read.load(str(path), format, header=True)
        assert (frame.columns, frame.count()) == ([], 0)
