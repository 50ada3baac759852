"""The embedded metastore: one SQLite file of JSON records, which the first change creates."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sparksql.catalog.names import DEFAULT, Name
from sparksql.catalog.records import Database, Partition, StoredFunction, StoredView, Table
from sparksql.catalyst.table_commands import Buckets, HiveFormat
from sparksql.catalyst.types import StructType
from sparksql.errors import error

if TYPE_CHECKING:
    import sqlite3

FORMAT_VERSION = 1

_WAIT_SECONDS = 60
_LAYOUT = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE databases (name TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE tables (database TEXT, name TEXT, record TEXT NOT NULL, PRIMARY KEY (database, name));
    CREATE TABLE functions (database TEXT, name TEXT, record TEXT NOT NULL, PRIMARY KEY (database, name));
    CREATE TABLE partitions (
        database TEXT, name TEXT, folder TEXT, location TEXT, PRIMARY KEY (database, name, folder)
    ) WITHOUT ROWID;
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_NAMED = "WHERE database = ? AND name = ?"
_PUT_PARTITION = "REPLACE INTO partitions VALUES (?, ?, ?, ?)"
_KINDS = {kind.__name__: kind for kind in (Database, Table, StoredView, StoredFunction)}
_FIELD_READERS: dict[str, Callable[[Any], Any]] = {
    "name": lambda name: name if isinstance(name, str) else Name(*name),
    "reads": lambda names: tuple(Name(*name) for name in names),
    "buckets": lambda fields: Buckets(fields[0], tuple(fields[1]), tuple(fields[2])),
    "hive": lambda fields: HiveFormat(*fields),
    **dict.fromkeys(("schema", "returns"), StructType.fromJson),
    **dict.fromkeys(("partition_by", "cluster_by", "query_columns"), tuple),
}
_PATHS = ("location", "arriving_from")


class EmbeddedMetastore:
    """Implements `Metastore`. Each call has its own connection, so nothing stays open and nothing grows stale."""

    def __init__(self, folder: str, warehouse: str) -> None:
        self._folder, self._warehouse = folder, warehouse
        self._file = os.path.join(folder, "catalog.sqlite")
        self._thread = threading.local()
        self._decoded = functools.lru_cache(1024)(self._decode)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        if getattr(self._thread, "has_lock", False):
            yield
            return
        try:
            # The options of tables may hold passwords, and a folder that was there before may be open to all.
            os.makedirs(self._folder, 0o700, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self._file, os.O_CREAT | os.O_EXCL, 0o600))
            descriptor = os.open(os.path.join(self._folder, "lock"), os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as failure:
            raise error("CATALOG_STORE.UNUSABLE", path=self._folder, cause=failure.strerror) from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            self._thread.has_lock = True
            yield
        finally:
            self._thread.has_lock = False
            os.close(descriptor)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """With the format's version, which is 0 until the first change."""
        import sqlite3

        try:
            with contextlib.closing(sqlite3.connect(self._file, _WAIT_SECONDS)) as connection, connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise error("CATALOG_STORE.TOO_NEW", path=self._file, found=version, known=FORMAT_VERSION)
                yield connection, version
        except sqlite3.Error as failure:
            raise error("CATALOG_STORE.UNUSABLE", path=self._file, cause=failure) from None

    def _rows(self, query: str, *values: str) -> list[Any]:
        try:
            os.stat(self._file)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as failure:
            raise error("CATALOG_STORE.UNUSABLE", path=self._file, cause=failure.strerror) from None
        with self._connection() as (connection, version):
            return connection.execute(query, values).fetchall() if version else []

    @contextlib.contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self.locked(), self._connection() as (connection, version):
            if not version:
                connection.executescript(_LAYOUT)
            yield connection

    def _record(self, source: str, *values: str) -> Any:
        rows = self._rows(f"SELECT record FROM {source}", *values)
        return self._decoded(rows[0][0]) if rows else None

    def _encode(self, record: object) -> str:
        """Paths in the warehouse are kept relative to it, so that it can be moved or copied whole."""
        fields = {"kind": type(record).__name__, **vars(record)}
        for key in _PATHS:
            if fields.get(key):
                fields[key] = f"{fields[key]}/".removeprefix(f"{self._warehouse}/")[:-1] or "."
        return json.dumps(fields, default=StructType.jsonValue)

    def _decode(self, text: str) -> Any:
        fields = json.loads(text)
        for key, value in fields.items():
            if value is not None and key in _FIELD_READERS:
                fields[key] = _FIELD_READERS[key](value)
            elif value and key in _PATHS and "://" not in value:
                fields[key] = self._warehouse if value == "." else os.path.join(self._warehouse, value)
        return _KINDS[fields.pop("kind")](**fields)

    def databases(self) -> list[str]:
        return sorted({DEFAULT, *(name for (name,) in self._rows("SELECT name FROM databases"))})

    def database(self, name: str) -> Database | None:
        stored = self._record("databases WHERE name = ?", name)
        return stored or (Database(DEFAULT, self._warehouse, "default database") if name == DEFAULT else None)

    def put_database(self, database: Database) -> None:
        with self._changing() as store:
            store.execute("REPLACE INTO databases VALUES (?, ?)", (database.name, self._encode(database)))

    def drop_database(self, name: str) -> None:
        with self._changing() as store:
            store.execute("DELETE FROM databases WHERE name = ?", (name,))

    def tables(self, database: str) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM tables WHERE database = ? ORDER BY 1", database)]

    def table(self, name: Name) -> Table | StoredView | None:
        return self._record(f"tables {_NAMED}", *name)

    def put_table(
        self, table: Table | StoredView, was: Name | None = None, partitions: Iterable[Partition] | None = None
    ) -> None:
        with self._changing() as store:
            if was is not None:
                store.execute(f"DELETE FROM tables {_NAMED}", was)
                store.execute(f"UPDATE partitions SET database = ?, name = ? {_NAMED}", (*table.name, *was))
            store.execute("REPLACE INTO tables VALUES (?, ?, ?)", (*table.name, self._encode(table)))
            if partitions is not None:
                store.execute(f"DELETE FROM partitions {_NAMED}", table.name)
                store.executemany(_PUT_PARTITION, [(*table.name, *partition) for partition in partitions])

    def drop_table(self, name: Name) -> None:
        with self._changing() as store:
            store.execute(f"DELETE FROM tables {_NAMED}", name)
            store.execute(f"DELETE FROM partitions {_NAMED}", name)

    def partitions(self, table: Name) -> list[Partition]:
        query = f"SELECT folder, location FROM partitions {_NAMED} ORDER BY folder"
        return list(map(Partition._make, self._rows(query, *table)))

    def change_partitions(self, table: Name, put: Iterable[Partition] = (), dropped: Iterable[str] = ()) -> None:
        with self._changing() as store:
            store.executemany(f"DELETE FROM partitions {_NAMED} AND folder = ?", [(*table, each) for each in dropped])
            store.executemany(_PUT_PARTITION, [(*table, *partition) for partition in put])

    def functions(self, database: str) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM functions WHERE database = ? ORDER BY 1", database)]

    def function(self, name: Name) -> StoredFunction | None:
        return self._record(f"functions {_NAMED}", *name)

    def put_function(self, function: StoredFunction) -> None:
        with self._changing() as store:
            store.execute("REPLACE INTO functions VALUES (?, ?, ?)", (*function.name, self._encode(function)))

    def drop_function(self, name: Name) -> None:
        with self._changing() as store:
            store.execute(f"DELETE FROM functions {_NAMED}", name)
