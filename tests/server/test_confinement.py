"""Restricted clients reach the allowed folder, and nothing else."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparksql.core.rdd import SourceRDD
from sparksql.errors import AnalysisException
from sparksql.server import messages as m
from sparksql.storage import access, files
from tests.server.hive_client import Refused


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"x": [value]}), path)


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "open/table/a.parquet", 1)
    write(tmp_path / "open-not/a.parquet", 666)
    write(tmp_path / "secret/a.parquet", 666)
    for part in (1, 2):
        write(tmp_path / f"open/deep/p={part}/a.parquet", part)
    (tmp_path / "open/deep/p=2/b.parquet").symlink_to(tmp_path / "secret/a.parquet")
    (tmp_path / "open/folder-link").symlink_to(tmp_path / "secret")
    (tmp_path / "open/inner-link").symlink_to(tmp_path / "open/table")
    return tmp_path


@pytest.fixture
def served(serve, root):
    return serve(allowed_paths=[str(root / "open")])


def is_denied(client, statement):
    try:
        client.query(statement)
    except Refused as refusal:
        return str(refusal).startswith("[PATH_NOT_ALLOWED]")
    return False


def confined(root):
    return access.confined_to(access.real_folders([root / "open"]))


def test_paths_inside_are_read(served, root):
    client = served.client()
    for path in ("open/table", "open/t*/*.parquet", "open/inner-link", "secret/../open/table"):
        assert client.query(f"SELECT x FROM parquet.`{root}/{path}`") == [(1,)]


def test_paths_outside_are_refused_whether_or_not_they_exist(served, root):
    client = served.client()
    client.query("SET spark.sql.files.ignoreCorruptFiles=true")
    client.query("SET spark.sql.files.ignoreMissingFiles=true")
    paths = "secret missing open-not open/../secret * */a.parquet {open/table,secret} open/{..}/secret open/folder-link"
    for path in (*paths.split(), "open/*/a.parquet", "open/deep", "{secret/..}/open/table", r"open/\.\./secret"):
        with pytest.raises(Refused) as refusal:
            client.query(f"SELECT x FROM parquet.`{root}/{path}`")
        assert refusal.value.sql_state == "42501", path


def test_each_kind_of_statement_is_confined(served, root):
    client, table = served.client(), f"parquet.`file://{root}/secret`"
    for statement in (
        f"SELECT count(*) FROM {table}",
        f"SELECT (SELECT max(x) FROM {table})",
        f"DESCRIBE {table}",
        f"EXPLAIN COST SELECT * FROM {table}",
        f"CREATE VIEW v AS SELECT * FROM {table}",
        f"CACHE LAZY TABLE c AS SELECT * FROM {table}",
        f"CREATE TEMP VIEW v USING parquet OPTIONS (path '{root}/secret')",
        f"CREATE FUNCTION f() RETURN (SELECT max(x) FROM {table})",
    ):
        assert is_denied(client, statement), statement


def test_views_and_caches_of_others_open_nothing(served, root):
    owner, client = served.spark, served.client()
    owner.sql(f"CREATE VIEW by_query AS SELECT * FROM parquet.`{root}/secret`")
    owner.read.parquet(f"{root}/secret").createGlobalTempView("by_frame")
    owner.sql("CREATE GLOBAL TEMP VIEW above AS SELECT (SELECT max(x) FROM global_temp.by_frame) AS x")
    owner.sql(f"CREATE VIEW linked AS SELECT * FROM parquet.`{root}/open/deep`")
    owner.sql(f"CREATE VIEW fine AS SELECT * FROM parquet.`{root}/open/table`")
    hidden = ["by_query", "global_temp.by_frame", "global_temp.above"]
    for caching in (False, True):
        for view in (*hidden, "linked", "fine") if caching else ():
            owner.sql(f"CACHE TABLE {view}")
        assert all(is_denied(client, f"{verb} {view}") for view in hidden for verb in ("TABLE", "DESCRIBE"))
        assert is_denied(client, "TABLE linked")
        assert is_denied(client, f"SELECT * FROM parquet.`{root}/open/deep`")
        assert client.query("TABLE fine") == [(1,)]
    columns = client.rows(client.call("GetColumns", m.GetColumns(client.session), m.Started).operation)
    assert {row[2] for row in columns} == {"fine", "linked"}
    assert owner.table("by_query").collect() == [(666,)]


def test_settings_hold_no_secrets_and_lift_nothing(serve, root, monkeypatch):
    monkeypatch.setenv("TREASURE", "gold")
    conf = {
        "fs.s3a.secret.key": "gold",
        "my.own": "gold",
        "spark.app.name": "token=gold",
        "spark.sql.ansi.enabled": "false",
    }
    client = serve(conf, allowed_paths=[str(root / "open")]).client()
    for statement in ("SET", "RESET", "SET", "RESET my.own", "SET my.own", "SET env:TREASURE", "SET spark.app.name"):
        assert "gold" not in repr(client.query(statement))
    references = "${env:TREASURE} ${system:TREASURE} ${my.own} ${hiveconf:fs.s3a.secret.key}"
    assert "gold" not in repr(client.query(f"SELECT '{references}'"))
    assert client.query("SELECT 1 / 0") == [(None,)]
    client.query("SET sparksql.server.allowPath=/")
    assert is_denied(client, f"SELECT * FROM parquet.`{root}/secret`")


def test_no_statement_loads_code(served, root):
    client = served.client()
    for statement in (
        f"ADD FILE {root}/open/a.py",
        "CREATE TEMPORARY FUNCTION f AS 'os.getcwd'",
        "CREATE FUNCTION f() RETURNS INT LANGUAGE PYTHON AS $$ return 1 $$",
        "SELECT TRANSFORM(id) USING 'cat' AS x FROM range(1)",
        "SELECT reflect('os', 'getcwd')",
    ):
        with pytest.raises(Refused) as refusal:
            client.query(statement)
        assert refusal.value.sql_state[:2] in ("0A", "42"), statement


def test_tasks_are_confined_like_the_thread_that_started_their_job(spark, root):
    rdd = SourceRDD("Sizes", [f"{root}/secret/a.parquet"] * 2, lambda path, _: [files.version_of(path).size > 0])
    runtime = spark._application.runtime
    with confined(root), pytest.raises(AnalysisException, match="PATH_NOT_ALLOWED"):
        runtime.run_job(rdd, lambda items, _: list(items))
    assert runtime.run_job(rdd, lambda items, _: list(items)) == [[True], [True]]


def test_writes_are_confined(spark, root):
    before = sorted(root.rglob("*"))
    with confined(root):
        for path in ("secret", "new", "open/folder-link", "open/folder-link/new", "open/../new"):
            for mode in ("overwrite", "append", "ignore"):
                with pytest.raises(AnalysisException, match="PATH_NOT_ALLOWED"):
                    spark.range(1).write.mode(mode).parquet(f"{root}/{path}")
        assert sorted(root.rglob("*")) == before
        spark.range(2).write.mode("overwrite").parquet(f"{root}/open")
        assert spark.read.parquet(f"{root}/open").count() == 2
    assert os.listdir(root / "secret") == ["a.parquet"]


def test_a_link_that_changes_after_the_check_is_caught(root, monkeypatch):
    path, really_open = root / "open/table/a.parquet", pa.OSFile

    def swap_and_open(name):
        path.unlink()
        path.symlink_to(root / "secret/a.parquet")
        return really_open(name)

    monkeypatch.setattr(files.pa, "OSFile", swap_and_open)
    with confined(root), pytest.raises(AnalysisException, match="PATH_NOT_ALLOWED"):
        files.InputFile(str(path))


def test_confinement_only_narrows(root):
    with confined(root), access.confined_to(None), access.confined_to(("/",)):
        assert not access.allows(f"{root}/secret")
