"""The driver's end of a cluster: it hands the scheduler's tasks to hosts, and their outcomes back."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import math
import pickle
import secrets
import threading
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, NamedTuple, TypeVar

from sparksql.cluster.access import Access, place_at
from sparksql.cluster.dask_cluster import DaskCluster
from sparksql.cluster.flight import BlockServer
from sparksql.cluster.kept import ClusterCachedRDD, DriverFolder
from sparksql.cluster.link import Finished, Hello, Order, ProcessLost, Run
from sparksql.cluster.members import Member, Members
from sparksql.cluster.peers import ClusterPeers, unreachable_host
from sparksql.cluster.pieces import ANYTHING
from sparksql.cluster.shelf import Shelf
from sparksql.cluster.shipping import pickle_for_hosts
from sparksql.core.channel import Environment, Reply
from sparksql.core.codecs import Codec
from sparksql.core.jobs import DRIVER, Task
from sparksql.core.processes import Errand, ProcessExecutor, with_source_lines
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import Gauge, host_of
from sparksql.core.runtime import Runtime
from sparksql.core.shuffle import ShuffledRDD
from sparksql.core.task import WorkerLost
from sparksql.core.transport import Handover
from sparksql.errors import error, internal_error
from sparksql.settings import cluster, core

T = TypeVar("T")


class _Shipment(NamedTuple):
    """A stage, pickled once for all hosts."""

    number: int
    data: bytes
    gauges: list[Gauge]
    first: Task


class ClusterExecutor(ProcessExecutor):
    """Other threads only post to its event loop, which owns the hosts' records.

    The worker processes of this machine are only lent, to the tasks that stay in the driver.
    """

    def __init__(self, runtime: Runtime) -> None:
        settings = runtime.settings
        super().__init__(
            runtime.parallelism, settings[core.LOCAL_DIR], runtime.memory.limit, runtime.worker_variables, runtime
        )
        self._runtime, self.workspace = runtime, self
        self.transport, self.broadcasts = DriverFolder(self.folder), DriverFolder(self.folder, keeps_copies=True)
        self.broadcast_limit = 0
        self._shelf = Shelf(self.folder, runtime.blocks)
        self._shipments: dict[Hashable, _Shipment] = {}
        self._new_shipment = itertools.count().__next__
        self._had_a_worker = time.monotonic()
        self._loop = asyncio.new_event_loop()
        self._ending = contextlib.ExitStack()
        self._ending.callback(super().stop)
        try:
            self._start()
        except BaseException:
            self.stop()
            raise

    def _start(self) -> None:
        settings, ending = self._runtime.settings, self._ending
        self._dask = DaskCluster(settings)
        ending.callback(self._dask.close)
        thread = threading.Thread(target=self._loop.run_forever, name="sparksql-cluster", daemon=True)
        thread.start()
        for step in (self._loop.close, thread.join, lambda: self._wait_for(self._wind_down(), self._loop.stop)):
            ending.callback(step)
        self._wait_for(self._dask.workers())

        uses_tls = self._dask.address.startswith("tls")
        self._access = Access(secrets.token_hex(32), self._dask.security if uses_tls else None, "client")
        host = settings[cluster.DRIVER_HOST] or self._dask.own_host
        try:
            server = BlockServer(settings[cluster.BIND_ADDRESS] or host, self._access, self._shelf.pieces)
        except Exception:
            raise self._dask.unreachable(f"the driver cannot listen at {host}; set {cluster.DRIVER_HOST.key}") from None
        ending.callback(server.stop)
        self._place = place_at(DRIVER, host, server.port)

        sizes = {
            each.key: settings.texts[each.key] for each in (core.MEMORY_LIMIT, core.LOCAL_DIR) if settings.is_set(each)
        }
        hello = Hello(0, self._access.secret, self._place, self.folder, (), sizes, self._runtime.worker_variables)
        self._members = Members(self._dask, self._access, hello, self)
        ending.callback(self._post, self._members.stop)
        is_queued = self._dask.jobs is not None and not settings.is_set(cluster.WORKER_WAIT)
        self._patience = settings[cluster.WORKER_WAIT]
        if not self._wait_for(self._members.start(math.inf if is_queued else self._patience)):
            raise self._no_workers()

    def stop(self) -> None:
        self._ending.close()

    async def _wind_down(self) -> None:
        self._dask.hang_up()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for running in others:
            running.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    def _wait_for(self, work: Coroutine[Any, Any, T], afterwards: Callable[[], None] | None = None) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        finally:
            if afterwards is not None:
                self._post(afterwards)

    def _post(self, function: Callable[..., object], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # it has stopped, and the hosts have dropped everything
            self._loop.call_soon_threadsafe(function, *arguments)

    def _no_workers(self) -> Exception:
        key, seconds = cluster.WORKER_WAIT.key, f"{self._patience:g}"
        return error("CLUSTER_HAS_NO_WORKERS", master=self._dask.master, seconds=seconds, setting=key)

    def peers_in_driver(self, task: Task) -> ClusterPeers:
        return ClusterPeers(self._place, task.id, task.inputs, self._place, self._access, self.folder)

    def fetched(self, rdd: BaseRDD[Any]) -> BaseRDD[Any]:
        return ShuffledRDD("ToDriver", Handover(rdd, ANYTHING, self.transport))

    def cached(self, parent: BaseRDD[Any], codec: Codec) -> ClusterCachedRDD:
        return ClusterCachedRDD(parent, codec, self._runtime.locations, self.drop)

    def task_failed(self, task: Task, failure: BaseException) -> None:
        if holder := unreachable_host(failure):
            self._post(self._members.accuse, task.place, holder)

    def launch(self, task: Errand) -> None:
        self._post(self._assign, task)

    def kill(self, task: Errand) -> None:
        self._post(self._order, Order("kill", task.id), host_of(task.place))

    def drop(self, shared_id: int) -> None:
        super().drop(shared_id)
        self._post(self._order, Order("drop", shared_id))

    def drop_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        self._post(self._order, Order("drop_shuffle", shuffle_id))

    def _order(self, order: Order, host: str | None = None) -> None:
        for member in self._members.by_place.values():
            if host in (None, member.place):
                member.link.send(order)
                if order.verb == "drop_shuffle":
                    member.tables.pop(order.number, None)

    def _assign(self, task: Task) -> None:
        member = self._members.by_place.get(host_of(task.place))
        try:
            if member is None:
                raise _lost(host_of(task.place), "it had just left")
            shipment = self._shipment_of(task)
        except Exception as failure:
            self._runtime.task_failed(task, failure.with_traceback(None))
            return
        environment = Environment.of_this_process(self.added_files)
        inputs = {
            shuffle: None if member.tables.get(shuffle) is table else table for shuffle, table in task.inputs.items()
        }
        member.link.send(
            Run(
                *(
                    task.id,
                    task.place,
                    task.stage_id,
                    task.partition,
                    task.attempt,
                    dict(task.properties),
                    task.holders,
                ),
                shipment.number,
                None if shipment.number in member.shipments else shipment.data,
                inputs,
                None if environment == member.environment else environment,
            )
        )
        member.tasks[task.id], member.environment = (task, shipment), environment
        member.shipments.add(shipment.number)
        member.tables |= task.inputs

    def _shipment_of(self, task: Task) -> _Shipment:
        if (shipment := self._shipments.get(key := task.stage_key)) is None:
            self._forget_finished_stages()
            data, gauges = (
                (task.pickled_stage(), []) if task.stage.rdd.on_workers else pickle_for_hosts(task, self._shelf)
            )
            shipment = self._shipments[key] = _Shipment(self._new_shipment(), data, gauges, task)
        return shipment

    def _forget_finished_stages(self) -> None:
        for key, shipment in list(self._shipments.items()):
            if not shipment.first.stage.started or shipment.first.job.finished.is_set():
                del self._shipments[key]
                for member in self._members.by_place.values():
                    if shipment.number in member.shipments:
                        member.shipments.remove(shipment.number)
                        member.link.send(Order("forget", shipment.number))

    def told(self, member: Member, message: Finished | ProcessLost) -> None:
        if isinstance(message, ProcessLost):
            self._runtime.worker_lost(message.place)
            return
        task, shipment = member.tasks.pop(message.task_id)
        try:
            reply: Reply = pickle.loads(message.reply)
        except Exception as failure:
            self._runtime.task_failed(task, internal_error(f"a task's outcome cannot be unpickled ({failure!r})"))
            return
        for gauge, counts in zip(shipment.gauges, message.counts):
            gauge.add(counts)
        if holder := unreachable_host(reply.failure):
            self._members.accuse(member.place, holder)
        if member.place not in self._members.by_place:
            self._runtime.task_failed(task, _lost(member.worker, f"it could not reach {holder}"))
        else:
            self._runtime.blocks.spilled_bytes += reply.metrics.get("spilled_bytes", 0)
            self._runtime.worker_replied(
                task, reply._replace(failure=reply.failure and with_source_lines(reply.failure))
            )

    def joined(self, member: Member) -> None:
        self._resize()
        with self._runtime.scheduling() as scheduler:
            scheduler.host_joined(self, member.ready.threads, member.ready.processes)

    def lost(self, member: Member, cause: str) -> None:
        self._resize()
        failures = {task: _lost(member.worker, cause) for task, _ in member.tasks.values()}
        member.tasks.clear()
        with self._runtime.scheduling() as scheduler:
            scheduler.host_lost(member.place, failures)

    def ticked(self) -> None:
        self._forget_finished_stages()
        with self._runtime.scheduling() as scheduler:
            scheduler.time_passed()
            if self._members.by_place or not scheduler.active_jobs:
                self._had_a_worker = time.monotonic()
            elif time.monotonic() - self._had_a_worker > self._patience:
                for job in scheduler.active_jobs:
                    scheduler.job_failed(job, self._no_workers())

    def _resize(self) -> None:
        """Every host builds a broadcast table, so the more there are, the sooner a shuffle is cheaper."""
        if hosts := [member.ready for member in self._members.by_place.values()]:
            self._runtime.parallelism = sum(sum(host.threads.values()) for host in hosts)
            self.broadcast_limit = min(host.memory_limit for host in hosts) // max(4, 2 * len(hosts))


def _lost(worker: str, cause: str) -> Exception:
    return error("CLUSTER_WORKER_LOST", raises=WorkerLost, worker=worker, cause=cause)
