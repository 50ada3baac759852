"""Statements other than queries. The session carries them out; the plans inside them are unresolved."""

from __future__ import annotations

from dataclasses import dataclass

from sparksql.catalyst.plans import LogicalPlan


class Command:
    """A statement that runs at once."""


@dataclass(frozen=True)
class Explain(Command):
    statement: LogicalPlan | Command
    mode: str  # simple, extended, formatted, cost, codegen, rdd or analyze


@dataclass(frozen=True)
class CreateView(Command):
    name: tuple[str, ...]
    query: LogicalPlan
    column_names: tuple[str, ...] | None = None
    temporary: bool = False
    is_global: bool = False
    replace: bool = False
    if_not_exists: bool = False


@dataclass(frozen=True)
class CreateViewUsing(Command):
    """`CREATE TEMPORARY VIEW name USING format OPTIONS (...)`."""

    name: tuple[str, ...]
    format: str
    options: tuple[tuple[str, str], ...]
    replace: bool = False


@dataclass(frozen=True)
class DropView(Command):
    """`DROP VIEW`, or `DROP TABLE`, which drops a temporary view too."""

    name: tuple[str, ...]
    if_exists: bool = False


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
class ShowTables(Command):
    pattern: str | None = None
    views_only: bool = False


@dataclass(frozen=True)
class ShowFunctions(Command):
    pattern: str | None = None


@dataclass(frozen=True)
class DescribeQuery(Command):
    """`DESCRIBE name` or `DESCRIBE QUERY ...`."""

    query: LogicalPlan


@dataclass(frozen=True)
class DescribeFunction(Command):
    name: str
    extended: bool = False
