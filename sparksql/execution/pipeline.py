"""Pipelines: the filters, projections and join probes that rows pass through between two places where they wait."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sparksql.catalyst import expressions as e
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.core.rdd import MapPartitionsRDD
from sparksql.core.task import TaskContext
from sparksql.execution.aggregation import Aggregation
from sparksql.execution.build_side import BuildInput, JoinTable
from sparksql.execution.early_tests import EarlyTests
from sparksql.execution.exchange import Summary
from sparksql.execution.physical import OPERATOR_IDS, Batches, ExecutionContext, Explained, PhysicalPlan
from sparksql.execution.segments import PipelineTask, Segment, plan_segments
from sparksql.execution.steps import Define, Keep, Probe, Step, as_column
from sparksql.lazy import cached_property
from sparksql.settings import execution
from sparksql.sources.sifting import offered, offering

# Below this, kernels finish before the compiler would.
_ROWS_WORTH_COMPILING = 20_000


class OpenPipeline(NamedTuple):
    """A pipeline that may still take more steps."""

    source: PhysicalPlan
    output: tuple[e.Attribute, ...]
    rows: float  # the most that any step is expected to see
    steps: tuple[Step, ...] = ()
    builds: Mapping[BuildInput, Explained] = {}

    @staticmethod
    def over(source: PhysicalPlan, rows: float) -> OpenPipeline:
        return OpenPipeline(source, source.output, rows)

    def then(self, steps: Sequence[Step], output: Sequence[e.Attribute]) -> OpenPipeline:
        return self._replace(steps=(*self.steps, *steps), output=tuple(output))

    def with_columns(self, expressions: Sequence[e.Expression]) -> tuple[OpenPipeline, list[e.Attribute]]:
        """This pipeline with the expressions among its columns, and those columns."""
        definitions: list[e.Alias] = []
        columns = [as_column(expression, definitions) for expression in expressions]
        added = [definition.attribute for definition in definitions]
        return self.then([Define(tuple(definitions))], [*self.output, *added]) if added else self, columns

    @property
    def is_whole_table(self) -> bool:
        return self.source.scan is not None and all(isinstance(step, Define) for step in self.steps)

    def is_clustered_by(self, key: e.Expression) -> bool:
        """Whether its rows come roughly in the order of the key, going by the statistics."""
        scan = self.source.scan
        if scan is None or len(key.references) != 1:
            return False
        known = scan.relation.statistics(scan).columns.get(*key.references)
        return known is not None and known.is_clustered

    def close(self, context: ExecutionContext, aggregation: Aggregation | None = None) -> PhysicalPlan:
        source = self.source
        if aggregation is None and not self.steps and self.output == source.output:
            return source
        mode = context.settings[execution.CODEGEN_MODE]
        compiled = mode == "always" or (mode == "auto" and self.rows >= _ROWS_WORTH_COMPILING)
        runner = _Runner(source.output, self.steps, aggregation or self.output, compiled, source.inboxes)
        top = _explain(runner.segments, source, self.builds, aggregation)
        if top is source:
            top = Explained("Project", [self.output], [source])
        name = " > ".join(dict.fromkeys(_title(step) for step in self.steps)) or top.name
        rdd = MapPartitionsRDD(f"Pipeline: {name}", source.rdd, runner, [build.dependency for build in self.builds])
        output = self.output if aggregation is None else aggregation.state
        plan = PhysicalPlan(top.name, top.details, top.inputs, output, rdd, source.depth + len(runner.segments))
        plan.read, plan.compiled = top.read, top.compiled
        plan.inboxes = (runner.inbox,) if source.inboxes and aggregation is None else ()
        return plan


class _Runner:
    """Runs one partition. If the last step is a join that keeps its build rows, the last item is their marks."""

    def __init__(
        self,
        source: Sequence[e.Attribute],
        steps: Sequence[Step],
        sink: Sequence[e.Attribute] | Aggregation,
        compiled: bool,
        source_inboxes: Sequence[int],
    ) -> None:
        self.inbox, self._source_inboxes = next(OPERATOR_IDS), source_inboxes
        self._early = (
            EarlyTests(source, steps, () if isinstance(sink, Aggregation) else sink) if source_inboxes else None
        )
        self._plan = source, steps, sink, compiled
        self._joins = [step for step in steps if isinstance(step, Probe)]
        self.segments = plan_segments(*self._plan, fuse_joins=True)

    @cached_property
    def _spilling_segments(self) -> list[Segment]:
        return plan_segments(*self._plan, fuse_joins=False)

    def __call__(self, batches: Batches, partition: int, task: TaskContext) -> Iterator[Any]:
        # Tasks start at different joins, so that they build different shared tables at the same time.
        turn = partition % max(len(self._joins), 1)
        builds = [join.build for join in self._joins[turn:] + self._joins[:turn]]
        with ExitStack() as in_use:
            tables = {build: in_use.enter_context(build.table(partition, task)) for build in builds}
            if self._early:
                tests = self._early.for_task(tables, task) + offered(self.inbox, self._early.places, task)
                in_use.enter_context(offering(tests, self._source_inboxes, task))
            yield from self._run(batches, tables, partition, task)

    def _run(
        self, batches: Batches, tables: dict[BuildInput, JoinTable | None], partition: int, task: TaskContext
    ) -> Iterator[Any]:
        for join in self._joins:
            table = tables[join.build]
            if table is not None and not table.side.batch.num_rows and not join.matching.keeps_unmatched:
                batches = iter(())
        marking = self._joins[-1] if self._joins and self._joins[-1].matching.marks_build else None
        marked_rows = sum(batch.num_rows for batch in marking.build.batches(partition, task)) if marking else 0
        shared = PipelineTask(task, partition, tables, np.zeros(marked_rows, np.bool_))
        for segment in self._spilling_segments if None in tables.values() else self.segments:
            batches = segment.run(batches, shared)
        yield from batches
        if marking:
            yield Summary(make_batch([from_numpy(shared.marks)], marked_rows))


def _title(step: Step) -> str:
    return "Filter" if isinstance(step, Keep) else "Project" if isinstance(step, Define) else step.title


def _explain(
    segments: Sequence[Segment],
    source: Explained,
    builds: Mapping[BuildInput, Explained],
    aggregation: Aggregation | None,
) -> Explained:
    node = source
    for segment in segments:
        for place, step in enumerate(segment.steps):
            details, inputs = list[object](step), [node]
            if isinstance(step, Probe):
                details = [step.keys, step.build.keys, step.residual] if step.keys else [step.residual]
                inputs.append(builds[step.build])
            node = Explained(_title(step), details, inputs, partial(segment.read, place), segment.compiled)
        if segment.aggregates and aggregation is not None:
            phase = "partial" if not aggregation.finishes else "final" if aggregation.merges else "complete"
            details = [phase, tuple(aggregation.keys), aggregation.calls]
            node = Explained("HashAggregate", details, [node], partial(segment.read, len(segment.steps)), compiled=True)
    return node
