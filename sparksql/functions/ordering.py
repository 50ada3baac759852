"""The primitive through which operators hash and rank nested values."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst.expressions import Call, Expression
from sparksql.catalyst.types import BINARY, DataType
from sparksql.columnar.ordering import order_bytes
from sparksql.functions.entries import primitive


@primitive("order_bytes")
def _order_bytes(value: pa.Array, *, source: DataType) -> pa.Array:
    return order_bytes(value, source)


def order_bytes_of(value: Expression) -> Call:
    return Call(_order_bytes, (value,), BINARY, (("source", value.data_type),))
