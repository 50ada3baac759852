"""Collation keys: plain strings whose bytes compare as collated strings do."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.collations.precedence import require_comparable
from sparksql.catalyst.collations.tags import uncollated
from sparksql.catalyst.expressions import Call, Expression, Literal
from sparksql.columnar.types import with_parts
from sparksql.columnar.values import is_valid, only_where
from sparksql.functions.entries import primitive

_SIGMAS = "\u03c2", "\u03c3"  # the form for the end of a word, and the usual one


def folded_text(text: str) -> str:
    """Each character in its small form, whatever its neighbours. Only `İ` becomes two."""
    return text.lower().replace(*_SIGMAS)


def folded(texts: pa.Array) -> pa.Array:
    from sparksql.functions.families.strings.letters import lower
    from sparksql.functions.families.strings.text import Text
    from sparksql.functions.families.strings.utf8 import repaired

    assert lower.kernel is not None
    if not Text(texts).is_ascii:
        small = pc.replace_substring(lower.kernel(repaired(texts)), *_SIGMAS)
    else:
        small = lower.kernel(texts)
    return only_where(small, is_valid(texts)) if texts.null_count else small  # that kernel expects no NULL


@primitive("collation_key")
def _keys(values: pa.Array, *, source: t.DataType) -> pa.Array:
    return keys_of(values, source)


def keys_of(values: pa.Array, source: t.DataType) -> pa.Array:
    """The values, with its key in the place of each collated string."""
    if not source.is_collated:
        return values
    if isinstance(source, t.StringType):
        require_comparable("comparing", source, None)
        values = pc.ascii_rtrim(values, " ") if source.ignores_trailing_spaces else values
        return folded(values) if source.ignores_case else values
    return with_parts(values, source, keys_of)


def key_of(value: Expression) -> Expression:
    source = value.data_type
    if not source.is_collated:
        return value
    require_comparable("comparing, sorting or grouping", source, value.origin)
    constant = uncollated(value)
    if isinstance(source, t.StringType) and isinstance(constant, Literal) and (constant.value or "").isascii():
        # One kernel call each would make a long IN list slow to plan.
        text = constant.value and constant.value.rstrip(" " * source.ignores_trailing_spaces)
        return Literal(text and (text.lower() if source.ignores_case else text), t.STRING, origin=value.origin)
    return Call(_keys, (value,), t.without_collations(source), (("source", source),), origin=value.origin)
