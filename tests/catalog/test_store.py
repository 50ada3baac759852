"""What lasts, what a crash leaves, and several processes at once."""

import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from sparksql.catalog import embedded
from sparksql.errors import PySparkException
from sparksql.storage import files
from tests.conftest import use_warehouse


def warehouse_of(spark):
    return Path(spark._application.catalog.warehouse.location)


def reopened(spark, folder):
    """A session that knows only what is on disk."""
    use_warehouse(spark, folder)
    return spark.newSession()


def rows(spark, text):
    return sorted(map(tuple, spark.sql(text).collect()))


def test_nothing_is_created_until_something_must_last(spark, tmp_path):
    spark.range(3).write.parquet(str(tmp_path / "data"))
    spark.sql(f"CREATE TEMP VIEW v AS SELECT * FROM parquet.`{tmp_path}/data`")
    assert rows(spark, "SHOW TABLES") == [("", "v", True)]
    assert rows(spark, "SHOW DATABASES") == [("default",)]
    spark.sql("DROP TABLE IF EXISTS missing")
    spark.sql("DROP VIEW v")
    assert not warehouse_of(spark).exists()


def test_a_moved_warehouse_keeps_everything(spark, tmp_path):
    spark.sql("CREATE DATABASE shop")
    spark.sql("USE shop")
    spark.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 2 AS p FROM range(3)")
    spark.sql("CREATE FUNCTION twice(n BIGINT) RETURN n * 2")
    spark.sql("CREATE VIEW v AS SELECT twice(id) AS n FROM t WHERE p = 0")
    shutil.move(warehouse_of(spark), tmp_path / "moved [1]")
    assert rows(reopened(spark, tmp_path / "moved [1]"), "TABLE shop.v") == [(0,), (4,)]


def test_every_type_is_kept(spark):
    frame = spark.sql(
        """SELECT true a, 1Y b, 1S c, 1 d, 1L e, 1F f, 1D g, 1.50 h, 'x' i, X'00' j, DATE '2020-01-02' k,
        TIMESTAMP '2020-01-02 03:04' l, TIMESTAMP_NTZ '2020-01-02 03:04' m, INTERVAL 1 HOUR n,
        map('k', array(named_struct('a b', 1))) `o.p`"""
    )
    frame.write.saveAsTable("t")
    table = reopened(spark, warehouse_of(spark)).table("t")
    assert table.schema == frame.schema.toNullable()
    assert table.toArrow().to_pylist() == frame.toArrow().to_pylist()


@pytest.mark.parametrize("damage", ["TOO_NEW", "UNUSABLE"])
def test_a_store_that_cannot_be_read_is_left_alone(spark, damage):
    spark.sql("CREATE TABLE t (a INT)")
    store = warehouse_of(spark) / ".sparksql-catalog" / "catalog.sqlite"
    connection = sqlite3.connect(store)
    connection.execute(f"PRAGMA user_version = {embedded.FORMAT_VERSION + 1}")
    connection.close()
    if damage == "UNUSABLE":
        store.write_text("not a database, but long enough to be taken for one" * 9)
    before = store.read_bytes()
    for statement in ("TABLE t", "CREATE DATABASE d"):
        with pytest.raises(PySparkException, match=f"CATALOG_STORE.{damage}"):
            spark.sql(statement)
    assert store.read_bytes() == before


def test_a_failed_query_leaves_no_table_and_spares_the_old_one(spark):
    spark.sql("CREATE TABLE old AS SELECT 1 AS n")
    for start in ("CREATE TABLE new", "REPLACE TABLE old"):
        with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
            spark.sql(f"{start} AS SELECT 1 / id AS n FROM range(2)")
    assert sorted(os.listdir(warehouse_of(spark))) == [".sparksql-catalog", "old"]
    assert rows(spark, "TABLE old") == [(1,)]


@pytest.mark.parametrize(
    ("statement", "after"),
    [
        ("CREATE TABLE u PARTITIONED BY (p) AS SELECT 2 n, 2 p", {"t": [(1, 1)], "u": [(2, 2)]}),
        ("REPLACE TABLE t AS SELECT 'new' s", {"t": [("new",)]}),
        ("ALTER TABLE t RENAME TO u", {"u": [(1, 1)]}),
        ("INSERT OVERWRITE t VALUES (2, 2)", {"t": [(2, 2)]}),
        ("DROP TABLE t", {}),
    ],
)
def test_a_crash_at_any_step_leaves_the_old_state_or_the_new(spark, tmp_path, monkeypatch, statement, after):
    """A copy of the warehouse, made before each step, is what a process that died there would leave."""
    spark.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 n, 1 p")
    source, copies = warehouse_of(spark), []

    def copying_first(step):
        def run(*args, **kwargs):
            copies.append(shutil.copytree(source, tmp_path / str(len(copies))))
            return step(*args, **kwargs)

        return run

    with monkeypatch.context() as patch:
        for owner, name in ((files, "move"), (files, "remove_folder"), (embedded.EmbeddedMetastore, "_changing")):
            patch.setattr(owner, name, copying_first(getattr(owner, name)))
        spark.sql(statement)
    states = []
    for folder in (*copies, source):
        session = reopened(spark, folder)
        states.append({table.name: rows(session, f"TABLE {table.name}") for table in session.catalog.listTables()})
        for name in {"t", "u"} - set(states[-1]):
            session.sql(f"CREATE TABLE {name} (n INT)")  # nothing is in its way
    changed_at = states.index(after)
    assert changed_at > 0
    assert states == [{"t": [(1, 1)]}] * changed_at + [after] * (len(states) - changed_at)


def test_processes_that_write_at_once_lose_nothing(spark):
    script = """if True:
        import sys
        from sparksql.sql import SparkSession
        spark = SparkSession.builder.config("spark.sql.warehouse.dir", sys.argv[1]).getOrCreate()
        print(flush=True)
        for step in range(4):
            spark.sql("CREATE TABLE IF NOT EXISTS t (who STRING, step INT) PARTITIONED BY (step)")
            spark.sql(f"INSERT INTO t VALUES ('other', {step})")
            spark.sql(f"ALTER TABLE t SET TBLPROPERTIES (other{step} 1)")
    """
    with subprocess.Popen([sys.executable, "-c", script, warehouse_of(spark)], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        for step in range(4):
            spark.sql("CREATE TABLE IF NOT EXISTS t (who STRING, step INT) PARTITIONED BY (step)")
            spark.sql(f"INSERT INTO t VALUES ('own', {step})")
            spark.sql(f"ALTER TABLE t SET TBLPROPERTIES (own{step} 1)")
    assert other.returncode == 0
    assert rows(spark, "TABLE t") == [(who, step) for who in ("other", "own") for step in range(4)]
    assert len(spark.catalog.getTableProperties("t")) == 8
