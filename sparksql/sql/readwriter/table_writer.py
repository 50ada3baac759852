"""Writes of a DataFrame to a table: what `saveAsTable` does, and `df.writeTo`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from sparksql.catalog.names import lasting_name
from sparksql.catalog.records import Table
from sparksql.catalog.table_source import check_not_read
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.expressions import TRUE, Expression
from sparksql.catalyst.parser import parse_name
from sparksql.catalyst.plans import Filter
from sparksql.catalyst.unresolved import (
    FrameColumn,
    SetOperation,
    UnresolvedAttribute,
    UnresolvedFunction,
    UnresolvedRelation,
)
from sparksql.errors import error
from sparksql.sources.formats import is_built_in, is_delta, short_name
from sparksql.sql.arguments import expect, option_text
from sparksql.sql.column import Column, named
from sparksql.sql.commands import run_command

if TYPE_CHECKING:
    from sparksql.sql.dataframe.base import Frame

_IF_EXISTS = {"error": "error", "append": "error", "ignore": "ignore", "overwrite": "replace"}


def table_parts(name: str) -> tuple[str, ...]:
    expect("name", name, str)
    return parse_name(name)


def save_as_table(frame: Frame, parts: tuple[str, ...], clauses: tc.TableClauses, mode: str) -> None:
    session = frame._session
    name = lasting_name(parts, session._views.database)
    table = session._views.get(name)
    is_logged = isinstance(table, Table) and is_delta(table.format) and is_delta(clauses.format or table.format)
    if isinstance(table, Table) and is_logged and mode in ("append", "overwrite"):
        from sparksql.sql.readwriter.saving import save_rows

        warehouse = session._views.warehouse
        base = warehouse.database(name.database).location
        if clauses.location is None or warehouse.given_location(clauses.location, base) == table.location:
            location, options = warehouse.folder_of(table, session._settings), {**table.options, **clauses.options}
            return save_rows(frame, table.format, location, mode, clauses.partition_by, options)
    if mode == "overwrite":
        check_not_read(name, frame._plan)
    if mode != "append" or table is None:
        run_command(session, tc.CreateTable(name.parts, clauses, query=frame._leaf, if_exists=_IF_EXISTS[mode]))
        return
    if isinstance(table, Table):
        _check_agrees(frame, table, clauses)
    run_command(session, tc.Insert(name.parts, frame._leaf, by_name=True, options=clauses.options))


def _short_name(format: str) -> str:
    return short_name(format) if is_built_in(format) else format


def _check_agrees(frame: Frame, table: Table, clauses: tc.TableClauses) -> None:
    """What the writer leaves unsaid is taken from the table."""
    warehouse = frame._session._views.warehouse
    if len(frame.columns) != len(table.schema):
        problem = "TOO_MANY_DATA_COLUMNS" if len(frame.columns) > len(table.schema) else "NOT_ENOUGH_DATA_COLUMNS"
        raise error(
            f"INSERT_COLUMN_ARITY_MISMATCH.{problem}",
            name=table.name,
            expected=len(table.schema),
            actual=len(frame.columns),
        )
    format = clauses.format if table.hive is None else None
    location = clauses.location and warehouse.given_location(
        clauses.location, warehouse.database(table.name.database).location
    )
    for what, given, own in (
        ("format", format and _short_name(format), format and _short_name(table.format)),
        ("location", location, table.location),
        ("partitioning", clauses.partition_by, table.partition_by),
        ("bucketing", clauses.buckets, table.buckets),
    ):
        if given and given != own and (what == "location" or str(given).lower() != str(own).lower()):
            raise error("TABLE_LAYOUT_MISMATCH", name=table.name, what=what, given=given, own=own)


class DataFrameWriterV2:
    """`df.writeTo(table)`. Columns are matched by name."""

    def __init__(self, df: Frame, table: str) -> None:
        self._frame, self._name, self._clauses = df, table_parts(table), tc.TableClauses()

    def _with(self, **clauses: Any) -> Self:
        self._clauses = replace(self._clauses, **clauses)
        return self

    def using(self, provider: str) -> Self:
        return self._with(format=provider)

    def option(self, key: str, value: Any) -> Self:
        if key.lower() == "path":
            return self._with(location=option_text(value))
        return self._with(options={**self._clauses.options, key: option_text(value)})

    def options(self, **options: Any) -> Self:
        for key, value in options.items():
            self.option(key, value)
        return self

    def tableProperty(self, property: str, value: str) -> Self:
        if property in ("location", "comment"):
            return self._with(**{property: value})
        return self._with(properties={**self._clauses.properties, property: value})

    def partitionedBy(self, col: Column | str, *cols: Column | str) -> Self:
        return self._with(partition_by=tuple(map(_partition_column, (col, *cols))))

    def clusterBy(self, col: str, *cols: str) -> Self:
        return self._with(cluster_by=(col, *cols))

    def _create(self, if_exists: str) -> None:
        command = tc.CreateTable(self._name, self._clauses, query=self._frame._leaf, if_exists=if_exists)
        run_command(self._frame._session, command)

    def create(self) -> None:
        self._create("error")

    def replace(self) -> None:
        self._create("replace only")

    def createOrReplace(self) -> None:
        self._create("replace")

    def _insert(self, rows: Frame, overwrite_mode: str | None) -> None:
        options: Mapping[str, str] = self._clauses.options
        if overwrite_mode:
            options = {**options, "partitionOverwriteMode": overwrite_mode}
        run_command(
            rows._session,
            tc.Insert(
                self._name, rows._leaf, bool(overwrite_mode), by_name=True, options=options, may_read_itself=True
            ),
        )

    def append(self) -> None:
        self._insert(self._frame, None)

    def overwritePartitions(self) -> None:
        """Replaces the partitions for which the DataFrame has rows."""
        self._insert(self._frame, "dynamic")

    def overwrite(self, condition: Column | str) -> None:
        """Replaces the rows for which the condition is true. The others are written again."""
        from sparksql.sql.commands.base import Context
        from sparksql.sql.commands.inserts import rows_to_insert

        context = Context(self._frame._session, {})
        new = rows_to_insert(context, tc.Insert(self._name, self._frame._leaf, by_name=True))
        test = expression_of(condition).rewrite(up=_by_name)
        kept = Filter(
            UnresolvedFunction("not", (UnresolvedFunction("<=>", (test, TRUE)),)), UnresolvedRelation(self._name)
        )
        self._insert(self._frame._derive(SetOperation("union", (kept, context.frame(new)._leaf), True)), "static")


def expression_of(column: Column | str) -> Expression:
    expect("column", column, Column, str)
    return named(column) if isinstance(column, str) else column._expression


def _by_name(node: Expression) -> Expression:
    return UnresolvedAttribute((node.name,)) if isinstance(node, FrameColumn) else node


def _partition_column(column: Column | str) -> str:
    if isinstance(value := _by_name(expression_of(column)), UnresolvedAttribute):
        return ".".join(value.parts)
    raise error("UNSUPPORTED_PARTITION_TRANSFORM", transform=getattr(value, "name", "an expression"))
