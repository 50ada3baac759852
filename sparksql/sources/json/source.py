"""Reads JSON from files, or from the strings of an RDD or a DataFrame."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import partial

from sparksql.catalyst import types as t
from sparksql.core.task import TaskContext
from sparksql.sources.json.format import JsonFormat
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.scanning import Piece, PieceReader, Request
from sparksql.sources.text.base import BlockParser, BlockReader, TextFileSource
from sparksql.sources.text.blocks import Block
from sparksql.sources.text.strings import StringsParser, StringsSource
from sparksql.storage.compression import content
from sparksql.storage.files import InputFile


class _SelfDescribingReader(BlockReader):
    """The first bytes of a JSON document tell which of Unicode's encodings it has."""

    def blocks(self, piece: Piece, task: TaskContext | None = None) -> Iterator[Block]:
        with InputFile(piece.file.path) as file, file.reading():
            encoding = json.detect_encoding(next(filter(None, content(file, 16)), b"")).removesuffix("-sig")
        return BlockReader(self.layout._replace(encoding=encoding), is_whole=True).blocks(piece, task)


class JsonSource(TextFileSource):
    format = "json"
    takes_empty_files = True

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        self._json = JsonFormat(options, schema, is_decoded=options.text("encoding") is not None)
        self._detects_encoding = self._json.is_whole and not (options.text("encoding") or options.text("charset"))
        super().__init__(paths, options, schema)
        self._json.check(self.stored_schema)

    def _infer_schema(self) -> t.StructType:
        return self._json.inferred(partial(self.survey, self._block_reader(), self._json.survey), self.options)

    def _block_reader(self, parse: BlockParser | None = None, limit: int | None = None) -> BlockReader:
        reader = _SelfDescribingReader if self._detects_encoding else BlockReader
        return reader(self.layout, parse, limit, self._json.is_whole)

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        return self._block_reader(partial(self._json.batches, request.schema, self.stored_schema), request.limit)


class JsonStrings(StringsSource):
    format = "json"

    def _prepare(self) -> None:
        self._json = JsonFormat(self.options, self.given_schema, is_decoded=True)
        if self.given_schema is not None:
            self._json.check(self.given_schema)

    def _infer_schema(self) -> t.StructType:
        return self._json.inferred(partial(self.survey, self._json.survey), self.options)

    def _parser(self, wanted: t.StructType) -> StringsParser:
        return partial(self._json.batches, wanted, self.schema)
