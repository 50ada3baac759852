"""Reads the text files of a Hive table, by the SerDe that the option `serde` names."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import make_batch
from sparksql.columnar.values import is_valid, numbers, only_where
from sparksql.functions.families.csv.tokens import tokenize_strings
from sparksql.functions.families.records.values import or_else
from sparksql.sources.hive.delimited import DelimitedBlock
from sparksql.sources.hive.properties import Properties, malformed, with_general_names
from sparksql.sources.hive.values import check_types, from_texts
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.scanning import PieceReader, Request
from sparksql.sources.text.base import BlockParser, BlockReader, TextFileSource
from sparksql.sources.text.blocks import Block


class HiveTextSource(TextFileSource):
    format = "hivetext"

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        options = with_general_names(options)
        self._properties = Properties(options)
        super().__init__(paths, options, schema)
        check_types(self.stored_schema)

    def _infer_schema(self) -> t.StructType:
        raise self.no_schema()

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        properties, given = self._properties, (self.stored_schema, request.schema)
        parse: BlockParser
        if properties.serde == "JSON":
            from sparksql.sources.hive.objects import ObjectParser

            parse = ObjectParser(properties, self.options, *given)
        elif properties.serde == "REGEX":
            from sparksql.sources.hive.patterns import PatternParser

            parse = PatternParser(properties, *given)
        else:
            parse = partial(_csv if properties.serde == "CSV" else _delimited, properties, *given)
        one_task = properties.header_lines > 1 or properties.footer_lines > 0
        return BlockReader(self.layout, partial(_without_ends, properties, parse), request.limit, one_task=one_task)


def _without_ends(properties: Properties, parse: BlockParser, blocks: Iterator[Block]) -> Iterator[pa.RecordBatch]:
    if properties.header_lines:
        blocks = _after_header(blocks, properties.header_lines)
    return parse(_before_footer(blocks, properties.footer_lines) if properties.footer_lines else blocks)


def _after_header(blocks: Iterator[Block], count: int) -> Iterator[Block]:
    left = 0
    for block in blocks:
        if not (left := count if block.is_first else left):
            yield block
        elif left < len(starts := block.line_bounds()[0]):
            yield block._replace(data=block.data[starts[left] :], lines_before=partial(block.line_number, left - 1))
            left = 0
        else:
            left -= len(starts)


def _before_footer(blocks: Iterator[Block], count: int) -> Iterator[Block]:
    waiting, lines = collections.deque[tuple[Block, int]](), 0
    for block in blocks:
        waiting.append((block, len(block.line_bounds()[0])))
        lines += waiting[-1][1]
        while lines - waiting[0][1] >= count:
            lines -= waiting[0][1]
            yield waiting.popleft()[0]
    if lines > count:
        block = waiting[0][0]
        yield block._replace(data=block.data[: block.line_bounds()[0][lines - count]])


def _delimited(
    properties: Properties, schema: t.StructType, wanted: t.StructType, blocks: Iterator[Block]
) -> Iterator[pa.RecordBatch]:
    for block in blocks:
        lines = DelimitedBlock(block, properties)
        yield make_batch(lines.columns(schema, wanted.names) if wanted.fields else [], lines.rows)


def _csv(
    properties: Properties, schema: t.StructType, wanted: t.StructType, blocks: Iterator[Block]
) -> Iterator[pa.RecordBatch]:
    """An empty field is an empty string. Only one that a line lacks is NULL."""
    syntax, places = properties.csv_syntax(), {field.name: place for place, field in enumerate(schema)}
    for block in blocks:
        records = tokenize_strings(syntax, lines := block.lines())
        if properties.is_strict and (is_open := records.has_unclosed_quote()).any():
            problem = "opens a quote that it does not close. For line breaks in values, make the table with USING csv"
            raise block.failure(int(is_open.argmax()), problem)
        for place in range(len(schema), records.counts.max() * properties.is_strict):
            if (is_lost := is_valid(records.column(place))).any():
                raise malformed(block, int(is_lost.argmax()), f"has more than the {len(schema)} fields of the table")
        counts = records.counts * (numbers(pc.binary_length(lines)) > 0)
        texts = [only_where(or_else(records.column(places[f.name]), ""), counts > places[f.name]) for f in wanted]
        yield make_batch([from_texts(*pair, properties, block) for pair in zip(texts, wanted)], len(lines))
