"""Runs tasks on long-lived worker processes. A thread of the driver starts, feeds and replaces each.

Tasks on threads borrow workers of their own, so that they never wait for a task on a worker, nor it for them.
"""

from __future__ import annotations

import contextlib
import linecache
import os
import queue
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol

from sparksql.core.channel import Assignment, Channel, Drop, Environment, Reply
from sparksql.core.remote import Peers
from sparksql.core.task import BlockKey, TaskKilled, WorkerLost
from sparksql.core.worker import KILL_SIGNAL
from sparksql.core.workspace import Workspace
from sparksql.errors import PythonException, error

_TICK_MILLISECONDS = 50
_KILL_GRACE_SECONDS = 1.0  # after which a task that ignores the signal takes its worker with it
_FRAME_WITHOUT_SOURCE = re.compile(r'  File "(.*)", line (\d+), in .*\n(?!    )')
_PROJECT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_START_WORKER = """
import sys
sys.path[:] = sys.argv[5:]
from sparksql.core.worker import main
main(*sys.argv[1:5])
"""


class WorkerListener(Protocol):
    def worker_replied(self, task: Any, reply: Reply) -> None: ...

    def task_failed(self, task: Any, failure: BaseException) -> None: ...

    def worker_lost(self, place: str) -> None: ...

    def time_passed(self) -> None: ...


class Errand(Protocol):
    """What a worker is told of a task."""

    id: int
    place: str
    partition: int
    attempt: int
    holders: Mapping[BlockKey, Sequence[str]]
    peers: Peers | None

    @property
    def stage_id(self) -> int: ...

    @property
    def stage_key(self) -> Hashable: ...

    @property
    def properties(self) -> Mapping[str, str]: ...

    def pickled_stage(self) -> bytes: ...


class Visit:
    """A worker's time with a task that runs on a thread. They talk through `connection`."""

    def __init__(self, worker: _Worker, task: Errand, connection: socket.socket) -> None:
        self._worker, self.task, self.connection = worker, task, connection
        self.ended = threading.Event()
        self.failure: BaseException | None = None
        self.updates: bytes | None = None

    def interrupt(self) -> None:
        if not self.ended.is_set():
            self._worker.kill(self.task)


