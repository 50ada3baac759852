"""Jobs, their tasks, and what runs the tasks."""

from __future__ import annotations

import contextvars
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

from sparksql.core.rdd import BaseRDD
from sparksql.core.task import BlockKey, TaskContext

if TYPE_CHECKING:
    from sparksql.core.remote import OutputTable, Peers
    from sparksql.core.shuffle import ShuffleDependency
    from sparksql.core.stages import Stage

GROUP, DESCRIPTION = "spark.jobGroup.id", "spark.job.description"
DRIVER = "driver"


class Job:
    """Applies `action` to some partitions of an RDD."""

    in_driver = False  # whether the tasks of its result stay in the driver though there is a cluster

    def __init__(
        self,
        rdd: BaseRDD[Any],
        action: Callable[[Iterator[Any], TaskContext], Any],
        partitions: Sequence[int],
        properties: Mapping[str, str] = {},
    ) -> None:
        self.id = -1  # given by the scheduler
        self.rdd, self.action, self.partitions, self.properties = rdd, action, partitions, properties
        self.results: dict[int, Any] = {}
        self.metrics: Counter[Hashable] = Counter()
        self.updates: list[bytes] = []  # to accumulators
        self.outcome: Literal["succeeded", "failed", "cancelled"] = "succeeded"
        self.failure: BaseException | None = None
        self.finished = threading.Event()
        self.steps = 0  # of its tasks, roughly, where they take turns
        self.variables = contextvars.copy_context()  # its caller's, which hold the limits on paths


class Task:
    """One attempt at one partition of a stage: a map task if it has a shuffle, otherwise a task of the job's result."""

    # Only for tasks on workers:
    rdds: Sequence[BaseRDD[Any]] = ()  # the part of the lineage that it may have to compute
    holders: Mapping[BlockKey, Sequence[str]] = {}  # where the cached partitions that it reads are
    updates: bytes | None = None  # to accumulators, once it has succeeded
    # Only on a cluster:
    inputs: Mapping[int, OutputTable] = {}  # by shuffle
    peers: Peers | None = None  # for a task in the driver

    def __init__(self, task_id: int, job: Job, stage: Stage, partition: int, place: str, started: float) -> None:
        self.id, self.job, self.stage, self.partition = task_id, job, stage, partition
        self.shuffle, self.attempt = stage.shuffle, stage.attempts.get(partition, 0)
        self.place, self.started = place, started

    @property
    def stage_id(self) -> int:
        return self.stage.id

    @property
    def properties(self) -> Mapping[str, str]:
        return self.job.properties

    @property
    def stage_key(self) -> Hashable:
        """Equal for tasks that can share one copy of their stage. Lost and newly cached partitions change it."""
        return self.stage.id, self.stage.outputs.rollbacks, *[(rdd.id, rdd.cache_id) for rdd in self.rdds]

    def pickled_stage(self) -> bytes:
        from sparksql.core.shipping import pickle_stage

        return pickle_stage(self)

    def run(self, context: TaskContext) -> Any:
        return run_partition(self.stage.rdd, self.shuffle, self.job.action, context)


def run_partition(rdd: BaseRDD[Any], shuffle: ShuffleDependency | None, action: Any, task: TaskContext) -> Any:
    if shuffle is not None:
        return shuffle.write(task.partition, task)
    return action(rdd.compute(task.partition, task), task)


class Executor(Protocol):
    """Runs tasks, and reports the end of each as `task_succeeded` or `task_failed`, killed ones too."""

    @property
    def slots(self) -> Mapping[str, int]:
        """How many tasks each of its places runs at once."""

    def launch(self, task: Task) -> None: ...

    def kill(self, task: Task) -> None: ...

    def drop_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        """May be called from any thread, by the garbage collector."""


class TaskListener(Protocol):
    def task_succeeded(self, task: Task, result: Any, metrics: Counter[Hashable]) -> None: ...

    def task_failed(self, task: Task, failure: BaseException) -> None: ...
