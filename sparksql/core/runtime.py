"""The running core of one application: its budget, blocks, executor and scheduler."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar

from sparksql.core.blocks import BlockStore
from sparksql.core.events import Listener
from sparksql.core.memory import MemoryBudget
from sparksql.core.rdd import BaseRDD
from sparksql.core.scheduler import DESCRIPTION, GROUP, Job, Scheduler, Task
from sparksql.core.task import TaskContext
from sparksql.core.threads import ThreadExecutor
from sparksql.errors import error, unsupported
from sparksql.settings import Settings, core

T = TypeVar("T")
U = TypeVar("U")

_INTERRUPT_GRACE_SECONDS = 0.5
_MOST_CLOSED_GROUPS = 10_000


def _slots(master: str) -> int:
    match = re.fullmatch(r"local(?:\[(\*|[1-9]\d*)(?:\s*,\s*\d+)?\])?", master)
    if not match:
        raise unsupported(f"the master '{master}'; use local, local[N] or local[*]")
    if match[1] != "*":
        return int(match[1] or 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """An interrupt in the middle of a scheduler's event would lose a slot for good."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    arrived: list[tuple[Any, ...]] = []
    signal.signal(signal.SIGINT, lambda *arguments: arrived.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if arrived:
            handler(*arrived[0])


class _ThisThread(threading.local):
    properties: Mapping[str, str] = MappingProxyType({})  # replaced whole, so that a job can keep it


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.parallelism = _slots(settings[core.MASTER])
        self.memory = MemoryBudget(settings[core.MEMORY_LIMIT])
        self.blocks = BlockStore(self.memory, settings[core.LOCAL_DIR])
        self._executor = ThreadExecutor(self.parallelism, self.blocks, self)
        self._scheduler = Scheduler(self._executor, settings[core.TASK_MAX_FAILURES])
        self._lock = threading.Lock()  # the scheduler takes one event at a time
        self._thread = _ThisThread()
        self._closed_groups: OrderedDict[str | None, str] = OrderedDict()  # each with the reason
        self.stopped = False

    @property
    def properties(self) -> Mapping[str, str]:
        """What the jobs that this thread starts will carry."""
        return self._thread.properties

    def set_properties(self, changes: Mapping[str, str | None]) -> None:
        """For this thread. None removes a property."""
        merged = {**self.properties, **changes}
        self._thread.properties = MappingProxyType({key: text for key, text in merged.items() if text is not None})

    def set_job_group(self, group: str | None, description: str | None = None) -> None:
        self.set_properties({GROUP: group, DESCRIPTION: description})

    @contextlib.contextmanager
    def job_group(
        self, group: str, description: str | None = None, properties: Mapping[str, str | None] = {}
    ) -> Iterator[None]:
        """The jobs that this thread starts in the block belong to the group, and carry the properties too."""
        before = self.properties
        self.set_properties({**properties, GROUP: group, DESCRIPTION: description})
        try:
            yield
        finally:
            self._thread.properties = before

    def add_listener(self, listener: Listener) -> None:
        """It is called in order, under the scheduler's lock: it must be quick and must not call the runtime."""
        with self._lock:
            self._scheduler.listeners += (listener,)

    def remove_listener(self, listener: Listener) -> None:
        with self._lock:
            self._scheduler.listeners = tuple(other for other in self._scheduler.listeners if other != listener)

    def run_job(
        self,
        rdd: BaseRDD[T],
        action: Callable[[Iterator[T], TaskContext], U],
        partitions: Sequence[int] | None = None,
        metrics: Counter[Hashable] | None = None,
    ) -> list[U]:
        """The action's result for each partition. The successful tasks' metrics are added to `metrics`."""
        job = Job(rdd, action, range(rdd.num_partitions) if partitions is None else partitions, self.properties)
        try:
            with _ctrl_c_deferred(), self._lock:
                if self.stopped:
                    raise error("SPARK_JOB_CANCELLED", reason="the session has been stopped")
                if (group := job.properties.get(GROUP)) in self._closed_groups:
                    raise error("SPARK_JOB_CANCELLED", reason=self._closed_groups[group])
                self._scheduler.job_submitted(job)
            job.finished.wait()
        except KeyboardInterrupt:
            self.cancel(job, "it was interrupted")
            job.finished.wait(_INTERRUPT_GRACE_SECONDS)
            raise
        if metrics is not None:
            metrics.update(job.metrics)
        if job.failure is not None:
            try:
                raise job.failure
            finally:
                job.failure = None  # its traceback holds the job, and the cycle would keep the job's memory
        return [job.results[partition] for partition in job.partitions]

    def cancel(self, job: Job, reason: str) -> None:
        with _ctrl_c_deferred(), self._lock:
            self._scheduler.job_cancelled(job, reason)

    def cancel_group(self, group: str, reason: str, future_jobs: bool = False) -> list[Job]:
        """With `future_jobs`, the group's later jobs are refused too, such as those of a query still being planned."""
        if future_jobs:
            with self._lock:
                self._closed_groups[group] = reason
                if len(self._closed_groups) > _MOST_CLOSED_GROUPS:
                    self._closed_groups.popitem(last=False)
        return self.cancel_all(reason, lambda job: job.properties.get(GROUP) == group)

    def cancel_all(self, reason: str, which: Callable[[Job], bool] = lambda job: True) -> list[Job]:
        with self._lock:
            jobs = list(filter(which, self._scheduler.active_jobs))
        for job in jobs:
            self.cancel(job, reason)
        return jobs

    def stop(self) -> None:
        self.stopped = True
        for job in self.cancel_all("the session has been stopped"):
            job.finished.wait()
        self._executor.stop()
        self.blocks.clear()

    def task_succeeded(self, task: Task, result: Any, metrics: Counter[Hashable]) -> None:
        with self._lock:
            self._scheduler.task_succeeded(task, result, metrics)

    def task_failed(self, task: Task, failure: BaseException) -> None:
        with self._lock:
            self._scheduler.task_failed(task, failure)
