"""The running core of one application: its budget, blocks, executor and scheduler."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import signal
import threading
import weakref
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from sparksql.core.blocks import BlockStore
from sparksql.core.events import Listener
from sparksql.core.jobs import DESCRIPTION, GROUP, Job, Task
from sparksql.core.masters import local_master, needs_cluster
from sparksql.core.memory import MemoryBudget, reservable
from sparksql.core.policy import Policy, Speculation
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import Cluster
from sparksql.core.scheduler import Scheduler
from sparksql.core.shuffle import Awaiting, BucketSize, ShuffleDependency
from sparksql.core.task import BlockMissing, FetchFailed, TaskContext
from sparksql.core.threads import ThreadExecutor
from sparksql.errors import error
from sparksql.settings import Settings, core
from sparksql.storage import configuration

if TYPE_CHECKING:
    from sparksql.core.channel import Reply
    from sparksql.core.tracker import Tracker
    from sparksql.core.workspace import Workspace

T = TypeVar("T")
U = TypeVar("U")

_INTERRUPT_GRACE_SECONDS, _SIGNAL_CHECK_SECONDS = 0.5, 0.1
_WORKER_VARIABLE = "spark.executorEnv."
_MOST_CLOSED_GROUPS = 10_000


def _policy(settings: Settings) -> Policy:
    """The user's code is tried again only if they ask for that, as with `local[2, 3]`."""
    most = settings[core.TASK_MAX_FAILURES]
    asked = local_master(settings[core.MASTER]).attempts or (most if settings.is_set(core.TASK_MAX_FAILURES) else 1)
    speculation = Speculation(settings[core.SPECULATION_QUANTILE], settings[core.SPECULATION_MULTIPLIER])
    wait = settings[core.LOCALITY_WAIT]
    return Policy(
        max(most, asked), asked, wait, speculation if settings[core.SPECULATION] else None, settings[core.SPARE_SLOTS]
    )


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
    _shared: ClassVar[Runtime | None] = None
    submitted: ClassVar[dict[str, str]] = {}  # the shared runtime's defaults, from `sparksql submit`
    starting = threading.RLock()  # held while looking for the shared runtime and making one

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        on_cluster = needs_cluster(settings[core.MASTER])
        self.parallelism = local_master(settings[core.MASTER]).slots  # a cluster keeps it at its number of threads
        self.memory = MemoryBudget(reservable(settings[core.MEMORY_LIMIT], self.parallelism))
        self.blocks = BlockStore(self.memory, settings[core.LOCAL_DIR])
        self._executor = ThreadExecutor(self.parallelism, self.blocks, self, settings[core.SPARE_SLOTS])
        self._scheduler = Scheduler(self._executor, _policy(settings))
        self.locations = self._scheduler.locations
        self._workers: Workspace | None = None
        self._tracker: Tracker | None = None
        self._process_id = os.getpid()
        self._lock = threading.Lock()  # the scheduler takes one event at a time
        self._thread = _ThisThread()
        self._closed_groups: OrderedDict[str | None, str] = OrderedDict()  # each with the reason
        self.stopped = False
        # The layers above meet here, since neither may import the other at start-up.
        self.spark_context: Any = None
        self.cached: weakref.WeakValueDictionary[int, BaseRDD[Any]] = weakref.WeakValueDictionary()  # for the UI
        self.ui: Any = None  # set by `sparksql.ui.start`
        self.create_data_frame: Callable[..., Any] | None = None
        self.cluster: Cluster | None = None
        if on_cluster:
            self.cluster = importlib.import_module("sparksql.cluster").connect(self)
            self._workers = self.cluster.workspace
            with self.scheduling() as scheduler:
                scheduler.cluster = self.cluster
            atexit.register(self.stop)

    @classmethod
    def shared(cls) -> Runtime | None:
        """The one that the process's `SparkContext` and sessions use, unless it has stopped."""
        return None if cls._shared is None or cls._shared.stopped else cls._shared

    @classmethod
    def start_shared(cls, settings: Settings) -> Runtime:
        cls._shared = cls(settings)
        configuration.start(settings.texts)
        return cls._shared

    @property
    def workers(self) -> Workspace:
        """Made on first use. Each of its processes starts with its first task."""
        self.check_running()
        if self._workers is None:
            from sparksql.core.processes import ProcessExecutor

            with _ctrl_c_deferred(), self._lock:
                self.check_running()
                if self._workers is None:
                    folder, variables = self.settings[core.LOCAL_DIR], self.worker_variables
                    self._workers = ProcessExecutor(self.parallelism, folder, self.memory.limit, variables, self)
                    self._scheduler.add_executor(self._workers)
                    atexit.register(self.stop)
        return self._workers

    @property
    def worker_variables(self) -> dict[str, str]:
        texts = self.settings.texts
        return {key.removeprefix(_WORKER_VARIABLE): texts[key] for key in texts if key.startswith(_WORKER_VARIABLE)}

    @property
    def broadcast_limit(self) -> int:
        """The bytes of the largest table that is worth sharing among all tasks."""
        return self.memory.limit // 4 if self.cluster is None else self.cluster.broadcast_limit

    @contextlib.contextmanager
    def scheduling(self) -> Iterator[Scheduler]:
        """For delivering an event."""
        with self._lock:
            yield self._scheduler

    @property
    def tracker(self) -> Tracker:
        """Made on first use. It knows the jobs that start from then on."""
        if self._tracker is None:
            from sparksql.core.tracker import Tracker

            with self._lock:
                if self._tracker is None:
                    self._tracker = Tracker(self.settings)
                    self._scheduler.announcer.listeners += (self._tracker.hear,)
        return self._tracker

    def check_running(self) -> None:
        if self.stopped:
            raise error("SPARK_JOB_CANCELLED", reason="the session has been stopped")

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
            self._scheduler.announcer.listeners += (listener,)

    def remove_listener(self, listener: Listener) -> None:
        with self._lock:
            announcer = self._scheduler.announcer
            announcer.listeners = tuple(other for other in announcer.listeners if other != listener)

    def run_job(
        self,
        rdd: BaseRDD[T],
        action: Callable[[Iterator[T], TaskContext], U],
        partitions: Sequence[int] | None = None,
        metrics: Counter[Hashable] | None = None,
    ) -> list[U]:
        """The action's result for each partition. The successful tasks' metrics are added to `metrics`."""
        if self.cluster is not None and not rdd.on_workers and not hasattr(action, "is_portable"):
            return self.run_in_driver(rdd, action, partitions, metrics)
        return self._run(rdd, action, partitions, metrics)

    def run_in_driver(
        self,
        rdd: BaseRDD[T],
        action: Callable[[Iterator[T], TaskContext], U],
        partitions: Sequence[int] | None = None,
        metrics: Counter[Hashable] | None = None,
    ) -> list[U]:
        """The cluster computes the partitions, and the action takes them here."""
        assert self.cluster is not None
        return self._run(self.cluster.fetched(rdd), action, partitions, metrics, in_driver=True)

    def _run(
        self,
        rdd: BaseRDD[Any],
        action: Callable[[Iterator[Any], TaskContext], U],
        partitions: Sequence[int] | None,
        metrics: Counter[Hashable] | None,
        in_driver: bool = False,
    ) -> list[U]:
        job = Job(rdd, action, range(rdd.num_partitions) if partitions is None else partitions, self.properties)
        job.in_driver = in_driver
        try:
            with _ctrl_c_deferred(), self._lock:
                self.check_running()
                if (group := job.properties.get(GROUP)) in self._closed_groups:
                    raise error("SPARK_JOB_CANCELLED", reason=self._closed_groups[group])
                self._scheduler.job_submitted(job)
            while not job.finished.wait(_SIGNAL_CHECK_SECONDS):
                pass  # a signal that comes just before the thread sleeps does not wake it
        except BaseException:  # Ctrl-C, or whatever another signal's handler raises
            if job.id >= 0:
                self.cancel(job, "it was interrupted")
                job.finished.wait(_INTERRUPT_GRACE_SECONDS)
            raise
        finally:
            if job.updates:
                from sparksql.core.accumulators import apply_updates

                for updates in job.updates:
                    apply_updates(updates)
        if metrics is not None:
            metrics.update(job.metrics)
        if job.failure is not None:
            try:
                if self.cluster is not None and isinstance(job.failure, FetchFailed | BlockMissing):
                    raise error("CLUSTER_BLOCK_LOST")
                raise job.failure
            finally:
                job.failure = None  # its traceback holds the job, and the cycle would keep the job's memory
        return [job.results[partition] for partition in job.partitions]

    def write_shuffle(self, shuffle: ShuffleDependency, metrics: Counter[Hashable]) -> list[dict[int, BucketSize]]:
        """Runs its map tasks, and gives the sizes of each one's buckets."""
        self._run(Awaiting(shuffle), lambda *_: None, None, metrics, in_driver=True)
        with self._lock:
            return self._scheduler.shuffle_sizes(shuffle)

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
        if os.getpid() != self._process_id:  # a fork has none of the threads, and the workers are not its own
            return
        with self._lock:
            self.stopped = True
        for job in self.cancel_all("the session has been stopped"):
            job.finished.wait()
        if self.ui is not None:
            self.ui.stop()
        self._executor.stop()
        if self._workers is not None:
            self._workers.stop()
            atexit.unregister(self.stop)
        self.blocks.clear()
        self.memory.caches.clear()

    def shuffle_removed(self, shuffle: ShuffleDependency) -> None:
        with self._lock:
            self._scheduler.shuffle_removed(shuffle)

    def worker_replied(self, task: Task, reply: Reply) -> None:
        with self._lock:
            self._scheduler.blocks_changed(task, reply.stored, reply.evicted)
            if reply.failure is None:
                task.updates = reply.updates
                self._scheduler.task_succeeded(task, reply.result, reply.metrics)
            else:
                self._scheduler.task_failed(task, reply.failure)

    def worker_lost(self, place: str) -> None:
        with self._lock:
            self.locations.remove_place(place)

    def time_passed(self) -> None:
        with self._lock:
            self._scheduler.time_passed()

    def task_succeeded(self, task: Task, result: Any, metrics: Counter[Hashable]) -> None:
        with self._lock:
            self._scheduler.task_succeeded(task, result, metrics)

    def task_failed(self, task: Task, failure: BaseException) -> None:
        if self.cluster is not None:
            self.cluster.task_failed(task, failure)
        with self._lock:
            self._scheduler.task_failed(task, failure)
