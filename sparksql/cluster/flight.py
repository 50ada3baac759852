"""Moves blocks between processes by Arrow Flight.

A ticket lists what is wanted. The answer is one stream of the wants' pieces in order, with small ones packed together.
"""

from __future__ import annotations

import contextlib
import hmac
import itertools
import json
import queue
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
from pyarrow import flight

from sparksql.cluster.access import Access, address_of, bracketed

Want: TypeAlias = Sequence[Any]  # JSON

_SCHEMA = pa.schema([("kind", pa.int8()), ("data", pa.large_binary())])
_PIECE, _PART_OF_PIECE, _END_OF_WANT, _MISSING = range(4)
_PACKED_BYTES, _MOST_ROW_BYTES = 256 << 10, 16 << 20
_BATCHES_AHEAD = 4
_TICK_SECONDS, _TICKS_BEFORE_PROBE = 0.05, 60
_ALIGNMENT = 8

_clients: dict[tuple[str, str], flight.FlightClient] = {}  # by secret and address


class Missing(Exception):
    """The holder does not have what was wanted."""


class Unreachable(Exception):
    """The holder is dead, frozen or cut off."""


class _Guard(flight.ServerMiddlewareFactory):  # type: ignore[misc]
    def __init__(self, secret: str) -> None:
        self._expected = _authorization(secret)

    def start_call(self, info: object, headers: dict[str, list[str]]) -> None:
        if not any(hmac.compare_digest(given.encode(), self._expected) for given in headers.get("authorization", ())):
            raise flight.FlightUnauthenticatedError("These blocks belong to another application.")


def _authorization(secret: str) -> bytes:
    return f"Bearer {secret}".encode()


class BlockServer(flight.FlightServerBase):  # type: ignore[misc]
    """`pieces` gives the bytes of one want, or raises `Missing`."""

    def __init__(self, host: str, access: Access, pieces: Callable[[Want], Iterable[Any]]) -> None:
        self._pieces, self._secret = pieces, access.secret
        tls = access.security and {
            "tls_certificates": [(access.pem("cert"), access.pem("key"))],
            "verify_client": True,
            "root_certificates": access.pem("ca_file"),
        }
        super().__init__(_uri(f"{bracketed(host)}:0", access), middleware={"": _Guard(access.secret)}, **tls or {})

    def do_get(self, context: object, ticket: flight.Ticket) -> flight.GeneratorStream:
        return flight.GeneratorStream(_SCHEMA, _packed(self._rows(json.loads(ticket.ticket))))

    def _rows(self, wants: Sequence[Want]) -> Iterator[tuple[int, Any]]:
        try:
            for want in wants:
                for piece in self._pieces(want):
                    rest = memoryview(piece)
                    while len(rest) > _MOST_ROW_BYTES:
                        yield _PART_OF_PIECE, rest[:_MOST_ROW_BYTES]
                        rest = rest[_MOST_ROW_BYTES:]
                    yield _PIECE, rest
                yield _END_OF_WANT, b""
        except Missing:
            yield _MISSING, b""

    def stop(self) -> None:
        """Also closes the application's connections from this process."""
        for key in [key for key in _clients.copy() if key[0] == self._secret]:
            _clients.pop(key, None)
        ending = threading.Thread(target=self.shutdown, name="sparksql-flight", daemon=True)
        ending.start()
        ending.join(1)  # it waits for every stream, and a reader may be frozen


def _uri(address: str, access: Access) -> str:
    return f"grpc+{'tls' if access.security else 'tcp'}://{address}"


def _packed(rows: Iterator[tuple[int, Any]]) -> Iterator[pa.RecordBatch]:
    waiting: list[tuple[int, Any]] = []
    size = 0
    for row in rows:
        if waiting and size + len(row[1]) > _PACKED_BYTES:
            yield _batch(waiting)
            waiting, size = [], 0
        waiting.append(row)
        size += len(row[1])
    yield _batch(waiting)


