"""The primitive through which operators hash and rank nested values."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst.expressions import Call, Expression, SortOrder
from sparksql.catalyst.types import BINARY, DataType
from sparksql.columnar.ordering import order_bytes, rank_bytes
from sparksql.functions.collations.keys import key_of
from sparksql.functions.entries import primitive


@primitive("order_bytes")
def _order_bytes(value: pa.Array, *, source: DataType) -> pa.Array:
    return order_bytes(value, source)


def order_bytes_of(value: Expression) -> Call:
    return Call(_order_bytes, (value,), BINARY, (("source", value.data_type),))


@primitive("rank_bytes", strict=False)
def _rank_bytes(*keys: pa.Array, orders: Sequence[tuple[DataType, bool, bool]]) -> pa.Array:
    return rank_bytes(keys, orders)


def rank_of(orders: Sequence[SortOrder]) -> Call:
    orders = [order.replace(child=key_of(order.child)) for order in orders]
    described = tuple([(order.data_type, order.ascending, order.nulls_first) for order in orders])
    return Call(_rank_bytes, tuple([order.child for order in orders]), BINARY, (("orders", described),))
