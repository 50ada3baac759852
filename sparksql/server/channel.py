"""Thrift's binary messages over a socket, bare or in SASL's frames, with limits on their size and time."""

from __future__ import annotations

import contextlib
import enum
import functools
import io
import select
import socket
import struct
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.Thrift import TException, TMessageType, TType
from thrift.transport.TTransport import CReadableTransport, TMemoryBuffer, TTransportBase

from sparksql.server.messages import Message, envelope

M = TypeVar("M", bound=Message)

ARGUMENT, RESULT = 1, 0  # field ids
STOP = bytes([TType.STOP])

_VERSION_1 = 0x8001
_MOST_ITEMS = 100_000  # of one list or map
_CHUNK_BYTES, _LARGEST_CHUNK_BYTES = 1 << 16, 1 << 20
_REPEAT_SECONDS = 0.1
_SEQUENCE = struct.Struct(">i")
_HUNG_UP = select.POLLHUP | getattr(select, "POLLRDHUP", 0)

_envelope: Callable[..., type[Message]] = functools.cache(envelope)


class Sasl(enum.IntEnum):
    START = 1
    OK = 2
    BAD = 3
    COMPLETE = 5


class Malformed(Exception):
    """The peer's bytes cannot be followed any further."""


def field_header(kind: int, field_id: int) -> bytes:
    return struct.pack(">bh", kind, field_id)


def encoded(content: Message) -> bytes:
    sink = TMemoryBuffer()
    content.write(TBinaryProtocolAccelerated(sink))
    return sink.getvalue()


def enveloped(content: Sequence[bytes | memoryview], field_id: int) -> list[bytes | memoryview]:
    return [field_header(TType.STRUCT, field_id), *content, STOP]


def shut_down(connection: socket.socket) -> None:
    """From any thread. The one that uses the socket finds it closed."""
    with contextlib.suppress(OSError):
        # The method of a TLS socket would drop the encryption first, under the other thread's feet.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Channel(TTransportBase, CReadableTransport):  # type: ignore[misc]
    """One thread uses it. A closed or silent peer raises `EOFError` or `OSError`."""

    def __init__(self, connection: socket.socket, most_bytes: int) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        # A machine that vanishes sends nothing. These notice within two minutes, where the default takes two hours.
        for name, value in {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 6}.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        self.socket = connection
        self.is_framed = False
        self._deadline: float | None = None
        self._received = bytearray()  # and not yet given to the codec
        self._buffer = io.BytesIO()
        self.limit(most_bytes)

    def limit(self, most_bytes: int) -> None:
        self._most_bytes = self._room = min(most_bytes, (1 << 31) - 1)
        self._protocol = TBinaryProtocolAccelerated(
            self, strictRead=True, string_length_limit=self._most_bytes, container_length_limit=_MOST_ITEMS
        )

    def allow(self, seconds: float | None) -> None:
        """Whatever is sent and received from now on must be done within this time."""
        self._deadline = time.monotonic() + seconds if seconds else None

    def _set_timeout(self) -> None:
        left = None if self._deadline is None else self._deadline - time.monotonic()
        if left is not None and left <= 0:
            raise TimeoutError("timed out")
        self.socket.settimeout(left)

    def _receive(self, size: int) -> None:
        while (missing := size - len(self._received)) > 0:
            self._set_timeout()
            data = self.socket.recv(min(max(missing, _CHUNK_BYTES), _LARGEST_CHUNK_BYTES))
            if not data:
                raise EOFError("the other side closed the connection")
            self._received += data

    def _take(self, size: int) -> bytes:
        self._room -= size
        if self._room < 0:
            raise Malformed(f"a message is larger than {self._most_bytes} bytes")
        self._receive(size)
        with memoryview(self._received) as view:
            data = bytes(view[:size])
        del self._received[:size]
        return data

    def _take_sized(self) -> bytes:
        return self._take(int.from_bytes(self._take(4)))

    def peek(self) -> int:
        self._receive(1)
        return self._received[0]

    def await_message(self) -> None:
        """If this times out, the channel can still be used."""
        if self._buffer.read(1):
            self._buffer.seek(-1, io.SEEK_CUR)
        else:
            self._buffer = io.BytesIO()  # or an idle connection would keep its last message
            self._receive(1)

    @property
    def cstringio_buf(self) -> io.BytesIO:
        return self._buffer

    def cstringio_refill(self, start: bytes, size: int) -> io.BytesIO:
        """The codec calls this when it needs `size` bytes and has only `start`."""
        data = bytearray(start)
        while len(data) < size:
            data += self._take_sized() if self.is_framed else self._take(max(size - len(data), len(self._received)))
        self._buffer = io.BytesIO(data)
        return self._buffer

    def read(self, size: int) -> bytes:
        data = self._buffer.read(size)
        return data if len(data) == size else self.cstringio_refill(data, size).read(size)

    def read_header(self) -> tuple[str, int, int]:
        """The next message's method, kind and sequence number."""
        self._room = self._most_bytes
        try:
            return self._protocol.readMessageBegin()
        except (TException, ValueError) as failure:
            raise Malformed(f"it is not Thrift's binary protocol ({failure})") from None

    def read_content(self, cls: type[M], field_id: int) -> M:
        outer = _envelope(cls, field_id)()
        try:
            outer.read(self._protocol)
        except (TException, ValueError, TypeError, OverflowError, RecursionError) as failure:
            raise Malformed(f"a message is damaged ({failure})") from None
        return outer.content or cls()

    def write_message(self, method: str, kind: int, sequence: int, parts: Sequence[bytes | memoryview]) -> None:
        self._send([self._before_sequence(method, kind, sum(map(len, parts))), _SEQUENCE.pack(sequence), *parts])

    def _before_sequence(self, method: str, kind: int, content_bytes: int) -> bytes:
        name = method.encode()
        header = struct.pack(">HHi", _VERSION_1, kind, len(name)) + name
        return (len(header) + _SEQUENCE.size + content_bytes).to_bytes(4) + header if self.is_framed else header

    def answer_repeats(self, method: str, reply: bytes) -> None:
        """Gives this reply, without decoding, for as long as the call that was just read comes again and again."""
        last = self._buffer.getvalue()
        name_end = 8 + len(method)
        content = last[name_end + _SEQUENCE.size :]
        if self._received or self._buffer.tell() < len(last) or last[8:name_end] != method.encode():
            return
        call = self._before_sequence(method, TMessageType.CALL, len(content))
        answer = self._before_sequence(method, TMessageType.REPLY, len(reply))
        start, stop = len(call), len(call) + _SEQUENCE.size
        receive, send = self.socket.recv, self.socket.sendall
        self.socket.settimeout(_REPEAT_SECONDS)
        while True:
            try:
                data = receive(stop + len(content))
            except TimeoutError:
                return
            if data[:start] != call or data[stop:] != content:
                self._received += data
                return
            send(answer + data[start:stop] + reply)

    def read_sasl(self) -> tuple[int, bytes]:
        return self._take(1)[0], self._take_sized()

    def write_sasl(self, status: Sasl, payload: bytes = b"") -> None:
        self._send([struct.pack(">bI", status, len(payload)), payload])

    def _send(self, parts: Sequence[bytes | memoryview]) -> None:
        self._set_timeout()
        self.socket.sendall(b"".join(parts))

    def has_hung_up(self) -> bool:
        poll = select.poll()
        poll.register(self.socket, _HUNG_UP)
        return bool(poll.poll(0))

    def close(self) -> None:
        self.socket.close()
