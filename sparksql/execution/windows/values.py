"""Computes window functions over a batch of whole, sorted partitions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.tree import Done
from sparksql.catalyst.windows import Framed, WindowCall
from sparksql.codegen.cells import Field
from sparksql.codegen.sliding import Gap, accumulate_frames
from sparksql.codegen.taking import take_values
from sparksql.columnar.arrays import BATCH_ROWS, from_numpy, room_for
from sparksql.columnar.runs import SortedRows
from sparksql.columnar.values import Numbers, is_valid, numbers
from sparksql.errors import unsupported
from sparksql.execution.windows.collecting import Collected
from sparksql.execution.windows.frames import Frames, find_frames, places_of_limits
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
        self.is_by_position = any(call.own_frame for call in self.calls)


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
        if function.is_by_position:
            results = {r.id: by_position(c, self._evaluate(c.args), self._rows) for c, r in function.calls.items()}
            yield from evaluate([function.value], results, self._rows.count)
            return
        frame = framed.frame, framed.lower, framed.upper
        if frame not in self._frames:
            lower, upper = [None if end is None else self._evaluate([end])[0] for end in frame[1:]]
            self._frames[frame] = find_frames(self._rows, framed.frame, lower, upper, self._search)
        frames = self._frames[frame]
        for call in function.calls:
            if (call, frame) not in self._results:
                self._results[call, frame] = per_frame(call, self._evaluate(call.children), frames, self._check_killed)
        found = {result.id: self._results[call, frame] for call, result in function.calls.items()}
        yield from spread(function, found, frames, self._check_killed)

    def _search(self, limits: pa.Array, with_ties: bool) -> Numbers:
        keys, partitions = self._rows.sort_keys[0][0], self._rows.partitions
        return places_of_limits(keys, partitions.start, partitions.stop, self._orders[0], limits, with_ties)

    def _evaluate(self, expressions: Sequence[e.Expression]) -> list[pa.Array]:
        return evaluate(expressions, self._columns, self._rows.count)


def spread(
    function: WindowFunction,
    results: Mapping[int, pa.Array | Collected],
    frames: Frames,
    check_killed: Callable[[], None],
) -> Iterator[pa.Array]:
    """Computes the value once per frame, and gives it to each of the frame's rows."""
    count = len(frames.starts)
    for chosen in _pieces(count, [each.costs for each in results.values() if isinstance(each, Collected)]):
        check_killed()
        inputs = {id_: r.lists(chosen) if isinstance(r, Collected) else r[chosen] for id_, r in results.items()}
        (values,) = evaluate([function.value], inputs, chosen.stop - chosen.start)
        if count == len(frames.rows.opens):
            yield values
            continue
        owners = np.repeat(np.arange(len(values), dtype=np.int32), frames.rows.sizes[chosen])
        sizes = [np.diff(numbers(values.offsets))[owners]] if pa.types.is_list(values.type) else []
        for rows in _pieces(len(owners), sizes):
            yield take_values(values, owners[rows])


def by_position(call: WindowCall, args: Sequence[pa.Array], *positions: object) -> pa.Array:
    primitive = PRIMITIVES[call.function.name]
    assert primitive.kernel is not None
    offered = (("data_type", call.data_type), *call.options)
    options = {name: value for name, value in offered if name in primitive.keywords}
    return primitive.kernel(*positions, *args, **options)


def collects(call: WindowCall) -> bool:
    name = call.function.name
    return name == "collect_list" or (name == "count" and call.distinct and len(call.args) == 1)


def collected(call: WindowCall, inputs: Sequence[pa.Array], frames: Frames) -> Collected:
    keep = None if call.filter is None else inputs[-1]
    return Collected(inputs[0], call.args[0].data_type, keep, call.distinct, frames)


def has_plain_state(call: WindowCall) -> bool:
    """Whether an accumulator computes it, whose state says all without pointing to a row."""
    has_kernel = PRIMITIVES[call.function.name].kernel is not None
    return not (has_kernel or collects(call) or isinstance(call.data_type, t.NESTED_TYPES))


def per_frame(
    call: WindowCall,
    inputs: Sequence[pa.Array],
    frames: Frames,
    check_killed: Callable[[], None],
    gap: Gap | None = None,
) -> pa.Array | Collected:
    """`inputs` are the values of the call's children."""
    if PRIMITIVES[call.function.name].kernel is not None:
        return by_position(call, inputs, frames.starts, frames.stops)
    if collects(call):
        found = collected(call, inputs, frames)
        return found.distinct_counts() if call.function.name == "count" else found
    if (
        call.function.name == "count"
        and not (call.distinct or gap or any(each.null_count for each in inputs))
        and call.filter is None
    ):
        return from_numpy(np.subtract(frames.stops, frames.starts, out=room_for(len(frames.starts), np.int64)))
    result = states(call, inputs, frames, check_killed, gap, most_fields=1)[0]
    return result if has_plain_state(call) else inputs[0].take(result)


def _seen_as(data_type: t.DataType) -> t.DataType:
    """The code sees a nested value only as its row's number, and Arrow fetches those that it chose."""
    return t.LONG if isinstance(data_type, t.NESTED_TYPES) else data_type


def state_fields(call: WindowCall) -> list[Field]:
    args = [_seen_as(arg.data_type) for arg in call.args]
    return PRIMITIVES[call.function.name].emitter.fields(_seen_as(call.data_type), args, dict(call.options))


def states(
    call: WindowCall,
    inputs: Sequence[pa.Array],
    frames: Frames,
    check_killed: Callable[[], None],
    gap: Gap | None = None,
    most_fields: int | None = None,
) -> list[pa.Array]:
    """The fields of the accumulator, for each frame."""
    if call.distinct:
        raise unsupported(f"{call.function.name} of distinct values over a window", call.origin)
    seen = [
        (from_numpy(np.arange(len(array)), is_valid(array)), t.LONG)
        if isinstance(part.data_type, t.NESTED_TYPES)
        else (array, part.data_type)
        for array, part in zip(inputs, call.children)
    ]
    found = accumulate_frames(call, seen, state_fields(call), (frames.starts, frames.stops), check_killed, gap)
    return list(itertools.islice(found, most_fields))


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
