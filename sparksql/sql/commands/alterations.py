"""The statements that change a table's columns and properties."""

from __future__ import annotations

from dataclasses import replace

from sparksql.catalog.collations import default_in
from sparksql.catalog.names import check_distinct
from sparksql.catalog.records import COMMENT, DEFAULT_TEXT, StoredView, Table
from sparksql.catalog.table_source import TableSource
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.analysis.scope import unknown_column
from sparksql.catalyst.expressions import alias
from sparksql.catalyst.plans import Project, Scan
from sparksql.errors import UnsupportedOperationException, error, unsupported
from sparksql.sql.commands.base import Context, runs
from sparksql.sql.commands.columns import default_value, new_field
from sparksql.sql.commands.databases import changed
from sparksql.sql.commands.partitions import changing_rows
from sparksql.sql.commands.tables import check_columns, check_kind, defined_column, fill

_NOTE_KEYS = {"comment": COMMENT, "default": DEFAULT_TEXT}


@runs
def refuse_change(context: Context, command: tc.RefusedChange) -> None:
    context.table(command.name)
    raises = UnsupportedOperationException if command.operation in ("UPDATE", "MERGE") else None
    raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", raises=raises, operation=command.operation)


@runs
def set_properties(context: Context, command: tc.SetProperties) -> None:
    name, found = context.find(command.name)
    check_kind(name, isinstance(found, Table), command.is_view)
    if name.is_temporary:
        raise error("EXPECT_PERMANENT_VIEW_NOT_TEMP", name=name)
    with context.warehouse.store.locked():
        _, found = context.find(command.name)
        assert isinstance(found, Table | StoredView)
        changes = dict(command.properties)
        comment = changes.pop("comment", found.comment)
        context.warehouse.store.put_table(
            replace(found, comment=comment, properties=changed(found.properties, changes))
        )


@runs
def set_serde(context: Context, command: tc.SetSerde) -> None:
    with changing_rows(context, command.name) as table:
        if command.serde is not None:
            if table.hive is None:
                raise error("UNSUPPORTED_FEATURE.ALTER_TABLE_SERDE_FOR_DATASOURCE_TABLE", name=table.name)
            table = replace(table, hive=table.hive._replace(serde=command.serde))
        context.warehouse.store.put_table(replace(table, options={**table.options, **command.options}))


@runs
def set_clustering(context: Context, command: tc.SetClustering) -> None:
    with changing_rows(context, command.name) as table:
        if command.columns and (table.partition_by or table.buckets):
            raise error("INVALID_TABLE_LAYOUT", problem="CLUSTER BY goes with neither partitions nor buckets")
        columns = tuple(defined_column(context, table.schema.fields, name).name for name in command.columns)
        context.warehouse.store.put_table(replace(table, cluster_by=columns))


@runs
def add_columns(context: Context, command: tc.AddColumns) -> None:
    """Rows that exist have each new column's default. Unless that is NULL, they are written again to hold it.

    So are those in CSV files, where a row with too few values is malformed.
    """
    with changing_rows(context, command.name) as old:
        if not all(column.nullable for column in command.columns):
            raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="ADD COLUMN with NOT NULL")
        fields = [new_field(context, column, default_in(old.properties)) for column in command.columns]
        table = replace(old, schema=t.StructType([*old.data_fields, *fields, *old.partition_fields]))
        check_distinct(table.schema.names, context.settings)
        check_columns(context, table)
        values, rows = [default_value(context, field) for field in fields], Scan.of(TableSource(context.warehouse, old))
        store, is_csv = context.warehouse.store, old.format.lower() == "csv"
        is_null, partitions = all(value.value is None for value in values), store.partitions(old.name)
        is_own = old.is_managed and not any(each.location for each in partitions)
        if (is_null and not (is_csv and is_own)) or context.frame(rows).isEmpty():
            store.put_table(table)
        elif is_own:
            added = [alias(value, field.name) for value, field in zip(values, fields)]
            fill(context, table, Project((*rows.columns, *added), rows), old, may_overwrite=True)
            store.change_partitions(table.name, partitions)
        else:
            raise unsupported("a new column with a DEFAULT for rows outside a managed table's folder")
        context.cache.uncache_table(table.name)


@runs
def alter_columns(context: Context, command: tc.AlterColumns) -> None:
    with changing_rows(context, command.name) as table:
        fields = {field.name: field for field in table.schema}
        for change in command.changes:
            if (field := context.field(fields.values(), change.column[0])) is None:
                raise unknown_column(change.column, Scan.of(TableSource(context.warehouse, table)).columns, None)
            if len(change.column) > 1:
                raise error("UNSUPPORTED_FEATURE.TABLE_OPERATION", operation="changes to nested fields")
            if field.name in table.partition_by:
                raise error("CANNOT_ALTER_PARTITION_COLUMN", name=table.name, column=field.name)
            data_type = field.dataType
            if change.data_type is not None:
                data_type = t.with_default_collation(change.data_type.toNullable(), default_in(table.properties))
            if t.without_collations(data_type) != t.without_collations(field.dataType):
                raise error("NOT_SUPPORTED_CHANGE_COLUMN", column=field.name, type=field.dataType.sql)
            notes = changed(field.metadata, {_NOTE_KEYS[key]: text for key, text in change.notes.items()})
            fields[field.name] = t.StructField(field.name, data_type, True, notes)
            default_value(context, fields[field.name])
        table = replace(table, schema=t.StructType(list(fields.values())))
        check_columns(context, table)
        context.warehouse.store.put_table(table)
        if any(change.data_type is not None for change in command.changes):
            context.cache.uncache_table(table.name)
