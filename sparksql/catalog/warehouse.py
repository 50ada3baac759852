"""The lasting catalog: a metastore, and the folders that must stay in step with it.

A managed table's folder is made, replaced, renamed and removed in one way. The record is changed first, and names the
folder that is to arrive at the table's location. Whoever next reads such a record makes the move, so a process may die
at any step and leave the table as it was before or after.
"""

from __future__ import annotations

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from sparksql.catalog.metastore import Metastore
from sparksql.catalog.names import DEFAULT, GLOBAL_TEMP, Name, check_storable, is_storable
from sparksql.catalog.records import Database, Partition, StoredView, Table
from sparksql.errors import error, unsupported
from sparksql.lazy import cached_property
from sparksql.settings import Settings, catalog
from sparksql.sources.formats import is_delta
from sparksql.storage import access, configuration, files, paths

if TYPE_CHECKING:
    from sparksql.sources.delta.log import Log

STORE_FOLDER = ".sparksql-catalog"


def hidden_beside(location: str) -> str:
    return os.path.join(os.path.dirname(location), f".sparksql-table-{uuid.uuid4().hex}")


def holds_anything(location: str) -> bool:
    entry = files.entry_at(location)
    return entry is not None and (not entry.is_folder or bool(files.list_folder(location)))


def remove(folder: str) -> None:
    if files.entry_at(folder):
        files.remove_folder(folder)


