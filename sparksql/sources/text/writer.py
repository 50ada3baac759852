"""Writes one column of strings as lines."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.functions.families.records.values import or_else
from sparksql.sources.options import Options
from sparksql.sources.text.output import LinesOutput
from sparksql.sources.text.source import check_one_string


class TextOutput(LinesOutput):
    suffix = ".txt"

    def __init__(self, schema: t.StructType, options: Options) -> None:
        check_one_string(schema)
        super().__init__(schema, options)

    def lines(self, rows: pa.RecordBatch) -> pa.Array:
        return or_else(rows.column(0), "")
