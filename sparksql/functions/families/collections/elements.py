"""The types of elements, and how an array's elements meet a value or another array's."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, comparison_type, wider_type
from sparksql.catalyst.expressions import Call, Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.functions.arguments import types_differ
from sparksql.functions.signature import ARRAY, MAP

TYPED_ARRAY = ARRAY._replace(for_null=None)
ARRAY_BESIDE_VALUE = TYPED_ARRAY._replace(mismatch="ARRAY_FUNCTION_DIFF_TYPES")
MAP_OR_NULL = MAP._replace(for_null=t.MapType(t.NULL, t.NULL))
_WIDEN_DECIMALS = ("array_contains", "array_insert")  # the others take only what arrays can be compared with


def array_type(array: Expression) -> t.ArrayType:
    assert isinstance(array.data_type, t.ArrayType)
    return array.data_type


def map_type(mapping: Expression) -> t.MapType:
    assert isinstance(mapping.data_type, t.MapType)
    return mapping.data_type


def may_hold_null(call: Call) -> bool:
    """For `gives_null`, where a NULL element can make the result NULL."""
    return any(isinstance(arg.data_type, t.ArrayType) and arg.data_type.containsNull for arg in call.args)


def meeting_type(function: str, left: t.DataType, right: t.DataType, site: CallSite, condition: str) -> t.DataType:
    """The common type, in which strings meet only strings. Integers meet floats as floats, even in ANSI mode."""
    common = wider_type(left, right, ansi=False, promote_strings=False)
    if common is None:
        raise types_differ(condition, function, [left, right], site)
    return common


def with_elements(array: Expression, element_type: t.DataType, site: CallSite) -> Expression:
    return cast_to(array, t.ArrayType(element_type, array_type(array).containsNull), site)


def array_and_value(function: str, array: Expression, value: Expression, site: CallSite) -> list[Expression]:
    types, condition = (array_type(array).elementType, value.data_type), "ARRAY_FUNCTION_DIFF_TYPES"
    common = meeting_type(function, *types, site, condition)
    if function not in _WIDEN_DECIMALS and not comparison_type(array, Literal(None, t.ArrayType(types[1])), False):
        raise types_differ(condition, function, types, site)
    return [with_elements(array, common, site), cast_to(value, common, site)]
