"""`spark.read.jdbc` and `write.jdbc` on a real PostgreSQL, which the fixture starts on loopback."""

import glob
import os
import shutil
import subprocess
import tempfile
import traceback

import pytest

from sparksql.errors import PySparkException
from sparksql.sql import SparkSession
from sparksql.storage.access import confined_to, real_folders
from tests_integration.store_servers import HOST, _free_ports

PASSWORD = "hunter2 it's \\ secret"
LOGIN = {"user": "tester", "password": PASSWORD, "driver": "org.postgresql.Driver"}
ALL_TYPES = """
    SELECT true b, 2S s, 3 i, 9007199254740993 l, float('nan') f, 0.1D d, -0.000012345678901234567890123 wide,
        'é''"' `odd "name`, X'00ff' bin, DATE '0001-01-02' day, TIMESTAMP '2024-11-03 01:30:00.000001' ts,
        array(1, NULL) ints, array(1.50) prices, array('a', NULL) texts, array(DATE '2024-01-01') days,
        CAST(array() AS ARRAY<DOUBLE>) nothing
"""


class Server:
    def __init__(self, programs, port):
        self.programs, self.port, self.url = programs, port, f"jdbc:postgresql://{HOST}:{port}/postgres"

    def run(self, sql):
        command = [
            f"{self.programs}/psql",
            "-h",
            HOST,
            "-p",
            str(self.port),
            "-U",
            "tester",
            "-d",
            "postgres",
            "-Atc",
            sql,
        ]
        environment = {**os.environ, "PGPASSWORD": PASSWORD}
        return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module")
def postgresql():
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
    programs = os.path.dirname(os.path.realpath(initdb))
    (port,), user = _free_ports(1), "postgres" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/password", "w") as file:
            file.write(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *args):
            subprocess.run([f"{programs}/{program}", "-D", "data", *args], cwd=folder, user=user, check=True)

        run("initdb", "-U", "tester", "-A", "scram-sha-256", "--pwfile", "password", "-N", "-E", "UTF8")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-h {HOST} -p {port} -k '' -F", "start")
        try:
            yield Server(programs, port)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="module")
def spark():
    with SparkSession.builder.master("local[2]").getOrCreate() as session:
        session.conf.set("spark.sql.session.timeZone", "America/New_York")
        yield session


@pytest.fixture
def read(spark, postgresql):
    postgresql.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return lambda table="t", **options: spark.read.jdbc(postgresql.url, table, properties=LOGIN | options)


def texts(frame):
    return [
        tuple(row)
        for row in frame.select([frame[place].cast("string") for place in range(len(frame.columns))]).collect()
    ]


def test_every_type_comes_back(spark, postgresql, read):
    full = spark.sql(ALL_TYPES)
    frame = spark.sql("SELECT " + ", ".join(["NULL"] * len(full.columns))).union(full).toDF(*full.columns)
    frame.write.jdbc(postgresql.url, 'public."My Table"', properties=LOGIN)
    assert read('"My Table"').dtypes == frame.dtypes
    assert texts(read('"My Table"')) == texts(frame)


@pytest.mark.parametrize("options", [{}, {"sessionInitStatement": "SET TRANSACTION READ ONLY"}])
def test_its_own_types(postgresql, read, options):
    postgresql.run("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN age AS int")
    cases = {
        "1.5::numeric": ("decimal(38,18)", "1.500000000000000000"),
        "'a'::char(3)": ("string", "a  "),
        "'ok'::mood": ("string", "ok"),
        "5::age": ("int", "5"),
        "'[1, 2]'::jsonb": ("string", "[1, 2]"),
        "'10.0.0.1'::inet": ("string", "10.0.0.1"),
        "NULL::uuid": ("string", None),
        "B'1'": ("binary", "1"),
        "'12:30'::time": ("timestamp", "1970-01-01 12:30:00"),
        "'2024-06-01 12:00'::timestamp": ("timestamp", "2024-06-01 12:00:00"),
        "'infinity'::date": ("date", "9999-12-31"),
        "'1 day'::interval": ("string", "1 day"),
    }
    frame = read(f"(SELECT {', '.join(f'{sql} c{n}' for n, sql in enumerate(cases))}) q", **options)
    assert list(zip([kind for _, kind in frame.dtypes], *texts(frame))) == list(cases.values())


