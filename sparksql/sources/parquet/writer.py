"""Writes Parquet files that Spark reads with the same schema and rows."""

from __future__ import annotations

import contextlib

import pyarrow as pa
import pyarrow.parquet as pq

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import BATCH_ROWS, arrow_type
from sparksql.errors import error, unsupported
from sparksql.settings import files as file_settings
from sparksql.sources.options import Options
from sparksql.sources.parquet.schema import SPARK_SCHEMA_KEY
from sparksql.storage import files

# Arrow's name for each of Spark's codecs, and its mark in a file's name. Arrow writes LZ4 only in its raw form.
_CODECS = {
    "none": ("none", ""),
    "uncompressed": ("none", ""),
    "snappy": ("snappy", ".snappy"),
    "gzip": ("gzip", ".gz"),
    "zstd": ("zstd", ".zstd"),
    "brotli": ("brotli", ".br"),
    "lz4": ("lz4", ".lz4raw"),
    "lz4_raw": ("lz4", ".lz4raw"),
}
_GZIP_LEVEL = 6  # Arrow's own default is the slowest


class ParquetOutput:
    """How the files of one write look. It checks the schema and the options before anything is written."""

    def __init__(self, schema: t.StructType, options: Options) -> None:
        parts = list(t.parts_of(schema))
        if any(isinstance(part, t.StructType) and not part.fields for part in parts):
            raise error("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", format="Parquet")
        codec = options.text("compression") or options.or_setting(
            "parquet.compression", file_settings.PARQUET_COMPRESSION
        )
        if codec.lower() not in _CODECS:
            condition = "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION"
            raise error(condition, codec=codec, known=", ".join(_CODECS))
        self.codec, mark = _CODECS[codec.lower()]
        self.extension = f"{mark}.parquet"
        timestamps = options.settings[file_settings.PARQUET_TIMESTAMP_TYPE]
        self.as_int96 = timestamps == "INT96" and t.TIMESTAMP in parts
        if t.TIMESTAMP in parts and (timestamps == "TIMESTAMP_MILLIS" or (self.as_int96 and t.TIMESTAMP_NTZ in parts)):
            raise unsupported("writing timestamps as TIMESTAMP_MILLIS, or as INT96 beside a TIMESTAMP_NTZ")
        self.schema = pa.schema([(field.name, arrow_type(field.dataType)) for field in schema])
        self.spark_schema: str = schema.toNullable().json()

    def open(self, path: str) -> ParquetFile:
        return ParquetFile(path, self)


class ParquetFile:
    def __init__(self, path: str, output: ParquetOutput) -> None:
        self._schema, self._stream = output.schema, files.create_file(path)
        self._writer = pq.ParquetWriter(
            self._stream,
            output.schema,
            compression=output.codec,
            compression_level=_GZIP_LEVEL if output.codec == "gzip" else None,
            data_page_version="1.0",
            use_deprecated_int96_timestamps=output.as_int96,
            store_decimal_as_integer=True,
            store_schema=False,
        )
        self._writer.add_key_value_metadata({SPARK_SCHEMA_KEY: output.spark_schema})

    def write(self, rows: pa.Table) -> None:
        """Plain columns by position, as row groups of about one batch each, so that any file splits among tasks."""
        groups = max(1, round(rows.num_rows / BATCH_ROWS))
        self._writer.write_table(rows.rename_columns(self._schema.names), -(-rows.num_rows // groups))

    def close(self) -> None:
        with self._stream:
            self._writer.close()

    def abandon(self) -> None:
        with contextlib.suppress(OSError, pa.ArrowException):
            self.close()
        self._writer.is_open = False  # or it would try again when it is collected
