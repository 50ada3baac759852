"""What the core asks of a cluster, whose places are other machines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

if TYPE_CHECKING:
    from sparksql.core.codecs import Codec
    from sparksql.core.jobs import Task
    from sparksql.core.rdd import BaseRDD, CachedRDD
    from sparksql.core.shuffle import BucketSize, ShuffleDependency, ShufflePart
    from sparksql.core.task import BlockKey, TaskContext
    from sparksql.core.workspace import Workspace

A = TypeVar("A", bound=Callable[..., Any])

# By map partition: the place that holds the output and the task that wrote it, or None while it is lost.
OutputTable: TypeAlias = Sequence[tuple[str, int] | None]


class Written(NamedTuple):
    """A map task's result on a cluster."""

    sizes: dict[int, BucketSize]
    checksum: int


class Gauge:
    """Counts in a stage's lineage. What its copies on a cluster count is added to it."""

    def take(self) -> Sequence[float]:
        """What it has counted since the last call."""
        raise NotImplementedError

    def add(self, counts: Sequence[float]) -> None:
        raise NotImplementedError


def portable(action: A) -> A:
    """Marks a job's action that may run on another machine: it and its result pickle, and it shares nothing.

    Any other action on batches runs in the driver, which fetches them from the cluster.
    """
    action.is_portable = True  # type: ignore[attr-defined]
    return action


def host_of(place: str) -> str:
    """The place of a host's worker process is the host's, a slash and a name."""
    return place.partition("/")[0]


class Peers(Protocol):
    """One task's way to the blocks of a cluster."""

    @property
    def place(self) -> str: ...

    def write_shuffle(
        self, shuffle: ShuffleDependency, pieces: Iterable[tuple[int, Any]], task: TaskContext
    ) -> Written: ...

    def read_shuffle(self, shuffle: ShuffleDependency, part: ShufflePart, task: TaskContext) -> Iterator[Any]: ...

    def read_cached(self, place: str, key: BlockKey, task: TaskContext) -> Iterator[Any]:
        """The encoded items of a partition that is cached at another place."""


class Cluster(Protocol):
    @property
    def workspace(self) -> Workspace: ...

    @property
    def broadcast_limit(self) -> int:
        """The bytes of the largest table that is worth building on every host."""

    def peers_in_driver(self, task: Task) -> Peers: ...

    def fetched(self, rdd: BaseRDD[Any]) -> BaseRDD[Any]:
        """The same partitions for tasks in the driver, computed on the cluster."""

    def cached(self, parent: BaseRDD[Any], codec: Codec) -> CachedRDD[Any]: ...

    def task_failed(self, task: Task, failure: BaseException) -> None:
        """Hears of the failures of the driver's own tasks, which may tell of a host that cannot be reached."""
