"""Histograms by Ben-Haim and Tom-Tov's method: each value starts a bin, and then the two nearest bins merge.

The result depends on the order of the values, as it does in Spark, so they are taken one at a time.
"""

from __future__ import annotations

import bisect
import itertools
import operator

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import Numbers, from_fields, from_numbers, numbers
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.aggregates import collected, out_of_range, setting
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.summaries.percentiles import RANKABLE
from sparksql.functions.vectors import offsets_of

_MOST_STEPS = 4096  # or four for each bin: a longer group is first reduced to so many cells of equal width
_SEED = 31183


class _JavaRandom:
    """The generator and seed with which Spark chooses among equally near pairs."""

    _MULTIPLIER, _MASK = 0x5DEECE66D, (1 << 48) - 1

    def __init__(self) -> None:
        self._state = _SEED ^ self._MULTIPLIER

    def _bits(self, count: int) -> int:
        self._state = (self._state * self._MULTIPLIER + 11) & self._MASK
        return self._state >> (48 - count)

    def fraction(self) -> float:
        return ((self._bits(26) << 27) + self._bits(27)) / (1 << 53)


def _cells(values: Numbers, count: int) -> tuple[list[float], list[float]]:
    """The mean and the weight of each cell, in the order in which the cells were first met."""
    finite = values[np.isfinite(values)]
    if len(values) <= count or not len(finite):
        return values.tolist(), [1.0] * len(values)
    edges = np.unique(finite)
    if len(edges) > count:
        edges = 2 * np.linspace(edges[0] / 2, edges[-1] / 2, count)
    cells = np.searchsorted(np.append(edges, np.inf), values, side="right")
    _, firsts, cells = np.unique(cells, return_index=True, return_inverse=True)
    weights, bases, order = np.bincount(cells).astype(np.float64), values[firsts], np.argsort(firsts)
    means = bases + np.bincount(cells, np.nan_to_num(values - bases[cells])) / weights
    return means[order].tolist(), weights[order].tolist()


def _nearest_pair(centres: list[float], random: _JavaRandom) -> int:
    gaps = list(map(operator.sub, centres[1:], centres))
    chosen, ties = 0, 1
    for place, gap in enumerate(gaps[1:], 1):
        if gap < gaps[chosen]:
            chosen, ties = place, 1
        elif gap == gaps[chosen] and random.fraction() <= 1 / (ties := ties + 1):
            chosen = place
    return chosen


def _bins(values: Numbers, most: int) -> tuple[list[float], list[float]]:
    centres: list[float] = []
    heights: list[float] = []
    random = _JavaRandom()
    for value, weight in zip(*_cells(values, max(_MOST_STEPS, 4 * most))):
        place = bisect.bisect_left(centres, value)
        if place < len(centres) and centres[place] == value:
            heights[place] += weight
            continue
        centres.insert(place, value)
        heights.insert(place, weight)
        if len(centres) > most:
            place = _nearest_pair(centres, random)
            centre, height = centres.pop(place + 1), heights.pop(place + 1)
            total = heights[place] + height
            centres[place], heights[place] = centres[place] * (heights[place] / total) + centre / total * height, total
    return centres, heights


@primitive("histogram_numeric", gives_null=True)
def _histograms(groups: pa.Array, *, most: int, value_type: t.DataType, data_type: t.ArrayType) -> pa.Array:
    lists = Lists.of(groups)
    values = numbers(lists.elements).astype(np.float64)
    found = [_bins(values[start:stop], most) for start, stop in itertools.pairwise(lists.offsets.tolist())]
    centres, heights = (np.fromiter(itertools.chain(*side), np.float64) for side in zip(*found))
    if isinstance(value_type, t.DecimalType):
        x = cast_array(from_numpy(centres), t.DOUBLE, value_type, Mode.TRY, None)
    else:
        x = from_numbers(centres, arrow_type(value_type))
    bins = from_fields([x, from_numpy(heights)], None, arrow_type(data_type.elementType))
    return Lists(offsets_of(np.array([len(own) for own, _ in found])), bins).array(lists.lengths > 0)


@rewrite(
    "histogram_numeric",
    args={"col": RANKABLE, "nBins": t.INT},
    examples={"histogram_numeric(7, 2).x": [7]},
    is_aggregate=True,
)
def histogram_numeric(site: CallSite, value: Expression, bins: Expression) -> Expression:
    """An approximate histogram with bins of uneven widths, as structs of a centre `x` and a height `y`."""
    if (most := setting("histogram_numeric", "nBins", bins, site)) < 2:
        raise out_of_range("nBins", "at least 2", most, site)
    found = value.data_type
    groups = collected(site, cast_to(value, t.DOUBLE, site) if isinstance(found, t.DecimalType) else value)
    data_type = t.ArrayType(t.StructType([t.StructField("x", found), t.StructField("y", t.DOUBLE)]))
    return _histograms.call(site, [groups], data_type, most=most, value_type=found)
