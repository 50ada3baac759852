"""Real clients create, list, describe and query a view of every type, and see what they see with Spark's server.

Stored tables must then look to them as that view does.
"""

import contextlib
import gc
import subprocess
from pathlib import Path

import impala.dbapi
import pytest
import sqlalchemy
from pyhive import hive

from benchmarks import servers
from sparksql.server.passwords import set_password
from tests.server.certificates import make_certificate
from tests.server.hive_client import HiveClient
from tests.server.protocol_tour import ANSWERS, COLUMNS, tour, view_of

CREATE, DROP = view_of("every_type", COLUMNS), "DROP VIEW every_type"
LOOK = ["SHOW TABLES", "DESCRIBE every_type", "SELECT * FROM every_type ORDER BY n"]
# The Python clients fail on interval columns, whatever the server.
CREATE_WITHOUT_INTERVALS = view_of("every_type", [name for name in COLUMNS if name not in ("c_months", "c_micros")])


def output_of(command, spark_home, tmp_path):
    environment = servers.spark_environment(spark_home) | {"SPARK_BEELINE_OPTS": f"-Duser.home={tmp_path}"}
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def beeline(spark_home, tmp_path):
    def run(url, *options):
        return output_of([spark_home / "bin" / "beeline", "--silent=true", "-u", url, *options], spark_home, tmp_path)

    return run


@pytest.fixture
def jdbc(spark_home, tmp_path):
    def run(*arguments):
        command = servers.java_command(spark_home, Path(__file__).with_name("JdbcTour.java"), *arguments)
        return [line[2:] for line in output_of(command, spark_home, tmp_path) if line.startswith("> ")]

    return run


def seen_by(cursor):
    seen = []
    cursor.execute(CREATE_WITHOUT_INTERVALS)
    for statement in LOOK:
        cursor.execute(statement)
        seen += map(repr, [cursor.description, *cursor.fetchall()])
    cursor.execute("SELECT %(text)s AS text, sum(id) AS total FROM range(%(rows)s)", {"text": "it's", "rows": 5})
    seen.append(repr(cursor.fetchall()))
    cursor.execute("SELECT id FROM range(25000)")
    assert cursor.fetchall() == [(number,) for number in range(25000)]
    cursor.execute(DROP)
    return seen


def test_single_calls(server, check):
    with contextlib.closing(HiveClient(server.port)) as client:
        check(tour(client), ANSWERS)


def test_beeline(server, beeline, check):
    statements = [CREATE, "!tables", "!columns every_type", *LOOK, DROP]
    lines = beeline(server.url, *(part for statement in statements for part in ("-e", statement)))
    check([line.replace(server.url, "URL") for line in lines])


def test_jdbc(server, jdbc, check):
    check(jdbc(server.url, CREATE))


def test_pyhive(server, check):
    with hive.connect(servers.HOST, server.port) as connection:
        check(seen_by(connection.cursor()))


def test_impyla(server, check):
    with impala.dbapi.connect(servers.HOST, server.port, auth_mechanism="PLAIN") as connection:
        cursor = connection.cursor()
        check([*seen_by(cursor), cursor.ping(), cursor.database_exists("default"), cursor.table_exists("nope")])
        cursor.close()


@pytest.mark.filterwarnings("ignore")  # of the dialects' age, and of the types that they lack
@pytest.mark.parametrize(
    "url", ["hive://{}:{}/default", "impala://{}:{}/default?auth_mechanism=PLAIN"], ids=["hive", "impala"]
)
def test_sqlalchemy(server, check, url):
    engine = sqlalchemy.create_engine(url.format(servers.HOST, server.port))
    # Impala's dialect knows no nested types.
    names = [name for name in COLUMNS if name not in ("c_months", "c_micros")]
    names = [name for name in names if "hive" in url or name not in ("c_array", "c_map", "c_struct", "c_binary")]
    with engine.connect() as connection:
        connection.exec_driver_sql(view_of("every_type", names))
        inspector = sqlalchemy.inspect(connection)
        table = sqlalchemy.Table("every_type", sqlalchemy.MetaData(), autoload_with=connection)
        rows = connection.execute(sqlalchemy.select(table).where(table.c.n < 5).order_by(table.c.n)).all()
        seen = [inspector.get_schema_names(), inspector.get_table_names(), *map(repr, [*table.columns, *rows])]
        connection.exec_driver_sql(DROP)
        del inspector, table
        gc.collect()  # Impala's dialect leaves cursors open, which would later call a server that is gone
    engine.dispose()
    check(seen)


