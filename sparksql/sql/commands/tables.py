"""The statements that create, replace, rename and drop tables."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import replace

from sparksql.catalog.assignment import assigned
from sparksql.catalog.collations import check_collations, default_in, inherited, query_settings
from sparksql.catalog.hive.serdes import hive_columns, with_hive_options
from sparksql.catalog.names import Name, check_distinct, check_storable, database_named, lasting_name, temporary_name
from sparksql.catalog.padding import DeclaredLengths
from sparksql.catalog.records import DEFAULT_TEXT, StoredView, Table
from sparksql.catalog.table_source import file_format, is_pattern, literal_pattern, query_schema
from sparksql.catalog.views import QueryView
from sparksql.catalog.warehouse import changing_files, hidden_beside, holds_anything, remove, use_keys
from sparksql.catalyst import commands as c
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import alias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.errors import error, unsupported
from sparksql.sources.formats import FORMATS, is_delta, open_output, open_source, short_name
from sparksql.sources.options import Options
from sparksql.sql.commands.base import Context, runs
from sparksql.sql.commands.columns import new_field
from sparksql.sql.commands.inserts import OVERWRITE_MODE, write_rows
from sparksql.storage import files, paths

_FORMATS_WITH_DEFAULTS = ("csv", "json", "orc", "parquet", "hive")


@runs
def create_table(context: Context, command: tc.CreateTable) -> None:
    if is_delta(command.clauses.format or "") and (path := context.delta_path(command.name)):
        from sparksql.sql.commands.connected import create_at_path

        return create_at_path(context, path, command)
    warehouse, name = context.warehouse, lasting_name(command.name, context.catalog.database)
    check_storable(name.name)
    properties = inherited(command.clauses.properties, warehouse.database(name.database).properties)
    command = replace(command, clauses=replace(command.clauses, properties=properties))
    settings = query_settings(context.settings, properties)
    query = None if command.query is None else context.catalog.analyze(command.query, settings, context.parameters)
    found = warehouse.find(name)
    if found is not None and command.if_exists == "ignore":
        return
    if found is None and command.if_exists == "replace only":
        raise error("TABLE_OR_VIEW_NOT_FOUND", name=name, suggestion="")
    if found is None or command.if_exists == "error":
        warehouse.check_free(name)
    if isinstance(found, StoredView):
        raise error("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", name=name)
    if context.is_connected(command.clauses.format):
        from sparksql.sql.commands.connected import create_connected

        create_connected(context, name, command, query, found)
        return context.cache.uncache_table(name)
    table = _new_table(context, name, command, query)
    if found is not None:
        use_keys(found, context.settings)
    warehouse.folder_of(table, context.settings)
    if query is None and (found is None or not table.is_managed):
        warehouse.create(table, found)
    else:
        fill(context, table, query, found, may_overwrite=command.if_exists == "replace")
    context.cache.uncache_table(name)
    context.cache.refresh_path(table.location)


def fill(context: Context, table: Table, query: LogicalPlan | None, old: Table | None, may_overwrite: bool) -> None:
    """Writes the rows first, so that the table appears whole or not at all. Their columns are matched by name."""
    from sparksql.execution.write import clear_files

    filled = set[str]()

    def write(folder: str, mode: str) -> None:
        if query is None:
            return clear_files(folder, context.settings)
        columns = {column.name: column for column in query.output}
        rows = Project(
            tuple(alias(assigned(columns[f.name], f, context.settings), f.name) for f in table.schema), query
        )
        write_rows(context, table, rows, folder, mode, {OVERWRITE_MODE: "static"}, filled.update)

    place(context, table, old, may_overwrite, write, filled)


def place(
    context: Context,
    table: Table,
    old: Table | None,
    may_overwrite: bool,
    write: Callable[[str, str], None],
    filled: Iterable[str] = (),
) -> None:
    """`write` takes a folder and a mode. `filled` then names the partitions that it has written."""
    warehouse = context.warehouse
    if not table.is_managed or paths.is_remote(table.location):
        if not (may_overwrite and (old or not table.is_managed)) and holds_anything(warehouse.folder_of(table)):
            raise error("LOCATION_ALREADY_EXISTS", name=table.name, path=table.location)
        write(warehouse.folder_of(table), "overwrite")
        return warehouse.create(table, old, filled)
    if old is None:
        warehouse.check_vacant(table)
    staging = warehouse.reachable(hidden_beside(table.location))
    try:
        with changing_files(table.location):
            files.create_folder(staging)
        write(staging, "append")
        warehouse.create(replace(table, arriving_from=staging), old, filled)
    except BaseException:
        if getattr(warehouse.store.table(table.name), "arriving_from", None) != staging:
            with contextlib.suppress(OSError):
                remove(staging)
        raise


def _new_table(context: Context, name: Name, command: tc.CreateTable, query: LogicalPlan | None) -> Table:
    warehouse, clauses = context.warehouse, with_hive_options(command.clauses)
    fields = [new_field(context, column, default_in(clauses.properties)) for column in command.columns]
    if command.like is not None:
        fields, clauses = _like(context, command.like, clauses)
    elif query is not None:
        declared = DeclaredLengths(CallSite(context.settings))
        declared.padded(query)
        fields = [
            t.StructField(field.name, declared.types.get(column.id, field.dataType), True, field.metadata)
            for column, field in zip(query.output, query.schema.toNullable())
        ]
    format, location = clauses.format or "parquet", warehouse.default_location(name)
    if clauses.location is not None:
        location = warehouse.given_location(clauses.location, warehouse.database(name.database).location)
    if not fields:
        fields, clauses = _inferred(context, format, location, clauses)
    check_distinct([field.name for field in fields], context.settings)

    def named(columns: tuple[str, ...]) -> tuple[str, ...]:
        check_distinct(columns, context.settings)
        return tuple(defined_column(context, fields, column).name for column in columns)

    partition_by, buckets = named(clauses.partition_by), clauses.buckets
    if buckets is not None:
        buckets = tc.Buckets(buckets.number, named(buckets.columns), named(buckets.sort_by))
        if set(partition_by) & {*buckets.columns, *buckets.sort_by}:
            raise error("INVALID_TABLE_LAYOUT", problem="A partition column cannot also bucket or sort its rows")
    if clauses.cluster_by and (partition_by or buckets):
        raise error("INVALID_TABLE_LAYOUT", problem="CLUSTER BY goes with neither partitions nor buckets")
    keys = [defined_column(context, fields, column) for column in partition_by]
    schema = t.StructType([field for field in fields if field.name not in partition_by] + keys)
    schema = hive_columns(clauses.hive, schema, partition_by)
    layout = partition_by, buckets, named(clauses.cluster_by), clauses.hive
    storage = format, location, clauses.location is None, clauses.options
    table = Table(name, schema, *storage, *layout, clauses.comment, clauses.properties)
    if not table.is_managed and (partition_by or query) and is_pattern(location):
        raise unsupported("a glob as the location of a table that is partitioned or made from a query")
    check_columns(context, table)
    return table


def defined_column(context: Context, fields: list[t.StructField], name: str) -> t.StructField:
    if (field := context.field(fields, name)) is None:
        raise error("COLUMN_NOT_DEFINED_IN_TABLE", column=name, columns=", ".join(field.name for field in fields))
    return field


def check_columns(context: Context, table: Table) -> None:
    check_collations(table)
    for field in table.partition_fields:
        if not isinstance(field.dataType, t.AtomicType):
            raise error("INVALID_PARTITION_COLUMN_DATA_TYPE", column=field.name, type=field.dataType.sql)
    if not table.data_fields:
        raise error("ALL_PARTITION_COLUMNS_NOT_ALLOWED")
    format = "hive" if table.hive else short_name(table.format)
    if format not in _FORMATS_WITH_DEFAULTS and any(DEFAULT_TEXT in field.metadata for field in table.schema):
        raise error("DEFAULT_UNSUPPORTED", format=format)
    if table.is_managed and format in FORMATS and FORMATS[format].output:
        open_output(format, query_schema(t.StructType(table.data_fields)), Options(table.options, context.settings))


def _like(context: Context, source: tc.Parts, own: tc.TableClauses) -> tuple[list[t.StructField], tc.TableClauses]:
    name, found = context.find(source)
    context.catalog.check_visible(name)
    if not isinstance(found, Table):
        return found.schema.toNullable().fields, own
    if own.format is None and context.is_connected(found.format):
        raise unsupported(f"LIKE a table of the format {found.format} without USING")
    own = replace(own, partition_by=found.partition_by, buckets=found.buckets, cluster_by=found.cluster_by)
    if own.format is None:
        own = replace(own, format=found.format, hive=found.hive, options=found.options)
    return found.schema.fields, own


def _inferred(
    context: Context, format: str, location: str, clauses: tc.TableClauses
) -> tuple[list[t.StructField], tc.TableClauses]:
    from sparksql.sources.files import FileSource

    if clauses.location is None:
        raise error("UNABLE_TO_INFER_SCHEMA", format=format, paths=location)
    if clauses.partition_by or clauses.buckets:
        raise error("INVALID_TABLE_LAYOUT", problem="Partitions and buckets can be named only beside a list of columns")
    format, options = file_format(format, clauses.hive, clauses.options, clauses.properties)
    source = open_source(
        format, [location if is_pattern(location) else literal_pattern(location)], options, None, context.settings
    )
    levels = source.index.column_names if isinstance(source, FileSource) else ()
    return source.schema.fields, replace(clauses, partition_by=levels)


@runs
def drop_table(context: Context, command: c.DropTable) -> None:
    if command.if_exists and context.catalog.find(command.name, context.settings) is None:
        return
    name, found = context.find(command.name)
    if command.is_view and isinstance(found, Table):
        raise error("WRONG_COMMAND_FOR_OBJECT_TYPE", name=name)
    context.session.catalog._drop(name)


@runs
def rename(context: Context, command: tc.Rename) -> None:
    old, found = context.find(command.name)
    check_kind(old, isinstance(found, Table), command.is_view)
    catalog = context.session.catalog
    if isinstance(found, QueryView | LogicalPlan):
        catalog._create(temporary_name(command.new_name, old.database, context.settings), found, replace=False)
        return context.catalog.drop(old)
    if len(command.new_name) > 1 and database_named(command.new_name[:-1]) != old.database:
        raise error("RENAME_TABLE_SOURCE_DESTINATION_DATABASE_MISMATCH", name=old)
    new = lasting_name(command.new_name, old.database)
    was_cached = isinstance(found, Table) and catalog.isCached(".".join(map(t.quoted, old.parts)))
    context.warehouse.rename(old, new)
    context.cache.uncache_table(old)
    if was_cached:
        catalog.cacheTable(".".join(map(t.quoted, new.parts)))


def check_kind(name: Name, is_table: bool, expects_view: bool) -> None:
    if is_table and expects_view:
        raise error("EXPECT_VIEW_NOT_TABLE.USE_ALTER_TABLE", name=name)
    if not is_table and not expects_view:
        raise error("EXPECT_TABLE_NOT_VIEW.USE_ALTER_VIEW", name=name)
