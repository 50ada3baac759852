"""How Spark spells schemas, lists and long texts in a metastore's parameters, and how Hive spells types."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sparksql.catalog.hive.connection import structs
from sparksql.catalog.records import COMMENT
from sparksql.catalyst import types as t

SCHEMA = "spark.sql.sources.schema"

_LONGEST_VALUE = 3900
_LONGEST_COMMENT = 255
_DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"
_NOT_IN_HIVE = (t.TimestampNTZType, t.TimeType, t.AnsiIntervalType, t.OpaqueType, t.NullType)


def pieces(text: str) -> list[str]:
    """Each is short enough for the metastore's columns."""
    return [text[start : start + _LONGEST_VALUE] for start in range(0, len(text), _LONGEST_VALUE)]


def put_list(count_key: str, prefix: str, items: Sequence[str]) -> dict[str, str]:
    return {count_key: str(len(items)), **{f"{prefix}.{n}": item for n, item in enumerate(items)}} if items else {}


def get_list(parameters: Mapping[str, str], count_key: str, prefix: str) -> tuple[str, ...]:
    return tuple([parameters[f"{prefix}.{number}"] for number in range(int(parameters.get(count_key, 0)))])


def put_long(key: str, text: str) -> dict[str, str]:
    return {key: text} if len(text) <= _LONGEST_VALUE else put_list(f"{key}.numParts", f"{key}.part", pieces(text))


def get_long(parameters: Mapping[str, str], key: str) -> str:
    return parameters.get(key) or "".join(get_list(parameters, f"{key}.numParts", f"{key}.part"))


def put_schema(schema: t.StructType) -> dict[str, str]:
    def stored(field: t.StructField) -> t.StructField:
        if not t.holds(field.dataType, t.SizedTextType):
            return field
        declared = t.StructType([t.StructField("x", field.dataType)]).toDDL().removeprefix("x ")
        notes = {**field.metadata, _DECLARED_TYPE: declared}
        return t.StructField(field.name, t.without_lengths(field.dataType), field.nullable, notes)

    return put_long(SCHEMA, json.dumps(t.StructType(list(map(stored, schema))).jsonValue(), separators=(",", ":")))


def get_schema(parameters: Mapping[str, str]) -> t.StructType | None:
    def declared(field: t.StructField) -> t.StructField:
        notes = dict(field.metadata)
        text = notes.pop(_DECLARED_TYPE, None)
        return field if text is None else t.StructField(field.name, _parsed_type(text), field.nullable, notes)

    if not (text := get_long(parameters, SCHEMA)):
        return None
    return t.StructType(list(map(declared, t.StructType.fromJson(json.loads(text)))))


def _parsed_type(text: str) -> t.DataType:
    """Hive does not quote the names of fields."""
    return t.DataType.fromDDL(text if "`" in text else re.sub(r"(?<=[<,]) *([^<>,:()]+):", r"`\1`:", text))


def hive_knows(field: t.StructField) -> bool:
    parts = list(t.parts_of(field.dataType))
    inner_names = [name for part in parts if isinstance(part, t.StructType) for name in part.names]
    is_named_well = "," not in field.name and all(re.fullmatch(r"[\w .$]+", name) for name in inner_names)
    return is_named_well and not any(isinstance(part, _NOT_IN_HIVE) for part in parts)


def to_columns(fields: Iterable[t.StructField]) -> list[Any]:
    return [
        structs.FieldSchema(
            field.name.lower(),
            t.without_collations(field.dataType).simpleString() if hive_knows(field) else "string",
            field.metadata[COMMENT][:_LONGEST_COMMENT] if COMMENT in field.metadata else None,
        )
        for field in fields
    ]


def from_columns(columns: Iterable[Any]) -> t.StructType:
    return t.StructType(
        [t.StructField(c.name, _parsed_type(c.type), True, {COMMENT: c.comment} if c.comment else {}) for c in columns]
    )
