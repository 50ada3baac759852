"""Statements other than queries. The session carries them out; the plans inside them are unresolved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.routines import RoutineDefinition
from sparksql.catalyst.types import DataType, StructType


class Command:
    """A statement that runs at once."""


@dataclass(frozen=True)
class Explain(Command):
    statement: LogicalPlan | Command
    mode: str  # simple, extended, formatted, cost, codegen, rdd or analyze


@dataclass(frozen=True)
class ViewNotes:
    """What a lasting view keeps besides its columns."""

    text: str = ""  # of its query
    column_comments: tuple[str | None, ...] = ()
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    mode: str | None = None  # of WITH SCHEMA


@dataclass(frozen=True)
class CreateView(Command):
    name: tuple[str, ...]
    query: LogicalPlan
    column_names: tuple[str, ...] | None = None
    temporary: bool = False
    is_global: bool = False
    replace: bool = False
    if_not_exists: bool = False
    notes: ViewNotes = field(default=ViewNotes(), compare=False)


@dataclass(frozen=True)
class CreateViewUsing(Command):
    """`CREATE TEMPORARY VIEW name USING format OPTIONS (...)`."""

    name: tuple[str, ...]
    format: str
    options: tuple[tuple[str, str], ...]
    replace: bool = False
    schema: StructType | None = None
    is_global: bool = False


@dataclass(frozen=True)
class DropTable(Command):
    """`DROP TABLE`, which drops a view too, or `DROP VIEW`."""

    name: tuple[str, ...]
    if_exists: bool = False
    is_view: bool = False


@dataclass(frozen=True)
class CacheTable(Command):
    name: tuple[str, ...]
    query: LogicalPlan | None = None
    lazy: bool = False


@dataclass(frozen=True)
class UncacheTable(Command):
    name: tuple[str, ...]
    if_exists: bool = False


@dataclass(frozen=True)
class ClearCache(Command):
    pass


@dataclass(frozen=True)
class SetSetting(Command):
    """`SET`, `SET key`, `SET key = value` or `SET TIME ZONE`."""

    key: str | None = None
    value: str | None = None


@dataclass(frozen=True)
class ResetSetting(Command):
    key: str | None = None


@dataclass(frozen=True)
class UseDatabase(Command):
    name: tuple[str, ...]


@dataclass(frozen=True)
class SetCatalog(Command):
    name: str


@dataclass(frozen=True)
class ListSettings(Command):
    """`SET -v`."""


@dataclass(frozen=True)
class RefreshPath(Command):
    path: str


@dataclass(frozen=True)
class RefreshFunction(Command):
    name: tuple[str, ...]


@dataclass(frozen=True)
class ShowCatalogs(Command):
    pattern: str | None = None


@dataclass(frozen=True)
class ShowCurrentDatabase(Command):
    pass


@dataclass(frozen=True)
class ShowDatabases(Command):
    pattern: str | None = None
    inside: tuple[str, ...] | None = None


@dataclass(frozen=True)
class ShowFunctions(Command):
    pattern: str | None = None
    scope: str = "ALL"  # or USER or SYSTEM
    database: tuple[str, ...] | None = None


@dataclass(frozen=True)
class DescribeQuery(Command):
    query: LogicalPlan


@dataclass(frozen=True)
class DescribeFunction(Command):
    name: str
    extended: bool = False


@dataclass(frozen=True)
class DeclareVariables(Command):
    names: tuple[tuple[str, ...], ...]
    data_type: DataType | None
    default: Expression | None
    replace: bool = False


@dataclass(frozen=True)
class SetVariables(Command):
    """`SET VAR`, from the row of a query or from one value each. None stands for the variable's default."""

    names: tuple[tuple[str, ...], ...]
    values: LogicalPlan | tuple[Expression | None, ...]


@dataclass(frozen=True)
class DropVariable(Command):
    name: tuple[str, ...]
    if_exists: bool = False


@dataclass(frozen=True)
class CreateFunction(Command):
    name: tuple[str, ...]
    definition: RoutineDefinition
    text: str  # a plain statement that defines the same
    temporary: bool = False
    replace: bool = False
    if_not_exists: bool = False


@dataclass(frozen=True)
class CreatePythonFunction(Command):
    name: tuple[str, ...]
    target: str  # such as `module.callable`
    temporary: bool = False
    replace: bool = False
    if_not_exists: bool = False


@dataclass(frozen=True)
class DropFunction(Command):
    name: tuple[str, ...]
    temporary: bool = False
    if_exists: bool = False
