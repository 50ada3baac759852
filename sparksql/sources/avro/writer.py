"""Writes Avro files that Spark reads with the same schema and rows."""

from __future__ import annotations

import contextlib
import json
import secrets

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import from_fields
from sparksql.functions.avro.encoding import encoded
from sparksql.functions.avro.shapes import schema_for
from sparksql.settings import language
from sparksql.settings.binary_formats import AVRO_COMPRESSION, AVRO_REBASE_IN_WRITE
from sparksql.sources.avro.container import CODEC_KEY, MARKER_BYTES, SCHEMA_KEY, Header
from sparksql.sources.avro.source import given_schema, record_of
from sparksql.sources.evolution import check_storable, chosen_codec, with_leaf_arrays
from sparksql.sources.options import Options
from sparksql.sources.rebasing import Rebase
from sparksql.storage import files

_CODECS = ("uncompressed", "deflate", "snappy", "bzip2", "xz", "zstandard")
_ENCODED_BYTES, _BLOCK_BYTES = 4 << 20, 128 << 10


class AvroOutput:
    def __init__(self, schema: t.StructType, options: Options) -> None:
        check_storable(schema, "Avro", (t.VariantType,))
        settings, self.schema, self._options = options.settings, schema, options
        codec = chosen_codec(options.or_setting("compression", AVRO_COMPRESSION), _CODECS)
        self.extension = ".avro" if codec == "uncompressed" else f".{codec}.avro"
        name, space = options.text("recordName") or "topLevelRecord", options.text("recordNamespace") or ""
        self._text = given_schema(options) or json.dumps(schema_for(schema.toNullable(), False, name, space))
        mode = settings[AVRO_REBASE_IN_WRITE]
        self._rebase = Rebase(mode, settings[language.TIME_ZONE], AVRO_REBASE_IN_WRITE.key, is_writing=True)
        own = {SCHEMA_KEY: self._text, CODEC_KEY: "null" if codec == "uncompressed" else codec}
        self.key_values = own | self._rebase.key_values()
        self.records(pa.nulls(0, arrow_type(schema)))  # fails now, if it ever would for the types

    def records(self, rows: pa.Array) -> pa.Array:
        if self._rebase.mode != "CORRECTED":
            rows = with_leaf_arrays(rows, self.schema, rows.type, self._rebase.apply)
        return encoded(rows, self.schema, record_of(self._text), "", self._options.folded)

    def open(self, path: str) -> AvroFile:
        return AvroFile(path, self)


class AvroFile:
    def __init__(self, path: str, output: AvroOutput) -> None:
        self._output, self._stream = output, files.create_file(path)
        self._header = Header(output.key_values, secrets.token_bytes(MARKER_BYTES))
        self._stream.write(self._header.encoded())

    def write(self, rows: pa.Table) -> None:
        form = arrow_type(self._output.schema)
        for batch in filter(len, rows.to_batches(max(1, rows.num_rows * _ENCODED_BYTES // max(1, rows.nbytes)))):
            records = self._output.records(from_fields(batch.columns, None, form))
            offsets = np.frombuffer(records.buffers()[1], np.int32, len(records) + 1, 4 * records.offset)
            data = memoryview(records.buffers()[2] or b"")
            step = max(1, len(records) * _BLOCK_BYTES // max(1, len(data)))
            for start in range(0, len(records), step):
                stop = min(start + step, len(records))
                self._stream.write(self._header.block(stop - start, bytes(data[offsets[start] : offsets[stop]])))

    def close(self) -> None:
        self._stream.close()

    def abandon(self) -> None:
        with contextlib.suppress(OSError, pa.ArrowException):
            self.close()
