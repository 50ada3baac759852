"""Each test runs in process and through a server."""

import datetime
import decimal
import gc
import os
import signal
import threading
import time

import numpy as np
import pytest

import sparksql
from sparksql import client
from sparksql.client.address import Address, parse_url
from sparksql.server.listener import Server
from tests.server.hive_client import ENDLESS, eventually
from tests.server.protocol_tour import COLUMNS, view_of


@pytest.fixture
def server(spark):
    with Server(spark, port=0).start() as running:
        yield running


@pytest.fixture(params=["in process", "server"])
def target(request, spark):
    return request.getfixturevalue("server").url if request.param == "server" else None


@pytest.fixture
def connection(target):
    with sparksql.connect(target) as opened:
        yield opened


def jobs(spark):
    return spark._application.runtime._scheduler.active_jobs


def once_running(spark, action):
    eventually(lambda: not jobs(spark))
    threading.Thread(target=lambda: (eventually(lambda: jobs(spark)), action())).start()


def test_every_type_comes_as_collect_and_to_arrow_give_it(connection, spark):
    query = view_of("v", COLUMNS).partition(" AS ")[2].replace("*", "*, struct(NULL AS `a b`) AS odd", 1)
    frame, cursor = spark.sql(query), connection.execute(query)
    assert cursor.schema == frame.schema
    assert [column[:2] for column in cursor.description] == frame.dtypes
    assert cursor.fetch_table().drop_columns("c_float").equals(frame.drop("c_float").toArrow())
    expected = frame.withColumn("c_months", frame.c_months.cast("int")).collect()
    assert repr(cursor.execute(query).fetchall()) == repr(list(map(tuple, expected)))  # NaN equals nothing


def test_description_and_type_objects(connection):
    cursor = connection.execute("SELECT 1.50 AS a, '' AS a, x'' AS b, now() AS c, array(1) AS d", None)
    assert cursor.description[0] == ("a", "decimal(3,2)", None, None, 3, 2, False)
    groups = [client.NUMBER, client.STRING, client.BINARY, client.DATETIME]
    codes = [column.type_code for column in cursor.description]
    assert [[group for group in groups if code == group] for code in codes] == [*([group] for group in groups), []]
    assert cursor.execute("USE default").description is None
    with pytest.raises(client.ProgrammingError, match="nothing to fetch"):
        cursor.fetchone()


def test_all_ways_to_fetch_share_one_position(connection):
    cursor = connection.execute("SELECT id FROM range(300000)")
    assert (cursor.fetchone(), cursor.fetchmany(2), cursor.fetchmany(), next(cursor)) == (
        (0,),
        [(1,), (2,)],
        [(3,)],
        (4,),
    )
    seen = cursor.fetch_batch().column("id").to_pylist()
    seen += [number for (number,) in cursor.fetchmany(140_000)]
    assert cursor.rowcount == -1
    seen += cursor.fetch_table().column("id").to_pylist()
    assert seen == list(range(5, 300_000))
    assert (cursor.fetchone(), cursor.fetchall(), cursor.fetch_batch(), cursor.rowcount) == (None, [], None, 300_000)
    assert cursor.execute("SELECT 1 AS a WHERE false").fetch_table().column_names == ["a"]


def test_parameters_stay_values(connection):
    values = [
        *(None, True, -(2**63), float("inf"), 0.1, decimal.Decimal("1.50"), b"\0\xff", [1, None], [[b"a"]]),
        *("'; DROP VIEW v; -- \\ ${x} ? :a é", datetime.date.min, datetime.timedelta(-1, 2, 3)),
        datetime.datetime(2020, 1, 2, 3, 4, 5, 6),
    ]
    assert connection.execute(f"SELECT {', '.join('?' * len(values))}", values).fetchone() == tuple(values)
    assert connection.execute("SELECT :a + :b, ':a'", {"a": np.int64(1), "b": 2}).fetchall() == [(3, ":a")]
    for wrong in ("text", [object()], [], {"a": 1}, 5):
        with pytest.raises(client.DatabaseError):
            connection.execute("SELECT ?", wrong)


