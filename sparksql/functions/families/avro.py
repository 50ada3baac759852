"""Values as Avro's bytes, as in the messages of a queue."""

from __future__ import annotations

import json

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.errors import error
from sparksql.functions.arguments import constant
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.records.options import OPTIONS, options_of
from sparksql.functions.signature import ANY, TEXT, optional

_FIXED_OPTIONS = {
    "datetimeRebaseMode": "corrected",
    "enableStableIdentifiersForUnionType": "false",
    "positionalFieldMatching": "false",
    "recursiveFieldMaxDepth": None,
}


@primitive("from_avro", fails=True, gives_null=True)
def _decoded(data: pa.Array, *, written: str, wanted: str, fails_fast: bool) -> pa.Array:
    from sparksql.functions.avro.messages import from_messages
    from sparksql.functions.avro.shapes import parse_schema

    return from_messages(data, parse_schema(written), parse_schema(wanted), fails_fast)


@rewrite(
    "from_avro",
    args={"data": t.BINARY, "jsonFormatSchema": TEXT, "options": OPTIONS},
    examples={"""from_avro(X'03', '"int"')""": -2},
    display=lambda args: f"from_avro({args[0]})",
)
def from_avro(site: CallSite, data: Expression, schema: Expression, given: Expression | None = None) -> Expression:
    """Reads one Avro datum of a schema. The option `avroSchema` gives a later schema to read it as."""
    from sparksql.functions.avro.shapes import parse_schema

    options = options_of(None if given is None or given.data_type == t.NULL else given, site, _FIXED_OPTIONS)
    written, mode = constant("from_avro", "jsonFormatSchema", schema, site) or "", options.text("mode", "FAILFAST")
    if mode.upper() not in ("FAILFAST", "PERMISSIVE"):
        raise error("INVALID_FILE_OPTION", at=site.origin, option="mode", value=mode, expected="FAILFAST or PERMISSIVE")
    wanted, fails_fast = options.text("avroSchema", written), mode.upper() == "FAILFAST"
    parse_schema(written)
    data_type = parse_schema(wanted).data_type
    if not fails_fast:
        data_type = t.StructType([t.StructField("", data_type)]).toNullable().fields[0].dataType
    return _decoded.call(site, [data], data_type, written=written, wanted=wanted, fails_fast=fails_fast)


@primitive("to_avro", fails=True)
def _encoded(data: pa.Array, *, source: t.DataType, schema: str) -> pa.Array:
    from sparksql.functions.avro.encoding import encoded
    from sparksql.functions.avro.shapes import parse_schema

    return encoded(data, source, parse_schema(schema), "data", str.lower)


@rewrite(
    "to_avro",
    args={"data": ANY, "jsonFormatSchema": optional(TEXT)},
    examples={"hex(to_avro(-2))": "03"},
    display=lambda args: f"to_avro({args[0]})",
)
def to_avro(site: CallSite, data: Expression, schema: Expression | None = None) -> Expression:
    """The value as one Avro datum, of a schema or else of the one that its type stands for."""
    from sparksql.functions.avro.encoding import encoded
    from sparksql.functions.avro.shapes import parse_schema, schema_for

    text = schema and constant("to_avro", "jsonFormatSchema", schema, site)
    text = text or json.dumps(schema_for(data.data_type, data.nullable))
    encoded(pa.nulls(0, arrow_type(data.data_type)), data.data_type, parse_schema(text), "data", str.lower)  # a check
    return _encoded.call(site, [data], t.BINARY, source=data.data_type, schema=text)


@rewrite(
    "schema_of_avro",
    args={"jsonFormatSchema": TEXT, "options": OPTIONS},
    examples={"""schema_of_avro('["int", "string"]')""": "STRUCT<member0: INT, member1: STRING>"},
)
def schema_of_avro(site: CallSite, schema: Expression, given: Expression | None = None) -> Expression:
    """The SQL type that an Avro schema stands for."""
    return Literal(from_avro(site, Literal(None, t.BINARY), schema, given).data_type.sql, t.STRING)
