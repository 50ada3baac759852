"""LOAD DATA. The files are copied and committed like any write, and only then does a move remove the originals."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence

from sparksql.catalog.partitions import folder_of, location_of
from sparksql.catalog.records import Partition, Table
from sparksql.catalog.table_source import is_pattern
from sparksql.catalog.warehouse import changing_files
from sparksql.catalyst import table_commands as tc
from sparksql.errors import PySparkException, error
from sparksql.sources.listing import freeze_listings
from sparksql.sources.scanning import reading
from sparksql.sql.commands.base import Context, runs
from sparksql.sql.commands.inserts import written_format
from sparksql.sql.commands.partitions import changing_rows, matching_partitions, partition_values
from sparksql.storage import configuration, files, globs, local, paths
from sparksql.storage.commit import Placement, Staging, stage_file
from sparksql.storage.compression import raw_chunks

_COPIED_BYTES = 8 << 20
_FIRST_BYTES = {"parquet": b"PAR1", "orc": b"ORC", "avro": b"Obj\1"}
_NOT_TEXT = (b"PAR1\x15", b"Obj\1")


@runs
def load_data(context: Context, command: tc.LoadData) -> None:
    warehouse, table = context.warehouse, context.table(command.name)
    if table.hive is None:
        raise _refusal(table, f"it was made with USING {table.format}, and not with STORED AS. Use INSERT")
    format, location = written_format(table)[0], warehouse.folder_of(table, context.settings)
    if is_pattern(location):
        raise _refusal(table, "its location is a glob")
    partition = _partition(context, table, command.partition)
    target = location_of(table, partition, context.settings) if partition else location
    sources = _sources(context, table, command)
    if any(
        paths.is_within(paths.real(source), paths.real(folder)) for source in sources for folder in (location, target)
    ):
        raise _refusal(table, "the files lie in its own folder")
    if command.overwrite:
        warehouse.check_replaceable(target)
    with changing_files(target):
        if table.is_managed:
            files.create_folder(location)
        with Staging(target, Placement.REPLACE if command.overwrite else Placement.ADD) as staging:
            staged = [stage_file(staging.folder, name) for name in _names(sources)]
            versions = [_copy(source, file.path, table, format) for source, file in zip(sources, staged)]
            with changing_rows(context, command.name) as present:
                is_same = (present.created, present.location) == (table.created, table.location)
                if not is_same or _partition(context, present, command.partition) != partition:
                    raise error("TABLE_WAS_REPLACED", name=table.name)
                if partition and not matching_partitions(context, table, command.partition):
                    warehouse.store.change_partitions(table.name, [partition])
                freeze_listings(target)
                staging.commit(staged)
    context.cache.refresh_path(target)
    for source, version in () if command.is_local else zip(sources, versions):
        _remove_original(source, version)
        context.cache.refresh_path(source)


def _refusal(table: Table, problem: str) -> PySparkException:
    return error("CANNOT_LOAD_DATA", name=table.name, problem=problem)


def _partition(context: Context, table: Table, spec: tc.PartitionSpec) -> Partition | None:
    values = partition_values(context, table, spec)
    if len(values) < len(table.partition_by):
        raise _refusal(table, f"PARTITION must give a value for each of {', '.join(table.partition_by)}")
    if not values:
        return None
    for known in matching_partitions(context, table, spec):
        return known
    new = Partition(folder_of(values))
    if any(other.location == new.folder for other in context.warehouse.store.partitions(table.name)):
        raise error("LOCATION_ALREADY_EXISTS", name=table.name, path=location_of(table, new))
    return new


def _sources(context: Context, table: Table, command: tc.LoadData) -> list[str]:
    """A folder or a glob stands for the files that a reader would see in it."""
    pattern = globs.absolute_pattern(command.path)
    if command.is_local and paths.is_remote(pattern):
        raise _refusal(table, "LOCAL goes only with a local path")
    configuration.use_for(fixed := globs.fixed_folder(pattern), context.settings.texts, {})
    with reading(pattern):
        found = [each for each in globs.expand(pattern) if each.path == fixed or not paths.is_hidden(each.name)]
        inside = [each for folder in found if folder.is_folder for each in files.list_folder(folder.path)]
    inside = [each for each in inside if not paths.is_hidden(each.name)]
    for each in inside:
        if each.is_folder:
            raise _refusal(table, f"{each.path} is a folder inside a folder. Name its files with a glob")
    if not (sources := [each.path for each in (*found, *inside) if not each.is_folder]):
        raise error("LOAD_DATA_PATH_NOT_EXISTS", path=command.path)
    return list(dict.fromkeys(sources))


def _names(sources: Sequence[str]) -> list[str]:
    """They keep their ends, which tell their compression."""
    names: dict[str, None] = {}
    for number, name in enumerate(map(os.path.basename, sources)):
        name = f"loaded{name.removesuffix('._COPYING_')}" if paths.is_hidden(name) else name
        while name in names:
            name = f"{number}-{name}"
        names[name] = None
    return list(names)


def _copy(source: str, target: str, table: Table, format: str) -> files.Version:
    with reading(source):
        file = files.InputFile(source)
    with file, file.reading():
        head = file.read_at(0, min(8, file.version.size))
        if not head.startswith(_FIRST_BYTES[format]) if format in _FIRST_BYTES else head.startswith(_NOT_TEXT):
            raise _refusal(table, f"{source} is not in the table's format")
        with files.create_file(target) as copy:
            for chunk in raw_chunks(file, 0, file.version.size, _COPIED_BYTES):
                copy.write(chunk)
    if not paths.is_remote(target):
        local.flush(target)  # or a power cut could take both the original and the copy
    return file.version


def _remove_original(source: str, copied: files.Version) -> None:
    """The load stands whatever happens here. An error would invite a second one, and so double the rows."""
    try:
        if files.version_if_any(source) not in (copied, None):
            raise OSError("it changed after it was copied")
        files.remove_file(source)
    except OSError as failure:
        warnings.warn(f"{source} was loaded, but not removed: {files.reason(failure)}.", stacklevel=1)
