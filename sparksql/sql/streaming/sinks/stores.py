"""Sinks that hand each batch to a writer of ordinary DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sparksql.catalog.records import Partition, Table
from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.plans import Values
from sparksql.errors import error, unsupported
from sparksql.sources.formats import DELTA, is_delta
from sparksql.sources.options import Options
from sparksql.sql.commands.base import Context
from sparksql.sql.commands.inserts import rows_to_insert, written_format
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.readwriter.saving import save_rows
from sparksql.sql.readwriter.table_writer import save_as_table
from sparksql.sql.streaming.batch_run import renewed_columns
from sparksql.sql.streaming.sinks.base import Sink
from sparksql.sql.streaming.sinks.files import FileSink
from sparksql.storage import paths


def without_rows(stream: DataFrame) -> DataFrame:
    return DataFrame(stream._session, Values(renewed_columns(stream._plan.output), ()))


class KafkaSink(Sink):
    format, needs_checkpoint = "kafka", True

    def __init__(self, stream: DataFrame, options: Options) -> None:
        self._options = options.texts
        self.add(0, without_rows(stream), 0)  # checks the options and the columns

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        save_rows(rows, self.format, None, "append", (), self._options)


class DeltaSink(Sink):
    """The table's log notes the query and the batch, and passes over a batch that it has."""

    format, modes, needs_checkpoint = DELTA, ("append", "complete"), True

    def __init__(self, path: str, partition_by: Sequence[str], options: Options, replaces: bool) -> None:
        self.destination, self._partition_by, self._options = paths.resolve(path), partition_by, dict(options.texts)
        self._mode = "overwrite" if replaces else "append"

    def open(self, query_id: str, next_batch: int) -> None:
        self._options["txnappid"] = query_id

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        if count or not number or self._mode == "overwrite":
            options = {**self._options, "txnversion": str(number)}
            save_rows(rows, DELTA, self.destination, self._mode, self._partition_by, options)


class TableSink(Sink):
    """Creates the table if there is none, and matches columns by name."""

    needs_checkpoint = True

    def __init__(self, stream: DataFrame, name: tuple[str, ...], clauses: tc.TableClauses, mode: str) -> None:
        self._session, nothing = stream._session, without_rows(stream)
        context = Context(self._session, {})
        if context.catalog.find(name, context.settings) is None:
            _check_mode(clauses.format or "parquet", mode)
            save_as_table(nothing, name, replace(clauses, options={}), "ignore")
        self._table = table = context.table(name)
        self._name, self.format = table.name.parts, table.format.lower()
        if clauses.format and table.hive is None and clauses.format != self.format:
            raise error("TABLE_LAYOUT_MISMATCH", name=table.name, what="format", given=clauses.format, own=self.format)
        _check_mode(self.format, mode)
        self.destination = location = context.warehouse.folder_of(table, context.settings)
        self._inner: Sink
        if is_delta(self.format):
            self._inner = DeltaSink(location, (), Options(clauses.options, context.settings), mode == "complete")
            return
        if context.is_connected(self.format):
            raise unsupported(f"a stream into a table of the format {self.format}")
        format, own = written_format(table)
        self._inner = FileSink(
            format, location, table.partition_by, Options({**own, **clauses.options}, context.settings)
        )
        self._inner.announce = self._register
        self._shaped(nothing)

    def _current(self) -> Table:
        table = self._session._views.warehouse.current(self._table)
        if (table.created, table.location) != (self._table.created, self._table.location):
            raise error("TABLE_WAS_REPLACED", name=table.name)
        return table

    def _shaped(self, rows: DataFrame) -> DataFrame:
        if isinstance(self._inner, DeltaSink):
            return rows
        context = Context(self._session, {})
        return context.frame(rows_to_insert(context, tc.Insert(self._name, rows._leaf, by_name=True)))

    def _register(self, folders: set[str]) -> None:
        store = self._session._views.warehouse.store
        with store.locked():
            table = self._current()
            known = {each.folder: each for each in store.partitions(table.name)} if folders else {}
            if any(known[folder].location for folder in folders & known.keys()):
                raise unsupported("a stream into a partition with a LOCATION of its own")
            if table.statistics:
                store.put_table(replace(table, statistics={}))
            if new := folders - known.keys():
                store.change_partitions(table.name, map(Partition, new))

    def check_place_of(self, checkpoint: str) -> None:
        self._inner.check_place_of(checkpoint)

    def open(self, query_id: str, next_batch: int) -> None:
        self._inner.open(query_id, next_batch)

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        self._current()
        self._inner.add(number, self._shaped(rows), count)


def _check_mode(format: str, mode: str) -> None:
    if mode not in (DeltaSink if is_delta(format) else FileSink).modes:
        raise error("STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE", format=format, mode=mode)
