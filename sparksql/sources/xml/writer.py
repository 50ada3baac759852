"""Writes rows as the elements of one XML document."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields
from sparksql.errors import error
from sparksql.functions.xml.elements import element_of
from sparksql.functions.xml.writing import Writer
from sparksql.sources.json.format import check_types
from sparksql.sources.options import Options
from sparksql.sources.records import format_options
from sparksql.sources.text.output import LinesOutput
from sparksql.sources.xml.source import row_tag


class XmlOutput(LinesOutput):
    suffix = ".xml"

    def __init__(self, schema: t.StructType, options: Options) -> None:
        row_tag(options)
        check_types(schema, "XML")
        super().__init__(schema, options)
        given = format_options(options, {})
        self._writer, self._root = Writer(given), given.text("rootTag", "ROWS").strip()
        encoding = options.text("encoding") or options.text("charset") or "UTF-8"
        self._declaration = given.text("declaration", f'version="1.0" encoding="{encoding}" standalone="yes"')
        if element_of(f"<{self._root}/>") is None:
            raise error("NOT_WRITABLE_AS_XML", what=f"The root tag '{self._root}'")

    def opening(self) -> str:
        return f"<?xml {self._declaration}?>\n" * bool(self._declaration) + f"<{self._root}>\n"

    def closing(self) -> str:
        return f"</{self._root.split()[0]}>"

    def lines(self, rows: pa.RecordBatch) -> pa.Array:
        structs = from_fields(rows.columns, np.ones(rows.num_rows, np.bool_), arrow_type(self.schema))
        return self._writer.records(structs, self.schema, depth=1)
