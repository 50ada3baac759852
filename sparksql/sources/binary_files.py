"""Whole files as rows: the path, the time of the last change, the length and the bytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import make_batch
from sparksql.columnar.values import from_internal_values
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.settings.binary_formats import BINARY_FILE_MOST_BYTES
from sparksql.sources.files import FileSource
from sparksql.sources.hidden import modified_micros
from sparksql.sources.listing import Located
from sparksql.sources.options import Options
from sparksql.sources.pruning import Bounds, chunks_to_read
from sparksql.sources.scanning import Piece, PieceReader, Request
from sparksql.storage import files
from sparksql.storage.paths import with_scheme

_TYPES = {"path": t.STRING, "modificationTime": t.TIMESTAMP, "length": t.LONG, "content": t.BINARY}
_SCHEMA = t.StructType([t.StructField(name, data_type) for name, data_type in _TYPES.items()])
_MOST_VALUE_BYTES = (1 << 31) - 1


class BinaryFileSource(FileSource):
    format = "binaryFile"

    def __init__(self, paths: Sequence[str], options: Options, schema: t.StructType | None) -> None:
        super().__init__(paths, options, schema)
        if any(_TYPES.get(field.name) != field.dataType for field in self.stored_schema):
            raise error("INVALID_BINARY_FILE_SCHEMA", schema=_SCHEMA.simpleString())

    def _schema_without_files(self) -> t.StructType:
        return _SCHEMA

    def _infer_schema(self) -> t.StructType:
        return _SCHEMA

    def _estimated_rows(self, selected: Sequence[Located]) -> float:
        return len(selected)

    def _reader(self, request: Request, selected: Sequence[Located]) -> PieceReader:
        return _Reader(request)


class _Reader(PieceReader):
    """A file is opened only for its content, and only if the filters on its other columns let it pass."""

    counts_bytes = True

    def __init__(self, request: Request) -> None:
        self._request = request

    def read(self, piece: Piece, task: TaskContext) -> Iterator[pa.RecordBatch]:
        request, file = self._request, piece.file
        path = with_scheme(file.path).encode(errors="surrogateescape")
        values = {"path": path, "modificationTime": modified_micros(file), "length": file.size}
        known = {key: values.get(name) for key, name in zip(request.column_ids, request.schema.names)}
        if not chunks_to_read(request.filters, 1, lambda key: [Bounds(1, None, known.get(key), known.get(key))]):
            task.metrics[request.scan_id, "files_skipped"] += 1
            return
        task.metrics[request.scan_id, "files_read"] += 1
        values["path"] = with_scheme(file.path)
        if "content" in request.schema.names:
            values["content"] = self._content(file)
            task.metrics[request.scan_id, "bytes_read"] += file.size
        yield make_batch([from_internal_values([values[f.name]], f.dataType) for f in request.schema], 1)

    def _content(self, file: files.Entry) -> bytes:
        most = min(self._request.settings[BINARY_FILE_MOST_BYTES], _MOST_VALUE_BYTES)
        if file.size > most:
            raise OSError(f"its {file.size:,} bytes exceed the {most:,} of {BINARY_FILE_MOST_BYTES.key}")
        with files.InputFile(file.path) as opened, opened.reading():
            if opened.version.size != file.size:
                raise OSError("it changed after it was listed")
            return opened.read_at(0, file.size)