def test_a_time_with_no_zone_is_on_the_clients_clock(connection):
    before = os.environ.get("TZ")
    os.environ["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
    time.tzset()
    try:
        moments = [datetime.datetime(2020, 11, 1, 1, 30, fold=fold) for fold in (0, 1)]
        assert connection.execute("SELECT unix_seconds(?), unix_seconds(?)", moments).fetchone() == (
            1604208600,
            1604212200,
        )
    finally:
        os.environ.pop("TZ") if before is None else os.environ.update(TZ=before)
        time.tzset()


@pytest.mark.parametrize(
    ("statement", "kind", "condition", "sqlstate"),
    [
        ("SELECT nope FROM range(1)", client.ProgrammingError, "UNRESOLVED_COLUMN.WITH_SUGGESTION", "42703"),
        ("SELECT 1 / 0", client.DataError, "DIVIDE_BY_ZERO", "22012"),
        ("SHOW PROCEDURES", client.NotSupportedError, "NOT_SUPPORTED_BY_SPARKSQL", "0A000"),
    ],
)
def test_errors_keep_their_condition_and_their_place(connection, statement, kind, condition, sqlstate):
    cursor = connection.cursor()
    with pytest.raises(kind, match=r"\^") as failure:
        cursor.execute(statement)
    assert (failure.value.condition, failure.value.sqlstate) == (condition, sqlstate)
    assert cursor.execute("SELECT 1").fetchall() == [(1,)]


def test_connections_have_their_own_settings_and_views(target):
    with sparksql.connect(target, conf={"spark.sql.ansi.enabled": False}) as one, sparksql.connect(target) as other:
        one.cursor().executemany("CREATE OR REPLACE TEMP VIEW mine AS SELECT 1 / 0", [(), ()])
        assert one.execute("TABLE mine").fetchall() == [(None,)]
        assert other.execute("SET spark.sql.ansi.enabled").fetchone()[1] == "true"
        assert other.execute("SHOW TABLES LIKE 'mine'").fetchall() == []


def test_another_thread_cancels(connection, spark):
    cursor = connection.cursor()
    once_running(spark, cursor.cancel)
    with pytest.raises(client.OperationalError, match="SPARK_JOB_CANCELLED"):
        cursor.execute(ENDLESS)
    assert cursor.execute("SELECT 1").fetchall() == [(1,)]


def test_ctrl_c_stops_the_statement_and_keeps_the_connection(connection, spark):
    once_running(spark, lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        connection.execute(ENDLESS)
    eventually(lambda: not jobs(spark))
    assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_forgotten_cursors_free_their_results(connection):
    for number in range(300):  # more than a connection may hold open
        assert connection.execute("USE default").description is None, number


def test_what_is_closed_cannot_be_used(connection):
    cursor = connection.execute("SELECT 1")
    connection.commit()
    connection.close()
    for use in (cursor.fetchall, connection.cursor, connection.commit, lambda: cursor.execute("SELECT 1")):
        with pytest.raises(client.InterfaceError, match="closed"):
            use()


def test_a_given_session_is_used_and_left_as_it_is(spark):
    spark.range(3).cache().createTempView("numbers")
    with sparksql.connect(spark) as connection:
        assert connection.execute("SELECT count(*) FROM numbers").fetchone() == (3,)
    assert spark.catalog.isCached("numbers")


def test_a_forgotten_connection_closes(server):
    sparksql.connect(server.url).execute("SELECT 1")
    gc.collect()
    eventually(lambda: not server._admitted)


def test_a_lost_server_is_an_error_and_never_a_short_result(server):
    with sparksql.connect(server.url) as connection:
        cursor = connection.execute("SELECT id FROM range(500000)")
        server.close()
        for _ in range(2):
            with pytest.raises(client.OperationalError, match="is lost"):
                cursor.fetch_table()


def test_urls():
    default = {"use:database": "default"}
    assert parse_url("localhost") == Address("localhost", 10000, None, None, False, default)
    assert parse_url("hive://a:p%40@[::1]:9") == Address("::1", 9, "a", "p@", False, default)
    assert parse_url("jdbc:hive2://h:1;ssl=true") == Address("h", 1, None, None, True, default)
    assert parse_url("jdbc:hive2://h:1/db;user=a;password=b?k=v#n=1") == Address(
        "h", 1, "a", "b", False, {"use:database": "db", "set:hiveconf:k": "v", "set:hivevar:n": "1"}
    )
    for wrong in ("", "http://h", "h:port", "h/;ssl=yes", "h/;transportMode=http", "h/;password=gold;typo"):
        with pytest.raises(client.InterfaceError) as failure:
            parse_url(wrong)
        assert "gold" not in str(failure.value)
