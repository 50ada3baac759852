"""One XML element as a struct, and the type that it suggests.

Its fields are its child elements, its attributes under a prefix, and its own text under the name `_VALUE`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields, from_internal_values, from_list_parts, internal_values, is_valid
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.spellings import SPACES
from sparksql.functions.families.datetimes.construction import default_timestamp
from sparksql.functions.families.records.inference import merged, settled, struct_of
from sparksql.functions.families.records.options import (
    OPTIONS,
    FormatOptions,
    check_reading,
    options_of,
    sample_of,
    schema_of,
    schema_text,
)
from sparksql.functions.families.records.values import (
    finished_records,
    read_value,
    read_values,
    reads_as_date,
    without_corrupt_column,
)
from sparksql.functions.families.xml import documents
from sparksql.functions.families.xml.documents import Node
from sparksql.functions.signature import ANY, TEXT
from sparksql.functions.vectors import offsets_of
from sparksql.settings.language import CASE_SENSITIVE

_Members: TypeAlias = dict[str, list[Node]]

FIXED_OPTIONS = {
    **dict.fromkeys(("nullValue", "rowValidationXSDPath", "singleVariantColumn", "wildcardColName", "indent")),
    **dict.fromkeys(("ignoreNamespace", "prefersDecimal"), "false"),
    **dict.fromkeys(("ignoreSurroundingSpaces", "inferSchema", "validateName"), "true"),
}


def _element(text: str) -> Node | None:
    root = documents.read_document(text, ignores_rest=True)
    return None if root is None else next(node for node in root.children if node.kind == documents.ELEMENT)


def _attributes(node: Node, options: FormatOptions) -> list[Node]:
    return [] if node.attributes and options.flag("excludeAttribute") else node.attributes


def _members(node: Node, options: FormatOptions, folded: bool = False) -> _Members:
    prefix, value_name = options.text("attributePrefix", "_"), options.text("valueTag", "_VALUE")
    members: _Members = {}
    for part in (*_attributes(node, options), *node.children):
        if part.kind == documents.TEXT and part.text().strip(SPACES):
            name = value_name
        elif part.kind in (documents.ELEMENT, documents.ATTRIBUTE):
            name = prefix * (part.kind == documents.ATTRIBUTE) + part.name
        else:
            continue
        members.setdefault(name.lower() if folded else name, []).append(part)
    return members


def _has_elements(node: Node) -> bool:
    return any(child.kind == documents.ELEMENT for child in node.children)


def _misfit(text: str, data_type: t.DataType, options: FormatOptions) -> PySparkException:
    if options.fails_fast and data_type != t.STRING:
        return error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=text[:200])
    # Spark loses or misplaces the rest of such a record.
    return unsupported(f"reading the XML value '{text[:200]}' as {data_type.sql}")


def _atoms(nodes: Sequence[Node | None], data_type: t.DataType, options: FormatOptions) -> pa.Array:
    for node in filter(None, nodes):
        if _has_elements(node):
            raise _misfit(f"<{node.name}>...</{node.name}>", data_type, options)
    found = [node and node.text().strip(SPACES) for node in nodes]
    texts = from_internal_values(found if data_type == t.STRING else [text or None for text in found], t.STRING)
    for digit, word in (("0", "false"), ("1", "true")) if data_type == t.BOOLEAN else ():
        texts = pc.replace_substring_regex(texts, f"^{digit}$", word)
    values = read_values(texts, data_type, options)
    if (lost := is_valid(texts) & ~is_valid(values)).any():
        raise _misfit(found[int(lost.argmax())] or "", data_type, options)
    return values


def _column(rows: Sequence[Sequence[Node]], data_type: t.DataType, options: FormatOptions, folded: bool) -> pa.Array:
    """Each row has all the nodes of one name. Unless they make an array, the last one counts."""
    form, present = arrow_type(data_type), np.array(list(map(bool, rows)), np.bool_)
    if isinstance(data_type, t.ArrayType):
        elements = _column([[node] for row in rows for node in row], data_type.elementType, options, folded)
        return from_list_parts(offsets_of(np.array(list(map(len, rows)), np.int64)), [elements], present, form)
    if not isinstance(data_type, t.StructType):
        return _atoms([row[-1] if row else None for row in rows], data_type, options)
    members = [_members(row[-1], options, folded) if row else {} for row in rows]
    names = [name.lower() if folded else name for name in data_type.names]
    fields = [
        _column([found.get(name, ()) for found in members], field.dataType, options, folded)
        for name, field in zip(names, data_type.fields)
    ]
    return from_fields(fields, present, form)


@primitive("from_xml", gives_null=True, fails=True)
def parsed_xml(col: pa.Array, *, options: FormatOptions, folded: bool, data_type: t.StructType) -> pa.Array:
    rows = [[element] if (element := _element(text)) else [] for text in internal_values(col, t.STRING)]
    structs = _column(rows, without_corrupt_column(data_type, options), options, folded)
    return finished_records(col, structs.flatten(), ~is_valid(structs), data_type, options)


@rewrite(
    "from_xml",
    args={"col": TEXT, "schema": ANY, "options": OPTIONS},
    examples={"from_xml('<r><a>1</a><a>2</a></r>', 'a ARRAY<INT>').a": [1, 2]},
    display=lambda args: f"from_xml({args[0]})",
)
def from_xml(site: CallSite, col: Expression, schema: Expression, given: Expression | None = None) -> Expression:
    """Reads an XML element as a struct. Malformed XML gives NULL fields, and a value of the wrong type is an error."""
    data_type, options = schema_of(schema, site), options_of(given, site, FIXED_OPTIONS)
    if not isinstance(data_type, t.StructType):
        raise error("DATATYPE_MISMATCH.INVALID_XML_SCHEMA", at=site.origin, type=data_type.sql)
    for part in t.parts_of(data_type):
        is_nested_array = isinstance(part, t.ArrayType) and isinstance(part.elementType, t.ArrayType)
        if is_nested_array or isinstance(part, t.MapType | t.BinaryType | t.AnsiIntervalType | t.NullType):
            raise unsupported(f"reading XML as {part.sql}", site.origin)
    check_reading("from_xml", data_type, options, site)
    return parsed_xml.call(site, [col], data_type, options=options, folded=not site.settings[CASE_SENSITIVE])


def _atom_type(text: str, options: FormatOptions, timestamp: t.DataType) -> t.DataType:
    if not text:
        return t.NULL
    kinds: list[t.DataType] = [t.LONG, *[t.DOUBLE] * (text[-1] not in "dDfF"), t.BOOLEAN]
    kinds += [*[t.DATE] * reads_as_date(text, options), timestamp, t.TIMESTAMP]
    return next((kind for kind in kinds if read_value(text, kind, options) is not None), t.STRING)


def _struct_type(nodes: Sequence[Node], options: FormatOptions, timestamp: t.DataType) -> t.StructType:
    members: _Members = {}
    repeated = set()
    for node in nodes:
        for name, parts in _members(node, options).items():
            members.setdefault(name, []).extend(parts)
            repeated |= {name} if len(parts) > 1 else set()
    fields = {}
    for name, parts in members.items():
        if any(_attributes(part, options) or _has_elements(part) for part in parts):
            kind: t.DataType = _struct_type(parts, options, timestamp)
        else:
            kind = functools.reduce(merged, [_atom_type(p.text().strip(SPACES), options, timestamp) for p in parts])
        fields[name] = t.ArrayType(kind) if name in repeated else kind
    return struct_of(fields)


@rewrite(
    "schema_of_xml",
    args={"xml": ANY, "options": OPTIONS},
    examples={"""schema_of_xml('<r id="1"><a>x</a></r>')""": "STRUCT<_id: BIGINT, a: STRING>"},
    display=lambda args: f"schema_of_xml({args[0]})",
)
def schema_of_xml(site: CallSite, sample: Expression, given: Expression | None = None) -> Expression:
    """The type of a constant XML element, as text that `from_xml` takes."""
    options, text = options_of(given, site, FIXED_OPTIONS), sample_of("schema_of_xml", sample, site)
    if (element := _element(text)) is None:
        raise error("MALFORMED_XML", at=site.origin, text=text[:200])
    found = settled(_struct_type([element], options, default_timestamp(site)))
    return Literal(schema_text(t.StructType() if found is None else found), t.STRING)
