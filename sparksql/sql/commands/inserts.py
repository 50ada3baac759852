"""INSERT: matches a query's columns with a table's, and writes its rows."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sparksql.catalog.assignment import assigned, matched_by_name
from sparksql.catalog.hive.defaults import options_that_keep_nulls
from sparksql.catalog.hive.serdes import BUCKETED_FILES, with_hive_options
from sparksql.catalog.names import check_distinct
from sparksql.catalog.partitions import Values, folder_of, has_values, location_of, value_of
from sparksql.catalog.records import Partition, Table
from sparksql.catalog.table_source import check_not_read, file_format, is_pattern, query_schema
from sparksql.catalog.warehouse import changing_files
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.scope import unknown_column
from sparksql.catalyst.expressions import Attribute, Expression, alias, unalias
from sparksql.catalyst.plans import LogicalPlan, Project, Sort, SubqueryAlias
from sparksql.errors import AnalysisException, error, unsupported
from sparksql.settings import files as file_settings
from sparksql.sources.options import Options
from sparksql.sql.commands.base import Context, runs
from sparksql.sql.commands.columns import default_of
from sparksql.sql.commands.partitions import partition_values
from sparksql.storage import files

OVERWRITE_MODE = "partitionoverwritemode"


@runs
def insert(context: Context, command: tc.Insert) -> None:
    _prepared(context, command)()


@runs
def multi_insert(context: Context, command: tc.MultiInsert) -> None:
    """All are analyzed before any is written."""
    for write in [_prepared(context, each) for each in command.inserts]:
        write()


@runs
def insert_directory(context: Context, command: tc.InsertDirectory) -> None:
    _prepared(context, command)()


def _prepared(context: Context, command: tc.Insert | tc.InsertDirectory) -> Callable[[], None]:
    if isinstance(command, tc.InsertDirectory):
        clauses = with_hive_options(command.clauses)
        assert clauses.format is not None and clauses.location is not None
        format, options = file_format(clauses.format, clauses.hive, clauses.options, {})
        context.warehouse.check_replaceable(context.warehouse.given_location(clauses.location))
        writer = context.frame(context.analyze(command.query)).write.options(**options)
        return lambda: writer.save(clauses.location, format, "overwrite")
    table = context.table(command.name)
    static = _static_values(context, table, command.partition)
    if context.is_connected(table.format):
        from sparksql.sql.commands.connected import insert_connected

        may_grow = command.by_name and Options(command.options, context.settings).text("mergeSchema") == "true"
        given = context.analyze(command.query) if may_grow else rows_to_insert(context, command)
        return lambda: insert_connected(context, table, command, given, static)
    if command.options.get("replaceWhere") is not None:
        raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="INSERT with REPLACE")
    rows = rows_to_insert(context, command)
    return lambda: _write(context, table, command, rows, static)


def _static_values(context: Context, table: Table, spec: tc.PartitionSpec) -> Values:
    given = partition_values(context, table, spec)
    if spec and len(spec) != len(table.partition_by):
        raise error("INVALID_PARTITION_SPEC", problem="It must name each partition column", name=table.name)
    if tuple(given) != table.partition_by[: len(given)]:
        raise error("INVALID_PARTITION_SPEC", problem="The columns with values must be the first ones", name=table.name)
    return given


def rows_to_insert(context: Context, command: tc.Insert) -> LogicalPlan:
    """The query's rows, with all the table's columns but those that have values in PARTITION."""
    table = context.table(command.name)
    static = _static_values(context, table, command.partition)
    fields = [field for field in table.schema if field.name not in static]
    targets = fields if command.columns is None else _listed(context, table, fields, command.columns)
    query = _analyzed(context, command.query, () if command.by_name else targets)
    if command.by_name:
        check_distinct([column.name for column in query.output], context.settings)
        for column in query.output:
            if context.field(fields, column.name) is None:
                raise error("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", name=table.name, column=column.name)
        targets = _listed(context, table, fields, [column.name for column in query.output])
    counts: dict[str, Any] = {"name": table.name, "expected": len(targets), "actual": len(query.output)}
    if len(query.output) != len(targets):
        if len(fields) < len(table.schema) and command.columns is None:
            raise error("INSERT_PARTITION_COLUMN_ARITY_MISMATCH", **counts)
        problem = "TOO_MANY_DATA_COLUMNS" if len(query.output) > len(targets) else "NOT_ENOUGH_DATA_COLUMNS"
        raise error(f"INSERT_COLUMN_ARITY_MISMATCH.{problem}", **counts)
    frame, given = context.frame(query), {field.name: column for field, column in zip(targets, query.output)}

    def source(field: t.StructField) -> Expression:
        if (column := given.get(field.name)) is None:
            return default_of(context, field)
        value = frame._reference(column)
        return matched_by_name(value, column.data_type, field, context.settings) if command.by_name else value

    plan = context.analyze(u.Select(tuple(alias(source(field), field.name) for field in fields), frame._leaf))
    values = [
        alias(assigned(column, field, context.settings), field.name) for column, field in zip(plan.output, fields)
    ]
    return Project(tuple(values), plan)


def _listed(context: Context, table: Table, fields: list[t.StructField], names: Sequence[str]) -> list[t.StructField]:
    check_distinct(names, context.settings)
    listed = []
    for name in names:
        if (field := context.field(table.schema, name)) is None:
            raise unknown_column([name], [Attribute(f.name, f.dataType, True, 0) for f in fields], None)
        if field not in fields:
            raise error("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", name=table.name, column=name)
        listed.append(field)
    return listed


def _is_default(value: Expression) -> bool:
    return isinstance(value, u.UnresolvedAttribute) and ".".join(value.parts).upper() == "DEFAULT"


def _analyzed(context: Context, query: LogicalPlan, targets: Sequence[t.StructField]) -> LogicalPlan:
    """The word DEFAULT stands for a column's default, unless the query has a column of that name."""
    try:
        return context.analyze(query)
    except AnalysisException as problem:
        if (problem.getMessageParameters() or {}).get("objectName", "").upper() != "`DEFAULT`":
            raise

    def filled(values: tuple[Expression, ...]) -> tuple[Expression, ...]:
        row = list(values)
        for place, value in enumerate(map(unalias, values)):
            if _is_default(value) and place < len(targets):
                row[place] = default_of(context, targets[place])
            elif any(map(_is_default, value.walk())):
                raise error("DEFAULT_PLACEMENT_INVALID", at=value.origin)
        return tuple(row)

    def with_defaults(plan: LogicalPlan) -> LogicalPlan:
        if isinstance(plan, u.InlineTable):
            return plan.replace(rows=tuple(map(filled, plan.rows)))
        if isinstance(plan, u.Select) and not any(isinstance(item, u.Star) for item in plan.items):
            return plan.replace(items=filled(plan.items))
        passes_on = isinstance(plan, u.With | u.RenameColumns | u.UnresolvedLimit | SubqueryAlias | Sort)
        return plan.with_children([*plan.children[:-1], with_defaults(plan.children[-1])]) if passes_on else plan

    return context.analyze(with_defaults(query))


