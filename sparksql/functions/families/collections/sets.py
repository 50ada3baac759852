"""Arrays as sets. Elements keep the order in which they first occur, and NULL equals NULL."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import is_valid
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.collections.elements import (
    TYPED_ARRAY,
    array_type,
    may_hold_null,
    meeting_type,
    with_elements,
)
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.collections.reshaping import concat_arrays
from sparksql.functions.signature import ARRAY, require_order

_SET = TYPED_ARRAY._replace(mismatch="BINARY_ARRAY_DIFF_TYPES")
TWO_ARRAYS = {"col1": _SET, "col2": _SET}


def _comparable(function: str, left: Expression, right: Expression, site: CallSite) -> list[Expression]:
    element_types = array_type(left).elementType, array_type(right).elementType
    common = meeting_type(function, *element_types, site, "BINARY_ARRAY_DIFF_TYPES")
    require_order(function, common, site)
    return [with_elements(side, common, site) for side in (left, right)]


@primitive("array_distinct")
def distinct_elements(col: pa.Array, *, data_type: t.ArrayType) -> pa.Array:
    lists = Lists.of(col).normalized(data_type.elementType)
    return lists.filtered(lists.compared(data_type.elementType)[0]).array()


@rewrite("array_distinct", args={"col": ARRAY}, examples={"array_distinct(array(2, 1, 2))": [2, 1]})
def array_distinct(site: CallSite, col: Expression) -> Expression:
    """The elements, each once."""
    require_order("array_distinct", col.data_type, site)
    return distinct_elements.call(site, [col], col.data_type)


@rewrite("array_union", args=TWO_ARRAYS, examples={"array_union(array(2, 1), array(3, 2))": [2, 1, 3]})
def array_union(site: CallSite, left: Expression, right: Expression) -> Expression:
    """The elements of either array, each once."""
    return array_distinct(site, concat_arrays(site, _comparable("array_union", left, right, site)))


@primitive("array_select")
def selected_elements(left: pa.Array, right: pa.Array, *, shared: bool, data_type: t.ArrayType) -> pa.Array:
    lists = Lists.of(left).normalized(data_type.elementType)
    first, on_right = lists.compared(data_type.elementType, Lists.of(right))
    return lists.filtered(first & (on_right == shared)).array()


@rewrite("array_intersect", args=TWO_ARRAYS, examples={"array_intersect(array(2, 1, 2), array(3, 2))": [2]})
def array_intersect(site: CallSite, left: Expression, right: Expression) -> Expression:
    """The elements that both arrays have, each once."""
    args = _comparable("array_intersect", left, right, site)
    data_type = t.ArrayType(array_type(args[0]).elementType, all(array_type(arg).containsNull for arg in args))
    return selected_elements.call(site, args, data_type, shared=True)


@rewrite("array_except", args=TWO_ARRAYS, examples={"array_except(array(1, 2, 1), array(3, 2))": [1]})
def array_except(site: CallSite, left: Expression, right: Expression) -> Expression:
    """The elements that only the first array has, each once."""
    args = _comparable("array_except", left, right, site)
    return selected_elements.call(site, args, args[0].data_type, shared=False)


@primitive("arrays_overlap", gives_null=may_hold_null)
def overlapping(left: pa.Array, right: pa.Array, *, element_type: t.DataType) -> pa.Array:
    one, other = Lists.of(left), Lists.of(right)
    found = one.count(one.compared(element_type, other)[1] & is_valid(one.elements)) > 0
    nulls = one.count(~is_valid(one.elements)) + other.count(~is_valid(other.elements))
    return from_numpy(found, found | (nulls == 0) | (one.lengths == 0) | (other.lengths == 0))


@rewrite(
    "arrays_overlap",
    args={"a1": _SET, "a2": _SET},
    examples={"arrays_overlap(array(1, 2), array(2))": True, "arrays_overlap(array(1, NULL), array(2))": None},
)
def arrays_overlap(site: CallSite, left: Expression, right: Expression) -> Expression:
    """Whether the arrays share an element. It is NULL if only a NULL element leaves that open."""
    args = _comparable("arrays_overlap", left, right, site)
    return overlapping.call(site, args, t.BOOLEAN, element_type=array_type(args[0]).elementType)
