"""Where the shell's statements run: in this process, or on a server."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from sparksql.catalyst.plans import Limit
from sparksql.catalyst.types import StructType
from sparksql.cli.formats import Result
from sparksql.errors import PySparkException
from sparksql.settings import Settings, language
from sparksql.sql import SparkSession


class Backend(Protocol):
    @property
    def spark(self) -> SparkSession | None:
        """None for a server."""

    @property
    def settings(self) -> Settings: ...

    @property
    def greeting(self) -> str: ...

    def run(self, statement: str, most_rows: int | None = None) -> AbstractContextManager[Result]:
        """The result may have more than `most_rows`. Leaving the block cancels what is left of the statement."""

    def names(self, kind: str) -> list[str]:
        """Of the TABLES or FUNCTIONS."""

    def schema_of(self, table: str) -> StructType:
        """Takes a name as SQL writes it."""


class LocalBackend:
    def __init__(self, spark: SparkSession) -> None:
        self.spark, self._runtime = spark, spark._application.runtime

    @property
    def settings(self) -> Settings:
        return self.spark._settings

    @property
    def greeting(self) -> str:
        return "" if self._runtime.ui is None else f"Web UI: {self._runtime.ui.url}"

    @contextlib.contextmanager
    def run(self, statement: str, most_rows: int | None = None) -> Iterator[Result]:
        with self._runtime.job_group("shell", statement):
            frame = self.spark.sql(statement)
        if not frame.columns:
            yield Result(StructType(), iter(()), self.settings)
            return
        from sparksql.cli.stream import stream_batches

        query = frame._query(None if most_rows is None else Limit(most_rows, frame._plan))
        with contextlib.closing(stream_batches(query, statement)) as batches:
            yield Result(frame._plan.schema, batches, self.settings)

    def names(self, kind: str) -> list[str]:
        if kind == "TABLES":
            return [table.name for table in self.spark.catalog.listTables()]
        return [row[0] for row in self.spark.sql(f"SHOW {kind}").collect()]

    def schema_of(self, table: str) -> StructType:
        return self.spark.sql(f"SELECT * FROM {table}").schema


class RemoteBackend:
    spark = None

    def __init__(self, url: str, settings: Mapping[str, str], user: str | None, ca_file: str | None) -> None:
        from sparksql.client import connect
        from sparksql.client.address import parse_url

        with _as_own_errors():
            address = parse_url(url)
            password = address.password or os.environ.get("SPARKSQL_PASSWORD")
            if (user or address.user) and password is None and sys.stdin.isatty():
                import getpass

                password = getpass.getpass()
            self._connection = connect(url, user=user, password=password, ca_file=ca_file, conf=settings)
        self.settings = Settings(settings)
        self.greeting = f"Connected to {address.host}:{address.port}."

    @contextlib.contextmanager
    def run(self, statement: str, most_rows: int | None = None) -> Iterator[Result]:
        with _as_own_errors(), self._connection.cursor() as cursor:
            cursor.execute(statement, max_rows=most_rows)
            settings = self.settings.updated({language.TIME_ZONE.key: cursor.time_zone or "UTC"})
            yield Result(cursor.schema or StructType(), iter(cursor.fetch_batch, None), settings)

    def names(self, kind: str) -> list[str]:
        with self.run(f"SHOW {kind}") as result:
            return [name for batch in result.batches for name in batch.column(int(kind == "TABLES")).to_pylist()]

    def schema_of(self, table: str) -> StructType:
        with self.run(f"SELECT * FROM {table} LIMIT 0") as result:
            return result.schema

    def close(self) -> None:
        self._connection.close()


@contextlib.contextmanager
def _as_own_errors() -> Iterator[None]:
    from sparksql.client import Error

    try:
        yield
    except Error as failure:
        raise PySparkException(str(failure)) from None
