"""`from_avro` and `to_avro`."""

from __future__ import annotations

from collections.abc import Mapping

from sparksql.sql.arguments import expect
from sparksql.sql.column import Column, value_of
from sparksql.sql.functions.generated import function_named

__all__ = ["from_avro", "to_avro"]


def from_avro(data: Column | str, jsonFormatSchema: str, options: Mapping[str, str] | None = None) -> Column:
    """Reads each value as one Avro datum of the schema. The options are `mode` and `avroSchema`."""
    expect("data", data, Column, str)
    expect("jsonFormatSchema", jsonFormatSchema, str)
    expect("options", options or {}, dict)
    return function_named("from_avro")(data, Column(value_of(jsonFormatSchema)), options or None)


def to_avro(data: Column | str, jsonFormatSchema: str = "") -> Column:
    """Each value as one Avro datum, of the schema or else of the one that its type stands for."""
    expect("data", data, Column, str)
    expect("jsonFormatSchema", jsonFormatSchema, str)
    return function_named("to_avro")(data, Column(value_of(jsonFormatSchema)))
