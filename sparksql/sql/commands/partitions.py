"""The statements about a table's partitions, and TRUNCATE."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sparksql.catalog.partitions import Values, folder_of, folders_on_disk, has_values, location_of, placed
from sparksql.catalog.records import Partition, Table
from sparksql.catalog.warehouse import changing_files, holds_anything, use_keys
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.expressions import Expression, Mode
from sparksql.catalyst.function import CallSite
from sparksql.errors import error, unsupported
from sparksql.functions.families.storing import fitted
from sparksql.functions.registry import BUILT_IN
from sparksql.sources.partitions import NULL_VALUE
from sparksql.sql.commands.base import Context, runs
from sparksql.storage import files, paths


def partition_values(context: Context, table: Table, spec: tc.PartitionSpec) -> Values:
    """The values that are given, as a write would spell them."""
    values: dict[str, str | None] = {}
    site = CallSite(context.settings)
    for name, written in spec:
        if (field := context.field(table.partition_fields, name)) is None:
            raise error("PARTITIONS_NOT_FOUND", name=table.name, partition=f"by the column {name}")
        if written is not None:
            value: Expression | None = context.catalog.resolver().constant(
                written, context.settings, context.parameters
            )
            assert value is not None
            value = BUILT_IN.evaluate(cast_to(value, t.STRING, site))
            if value.value in ("", NULL_VALUE):
                values[field.name] = None
                continue
            value = fitted(cast_to(value, t.without_lengths(field.dataType), site, Mode.ANSI), field.dataType, site)
            values[field.name] = BUILT_IN.evaluate(cast_to(value, t.STRING, site)).value
    return {column: values[column] for column in table.partition_by if column in values}


def _values(context: Context, table: Table, spec: tc.PartitionSpec, whole: bool) -> Values:
    if spec and not table.partition_by:
        raise error("NOT_A_PARTITIONED_TABLE", name=table.name)
    values = partition_values(context, table, spec)
    if len(values) < (len(table.partition_by) if whole else len(spec)):
        raise error("INVALID_PARTITION_SPEC", problem="It lacks the value of a column", name=table.name)
    return values


def matching_partitions(context: Context, table: Table, spec: tc.PartitionSpec, whole: bool = False) -> list[Partition]:
    values = _values(context, table, spec, whole)
    return [each for each in context.warehouse.store.partitions(table.name) if has_values(table, each.folder, values)]


def one_partition(context: Context, table: Table, spec: tc.PartitionSpec) -> Partition:
    for partition in matching_partitions(context, table, spec, whole=True):
        return partition
    raise error("PARTITIONS_NOT_FOUND", name=table.name, partition=folder_of(partition_values(context, table, spec)))


@contextmanager
def changing_rows(context: Context, name: tc.Parts) -> Iterator[Table]:
    """For a change to which rows a table has. It outdates the statistics and the cached rows."""
    context.table(name)  # before the lock, which creates the store
    with context.warehouse.store.locked():
        table = context.table(name)
        with changing_files(context.warehouse.folder_of(table, context.settings)):
            if table.statistics:
                context.warehouse.store.put_table(table := replace(table, statistics={}))
            try:
                yield table
            finally:
                context.cache.refresh_path(table.location)


@runs
def add_partitions(context: Context, command: tc.AddPartitions) -> None:
    with changing_rows(context, command.name) as table:
        new = []
        for spec, given in command.partitions:
            folder = folder_of(_values(context, table, spec, whole=True))
            if not matching_partitions(context, table, spec):
                new.append(_placed(context, table, folder, given))
            elif not command.if_not_exists:
                raise error("PARTITIONS_ALREADY_EXIST", name=table.name, partition=folder)
        for partition in new:
            files.create_folder(location_of(table, partition, context.settings))
        context.warehouse.store.change_partitions(table.name, new)


def _placed(context: Context, table: Table, folder: str, given: str | None) -> Partition:
    if given is None:
        return Partition(folder)
    return placed(table, folder, context.warehouse.given_location(given, table.location))


@runs
def drop_partitions(context: Context, command: tc.DropPartitions) -> None:
    """Only files in a managed table's own folder are deleted."""
    from sparksql.execution.write import clear_files

    with changing_rows(context, command.name) as table:
        dropped = []
        for spec in command.partitions:
            if not (found := matching_partitions(context, table, spec)) and not command.if_exists:
                folder = folder_of(partition_values(context, table, spec))
                raise error("PARTITIONS_NOT_FOUND", name=table.name, partition=folder)
            dropped += [partition.folder for partition in found]
        for spec in command.partitions if table.is_managed and dropped else ():
            clear_files(table.location, context.settings, table.partition_by, partition_values(context, table, spec))
        context.warehouse.store.change_partitions(table.name, dropped=dropped)


