"""Connections and cursors."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.client.address import parse_url
from sparksql.client.backend import Backend, Heading, Statement
from sparksql.client.errors import InterfaceError, OperationalError, ProgrammingError, translated
from sparksql.columnar.arrays import arrow_type

if TYPE_CHECKING:
    from sparksql.server.parameters import Parameters
    from sparksql.sql import SparkSession

Row = tuple[Any, ...]


class Column(NamedTuple):
    """An item of a cursor's `description`. `type_code` is Spark's name for the type, such as `array<int>`."""

    name: str
    type_code: str
    display_size: None
    internal_size: None
    precision: int | None
    scale: int | None
    null_ok: bool


def connect(
    target: str | SparkSession | None = None,
    *,
    user: str | None = None,
    password: str | None = None,
    ca_file: str | None = None,
    conf: Mapping[str, object] | None = None,
) -> Connection:
    """`target` is a server's URL, or a session to use. With none, the connection gets a new session in this process.

    `ca_file` holds the certificates to trust in place of the system's, and turns TLS on. `conf` holds settings.
    """
    settings = {
        key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in (conf or {}).items()
    }
    if not isinstance(target, str):
        from sparksql.client.local import LocalBackend

        if (user, password, ca_file) != (None, None, None):
            raise InterfaceError("`user`, `password` and `ca_file` need a server's URL.")
        with translated():
            return Connection(LocalBackend(target, settings))
    try:
        from sparksql.client.remote import RemoteBackend
    except ModuleNotFoundError as missing:
        raise InterfaceError(f"Talking to a server needs {missing.name}: install sparksql's `server` extra.") from None
    address = parse_url(target)
    address = address._replace(
        user=user or address.user,
        password=password or address.password,
        tls=address.tls or ca_file is not None,
        configuration=address.configuration | settings,
    )
    return Connection(RemoteBackend(address, ca_file))


class Connection:
    """It has its own settings and temporary views. There are no transactions: each statement takes effect at once."""

    def __init__(self, backend: Backend) -> None:
        self._backend: Backend | None = backend
        self._cursors: weakref.WeakSet[Cursor] = weakref.WeakSet()

    def _open_backend(self) -> Backend:
        if self._backend is None:
            raise InterfaceError("The connection is closed.")
        return self._backend

    def cursor(self) -> Cursor:
        self._open_backend()
        self._cursors.add(cursor := Cursor(self))
        return cursor

    def execute(self, operation: str, parameters: Parameters = None) -> Cursor:
        """On a new cursor."""
        return self.cursor().execute(operation, parameters)

    def commit(self) -> None:
        self._open_backend()

    def close(self) -> None:
        backend, self._backend = self._backend, None
        if backend is not None:
            for cursor in list(self._cursors):
                cursor.close()
            backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class Cursor:
    """Fetches rows as tuples, or as Arrow batches."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self._statement: Statement | None = None
        self._is_closed = False
        self._forget_result()

    def _forget_result(self) -> None:
        statement, self._statement = self._statement, None
        if statement is not None:
            statement.close()
        self.rowcount = -1  # known once the last row has been fetched
        self._heading: Heading | None = None
        self._rows: Iterator[Row] = iter(())
        self._batch: pa.RecordBatch | None = None  # the one that `_rows` come from
        self._rows_fetched, self._is_cancelled = 0, False

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("The cursor is closed.")

    def execute(self, operation: str, parameters: Parameters = None, *, max_rows: int | None = None) -> Self:
        """Returns once the statement has ended. `parameters` is a sequence for `?` or a mapping for `:name`.

        `max_rows` acts as a LIMIT around the query.
        """
        self._check_open()
        if max_rows is not None and not (type(max_rows) is int and 0 <= max_rows < 1 << 31):
            raise ProgrammingError(f"`max_rows` is a number of rows, not {max_rows!r}.")
        if not isinstance(operation, str):
            raise ProgrammingError(f"A statement is a string, not {type(operation).__name__}.")
        if isinstance(parameters, str | bytes) or not isinstance(parameters, Mapping | Sequence | None):
            raise ProgrammingError(f"Parameters are a sequence or a mapping, not {type(parameters).__name__}.")
        self._forget_result()
        statement = self._statement = self.connection._open_backend().statement()
        try:
            with translated():
                values = dict(parameters) if isinstance(parameters, Mapping) else list(parameters or ())
                self._heading = statement.run(operation, values or None, max_rows)
        except BaseException:
            self._forget_result()
            raise
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> None:
        for parameters in seq_of_parameters:
            self.execute(operation, parameters)

    def cancel(self) -> None:
        """From any thread. The running `execute`, or the next fetch of a batch, raises `OperationalError`."""
        if (statement := self._statement) is not None:
            self._is_cancelled = True
            statement.cancel()

    @property
    def schema(self) -> t.StructType | None:
        """The result's columns with Spark's types, or None if the statement gives no rows."""
        return self._heading.schema if self._heading and self._heading.schema.fields else None

    @property
    def time_zone(self) -> str | None:
        """The session's, when the statement ran."""
        return self._heading.time_zone if self._heading and self.schema else None

    @property
    def description(self) -> list[Column] | None:
        def describe(field: t.StructField) -> Column:
            kind = field.dataType
            precision, scale = (kind.precision, kind.scale) if isinstance(kind, t.DecimalType) else (None, None)
            return Column(field.name, kind.simpleString(), None, None, precision, scale, field.nullable)

        return None if self.schema is None else list(map(describe, self.schema))

    def _result_schema(self) -> t.StructType:
        self._check_open()
        if self.schema is None:
            raise ProgrammingError("There is nothing to fetch: no statement that gives rows has run.")
        return self.schema

    def _next_batch(self) -> pa.RecordBatch | None:
        if self._statement is None:
            return None
        if self._is_cancelled:
            raise OperationalError("[SPARK_JOB_CANCELLED] The fetch was cancelled.", "HY008")
        with translated():
            batch = self._statement.fetch()
        if batch is None:
            self._statement.close()
            self._statement, self.rowcount = None, self._rows_fetched
        else:
            self._rows_fetched += batch.num_rows
        return batch

    def fetch_batch(self) -> pa.RecordBatch | None:
        """The next rows as Arrow, or None after the last. `schema` has their Spark types."""
        names = self._result_schema().names
        left = sum(1 for _ in self._rows)
        batch = self._batch.slice(self._batch.num_rows - left) if self._batch and left else self._next_batch()
        self._batch = None
        return None if batch is None else batch.rename_columns(names)

    def fetch_table(self) -> pa.Table:
        """All remaining rows as Arrow."""
        schema = pa.schema([(field.name, arrow_type(field.dataType)) for field in self._result_schema()])
        batches = []
        while (batch := self.fetch_batch()) is not None:
            batches.append(batch)
        return pa.Table.from_batches(batches, schema)

    def _fetch(self, count: int | None) -> list[Row]:
        schema = self._result_schema()
        rows = list(itertools.islice(self._rows, count))
        while count is None or len(rows) < count:
            from sparksql.client.rows import python_rows

            self._batch = self._next_batch()
            if self._batch is None:
                break
            with translated():
                self._rows = python_rows(self._batch, schema)
            rows += itertools.islice(self._rows, None if count is None else count - len(rows))
        return rows

    def fetchone(self) -> Row | None:
        return next(iter(self._fetch(1)), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return self._fetch(max(0, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        return self._fetch(None)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = next(self._rows, None) or self.fetchone()
        if row is None:
            raise StopIteration
        return row

    def setinputsizes(self, sizes: object) -> None:
        """Has no effect, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Has no effect, as PEP 249 allows."""

    def close(self) -> None:
        self._is_closed = True
        self._forget_result()

    __del__ = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
