import contextlib
import sqlite3

import pytest

from sparksql.storage.access import confined_to, real_folders

ALL_TYPES = """
    SELECT true b, 1Y y, 2S s, 3 i, 9007199254740993 l, 1.5F f, 0.1D d, 12.50 money, 'é''"' `odd "name`, X'00ff' bin,
        CAST(-123456.789012345 AS DECIMAL(38, 18)) wide, DATE '2024-02-29' day,
        TIMESTAMP '2024-11-03 01:30:00.000001' ts, TIMESTAMP_NTZ '1969-12-31 23:59:59.5' ntz
"""


class Database:
    def __init__(self, spark, path):
        self.spark, self.path, self.url = spark, path, f"jdbc:sqlite:{path}"

    def run(self, script):
        with contextlib.closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def read(self, table="t", **options):
        return self.spark.read.jdbc(self.url, table, properties=options)


@pytest.fixture
def database(spark, tmp_path):
    return Database(spark, tmp_path / "a b%#.db")


@pytest.fixture
def numbers(database):
    database.run(
        "CREATE TABLE t (id INTEGER, name TEXT COLLATE NOCASE);"
        "INSERT INTO t VALUES (NULL, NULL), (1, 'a'), (2, 'A'), (3, 'it''s'), (4, CAST('a' AS BLOB)), (50, 'b');"
    )
    return database


def test_every_type_comes_back(spark, database):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    full = spark.sql(ALL_TYPES)
    frame = spark.sql("SELECT " + ", ".join(["NULL"] * len(full.columns))).union(full).toDF(*full.columns)
    frame.write.jdbc(database.url, "t")
    assert database.read().dtypes == frame.dtypes
    assert database.read().collect() == frame.collect()


def test_types_come_from_declarations_or_else_from_values(database, fails):
    database.run(
        "CREATE TABLE t (a INTEGER, b VARCHAR(3), c, d NUMERIC, e DATETIME, f INT);"
        "INSERT INTO t VALUES (1, 2, 3, 4.5, 86400000, 'oops');"
    )
    frame = database.read()
    assert frame.schema.simpleString() == "struct<a:bigint,b:string,c:bigint,d:double,e:timestamp,f:int>"
    assert tuple(frame.selectExpr("a", "b", "c", "d", "string(e)").first()) == (1, "2", 3, 4.5, "1970-01-02 00:00:00")
    with fails("INVALID_JDBC_VALUE", "`f`"):
        frame.collect()
    query = database.spark.read.format("jdbc").options(url=database.url, query="SELECT a * 1.5 x, b || 'z' y FROM t;")
    assert query.load().collect() == [(1.5, "2z")]
    assert query.option("customSchema", "x DECIMAL(4, 2)").load().dtypes[0] == ("x", "decimal(4,2)")


@pytest.mark.parametrize(
    ("condition", "fetched"),
    [
        ("id > 2", 3),
        ("id NOT IN (1, 2)", 3),
        ("id IS NULL OR id = 50", 2),
        ("name = 'a'", 3),
        ('name = "it\'s"', 1),
        ("name != 'a'", 6),
        ("name < 'a'", 6),
        ("NOT (id <=> 1)", 6),
        ("id = 1 OR length(name) = 4", 6),
    ],
)
def test_a_filter_is_pushed_only_where_it_loses_nothing(numbers, rows, condition, fetched):
    frame = numbers.read().where(condition)
    assert rows(frame) == rows(numbers.read(pushDownPredicate="false").where(condition))
    assert frame._scan_metrics[0]["rows_read"] <= fetched


def test_partitions_hold_each_row_once(spark, numbers, rows):
    ranged = spark.read.jdbc(numbers.url, "t", "ID", 1, 5, 2)
    assert rows(ranged.selectExpr("spark_partition_id()", "id")) == [(0, 1), (0, 2), (0, None), (1, 3), (1, 4), (1, 50)]
    chosen = spark.read.jdbc(numbers.url, "t", predicates=["id = 1 OR id = 2", "id > 4 -- the rest"])
    assert rows(chosen.where("id > 1").select("id")) == [(2,), (50,)]
    limited = ranged.limit(1)
    assert len(limited.collect()) == 1 and limited._scan_metrics[0]["rows_read"] <= 2
    assert ranged.count() == 6


