"""What a metastore holds. Records are values: a change makes a new one."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from sparksql.catalog.names import Name
from sparksql.catalyst.table_commands import Buckets, HiveFormat
from sparksql.catalyst.types import StructField, StructType

# Keys in the metadata of a table's columns, as Spark has them.
COMMENT = "comment"
DEFAULT_TEXT = "CURRENT_DEFAULT"

Texts: TypeAlias = Mapping[str, str]


@dataclass(frozen=True)
class Database:
    name: str
    location: str
    comment: str = ""
    properties: Texts = field(default_factory=dict)
    owner: str = ""


@dataclass(frozen=True)
class Table:
    name: Name
    schema: StructType  # with the partition columns last, unless it is a Delta table's
    format: str  # as it was written after USING, or "hive"
    location: str
    is_managed: bool
    options: Texts = field(default_factory=dict)  # or the SERDEPROPERTIES of a Hive table
    partition_by: tuple[str, ...] = ()
    buckets: Buckets | None = None
    cluster_by: tuple[str, ...] = ()
    hive: HiveFormat | None = None
    comment: str | None = None
    properties: Texts = field(default_factory=dict)
    statistics: Mapping[str, Any] = field(default_factory=dict)  # "bytes", "rows", and "columns" by name
    created: float = field(default_factory=time.time)
    arriving_from: str | None = None  # a folder that has yet to take the place of `location`

    @property
    def data_fields(self) -> list[StructField]:
        return [field for field in self.schema if field.name not in self.partition_by]

    @property
    def partition_fields(self) -> list[StructField]:
        return [self.schema[name] for name in self.partition_by]


class Partition(NamedTuple):
    folder: str  # such as `year=2024/city=Oslo`, which spells its values
    location: str | None = None  # if it lies elsewhere than in that folder; it may be relative to its table's


@dataclass(frozen=True)
class StoredView:
    name: Name
    schema: StructType
    text: str
    query_columns: tuple[str, ...]  # the names that its query first gave
    mode: str  # BINDING, COMPENSATION, TYPE EVOLUTION or EVOLUTION
    database: str  # of the names in `text` that have none
    settings: Texts = field(default_factory=dict)
    reads: tuple[Name, ...] = ()
    comment: str | None = None
    properties: Texts = field(default_factory=dict)
    created: float = field(default_factory=time.time)


@dataclass(frozen=True)
class StoredFunction:
    name: Name
    text: str  # a CREATE FUNCTION statement
    returns: StructType  # a table function's columns, or the one value of another
    database: str
    settings: Texts = field(default_factory=dict)
    created: float = field(default_factory=time.time)
