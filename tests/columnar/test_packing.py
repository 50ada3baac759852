"""Packed sorting gives the order of the keys' bytes, with ties left as they came."""

from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal, SortOrder
from sparksql.columnar.ordering import rank_bytes
from sparksql.columnar.packing import sort_indices
from sparksql.columnar.values import from_internal_values

VALUES = [
    (t.BOOLEAN, st.booleans()),
    (t.INT, st.integers(-3, 3)),
    (t.LONG, st.sampled_from([-(2**63), -1, 0, 1, 2**63 - 1])),
    (t.DOUBLE, st.sampled_from([float("nan"), float("-inf"), -0.0, 0.0, 1.5, -1e300])),
    (t.TIMESTAMP, st.integers(-(2**50), 2**50)),
    (t.STRING, st.text("aé\0", max_size=2)),
    (t.DecimalType(38, 0), st.sampled_from([0, -1, 2**63, -(2**63), 2**64, 1 - 10**38, 10**38 - 1]).map(Decimal)),
    (t.ArrayType(t.INT), st.lists(st.none() | st.integers(0, 1), max_size=2).map(tuple)),
    (t.NULL, st.none()),
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.data(), st.integers(1, 20), st.lists(st.sampled_from(VALUES), min_size=1, max_size=4))
def test_the_order_is_that_of_the_bytes(data, rows, kinds):
    keys, orders = [], []
    for data_type, values in kinds:
        drawn = data.draw(st.lists(st.none() | values | values, min_size=rows + 1, max_size=rows + 1))
        key = from_internal_values(drawn, data_type)
        keys.append((key.dictionary_encode() if data_type == t.STRING and data.draw(st.booleans()) else key)[1:])
        orders.append(SortOrder(Literal(None, data_type), data.draw(st.booleans()), data.draw(st.booleans())))
    ranks = rank_bytes(keys, [(order.data_type, order.ascending, order.nulls_first) for order in orders]).to_pylist()
    assert sort_indices(keys, orders).to_pylist() == sorted(range(rows), key=ranks.__getitem__)
