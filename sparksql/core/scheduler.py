"""The stage scheduler: a state machine that turns events into tasks.

It starts no thread and never blocks. Its owner delivers one event at a time, from whichever thread has it; handing
each event to a thread of the scheduler's own would add two thread switches to every stage of every query.
"""

from __future__ import annotations

import itertools
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Protocol

from sparksql.core import events
from sparksql.core.lineage import stage_of
from sparksql.core.rdd import BaseRDD
from sparksql.core.shuffle import ShuffleDependency
from sparksql.core.task import FetchFailed, TaskContext, TaskKilled
from sparksql.errors import error

# An error in the query or its data would only happen again, so it fails the job at once.
_PASSING_FAILURES = (FetchFailed, OSError)

GROUP, DESCRIPTION = "spark.jobGroup.id", "spark.job.description"


class Job:
    """Applies `action` to some partitions of an RDD."""

    def __init__(
        self,
        rdd: BaseRDD[Any],
        action: Callable[[Iterator[Any], TaskContext], Any],
        partitions: Sequence[int],
        properties: Mapping[str, str] = {},
    ) -> None:
        self.id, self.properties, self.outcome = -1, properties, "succeeded"
        self.rdd, self.action, self.partitions = rdd, action, partitions
        self.results: dict[int, Any] = {}
        self.metrics: Counter[Hashable] = Counter()
        self.failure: BaseException | None = None
        self.finished = threading.Event()


class Task:
    """One attempt at one partition of a stage: a map task if it has a shuffle, otherwise a task of the job's result."""

    def __init__(
        self, job: Job, stage_id: int, shuffle: ShuffleDependency | None, partition: int, attempt: int
    ) -> None:
        self.job, self.stage_id, self.shuffle, self.partition, self.attempt = job, stage_id, shuffle, partition, attempt
        self.id, self.started = -1, 0.0

    def run(self, context: TaskContext) -> Any:
        if self.shuffle is not None:
            return self.shuffle.write(self.partition, context)
        return self.job.action(self.job.rdd.compute(self.partition, context), context)


class Executor(Protocol):
    """Runs tasks, and reports the end of each as `task_succeeded` or `task_failed`, killed ones too."""

    @property
    def slots(self) -> int: ...

    def launch(self, task: Task) -> None: ...

    def kill(self, task: Task) -> None: ...

    def drop_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        """May be called from any thread, by the garbage collector."""


class _Stage:
    """One job's progress through the partitions of one RDD."""

    def __init__(self, stage_id: int, rdd: BaseRDD[Any], shuffle: ShuffleDependency | None, done: set[int]) -> None:
        self.id, self.shuffle, self.name, self.announced = stage_id, shuffle, rdd.name, False
        self.wanted: Sequence[int] = range(rdd.num_partitions)
        self.done = done  # for a map stage, shared by all jobs that need the shuffle
        self.inputs = stage_of(rdd)[1]
        self.started: set[int] = set()  # queued or running
        self.attempts: Counter[int] = Counter()  # that have ended in failure, by partition
        self.failures: Counter[Hashable] = Counter()  # by partition and cause

    @property
    def complete(self) -> bool:
        return len(self.done) == len(self.wanted)


class _JobState:
    def __init__(self, result: _Stage) -> None:
        self.result = result
        self.map_stages: dict[int, _Stage] = {}
        self.queued: deque[Task] = deque()
        self.running: set[Task] = set()

    def stage(self, task: Task) -> _Stage:
        return self.result if task.shuffle is None else self.map_stages[task.shuffle.id]


