"""Which of our formats reads the files that Hive's classes describe."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sparksql.catalyst import types as t
from sparksql.catalyst.table_commands import HiveFormat, TableClauses
from sparksql.errors import unsupported

TEXT_FORMAT = "hivetext"
# A metastore's tables get this property if their files are really split into buckets.
BUCKETED_FILES = "sparksql.bucketedFiles"

_IO, _SERDES, _MAPRED = "org.apache.hadoop.hive.ql.io", "org.apache.hadoop.hive.serde2", "org.apache.hadoop.mapred"
_TEXT = f"{_MAPRED}.TextInputFormat", f"{_IO}.HiveIgnoreKeyTextOutputFormat"
_DELIMITED, _JSON = f"{_SERDES}.lazy.LazySimpleSerDe", "org.apache.hive.hcatalog.data.JsonSerDe"
# The input format, the output format and the SerDe that each word after STORED AS stands for.
CLASSES = {
    "textfile": (*_TEXT, _DELIMITED),
    "jsonfile": (*_TEXT, _JSON),
    "parquet": (
        f"{_IO}.parquet.MapredParquetInputFormat",
        f"{_IO}.parquet.MapredParquetOutputFormat",
        f"{_IO}.parquet.serde.ParquetHiveSerDe",
    ),
    "orc": (f"{_IO}.orc.OrcInputFormat", f"{_IO}.orc.OrcOutputFormat", f"{_IO}.orc.OrcSerde"),
    "avro": (
        f"{_IO}.avro.AvroContainerInputFormat",
        f"{_IO}.avro.AvroContainerOutputFormat",
        f"{_SERDES}.avro.AvroSerDe",
    ),
    "sequencefile": (f"{_MAPRED}.SequenceFileInputFormat", f"{_IO}.HiveSequenceFileOutputFormat", _DELIMITED),
    "rcfile": (f"{_IO}.RCFileInputFormat", f"{_IO}.RCFileOutputFormat", f"{_SERDES}.columnar.LazyBinaryColumnarSerDe"),
}
_TEXT_SERDES = {
    _DELIMITED: "delimited",
    f"{_SERDES}.OpenCSVSerde": "csv",
    f"{_SERDES}.RegexSerDe": "regex",
    "org.apache.hadoop.hive.contrib.serde2.RegexSerDe": "regex",
    _JSON: "json",
    f"{_SERDES}.JsonSerDe": "json",
    "org.openx.data.jsonserde.JsonSerDe": "json",
}
_BINARY_OPTIONS = ("parquet.compression", "orc.compress")
_DELIMITER_OPTIONS = {
    "fielddelim": "field.delim",
    "escapedelim": "escape.delim",
    "collectiondelim": "colelction.delim",
    "mapkeydelim": "mapkey.delim",
    "linedelim": "line.delim",
}


def classes_of(hive: HiveFormat) -> tuple[str, str, str]:
    word = {"parquetfile": "parquet", "orcfile": "orc"}.get(hive.stored_as or "", hive.stored_as or "textfile")
    if word not in CLASSES:
        raise unsupported(f"Hive's format {word.upper()}")
    reader, writer, serde = CLASSES[word]
    return hive.input_format or reader, hive.output_format or writer, hive.serde or serde


def from_classes(reader: str, writer: str, serde: str) -> HiveFormat:
    """The shortest clauses that say the same."""
    for word, classes in CLASSES.items():
        if classes[:2] == (reader, writer):
            return HiveFormat(word, serde=None if serde == classes[2] else serde)
    return HiveFormat(None, reader, writer, serde)


def hive_file_format(
    hive: HiveFormat, options: Mapping[str, str], properties: Mapping[str, str]
) -> tuple[str, Mapping[str, str]]:
    """As in Hive, a text SerDe sees the table's properties beside its own."""
    reader, _, serde = classes_of(hive)
    if properties.get("transactional", "").lower() == "true":
        raise unsupported("Hive's transactional tables")
    if reader == _TEXT[0] and serde in _TEXT_SERDES:
        return TEXT_FORMAT, {**options, **properties, "serde": _TEXT_SERDES[serde]}
    for format in ("parquet", "orc", "avro"):
        if (reader, serde) == CLASSES[format][::2]:
            return format, {**options, **{key: properties[key] for key in _BINARY_OPTIONS if key in properties}}
    kind = serde if reader == _TEXT[0] else hive.input_format or str(hive.stored_as).upper()
    raise unsupported(f"Hive's format {kind}")


def hive_columns(hive: HiveFormat | None, schema: t.StructType, partition_by: tuple[str, ...]) -> t.StructType:
    """OpenCSV gives only strings, whatever was declared."""
    if hive is None or _TEXT_SERDES.get(hive.serde or "") != "csv":
        return schema
    return t.StructType(
        [f if f.name in partition_by else t.StructField(f.name, t.STRING, True, f.metadata) for f in schema]
    )


def with_hive_options(clauses: TableClauses) -> TableClauses:
    """USING hive takes as options what STORED AS and ROW FORMAT say."""
    if clauses.hive is not None or (clauses.format or "").lower() != "hive":
        return clauses
    given, names = (
        {k.lower(): v for k, v in clauses.options.items()},
        ("fileformat", "inputformat", "outputformat", "serde"),
    )
    stored_as, *classes = map(given.get, names)
    options = {_DELIMITER_OPTIONS.get(k.lower(), k): v for k, v in clauses.options.items() if k.lower() not in names}
    return replace(clauses, format="hive", hive=HiveFormat(stored_as and stored_as.lower(), *classes), options=options)
