"""When the scheduler tries again, stops waiting for a worker, or starts a second copy of a slow task."""

from __future__ import annotations

from typing import NamedTuple

from sparksql.core.jobs import Task
from sparksql.core.stages import Stage
from sparksql.core.task import BlockMissing, FetchFailed, WorkerLost
from sparksql.errors import PythonException

_LEAST_STRAGGLER_SECONDS = 0.1


class Speculation(NamedTuple):
    quantile: float
    multiplier: float

    def stragglers(self, stage: Stage, now: float) -> list[Task]:
        """The tasks that have had no copy yet, and have run far longer than the stage's finished ones."""
        durations = sorted(stage.durations)
        if len(durations) < max(1, int(self.quantile * (len(durations) + len(stage.started)))):
            return []
        limit = max(self.multiplier * durations[len(durations) // 2], _LEAST_STRAGGLER_SECONDS)
        alone = [tasks[0] for tasks in stage.started.values() if len(tasks) == 1]
        return [t for t in alone if now - t.started > limit and stage.attempts[t.partition] == t.attempt + 1]


class Policy(NamedTuple):
    max_failures: int
    max_python_failures: int = 1
    locality_wait: float = 3.0
    speculation: Speculation | None = None
    spare_slots: int = 0  # of the driver's; they go only to jobs that hold none

    def attempts_allowed(self, failure: BaseException) -> int:
        """An error in the query or its data would only happen again, so it fails the job at once."""
        if isinstance(failure, FetchFailed | BlockMissing):
            return max(self.max_failures, 2)
        if isinstance(failure, WorkerLost | OSError):
            return self.max_failures
        return self.max_python_failures if isinstance(failure, PythonException) else 1
