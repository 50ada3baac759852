"""Reading and writing files, and the bridge to DataFrames."""

import bz2
import datetime
import gzip
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql import Row, SparkFiles
from sparksql.errors import PySparkException
from sparksql.rdd import reading


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("aé\n\r\x0b\u2028", max_size=20), st.integers(1, 9), st.integers(1, 5), st.booleans())
def test_splits_give_each_line_once(tmp_path_factory, text, least, chunk_bytes, has_mark):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(text.encode("utf-8-sig" if has_mark and text else "utf-8"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_CHUNK_BYTES", chunk_bytes)
        splits = reading.byte_splits(reading.list_files(str(path)), least)
        as_text, as_bytes = ([line for s in splits for line in reading.lines(kind, s)] for kind in (True, False))
    assert [line.encode() for line in as_text] == as_bytes == text.encode().splitlines()


def test_folders_globs_lists_and_compressed_files(sc, tmp_path):
    for name, data in {
        "a.txt": b"1\n2",
        "b.gz": gzip.compress(b"3\n"),
        "c,d.bz2": bz2.compress(b"4\n"),
        "_x": b"no",
    }.items():
        (tmp_path / name).write_bytes(data)
    assert sc.textFile(tmp_path, 5).collect() == ["1", "2", "3", "4"]
    assert sc.textFile(f"{tmp_path}/*.{{gz,bz2}},file://{tmp_path}/a.txt").collect() == ["3", "4", "1", "2"]
    assert sc.wholeTextFiles(tmp_path / "c,d.bz2").collect() == [(f"file:{tmp_path}/c,d.bz2", "4\n")]
    assert sc.binaryFiles(tmp_path / "a.*").values().collect() == [b"1\n2"]
    assert sc.binaryRecords(tmp_path / "a.txt", 1).collect() == [b"1", b"\n", b"2"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("latin.txt", b"one\r\ntwo\ncaf\xe9\n", "line 3 is not UTF-8"),
        ("marked.txt", "hello".encode("utf-16"), "line 1 is not UTF-8"),
        ("unmarked.txt", "hello".encode("utf-16-le"), "UTF-16"),
        ("cut.gz", gzip.compress(bytes(range(32, 127)) * 9)[:-20], "cut.gz"),
    ],
)
def test_a_file_that_is_not_text_is_refused(sc, tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    for rdd in (sc.textFile(tmp_path, 1), sc.wholeTextFiles(tmp_path)):
        with pytest.raises(PySparkException, match=f"FAILED_READ_FILE.*{cause}"):
            rdd.collect()


def test_a_missing_path_is_reported_at_the_first_action(sc, tmp_path):
    rdd = sc.textFile(tmp_path / "missing").map(len)
    with pytest.raises(PySparkException, match="PATH_NOT_FOUND"):
        rdd.count()


@pytest.mark.parametrize("codec", [None, "org.apache.hadoop.io.compress.GzipCodec", "bzip2", "zstd", "deflate"])
def test_saved_text_reads_back(sc, tmp_path, codec):
    sc.parallelize(["é", (1, 2), b"raw"], 4).saveAsTextFile(tmp_path / "out", codec)
    assert sc.textFile(tmp_path / "out").collect() == ["é", "(1, 2)", "raw"]
    assert len(list((tmp_path / "out").iterdir())) == 5


def test_saved_pickles_read_back_and_a_cut_file_is_refused(sc, tmp_path):
    records = [{"n": n} for n in range(5000)]
    sc.parallelize(records).saveAsPickleFile(tmp_path / "out")
    assert sc.pickleFile(tmp_path / "out").collect() == records
    part = tmp_path / "out" / "part-00000"
    part.write_bytes(part.read_bytes()[:-4])
    with pytest.raises(PySparkException, match="cut off"):
        sc.pickleFile(part).count()


def test_a_save_that_fails_or_would_overwrite_changes_nothing(sc, tmp_path):
    with pytest.raises(PySparkException, match="ZeroDivisionError"):
        sc.range(4).map(lambda n: 1 / (3 - n)).saveAsTextFile(tmp_path / "out")
    with pytest.raises(PySparkException, match="OUTPUT_FOLDER_EXISTS"):
        sc.range(4).saveAsTextFile(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_added_files_reach_running_workers(sc, tmp_path):
    sc.range(2).count()
    (tmp_path / "rate.txt").write_text("3")
    with zipfile.ZipFile(tmp_path / "tools.zip", "w") as archive:
        archive.writestr("zipped_tools.py", "def double(n): return 2 * n")
    sc.addFile(tmp_path / "rate.txt")
    sc.addPyFile(tmp_path / "tools.zip")
    from zipped_tools import double

    def rate(_):
        with open(SparkFiles.get("rate.txt")) as file:
            return int(file.read())

    assert sc.range(2).map(rate).map(double).collect() == [6, 6]


def test_rows_go_from_an_rdd_to_sql_and_back(spark, sc):
    rows = [Row(name=f"n{n}", day=datetime.date(2030, 1, 1 + n % 2), tags=[n] if n else None) for n in range(6)]
    frame = sc.parallelize(rows, 8).toDF()
    assert frame.dtypes == [("name", "string"), ("day", "date"), ("tags", "array<bigint>")]
    assert frame.collect() == frame.rdd.collect() == rows
    counts = frame.groupBy("day").count().rdd.map(lambda row: (row.day.day, row["count"]))
    assert sorted(counts.toDF(["day", "n"]).where("n = 3").collect()) == [(1, 3), (2, 3)]
    assert spark.createDataFrame(sc.range(3), "int").selectExpr("sum(value)").first()[0] == 3
    assert spark.createDataFrame(sc.emptyRDD(), "a INT").count() == 0
    total = sc.accumulator(0)
    spark.range(5).foreach(lambda row: total.add(row.id))
    assert total.value == 10


def test_types_come_from_a_sample_if_asked_and_wrong_values_are_refused(spark, sc):
    late = sc.range(500).map(lambda n: (n if n > 400 else None,))
    assert late.toDF(["n"], sampleRatio=1.0).dtypes == [("n", "bigint")]
    with pytest.raises(PySparkException, match="FIELD_DATA_TYPE_UNACCEPTABLE"):
        spark.createDataFrame(sc.parallelize([(1,), ("x",)]), "a INT").collect()


def test_the_first_row_of_a_dataframes_rdd_runs_one_partition(spark, sc, tasks_of):
    rdd, tasks = spark.range(0, 80, 1, 8).rdd, tasks_of(sc)
    assert rdd.first() == Row(id=0)
    assert [(task.place == "driver", task.partition) for task in tasks] == [(True, 0), (False, 0)]
    assert rdd.count() == 80
