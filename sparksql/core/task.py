"""What a running task can reach, and how it stops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from sparksql.core.blocks import BlockStore
from sparksql.core.memory import MemoryBudget
from sparksql.errors import SparkException

if TYPE_CHECKING:
    from sparksql.core.remote import Peers

BlockKey: TypeAlias = tuple[int, int]  # a cache's id and a partition


class StoredBlock(NamedTuple):
    """A partition that a task has computed for a cache, with what that added to accumulators."""

    key: BlockKey
    places: Sequence[str]
    updates: bytes | None


class TaskKilled(BaseException):
    """Unwinds a task whose result is no longer wanted."""


class FetchFailed(Exception):
    """A map output is gone. The scheduler computes it again, and then the task that needed it."""

    def __init__(self, shuffle_id: int, map_partition: int) -> None:
        super().__init__(shuffle_id, map_partition)
        self.shuffle_id, self.map_partition = shuffle_id, map_partition


class BlockMissing(Exception):
    """A cached partition is not where the scheduler thought. The task runs again, and computes it."""

    def __init__(self, key: BlockKey | None) -> None:
        super().__init__(key)
        self.key = key


class WorkerLost(SparkException):
    """A worker process died while it ran the task."""


class TaskContext:
    """One attempt at one partition."""

    peers: Peers | None = None  # on a cluster

    def __init__(self, blocks: BlockStore, stage_id: int, partition: int, attempt: int) -> None:
        self.blocks = blocks
        self.memory: MemoryBudget = blocks.budget
        self.stage_id, self.partition, self.attempt = stage_id, partition, attempt
        self.metrics: Counter[Hashable] = Counter()  # added to the job's, once, if this attempt succeeds
        self.notes: dict[Hashable, Any] = {}  # that its operators leave for each other
        self.killed = False
        self.fate: Exception | None = None

    def doom(self, failure: Exception) -> Exception:
        """Makes the attempt end in this failure, even if the user's code catches it and goes on with half its input."""
        self.killed, self.fate = True, failure
        return failure

    def check_killed(self) -> None:
        """Long work calls this at least every few milliseconds."""
        if self.killed:
            raise TaskKilled

    def end(self) -> None:
        """Called on the task's thread, however the task ended."""