def stored_tour(folder):
    """Statements that fill tables with every type, and the queries that show a view and then each table."""
    columns = [name for name in COLUMNS if name not in ("c_months", "c_micros")]
    spans = "n, string(c_months) AS months, string(c_micros) AS micros"
    text = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' STORED AS TEXTFILE"
    filling = [
        "CREATE DATABASE stored",
        view_of("stored.source", COLUMNS).replace(
            "VALUES (0,", "VALUES (nullif(0, 1),"
        ),  # a table's columns allow NULL
        "CREATE TABLE stored.columnar USING parquet AS TABLE stored.source",
        f"INSERT OVERWRITE DIRECTORY '{folder}/rows' {text} TABLE stored.source",
        f"CREATE TABLE stored.loaded LIKE stored.source {text}",
        f"LOAD DATA INPATH '{folder}/rows' INTO TABLE stored.loaded",
    ]
    looks = ["DESCRIBE stored.{}", f"SELECT {', '.join(columns)}, {spans} FROM stored.{{}} ORDER BY n"]
    return filling, [[look.format(table) for look in looks] for table in ("source", "columnar", "loaded")]


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("allowed")
    with servers.sparksql_server("--allow-path", str(folder)) as server:
        yield server, folder


@pytest.mark.parametrize("connect", [hive.connect, impala.dbapi.connect], ids=["pyhive", "impyla"])
def test_python_clients_use_stored_tables(confined, connect):
    server, folder = confined
    filling, looks = stored_tour(folder)
    with connect(servers.HOST, server.port) as connection, connection.cursor() as cursor:

        def seen(statement):
            cursor.execute(statement)
            return repr([cursor.description, cursor.fetchall()])

        for statement in ("DROP DATABASE IF EXISTS stored CASCADE", *filling):
            cursor.execute(statement)
        of_view, *of_tables = [list(map(seen, statements)) for statements in looks]
        assert of_tables == [of_view] * 2 and "😀" in of_view[1]
        cursor.execute("SHOW TABLES IN stored")
        assert [row[1] for row in cursor.fetchall()] == ["columnar", "loaded", "source"]


def test_beeline_uses_stored_tables(confined, beeline):
    server, folder = confined
    filling, looks = stored_tour(folder)
    statements = ["DROP DATABASE IF EXISTS stored CASCADE", *filling, "!tables"]
    for table, own in zip(("source", "columnar", "loaded"), looks):
        statements += ["SELECT 1 AS next_table", f"!columns {table}", *own, f"SELECT * FROM stored.{table} ORDER BY n"]
    statements.append("SELECT 1 AS next_table")
    lines = beeline(server.url, "--outputformat=tsv2", *(part for each in statements for part in ("-e", each)))
    listing, of_view, *of_tables, _ = "\n".join(lines).split("next_table")
    assert all(f"stored\t{row}" in listing for row in ("columnar\tTABLE", "loaded\tTABLE", "source\tVIEW"))
    assert "😀" in of_view and "INTERVAL DAY TO SECOND" in of_view
    for table, seen in zip(("columnar", "loaded"), of_tables):
        assert seen.replace(table, "source").strip() == of_view.replace(" NOT NULL", "").strip()


def test_jdbc_times_out_and_cancels_without_sasl(server, jdbc):
    seen = jdbc(f"{server.url}/default;auth=noSasl", "control")
    assert seen == ["timed out", "Query was cancelled", "false", "false", "upper"]


def test_python_clients_without_sasl(server):
    for connection in (
        impala.dbapi.connect(servers.HOST, server.port),
        hive.connect(servers.HOST, server.port, auth="NOSASL"),
    ):
        with connection, connection.cursor() as cursor:
            cursor.execute("SELECT 1, 'a'")
            assert cursor.fetchall() == [(1, "a")]


def test_password_and_tls(beeline, tmp_path):
    certificate, key = make_certificate(tmp_path)
    users, store = str(tmp_path / "users"), tmp_path / "trusted.p12"
    set_password(users, "ada", "sesame")
    trust = ["keytool", "-importcert", "-noprompt", "-file", certificate, "-keystore", store, "-storepass", "secret"]
    subprocess.run(trust, check=True, capture_output=True)
    with servers.sparksql_server("--password-file", users, "--tls-cert", certificate, "--tls-key", key) as server:
        url = f"{server.url}/default;ssl=true;sslTrustStore={store};trustStorePassword=secret"
        assert "42" in "".join(beeline(url, "-n", "ada", "-p", "sesame", "-e", "SELECT 6 * 7"))
        with pytest.raises(AssertionError, match="LOGIN_FAILED"):
            beeline(url, "-n", "ada", "-p", "wrong", "-e", "SELECT 6 * 7")
        login = {
            "auth_mechanism": "PLAIN",
            "user": "ada",
            "password": "sesame",
            "use_ssl": True,
            "ca_cert": certificate,
        }
        with impala.dbapi.connect("localhost", server.port, **login) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT 6 * 7")
            assert cursor.fetchall() == [(42,)]
