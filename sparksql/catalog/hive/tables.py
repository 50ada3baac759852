"""Our records of tables and views, to and from the metastore's, as Spark writes and reads them."""

from __future__ import annotations

import copy
import getpass
import json
from collections.abc import Mapping
from typing import Any

from sparksql.catalog.hive import parameters as p
from sparksql.catalog.hive.connection import structs
from sparksql.catalog.hive.serdes import BUCKETED_FILES, CLASSES, classes_of, from_classes, hive_columns
from sparksql.catalog.names import CATALOG, Name
from sparksql.catalog.records import StoredView, Table
from sparksql.catalog.table_source import is_pattern
from sparksql.catalyst import types as t
from sparksql.catalyst.table_commands import Buckets
from sparksql.errors import unsupported
from sparksql.settings import language
from sparksql.storage import files, paths
from sparksql.version import SPARK_VERSION

VIEW, EXTERNAL, MANAGED = "VIRTUAL_VIEW", "EXTERNAL_TABLE", "MANAGED_TABLE"
PLACEHOLDER = "-__PLACEHOLDER__"

_PROVIDER, _PARTITION_PROVIDER = "spark.sql.sources.provider", "spark.sql.partitionProvider"
_PARTITION_COLUMNS = f"{p.SCHEMA}.numPartCols", f"{p.SCHEMA}.partCol"
_BUCKET_COLUMNS = f"{p.SCHEMA}.numBucketCols", f"{p.SCHEMA}.bucketCol"
_SORT_COLUMNS = f"{p.SCHEMA}.numSortCols", f"{p.SCHEMA}.sortCol"
_BUCKET_COUNT = f"{p.SCHEMA}.numBuckets"
_QUERY_COLUMNS = "view.query.out.numCols", "view.query.out.col"
_NAMESPACE = "view.catalogAndNamespace.numParts", "view.catalogAndNamespace.part"
_VIEW_MODE, _VIEW_SETTING = "view.schemaMode", "view.sqlConfig."
_CLUSTERING = "clusteringColumns"
# Neither Spark nor Hive takes a table with these for bucketed, and our files are not.
_OWN_BUCKETS, _ARRIVING, _COLUMN_FIGURES = "sparksql.buckets", "sparksql.arrivingFrom", "sparksql.columnStatistics"
_SPARK_FIGURES = {"bytes": "spark.sql.statistics.totalSize", "rows": "spark.sql.statistics.numRows"}
_HIVE_FIGURES = {"bytes": "totalSize", "rows": "numRows"}
_FIGURES = (
    "spark.sql.statistics.",
    _COLUMN_FIGURES,
    "COLUMN_STATS_ACCURATE",
    "numFiles",
    "rawDataSize",
    "totalSize",
    "numRows",
)
_RESERVED = ("spark.sql.", "sparksql.", "view.", "EXTERNAL", "transient_lastDdlTime", _CLUSTERING, *_FIGURES)


def _is_reserved(key: str) -> bool:
    return key in _RESERVED or key.startswith(tuple(prefix for prefix in _RESERVED if prefix.endswith(".")))


def is_data_source(stored: Any) -> bool:
    return stored.parameters.get(_PROVIDER, "hive").lower() != "hive"


def registers_partitions(stored: Any) -> bool:
    """If not, Spark finds them in the table's folder."""
    return not is_data_source(stored) or stored.parameters.get(_PARTITION_PROVIDER) == "catalog"


