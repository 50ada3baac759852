"""Arrays made by cutting, joining and reordering others."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import TRUE, Call, Expression, Literal, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import is_valid
from sparksql.errors import error
from sparksql.functions.arguments import constant, types_differ
from sparksql.functions.comparisons import equality_keys
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.collections.elements import (
    ARRAY_BESIDE_VALUE,
    TYPED_ARRAY,
    array_and_value,
    array_type,
    may_hold_null,
)
from sparksql.functions.families.collections.higher_order import sort_by_comparator
from sparksql.functions.families.collections.lists import Lists, checked_offsets, counting
from sparksql.functions.signature import (
    ANY,
    ARRAY,
    LAMBDA,
    ONLY_INT,
    TRUE_OR_FALSE,
    TypeClass,
    optional,
    require_order,
    unify,
)
from sparksql.functions.vectors import Integers, integers, pick

ARRAY_OF_ARRAYS = TypeClass(
    "an array of arrays", lambda found: isinstance(found, t.ArrayType) and ARRAY.accepts(found.elementType)
)


@primitive("concat_arrays")
def chained(*cols: pa.Array) -> pa.Array:
    return Lists.chained([Lists.of(col) for col in cols]).array()


def concat_arrays(site: CallSite, cols: Sequence[Expression]) -> Expression:
    if not all(ARRAY.accepts(col.data_type) for col in cols):
        raise types_differ("DATA_DIFF_TYPES", "concat", [col.data_type for col in cols], site)
    arrays = unify("concat", cols, site)
    return chained.call(site, arrays, arrays[0].data_type)


@primitive("reverse_array")
def reversed_elements(col: pa.Array) -> pa.Array:
    lists = Lists.of(col)
    return Lists(
        lists.offsets, pick(lists.elements, lists.offsets[lists.rows + 1] - 1 - counting(lists.lengths))
    ).array()


@scalar(
    "flatten",
    args={"col": ARRAY_OF_ARRAYS},
    returns=lambda outer: outer.elementType,
    examples={"flatten(array(array(1, 2), array(3)))": [1, 2, 3]},
    gives_null=may_hold_null,
)
def flatten(col: pa.Array) -> pa.Array:
    """The elements of all the inner arrays, or NULL if one of those is NULL."""
    outer = Lists.of(col)
    inner = Lists.of(outer.elements)
    whole = outer.count(~is_valid(outer.elements)) == 0
    return Lists(inner.offsets[outer.offsets], inner.elements).array(whole)


def _bounds_may_be_invalid(call: Call) -> bool:
    _, start, length = call.args
    return not (isinstance(start, Literal) and start.value and isinstance(length, Literal) and (length.value or 0) >= 0)


@scalar(
    "slice",
    args={"x": ARRAY, "start": t.INT, "length": t.INT},
    returns=lambda array, *_: array,
    examples={"slice(array(1, 2, 3, 4), -3, 2)": [2, 3]},
    fails=_bounds_may_be_invalid,
)
def slice_of(col: pa.Array, start: pa.Array, length: pa.Array) -> pa.Array:
    """`length` elements from position `start`. Positions count from 1, and negative ones from the end."""
    lists, position, wanted = Lists.of(col), integers(start), integers(length)
    if not position.all():
        raise error("INVALID_PARAMETER_VALUE.START")
    if wanted.min() < 0:
        raise error("INVALID_PARAMETER_VALUE.LENGTH", length=wanted.min())
    first = np.where(position > 0, position - 1, lists.lengths + position)
    return lists.sliced(first, np.clip(lists.lengths - first, 0, wanted) * (first >= 0)).array()


@scalar(
    "array_compact",
    args={"col": ARRAY},
    returns=lambda array: t.ArrayType(array.elementType, False),
    examples={"array_compact(array(1, NULL, 2))": [1, 2]},
)
def array_compact(col: pa.Array) -> pa.Array:
    """The elements that are not NULL."""
    lists = Lists.of(col)
    return lists.filtered(is_valid(lists.elements)).array()


@primitive(
    "array_insert",
    strict=False,
    gives_null=lambda call: call.args[0].nullable or call.args[1].nullable,
    fails=lambda call: not (isinstance(call.args[1], Literal) and call.args[1].value),
)
def inserted(col: pa.Array, pos: pa.Array, value: pa.Array) -> pa.Array:
    lists, valid = Lists.of(col), is_valid(col) & is_valid(pos)
    position = np.where(valid, integers(pos), 1)
    if not position.all():
        raise error("INVALID_INDEX_OF_ZERO")
    lengths = np.maximum(lists.lengths + 1, np.abs(position)) * valid
    rows, places = np.repeat(np.arange(len(col)), lengths), counting(lengths)
    target = np.where(position > 0, position - 1, lengths + position)[rows]
    source = places - (places > target) - np.where(position > 0, 0, lengths - lists.lengths - 1)[rows]
    order = np.where(places == target, len(lists.elements) + rows, lists.offsets[rows] + source)
    filled = (places == target) | ((source >= 0) & (source < lists.lengths[rows]))
    return Lists(checked_offsets(lengths), pick(pa.concat_arrays([lists.elements, value]), order, filled)).array(valid)


def _insert(site: CallSite, function: str, col: Expression, pos: Expression, value: Expression) -> Expression:
    col, value = array_and_value(function, col, value, site)
    return inserted.call(site, [col, pos, value], t.ArrayType(value.data_type))


@rewrite(
    "array_insert",
    args={"arr": ARRAY_BESIDE_VALUE, "pos": ONLY_INT._replace(for_null=None), "value": ANY},
    examples={"array_insert(array(1, 2), 2, 9)": [1, 9, 2], "array_insert(array(1), -3, 9)": [9, None, 1]},
)
def array_insert(site: CallSite, col: Expression, pos: Expression, value: Expression) -> Expression:
    """Adds a value at a position, counted from 1 or, if negative, from the end. NULLs fill any gap."""
    return _insert(site, "array_insert", col, pos, value)


@rewrite("array_append", args={"col": TYPED_ARRAY, "value": ANY}, examples={"array_append(array(1), 2)": [1, 2]})
def array_append(site: CallSite, col: Expression, value: Expression) -> Expression:
    """Adds a value at the end."""
    return _insert(site, "array_append", col, int_literal(-1), value)


@rewrite("array_prepend", args={"col": TYPED_ARRAY, "value": ANY}, examples={"array_prepend(array(1), 2)": [2, 1]})
def array_prepend(site: CallSite, col: Expression, value: Expression) -> Expression:
    """Adds a value at the start."""
    return _insert(site, "array_prepend", col, int_literal(1), value)


def _ranks(elements: pa.Array, element_type: t.DataType) -> tuple[Integers, int]:
    """Numbers from 1 in the elements' order, and the highest of them."""
    if isinstance(element_type, t.IntegralType | t.DateType):
        values = integers(elements)
        if (top := int(values.max()) - int(values.min()) + 1) <= 1 << 32:
            return values - values.min() + 1, top
    # Arrow ranks NaN above numbers, as Spark does.
    coded = equality_keys(elements, element_type).dictionary_encode()
    return integers(pc.rank(coded.dictionary).take(coded.indices)), len(coded.dictionary)


