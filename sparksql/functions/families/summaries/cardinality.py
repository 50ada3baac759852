"""Distinct counts by HyperLogLog, with Spark's hash and registers.

A value's hash picks a register and gives a rank. A group keeps its distinct pairs of the two, of which there are at
most 64 for each register.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal, is_not_null
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Numbers, numbers
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.aggregates import collected, only_rows
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.hashes.rows import row_hash
from sparksql.functions.ordering import order_bytes_of
from sparksql.functions.signature import ANY, optional

_RANK_BITS = 6
_LEAST_BITS, _MOST_BITS, _MOST_CORRECTED_BITS = 4, 25, 18
# From the paper on HyperLogLog++: up to these counts, the number of empty registers gives the better estimate.
_LINEAR_LIMITS = (10, 20, 40, 80, 220, 400, 900, 1800, 3100, 6500, 11500, 20000, 50000, 120000, 350000)
_SMALL_ALPHAS = {4: 0.673, 5: 0.697, 6: 0.709}
_ALPHA = 0.7213


@primitive("register_and_rank")
def _register_and_rank(hashes: pa.Array, *, bits: int) -> pa.Array:
    words = numbers(hashes).view(np.uint64)
    rest = (words << bits) | (1 << (bits - 1))
    # With no two neighbouring bits set, the conversion to a double cannot round up to the next power of two.
    ranks = 65 - np.frexp((rest & ~(rest >> 1)).astype(np.float64))[1]
    return from_numpy(((words >> (64 - bits)).astype(np.int32) << _RANK_BITS) | ranks)


def _unbiased(raw: Numbers, registers: int) -> Numbers:
    """The count whose expected raw estimate this is. Spark looks it up in tables, and so may differ a little."""
    counts, ranks = np.linspace(0, 6 * registers, 600), np.arange(64)[:, None]
    at_most = np.exp(counts * np.log1p(-np.exp2(-ranks) / registers))
    expected_power = (at_most * np.exp2(-ranks - 1)).sum(axis=0)
    return np.interp(raw, _ALPHA * registers / expected_power, counts)


@primitive("estimate_cardinality")
def _estimate(groups: pa.Array, *, bits: int) -> pa.Array:
    lists, registers, rows = Lists.of(groups), 1 << bits, len(groups)
    pairs = np.sort(lists.rows << (bits + _RANK_BITS) | numbers(lists.elements))
    highest = pairs[np.diff(pairs >> _RANK_BITS, append=-1) != 0]
    owners = highest >> (bits + _RANK_BITS)
    empty = registers - np.bincount(owners, minlength=rows)
    powers = empty + np.bincount(owners, np.exp2(-(highest & ((1 << _RANK_BITS) - 1))), rows)
    raw = _SMALL_ALPHAS.get(bits, _ALPHA / (1 + 1.079 / registers)) * registers * registers / powers
    linear = registers * np.log(registers / empty)
    is_small = raw <= 2.5 * registers
    if bits <= _MOST_CORRECTED_BITS:
        is_small |= linear <= _LINEAR_LIMITS[bits - _LEAST_BITS]
        raw = np.where(raw < 5 * registers, _unbiased(raw, registers), raw)
    return from_numpy(np.floor(np.where(is_small & (empty > 0), linear, raw) + 0.5).astype(np.int64))


@rewrite(
    "approx_count_distinct",
    args={"col": ANY, "rsd": optional(ANY)},
    examples={"approx_count_distinct('a')": 1},
    display=lambda args: f"approx_count_distinct({args[0]})",
    is_aggregate=True,
)
def approx_count_distinct(site: CallSite, value: Expression, rsd: Expression | None = None) -> Expression:
    """An estimate of the number of distinct values. `rsd` is its relative standard deviation, by default 0.05."""
    deviation = 0.05
    if rsd is not None:
        if not isinstance(rsd, Literal) or not isinstance(rsd.data_type, t.DoubleType | t.DecimalType) or rsd.nullable:
            raise error("DEVIATION_NOT_A_LITERAL", at=site.origin)
        deviation = float(rsd.value)
    bits = math.ceil(2 * math.log2(1.106 / deviation)) if 1e-9 < deviation < 1 else 0
    if not _LEAST_BITS <= bits <= _MOST_BITS:
        problem = f"`rsd` must be from 0.0002 to 0.39, but is {deviation}"
        raise error("FAILED_FUNCTION_CALL", at=site.origin, function="approx_count_distinct", problem=problem)
    hashed = value if t.is_orderable(value.data_type) else order_bytes_of(value)
    pair = _register_and_rank.call(
        site, [row_hash.call(site, [hashed], t.LONG, data_types=(hashed.data_type,))], t.INT, bits=bits
    )
    site = replace(only_rows(site, is_not_null(value)) if value.nullable else site, distinct=True)
    return _estimate.call(site, [collected(site, pair)], t.LONG, bits=bits)
