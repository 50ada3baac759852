"""JSON text to and from values of a given type."""

from __future__ import annotations

import dataclasses

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import from_internal_values
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.datetimes.construction import default_timestamp
from sparksql.functions.families.records.inference import settled
from sparksql.functions.families.records.options import (
    OPTIONS,
    FormatOptions,
    check_reading,
    options_of,
    sample_of,
    schema_of,
    schema_text,
)
from sparksql.functions.families.records.values import without_corrupt_column
from sparksql.functions.signature import ANY, TEXT
from sparksql.settings.documents import JSON_OMITS_NULLS

FIXED_OPTIONS: dict[str, str | None] = {"explodeEmbeddedArray": None, "timeFormat": None}


def check_single_variant(data_type: t.DataType, options: FormatOptions) -> None:
    if (name := options.get("singleVariantColumn")) is not None:
        fields = without_corrupt_column(data_type, options) if isinstance(data_type, t.StructType) else ()
        if [(field.name, field.dataType) for field in fields] != [(name, t.VARIANT)]:
            raise error("INVALID_SINGLE_VARIANT_COLUMN", schema=data_type.sql, column=name)


@primitive("from_json", gives_null=True, fails=True)
def parsed_json(col: pa.Array, *, options: FormatOptions, data_type: t.DataType) -> pa.Array:
    from sparksql.functions.json.reading import parsed

    return parsed(col, data_type, options)


@rewrite(
    "from_json",
    args={"col": TEXT, "schema": ANY, "options": OPTIONS},
    examples={"""from_json('{"a": [1, 2]}', 'a ARRAY<INT>').a""": [1, 2]},
    display=lambda args: f"from_json({args[0]})",
)
def from_json(site: CallSite, col: Expression, schema: Expression, given: Expression | None = None) -> Expression:
    """Reads JSON text as a struct, an array or a map. What does not fit is NULL, unless `mode` is FAILFAST."""
    data_type, options = schema_of(schema, site), options_of(given, site, FIXED_OPTIONS)
    if not isinstance(data_type, (*t.CONTAINER_TYPES, t.VariantType)):
        raise error("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", at=site.origin, type=data_type.sql)
    if any(isinstance(part, t.MapType) and part.keyType != t.STRING for part in t.parts_of(data_type)):
        raise error("DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", at=site.origin, type=data_type.sql)
    check_single_variant(data_type, options)
    check_reading("from_json", data_type, options, site)
    return parsed_json.call(site, [col], data_type, options=options)


@rewrite(
    "schema_of_json",
    args={"json": ANY, "options": OPTIONS},
    examples={"""schema_of_json('{"a": [1, 2.5]}')""": "STRUCT<a: ARRAY<DOUBLE>>"},
    display=lambda args: f"schema_of_json({args[0]})",
)
def schema_of_json(site: CallSite, sample: Expression, given: Expression | None = None) -> Expression:
    """The type of a constant JSON document, as text that `from_json` takes."""
    from sparksql.functions.compiled.json.layout import DOCUMENTS
    from sparksql.functions.json.inference import Inference
    from sparksql.functions.json.tape import Tape, allowed_by

    options = options_of(given, site, FIXED_OPTIONS)
    text = sample_of("schema_of_json", sample, site)
    documents = Tape.of(from_internal_values([text], t.STRING), allowed_by(options)).documents
    if documents.kinds != DOCUMENTS:
        raise error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=text[:200])
    found, nothing = Inference(options, default_timestamp(site)).type_of(documents.first_children()), t.StructType()
    result = settled(found, options.flag("dropFieldIfAllNull"))
    if result is None and isinstance(found, t.ArrayType) and isinstance(found.elementType, t.StructType):
        result = t.ArrayType(nothing)
    elif result is None:
        result = nothing if isinstance(found, t.StructType) else t.STRING
    return Literal(schema_text(result), t.STRING)


@primitive("to_json", gives_null=True, fails=True)
def json_text(col: pa.Array, *, source: t.DataType, options: FormatOptions) -> pa.Array:
    from sparksql.functions.json.writing import Writer

    return Writer(options).texts(col, source)


@rewrite(
    "to_json",
    args={"col": ANY, "options": OPTIONS},
    examples={"to_json(named_struct('a', array(1, NULL), 'b', NULL))": '{"a":[1,null]}'},
    display=lambda args: f"to_json({args[0]})",
)
def to_json(site: CallSite, col: Expression, given: Expression | None = None) -> Expression:
    """A struct, an array or a map as JSON text. A struct's NULL fields are left out."""
    options = options_of(given, site, FIXED_OPTIONS)
    if not isinstance(col.data_type, (*t.CONTAINER_TYPES, t.VariantType, t.NullType)):
        raise error("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", at=site.origin, type=col.data_type.sql)
    if not site.settings[JSON_OMITS_NULLS]:
        options = dataclasses.replace(options, given=(("ignorenullfields", "false"), *options.given))
    return json_text.call(site, [col], t.STRING, source=col.data_type, options=options)
