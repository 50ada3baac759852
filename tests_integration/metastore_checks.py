"""sparksql and real Spark on one Hive Metastore. test_metastore.py runs these."""

import json

import pytest

from sparksql.errors import PySparkException
from sparksql.sql import SparkSession
from sparksql.storage import access
from tests.server.protocol_tour import COLUMNS
from tests_integration import hive_servers

# Spark rounds times in text, reorders Hive's maps, and fails on its own Hive Parquet if a nested part has no NULL.
VALUES = COLUMNS | {
    "c_timestamp": ("timestamp'2020-01-02 03:04:05.120'", "timestamp'1969-12-31 23:59:59'"),
    "c_map": ("map('a', 1.5)", "map('b', NULL)"),
    "c_struct": ("named_struct('x', 1, 'y', NULL)", "named_struct('x', NULL, 'y', '')"),
    "c_deep": (
        "array(named_struct('i', 1, 'At', map('k', array('x', NULL))), named_struct('i', 1, 'At', map('n', NULL)))",
        "array(NULL, named_struct('i', 1, 'At', NULL), named_struct('i', NULL, 'At', map()))",
    ),
    "c_variant": ("""parse_json('{"a":[1]}')""", "parse_json('1')"),
}
HIVES = [name for name in VALUES if name not in ("c_ntz", "c_months", "c_micros", "c_variant")]
FLAT = [name for name in VALUES if name not in ("c_array", "c_map", "c_struct", "c_deep", "c_variant", "c_binary")]
DELIMITED = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY ' ' ESCAPED BY '\\' COLLECTION ITEMS TERMINATED BY '|'"
OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
KINDS = {
    "parquet": ("USING parquet PARTITIONED BY (N, c_string)", list(VALUES)),
    "orc": ("USING orc PARTITIONED BY (c_date)", HIVES),
    "json": ("USING json", [name for name in VALUES if name != "c_variant"]),
    "csv": ("USING csv OPTIONS (sep '|', header 'true')", FLAT),
    "hive_text": ("STORED AS TEXTFILE PARTITIONED BY (N)", HIVES),
    "hive_escaped": (DELIMITED, [name for name in HIVES if name != "c_timestamp"]),
    "hive_parquet": ("STORED AS PARQUET PARTITIONED BY (c_string)", HIVES),
    "hive_orc": ("STORED AS ORC", HIVES),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("metastore")


@pytest.fixture(scope="module")
def uri(folder, spark_home):
    with hive_servers.metastore(folder, spark_home) as uri:
        yield uri


@pytest.fixture(scope="module")
def theirs(folder, spark_home, uri):
    with hive_servers.real_spark(folder, spark_home, uri, folder / "warehouse") as spark:
        yield spark


@pytest.fixture(scope="module")
def ours(folder, uri):
    settings = {"spark.hadoop.hive.metastore.uris": uri, "spark.sql.warehouse.dir": str(folder / "warehouse")}
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        yield spark


def run(spark, *statements):
    return [[tuple(row) for row in spark.sql(statement).collect()] for statement in statements][-1]


def query_of(columns):
    rows = [*zip(*(VALUES[column] for column in columns)), ["NULL"] * len(columns)]
    values = ", ".join(f"({number}, {', '.join(row)})" for number, row in enumerate(rows))
    return f"SELECT * FROM VALUES {values} AS t(N, {', '.join(columns)})"


def seen(spark, table):
    fields = json.loads(spark.sql(f"TABLE {table}").schema.json())["fields"]
    rows = run(spark, f"SELECT string(struct(*)) FROM {table}")
    return [(field["name"], field["type"]) for field in fields], sorted(text for (text,) in rows)


@pytest.mark.parametrize("kind", KINDS)
def test_tables_of_every_type_go_both_ways(ours, theirs, kind):
    clauses, columns = KINDS[kind]
    for name, writer in (("ours", ours), ("theirs", theirs)):
        run(writer, f"CREATE TABLE {kind}_{name} {clauses} AS {query_of(columns)}")
    wanted = seen(theirs, f"{kind}_theirs")
    assert len(wanted[1]) == 3
    assert seen(ours, f"{kind}_theirs") == wanted
    assert seen(theirs, f"{kind}_ours") == wanted
    assert seen(ours, f"{kind}_ours") == wanted


def test_databases_views_and_descriptions_go_both_ways(ours, theirs):
    for name, writer, reader in (("a", ours, theirs), ("b", theirs, ours)):
        run(
            writer,
            f"CREATE DATABASE {name} COMMENT 'shop' WITH DBPROPERTIES (k = 'v')",
            f"USE {name}",
            "CREATE TABLE t (Id INT COMMENT 'key', c CHAR(2), s STRUCT<V: VARCHAR(3)>) USING parquet COMMENT 'it'",
            "INSERT INTO t VALUES (1, 'x', struct('y'))",
            f"CREATE VIEW v AS SELECT Id, q.* FROM t, ({query_of(list(VALUES))}) q",
            "USE default",
        )
        for statement in (f"DESCRIBE DATABASE EXTENDED {name}", f"DESCRIBE {name}.t", f"SHOW TABLES IN {name}"):
            assert run(reader, statement) == run(writer, statement)
        assert seen(reader, f"{name}.v") == seen(writer, f"{name}.v")
    run(theirs, "CREATE FUNCTION b.next(x INT DEFAULT 1) RETURN x + 1")
    run(
        theirs,
        "CREATE FUNCTION b.rows(x INT) RETURNS TABLE (y INT) RETURN SELECT x",
        "CREATE FUNCTION b.j AS 'os.getpid'",
    )
    run(ours, "CREATE FUNCTION a.twice(x INT) RETURN x * 2", "CREATE FUNCTION a.title AS 'string.capwords'")
    assert run(ours, "SELECT b.next(), a.twice(y), a.title('hi') FROM b.rows(4)") == [(2, 8, "Hi")]
    with pytest.raises(PySparkException, match="Java classes do not run here"):
        run(ours, "SELECT b.j()")
    run(ours, "DROP DATABASE a CASCADE", "DROP DATABASE b CASCADE")
    assert not {("a",), ("b",)} & set(run(theirs, "SHOW DATABASES"))


def test_changes_by_each_are_seen_by_the_other(ours, theirs, folder, tmp_path):
    (tmp_path / "rows").write_text("3\n")
    run(theirs, "CREATE TABLE log (a INT) PARTITIONED BY (p STRING)", "INSERT INTO log VALUES (1, 'x/y'), (0, 'a b')")
    run(ours, "CREATE TABLE text (a INT) PARTITIONED BY (p STRING) STORED AS TEXTFILE", "INSERT INTO text TABLE log")
    run(ours, f"LOAD DATA LOCAL INPATH '{tmp_path}/rows' INTO TABLE text PARTITION (p = 'z')")
    for table in ("log", "text"):
        run(
            ours,
            f"INSERT INTO {table} VALUES (2, 'x/y'), (9, 'gone')",
            f"ALTER TABLE {table} DROP PARTITION (p = 'gone')",
            f"ALTER TABLE {table} PARTITION (p = 'x/y') RENAME TO PARTITION (p = 'w')",
            f"ALTER TABLE {table} ADD COLUMNS (b STRING)",
            f"ANALYZE TABLE {table} COMPUTE STATISTICS FOR ALL COLUMNS",
            f"ALTER TABLE {table} RENAME TO {table}_2",
        )
        run(theirs, f"INSERT INTO {table}_2 VALUES (4, 'b', 'w')")
        wanted = ["{0, null, a b}", "{1, null, w}", "{2, null, w}", *["{3, null, z}"] * (table == "text"), "{4, b, w}"]
        assert seen(theirs, f"{table}_2")[1] == seen(ours, f"{table}_2")[1] == wanted
    run(ours, "REPLACE TABLE log_2 PARTITIONED BY (a) AS SELECT string(a) AS a, 1.5 AS d FROM log_2 WHERE a = 4")
    run(theirs, "REFRESH TABLE log_2")
    assert seen(theirs, "log_2")[1] == ["{1.5, 4}"]
    run(ours, "DROP TABLE log_2", "DROP TABLE text_2")
    assert not [
        path for path in (folder / "warehouse").iterdir() if path.name.startswith(("log", "text", ".sparksql-t"))
    ]


@pytest.mark.parametrize("format", ["TEXTFILE", "PARQUET"])
def test_an_overwrite_of_a_hive_table_keeps_other_partitions(ours, theirs, format):
    table = f"kept_{format}"
    run(
        ours, f"CREATE TABLE {table} STORED AS {format} PARTITIONED BY (p) AS SELECT 0 AS a, int(id) AS p FROM range(3)"
    )
    run(theirs, f"INSERT OVERWRITE {table} VALUES (1, 1)")
    run(ours, f"INSERT OVERWRITE {table} VALUES (2, 2)")
    assert sorted(run(ours, f"TABLE {table}")) == [(0, 0), (1, 1), (2, 2)]


def test_external_files_stay(ours, theirs, tmp_path):
    (tmp_path / "a.csv").write_text("1\n")
    for name, location in (("folder", tmp_path), ("file", tmp_path / "a.csv"), ("glob", tmp_path / "*.csv")):
        run(ours, f"CREATE TABLE {name} (a INT) USING csv LOCATION '{location}'")
        assert run(ours, f"TABLE {name}") == run(theirs, f"TABLE {name}") == [(1,)]
        run(ours, f"ALTER TABLE {name} RENAME TO other", "DROP TABLE other")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_open_csv_goes_both_ways(ours, theirs):
    run(ours, f"CREATE TABLE quoted (a STRING, b INT) {OPEN_CSV}", r"""INSERT INTO quoted VALUES (' "a\\", ', 1)""")
    run(theirs, """INSERT INTO quoted VALUES ('"b",', NULL)""")
    assert seen(ours, "quoted") == seen(theirs, "quoted")
    assert sorted(run(ours, "TABLE quoted")) == [(' "a\\", ', "1"), ('"b",', "")]


def test_only_real_buckets_are_published_and_they_are_not_written(ours, theirs):
    create = "CREATE TABLE {} USING parquet CLUSTERED BY (id) INTO 4 BUCKETS AS SELECT id FROM range(8)"
    run(ours, create.format("loose"))
    run(theirs, create.format("split"))
    assert "Num Buckets" not in [row[0] for row in run(theirs, "DESCRIBE EXTENDED loose")]
    assert run(theirs, "SELECT * FROM loose JOIN split USING (id) WHERE id = 5") == [(5,)]
    run(ours, "ALTER TABLE split SET TBLPROPERTIES (k = 'v')")
    assert ("Num Buckets", "4", "") in run(theirs, "DESCRIBE EXTENDED split")
    with pytest.raises(PySparkException, match="split into buckets"):
        run(ours, "INSERT INTO split VALUES (8)")
    assert run(ours, "SELECT count(*) FROM split") == [(8,)]


def test_a_confined_user_has_the_warehouse_but_no_other_folder(ours, tmp_path):
    run(ours, f"CREATE TABLE outside USING csv LOCATION '{tmp_path}' AS SELECT 1")
    with access.confined_to(()):
        assert run(ours, "CREATE TABLE inside AS SELECT 1 AS a", "TABLE inside") == [(1,)]
        with pytest.raises(PySparkException, match="PATH_NOT_ALLOWED"):
            run(ours, "TABLE outside")
        run(ours, "DROP TABLE inside")


def test_what_would_be_misread_is_refused(ours, theirs):
    run(theirs, "CREATE TABLE grown USING parquet AS SELECT 1 AS a", "ALTER TABLE grown ADD COLUMNS (b INT DEFAULT 7)")
    for statement, problem in {
        "TABLE grown": "DEFAULT of `b`",
        "ALTER TABLE grown SET TBLPROPERTIES ('spark.sql.sources.provider' = 'csv')": "keeps for itself",
        "CREATE TABLE spans STORED AS ORC AS SELECT INTERVAL 1 DAY AS i": "create it with USING",
    }.items():
        with pytest.raises(PySparkException, match=problem):
            run(ours, statement)
