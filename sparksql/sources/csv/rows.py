"""Records as rows: the schema that they suggest, their values, and what becomes of the malformed ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import from_numpy, make_batch
from sparksql.columnar.values import Mask, is_true, is_valid, numbers, scalar_of, spread
from sparksql.errors import PySparkException, error
from sparksql.functions.families.csv.inference import Guess, Guesser, combined
from sparksql.functions.families.csv.tokens import Records, is_large, tokenize_strings
from sparksql.functions.families.csv.values import read_columns
from sparksql.functions.families.records.values import pattern_option, without_corrupt_column
from sparksql.sources.csv.chunks import Chunk, shown
from sparksql.sources.csv.options import Mode, ReadOptions
from sparksql.sources.text.blocks import BLOCK_BYTES

_MODE_ADVICE = "set the option mode to PERMISSIVE or DROPMALFORMED"


def check_limits(chunk: Chunk, options: ReadOptions) -> None:
    records, most = chunk.records, options.most_characters
    if (is_wide := records.counts > options.most_columns).any():
        problem = f"more than maxColumns ({options.most_columns}) fields"
        raise error("MALFORMED_CSV_RECORD", problem=problem, record=chunk.shown(int(is_wide.argmax())))
    if most >= 0 and records.rows and np.diff(records.edges).max() > most + 1:
        for place in range(records.counts.max()):
            lengths = pc.utf8_length(records.column(place))
            if (is_long := is_valid(lengths) & (numbers(lengths) > most)).any():
                problem = f"a value of more than maxCharsPerColumn ({most}) characters"
                raise error("MALFORMED_CSV_RECORD", problem=problem, record=chunk.shown(int(is_long.argmax())))


def without_copies(records: Records, text: str) -> Records:
    starts, stops = records.bounds()
    is_copy = stops - starts == len(records.syntax.shortened(text.encode()))
    is_copy &= records.values[starts] == records.syntax.shortened(text.encode())[0]
    if not is_copy.any():
        return records
    is_copy[is_copy.copy()] = is_true(pc.equal(records.select(is_copy).texts(), scalar_of(text, t.STRING)))
    return records.select(~is_copy)


def _gathered(chunks: Iterable[Chunk], options: ReadOptions) -> Iterator[Records]:
    """The same records, with those of small files put together, since each look at a column has a fixed cost."""
    small: list[pa.Array] = []
    size = 0
    for chunk in chunks:
        if is_large(chunk.records.data):
            yield chunk.records
            continue
        small.append(chunk.records.texts())
        if (size := size + len(chunk.records.data)) >= BLOCK_BYTES:
            yield tokenize_strings(options.syntax(None), pa.concat_arrays(small))
            small, size = [], 0
    if small:
        yield tokenize_strings(options.syntax(None), pa.concat_arrays(small))


def guess_types(chunks: Iterable[Chunk], width: int, header: str | None, options: ReadOptions) -> list[Guess]:
    guesser, guesses = Guesser(options.values, options.timestamp_type), [Guess()] * width
    for records in _gathered(chunks, options):
        records = records if header is None else without_copies(records, header)
        guesses = guesser.of_records(records, guesses) if records.rows else guesses
        if all(guess.data_type == t.STRING for guess in guesses):
            break
    return guesses


def schema_from(names: Sequence[str], surveys: Iterable[Sequence[Guess]], options: ReadOptions) -> t.StructType:
    guesses = [Guess()] * len(names)
    for survey in surveys:
        guesses = [combined(left, right, options.values) for left, right in zip(guesses, survey)]
    return t.StructType([t.StructField(name, guess.settled(options.values)) for name, guess in zip(names, guesses)])


class RowReader(NamedTuple):
    """Makes batches of some columns. Tasks get it pickled."""

    options: ReadOptions
    width: int
    wanted: tuple[tuple[t.StructField, int | None], ...]  # each with its place, or None for the corrupt record

    @classmethod
    def of(cls, schema: t.StructType, wanted: t.StructType, options: ReadOptions) -> RowReader:
        own = schema if options.mode is Mode.UNSET else without_corrupt_column(schema, options.values)
        places = {field.name: place for place, field in enumerate(own)}
        return cls(options, len(own), tuple([(field, places.get(field.name)) for field in wanted]))

    def batches(self, chunks: Iterable[Chunk]) -> Iterator[pa.RecordBatch]:
        return (self._batch(chunk) for chunk in chunks if chunk.records.rows)

    def _misshapen(self, records: Records) -> Mask:
        is_misshapen = records.counts != self.width
        if self.options.mode is Mode.UNSET:
            if is_misshapen.any():  # empty fields at the end lose nothing
                last = records.firsts + np.minimum(records.counts, self.width)
                extra = records.counts - self.width
                is_misshapen &= (extra < 0) | (records.bounds()[1] - records.edges[last] > extra)
            return is_misshapen | records.has_unclosed_quote() if len(records.unclosed) else is_misshapen
        # Spark counts the fields only if it reads them all.
        reads_all = len({place for _, place in self.wanted} - {None}) == self.width
        return is_misshapen & (reads_all or not self.options.prunes_columns)

    def _batch(self, chunk: Chunk) -> pa.RecordBatch:
        records, values = chunk.records, self.options.values
        check_limits(chunk, self.options)
        misshapen = self._misshapen(records)
        read = read_columns(records, {place: f.dataType for f, place in self.wanted if place is not None}, values)
        malformed = misshapen.copy()
        for _, is_bad in read.values():
            malformed |= is_bad
        is_sound = not malformed.any()
        if not is_sound and self.options.mode in (Mode.UNSET, Mode.FAILFAST):
            row = int(malformed.argmax())
            raise self._failure(chunk, row, None if misshapen[row] else min(p for p in read if read[p][1][row]))
        columns = [
            spread(records.select(malformed).texts(), malformed) if place is None else read[place][0]
            for _, place in self.wanted
        ]
        if is_sound or self.options.mode is Mode.PERMISSIVE:
            return make_batch(columns, records.rows)
        kept = from_numpy(~malformed)
        return make_batch([column.filter(kept) for column in columns], records.rows - int(malformed.sum()))

    def _failure(self, chunk: Chunk, row: int, place: int | None) -> PySparkException:
        record = chunk.records.select(slice(row, row + 1))
        if place is not None:
            field, text = next(f for f, own in self.wanted if own == place), record.column(place)[0].as_py()
            problem = f"has {shown(text)} in the column `{field.name}`, which is not of type {field.dataType.sql}"
            advice = self._advice(field, text)
        elif record.has_unclosed_quote()[0]:
            problem, advice = "opens a quote that is not closed", "Mend the file, set the option quote to ''"
        else:
            count = int(record.counts[0])
            column = f"; column {min(count, self.width) + 1} is {'missing' if count < self.width else 'one too many'}"
            problem = f"has {count} field{'s' * (count > 1)} instead of {self.width}{column}: {chunk.shown(row)}"
            advice = "Check the schema and the options sep, comment and skipRows"
        if self.options.mode is Mode.UNSET:
            return chunk.failure(row, f"{problem}. {advice}, or {_MODE_ADVICE}")
        cause = error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=f"{chunk.shown(row)}. It {problem}")
        if chunk.origin is None:
            return cause
        line = chunk.origin.line_number(chunk.line_of(row))
        return error("FAILED_READ_FILE.NO_HINT", path=chunk.origin.path, cause=f"line {line}: {cause}")

    def _advice(self, field: t.StructField, text: str) -> str:
        if text.strip().lower() == field.name.lower():
            return "It looks like a header: set the option header, remove the line"
        if text != text.strip():
            return "Set ignoreLeadingWhiteSpace and ignoreTrailingWhiteSpace"
        return f"Set the option {pattern_option(field.dataType) or 'nullValue'}, change the schema"