def test_what_cannot_be_read_is_an_error(read):
    for value, message in (("ARRAY[[1], [2]]", "2 dimensions"), ("'NaN'::numeric", "`c`")):
        with pytest.raises(PySparkException, match=message):
            read(f"(SELECT {value} c) q").collect()


@pytest.mark.parametrize(
    ("condition", "fetched"),
    [
        ("n BETWEEN 3 AND 5", 3),
        ("price > 9.75", 2),
        ("f > 1e30", 1),
        ('name = "it\'s 7"', 1),
        ("name < 'a'", 21),
        ("padded = '1  '", 21),
        ("day = '2024-01-03' OR ts >= TIMESTAMP '2024-01-01 14:00'", 3),
        ("local < TIMESTAMP '2024-01-01 03:00'", 20),
        ("local < TIMESTAMP '2023-12-31 03:00' OR n = 20", 8),
        ("NOT odd", 10),
    ],
)
def test_pushed_filters_lose_nothing(postgresql, read, condition, fetched):
    postgresql.run("""
        CREATE TABLE t AS SELECT n, (n / 2.0 + 0.5)::numeric(5, 2) price, nullif(n, 0)::float8 f, 'it''s ' || n AS name,
            n::char(3) padded, DATE '2024-01-01' + n AS day, n % 2 = 1 odd,
            TIMESTAMPTZ '2024-01-01 00:00Z' + n * INTERVAL '1h' ts, TIMESTAMP '2024-01-01' + n * INTERVAL '1h' AS local
        FROM generate_series(1, 20) n;
        INSERT INTO t (f, name) VALUES ('NaN', 'Z')
    """)
    frame, unpushed = read().where(condition).select("n"), read(pushDownPredicate="false").where(condition).select("n")
    assert frame.collect() == unpushed.collect() != []
    assert frame._scan_metrics[0]["rows_read"] == fetched


@pytest.mark.parametrize("bounds", [("n", "10", "90"), ("ts", "2024-01-01", "2024-01-04 12:00")])
def test_a_partitioned_read(postgresql, read, bounds):
    postgresql.run(
        "CREATE TABLE t AS SELECT n, '2024-01-01'::timestamp + n * INTERVAL '1h' ts FROM generate_series(1, 99) n"
    )
    postgresql.run("INSERT INTO t DEFAULT VALUES")
    frame = read(numPartitions="4", **dict(zip(("partitionColumn", "lowerBound", "upperBound"), bounds)))
    assert frame.selectExpr("count(*)", "sum(n)").first() == (100, 4950)
    assert frame.selectExpr("spark_partition_id()").distinct().count() == 4


def test_a_write_fits_the_table_or_changes_nothing(spark, postgresql, read):
    postgresql.run("CREATE TABLE t (key serial, id int2 UNIQUE, doc jsonb, code varchar(2))")

    def write(query, mode):
        spark.sql(query).write.option("truncate", True).jdbc(postgresql.url, "t", mode, LOGIN)

    write("""SELECT '{"a": 1}' DOC, 7L id""", "append")
    for query in (
        "SELECT 'long' code",
        "SELECT id % 2 id FROM range(0, 9, 1, 3)",
        "SELECT 1 DIV (id - 5) id FROM range(9)",
    ):
        with pytest.raises(PySparkException):
            write(query, "overwrite")
    assert postgresql.run("TABLE t") == '1|7|{"a": 1}|'
    read().selectExpr("id + 1 id").write.jdbc(postgresql.url, "t", "overwrite", LOGIN)
    assert postgresql.run("TABLE t") == "8"


def test_the_password_shows_nowhere(spark, postgresql, read, capsys, tmp_path):
    read("(SELECT 1 a) q").explain("extended")
    shown = capsys.readouterr().out
    for url in (f"{postgresql.url}?user=tester&password=hunter2", f"jdbc:postgresql://tester:hunter2@{HOST}/postgres"):
        with pytest.raises(PySparkException) as caught:
            spark.read.jdbc(url, "t")
        shown += "".join(traceback.format_exception(caught.value))
    assert "authentication failed" in shown and "hunter2" not in shown
    with confined_to(real_folders([tmp_path])), pytest.raises(PySparkException, match="DATABASE_NOT_ALLOWED"):
        read()
