"""A client that makes single calls, and reads columns with Thrift's own codec as other people's clients do."""

import socket
import time
from typing import Annotated

from thrift.Thrift import TMessageType, TType

from sparksql.server import messages as m
from sparksql.server.channel import ARGUMENT, RESULT, Channel, Sasl, encoded, enveloped

ENDLESS = "SELECT sum(id % 7) FROM range(1000000000000000)"


def column_of(element):
    annotations = {"values": list[element], "nulls": bytes}
    return m.message(type("Values", (m.Message,), {"__annotations__": annotations, "values": None, "nulls": b""}))


@m.message
class Column(m.Message):
    bools: column_of(bool) = None
    i8s: column_of(Annotated[int, TType.BYTE]) = None
    i16s: column_of(m.I16) = None
    i32s: column_of(int) = None
    i64s: column_of(m.I64) = None
    doubles: column_of(Annotated[float, TType.DOUBLE]) = None
    texts: column_of(bytes) = None
    binaries: column_of(bytes) = None

    def decoded(self):
        [(kind, column)] = [pair for pair in vars(self).items() if pair[1] is not None]
        nulls = int.from_bytes(column.nulls, "little")
        values = map(bytes.decode, column.values) if kind == "texts" else column.values
        return [None if nulls >> row & 1 else value for row, value in enumerate(values)]


@m.message
class RowSet(m.Message):
    start: m.I64 = 0
    rows: list[m.Message] = None
    columns: list[Column] = None


@m.message
class Fetched(m.Reply):
    has_more: bool = None
    rows: RowSet = None


class Refused(Exception):
    def __init__(self, text, sql_state=None):
        super().__init__(text)
        self.sql_state = sql_state


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.005)


class HiveClient:
    sequence = 0

    def __init__(self, port, sasl=True, login=b"\0user\0password", host="127.0.0.1", **opening):
        self.channel = Channel(socket.create_connection((host, port)), 1 << 30)
        self.channel.allow(120)
        if sasl:
            self.channel.write_sasl(Sasl.START, b"PLAIN")
            self.channel.write_sasl(Sasl.OK, login)
            status, text = self.channel.read_sasl()
            if status != Sasl.COMPLETE:
                raise Refused(text.decode())
            self.channel.is_framed = True
        self.opened = self.call("OpenSession", m.OpenSession(**opening), m.SessionOpened)
        self.session = self.opened.session

    def send(self, method, request):
        self.sequence += 1
        self.channel.write_message(method, TMessageType.CALL, self.sequence, enveloped([encoded(request)], ARGUMENT))

    def call(self, method, request, reply_type=m.Reply):
        self.send(method, request)
        name, kind, sequence = self.channel.read_header()
        assert (name, sequence) == (method, self.sequence)
        reply = self.channel.read_content(reply_type, RESULT)
        if kind == TMessageType.EXCEPTION:
            raise Refused("unknown method")
        if reply.status.code:
            raise Refused(reply.status.text, reply.status.sql_state)
        return reply

    def start(self, statement, **more):
        return self.call("ExecuteStatement", m.Execute(self.session, statement, **more), m.Started).operation

    def outcome(self, handle):
        while (progress := self.call("GetOperationStatus", m.OnOperation(handle), m.Progress)).state == m.State.RUNNING:
            pass
        return progress

    def page(self, handle, rows=1000, orientation=m.Orientation.NEXT):
        columns = self.call("FetchResults", m.Fetch(handle, orientation, rows), Fetched).rows.columns
        return list(zip(*map(Column.decoded, columns)))

    def rows(self, handle, page_rows=1000):
        rows = []
        while page := self.page(handle, page_rows):
            rows += page
        self.call("CloseOperation", m.OnOperation(handle))
        return rows

    def query(self, statement):
        return self.rows(self.start(statement))

    def columns(self, handle):
        """Each one's name, type id and qualifiers."""
        described = []
        for column in self.call("GetResultSetMetadata", m.OnOperation(handle), m.Described).schema.columns:
            primitive = column.type.entries[0].primitive
            qualifiers = primitive.qualifiers.by_name if primitive.qualifiers else {}
            described.append((column.name, primitive.id, *(qualifiers[name].number for name in sorted(qualifiers))))
        return described

    def is_cut_off(self):
        try:
            return self.channel.socket.recv(1) == b""
        except ConnectionResetError:
            return True

    def close(self):
        self.channel.close()
