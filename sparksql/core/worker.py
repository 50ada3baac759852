"""The inside of a worker process. It runs one task at a time, and serves its cached partitions to its peers."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import pickle
import resource
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

from sparksql.alias import alias_pyspark
from sparksql.core import accumulators
from sparksql.core.blocks import Block, BlockStore
from sparksql.core.channel import Assignment, Channel, Drop, Environment, Reply, cached_at, socket_address
from sparksql.core.jobs import run_partition
from sparksql.core.memory import MemoryBudget
from sparksql.core.task import BlockKey, BlockMissing, StoredBlock, TaskContext, TaskKilled
from sparksql.errors import PySparkException, error

KILL_SIGNAL = signal.SIGUSR1
# Tasks make millions of tuples and lists and hardly any cycles, so the collector should look rarely.
_GC_THRESHOLDS = (200_000, 20, 20)
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep

this_worker: Worker | None = None


class WorkerTask(TaskContext):
    def __init__(self, worker: Worker, assignment: Assignment) -> None:
        super().__init__(worker.blocks, assignment.stage_id, assignment.partition, assignment.attempt)
        self.worker, self.id = worker, assignment.task_id
        self.properties, self.holders, self.peers = assignment.properties, assignment.holders, assignment.peers
        self.stored: list[StoredBlock] = []
        self.set_aside: dict[tuple[int, int], Block] | None = None  # partitions computed ahead, by RDD and number


class Worker:
    def __init__(self, place: str, folder: str, memory_limit: int) -> None:
        self.place, self.folder = place, folder
        self.blocks = BlockStore(MemoryBudget(memory_limit), folder)
        self.broadcasts: dict[int, Any] = {}
        self.task: WorkerTask | None = None
        self._environment: Environment | None = None
        self._stage_bytes = b""
        self._stage: Any = None

    def serve(self, driver: Channel) -> None:
        signal.signal(KILL_SIGNAL, self._interrupt)
        self._listen()
        driver.send(None)
        while True:
            message = driver.receive()
            if isinstance(message, Drop):
                self.broadcasts.pop(message.id, None)
                self.blocks.remove_group(message.id)
            elif message.is_loan:
                with driver.receive_socket() as borrower:
                    reply = self._attempt(message, borrower)
                driver.send(reply)
            else:
                driver.send(self._attempt(message))

    def fetch(self, place: str, key: BlockKey, task: WorkerTask) -> Iterator[bytes]:
        """The encoded items of a partition that another worker has cached."""
        try:
            yield from task.peers.read_cached(place, key, task) if task.peers else cached_at(self.folder, place, key)
        except (EOFError, OSError):
            raise task.doom(BlockMissing(key)) from None

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        # An extension module cannot be imported again after half an import. The driver repeats its signal.
        is_importing = any("importlib._bootstrap" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
        if self.task is not None and not self.task.killed and not is_importing:
            self.task.killed = True
            raise TaskKilled

    def _attempt(self, assignment: Assignment, borrower: socket.socket | None = None) -> Reply:
        if assignment.stage is not None:
            self._stage_bytes, self._stage = assignment.stage, None
        task, spilled = WorkerTask(self, assignment), self.blocks.spilled_bytes
        result = updates = failure = None
        try:
            try:
                self._take_over(assignment.environment)
                self.task = task
                result = self._run(task) if borrower is None else self._lend(task, borrower)
                task.check_killed()
                updates = accumulators.take_updates()
            finally:
                self.task = None
        except BaseException as raised:
            failure = task.fate or (TaskKilled() if task.killed else _for_driver(raised, task))
            failure.__traceback__ = failure.__context__ = None
            accumulators.take_additions()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError, AttributeError):
                stream.flush()
        if self.blocks.spilled_bytes > spilled:
            task.metrics["spilled_bytes"] = self.blocks.spilled_bytes - spilled
        return Reply(result, failure, task.metrics, updates, task.stored, self.blocks.take_evicted())

    def _run(self, task: WorkerTask) -> Any:
        if self._stage is None:
            self._stage = pickle.loads(self._stage_bytes)
        rdds, shuffle, action = self._stage
        return run_partition(rdds[-1], shuffle, action, task)

    def _lend(self, task: WorkerTask, borrower: socket.socket) -> Any:
        from sparksql.core.lent import serve

        serve(borrower, lambda raised: _for_driver(raised, task, blames_user=True))

    def _take_over(self, environment: Environment) -> None:
        if environment != self._environment:
            sys.path[:] = environment.import_path
            with contextlib.suppress(OSError):
                os.chdir(environment.working_folder)
            importlib.invalidate_caches()
            if environment.is_aliased:
                alias_pyspark()
            self._environment = environment

    def _listen(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        with socket_address(self.folder, self.place) as address:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(address)  # of the worker that this one replaces
            listener.bind(address)
        listener.listen()

        def accept() -> None:
            while True:
                threading.Thread(target=self._send_block, args=(listener.accept()[0],), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()

    def _send_block(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(EOFError, OSError):
            peer = Channel(connection)
            if block := self.blocks.get(peer.receive()):
                for item in block.read():
                    peer.send(block.codec.encode(item))
                peer.send(None)


def _for_driver(raised: BaseException, task: WorkerTask, blames_user: bool = False) -> BaseException:
    """Our own errors go as they are. Any other is told with the user's part of its traceback."""
    report = traceback.TracebackException.from_exception(raised)
    own_frames = [frame for frame in report.stack if not frame.filename.startswith(_OUR_FOLDER)]
    if isinstance(raised, PySparkException) and not own_frames and not blames_user:
        return raised
    report.stack[:] = own_frames or report.stack[-1:]
    text = "".join(report.format()).rstrip()
    return error("PYTHON_EXCEPTION", partition=task.partition, stage=task.stage_id, traceback=text)


def main(descriptor: str, place: str, folder: str, memory_limit: str) -> None:
    global this_worker
    connection = socket.socket(fileno=int(descriptor))
    connection.set_inheritable(False)
    os.register_at_fork(after_in_child=connection.close)
    this_worker = Worker(place, folder, int(memory_limit))
    with contextlib.suppress(ValueError, OSError):  # each block that has spilled holds a file open
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    gc.freeze()
    gc.set_threshold(*_GC_THRESHOLDS)
    sys.setswitchinterval(0.001)
    with contextlib.suppress(EOFError, OSError):
        this_worker.serve(Channel(connection))
    os.killpg(0, signal.SIGKILL)  # the driver is gone, and what tasks have started must go too
