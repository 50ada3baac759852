"""A Hive Metastore as the catalog's store. It is never asked to delete or move files."""

from __future__ import annotations

import contextlib
import copy
import fcntl
import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sparksql.catalog.hive import functions, tables
from sparksql.catalog.hive.connection import Connection, structs
from sparksql.catalog.names import DEFAULT, Name, is_storable
from sparksql.catalog.partitions import folder_of, folders_on_disk, location_of, placed, values_of
from sparksql.catalog.records import Database, Partition, StoredFunction, StoredView, Table
from sparksql.errors import PySparkException, error, unsupported
from sparksql.settings import Settings
from sparksql.sources.partitions import NULL_VALUE
from sparksql.storage import paths

_LOCK_FILE = paths.RESERVED_PREFIX + "metastore-lock"
_ALL = -1
# The server would count the files before ours arrive.
_NO_STATISTICS = structs.EnvironmentContext({"DO_NOT_UPDATE_STATS": "true"})


class HiveMetastore:
    """Implements `Metastore`."""

    def __init__(self, uris: str, settings: Settings) -> None:
        self._call = Connection(uris, settings).call
        self._turn, self._thread = threading.Lock(), threading.local()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Only local folders are moved in step with records, so processes take turns only where there are such."""
        if getattr(self._thread, "absent", None) is not None:
            yield
            return
        with self._turn, contextlib.ExitStack() as held:
            if (default := self.database(DEFAULT)) and not paths.is_remote(default.location):
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    descriptor = os.open(os.path.join(default.location, _LOCK_FILE), os.O_RDONLY | os.O_CREAT, 0o644)
                    held.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
            self._thread.absent = set()  # the tables that this turn has found missing
            held.callback(setattr, self._thread, "absent", None)
            yield

    def databases(self) -> list[str]:
        return sorted(self._call("get_all_databases"))

    def database(self, name: str) -> Database | None:
        if not is_storable(name) or (stored := self._call("get_database", name)) is None:
            return None
        location = paths.resolve(stored.locationUri)
        return Database(
            stored.name, location, stored.description or "", stored.parameters or {}, stored.ownerName or ""
        )

    def put_database(self, database: Database) -> None:
        old = self._call("get_database", database.name)
        stored = old or structs.Database(database.name, ownerName=database.owner, ownerType=structs.PrincipalType.USER)
        stored.description, stored.parameters = database.comment, dict(database.properties)
        stored.locationUri = paths.with_scheme(database.location)
        if old is None:
            return self._call("create_database", stored)
        self._call("alter_database", database.name, stored)
        if self.database(database.name) != database:
            raise unsupported("a change to a database's comment or location in this version of the Hive Metastore")

    def drop_database(self, name: str) -> None:
        self._call("drop_database", name, False, False)

    def tables(self, database: str) -> list[str]:
        return sorted(self._call("get_all_tables", database))

    def _stored(self, name: Name) -> Any:
        return self._call("get_table", *name) if all(map(is_storable, name)) else None

    def table(self, name: Name) -> Table | StoredView | None:
        stored = self._stored(name)
        if stored is None and (absent := getattr(self._thread, "absent", None)) is not None:
            absent.add(name)
        return stored and tables.decoded(stored)

    def put_table(
        self, table: Table | StoredView, was: Name | None = None, partitions: Iterable[Partition] | None = None
    ) -> None:
        with self.locked():
            # If another program has just taken a name that was free, the server refuses to create it.
            old = None if was is None and table.name in self._thread.absent else self._stored(was or table.name)
            if old is None:
                self._create(table, partitions or ())
            elif isinstance(table, Table) and table.created != old.createTime:
                self._replace(old, table, partitions or ())
            else:
                self._alter(old, table, partitions)
            self._thread.absent.discard(table.name)

    def _create(self, table: Table | StoredView, partitions: Iterable[Partition]) -> None:
        stored = self._encoded(table)
        new = [_new_partition(stored, table, each) for each in partitions] if isinstance(table, Table) else []
        self._add(stored, new)

    def _encoded(self, table: Table | StoredView, old: Any = None) -> Any:
        stored = tables.encoded(table, old)
        if isinstance(table, Table) and stored.sd.location is None:
            folder = self._call("get_database", table.name.database).locationUri
            stored.sd.location = old.sd.location if old else f"{folder}/{table.name.name}{tables.PLACEHOLDER}"
        return stored

    def _add(self, stored: Any, partitions: list[Any]) -> None:
        self._call("create_table_with_environment_context", stored, _NO_STATISTICS)
        if stored.sd.location and stored.sd.location.endswith(tables.PLACEHOLDER):
            with contextlib.suppress(OSError):
                os.rmdir(paths.resolve(stored.sd.location))
        try:
            if partitions:
                self._call("add_partitions", partitions)
        except PySparkException:
            self.drop_table(Name(stored.dbName, stored.tableName))
            raise

    def _replace(self, old: Any, table: Table, partitions: Iterable[Partition]) -> None:
        """The server lets neither the types of columns nor the partition columns change."""
        tables.encoded(table)  # which may refuse it
        old_partitions = self._stored_partitions(old)
        self.drop_table(table.name)
        try:
            self._create(table, partitions)
        except PySparkException:
            self._add(old, old_partitions)
            raise

    def _alter(self, old: Any, table: Table | StoredView, partitions: Iterable[Partition] | None) -> None:
        new, before = self._encoded(table, old), tables.decoded(old)
        if isinstance(before, Table) and isinstance(table, Table):
            if before.arriving_from and not table.arriving_from:  # the partitions follow their folder
                source = replace(before, location=before.arriving_from)
                self._change(old, table, self._placed(source, self._stored_partitions(old)), ())
            if table.is_managed and before.name != table.name and before.location == table.location:
                # The server moves the folder of a managed table that it renames.
                for name in (before.name, table.name):
                    external = self._encoded(replace(table, name=name, is_managed=False), old)
                    self._call("alter_table_with_environment_context", *before.name, external, _NO_STATISTICS)
                before = table
        self._call("alter_table_with_environment_context", *before.name, new, _NO_STATISTICS)
        if not isinstance(table, Table):
            return
        is_same = old.sd.cols == new.sd.cols and tables.same_format(old.sd, new.sd)
        if not is_same and (known := self._stored_partitions(new)):
            for each in known:
                each.sd.cols = new.sd.cols
                if tables.same_format(each.sd, old.sd):
                    each.sd.serdeInfo = new.sd.serdeInfo
            self._call("alter_partitions", *table.name, known)
        if partitions is not None:
            present = [each.folder for each in self._placed(table, self._stored_partitions(new))]
            self._change(new, table, partitions, present)

    def drop_table(self, name: Name) -> None:
        if self._stored(name):
            self._call("drop_table", *name, False)

    def _stored_partitions(self, stored: Any) -> list[Any]:
        has_any = stored.partitionKeys and stored.tableType != tables.VIEW
        return (has_any and self._call("get_partitions", stored.dbName, stored.tableName, _ALL)) or []

    def _placed(self, table: Table, stored: Iterable[Any]) -> list[Partition]:
        return [
            placed(table, folder_of(dict(zip(table.partition_by, each.values))), paths.resolve(each.sd.location))
            for each in stored
        ]

    def partitions(self, table: Name) -> list[Partition]:
        stored = self._stored(table)
        if stored is None or not isinstance(record := tables.decoded(stored), Table) or not record.partition_by:
            return []
        if not tables.registers_partitions(stored):
            return list(map(Partition, folders_on_disk(record)))
        found = self._stored_partitions(stored)
        if record.hive and not all(tables.same_format(each.sd, stored.sd) for each in found):
            raise unsupported(f"the partitions of `{table}` whose SerDe or delimiters are not the table's")
        return sorted(self._placed(record, found), key=lambda each: each.folder)

    def change_partitions(self, table: Name, put: Iterable[Partition] = (), dropped: Iterable[str] = ()) -> None:
        stored = self._stored(table)
        if stored is None or not isinstance(record := tables.decoded(stored), Table):
            raise error("TABLE_OR_VIEW_NOT_FOUND", name=table, suggestion="")
        if tables.registers_partitions(stored):
            self._change(stored, record, put, dropped)

    def _change(self, stored: Any, table: Table, put: Iterable[Partition], dropped: Iterable[str]) -> None:
        """It adds before it drops, so that a failure between the two hides no rows."""
        name = stored.dbName, stored.tableName
        wanted = {_hive_name(table, each.folder): _new_partition(stored, table, each) for each in put}
        gone, moved = {_hive_name(table, folder) for folder in dropped} - wanted.keys(), []
        for known in self._call("get_partitions_by_names", *name, list(wanted)) if wanted else ():
            location = wanted.pop(folder_of(dict(zip(map(str.lower, table.partition_by), known.values)))).sd.location
            if paths.resolve(known.sd.location) != paths.resolve(location):
                known.sd.location = location
                moved.append(known)
        if wanted:
            self._call("add_partitions_req", structs.AddPartitionsRequest(*name, list(wanted.values()), True, False))
        if moved:
            self._call("alter_partitions", *name, moved)
        if gone:
            names = structs.RequestPartsSpec(names=sorted(gone))
            request = structs.DropPartitionsRequest(*name, names, deleteData=False, ifExists=True, needResult=False)
            self._call("drop_partitions_req", request)

    def functions(self, database: str) -> list[str]:
        return sorted(self._call("get_functions", database, "*"))

    def function(self, name: Name) -> StoredFunction | None:
        # Some servers answer a missing function with a general error.
        exists = all(map(is_storable, name)) and name.name in self._call("get_functions", *name)
        stored = self._call("get_function", *name) if exists else None
        return stored and functions.decoded(stored)

    def put_function(self, function: StoredFunction) -> None:
        if self.function(function.name):  # altering one leaves its resources as they were
            self.drop_function(function.name)
        self._call("create_function", functions.encoded(function))

    def drop_function(self, name: Name) -> None:
        self._call("drop_function", *name)


def _hive_name(table: Table, folder: str) -> str:
    return folder_of({column.lower(): text for column, text in values_of(table, folder).items()})


def _new_partition(stored: Any, table: Table, partition: Partition) -> Any:
    storage = copy.copy(stored.sd)
    storage.location = paths.with_scheme(location_of(table, partition))
    values = [text or NULL_VALUE for text in values_of(table, partition.folder).values()]
    return structs.Partition(values, stored.dbName, stored.tableName, 0, 0, storage, {})
