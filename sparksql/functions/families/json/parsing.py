"""JSON text to values of a given type.

A value of the wrong kind is *lost*. It is NULL in a struct, and an array or map that holds it is lost too. Whatever
holds a lost value, however deep, is *flawed*.
"""

from __future__ import annotations

import binascii
import itertools
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import (
    Mask,
    from_fields,
    from_internal_values,
    from_list_parts,
    internal_values,
    is_valid,
    list_parts,
    only_where,
)
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.spellings import fitting, read_floating, rounded
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.json.bulk import Lines
from sparksql.functions.families.json.documents import BLANK, Dialect, as_text, reader
from sparksql.functions.families.records.options import OPTIONS, FormatOptions, check_reading, options_of, schema_of
from sparksql.functions.families.records.values import (
    check_records,
    finished_records,
    read_values,
    without_corrupt_column,
)
from sparksql.functions.signature import ANY, TEXT
from sparksql.functions.vectors import offsets_of

FIXED_OPTIONS = {"singleVariantColumn": None, "explodeEmbeddedArray": None}
_NON_NUMBERS = ("NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF")
_NUMBERS = (int, Decimal, float)


class _Column(NamedTuple):
    array: pa.Array
    lost: Mask
    flawed: Mask


def dialect_of(options: FormatOptions) -> Dialect:
    return Dialect(
        single_quotes=options.flag("allowSingleQuotes", True),
        control_characters=options.flag("allowUnquotedControlChars"),
        non_numbers=options.flag("allowNonNumericNumbers", True),
        comments=options.flag("allowComments"),
        bare_names=options.flag("allowUnquotedFieldNames"),
        leading_zeros=options.flag("allowNumericLeadingZeros"),
        any_escape=options.flag("allowBackslashEscapingAnyCharacter"),
    )


def _from_base64(text: str) -> bytes | None:
    try:
        return binascii.a2b_base64("".join(text.split()), strict_mode=True)
    except ValueError:
        return None


def _floats(values: Sequence[Any], data_type: t.DataType, options: FormatOptions) -> list[float | None]:
    words = _NON_NUMBERS if dialect_of(options).non_numbers else ()
    return [
        read_floating(str(value), data_type)
        if type(value) in _NUMBERS
        else float(value)
        if type(value) is str and value in words
        else None
        for value in values
    ]


def _atoms(values: Sequence[Any], data_type: t.DataType, options: FormatOptions) -> pa.Array:
    found: list[Any]
    if data_type == t.STRING:
        found = list(map(as_text, values))
    elif data_type == t.BOOLEAN:
        found = [value if type(value) is bool else None for value in values]
    elif data_type == t.BYTE:  # Spark also takes an unsigned byte
        found = [(v + 128) % 256 - 128 if type(v) is int and -128 <= v < 256 else None for v in values]
    elif isinstance(data_type, t.IntegralType):
        limit = 1 << data_type.bits - 1
        found = [value if type(value) is int and -limit <= value < limit else None for value in values]
    elif isinstance(data_type, t.FLOATING_TYPES):
        found = _floats(values, data_type, options)
    elif data_type == t.BINARY:
        found = [_from_base64(value) if type(value) is str else None for value in values]
    else:
        texts = from_internal_values([value if type(value) is str else None for value in values], t.STRING)
        array = read_values(texts, data_type, options)
        if isinstance(data_type, t.DecimalType):
            found = [rounded(Decimal(value), data_type) if type(value) in _NUMBERS else None for value in values]
        elif data_type == t.TIMESTAMP:
            found = [fitting(value * 10**6, 64) if type(value) is int else None for value in values]
        elif data_type == t.DATE and options.get("dateFormat") is None:  # Spark 1.5 wrote the number of days
            return pc.coalesce(array, read_values(texts, t.INT, options).view(pa.date32()))
        else:
            return array
        return pc.coalesce(array, from_internal_values(found, data_type))
    with np.errstate(over="ignore"):
        return from_internal_values(found, data_type)


def _are(values: Sequence[Any], kind: type) -> Mask:
    return np.array([type(value) is kind for value in values], np.bool_)


