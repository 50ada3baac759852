"""Writes CSV files as Spark does."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values
from sparksql.errors import error
from sparksql.functions.families.csv.dialect import FIXED_OPTIONS
from sparksql.functions.families.csv.writing import csv_lines
from sparksql.sources.csv.options import check_types
from sparksql.sources.options import Options
from sparksql.sources.records import format_options
from sparksql.sources.text.output import LinesOutput


class CsvOutput(LinesOutput):
    suffix = ".csv"

    def __init__(self, schema: t.StructType, options: Options) -> None:
        if not schema.fields:
            raise error("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", format="CSV")
        check_types(schema)
        super().__init__(schema, options)
        if (extension := options.text("extension")) is not None:
            if len(extension) != 3 or not extension.isalpha():
                raise error("INVALID_FILE_OPTION", option="extension", value=extension, expected="three letters")
            self.extension = f".{extension}{self.compression}"
        self._options = format_options(options, FIXED_OPTIONS)
        names = [from_internal_values([field.name], t.STRING) for field in schema]
        as_strings = t.StructType([t.StructField(field.name, t.STRING) for field in schema])
        header = csv_lines(names, as_strings, self._options)[0].as_py() or ""
        self._opening = header + self.line_end if self._options.flag("header") else ""

    def opening(self) -> str:
        return self._opening

    def lines(self, rows: pa.RecordBatch) -> pa.Array:
        return csv_lines(rows.columns, self.schema, self._options)
