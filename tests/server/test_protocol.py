import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksql.execution import query
from sparksql.server import messages as m
from sparksql.server import pages
from tests.server.hive_client import ENDLESS, Refused, eventually
from tests.server.protocol_tour import ANSWERS, read_answers, tour


def test_answers_are_those_of_sparks_server(serve):
    assert tour(serve().client()) == read_answers(ANSWERS)


@pytest.mark.parametrize(("asked", "agreed"), [(5, 5), (9, 9), (12, 9)])
@pytest.mark.parametrize("sasl", [True, False])
def test_the_older_version_is_spoken_with_or_without_sasl(serve, sasl, asked, agreed):
    client = serve().client(sasl=sasl, version=asked)
    assert (client.opened.version, client.query("SELECT 1")) == (agreed, [(1,)])


def test_a_client_that_fetches_by_row_is_refused(serve):
    with pytest.raises(Refused, match="older than Hive"):
        serve().client(version=4)


def test_sessions_share_the_catalog_and_the_cache_but_nothing_else(serve):
    served = serve({"spark.sql.session.timeZone": "Asia/Tokyo"})
    one, other = served.client(), served.client()
    one.query("CREATE GLOBAL TEMP VIEW lottery AS SELECT rand() AS r")
    one.query("CACHE TABLE global_temp.lottery")
    one.query("SET TIME ZONE 'UTC'")
    one.query("CREATE TEMP VIEW mine AS SELECT 1")
    assert one.query("TABLE global_temp.lottery") == other.query("TABLE global_temp.lottery")
    assert other.query("SELECT current_timezone()") == [("Asia/Tokyo",)]
    with pytest.raises(Refused, match="TABLE_OR_VIEW_NOT_FOUND"):
        other.query("TABLE mine")


def test_a_url_gives_settings_variables_and_the_database(serve):
    served = serve()
    configuration = {"set:hiveconf:spark.sql.ansi.enabled": "false", "set:hivevar:n": "4", "use:database": "default"}
    assert served.client(configuration=configuration).query("SELECT ${n}, 1 / 0") == [(4, None)]
    with pytest.raises(Refused, match="SCHEMA_NOT_FOUND"):
        served.client(configuration={"use:database": "nope"})


def test_handles_mean_nothing_on_another_connection(serve):
    served = serve()
    one, other = served.client(), served.client()
    handle = one.start("SELECT 1")
    with pytest.raises(Refused, match="no such statement"):
        other.page(handle)
    with pytest.raises(Refused, match="no such session"):
        other.call("CloseSession", m.OnSession(one.session))
    assert one.rows(handle) == [(1,)]


def test_wrong_calls_leave_the_connection_working(serve):
    client = serve().client()
    handle = client.start("SELECT 1")
    for method, request in [
        ("GetLog", m.OnOperation(handle)),
        ("FetchResults", m.Fetch(handle, most_rows=0)),
        ("FetchResults", m.Fetch(handle, 5, 1)),
        ("FetchResults", m.Fetch()),
        ("GetInfo", m.GetInfo(client.session, 9999)),
        ("ExecuteStatement", m.Execute(client.session, "SELECT 1", {"spark.sql.ansi.enabled": "false"})),
        ("ExecuteStatement", m.Execute(client.session, "SELECT ?", {m.PARAMETERS: '[{"pickle": ""}]'})),
        ("ExecuteStatement", m.Execute(client.session, "SELECT ?", {m.PARAMETERS: "[" * 100_000})),
    ]:
        with pytest.raises(Refused) as refusal:
            client.call(method, request)
        assert refusal.value.sql_state != "XX000"
    assert client.rows(handle) == [(1,)]


def test_pages_hold_the_same_rows_however_they_are_cut(serve, monkeypatch):
    monkeypatch.setattr(pages, "_ENCODED_ROWS", 7)
    client = serve().client()
    handle = client.start(
        "SELECT id, if(id % 3 = 0, NULL, repeat('é', id % 4)), nullif(id, 31) > 9 FROM range(0, 40, 1, 3)"
    )
    expected = [(n, None if n % 3 == 0 else "é" * (n % 4), None if n == 31 else n > 9) for n in range(40)]

    @settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(st.sampled_from(m.Orientation), st.integers(1, 25)), max_size=8))
    def walk(steps):
        start = stop = 0
        for orientation, rows in [(m.Orientation.FIRST, 1), *steps]:
            start = {m.Orientation.FIRST: 0, m.Orientation.NEXT: stop}.get(orientation, max(0, start - rows))
            stop = min(start + rows, 40)
            assert client.page(handle, rows, int(orientation)) == expected[start:stop]

    walk()


def test_a_page_of_wide_rows_is_cut_short(serve):
    client = serve().client()
    handle = client.start("SELECT id, repeat(string(id % 10), 1000000) FROM range(40)")
    first = client.page(handle, 1 << 40)
    assert 0 < len(first) < 20
    assert first + client.rows(handle) == [(n, str(n % 10) * 1_000_000) for n in range(40)]


def test_a_result_beyond_the_budget_waits_on_disk_and_is_freed(serve):
    served = serve({"sparksql.memory.limit": "1m"})
    client = served.client()
    handle = client.start("SELECT id FROM range(500000)")
    assert served.runtime.memory.used <= 1 << 20 < served.runtime.blocks.spilled_bytes
    assert client.rows(handle, 60_000) == [(n,) for n in range(500_000)]
    assert len(served.runtime.blocks) == 0
    eventually(lambda: served.runtime.memory.used == 0)


