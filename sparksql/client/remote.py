"""A sparksql server, which sends this client its results as Arrow."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import queue
import socket
import ssl
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa
from thrift.Thrift import TMessageType

from sparksql.catalyst.types import StructField, StructType
from sparksql.client.address import Address
from sparksql.client.backend import Heading
from sparksql.client.errors import Error, InterfaceError, NotSupportedError, OperationalError, database_error
from sparksql.core.codecs import ARROW
from sparksql.server import messages as m
from sparksql.server.channel import ARGUMENT, RESULT, Channel, Malformed, Sasl, encoded, enveloped, shut_down
from sparksql.server.parameters import Parameters, write_parameters

T = TypeVar("T")
R = TypeVar("R", bound=m.Reply)

_Errands: TypeAlias = "queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]"

_CONNECT_SECONDS, _CLOSE_SECONDS = 30, 5
_LOGIN_BYTES, _MOST_BYTES = 1 << 16, 1 << 31
_PAGE_ROWS = 1 << 17


def _logged_in(address: Address, ca_file: str | None) -> Channel:
    connection = socket.create_connection((address.host, address.port), _CONNECT_SECONDS)
    try:
        if address.tls:
            connection = ssl.create_default_context(cafile=ca_file).wrap_socket(
                connection, server_hostname=address.host
            )
        elif address.password and not ipaddress.ip_address(connection.getpeername()[0]).is_loopback:
            raise InterfaceError("A password goes to another machine only over TLS. Add ;ssl=true to the URL.")
        channel = Channel(connection, _LOGIN_BYTES)
        channel.allow(_CONNECT_SECONDS)
        channel.write_sasl(Sasl.START, b"PLAIN")
        login = f"\0{address.user or 'anonymous'}\0{address.password or 'anonymous'}"
        channel.write_sasl(Sasl.COMPLETE, login.encode(errors="surrogateescape"))
        status, answer = channel.read_sasl()
        if status != Sasl.COMPLETE:
            text = answer.decode(errors="replace")
            raise OperationalError(text, text[-5:] if "SQLSTATE: " in text else "08004")
    except BaseException:
        connection.close()
        raise
    channel.is_framed = True
    channel.limit(_MOST_BYTES)
    channel.allow(None)
    return channel


def _run_errands(errands: _Errands, channel: Channel) -> None:
    while errand := errands.get():
        work, future = errand
        try:
            future.set_result(work())
        except Exception as failure:
            future.set_exception(failure)
        del errand, work, future  # they refer to the connection, which closes when nothing does
    channel.close()


class RemoteBackend:
    """One thread does all the talking, in order. So Ctrl-C never cuts a message, and any thread may cancel."""

    def __init__(self, address: Address, ca_file: str | None) -> None:
        try:
            self._channel = _logged_in(address, ca_file)
        except (OSError, EOFError, Malformed, UnicodeError) as failure:
            is_cut = isinstance(failure, EOFError | ConnectionResetError) and not address.tls
            hint = " If the server uses TLS, add ;ssl=true to the URL." if is_cut else ""
            text = f"Cannot connect to {address.host}:{address.port}: {failure}.{hint}"
            raise OperationalError(text, "08001") from None
        self._errands: _Errands = queue.SimpleQueue()
        self._lock = threading.RLock()
        self._stop = weakref.finalize(self, self._errands.put, None)
        threading.Thread(None, _run_errands, "sparksql-client", (self._errands, self._channel), daemon=True).start()
        request = m.OpenSession(configuration=address.configuration | {m.RESULT_FORMAT: m.ARROW_FORMAT})
        self.session: m.SessionHandle | None = None
        try:
            opened = self.later(lambda: self.call("OpenSession", request, m.SessionOpened)).result()
            self.session = opened.session
            if (opened.configuration or {}).get(m.RESULT_FORMAT) != m.ARROW_FORMAT:
                raise NotSupportedError("That is not a sparksql server. Use PyHive or JDBC for it.", "0A000")
        except BaseException:
            self.close()
            raise

    def later(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._stop.alive:
                self._errands.put((work, future))
            else:
                future.set_exception(InterfaceError("The connection is closed."))
        return future

    def call(self, method: str, request: m.Message, reply_type: type[R]) -> R:
        """Only for work that was given to `later`."""
        try:
            content = encoded(request)
        except (UnicodeError, TypeError, SystemError):
            raise InterfaceError("The statement or a setting holds text that is not valid Unicode.") from None
        try:
            self._channel.write_message(method, TMessageType.CALL, 0, enveloped([content], ARGUMENT))
            if self._channel.read_header()[1] != TMessageType.REPLY:
                raise Malformed(f"it does not know {method}")
            reply = self._channel.read_content(reply_type, RESULT)
        except (OSError, EOFError, Malformed) as failure:
            shut_down(self._channel.socket)
            raise OperationalError(f"The connection to the server is lost: {failure}.", "08006") from None
        if reply.status and reply.status.code >= m.StatusCode.ERROR:
            raise database_error(reply.status.text or "", reply.status.sql_state)
        return reply

    def statement(self) -> _Statement:
        return _Statement(self)

    def close(self) -> None:
        with contextlib.suppress(Error, TimeoutError):
            self.later(lambda: self.call("CloseSession", m.OnSession(self.session), m.Reply)).result(_CLOSE_SECONDS)
        with self._lock:
            shut_down(self._channel.socket)
            self._stop()


class _Statement:
    def __init__(self, backend: RemoteBackend) -> None:
        self._backend = backend
        self._handle: m.OperationHandle | None = None
        self._is_cancelled = False
        self._next_page: Future[m.Fetched] | None = None  # travels while the caller works on the last one

    def _ask(self, method: str, reply_type: type[R]) -> Future[R]:
        return self._backend.later(lambda: self._backend.call(method, m.OnOperation(self._handle), reply_type))

    def _ask_for_page(self) -> Future[m.Fetched]:
        request = m.Fetch(self._handle, m.Orientation.NEXT, _PAGE_ROWS)
        return self._backend.later(lambda: self._backend.call("FetchResults", request, m.Fetched))

    def run(self, text: str, parameters: Parameters, most_rows: int | None) -> Heading:
        overlay = {m.PARAMETERS: write_parameters(parameters)} if parameters else {}
        if most_rows is not None:
            overlay[m.MAX_ROWS] = str(most_rows)

        def start() -> None:
            request = m.Execute(self._backend.session, text, overlay, run_async=True)
            self._handle = self._backend.call("ExecuteStatement", request, m.Started).operation
            if self._is_cancelled:
                self.cancel()

        self._backend.later(start).result()
        while self._ask("GetOperationStatus", m.Progress).result().state == m.State.RUNNING:
            pass  # the server waits before it answers
        described = self._ask("GetResultSetMetadata", m.Described)  # which raises the statement's error, if any
        self._next_page = self._ask_for_page()
        return _heading(described.result())

    def fetch(self) -> pa.RecordBatch | None:
        if self._next_page is None:
            return None
        page = self._next_page.result()
        self._next_page = self._ask_for_page() if page.has_more else None
        return ARROW.decode(page.rows.arrow) if page.rows and page.rows.arrow else None

    def cancel(self) -> None:
        self._is_cancelled = True
        self._ask("CancelOperation", m.Reply)

    def close(self) -> None:
        self._next_page = None
        self._ask("CloseOperation", m.Reply)


def _heading(described: Any) -> Heading:
    qualifiers = [column.type.entries[0].primitive.qualifiers.by_name for column in described.schema.columns]
    fields = [StructField.fromJson(json.loads(each[m.SPARK_TYPE].text)) for each in qualifiers]
    return Heading(StructType(fields), qualifiers[0][m.TIME_ZONE].text if qualifiers else "UTC")
