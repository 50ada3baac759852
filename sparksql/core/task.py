"""What a running task can reach, and how it stops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from sparksql.core.blocks import BlockStore
from sparksql.core.memory import MemoryBudget


class TaskKilled(BaseException):
    """Unwinds a task whose result is no longer wanted."""


class FetchFailed(Exception):
    """A map output is gone. The scheduler computes it again, and then the task that needed it."""

    def __init__(self, shuffle_id: int, map_partition: int) -> None:
        super().__init__(shuffle_id, map_partition)
        self.shuffle_id, self.map_partition = shuffle_id, map_partition


class TaskContext:
    """One attempt at one partition."""

    def __init__(self, blocks: BlockStore, stage_id: int, partition: int, attempt: int) -> None:
        self.blocks = blocks
        self.memory: MemoryBudget = blocks.budget
        self.stage_id, self.partition, self.attempt = stage_id, partition, attempt
        self.metrics: Counter[Hashable] = Counter()  # added to the job's, once, if this attempt succeeds
        self.killed = False

    def check_killed(self) -> None:
        """Long work calls this at least every few milliseconds."""
        if self.killed:
            raise TaskKilled
