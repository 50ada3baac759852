"""A table's partitions as folders, and the values that their names spell."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TypeAlias

from sparksql.catalog.records import Partition, Table
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Literal, Mode
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.types import STRING, StructField
from sparksql.settings import Settings
from sparksql.sources.partitions import NULL_VALUE, folder_name, unescaped
from sparksql.storage import configuration, files, paths

Values: TypeAlias = Mapping[str, str | None]  # as text, by partition column, in the table's order


def folder_of(values: Values) -> str:
    return "/".join(folder_name(column, text) for column, text in values.items())


def values_of(table: Table, folder: str) -> dict[str, str | None]:
    texts = [level.partition("=")[2] for level in folder.split("/")]
    return {column: None if text == NULL_VALUE else unescaped(text) for column, text in zip(table.partition_by, texts)}


def value_of(text: str | None, field: StructField, settings: Settings) -> Expression:
    return cast_to(Literal(text, STRING), field.dataType, CallSite(settings), Mode.ANSI)


def location_of(table: Table, partition: Partition, settings: Settings | None = None) -> str:
    """With `settings`, a partition in another store is then reached with the keys that its table would be."""
    place = partition.location or partition.folder
    if settings is not None:
        configuration.use_for(place, settings.texts, table.options)
    return place if paths.is_remote(place) else paths.resolve(os.path.join(table.location, place))


def placed(table: Table, folder: str, location: str) -> Partition:
    """A location inside the table's is kept relative, so that it moves with a table that is renamed."""
    place = "." if location == table.location else location.removeprefix(f"{table.location}/")
    return Partition(folder, None if place == folder else place)


def has_values(table: Table, folder: str, values: Values) -> bool:
    return not values or values.items() <= values_of(table, folder).items()


def folders_on_disk(table: Table) -> list[str]:
    """The innermost partition folders, which themselves stay unlisted."""
    folders = [""] if files.entry_at(table.location) else []
    for column in map(str.lower, table.partition_by):
        folders = [
            f"{folder}/{entry.name}" if folder else entry.name
            for folder in folders
            for entry in files.list_folder(os.path.join(table.location, folder).rstrip("/"))
            if entry.is_folder and (pair := entry.name.partition("="))[2] and unescaped(pair[0]).lower() == column
        ]
    return folders
