"""Single values, to and from Hive's text."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Mode
from sparksql.columnar.values import Mask, is_true, is_valid, only_where
from sparksql.errors import PySparkException, error
from sparksql.functions.families.casts import cast_array
from sparksql.functions.families.records.values import matches, read_values
from sparksql.functions.vectors import per_row
from sparksql.sources.csv.chunks import shown
from sparksql.sources.hive.properties import Properties, malformed
from sparksql.sources.text.blocks import Block

_BASE64 = re.compile(r"[A-Za-z0-9+/_-]*={0,2}")
_DATE = r"^\d{4}-\d\d?-\d\d?"
_HIVES_FORMS: dict[t.DataType, str] = {t.DATE: _DATE + "$", t.TIMESTAMP: _DATE + r" \d\d?:\d\d?:\d\d?(\.\d{1,9})?$"}


def check_types(schema: t.StructType) -> None:
    for field in schema:
        for part in t.parts_of(field.dataType):
            is_bad_map = isinstance(part, t.MapType) and isinstance(part.keyType, t.CONTAINER_TYPES)
            if isinstance(part, t.OpaqueType) or is_bad_map:
                raise error(
                    "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                    format="Hive text",
                    column=field.name,
                    type=field.dataType.sql,
                )


def _bytes(text: str) -> bytes:
    """What is not Base64 stands for itself."""
    try:
        return base64.urlsafe_b64decode(text + "==") if _BASE64.fullmatch(text) else text.encode()
    except binascii.Error:
        return text.encode()


def _parsed(texts: pa.Array, data_type: t.DataType, properties: Properties) -> pa.Array:
    if data_type == t.BINARY:
        return per_row(_bytes, t.BINARY, texts)
    if isinstance(data_type, t.DecimalType):
        texts = only_where(texts, ~is_true(pc.match_substring(texts, ",")))
    elif data_type in _HIVES_FORMS and not properties.is_strict:
        texts = only_where(texts, matches(texts, _HIVES_FORMS[data_type]))
    values = read_values(texts, data_type, properties.values)
    if isinstance(data_type, t.IntegralType) and values.null_count > texts.null_count:
        fraction = r"\.0*$" if properties.is_strict else r"\.\d*$"
        whole = pc.replace_substring_regex(
            pc.replace_substring_regex(texts, r"^([+-]?)\.(\d)", r"\10.\2"), fraction, ""
        )
        values = read_values(whole, data_type, properties.values)
    return values


def from_texts(
    texts: pa.Array, field: t.StructField, properties: Properties, block: Block, row_of: Callable[[int], int] = int
) -> pa.Array:
    """`row_of` gives the line of the block in which a text stands."""
    if field.dataType == t.STRING:
        return texts
    values = _parsed(texts, field.dataType, properties)
    if properties.is_strict and values.null_count > texts.null_count:
        is_lost = is_valid(texts) & ~is_valid(values) & ~matches(texts, r"^(?i:null|-|\\N)?$")
        if is_lost.any():
            place = int(is_lost.argmax())
            problem = f"has {shown(texts[place].as_py())} in the column `{field.name}`, which is not of type"
            raise malformed(block, row_of(place), f"{problem} {field.dataType.sql}")
    return values


def unreadable(column: str, problem: str, advice: str) -> PySparkException:
    return error("CANNOT_WRITE_HIVE_TEXT", column=column, problem=problem, advice=advice)


def to_texts(values: pa.Array, field: t.StructField, properties: Properties) -> pa.Array:
    data_type, zone = field.dataType, properties.values.zone
    if data_type == t.BINARY:
        return per_row(base64.b64encode, t.BINARY, values).view(pa.string())
    texts = cast_array(values, data_type, t.STRING, Mode.LEGACY, zone)
    if data_type == t.TIMESTAMP and properties.is_strict and zone not in ("UTC", "Etc/UTC"):
        is_other: Mask = is_true(pc.not_equal(values, cast_array(texts, t.STRING, data_type, Mode.TRY, zone)))
        if is_other.any():
            raise unreadable(field.name, f"is in an hour that {zone} repeats", "Set the SerDe property timeZone to UTC")
    return texts
