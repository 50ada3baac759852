"""Compiled sorting gives the order of the keys' bytes, with ties left as they came."""

import bisect
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, SortOrder
from sparksql.codegen.sort_keys import sort_indices
from sparksql.codegen.taking import LEAST_COMPILED_ROWS, take_rows
from sparksql.columnar.arrays import make_batch, plain_batch
from sparksql.columnar.ordering import rank_bytes
from sparksql.columnar.values import from_internal_values
from sparksql.execution.sorting import RowOrder

VALUES = [
    (t.BOOLEAN, st.booleans()),
    (t.INT, st.integers(-3, 3)),
    (t.LONG, st.sampled_from([-(2**63), -1, 0, 1, 2**63 - 1])),
    (t.DOUBLE, st.sampled_from([float("nan"), float("-inf"), -0.0, 0.0, 1.5, -1e300])),
    (t.TIMESTAMP, st.integers(-(2**50), 2**50)),
    (t.STRING, st.text("aé\0", max_size=2)),
    (t.STRING, st.builds(lambda n, end: "x" * n + end, st.integers(0, 14) | st.just(300), st.text("y\0", max_size=2))),
    (t.DecimalType(38, 0), st.sampled_from([0, -1, 2**63, -(2**63), 2**64, 1 - 10**38, 10**38 - 1]).map(Decimal)),
    (t.ArrayType(t.INT), st.lists(st.none() | st.integers(0, 1), max_size=2).map(tuple)),
    (t.NULL, st.none()),
]


KINDS = st.lists(st.sampled_from(VALUES), min_size=1, max_size=4)


def draw_keys(data, rows, kinds):
    """Columns that start at an offset, and whose NULLs hide values."""
    keys, orders, draw = [], [], np.random.default_rng(rows)
    for number, (data_type, values) in enumerate(kinds):
        drawn = data.draw(st.lists(st.none() | values | values, min_size=1, max_size=20))
        key = from_internal_values(drawn, data_type).take(draw.integers(len(drawn), size=rows + 1))
        if data_type == t.STRING:
            valid = pa.py_buffer(np.packbits(draw.random(rows + 1) < data.draw(st.sampled_from([0.8, 1]))))
            key = pa.Array.from_buffers(key.type, len(key), [valid, *key.buffers()[1:]])
            key = data.draw(st.sampled_from([key, key.dictionary_encode(), key.cast(pa.large_string())]))
        keys.append(key[1:])
        column = Attribute("", data_type, True, number)
        orders.append(SortOrder(column, data.draw(st.booleans()), data.draw(st.booleans())))
    return keys, orders


def ranks_of(keys, orders):
    return rank_bytes(keys, [(order.data_type, order.ascending, order.nulls_first) for order in orders]).to_pylist()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data(), st.integers(1, 300), KINDS)
def test_the_order_is_that_of_the_bytes(data, rows, kinds):
    keys, orders = draw_keys(data, rows, kinds)
    assert sort_indices(keys, orders).tolist() == sorted(range(rows), key=ranks_of(keys, orders).__getitem__)


@pytest.mark.parametrize("bits", [3, 12, 30, 63])
def test_numbers_of_very_different_sizes_are_sorted(bits):
    draw = np.random.default_rng(bits)
    values = draw.integers(-(2**bits), 2**bits, 50_000) >> draw.integers(bits, size=50_000)
    found = sort_indices([pa.array(values)], [SortOrder(Attribute("", t.LONG, False, 0))])
    assert np.array_equal(found, np.argsort(values, kind="stable"))


@pytest.mark.parametrize("ascends", [True, False])
@pytest.mark.parametrize("misplaced", [0, 900])
@pytest.mark.parametrize("step", [1, -1])
def test_a_last_key_is_left_out_only_if_the_rows_are_in_its_order(step, misplaced, ascends):
    few, times = np.arange(1000) * 7 % 5, np.arange(1000) // 2 * step
    times[misplaced] = times[0]
    orders = [SortOrder(Attribute("", t.LONG, False, 0), each) for each in (True, ascends)]
    found = sort_indices([pa.array(few), pa.array(times)], orders)
    assert np.array_equal(found, np.lexsort([times if ascends else -times, few]))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.data(), st.integers(1, 40), KINDS)
def test_rows_fall_in_the_range_that_their_bytes_give(data, count, kinds):
    keys, orders = draw_keys(data, LEAST_COMPILED_ROWS, kinds)
    order, batch = RowOrder([each.child for each in orders], orders), make_batch(keys, len(keys[0]))
    bounds = order.bounds([batch[:50]], count)
    limits = ranks_of(bounds.columns, orders) if count > 1 else []
    expected = [2 * bisect.bisect_left(limits, rank) + (rank in limits) for rank in ranks_of(keys, orders)]
    assert order.ranges(batch, bounds).tolist() == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.data(), KINDS)
def test_top_k_keeps_every_row_before_its_last_and_few_others(data, kinds):
    keys, orders = draw_keys(data, 900, kinds)
    ranks, batch = ranks_of(keys, orders), make_batch([*keys, pa.array(range(900))], 900)
    order = RowOrder([*(each.child for each in orders), Attribute("", t.LONG, False, 9)], orders)
    last = plain_batch(batch[:1], order.data_types) if data.draw(st.booleans()) else batch[:1]
    kept, wanted = (
        order.up_to(batch, order.keys_of(last)).columns[-1].to_pylist(),
        [n for n in range(900) if ranks[n] < ranks[0]],
    )
    assert [n for n in kept if ranks[n] < ranks[0]] == wanted
    assert len(kept) <= len(wanted) + 256


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.data(), st.integers(1, 200), KINDS)
def test_taking_rows_agrees_with_arrow(data, rows, kinds):
    batch = make_batch(draw_keys(data, rows, [kind for kind in kinds if kind[0] != t.DOUBLE])[0], rows)
    chosen = np.random.default_rng(rows).integers(rows, size=LEAST_COMPILED_ROWS + rows)
    found = take_rows(batch, chosen)
    found.validate(full=True)
    assert (found.num_rows, found.columns) == (len(chosen), batch.take(chosen).columns)
