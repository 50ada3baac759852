"""The calls of one connection. Its sessions and operations are its own: their handles mean nothing on another."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sparksql.errors import error, unsupported
from sparksql.functions.families.environment import LOGGED_IN_USER
from sparksql.server import messages as m
from sparksql.server import pages
from sparksql.server.metadata import LISTINGS, Listing
from sparksql.server.operation import Operation, Workers, failed_status
from sparksql.server.parameters import read_parameters
from sparksql.server.results import Result, end_session, run_statement
from sparksql.settings import DECLARED, Setting, Settings, core, server, ui
from sparksql.sql import SparkSession
from sparksql.sql.conf import RuntimeConfig
from sparksql.storage.access import confined_to
from sparksql.version import SPARK_VERSION

T = TypeVar("T")

# How long a call waits for an operation before it looks up. A JDBC client cannot send a cancellation in the meantime.
_WAIT_SECONDS = 0.1
_FETCH_SIZE = {"hive.server2.thrift.resultset.default.fetch.size": "10000"}  # the JDBC driver follows this
_VARIABLE_PREFIXES = {"set:hiveconf:": "", "set:hivevar:": "hivevar:", "set:": ""}

_NAME, _NAME_LENGTH = m.InfoValue("Spark SQL"), m.InfoValue(length=128)
# By ODBC's numbers.
_INFO = {
    13: _NAME,
    14: m.InfoValue("\\"),
    17: _NAME,
    18: m.InfoValue(SPARK_VERSION),
    29: m.InfoValue("`"),
    **dict.fromkeys((30, 32, 35), _NAME_LENGTH),
    10006: m.InfoValue(""),  # keywords beyond ODBC's
}


class Shared(NamedTuple):
    """What all connections of a server have in common."""

    spark: SparkSession
    folders: tuple[str, ...] | None  # to which clients are confined
    workers: Workers
    stopping: threading.Event


class _Session(NamedTuple):
    spark: SparkSession
    version: int
    as_arrow: bool


class _Open(NamedTuple):
    session: _Session
    operation: Operation


class _Failed(Exception):
    """The operation that a call needs has no result."""

    def __init__(self, status: m.Status) -> None:
        self.status = status


def _without_secrets(settings: Settings) -> Settings:
    """What a restricted session starts with. We cannot know what an undeclared setting holds."""
    return Settings(
        {
            key: text
            for key, text in settings.texts.items()
            if key in DECLARED and key != core.LOCAL_DIR.key and ui.shown_value(key, text, settings) == text
        }
    )


def _new_id() -> m.Identifier:
    return m.Identifier(secrets.token_bytes(16), secrets.token_bytes(16))


def _key(handle: m.SessionHandle | m.OperationHandle | None) -> bytes:
    return handle.id.guid if handle and handle.id else b""


def _find(known: dict[bytes, T], key: bytes, what: str) -> T:
    if key not in known:
        raise error("INVALID_SERVER_REQUEST", problem=f"this connection has no such {what} open")
    return known[key]


class Service:
    def __init__(self, shared: Shared, has_hung_up: Callable[[], bool]) -> None:
        self._shared, self._has_hung_up = shared, has_hung_up
        self._runtime = shared.spark._application.runtime
        self._limits = self._runtime.settings
        self.user: str | None = None
        self._sessions: dict[bytes, _Session] = {}
        self._operations: dict[bytes, _Open] = {}

    @property
    def operations(self) -> list[Operation]:
        """May be read from any thread."""
        return [each.operation for each in self._operations.copy().values()]

    def answer(self, call: Call, request: m.Message) -> m.Message | pages.Parts:
        try:
            return call.handler(self, request)
        except EOFError:
            raise
        except Exception as failure:
            return call.refusal(failure.status if isinstance(failure, _Failed) else failed_status(failure))

    def close(self) -> None:
        for key in list(self._sessions):
            self._end_session(key, "its client has gone")

    def _check_room(self, taken: int, limit: Setting[int], what: str) -> None:
        if self._shared.stopping.is_set():
            raise error("SERVER_IS_STOPPING")
        if taken >= self._limits[limit]:
            raise error("SERVER_LIMIT_EXCEEDED", what=what, most=self._limits[limit], key=limit.key)

    def open_session(self, request: m.OpenSession) -> m.Message:
        self._check_room(len(self._sessions), server.MAX_SESSIONS, "the sessions of a connection")
        if request.version < m.OLDEST_VERSION:
            raise unsupported("clients older than Hive 0.13, which fetch results by row")
        spark, configuration = self._shared.spark.newSession(), dict(request.configuration or {})
        settings = self._shared.spark._settings
        spark.conf = RuntimeConfig(settings if self._shared.folders is None else _without_secrets(settings))
        as_arrow = configuration.pop(m.RESULT_FORMAT, None) == m.ARROW_FORMAT
        if database := configuration.pop("use:database", ""):
            spark.catalog.setCurrentDatabase(database)
        for key, text in configuration.items():
            prefix = next(filter(key.startswith, _VARIABLE_PREFIXES), "")
            spark.conf.set(_VARIABLE_PREFIXES.get(prefix, "") + key.removeprefix(prefix), text)
        handle, version = m.SessionHandle(_new_id()), min(request.version, m.NEWEST_VERSION)
        self._sessions[_key(handle)] = _Session(spark, version, as_arrow)
        return m.SessionOpened(m.OK, version, handle, {m.RESULT_FORMAT: m.ARROW_FORMAT} if as_arrow else _FETCH_SIZE)

    def close_session(self, request: m.OnSession) -> m.Message:
        self._session(request)
        self._end_session(_key(request.session), "its session was closed")
        return m.Reply(m.OK)

    def _end_session(self, key: bytes, reason: str) -> None:
        session = self._sessions.pop(key)
        for own in [own for own, each in self._operations.items() if each.session is session]:
            self._operations.pop(own).operation.close(reason)
        with confined_to(self._shared.folders):
            end_session(session.spark)

    def _session(self, request: m.OnSession) -> _Session:
        return _find(self._sessions, _key(request.session), "session")

    def acknowledge(self, request: m.OnSession) -> m.Message:
        self._session(request)
        return m.Reply(m.OK)

    def get_info(self, request: m.GetInfo) -> m.Message:
        self._session(request)
        if request.kind not in _INFO:
            raise unsupported(f"GetInfo of type {request.kind}")
        return m.Info(m.OK, _INFO[request.kind])

    def execute(self, request: m.Execute) -> m.Message:
        session, overlay = self._session(request), request.overlay or {}
        for key in overlay.keys() & DECLARED.keys():
            raise unsupported(f"{key} for one statement; use SET")
        parameters = read_parameters(overlay[m.PARAMETERS]) if m.PARAMETERS in overlay else None
        timeouts = self._limits[server.QUERY_TIMEOUT], session.spark._settings[server.QUERY_TIMEOUT], request.timeout
        timeout = min((min(seconds, server.LONGEST_SECONDS) for seconds in timeouts if seconds > 0), default=0)
        text, most_bytes = request.statement, self._limits[server.MAX_RESULT_SIZE]
        asked = overlay.get(m.MAX_ROWS, "")
        most_rows = int(asked) if asked.isdecimal() and len(asked) < 11 else None

        def work(group: str) -> Result:
            return run_statement(session.spark, text, parameters, group, most_bytes, most_rows)

        return self._start(session, 0, work, timeout, request.run_async)

    def list_metadata(self, request: m.OnSession, listing: Listing) -> m.Message:
        session = self._session(request)
        return self._start(session, listing.kind, lambda _: listing.run(session.spark, request))

    def _start(
        self, session: _Session, kind: int, work: Callable[[str], Result], timeout: float = 0, run_async: bool = False
    ) -> m.Message:
        self._check_room(len(self._operations), server.MAX_OPERATIONS, "the open statements of a connection")
        operation, handle, folders = Operation(self._runtime), m.OperationHandle(_new_id(), kind), self._shared.folders

        def run() -> None:
            LOGGED_IN_USER.set(self.user)
            with confined_to(folders):
                operation.run(work, timeout)

        self._shared.workers.start(run)
        self._operations[_key(handle)] = _Open(session, operation)
        if not run_async:
            try:
                self._await_result(operation)
            except _Failed:  # the client gets no handle to close
                del self._operations[_key(handle)]
                raise
        return m.Started(m.OK, handle)

    def _await_result(self, operation: Operation) -> tuple[Result, pages.Pager]:
        while not operation.ended.wait(_WAIT_SECONDS):
            if self._has_hung_up():
                raise EOFError("the client has gone")
        if operation.result is None or operation.pager is None:
            raise _Failed(operation.status)
        return operation.result, operation.pager

    def _open(self, request: m.OnOperation) -> _Open:
        return _find(self._operations, _key(request.operation), "statement")

    def get_progress(self, request: m.OnOperation) -> m.Message:
        session, operation = self._open(request)
        if not operation.ended.wait(_WAIT_SECONDS):
            return m.Progress(m.OK, m.State.RUNNING, started=operation.started)
        state, status = operation.state, operation.status
        if state == m.State.TIMED_OUT and session.version < m.TIMEOUT_VERSION:
            state = m.State.ERROR
        times = operation.started, operation.completed
        return m.Progress(m.OK, state, status.sql_state, status.error_code, status.text, None, *times, True)

    def get_query_id(self, request: m.OnOperation) -> m.Message:
        return m.QueryId(self._open(request).operation.id)

    def cancel(self, request: m.OnOperation) -> m.Message:
        self._open(request).operation.cancel("its client cancelled it")
        return m.Reply(m.OK)

    def close_operation(self, request: m.OnOperation) -> m.Message:
        self._open(request).operation.close("its client closed it")
        del self._operations[_key(request.operation)]
        return m.Reply(m.OK)

    def describe(self, request: m.OnOperation) -> m.Message:
        session, operation = self._open(request)
        return m.Described(m.OK, pages.describe(self._await_result(operation)[0], session.as_arrow))

    def fetch(self, request: m.Fetch) -> pages.Parts:
        session, operation = self._open(request)
        if request.wants_log:
            return pages.EMPTY_LOG
        if request.orientation not in list(m.Orientation):
            raise unsupported("fetching other rows than the next, the prior or the first")
        if request.most_rows < 1:
            raise error("INVALID_SERVER_REQUEST", problem="a fetch must ask for at least one row")
        return self._await_result(operation)[1].page(request.orientation, request.most_rows, session.as_arrow)


class Call(NamedTuple):
    request: type[m.Message]
    handler: Callable[[Service, Any], m.Message | pages.Parts]
    refusal: Callable[[m.Status], m.Message] = m.Reply  # some replies have other required fields than the status


def _listing_call(listing: Listing) -> Call:
    return Call(listing.request, lambda service, request: service.list_metadata(request, listing))


CALLS = {
    "OpenSession": Call(m.OpenSession, Service.open_session, m.SessionOpened),
    "CloseSession": Call(m.OnSession, Service.close_session),
    "SetClientInfo": Call(m.OnSession, Service.acknowledge),
    "GetInfo": Call(m.GetInfo, Service.get_info, lambda status: m.Info(status, m.InfoValue(""))),
    "ExecuteStatement": Call(m.Execute, Service.execute),
    "GetOperationStatus": Call(m.OnOperation, Service.get_progress),
    "GetQueryId": Call(m.OnOperation, Service.get_query_id, lambda status: m.QueryId()),
    "CancelOperation": Call(m.OnOperation, Service.cancel),
    "CloseOperation": Call(m.OnOperation, Service.close_operation),
    "GetResultSetMetadata": Call(m.OnOperation, Service.describe),
    "FetchResults": Call(m.Fetch, Service.fetch),
    **{method: _listing_call(listing) for method, listing in LISTINGS.items()},
}
