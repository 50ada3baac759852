"""Physical plans: operators, each with the RDD that runs it."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias

import pyarrow as pa

from sparksql.catalyst.display import tree_text, value_text
from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.types import DataType
from sparksql.core.rdd import BaseRDD
from sparksql.core.runtime import Runtime
from sparksql.errors import error
from sparksql.execution.meters import Meter, MeteredRDD, Reading
from sparksql.settings import Settings, execution
from sparksql.sources.rereads import Rereads

Batches: TypeAlias = Iterator[pa.RecordBatch]

# What an operator may hold whatever the budget says. With less it would spill and make no progress.
WORKING_BYTES = 1 << 19
ROWS_WORTH_A_TASK = 50_000
_ROWS_PER_PARTITION = 200_000  # with room to spare in a hash table of 1 << 18
_MOST_PARTITIONS = 100

# For scans and inboxes. No two queries share one, since a query's tasks also run the scans behind a cache or an RDD.
OPERATOR_IDS = itertools.count(1)


class ExecutionContext:
    """What the operators of one query share."""

    def __init__(self, runtime: Runtime, settings: Settings) -> None:
        self.runtime, self.settings = runtime, settings
        self.metrics: Counter[Hashable] = Counter()
        self.scan_ids: list[int] = []
        self.adapts = False  # whether planning may run stages to learn their sizes
        self.running: PhysicalPlan | None = None  # the last of those
        self.rereads: Rereads | None = None
        self.ran_early: dict[object, Explained] = {}  # what filled each source that stands for a part of the query
        self.cancelled_because: str | None = None

    def check_cancelled(self) -> None:
        """For a request that came between two of the query's jobs."""
        if self.cancelled_because is not None:
            raise error("SPARK_JOB_CANCELLED", reason=self.cancelled_because)

    @property
    def chooses_partitions(self) -> bool:
        return not self.settings.is_set(execution.SHUFFLE_PARTITIONS)

    def partitions_for(self, rows: float) -> int:
        """One for a few rows; otherwise enough for every core, and for hash tables that stay in its cache."""
        if rows < ROWS_WORTH_A_TASK:
            return 1
        cores = self.runtime.parallelism
        return cores * math.ceil(min(rows / _ROWS_PER_PARTITION, _MOST_PARTITIONS) / cores)

    def shuffle_partitions(self, rows: float) -> int:
        return self.partitions_for(rows) if self.chooses_partitions else self.settings[execution.SHUFFLE_PARTITIONS]


class Explained:
    """A line of EXPLAIN and the lines below it. Its details become text only on request."""

    def __init__(
        self,
        name: str,
        details: Sequence[object],
        inputs: Sequence[Explained],
        read: Callable[[], Reading] = Reading,
        compiled: bool = False,
    ) -> None:
        self.name, self.details, self.inputs, self.read, self.compiled = name, details, inputs, read, compiled
        self.scan_number: int | None = None  # its place among the query's scans

    @property
    def details_text(self) -> str:
        """A detail that ends in a colon labels the next."""
        texts = [value_text(detail) for detail in self.details if detail is not None]
        return "".join(f"{text}{' ' if text.endswith(':') else ', '}" for text in texts).removesuffix(", ")


class PhysicalPlan(Explained):
    """The batches of `rdd` have the columns `output`. `depth` counts the operators that run nested in one task."""

    def __init__(
        self,
        name: str,
        details: Sequence[object],
        inputs: Sequence[Explained],
        output: Sequence[Attribute],
        rdd: BaseRDD[pa.RecordBatch],
        depth: int | None = None,
        meter: Meter | None = None,
    ) -> None:
        meter = meter or Meter()
        super().__init__(name, details, inputs, meter.read)
        self.output = tuple(output)
        self.scan: Scan | None = None  # if it is one
        self.inboxes: tuple[int, ...] = ()  # where a task may leave it tests of its rows; see `sources.sifting`
        self.rdd: BaseRDD[pa.RecordBatch] = MeteredRDD(rdd, meter)
        below = [plan.depth for plan in inputs if isinstance(plan, PhysicalPlan)]
        self.depth: int = 1 + max(below, default=0) if depth is None else depth

    @property
    def partitions(self) -> int:
        return self.rdd.num_partitions

    @property
    def data_types(self) -> list[DataType]:
        return [column.data_type for column in self.output]


def physical_text(plan: PhysicalPlan) -> str:
    """A star marks the operators that are compiled."""
    return tree_text(
        plan, lambda node: f"{'* ' * node.compiled}{node.name} {node.details_text}".rstrip(), lambda node: node.inputs
    )
