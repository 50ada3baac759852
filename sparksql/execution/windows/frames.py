"""Where each row's frame starts and stops. Neither end ever goes back from one row to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import SortOrder
from sparksql.catalyst.windows import WindowFrame
from sparksql.codegen.sliding import frames_by_rows, pass_limits
from sparksql.columnar.arrays import numpy_view, room_for
from sparksql.columnar.ordering import comparable
from sparksql.columnar.runs import Runs, SortedRows
from sparksql.columnar.values import Numbers, is_valid, numbers

_BEYOND_ALL_VALUES = 0x7F << 56  # as a high word, it passes even a decimal of 38 digits
_BEYOND_ALL_ROWS = 1 << 62


class Frames(NamedTuple):
    """The distinct frames of a batch, and the runs of rows that share one."""

    starts: Numbers
    stops: Numbers
    rows: Runs


def find_frames(
    rows: SortedRows,
    frame: WindowFrame,
    lower: pa.Array | None,
    upper: pa.Array | None,
    search: Callable[[pa.Array, bool], Numbers],
) -> Frames:
    """`search` is `places_of_limits` among the rows' sort keys."""
    partitions = rows.partitions
    if frame.is_whole:
        return Frames(partitions.starts, partitions.stops, partitions)
    if not frame.by_range:
        return _frames_by_rows(rows, frame)
    if lower is None and upper is None:
        ties = rows.ties
        ties_in_each = Runs(partitions.opens[ties.edges[:-1]]).sizes
        starts = np.repeat(partitions.starts, ties_in_each) if frame.start is None else ties.starts
        return Frames(starts, np.repeat(partitions.stops, ties_in_each) if frame.end is None else ties.stops, ties)

    def end(offset: int | None, limit: pa.Array | None, is_stop: bool) -> Numbers:
        if offset is None:
            return partitions.stop if is_stop else partitions.start
        if limit is None:
            return rows.ties.stop if is_stop else rows.ties.start
        return search(limit, is_stop)

    starts = end(frame.start, lower, False)
    stops = np.maximum(starts, end(frame.end, upper, True))
    opens = partitions.opens.copy()
    opens[1:] |= (starts[1:] != starts[:-1]) | (stops[1:] != stops[:-1])
    return Frames(starts, stops, Runs(opens)) if opens.all() else Frames(starts[opens], stops[opens], Runs(opens))


def _frames_by_rows(rows: SortedRows, frame: WindowFrame) -> Frames:
    edges = np.append(rows.partitions.starts, rows.partitions.stops[-1:])
    ends = (
        -_BEYOND_ALL_ROWS if frame.start is None else frame.start,
        _BEYOND_ALL_ROWS if frame.end is None else frame.end + 1,
    )
    starts, stops, opens = (room_for(rows.count, kind) for kind in (np.int64, np.int64, np.bool_))
    out = starts.ctypes.data, stops.ctypes.data, opens.ctypes.data
    count = frames_by_rows(edges.ctypes.data, len(edges) - 1, rows.first, rows.count, *ends, *out)
    return Frames(starts[:count], stops[:count], Runs(opens))


def places_of_limits(
    keys: pa.Array, starts: Numbers, stops: Numbers, order: SortOrder, limits: pa.Array, with_ties: bool
) -> Numbers:
    """For each limit, the first place between its start and its stop whose key passes it."""
    found, arrays = np.empty(len(limits), np.int64), (_wide_keys(keys, order), _wide_keys(limits, order))
    edges = starts.ctypes.data, stops.ctypes.data
    pass_limits(*(array.ctypes.data for array in arrays), with_ties, *edges, len(found), found.ctypes.data)
    return found


def _wide_keys(array: pa.Array, order: SortOrder) -> Numbers:
    """128-bit integers, as pairs of words, that ascend as the values sort."""
    if pa.types.is_decimal(array.type):
        words = numpy_view(array, "V16").view(np.int64).reshape(-1, 2).copy()
    else:
        is_float = isinstance(order.data_type, t.FLOATING_TYPES)
        low = numbers(comparable(array, order.data_type) if is_float else array).astype(np.int64)
        words = np.column_stack([low, low >> 63])
    if not order.ascending:
        np.invert(words, out=words)
    if array.null_count:
        words[~is_valid(array)] = 0, -_BEYOND_ALL_VALUES if order.nulls_first else _BEYOND_ALL_VALUES
    return words