def decoded(stored: Any) -> Table | StoredView:
    given, name = stored.parameters, Name(stored.dbName, stored.tableName)
    properties = {key: text for key, text in given.items() if not _is_reserved(key)}
    common: dict[str, Any] = {"comment": properties.pop("comment", None), "created": stored.createTime}
    schema, partition_by = _schema(stored)
    if stored.tableType == VIEW:
        settings = {k.removeprefix(_VIEW_SETTING): text for k, text in given.items() if k.startswith(_VIEW_SETTING)}
        return StoredView(
            name,
            schema,
            stored.viewExpandedText,
            p.get_list(given, *_QUERY_COLUMNS) or tuple(schema.names),
            given.get(_VIEW_MODE, "COMPENSATION"),
            (p.get_list(given, *_NAMESPACE)[1:] or (name.database,))[0],
            settings | {language.SUBSTITUTE_VARIABLES.key: "false"},
            properties=properties,
            **common,
        )
    storage, serde = stored.sd, stored.sd.serdeInfo
    options, location, hive = _options(serde), storage.location, None
    if is_data_source(stored):
        location = next((text for key, text in serde.parameters.items() if key.lower() == "path"), location)
    else:
        hive = from_classes(storage.inputFormat, storage.outputFormat, serde.serializationLib)
        hive = hive if storage.inputFormat else hive._replace(input_format=given.get("storage_handler", "unknown"))
    if buckets := _real_buckets(stored):
        properties[BUCKETED_FILES] = "true"
    elif _OWN_BUCKETS in given:
        number, columns, sort_by = json.loads(given[_OWN_BUCKETS])
        buckets = Buckets(number, tuple(columns), tuple(sort_by))
    is_managed = stored.tableType == MANAGED and given.get("EXTERNAL", "").upper() != "TRUE"
    return Table(
        name,
        hive_columns(hive, schema, partition_by),
        given.get(_PROVIDER, "hive"),
        paths.resolve(location),
        is_managed,
        options,
        partition_by,
        buckets,
        tuple([".".join(parts) for parts in json.loads(given.get(_CLUSTERING, "[]"))]),
        hive,
        properties=properties,
        statistics=_statistics(given),
        arriving_from=given.get(_ARRIVING),
        **common,
    )


def _options(serde: Any) -> dict[str, str]:
    options = {key: text for key, text in (serde.parameters or {}).items() if key.lower() != "path"}
    if options.get("serialization.format") == options.get("field.delim", "1"):
        del options["serialization.format"]
    return options


def same_format(one: Any, other: Any) -> bool:
    """Of two storage descriptors."""
    first, second = ((each.inputFormat, each.serdeInfo.serializationLib) for each in (one, other))
    is_text = one.inputFormat == CLASSES["textfile"][0]
    return first == second and (not is_text or _options(one.serdeInfo) == _options(other.serdeInfo))


def _schema(stored: Any) -> tuple[t.StructType, tuple[str, ...]]:
    """With the partition columns last, and their names. Spark's copy has the case of names, unless Hive outdated it."""
    keys, schema = stored.partitionKeys or [], p.get_schema(stored.parameters)
    if schema is not None:
        names = [key.name for key in keys] or p.get_list(stored.parameters, *_PARTITION_COLUMNS)
        by_name = {field.name.lower(): field for field in schema}
        last = [by_name[name.lower()] for name in names if name.lower() in by_name]
        schema = t.StructType([field for field in schema if field not in last] + last)
        own, hives = (
            [(column.name.lower(), column.type.lower()) for column in columns]
            for columns in (p.to_columns(schema), [*stored.sd.cols, *keys])
        )
        if is_data_source(stored) or stored.tableType == VIEW or own == hives:
            return schema, tuple([field.name for field in last])
    return p.from_columns([*stored.sd.cols, *keys]), tuple([key.name for key in keys])


def _real_buckets(stored: Any) -> Buckets | None:
    given, storage = stored.parameters, stored.sd
    if _BUCKET_COUNT in given:
        return Buckets(
            int(given[_BUCKET_COUNT]), p.get_list(given, *_BUCKET_COLUMNS), p.get_list(given, *_SORT_COLUMNS)
        )
    if storage.numBuckets > 0 and storage.bucketCols:
        return Buckets(storage.numBuckets, tuple(storage.bucketCols), tuple([order.col for order in storage.sortCols]))
    return None


def _statistics(given: Mapping[str, str]) -> dict[str, Any]:
    keys = _SPARK_FIGURES if _SPARK_FIGURES["bytes"] in given else _HIVE_FIGURES
    figures: dict[str, Any] = {unit: int(given[key]) for unit, key in keys.items() if given.get(key, "").isdigit()}
    columns = p.get_long(given, _COLUMN_FIGURES)
    return figures | ({"columns": json.loads(columns)} if columns else {})


def encoded(record: Table | StoredView, old: Any = None) -> Any:
    """`old` is what the metastore holds of the same table. What only Hive and Spark use is kept from it."""
    for key in record.properties:
        if _is_reserved(key) and key != BUCKETED_FILES:
            raise unsupported(f"the property {key}, which a Hive Metastore keeps for itself")
    stored = copy.deepcopy(old) if old else _blank()
    stored.dbName, stored.tableName = record.name
    given = {key: text for key, text in record.properties.items() if key != BUCKETED_FILES}
    given["spark.sql.create.version"] = stored.parameters.get("spark.sql.create.version", SPARK_VERSION)
    given |= p.put_schema(record.schema) | ({} if record.comment is None else {"comment": record.comment})
    stored.parameters = given | (
        _fill_view(stored, record) if isinstance(record, StoredView) else _fill_table(stored, record)
    )
    return stored


