"""Cuts the steps of a pipeline into segments, between which rows travel as batches.

Neighbouring steps that have emitters become one compiled loop. The others run as kernels.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.codegen.invocation import BuildSide
from sparksql.codegen.loop import LoopBuilder
from sparksql.codegen.output import OutputLoop, OutputRun
from sparksql.columnar.arrays import BATCH_ROWS, make_batch
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException
from sparksql.execution.aggregation import Aggregation, BoundAggregation
from sparksql.execution.batches import by_id, slice_rows
from sparksql.execution.build_side import BuildInput, JoinTable
from sparksql.execution.meters import Meter, Reading
from sparksql.execution.nested_parts import without_parts
from sparksql.execution.pairwise_join import Marks, PairwiseJoin
from sparksql.execution.physical import Batches
from sparksql.execution.steps import Define, Keep, Probe, Step, added_by, as_column, expressions_of, runs_in_a_loop
from sparksql.functions.evaluator import evaluate
from sparksql.functions.partition import Partition

_MOST_COLUMNS_PER_STEP = 16


class PipelineTask(NamedTuple):
    """What the segments of one task share. A table is None if it must spill."""

    task: TaskContext
    partition: int
    tables: dict[BuildInput, JoinTable | None]
    marks: Marks  # for the last step's build side, if that join keeps its rows

    def sides(self, steps: Sequence[Step]) -> list[BuildSide]:
        tables = [self.tables[step.build] for step in steps if isinstance(step, Probe)]
        return [table.side for table in tables if table is not None]


_Run: TypeAlias = Callable[[Batches, PipelineTask], Batches]


class Segment(NamedTuple):
    steps: Sequence[Step]
    compiled: bool
    run: _Run
    meters: Sequence[Meter]  # one for each step that runs as a kernel, and otherwise one for all
    aggregates: bool = False

    def read(self, place: int) -> Reading:
        """For a step or, after the last, for the aggregation."""
        if not self.compiled:
            return self.meters[place].read()
        meter, stages = self.meters[0], sum(not isinstance(step, Define) for step in self.steps[:place])
        is_last = place == len(self.steps) - (not self.aggregates)
        if place < len(self.steps) and not isinstance(self.steps[place], Define):
            rows, seconds = meter.read_step(stages)
            return Reading(rows, (seconds or 0) + (meter.read_step(stages + 1).seconds or 0) * is_last)
        # A projection is computed by whichever later step needs it.
        return Reading(meter.rows, meter.read_step(stages).seconds) if is_last else Reading()


def plan_segments(
    source: Sequence[e.Attribute],
    steps: Sequence[Step],
    sink: Sequence[e.Attribute] | Aggregation,
    compiled: bool,
    fuse_joins: bool,
) -> list[Segment]:
    aggregation = sink.bind(compiled) if isinstance(sink, Aggregation) else None
    if aggregation is not None and aggregation.definitions:
        steps = [*steps, Define(tuple(aggregation.definitions))]
    wanted = aggregation.reads if aggregation is not None else {column.id for column in sink}  # type: ignore[union-attr]
    placed = [part for step in steps for part in _place(step, compiled, fuse_joins)]
    if compiled:
        placed = _filtering_in_loops(placed, ends_in_a_loop=aggregation is not None and not aggregation.payloads)
    placed = _with_live_columns(placed, wanted)

    segments: list[Segment] = []
    columns, start = source, 0
    while start < len(placed):
        builder, stop = LoopBuilder(columns), start
        in_loop = placed[start].in_loop
        while stop < len(placed) and _continues(placed, start, stop, builder):
            if in_loop:
                _add_step(builder, placed[stop].step)
            stop += 1
        taken = [each.step for each in placed[start:stop]]
        if stop == len(placed) and aggregation is not None and in_loop and not aggregation.payloads:
            return [*segments, _aggregating(aggregation, builder, taken, columns)]
        if stop == len(placed) and not isinstance(sink, Aggregation):
            outputs = sink
        else:
            available = dict.fromkeys([*columns, *(column for step in taken for column in added_by(step))])
            outputs = [column for column in available if column.id in placed[stop - 1].live]
        if in_loop:
            segments.append(_loop(OutputLoop(builder, outputs), taken))
        elif isinstance(taken[0], Probe):
            segments.append(_pairwise(taken[0], columns, outputs))
        else:
            segments.append(_kernels(placed[start:stop], columns, outputs))
        columns, start = outputs, stop
    if aggregation is not None:
        builder = LoopBuilder([*columns, *(payload.numbers for payload in aggregation.payloads)])
        segments.append(_aggregating(aggregation, builder, [], columns))
    elif not placed and not isinstance(sink, Aggregation) and tuple(sink) != tuple(source):
        segments.append(_kernels([], source, sink))
    return segments


class _Placed(NamedTuple):
    step: Step
    in_loop: bool
    live: frozenset[int] = frozenset()  # the columns that are read after it


def _place(step: Step, compiled: bool, fuse_joins: bool) -> Iterator[_Placed]:
    def fits(expression: e.Expression) -> bool:
        return compiled and runs_in_a_loop(expression)

    if isinstance(step, Keep):
        if fits(step.condition):
            yield _Placed(step, True)
        else:
            yield from _place_in_parts(step, compiled)
    elif isinstance(step, Define):
        by_kernel = [column for column in step.columns if not fits(column)]
        in_loop = [column for column in step.columns if fits(column)] if by_kernel else step.columns
        if by_kernel:
            yield from _place_in_parts(Define(tuple(by_kernel)), compiled)
        for first in range(0, len(in_loop), _MOST_COLUMNS_PER_STEP):
            yield _Placed(Define(tuple(in_loop[first : first + _MOST_COLUMNS_PER_STEP])), True)
    else:
        fused = compiled and fuse_joins and (step.residual is None or fits(step.residual))
        definitions: list[e.Alias] = []
        keys = tuple([key if fused and fits(key) else as_column(key, definitions) for key in step.keys])
        if definitions:
            yield from _place(Define(tuple(definitions)), compiled, fuse_joins)
        yield _Placed(step._replace(keys=keys), fused)


def _place_in_parts(step: Keep | Define, compiled: bool) -> Iterator[_Placed]:
    """For a step that no loop can run whole."""
    parts: dict[e.Expression, e.Alias] = {}
    rest: list[Any] = [without_parts(each, parts) for each in expressions_of(step)] if compiled else []
    if not parts:
        yield _Placed(step, False)
        return
    for piece in (Define(tuple(parts.values())), Keep(*rest) if isinstance(step, Keep) else Define(tuple(rest))):
        yield from _place(piece, compiled, fuse_joins=False)


def _filtering_in_loops(placed: Sequence[_Placed], ends_in_a_loop: bool) -> list[_Placed]:
    """A kernel's filter copies every live column. Where a loop follows, the kernel only marks the rows for it."""
    result: list[_Placed] = []
    for each in reversed(placed):
        if isinstance(each.step, Keep) and not each.in_loop and (result[-1].in_loop if result else ends_in_a_loop):
            mark = e.alias(each.step.condition, "_passes")
            result += [_Placed(Keep(mark.attribute), True), _Placed(Define((mark,)), False)]
        else:
            result.append(each)
    return result[::-1]


