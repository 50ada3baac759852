"""The formats, by name. Each is imported on first use."""

from __future__ import annotations

import json
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sparksql.catalyst.types import StructType, without_collations
from sparksql.errors import error, unsupported
from sparksql.settings import Settings
from sparksql.sources.base import Source
from sparksql.sources.connector import Connector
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
    "hivetext": Format("hive.source:HiveTextSource", "hive.writer:HiveTextOutput"),
    "binaryfile": Format("binary_files:BinaryFileSource"),
    "csv": Format(
        "csv.source:CsvSource", "csv.writer:CsvOutput", ("com.databricks.spark.csv",), "csv.strings:CsvStrings"
    ),
    "json": Format("json.source:JsonSource", "json.writer:JsonOutput", (f"{_SPARK}.json",), "json.source:JsonStrings"),
    "orc": Format("orc.source:OrcSource", "orc.writer:OrcOutput", (f"{_SPARK}.hive.orc",)),
    "parquet": Format("parquet.source:ParquetSource", "parquet.writer:ParquetOutput", (f"{_SPARK}.parquet",)),
    "text": Format("text.source:TextSource", "text.writer:TextOutput"),
    "xml": Format(
        "xml.source:XmlSource", "xml.writer:XmlOutput", ("com.databricks.spark.xml",), "xml.source:XmlStrings"
    ),
}
DELTA, JDBC, KAFKA = "delta", "jdbc", "kafka"
_LACKING = {  # by a word in the format's name
    "cassandra": "Cassandra",
    "hbase": "HBase",
    "iceberg": "Iceberg",
    "hudi": "Hudi",
    "inputformat": "A Hadoop InputFormat",
    "libsvm": "LIBSVM",
    "mongo": "MongoDB",
    "bigquery": "BigQuery",
    "snowflake": "Snowflake",
    "redshift": "Redshift",
    "elasticsearch": "Elasticsearch",
    "excel": "Excel",
}


def is_delta(format: str) -> bool:
    return format.lower() == DELTA


def is_built_in(format: str) -> bool:
    wanted = format.lower()
    names = (name for known in FORMATS.values() for name in known.other_names)
    return wanted in (DELTA, JDBC, KAFKA, "noop", *FORMATS, *names)


def short_name(format: str) -> str:
    """The format's key in `FORMATS`, or DELTA or JDBC."""
    wanted = format.lower()
    for name, known in FORMATS.items():
        if wanted == name or wanted in known.other_names:
            return name
    if wanted in (DELTA, JDBC):
        return wanted
    lacking = next((f"{title} has no connector here. " for word, title in _LACKING.items() if word in wanted), "")
    raise error(
        "DATA_SOURCE_NOT_FOUND", format=format, lacking=lacking, known=", ".join(sorted([*FORMATS, DELTA, JDBC]))
    )


def connector_for(format: str, registered: Mapping[str, Connector]) -> Connector | None:
    if format.lower() == JDBC:
        from sparksql.sources.jdbc.connector import Jdbc

        return Jdbc()
    if format.lower() == KAFKA:
        from sparksql.sources.kafka.connector import Kafka

        return Kafka()
    return registered.get(format.lower())


def open_source(
    format: str,
    paths: Sequence[str],
    options: Mapping[str, object],
    schema: StructType | None,
    settings: Settings,
    registered: Mapping[str, Connector] = {},
) -> Source:
    """Each of `paths` is a file, a folder or a glob. Without a schema, the files give one."""
    if (connector := connector_for(format, registered)) is not None:
        places = {"path": paths[0]} if len(paths) == 1 else {"paths": json.dumps(list(paths))} if paths else {}
        return connector.source(Options({**options, **places}, settings), schema)
    if is_delta(format):
        from sparksql.sources.delta.source import open_delta

        return open_delta(paths, Options(options, settings), schema)
    source = pkgutil.resolve_name(f"{__package__}.{FORMATS[short_name(format)].source}")
    return source(paths, Options(options, settings), schema)


def strings_source(format: str) -> Callable[..., Source]:
    name = FORMATS[short_name(format)].strings
    if name is None:
        raise unsupported(f"reading {format} from an RDD or a DataFrame")
    return pkgutil.resolve_name(f"{__package__}.{name}")


def open_output(format: str, schema: StructType, options: Options) -> Output:
    name = getattr(FORMATS.get(short_name(format)), "output", None)
    if name is None:
        raise unsupported(f"writing files of the format {format}")
    stored = schema if short_name(format) == "parquet" else without_collations(schema)
    return pkgutil.resolve_name(f"{__package__}.{name}")(stored, options)
