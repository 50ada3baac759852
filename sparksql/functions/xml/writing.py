"""Structs as XML elements."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.values import is_true, is_valid, only_where, scalar_of
from sparksql.errors import error, unsupported
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.records.options import FormatOptions
from sparksql.functions.families.records.values import matches, or_else, write_values
from sparksql.functions.vectors import pick

_NAME = r"(?:[^\W\d]|:)[\w:.-]*"
_IN_TEXT = {"&": "&amp;", "<": "&lt;", "^>": "&gt;", "]>": "]&gt;", "\r": "&#xd;"}
_IN_ATTRIBUTE = {"&": "&amp;", "<": "&lt;", '"': "&quot;", "\t": "&#x9;", "\n": "&#xa;", "\r": "&#xd;"}


def _joined(parts: Lists) -> pa.Array:
    """NULL where a row has nothing but NULLs."""
    parts = parts.filtered(is_valid(parts.elements))
    return pc.binary_join(parts.array(parts.lengths > 0), scalar_of("", t.STRING))


class Writer:
    """Each element follows a *margin*, which begins a line unless the indent is empty."""

    def __init__(self, options: FormatOptions) -> None:
        self._options, self._null = options, options.get("nullValue")
        self.indent, self._checks_names = options.text("indent", "    "), options.flag("validateName", True)
        self._prefix, self._value_name = options.text("attributePrefix", "_"), options.text("valueTag", "_VALUE")

    def records(self, structs: pa.Array, data_type: t.StructType, depth: int = 0) -> pa.Array:
        margin = "\n" + self.indent * depth if self.indent else ""
        texts = self._elements(self.checked(self._options.text("rowTag", "ROW")), structs, data_type, margin)
        return pc.ascii_ltrim(texts, "\n")

    def checked(self, name: str) -> str:
        if self._checks_names and not re.fullmatch(_NAME, name):
            raise error("NOT_WRITABLE_AS_XML", what=f"The name '{name}'")
        return name

    def _escaped(self, array: pa.Array, data_type: t.DataType, escapes: dict[str, str]) -> pa.Array:
        if isinstance(data_type, t.NESTED_TYPES):
            raise unsupported(f"writing {data_type.sql} in this place of XML")
        texts = write_values(array, data_type, self._options)
        texts = texts if self._null is None else or_else(texts, self._null)
        if not matches(texts, r'[\x00-\x1f&<>"]|\x{FFFE}|\x{FFFF}').any():
            return texts
        if matches(texts, r"[\x00-\x08\x0b\x0c\x0e-\x1f]|\x{FFFE}|\x{FFFF}").any():
            raise error("NOT_WRITABLE_AS_XML", what="A control character")
        for mark, escape in escapes.items():
            texts = pc.replace_substring_regex(texts, mark, escape)
        return texts

    def _elements(self, name: str | pa.Array, array: pa.Array, data_type: t.DataType, margin: str) -> pa.Array:
        """An array gives one for each of its values. The entries of a map each have their own name."""
        if isinstance(data_type, t.ArrayType):
            lists, kind = Lists.of(array), data_type.elementType
            values, names = lists.elements, name if isinstance(name, str) else pick(name, lists.rows)
            if isinstance(kind, t.ArrayType):
                item = self._options.text("arrayElementName", "item")
                values = pa.StructArray.from_arrays([values], [item], mask=values.is_null())
                kind = t.StructType([t.StructField(item, kind)])
            return _joined(Lists(lists.offsets, self._elements(names, values, kind, margin)))
        start, end = (f"{margin}<", name), ("</", name, ">")
        if not isinstance(data_type, t.StructType | t.MapType):
            return concatenated(*start, ">", self._escaped(array, data_type, _IN_TEXT), *end)
        parts = self._struct_parts if isinstance(data_type, t.StructType) else self._map_parts
        marks, text, inner = map(_joined, parts(array, data_type, margin + self.indent))
        if (is_valid(text) & is_valid(inner) & is_valid(array)).any():
            raise unsupported("writing an XML element that has both text and elements")
        rest = pc.coalesce(concatenated(">", text, *end), concatenated(">", inner, margin, *end))
        return only_where(concatenated(*start, or_else(marks, ""), or_else(rest, "/>")), is_valid(array))

    def _struct_parts(self, array: pa.Array, data_type: t.DataType, margin: str) -> list[Lists]:
        """The attributes, the text and the elements."""
        assert isinstance(data_type, t.StructType)
        attributes, content, children = [], [], []
        for part, field in zip(array.flatten(), data_type.fields):
            if field.name == self._value_name:
                content.append(self._escaped(part, field.dataType, _IN_TEXT))
            elif self._prefix and field.name.startswith(self._prefix):
                texts = self._escaped(part, field.dataType, _IN_ATTRIBUTE)
                attributes.append(concatenated(f' {self.checked(field.name[len(self._prefix) :])}="', texts, '"'))
            else:
                children.append(self._elements(self.checked(field.name), part, field.dataType, margin))
        return [Lists.across(parts, len(array), pa.string()) for parts in (attributes, content, children)]

    def _map_parts(self, array: pa.Array, data_type: t.DataType, margin: str) -> list[Lists]:
        assert isinstance(data_type, t.MapType)
        entries, kind = Lists.of(array), data_type.valueType
        keys = write_values(entries.elements.flatten()[0], data_type.keyType, self._options)
        is_text = is_true(pc.equal(keys, scalar_of(self._value_name, t.STRING)))
        is_attribute = is_true(pc.starts_with(keys, self._prefix)) & ~is_text & bool(self._prefix)
        parts = []
        for chosen in (is_attribute, is_text, ~is_attribute & ~is_text):
            offsets, names = (own := Lists(entries.offsets, keys).filtered(chosen)).offsets, own.elements
            values = entries.filtered(chosen).elements.flatten()[1]
            names = pc.utf8_slice_codeunits(names, len(self._prefix)) if chosen is is_attribute else names
            for name in names.unique().to_pylist():
                self.checked(name)
            if not len(names):
                texts = names
            elif chosen is is_attribute:
                texts = concatenated(" ", names, '="', self._escaped(values, kind, _IN_ATTRIBUTE), '"')
            elif chosen is is_text:
                texts = self._escaped(values, kind, _IN_TEXT)
            else:
                texts = self._elements(names, values, kind, margin)
            parts.append(Lists(offsets, texts))
        return parts
