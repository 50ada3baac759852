"""Values to JSON text."""

from __future__ import annotations

import binascii
import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_numbers, is_valid, list_parts, numbers, only_where, scalar_of
from sparksql.errors import error, unsupported
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.json.documents import quoted
from sparksql.functions.families.records.options import OPTIONS, FormatOptions, options_of
from sparksql.functions.families.records.values import or_else, write_values
from sparksql.functions.families.strings.text import Text
from sparksql.functions.signature import ANY
from sparksql.functions.vectors import integers, per_row

_FIXED_OPTIONS = {"writeNonAsciiCharacterAsCodePoint": "false", "sortKeys": "false"}


def _strings(texts: pa.Array) -> pa.Array:
    text = Text(texts)
    with_controls = text.rows_with(text.data < 32) & is_valid(texts)
    escaped = texts
    for character in '\\"':
        if (text.data == ord(character)).any():
            escaped = pc.replace_substring(escaped, character, "\\" + character)
    return patched(concatenated('"', escaped, '"'), with_controls, texts, functools.partial(per_row, quoted, t.STRING))


def _key_texts(keys: pa.Array, data_type: t.DataType) -> pa.Array:
    """Spark writes a key in its internal form, so a date is its number of days."""
    if isinstance(data_type, t.DatetimeType | t.AnsiIntervalType):
        return from_numbers(integers(keys), pa.int64(), is_valid(keys)).cast(pa.string())
    if isinstance(data_type, t.StructType) and data_type.fields:
        fields = [or_else(_key_texts(part, field.dataType), "null") for part, field in zip(keys.flatten(), data_type)]
        inside = pc.binary_join_element_wise(*fields, scalar_of(",", t.STRING))
        return only_where(concatenated("[", inside, "]"), is_valid(keys))
    if isinstance(data_type, (*t.NESTED_TYPES, t.BinaryType)):
        raise unsupported(f"writing a map's key of type {data_type.sql} as JSON")
    return cast_array(keys, data_type, t.STRING, Mode.LEGACY, None)


class _Writer:
    def __init__(self, options: FormatOptions) -> None:
        self.options = options
        self.pretty, self.omits_nulls = options.flag("pretty"), options.flag("ignoreNullFields", True)
        self.colon = " : " if self.pretty else ":"

    def texts(self, array: pa.Array, data_type: t.DataType, depth: int) -> pa.Array:
        """NULL stays NULL. `depth` counts the objects around the values."""
        if array.null_count == len(array):
            return pa.nulls(len(array), pa.string())
        if isinstance(data_type, t.NESTED_TYPES):
            return self._nested(array, data_type, depth)
        if data_type == t.BINARY:
            return _strings(per_row(lambda data: binascii.b2a_base64(data, newline=False).decode(), t.STRING, array))
        texts = write_values(array, data_type, self.options)
        if isinstance(data_type, t.FLOATING_TYPES):
            return patched(texts, ~np.isfinite(numbers(array)), texts, _strings)
        return texts if isinstance(data_type, t.NumericType | t.BooleanType) else _strings(texts)

    def _nested(self, array: pa.Array, data_type: t.DataType, depth: int) -> pa.Array:
        if isinstance(data_type, t.ArrayType):
            offsets, elements = list_parts(array)
            items = Lists(offsets, or_else(self.texts(elements, data_type.elementType, depth), "null"))
            return self._enclosed(items, array, "[]", " ", " ")
        if isinstance(data_type, t.MapType):
            offsets, entries = list_parts(array)
            keys, values = entries.flatten()
            texts = or_else(self.texts(values, data_type.valueType, depth + 1), "null")
            items = Lists(offsets, concatenated(_strings(_key_texts(keys, data_type.keyType)), self.colon, texts))
        else:
            assert isinstance(data_type, t.StructType)
            members = []
            for part, field in zip(array.flatten(), data_type.fields):
                texts = self.texts(part, field.dataType, depth + 1)
                kept = texts if self.omits_nulls else or_else(texts, "null")
                members.append(concatenated(quoted(field.name) + self.colon, kept))
            items = Lists.across(members, len(array), pa.string())
            items = items.filtered(is_valid(items.elements))
        return self._enclosed(items, array, "{}", "\n" + "  " * (depth + 1), "\n" + "  " * depth)

    def _enclosed(self, items: Lists, array: pa.Array, brackets: str, before_item: str, before_end: str) -> pa.Array:
        if not self.pretty:
            before_item = before_end = ""
        inside = pc.binary_join(items.array(is_valid(array)), scalar_of("," + before_item, t.STRING))
        texts = concatenated(brackets[0] + before_item, inside, before_end + brackets[1])
        empty = (items.lengths == 0) & self.pretty
        return patched(texts, empty, inside, lambda nothing: concatenated(brackets[0], nothing, " " + brackets[1]))


@primitive("to_json", gives_null=True, fails=True)
def json_text(col: pa.Array, *, source: t.DataType, options: FormatOptions) -> pa.Array:
    return _Writer(options).texts(col, source, 0)


@rewrite(
    "to_json",
    args={"col": ANY, "options": OPTIONS},
    examples={"to_json(named_struct('a', array(1, NULL), 'b', NULL))": '{"a":[1,null]}'},
    display=lambda args: f"to_json({args[0]})",
)
def to_json(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """A struct, an array or a map as JSON text. A struct's NULL fields are left out."""
    options = options_of(given, site, _FIXED_OPTIONS)
    if not isinstance(col.data_type, (*t.NESTED_TYPES, t.NullType)):
        raise error("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", at=site.origin, type=col.data_type.sql)
    return json_text.call(site, [col], t.STRING, source=col.data_type, options=options)
