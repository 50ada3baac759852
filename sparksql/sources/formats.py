"""The formats, by name. Each is imported on first use."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sparksql.catalyst.types import StructType
from sparksql.errors import error, unsupported
from sparksql.settings import Settings
from sparksql.sources.base import Source
from sparksql.sources.options import Options
from sparksql.sources.output import Output


class Format(NamedTuple):
    """Its classes, each as `module:Class` within this package."""

    source: str  # made from the paths, the options and the schema or None
    output: str | None = None  # made from the schema and the options
    other_names: tuple[str, ...] = ()
    strings: str | None = None  # a `StringsSource`


_SPARK = "org.apache.spark.sql"
FORMATS = {
    "avro": Format(
        "avro.source:AvroSource", "avro.writer:AvroOutput", (f"{_SPARK}.avro", f"{_SPARK}.avro.avrofileformat")
    ),
    "binaryfile": Format("binary_files:BinaryFileSource"),
    "csv": Format("csv.source:CsvSource", "csv.writer:CsvOutput", ("com.databricks.spark.csv",), "csv.strings:CsvStrings"),
    "json": Format("json.source:JsonSource", "json.writer:JsonOutput", (f"{_SPARK}.json",), "json.source:JsonStrings"),
    "orc": Format("orc.source:OrcSource", "orc.writer:OrcOutput", (f"{_SPARK}.hive.orc",)),
    "parquet": Format("parquet.source:ParquetSource", "parquet.writer:ParquetOutput", (f"{_SPARK}.parquet",)),
    "text": Format("text.source:TextSource", "text.writer:TextOutput"),
    "xml": Format("xml.source:XmlSource", "xml.writer:XmlOutput", ("com.databricks.spark.xml",), "xml.source:XmlStrings"),
}


def short_name(format: str) -> str:
    """The format's key in `FORMATS`."""
    wanted = format.lower()
    for name, known in FORMATS.items():
        if wanted == name or wanted in known.other_names:
            return name
    raise error("DATA_SOURCE_NOT_FOUND", format=format, known=", ".join(FORMATS))


def open_source(
    format: str, paths: Sequence[str], options: Mapping[str, object], schema: StructType | None, settings: Settings
) -> Source:
    """Each of `paths` is a file, a folder or a glob. Without a schema, the files give one."""
    source = pkgutil.resolve_name(f"{__package__}.{FORMATS[short_name(format)].source}")
    return source(paths, Options(options, settings), schema)


def strings_source(format: str) -> Callable[..., Source]:
    name = FORMATS[short_name(format)].strings
    if name is None:
        raise unsupported(f"reading {format} from an RDD or a DataFrame")
    return pkgutil.resolve_name(f"{__package__}.{name}")


def open_output(format: str, schema: StructType, options: Options) -> Output:
    name = FORMATS[short_name(format)].output
    if name is None:
        raise unsupported(f"writing files of the format {format}")
    return pkgutil.resolve_name(f"{__package__}.{name}")(schema, options)