@pytest.mark.parametrize("sasl", [True, False])
def test_a_repeated_status_call_is_answered_for_its_own_statement(serve, sasl):
    client = serve().client(sasl=sasl)
    good, bad = client.start("SELECT 1", run_async=True), client.start("SELECT 1 / 0", run_async=True)
    states = [client.outcome(handle).state for handle in (good, good, good, bad, good, good)]
    assert states == [m.State.FINISHED] * 3 + [m.State.ERROR] + [m.State.FINISHED] * 2
    assert client.rows(good) == [(1,)]
    with pytest.raises(Refused, match="no such statement"):
        client.outcome(good)


def test_an_asynchronous_failure_carries_its_sqlstate(serve):
    client = serve().client()
    handle = client.start("SELECT 1 / (id - 200000) FROM range(300000)", run_async=True)
    outcome = client.outcome(handle)
    assert (outcome.state, outcome.sql_state) == (m.State.ERROR, "22012")
    with pytest.raises(Refused, match="DIVIDE_BY_ZERO"):
        client.page(handle)


def test_short_queries_pass_long_ones_until_those_are_cancelled(serve):
    served = serve()
    heavy, light = served.client(), served.client()
    handles = [heavy.start(ENDLESS, run_async=True) for _ in range(3)]
    eventually(lambda: served.jobs == 3)
    assert light.query("SELECT count(DISTINCT id) FROM range(0, 100, 1, 4)") == [(100,)]
    for handle in handles:
        heavy.call("CancelOperation", m.OnOperation(handle))
        assert heavy.outcome(handle).state == m.State.CANCELLED
    eventually(lambda: served.jobs == 0)


def test_a_query_that_is_slow_to_plan_holds_up_no_other(serve, monkeypatch):
    entered, released, optimize = threading.Event(), threading.Event(), query.optimize

    def slow_at_first(*arguments):
        if not entered.is_set():
            entered.set()
            released.wait(60)
        return optimize(*arguments)

    monkeypatch.setattr(query, "optimize", slow_at_first)
    client = serve().client()
    slow = client.start("SELECT 1", run_async=True)
    entered.wait(60)
    assert client.query("SELECT 2") == [(2,)]
    assert client.call("GetOperationStatus", m.OnOperation(slow), m.Progress).state == m.State.RUNNING
    released.set()
    assert client.rows(slow) == [(1,)]


def test_a_timeout_comes_from_the_request_the_session_or_the_server(serve):
    served = serve()
    client = served.client()
    assert client.outcome(client.start(ENDLESS, run_async=True, timeout=1)).state == m.State.TIMED_OUT
    old = served.client(version=5, configuration={"spark.sql.thriftServer.queryTimeout": "50ms"})
    assert old.outcome(old.start(ENDLESS, run_async=True)).state == m.State.ERROR
    eventually(lambda: served.jobs == 0)

    client = serve({"spark.sql.thriftServer.queryTimeout": "300ms"}).client(
        configuration={"spark.sql.thriftServer.queryTimeout": "0"}
    )
    with pytest.raises(Refused, match="QUERY_TIMED_OUT"):
        client.start(ENDLESS, timeout=1 << 62)


@pytest.mark.parametrize("run_async", [True, False])
def test_a_dropped_client_frees_its_work_its_results_and_its_cache(serve, run_async):
    served = serve()
    client = served.client()
    client.query("CACHE TABLE mine AS SELECT id FROM range(1000)")
    client.start("SELECT id FROM range(1000)")
    client.send("ExecuteStatement", m.Execute(client.session, ENDLESS, run_async=run_async))
    eventually(lambda: served.jobs == 1)
    client.close()
    eventually(lambda: (served.jobs, len(served.runtime.blocks), served.runtime.memory.used) == (0, 0, 0))


def test_a_closing_session_leaves_the_cache_of_a_shared_view(serve):
    served = serve()
    client = served.client()
    for statement in ("CREATE VIEW v AS SELECT id FROM range(9)", "CACHE TABLE v", "CREATE TEMP VIEW t AS TABLE v"):
        client.query(statement)
    client.call("CloseSession", m.OnSession(client.session))
    assert served.spark.catalog.isCached("v")


def test_draining_lets_results_be_fetched_and_takes_nothing_new(serve):
    served = serve()
    client = served.client()
    handle = client.start("SELECT id FROM range(3)")
    draining = threading.Thread(target=served.server.drain)
    draining.start()
    eventually(served.server._shared.stopping.is_set)
    with pytest.raises(Refused, match="SERVER_IS_STOPPING"):
        client.start("SELECT 1")
    assert draining.is_alive()
    assert client.rows(handle) == [(0,), (1,), (2,)]
    client.close()
    draining.join()


def test_draining_ends_at_its_timeout(serve):
    served = serve({"sparksql.server.drainTimeout": "100ms"})
    client = served.client()
    client.start(ENDLESS, run_async=True)
    served.server.drain()
    served.server.close()
    assert client.is_cut_off()
    eventually(lambda: served.jobs == 0)
