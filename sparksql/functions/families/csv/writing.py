"""A struct as one CSV record."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import Mask, is_true, is_valid, list_parts, numbers, only_where, scalar_of
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists, counting
from sparksql.functions.families.csv.dialect import FIXED_OPTIONS, Dialect
from sparksql.functions.families.records.bytes import bytes_of, has_any_byte
from sparksql.functions.families.records.options import OPTIONS, FormatOptions, options_of
from sparksql.functions.families.records.values import has_pattern, or_else, write_values
from sparksql.functions.signature import ANY


def _texts(array: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array:
    if isinstance(data_type, t.UserDefinedType):
        return _texts(array, data_type.sqlType(), options)
    if not isinstance(data_type, t.CONTAINER_TYPES):
        return write_values(array, data_type, options)
    null = "" if (given := options.get("nullValue")) is None else " " + given
    if isinstance(data_type, t.StructType):
        fields = [_texts(part, field.dataType, options) for part, field in zip(array.flatten(), data_type.fields)]
        items = Lists.across(fields, len(array), pa.string())
    elif isinstance(data_type, t.ArrayType):
        offsets, elements = list_parts(array)
        items = Lists(offsets, _texts(elements, data_type.elementType, options))
    else:
        offsets, entries = list_parts(array)
        keys, values = map(_texts, entries.flatten(), (data_type.keyType, data_type.valueType), [options] * 2)
        items = Lists(offsets, concatenated(keys, " ->", or_else(concatenated(" ", values), null)))
    spaced = patched(items.elements, counting(items.lengths) > 0, items.elements, functools.partial(concatenated, " "))
    inside = pc.binary_join(
        Lists(items.offsets, or_else(spaced, null)).array(is_valid(array)), scalar_of(",", t.STRING)
    )
    opening, closing = "[]" if isinstance(data_type, t.ArrayType) else "{}"
    return concatenated(opening, inside, closing)


def _quoted(dialect: Dialect, texts: pa.Array) -> pa.Array:
    for character, escape in {dialect.escape: dialect.second_escape, dialect.quote: dialect.escape}.items():
        if (bytes_of(texts)[1] == character.encode()[0]).any():
            texts = pc.replace_substring(texts, character, escape + character)
    return concatenated(dialect.quote, texts, dialect.quote)


def _holding(texts: pa.Array, marks: Iterable[str]) -> Mask:
    """The rows that hold one of the marks."""
    found, data = np.zeros(len(texts), np.bool_), bytes_of(texts)[1].tobytes()
    for mark in marks:
        if mark.encode() in data:
            found |= (
                has_any_byte(texts, mark.encode())
                if len(mark.encode()) == 1
                else is_true(pc.match_substring(texts, mark))
            )
    return found


def _field(texts: pa.Array, is_free_text: bool, is_first: bool, dialect: Dialect, options: FormatOptions) -> pa.Array:
    is_empty = np.zeros(len(texts), np.bool_)
    if is_free_text:
        texts = dialect.trimmed(texts)
        is_empty = (numbers(pc.binary_length(texts)) == 0) & is_valid(texts)
    texts = or_else(texts, dialect.null)
    if dialect.quote != "\0":
        marks = [dialect.separator, "\n", "\r", options.text("lineSep", "\n")]
        marks += [dialect.quote] * options.flag("escapeQuotes", True)
        needs_quotes = _holding(texts, dict.fromkeys(marks)) | options.flag("quoteAll")
        for mark in dialect.quote * (dialect.quote not in marks) + dialect.comment * is_first:
            needs_quotes |= is_true(pc.starts_with(texts, mark))
        texts = patched(texts, needs_quotes, texts, functools.partial(_quoted, dialect))
    return or_else(only_where(texts, ~is_empty), dialect.empty)


def csv_lines(columns: Sequence[pa.Array], schema: t.StructType, options: FormatOptions) -> pa.Array:
    """From one or more plain columns. A line that would be empty is NULL."""
    dialect, fields = Dialect(options, writing=True), []
    for place, (column, field) in enumerate(zip(columns, schema.fields)):
        is_free_text = not isinstance(field.dataType, t.NumericType) and (
            field.dataType != t.DATE or has_pattern(t.DATE, options)
        )
        fields.append(_field(_texts(column, field.dataType, options), is_free_text, not place, dialect, options))
    lines = pc.binary_join_element_wise(*fields, scalar_of(dialect.separator, t.STRING))
    return only_where(lines, numbers(pc.binary_length(lines)) > 0)


@primitive("to_csv", gives_null=True, fails=True)
def csv_text(col: pa.Array, *, source: t.StructType, options: FormatOptions) -> pa.Array:
    return csv_lines(col.flatten(), source, options) if source.fields else pa.nulls(len(col), pa.string())


@rewrite(
    "to_csv",
    args={"col": ANY, "options": OPTIONS},
    examples={"to_csv(struct(1, 'a,b', NULL))": '1,"a,b",'},
    display=lambda args: f"to_csv({args[0]})",
)
def to_csv(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """A struct as one CSV record."""
    options = options_of(given, site, FIXED_OPTIONS)
    if col.data_type == t.NULL:
        return Literal(None, t.STRING)
    if not isinstance(col.data_type, t.StructType) or t.holds(col.data_type, t.VariantType):
        condition = "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE"
        raise error(condition, at=site.origin, function="to_csv", type=col.data_type.sql)
    return csv_text.call(site, [col], t.STRING, source=col.data_type, options=options)
