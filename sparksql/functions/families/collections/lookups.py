"""Sizes, and finding elements by position or value."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Call, Coalesce, Expression, In, Literal, Mode, int_literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import from_numpy
from sparksql.columnar.values import Mask, from_numbers, is_true, is_valid, list_bounds, numbers
from sparksql.errors import error
from sparksql.functions.arguments import unless_ansi
from sparksql.functions.comparisons import compare
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.evaluator import evaluate_constant
from sparksql.functions.families.collections.elements import (
    ARRAY_BESIDE_VALUE,
    TYPED_ARRAY,
    array_and_value,
    array_type,
    map_type,
    may_hold_null,
    meeting_type,
)
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.collections.maps import map_keys
from sparksql.functions.families.extraction import GET_ARRAY_ITEM, GET_MAP_VALUE
from sparksql.functions.signature import ANY, ARRAY, MAP, TypeClass, require_order, unexpected_type
from sparksql.functions.vectors import integers, pick

COLLECTION = TypeClass("an array or a map", lambda found: isinstance(found, t.ArrayType | t.MapType))
_ARRAY_OR_NULL = ARRAY._replace(for_null=t.NULL)
_MAP_BESIDE_KEY = MAP._replace(mismatch="MAP_FUNCTION_DIFF_TYPES")


@scalar("array_size", args={"col": ARRAY}, returns=t.INT, examples={"array_size(array(1, NULL))": 2})
def array_size(col: pa.Array) -> pa.Array:
    """The number of elements."""
    return from_numbers(np.diff(numbers(col.offsets)), pa.int32())


@rewrite(
    "size cardinality", args={"col": COLLECTION._replace(for_null=ARRAY.for_null)}, examples={"size(map('a', 1))": 1}
)
def size(site: CallSite, col: Expression) -> Expression:
    """The number of elements or entries. With ANSI mode off, the size of NULL is -1."""
    count = array_size.call(site, [col], t.INT)
    return count if site.ansi else Coalesce((count, int_literal(-1)))


def _equal_to(lists: Lists, value: pa.Array, element_type: t.DataType) -> Mask:
    return is_true(compare("=", lists.elements, pick(value, lists.rows), element_type))


def _search(function: str, col: Expression, value: Expression, site: CallSite) -> list[Expression]:
    args = array_and_value(function, col, value, site)
    require_order(function, args[1].data_type, site)
    return args


@primitive("array_contains", gives_null=may_hold_null)
def holds(col: pa.Array, value: pa.Array, *, element_type: t.DataType) -> pa.Array:
    lists = Lists.of(col)
    _, found = lists.first(_equal_to(lists, value, element_type))
    _, unknown = lists.first(~is_valid(lists.elements))
    return from_numpy(found, found | ~unknown)


@rewrite(
    "array_contains",
    args={"col": _ARRAY_OR_NULL, "value": ANY},
    examples={"array_contains(array(1, 2), 2)": True, "array_contains(array(1, NULL), 2)": None},
)
def array_contains(site: CallSite, col: Expression, value: Expression) -> Expression:
    """Whether the array holds the value. It is NULL if the value is missing and an element is NULL."""
    if t.NULL in (col.data_type, value.data_type):
        raise error("DATATYPE_MISMATCH.NULL_TYPE", at=site.origin, function="array_contains")
    col, value = _search("array_contains", col, value, site)
    # A constant array would be copied for every row.
    if col.foldable and not (col.can_fail or value.foldable) and (elements := evaluate_constant(col).value):
        return In(value, tuple(Literal(element, value.data_type) for element in elements))
    return holds.call(site, [col, value], t.BOOLEAN, element_type=value.data_type)


@rewrite(
    "map_contains_key",
    args={"col": _MAP_BESIDE_KEY, "value": ANY},
    examples={"map_contains_key(map('a', 1), 'b')": False},
)
def map_contains_key(site: CallSite, col: Expression, value: Expression) -> Expression:
    """Whether the map has the key."""
    key_type = map_type(col).keyType
    meeting_type("map_contains_key", key_type, value.data_type, site, "MAP_FUNCTION_DIFF_TYPES")
    return array_contains(site, map_keys.call(site, [col], t.ArrayType(key_type)), value)


@primitive("array_position")
def position_in(col: pa.Array, value: pa.Array, *, element_type: t.DataType) -> pa.Array:
    lists = Lists.of(col)
    first, found = lists.first(_equal_to(lists, value, element_type))
    return from_numbers((first - lists.offsets[:-1] + 1) * found, pa.int64())


@rewrite(
    "array_position", args={"col": _ARRAY_OR_NULL, "value": ANY}, examples={"array_position(array(5, 7, 7), 7)": 2}
)
def array_position(site: CallSite, col: Expression, value: Expression) -> Expression:
    """The position from 1 of the first element that equals the value, or 0."""
    if col.data_type == t.NULL:
        raise error("DATATYPE_MISMATCH.NULL_TYPE", at=site.origin, function="array_position")
    col, value = _search("array_position", col, value, site)
    return position_in.call(site, [col, value], t.LONG, element_type=value.data_type)


@primitive("array_remove")
def without(col: pa.Array, value: pa.Array, *, data_type: t.ArrayType) -> pa.Array:
    lists = Lists.of(col)
    return lists.filtered(~_equal_to(lists, value, data_type.elementType)).array()


@rewrite(
    "array_remove", args={"col": ARRAY_BESIDE_VALUE, "element": ANY}, examples={"array_remove(array(5, 7, 7), 7)": [5]}
)
def array_remove(site: CallSite, col: Expression, element: Expression) -> Expression:
    """The array without the elements that equal `element`."""
    col, element = _search("array_remove", col, element, site)
    return without.call(site, [col, element], col.data_type)


def _index_may_be_invalid(call: Call) -> bool:
    return ("mode", Mode.ANSI) in call.options or not (isinstance(call.args[1], Literal) and call.args[1].value)


@primitive(
    "element_at",
    gives_null=lambda call: unless_ansi(call) or may_hold_null(call),
    fails=_index_may_be_invalid,
    takes_views=True,
)
def nth_element(col: pa.Array, index: pa.Array, *, mode: Mode) -> pa.Array:
    (starts, lengths), position = list_bounds(col), integers(index)
    if not position.all():
        raise error("INVALID_INDEX_OF_ZERO")
    inside = np.abs(position) <= lengths
    if mode is Mode.ANSI and not inside.all():
        row = np.argmin(inside)
        raise error("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", index=position[row], size=lengths[row])
    return pick(col.values, starts + np.where(position > 0, position - 1, lengths + position), inside)


def _element(site: CallSite, function: str, col: Expression, key: Expression, mode: Mode) -> Expression:
    if isinstance(col.data_type, t.ArrayType):
        if key.data_type not in (t.BYTE, t.SHORT, t.INT):
            raise unexpected_type(function, 1, key, t.INT.sql, site)
        return nth_element.call(site, [col, cast_to(key, t.INT, site)], col.data_type.elementType, mode=mode)
    found = map_type(col)
    common = meeting_type(function, found.keyType, key.data_type, site, "MAP_FUNCTION_DIFF_TYPES")
    args = [cast_to(col, t.MapType(common, found.valueType, found.valueContainsNull), site), cast_to(key, common, site)]
    return GET_MAP_VALUE.call(site, args, found.valueType, key_type=common)


@rewrite(
    "element_at",
    args={"col": COLLECTION, "extraction": ANY},
    examples={"element_at(array(5, 7), -1)": 7, "element_at(map('a', 1), 'b')": None},
)
def element_at(site: CallSite, col: Expression, extraction: Expression) -> Expression:
    """A map's value for a key, or an array's element at a position, counted from 1 or, if negative, from the end."""
    return _element(site, "element_at", col, extraction, site.mode)


@rewrite("try_element_at", args={"col": COLLECTION, "extraction": ANY}, examples={"try_element_at(array(5), 2)": None})
def try_element_at(site: CallSite, col: Expression, extraction: Expression) -> Expression:
    """Like `element_at`, but a position outside the array gives NULL."""
    return _element(site, "try_element_at", col, extraction, Mode.TRY)


@rewrite(
    "get", args={"col": TYPED_ARRAY, "index": t.INT}, examples={"get(array(5, 7), 0)": 5, "get(array(5), 1)": None}
)
def get(site: CallSite, col: Expression, index: Expression) -> Expression:
    """The element at an index, counted from 0, or NULL."""
    return GET_ARRAY_ITEM.call(site, [col, cast_to(index, t.LONG, site)], array_type(col).elementType, mode=Mode.TRY)