@runs
def rename_partition(context: Context, command: tc.RenamePartition) -> None:
    with changing_rows(context, command.name) as table:
        store, old = context.warehouse.store, one_partition(context, table, command.old)
        new = Partition(folder_of(_values(context, table, command.new, whole=True)))
        if matching_partitions(context, table, command.new):
            raise error("PARTITIONS_ALREADY_EXIST", name=table.name, partition=new.folder)
        source, target = location_of(table, old), location_of(table, new)
        if not table.is_managed or old.location is not None:
            return store.change_partitions(table.name, [placed(table, new.folder, source)], [old.folder])
        if paths.is_remote(source):
            raise unsupported("renaming a managed table's partition on a remote file system")
        if holds_anything(target):
            raise error("LOCATION_ALREADY_EXISTS", name=table.name, path=target)
        store.change_partitions(table.name, [new])  # with both registered, the move alone renames the rows
        files.create_folder(os.path.dirname(target))
        if files.entry_at(source):
            files.move(source, target)
        store.change_partitions(table.name, dropped=[old.folder])


@runs
def set_location(context: Context, command: tc.SetLocation) -> None:
    """A table that is given a location no longer owns its files."""
    warehouse = context.warehouse
    with changing_rows(context, command.name) as table:
        if command.partition:
            folder = one_partition(context, table, command.partition).folder
            return warehouse.store.change_partitions(table.name, [_placed(context, table, folder, command.location)])
        location = warehouse.given_location(command.location, warehouse.database(table.name.database).location)
        moved = replace(table, location=location, is_managed=table.is_managed and location == table.location)
        use_keys(moved, context.settings)
        # As in Spark, a partition stays where it is when its table moves.
        known = warehouse.store.partitions(table.name)
        warehouse.store.put_table(moved, partitions=[placed(moved, p.folder, location_of(table, p)) for p in known])
        context.cache.uncache_table(table.name)


@runs
def repair_table(context: Context, command: tc.RepairTable) -> None:
    with changing_rows(context, command.name) as table:
        if not table.partition_by:
            raise error("NOT_A_PARTITIONED_TABLE", name=table.name)
        known = context.warehouse.store.partitions(table.name)
        new = set(folders_on_disk(table)) - {each.folder for each in known} if command.adds else set()
        new -= {each.location for each in known}
        places = {each.folder: location_of(table, each, context.settings) for each in known if command.drops}
        gone = [folder for folder, place in places.items() if not files.entry_at(place)]
        context.warehouse.store.change_partitions(table.name, map(Partition, new), gone)


@runs
def truncate(context: Context, command: tc.Truncate) -> None:
    from sparksql.execution.write import clear_files

    with changing_rows(context, command.name) as table:
        if not table.is_managed:
            raise error("CANNOT_TRUNCATE_EXTERNAL_TABLE", name=table.name)
        partitions = matching_partitions(context, table, command.partition)
        if command.partition and len(command.partition) == len(table.partition_by):
            partitions = [one_partition(context, table, command.partition)]
        elsewhere = [location_of(table, each, context.settings) for each in partitions if each.location]
        for folder in (*elsewhere, table.location):
            context.warehouse.check_replaceable(folder)
        clear_files(
            table.location, context.settings, table.partition_by, partition_values(context, table, command.partition)
        )
        for folder in elsewhere:
            clear_files(folder, context.settings)
