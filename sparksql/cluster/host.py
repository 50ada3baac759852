"""One application's part of a Dask worker: its blocks, its Flight server and its worker processes.

Tasks on batches run on the worker's own threads, in turn with Dask's tasks. The user's Python runs in child processes,
as it does on one machine.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import importlib
import os
import sys
import tarfile
import tempfile
import threading
import traceback
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from distributed.comm.addressing import get_address_host

from sparksql.alias import alias_pyspark
from sparksql.cluster.access import Access, place_at
from sparksql.cluster.flight import BlockServer, Unreachable, ping
from sparksql.cluster.link import HEARTBEAT_SECONDS, Finished, Hello, Link, ProcessLost, Ready, Run
from sparksql.cluster.peers import ClusterPeers
from sparksql.cluster.shelf import Shelf
from sparksql.cluster.shipping import Circumstances, unpickle_stage
from sparksql.core.blocks import BlockStore
from sparksql.core.channel import Environment, Reply
from sparksql.core.jobs import run_partition
from sparksql.core.memory import MemoryBudget
from sparksql.core.pickling import dumps
from sparksql.core.processes import ProcessExecutor
from sparksql.core.remote import Gauge, OutputTable, Peers
from sparksql.core.task import StoredBlock, TaskContext, TaskKilled
from sparksql.core.threads import Running
from sparksql.core.workspace import ADDED_FILES
from sparksql.errors import PySparkException, internal_error
from sparksql.settings import Settings, core

_MEMORY_SHARE = 0.5  # of a worker's limit. Dask pauses a worker at 0.8, and ends it at 0.95


class _Shipment:
    """A stage, unpickled once for all of its tasks here, which therefore share its hash tables."""

    def __init__(self, data: bytes) -> None:
        self.data, self.lock = data, threading.Lock()
        self.opened: tuple[Any, list[Gauge], Circumstances] | None = None


class _HostTask(TaskContext):
    """Also the `Errand` of a worker process, whether that runs the task or is lent to it."""

    def __init__(self, run: Run, shipment: _Shipment, peers: ClusterPeers, blocks: BlockStore) -> None:
        super().__init__(blocks, run.stage_id, run.partition, run.attempt)
        self.id, self.place, self.properties, self.holders = run.task_id, run.place, run.properties, run.holders
        self.stage_key, self.shipment = run.shipment, shipment
        self.peers: Peers | None = peers
        self.stored: list[StoredBlock] = []
        self.updates: bytes | None = None
        self.waiting: Future[None] | None = None  # for one of the worker's threads

    def pickled_stage(self) -> bytes:
        return self.shipment.data

    def run(self, context: TaskContext) -> Any:
        assert self.shipment.opened is not None
        rdds, shuffle, action = self.shipment.opened[0]
        return run_partition(rdds[-1], shuffle, action, context)


class _Processes(ProcessExecutor):
    drivers: Environment
    driver_folder: str

    def environment(self) -> Environment:
        """Added files come first. The driver's other paths come last, for a file system that it shares."""
        added = [path for path in self.drivers.import_path if path.startswith(self.driver_folder)]
        moved = [self.folder + path.removeprefix(self.driver_folder) for path in added]
        shared = [path for path in self.drivers.import_path if path not in added]
        return self.drivers._replace(import_path=tuple(dict.fromkeys([*moved, *sys.path, *shared])))


