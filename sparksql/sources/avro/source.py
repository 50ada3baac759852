"""Reads Avro files, which split by blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type, make_batch
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkException, unsupported
from sparksql.functions.avro.decoding import column_of, fields_of, resolved
from sparksql.functions.avro.shapes import Shape, invalid, parse_schema
from sparksql.functions.avro.wire import Malformed, Wire
from sparksql.settings import language
from sparksql.settings.base import BOOLEAN
from sparksql.settings.binary_formats import AVRO_REBASE_IN_READ
from sparksql.sources.avro.container import SCHEMA_KEY, Container, long_bytes
from sparksql.sources.evolution import column_conversion, with_leaf_arrays
from sparksql.sources.files import FileSource
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.rebasing import Rebase
from sparksql.sources.scanning import Piece, PieceReader, Request
from sparksql.storage import files

# A batch is first held as Python objects.
_BATCH_BYTES, _BATCH_ROWS = 2 << 20, 1 << 15


def given_schema(options: Options) -> str | None:
    """The text of the schema that the options give, to a reader or a writer."""
    for name in ("positionalFieldMatching", "enableStableIdentifiersForUnionType"):
        if options.parsed(name, BOOLEAN, False):
            raise unsupported(f"the option {name}")
    options.refuse(("avroSchemaUrl", "recursiveFieldMaxDepth"))
    return options.text("avroSchema")


def record_of(text: str) -> Shape:
    shape = parse_schema(text)
    if shape.kind != "record":
        raise invalid(f"the rows of a file must be records, and not of the type {shape.kind}")
    return shape


def _stored_record(container: Container) -> Shape:
    try:
        return record_of(container.header.key_values[SCHEMA_KEY])
    except PySparkException as failure:
        raise OSError(f"in its schema, {(failure.getMessageParameters() or {}).get('problem')}") from None


class AvroSource(FileSource):
    format = "avro"

    def _schema_without_files(self) -> t.StructType:
        text = given_schema(self.options)
        return super()._schema_without_files() if text is None else record_of(text).data_type

    def _infer_schema(self) -> t.StructType:
        def look(entry: files.Entry) -> t.StructType:
            with files.InputFile(entry.path) as file:
                return _stored_record(Container(file)).data_type

        found = next(self.from_each_file(look), None) if given_schema(self.options) is None else None
        return self._schema_without_files() if found is None else found

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        return _Reader(request, self.options)


class _Reader(PieceReader):
    def __init__(self, request: Request, options: Options) -> None:
        self._request, self._options, self._given = request, options, given_schema(options)
        mode = Options(options.texts, request.settings).or_setting("datetimeRebaseMode", AVRO_REBASE_IN_READ)
        self._rebase = Rebase(mode, request.settings[language.TIME_ZONE], AVRO_REBASE_IN_READ.key)

    def is_splittable(self, file: files.Entry) -> bool:
        return True

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        with files.InputFile(piece.file.path) as file:
            container = Container(file)
            written = _stored_record(container)
            wire, rebase = Wire(written, many=True), self._rebase.for_file(container.header.key_values)
            for count, data in self._runs(container, piece):
                try:
                    yield self._batch(count, data, wire, written, rebase, file.path)
                except Malformed as failure:
                    raise OSError(f"a block is damaged ({failure})") from None

    def _runs(self, container: Container, piece: Piece) -> Iterator[tuple[int, bytes]]:
        """Neighbouring blocks, as an Avro array of their records."""
        most_rows = min(_BATCH_ROWS, self._request.limit or _BATCH_ROWS)
        parts: list[bytes] = []
        rows = size = 0
        for count, data in container.blocks(piece.start, piece.start + piece.length):
            parts += [long_bytes(count), data] if count else []
            rows, size = rows + count, size + len(data)
            if rows >= most_rows or size >= _BATCH_BYTES:
                yield rows, b"".join([*parts, long_bytes(0)])
                parts, rows, size = [], 0, 0
        if rows:
            yield rows, b"".join([*parts, long_bytes(0)])

    def _batch(self, rows: int, data: bytes, wire: Wire, written: Shape, rebase: Rebase, path: str) -> pa.RecordBatch:
        wanted, fold = self._request.schema, self._options.folded
        if not wanted.fields:
            return make_batch([], rows)
        records, length = wire.read(data)
        if length != len(data) or len(records) != rows:
            raise Malformed("its records do not fill it")
        shape = written if self._given is None else record_of(self._given)
        self._options.check_distinct(shape.data_type.names)
        places = {fold(name): place for place, name in enumerate(shape.data_type.names)}
        taken = [places[fold(name)] for name in wanted.names if fold(name) in places]
        if self._given is None:
            stored = dict(zip(taken, fields_of(records, written, taken)))
        else:
            stored = dict(enumerate(resolved(column_of(records, written), written, shape).flatten()))
        columns = []
        for field in wanted:
            if (place := places.get(fold(field.name))) is None:
                columns.append(pa.nulls(rows, arrow_type(field.dataType)))
                continue
            array, data_type = stored[place], shape.children[place].data_type
            if rebase.mode != "CORRECTED":
                array = with_leaf_arrays(array, data_type, array.type, rebase.apply)
            columns.append(column_conversion(path, data_type, field, fold)(array))
        return make_batch(columns, rows)
