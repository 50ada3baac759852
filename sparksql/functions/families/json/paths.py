"""Parts of a JSON document, found without a schema."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, TypeAlias

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.generators import GeneratorCall
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import error
from sparksql.functions.arguments import call_entry
from sparksql.functions.entries import primitive, rewrite, scalar
from sparksql.functions.families.json.bulk import Lines
from sparksql.functions.families.json.documents import BLANK, MALFORMED, Dialect, as_text, reader, written
from sparksql.functions.signature import ANY, TEXT, repeated, uniform
from sparksql.functions.vectors import per_row

_Path: TypeAlias = tuple[str | int | EllipsisType, ...]  # keys, indexes, and `...` for every element

_STEP = r"\.\s*([^.\[]+)|\s*\['\s*([^'?]+)'\]|\[(?:(\*)|\s*(\d{1,18}))\]"
_DEEPEST_PATH = 200
_DIALECT = Dialect(lone_surrogates=True)


class _Style(enum.Enum):
    BARE = "a string is written without quotes"
    QUOTED = "inside an array of matches"
    FLAT = "arrays give their elements"


def _path_of(text: str) -> _Path | None:
    """None if it cannot match anything. Spark reads `.*`, but finds nothing by it."""
    steps: list[str | int | EllipsisType] = []
    step, position = re.compile(_STEP), 1
    while position < len(text) and (match := step.match(text, position)):
        dotted, bracketed, star, index = match.groups()
        if bracketed == "*" or (dotted or "").startswith("*"):
            return None
        steps.append(... if star else int(index) if index else dotted or bracketed)
        position = match.end()
    return tuple(steps) if text[:1] == "$" and position == len(text) and len(steps) <= _DEEPEST_PATH else None


def _each(elements: Sequence[Any], path: _Path, style: _Style) -> tuple[list[str], int]:
    pieces: list[str] = []
    return pieces, sum([_collect(element, path, style, pieces) for element in elements])


def _collect(value: Any, path: _Path, style: _Style, pieces: list[str]) -> bool:
    """Adds the text of what the path leads to, and tells whether there was a match."""
    if not path:
        if style is _Style.FLAT and isinstance(value, list):
            return any([_collect(element, path, style, pieces) for element in value])  # noqa: C419
        pieces.append(value if style is _Style.BARE and isinstance(value, str) else written(value))
        return True
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        for key, part in value if isinstance(value, tuple) else ():
            if key == step and part is not None and _collect(part, rest, style, pieces):
                return True
        return False
    if not isinstance(value, list):
        return False
    then_all = rest[:1] == (...,)
    if isinstance(step, int):
        return step < len(value) and _collect(value[step], rest, _Style.QUOTED if then_all else style, pieces)
    if then_all:
        found, count = _each(value, rest[1:], _Style.FLAT)
    else:
        found, count = _each(value, rest, _Style.FLAT if style is _Style.FLAT else _Style.QUOTED)
    if then_all or style is _Style.QUOTED or count > 1:
        pieces.append(f"[{','.join(found)}]")
    elif count:
        pieces.append(",".join(found))
    return count > 0


def _is_unicode(text: str | None) -> bool:
    """Spark gives no result that would hold half of a surrogate pair."""
    return text is None or text.isascii() or not re.search(r"[\ud800-\udfff]", text)


def _text_at(path: _Path, text: str) -> str | None:
    document = reader(_DIALECT)(text)
    pieces: list[str] = []
    found = document is not MALFORMED and document is not BLANK and _collect(document, path, _Style.BARE, pieces)
    return result if found and _is_unicode(result := " ".join(pieces)) else None


@scalar(
    "get_json_object",
    args={"col": TEXT, "path": uniform(TEXT)},
    returns=t.STRING,
    examples={"""get_json_object('{"a": [{"b": 1}, {"b": 2}]}', '$.a[*].b')""": "[1,2]"},
    gives_null=True,
)
def get_json_object(col: pa.Array, path: str) -> pa.Array:
    """The part of a JSON document at a path made of `$`, `.key`, `['key']`, `[0]` and `[*]`, or else NULL."""
    if (steps := _path_of(path)) is None:
        return pa.nulls(len(col), pa.string())
    chain = tuple(step for step in steps if isinstance(step, str | int))
    leads_to_one_member = bool(chain) and chain == steps and isinstance(chain[0], str)
    if leads_to_one_member and (lines := Lines.of(col)) and (found := lines.text_at(chain)) is not None:
        return found
    return per_row(functools.partial(_text_at, steps), t.STRING, col)


def _members_of(text: str | None, *keys: str | None) -> list[str | None] | None:
    document = text and reader(_DIALECT)(text)
    members = dict(document) if isinstance(document, tuple) else {}
    found = [as_text(members.get(key)) for key in keys]
    return found if all(map(_is_unicode, found)) else None


@primitive("json_members", strict=False)
def _members(*args: pa.Array, data_type: t.StructType) -> pa.Array:
    rows = map(_members_of, *[internal_values(arg, t.STRING) for arg in args])
    return from_internal_values([row or [None] * len(data_type) for row in rows], data_type)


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
    read = reader(Dialect())
    return per_row(lambda text: len(found) if isinstance(found := read(text), list) else None, t.INT, col)


@scalar(
    "json_object_keys",
    args={"col": TEXT},
    returns=t.ArrayType(t.STRING),
    examples={"""json_object_keys('{"b": 1, "a": {"c": 2}}')""": ["b", "a"]},
    gives_null=True,
)
def json_object_keys(col: pa.Array, *, data_type: t.DataType) -> pa.Array:
    """The keys of a JSON object. Any other text gives NULL."""
    read = reader(Dialect())

    def keys(text: str) -> list[str] | None:
        return [key for key, _ in found] if isinstance(found := read(text), tuple) else None

    return per_row(keys, data_type, col)
