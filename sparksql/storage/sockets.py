"""Lines of text from a TCP server."""

from __future__ import annotations

import socket

from sparksql.errors import PySparkException, error
from sparksql.storage.access import is_confined
from sparksql.storage.files import reason

_CONNECT_SECONDS = 10
_MOST_BYTES = 64 << 20  # of one call, and of one line


class LineSocket:
    """What nobody has asked for yet waits in the system's buffer, so a fast server is slowed and memory is bounded."""

    def __init__(self, host: str, port: int) -> None:
        if is_confined():
            raise error("STREAMING_NOT_ALLOWED", action="open a socket")
        self._address, self._unfinished = f"{host}:{port}", b""
        self.has_ended = False
        try:
            self._socket = socket.create_connection((host, port), _CONNECT_SECONDS)
        except (OSError, OverflowError) as failure:
            raise self._failure(reason(failure)) from None
        self._socket.setblocking(False)

    def _failure(self, cause: str) -> PySparkException:
        return error("SOCKET_STREAM_FAILED", address=self._address, cause=cause)

    def lines(self) -> list[str]:
        """The whole lines that have arrived since the last call. It does not wait."""
        received = bytearray(self._unfinished)
        while not self.has_ended and len(received) < _MOST_BYTES:
            try:
                piece = self._socket.recv(1 << 20)
            except BlockingIOError:
                break
            except OSError as failure:
                if len(received) == len(self._unfinished):
                    raise self._failure(reason(failure)) from None
                break  # what came before the failure is not lost
            received += piece
            self.has_ended = not piece
        end = len(received) if self.has_ended else received.rfind(b"\n") + 1
        if not end and len(received) >= _MOST_BYTES:
            raise self._failure(f"a line is longer than {_MOST_BYTES >> 20} MB")
        self._unfinished = bytes(received[end:])
        text = received[:end].decode(errors="replace").replace("\r\n", "\n")
        return text.removesuffix("\n").split("\n") if text else []

    def close(self) -> None:
        self._socket.close()