class ProcessExecutor(Workspace):
    """Its workers share blocks through its folder. On a cluster's host, `prefix` begins the names of their places."""

    def __init__(
        self,
        count: int,
        parent_folder: str,
        memory_limit: int,
        variables: Mapping[str, str],
        listener: WorkerListener,
        prefix: str = "",
    ) -> None:
        super().__init__(parent_folder)
        self.memory_limit, self.variables, self.listener = memory_limit // count, variables, listener
        self._prefix, places = prefix, [f"{prefix}worker-{number}" for number in range(count)]
        self._workers = {place: _Worker(place, self) for place in places}
        self.slots = dict.fromkeys(self._workers, 1)
        self.idle: list[_Worker] = []  # of those that are lent
        self._lending = threading.Lock()

    @property
    def process_ids(self) -> dict[str, int]:
        """Of the workers that have been started, by place."""
        return {place: process.pid for place, worker in self._workers.items() if (process := worker.process)}

    def environment(self) -> Environment:
        return Environment.of_this_process(self.added_files)

    def launch(self, task: Errand) -> None:
        self._workers[task.place].launch(task)

    def lend(self, task: Errand, connection: socket.socket) -> Visit:
        """A task borrows at most one, so there are never more of these workers than threads."""
        with self._lending:
            if self.idle:
                worker = self.idle.pop()
            else:
                place = f"{self._prefix}lent-{len(self._workers) - len(self.slots)}"
                worker = _Worker(place, self)
                self._workers = self._workers | {place: worker}
        visit = Visit(worker, task, connection)
        worker.launch(visit)
        return visit

    def kill(self, task: Errand) -> None:
        self._workers[task.place].kill(task)

    def drop_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        """Workers hold no map outputs: those are in the transport, and go with their dependency."""

    def drop(self, shared_id: int) -> None:
        for worker in self._workers.values():
            if worker.process is not None:
                worker.inbox.put(Drop(shared_id))

    def stop(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        super().stop()


class _Worker:
    """One place for tasks, and the process that fills it at present."""

    def __init__(self, place: str, executor: ProcessExecutor) -> None:
        self._place, self._executor = place, executor
        self.inbox: queue.SimpleQueue[Errand | Visit | Drop | None] = queue.SimpleQueue()
        self.process: subprocess.Popen[bytes] | None = None
        self._channel: Channel
        self._thread: threading.Thread | None = None
        self._last_stage: object = None
        self._unwanted: tuple[int, float] = (-1, 0.0)  # a task's id, and since when
        self._running_id = -1

    def launch(self, task: Errand | Visit) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, name=f"sparksql-{self._place}", daemon=True)
            self._thread.start()
        self.inbox.put(task)

    def kill(self, task: Errand) -> None:
        if self._unwanted[0] != task.id:
            self._unwanted = task.id, time.monotonic()
            if self._running_id == task.id and (process := self.process):
                process.send_signal(KILL_SIGNAL)

    def stop(self) -> None:
        if self._thread is not None:
            self.inbox.put(None)
            self._thread.join()

    def _work(self) -> None:
        while self._handle(self.inbox.get()):
            pass
        self._bury()

    def _handle(self, message: Errand | Visit | Drop | None) -> bool:
        listener = self._executor.listener
        if isinstance(message, Drop):
            if self.process is not None:
                with contextlib.suppress(OSError):  # the next task finds out
                    self._channel.send(message)
        elif isinstance(message, Visit):
            self._host(message)
        elif message is not None:
            try:
                reply = self._run(message)
            except BaseException as failure:
                listener.task_failed(message, failure.with_traceback(None))
            else:
                listener.worker_replied(message, reply)
        return message is not None

    def _host(self, visit: Visit) -> None:
        try:
            with visit.connection:
                reply = self._run(visit.task, visit.connection)
            visit.failure, visit.updates = reply.failure, reply.updates
        except BaseException as failure:
            visit.failure = failure.with_traceback(None)
        self._executor.idle.append(self)
        visit.ended.set()

    def _run(self, task: Errand, borrower: socket.socket | None = None) -> Reply:
        if self.process is not None and self.process.poll() is not None:
            self._bury()
        stage = task.stage_key
        is_known = self.process is not None and stage == self._last_stage
        assignment = Assignment(
            self._executor.environment(),
            None if is_known or borrower else task.pickled_stage(),
            *(task.stage_id, task.id, task.partition, task.attempt, dict(task.properties), task.holders),
            task.peers,
            is_loan=borrower is not None,
        )
        try:
            if self.process is None:
                self._start(task)
            if self._unwanted[0] == task.id:
                raise TaskKilled
            self._last_stage, self._running_id = stage, task.id
            self._channel.send(assignment)
            if borrower is not None:
                self._channel.send_socket(borrower)
                borrower.close()
            reply = self._receive(task)
            return reply._replace(failure=reply.failure and with_source_lines(reply.failure))
        except (EOFError, ConnectionError):
            ending = self._bury()
            if self._unwanted[0] == task.id:
                raise TaskKilled from None
            lost = error("WORKER_LOST", raises=WorkerLost, partition=task.partition, stage=task.stage_id, ending=ending)
            raise lost from None

    def _receive(self, task: Errand) -> Reply:
        assert self.process is not None
        waiting = select.poll()
        waiting.register(self._channel.socket, select.POLLIN)
        while not waiting.poll(_TICK_MILLISECONDS):
            unwanted, since = self._unwanted
            if unwanted != task.id:
                self._executor.listener.time_passed()
            elif time.monotonic() - since >= _KILL_GRACE_SECONDS:
                raise EOFError
            elif self._running_id == task.id:
                self.process.send_signal(KILL_SIGNAL)  # again, since the first may have come before the task
        return self._channel.receive()

    def _start(self, task: Errand) -> None:
        executor = self._executor
        # All workers must hash text alike. Each has one core, so numerical libraries should not start more threads.
        variables = {"OMP_NUM_THREADS": "1", **os.environ, "PYTHONHASHSEED": "0", **executor.variables}
        ours, theirs = socket.socketpair()
        self._channel, self._running_id = Channel(ours), -1
        with theirs:
            theirs.setblocking(True)
            arguments = [theirs.fileno(), self._place, executor.folder, executor.memory_limit]
            arguments += [*filter(None, sys.path), _PROJECT]
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START_WORKER, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                env=variables,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the driver alone
            )
        executor.janitor.tell(True, self.process.pid)
        self._receive(task)  # it says when it is ready for signals

    def _bury(self) -> str:
        """Ends the process and all that it has started. Tells how it ended."""
        process, self.process = self.process, None
        if process is None:
            return ""
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        self._channel.socket.close()
        self._executor.janitor.tell(False, process.pid)
        self._executor.listener.worker_lost(self._place)
        return f"exited with status {status}" if status >= 0 else f"got the signal '{signal.strsignal(-status)}'"


def with_source_lines(failure: BaseException) -> BaseException:
    """Only the driver has the text of a notebook's cells, so a worker's traceback lacks those lines."""
    values = failure.getMessageParameters() if isinstance(failure, PythonException) else None
    if not values:
        return failure

    def completed(frame: re.Match[str]) -> str:
        source = linecache.getline(frame[1], int(frame[2])).strip()
        return f"{frame[0]}    {source}\n" if source else frame[0]

    text = _FRAME_WITHOUT_SOURCE.sub(completed, values["traceback"])
    return error("PYTHON_EXCEPTION", partition=values["partition"], stage=values["stage"], traceback=text)
