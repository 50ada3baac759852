"""A join whose loop gives only pairs of row numbers, while Arrow fetches the columns and kernels test the residual.

It serves small inputs, conditions that have no emitter, and build sides that must spill. Those are split by hash,
along with the probing rows, until each part fits. Rows that no hash can part meet all probing rows a piece at a time.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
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
from sparksql.columnar.arrays import concat_batches, from_numpy, make_batch, numpy_view
from sparksql.columnar.values import is_true
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.execution.batches import by_id, merge_small
from sparksql.execution.build_side import JoinTable, TableBuilder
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
        step, data_types = self._step, [column.data_type for column in self._inputs]
        # Marks go by a row's place in the whole build side, so each row takes that number along.
        columns = (*step.build.columns, _place_column())
        builder = TableBuilder(columns, step.build.keys, step.build.null_safe)

        def split(probing: Batches, building: Batches, round_: int) -> Batches:
            builds = spill(HashPartitioner(columns, step.build.keys, SPILL_BUCKETS, round_).split(building, task), task)
            probes = spill(HashPartitioner(self._inputs, self._keys, SPILL_BUCKETS, round_).split(probing, task), task)
            for bucket in list(probes.bucket_bytes):
                if table := builder.build(builds.read(bucket), task):
                    yield from self._join_numbered(merge_small(probes.read(bucket), data_types), table, marks, task)
                    del table
                elif round_ < MOST_SPILL_ROUNDS and len(builds.bucket_bytes) > 1:
                    yield from split(probes.read(bucket), builds.read(bucket), round_ + 1)
                else:
                    pieces = builder.build_in_pieces(builds.read(bucket), task)
                    yield from self._join_pieces(functools.partial(probes.read, bucket), pieces, marks, task)

        if self._keys:
            yield from split(batches, _numbered(build), 1)
        else:
            held = spill(((0, batch) for batch in batches), task)
            yield from self._join_pieces(held.read, builder.build_in_pieces(_numbered(build), task), marks, task)

    def _join_numbered(self, batches: Batches, table: JoinTable, marks: Marks, task: TaskContext) -> Batches:
        found = np.zeros(table.side.batch.num_rows, np.bool_)
        yield from self.join(batches, table.side, found, task)
        if self._step.matching.marks_build:
            marks[numpy_view(table.side.batch.columns[-1], np.int64)[found]] = True

    def _join_pieces(
        self, read_probing: Callable[[], Batches], pieces: Iterator[JoinTable], marks: Marks, task: TaskContext
    ) -> Batches:
        """Pairs come out piece by piece. What becomes of a row that gives none is known only after the last."""
        step, matching, place = self._step, self._step.matching, _place_column()
        gives_pairs, data_types = matching.matches == "all", [column.data_type for column in self._inputs]
        asks_if_matched = not gives_pairs and not matching.marks_build
        inner = matching._replace(keeps_unmatched=False, matches="first" if asks_if_matched else matching.matches)
        outputs = [*(self._outputs if gives_pairs else ()), place]
        pairs = PairwiseJoin(step._replace(matching=inner, mark=None), [*self._inputs, place], outputs)
        matched = np.zeros(sum(batch.num_rows for batch in read_probing()), np.bool_)
        for table in pieces:
            for batch in pairs._join_numbered(_numbered(merge_small(read_probing(), data_types)), table, marks, task):
                places = numpy_view(batch.columns[-1], np.int64)
                if matching.at_most_one and matched[places].any():
                    raise error("SCALAR_SUBQUERY_TOO_MANY_ROWS")
                matched[places] = True
                if gives_pairs:
                    yield make_batch(batch.columns[:-1], batch.num_rows)
            del table
        start, nothing = 0, concat_batches([], [column.data_type for column in step.build.columns])
        for batch in read_probing():
            own = matched[start : (start := start + batch.num_rows)]
            rows = np.flatnonzero(np.where(own, matching.matches == "first", matching.keeps_unmatched))
            if len(rows):
                wanted, no_partners = {column.id for column in self._outputs}, pa.nulls(len(rows), pa.int32())
                columns = self._fetch(wanted, batch, from_numpy(rows), nothing, no_partners)
                if step.mark is not None:
                    columns[step.mark.id] = from_numpy(own[rows])
                yield make_batch([columns[column.id] for column in self._outputs], len(rows))


def _place_column() -> e.Attribute:
    return e.Attribute("place", t.LONG, False, e.new_id())


def _numbered(batches: Batches) -> Batches:
    start = 0
    for batch in batches:
        numbers = from_numpy(np.arange(start, (start := start + batch.num_rows), dtype=np.int64))
        yield make_batch([*batch.columns, numbers], batch.num_rows)
