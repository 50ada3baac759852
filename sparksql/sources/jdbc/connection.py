"""A connection through ADBC. Its DB-API layer is passed over, since that imports pandas."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.columnar.arrays import make_batch
from sparksql.columnar.values import from_internal_values
from sparksql.errors import error


@contextlib.contextmanager
def translating(label: str, secrets: Iterable[str], condition: str = "UNCLASSIFIED") -> Iterator[None]:
    """Turns the driver's errors into ours."""
    import adbc_driver_manager

    try:
        yield
        return
    except (adbc_driver_manager.Error, OSError, pa.ArrowException) as failure:
        cause = " ".join(str(failure).partition("\nQuery was:")[0].split())
    for secret in filter(None, secrets):
        cause = cause.replace(secret, "***")
    raise error(f"FAILED_JDBC.{condition}", url=label, cause=cause)


class Connection:
    """All that it does is one transaction, which is rolled back unless `commit` is called."""

    def __init__(self, database: Any, closing: contextlib.ExitStack, options: dict[str, str]) -> None:
        import adbc_driver_manager

        self._new_statement, self._options = adbc_driver_manager.AdbcStatement, options
        self._raw = closing.enter_context(adbc_driver_manager.AdbcConnection(closing.enter_context(database)))
        self._closing = closing
        self._raw.set_autocommit(False)

    def _prepared(self, statement: Any, sql: str, values: Sequence[str]) -> Any:
        statement.set_sql_query(sql)
        if values:
            statement.bind(make_batch([from_internal_values([value], t.STRING) for value in values], 1))
        return statement

    def run(self, sql: str, values: Sequence[str] = ()) -> None:
        with self._new_statement(self._raw) as statement:
            self._prepared(statement, sql, values).execute_update()

    def batches(self, sql: str, values: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
        """The statement lasts no longer than the connection, even if nobody reads to the end."""
        closing = self._closing.enter_context(contextlib.ExitStack())
        statement = closing.enter_context(self._new_statement(self._raw))
        statement.set_options(**self._options)
        handle, _ = self._prepared(statement, sql, values).execute_query()
        yield from closing.enter_context(pa.RecordBatchReader.from_stream(handle))
        closing.close()

    def rows(self, sql: str, values: Sequence[str] = ()) -> list[tuple[Any, ...]]:
        return [row for batch in self.batches(sql, values) for row in zip(*(c.to_pylist() for c in batch.columns))]

    def names(self, sql: str) -> list[str]:
        """Of a query's columns."""
        with self._new_statement(self._raw) as statement:
            return pa.schema(self._prepared(statement, sql, ()).execute_schema()).names

    def run_for_each(self, sql: str, rows: pa.RecordBatch) -> None:
        with self._new_statement(self._raw) as statement:
            statement.set_sql_query(sql)
            statement.bind(rows)
            statement.execute_update()

    def copy_to_temporary(self, table: str, rows: pa.RecordBatch) -> None:
        settings = {"target_table": table, "mode": "adbc.ingest.mode.append", "temporary": "true"}
        with self._new_statement(self._raw) as statement:
            statement.set_options(**{f"adbc.ingest.{name}": value for name, value in settings.items()})
            statement.bind(rows)
            statement.execute_update()

    def commit(self) -> None:
        self._raw.commit()
