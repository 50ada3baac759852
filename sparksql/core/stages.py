"""The scheduler's record of how far each job and stage has come."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Hashable
from typing import Any

from sparksql.core.jobs import Job, Task
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import OutputTable, host_of
from sparksql.core.shuffle import ShuffleDependency

# With DRIVER, the pools of places: worker processes, and the threads of a cluster's hosts.
ANY_WORKER, ANY_HOST = "any worker", "any host"


class Outputs:
    """Where each finished partition of a stage was computed. All jobs that need a shuffle share its outputs."""

    def __init__(self, rdd_id: int) -> None:
        self.rdd_id = rdd_id
        self.places: dict[int, str] = {}
        self.counted: set[int] = set()  # by accumulators, which must not count a lost output again
        self.sizes: dict[int, Any] = {}  # what each map task told of its buckets
        self.first_readers: dict[int, int] = {}  # the id of the first task that started after the output was written
        # Only on a cluster:
        self.writers: dict[int, int] = {}  # the id of the task that wrote each
        self.checksums: dict[int, int] = {}  # of lost ones too
        self.rollbacks = 0
        self._table: OutputTable | None = None

    def table(self, count: int) -> OutputTable:
        """The same object until an output comes or goes, so that a host is sent it once."""
        if self._table is None:
            self._table = [(self.places[n], self.writers[n]) if n in self.places else None for n in range(count)]
        return self._table

    def written(self, task: Task, checksum: int) -> bool:
        """Whether the output is the same as any earlier one of its partition."""
        earlier = self.checksums.get(task.partition, checksum)
        self.writers[task.partition], self.checksums[task.partition], self._table = task.id, checksum, None
        return earlier == checksum

    def forget(self, host: str | None = None) -> None:
        """The outputs on one host, or all."""
        for partition in [number for number, place in self.places.items() if host in (None, host_of(place))]:
            del self.places[partition]
            self._table = None

    def roll_back(self) -> None:
        self.forget()
        self.checksums.clear()
        self.rollbacks += 1

    def missed(self, partition: int, reader: Task) -> None:
        """Forgets an output, unless the reader may have looked for an earlier one that has since been replaced."""
        if reader.id >= self.first_readers.get(partition, 0):
            self.places.pop(partition, None)
            self._table = None


class Stage:
    """One job's progress through the partitions of one RDD."""

    def __init__(
        self,
        stage_id: int,
        rdd: BaseRDD[Any],
        shuffle: ShuffleDependency | None,
        outputs: Outputs,
        wanted: Collection[int],
    ) -> None:
        self.id, self.rdd, self.shuffle, self.outputs, self.wanted = stage_id, rdd, shuffle, outputs, wanted
        self.inputs: list[ShuffleDependency] | None = None
        self.readers: dict[int, Stage] = {}  # the stages that have had to wait for it, by id
        self.announced = False
        self.started: dict[int, list[Task]] = {}  # the running attempts; none while the partition is queued
        self.attempts: dict[int, int] = {}
        self.failures: dict[Hashable, int] = {}  # by partition and cause
        self.durations: list[float] = []

    @property
    def complete(self) -> bool:
        done = self.outputs.places
        if len(done) < len(self.wanted):
            return False
        return len(done) == self.rdd.num_partitions or all(partition in done for partition in self.wanted)


class JobState:
    def __init__(self, job: Job, result: Stage) -> None:
        self.job, self.result = job, result
        self.map_stages: dict[int, Stage] = {}
        self.queues: dict[str, deque[tuple[Stage, int, float]]] = {}  # by place; each partition with its time of entry
        self.running: set[Task] = set()

    def queue(self, place: str, stage: Stage, partition: int, now: float) -> None:
        stage.started[partition] = []
        self.queues.setdefault(place, deque()).append((stage, partition, now))

    def unqueue(self) -> None:
        for queue in self.queues.values():
            for stage, partition, _ in queue:
                del stage.started[partition]
        self.queues.clear()

    def take(self, place: str) -> tuple[Stage, int]:
        stage, partition, _ = self.queues[place].popleft()
        if not self.queues[place]:
            del self.queues[place]
        return stage, partition
