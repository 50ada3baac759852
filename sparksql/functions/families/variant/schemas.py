"""The types that variants hold, as SQL text."""

from __future__ import annotations

import decimal
import functools
import json
from collections.abc import Callable, Iterable

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import EXACT, from_internal_values, internal_values, is_valid
from sparksql.functions.arguments import call_entry
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.casts.per_value import convert_each, patched
from sparksql.functions.families.records.inference import merged
from sparksql.functions.families.variant.access import VARIANT
from sparksql.functions.families.variant.casts import TAGGED_TYPES
from sparksql.functions.families.variant.encoding import Tagged, Tree, decode, key_order
from sparksql.functions.families.variant.json_text import read_json
from sparksql.functions.families.variant.parsing import FEW_BYTES
from sparksql.functions.families.variant.printing import print_compiled

_PLAIN: dict[type, t.DataType] = {
    type(None): t.NULL,
    bool: t.BOOLEAN,
    int: t.LONG,
    float: t.DOUBLE,
    str: t.STRING,
    bytes: t.BINARY,
}


class _UuidType(t.AtomicType):
    """Only a variant can hold one."""

    _simple = "uuid"


def _type_of(tree: Tree) -> t.DataType:
    if isinstance(tree, dict):
        return t.StructType([t.StructField(key, _type_of(item)) for key, item in tree.items()])
    if isinstance(tree, list):
        return t.ArrayType(_covering(map(_type_of, tree)))
    if isinstance(tree, decimal.Decimal):
        whole, _, fraction = f"{EXACT.normalize(tree):f}".lstrip("-").partition(".")
        return t.DecimalType(max(len(whole.lstrip("0")) + len(fraction), 1), len(fraction))
    return TAGGED_TYPES.get(tree.kind, _UuidType()) if isinstance(tree, Tagged) else _PLAIN[type(tree)]


def _covering(types: Iterable[t.DataType]) -> t.DataType:
    return functools.reduce(_merged, [t.NULL, *types])


def _merged(left: t.DataType, right: t.DataType) -> t.DataType:
    """Types that have nothing in common meet as VARIANT."""
    if left == right or t.NULL in (left, right):
        return right if left == t.NULL else left
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        return t.ArrayType(_merged(left.elementType, right.elementType))
    if isinstance(left, t.StructType) and isinstance(right, t.StructType):
        fields: dict[str, t.DataType] = {}
        for field in (*left, *right):
            fields[field.name] = _merged(fields.get(field.name, t.NULL), field.dataType)
        return t.StructType([t.StructField(name, fields[name]) for name in sorted(fields, key=key_order)])
    if {left, right} == {t.LONG, t.FLOAT}:
        return t.FLOAT
    alike = any(isinstance(left, kind) and isinstance(right, kind) for kind in (t.NumericType, t.DatetimeType))
    return merged(left, right) if alike else t.VARIANT


def _text(found: t.DataType) -> str:
    if isinstance(found, t.StructType):
        return f"OBJECT<{', '.join([f'{t.quoted(field.name)}: {_text(field.dataType)}' for field in found])}>"
    return f"ARRAY<{_text(found.elementType)}>" if isinstance(found, t.ArrayType) else found.sql


def _described(variants: pa.Array, describe: Callable[[t.DataType], str]) -> pa.Array:
    """A text for the type of each. Variants that differ only in their values are described once. None is NULL."""

    def each(rest: pa.Array) -> pa.Array:
        pairs = internal_values(rest, t.VARIANT)
        return from_internal_values([describe(_type_of(decode(*pair))) for pair in pairs], t.STRING)

    if variants.nbytes < FEW_BYTES:
        return each(variants)
    shapes = print_compiled(variants, masks=True)
    usual = convert_each(shapes, t.STRING, t.STRING, lambda shape: describe(_type_of(read_json(shape))))
    return patched(usual, ~is_valid(usual), variants, each)


@scalar(
    "schema_of_variant",
    args={"v": VARIANT},
    returns=t.STRING,
    examples={"""schema_of_variant(parse_json('{"a": [1, "x"]}'))""": "OBJECT<a: ARRAY<VARIANT>>"},
    fails=True,
)
def schema_of_variant(v: pa.Array) -> pa.Array:
    """The type of what the variant holds."""
    return _described(v, _text)


@primitive("variant_type", fails=True)
def _outlines(variants: pa.Array) -> pa.Array:
    """Equal types get equal texts, so a group need keep only its distinct ones."""
    return _described(variants, lambda found: json.dumps(_outline(found)))


def _outline(found: t.DataType) -> object:
    if isinstance(found, t.StructType):
        return {field.name: _outline(field.dataType) for field in found}
    return [_outline(found.elementType)] if isinstance(found, t.ArrayType) else found.simpleString()


def _from_outline(outline: object) -> t.DataType:
    if isinstance(outline, dict):
        return t.StructType([t.StructField(name, _from_outline(part)) for name, part in outline.items()])
    if isinstance(outline, list):
        return t.ArrayType(_from_outline(outline[0]))
    return _leaf_named(outline)


@functools.cache
def _leaf_named(name: str) -> t.DataType:
    return _UuidType() if name == "uuid" else t.DataType.fromDDL(name)


@primitive("merge_variant_types")
def _merge_all(groups: pa.Array) -> pa.Array:
    def merge(outlines: tuple[str, ...]) -> str:
        return _text(_covering([_from_outline(json.loads(text)) for text in outlines]))

    return from_internal_values(list(map(merge, internal_values(groups, t.ArrayType(t.STRING)))), t.STRING)


@rewrite(
    "schema_of_variant_agg",
    args={"v": VARIANT},
    examples={"schema_of_variant_agg(parse_json('[1, 0.5]'))": "ARRAY<DECIMAL(21,1)>"},
    is_aggregate=True,
)
def schema_of_variant_agg(site: CallSite, v: Expression) -> Expression:
    """The type that covers all the variants of a group."""
    distinct = call_entry("collect_set", site, _outlines.call(site, [v], t.STRING))
    return _merge_all.call(site, [distinct], t.STRING)
