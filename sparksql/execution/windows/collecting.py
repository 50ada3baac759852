"""The aggregates that keep their values, or tell them apart: `collect_list`, `collect_set` and a distinct count."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst.types import DataType
from sparksql.columnar.arrays import from_numpy, plain
from sparksql.columnar.ordering import order_bytes
from sparksql.columnar.values import Numbers, is_true, is_valid, numbers
from sparksql.execution.windows.frames import Frames


class Collected:
    """The values in each frame that are not NULL and pass the filter."""

    def __init__(
        self, values: pa.Array, data_type: DataType, keep: pa.Array | None, distinct: bool, frames: Frames
    ) -> None:
        self._values, self._data_type, self._frames = values, data_type, frames
        self.places = np.flatnonzero(is_valid(values) if keep is None else is_valid(values) & is_true(keep))
        self._earlier: Numbers | None = None  # for each place, the last one before it with the same value, or -1
        if distinct:
            self._find_repeats()
        self._firsts = np.searchsorted(self.places, frames.starts)
        self.costs: Numbers = np.searchsorted(self.places, frames.stops) - self._firsts

    def _find_repeats(self) -> None:
        """Leaves out values that are a repeat in every frame, as all but the first are when frames only grow."""
        places, starts = self.places, self._frames.starts
        codes = numbers(order_bytes(self._values.take(from_numpy(places)), self._data_type).dictionary_encode().indices)
        order = np.argsort(codes, kind="stable")
        repeats = codes[order[1:]] == codes[order[:-1]]
        earlier = np.full(len(places), -1)
        earlier[order[1:][repeats]] = places[order[:-1][repeats]]
        matters = earlier < starts[np.maximum(np.searchsorted(starts, places, "right") - 1, 0)]
        self.places, self._earlier = places[matters], earlier[matters]

    def distinct_counts(self) -> pa.Array:
        """The frames in which a value is new lie side by side."""
        assert self._earlier is not None
        starts, stops, _ = self._frames
        first = np.maximum(
            np.searchsorted(starts, self._earlier, "right"), np.searchsorted(stops, self.places, "right")
        )
        last = np.maximum(first, np.searchsorted(starts, self.places, "right"))
        changes = np.bincount(first, minlength=len(starts) + 1) - np.bincount(last, minlength=len(starts) + 1)
        return from_numpy(np.cumsum(changes[:-1]))

    def lists(self, chosen: slice) -> pa.Array:
        """For some of the frames."""
        lengths = self.costs[chosen]
        offsets = np.concatenate(([0], np.cumsum(lengths)))
        picks = np.arange(offsets[-1]) + np.repeat(self._firsts[chosen] - offsets[:-1], lengths)
        if self._earlier is not None:
            is_new = self._earlier[picks] < np.repeat(self._frames.starts[chosen], lengths)
            picks, offsets = picks[is_new], np.concatenate(([0], np.cumsum(is_new)))[offsets]
        elements = plain(self._values.take(from_numpy(self.places[picks])), self._data_type)
        return pa.ListArray.from_arrays(from_numpy(offsets.astype(np.int32)), elements)
