"""One CSV record as a struct, and the type that it suggests."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite
from sparksql.columnar.values import (
    from_internal_values,
    numbers,
)
from sparksql.errors import error
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.csv.dialect import FIXED_OPTIONS, Dialect
from sparksql.functions.families.csv.inference import Guess, Guesser
from sparksql.functions.families.csv.syntax import Syntax
from sparksql.functions.families.csv.tokens import Records, tokenize_strings
from sparksql.functions.families.csv.values import read_columns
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
from sparksql.functions.families.records.values import (
    finished_records,
    without_corrupt_column,
)
from sparksql.functions.signature import ANY, TEXT

_FIXED_OPTIONS = FIXED_OPTIONS | {"comment": None, "lineSep": None}


def _records(texts: pa.Array, options: FormatOptions) -> Records:
    return tokenize_strings(Syntax(Dialect(options, writing=False)), texts)


@primitive("from_csv", fails=True)
def parsed_csv(col: pa.Array, *, options: FormatOptions, data_type: t.StructType) -> pa.Array:
    own_type, records = without_corrupt_column(data_type, options), _records(col, options)
    malformed, fields = (records.counts != len(own_type)) & (numbers(pc.binary_length(col)) > 0), []
    for values, is_bad in read_columns(records, dict(enumerate(f.dataType for f in own_type)), options).values():
        fields.append(values)
        malformed |= is_bad
    return finished_records(col, fields, malformed, data_type, options)


@rewrite(
    "from_csv",
    args={"col": TEXT, "schema": ANY, "options": OPTIONS},
    examples={"""from_csv('1,"a,b"', 'n INT, s STRING').s""": "a,b"},
    display=lambda args: f"from_csv({args[0]})",
)
def from_csv(site: CallSite, col: Expression, schema: Expression, given: Expression | None = None) -> Expression:
    """Reads one CSV record as a struct. What does not fit is NULL, unless `mode` is FAILFAST."""
    data_type, options = schema_of(schema, site), options_of(given, site, _FIXED_OPTIONS)
    if not isinstance(data_type, t.StructType):
        raise error("INVALID_SCHEMA.NON_STRUCT_TYPE", at=site.origin, type=data_type.sql)
    for field in data_type.fields:
        if isinstance(field.dataType, t.NESTED_TYPES):
            raise error("UNSUPPORTED_DATATYPE", at=site.origin, type=f"{field.dataType.sql} in CSV")
    check_reading("from_csv", data_type, options, site)
    return parsed_csv.call(site, [col], data_type, options=options)


@rewrite(
    "schema_of_csv",
    args={"csv": ANY, "options": OPTIONS},
    examples={"schema_of_csv('1,0.5,a')": "STRUCT<_c0: INT, _c1: DOUBLE, _c2: STRING>"},
    display=lambda args: f"schema_of_csv({args[0]})",
)
def schema_of_csv(site: CallSite, sample: Expression, given: Expression | None = None) -> Expression:
    """The type of a constant CSV record, as text that `from_csv` takes."""
    options = options_of(given, site, _FIXED_OPTIONS)
    record = from_internal_values([sample_of("schema_of_csv", sample, site)], t.STRING)
    texts, guesser = _records(record, options).record(0), Guesser(options, default_timestamp(site))
    kinds = [guesser.of_texts(texts.slice(place, 1), Guess()).settled(options) for place in range(len(texts))]
    return Literal(schema_text(t.StructType([t.StructField(f"_c{n}", kind) for n, kind in enumerate(kinds)])), t.STRING)
