"""A stage as bytes for a worker."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator
from typing import Any

from sparksql.core.jobs import Task
from sparksql.core.pickling import Pickler
from sparksql.core.rdd import BaseRDD
from sparksql.core.task import BlockMissing, TaskContext


class _Absent(BaseRDD[Any]):
    """Stands for an RDD behind a shuffle or a cache, which the task should not have to compute."""

    def __init__(self, rdd_id: int, num_partitions: int) -> None:
        super().__init__("Absent", num_partitions)
        self.id = rdd_id

    def compute(self, partition: int, task: TaskContext) -> Iterator[Any]:
        raise task.doom(BlockMissing(None))  # the cache was given up while the task was on its way


class StagePickler(Pickler):
    included: set[int]

    def dump_stage(self, task: Task) -> None:
        """Parents come first, so that pickle meets no long chain and does not recurse."""
        rdds = sorted(task.rdds, key=lambda rdd: rdd.id)
        self.included = {rdd.id for rdd in rdds}
        self.dump((rdds, task.shuffle, None if task.shuffle else task.job.action))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, BaseRDD) and value.id not in self.included:
            return _Absent, (value.id, value.num_partitions)
        return super().reducer_override(value)


def pickle_stage(task: Task) -> bytes:
    file = io.BytesIO()
    StagePickler(file, pickle.HIGHEST_PROTOCOL).dump_stage(task)
    return file.getvalue()
