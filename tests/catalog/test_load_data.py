import gzip

import pytest

from sparksql.errors import PySparkException
from sparksql.storage import commit, files


@pytest.fixture
def load(spark, tmp_path):
    for name, text in {"a/x.txt": "1\n", "a/_SUCCESS": "-", "b/x.txt": "2\n", "_odd": "3\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    spark.sql("CREATE TABLE t (n INT) STORED AS TEXTFILE")
    spark.sql("CREATE TABLE parts (n INT) PARTITIONED BY (p STRING, q INT) STORED AS TEXTFILE")

    def run(path, rest="INTO TABLE t", kind="LOCAL"):
        spark.sql(f"LOAD DATA {kind} INPATH '{tmp_path}/{path}' {rest}")
        return sorted(spark.table(rest.partition("TABLE ")[2].split()[0]).collect())

    return run


def test_local_files_are_copied_and_others_moved(spark, load, tmp_path):
    spark.sql("CACHE TABLE t")
    assert load("a") == [(1,)]
    assert load("{a,b}/*") == [(1,), (1,), (2,)]
    assert load("_odd", "OVERWRITE INTO TABLE t") == [(3,)]
    (tmp_path / "a/y.gz").write_bytes(gzip.compress(b"4\n"))
    assert load("a", kind="") == [(1,), (3,), (4,)]
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["_SUCCESS"]


def test_partitions_are_registered_and_overwritten_alone(spark, load, tmp_path):
    load("a", "INTO TABLE parts PARTITION (q = 1, p = 'x/y')")
    spark.sql(f"ALTER TABLE parts ADD PARTITION (p = 'z', q = 2) LOCATION '{tmp_path}/elsewhere'")
    load("a", "INTO TABLE parts PARTITION (p = 'z', q = 2)")
    assert load("b", "OVERWRITE INTO TABLE parts PARTITION (p = 'z', q = '02')") == [(1, "x/y", 1), (2, "z", 2)]
    assert (tmp_path / "elsewhere/x.txt").read_text() == "2\n"


@pytest.mark.parametrize(
    ("path", "table", "problem"),
    [
        ("none*", "t", "LOAD_DATA_PATH_NOT_EXISTS"),
        ("", "t", "a folder inside a folder"),
        ("b", "parts PARTITION (p = 'x')", "a value for each of p, q"),
        ("b", "t PARTITION (p = 'x')", "PARTITIONS_NOT_FOUND"),
        ("b", "plain", "USING parquet"),
        ("b", "columnar", "not in the table's format"),
        ("b", "over_b", "its own folder"),
    ],
)
def test_a_refused_load_changes_nothing(spark, load, tmp_path, path, table, problem):
    load("a")
    spark.sql("CREATE TABLE plain (n INT)")
    spark.sql("CREATE TABLE columnar (n INT) STORED AS PARQUET")
    spark.sql(f"CREATE TABLE over_b (n INT) STORED AS TEXTFILE LOCATION '{tmp_path}/b'")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(PySparkException, match=problem):
        load(path, f"OVERWRITE INTO TABLE {table}", kind="")
    assert sorted(tmp_path.rglob("*")) == before
    assert spark.table("t").collect() == [(1,)]


def fail(*_):
    raise OSError("the disk is full")


@pytest.mark.parametrize("step", [(files, "create_file"), (commit.Staging, "commit")], ids=["copy", "commit"])
def test_a_failed_move_keeps_the_old_rows_and_the_originals(spark, load, tmp_path, monkeypatch, step):
    load("a")
    monkeypatch.setattr(*step, fail)
    with pytest.raises(PySparkException, match="the disk is full"):
        load("b", "OVERWRITE INTO TABLE t", kind="")
    assert spark.table("t").collect() == [(1,)]
    assert (tmp_path / "b/x.txt").exists()


def test_an_original_that_grew_meanwhile_stays(load, tmp_path, monkeypatch):
    really_commit = commit.Staging.commit

    def grow_and_commit(*arguments):
        (tmp_path / "b/x.txt").write_text("2\n5\n")
        really_commit(*arguments)

    monkeypatch.setattr(commit.Staging, "commit", grow_and_commit)
    with pytest.warns(UserWarning, match="loaded, but not removed"):
        assert load("b", kind="") == [(2,)]
    assert (tmp_path / "b/x.txt").read_text() == "2\n5\n"