def _column(values: Sequence[Any], data_type: t.DataType, options: FormatOptions) -> _Column:
    flawed = np.zeros(len(values), np.bool_)
    if data_type == t.NULL:
        return _Column(pa.nulls(len(values)), flawed, flawed)
    if isinstance(data_type, t.StructType):
        objects = [dict(value) if type(value) is tuple else {} for value in values]
        fields = [_column([o.get(field.name) for o in objects], field.dataType, options) for field in data_type.fields]
        flawed = np.logical_or.reduce([flawed, *[field.flawed for field in fields]])
        array = from_fields([field.array for field in fields], _are(values, tuple), arrow_type(data_type))
    elif isinstance(data_type, t.ArrayType | t.MapType):
        kind = list if isinstance(data_type, t.ArrayType) else tuple
        groups = [value if type(value) is kind else () for value in values]
        flat = list(itertools.chain.from_iterable(groups))
        if isinstance(data_type, t.ArrayType):
            keys, inner = [], _column(flat, data_type.elementType, options)
        else:
            keys = [from_internal_values([key for key, _ in flat], t.STRING)]
            inner = _column([value for _, value in flat], data_type.valueType, options)
        lists = Lists(offsets_of(np.array(list(map(len, groups)), np.int64)), inner.array)
        flawed, valid = lists.count(inner.flawed) > 0, _are(values, kind) & (lists.count(inner.lost) == 0)
        array = from_list_parts(lists.offsets, [*keys, inner.array], valid, arrow_type(data_type))
    else:
        array = _atoms(values, data_type, options)
    lost = ~is_valid(array) & ~_are(values, type(None))
    return _Column(array, lost, flawed | lost)


def _bulk_form(data_type: t.DataType) -> pa.DataType | None:
    """The type that Arrow's reader is asked for, with dates and timestamps as their text."""
    if isinstance(data_type, t.StructType):
        forms = {field.name: _bulk_form(field.dataType) for field in data_type.fields}
        usable = 0 < len(forms) == len(data_type.fields) and all(form is not None for form in forms.values())
        return pa.struct(forms) if usable else None
    if isinstance(data_type, t.ArrayType):
        return None if (element := _bulk_form(data_type.elementType)) is None else pa.list_(element)
    if isinstance(data_type, t.DatetimeType):
        return pa.string()
    same = isinstance(data_type, (t.IntegralType, t.BooleanType, t.StringType, *t.FLOATING_TYPES))
    return arrow_type(data_type) if same else None


def _with_moments(array: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array | None:
    """None if some text is not a date or timestamp."""
    form = arrow_type(data_type)
    if array.type == form:
        return array
    if isinstance(data_type, t.StructType):
        fields = [_with_moments(part, field.dataType, options) for part, field in zip(array.flatten(), data_type)]
        return None if any(field is None for field in fields) else from_fields(fields, is_valid(array), form)
    if isinstance(data_type, t.ArrayType):
        offsets, elements = list_parts(array)
        read = _with_moments(elements, data_type.elementType, options)
        return None if read is None else from_list_parts(offsets, [read], is_valid(array), form)
    moments = read_values(array, data_type, options)
    return moments if moments.null_count == array.null_count else None


def _in_bulk(col: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array | None:
    form = _bulk_form(data_type) if isinstance(data_type, t.StructType) else None
    lines = None if form is None else Lines.of(col)
    structs = None if lines is None else lines.read(form)
    return None if structs is None else _with_moments(structs, data_type, options)


@primitive("from_json", gives_null=True, fails=True)
def parsed_json(col: pa.Array, *, options: FormatOptions, data_type: t.DataType) -> pa.Array:
    own_type = without_corrupt_column(data_type, options) if isinstance(data_type, t.StructType) else data_type
    blank = malformed = np.zeros(len(col), np.bool_)
    if (array := _in_bulk(col, own_type, options)) is None:
        documents = list(map(reader(dialect_of(options)), internal_values(col, t.STRING)))
        if isinstance(data_type, t.ArrayType) and isinstance(data_type.elementType, t.StructType):
            documents = [[document] if type(document) is tuple else document for document in documents]
        array, _, flawed = _column(documents, own_type, options)
        blank = np.array([document is BLANK for document in documents], np.bool_)
        malformed = (flawed | ~is_valid(array)) & ~blank
    if isinstance(data_type, t.StructType):
        return only_where(finished_records(col, array.flatten(), malformed, data_type, options), ~blank)
    check_records(col, malformed, options)
    return array


@rewrite(
    "from_json",
    args={"col": TEXT, "schema": ANY, "options": OPTIONS},
    examples={"""from_json('{"a": [1, 2]}', 'a ARRAY<INT>').a""": [1, 2]},
    display=lambda args: f"from_json({args[0]})",
)
def from_json(site: CallSite, col: Expression, schema: Expression, given: Expression | None = None) -> Expression:
    """Reads JSON text as a struct, an array or a map. What does not fit is NULL, unless `mode` is FAILFAST."""
    data_type, options = schema_of(schema, site), options_of(given, site, FIXED_OPTIONS)
    if not isinstance(data_type, t.NESTED_TYPES):
        raise error("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", at=site.origin, type=data_type.sql)
    if any(isinstance(part, t.MapType) and part.keyType != t.STRING for part in t.parts_of(data_type)):
        raise error("DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", at=site.origin, type=data_type.sql)
    check_reading("from_json", data_type, options, site)
    return parsed_json.call(site, [col], data_type, options=options)
