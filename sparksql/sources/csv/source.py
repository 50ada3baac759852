"""Reads CSV files."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.functions.families.records.values import without_corrupt_column
from sparksql.sources.csv.chunks import Chunk, piece_chunks
from sparksql.sources.csv.header import check_names, check_no_title, column_names, with_detected_separator
from sparksql.sources.csv.options import Mode, ReadOptions, check_types
from sparksql.sources.csv.rows import RowReader, check_limits, guess_types, schema_from
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.scanning import Cut, Metrics, Piece, PieceReader, Request
from sparksql.sources.text.base import SAMPLE_BYTES, TextFileSource, block_bytes, opened
from sparksql.sources.text.blocks import TextLayout
from sparksql.storage.files import Entry

_MARK_BYTES = 3


def _first_chunk(file: Entry, layout: TextLayout, options: ReadOptions) -> Chunk | None:
    with opened(file) as data:
        syntax, stop = options.syntax(file.path), data.version.size
        chunks = piece_chunks(data, 0, stop, syntax, layout, options.skipped_lines, SAMPLE_BYTES)
        return next((chunk for chunk in chunks if chunk.records.rows), None)


class _Reader(PieceReader):
    def __init__(
        self,
        layout: TextLayout,
        options: ReadOptions,
        names: Sequence[str] | None,
        rows: RowReader | None = None,
        limit: int | None = None,
    ) -> None:
        """Each header must have the `names`, if they are given."""
        self._layout, self._options, self._names, self._rows = layout, options, names, rows
        self._block_bytes = block_bytes(limit)

    def is_splittable(self, file: Entry) -> bool:
        # Borders are found in the file's own bytes, which must then mean what they do in UTF-8.
        syntax = self._options.syntax(file.path)
        is_findable = self._layout.encoding == "utf-8" or not syntax.stand_ins
        return is_findable and not self._options.is_multi_line and self._layout.can_split(file.path)

    def cut(self, file: Entry, piece_bytes: int, metrics: Metrics) -> Iterable[Cut]:
        """The first piece holds the header, and all above it."""
        first, *others = super().cut(file, piece_bytes, metrics)
        if others and (self._options.has_header or self._options.skipped_lines):
            chunk = _first_chunk(file, self._layout, self._options)
            head = file.size if chunk is None else self._bytes_above(file, chunk)
            others = [cut for cut in others if cut.piece.start > head]
            length = others[0].piece.start if others else file.size
            first = Cut(first.piece._replace(length=length), length, first.weight - first.size + length)
        return [first, *others]

    def _bytes_above(self, file: Entry, chunk: Chunk) -> int:
        """Not less than there are before the chunk's first record."""
        assert chunk.origin is not None
        lines, size = chunk.origin.line_number(chunk.line_of(0)) - 1, _MARK_BYTES
        with opened(file) as data:
            for block in self._layout.blocks(data, size=SAMPLE_BYTES) if lines else ():
                if lines < len(starts := block.line_bounds()[0]):
                    return size + int(starts[lines])
                lines, size = lines - len(starts), size + len(block.data)
        return size

    def chunks(self, piece: Piece, task: TaskContext | None) -> Iterator[Chunk]:
        """Without the header."""
        options, is_first = self._options, piece.start == 0
        syntax, awaits_header = options.syntax(piece.file.path), is_first and options.has_header
        with opened(piece.file) as file:
            stop = piece.start + piece.length
            stop = file.version.size if stop >= piece.file.size else stop
            skipped = options.skipped_lines * is_first
            for chunk in piece_chunks(file, piece.start, stop, syntax, self._layout, skipped, self._block_bytes):
                if task:
                    task.check_killed()
                if awaits_header and chunk.records.rows:
                    check_no_title(chunk, options)
                    if self._names is not None:
                        check_names(chunk, self._names, options)
                    chunk, awaits_header = chunk._replace(records=chunk.records.select(slice(1, None))), False
                yield chunk

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        assert self._rows is not None
        return self._rows.batches(self.chunks(piece, task))


class CsvSource(TextFileSource):
    format = "csv"
    takes_empty_files = True

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        self._given = ReadOptions.of(options, schema)
        self._detected: ReadOptions | None = None
        self._header_names: list[str] | None = None  # if the schema comes from them
        self._inferred: t.StructType | None = None  # with any column that a partition folder hides
        super().__init__(paths, options, schema)
        check_types(self.stored_schema)

    def _first_records(self, file: Entry) -> tuple[ReadOptions, Chunk | None]:
        sample = functools.cache(functools.partial(_first_chunk, file, self.layout))
        options = with_detected_separator(self._given, sample)
        return options, sample(options)

    def _sample(self) -> tuple[ReadOptions, Chunk | None]:
        """From the first file that has records."""
        found = (pair for pair in self.from_each_file(self._first_records) if pair[1] is not None)
        return next(found, (self._given, None))

    def _infer_schema(self) -> t.StructType:
        options, first = self._sample()
        if first is None:
            return t.StructType([])
        self._detected = options
        check_limits(first._replace(records=first.records.select(slice(1))), options)
        names, header = column_names(first, options), None
        if options.has_header:
            check_no_title(first, options)
            self._header_names, header = names, first.records.select(slice(1)).texts()[0].as_py()
        reader = _Reader(self.layout, options, None)
        guess = functools.partial(guess_types, width=len(names), header=header, options=options)
        surveys = self.survey_tasks(reader, reader.chunks, guess) if options.infers_types else []
        self._inferred = schema_from(names, surveys, options)
        return self._inferred

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        options, own = self._detected or self._given, without_corrupt_column(self.stored_schema, self._given.values)
        if options.detects_separator and self._detected is None and len(own) > 1 and selected:
            options = self._detected = self._sample()[0]
        if request.schema.names == [options.values.corrupt_column] and self._header_names is None:
            raise error("UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN")
        names = None
        if options.enforces_schema is False:
            names = own.names
        elif options.enforces_schema is None and options.mode is Mode.UNSET:
            names = self._header_names
        rows = RowReader.of(self._inferred or self.stored_schema, request.schema, options)
        return _Reader(self.layout, options, names, rows, request.limit)