def _with_live_columns(placed: Sequence[_Placed], wanted: frozenset[int] | set[int]) -> list[_Placed]:
    """Also drops the definitions that nothing reads."""
    result, live = [], frozenset(wanted)
    for step, in_loop, _ in reversed(placed):
        if isinstance(step, Define):
            step = Define(tuple([column for column in step.columns if column.id in live]))
            if not step.columns:
                continue
        result.append(_Placed(step, in_loop, live))
        live = (live | e.references_of(expressions_of(step))).difference([column.id for column in added_by(step)])
    return result[::-1]


def _continues(placed: Sequence[_Placed], start: int, place: int, builder: LoopBuilder) -> bool:
    first, each = placed[start], placed[place]
    if place == start:
        return True
    if first.in_loop:
        return each.in_loop and not builder.is_full
    return not (each.in_loop or isinstance(first.step, Probe) or isinstance(each.step, Probe))


def _add_step(builder: LoopBuilder, step: Step) -> None:
    if isinstance(step, Keep):
        builder.filter(step.condition)
    elif isinstance(step, Define):
        builder.project(step.columns)
    else:
        keys = list(zip(step.keys, step.build.keys, step.build.null_safe))
        builder.probe(step.build.columns, keys, step.matching, step.residual, step.mark)


def _loop(loop: OutputLoop, steps: Sequence[Step]) -> Segment:
    meter = Meter()

    def run(batches: Batches, shared: PipelineTask) -> Batches:
        output = OutputRun(loop, shared.sides(steps), shared.task.check_killed)
        output.invocation.set({"marks": shared.marks.ctypes.data})
        meter.counters.append(output.invocation.counters)
        return meter.watch(result for batch in batches for result in output.process(batch))

    return Segment(steps, True, run, [meter])


