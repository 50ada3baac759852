"""Where each row's frame starts and stops. Neither end ever goes back from one row to the next."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import SortOrder
from sparksql.catalyst.windows import WindowFrame
from sparksql.codegen.sliding import count_before
from sparksql.columnar.arrays import numpy_view
from sparksql.columnar.ordering import comparable
from sparksql.columnar.runs import Runs, SortedRows
from sparksql.columnar.values import Numbers, is_valid, numbers

_BEYOND_ALL_VALUES = 0x7F << 56  # as a high word, it passes even a decimal of 38 digits


class Frames(NamedTuple):
    """The distinct frames of a batch, and the runs of rows that share one."""

    starts: Numbers
    stops: Numbers
    rows: Runs


def find_frames(
    rows: SortedRows, frame: WindowFrame, orders: tuple[SortOrder, ...], lower: pa.Array | None, upper: pa.Array | None
) -> Frames:
    partitions = rows.partitions

    def end(offset: int | None, limit: pa.Array | None, is_stop: bool) -> Numbers:
        if offset is None:
            return partitions.stop if is_stop else partitions.start
        if not frame.by_range:
            return np.clip(rows.places + (offset + is_stop), partitions.start, partitions.stop)
        if limit is None:
            return rows.ties.stop if is_stop else rows.ties.start
        keys, limits = _wide_keys(rows.sort_keys[0][0], orders[0]), _wide_keys(limit, orders[0])
        found = np.empty(len(limit), np.int64)
        edges = partitions.start.ctypes.data, partitions.stop.ctypes.data
        count_before(keys.ctypes.data, limits.ctypes.data, is_stop, *edges, len(found), found.ctypes.data)
        return found

    starts = end(frame.start, lower, False)
    stops = np.maximum(starts, end(frame.end, upper, True))
    opens = partitions.opens.copy()
    opens[1:] |= (starts[1:] != starts[:-1]) | (stops[1:] != stops[:-1])
    return Frames(starts, stops, Runs(opens)) if opens.all() else Frames(starts[opens], stops[opens], Runs(opens))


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
