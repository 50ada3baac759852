"""XML text to and from structs."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.to_text import concatenated
from sparksql.functions.families.datetimes.construction import default_timestamp
from sparksql.functions.families.records.options import (
    OPTIONS,
    FormatOptions,
    check_reading,
    options_of,
    sample_of,
    schema_of,
    schema_text,
)
from sparksql.functions.signature import ANY, TEXT, unexpected_type
from sparksql.settings.language import CASE_SENSITIVE

FIXED_OPTIONS: dict[str, str | None] = dict.fromkeys(("rowValidationXSDPath", "singleVariantColumn"))


@primitive("from_xml", gives_null=True, fails=True)
def parsed_xml(col: pa.Array, *, options: FormatOptions, folded: bool, data_type: t.StructType) -> pa.Array:
    from sparksql.functions.xml.reading import parsed

    return parsed(col, data_type, options, folded)


@rewrite(
    "from_xml",
    args={"col": TEXT, "schema": ANY, "options": OPTIONS},
    examples={"from_xml('<r><a>1</a><a>2</a></r>', 'a ARRAY<INT>').a": [1, 2]},
    display=lambda args: f"from_xml({args[0]})",
)
def from_xml(site: CallSite, col: Expression, schema: Expression, given: Expression | None = None) -> Expression:
    """Reads an XML element as a struct. What does not fit is NULL, unless `mode` is FAILFAST."""
    from sparksql.functions.xml.reading import check_readable

    data_type, options = schema_of(schema, site), options_of(given, site, FIXED_OPTIONS)
    if not isinstance(data_type, t.StructType):
        raise error("DATATYPE_MISMATCH.INVALID_XML_SCHEMA", at=site.origin, type=data_type.sql)
    check_readable(data_type)
    check_reading("from_xml", data_type, options, site)
    return parsed_xml.call(site, [col], data_type, options=options, folded=not site.settings[CASE_SENSITIVE])


@rewrite(
    "schema_of_xml",
    args={"xml": ANY, "options": OPTIONS},
    examples={"""schema_of_xml('<r id="1"><a>x</a></r>')""": "STRUCT<_id: BIGINT, a: STRING>"},
    display=lambda args: f"schema_of_xml({args[0]})",
)
def schema_of_xml(site: CallSite, sample: Expression, given: Expression | None = None) -> Expression:
    """The type of a constant XML element, as text that `from_xml` takes."""
    from sparksql.functions.xml.elements import Conventions, element_of
    from sparksql.functions.xml.inference import Shape

    options, text = options_of(given, site, FIXED_OPTIONS), sample_of("schema_of_xml", sample, site)
    if (element := element_of(text)) is None:
        raise error("MALFORMED_XML", at=site.origin, text=text[:200])
    shape = Shape(Conventions(options, not site.settings[CASE_SENSITIVE]), default_timestamp(site))
    shape.add_records([element])
    return Literal(schema_text(shape.struct_type()), t.STRING)


@primitive("to_xml", gives_null=True, fails=True)
def xml_text(col: pa.Array, *, source: t.StructType, options: FormatOptions) -> pa.Array:
    from sparksql.functions.xml.writing import Writer

    writer = Writer(options)
    texts = writer.records(col, source)
    return texts if writer.indent else concatenated(texts, "\n")  # Spark ends it as a line of a file


@rewrite(
    "to_xml",
    args={"col": ANY, "options": OPTIONS},
    examples={"to_xml(named_struct('_id', 1, '_VALUE', 'a<b'))": '<ROW id="1">a&lt;b</ROW>'},
    display=lambda args: f"to_xml({args[0]})",
)
def to_xml(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """A struct as an XML element. A field whose name begins with `_` is an attribute, and `_VALUE` is its text."""
    options = options_of(given, site, FIXED_OPTIONS)
    if col.data_type == t.NULL:
        return Literal(None, t.STRING)
    if not isinstance(col.data_type, t.StructType):
        raise unexpected_type("to_xml", 0, col, "a struct", site)
    return xml_text.call(site, [col], t.STRING, source=col.data_type, options=options)
