"""Kernels of comparisons and IN. NaN equals itself and is the largest number, and -0.0 equals 0.0."""

from __future__ import annotations

import functools
import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import FALSE, TRUE, ComparisonOperator, In, Literal
from sparksql.columnar.values import from_internal_values, scalar_of, to_scalar
from sparksql.functions.collations.keys import keys_of
from sparksql.functions.vectors import broadcast

_KERNELS = {"=": pc.equal, "<": pc.less, "<=": pc.less_equal}


def _ordered(array: pa.Array, data_type: t.DataType) -> pa.Array:
    from sparksql.columnar.ordering import order_bytes

    return order_bytes(array, data_type)


def compare(operator: ComparisonOperator, left: Any, right: Any, data_type: t.DataType) -> pa.Array:
    """Compares plain arrays. Unless the type is nested, one side may be an Arrow scalar."""
    if operator == "<=>":
        both_null = pc.and_(pc.is_null(left), pc.is_null(right))
        return pc.coalesce(compare("=", left, right, data_type), both_null)
    if operator in (">", ">="):
        return compare("<" if operator == ">" else "<=", right, left, data_type)
    if data_type == t.NULL:
        return pa.nulls(len(left if isinstance(left, pa.Array) else right), pa.bool_())
    if data_type.is_collated:
        left, right = (keys_of(side, data_type) for side in broadcast(left, right))
    if isinstance(data_type, t.NESTED_TYPES):
        left, right = _ordered(left, data_type), _ordered(right, data_type)
    result = _KERNELS[operator](left, right)
    if not isinstance(data_type, t.FLOATING_TYPES):
        return result
    by_nan = pc.is_nan(right)
    if operator != "<=":
        by_nan = (pc.and_ if operator == "=" else pc.and_not)(by_nan, pc.is_nan(left))
    return pc.or_(result, by_nan)


def equality_keys(array: pa.Array, data_type: t.DataType) -> pa.Array:
    """A plain array in a form that Arrow's hashing finds equal just where Spark does."""
    array = keys_of(array, data_type)
    if isinstance(data_type, t.NESTED_TYPES):
        return _ordered(array, data_type)
    if isinstance(data_type, t.FLOATING_TYPES):
        return pc.if_else(pc.is_nan(array), scalar_of(math.nan, data_type), pc.add(array, scalar_of(0.0, data_type)))
    return array


@functools.lru_cache(maxsize=64)
def constant_candidates(node: In) -> pa.Array | None:
    """The equality keys of the candidates, if all are literals."""
    values = [candidate.value for candidate in node.candidates if isinstance(candidate, Literal)]
    if len(values) < len(node.candidates):
        return None
    return equality_keys(from_internal_values(values, node.value.data_type), node.value.data_type)


def is_among(array: pa.Array, candidates: pa.Array, data_type: t.DataType) -> pa.Array:
    if not len(candidates):
        return pa.repeat(to_scalar(FALSE), len(array))
    if data_type == t.NULL:
        return pa.nulls(len(array), pa.bool_())
    found = pc.is_in(equality_keys(array, data_type), value_set=candidates, skip_nulls=True)
    unknown = scalar_of(None, t.BOOLEAN)
    if candidates.null_count:
        return pc.if_else(found, to_scalar(TRUE), unknown)
    return pc.if_else(pc.is_valid(array), found, unknown) if array.null_count else found
