"""The formats of files, by name. Each is imported on first use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sparksql.catalyst.types import StructType
from sparksql.errors import error, unsupported
from sparksql.settings import Settings
from sparksql.sources.base import Source
from sparksql.sources.options import Options

if TYPE_CHECKING:
    from sparksql.sources.parquet.writer import ParquetOutput

_PARQUET = ("parquet", "org.apache.spark.sql.parquet")
_OTHERS_OF_SPARK = ("avro", "binaryfile", "csv", "jdbc", "json", "libsvm", "noop", "orc", "text", "xml")


def _check(format: str) -> None:
    if format.lower() in _OTHERS_OF_SPARK:
        raise unsupported(f"the format {format}")
    if format.lower() not in _PARQUET:
        raise error("DATA_SOURCE_NOT_FOUND", format=format, known="parquet")


def open_source(
    format: str, paths: Sequence[str], options: Mapping[str, object], schema: StructType | None, settings: Settings
) -> Source:
    """Each of `paths` is a file, a folder or a glob. Without a schema, the files give one."""
    _check(format)
    from sparksql.sources.parquet.source import ParquetSource

    return ParquetSource(paths, Options(options, settings), schema)


def open_output(format: str, schema: StructType, options: Options) -> ParquetOutput:
    _check(format)
    from sparksql.sources.parquet.writer import ParquetOutput

    return ParquetOutput(schema, options)
