"""Writes ORC files that Spark reads with the same schema and rows."""

from __future__ import annotations

import contextlib
import io

import pyarrow as pa
import pyarrow.orc

from sparksql.catalyst import types as t
from sparksql.catalyst.noted_types import NOTE_KEY, NOTED_TYPES, integer_for
from sparksql.columnar.arrays import arrow_type
from sparksql.columnar.values import is_valid, numbers
from sparksql.errors import unsupported
from sparksql.settings.binary_formats import ORC_COMPRESSION
from sparksql.sources.evolution import check_storable, chosen_codec, stored_field, stored_table
from sparksql.sources.options import Options
from sparksql.sources.orc.protobuf import encoded
from sparksql.sources.orc.tail import CALENDAR, GREGORIAN, Postscript, key_value_fields
from sparksql.sources.rebasing import VERSION_KEY
from sparksql.storage import files
from sparksql.version import SPARK_VERSION

_CODECS = ("none", "uncompressed", "snappy", "zlib", "zstd", "lz4")
_STRIPE_BYTES = 16 << 20  # so that a file of any size splits among tasks
_BATCH_ROWS = 1 << 13


def _leaf_field(name: str, data_type: t.DataType) -> pa.Field:
    """A TIMESTAMP becomes ORC's instant, which means the same in every zone."""
    if data_type.simpleString() not in NOTED_TYPES:
        return pa.field(name, arrow_type(data_type))
    return pa.field(name, arrow_type(integer_for(data_type)), metadata={NOTE_KEY: data_type.simpleString()})


def _leaf(array: pa.Array, data_type: t.DataType) -> pa.Array:
    if data_type == t.TIMESTAMP:
        micros = numbers(array)[(numbers(array) < 0) & is_valid(array)]
        if (micros % 1_000_000).any():  # Arrow would store a negative fraction, on which Spark fails
            raise unsupported("writing to ORC a timestamp before 1970 that has a fraction of a second")
    return array.view(_leaf_field("", data_type).type)


class OrcOutput:
    def __init__(self, schema: t.StructType, options: Options) -> None:
        check_storable(schema, "ORC", (t.NullType, t.VariantType))
        codec = chosen_codec(
            options.text("compression") or options.or_setting("orc.compress", ORC_COMPRESSION), _CODECS
        )
        self.codec = "uncompressed" if codec == "none" else codec
        self.extension = ".orc" if self.codec == "uncompressed" else f".{codec}.orc"
        self.types = [field.dataType for field in schema]
        self.schema = pa.schema([stored_field(field.name, field.dataType, _leaf_field) for field in schema])

    def open(self, path: str) -> OrcFile:
        return OrcFile(path, self)


class _Held(io.RawIOBase):
    """Keeps what Arrow writes, so that the footer can be added to."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


class OrcFile:
    def __init__(self, path: str, output: OrcOutput) -> None:
        self._output, self._stream, self._held = output, files.create_file(path), _Held()
        self._writer = pyarrow.orc.ORCWriter(
            pa.PythonFile(self._held, "w"), compression=output.codec, stripe_size=_STRIPE_BYTES, batch_size=_BATCH_ROWS
        )
        self._writer.write(output.schema.empty_table())

    def write(self, rows: pa.Table) -> None:
        self._writer.write(stored_table(rows, self._output.types, self._output.schema, _leaf))
        self._stream.write(self._held.take())

    def close(self) -> None:
        """Arrow does not say that its calendar is the Gregorian one, and Spark would assume the Julian."""
        with self._stream:
            self._writer.close()
            end = self._held.take()
            script = Postscript(end)
            added = script.framed(encoded([(CALENDAR, GREGORIAN), *key_value_fields([(VERSION_KEY, SPARK_VERSION)])]))
            self._stream.write(end[: -script.size])
            self._stream.write(added + script.following(script.footer_bytes + len(added), script.statistics_bytes))

    def abandon(self) -> None:
        for part in (self._writer, self._stream):
            with contextlib.suppress(OSError, pa.ArrowException):
                part.close()
