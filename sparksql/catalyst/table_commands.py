"""The statements about databases and lasting tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.types import DataType

MOST_BUCKETS = 100_000

Parts: TypeAlias = tuple[str, ...]
Texts: TypeAlias = Mapping[str, str]
PartitionSpec: TypeAlias = tuple[tuple[str, Expression | None], ...]  # None stands for a column without a value


class Buckets(NamedTuple):
    number: int
    columns: tuple[str, ...]
    sort_by: tuple[str, ...] = ()


class HiveFormat(NamedTuple):
    """STORED AS and ROW FORMAT. The delimiters of the latter become options, under Hive's names."""

    stored_as: str | None = None
    input_format: str | None = None
    output_format: str | None = None
    serde: str | None = None


class ColumnDefinition(NamedTuple):
    name: str
    data_type: DataType
    nullable: bool = True
    comment: str | None = None
    default: str | None = None  # as text


@dataclass(frozen=True)
class TableClauses:
    format: str | None = None
    options: Texts = field(default_factory=dict)
    location: str | None = None
    partition_by: tuple[str, ...] = ()
    buckets: Buckets | None = None
    cluster_by: tuple[str, ...] = ()
    hive: HiveFormat | None = None
    comment: str | None = None
    properties: Texts = field(default_factory=dict)


@dataclass(frozen=True)
class CreateDatabase(Command):
    name: Parts
    if_not_exists: bool = False
    location: str | None = None
    comment: str = ""
    properties: Texts = field(default_factory=dict)


@dataclass(frozen=True)
class AlterDatabase(Command):
    name: Parts
    location: str | None = None
    comment: str | None = None
    properties: Mapping[str, str | None] = field(default_factory=dict)  # None removes one


@dataclass(frozen=True)
class DropDatabase(Command):
    name: Parts
    if_exists: bool = False
    cascade: bool = False


@dataclass(frozen=True)
class CreateTable(Command):
    """Its columns are given, or come from `query`, from the table `like`, or from the files at its location."""

    name: Parts
    clauses: TableClauses
    columns: tuple[ColumnDefinition, ...] = ()
    query: LogicalPlan | None = None
    like: Parts | None = None
    if_exists: str = "error"  # or ignore, replace, or "replace only", for which it must exist


@dataclass(frozen=True)
class Insert(Command):
    name: Parts
    query: LogicalPlan
    overwrite: bool = False
    partition: PartitionSpec = ()
    columns: tuple[str, ...] | None = None
    by_name: bool = False
    if_not_exists: bool = False
    options: Texts = field(default_factory=dict)
    may_read_itself: bool = False  # though it overwrites the whole table


@dataclass(frozen=True)
class InsertDirectory(Command):
    clauses: TableClauses
    query: LogicalPlan


@dataclass(frozen=True)
class MultiInsert(Command):
    inserts: tuple[Insert | InsertDirectory, ...]


@dataclass(frozen=True)
class OnTable(Command):
    """A statement about a table or a view that exists."""

    name: Parts


@dataclass(frozen=True)
class LoadData(OnTable):
    path: str
    is_local: bool = False  # the files are then copied, and otherwise moved
    overwrite: bool = False
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class Truncate(OnTable):
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class Rename(OnTable):
    new_name: Parts
    is_view: bool = False


@dataclass(frozen=True)
class SetProperties(OnTable):
    properties: Mapping[str, str | None]  # None removes one; "comment" is the comment
    is_view: bool = False


@dataclass(frozen=True)
class AlterViewQuery(OnTable):
    query: LogicalPlan
    text: str


@dataclass(frozen=True)
class AlterViewMode(OnTable):
    mode: str


@dataclass(frozen=True)
class AddColumns(OnTable):
    columns: tuple[ColumnDefinition, ...]


class ColumnChange(NamedTuple):
    column: Parts
    data_type: DataType | None = None  # which can only be the one that it has
    notes: Mapping[str, str | None] = {}  # its new "comment" and "default"


@dataclass(frozen=True)
class AlterColumns(OnTable):
    changes: tuple[ColumnChange, ...]


@dataclass(frozen=True)
class SetLocation(OnTable):
    location: str
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class SetSerde(OnTable):
    serde: str | None
    options: Texts


@dataclass(frozen=True)
class SetClustering(OnTable):
    columns: tuple[str, ...]


@dataclass(frozen=True)
class AddPartitions(OnTable):
    partitions: tuple[tuple[PartitionSpec, str | None], ...]  # each with its location
    if_not_exists: bool = False


@dataclass(frozen=True)
class DropPartitions(OnTable):
    partitions: tuple[PartitionSpec, ...]
    if_exists: bool = False


@dataclass(frozen=True)
class RenamePartition(OnTable):
    old: PartitionSpec
    new: PartitionSpec


@dataclass(frozen=True)
class RepairTable(OnTable):
    adds: bool = True
    drops: bool = False


@dataclass(frozen=True)
class RefusedChange(OnTable):
    """One that Spark makes only to tables of formats such as Delta, and not to folders of files."""

    operation: str


@dataclass(frozen=True)
class RefreshTable(OnTable):
    pass


@dataclass(frozen=True)
class AnalyzeTable(OnTable):
    partition: PartitionSpec = ()
    no_scan: bool = False
    columns: tuple[str, ...] | None = ()  # None stands for all


@dataclass(frozen=True)
class AnalyzeTables(Command):
    database: Parts | None
    no_scan: bool = False


@dataclass(frozen=True)
class DescribeTable(OnTable):
    extended: bool = False
    partition: PartitionSpec = ()
    column: Parts | None = None
    as_json: bool = False


@dataclass(frozen=True)
class DescribeDatabase(Command):
    name: Parts
    extended: bool = False


@dataclass(frozen=True)
class ShowColumns(OnTable):
    pass


@dataclass(frozen=True)
class ShowPartitions(OnTable):
    partition: PartitionSpec = ()
    as_json: bool = False


@dataclass(frozen=True)
class ShowProperties(OnTable):
    key: str | None = None


@dataclass(frozen=True)
class ShowCreateTable(OnTable):
    as_serde: bool = False


@dataclass(frozen=True)
class ShowTables(Command):
    pattern: str | None = None
    views_only: bool = False
    database: Parts | None = None
    extended: bool = False
    partition: PartitionSpec = ()
    as_json: bool = False
