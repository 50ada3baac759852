"""The pairs that Hadoop's common input formats give. Programs name them by their Java classes."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from sparksql.errors import error, unsupported
from sparksql.rdd import sequence_files
from sparksql.rdd.reading import decoded, opened
from sparksql.storage.compression import content

Pairs: TypeAlias = Iterator[tuple[Any, Any]]
Options: TypeAlias = Mapping[str, str]

_CHUNK_BYTES = 1 << 20
_DELIMITER, _AVRO_SCHEMA = "textinputformat.record.delimiter", "avro.schema.input.key"
# They turn Avro's records into dicts, which is how they are read here.
_CONVERTERS = ("AvroWrapperToJavaConverter", "IndexedRecordToJavaConverter")


def _pieces(chunks: Iterator[bytes], delimiter: bytes) -> Iterator[bytes]:
    """Each with its delimiter, or with its line end if there is none."""
    held: list[bytes] = []
    for chunk in chunks:
        held.append(chunk)
        if any(end in chunk for end in ([delimiter[-1:]] if delimiter else [b"\n", b"\r"])):
            data = b"".join(held)
            *whole, last = data.split(delimiter) if delimiter else data.splitlines(keepends=True)
            yield from (piece + delimiter for piece in whole)
            held = [last]
    rest = b"".join(held)
    yield from filter(None, [rest] if delimiter else rest.splitlines(keepends=True))


def _text(path: str, options: Options) -> Pairs:
    """Each record after the place of its first byte."""
    delimiter, start = options.get(_DELIMITER, "").encode(), 0
    with opened(path) as file:
        for piece in _pieces(content(file, _CHUNK_BYTES), delimiter):
            record = piece.removesuffix(delimiter) if delimiter else piece.rstrip(b"\r\n")
            yield start, decoded(record, path, is_start=start == 0)
            start += len(piece)


def _avro(path: str, options: Options) -> Pairs:
    try:
        import fastavro
    except ImportError:
        raise error("AVRO_DATA_SOURCE_NOT_ENABLED", package="fastavro") from None
    schema = json.loads(options.get(_AVRO_SCHEMA, "null"))
    with opened(path) as file:
        stream = io.BufferedReader(file.data)
        try:
            yield from ((record, None) for record in fastavro.reader(stream, schema))
        except (ValueError, EOFError) as failure:
            raise OSError(f"it is not Avro, or is damaged ({failure})") from None
        stream.detach()


def _parquet(path: str, options: Options) -> Pairs:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with opened(path) as file:
        try:
            for batch in pq.ParquetFile(file.data).iter_batches(use_threads=False):
                yield from ((None, record) for record in batch.to_pylist(maps_as_pydicts="lossy"))
        except pa.ArrowInvalid as failure:
            raise OSError(str(failure)) from None


_FORMATS: dict[str, tuple[Callable[[str, Options], Pairs], tuple[str, ...]]] = {
    "AvroKeyInputFormat": (_avro, (_AVRO_SCHEMA,)),
    "AvroParquetInputFormat": (_parquet, ()),
    "SequenceFileInputFormat": (lambda path, _: sequence_files.read(path), ()),
    "TextInputFormat": (_text, (_DELIMITER,)),
}


def _read(name: str, options: Options, paths: Sequence[str]) -> Pairs:
    for path in paths:
        yield from _FORMATS[name][0](path, options)


def reader(input_format: str, converters: Sequence[str | None], options: Options) -> Callable[[Sequence[str]], Pairs]:
    name = input_format.removeprefix("org.apache.")
    name = name if name == input_format else name.rpartition(".")[2]
    if name not in _FORMATS:
        raise unsupported(f"the input format {input_format}, which is a Java class. It has {', '.join(_FORMATS)}")
    for converter in filter(None, converters):
        if not (name.startswith("Avro") and converter.endswith(_CONVERTERS)):
            raise unsupported(f"the converter {converter}, which is a Java class; use `map`")
    for key in options.keys() - _FORMATS[name][1]:
        raise unsupported(f"the setting {key} for {name}")
    return partial(_read, name, dict(options))
