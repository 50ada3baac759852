"""Reads each line of a file, or each whole file, as a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import make_batch
from sparksql.errors import error
from sparksql.settings.base import BOOLEAN
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.scanning import PieceReader, Request
from sparksql.sources.text.base import BlockReader, TextFileSource
from sparksql.sources.text.blocks import Block, one_string

_SCHEMA = t.StructType([t.StructField("value", t.STRING)])


def check_one_string(schema: t.StructType) -> None:
    for field in schema:
        if not isinstance(field.dataType, t.StringType):
            raise error(
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", format="Text", column=field.name, type=field.dataType.sql
            )
    if len(schema) != 1:
        raise error("TEXT_DATA_SOURCE_MULTIPLE_COLUMNS", count=len(schema))


class TextSource(TextFileSource):
    format = "text"

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        self._is_whole = options.parsed("wholetext", BOOLEAN, False)
        super().__init__(paths, options, _SCHEMA if schema is None else schema)
        if self.stored_schema.fields:
            check_one_string(self.stored_schema)

    def _infer_schema(self) -> t.StructType:
        return _SCHEMA

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        parse = partial(_wholes if self._is_whole else _lines, len(request.schema))
        return BlockReader(self.layout, parse, request.limit, self._is_whole)


def _wholes(columns: int, blocks: Iterator[Block]) -> Iterator[pa.RecordBatch]:
    return (make_batch([one_string(block.data)] * columns, 1) for block in blocks)


def _lines(columns: int, blocks: Iterator[Block]) -> Iterator[pa.RecordBatch]:
    for block in blocks:
        yield make_batch([block.lines()] * columns, 0) if columns else make_batch([], len(block.line_bounds()[0]))
