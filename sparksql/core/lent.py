"""A worker's end of a loan: it answers the requests of one task, until that hangs up."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import Any

from sparksql.core.lending import Advance, Answer, Call, LoanChannel, Pull, received
from sparksql.core.task import TaskKilled


class _HungUp(BaseException):
    """Unwinds the streams that were waiting for input when their task ended."""


class _Stream:
    """The user's code may read its input on a thread of its own, which must be silent while others have the word."""

    def __init__(self, function: Callable[[Iterator[Any]], Iterable[Any]], pull: Callable[[], list[Any]]) -> None:
        self._function, self._pull = function, pull
        self._turn = threading.Condition()
        self._is_advancing = self._has_no_more = False
        self._results = self._run()

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        with self._turn:
            self._turn.wait_for(lambda: self._is_advancing or self._has_no_more)
            if not self._has_no_more and (items := self._pull()):
                return items[0]
            self._has_no_more = True
        raise StopIteration

    def _run(self) -> Generator[Any, None, None]:
        yield from self._function(self)

    def advance(self) -> list[Any]:
        with self._turn:
            self._is_advancing = True
            self._turn.notify_all()
        try:
            return list(islice(self._results, 1))
        finally:
            with self._turn:
                self._is_advancing = False

    def close(self) -> None:
        with self._turn:
            self._has_no_more = True
            self._turn.notify_all()
        self._results.close()


class _Server:
    def __init__(self, connection: socket.socket, describe: Callable[[BaseException], BaseException]) -> None:
        self._channel, self._describe = LoanChannel(connection), describe
        self.streams: dict[int, _Stream] = {}

    def next_input(self) -> list[Any]:
        """Performs requests until an answer comes."""
        while True:
            try:
                message = self._channel.receive()
            except (EOFError, ConnectionError):
                raise _HungUp from None
            if isinstance(message, Answer):
                return message.items
            self._send(self._perform(message))

    def _send(self, message: object) -> None:
        try:
            self._channel.send(message)
        except ConnectionError:
            raise _HungUp from None

    def _pull(self) -> list[Any]:
        self._send(Pull())
        return self.next_input()

    def _perform(self, request: Call | Advance) -> Answer:
        try:
            if isinstance(request, Call):
                return Answer([request.function(*request.args)])
            if request.function is not None:
                self.streams[request.stream] = _Stream(request.function, self._pull)
            return Answer(self.streams[request.stream].advance())
        except (_HungUp, TaskKilled):
            raise
        except BaseException as raised:
            return Answer([], self._describe(raised))


def serve(connection: socket.socket, describe: Callable[[BaseException], BaseException]) -> None:
    """`describe` makes the driver's error of whatever the user's code raises."""
    server = _Server(connection, describe)
    try:
        server.next_input()
    except _HungUp:
        pass
    finally:
        received.clear()
        for stream in server.streams.values():
            stream.close()
