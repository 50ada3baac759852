"""The filters and join probes of a pipeline, as tests that its scan can run before it decodes the other columns."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.codegen.invocation import BuildSide
from sparksql.codegen.loop import LoopBuilder
from sparksql.codegen.output import OutputLoop, OutputRun
from sparksql.codegen.probe import Matching
from sparksql.columnar.arrays import numpy_view
from sparksql.columnar.values import Mask, Numbers, is_true
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException
from sparksql.execution.batches import by_id, split_large
from sparksql.execution.build_side import BuildInput, JoinTable
from sparksql.execution.steps import Define, Keep, Probe, Step, expressions_of, runs_in_a_loop
from sparksql.functions.evaluator import evaluate
from sparksql.lazy import cached_property
from sparksql.sources.sifting import RowTest

_MOST_TESTS = 8


class EarlyTests:
    def __init__(self, source: Sequence[e.Attribute], steps: Sequence[Step], output: Sequence[e.Attribute]) -> None:
        places = {column.id: place for place, column in enumerate(source)}
        self._tests: list[_Test] = []
        for step in steps:
            is_check = isinstance(step, Keep) and step.condition.can_fail
            if is_check or not all(each.deterministic for each in expressions_of(step)):
                places = {}  # it must meet the same rows as ever
                break
            if isinstance(step, Define):
                renamed = [(each.id, each.child.id) for each in step.columns if isinstance(each.child, e.Attribute)]
                places |= {new: places[old] for new, old in renamed if old in places}
            elif len(self._tests) < _MOST_TESTS and _may_run_early(step, places):
                self._tests.append(_Test(step, places))
            if isinstance(step, Probe) and step.matching.marks_build:
                places = {}  # a row that is dropped later still marks its match
        self.places = [places.get(column.id) for column in output]  # for tests from above: where the source has each

    def for_task(self, tables: Mapping[BuildInput, JoinTable | None], task: TaskContext) -> list[RowTest]:
        return [own for test in self._tests if (own := test.for_task(tables, task))]


def _tested(step: Keep | Probe) -> Sequence[e.Expression]:
    return step.keys if isinstance(step, Probe) else (step.condition,)


def _may_run_early(step: Keep | Probe, places: Mapping[int, int]) -> bool:
    tested, reads = _tested(step), e.references_of(_tested(step))
    if isinstance(step, Probe) and (step.matching.keeps_unmatched or not all(map(runs_in_a_loop, tested))):
        return False
    return bool(reads) and places.keys() >= reads and not any(each.can_fail for each in tested)


class _Test:
    def __init__(self, step: Keep | Probe, places: Mapping[int, int]) -> None:
        nodes = [node for each in _tested(step) for node in each.walk() if isinstance(node, e.Attribute)]
        self._step, self._columns = step, list({node.id: node for node in nodes if node.id in places}.values())
        self._places = tuple([places[column.id] for column in self._columns])

    @cached_property
    def _loop(self) -> OutputLoop:
        builder, step = LoopBuilder(self._columns), self._step
        if isinstance(step, Keep):
            builder.filter(step.condition)
        else:
            builder.probe(
                step.build.columns,
                list(zip(step.keys, step.build.keys, step.build.null_safe)),
                Matching("first", is_rough=True),
            )
        return OutputLoop(builder, [builder.row_number(0)])

    def for_task(self, tables: Mapping[BuildInput, JoinTable | None], task: TaskContext) -> RowTest | None:
        step, sides = self._step, list[BuildSide]()
        if isinstance(step, Probe):
            if (table := tables[step.build]) is None:
                return None
            sides.append(table.side)
        elif not runs_in_a_loop(step.condition):
            return RowTest(self._places, functools.partial(self._by_kernels, step.condition, task))
        run = functools.cache(lambda: OutputRun(self._loop, sides, task.check_killed))
        return RowTest(self._places, functools.partial(_by_loop, run))

    def _by_kernels(self, condition: e.Expression, task: TaskContext, batch: pa.RecordBatch) -> Numbers | None:
        passes: list[Mask] = []
        for piece in split_large(batch):
            task.check_killed()
            try:
                passes += map(is_true, evaluate([condition], by_id(self._columns, piece), piece.num_rows))
            except PySparkException:  # a result is too large for one array, which the pipeline deals with
                return None
        return np.flatnonzero(np.concatenate(passes)).astype(np.int32)


def _by_loop(run: Callable[[], OutputRun], batch: pa.RecordBatch) -> Numbers:
    parts = [numpy_view(part.column(0), np.int32) for part in run().process(batch)]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.int32), *parts])
