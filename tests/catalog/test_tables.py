"""Tables and their files, the writers, and what users may see and reach."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import fs

from sparksql.catalog.embedded import EmbeddedMetastore
from sparksql.catalog.records import Database
from sparksql.errors import PySparkException
from sparksql.storage import access, configuration, files
from sparksql.storage.store import ArrowStore


def warehouse_of(spark):
    return Path(spark._application.catalog.warehouse.location)


def rows(spark, text, *args):
    return sorted(map(tuple, spark.sql(text, args or None).collect()), key=repr)


def condition_of(action, *args):
    with pytest.raises(PySparkException) as raised:
        action(*args)
    return raised.value.getCondition()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_external_table_never_loses_its_files(spark, tmp_path):
    spark.sql("SELECT id, id AS p FROM range(3)").write.partitionBy("p").parquet(str(tmp_path / "d.db" / "t"))
    before = contents(tmp_path)
    spark.sql(f"CREATE DATABASE d LOCATION '{tmp_path}/d.db'")
    assert condition_of(spark.sql, "CREATE TABLE d.t (a INT)") == "LOCATION_ALREADY_EXISTS"
    assert condition_of(spark.sql, "CREATE TABLE d.t LOCATION 't' AS SELECT 1 a") == "LOCATION_ALREADY_EXISTS"
    spark.sql("CREATE TABLE d.t USING parquet LOCATION 't'")
    assert rows(spark, "TABLE d.t") == []
    spark.sql("MSCK REPAIR TABLE d.t")
    spark.sql("ALTER TABLE d.t DROP PARTITION (p = 0)")
    spark.sql("ALTER TABLE d.t PARTITION (p = 1) RENAME TO PARTITION (p = 7)")
    spark.sql("ALTER TABLE d.t RENAME TO u")
    assert rows(spark, "TABLE d.u") == [(1, 7), (2, 2)]
    assert condition_of(spark.sql, "INSERT OVERWRITE d.u PARTITION (p = 1) VALUES (0)") == "LOCATION_ALREADY_EXISTS"
    assert condition_of(spark.sql, "TRUNCATE TABLE d.u") == "CANNOT_TRUNCATE_EXTERNAL_TABLE"
    spark.sql("DROP DATABASE d CASCADE")
    assert contents(tmp_path) == before


def test_a_partition_may_lie_elsewhere(spark, tmp_path):
    spark.sql("CREATE TABLE t (n INT) PARTITIONED BY (day DATE)")
    spark.sql(f"ALTER TABLE t ADD PARTITION (day = DATE '2020-01-02') LOCATION '{tmp_path}/far'")
    spark.sql("ALTER TABLE t ADD PARTITION (day = '2020-01-03') LOCATION 'near'")
    for day in (1, 2, 3):
        spark.sql(f"INSERT INTO t PARTITION (day = '2020-1-{day}') VALUES ({day})")
    assert rows(spark, "SELECT n, day(day) FROM t") == [(1, 1), (2, 2), (3, 3)]
    spark.sql("ALTER TABLE t RENAME TO u")
    assert rows(spark, "SELECT n FROM u") == [(1,), (2,), (3,)]
    spark.sql("DROP TABLE u")
    assert rows(spark, f"TABLE parquet.`{tmp_path}/far`") == [(2,)]


def test_any_text_names_a_partition(spark):
    spark.sql("CREATE TABLE t (n INT, p STRING) PARTITIONED BY (p)")

    @settings(max_examples=8, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
    @given(st.text("./\\%2F=*[{ é'\n", min_size=1, max_size=5))
    def check(text):
        spark.sql("INSERT OVERWRITE t VALUES (1, ?), (2, 'other')", [text])
        spark.sql("INSERT OVERWRITE t PARTITION (p = ?) VALUES (3)", [text])
        assert rows(spark, "TABLE t") == [(2, "other"), (3, text)]
        spark.sql("ALTER TABLE t DROP PARTITION (p = ?)", [text])
        assert rows(spark, "SHOW PARTITIONS t") == [("p=other",)]

    check()
    assert sorted(path.name for path in warehouse_of(spark).iterdir()) == [".sparksql-catalog", "t"]


@pytest.mark.parametrize(
    ("route", "other_folders", "other_files"),
    [("table", set(), set()), ("dropped", set(), set()), ("schema", {"p=0"}, set()), ("path", {"p=0"}, {"p=0"})],
)
def test_a_query_touches_only_the_partition_that_it_needs(
    spark, tmp_path, monkeypatch, route, other_folders, other_files
):
    """Without a catalog, the first folder tells whether there are more levels, and its file the columns."""
    root, listed, opened = str(tmp_path / "t"), [], []
    spark.sql(f"CREATE TABLE t PARTITIONED BY (p) LOCATION '{root}' AS SELECT id, id AS p FROM range(20)")
    if route == "dropped":
        spark.sql("ALTER TABLE t DROP PARTITION (p = 3)")
    list_folder, open_file = files.list_folder, files.InputFile.__init__
    monkeypatch.setattr(files, "list_folder", lambda path, *more: listed.append(path) or list_folder(path, *more))
    monkeypatch.setattr(
        files.InputFile, "__init__", lambda file, path, *a, **k: opened.append(path) or open_file(file, path, *a, **k)
    )
    reader = spark.read.schema("id LONG, p INT") if route == "schema" else spark.read
    frame = reader.parquet(root) if route in ("schema", "path") else spark.table("t")
    assert frame.where("p = 17").collect() == [(17, 17)]
    assert {Path(path).name for path in listed} == {"t", "p=17", *other_folders}
    assert sorted(Path(path).parent.name for path in set(opened)) == sorted({"p=17", *other_files})


def test_folders_that_are_no_partitions_of_a_table_are_passed_over(spark, tmp_path):
    root = tmp_path / "t"
    spark.sql(f"CREATE TABLE t PARTITIONED BY (p, q) LOCATION '{root}' AS SELECT id, id % 2 p, id q FROM range(4)")
    spark.sql("ALTER TABLE t DROP PARTITION (p = 1, q = 1)")
    for other in ("backup", "p=0/r=1", "p=7/q=7"):
        spark.range(1).write.parquet(str(root / other))
    assert sorted(rows(spark, "SELECT * FROM t")) == [(0, 0, 0), (2, 0, 2), (3, 1, 3)]


@pytest.mark.parametrize("name", ["`..`", "`../up`", "`/tmp/up`", "`.sparksql-catalog`", "`a b`", "``", "n" * 129])
@pytest.mark.parametrize("form", ["CREATE TABLE {} (a INT)", "CREATE DATABASE {}", "ALTER TABLE t RENAME TO {}"])
def test_names_stay_in_the_warehouse(spark, form, name):
    if "RENAME" in form:
        spark.sql("CREATE TABLE t (a INT)")
    assert condition_of(spark.sql, form.format(name)) == "INVALID_SCHEMA_OR_RELATION_NAME"


def test_the_store_cannot_be_overwritten_by_a_statement(spark):
    spark.sql(f"CREATE TABLE t (a INT) LOCATION '{warehouse_of(spark)}'")
    for target in ("t", f"DIRECTORY '{warehouse_of(spark)}' USING parquet"):
        assert condition_of(spark.sql, f"INSERT OVERWRITE {target} SELECT 1") == "INVALID_PATH"


def test_confined_users_have_managed_tables_but_no_new_paths(spark, tmp_path):
    allowed, outside, warehouse = tmp_path / "allowed", tmp_path / "outside", warehouse_of(spark)
    spark.range(1).write.saveAsTable("external", path=str(outside))
    spark.sql("CACHE TABLE external")

    def run(text):
        with access.confined_to(access.real_folders([str(allowed)])):
            return rows(spark, text)

    run("CREATE DATABASE d")
    run("CREATE TABLE d.s PARTITIONED BY (p) AS SELECT 1 n, 1 p")
    run("ALTER TABLE d.s RENAME TO t")
    run("INSERT OVERWRITE d.t VALUES (2, 2), (3, 3)")
    run("ALTER TABLE d.t DROP PARTITION (p = 3)")
    assert run("TABLE d.t") == [(2, 2)]
    for path in (outside, warehouse, warehouse / ".sparksql-catalog", f"{allowed}/../outside"):
        for form in (
            "CREATE TABLE u (id BIGINT) LOCATION '{}'",
            "CREATE TABLE u USING parquet OPTIONS (PATH '{}')",
            "CREATE DATABASE e LOCATION '{}'",
            "ALTER DATABASE d SET LOCATION '{}'",
            "ALTER TABLE d.t SET LOCATION '{}'",
            "ALTER TABLE d.t ADD PARTITION (p = 9) LOCATION '{}'",
            "ALTER TABLE d.t PARTITION (p = 2) SET LOCATION '{}'",
            "INSERT OVERWRITE DIRECTORY '{}' USING parquet TABLE d.t",
            "SELECT * FROM d.t, binaryFile.`{}`",
        ):
            assert condition_of(run, form.format(path)) == "PATH_NOT_ALLOWED", form
    for form in ("TABLE {}", "INSERT INTO {} VALUES (1)", "DESCRIBE {}", "CREATE TABLE u LIKE {}"):
        assert condition_of(run, form.format("external")) == "PATH_NOT_ALLOWED"
    run("DROP DATABASE d CASCADE")
    assert [path.name for path in warehouse.iterdir()] == [".sparksql-catalog"]


def test_secrets_are_never_shown(spark):
    secrets = "(password 'hunter2', url 'x:y;pw=hunter2', link 'https://me:hunter2@host')"
    spark.sql(f"CREATE DATABASE d WITH DBPROPERTIES {secrets}")
    spark.sql(
        f"CREATE TABLE t (a INT, p INT) USING parquet OPTIONS {secrets} PARTITIONED BY (p) TBLPROPERTIES {secrets}"
    )
    spark.sql("INSERT INTO t VALUES (1, 1)")
    for statement in (
        "DESCRIBE DATABASE EXTENDED d",
        "DESCRIBE EXTENDED t",
        "DESCRIBE EXTENDED t PARTITION (p = 1) AS JSON",
        "SHOW TABLE EXTENDED LIKE '*'",
        "SHOW TBLPROPERTIES t ('option.password')",
        "SHOW CREATE TABLE t",
        "EXPLAIN EXTENDED TABLE t",
        f"EXPLAIN CREATE TABLE u USING parquet OPTIONS {secrets} AS TABLE t",
    ):
        assert "hunter2" not in str(rows(spark, statement))


@pytest.mark.parametrize(
    "definition",
    [
        r"(`a b` CHAR(2) DEFAULT 'x' COMMENT 'it\'s \\', s STRUCT<`c d`: INT>, p STRING) PARTITIONED BY (p)",
        "(a INT, b INT) USING orc OPTIONS (x 1) CLUSTERED BY (a) SORTED BY (b) INTO 2 BUCKETS TBLPROPERTIES (k 'v')",
        "(a INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' STORED AS TEXTFILE COMMENT 'c'",
        "(a INT) ROW FORMAT SERDE 's' WITH SERDEPROPERTIES (k 'v') STORED AS INPUTFORMAT 'i' OUTPUTFORMAT 'o'",
    ],
)
def test_show_create_table_makes_the_table_again(spark, definition):
    spark.sql(f"CREATE TABLE t {definition}")
    text = spark.catalog.getCreateTableString("t")
    spark.sql("DROP TABLE t")
    spark.sql(text)
    assert spark.catalog.getCreateTableString("t") == text


def test_a_dataframe_follows_its_table(spark):
    spark.sql("CREATE TABLE t (n INT) STORED AS PARQUET")
    frame = spark.table("t")
    cached = frame.where("n > 0").cache()
    assert cached.count() == 0
    spark.sql("INSERT INTO t VALUES (1)")
    assert (frame.count(), cached.count()) == (1, 1)
    spark.sql("INSERT OVERWRITE t SELECT n + 1 FROM t")
    assert cached.first().n == 2
    spark.sql("TRUNCATE TABLE t")
    assert cached.count() == 0
    spark.sql("REPLACE TABLE t (n STRING)")
    assert condition_of(cached.count) == "TABLE_WAS_REPLACED"


def test_the_writers(spark):
    def frame(*pairs):
        return spark.createDataFrame(list(pairs), "p INT, n INT")

    frame((1, 1)).write.partitionBy("p").bucketBy(2, "n").sortBy("n").mode("append").saveAsTable("t")
    frame((2, 2)).write.mode("append").saveAsTable("t")
    frame((9, 9)).write.mode("ignore").saveAsTable("t")
    frame((3, 2)).write.insertInto("t")
    assert rows(spark, "TABLE t") == [(1, 1), (2, 2), (3, 2)]
    assert [(c.name, c.isPartition, c.isBucket) for c in spark.catalog.listColumns("t")] == [
        ("n", False, True),
        ("p", True, False),
    ]
    # Spark takes the number after an underscore for a file's bucket.
    assert not any("_" in Path(name).name for name in spark.table("t").inputFiles())
    assert condition_of(frame().write.saveAsTable, "t") == "TABLE_OR_VIEW_ALREADY_EXISTS"
    assert condition_of(frame().write.saveAsTable, "t", "json", "append") == "TABLE_LAYOUT_MISMATCH"
    frame((1, 4)).writeTo("t").overwritePartitions()
    frame((5, 5)).writeTo("t").overwrite(spark.table("t").n == 3)
    assert rows(spark, "TABLE t") == [(2, 2), (4, 1), (5, 5)]
    total = spark.table("t").selectExpr("sum(n) AS total")
    assert condition_of(total.write.mode("overwrite").saveAsTable, "t") == "UNSUPPORTED_OVERWRITE.TABLE"
    assert condition_of(spark.sql, "INSERT OVERWRITE t TABLE t") == "UNSUPPORTED_OVERWRITE.TABLE"
    total.writeTo("t").replace()
    assert rows(spark, "TABLE t") == [(11,)]
    assert condition_of(frame().writeTo("u").replace) == "TABLE_OR_VIEW_NOT_FOUND"


def test_what_lasts_refuses_a_parameter_that_it_cannot_keep(spark):
    spark.sql("CREATE VIEW IDENTIFIER(:name) AS SELECT 1 AS n", {"name": "v"})
    spark.sql("CREATE FUNCTION IDENTIFIER(:name)() RETURN 2", {"name": "f"})
    assert rows(spark, "SELECT n, f() FROM v") == [(1, 2)]
    for text in ("CREATE VIEW w AS SELECT :n AS n", "CREATE FUNCTION g() RETURN :n"):
        assert condition_of(spark.sql, text, {"n": 1.5}) == "UNBOUND_SQL_PARAMETER"


def test_a_location_may_be_a_glob(spark, tmp_path):
    for name in ("a1", "a2", "b1"):
        (tmp_path / f"{name}.csv").write_text(name)
    spark.sql(f"CREATE TABLE t (name STRING) USING csv LOCATION '{tmp_path}/a*.csv'")
    assert rows(spark, "TABLE t") == [("a1",), ("a2",)]
    assert condition_of(spark.sql, "INSERT INTO t VALUES ('c')") == "NOT_SUPPORTED_BY_SPARKSQL"


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_old_rows_have_a_new_column(spark, format):
    spark.sql(f"CREATE TABLE t USING {format} AS SELECT 1 AS a")
    spark.sql("ALTER TABLE t ADD COLUMN b INT")
    spark.sql("INSERT INTO t VALUES (2, 2)")
    assert rows(spark, "TABLE t") == [(1, None), (2, 2)]


def test_columns_may_differ_only_in_case(spark):
    spark.conf.set("spark.sql.caseSensitive", True)
    spark.sql("CREATE TABLE t (a INT, A INT)")
    spark.sql("INSERT INTO t (A, a) VALUES (2, 1)")
    assert rows(spark, "TABLE t") == [(1, 2)]


@pytest.mark.parametrize("key", ["password", "fs.s3a.secret.key", "fs.azure.account.key.shop", "fs.s3a.session.token"])
def test_an_error_quotes_no_secret(spark, key):
    for statement in (
        f"CREATE TABLE t (a INTT) USING parquet OPTIONS ('{key}' 'hunter2')",
        f'CREATE TABLE t USING parquet OPTIONS (`{key}` = "hunter2") AS SELECT nothing',
        f"CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:x://host?{key}=hunter2') oops",
    ):
        with pytest.raises(PySparkException) as raised:
            spark.sql(statement)
        assert "*******" in str(raised.value) and "hunter2" not in str(raised.value)


def test_the_store_is_private_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    EmbeddedMetastore(str(tmp_path), str(tmp_path)).put_database(Database("d", str(tmp_path), ""))
    assert (tmp_path / "catalog.sqlite").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE d.t",
        "DROP DATABASE d CASCADE",
        "CREATE OR REPLACE TABLE d.t (a INT) USING parquet LOCATION 's3a://other/t'",
        "ALTER TABLE d.t ADD PARTITION (p = 2) LOCATION 's3a://third/p'",
        "MSCK REPAIR TABLE d.t SYNC PARTITIONS",
        "TABLE d.t",
    ],
)
def test_a_store_is_reached_with_the_sessions_keys_from_the_first_statement(spark, tmp_path, monkeypatch, statement):
    keys = []

    def local_stand_in(root, given):
        keys.append(dict(given).get("fs.s3a.access.key"))
        return ArrowStore(fs.LocalFileSystem(), root, str(tmp_path / root.rpartition("/")[2]))

    monkeypatch.setattr(files, "_remote_store", local_stand_in)
    monkeypatch.setattr(configuration, "_by_path", {})
    spark.conf.set("fs.s3a.access.key", "mine")
    spark.sql("CREATE DATABASE d LOCATION 's3a://main/d'")
    spark.sql("CREATE TABLE d.t (a INT, p INT) USING parquet PARTITIONED BY (p)")
    spark.sql("ALTER TABLE d.t ADD PARTITION (p = 1) LOCATION 's3a://other/p'")
    (tmp_path / "main/d/t").mkdir(parents=True, exist_ok=True)
    configuration._by_path.clear()
    keys.clear()
    spark.sql(statement).collect()
    assert set(keys) == {"mine"}
