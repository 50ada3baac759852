"""A query's batches in order, while it runs. Tasks wait for the reader, so memory does not grow with the result."""

from __future__ import annotations

import threading
import uuid
from collections import defaultdict, deque
from collections.abc import Generator, Iterator

import pyarrow as pa

from sparksql.columnar.arrays import plain_batch
from sparksql.core.task import FetchFailed, TaskContext, TaskKilled
from sparksql.errors import error
from sparksql.execution.query import QueryExecution

_BATCHES_AHEAD = 2  # for each task
_KILL_CHECK_SECONDS = 0.05
_STOP_GRACE_SECONDS = 0.5


class _NotToBeRetried(Exception):
    """Carries a task's failure past the scheduler. A second attempt would repeat rows that are out already."""


class _Stream:
    """Tasks start in the order of their partitions, so the one that the reader waits for is never kept from a slot."""

    def __init__(self, query: QueryExecution, text: str) -> None:
        self.query, self.text, self.group = query, text, str(uuid.uuid4())
        self._data_types = [column.data_type for column in query.analyzed.output]
        self._waiting: dict[int, deque[pa.RecordBatch | None]] = defaultdict(deque)  # None ends a partition
        self._changed = threading.Condition()
        self._has_ended = False
        self._failures: list[BaseException] = []
        self._reading, self._partitions_ahead = 0, 4 * query.context.runtime.parallelism

    def produce(self) -> None:
        try:
            with self.query.context.runtime.job_group(self.group, self.text):
                self.query.run(self._hand_over)
        except BaseException as failure:
            self._failures.append(failure.args[0] if isinstance(failure, _NotToBeRetried) else failure)
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def _hand_over(self, batches: Iterator[pa.RecordBatch], task: TaskContext) -> None:
        try:
            if task.attempt:  # a cluster has had to compute the partition's rows again
                raise error("CLUSTER_BLOCK_LOST")
            for batch in filter(len, batches):
                self._put(plain_batch(batch, self._data_types), task)
        except TaskKilled:
            raise
        except Exception as failure:
            raise _NotToBeRetried(
                error("CLUSTER_BLOCK_LOST") if isinstance(failure, FetchFailed) else failure
            ) from None
        self._put(None, task)

    def _put(self, batch: pa.RecordBatch | None, task: TaskContext) -> None:
        with self._changed:
            waiting = self._waiting[task.partition]
            while len(waiting) >= _BATCHES_AHEAD or task.partition >= self._reading + self._partitions_ahead:
                task.check_killed()
                self._changed.wait(_KILL_CHECK_SECONDS)
            waiting.append(batch)
            self._changed.notify_all()

    def take(self) -> pa.RecordBatch | None:
        """The next batch, or None once the query has ended."""
        with self._changed:
            while True:
                waiting = self._waiting[self._reading]
                while not waiting and not self._has_ended:
                    self._changed.wait(_KILL_CHECK_SECONDS)  # a Ctrl-C just before the sleep does not end it
                if self._failures:
                    raise self._failures.pop()
                if not waiting:
                    return None
                self._changed.notify_all()
                if (batch := waiting.popleft()) is not None:
                    return batch
                del self._waiting[self._reading]
                self._reading += 1


def stream_batches(query: QueryExecution, text: str) -> Generator[pa.RecordBatch, None, None]:
    """Their columns are plain. Closing the generator cancels the query."""
    stream = _Stream(query, text)
    thread = threading.Thread(target=stream.produce, name="sparksql-query", daemon=True)
    thread.start()
    try:
        while (batch := stream.take()) is not None:
            yield batch
        thread.join()
    finally:
        if thread.is_alive():
            query.context.runtime.cancel_group(stream.group, "it was interrupted", future_jobs=True)
            thread.join(_STOP_GRACE_SECONDS)