def test_save_modes(spark, database, rows, fails):
    database.run("CREATE TABLE t (ID INTEGER CHECK (id < 10), note TEXT DEFAULT 'x')")
    with fails("TABLE_OR_VIEW_ALREADY_EXISTS"):
        spark.range(1).write.jdbc(database.url, "t")
    spark.range(5).write.jdbc(database.url, "t", "ignore")
    spark.range(1).write.jdbc(database.url, "t", "append")
    spark.range(1, 2).write.jdbc(database.url, "t", "append")
    assert rows(database.read()) == [(0, "x"), (1, "x")]
    spark.range(7, 8).write.option("truncate", True).jdbc(database.url, "t", "overwrite")
    assert rows(database.read()) == [(7, "x")]
    writer = database.read().selectExpr("id + 4 id", "note").write.option("createTableColumnTypes", "id SMALLINT")
    writer.jdbc(database.url, "t", "overwrite")
    assert (rows(database.read()), database.read().dtypes[0]) == ([(11, "x")], ("id", "smallint"))


def test_a_failed_write_loses_nothing(spark, database, rows, fails):
    database.run("CREATE TABLE t (id INTEGER CHECK (id < 10)); INSERT INTO t VALUES (1)")
    with fails("FAILED_JDBC.UNCLASSIFIED", "CHECK"):
        spark.range(20).write.option("truncate", True).jdbc(database.url, "t", "overwrite")
    with fails("INVALID_JDBC_VALUE", "NaN"):
        spark.sql("SELECT double('nan') id").write.jdbc(database.url, "t", "overwrite")
    with fails("INVALID_JDBC_VALUE", "15 digits"):
        spark.sql("SELECT 0.1234567890123456 id").write.jdbc(database.url, "t", "overwrite")
    with fails("UNRECOGNIZED_SQL_TYPE"):
        spark.sql("SELECT array(1) id").write.jdbc(database.url, "t", "overwrite")
    with fails("INVALID_JDBC_OPTIONS"):
        spark.range(1).write.jdbc(database.url, "t; DROP TABLE t", "overwrite")
    assert rows(database.read()) == [(1,)]


def test_a_table_of_the_catalog(spark, database, rows, fails):
    using = f"USING jdbc OPTIONS (url '{database.url}', dbtable 't', password 'hunter2')"
    spark.sql(f"CREATE TABLE mirror {using} AS SELECT 1 id")
    spark.sql("CACHE TABLE mirror")
    spark.sql("INSERT INTO mirror VALUES (2)")
    assert rows("SELECT * FROM mirror") == [(1,), (2,)]
    spark.sql("INSERT OVERWRITE mirror SELECT id * 10 FROM mirror")
    for statement in ("DESCRIBE EXTENDED mirror", "SHOW CREATE TABLE mirror", "EXPLAIN EXTENDED TABLE mirror"):
        assert "hunter2" not in str(rows(statement))
    with fails("PARSE_SYNTAX_ERROR") as caught:
        spark.sql(f"CREATE TABLE other {using} oops")
    assert "hunter2" not in str(caught.value)
    with fails("NOT_SUPPORTED_BY_SPARKSQL"):
        spark.sql("TRUNCATE TABLE mirror")
    spark.sql("DROP TABLE mirror")
    spark.sql(f"CREATE TEMPORARY VIEW again {using}")
    assert rows("TABLE again") == [(10,), (20,)]


def test_bad_urls(spark, database, fails):
    with fails("NOT_SUPPORTED_BY_SPARKSQL", "mysql") as caught:
        spark.read.jdbc("jdbc:mysql://127.0.0.1/db?password=hunter2", "t")
    assert "hunter2" not in str(caught.value)
    with fails("FAILED_JDBC.CONNECTION"):
        database.read()
    assert not database.path.exists()


def test_a_confined_user_reaches_only_files_in_its_folders(spark, numbers, tmp_path, fails):
    inside = tmp_path / "inside"
    inside.mkdir()
    (inside / "link.db").symlink_to(numbers.path)
    own, attach = f"jdbc:sqlite:{inside}/own.db", f"ATTACH '{numbers.path}' AS other"
    numbers.read().createTempView("made_by_another")
    with confined_to(real_folders([inside])):
        spark.range(2).write.jdbc(own, "t")
        assert spark.read.jdbc(own, "t").count() == 2
        for url in (numbers.url, f"jdbc:sqlite:{inside}/link.db"):
            with fails("PATH_NOT_ALLOWED"):
                spark.read.jdbc(url, "t")
            with fails("PATH_NOT_ALLOWED"):
                spark.range(1).write.jdbc(url, "t", "append")
        with fails("PATH_NOT_ALLOWED"):
            spark.table("made_by_another")
        for options in ({"sessionInitStatement": attach}, {"createTableOptions": f"; {attach}"}):
            with fails("DATABASE_NOT_ALLOWED"):
                spark.read.jdbc(own, "t", properties=options)
