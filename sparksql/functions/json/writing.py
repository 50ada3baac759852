"""Values to JSON text."""

from __future__ import annotations

import binascii
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.columnar.values import (
    from_internal_values,
    from_numbers,
    is_valid,
    list_parts,
    numbers,
    only_where,
    scalar_of,
)
from sparksql.errors import unsupported
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.casts.per_value import patched
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import or_else, write_values
from sparksql.functions.families.variant.printing import variant_json
from sparksql.functions.json.spelling import BEYOND_ASCII, NO_CHARACTERS, escaped, float_texts, quoted
from sparksql.functions.vectors import integers, per_row

# Texts that are still to be joined. Joining those of a whole record at once copies each only once.
_Pieces: TypeAlias = list[str | pa.Array]


def _key_texts(keys: pa.Array, data_type: t.DataType) -> pa.Array:
    """Spark writes a key in its internal form, so a date is its number of days."""
    if isinstance(data_type, t.DatetimeType | t.AnsiIntervalType | t.TimeType):
        return from_numbers(integers(keys), pa.int64(), is_valid(keys)).cast(pa.string())
    if isinstance(data_type, t.StructType) and data_type.fields:
        fields = [or_else(_key_texts(part, field.dataType), "null") for part, field in zip(keys.flatten(), data_type)]
        inside = pc.binary_join_element_wise(*fields, scalar_of(",", t.STRING))
        return only_where(concatenated("[", inside, "]"), is_valid(keys))
    if isinstance(data_type, (t.ArrayType, t.MapType, t.StructType, t.BinaryType, t.VariantType, t.UserDefinedType)):
        raise unsupported(f"writing a map's key of type {data_type.sql} as JSON")
    return cast_array(keys, data_type, t.STRING, Mode.LEGACY, None)


def _joined(pieces: _Pieces, rows: int) -> pa.Array:
    fewer: _Pieces = []
    for piece in pieces:
        if fewer and isinstance(piece, str) and isinstance(fewer[-1], str):
            fewer[-1] += piece
        else:
            fewer.append(piece)
    if len(fewer) > 1:
        return concatenated(*fewer)
    return pa.repeat(scalar_of(fewer[0], t.STRING), rows) if isinstance(fewer[0], str) else fewer[0]


class Writer:
    def __init__(self, options: FormatOptions) -> None:
        self._options = options
        self._pretty, self._omits_nulls = options.flag("pretty"), options.flag("ignoreNullFields", True)
        self._sorts_keys = options.flag("sortKeys")
        self._lead = BEYOND_ASCII if options.flag("writeNonAsciiCharacterAsCodePoint") else NO_CHARACTERS
        self._colon = " : " if self._pretty else ":"

    def texts(self, array: pa.Array, data_type: t.DataType, depth: int = 0) -> pa.Array:
        """NULL stays NULL. `depth` counts the objects around the values."""
        return _joined(self._pieces(array, data_type, depth), len(array))

    def _pieces(self, array: pa.Array, data_type: t.DataType, depth: int) -> _Pieces:
        if array.null_count == len(array):
            return [pa.nulls(len(array), pa.string())]
        if isinstance(data_type, t.UserDefinedType):
            return self._pieces(array, data_type.sqlType(), depth)
        if isinstance(data_type, t.StructType):
            pieces = self._struct(array, data_type, depth)
            return [only_where(_joined(pieces, len(array)), is_valid(array))] if array.null_count else pieces
        if isinstance(data_type, t.ArrayType):
            offsets, elements = list_parts(array)
            items = Lists(offsets, or_else(self.texts(elements, data_type.elementType, depth), "null"))
            return self._enclosed(items, array, "[]", " ", " ")
        if isinstance(data_type, t.MapType):
            return self._enclosed(self._entries(array, data_type, depth), array, "{}", *self._margins(depth))
        if isinstance(data_type, t.FLOATING_TYPES):
            return [float_texts(array, data_type)]
        if data_type == t.VARIANT:
            return [variant_json(array, self._options.zone)]
        if data_type == t.BINARY:
            return ['"', per_row(lambda data: binascii.b2a_base64(data, newline=False).decode(), t.STRING, array), '"']
        texts = write_values(array, data_type, self._options)
        return (
            [texts] if isinstance(data_type, t.NumericType | t.BooleanType) else ['"', escaped(texts, self._lead), '"']
        )

    def _margins(self, depth: int) -> tuple[str, str]:
        """Before a member of an object, and before its end."""
        return ("\n" + "  " * (depth + 1), "\n" + "  " * depth) if self._pretty else ("", "")

    def _struct(self, array: pa.Array, data_type: t.StructType, depth: int) -> _Pieces:
        before_member, before_end = self._margins(depth)
        names = quoted(from_internal_values(data_type.names, t.STRING), self._lead).to_pylist()
        members, pieces = list(zip(data_type.fields, names, array.flatten())), _Pieces()
        if self._sorts_keys:
            members.sort(key=lambda member: member[0].name.encode("utf-16be", "surrogatepass"))
        for field, name, part in members:
            start, value = [",", before_member, name, self._colon], self._pieces(part, field.dataType, depth + 1)
            if not part.null_count:
                pieces += start + value
            elif self._omits_nulls:
                pieces.append(or_else(_joined(start + value, len(array)), ""))
            else:
                pieces += [*start, or_else(_joined(value, len(array)), "null")]
        if pieces and isinstance(pieces[0], str):
            return ["{", *pieces[1:], before_end, "}"]
        inside = pc.binary_replace_slice(_joined(pieces or [""], len(array)), 0, 1, "")
        return self._around(inside, "{", before_end, "}")

    def _entries(self, array: pa.Array, data_type: t.MapType, depth: int) -> Lists:
        offsets, entries = list_parts(array)
        keys, values = entries.flatten()
        keys = _key_texts(keys, data_type.keyType)
        texts = or_else(self.texts(values, data_type.valueType, depth + 1), "null")
        items = Lists(offsets, concatenated('"', escaped(keys, self._lead), '"' + self._colon, texts))
        if not self._sorts_keys:
            return items
        order = make_batch([from_numpy(items.rows), keys], len(keys))
        indices = pc.sort_indices(order, [(name, "ascending") for name in order.schema.names])
        return Lists(offsets, items.elements.take(indices))

    def _enclosed(self, items: Lists, array: pa.Array, brackets: str, before_item: str, before_end: str) -> _Pieces:
        if not self._pretty:
            before_item = before_end = ""
        elements = concatenated(before_item, items.elements) if self._pretty else items.elements
        inside = pc.binary_join(Lists(items.offsets, elements).array(is_valid(array)), scalar_of(",", t.STRING))
        return self._around(inside, brackets[0], before_end, brackets[1])

    def _around(self, inside: pa.Array, opener: str, before_end: str, closer: str) -> _Pieces:
        if not self._pretty:
            return [opener, inside, closer]
        empty = numbers(pc.binary_length(inside)) == 0
        return [
            opener,
            patched(concatenated(inside, before_end), empty, inside, lambda e: concatenated(e, " ")),
            closer,
        ]
