"""Reads CSV records that an RDD or a DataFrame holds as strings."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.functions.families.csv.inference import Guess
from sparksql.functions.families.csv.tokens import tokenize_strings, with_content
from sparksql.functions.families.records.values import without_corrupt_column
from sparksql.lazy import cached_property
from sparksql.sources.csv.chunks import Chunk
from sparksql.sources.csv.header import check_names, column_names, with_detected_separator
from sparksql.sources.csv.options import ReadOptions, check_types
from sparksql.sources.csv.rows import RowReader, guess_types, schema_from, without_copies
from sparksql.sources.text.strings import StringsParser, StringsSource

_SAMPLED_ROWS = 100


def _chunk(strings: pa.Array, options: ReadOptions) -> Chunk:
    syntax = options.syntax(None)
    return Chunk(with_content(tokenize_strings(syntax, strings), keeps_separators=syntax.is_tolerant), None)


def _first_records(options: ReadOptions, arrays: Iterator[pa.Array]) -> pa.Array | None:
    chunks = (_chunk(strings, options) for strings in arrays)
    return next((chunk.records.select(slice(_SAMPLED_ROWS)).texts() for chunk in chunks if chunk.records.rows), None)


def _guess(options: ReadOptions, width: int, header: str | None, arrays: Iterator[pa.Array]) -> list[Guess]:
    return guess_types((_chunk(strings, options) for strings in arrays), width, header, options)


def _parsed(rows: RowReader, header: str | None, arrays: Iterator[pa.Array]) -> Iterator[pa.RecordBatch]:
    """As in Spark, every string that equals the header is left out."""
    chunks = (_chunk(strings, rows.options) for strings in arrays)
    return rows.batches(c if header is None else Chunk(without_copies(c.records, header), None) for c in chunks)


class CsvStrings(StringsSource):
    format = "csv"

    @cached_property
    def _given(self) -> ReadOptions:
        return ReadOptions.of(self.options, self.given_schema)

    @cached_property
    def _start(self) -> tuple[ReadOptions, Chunk | None, str | None]:
        """The options with any separator that was detected, the first records, and the text of the header."""
        found = [part for part in self.survey(functools.partial(_first_records, self._given)) if part is not None]
        if not found:
            return self._given, None, None
        sample = functools.partial(_chunk, pa.concat_arrays(found))
        options = with_detected_separator(self._given, sample)
        return options, sample(options), found[0][0].as_py() if options.has_header else None

    def _infer_schema(self) -> t.StructType:
        options, first, header = self._start
        names = [] if first is None else column_names(first, options)
        guess = functools.partial(_guess, options, len(names), header)
        return schema_from(names, self.survey(guess) if options.infers_types else [], options)

    def _parser(self, wanted: t.StructType) -> StringsParser:
        check_types(self.schema)
        options, first, header = self._start if self._given.has_header else (self._given, None, None)
        if first is not None and options.enforces_schema is False:
            check_names(first, without_corrupt_column(self.schema, options.values).names, options)
        return functools.partial(_parsed, RowReader.of(self.schema, wanted, options), header)
