"""What listeners hear of jobs, stages and tasks. Times are seconds since the epoch."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeAlias

from sparksql.core.jobs import DESCRIPTION, GROUP, Job, Task
from sparksql.core.lineage import stage_of
from sparksql.core.stages import Stage
from sparksql.core.task import TaskKilled


class JobStarted(NamedTuple):
    time: float
    job_id: int
    group: str | None
    description: str | None
    properties: Mapping[str, str]


class JobEnded(NamedTuple):
    time: float
    job_id: int
    group: str | None
    description: str | None
    properties: Mapping[str, str]
    outcome: Literal["succeeded", "failed", "cancelled"]
    error: str | None


class StageSubmitted(NamedTuple):
    """Comes once, before the stage's first task. A parent that is never submitted was done by an earlier job."""

    time: float
    job_id: int
    stage_id: int
    name: str
    task_count: int
    parents: tuple[int, ...]


class TaskStarted(NamedTuple):
    time: float
    job_id: int
    stage_id: int
    task_id: int
    partition: int
    attempt: int
    place: str  # "driver", or a worker's name


class TaskEnded(NamedTuple):
    time: float
    job_id: int
    stage_id: int
    task_id: int
    partition: int
    attempt: int
    place: str
    seconds: float
    outcome: Literal["succeeded", "failed", "killed"]
    error: str | None
    metrics: Mapping[Hashable, int]


Event: TypeAlias = JobStarted | JobEnded | StageSubmitted | TaskStarted | TaskEnded
Listener: TypeAlias = Callable[[Event], object]


class Announcer:
    """Turns the scheduler's own objects into events, if anyone listens."""

    def __init__(self) -> None:
        self.listeners: tuple[Listener, ...] = ()

    def job_started(self, job: Job) -> None:
        if self.listeners:
            self._publish(JobStarted(*_about_job(job)))

    def job_ended(self, job: Job) -> None:
        if self.listeners:
            self._publish(JobEnded(*_about_job(job), job.outcome, None if job.failure is None else str(job.failure)))

    def stage_ready(self, job: Job, stage: Stage, parents: Sequence[Stage]) -> None:
        if self.listeners and not stage.announced:
            stage.announced, ids = True, tuple(parent.id for parent in parents)
            name = stage.rdd.name or " → ".join(rdd.name for rdd in reversed(stage_of(stage.rdd)[0]) if rdd.name)
            self._publish(StageSubmitted(time.time(), job.id, stage.id, name, len(stage.wanted), ids))

    def task_started(self, task: Task) -> None:
        if self.listeners:
            self._publish(TaskStarted(*_about_task(task)))

    def task_ended(
        self, task: Task, seconds: float, failure: BaseException | None, metrics: Mapping[Hashable, int]
    ) -> None:
        if self.listeners:
            ended = TaskEnded(*_about_task(task), seconds, "succeeded", None, MappingProxyType(metrics))
            if isinstance(failure, TaskKilled):
                ended = ended._replace(outcome="killed")
            elif failure is not None:
                ended = ended._replace(outcome="failed", error=str(failure))
            self._publish(ended)

    def _publish(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception:  # it would leave the scheduler in the middle of an event
                sys.excepthook(*sys.exc_info())


def _about_job(job: Job) -> tuple[float, int, str | None, str | None, Mapping[str, str]]:
    return time.time(), job.id, job.properties.get(GROUP), job.properties.get(DESCRIPTION), job.properties


def _about_task(task: Task) -> tuple[float, int, int, int, int, int, str]:
    return time.time(), task.job.id, task.stage.id, task.id, task.partition, task.attempt, task.place
