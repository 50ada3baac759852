"""The stage scheduler: a state machine that turns events into tasks.

It starts no thread and never blocks. Its owner delivers one event at a time, from whichever thread has it; handing
each event to a thread of the scheduler's own would add two thread switches to every stage of every query.
"""

from __future__ import annotations

import itertools
import math
import time
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, Literal

from sparksql.core.events import Announcer
from sparksql.core.jobs import DRIVER, Executor, Job, Task
from sparksql.core.lineage import computed_from, handed_over, paired_outputs, stage_of
from sparksql.core.locality import BlockLocations
from sparksql.core.places import Places
from sparksql.core.policy import Policy, Speculation
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import Cluster, Written
from sparksql.core.shuffle import BucketSize, ShuffleDependency
from sparksql.core.stages import ANY_HOST, ANY_WORKER, JobState, Outputs, Stage
from sparksql.core.task import BlockKey, BlockMissing, FetchFailed, StoredBlock
from sparksql.errors import error


class Scheduler:
    def __init__(self, executor: Executor, policy: Policy, clock: Callable[[], float] = time.monotonic) -> None:
        self.announcer = Announcer()
        self.locations = BlockLocations()
        self._policy, self._clock = policy, clock
        self.cluster: Cluster | None = None
        self._places = Places()
        self._computed: weakref.WeakSet[BaseRDD[Any]] = weakref.WeakSet()  # on a cluster, by any job
        self._jobs: dict[Job, JobState] = {}
        self._map_outputs: dict[int, Outputs] = {}
        self._new_job_id, self._new_stage_id = (itertools.count().__next__ for _ in range(2))
        self._tasks_started = 0
        self.add_executor(executor)

    @property
    def active_jobs(self) -> list[Job]:
        return list(self._jobs)

    def add_executor(self, executor: Executor) -> None:
        """Of threads or worker processes on this machine."""
        for place, slots in executor.slots.items():
            self._places.add(executor, {place: slots}, DRIVER if place == DRIVER else ANY_WORKER)

    def host_joined(self, executor: Executor, threads: Mapping[str, int], processes: Mapping[str, int]) -> None:
        self._places.add(executor, threads, ANY_HOST)
        self._places.add(executor, processes, ANY_WORKER)
        self._launch()

    def host_lost(self, host: str, failures: Mapping[Task, BaseException]) -> None:
        """Its blocks go with it. `failures` has the tasks that it was running."""
        for place in self._places.remove_host(host):
            self.locations.remove_place(place)
        for outputs in self._map_outputs.copy().values():
            outputs.forget(host)
        self._queue_afresh()
        for task, failure in failures.items():
            self.task_failed(task, failure)
        self._launch()

    def job_submitted(self, job: Job) -> None:
        job.id = self._new_job_id()
        result = Stage(self._new_stage_id(), job.rdd, None, Outputs(job.rdd.id), dict.fromkeys(job.partitions))
        state = self._jobs[job] = JobState(job, result)
        self.announcer.job_started(job)
        self._queue_ready_tasks(state)
        self._launch()

    def job_cancelled(self, job: Job, reason: str) -> None:
        self.job_failed(job, error("SPARK_JOB_CANCELLED", reason=reason), "cancelled")

    def job_failed(self, job: Job, failure: BaseException, outcome: Literal["failed", "cancelled"] = "failed") -> None:
        if job in self._jobs and job.failure is None:
            job.outcome, job.failure = outcome, failure
            self._end(self._jobs[job])
            self._launch()

    def task_succeeded(self, task: Task, result: Any, metrics: Counter[Hashable]) -> None:
        seconds = self._clock() - task.started
        self.announcer.task_ended(task, seconds, None, metrics)
        if state := self._task_ended(task):
            stage, job, partition = task.stage, task.job, task.partition
            for slower in stage.started.pop(partition):
                self._places.kill(slower)
            stage.outputs.places[partition] = task.place
            stage.outputs.first_readers[partition] = self._tasks_started
            stage.durations.append(seconds)
            if metrics:
                job.metrics.update(metrics)
            if task.updates is not None and partition not in stage.outputs.counted:
                stage.outputs.counted.add(partition)
                job.updates.append(task.updates)
            if task.shuffle is None:
                job.results[partition] = result
            elif isinstance(result, Written):
                stage.outputs.sizes[partition] = result.sizes
                if not stage.outputs.written(task, result.checksum) and not task.shuffle.is_handover:
                    self._roll_back(task.shuffle)
                    self._launch()
                    return
            elif result is not None:
                stage.outputs.sizes[partition] = result
            if stage.complete:
                # Walking back from the result after every stage would take quadratic time.
                readers = [reader for reader in stage.readers.values() if not reader.complete]
                self._queue_ready_tasks(state, readers if 0 < len(readers) == len(stage.readers) else None)
            elif not stage.started:
                self._queue_ready_tasks(state)
        self._launch()

    def task_failed(self, task: Task, failure: BaseException) -> None:
        self.announcer.task_ended(task, self._clock() - task.started, failure, {})
        if state := self._task_ended(task):
            stage = task.stage
            if isinstance(failure, FetchFailed) and failure.shuffle_id in self._map_outputs:
                self._map_outputs[failure.shuffle_id].missed(failure.map_partition, task)
            elif isinstance(failure, BlockMissing) and failure.key is not None:
                self.locations.remove(failure.key)
            # A reader finds lost blocks one at a time, so each has a count of its own.
            cause = (task.partition, failure.args if isinstance(failure, FetchFailed | BlockMissing) else None)
            stage.failures[cause] = stage.failures.get(cause, 0) + 1
            has_twin = bool(stage.started[task.partition])  # which may still succeed
            if not has_twin and stage.failures[cause] >= self._policy.attempts_allowed(failure):
                task.job.outcome, task.job.failure = "failed", failure
                self._end(state)
            elif not has_twin:
                del stage.started[task.partition]
                self._queue_ready_tasks(state)
        self._launch()

    def blocks_changed(self, task: Task, stored: Iterable[StoredBlock], evicted: Iterable[BlockKey]) -> None:
        """Comes before the task's end. What computing a cached partition adds to accumulators counts once."""
        for block in stored:
            if self.locations.add(block.key, block.places) and block.updates is not None:
                task.job.updates.append(block.updates)
        for key in evicted:
            self.locations.remove(key, task.place)

    def time_passed(self) -> None:
        """Gives idle workers the tasks that have waited too long for another, and then copies of slow tasks."""
        self._launch(shares_overdue=True)
        if self._policy.speculation is not None:
            self._copy_stragglers(self._policy.speculation, self._clock())

    def _copy_stragglers(self, speculation: Speculation, now: float) -> None:
        for state in self._jobs.values():
            for stage in {task.stage for task in state.running if task.place != DRIVER and not state.job.failure}:
                for slow in speculation.stragglers(stage, now):
                    if idle := self._places.idle(self._pool(state, stage), other_than=slow.place):
                        self._start(state, stage, slow.partition, idle)

    def shuffle_sizes(self, shuffle: ShuffleDependency) -> list[dict[int, BucketSize]]:
        """By map partition, for a shuffle that has been written."""
        return [self._map_outputs[shuffle.id].sizes[number] for number in range(shuffle.rdd.num_partitions)]

    def shuffle_removed(self, shuffle: ShuffleDependency) -> None:
        if outputs := self._map_outputs.get(shuffle.id):
            outputs.forget()
            if self.cluster is not None:
                self._drop_outputs(shuffle.id, shuffle.rdd.num_partitions)

    def _roll_back(self, shuffle: ShuffleDependency) -> None:
        """A lost output has come back different, as when rows are dealt out in the order of their arrival.

        Mixing what was computed from the old one and the new could lose or repeat rows, so the old work goes.
        """
        assert self.cluster is not None
        stale = {rdd.id: rdd for rdd in computed_from(shuffle, [*self._computed, *(job.rdd for job in self._jobs)])}
        for outputs in self._map_outputs.copy().values():
            if outputs.rdd_id in stale:
                outputs.roll_back()
        for rdd in stale.values():
            if rdd.cache_id is not None:
                self.locations.empty(rdd.cache_id)
                self.cluster.workspace.drop(rdd.cache_id)
        for job, state in list(self._jobs.items()):
            state.unqueue()
            if job.rdd.id not in stale or state.result.complete:
                continue
            if job.in_driver and job.results:  # its action may have sent those rows where they cannot be taken back
                job.outcome, job.failure = "failed", job.failure or error("CLUSTER_BLOCK_LOST")
                self._end(state)
            state.result.outputs.roll_back()
            for task in state.running:
                if task.stage.rdd.id in stale:
                    task.stage.started.pop(task.partition, None)
                    self._places.kill(task)
        self._queue_afresh()

    def _queue_afresh(self) -> None:
        """What has been queued may have lost its inputs or its place."""
        for state in list(self._jobs.values()):
            state.unqueue()
            if state.job.failure is None and not state.result.complete:
                self._queue_ready_tasks(state)

    def _pool(self, state: JobState, stage: Stage) -> str:
        if stage.rdd.on_workers:
            return ANY_WORKER
        return DRIVER if self.cluster is None or (stage is state.result and state.job.in_driver) else ANY_HOST

    def _near_input(self, stage: Stage, partition: int, pool: str) -> str | None:
        holders = (self._outputs(each).places.get(number) for each, number in paired_outputs(stage.rdd, partition))
        holder = next(filter(None, holders), None)
        return holder and self._places.beside(holder, pool, partition)

    def _task_ended(self, task: Task) -> JobState | None:
        """The state of the task's job, or None if that no longer needs the task."""
        if task.place in self._places.free:
            self._places.free[task.place] += 1
        state = self._jobs[task.job]
        state.running.remove(task)
        attempts = task.stage.started.get(task.partition, [])
        is_needed = task in attempts
        if is_needed:
            attempts.remove(task)
        if task.job.failure is not None or state.result.complete:
            self._finish_if_idle(state)
            return None
        return state if is_needed else None

    def _queue_ready_tasks(self, state: JobState, starts: list[Stage] | None = None) -> None:
        """Walks back from the result, or `starts`, through missing outputs, to the stages whose inputs are there."""
        if state.result.complete:
            self._end(state)
            return
        pending, seen = [state.result] if starts is None else starts, set[tuple[int, int]]()
        while pending:
            stage = pending.pop()
            parents = self._parents(state, stage)
            missing = [parent for parent in parents if not parent.complete]
            for parent in missing:
                parent.readers[stage.id] = stage
                if (parent.id, len(parent.wanted)) not in seen:
                    seen.add((parent.id, len(parent.wanted)))
                    pending.append(parent)
            if missing:
                continue
            self.announcer.stage_ready(state.job, stage, parents)
            now, pool = self._clock(), self._pool(state, stage)
            for partition in stage.wanted:
                if partition not in stage.outputs.places and partition not in stage.started:
                    if pool != DRIVER and (holder := self.locations.best_place(stage.rdd, partition)):
                        state.queue(holder, stage, partition, now)
                    elif pool != DRIVER and self.cluster and (near := self._near_input(stage, partition, pool)):
                        state.queue(near, stage, partition, -math.inf)  # not worth leaving another place idle
                    else:
                        state.queue(pool, stage, partition, now)

    def _parents(self, state: JobState, stage: Stage) -> list[Stage]:
        if stage.rdd.on_workers or self.cluster:  # what lies behind a cached RDD is needed only while some is missing
            stage.inputs = stage_of(stage.rdd, self.locations.holds_all)[1]
        elif stage.inputs is None:
            stage.inputs = stage_of(stage.rdd)[1]
        parents = []
        for shuffle in stage.inputs:
            wanted: Collection[int] = range(shuffle.rdd.num_partitions)
            if shuffle.is_handover and len(stage.wanted) < stage.rdd.num_partitions:
                wanted = handed_over(shuffle, stage.rdd, stage.wanted)
            parent = state.map_stages.get(shuffle.id)
            if parent is None:
                parent = Stage(self._new_stage_id(), shuffle.rdd, shuffle, self._outputs(shuffle), wanted)
                state.map_stages[shuffle.id] = parent
            elif len(parent.wanted) < shuffle.rdd.num_partitions:
                parent.wanted = sorted({*parent.wanted, *wanted})
            parents.append(parent)
        return parents

    def _outputs(self, shuffle: ShuffleDependency) -> Outputs:
        if shuffle.id not in self._map_outputs:
            self._map_outputs[shuffle.id] = Outputs(shuffle.rdd.id)
            weakref.finalize(shuffle, self._forget_shuffle, shuffle.id, shuffle.rdd.num_partitions).atexit = False
        return self._map_outputs[shuffle.id]

    def _forget_shuffle(self, shuffle_id: int, map_partitions: int) -> None:
        del self._map_outputs[shuffle_id]
        self._drop_outputs(shuffle_id, map_partitions)

    def _drop_outputs(self, shuffle_id: int, map_partitions: int) -> None:
        for executor in set(self._places.executors.values()):
            executor.drop_shuffle(shuffle_id, map_partitions)

    def _end(self, state: JobState) -> None:
        """Stops the job's remaining tasks. It ends when they have, so that its caller can clean up after them."""
        state.queues.clear()
        for task in state.running:
            self._places.kill(task)
        self._finish_if_idle(state)

    def _finish_if_idle(self, state: JobState) -> None:
        if not state.running:
            del self._jobs[state.job]
            self.announcer.job_ended(state.job)
            state.job.finished.set()

    def _launch(self, shares_overdue: bool = False) -> None:
        """Gives each free slot to the job that holds the fewest, so that a long job does not starve a short one."""
        while chosen := self._next_to_start() or ((shares_overdue or self.cluster) and self._next_overdue()):
            state, queue, place = chosen
            stage, partition = state.take(queue)
            if partition in stage.outputs.places:  # another job has written this map output meanwhile
                del stage.started[partition]
                if not stage.started:
                    self._queue_ready_tasks(state)
            else:
                self._jobs[state.job] = self._jobs.pop(state.job)  # jobs that hold equally many take turns
                self._start(state, stage, partition, place)

    def _next_to_start(self) -> tuple[JobState, str, str] | None:
        for place, free in self._places.free.items():
            if free:
                other = self._places.pools[place]
                if waiting := [
                    state for state in self._jobs.values() if place in state.queues or other in state.queues
                ]:
                    state = min(waiting, key=lambda candidate: len(candidate.running))
                    if not (state.running and place == DRIVER and free <= self._policy.spare_slots):
                        return state, place if place in state.queues else other, place
        return None

    def _next_overdue(self) -> tuple[JobState, str, str] | None:
        latest = self._clock() - self._policy.locality_wait
        for state in self._jobs.values():
            for place, queue in state.queues.items():
                pool = self._places.pools.get(place, DRIVER)
                if pool != DRIVER and queue[0][2] <= latest and (idle := self._places.idle(pool)):
                    return state, place, idle
        return None

    def _start(self, state: JobState, stage: Stage, partition: int, place: str) -> None:
        task = Task(self._tasks_started, state.job, stage, partition, place, self._clock())
        self._tasks_started += 1
        if place != DRIVER or self.cluster:
            task.rdds, inputs = stage_of(stage.rdd, self.locations.holds_all)
            if any(rdd.cache_id is not None for rdd in task.rdds):
                task.holders = self.locations.holders(stage.rdd, partition)
            if self.cluster:
                if not stage.attempts:
                    self._computed.update(task.rdds)
                task.inputs = {each.id: self._outputs(each).table(each.rdd.num_partitions) for each in inputs}
                task.peers = self.cluster.peers_in_driver(task) if place == DRIVER else None
        stage.attempts[partition] = task.attempt + 1
        stage.started[partition].append(task)
        state.running.add(task)
        self._places.free[place] -= 1
        self.announcer.task_started(task)
        self._places.executors[place].launch(task)
