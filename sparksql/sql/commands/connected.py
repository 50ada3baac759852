"""Creates and fills the catalog's tables whose rows a connector or a Delta log keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sparksql.catalog.names import Name, check_distinct
from sparksql.catalog.partitions import Values, value_of
from sparksql.catalog.records import COMMENT, Table
from sparksql.catalog.table_source import connector_options
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import alias
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.errors import error, unsupported
from sparksql.settings.files import PARTITION_OVERWRITE_MODE
from sparksql.sources.formats import is_delta, open_source
from sparksql.sources.options import Options
from sparksql.sql.commands.base import DELTA_RUNNERS, RUNNERS, Context, Runner
from sparksql.sql.commands.tables import place
from sparksql.sql.readwriter.saving import save_rows

_FOR_PLAIN_FILES = (
    *(tc.Truncate, tc.AddColumns, tc.AlterColumns, tc.SetSerde, tc.SetClustering, tc.RepairTable),
    *(tc.AddPartitions, tc.DropPartitions, tc.RenamePartition, tc.ShowPartitions, tc.RefusedChange),
)


def runner_for(context: Context, command: Command) -> Runner:
    """Statements that work on a table's folder would do harm, or nothing, to these tables."""
    kind = type(command)
    if isinstance(command, tc.OnTable) and (kind in _FOR_PLAIN_FILES or kind in DELTA_RUNNERS):
        format = context.format_of(command.name)
        if is_delta(format or "") and kind in DELTA_RUNNERS:
            return DELTA_RUNNERS[kind]
        if context.is_connected(format) and kind in _FOR_PLAIN_FILES:
            raise unsupported(f"this statement on a table of the format {format}")
    return RUNNERS[kind]


def delta_field(column: tc.ColumnDefinition) -> t.StructField:
    if column.default is not None:
        raise error("DEFAULT_UNSUPPORTED", format="this")
    notes = {} if column.comment is None else {COMMENT: column.comment}
    return t.StructField(column.name, column.data_type, column.nullable, notes)


def create_connected(
    context: Context, name: Name, command: tc.CreateTable, query: LogicalPlan | None, old: Table | None
) -> None:
    warehouse, clauses = context.warehouse, command.clauses
    format, location = (clauses.format or "").lower(), warehouse.default_location(name)
    if clauses.buckets or clauses.cluster_by or (clauses.partition_by and not is_delta(format)):
        raise unsupported(f"buckets, clusters or these partitions in a table of the format {format}")
    if clauses.location is not None:
        location = warehouse.given_location(clauses.location, warehouse.database(name.database).location)
    schema = _schema(context, command, query)
    if command.like is not None:
        context.catalog.check_visible(context.find(command.like)[0])
        like = context.table(command.like)
        schema, clauses = like.schema, replace(clauses, partition_by=like.partition_by)
    table = Table(name, schema, format, location, clauses.location is None, clauses.options)
    table = replace(table, partition_by=clauses.partition_by, comment=clauses.comment, properties=clauses.properties)
    if is_delta(format):
        return _create_delta(context, table, query, old, command.if_exists.startswith("replace"))
    options = connector_options(table)
    if query is not None:
        mode = "overwrite" if old else "error" if format == "jdbc" else "append"
        save_rows(context.frame(query), format, None, mode, (), options)
    given = schema if schema.fields and query is None else None
    source = open_source(format, [], options, given, context.settings, context.catalog.connectors)
    warehouse.create(replace(table, schema=source.schema), old)


def create_at_path(context: Context, path: str, command: tc.CreateTable) -> None:
    """CREATE TABLE delta.`path`, which leaves the catalog alone."""
    from sparksql.sources.delta.commits import Change, Definition
    from sparksql.sources.delta.log import Log
    from sparksql.sql.delta.writing import check_vacant, define

    clauses, query = command.clauses, None if command.query is None else context.analyze(command.query)
    if command.like or clauses.buckets or clauses.cluster_by:
        raise unsupported("LIKE, buckets or clusters in a Delta table at a path")
    log = Log(path, Options(clauses.options, context.settings))
    base = log.snapshot() if log.commits() or command.if_exists == "replace only" else None
    if base is None:
        check_vacant(log)
    elif command.if_exists == "ignore":
        return
    elif command.if_exists == "error":
        raise error("TABLE_OR_VIEW_ALREADY_EXISTS", name=path)
    definition = Definition(_schema(context, command, query), clauses.partition_by, clauses.properties, clauses.comment)
    define(context, log, base, definition, query, Change("CREATE TABLE" if base is None else "REPLACE TABLE"))


