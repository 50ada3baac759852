"""From JSON text to variants. Generated code reads the usual documents, and Python those that it leaves."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields, from_internal_values, is_utf8, is_valid
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.strings.text import Text, from_bytes
from sparksql.functions.families.variant.encoding import encode
from sparksql.functions.families.variant.json_text import malformed, read_json
from sparksql.functions.signature import TEXT

FEW_BYTES = 10_000  # Python reads so many in less time than it takes to load generated code


def parse_each(texts: pa.Array, strict: bool) -> pa.Array:
    """The slow way, which takes every document."""

    def parse(raw: bytes | None) -> tuple[bytes, bytes] | None:
        if raw is None:
            return None
        try:
            return encode(read_json(text := raw.decode(errors="replace")))
        except ValueError as cause:
            if strict:
                raise malformed(text, cause) from None
            return None

    return from_internal_values(list(map(parse, texts.view(pa.binary()).to_pylist())), t.VARIANT)


def parse_compiled(texts: pa.Array) -> pa.Array:
    """NULL for each document that the generated code does not read."""
    from sparksql.functions.compiled.variant.parser import parse_documents

    text = Text(texts)
    values, metadata = parse_documents(text.data, text.offsets)
    parts = [from_bytes(offsets, data, pa.binary()) for offsets, data in (values, metadata)]
    return from_fields(parts, is_valid(texts) & (np.diff(values[0]) > 0), arrow_type(t.VARIANT))


def parse_variants(texts: pa.Array, *, strict: bool) -> pa.Array:
    """Text that is not JSON raises if `strict`, and is otherwise NULL."""
    if texts.nbytes < FEW_BYTES or not is_utf8(texts):
        return parse_each(texts, strict)
    usual = parse_compiled(texts)
    return patched(usual, is_valid(texts) & ~is_valid(usual), texts, lambda rest: parse_each(rest, strict))


_PARSE = primitive("parse_json", fails=True, gives_null=lambda call: ("strict", False) in call.options)(parse_variants)


@rewrite(
    "parse_json", args={"col": TEXT}, examples={"""string(parse_json('{"b": 1.50, "a": []}'))""": '{"a":[],"b":1.5}'}
)
def parse_json(site: CallSite, col: Expression) -> Expression:
    """JSON text as a variant."""
    return _PARSE.call(site, [col], t.VARIANT, strict=True)


@rewrite("try_parse_json", args={"col": TEXT}, examples={"try_parse_json('{') IS NULL": True})
def try_parse_json(site: CallSite, col: Expression) -> Expression:
    """Like `parse_json`, but text that is not JSON gives NULL."""
    return _PARSE.call(site, [col], t.VARIANT, strict=False)
