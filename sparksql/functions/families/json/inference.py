"""The type of a JSON document."""

from __future__ import annotations

import functools
from decimal import Decimal
from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.errors import error
from sparksql.functions.entries import rewrite
from sparksql.functions.families.casts.spellings import fitting, read_decimal
from sparksql.functions.families.datetimes.construction import default_timestamp
from sparksql.functions.families.json.documents import BLANK, MALFORMED, reader
from sparksql.functions.families.json.parsing import FIXED_OPTIONS, dialect_of
from sparksql.functions.families.records.inference import decimal_type, merged, settled, struct_of
from sparksql.functions.families.records.options import OPTIONS, FormatOptions, options_of, sample_of, schema_text
from sparksql.functions.families.records.values import read_value
from sparksql.functions.signature import ANY


def _type_of(value: Any, options: FormatOptions, timestamp: t.DataType) -> t.DataType:
    if value is None or value is BLANK or value == "":
        return t.NULL
    if isinstance(value, tuple):
        return struct_of({key: _type_of(part, options, timestamp) for key, part in value})
    if isinstance(value, list):
        return t.ArrayType(functools.reduce(merged, [_type_of(part, options, timestamp) for part in (None, *value)]))
    if isinstance(value, str):
        number = read_decimal(value) if options.flag("prefersDecimal") else None
        if number is not None and (kind := decimal_type(number)) != t.DOUBLE:
            return kind
        kinds = (timestamp, t.TIMESTAMP) if options.flag("inferTimestamp") else ()
        return next((kind for kind in kinds if read_value(value, kind, options) is not None), t.STRING)
    if options.flag("primitivesAsString"):
        return t.STRING
    if isinstance(value, bool):
        return t.BOOLEAN
    if isinstance(value, int):
        return decimal_type(Decimal(value)) if fitting(value, 64) is None else t.LONG
    return decimal_type(Decimal(value)) if options.flag("prefersDecimal") else t.DOUBLE


@rewrite(
    "schema_of_json",
    args={"json": ANY, "options": OPTIONS},
    examples={"""schema_of_json('{"a": [1, 2.5]}')""": "STRUCT<a: ARRAY<DOUBLE>>"},
    display=lambda args: f"schema_of_json({args[0]})",
)
def schema_of_json(site: CallSite, sample: Expression, given: Expression | None = None) -> Expression:
    """The type of a constant JSON document, as text that `from_json` takes."""
    options = options_of(given, site, FIXED_OPTIONS)
    text = sample_of("schema_of_json", sample, site)
    if (document := reader(dialect_of(options))(text)) is MALFORMED:
        raise error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=text[:200])
    found, nothing = _type_of(document, options, default_timestamp(site)), t.StructType()
    result = settled(found, options.flag("dropFieldIfAllNull"))
    if result is None and isinstance(found, t.ArrayType) and isinstance(found.elementType, t.StructType):
        result = t.ArrayType(nothing)
    elif result is None:
        result = nothing if isinstance(found, t.StructType) else t.STRING
    return Literal(schema_text(result), t.STRING)
