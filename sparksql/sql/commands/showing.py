"""SHOW of tables, and of their columns, partitions and properties."""

from __future__ import annotations

from sparksql.catalog.names import CATALOG, GLOBAL_TEMP, Name, database_named, matching
from sparksql.catalog.records import StoredView, Table
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Values
from sparksql.errors import error
from sparksql.sql.commands import details
from sparksql.sql.commands.base import Context, result, runs
from sparksql.sql.commands.describing import json_result
from sparksql.sql.commands.partitions import matching_partitions, one_partition


def names_shown(context: Context, command: tc.ShowTables) -> list[Name]:
    is_global = command.database is not None and database_named(command.database) == GLOBAL_TEMP
    names = context.catalog.names_in(GLOBAL_TEMP if is_global else context.database(command.database))
    chosen = set(matching([name.name for name in names], command.pattern))
    names = [name for name in names if name.name in chosen]
    return [name for name in names if not (command.views_only and isinstance(context.catalog.get(name), Table))]


@runs
def show_tables(context: Context, command: tc.ShowTables) -> Values:
    names = names_shown(context, command)
    if command.as_json:
        return json_result({"tables": [_as_json(context, name, command.extended) for name in names]})
    types = {
        "namespace": t.STRING,
        "viewName" if command.views_only else "tableName": t.STRING,
        "isTemporary": t.BOOLEAN,
    }
    if not command.extended:
        return result([(*name, name.is_temporary) for name in names], (), **types)
    if command.partition:
        names = [context.table((*(command.database or ()), command.pattern or "")).name]
    rows = [(*name, name.is_temporary, _information(context, name, command.partition)) for name in names]
    return result(rows, (), **types, information=t.STRING)


def _as_json(context: Context, name: Name, extended: bool) -> dict[str, object]:
    namespace = [name.database] if name.database else []
    if not extended:
        return {"name": name.name, "namespace": namespace, "isTemporary": name.is_temporary}
    kind = details.details_of(context, *context.find(name.parts))["Type"]
    return {
        "name": name.name,
        "catalog": CATALOG,
        "namespace": namespace,
        "type": kind,
        "isTemporary": name.is_temporary,
    }


def _information(context: Context, name: Name, partition: tc.PartitionSpec) -> str:
    _, found = details.described(context, name.parts)
    if isinstance(found, Table) and partition:
        facts = details.partition_details(context, found, one_partition(context, found, partition))
    else:
        facts = details.details_of(context, name, found)
        if isinstance(found, Table) and found.partition_by:
            facts["Partition Columns"] = found.partition_by
        facts["Schema"] = t.without_lengths(found.schema).treeString()
    return "".join(f"{title}: {details.as_text(value)}\n" for title, value in facts.items())


@runs
def show_columns(context: Context, command: tc.ShowColumns) -> Values:
    return result(zip(details.described(context, command.name)[1].schema.names), col_name=t.STRING)


@runs
def show_partitions(context: Context, command: tc.ShowPartitions) -> Values:
    table = context.table(command.name)
    context.catalog.check_visible(table.name)
    if not table.partition_by:
        raise error("INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY", name=table.name)
    folders = [partition.folder for partition in matching_partitions(context, table, command.partition)]
    return json_result({"partitions": folders}) if command.as_json else result(zip(folders), partition=t.STRING)


@runs
def show_properties(context: Context, command: tc.ShowProperties) -> Values:
    name, found = details.described(context, command.name)
    if not isinstance(found, Table | StoredView):
        return result([], key=t.STRING, value=t.STRING)
    properties = details.shown(found.properties, context)
    if isinstance(found, Table):
        properties |= {f"option.{key}": text for key, text in details.shown(found.options, context).items()}
    if command.key is not None:
        missing = f"Table {'.'.join(name.parts)} does not have property: {command.key}"
        properties = {command.key: properties.get(command.key, missing)}
    return result(sorted(properties.items()), key=t.STRING, value=t.STRING)
