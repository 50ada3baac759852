"""How a task on a thread runs the user's Python: `call` and `stream`.

The task borrows one worker process for as long as it lasts, and the two talk in turns. While a stream waits for its
input the worker serves further requests, so any number of calls and streams share that one process, and nobody ever
waits for another. Anywhere else, as in a worker process, the function simply runs on the spot.
"""

from __future__ import annotations

import io
import itertools
import pickle
import select
import socket
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from sparksql.core.channel import Channel
from sparksql.core.codecs import reduce_batch
from sparksql.core.pickling import Pickler
from sparksql.core.task import TaskKilled
from sparksql.core.threads import RUNNING, Running
from sparksql.errors import internal_error

T = TypeVar("T")
U = TypeVar("U")

_TICK_MILLISECONDS = 50

received: dict[int, Shipped] = {}  # in a worker, during a loan


class Shipped:
    """The user's pickled code. It travels once per task, and each task has its own copy of what the code holds."""

    def __init__(self, data: bytes, needed: object = None) -> None:
        self.data, self._needed = data, needed  # the broadcasts that it reads must live as long
        self._loaded: list[Any] = []

    def load(self) -> Any:
        if not self._loaded:
            self._loaded.append(pickle.loads(self.data))
        return self._loaded[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Shipped, (self.data,)


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]


class Advance(NamedTuple):
    """Asks a stream for its next item. The first request brings its function."""

    stream: int
    function: Callable[[Iterator[Any]], Iterable[Any]] | None


class Pull(NamedTuple):
    """The stream that is advancing asks for its next input."""


class Answer(NamedTuple):
    items: list[Any]  # one, or none at the end of a stream
    failure: BaseException | None = None


def _received(number: int, data: bytes | None) -> Shipped:
    if data is not None:
        received[number] = Shipped(data)
    return received[number]


class _MessagePickler(Pickler):
    sent: dict[Shipped, int]

    def reducer_override(self, value: Any) -> Any:
        if type(value) is pa.RecordBatch:
            return reduce_batch(value)
        if type(value) is Shipped:
            is_known = value in self.sent
            return _received, (self.sent.setdefault(value, len(self.sent)), None if is_known else value.data)
        return super().reducer_override(value)


class LoanChannel(Channel):
    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection)
        self._sent: dict[Shipped, int] = {}

    def pack(self, message: object) -> bytes:
        file = io.BytesIO()
        pickler = _MessagePickler(file, pickle.HIGHEST_PROTOCOL)
        pickler.sent = self._sent
        pickler.dump(message)
        return file.getvalue()


class Loan:
    """The borrowing task's end."""

    def __init__(self, running: Running) -> None:
        ours, theirs = socket.socketpair()
        self._channel, self._context = LoanChannel(ours), running.context
        self._visit = running.host.workers.lend(running.task, theirs)
        self._waiting = select.poll()
        self._waiting.register(ours, select.POLLIN)
        self._new_stream = itertools.count().__next__

    def call(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        return self._exchange(Call(function, args)).items[0]

    def stream(self, function: Callable[[Iterator[T]], Iterable[U]], items: Iterator[T]) -> Iterator[U]:
        request = Advance(self._new_stream(), function)
        while True:
            message = self._exchange(request)
            while isinstance(message, Pull):
                message = self._exchange(Answer(list(itertools.islice(items, 1))))
            if not message.items:
                return
            yield message.items.pop()
            request = Advance(request.stream, None)

    def _exchange(self, request: object) -> Any:
        self._context.check_killed()
        try:
            self._channel.send(request)
            while not self._waiting.poll(_TICK_MILLISECONDS):
                if self._context.killed:
                    raise TaskKilled
            message = self._channel.receive()
        except (EOFError, ConnectionError):
            self.finish()
            raise internal_error("a worker left a task without a reason") from None
        if isinstance(message, Answer) and message.failure is not None:
            from sparksql.core.processes import with_source_lines

            raise with_source_lines(message.failure)
        return message

    def finish(self) -> bytes | None:
        """Gives the worker back. Tells what the user's code has added to accumulators."""
        self._channel.socket.close()
        while not self._visit.ended.wait(_TICK_MILLISECONDS / 1000):
            if self._context.killed:
                self._visit.interrupt()
        if self._visit.failure is not None:
            raise self._visit.failure
        return self._visit.updates

    def abandon(self) -> None:
        self._channel.socket.close()
        self._visit.interrupt()
        self._visit.ended.wait()


def _loan() -> Loan | None:
    running = RUNNING.get(None)
    if running is not None and running.loan is None:
        running.loan = Loan(running)
    return None if running is None else running.loan


def call(function: Callable[..., T], *args: Any) -> T:
    """`function(*args)`. Both travel with each call, so the user's own code should be inside a `Shipped`."""
    loan = _loan()
    return function(*args) if loan is None else loan.call(function, args)


def stream(function: Callable[[Iterator[T]], Iterable[U]], items: Iterable[T] = ()) -> Iterator[U]:
    """`function(items)`. Items travel one at a time, in both directions, and only when they are asked for."""
    loan = _loan()
    yield from function(iter(items)) if loan is None else loan.stream(function, iter(items))
