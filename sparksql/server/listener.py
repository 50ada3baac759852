"""The server: a thread that takes connections, and one for each connection."""

from __future__ import annotations

import logging
import socket
import ssl
import threading
import time
from typing import Self

from thrift.Thrift import TApplicationException, TMessageType

from sparksql.errors import PySparkException, error
from sparksql.server import messages as m
from sparksql.server.admission import Admission, Login
from sparksql.server.channel import ARGUMENT, RESULT, Channel, Malformed, Sasl, encoded, enveloped, shut_down
from sparksql.server.operation import Workers, failed_status
from sparksql.server.service import CALLS, Service, Shared
from sparksql.settings import server
from sparksql.sql import SparkSession
from sparksql.storage.files import reason

_LOG = logging.getLogger("sparksql.server")

_LOGIN_BYTES = 1 << 16
_TRANSFER_SECONDS = 300  # for one request or reply, once it has begun
_GOODBYE_SECONDS = 1  # for clients to close what they have fetched, when the server stops
_PAUSE_SECONDS = 0.05


class Server:
    """Serves new sessions of `spark`, which start with its settings. Port 0 is any free port."""

    def __init__(
        self, spark: SparkSession, host: str = "127.0.0.1", port: int = 10000, admission: Admission | None = None
    ) -> None:
        self._admission = admission or Admission()
        self._limits = spark._application.runtime.settings
        try:
            # For a name such as localhost, IPv4 is what most clients try first.
            family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
            self._admission.check_address(str(address[0]))
            self._socket = socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
        except (OSError, UnicodeError) as failure:
            cause = failure.strerror if isinstance(failure, socket.gaierror) else reason(failure)
            raise error("CANNOT_START_SERVER", problem=f"cannot listen on {host}:{port}: {cause}") from None
        self._socket.settimeout(_PAUSE_SECONDS * 10)  # not every system wakes `accept` when its socket is shut down
        self.host, self.port = self._socket.getsockname()[:2]
        workers = Workers(self._limits[server.MAX_RUNNING])
        self._shared = Shared(spark, self._admission.folders, workers, threading.Event())
        self._arriving: dict[Channel, None] = {}  # the oldest first
        self._admitted: dict[Channel, Service] = {}
        self._changed = threading.Condition()
        self._accepting = threading.Thread(target=self._accept, name="sparksql-server", daemon=True)

    def start(self) -> Self:
        """Until now, clients have waited to be taken."""
        self._accepting.start()
        return self

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"jdbc:hive2://{host}:{self.port}{'/default;ssl=true' if self._admission.tls else ''}"

    def _accept(self) -> None:
        while not self._shared.stopping.is_set():
            try:
                connection, address = self._socket.accept()
                if self._admission.tls:
                    connection = self._admission.tls.wrap_socket(connection, True, do_handshake_on_connect=False)
                channel = Channel(connection, _LOGIN_BYTES)
                with self._changed:
                    # Strangers who never log in push each other out, and cannot fill the server.
                    if len(self._arriving) >= max(self._limits[server.MAX_CONNECTIONS], 64):
                        oldest = next(iter(self._arriving))
                        del self._arriving[oldest]
                        shut_down(oldest.socket)
                    self._arriving[channel] = None
                threading.Thread(None, self._attend, "sparksql-connection", (channel, address[0]), daemon=True).start()
            except TimeoutError:
                pass
            except (OSError, RuntimeError) as failure:  # out of descriptors or threads, which may pass
                if not self._shared.stopping.wait(_PAUSE_SECONDS):
                    _LOG.warning("Could not take a connection: %s.", reason(failure))

    def _attend(self, channel: Channel, address: str) -> None:
        service = Service(self._shared, channel.has_hung_up)
        try:
            self._log_in(channel, service)
            channel.limit(self._limits[server.MAX_MESSAGE_SIZE])
            while self._await_call(channel, service):
                _answer(channel, service)
        except (Malformed, PySparkException, ssl.SSLError) as failure:
            _LOG.warning("Closed a connection from %s: %.300r", address, str(failure))
        except (EOFError, OSError):
            pass
        finally:
            try:
                service.close()
            finally:
                with self._changed:
                    self._arriving.pop(channel, None)
                    self._admitted.pop(channel, None)
                    channel.close()
                    self._changed.notify_all()

    def _log_in(self, channel: Channel, service: Service) -> None:
        seconds = self._limits[server.LOGIN_TIMEOUT]
        channel.allow(seconds)
        if isinstance(channel.socket, ssl.SSLSocket):
            channel.socket.settimeout(seconds or None)
            channel.socket.do_handshake()
        uses_sasl = channel.peek() == Sasl.START
        try:
            service.user = self._admission.check(channel.socket, _read_login(channel) if uses_sasl else None)
            self._admit(channel, service)
        except PySparkException as failure:
            if uses_sasl:
                channel.write_sasl(Sasl.BAD, str(failure).encode())
            else:
                method, _, sequence = channel.read_header()
                channel.read_content(m.Message, ARGUMENT)
                refusal = encoded(m.SessionOpened(failed_status(failure)))
                channel.write_message(method, TMessageType.REPLY, sequence, enveloped([refusal], RESULT))
            raise
        if uses_sasl:
            channel.write_sasl(Sasl.COMPLETE)
            channel.is_framed = True

    def _admit(self, channel: Channel, service: Service) -> None:
        with self._changed:
            if self._shared.stopping.is_set():
                raise error("SERVER_IS_STOPPING")
            if len(self._admitted) >= (most := self._limits[server.MAX_CONNECTIONS]):
                raise error("SERVER_LIMIT_EXCEEDED", what="connections", most=most, key=server.MAX_CONNECTIONS.key)
            self._arriving.pop(channel, None)
            self._admitted[channel] = service

    def _await_call(self, channel: Channel, service: Service) -> bool:
        """False if the connection has been idle for too long."""
        most_idle = left = self._limits[server.IDLE_TIMEOUT]
        while True:
            channel.allow(left)
            try:
                channel.await_message()
                return True
            except TimeoutError as failure:
                if failure.errno is not None:  # the system's: the other machine is gone
                    raise
            now = time.time()
            ends = [each.completed / 1000 if each.ended.is_set() else now for each in service.operations]
            if (left := max(ends, default=0) + most_idle - now) <= 0:
                return False

    def drain(self, hurry: threading.Event | None = None) -> None:
        """Takes no new work, and waits until what runs has ended and been fetched, or `hurry` is set."""
        self._stop_accepting()
        hurry, deadline = hurry or threading.Event(), time.monotonic() + self._limits[server.DRAIN_TIMEOUT]
        last_busy = time.monotonic()
        while (services := list(self._admitted.copy().values())) and not hurry.is_set():
            if any(operation.is_unfinished for service in services for operation in service.operations):
                last_busy = time.monotonic()
            if time.monotonic() > min(deadline, last_busy + _GOODBYE_SECONDS):
                return
            time.sleep(_PAUSE_SECONDS)

    def _stop_accepting(self) -> None:
        if not self._shared.stopping.is_set():
            self._shared.stopping.set()
            shut_down(self._socket)
            if self._accepting.is_alive():
                self._accepting.join()
            self._socket.close()

    def close(self) -> None:
        """Cancels all work and closes all connections."""
        self._stop_accepting()
        with self._changed:
            for channel in (*self._arriving, *self._admitted):
                shut_down(channel.socket)
            self._changed.wait_for(lambda: not self._arriving and not self._admitted, _GOODBYE_SECONDS * 5)
        self._shared.workers.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def _read_login(channel: Channel) -> Login:
    if channel.read_sasl()[1] != b"PLAIN":
        raise error("LOGIN_FAILED", reason="of SASL's mechanisms it knows only PLAIN")
    status, payload = channel.read_sasl()
    if status not in (Sasl.OK, Sasl.COMPLETE) or len(parts := payload.split(b"\0")) != 3:
        raise Malformed("its SASL login is damaged")
    return Login(parts[1].decode(errors="replace"), parts[2])


def _answer(channel: Channel, service: Service) -> None:
    channel.allow(_TRANSFER_SECONDS)
    method, kind, sequence = channel.read_header()
    if kind != TMessageType.CALL:
        raise Malformed("a message is not a call")
    call = CALLS.get(method)
    request = channel.read_content(call.request if call else m.Message, ARGUMENT)
    if call is None:
        unknown = TApplicationException(TApplicationException.UNKNOWN_METHOD, f"Invalid method name: '{method[:100]}'")
        channel.write_message(method, TMessageType.EXCEPTION, sequence, [encoded(unknown)])
        return
    reply = service.answer(call, request)
    channel.allow(_TRANSFER_SECONDS)
    parts = [encoded(reply)] if isinstance(reply, m.Message) else reply
    channel.write_message(method, TMessageType.REPLY, sequence, enveloped(parts, RESULT))
    if isinstance(reply, m.Progress) and reply.state == m.State.FINISHED:
        # The JDBC driver of Hive 2.3, which Spark ships, asks this again before every row that it gives.
        channel.answer_repeats(method, b"".join(enveloped(parts, RESULT)))