def _write(context: Context, table: Table, command: tc.Insert, rows: LogicalPlan, static: Values) -> None:
    """The catalog is locked only while the finished files arrive. Their partitions are registered just before."""
    warehouse, store = context.warehouse, context.warehouse.store
    is_one_partition = bool(static) and len(static) == len(table.partition_by)
    chosen = next(iter(_partitions(context, table, static).values()), None) if is_one_partition else None
    if chosen is not None and command.if_not_exists:
        return
    location = warehouse.folder_of(table, context.settings)
    if table.is_managed:
        with changing_files(location):
            files.create_folder(location)
    elif is_pattern(location):
        raise unsupported("writes to a table whose location is a glob")
    if table.hive:  # as in Hive, whatever the setting says, partitions that get no rows stay
        command = replace(command, options={OVERWRITE_MODE: "dynamic", **command.options})
    options = Options({**table.options, **command.options}, context.settings)
    is_static = (
        is_one_partition or options.or_setting(OVERWRITE_MODE, file_settings.PARTITION_OVERWRITE_MODE) == "STATIC"
    )
    if command.overwrite and is_static and not (static or table.hive or command.may_read_itself):
        check_not_read(table.name, rows)
    mode, emptied = "overwrite" if command.overwrite else "append", set[str]()

    def register(folders: set[str]) -> None:
        committing.enter_context(store.locked())
        present = warehouse.current(table)
        if (present.created, present.location, query_schema(present.schema)) != (table.created, location, schema):
            raise error("TABLE_WAS_REPLACED", name=table.name)
        known = _partitions(context, table, static)
        written = {chosen.folder if chosen else folder_of(static)} if is_one_partition else folders - {""}
        if not is_one_partition and any(known[folder].location for folder in written & known.keys()):
            raise unsupported("dynamic writes to a partition with a LOCATION of its own; name its values in PARTITION")
        for other in store.partitions(table.name) if written - known.keys() else ():
            if other.location in written:  # as after renaming a partition of an external table
                raise error("LOCATION_ALREADY_EXISTS", name=table.name, path=location_of(table, other))
        if present.statistics:
            store.put_table(replace(present, statistics={}))
        if new := written - known.keys():
            store.change_partitions(table.name, map(Partition, new))
        emptied.update(known.keys() - written if command.overwrite and is_static else ())

    schema = query_schema(table.schema)
    with contextlib.ExitStack() as committing:
        if chosen is not None and (chosen.location or chosen.folder != folder_of(static)):
            flat = replace(table, schema=t.StructType(table.data_fields), partition_by=())
            write_rows(context, flat, rows, location_of(table, chosen), mode, command.options, register)
        else:
            values = [alias(value_of(text, schema[name], context.settings), name) for name, text in static.items()]
            rows = Project((*rows.output, *values), rows)
            write_rows(context, table, rows, location, mode, command.options, register, static)
        if emptied:
            store.change_partitions(table.name, dropped=emptied)
    for changed in {location, location_of(table, chosen) if chosen else location}:
        context.cache.refresh_path(changed)


def _partitions(context: Context, table: Table, values: Values) -> dict[str, Partition]:
    known = context.warehouse.store.partitions(table.name) if table.partition_by else ()
    return {each.folder: each for each in known if has_values(table, each.folder, values)}


def written_format(table: Table) -> tuple[str, Mapping[str, str]]:
    if BUCKETED_FILES in table.properties:  # Spark and Hive would miss rows that are not in their buckets
        raise unsupported(f"writes to `{table.name}`, whose files Spark or Hive has split into buckets")
    return file_format(table.format, table.hive, {**table.options, **options_that_keep_nulls(table)}, table.properties)


def write_rows(
    context: Context,
    table: Table,
    rows: LogicalPlan,
    folder: str,
    mode: str,
    options: Mapping[str, str],
    before_commit: Callable[[set[str]], None],
    replacing: Values | None = None,
) -> None:
    """The files are not split into the table's buckets, and their names do not claim to be."""
    from sparksql.execution.write import write_files

    format, own = written_format(table)
    if mode == "overwrite":
        context.warehouse.check_replaceable(folder)
    with context.frame(rows)._execution() as query:
        write_files(query, format, folder, mode, table.partition_by, {**own, **options}, before_commit, replacing)