def _aggregating(
    aggregation: BoundAggregation, builder: LoopBuilder, steps: Sequence[Step], columns: Sequence[e.Attribute]
) -> Segment:
    aggregation.finish_loop(builder, columns)
    meter = aggregation.meter

    def run(batches: Batches, shared: PipelineTask) -> Batches:
        return meter.watch(aggregation.run(batches, shared.sides(steps), shared.task))

    return Segment(steps, True, run, [meter], aggregates=True)


def _pairwise(step: Probe, inputs: Sequence[e.Attribute], outputs: Sequence[e.Attribute]) -> Segment:
    join, meter = PairwiseJoin(step, inputs, outputs), Meter()

    def run(batches: Batches, shared: PipelineTask) -> Batches:
        table, task = shared.tables[step.build], shared.task
        if table is None:
            build = step.build.batches(shared.partition, task)
            return meter.watch(join.join_in_parts(batches, build, shared.marks, task))
        return meter.watch(join.join(batches, table.side, shared.marks, task))

    return Segment([step], False, run, [meter])


def _kernels(placed: Sequence[_Placed], inputs: Sequence[e.Attribute], outputs: Sequence[e.Attribute]) -> Segment:
    meters = [Meter() for _ in placed]

    def run(batches: Batches, shared: PipelineTask) -> Batches:
        partition = Partition(shared.partition, shared.task.metrics)
        most_rows = BATCH_ROWS * 5 // 4
        for batch in batches:
            start = 0
            while start < batch.num_rows:
                piece = batch if most_rows >= batch.num_rows else slice_rows(batch, start, most_rows)
                try:
                    result = run_steps(piece, partition, shared.task)
                except PySparkException as failure:
                    # One array holds 2 GB. If a result needs more, fewer rows go at a time from here on.
                    if piece.num_rows == 1 or not isinstance(failure.__cause__, pa.ArrowCapacityError):
                        raise
                    most_rows = max(1, piece.num_rows // 8)
                    continue
                start += piece.num_rows
                if result is not None:
                    yield result

    def run_steps(batch: pa.RecordBatch, partition: Partition, task: TaskContext) -> pa.RecordBatch | None:
        columns, rows = by_id(inputs, batch), batch.num_rows
        with partition.evaluating():
            for each, meter in zip(placed, meters):
                task.check_killed()
                columns, rows = meter.timed(_run_kernel_step, each, columns, rows)
                meter.rows += rows
        return make_batch([columns[column.id] for column in outputs], rows) if rows else None

    return Segment([each.step for each in placed], False, run, meters)


def _run_kernel_step(placed: _Placed, columns: dict[int, pa.Array], rows: int) -> tuple[dict[int, pa.Array], int]:
    results = evaluate(expressions_of(placed.step), columns, rows)
    columns = {id_: array for id_, array in columns.items() if id_ in placed.live}
    if isinstance(placed.step, Define):
        return columns | dict(zip([column.id for column in placed.step.columns], results)), rows
    kept = results[0].true_count
    return columns if kept == rows else {id_: array.filter(results[0]) for id_, array in columns.items()}, kept