class Host:
    def __init__(self, worker: Any, hello: Hello, link: Link, loop: asyncio.AbstractEventLoop) -> None:
        self._worker, self._driver, self._link, self._loop = worker, hello.driver, link, loop
        self._access = Access(hello.secret, worker.security if worker.address.startswith("tls") else None, "worker")
        for place in (hello.driver, *hello.others):
            try:
                ping(place, self._access)
            except Unreachable as failure:
                raise OSError(f"it cannot fetch blocks from {place} ({failure})") from None
        settings, threads = Settings(hello.settings), worker.state.nthreads
        limit = settings[core.MEMORY_LIMIT]
        if worker.memory_manager.memory_limit and not settings.is_set(core.MEMORY_LIMIT):
            limit = int(worker.memory_manager.memory_limit * _MEMORY_SHARE)
        folder = settings[core.LOCAL_DIR] if settings.is_set(core.LOCAL_DIR) else worker.local_directory
        is_in_process = worker.address.startswith("inproc")
        contact, listening = (
            "127.0.0.1" if is_in_process else get_address_host(address)
            for address in (worker.address, worker.listen_address)
        )
        self._server = BlockServer(listening, self._access, lambda want: self._shelf.pieces(want))
        self.place = place_at(hello.name, contact, self._server.port)
        try:
            self.workers = _Processes(threads, folder, limit, hello.variables, self, f"{self.place}/")
        except BaseException:
            self._server.stop()
            raise
        self.workers.driver_folder = hello.driver_folder
        self._shelf = Shelf(self.workers.folder, BlockStore(MemoryBudget(limit), self.workers.folder))
        self.ready = Ready(self.place, {self.place: threads}, self.workers.slots, limit)
        self._shipments: dict[int, _Shipment] = {}
        self._tables: dict[int, OutputTable] = {}
        self._tasks: dict[int, _HostTask] = {}
        self._has_files: set[str] = set()
        self._fetching_files = threading.Lock()

    def run(self, run: Run) -> None:
        if run.environment is not None:
            self.workers.drivers = run.environment
        if run.stage is not None:
            self._shipments[run.shipment] = _Shipment(run.stage)
        self._tables |= {shuffle: table for shuffle, table in run.inputs.items() if table is not None}
        inputs = {shuffle: self._tables[shuffle] for shuffle in run.inputs}
        peers = ClusterPeers(run.place, run.task_id, inputs, self._driver, self._access, self.workers.folder)
        task = self._tasks[run.task_id] = _HostTask(run, self._shipments[run.shipment], peers, self._shelf.blocks)
        if run.place != self.place and self._has_files.issuperset(self.workers.drivers.added_files):
            self.workers.launch(task)
        else:
            task.waiting = self._worker.executor.submit(contextvars.Context().run, self._attempt, task)

    def kill(self, task_id: int) -> None:
        if task := self._tasks.get(task_id):
            task.killed = True
            if task.waiting is not None and task.waiting.cancel():
                self.task_failed(task, TaskKilled())
            elif task.place != self.place:
                self.workers.kill(task)

    def forget(self, shipment: int) -> None:
        del self._shipments[shipment]

    def drop(self, shared_id: int) -> None:
        self._shelf.blocks.remove_group(shared_id)
        self._shelf.drop_files(f"broadcast-{shared_id}")
        self.workers.drop(shared_id)

    def drop_shuffle(self, shuffle_id: int) -> None:
        self._tables.pop(shuffle_id, None)
        self._shelf.drop_shuffle(shuffle_id)

    def stop(self) -> None:
        for task_id in list(self._tasks):
            self.kill(task_id)
        self._shipments.clear()
        self._shelf.blocks.clear()
        self.workers.stop()
        self._server.stop()

    def _attempt(self, task: _HostTask) -> None:
        result, failure, counts, spilled = None, None, [], task.blocks.spilled_bytes
        try:
            self._fetch_added_files(task)
            if task.place != self.place:
                self.workers.launch(task)
                return
            _, gauges, circumstances = self._open(task.shipment)
            task.check_killed()
            result = circumstances.around(Running(task, task, self).run)
            with task.shipment.lock:
                counts = [gauge.take() for gauge in gauges]
        except BaseException as raised:
            failure = task.fate or raised
            if not isinstance(failure, PySparkException | TaskKilled):
                failure.add_note("".join(traceback.format_exception(raised)))
            failure.__traceback__ = failure.__context__ = None
        if task.blocks.spilled_bytes > spilled:
            task.metrics["spilled_bytes"] = task.blocks.spilled_bytes - spilled
        self.worker_replied(task, Reply(result, failure, task.metrics, task.updates, task.stored, []), counts)

    def _open(self, shipment: _Shipment) -> tuple[Any, list[Gauge], Circumstances]:
        with shipment.lock:
            if shipment.opened is None:
                try:
                    shipment.opened = unpickle_stage(shipment.data)
                except ImportError:  # a type of the user's own. Otherwise the worker's imports are left alone
                    environment = self.workers.environment()
                    sys.path += [path for path in environment.import_path if path not in sys.path]
                    if environment.is_aliased:
                        alias_pyspark()
                    importlib.invalidate_caches()
                    shipment.opened = unpickle_stage(shipment.data)
            return shipment.opened

    def _fetch_added_files(self, task: _HostTask) -> None:
        assert isinstance(task.peers, ClusterPeers)
        with self._fetching_files:
            for name in set(self.workers.drivers.added_files) - self._has_files:
                with tempfile.TemporaryFile(dir=self.workers.folder) as file:
                    file.writelines(task.peers.from_driver(("added", name), task))
                    file.seek(0)
                    with tarfile.open(fileobj=file) as archive:
                        archive.extractall(os.path.join(self.workers.folder, ADDED_FILES), filter="data")
                self._has_files.add(name)

    def worker_replied(self, task: _HostTask, reply: Reply, counts: Sequence[Sequence[float]] = ()) -> None:
        try:
            data = dumps(reply)
        except Exception as failure:
            cause = f"a task's outcome cannot be pickled ({failure}): {reply.failure!r}"
            data = dumps(reply._replace(result=None, failure=internal_error(cause)))
        self._tasks.pop(task.id, None)
        self._send(Finished(task.id, data, counts))

    def task_failed(self, task: _HostTask, failure: BaseException) -> None:
        self.worker_replied(task, Reply(None, failure, Counter(), None, [], []))

    def worker_lost(self, place: str) -> None:
        self._send(ProcessLost(place))

    def time_passed(self) -> None:
        """The driver has a clock of its own."""

    def _send(self, message: object) -> None:
        with contextlib.suppress(RuntimeError):  # the worker has closed
            self._loop.call_soon_threadsafe(self._link.send, message)


async def serve(worker: Any, comm: Any) -> None:
    """Dask's handler of a driver's connection."""
    link, host = Link(comm), None
    beating = asyncio.ensure_future(_beat(link))
    try:
        hello = await link.receive()
        try:
            host = await asyncio.to_thread(Host, worker, hello, link, asyncio.get_running_loop())
        except Exception as failure:
            link.send(str(failure))
            await link.receive()  # until the driver has read that, and hangs up
            return
        link.send(host.ready)
        while True:
            _obey(host, await link.receive())
    except OSError:
        pass
    finally:
        beating.cancel()
        link.close()
        if host is not None:
            threading.Thread(target=host.stop, name="sparksql-stop").start()


def _obey(host: Host, message: Any) -> None:
    if isinstance(message, Run):
        host.run(message)
    else:
        getattr(host, message.verb)(message.number)


async def _beat(link: Link) -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        link.send(None)