@contextlib.contextmanager
def changing_files(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise error("TASK_WRITE_FAILED", path=location, cause=files.reason(failure)) from None


def use_keys(table: Table, settings: Settings) -> None:
    configuration.use_for(table.location, settings.texts, table.options)


class Warehouse:
    """Making one touches no file."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.location = paths.resolve(settings[catalog.WAREHOUSE])
        given = settings[catalog.STORE_FOLDER]
        self._store_folder = paths.resolve(given) if given else os.path.join(self.location, STORE_FOLDER)

    @cached_property
    def store(self) -> Metastore:
        from sparksql.catalog.embedded import EmbeddedMetastore

        if uris := self._settings[catalog.METASTORE_URIS] or self._settings[catalog.HADOOP_METASTORE_URIS]:
            from sparksql.catalog.hive.metastore import HiveMetastore

            return HiveMetastore(uris, self._settings)
        if paths.is_remote(self._store_folder):
            raise unsupported(f"a catalog's store on a remote file system; set {catalog.STORE_FOLDER.key}")
        return EmbeddedMetastore(self._store_folder, self.location)

    def given_location(self, text: str, base: str | None = None) -> str:
        """A user's LOCATION. As in Spark, a relative one starts at `base`, if there is one."""
        is_relative = base is not None and text and not text.startswith("/") and ":/" not in text
        return access.checked(paths.resolve(f"{base}/{text}" if is_relative else text))

    def check_replaceable(self, location: str) -> None:
        if paths.is_within(paths.real(self._store_folder), paths.real(location)):
            raise error("INVALID_PATH", path=location, problem="the catalog's store lies in it")

    def reachable(self, folder: str) -> str:
        """A folder that the catalog owns. Confined users may reach those in the warehouse, but only through it."""
        if access.is_confined() and folder != self.location and paths.is_within(folder, self.location):
            access.admit(folder)
        return access.checked(folder)

    def folder_of(self, table: Table, settings: Settings | None = None) -> str:
        """With `settings`, a remote store is then reached with the keys in them and in the table's options."""
        if settings is not None:
            use_keys(table, settings)
        return self.reachable(table.location) if table.is_managed else access.checked(table.location)

    def log_of(self, table: Table, settings: Settings) -> Log:
        """Of a Delta table."""
        from sparksql.sources.delta.log import Log
        from sparksql.sources.options import Options

        return Log(self.folder_of(table, settings), Options(table.options, settings))

    def as_logged(self, table: Table, settings: Settings) -> Table:
        """A Delta table's record with what its log says now, since any program may have changed that."""
        if not is_delta(table.format):
            return table
        now = self.log_of(table, settings).snapshot()
        others = {key: text for key, text in table.properties.items() if not key.startswith("delta.")}
        return replace(table, schema=now.schema, partition_by=now.partition_by, properties=others | now.properties)

    def database(self, name: str) -> Database:
        if (database := self.store.database(name)) is None:
            raise error("SCHEMA_NOT_FOUND", name=name)
        return database

    def default_location(self, name: Name) -> str:
        check_storable(name.name)
        return os.path.join(self.database(name.database).location, name.name)

    def create_database(self, database: Database, if_not_exists: bool) -> None:
        check_storable(database.name)
        if database.name == GLOBAL_TEMP:
            raise error("RESERVED_DATABASE_NAME", name=database.name)
        with self.store.locked():
            if self.store.database(database.name) is None:
                self.store.put_database(database)
            elif not if_not_exists:
                raise error("SCHEMA_ALREADY_EXISTS", name=database.name)

    def drop_database(self, name: str, cascade: bool, settings: Settings) -> None:
        """Its folder goes only if nothing is left in it, since external tables may lie there."""
        if name == DEFAULT:
            raise error("UNSUPPORTED_FEATURE.DROP_DATABASE", name=name)
        store = self.store
        with store.locked():
            location, tables, functions = self.database(name).location, store.tables(name), store.functions(name)
            if (tables or functions) and not cascade:
                raise error("SCHEMA_NOT_EMPTY", name=name)
            for table in tables:
                if isinstance(found := store.table(Name(name, table)), Table):
                    use_keys(found, settings)
                self.drop(Name(name, table))
            for function in functions:
                store.drop_function(Name(name, function))
            store.drop_database(name)
            if location == os.path.join(self.location, f"{name}.db"):
                configuration.use_for(location, settings.texts, {})
                files.remove_if_empty(self.reachable(location))

    def find(self, name: Name) -> Table | StoredView | None:
        found = self.store.table(name) if is_storable(name.name) else None  # a path needs no store
        if isinstance(found, Table) and found.arriving_from:
            with self.store.locked():
                found = self.store.table(name)
                if isinstance(found, Table) and found.arriving_from:
                    self._bring_in(found)
                    self.store.put_table(found := replace(found, arriving_from=None))
        return found

    def current(self, table: Table) -> Table:
        """The present record of a table that was looked up earlier."""
        found = self.find(table.name)
        if not isinstance(found, Table):
            raise error("TABLE_OR_VIEW_NOT_FOUND", name=table.name, suggestion="")
        return found

    def _bring_in(self, table: Table) -> None:
        assert table.arriving_from is not None
        source, target = self.reachable(table.arriving_from), self.reachable(table.location)
        old = self.reachable(os.path.join(os.path.dirname(target), f".{os.path.basename(source)}-replaced"))
        with changing_files(target):
            if files.entry_at(source):
                if files.entry_at(target):
                    remove(old)
                    files.move(target, old)
                files.move(source, target)
            remove(old)

    def check_free(self, name: Name) -> None:
        check_storable(name.name)
        self.database(name.database)
        if self.store.table(name) is not None:
            raise error("TABLE_OR_VIEW_ALREADY_EXISTS", name=name)

    def check_vacant(self, table: Table) -> None:
        """What lies there may be another program's data, which dropping the table would delete."""
        if holds_anything(self.folder_of(table)):
            raise error("LOCATION_ALREADY_EXISTS", name=table.name, path=table.location)

    def create(self, table: Table, replaces: Table | None, filled: Iterable[str] | None = None) -> None:
        """`filled` names the folders, below the table's own, into which its first rows were written."""
        with self.store.locked():
            if replaces is None:
                self.check_free(table.name)
            is_filled = filled is not None and not table.arriving_from
            takes_over = replaces is not None and replaces.is_managed and replaces.location == table.location
            if table.is_managed and not takes_over and not is_filled:
                self.check_vacant(table)
            if table.is_managed and not table.arriving_from:
                with changing_files(table.location):
                    files.create_folder(self.folder_of(table))
            self.store.put_table(table, partitions=map(Partition, filter(None, filled or ())))
            self.find(table.name)
            if replaces is not None and replaces.is_managed and not paths.overlap(replaces.location, table.location):
                with changing_files(replaces.location):
                    remove(self.folder_of(replaces))

    def drop(self, name: Name) -> None:
        with self.store.locked():
            table = self.find(name)
            if not (isinstance(table, Table) and table.is_managed):
                return self.store.drop_table(name)
            folder = self.folder_of(table)
            self.check_replaceable(folder)
            if os.access(os.path.dirname(folder), os.W_OK) and not os.path.ismount(folder):
                folder = self.reachable(hidden_beside(folder))
                self.store.put_table(leaving := replace(table, location=folder, arriving_from=table.location))
                self._bring_in(leaving)
            self.store.drop_table(name)
        with changing_files(folder):
            remove(folder)

    def rename(self, old: Name, new: Name) -> None:
        with self.store.locked():
            self.check_free(new)
            if (found := self.find(old)) is None:
                raise error("TABLE_OR_VIEW_NOT_FOUND", name=old, suggestion="")
            found = replace(found, name=new)
            if isinstance(found, Table) and found.is_managed and found.location == self.default_location(old):
                if paths.is_remote(found.location):
                    raise unsupported("renaming a managed table on a remote file system")
                found = replace(found, location=self.default_location(new), arriving_from=self.folder_of(found))
                self.check_vacant(found)
            self.store.put_table(found, was=old)
            self.find(new)
