"""Messages between the driver and a worker, and between workers."""

from __future__ import annotations

import contextlib
import os
import pickle
import socket
import struct
import sys
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sparksql.alias import is_aliased
from sparksql.core.remote import Peers
from sparksql.core.task import BlockKey, StoredBlock

_LENGTH = struct.Struct("q")
_LONGEST_SOCKET_PATH = 100
_LARGEST_JOINED = 1 << 16


class Environment(NamedTuple):
    """What a worker takes over from the driver before it unpickles the user's code."""

    import_path: tuple[str, ...]
    working_folder: str
    is_aliased: bool
    added_files: tuple[str, ...]

    @staticmethod
    def of_this_process(added_files: tuple[str, ...]) -> Environment:
        try:
            folder = os.getcwd()
        except OSError:  # it has been removed
            folder = "/"
        return Environment(tuple(sys.path), folder, is_aliased(), added_files)


class Assignment(NamedTuple):
    environment: Environment
    stage: bytes | None  # None for the same as last time
    stage_id: int
    task_id: int
    partition: int
    attempt: int
    properties: Mapping[str, str]
    holders: Mapping[BlockKey, Sequence[str]]
    peers: Peers | None
    is_loan: bool = False  # to a task on a thread, whose socket follows


class Drop(NamedTuple):
    """The driver no longer needs a cached RDD or a broadcast value. It gets no reply."""

    id: int


class Reply(NamedTuple):
    result: Any
    failure: BaseException | None
    metrics: Counter[Hashable]
    updates: bytes | None
    stored: list[StoredBlock]
    evicted: list[BlockKey]


class Channel:
    """Pickled messages over a Unix socket. A closed other end raises `EOFError` or `OSError`."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(True)  # whatever default timeout the user has set
        self.socket = connection

    def pack(self, message: object) -> bytes:
        return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)

    def send(self, message: object) -> None:
        data = self.pack(message)
        length = _LENGTH.pack(len(data))
        for part in (length + data,) if len(data) < _LARGEST_JOINED else (length, data):
            self.socket.sendall(part)

    def receive(self) -> Any:
        return pickle.loads(self._read(*_LENGTH.unpack(self._read(_LENGTH.size))))

    def send_socket(self, other: socket.socket) -> None:
        socket.send_fds(self.socket, [b"."], [other.fileno()])

    def receive_socket(self) -> socket.socket:
        descriptors = socket.recv_fds(self.socket, 1, 1)[1]
        if not descriptors:
            raise EOFError
        os.set_inheritable(descriptors[0], False)
        return socket.socket(fileno=descriptors[0])

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            count = self.socket.recv_into(rest)
            if not count:
                raise EOFError
            rest = rest[count:]
        return data


@contextlib.contextmanager
def socket_address(folder: str, place: str) -> Iterator[str]:
    """Where a worker listens for its peers. An address is short, so a deep folder is reached by its descriptor."""
    name = os.path.basename(place)
    path = os.path.join(folder, name)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield path if len(os.fsencode(path)) < _LONGEST_SOCKET_PATH else f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


def cached_at(folder: str, place: str, key: BlockKey) -> Iterator[bytes]:
    """The encoded items of a partition in a worker of this machine. It fails as a `Channel` does if they are gone."""
    with socket.socket(socket.AF_UNIX) as connection, socket_address(folder, place) as address:
        peer = Channel(connection)
        connection.connect(address)
        peer.send(key)
        yield from iter(peer.receive, None)
