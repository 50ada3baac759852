import contextlib
import logging
import random
import socket
import struct

import pytest
from thrift.Thrift import TMessageType, TType

from sparksql.server import messages as m
from sparksql.server.channel import ARGUMENT, encoded, enveloped
from tests.server.hive_client import ENDLESS, Refused, eventually

HEADER = struct.pack(">HHi11si", 0x8001, TMessageType.CALL, 11, b"OpenSession", 0)
STRUCT = struct.pack(">bh", TType.STRUCT, 1)
DAMAGED = {
    "http": b"GET / HTTP/1.1\r\n\r\n",
    "huge name": struct.pack(">HHi", 0x8001, 1, 2**31 - 1),
    "negative name": struct.pack(">HHi", 0x8001, 1, -1),
    "not a call": struct.pack(">HHii", 0x8001, TMessageType.REPLY, 0, 0),
    "huge string": HEADER + STRUCT + struct.pack(">bhi", TType.STRING, 2, 2**31 - 1),
    "huge map": HEADER + STRUCT + struct.pack(">bhbbi", TType.MAP, 4, TType.STRING, TType.STRING, 2**31 - 1),
    "list of nothing": HEADER + struct.pack(">bhbi", TType.LIST, 9, TType.VOID, 99_999),
    "unknown type": HEADER + struct.pack(">bh", 99, 9),
    "deep structs": HEADER + struct.pack(">bh", TType.STRUCT, 9) * 20_000,
    "deep lists": HEADER + struct.pack(">bh", TType.LIST, 9) + struct.pack(">bi", TType.LIST, 1) * 12_000,
}


@pytest.mark.parametrize("sasl", [True, False])
def test_a_damaged_message_closes_its_connection_alone(serve, sasl):
    served = serve()
    bystander = served.client()
    for name, data in DAMAGED.items():
        client = served.client(sasl=sasl)
        client.channel.socket.sendall(len(data).to_bytes(4) + data if sasl else data)
        assert client.is_cut_off(), name
    assert bystander.query("SELECT 1") == [(1,)]


def test_garbled_requests_never_reach_an_unexpected_error(serve, caplog):
    served, chance = serve(), random.Random(1)
    for _ in range(60):
        client = served.client()
        request = m.Execute(client.session, "SELECT ? + 1", {m.PARAMETERS: '[{"decimal": "1.5"}]'}, False, 9)
        data = bytearray(b"".join(enveloped([encoded(request)], ARGUMENT)))
        data[chance.randrange(len(data))] = chance.choice([0, 1, 11, 12, 15, 127, 255])
        client.channel.write_message("ExecuteStatement", TMessageType.CALL, 0, [data])
        client.channel.socket.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError):
            while client.channel.socket.recv(1 << 16):
                pass
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []
    assert served.client().query("SELECT 1") == [(1,)]


@pytest.mark.parametrize("sasl", [True, False])
def test_a_message_may_be_large_but_not_beyond_the_limit(serve, sasl):
    client = serve({"sparksql.server.maxMessageSize": "300k"}).client(sasl=sasl)
    for _ in range(3):
        assert client.query(f"SELECT length('{'x' * 200_000}')") == [(200_000,)]
    with pytest.raises((EOFError, ConnectionError)):
        client.start("SELECT 1", overlay={"a": "x" * 200_000, "b": "x" * 200_000})


@pytest.mark.parametrize(
    "data", [b"\x01\x7f\xff\xff\xff", b"\x01\0\0\0\x05PLAIN\x02\0\0\0\x01x", b""], ids=["huge", "damaged", "silent"]
)
def test_a_login_that_goes_wrong_is_cut_off(serve, data):
    served = serve({"sparksql.server.loginTimeout": "1h" if data else "50ms"})
    with socket.create_connection(("127.0.0.1", served.port), 30) as connection:
        connection.sendall(data)
        assert connection.recv(1) == b""


def test_those_who_never_log_in_cannot_fill_the_server(serve):
    served = serve({"sparksql.server.maxConnections": "2", "sparksql.server.loginTimeout": "1h"})
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(("127.0.0.1", served.port), 30)) for _ in range(70)]
        assert served.client().query("SELECT 1") == [(1,)]
        assert silent[0].recv(1) == b""


def test_connections_are_limited(serve):
    served = serve({"sparksql.server.maxConnections": "1"})
    first = served.client()
    for sasl in (True, False):
        with pytest.raises(Refused, match="maxConnections"):
            served.client(sasl=sasl)
    first.close()
    eventually(lambda: not served.server._admitted)
    assert served.client().query("SELECT 1") == [(1,)]


def test_sessions_operations_and_results_are_limited(serve):
    limits = {"maxSessions": "1", "maxOperations": "2", "maxResultSize": "1m"}
    served = serve({f"sparksql.server.{key}": value for key, value in limits.items()})
    client = served.client()
    with pytest.raises(Refused, match="maxSessions"):
        client.call("OpenSession", m.OpenSession())
    with pytest.raises(Refused, match="CANNOT_MODIFY_CONFIG"):
        client.query("SET sparksql.server.maxResultSize=1t")
    with pytest.raises(Refused, match="maxResultSize"):
        client.query("SELECT id FROM range(1000000000000)")
    assert len(served.runtime.blocks) == 0
    handles = [client.start("SELECT 1"), client.start("SELECT 2")]
    with pytest.raises(Refused, match="maxOperations"):
        client.start("SELECT 3")
    assert client.rows(handles[0]) + client.query("SELECT 3") == [(1,), (3,)]


def test_running_statements_are_limited(serve):
    served = serve({"sparksql.server.maxRunningStatements": "1"})
    served.client().start(ENDLESS, run_async=True)
    with pytest.raises(Refused, match="maxRunningStatements"):
        served.client().start("SELECT 1")


def test_an_idle_connection_is_closed_but_not_while_its_statement_runs(serve):
    served = serve({"sparksql.server.idleTimeout": "500ms"})
    busy = served.client()
    handle = busy.start(ENDLESS, run_async=True)
    assert served.client().is_cut_off()
    busy.call("CancelOperation", m.OnOperation(handle))
    assert busy.is_cut_off()
