"""Statistics for the columns of large tables in memory, from a sample of their rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import ColumnStatistics
from sparksql.columnar.arrays import concat_columns, from_numpy, plain
from sparksql.columnar.sketch import DistinctSketch, population
from sparksql.sources.cached import survey_column
from sparksql.sources.pruning import summary

_FEWEST_ROWS = 100_000
_DRAWS_PER_ROOT = 16  # of the rows. If each value stands twice, about 128 pairs then show, whatever the size
_SAMPLED_TYPES = (t.NumericType, t.DatetimeType, t.AnsiIntervalType, t.BooleanType, t.StringType)


class SampledColumns:
    """Samples each column of one table when a plan first asks for it, and always in the same rows."""

    def __init__(self) -> None:
        self._known: dict[int, ColumnStatistics] = {}  # by ordinal

    def statistics(self, scan: Scan, rows: int, batches: Iterable[pa.RecordBatch]) -> Mapping[int, ColumnStatistics]:
        """By column id. `batches` hold all rows and columns, and are read only if a column is new."""
        pairs = list(zip(scan.columns, scan.ordinals))
        new = {o: c.data_type for c, o in pairs if o not in self._known and isinstance(c.data_type, _SAMPLED_TYPES)}
        if new and rows >= _FEWEST_ROWS:
            drawn = list(_drawn((batch.select(list(new)) for batch in batches), rows))
            for place, (ordinal, data_type) in enumerate(new.items()):
                sample = concat_columns([plain(batch.column(place), data_type) for batch in drawn], data_type)
                self._known[ordinal] = _extrapolated(sample, data_type, rows)
        return {column.id: self._known[ordinal] for column, ordinal in pairs if ordinal in self._known}


def _drawn(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """At random, since even steps would miss the repeats in a sorted column and fall in with a periodic one."""
    places = np.unique(np.random.default_rng(0).integers(rows, size=_DRAWS_PER_ROOT * math.isqrt(rows)))
    start = 0
    for batch in batches:
        first, last = np.searchsorted(places, [start, start + batch.num_rows])
        if first < last:
            yield batch.take(from_numpy(places[first:last] - start))
        start += batch.num_rows


def _extrapolated(sample: pa.Array, data_type: t.DataType, rows: int) -> ColumnStatistics:
    known = summary([survey_column(sample, data_type, DistinctSketch())], data_type)
    values = sample.drop_null()
    # The sketch is too rough here: near uniqueness, the estimate rests on a few repeats.
    seen, most = len(pc.unique(values)), rows * len(values) // len(sample)
    distinct = population(seen, len(values), most) if seen else None
    return known._replace(distinct=distinct, width=sample.nbytes / len(sample))