def _blank() -> Any:
    """With the columns and format by which Spark tells Hive that it cannot read a table."""
    reader, writer, serde = CLASSES["sequencefile"]
    columns = [structs.FieldSchema("col", "array<string>")]
    storage = structs.StorageDescriptor(
        columns, None, reader, writer, False, -1, structs.SerDeInfo(None, serde, {}), [], [], {}
    )
    return structs.Table(
        owner=getpass.getuser(),
        createTime=0,
        lastAccessTime=0,
        retention=0,
        sd=storage,
        partitionKeys=[],
        parameters={},
    )


def _fill_view(stored: Any, view: StoredView) -> dict[str, str]:
    stored.tableType, stored.viewOriginalText, stored.viewExpandedText = VIEW, view.text, view.text
    stored.sd.cols = p.to_columns(view.schema) if all(map(p.hive_knows, view.schema)) else _blank().sd.cols
    given = {_VIEW_SETTING + key: text for key, text in view.settings.items()} | {_VIEW_MODE: view.mode}
    given |= p.put_list(*_NAMESPACE, (CATALOG, view.database))
    return given | p.put_list(*_QUERY_COLUMNS, () if view.mode == "EVOLUTION" else view.query_columns)


def _fill_table(stored: Any, table: Table) -> dict[str, str]:
    before, storage, is_new = stored.parameters, stored.sd, stored.tableType is None
    given = p.put_list(*_PARTITION_COLUMNS, table.partition_by)
    stored.tableType = MANAGED if table.is_managed else EXTERNAL
    stored.partitionKeys = p.to_columns(table.partition_fields) if is_new else stored.partitionKeys
    storage.location = paths.with_scheme(table.location)
    storage.serdeInfo.parameters = {"serialization.format": table.options.get("field.delim", "1"), **table.options}
    if table.hive is not None:
        for field in table.schema:
            if not p.hive_knows(field):
                raise unsupported(
                    f"`{field.name}` {field.dataType.sql} in a metastore's Hive table; create it with USING"
                )
        _set_format(storage, table, classes_of(table.hive))
    else:
        given[_PROVIDER] = table.format
        if table.partition_by and (is_new or registers_partitions(stored)):
            given[_PARTITION_PROVIDER] = "catalog"
        storage.serdeInfo.parameters = {k: v for k, v in storage.serdeInfo.parameters.items() if k.lower() != "path"}
        storage.serdeInfo.parameters["path"] = storage.location
        format, is_folder = table.format.lower(), table.is_managed or _may_be_folder(table.location)
        may_change = is_new or storage.inputFormat != CLASSES["sequencefile"][0]
        if format in ("parquet", "orc") and is_folder and may_change and all(map(p.hive_knows, table.schema)):
            _set_format(storage, table, CLASSES[format])
        if not is_folder:  # the server makes a folder at the location that it is told
            storage.location = None
    if BUCKETED_FILES in table.properties or (not is_new and _real_buckets(stored)):
        bucket_keys = (_BUCKET_COUNT, *_BUCKET_COLUMNS, *_SORT_COLUMNS)
        given |= {key: text for key, text in before.items() if key.startswith(bucket_keys)}
    elif table.buckets:
        given[_OWN_BUCKETS] = json.dumps(table.buckets)
    notes = {
        "EXTERNAL": None if table.is_managed else "TRUE",
        _CLUSTERING: json.dumps([[column] for column in table.cluster_by]) if table.cluster_by else None,
        _ARRIVING: table.arriving_from,
    }
    return given | {key: text for key, text in notes.items() if text} | _figures(table, before)


def _may_be_folder(location: str) -> bool:
    entry = files.entry_at(location)
    return not is_pattern(location) if entry is None else entry.is_folder


def _set_format(storage: Any, table: Table, classes: tuple[str, str, str]) -> None:
    storage.cols = p.to_columns(table.data_fields)
    storage.inputFormat, storage.outputFormat, storage.serdeInfo.serializationLib = classes


def _figures(table: Table, before: Mapping[str, str]) -> dict[str, str]:
    if table.statistics and table.statistics == _statistics(before):
        return {key: text for key, text in before.items() if key.startswith(_FIGURES) and _is_reserved(key)}
    figures = {key: str(table.statistics[unit]) for unit, key in _SPARK_FIGURES.items() if unit in table.statistics}
    columns = table.statistics.get("columns")
    return figures | (p.put_long(_COLUMN_FIGURES, json.dumps(columns)) if columns else {})
