"""The format `jdbc`: which database a URL means, and how rows are written to it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.parser import parse_schema
from sparksql.core.task import TaskContext
from sparksql.errors import error, unsupported
from sparksql.settings.base import BOOLEAN
from sparksql.sources.connector import Connector, Write
from sparksql.sources.jdbc.connection import Connection
from sparksql.sources.jdbc.database import TABLE_NAME, Database, invalid, quoted
from sparksql.sources.jdbc.postgresql import PostgreSQL
from sparksql.sources.jdbc.source import JdbcSource
from sparksql.sources.jdbc.sqlite import SQLite
from sparksql.sources.options import Options


def database_of(options: Options) -> Database:
    url = re.fullmatch(r"jdbc:([\w-]+):(.*)", (options.text("url") or "").strip(), re.DOTALL)
    if url is None:
        raise invalid("The option `url` must start with jdbc:postgresql: or jdbc:sqlite:")
    if url[1] not in ("postgresql", "sqlite"):
        raise unsupported(f"the database {url[1]}; read it with a Python data source (spark.dataSource.register)")
    return (SQLite if url[1] == "sqlite" else PostgreSQL)(url[2], options)


class Jdbc(Connector):
    def source(self, options: Options, schema: t.StructType | None) -> JdbcSource:
        return JdbcSource(database_of(options), schema, None)

    def write(self, options: Options, schema: t.StructType, mode: str) -> Write | None:
        write = _JdbcWrite(database_of(options), schema, mode)
        with write.database.connect(is_writing=True) as connection:
            return write if write.check(connection) is not None else None


class _JdbcWrite(Write):
    """One transaction drops, creates and fills the table, so others see it as it was until all rows are in."""

    needs_one_task = True

    def __init__(self, database: Database, schema: t.StructType, mode: str) -> None:
        self.database, self._options, self._mode = database, database.options, mode
        self._table, self._schema = (self._options.text("dbtable") or "").strip(), schema
        if not TABLE_NAME.fullmatch(self._table) or self._options.text("query"):
            raise invalid('A write needs a table in the option `dbtable`, such as sales.orders or "My Table"')
        if not schema.fields:
            raise invalid("A table needs at least one column")
        self._options.check_distinct(schema.names)
        declared = {self._options.folded(field.name): field.dataType for field in schema}
        chosen = self._options.text("createTableColumnTypes")
        for field in parse_schema(chosen, self._options.settings) if chosen else ():
            if self._options.folded(field.name) not in declared:
                raise invalid(f"createTableColumnTypes names `{field.name}`, which is not a column")
            declared[self._options.folded(field.name)] = field.dataType
        self._definitions = []
        for field, data_type in zip(schema, declared.values()):
            for each in (field.dataType, data_type):
                if database.type_name(each) is None:
                    raise error("UNRECOGNIZED_SQL_TYPE", database=database.name, column=field.name, type=each.sql)
            nulls = "" if field.nullable else " NOT NULL"
            self._definitions.append(f"{quoted(field.name)} {database.type_name(data_type)}{nulls}")

    def check(self, connection: Connection) -> bool | None:
        """Whether the table exists, or None if it is to be left alone."""
        exists = bool(self.database.column_names(connection, self._table))
        if exists and self._mode == "error":
            raise error("TABLE_OR_VIEW_ALREADY_EXISTS", name=self._table)
        return None if exists and self._mode == "ignore" else exists

    def task(self, batches: Iterator[pa.RecordBatch], task: TaskContext) -> None:
        with self.database.connect(is_writing=True) as connection:
            if (exists := self.check(connection)) is None:
                return
            fields, replaces = self._schema.fields, exists and self._mode == "overwrite"
            if replaces and self._options.parsed("truncate", BOOLEAN, False):
                connection.run(self.database.truncation(self._table))
            elif replaces:
                connection.run(f"DROP TABLE {self._table}")
                exists = False
            if exists:
                fields = self._as_in_table(connection)
            else:
                suffix = self._options.text("createTableOptions") or ""
                connection.run(f"CREATE TABLE {self._table} ({', '.join(self._definitions)}) {suffix}")
            self.database.insert(connection, self._table, fields, filter(len, batches))
            task.check_killed()
            connection.commit()

    def _as_in_table(self, connection: Connection) -> list[t.StructField]:
        present = self.database.column_names(connection, self._table)
        names = {self._options.folded(name): name for name in present}
        for name in self._schema.names:
            if self._options.folded(name) not in names:
                raise error("COLUMN_NOT_DEFINED_IN_TABLE", column=name, columns=", ".join(present))
        return [
            t.StructField(f.name if f.name in present else names[self._options.folded(f.name)], f.dataType)
            for f in self._schema
        ]

    def commit(self, messages: Sequence[Any]) -> None:
        """The task has committed."""

    def abort(self, messages: Sequence[Any]) -> None:
        """The database has rolled back."""
