"""Computes window functions over a batch of whole, sorted partitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.tree import Done
from sparksql.catalyst.windows import Framed, WindowCall
from sparksql.codegen.sliding import accumulate_frames
from sparksql.columnar.arrays import BATCH_ROWS, from_numpy
from sparksql.columnar.runs import SortedRows
from sparksql.columnar.values import Numbers, is_valid, numbers
from sparksql.errors import unsupported
from sparksql.execution.windows.collecting import Collected
from sparksql.execution.windows.frames import Frames, find_frames
from sparksql.functions.entries import PRIMITIVES
from sparksql.functions.evaluator import evaluate

_MOST_ELEMENTS_AT_ONCE = 1 << 20


class WindowFunction:
    """A `Framed`, as primitives over columns and literals, and an expression over their results."""

    def __init__(self, framed: Framed, as_input: Callable[[WindowCall], WindowCall]) -> None:
        self.framed = framed
        self.calls: dict[WindowCall, e.Attribute] = {}

        def as_result(node: e.Expression) -> e.Expression | Done:
            if not isinstance(node, WindowCall):
                return node
            result = e.Attribute(node.function.name, node.data_type, node.nullable, e.new_id())
            return Done(self.calls.setdefault(as_input(node), result))

        self.value: e.Expression = framed.value.rewrite(down=as_result, needs=WindowCall.kind)


class WindowBatch:
    def __init__(
        self,
        columns: Mapping[int, pa.Array],
        rows: SortedRows,
        orders: tuple[e.SortOrder, ...],
        check_killed: Callable[[], None],
    ) -> None:
        self._columns, self._rows, self._orders, self._check_killed = columns, rows, orders, check_killed
        self._frames: dict[object, Frames] = {}
        self._results: dict[object, pa.Array | Collected] = {}

    def values(self, function: WindowFunction) -> Iterator[pa.Array]:
        """In pieces, since the arrays that frames collect may be far larger than the batch."""
        framed = function.framed
        if any(call.own_frame for call in function.calls):
            results = {result.id: self._by_position(call, self._rows) for call, result in function.calls.items()}
            yield from evaluate([function.value], results, len(self._rows.places))
            return
        frame = framed.frame, framed.lower, framed.upper
        if frame not in self._frames:
            lower, upper = [None if end is None else self._evaluate([end])[0] for end in frame[1:]]
            self._frames[frame] = find_frames(self._rows, framed.frame, self._orders, lower, upper)
        frames = self._frames[frame]
        for call in function.calls:
            if (call, frame) not in self._results:
                self._results[call, frame] = self._per_frame(call, frames)
        yield from self._spread(function, {r.id: self._results[c, frame] for c, r in function.calls.items()}, frames)

    def _spread(
        self, function: WindowFunction, results: Mapping[int, pa.Array | Collected], frames: Frames
    ) -> Iterator[pa.Array]:
        """Computes the value once per frame, and gives it to each of the frame's rows."""
        count = len(frames.starts)
        for chosen in _pieces(count, [each.costs for each in results.values() if isinstance(each, Collected)]):
            self._check_killed()
            inputs = {id_: r.lists(chosen) if isinstance(r, Collected) else r[chosen] for id_, r in results.items()}
            (values,) = evaluate([function.value], inputs, chosen.stop - chosen.start)
            if count == len(self._rows.places):
                yield values
                continue
            first, last = np.searchsorted(frames.rows.number, (chosen.start, chosen.stop))
            owners = frames.rows.number[first:last] - chosen.start
            sizes = [np.diff(numbers(values.offsets))[owners]] if pa.types.is_list(values.type) else []
            for rows in _pieces(len(owners), sizes):
                yield values.take(from_numpy(owners[rows]))

    def _evaluate(self, expressions: Sequence[e.Expression]) -> list[pa.Array]:
        return evaluate(expressions, self._columns, len(self._rows.places))

    def _by_position(self, call: WindowCall, *positions: object) -> pa.Array:
        primitive = PRIMITIVES[call.function.name]
        assert primitive.kernel is not None
        offered = (("data_type", call.data_type), *call.options)
        options = {name: value for name, value in offered if name in primitive.keywords}
        return primitive.kernel(*positions, *self._evaluate(call.args), **options)

    def _per_frame(self, call: WindowCall, frames: Frames) -> pa.Array | Collected:
        name = call.function.name
        if PRIMITIVES[name].kernel is not None:
            return self._by_position(call, frames.starts, frames.stops)
        arrays = self._evaluate(call.children)
        if name == "collect_list" or (name == "count" and call.distinct and len(call.args) == 1):
            keep = None if call.filter is None else arrays[-1]
            collected = Collected(arrays[0], call.args[0].data_type, keep, call.distinct, frames)
            return collected.distinct_counts() if name == "count" else collected
        if call.distinct:
            raise unsupported(f"{name} of distinct values over a window", call.origin)
        # The code sees a nested value only as its row's number, and Arrow fetches those that it chose.
        inputs = [
            (from_numpy(self._rows.places, is_valid(array)), t.LONG)
            if isinstance(part.data_type, t.NESTED_TYPES)
            else (array, part.data_type)
            for array, part in zip(arrays, call.children)
        ]
        is_nested = isinstance(call.data_type, t.NESTED_TYPES)
        result_type = t.LONG if is_nested else call.data_type
        result = accumulate_frames(call, inputs, result_type, (frames.starts, frames.stops), self._check_killed)
        return arrays[0].take(result) if is_nested else result


def _pieces(count: int, costs: Sequence[Numbers]) -> Iterator[slice]:
    """Cuts a range into pieces of a bounded length and, unless they hold one item, a bounded sum of costs."""
    totals = np.cumsum(np.sum(costs, axis=0)) if costs else None
    start = 0
    while start < count:
        stop = min(count, start + BATCH_ROWS)
        if totals is not None:
            allowed = (totals[start - 1] if start else 0) + _MOST_ELEMENTS_AT_ONCE
            stop = min(stop, max(start + 1, int(np.searchsorted(totals, allowed, "right"))))
        yield slice(start, stop)
        start = stop
