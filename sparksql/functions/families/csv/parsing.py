"""One CSV record as a struct, and the type that it suggests."""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import (
    from_internal_values,
    internal_values,
    is_true,
    is_valid,
    numbers,
    only_where,
    scalar_of,
)
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.casts.spellings import read_decimal
from sparksql.functions.families.collections.lists import Lists
from sparksql.functions.families.csv.dialect import FIXED_OPTIONS, Dialect
from sparksql.functions.families.datetimes.construction import default_timestamp
from sparksql.functions.families.records.inference import decimal_type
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
    read_values,
    reads_as_date,
    without_corrupt_column,
)
from sparksql.functions.signature import ANY, TEXT
from sparksql.functions.vectors import pick

_NON_NUMBERS = (("nanValue", "NaN", math.nan), ("positiveInf", "Inf", math.inf), ("negativeInf", "-Inf", -math.inf))


def _fields(records: pa.Array, options: FormatOptions) -> Lists:
    dialect = Dialect(options, writing=False)
    fields = Lists.of(dialect.split(records))
    absent = [is_true(pc.equal(fields.elements, scalar_of(text, t.STRING))) for text in {"", dialect.null}]
    return Lists(fields.offsets, only_where(fields.elements, ~np.logical_or.reduce(absent)))


def _values(texts: pa.Array, data_type: t.DataType, options: FormatOptions) -> pa.Array:
    values = read_values(texts, data_type, options)
    for name, default, value in _NON_NUMBERS if isinstance(data_type, t.FLOATING_TYPES) else ():
        is_word = pc.equal(texts, scalar_of(options.text(name, default), t.STRING))
        values = pc.if_else(is_word, scalar_of(value, data_type), values)
    return values


@primitive("from_csv", fails=True)
def parsed_csv(col: pa.Array, *, options: FormatOptions, data_type: t.StructType) -> pa.Array:
    own_type, texts = without_corrupt_column(data_type, options), _fields(col, options)
    malformed, fields = (texts.lengths != len(own_type)) & (numbers(pc.binary_length(col)) > 0), []
    for place, field in enumerate(own_type.fields):
        column = pick(texts.elements, texts.offsets[:-1] + place, texts.lengths > place)
        fields.append(_values(column, field.dataType, options))
        malformed |= is_valid(column) & ~is_valid(fields[-1])
    return finished_records(col, fields, malformed, data_type, options)


@rewrite(
    "from_csv",
    args={"col": TEXT, "schema": ANY, "options": OPTIONS},
    examples={"""from_csv('1,"a,b"', 'n INT, s STRING').s""": "a,b"},
    display=lambda args: f"from_csv({args[0]})",
)
def from_csv(site: CallSite, col: Expression, schema: Expression, given: Expression | None = None) -> Expression:
    """Reads one CSV record as a struct. What does not fit is NULL, unless `mode` is FAILFAST."""
    data_type, options = schema_of(schema, site), options_of(given, site, FIXED_OPTIONS)
    if not isinstance(data_type, t.StructType):
        raise error("INVALID_SCHEMA.NON_STRUCT_TYPE", at=site.origin, type=data_type.sql)
    for field in data_type.fields:
        if isinstance(field.dataType, t.NESTED_TYPES):
            raise error("UNSUPPORTED_DATATYPE", at=site.origin, type=f"{field.dataType.sql} in CSV")
    check_reading("from_csv", data_type, options, site)
    return parsed_csv.call(site, [col], data_type, options=options)


def _type_of(text: str | None, options: FormatOptions, timestamp: t.DataType) -> t.DataType:
    if text is None:
        return t.STRING
    texts, number = from_internal_values([text], t.STRING), read_decimal(text)
    kinds: list[t.DataType] = [t.INT, t.LONG]
    if number is not None and number.as_tuple().exponent == 0:
        kinds.append(decimal_type(number))
    kinds.append(t.DOUBLE)
    if reads_as_date(text, options):
        kinds.append(t.DATE)
    kinds += [timestamp, t.TIMESTAMP, t.BOOLEAN]
    return next((kind for kind in kinds if not _values(texts, kind, options).null_count), t.STRING)


@rewrite(
    "schema_of_csv",
    args={"csv": ANY, "options": OPTIONS},
    examples={"schema_of_csv('1,0.5,a')": "STRUCT<_c0: INT, _c1: DOUBLE, _c2: STRING>"},
    display=lambda args: f"schema_of_csv({args[0]})",
)
def schema_of_csv(site: CallSite, sample: Expression, given: Expression | None = None) -> Expression:
    """The type of a constant CSV record, as text that `from_csv` takes."""
    options = options_of(given, site, FIXED_OPTIONS)
    record = from_internal_values([sample_of("schema_of_csv", sample, site)], t.STRING)
    texts = internal_values(_fields(record, options).elements, t.STRING)
    kinds = [_type_of(text, options, default_timestamp(site)) for text in texts]
    return Literal(schema_text(t.StructType([t.StructField(f"_c{n}", kind) for n, kind in enumerate(kinds)])), t.STRING)
