"""Batches as lines of CSV or JSON. Arrow's kernels make the text, a column at a time."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Attribute, Mode
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import plain
from sparksql.columnar.values import (
    from_internal_values,
    from_list_parts,
    is_valid,
    list_parts,
    only_where,
    scalar_of,
)
from sparksql.functions.evaluator import evaluate
from sparksql.functions.families.strings.utf8 import repaired
from sparksql.functions.families.variant.printing import variant_json
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings

_TEXT = pa.large_string()  # a batch's lines may pass 2 GB together
_RARE_CONTROLS = [*range(0x09), 0x0B, 0x0C, *range(0x0E, 0x20), *range(0x7F, 0xA0)]
_NEEDS_ESCAPE = r'[\x00-\x1f\x{7f}-\x{9f}"\\]'


@functools.lru_cache(1024)
def _constant(text: str) -> pa.Scalar:
    return scalar_of(text, t.STRING).cast(_TEXT)


def _joined(*parts: pa.Array | str) -> pa.Array:
    """NULL where any part is."""
    return pc.binary_join_element_wise(*[_constant(p) if isinstance(p, str) else p for p in parts], _constant(""))


def _bytes_of(texts: pa.Array) -> memoryview:
    _, offsets, data = texts.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return memoryview(data or b"")[start:stop]


def _escaped(texts: pa.Array) -> pa.Array:
    """For use between JSON's quotes."""
    if not pc.any(pc.match_substring_regex(texts, _NEEDS_ESCAPE)).as_py():
        return texts
    last_bytes = np.bincount(np.frombuffer(_bytes_of(texts), np.uint8), minlength=256)
    for character in '\\"\n\r\t' + "".join(map(chr, _RARE_CONTROLS)):
        if last_bytes[ord(character)]:
            escape = json.dumps(character)[1:-1] if character != "\x7f" else r"\u007f"
            texts = pc.replace_substring(texts, character, escape)
    return texts


def _distinct(names: Sequence[str]) -> list[str]:
    """A reader of JSON keeps only one value for a key, so a name's later uses become `name_2`, `name_3`, ..."""
    taken, uses, keys = set(names), dict.fromkeys(names, 0), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}_{uses[name]}" in taken:
            uses[name] += 1
        keys.append(name if uses[name] == 1 else f"{name}_{uses[name]}")
    return keys


class LineEncoder:
    """A value reads as its cast to STRING does. Binary is in Base64, and arrays, maps and structs are JSON."""

    def __init__(self, schema: t.StructType, settings: Settings) -> None:
        self._schema, self._site = schema, CallSite(settings)

    def csv_header(self) -> memoryview:
        names = from_internal_values(self._schema.names, t.STRING).cast(_TEXT)
        return self._csv_lines([names.slice(place, 1) for place in range(len(names))])

    def csv(self, batch: pa.RecordBatch) -> memoryview:
        """NULL is an empty field, and the empty string is `""`."""
        return self._csv_lines(
            [self._text(column, field.dataType) for column, field in zip(batch.columns, self._schema)]
        )

    def json(self, batch: pa.RecordBatch) -> memoryview:
        return _bytes_of(self._objects(batch.columns, self._schema, "}\n"))

    def _csv_lines(self, columns: Sequence[pa.Array]) -> memoryview:
        parts: list[pa.Array | str] = []
        for texts in columns:
            parts += [pc.fill_null(self._csv_field(texts), _constant("")), ","]
        return _bytes_of(_joined(*parts[:-1], "\n"))

    def _csv_field(self, texts: pa.Array) -> pa.Array:
        data, lengths = bytes(_bytes_of(texts)), pc.binary_length(texts)
        if pc.min(lengths).as_py() != 0 and not any(special in data for special in b'",\r\n'):
            return texts
        quoted = _joined('"', pc.replace_substring(texts, '"', '""'), '"')
        return pc.if_else(pc.match_substring_regex(texts, r'^$|[",\r\n]'), quoted, texts)

    def _text(self, array: pa.Array, data_type: t.DataType) -> pa.Array:
        if isinstance(data_type, (*t.CONTAINER_TYPES, t.VariantType, t.UserDefinedType)):
            return only_where(self._json(array, data_type), is_valid(array))
        if isinstance(data_type, t.StringType):
            return repaired(array).cast(_TEXT)
        column = Attribute("value", data_type, True, 0)
        if data_type == t.BINARY:
            conversion = BUILT_IN.resolve("base64", [column], self._site)
        else:
            conversion = cast_to(column, t.STRING, self._site, Mode.ANSI)
        texts = plain(evaluate([conversion], {column.id: array}, len(array))[0], t.STRING).cast(_TEXT)
        return pc.replace_substring(texts, "\r\n", "") if data_type == t.BINARY else texts

    def _json(self, array: pa.Array, data_type: t.DataType) -> pa.Array:
        """Has `null` for NULL."""
        if array.null_count == len(array):
            return pa.repeat(_constant("null"), len(array))
        if isinstance(data_type, t.UserDefinedType):
            texts = self._json(array, data_type.sqlType())
        elif data_type == t.VARIANT:
            texts = repaired(variant_json(array, self._site.zone)).cast(_TEXT)
        elif isinstance(data_type, t.StructType):
            empty = pa.repeat(_constant("{}"), 0 if data_type.fields else len(array))
            objects = self._objects(array.flatten(), data_type, "}") if data_type.fields else empty
            texts = only_where(objects, is_valid(array))
        elif isinstance(data_type, t.ArrayType | t.MapType):
            texts = self._collections(array, data_type)
        elif isinstance(data_type, t.FLOATING_TYPES):
            texts = self._text(array, data_type)
            texts = pc.if_else(pc.is_finite(array), texts, _joined('"', texts, '"'))
        elif isinstance(data_type, t.NumericType | t.BooleanType):
            texts = self._text(array, data_type)
        else:
            texts = self._quoted(array, data_type)
        return pc.fill_null(texts, _constant("null"))

    def _quoted(self, array: pa.Array, data_type: t.DataType) -> pa.Array:
        texts = self._text(array, data_type)
        may_need_escapes = isinstance(data_type, (t.StringType, *t.NESTED_TYPES))
        return _joined('"', _escaped(texts) if may_need_escapes else texts, '"')

    def _objects(self, columns: Sequence[pa.Array], schema: t.StructType, end: str) -> pa.Array:
        keys = _escaped(from_internal_values(_distinct(schema.names), t.STRING).cast(_TEXT)).to_pylist()
        parts: list[pa.Array | str] = []
        for key, column, field in zip(keys, columns, schema):
            parts += [f'{"," if parts else "{"}"{key}":', self._json(column, field.dataType)]
        return _joined(*parts, end)

    def _collections(self, array: pa.Array, data_type: t.ArrayType | t.MapType) -> pa.Array:
        offsets, elements = list_parts(array)
        opening, closing = "[]" if isinstance(data_type, t.ArrayType) else "{}"
        if not len(elements):
            texts = pa.nulls(0, _TEXT)
        elif isinstance(data_type, t.ArrayType):
            texts = self._json(elements, data_type.elementType)
        else:
            keys, values = elements.flatten()
            texts = _joined(self._quoted(keys, data_type.keyType), ":", self._json(values, data_type.valueType))
        lists = from_list_parts(offsets, [texts], is_valid(array), pa.list_(_TEXT))
        return _joined(opening, pc.binary_join(lists, _constant(",")), closing)
