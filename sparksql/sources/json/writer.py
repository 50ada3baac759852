"""Writes each row as a JSON object on a line."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields
from sparksql.functions.families.json.conversions import FIXED_OPTIONS
from sparksql.functions.json.writing import Writer
from sparksql.settings.documents import JSON_OMITS_NULLS
from sparksql.sources.json.format import check_types
from sparksql.sources.options import Options
from sparksql.sources.records import format_options
from sparksql.sources.text.output import LinesOutput


class JsonOutput(LinesOutput):
    suffix = ".json"

    def __init__(self, schema: t.StructType, options: Options) -> None:
        check_types(schema)
        super().__init__(schema, options)
        omits_nulls = str(options.settings[JSON_OMITS_NULLS])
        self._writer = Writer(format_options(options, FIXED_OPTIONS, ignoreNullFields=omits_nulls))

    def lines(self, rows: pa.RecordBatch) -> pa.Array:
        structs = from_fields(rows.columns, np.ones(rows.num_rows, np.bool_), arrow_type(self.schema))
        return self._writer.texts(structs, self.schema)
