"""What listeners hear of jobs, stages and tasks. Times are seconds since the epoch."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Mapping
from typing import Literal, NamedTuple, TypeAlias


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


def publish(listeners: tuple[Listener, ...], event: Event) -> None:
    for listener in listeners:
        try:
            listener(event)
        except Exception as failure:  # it would leave the scheduler in the middle of an event
            with warnings.catch_warnings():
                warnings.simplefilter("always")
                warnings.warn(f"The listener {listener!r} raised {failure!r}.", stacklevel=1)
