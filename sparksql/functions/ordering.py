"""The primitives through which operators hash and rank nested values."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst.expressions import Call, Expression, SortOrder
from sparksql.catalyst.types import BINARY, FLOATING_TYPES, DataType, parts_of
from sparksql.columnar.ordering import order_bytes, rank_bytes
from sparksql.columnar.types import with_parts
from sparksql.functions.collations.keys import key_of
from sparksql.functions.comparisons import equality_keys
from sparksql.functions.entries import primitive


@primitive("order_bytes")
def _order_bytes(value: pa.Array, *, source: DataType) -> pa.Array:
    return order_bytes(value, source)


def order_bytes_of(value: Expression) -> Call:
    return Call(_order_bytes, (value,), BINARY, (("source", value.data_type),))


def _holds_floats(data_type: DataType) -> bool:
    return any(isinstance(part, FLOATING_TYPES) for part in parts_of(data_type))


def _normalized(value: pa.Array, source: DataType) -> pa.Array:
    if isinstance(source, FLOATING_TYPES):
        return equality_keys(value, source)
    return with_parts(value, source, _normalized) if _holds_floats(source) else value


@primitive("unsigned_zeros")
def _unsigned_zeros(value: pa.Array, *, source: DataType) -> pa.Array:
    return _normalized(value, source)


def as_group_key(value: Expression) -> Expression:
    """With 0.0 for each -0.0 inside it, so that it does not matter which row of the group came first."""
    source = value.data_type
    return Call(_unsigned_zeros, (value,), source, (("source", source),)) if _holds_floats(source) else value


@primitive("rank_bytes", strict=False)
def _rank_bytes(*keys: pa.Array, orders: Sequence[tuple[DataType, bool, bool]]) -> pa.Array:
    return rank_bytes(keys, orders)


def rank_of(orders: Sequence[SortOrder]) -> Call:
    orders = [order.replace(child=key_of(order.child)) for order in orders]
    described = tuple([(order.data_type, order.ascending, order.nulls_first) for order in orders])
    return Call(_rank_bytes, tuple([order.child for order in orders]), BINARY, (("orders", described),))
