"""A struct as one CSV record."""

from __future__ import annotations

import functools

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import is_true, is_valid, list_parts, only_where, scalar_of
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists, counting
from sparksql.functions.families.csv.dialect import FIXED_OPTIONS, Dialect
from sparksql.functions.families.records.options import OPTIONS, FormatOptions, options_of
from sparksql.functions.families.records.values import or_else, write_values
from sparksql.functions.signature import ANY


def _texts(array: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array:
    if not isinstance(data_type, t.NESTED_TYPES):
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
    for character in dict.fromkeys((dialect.escape, dialect.quote)):
        texts = pc.replace_substring(texts, character, dialect.escape + character)
    return concatenated(dialect.quote, texts, dialect.quote)


def _field(texts: pa.Array, is_first: bool, dialect: Dialect, options: FormatOptions) -> pa.Array:
    texts = dialect.trimmed(texts)
    empty = is_true(pc.equal(texts, scalar_of("", t.STRING)))
    texts = or_else(texts, dialect.null)
    marks = [dialect.separator, "\n", "\r", *[dialect.quote] * options.flag("escapeQuotes", True)]
    tests = [pc.match_substring(texts, mark) for mark in marks]
    tests += [pc.starts_with(texts, mark) for mark in dialect.quote + "#" * is_first]
    needs_quotes = is_true(functools.reduce(pc.or_, tests)) | options.flag("quoteAll")
    written = patched(texts, needs_quotes & (dialect.quote != "\0"), texts, functools.partial(_quoted, dialect))
    return or_else(only_where(written, ~empty), dialect.empty)


@primitive("to_csv", gives_null=True, fails=True)
def csv_text(col: pa.Array, *, source: t.StructType, options: FormatOptions) -> pa.Array:
    dialect = Dialect(options, writing=True)
    fields = [
        _field(_texts(part, field.dataType, options), not place, dialect, options)
        for place, (part, field) in enumerate(zip(col.flatten(), source.fields))
    ]
    lines = pc.binary_join(Lists.across(fields, len(col), pa.string()).array(), scalar_of(dialect.separator, t.STRING))
    return only_where(lines, is_true(pc.not_equal(lines, scalar_of("", t.STRING))))


@rewrite(
    "to_csv",
    args={"col": ANY, "options": OPTIONS},
    examples={"to_csv(struct(1, 'a,b', NULL))": '1,"a,b",'},
    display=lambda args: f"to_csv({args[0]})",
)
def to_csv(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """A struct as one CSV record."""
    options = options_of(given, site, FIXED_OPTIONS)
    if not isinstance(col.data_type, t.StructType):
        condition = "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE"
        raise error(condition, at=site.origin, function="to_csv", type=col.data_type.sql)
    return csv_text.call(site, [col], t.STRING, source=col.data_type, options=options)
