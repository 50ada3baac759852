"""Who may read an application's blocks, and whether the process that holds them is alive."""

from __future__ import annotations

import socket
from pathlib import Path
from typing import Any, NamedTuple

from sparksql.core.remote import host_of

_PROBE_SECONDS = 5.0
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


class Access(NamedTuple):
    secret: str
    security: Any  # Dask's, if the cluster uses TLS
    role: str  # whose certificate this process shows: the client's or the worker's

    def pem(self, part: str) -> bytes:
        """`ca_file`, `cert` or `key`. Dask takes a path or the text itself, and a key may be in its certificate."""
        parts = self.security.get_tls_config_for_role(self.role)
        given = parts[part] or parts["cert"]
        return given.encode() if "\n" in given else Path(given).read_bytes()

    def greet(self, place: str) -> str:
        """Raises `OSError` unless the place's server answers. With TLS, gives a name that its certificate holds.

        gRPC's own threads answer, without the GIL, so a process that is busy in Python does. A frozen one does not.
        """
        host, _, port = address_of(place).rpartition(":")
        with socket.create_connection((host.strip("[]"), int(port)), _PROBE_SECONDS) as connection:
            if self.security is None:
                connection.sendall(_HTTP2_GREETING)
                if not connection.recv(1):
                    raise ConnectionResetError("it hung up")
                return ""
            context = self.security.get_connection_args(self.role)["ssl_context"]
            context.set_alpn_protocols(["h2"])
            with context.wrap_socket(connection) as secured:
                certificate = secured.getpeercert()
        names = [name for kind, name in certificate.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
        names += [name for fields in certificate["subject"] for kind, name in fields if kind == "commonName"]
        return next(iter(names), host).replace("*", "any")

    def answers(self, place: str) -> bool:
        try:
            self.greet(place)
        except OSError:
            return False
        return True


def place_at(name: object, host: str, port: int) -> str:
    return f"{name}@{bracketed(host)}:{port}"


def address_of(place: str) -> str:
    """Of the Flight server that has the place's blocks."""
    return host_of(place).partition("@")[2]


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