def _batch(rows: Sequence[tuple[int, Any]]) -> pa.RecordBatch:
    kinds, pieces = bytes([kind for kind, _ in rows]), [piece for _, piece in rows]
    offsets = array("q", itertools.accumulate(map(len, pieces), initial=0))
    data = pieces[0] if len(pieces) == 1 else b"".join(pieces)
    columns = [
        pa.Array.from_buffers(pa.int8(), len(rows), [None, pa.py_buffer(kinds)]),
        pa.Array.from_buffers(pa.large_binary(), len(rows), [None, pa.py_buffer(offsets), pa.py_buffer(data)]),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=_SCHEMA)


def _client(place: str, access: Access) -> flight.FlightClient:
    key = access.secret, address_of(place)
    if (client := _clients.get(key)) is None:
        # Dask trusts whatever its authority has signed, whichever host shows it.
        tls = access.security and {
            "tls_root_certs": access.pem("ca_file"),
            "cert_chain": access.pem("cert"),
            "private_key": access.pem("key"),
            "override_hostname": access.greet(place),
        }
        options = [("grpc.enable_http_proxy", 0)]
        client = _clients[key] = flight.FlightClient(_uri(key[1], access), generic_options=options, **tls or {})
    return client


class Download:
    """Wants from one place, fetched a little ahead by a thread. `check` is called while waiting, and may raise."""

    def __init__(self, place: str, wants: Sequence[Want], access: Access, check: Callable[[], None]) -> None:
        self._place, self._access, self._check = place, access, check
        self._batches: queue.Queue[pa.RecordBatch | None] = queue.Queue(_BATCHES_AHEAD)  # None if the stream broke
        self._reader: flight.FlightStreamReader | None = None
        self._is_closed = self._has_ended = False
        self._failure = "the stream ended early"
        self._rows: Iterator[tuple[int, pa.Buffer]] = iter(())
        threading.Thread(target=self._fetch, args=(wants,), name="sparksql-download", daemon=True).start()

    def pieces(self) -> Iterator[Any]:
        """Of the next want."""
        parts: list[pa.Buffer] = []
        while True:
            for kind, data in self._rows:
                if kind == _END_OF_WANT:
                    return
                if kind == _MISSING:
                    raise Missing
                parts.append(data)
                if kind == _PIECE:
                    piece, parts = data if len(parts) == 1 and not data.address % _ALIGNMENT else b"".join(parts), []
                    yield piece
            self._rows = _unpacked(self._next_batch())

    def close(self) -> None:
        self._is_closed = True
        if (reader := self._reader) is not None and not self._has_ended:
            reader.cancel()
        with contextlib.suppress(queue.Empty):
            while True:
                self._batches.get_nowait()

    def _next_batch(self) -> pa.RecordBatch:
        for tick in itertools.count(1):
            with contextlib.suppress(queue.Empty):
                if (batch := self._batches.get(timeout=_TICK_SECONDS)) is not None:
                    return batch
                break
            self._check()
            if tick % _TICKS_BEFORE_PROBE == 0 and not self._access.answers(self._place):
                self._failure = "it does not answer"
                break
        _clients.pop((self._access.secret, address_of(self._place)), None)
        raise Unreachable(self._failure)

    def _fetch(self, wants: Sequence[Want]) -> None:
        options = flight.FlightCallOptions(headers=[(b"authorization", _authorization(self._access.secret))])
        try:
            reader = self._reader = _client(self._place, self._access).do_get(flight.Ticket(json.dumps(wants)), options)
            while not self._is_closed:
                self._batches.put(reader.read_chunk().data)
            reader.cancel()
        except StopIteration:
            self._has_ended = True
        except Exception as failure:
            self._failure = str(failure)
        self._reader = None
        if not self._is_closed:
            self._batches.put(None)


def _unpacked(batch: pa.RecordBatch) -> Iterator[tuple[int, pa.Buffer]]:
    for kind, value in zip(batch.column(0).to_pylist(), batch.column(1)):
        yield kind, value.as_buffer()


def download(place: str, want: Want, access: Access, check: Callable[[], None] = lambda: None) -> Iterator[Any]:
    with contextlib.closing(Download(place, [want], access, check)) as running:
        yield from running.pieces()


def ping(place: str, access: Access) -> None:
    """Raises `Unreachable` unless blocks can come from there."""
    list(download(place, ("nothing",), access))
