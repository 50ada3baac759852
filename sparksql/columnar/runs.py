"""Runs of equal rows in sorted columns, such as the partitions of a window and the ties within them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst.types import DataType
from sparksql.columnar.ordering import compact_comparable
from sparksql.columnar.values import Mask, Numbers, is_true, is_valid


class Runs:
    """`opens` marks the first row of each run. `starts`, `stops` and `sizes` are by run, and the rest by row."""

    def __init__(self, opens: Mask) -> None:
        self.opens = opens

    @staticmethod
    def whole(rows: int) -> Runs:
        opens = np.zeros(rows, np.bool_)
        opens[:1] = True
        return Runs(opens)

    def split(self, columns: Iterable[tuple[pa.Array, DataType]]) -> Runs:
        """These runs, cut wherever one of the columns changes."""
        opens = self.opens.copy()
        for array, data_type in columns:
            values = compact_comparable(array, data_type)
            opens[1:] |= is_true(pc.not_equal(values[1:], values[:-1]))
            if values.null_count:
                valid = is_valid(values)
                opens[1:] |= valid[1:] != valid[:-1]
        return Runs(opens)

    @cached_property
    def edges(self) -> Numbers:
        """The first row of each run, and then the number of rows."""
        return np.flatnonzero(np.append(self.opens, True))

    @cached_property
    def sizes(self) -> Numbers:
        return np.diff(self.edges)

    @cached_property
    def starts(self) -> Numbers:
        return self.edges[:-1]

    @cached_property
    def stops(self) -> Numbers:
        return self.edges[1:]

    @cached_property
    def number(self) -> Numbers:
        """Of the row's run, from 0."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def start(self) -> Numbers:
        return np.repeat(self.starts, self.sizes)

    @cached_property
    def stop(self) -> Numbers:
        return np.repeat(self.stops, self.sizes)


class SortedRows:
    """Whole partitions of a window, in order. `ties` are the runs that agree in its ORDER BY too."""

    def __init__(self, partitions: Runs, sort_keys: list[tuple[pa.Array, DataType]]) -> None:
        self.partitions, self.sort_keys = partitions, sort_keys
        self.count = len(partitions.opens)
        self.first = 0  # the place of the first row, if these are only a part of one partition

    @cached_property
    def places(self) -> Numbers:
        return np.arange(self.first, self.first + self.count)

    @cached_property
    def ties(self) -> Runs:
        return self.partitions.split(self.sort_keys)

    @cached_property
    def ties_before(self) -> Numbers:
        """How many runs of ties lie before the row's own in its partition."""
        return self.ties.number - self.ties.number[self.partitions.start]
