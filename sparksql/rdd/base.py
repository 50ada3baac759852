"""What every part of the RDD stands on: its lineage, and the ways to extend and to run it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar, cast

from sparksql.collector import collector_paused
from sparksql.core.lineage import ancestry, describe_stages
from sparksql.core.rdd import new_rdd_id
from sparksql.core.transport import TransportedShuffle
from sparksql.errors import error
from sparksql.rdd import arguments, nodes
from sparksql.rdd.batches import PICKLE, pickled_result, unpickled
from sparksql.rdd.hashing import Partitioner
from sparksql.rdd.nodes import Node
from sparksql.rdd.scatter import AlreadySplit, Pieces
from sparksql.rdd.steps import Step, pipeline
from sparksql.settings import core

if TYPE_CHECKING:
    from sparksql.rdd.api import RDD
    from sparksql.rdd.context import SparkContext

T = TypeVar("T", covariant=True)

_MOST_GROWN_PARTITIONS = 64


class Lineage(Generic[T]):
    """Either a node of the lineage, or a narrow step after another RDD.

    Steps become a node, and their functions are pickled, when PySpark would pickle them: at an action, a shuffle or
    `persist`. So a function sees the same values of its variables here as there.
    """

    def __init__(
        self,
        context: SparkContext,
        origin: Node | Callable[[], Node] | tuple[Lineage[Any], Step],
        partitioner: Partitioner | None = None,
    ) -> None:
        self.ctx, self.partitioner = context, partitioner
        self._id = new_rdd_id()
        self._name: str | None = None
        self._origin = origin
        self._built = origin if isinstance(origin, Node) else None
        self._start: Lineage[Any] | None = (origin[0]._start or origin[0]) if isinstance(origin, tuple) else None

    @property
    def _node(self) -> Node:
        if self._built is None:
            self._built = self._origin() if callable(self._origin) else self._followed_by("PythonRDD")
        return self._built

    def _pin(self) -> Node:
        """Makes later steps read this RDD's node, and not run its steps again as part of their own."""
        self._origin, self._start, self._node.is_pinned = self._node, None, True
        return self._node

    def _followed_by(self, name: str, *last: Step) -> Node:
        rdd, steps = self, list(reversed(last))
        while isinstance(rdd._origin, tuple):
            rdd, step = rdd._origin
            steps.append(step)
        return pipeline(name, rdd._node, steps[::-1])

    def _new(self, node: Node, partitioner: Partitioner | None = None) -> RDD[Any]:
        return cast("RDD[Any]", type(self)(self.ctx, node, partitioner))

    def _then(self, function: Callable[..., Any], apply: Any = None, keeps_keys: bool = False) -> RDD[Any]:
        step = Step(arguments.function("f", function), apply)
        return cast("RDD[Any]", type(self)(self.ctx, (self, step), self.partitioner if keeps_keys else None))

    def _shuffle(
        self, name: str, count: int, split: Callable[..., Pieces], records: Callable[[Any], Iterable[Any]]
    ) -> Node:
        """`split` is the map side's last step, and `records` opens each of its pieces."""
        writer = self._followed_by(name, Step(split))
        dependency = TransportedShuffle(writer, AlreadySplit(count), PICKLE, self.ctx._runtime.workers.transport)
        return nodes.shuffled("ShuffledRDD", dependency, records)

    def _partition_count(self, given: int | None, *others: Lineage[Any]) -> int:
        """For a shuffle of this RDD and the others."""
        if given is not None:
            return arguments.count("numPartitions", given)
        if self.ctx._runtime.settings.is_set(core.DEFAULT_PARALLELISM):
            return self.ctx.defaultParallelism
        count = max(1, sum(rdd.getNumPartitions() for rdd in (self, *others)))
        if count <= _MOST_GROWN_PARTITIONS:
            return count
        # A loop of unions and joins doubles the partitions in each round, and a shuffle's cost is their square.
        behind = {node.id: node for rdd in (self, *others) for node in ancestry(rdd._node)}.values()
        read = sum(node.num_partitions for node in behind if not node.dependencies)
        shuffled = [n.num_partitions for n in behind if any(isinstance(d, TransportedShuffle) for d in n.dependencies)]
        return min(count, max(_MOST_GROWN_PARTITIONS, self.ctx.defaultParallelism, read, *shuffled))

    def _gather(self, node: Node, partitions: Sequence[int] | None = None) -> list[Any]:
        self.ctx._prepare(node)
        results = self.ctx._runtime.run_job(node, pickled_result, partitions)
        with collector_paused():
            return list(unpickled(piece for pieces in results for piece in pieces))

    def _each_partition(self, name: str, action: Callable[[Iterator[Any]], Any]) -> list[Any]:
        """The action's one result for each partition."""
        return self._gather(self._followed_by(name, Step(lambda records, *_: [action(records)])))

    @property
    def context(self) -> SparkContext:
        return self.ctx

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> Self:
        self._name = name
        return self

    def getNumPartitions(self) -> int:
        return (self._start or self)._node.num_partitions

    def toDebugString(self) -> bytes:
        """The stages that compute this RDD."""
        return describe_stages(self._node).encode()

    def __repr__(self) -> str:
        kind = "PythonRDD" if self._start or self._built is None else self._built.name
        return f"{self._name or ''} {kind}[{self._id}] at sparksql".lstrip()

    def __reduce__(self) -> NoReturn:
        raise error("RDD_TRANSFORM_ONLY_VALID_ON_DRIVER")
