"""Sums and means of vectors, element by element."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import Numbers, from_numbers, is_valid, numbers
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.aggregates import collected
from sparksql.functions.families.collections.geometry import VECTOR
from sparksql.functions.families.collections.lists import Lists, counting
from sparksql.functions.vectors import offsets_of


@primitive("add_vectors", gives_null=True, fails=True)
def _added(groups: pa.Array, *, averages: bool) -> pa.Array:
    lists = Lists.of(groups)
    vectors = Lists.of(lists.elements)
    lists = lists.filtered(vectors.count(~is_valid(vectors.elements)) == 0)
    vectors, sizes = Lists.of(lists.elements), np.zeros(len(groups), np.int64)
    sizes[lists.rows] = vectors.lengths
    if (differs := sizes[lists.rows] != vectors.lengths).any():
        place = np.argmax(differs)
        raise error("VECTOR_DIMENSION_MISMATCH", left=vectors.lengths[place], right=sizes[lists.rows[place]])
    offsets = offsets_of(sizes)
    places = offsets[lists.rows][vectors.rows] + counting(vectors.lengths)
    # Spark's sums are floats at each step. Its means do not overflow.
    totals: Numbers = np.full(offsets[-1], -0.0, np.float64 if averages else np.float32)
    np.add.at(totals, places, numbers(vectors.elements).astype(totals.dtype))
    if averages:
        totals = totals / np.repeat(lists.lengths, sizes)
    return Lists(offsets, from_numbers(totals, pa.float32())).array(lists.lengths > 0)


@rewrite("vector_sum", args={"col": VECTOR}, examples={"vector_sum(array(1F, 2F))": [1.0, 2.0]}, is_aggregate=True)
def vector_sum(site: CallSite, vector: Expression) -> Expression:
    """The sum of vectors of one length. Those with a NULL element are left out."""
    return _added.call(site, [collected(site, vector)], t.ArrayType(t.FLOAT, False), averages=False)


@rewrite("vector_avg", args={"col": VECTOR}, examples={"vector_avg(array(1F, 2F))": [1.0, 2.0]}, is_aggregate=True)
def vector_avg(site: CallSite, vector: Expression) -> Expression:
    """The mean of vectors of one length. Those with a NULL element are left out."""
    return _added.call(site, [collected(site, vector)], t.ArrayType(t.FLOAT, False), averages=True)
