"""Which workers serve the application. All of it runs on one event loop.

A worker is given up when its connection closes, when it has been silent and has not answered probes, or when a task
cannot fetch from it. It may join again later, as a new host with no blocks.
"""

from __future__ import annotations

import asyncio
import itertools
import threading
import time
import warnings
from collections.abc import Coroutine
from typing import Any, Protocol

from sparksql.cluster.access import Access
from sparksql.cluster.dask_cluster import DaskCluster
from sparksql.cluster.flight import Unreachable, ping
from sparksql.cluster.link import Hello, Link, Ready
from sparksql.core.channel import Environment
from sparksql.core.jobs import Task
from sparksql.core.remote import OutputTable
from sparksql.errors import PySparkException, SparkException, error

_TICK_SECONDS, _POLL_SECONDS = 0.1, 0.5
_PROBE_AFTER_SECONDS, _LOST_AFTER_SECONDS = 3.0, 12.0
_JOIN_SECONDS = 60.0
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 2.0, 60.0


class _Absent(SparkException):
    """A worker has left, is frozen or is out of reach. That matters only if there is no other."""


class Member:
    """The driver's record of a host."""

    def __init__(self, worker: str, link: Link, ready: Ready) -> None:
        self.worker, self.link, self.ready, self.place = worker, link, ready, ready.place
        self.silence = 0.0  # in seconds for which the driver itself was running
        self.is_probed = False
        self.accused: set[str] = set()
        self.tasks: dict[int, tuple[Task, Any]] = {}  # each with its shipment
        self.shipments: set[int] = set()
        self.tables: dict[int, OutputTable] = {}
        self.environment: Environment | None = None
        link.on_chunk = self.heard

    def heard(self) -> None:
        self.silence = 0.0


class Audience(Protocol):
    def joined(self, member: Member) -> None: ...

    def lost(self, member: Member, cause: str) -> None: ...

    def told(self, member: Member, message: Any) -> None: ...

    def ticked(self) -> None: ...


class Members:
    def __init__(self, dask: DaskCluster, access: Access, hello: Hello, audience: Audience) -> None:
        self._dask, self._access, self._hello, self._audience = dask, access, hello, audience
        self.by_place: dict[str, Member] = {}
        self._attended: set[str] = set()  # the workers that are joining, serving, or waiting to be tried again
        self._setbacks: dict[str, int] = {}
        self._joining: set[asyncio.Future[PySparkException | None]] = set()
        self._has_started = False
        self._running: set[asyncio.Future[None]] = set()
        self._new_name = itertools.count(1).__next__

    async def start(self, patience: float) -> bool:
        """Whether a worker has joined in time. One of the first that is unfit raises its error."""
        self._spawn(self._watch())
        deadline = time.monotonic() + patience
        while not self.by_place:
            if time.monotonic() > deadline:
                return False
            await self._look_for_workers()
            if not self._joining:
                await asyncio.sleep(_POLL_SECONDS / 2)
                continue
            done, _ = await asyncio.wait(set(self._joining), timeout=_LOST_AFTER_SECONDS)
            for failure in filter(None, [outcome.result() for outcome in done]):
                if not isinstance(failure, _Absent) or not (self.by_place or self._joining):
                    raise failure
        self._has_started = True
        self._spawn(self._keep_looking())
        return True

    def stop(self) -> None:
        for running in self._running:
            running.cancel()
        for member in self.by_place.values():
            member.link.close()
        self.by_place = {}

    def accuse(self, reader: str, holder: str) -> None:
        """One of the two must go, for they cannot work together. A reader that has missed others too is at fault."""
        accuser, accused = self.by_place.get(reader), self.by_place.get(holder)
        if accuser is not None and (holder == self._hello.driver or (accused and accuser.accused - {holder})):
            self._lose(accuser, f"it could not reach {holder}")
        elif accused is not None:
            if accuser is not None:
                accuser.accused.add(holder)
            self._lose(accused, f"{reader} could not reach it")

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        running = asyncio.ensure_future(work)
        self._running.add(running)
        running.add_done_callback(self._running.discard)

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self._look_for_workers()
            except PySparkException:  # those that have joined do not need Dask's scheduler
                continue

    async def _look_for_workers(self) -> None:
        for worker in (await self._dask.workers()).keys() - self._attended:
            self._attended.add(worker)
            outcome: asyncio.Future[PySparkException | None] = asyncio.Future()
            self._joining.add(outcome)
            outcome.add_done_callback(self._joining.discard)
            self._spawn(self._attend(worker, outcome))

    async def _attend(self, worker: str, outcome: asyncio.Future[PySparkException | None]) -> None:
        try:
            member = await asyncio.wait_for(self._join(worker), _JOIN_SECONDS)
        except PySparkException as refusal:
            outcome.set_result(refusal)
            if self._has_started and worker not in self._setbacks:
                warnings.warn(str(refusal), stacklevel=1)
        except Exception as failure:
            cause = f"the driver could not connect to it ({failure!r})"
            outcome.set_result(error("CLUSTER_WORKER_NOT_USABLE", raises=_Absent, worker=worker, cause=cause))
        else:
            self.by_place[member.place] = member
            self._audience.joined(member)
            outcome.set_result(None)
            await self._listen(member)
        self._setbacks[worker] = self._setbacks.get(worker, 0) + 1
        await asyncio.sleep(min(_FIRST_RETRY_SECONDS * self._setbacks[worker], _LONGEST_RETRY_SECONDS))
        self._attended.remove(worker)

    async def _join(self, worker: str) -> Member:
        link = await self._dask.open(worker, "sparksql.cluster.host")
        try:
            others = list(self.by_place) if worker in self._setbacks else []
            link.send(self._hello._replace(name=self._new_name(), others=others))
            while (answer := await link.receive()) is None:
                pass
            if isinstance(answer, str):
                raise error("CLUSTER_WORKER_NOT_USABLE", worker=worker, cause=answer)
            try:
                await asyncio.to_thread(ping, answer.place, self._access)
            except Unreachable as failure:
                cause = f"the driver cannot fetch blocks from {answer.place} ({failure})"
                raise error("CLUSTER_WORKER_NOT_USABLE", worker=worker, cause=cause) from None
        except BaseException:
            link.close()
            raise
        return Member(worker, link, answer)

    async def _listen(self, member: Member) -> None:
        try:
            while member.place in self.by_place:
                if (message := await member.link.receive()) is not None and member.place in self.by_place:
                    self._audience.told(member, message)
                message = None
        except OSError:
            pass
        finally:
            self._lose(member, "its connection closed")

    def _lose(self, member: Member, cause: str) -> None:
        if self.by_place.pop(member.place, None):
            member.link.close()
            self._audience.lost(member, cause)

    async def _watch(self) -> None:
        """Counts ticks and not the clock, so that a driver that was itself held up blames nobody."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            for member in list(self.by_place.values()):
                member.silence += _TICK_SECONDS
                if member.silence > _LOST_AFTER_SECONDS:
                    self._lose(member, f"it did not answer for {_LOST_AFTER_SECONDS:.0f} seconds")
                elif member.silence > _PROBE_AFTER_SECONDS and not member.is_probed:
                    member.is_probed = True
                    threading.Thread(target=self._probe, args=(member,), name="sparksql-probe", daemon=True).start()
            self._audience.ticked()

    def _probe(self, member: Member) -> None:
        if self._access.answers(member.place):
            member.heard()
        member.is_probed = False