class Scheduler:
    def __init__(self, executor: Executor, max_failures: int) -> None:
        self._executor, self._max_failures = executor, max_failures
        self._jobs: dict[Job, _JobState] = {}
        self._map_outputs: dict[int, set[int]] = {}
        self._new_stage_id = itertools.count().__next__
        self._new_job_id, self._new_task_id = itertools.count().__next__, itertools.count().__next__
        self._busy_slots = 0
        self.listeners: tuple[events.Listener, ...] = ()

    @property
    def active_jobs(self) -> list[Job]:
        return list(self._jobs)

    def job_submitted(self, job: Job) -> None:
        result = _Stage(self._new_stage_id(), job.rdd, None, set())
        result.wanted = list(dict.fromkeys(job.partitions))
        self._jobs[job] = _JobState(result)
        job.id = self._new_job_id()
        if self.listeners:
            p = job.properties
            events.publish(self.listeners, events.JobStarted(time.time(), job.id, p.get(GROUP), p.get(DESCRIPTION), p))
        self._queue_ready_tasks(job)
        self._launch()

    def job_cancelled(self, job: Job, reason: str) -> None:
        if job in self._jobs:
            job.outcome = "cancelled" if job.failure is None else job.outcome
            self._end(job, error("SPARK_JOB_CANCELLED", reason=reason))
            self._launch()

    def task_succeeded(self, task: Task, result: Any, metrics: Counter[Hashable]) -> None:
        stage = self._task_ended(task, None, metrics)
        if stage is not None:
            stage.done.add(task.partition)
            task.job.metrics.update(metrics)
            if task.shuffle is None:
                task.job.results[task.partition] = result
            if stage.complete or not stage.started:
                self._queue_ready_tasks(task.job)
        self._launch()

    def task_failed(self, task: Task, failure: BaseException) -> None:
        stage = self._task_ended(task, failure, {})
        if stage is not None:
            # A reader finds lost outputs one at a time, so each has a count of its own.
            cause = (task.partition, failure.args if isinstance(failure, FetchFailed) else None)
            stage.attempts[task.partition] += 1
            stage.failures[cause] += 1
            if not isinstance(failure, _PASSING_FAILURES) or stage.failures[cause] >= self._max_failures:
                task.job.outcome = "failed"
                self._end(task.job, failure)
            else:
                if isinstance(failure, FetchFailed):
                    self._map_outputs[failure.shuffle_id].discard(failure.map_partition)
                self._queue_ready_tasks(task.job)
        self._launch()

    def _task_ended(self, task: Task, failure: BaseException | None, metrics: Mapping[Hashable, int]) -> _Stage | None:
        """The task's stage, or None if its job no longer needs it."""
        self._busy_slots -= 1
        if self.listeners:
            now = time.time()
            outcome = "killed" if isinstance(failure, TaskKilled) else "failed" if failure else "succeeded"
            events.publish(
                self.listeners,
                events.TaskEnded(
                    now,
                    task.job.id,
                    task.stage_id,
                    task.id,
                    task.partition,
                    task.attempt,
                    "driver",
                    now - task.started,
                    outcome,
                    str(failure) if outcome == "failed" else None,
                    MappingProxyType(metrics),
                ),
            )
        state = self._jobs[task.job]
        state.running.remove(task)
        if task.job.failure is not None or state.result.complete:
            self._finish_if_idle(task.job)
            return None
        stage = state.stage(task)
        stage.started.remove(task.partition)
        return stage

    def _queue_ready_tasks(self, job: Job) -> None:
        """Walks back from the result through missing map outputs, to the stages whose inputs are all there."""
        state = self._jobs[job]
        if state.result.complete:
            self._end(job, None)
            return
        pending, seen = [state.result], set[int]()
        while pending:
            stage = pending.pop()
            missing = [parent for shuffle in stage.inputs if not (parent := self._map_stage(state, shuffle)).complete]
            pending += [parent for parent in missing if parent.id not in seen]
            seen.update(parent.id for parent in missing)
            if not missing:
                if self.listeners and not stage.announced:
                    stage.announced = True
                    parents = tuple(state.map_stages[shuffle.id].id for shuffle in stage.inputs)
                    events.publish(
                        self.listeners,
                        events.StageSubmitted(time.time(), job.id, stage.id, stage.name, len(stage.wanted), parents),
                    )
                for partition in stage.wanted:
                    if partition not in stage.done and partition not in stage.started:
                        stage.started.add(partition)
                        state.queued.append(Task(job, stage.id, stage.shuffle, partition, stage.attempts[partition]))

    def _map_stage(self, state: _JobState, shuffle: ShuffleDependency) -> _Stage:
        if shuffle.id not in self._map_outputs:
            self._map_outputs[shuffle.id] = set()
            weakref.finalize(shuffle, self._forget_shuffle, shuffle.id, shuffle.rdd.num_partitions).atexit = False
        if shuffle.id not in state.map_stages:
            state.map_stages[shuffle.id] = _Stage(
                self._new_stage_id(), shuffle.rdd, shuffle, self._map_outputs[shuffle.id]
            )
        return state.map_stages[shuffle.id]

    def _forget_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        del self._map_outputs[shuffle_id]
        self._executor.drop_shuffle(shuffle_id, map_partitions)

    def _end(self, job: Job, failure: BaseException | None) -> None:
        """Stops the job's remaining tasks. It ends when they have, so that its caller can clean up after them."""
        state = self._jobs[job]
        job.failure = job.failure or failure
        state.queued.clear()
        for task in state.running:
            self._executor.kill(task)
        self._finish_if_idle(job)

    def _finish_if_idle(self, job: Job) -> None:
        if not self._jobs[job].running:
            del self._jobs[job]
            if self.listeners:
                p = job.properties
                events.publish(
                    self.listeners,
                    events.JobEnded(
                        time.time(),
                        job.id,
                        p.get(GROUP),
                        p.get(DESCRIPTION),
                        p,
                        job.outcome,
                        job.failure and str(job.failure),
                    ),
                )
            job.finished.set()

    def _launch(self) -> None:
        """Gives each free slot to the job that holds the fewest, so that a long job does not starve a short one."""
        while self._busy_slots < self._executor.slots:
            waiting = [state for state in self._jobs.values() if state.queued]
            if not waiting:
                return
            state = min(waiting, key=lambda candidate: len(candidate.running))
            task = state.queued.popleft()
            stage = state.stage(task)
            if task.partition in stage.done:  # another job has written this map output meanwhile
                stage.started.remove(task.partition)
                if not stage.started:
                    self._queue_ready_tasks(task.job)
                continue
            self._jobs[task.job] = self._jobs.pop(task.job)  # jobs that hold equally many take turns
            state.running.add(task)
            self._busy_slots += 1
            task.id, task.started = self._new_task_id(), time.time()
            if self.listeners:
                events.publish(
                    self.listeners,
                    events.TaskStarted(
                        task.started, task.job.id, task.stage_id, task.id, task.partition, task.attempt, "driver"
                    ),
                )
            self._executor.launch(task)
