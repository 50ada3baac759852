"""Functions that look into variants."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import POSITION, GeneratorCall
from sparksql.columnar.arrays import arrow_type, from_numpy
from sparksql.columnar.values import from_fields, from_list_parts, internal_values
from sparksql.errors import PySparkException, error
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.casts.rules import can_hold_in_variant, resolve_cast
from sparksql.functions.families.records.options import schema_of
from sparksql.functions.families.variant.casts import converted, to_variant
from sparksql.functions.families.variant.encoding import Kind, decode
from sparksql.functions.families.variant.nodes import Nodes
from sparksql.functions.signature import ANY, TEXT, TypeClass, optional

Path: TypeAlias = tuple[str | int, ...]

VARIANT = TypeClass("VARIANT", t.VARIANT.__eq__, for_null=t.VARIANT)
_STEP = re.compile(r"""\[(\d{1,10})\]|\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]""", re.ASCII)
_PARTS = (t.StructField("key", t.STRING), t.StructField("value", t.VARIANT, False))


@functools.lru_cache(maxsize=256)
def read_path(text: str) -> Path | None:
    steps: list[str | int] = []
    position = 1
    while match := _STEP.match(text, position):
        steps.append(int(match[1]) if match[1] else match[2] or match[3] or match[4] or "")
        position = match.end()
    return tuple(steps) if text.startswith("$") and position == len(text) else None


@primitive("variant_get", uniform=frozenset({1}), gives_null=True, fails=True)
def _get(variants: pa.Array, path: str, *, function: str, zone: str, data_type: t.DataType) -> pa.Array:
    if (steps := read_path(path)) is None:
        raise error("INVALID_VARIANT_GET_PATH", function=function, path=path)
    nodes = functools.reduce(Nodes.step, steps, Nodes.of(variants))
    return converted(nodes, data_type, not function.startswith("try_"), zone)


def _declare_get(name: str, doc: str, examples: dict[str, object]) -> None:
    def build(site: CallSite, v: Expression, path: Expression, wanted: Expression | None = None) -> Expression:
        target = t.VARIANT if wanted is None else resolve_cast(v, schema_of(wanted, site), site).data_type
        return _get.call(site, [v, path], target, function=name)

    build.__doc__ = doc
    rewrite(
        name,
        args={"v": VARIANT, "path": TEXT, "targetType": optional(ANY)},
        display=lambda args: f"{name}({args[0]}, {args[1]})",
        examples=examples,
    )(build)


_declare_get(
    "variant_get",
    "The value at a path such as `$.a[0]`, cast to `targetType` if that is given. A missing value is NULL.",
    {"""variant_get(parse_json('{"a": [4, 5]}'), '$.a[1]', 'int')""": 5},
)
_declare_get(
    "try_variant_get",
    "Like `variant_get`, but a value that cannot be cast gives NULL.",
    {"""try_variant_get(parse_json('["x"]'), '$[0]', 'int')""": None},
)


@rewrite(
    ":",
    args={"v": ANY, "path": TEXT},
    display=lambda args: f"variant_get({', '.join(args)})",
    examples={"""parse_json('{"a": [4, 5]}'):a[1]::int""": 5},
)
def colon(site: CallSite, v: Expression, path: Expression) -> Expression:
    """`v:a.b[0]` is short for `variant_get(v, '$.a.b[0]')`."""
    if v.data_type != t.VARIANT:
        raise error("COLUMN_IS_NOT_VARIANT_TYPE", at=site.origin, type=v.data_type.sql)
    return _get.call(site, [v, path], t.VARIANT, function="variant_get")


@scalar(
    "is_variant_null",
    args={"v": VARIANT},
    returns=t.BOOLEAN,
    examples={"is_variant_null(parse_json('null'))": True, "is_variant_null(NULL)": False},
    strict=False,
)
def is_variant_null(v: pa.Array) -> pa.Array:
    """Whether the variant holds JSON's null, which is not SQL's NULL."""
    return from_numpy(Nodes.of(v).kinds == Kind.NULL)


@scalar("is_valid_variant", args={"v": VARIANT}, returns=t.BOOLEAN, examples={"is_valid_variant(1::variant)": True})
def is_valid_variant(v: pa.Array) -> pa.Array:
    """Whether the bytes of the variant can be read."""

    def is_sound(pair: Sequence[bytes] | None) -> bool:
        try:
            decode(*pair or (b"", b""))
        except PySparkException as failure:
            if failure.getCondition() not in ("MALFORMED_VARIANT", "UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT"):
                raise
            return False
        return True

    return from_numpy(np.array(list(map(is_sound, internal_values(v, t.VARIANT))), np.bool_))


@primitive("to_variant_object", fails=True)
def _to_object(col: pa.Array, *, source: t.DataType) -> pa.Array:
    return to_variant(col, source)


@rewrite(
    "to_variant_object",
    args={"col": ANY},
    examples={"string(to_variant_object(named_struct('b', 1, 'a', array(2))))": '{"a":[2],"b":1}'},
)
def to_variant_object(site: CallSite, col: Expression) -> Expression:
    """An array, a struct or a map with string keys as a variant, in which structs and maps are objects."""
    source = col.data_type
    if not isinstance(source, t.CONTAINER_TYPES) or not can_hold_in_variant(source):
        raise error("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", at=site.origin, source=source.sql, target="VARIANT")
    return _to_object.call(site, [col], t.VARIANT, source=source)


@primitive("variant_parts")
def _parts(variants: pa.Array, *, data_type: t.ArrayType) -> pa.Array:
    nodes = Nodes.of(variants)
    offsets, keys, parts = nodes.parts(nodes.kinds >= Kind.OBJECT)
    entries = from_fields([keys, parts.variants()], None, arrow_type(data_type.elementType))
    return from_list_parts(offsets, [entries], np.ones(len(nodes), np.bool_), arrow_type(data_type))


def _declare_explode(name: str, outer: bool) -> None:
    def build(site: CallSite, v: Expression) -> Expression:
        parts = _parts.call(site, [v], t.ArrayType(t.StructType(list(_PARTS)), False))
        fields = (t.StructField("pos", t.INT, False), *_PARTS)
        return GeneratorCall(parts, fields, (POSITION, 0, 1), outer, origin=site.origin)

    build.__doc__ = "One row of `pos`, `key` and `value` per field of an object or element of an array."
    build.__doc__ += " Any other input gives one row of NULLs." * outer
    examples = {f"{name}(parse_json('[7]'))": 0}
    rewrite(name, args={"input": VARIANT}, examples=examples, is_generator=True, takes_names=True)(build)


_declare_explode("variant_explode", outer=False)
_declare_explode("variant_explode_outer", outer=True)
