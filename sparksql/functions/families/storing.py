"""The checks that values pass on their way into a table's columns."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.types import with_elements, with_entries, with_fields
from sparksql.errors import error
from sparksql.functions.entries import primitive


@primitive("overflow_in_insert", fails=True)
def overflow_in_insert(values: pa.Array, *, column: str, source: str, data_type: t.DataType) -> pa.Array:
    """For the values that a cast has turned into NULL."""
    if values.null_count < len(values):
        raise error("CAST_OVERFLOW_IN_TABLE_INSERT", column=column, source=source, target=data_type.sql)
    return pa.nulls(len(values), arrow_type(data_type))


def _each_text(
    values: pa.Array, declared: t.DataType, change: Callable[[pa.Array, t.SizedTextType], pa.Array]
) -> pa.Array:
    """Changes each part that is declared as a CHAR or a VARCHAR."""
    if isinstance(declared, t.SizedTextType):
        return change(values, declared)
    if not any(isinstance(part, t.SizedTextType) for part in t.parts_of(declared)):
        return values
    plain = t.without_lengths(declared)

    def inside(part: t.DataType) -> Callable[[pa.Array], pa.Array]:
        return lambda parts: _each_text(parts, part, change)

    if isinstance(declared, t.StructType):
        return with_fields(values, [inside(f.dataType)(part) for f, part in zip(declared, values.flatten())], plain)
    if isinstance(declared, t.MapType):
        return with_entries(values, plain, inside(declared.keyType), inside(declared.valueType))
    assert isinstance(declared, t.ArrayType)
    return with_elements(values, plain, inside(declared.elementType))


def _pad(texts: pa.Array, declared: t.SizedTextType) -> pa.Array:
    return pc.utf8_rpad(texts, width=declared.length) if isinstance(declared, t.CharType) else texts


def _fit(texts: pa.Array, declared: t.SizedTextType) -> pa.Array:
    """Only spaces may be cut off."""
    if (pc.max(pc.utf8_length(texts)).as_py() or 0) > declared.length:
        if pc.max(pc.utf8_length(pc.utf8_rtrim(texts, characters=" "))).as_py() > declared.length:
            raise error("EXCEED_LIMIT_LENGTH", limit=declared.length)
        texts = pc.utf8_slice_codeunits(texts, 0, declared.length)
    return _pad(texts, declared)


@primitive("pad_chars")
def _pad_chars(values: pa.Array, *, declared: t.DataType) -> pa.Array:
    return _each_text(values, declared, _pad)


@primitive("fit_lengths", fails=True)
def _fit_lengths(values: pa.Array, *, declared: t.DataType) -> pa.Array:
    return _each_text(values, declared, _fit)


def padded(value: Expression, declared: t.DataType, site: CallSite) -> Expression:
    """With spaces up to the length of each CHAR."""
    has_chars = any(isinstance(part, t.CharType) for part in t.parts_of(declared))
    return _pad_chars.call(site, [value], value.data_type, declared=declared) if has_chars else value


def fitted(value: Expression, declared: t.DataType, site: CallSite) -> Expression:
    """Padded, and held to the length of each CHAR and VARCHAR."""
    has_lengths = any(isinstance(part, t.SizedTextType) for part in t.parts_of(declared))
    return _fit_lengths.call(site, [value], value.data_type, declared=declared) if has_lengths else value
