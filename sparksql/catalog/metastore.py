"""What the catalog asks of the place where its records last."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from sparksql.catalog.names import Name
from sparksql.catalog.records import Database, Partition, StoredFunction, StoredView, Table


class Metastore(Protocol):
    """Each change is whole or absent. It touches no table's files, and checks nothing: callers do, while `locked`."""

    def locked(self) -> AbstractContextManager[object]:
        """Keeps other writers waiting. A thread may enter it again."""

    def databases(self) -> list[str]:
        """Sorted, like the other lists."""

    def database(self, name: str) -> Database | None: ...

    def put_database(self, database: Database) -> None: ...

    def drop_database(self, name: str) -> None:
        """It is empty."""

    def tables(self, database: str) -> list[str]:
        """The names of its tables and views."""

    def table(self, name: Name) -> Table | StoredView | None: ...

    def put_table(
        self, table: Table | StoredView, was: Name | None = None, partitions: Iterable[Partition] | None = None
    ) -> None:
        """Adds or replaces it. `was` is its name until now, and `partitions` take the place of all that it had."""

    def drop_table(self, name: Name) -> None:
        """Its partitions go too."""

    def partitions(self, table: Name) -> list[Partition]: ...

    def change_partitions(self, table: Name, put: Iterable[Partition] = (), dropped: Iterable[str] = ()) -> None: ...

    def functions(self, database: str) -> list[str]: ...

    def function(self, name: Name) -> StoredFunction | None: ...

    def put_function(self, function: StoredFunction) -> None: ...

    def drop_function(self, name: Name) -> None: ...
