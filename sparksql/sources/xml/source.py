"""Reads the elements of one name as rows, from files or from the strings of an RDD or a DataFrame."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString, ExpatError

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException, error
from sparksql.functions.families.records.inference import merged
from sparksql.functions.families.xml.conversions import FIXED_OPTIONS
from sparksql.functions.xml.elements import Conventions, Growth, element_of, markup
from sparksql.functions.xml.inference import Shape
from sparksql.functions.xml.reading import Reader, check_readable
from sparksql.settings import language
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.records import OTHER_MODES, RecordRules
from sparksql.sources.scanning import Piece, PieceReader, Request
from sparksql.sources.text.base import TextFileSource
from sparksql.sources.text.blocks import TextLayout
from sparksql.sources.text.strings import StringsParser, StringsSource
from sparksql.storage.compression import content
from sparksql.storage.files import InputFile

_CHUNK_BYTES = 1 << 20
_STRINGS_AT_ONCE = 1 << 12


class _Records(NamedTuple):
    """None stands for malformed XML."""

    elements: Sequence[Element | None]
    text: Callable[[int], str]
    failure: Callable[[int, str], PySparkException]


def row_tag(options: Options) -> str:
    if (tag := options.text("rowTag")) is None:
        raise error("XML_ROW_TAG_MISSING")
    return tag


class _XmlFormat:
    def __init__(self, options: Options, schema: t.StructType | None) -> None:
        self._rules = RecordRules(options, FIXED_OPTIONS, schema)
        self.conventions = Conventions(self._rules.options, not options.settings[language.CASE_SENSITIVE])
        check_readable(schema or t.NULL)

    def survey(self, parts: Iterable[_Records]) -> tuple[Shape, bool]:
        """With whether some XML is malformed."""
        rules, shape, has_malformed = self._rules, Shape(self.conventions, self._rules.timestamp), False
        for records in parts:
            if None in records.elements and rules.fails:
                raise records.failure(records.elements.index(None), "")
            has_malformed |= None in records.elements
            shape.add_records(list(itertools.compress(records.elements, rules.sample(len(records.elements)))))
        return shape, has_malformed

    def schema_of(self, findings: list[tuple[Shape, bool]]) -> t.StructType:
        rules = self._rules
        shape = functools.reduce(
            Shape.absorb, [shape for shape, _ in findings], Shape(self.conventions, rules.timestamp)
        )
        has_corrupt = any(has_malformed for _, has_malformed in findings) and not rules.drops
        schema = merged(
            shape.struct_type(), t.StructType([t.StructField(rules.options.corrupt_column, t.STRING)] * has_corrupt)
        )
        assert isinstance(schema, t.StructType)
        return schema

    def batches(
        self, wanted: t.StructType, schema: t.StructType, parts: Iterable[_Records]
    ) -> Iterator[pa.RecordBatch]:
        rules, parsed = self._rules, self._rules.parsed_fields(wanted, schema)
        for records in parts:
            reader, corrupt = Reader(self.conventions, records.elements, rules.is_strict), None
            fields, malformed = reader.columns(parsed, schema), reader.malformed
            if malformed.any() and rules.corrupt_column in wanted.names:
                texts = [records.text(row) if is_bad else None for row, is_bad in enumerate(malformed.tolist())]
                corrupt = from_internal_values(texts, t.STRING)
            yield rules.batch(wanted, fields, malformed, corrupt)
            if rules.fails and malformed.any():
                row = int(malformed.argmax())
                misfits = (misfit for misfit in reader.misfits if misfit.record == row)
                problems = [f"{m.text[:60]} for the {m.data_type.sql} column `{m.column}`" for m in misfits]
                raise records.failure(row, "".join(problems[:1]))


class _FileReader(PieceReader):
    """A file is one document, so one task reads it, a part at a time."""

    def __init__(
        self,
        tag: str,
        ignores_prefix: bool,
        layout: TextLayout | None,
        parse: Callable[[Iterable[_Records]], Iterator[pa.RecordBatch]] | None = None,
    ) -> None:
        """With no layout, a file declares its own encoding."""
        self._tag, self._ignores_prefix, self._layout, self._parse = tag, ignores_prefix, layout, parse

    def _chunks(self, file: InputFile) -> Iterator[bytes]:
        if self._layout is None:
            return filter(None, content(file, _CHUNK_BYTES))
        return (block.data for block in self._layout.blocks(file, size=_CHUNK_BYTES))

    def records(self, piece: Piece, task: TaskContext | None) -> Iterator[_Records]:
        growth, path, count = Growth(None if self._layout is None else "utf-8"), piece.file.path, 0
        with InputFile(path) as file, file.reading():
            for number, data in enumerate(itertools.chain(self._chunks(file), [b""])):
                if task:
                    task.check_killed()
                fault = growth.feed(data, not data) if data or number else None
                if found := list(growth.take(self._tag, self._ignores_prefix)):
                    yield _Records(found, functools.partial(_markup_at, found), functools.partial(_misfit, path, count))
                count += len(found)
                if fault:
                    yield _malformed(path, data, fault)
                    return

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        assert self._parse is not None
        return self._parse(self.records(piece, task))


def _malformed(path: str, data: bytes, fault: ExpatError) -> _Records:
    """Nothing past a fault can be read. The part of the file in which it lies stands as one corrupt record."""
    cause = f"line {fault.lineno} is not XML at column {fault.offset + 1}: {ErrorString(fault.code)}"
    if data.decode(errors="ignore").encode() != data:
        cause += ". If the file is not in the encoding that it declares, set the option encoding"
    failure = error("FAILED_READ_FILE.MALFORMED_LINE", path=path, cause=cause)
    return _Records([None], lambda row: data.decode(errors="replace") or cause, lambda row, problem: failure)


def _markup_at(elements: Sequence[Element], row: int) -> str:
    return markup(elements[row])


def _misfit(path: str, before: int, row: int, problem: str) -> PySparkException:
    return error(
        "FAILED_READ_FILE.MALFORMED_LINE", path=path, cause=f"row {before + row + 1} has {problem}. {OTHER_MODES}"
    )


def _survey_piece(xml: _XmlFormat, reader: _FileReader, piece: Piece, task: TaskContext | None) -> tuple[Shape, bool]:
    return xml.survey(reader.records(piece, task))


class XmlSource(TextFileSource):
    format = "xml"

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        self._xml, is_recoded = _XmlFormat(options, schema), options.text("encoding") or options.text("charset")
        layout = TextLayout.of(options)._replace(separator=b">") if is_recoded else None
        self._new_reader = functools.partial(
            _FileReader, row_tag(options), self._xml.conventions.ignores_namespace, layout
        )
        super().__init__(paths, options, schema)

    def _infer_schema(self) -> t.StructType:
        reader = self._new_reader()
        schema = self._xml.schema_of(self.survey_pieces(reader, functools.partial(_survey_piece, self._xml, reader)))
        if not schema.fields and self._xml.conventions.options.is_careful:
            raise error("XML_ROW_TAG_NOT_FOUND", tag=row_tag(self.options))
        return schema

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        return self._new_reader(functools.partial(self._xml.batches, request.schema, self.stored_schema))


def _of_texts(texts: list[str]) -> _Records:
    def failure(row: int, problem: str) -> PySparkException:
        return error("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", record=f"{texts[row][:200]} {problem}".rstrip())

    return _Records(list(map(element_of, texts)), texts.__getitem__, failure)


def _of_strings(parts: Iterable[pa.Array]) -> Iterator[_Records]:
    for strings in (part.drop_null() for part in parts):
        for start in range(0, len(strings), _STRINGS_AT_ONCE):
            yield _of_texts(internal_values(strings.slice(start, _STRINGS_AT_ONCE), t.STRING))


class XmlStrings(StringsSource):
    format = "xml"

    def _prepare(self) -> None:
        self._xml = _XmlFormat(self.options, self.given_schema)

    def _infer_schema(self) -> t.StructType:
        xml = self._xml
        return xml.schema_of(self.survey(lambda parts: xml.survey(_of_strings(parts))))

    def _parser(self, wanted: t.StructType) -> StringsParser:
        xml, schema = self._xml, self.schema
        return lambda parts: xml.batches(wanted, schema, _of_strings(parts))
