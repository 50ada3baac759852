"""Reads JSON from files, or from the strings of an RDD or a DataFrame."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.core.rdd import BaseRDD
from sparksql.core.runtime import Runtime
from sparksql.sources.json.format import JsonFormat
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.scanning import PieceReader, Request
from sparksql.sources.text.base import BlockReader, TextFileSource
from sparksql.sources.text.strings import StringsParser, StringsSource


class JsonSource(TextFileSource):
    format = "json"

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        self._json = JsonFormat(options, schema, is_decoded=options.text("encoding") is not None)
        super().__init__(paths, options, schema)

    def _infer_schema(self) -> t.StructType:
        reader = BlockReader(self.layout, is_whole=self._json.is_whole)
        return self._json.schema_of(self.survey(reader, self._json.survey), self.options)

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        parse = partial(self._json.batches, request.schema, self.stored_schema)
        return BlockReader(self.layout, parse, request.limit, self._json.is_whole)


class JsonStrings(StringsSource):
    format = "json"

    def __init__(
        self,
        strings: BaseRDD[pa.RecordBatch],
        rows: float,
        runtime: Runtime,
        options: Options,
        schema: t.StructType | None,
    ) -> None:
        self._json = JsonFormat(options, schema, is_decoded=True)
        super().__init__(strings, rows, runtime, options, schema)

    def _infer_schema(self) -> t.StructType:
        return self._json.schema_of(self.survey(self._json.survey), self.options)

    def _parser(self, wanted: t.StructType) -> StringsParser:
        return partial(self._json.batches, wanted, self.schema)
