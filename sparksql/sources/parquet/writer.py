"""Writes Parquet files that Spark reads with the same schema and rows."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import BATCH_ROWS, arrow_type
from sparksql.columnar.values import from_fields, from_numbers, is_valid, numbers, scalar_of
from sparksql.errors import unsupported
from sparksql.settings import binary_formats, language
from sparksql.settings import files as file_settings
from sparksql.sources.evolution import check_storable, chosen_codec, stored_field, stored_table
from sparksql.sources.options import Options
from sparksql.sources.parquet.schema import SPARK_SCHEMA_KEY
from sparksql.sources.rebasing import Rebase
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
_VARIANT = pa.struct([pa.field(name, pa.binary(), False) for name in ("value", "metadata")])
_SAMPLED_ROWS = 1 << 14
_GZIP_LEVEL = 6  # Arrow's own default is the slowest


class ParquetOutput:
    """How the files of one write look. It checks the schema and the options before anything is written."""

    def __init__(self, schema: t.StructType, options: Options) -> None:
        check_storable(schema, "Parquet", ())
        settings = options.settings
        codec = options.text("compression") or options.or_setting(
            "parquet.compression", file_settings.PARQUET_COMPRESSION
        )
        self.codec, mark = _CODECS[chosen_codec(codec, _CODECS)]
        self.extension = f"{mark}.parquet"
        self.decimals_as_integers = not settings[binary_formats.PARQUET_LEGACY_FORMAT]
        parts, timestamps = list(t.parts_of(t.storage_type(schema))), settings[file_settings.PARQUET_TIMESTAMP_TYPE]
        self.as_int96, self._as_millis = timestamps == "INT96" and t.TIMESTAMP in parts, timestamps.endswith("MILLIS")
        if self.as_int96 and t.TIMESTAMP_NTZ in parts:
            raise unsupported("writing timestamps as INT96 beside a TIMESTAMP_NTZ")
        self._dates, self._int96 = (
            Rebase(settings[mode], settings[language.TIME_ZONE], mode.key, is_writing=True)
            for mode in (binary_formats.PARQUET_REBASE_IN_WRITE, binary_formats.INT96_REBASE_IN_WRITE)
        )
        self._types = [field.dataType for field in schema]
        self.schema = pa.schema([stored_field(field.name, field.dataType, self._leaf_field) for field in schema])
        self.key_values = self._dates.key_values() | self._int96.key_values(is_int96=True)
        self.key_values[SPARK_SCHEMA_KEY] = schema.toNullable().json()

    def _leaf_field(self, name: str, data_type: t.DataType) -> pa.Field:
        if data_type == t.TIMESTAMP and self._as_millis:
            return pa.field(name, pa.timestamp("ms", "UTC"))
        if isinstance(data_type, t.TimeType) and data_type.precision <= t.TIME.precision:
            return pa.field(name, pa.time64("us"))
        return pa.field(name, _VARIANT if data_type == t.VARIANT else arrow_type(data_type))

    def _leaf(self, array: pa.Array, data_type: t.DataType) -> pa.Array:
        array = (self._int96 if self.as_int96 and data_type == t.TIMESTAMP else self._dates).apply(array, data_type)
        form = self._leaf_field("", data_type).type
        if data_type == t.VARIANT:
            parts = [part.fill_null(scalar_of(b"", t.BINARY)) for part in array.flatten()]
            return from_fields(parts, is_valid(array), form)
        return array if form == array.type else from_numbers(numbers(array) // 1000, form, is_valid(array))

    def stored(self, rows: pa.Table) -> pa.Table:
        """The plain columns as the file holds them."""
        is_rebased = self._dates.mode != "CORRECTED" or self._int96.mode != "CORRECTED"
        if is_rebased or rows.schema.types != self.schema.types:
            return stored_table(rows, self._types, self.schema, self._leaf)
        return rows.rename_columns(self.schema.names)

    def open(self, path: str) -> ParquetFile:
        return ParquetFile(path, self)


class ParquetFile:
    def __init__(self, path: str, output: ParquetOutput) -> None:
        self._output, self._stream = output, files.create_file(path)
        self._writer: pq.ParquetWriter | None = None

    def _started(self, first_rows: pa.Table) -> pq.ParquetWriter:
        if self._writer is None:
            output, columns = self._output, zip(first_rows.schema, first_rows.columns)
            self._writer = pq.ParquetWriter(
                self._stream,
                output.schema,
                compression=output.codec,
                compression_level=_GZIP_LEVEL if output.codec == "gzip" else None,
                use_dictionary=[path for f, c in columns if _repeats(c) for path in _leaf_paths(f.name, f.type)],
                data_page_version="1.0",
                use_deprecated_int96_timestamps=output.as_int96,
                store_decimal_as_integer=output.decimals_as_integers,
                store_schema=False,
            )
            self._writer.add_key_value_metadata(output.key_values)
        return self._writer

    def write(self, rows: pa.Table) -> None:
        """Plain columns by position, as row groups of about one batch each, so that any file splits among tasks."""
        stored, groups = self._output.stored(rows), max(1, round(rows.num_rows / BATCH_ROWS))
        self._started(stored).write_table(stored, -(-rows.num_rows // groups))

    def close(self) -> None:
        with self._stream:
            self._started(pa.Table.from_batches([], self._output.schema)).close()

    def abandon(self) -> None:
        with contextlib.suppress(OSError, pa.ArrowException):
            self.close()
        if self._writer is not None:
            self._writer.is_open = False  # or it would try again when it is collected


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary may pay. For values that mostly differ, it takes several times as long and more room."""
    if len(column) < _SAMPLED_ROWS or column.type.num_fields or pa.types.is_null(column.type):
        return True
    return len(column.slice(0, _SAMPLED_ROWS).unique()) < _SAMPLED_ROWS * 0.8


def _leaf_paths(path: str, form: pa.DataType) -> Iterator[str]:
    if pa.types.is_list(form):
        yield from _leaf_paths(f"{path}.list.element", form.value_type)
    elif pa.types.is_map(form):
        yield from _leaf_paths(f"{path}.key_value", form.field(0).type)
    elif pa.types.is_struct(form):
        for field in form:
            yield from _leaf_paths(f"{path}.{field.name}", field.type)
    else:
        yield path
