"""Thrift calls to a Hive Metastore, over one connection that is opened on first need."""

from __future__ import annotations

import getpass
import re
import socket
import threading
import weakref
from typing import Any

from sparksql.errors import PySparkException, error, unsupported
from sparksql.settings import Settings

try:
    from pymetastore.hive_metastore import ThriftHiveMetastore, ttypes
    from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
    from thrift.Thrift import TException
    from thrift.transport import TSocket, TTransport
except ImportError:
    raise error("PACKAGE_NOT_INSTALLED", what="A Hive Metastore", extra="hive") from None

structs: Any = ttypes

_URI = re.compile(r"thrift://(?:([\w.-]+)|\[([\da-fA-F:]+)\])(?::(\d{1,5}))?/?")
_USUAL_PORT = 9083
_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 600
_SECURITY_SWITCHES = ("hive.metastore.sasl.enabled", "hive.metastore.use.ssl")


class Connection:
    def __init__(self, uris: str, settings: Settings) -> None:
        self._uris, self._addresses = uris, []
        for uri in uris.split(","):
            if not (found := _URI.fullmatch(uri.strip())) or int(found[3] or 0) >= 1 << 16:
                raise error(
                    "HIVE_METASTORE_FAILED", uris="hive.metastore.uris", problem="needs the form thrift://HOST:PORT"
                )
            self._addresses.append((found[1] or found[2], int(found[3] or _USUAL_PORT)))
        for key, text in settings.texts.items():
            if key.lower().endswith(_SECURITY_SWITCHES) and text.lower() == "true":
                raise unsupported("Kerberos and TLS for a Hive Metastore")
        self._turn = threading.Lock()
        self._client: Any = None

    def failure(self, problem: str) -> PySparkException:
        return error("HIVE_METASTORE_FAILED", uris=self._uris, problem=problem.rstrip("."))

    def call(self, method: str, *arguments: object) -> Any:
        """A `get_` method gives None for what does not exist. Only those are sent again if the connection was lost."""
        is_read = method.startswith("get_")
        with self._turn:
            tries = 2 if is_read and self._client is not None else 1
            while True:
                client, self._client = self._client or self._connected(), None  # a half-made call spoils it
                try:
                    answer = getattr(client, method)(*arguments)
                except (OSError, EOFError, TTransport.TTransportException) as lost:
                    if not (tries := tries - 1):
                        raise self.failure(f"did not answer {method}: {lost}") from None
                    continue
                except TException as refusal:
                    if not (is_read and isinstance(refusal, ttypes.NoSuchObjectException)):
                        raise self.failure(f"refused {method}: {refusal.message or type(refusal).__name__}") from None
                    answer = None
                self._client = client
                return answer

    def _connected(self) -> Any:
        """To the first address that answers."""
        for address in self._addresses:
            try:
                return _client_at(address)
            except (OSError, EOFError, TException) as failure:
                cause = failure
        raise self.failure(f"cannot be reached: {cause}")


def _client_at(address: tuple[str, int]) -> Any:
    handle, transport = socket.create_connection(address, _CONNECT_SECONDS), TSocket.TSocket()
    transport.setHandle(handle)
    client = ThriftHiveMetastore.Client(TBinaryProtocolAccelerated(TTransport.TBufferedTransport(transport)))
    weakref.finalize(client, handle.close)
    client.set_ugi(getpass.getuser(), [])  # so that the folders which the server makes in HDFS are this user's
    handle.settimeout(_ANSWER_SECONDS)
    return client
