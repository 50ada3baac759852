"""What differs from one kind of database to the next."""

from __future__ import annotations

import contextlib
import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.errors import PySparkException, error
from sparksql.functions.evaluator import evaluate
from sparksql.sources.jdbc.connection import Connection, translating
from sparksql.sources.options import Options

_PART = r'(?:[^\W\d][\w$]*|"(?:[^"\0]|"")+")'
TABLE_NAME = re.compile(rf"{_PART}(?:\.{_PART}){{0,2}}")


def quoted(name: str) -> str:
    if not name or "\0" in name:
        raise invalid(f"A database's column cannot be named {name!r}")
    return '"' + name.replace('"', '""') + '"'


def invalid(problem: str) -> PySparkException:
    return error("INVALID_JDBC_OPTIONS", problem=problem)


def cast(array: pa.Array, data_types: Sequence[t.DataType], zone: str) -> pa.Array:
    """From the first type through each of the others."""
    value: e.Expression = e.Attribute("value", data_types[0], True, 0)
    for data_type in data_types[1:]:
        value = value if data_type == value.data_type else e.Cast(value, data_type, e.Mode.ANSI, zone)
    return array if isinstance(value, e.Attribute) else evaluate([value], {0: array}, len(array))[0]


class Column(NamedTuple):
    name: str
    types: tuple[t.DataType, ...]  # in which its values arrive, then those that they are cast to
    selected: str  # the SQL that fetches it
    compared_as: t.DataType | None = None  # if the database compares its values as Spark does those of this type

    @property
    def data_type(self) -> t.DataType:
        return self.types[-1]


class Database(ABC):
    """Tasks get it pickled. Only `label` is ever shown."""

    name: ClassVar[str]  # in lower case, that of its extra and its driver
    label: str
    secrets: Sequence[str] = ()
    path = "/"  # what a confined user must be allowed to reach

    def __init__(self, options: Options) -> None:
        self.options = options
        try:
            importlib.import_module(f"adbc_driver_{self.name.lower()}")
        except ImportError:
            raise error("PACKAGE_NOT_INSTALLED", what=self.name, extra=self.name.lower()) from None

    @contextlib.contextmanager
    def connect(self, is_writing: bool = False) -> Iterator[Connection]:
        with translating(self.label, self.secrets), contextlib.ExitStack() as closing:
            with translating(self.label, self.secrets, "CONNECTION"):
                connection = Connection(self._open(is_writing), closing, self._query_options())
            self._start(connection)
            if not is_writing and (statement := self.options.text("sessionInitStatement")):
                connection.run(statement)
            yield connection

    @abstractmethod
    def _open(self, is_writing: bool) -> Any:
        """An `AdbcDatabase`, if the caller may reach it."""

    @abstractmethod
    def _query_options(self) -> dict[str, str]: ...

    @abstractmethod
    def _start(self, connection: Connection) -> None: ...

    @abstractmethod
    def columns(self, connection: Connection, relation: str) -> list[Column]:
        """Of anything that may follow FROM."""

    @abstractmethod
    def column_names(self, connection: Connection, table: str) -> list[str]:
        """There are none if the table does not exist."""

    @abstractmethod
    def parameter(self, number: int, data_type: t.DataType) -> str:
        """The SQL for a value that is bound as text. Numbers start at 1."""

    def among(self, column: str, parameters: Sequence[str], data_type: t.DataType) -> str:
        return f"{column} IN ({', '.join(parameters)})"

    @abstractmethod
    def select(
        self, connection: Connection, columns: Sequence[Column], rest: str, values: Sequence[str]
    ) -> Iterator[pa.RecordBatch]:
        """`rest` starts with FROM."""

    @abstractmethod
    def type_name(self, data_type: t.DataType) -> str | None:
        """For CREATE TABLE."""

    @abstractmethod
    def truncation(self, table: str) -> str: ...

    @abstractmethod
    def insert(
        self, connection: Connection, table: str, fields: Sequence[t.StructField], batches: Iterable[pa.RecordBatch]
    ) -> None:
        """Plain batches. The fields have the names of the table's columns."""
