"""A join whose loop gives only pairs of row numbers, while Arrow fetches the columns and kernels test the residual.

It serves small inputs, conditions that have no emitter, and build sides that must spill. Those are split by hash,
along with the probing rows, until each part fits.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.codegen.invocation import BuildSide
from sparksql.codegen.loop import LoopBuilder
from sparksql.codegen.output import OutputLoop, OutputRun
from sparksql.codegen.probe import Matching
from sparksql.columnar.arrays import from_numpy, make_batch, numpy_view
from sparksql.columnar.values import is_true
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.execution.batches import by_id, merge_small
from sparksql.execution.build_side import TableBuilder
from sparksql.execution.exchange import MOST_SPILL_ROUNDS, SPILL_BUCKETS, HashPartitioner, spill
from sparksql.execution.physical import Batches
from sparksql.execution.steps import Probe
from sparksql.functions.evaluator import evaluate

Marks: TypeAlias = npt.NDArray[np.bool_]


class PairwiseJoin:
    """The step's keys must be columns of `inputs`."""

    def __init__(self, step: Probe, inputs: Sequence[e.Attribute], outputs: Sequence[e.Attribute]) -> None:
        self._step, self._inputs, self._outputs = step, inputs, outputs
        self._keys = [key for key in step.keys if isinstance(key, e.Attribute)]
        self._key_positions = [inputs.index(key) for key in self._keys]
        self._build_key_positions = [step.build.columns.index(key) for key in step.build.keys]
        builder = LoopBuilder(self._keys)
        keys = list(zip(self._keys, step.build.keys, step.build.null_safe))
        builder.probe(step.build.keys, keys, step.matching if step.residual is None else Matching("all"))
        self._loop = OutputLoop(builder, [builder.row_number(0), builder.row_number(1)])

    def join(self, batches: Batches, side: BuildSide, marks: Marks, task: TaskContext) -> Batches:
        run = OutputRun(
            self._loop, [side._replace(batch=side.batch.select(self._build_key_positions))], task.check_killed
        )
        run.invocation.set({"marks": marks.ctypes.data})
        for batch in batches:
            pairs: Any = (found.columns for found in run.process(batch.select(self._key_positions)))
            if self._step.residual is not None:
                pairs = self._resolve(pairs, batch, side.batch, marks)
            for rows, partners in pairs:
                task.check_killed()
                if len(rows):
                    columns = self._fetch({column.id for column in self._outputs}, batch, rows, side.batch, partners)
                    yield make_batch([columns[column.id] for column in self._outputs], len(rows))

    def _fetch(
        self,
        wanted: frozenset[int] | set[int],
        batch: pa.RecordBatch,
        rows: pa.Array,
        build: pa.RecordBatch,
        partners: pa.Array,
    ) -> dict[int, pa.Array]:
        step, found = self._step, dict[int, pa.Array]()
        for columns, numbers in ((by_id(self._inputs, batch), rows), (by_id(step.build.columns, build), partners)):
            found |= {id_: array.take(numbers) for id_, array in columns.items() if id_ in wanted}
        if step.mark is not None:
            found[step.mark.id] = partners.is_valid()
        return found

    def _resolve(self, candidates: Any, batch: pa.RecordBatch, build: pa.RecordBatch, marks: Marks) -> Any:
        """From the pairs with equal keys, those that the join gives."""
        residual, matching = self._step.residual, self._step.matching
        assert residual is not None
        streams = matching.matches == "all" and not matching.at_most_one
        partner, matches = np.full(batch.num_rows, -1, np.int32), 0
        for rows, partners in candidates:
            [holds] = evaluate([residual], self._fetch(residual.references, batch, rows, build, partners), len(rows))
            rows, partners = (numpy_view(numbers, np.int32)[is_true(holds)] for numbers in (rows, partners))
            partner[rows], matches = partners, matches + len(rows)
            if matching.marks_build:
                marks[partners] = True
            given = len(rows) if streams else 0  # even with none, the caller gets to check for cancellation
            yield from_numpy(rows[:given]), from_numpy(partners[:given])
        matched = partner >= 0
        if matching.at_most_one and matches > np.count_nonzero(matched):
            raise error("SCALAR_SUBQUERY_TOO_MANY_ROWS")
        rows = np.flatnonzero(np.where(matched, matching.matches != "none" and not streams, matching.keeps_unmatched))
        yield from_numpy(rows), from_numpy(partner[rows], matched[rows])

    def join_in_parts(self, batches: Batches, build: Batches, marks: Marks, task: TaskContext) -> Batches:
        step = self._step
        # Marks go by a row's place in the whole build side, so each row takes that number along.
        columns = (*step.build.columns, e.Attribute("place", t.LONG, False, e.new_id()))
        builder = TableBuilder(columns, step.build.keys, step.build.null_safe)

        def join_part(probing: Batches, read_build: Callable[[], Batches], round_: int) -> Batches:
            table = builder.build(read_build(), task, force=round_ > MOST_SPILL_ROUNDS)
            if table is None:
                yield from split(probing, read_build(), round_)
                return
            found = np.zeros(table.side.batch.num_rows, np.bool_)
            yield from self.join(merge_small(probing, [c.data_type for c in self._inputs]), table.side, found, task)
            if step.matching.marks_build:
                marks[numpy_view(table.side.batch.columns[-1], np.int64)[found]] = True

        def split(probing: Batches, building: Batches, round_: int) -> Batches:
            builds = spill(HashPartitioner(columns, step.build.keys, SPILL_BUCKETS, round_).split(building, task), task)
            probes = spill(HashPartitioner(self._inputs, self._keys, SPILL_BUCKETS, round_).split(probing, task), task)
            next_round = round_ + 1 if len(builds.bucket_bytes) > 1 else MOST_SPILL_ROUNDS + 1
            for bucket in list(probes.bucket_bytes):
                yield from join_part(probes.read(bucket), functools.partial(builds.read, bucket), next_round)

        return split(batches, _numbered(build), 1)


def _numbered(batches: Batches) -> Batches:
    start = 0
    for batch in batches:
        numbers = from_numpy(np.arange(start, (start := start + batch.num_rows), dtype=np.int64))
        yield make_batch([*batch.columns, numbers], batch.num_rows)
