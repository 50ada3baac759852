"""A struct as one XML element."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import is_valid, list_parts, only_where, scalar_of
from sparksql.errors import error, unsupported
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.records.options import OPTIONS, FormatOptions, options_of
from sparksql.functions.families.records.values import matches, or_else, write_values
from sparksql.functions.families.xml.parsing import FIXED_OPTIONS
from sparksql.functions.signature import ANY, unexpected_type

_INDENT = "    "
_IN_TEXT = {"&": "&amp;", "<": "&lt;", "^>": "&gt;", "]>": "]&gt;", "\r": "&#xd;"}
_IN_ATTRIBUTE = {"&": "&amp;", "<": "&lt;", '"': "&quot;", "\t": "&#x9;", "\n": "&#xa;", "\r": "&#xd;"}


def _checked(name: str) -> str:
    if not re.fullmatch(r"(?:[^\W\d]|:)[\w:.-]*", name):
        raise error("NOT_WRITABLE_AS_XML", what=f"The name '{name}'")
    return name


def _escaped(array: pa.Array, data_type: t.DataType, escapes: dict[str, str], options: FormatOptions) -> pa.Array:
    if isinstance(data_type, t.NESTED_TYPES):
        raise unsupported(f"writing {data_type.sql} in this place of XML")
    texts = write_values(array, data_type, options)
    if matches(texts, r"[\x00-\x08\x0b\x0c\x0e-\x1f]").any():
        raise error("NOT_WRITABLE_AS_XML", what="A control character")
    for mark, escape in escapes.items():
        texts = pc.replace_substring_regex(texts, mark, escape)
    return texts


def _joined(parts: Lists) -> pa.Array:
    """NULL where a row has nothing but NULLs."""
    parts = parts.filtered(is_valid(parts.elements))
    return pc.binary_join(parts.array(parts.lengths > 0), scalar_of("", t.STRING))


def _elements(name: str, array: pa.Array, data_type: t.DataType, margin: str, options: FormatOptions) -> pa.Array:
    """Each element follows a `margin`, which begins a line. An array gives one for each of its values."""
    if isinstance(data_type, t.ArrayType):
        (offsets, values), kind = list_parts(array), data_type.elementType
        if isinstance(kind, t.ArrayType):
            item = options.text("arrayElementName", "item")
            values = pa.StructArray.from_arrays([values], [item], mask=values.is_null())
            kind = t.StructType([t.StructField(item, kind)])
        return _joined(Lists(offsets, _elements(name, values, kind, margin, options)))
    start, end = f"{margin}<{_checked(name)}", f"</{name}>"
    if not isinstance(data_type, t.StructType):
        return concatenated(start + ">", _escaped(array, data_type, _IN_TEXT, options), end)
    prefix, value_name = options.text("attributePrefix", "_"), options.text("valueTag", "_VALUE")
    attributes, content, children = [], [], []
    for part, field in zip(array.flatten(), data_type.fields):
        if field.name == value_name:
            content.append(_escaped(part, field.dataType, _IN_TEXT, options))
        elif prefix and field.name.startswith(prefix):
            texts = _escaped(part, field.dataType, _IN_ATTRIBUTE, options)
            attributes.append(concatenated(f' {_checked(field.name[len(prefix) :])}="', texts, '"'))
        else:
            children.append(_elements(field.name, part, field.dataType, margin + _INDENT, options))
    marks, text, inner = (_joined(Lists.across(p, len(array), pa.string())) for p in (attributes, content, children))
    if (is_valid(text) & is_valid(inner)).any():
        raise unsupported("writing an XML element that has both text and elements")
    rest = pc.coalesce(concatenated(">", text, end), concatenated(">", inner, margin + end))
    return only_where(concatenated(start, or_else(marks, ""), or_else(rest, "/>")), is_valid(array))


@primitive("to_xml", gives_null=True, fails=True)
def xml_text(col: pa.Array, *, source: t.StructType, options: FormatOptions) -> pa.Array:
    return pc.ascii_ltrim(_elements(options.text("rowTag", "ROW"), col, source, "\n", options), "\n")


@rewrite(
    "to_xml",
    args={"col": ANY, "options": OPTIONS},
    examples={"to_xml(named_struct('_id', 1, '_VALUE', 'a<b'))": '<ROW id="1">a&lt;b</ROW>'},
    display=lambda args: f"to_xml({args[0]})",
)
def to_xml(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """A struct as an XML element. A field whose name begins with `_` is an attribute, and `_VALUE` is its text."""
    options = options_of(given, site, FIXED_OPTIONS)
    if not isinstance(col.data_type, t.StructType):
        raise unexpected_type("to_xml", 0, col, "a struct", site)
    return xml_text.call(site, [col], t.STRING, source=col.data_type, options=options)
