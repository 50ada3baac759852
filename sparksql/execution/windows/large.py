"""Computes window functions over one partition that does not fit in memory, a chunk of rows at a time.

A frame is the end of one chunk, some whole chunks and the start of another. Each whole chunk stands in by its *digest*:
the state of an accumulator over it, or the few of its rows that could matter.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst.windows import WindowCall
from sparksql.codegen.sliding import Gap
from sparksql.columnar.arrays import concat_batches, from_numpy, make_batch
from sparksql.columnar.runs import Runs, SortedRows
from sparksql.columnar.values import Numbers, is_valid, numbers
from sparksql.core.task import TaskContext
from sparksql.execution.batches import by_id, merge_small, slice_rows
from sparksql.execution.exchange import spill
from sparksql.execution.physical import Batches
from sparksql.execution.windows import values
from sparksql.execution.windows.collecting import Collected
from sparksql.execution.windows.frames import Frames, find_frames, places_of_limits
from sparksql.execution.windows.values import WindowFunction
from sparksql.functions.evaluator import evaluate

_CHUNK_ROWS = 1 << 16


class LargePartition:
    def __init__(
        self, batches: Batches, columns: Sequence[e.Attribute], orders: tuple[e.SortOrder, ...], task: TaskContext
    ) -> None:
        self._columns, self._orders, self._task = columns, orders, task
        self._edges = [0]
        # By chunk: where the ties of its first row start, how many runs of ties lie before, and where its last's stop.
        self._tie_starts: list[int] = []
        self._ties_before: list[int] = []
        self._tie_stops: list[int] = []
        self._chunks = spill(((0, batch) for batch in self._surveyed(batches)), task)
        self._digests: dict[WindowCall, tuple[pa.RecordBatch, list[int]]] = {}
        self._searched: dict[object, int] = {}
        self.count = len(self._edges) - 1

    def _sort_keys(self, batch: pa.RecordBatch) -> list[tuple[pa.Array, Any]]:
        return [(batch.column(self._columns.index(order.child)), order.data_type) for order in self._orders]

    def _surveyed(self, batches: Batches) -> Batches:
        data_types, previous = [column.data_type for column in self._columns], list[pa.RecordBatch]()
        last_start, runs = 0, 0
        for batch in merge_small(batches, data_types, _CHUNK_ROWS):
            start, both = self._edges[-1], concat_batches([*previous, batch], data_types)
            opens = np.flatnonzero(Runs.whole(both.num_rows).split(self._sort_keys(both)).opens[len(previous) :])
            continues = not len(opens) or opens[0] > 0
            self._tie_starts.append(last_start if continues else start)
            self._ties_before.append(runs - continues)
            if len(opens):
                self._tie_stops += [start + int(opens[0])] * (len(self._edges) - 1 - len(self._tie_stops))
                last_start, runs = start + int(opens[-1]), runs + len(opens)
            self._edges.append(start + batch.num_rows)
            previous = [slice_rows(batch, batch.num_rows - 1, 1)]
            yield batch
        self._tie_stops += [self._edges[-1]] * (len(self._edges) - 1 - len(self._tie_stops))

    def chunk(self, number: int) -> pa.RecordBatch:
        self._task.check_killed()
        return self._chunks.item(number)

    def rows(self, number: int, batch: pa.RecordBatch) -> SortedRows:
        """The chunk's rows, with their places in the whole partition."""
        rows = SortedRows(Runs.whole(batch.num_rows), self._sort_keys(batch))
        ties, first = rows.ties, self._edges[number]
        rows.first = first
        rows.ties_before = ties.number + self._ties_before[number]
        rows.partitions.stops = np.array(self._edges[-1:])
        ties.starts, ties.stops = ties.starts + first, ties.stops + first
        ties.starts[0], ties.stops[-1] = self._tie_starts[number], self._tie_stops[number]
        return rows

    def values(
        self, function: WindowFunction, number: int, batch: pa.RecordBatch, rows: SortedRows
    ) -> Iterator[pa.Array]:
        """Chunks must come in order."""
        framed = function.framed
        if function.is_by_position:
            results = {
                result.id: self._by_position(call, number, batch, rows) for call, result in function.calls.items()
            }
            yield from evaluate([function.value], results, batch.num_rows)
            return
        lower, upper = [
            None if end is None else self._evaluate([end], batch)[0] for end in (framed.lower, framed.upper)
        ]
        frames = find_frames(rows, framed.frame, lower, upper, lambda *limit: self._search(function, *limit))
        firsts = np.minimum(np.searchsorted(self._edges, frames.starts, "right") - 1, self.count - 1)
        lasts = np.maximum(firsts, np.searchsorted(self._edges, frames.stops, "left") - 1)
        cuts = [0, *(np.flatnonzero(np.diff(firsts) | np.diff(lasts)) + 1).tolist(), len(firsts)]
        for start, stop in itertools.pairwise(cuts):
            owners = slice(*frames.rows.edges[[start, stop]])
            piece = Frames(frames.starts[start:stop], frames.stops[start:stop], Runs(frames.rows.opens[owners]))
            ends = int(firsts[start]), int(lasts[start])
            found = {result.id: self._per_frame(call, piece, *ends) for call, result in function.calls.items()}
            yield from values.spread(function, found, piece, self._task.check_killed)

    def _evaluate(self, expressions: Sequence[e.Expression], batch: pa.RecordBatch) -> list[pa.Array]:
        return evaluate(expressions, by_id(self._columns, batch), batch.num_rows)

    def _inputs(self, call: WindowCall, batch: pa.RecordBatch) -> pa.RecordBatch:
        return make_batch(self._evaluate(call.children, batch), batch.num_rows)

    def _search(self, function: WindowFunction, limits: pa.Array, with_ties: bool) -> Numbers:
        """Limits only rise, so it goes on from the chunk where the last search ended."""
        number = self._searched.get((function, with_ties), 0)
        places = np.full(len(limits), self._edges[number])
        while True:
            keys = self._sort_keys(self.chunk(number))[0][0]
            whole = np.zeros(len(limits), np.int64), np.full(len(limits), len(keys))
            found = places_of_limits(keys, *whole, self._orders[0], limits, with_ties)
            places += found
            if found[-1] < len(keys) or number == self.count - 1:
                self._searched[function, with_ties] = number
                return places
            number += 1

    def _by_position(self, call: WindowCall, number: int, batch: pa.RecordBatch, rows: SortedRows) -> pa.Array:
        offset = _offset(call)
        if not offset:
            return values.by_position(call, self._evaluate(call.args, batch), rows)
        digests, edges = self._digests_of(call)
        start = max(0, edges[number] + offset) if offset < 0 else edges[number + 1]
        near = digests.slice(start, min(abs(offset), edges[number if offset < 0 else -1] - start))
        own = self._inputs(call, batch)
        both = _joined(call, [near, own] if offset < 0 else [own, near])
        shifted = values.by_position(call, both.columns, SortedRows(Runs.whole(both.num_rows), []))
        return shifted.slice(near.num_rows if offset < 0 else 0, batch.num_rows)

    def _per_frame(self, call: WindowCall, frames: Frames, first: int, last: int) -> pa.Array | Collected:
        """For frames that all start in the chunk `first` and stop in `last`."""
        parts, gap = [self._inputs(call, self.chunk(first))], None
        if last > first + 1:
            digests, edges = self._digests_of(call)
            between = slice_rows(digests, edges[first + 1], edges[last] - edges[first + 1])
            if values.has_plain_state(call):
                gap, count = Gap(parts[0].num_rows, between.columns), between.num_rows
                between = make_batch([pa.nulls(count, column.type) for column in parts[0].columns], count)
            parts.append(between)
        before_last = sum(part.num_rows for part in parts) if last > first else 0
        if last > first:
            parts.append(self._inputs(call, self.chunk(last)))
        starts, stops = frames.starts - self._edges[first], frames.stops - self._edges[last] + before_last
        inputs = _joined(call, parts).columns
        return values.per_frame(call, inputs, Frames(starts, stops, frames.rows), self._task.check_killed, gap)

    def _digests_of(self, call: WindowCall) -> tuple[pa.RecordBatch, list[int]]:
        """Those of all chunks, and where each starts."""
        if call not in self._digests:
            each = [self._digest(call, self._inputs(call, self.chunk(number))) for number in range(self.count)]
            if values.has_plain_state(call):
                joined = concat_batches(each, [field.type for field in values.state_fields(call)])
            else:
                joined = _joined(call, each)
            self._digests[call] = joined, [0, *itertools.accumulate(digest.num_rows for digest in each)]
        return self._digests[call]

    def _digest(self, call: WindowCall, inputs: pa.RecordBatch) -> pa.RecordBatch:
        whole = Frames(np.zeros(1, np.int64), np.full(1, inputs.num_rows), Runs.whole(1))
        if values.has_plain_state(call):
            return make_batch(values.states(call, inputs.columns, whole, self._task.check_killed), 1)
        return inputs.take(from_numpy(self._rows_that_matter(call, inputs.columns, whole)))

    def _rows_that_matter(self, call: WindowCall, inputs: Sequence[pa.Array], whole: Frames) -> Numbers:
        options = dict(call.options)
        if offset := _offset(call):
            counted = np.flatnonzero(is_valid(inputs[0])) if options["ignore_nulls"] else np.arange(len(inputs[0]))
            return counted[offset:] if offset < 0 else counted[:offset]
        if values.collects(call):
            return values.collected(call, inputs, whole).places
        # It chooses a row, which may hold a NULL unless the call passes over those.
        skips_nulls = options.get("ignore_nulls", False)
        candidates = inputs if skips_nulls else [from_numpy(np.arange(len(inputs[0]))), *inputs[1:]]
        return numbers(values.states(call, candidates, whole, self._task.check_killed)[0].drop_null())


def _offset(call: WindowCall) -> int:
    """Of `lag`, `lead` and `nth_value`."""
    return cast(int, dict(call.options).get("offset", 0))


def _joined(call: WindowCall, parts: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    return concat_batches(parts, [child.data_type for child in call.children])
