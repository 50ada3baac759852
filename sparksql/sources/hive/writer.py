"""Writes the text files of a Hive table, by the SerDe that the option `serde` names."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, is_valid
from sparksql.errors import error, unsupported
from sparksql.functions.families.csv.writing import csv_lines
from sparksql.functions.families.records.bytes import has_any_byte
from sparksql.functions.families.records.values import or_else
from sparksql.sources.hive.delimited import delimited_lines
from sparksql.sources.hive.properties import Properties, with_general_names
from sparksql.sources.hive.values import check_types, to_texts, unreadable
from sparksql.sources.options import Options
from sparksql.sources.text.output import LinesOutput


class HiveTextOutput(LinesOutput):
    suffix = ""

    def __init__(self, schema: t.StructType, options: Options) -> None:
        if not schema.fields:
            raise error("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", format="Hive text")
        check_types(schema)
        super().__init__(schema, options := with_general_names(options))
        self._properties = Properties(options)
        self._strings = t.StructType([t.StructField(field.name, t.STRING) for field in schema])
        if self._properties.serde == "REGEX":
            raise unsupported("writing with RegexSerDe, which only reads")
        if self._properties.serde == "JSON":
            from sparksql.sources.hive.objects import object_output

            self._objects = object_output(self._properties, options, schema)

    def opening(self) -> str:
        """Readers skip these lines, so rows must not stand in them."""
        header = ""
        if self._properties.header_lines and self._properties.serde != "JSON":
            names = [from_internal_values([name], t.STRING) for name in self.schema.names]
            header = self._lines(names, self._strings)[0].as_py()
        return (header + self.line_end) * self._properties.header_lines

    def closing(self) -> str:
        return self.line_end * self._properties.footer_lines

    def lines(self, rows: pa.RecordBatch) -> pa.Array:
        return self._objects.lines(rows) if self._properties.serde == "JSON" else self._lines(rows.columns, self.schema)

    def _lines(self, columns: Sequence[pa.Array], schema: t.StructType) -> pa.Array:
        properties = self._properties
        if properties.serde == "DELIMITED":
            return delimited_lines(columns, schema, properties)
        texts = [to_texts(column, field, properties) for column, field in zip(columns, schema)]
        for column, field in zip(texts, schema):
            if properties.is_strict and (has_any_byte(column, b"\r\n") & is_valid(column)).any():
                raise unreadable(field.name, "holds a line break", "Make the table with USING csv")
        return or_else(csv_lines(texts, self._strings, properties.csv_options()), "")
