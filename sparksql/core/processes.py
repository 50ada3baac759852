"""Runs tasks on long-lived worker processes. A thread of the driver starts, feeds and replaces each.

Tasks on threads borrow workers of their own, so that they never wait for a task on a worker, nor it for them.
"""

from __future__ import annotations

import contextlib
import json
import linecache
import os
import queue
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Protocol

from sparksql.alias import is_aliased
from sparksql.core.channel import Assignment, Channel, Drop, Environment, Reply
from sparksql.core.jobs import Task, TaskListener
from sparksql.core.shipping import pickle_stage
from sparksql.core.task import TaskKilled, WorkerLost
from sparksql.core.transport import FolderTransport, Transport
from sparksql.core.worker import KILL_SIGNAL
from sparksql.errors import PythonException, error

_TICK_MILLISECONDS = 50
_KILL_GRACE_SECONDS = 1.0  # after which a task that ignores the signal takes its worker with it
_FRAME_WITHOUT_SOURCE = re.compile(r'  File "(.*)", line (\d+), in .*\n(?!    )')
_HERE = os.path.dirname(os.path.abspath(__file__))
_PROJECT = os.path.dirname(os.path.dirname(_HERE))
_START_WORKER = """
import sys
sys.path[:] = sys.argv[5:]
from sparksql.core.worker import main
main(*sys.argv[1:5])
"""


class WorkerListener(TaskListener, Protocol):
    def worker_replied(self, task: Task, reply: Reply) -> None: ...

    def worker_lost(self, place: str) -> None: ...

    def time_passed(self) -> None: ...


class _Janitor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watched: set[int | str] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def tell(self, is_watched: bool, thing: int | str) -> None:
        with self._lock:
            (self._watched.add if is_watched else self._watched.discard)(thing)
            if self._process is not None and self._process.poll() is None:
                self._write([(is_watched, thing)])
                return
            command = [sys.executable, "-I", "-S", os.path.join(_HERE, "janitor.py"), str(os.getpid())]
            self._process = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
            )
            self._write([(True, each) for each in self._watched])

    def stop(self) -> None:
        with self._lock:
            if self._process is not None:
                self._write([(False, None)])
                self._process.communicate()
                self._process = None

    def _write(self, lines: list[tuple[bool, int | str | None]]) -> None:
        assert self._process is not None and self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write("".join(json.dumps(line) + "\n" for line in lines).encode())


class Visit:
    """A worker's time with a task that runs on a thread. They talk through `connection`."""

    def __init__(self, worker: _Worker, task: Task, connection: socket.socket) -> None:
        self._worker, self.task, self.connection = worker, task, connection
        self.ended = threading.Event()
        self.failure: BaseException | None = None
        self.updates: bytes | None = None

    def interrupt(self) -> None:
        if not self.ended.is_set():
            self._worker.kill(self.task)


class ProcessExecutor:
    """It owns a private folder, with the blocks that its workers share."""

    def __init__(
        self, count: int, parent_folder: str, memory_limit: int, variables: Mapping[str, str], listener: WorkerListener
    ) -> None:
        try:
            self.folder = os.path.abspath(tempfile.mkdtemp(prefix="sparksql-", dir=parent_folder))
        except OSError as failure:
            raise error("LOCAL_DIR_NOT_USABLE", path=parent_folder, cause=failure.strerror) from None
        self.janitor = _Janitor()
        self.janitor.tell(True, self.folder)
        self.transport: Transport = FolderTransport(self.folder)
        self.memory_limit, self.variables, self.listener = memory_limit // count, variables, listener
        self.added_files = 0
        self._workers = {f"worker-{number}": _Worker(f"worker-{number}", self) for number in range(count)}
        self.slots = dict.fromkeys(self._workers, 1)
        self.idle: list[_Worker] = []  # of those that are lent
        self._lending = threading.Lock()

    @property
    def process_ids(self) -> dict[str, int]:
        """Of the workers that have been started, by place."""
        return {place: process.pid for place, worker in self._workers.items() if (process := worker.process)}

    def launch(self, task: Task) -> None:
        self._workers[task.place].launch(task)

    def lend(self, task: Task, connection: socket.socket) -> Visit:
        """A task borrows at most one, so there are never more of these workers than threads."""
        with self._lending:
            if self.idle:
                worker = self.idle.pop()
            else:
                place = f"lent-{len(self._workers) - len(self.slots)}"
                worker = _Worker(place, self)
                self._workers = self._workers | {place: worker}
        visit = Visit(worker, task, connection)
        worker.launch(visit)
        return visit

    def kill(self, task: Task) -> None:
        self._workers[task.place].kill(task)

    def drop_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        """Workers hold no map outputs: those are in the transport, and go with their dependency."""

    def drop(self, shared_id: int) -> None:
        """Frees a cached RDD or a broadcast value in every worker. The garbage collector may call it."""
        for worker in self._workers.values():
            if worker.process is not None:
                worker.inbox.put(Drop(shared_id))

    @contextlib.contextmanager
    def removed_if_killed(self, folder: str) -> Iterator[None]:
        self.janitor.tell(True, folder)
        try:
            yield
        finally:
            self.janitor.tell(False, folder)

    def stop(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        self.janitor.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class _Worker:
    """One place for tasks, and the process that fills it at present."""

    def __init__(self, place: str, executor: ProcessExecutor) -> None:
        self._place, self._executor = place, executor
        self.inbox: queue.SimpleQueue[Task | Visit | Drop | None] = queue.SimpleQueue()
        self.process: subprocess.Popen[bytes] | None = None
        self._channel: Channel
        self._thread: threading.Thread | None = None
        self._last_stage: object = None
        self._unwanted: tuple[int, float] = (-1, 0.0)  # a task's id, and since when
        self._running_id = -1

    def launch(self, task: Task | Visit) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, name=f"sparksql-{self._place}", daemon=True)
            self._thread.start()
        self.inbox.put(task)

    def kill(self, task: Task) -> None:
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

    def _handle(self, message: Task | Visit | Drop | None) -> bool:
        listener = self._executor.listener
        if isinstance(message, Drop) and self.process is not None:
            with contextlib.suppress(OSError):  # the next task finds out
                self._channel.send(message)
        elif isinstance(message, Task):
            try:
                reply = self._run(message)
            except BaseException as failure:
                listener.task_failed(message, failure.with_traceback(None))
            else:
                listener.worker_replied(message, reply)
        elif isinstance(message, Visit):
            self._host(message)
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

    def _run(self, task: Task, borrower: socket.socket | None = None) -> Reply:
        if self.process is not None and self.process.poll() is not None:
            self._bury()
        # Lost and newly cached partitions change which part of the lineage a task needs.
        stage = task.stage.id, [(rdd.id, rdd.cache_id) for rdd in task.rdds]
        is_known = self.process is not None and stage == self._last_stage
        assignment = Assignment(
            Environment(tuple(sys.path), _working_folder(), is_aliased(), self._executor.added_files),
            None if is_known or borrower else pickle_stage(task),
            *(task.stage.id, task.id, task.partition, task.attempt, dict(task.job.properties), task.holders),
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
            lost = error("WORKER_LOST", raises=WorkerLost, partition=task.partition, stage=task.stage.id, ending=ending)
            raise lost from None

    def _receive(self, task: Task) -> Reply:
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

    def _start(self, task: Task) -> None:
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


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been removed
        return "/"
