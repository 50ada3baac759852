"""Operators that stream a partition through the user's Python. Plain calls need none: they run as kernels."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.python import Body, EvalPython, MapPython, PythonCall, PythonGenerate
from sparksql.columnar.arrays import arrow_type, from_numpy, make_batch
from sparksql.columnar.values import numbers
from sparksql.core.task import TaskContext
from sparksql.execution.batches import merge_small, slice_rows, split_large
from sparksql.execution.physical import Batches, ExecutionContext, PhysicalPlan
from sparksql.execution.pipeline import OpenPipeline
from sparksql.functions.vectors import pick

_DEPTH = 2  # a stream takes more of the stack than other operators do


def plan_python(
    node: EvalPython | MapPython | PythonGenerate, pipeline: OpenPipeline, context: ExecutionContext
) -> PhysicalPlan:
    if isinstance(node, MapPython):
        child = pipeline.then([], node.args).close(context)
        return _operator(node, [node.body, node.args, node.columns], child, _Map(node.body, child.output))
    if isinstance(node, EvalPython):
        call = node.column.child
        assert isinstance(call, PythonCall)
        pipeline, args = pipeline.with_columns(call.args)
        child = pipeline.then([], [*node.child.output, *args]).close(context)
        return _operator(node, [node.column], child, _Eval(call.function.body, len(node.child.output)))
    carried = [column for column in node.child.output if column != node.source]
    child = pipeline.then([], [*carried, node.source]).close(context)
    details = [node.body, node.source, node.columns, "outer" if node.outer else None]
    return _operator(node, details, child, _Generate(node))


def _operator(
    node: LogicalPlan, details: Sequence[object], child: PhysicalPlan, run: _Map | _Eval | _Generate
) -> PhysicalPlan:
    name = type(node).__name__
    return PhysicalPlan(name, details, [child], node.output, child.rdd.map_partitions(name, run), child.depth + _DEPTH)


def _streamed(body: Body, batches: Batches) -> Batches:
    from sparksql.core.lending import stream

    return stream(body, batches)


class _Map:
    def __init__(self, body: Body, columns: Sequence[Attribute]) -> None:
        self._body, self._data_types = body, [column.data_type for column in columns]

    def __call__(self, batches: Batches, partition: int, task: TaskContext) -> Batches:
        for made in _streamed(self._body, merge_small(batches, self._data_types)):
            yield from split_large(made)


class _Eval:
    """The first `kept` columns wait here for the values that the others give."""

    def __init__(self, body: Body, kept: int) -> None:
        self._body, self._kept = body, kept

    def __call__(self, batches: Batches, partition: int, task: TaskContext) -> Batches:
        waiting: deque[pa.RecordBatch] = deque()

        def arguments() -> Batches:
            for batch in batches:
                if batch.num_rows:
                    waiting.append(batch)
                    yield make_batch(batch.columns[self._kept :], batch.num_rows)

        for made in _streamed(self._body, arguments()):
            values = made.column(0)
            while len(values):
                batch = waiting.popleft()
                count = min(len(values), batch.num_rows)
                if count < batch.num_rows:
                    waiting.appendleft(slice_rows(batch, count, batch.num_rows))
                yield make_batch([*batch.slice(0, count).columns[: self._kept], values[:count]], count)
                values = values[count:]


class _Generate:
    """Its input's last column holds the arguments."""

    def __init__(self, node: PythonGenerate) -> None:
        assert node.body is not None
        self._body, self._parts, self._outer = node.body, node.parts, node.outer
        self._forms = [arrow_type(column.data_type) for column in node.columns]

    def __call__(self, batches: Batches, partition: int, task: TaskContext) -> Batches:
        sent: list[pa.RecordBatch] = []

        def arguments() -> Batches:
            for batch in batches:
                if batch.num_rows:
                    sent.append(batch)
                    yield make_batch(batch.columns[-1:], batch.num_rows)

        given = 0  # the rows of the present batch that have been given, at least once
        for made in _streamed(self._body, arguments()):
            if len(sent) > 1:
                yield from self._padded(sent.pop(0), given)
                given = 0
            if made.num_rows:
                rows = numbers(made.columns[-1])
                values = [made.column(part) for part in self._parts]
                if self._outer:
                    skipped = np.setdiff1d(np.arange(given, rows[-1]), rows)
                    order = np.argsort(all_rows := np.concatenate([rows, skipped]), kind="stable")
                    values = [pick(value, order, order < len(rows)) for value in values]
                    rows, given = all_rows[order], rows[-1] + 1
                carried = [column.take(from_numpy(rows)) for column in sent[0].columns[:-1]]
                yield from split_large(make_batch([*carried, *values], len(rows)))
        if sent:
            yield from self._padded(sent[0], given)

    def _padded(self, batch: pa.RecordBatch, start: int) -> Batches:
        if self._outer and (count := batch.num_rows - start):
            yield make_batch([*batch.slice(start).columns[:-1], *[pa.nulls(count, f) for f in self._forms]], count)