def _schema(context: Context, command: tc.CreateTable, query: LogicalPlan | None) -> t.StructType:
    schema = t.StructType(list(map(delta_field, command.columns))) if query is None else query.schema.toNullable()
    check_distinct(schema.names, context.settings)
    return schema


def _create_delta(context: Context, table: Table, query: LogicalPlan | None, old: Table | None, replaces: bool) -> None:
    from sparksql.sources.delta.commits import Change, Definition
    from sparksql.sources.delta.log import Log
    from sparksql.sql.delta.writing import check_vacant, define

    warehouse, log = context.warehouse, context.warehouse.log_of(table, context.settings)
    definition = Definition(table.schema, table.partition_by, table.properties, table.comment)
    change = Change(f"CREATE {'OR REPLACE ' * replaces}TABLE{' AS SELECT' * (query is not None)}")
    is_own = old is not None and old.location == table.location
    base = log.snapshot() if log.commits() and (is_own or not table.is_managed) else None
    if not table.schema.fields and base is None:
        raise error("DELTA_MISSING_DELTA_TABLE", path=table.location)
    # The record's options are for reading. Those of this one write, such as replaceWhere, must not last.
    table = replace(table, options={k: v for k, v in table.options.items() if k.lower().startswith("fs.")})
    if base is None and table.is_managed:
        options = Options(log.options.texts, context.settings)
        return place(
            context,
            table,
            old,
            replaces,
            lambda folder, _: define(context, Log(folder, options), None, definition, query, change),
        )
    if base is None and not replaces:
        check_vacant(log)
    if base is None or (replaces and table.schema.fields):
        define(context, log, base, definition, query, change)
    elif query is not None:
        raise error("LOCATION_ALREADY_EXISTS", name=table.name, path=table.location)
    elif table.schema.fields and table.schema.simpleString().lower() != base.schema.simpleString().lower():
        raise error("DELTA_CREATE_TABLE_SCHEME_MISMATCH", path=log.location, what="columns", own=base.schema.toDDL())
    elif table.partition_by and str(table.partition_by).lower() != str(base.partition_by).lower():
        raise error("DELTA_CREATE_TABLE_SCHEME_MISMATCH", path=log.location, what="partitions", own=base.partition_by)
    warehouse.create(warehouse.as_logged(table, context.settings), old, filled=())


def insert_connected(context: Context, table: Table, command: tc.Insert, rows: LogicalPlan, static: Values) -> None:
    """The rows lack the columns that have values in PARTITION."""
    mode, options = "overwrite" if command.overwrite else "append", {k.lower(): v for k, v in command.options.items()}
    if command.if_not_exists:
        raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="INSERT with IF NOT EXISTS")
    if not is_delta(table.format):
        if "replacewhere" in options:
            raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="INSERT with REPLACE")
        save_rows(
            context.frame(rows),
            table.format,
            None,
            mode,
            (),
            {"truncate": "true", **connector_options(table), **options},
        )
        return context.cache.refresh_path(table.location)
    values = [alias(value_of(text, table.schema[name], context.settings), name) for name, text in static.items()]
    is_dynamic = Options(options, context.settings).or_setting("partitionOverwriteMode", PARTITION_OVERWRITE_MODE)
    if static and command.overwrite and (is_dynamic != "DYNAMIC" or len(static) == len(table.partition_by)):
        options["replacewhere"] = _condition(table, static, options.get("replacewhere"))
    location = context.warehouse.folder_of(table, context.settings)
    save_rows(
        context.frame(Project((*rows.output, *values), rows)), "delta", location, mode, (), {**table.options, **options}
    )


def _condition(table: Table, static: Mapping[str, str | None], other: str | None) -> str:
    """Each value is spelt in hexadecimal, which no setting of the parser reads differently."""
    terms = [f"({other})"] if other else []
    for name, text in static.items():
        value = "NULL" if text is None else f"CAST(X'{text.encode().hex()}' AS STRING)"
        terms.append(f"{t.quoted(name)} <=> CAST({value} AS {t.without_lengths(table.schema[name].dataType).sql})")
    return " AND ".join(terms)
