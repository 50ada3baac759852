"""The one Dask connection between a driver and a worker. The worker serves the application for as long as it lasts."""

from __future__ import annotations

import asyncio
import contextlib
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sparksql.core.channel import Environment
from sparksql.core.remote import OutputTable
from sparksql.core.task import BlockKey

HEARTBEAT_SECONDS = 1.0
_CHUNK_BYTES = 1 << 20  # each is a sign of life, however long the whole takes


class Hello(NamedTuple):
    name: int
    secret: str
    driver: str
    driver_folder: str
    others: Sequence[str]  # hosts that it must be able to reach
    settings: Mapping[str, str]
    variables: Mapping[str, str]


class Ready(NamedTuple):
    place: str
    threads: Mapping[str, int]
    processes: Mapping[str, int]
    memory_limit: int


class Run(NamedTuple):
    """A stage, an input's table and the environment come only if the host does not have them yet."""

    task_id: int
    place: str
    stage_id: int
    partition: int
    attempt: int
    properties: Mapping[str, str]
    holders: Mapping[BlockKey, Sequence[str]]
    shipment: int
    stage: bytes | None
    inputs: Mapping[int, OutputTable | None]
    environment: Environment | None


class Order(NamedTuple):
    """Needs no answer: `kill` a task, `forget` a shipment, `drop` a cache or a broadcast value, or `drop_shuffle`."""

    verb: str
    number: int


class Finished(NamedTuple):
    task_id: int
    reply: bytes
    counts: Sequence[Sequence[float]]  # of the stage's gauges


class ProcessLost(NamedTuple):
    place: str


class Link:
    """Messages arrive in the order of their sending. Make and use it on the connection's event loop."""

    def __init__(self, comm: Any) -> None:
        self._comm = comm
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._writing = asyncio.ensure_future(self._write())
        self.on_chunk: Callable[[], None] = lambda: None

    def send(self, message: object) -> None:
        self._outbox.put_nowait(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    async def drained(self) -> None:
        await self._outbox.join()

    async def receive(self) -> Any:
        """Raises `OSError` once the other end has gone."""
        chunks, is_last = [], False
        while not is_last:
            chunk, is_last = await self._comm.read()
            chunks.append(chunk)
            self.on_chunk()
        return pickle.loads(b"".join(chunks))

    def close(self) -> None:
        self._writing.cancel()
        self._comm.abort()

    async def _write(self) -> None:
        while True:
            data = await self._outbox.get()
            with contextlib.suppress(OSError):  # the reader finds out too
                for start in range(0, len(data), _CHUNK_BYTES):
                    await self._comm.write((data[start : start + _CHUNK_BYTES], start + _CHUNK_BYTES >= len(data)))
            self._outbox.task_done()