def _in_order(col: pa.Array, element_type: t.DataType, ascending: bool, nulls_first: bool) -> Lists:
    lists = Lists.of(col)
    if element_type == t.NULL or not len(lists.elements):
        return lists
    ranks, top = _ranks(lists.elements, element_type)
    keys = np.where(is_valid(lists.elements), ranks if ascending else top + 1 - ranks, 0 if nulls_first else top + 1)
    return Lists(lists.offsets, pick(lists.elements, np.argsort(lists.rows * (top + 2) + keys, kind="stable")))


@primitive("sort_array")
def sorted_elements(col: pa.Array, *, ascending: bool, nulls_first: bool, data_type: t.ArrayType) -> pa.Array:
    return _in_order(col, data_type.elementType, ascending, nulls_first).array()


@rewrite(
    "sort_array",
    args={"col": ARRAY, "asc": optional(TRUE_OR_FALSE, TRUE)},
    examples={"sort_array(array(2, NULL, 1))": [None, 1, 2], "sort_array(array(1, NULL, 2), false)": [2, 1, None]},
)
def sort_array(site: CallSite, col: Expression, asc: Expression) -> Expression:
    """The elements in ascending or descending order. NULL counts as the smallest."""
    require_order("sort_array", col.data_type, site)
    if (ascending := constant("sort_array", "asc", asc, site)) is None:
        return Literal(None, col.data_type)
    return sorted_elements.call(site, [col], col.data_type, ascending=ascending, nulls_first=ascending)


def _array_sort_title(args: Sequence[str]) -> str:
    """Spark's title spells out its default comparator."""
    if len(args) == 2:
        return f"array_sort({', '.join(args)})"
    v = "namedlambdavariable()"
    tests = (f"(({v} IS NULL) AND ({v} IS NULL))", f"({v} IS NULL)", f"({v} IS NULL)", f"({v} < {v})", f"({v} > {v})")
    branches = "".join(f"(IF({test}, {outcome}, " for test, outcome in zip(tests, (0, 1, -1, -1, 1)))
    return f"array_sort({args[0]}, lambdafunction({branches}0{'))' * len(tests)}, {v}, {v}))"


@rewrite(
    "array_sort",
    args={"col": TYPED_ARRAY, "comparator": optional(LAMBDA)},
    display=_array_sort_title,
    examples={"array_sort(array(2, NULL, 1))": [1, 2, None], "array_sort(array(1, 2), (x, y) -> y - x)": [2, 1]},
)
def array_sort(site: CallSite, col: Expression, comparator: Expression | None = None) -> Expression:
    """The elements in ascending order with NULLs last, or with `x` before `y` where a comparator is negative."""
    if comparator is not None:
        return sort_by_comparator(site, col, comparator)
    require_order("array_sort", col.data_type, site)
    return sorted_elements.call(site, [col], col.data_type, ascending=True, nulls_first=False)


@primitive("array_extreme", gives_null=True)
def extreme_element(col: pa.Array, *, smallest: bool, data_type: t.DataType) -> pa.Array:
    lists = _in_order(col, data_type, smallest, nulls_first=False)
    return pick(lists.elements, lists.offsets[:-1], lists.lengths > 0)


@rewrite("array_min", args={"col": ARRAY}, examples={"array_min(array(2, NULL, 1))": 1})
def array_min(site: CallSite, col: Expression) -> Expression:
    """The smallest element that is not NULL."""
    require_order("array_min", col.data_type, site)
    return extreme_element.call(site, [col], array_type(col).elementType, smallest=True)


@rewrite("array_max", args={"col": ARRAY}, examples={"array_max(array(2, NULL, 1))": 2})
def array_max(site: CallSite, col: Expression) -> Expression:
    """The largest element that is not NULL."""
    require_order("array_max", col.data_type, site)
    return extreme_element.call(site, [col], array_type(col).elementType, smallest=False)
