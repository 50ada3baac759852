"""The DEFAULT COLLATION of databases, tables and views, and where a table may have collated strings."""

from __future__ import annotations

from collections.abc import Mapping

from sparksql.catalog.records import Table
from sparksql.catalyst import types as t
from sparksql.catalyst.collations.tags import DEFAULT_KEY, DEFAULT_PROPERTY
from sparksql.errors import error
from sparksql.settings import Settings


def inherited(own: Mapping[str, str], of_database: Mapping[str, str]) -> Mapping[str, str]:
    """The properties of a new table or view, which has its database's collation unless it names one."""
    if DEFAULT_PROPERTY in own or DEFAULT_PROPERTY not in of_database:
        return own
    return {**own, DEFAULT_PROPERTY: of_database[DEFAULT_PROPERTY]}


def default_in(properties: Mapping[str, str]) -> t.StringType:
    return t.StringType(properties.get(DEFAULT_PROPERTY))


def query_settings(settings: Settings, properties: Mapping[str, str]) -> Settings:
    """For the query of a table or view with these properties."""
    default = default_in(properties)
    return settings.updated({DEFAULT_KEY: default.collation}) if default.is_collated else settings


def other_properties(properties: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in properties.items() if key != DEFAULT_PROPERTY}


def check_collations(table: Table) -> None:
    """Folders and buckets are chosen by a value's bytes."""
    for field in table.schema:
        if not field.dataType.is_collated:
            continue
        if field.name in table.partition_by:
            raise error("INVALID_PARTITION_COLUMN_DATA_TYPE", column=field.name, type=field.dataType.sql)
        if table.buckets and field.name in table.buckets.columns:
            raise error("INVALID_BUCKET_COLUMN_DATA_TYPE", column=field.name, type=field.dataType.sql)
        for part in t.parts_of(field.dataType):
            if part == t.INDETERMINATE:
                raise error("INDETERMINATE_COLLATION_IN_SCHEMA", column=field.name)
            if isinstance(part, t.MapType) and part.keyType.is_collated:
                raise error("UNSUPPORTED_FEATURE.COLLATIONS_IN_MAP_KEYS", column=field.name)
