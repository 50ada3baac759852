"""Parts of a JSON document, found without a schema."""

from __future__ import annotations

import re
from types import EllipsisType

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import GeneratorCall
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields
from sparksql.errors import error
from sparksql.functions.arguments import call_entry
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.signature import ANY, TEXT, repeated, uniform

_STEP = r"\.\s*([^.\[]+)|\s*\['\s*([^'?]+)'\]|\[(?:(\*)|\s*(\d{1,18}))\]"
_DEEPEST_PATH = 200


def _path_of(text: str) -> tuple[str | int | EllipsisType, ...] | None:
    """Keys, indexes, and `...` for every element. None if it can match nothing, as in Spark with `.*`."""
    steps: list[str | int | EllipsisType] = []
    step, position = re.compile(_STEP), 1
    while position < len(text) and (match := step.match(text, position)):
        dotted, bracketed, star, index = match.groups()
        if bracketed == "*" or (dotted or "").startswith("*"):
            return None
        steps.append(... if star else int(index) if index else dotted or bracketed)
        position = match.end()
    return tuple(steps) if text[:1] == "$" and position == len(text) and len(steps) <= _DEEPEST_PATH else None


@scalar(
    "get_json_object",
    args={"col": TEXT, "path": uniform(TEXT)},
    returns=t.STRING,
    examples={"""get_json_object('{"a": [{"b": 1}, {"b": 2}]}', '$.a[*].b')""": "[1,2]"},
    gives_null=True,
)
def get_json_object(col: pa.Array, path: str) -> pa.Array:
    """The part of a JSON document at a path made of `$`, `.key`, `['key']`, `[0]` and `[*]`, or else NULL."""
    from sparksql.functions.json.paths import texts_at

    if (steps := _path_of(path)) is None:
        return pa.nulls(len(col), pa.string())
    return texts_at(col, steps)


@primitive("json_members", strict=False)
def _members(col: pa.Array, *keys: pa.Array, data_type: t.StructType) -> pa.Array:
    from sparksql.functions.json.paths import members_of

    return from_fields(members_of(col, keys), None, arrow_type(data_type))


@rewrite(
    "json_tuple",
    args={"col": ANY, "fields": repeated(ANY)},
    examples={"""json_tuple('{"a": 1, "b": 2}', 'b', 'a')""": "2"},
    is_generator=True,
)
def json_tuple(site: CallSite, col: Expression, *keys: Expression) -> Expression:
    """One row, with the values of a JSON object under these keys."""
    if any(arg.data_type != t.STRING for arg in (col, *keys)):
        raise error("DATATYPE_MISMATCH.NON_STRING_TYPE", at=site.origin, function="json_tuple")
    fields = [t.StructField(f"c{place}", t.STRING) for place in range(len(keys))]
    row = _members.call(site, [col, *keys], t.StructType(fields))
    return GeneratorCall(call_entry("array", site, row), tuple(fields), tuple(range(len(keys))), origin=site.origin)


@scalar(
    "json_array_length",
    args={"col": TEXT},
    returns=t.INT,
    examples={"json_array_length('[1, [2, 3]]')": 2},
    gives_null=True,
)
def json_array_length(col: pa.Array) -> pa.Array:
    """The number of elements of a JSON array. Any other text gives NULL."""
    from sparksql.functions.json.paths import array_lengths

    return array_lengths(col)


@scalar(
    "json_object_keys",
    args={"col": TEXT},
    returns=t.ArrayType(t.STRING),
    examples={"""json_object_keys('{"b": 1, "a": {"c": 2}}')""": ["b", "a"]},
    gives_null=True,
)
def json_object_keys(col: pa.Array) -> pa.Array:
    """The keys of a JSON object. Any other text gives NULL."""
    from sparksql.functions.json.paths import object_keys

    return object_keys(col)
