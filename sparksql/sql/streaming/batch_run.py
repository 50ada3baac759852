"""One micro-batch as it runs. Each step of it is an ordinary query."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.core.task import TaskContext
from sparksql.execution.batches import merge_small, plain_batches
from sparksql.execution.query import QueryExecution
from sparksql.functions.families.environment import fix_query_time
from sparksql.functions.families.stream_meters import tally
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings
from sparksql.sources.checkpoint import CheckpointSource, Held, hold
from sparksql.sql.streaming.checkpoint import Batch

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


class Rows:
    """Plain batches that are kept under the memory budget, and go to disk when it runs out."""

    def __init__(self, session: SparkSession, schema: t.StructType, held: list[Held]) -> None:
        self._source = CheckpointSource(schema, session._application.runtime.blocks, lambda: held)
        self._held = self._source.materialise()
        self.count = sum(rows for _, rows in held)

    @property
    def memory_bytes(self) -> int:
        return sum(block.memory_bytes for block, _ in self._held)

    def batches(self) -> Iterator[pa.RecordBatch]:
        return (batch for block, _ in self._held for batch in block.read())

    def scan(self, columns: Sequence[e.Attribute]) -> p.Scan:
        return p.Scan(self._source, tuple(columns), tuple(range(len(columns))))


def renewed_columns(columns: Sequence[e.Attribute]) -> tuple[e.Attribute, ...]:
    return tuple([column.replace(id=e.new_id()) for column in columns])


def moment(milliseconds: int) -> e.Literal:
    return e.Literal(milliseconds * 1000, t.TIMESTAMP)


class BatchRun:
    def __init__(self, session: SparkSession, settings: Settings, batch: Batch, title: str) -> None:
        self.session, self.settings, self.batch, self._title = session, settings, batch, title
        self.site = CallSite(settings)
        self.metrics: Counter[Hashable] = Counter()
        self.queries: list[QueryExecution] = []

    def call(self, name: str, *args: e.Expression) -> e.Expression:
        return BUILT_IN.resolve(name, args, self.site)

    def tallied(self, flag: e.Expression, key: Hashable) -> e.Expression:
        return tally.call(self.site, [flag], t.BOOLEAN, key=key)

    def hold(self, plan: p.LogicalPlan) -> Rows:
        application, data_types = self.session._application, [column.data_type for column in plan.output]

        def keep(batches: Iterator[pa.RecordBatch], task: TaskContext) -> Held:
            return hold(plain_batches(merge_small(batches, data_types), data_types), task)

        query = QueryExecution(application.cache.use_cached(plan), application.runtime, self.settings, self._title)
        held = query.run(keep)
        self.metrics.update(query.context.metrics)
        self.queries.append(query)
        return Rows(self.session, plan.schema, [each for each in held if each[1]] or held[:1])

    def held_plan(self, plan: p.LogicalPlan) -> tuple[p.LogicalPlan, Rows]:
        """Runs the plan, and gives one with the same columns that reads its rows."""
        distinct = tuple(dict.fromkeys(plan.output))
        is_plain = len(distinct) == len(plan.output)
        rows = self.hold(plan if is_plain else p.Project(distinct, plan))
        return rows.scan(distinct) if is_plain else p.Project(plan.output, rows.scan(distinct)), rows

    def pinned(self, plan: p.LogicalPlan, query_id: str) -> p.LogicalPlan:
        """Gives the clock and the random numbers values that are the batch's own, and the same when it runs again."""
        places: dict[Hashable, int] = {}

        def reseed(node: e.Expression) -> e.Expression:
            if not isinstance(node, e.Call) or node.function.deterministic or "seed" not in dict(node.options):
                return node
            options = dict(node.options)
            text = f"{query_id} {self.batch.number} {places.setdefault(options['seed'], len(places))}"
            options["seed"] = int.from_bytes(hashlib.sha256(text.encode()).digest()[:16])
            return node.replace(options=tuple(options.items()))

        def in_plan(node: p.LogicalPlan) -> p.LogicalPlan:
            return node.map_expressions(lambda root: root if root.deterministic else root.rewrite(up=reseed))

        return fix_query_time(plan.rewrite(up=in_plan, needs=e.Call.kind), moment(self.batch.started))
