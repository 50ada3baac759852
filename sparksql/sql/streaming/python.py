"""Data sources written in Python, as streams. Each batch is handed to what runs them as batch sources."""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterator, Sequence
from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import LogicalPlan, Scan
from sparksql.errors import PySparkNotImplementedError, unsupported
from sparksql.sources.connector import Connector
from sparksql.sources.options import Options
from sparksql.sql import datasource as api
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.python.forms import ArrowForm
from sparksql.sql.python.sources import PythonConnector, PythonSource, PythonWrite, check_kind, planning
from sparksql.sql.readwriter.saving import run_write
from sparksql.sql.streaming.records import Log
from sparksql.sql.streaming.sinks.base import Sink
from sparksql.sql.streaming.sources.base import Reader, StreamSource, read_as
from sparksql.sql.udf import shipped


def _instance(connector: Connector, name: str, options: Options) -> api.DataSource:
    if not isinstance(connector, PythonConnector):
        raise unsupported(f"streams of the format {name}; foreachBatch can write each batch")
    return connector.instance(options)


class _Slice(api.DataSourceReader):
    """One batch, in the guise of both a data source and its reader. Without a stream, the partitions hold the rows."""

    def __init__(self, parts: Sequence[api.InputPartition], stream: api.DataSourceStreamReader | None) -> None:
        self._parts, self._stream = parts, stream

    def reader(self, schema: t.StructType) -> _Slice:
        return self

    def partitions(self) -> Sequence[api.InputPartition]:
        return self._parts

    def read(self, partition: api.InputPartition) -> Iterator[Any]:
        if not self._parts:
            return iter(())
        return self._stream.read(partition) if self._stream else iter(partition.value)


class PythonStream(StreamSource):
    def __init__(self, connector: Connector, name: str, options: Options, schema: t.StructType | None) -> None:
        self.name, self._instance = name, _instance(connector, name, options)
        super().__init__(connector.source(options, schema).schema)

    def describe(self) -> str:
        return f"Python source {self.name}"

    def open(self, log: Log, resumed: Any) -> Reader:
        with planning(self.name, "streamReader()"):
            reader: Any
            try:
                reader = self._instance.streamReader(self.schema)
            except (NotImplementedError, PySparkNotImplementedError):
                reader = self._instance.simpleStreamReader(self.schema)
            is_right = isinstance(reader, api.DataSourceStreamReader | api.SimpleDataSourceStreamReader)
            check_kind("A stream's reader", reader, is_right, "a DataSourceStreamReader or a simple one")
        if isinstance(reader, api.DataSourceStreamReader) and inspect.signature(reader.latestOffset).parameters:
            raise unsupported("a latestOffset with a start and a limit")
        if resumed is None and not log.has(0):
            log.write(0, reader.initialOffset())
        return _PythonReader(self, reader, log.read(0))


class _PythonReader(Reader):
    def __init__(self, stream: PythonStream, reader: Any, first: Any) -> None:
        self._stream, self._reader, self._first = stream, reader, first
        self._is_simple = isinstance(reader, api.SimpleDataSourceStreamReader)
        self._fetched: tuple[Any, list[Any]] = None, []  # by a simple reader, with their end
        self._has_horizon = self._is_over = False

    def fix_horizon(self) -> None:
        self._has_horizon = True

    def latest(self, start: Any, is_limited: bool) -> Any:
        if self._is_over:
            return start
        self._is_over, position = self._has_horizon, self._first if start is None else start
        rows, end = self._reader.read(dict(position)) if self._is_simple else ((), self._reader.latestOffset())
        check_kind("An offset", end, isinstance(end, dict), "a dict")
        self._fetched = end, _ = json.loads(json.dumps(end)), list(rows)  # as the checkpoint will give it back
        return start if end == position else end

    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        name, bounds = self._stream.name, (dict(self._first if start is None else start), dict(end))
        if self._is_simple:
            rows = self._fetched[1] if self._fetched[0] == end else list(self._reader.readBetweenOffsets(*bounds))
            batch = _Slice([api.InputPartition(rows)], None)
        else:
            batch = _Slice(list(self._reader.partitions(*bounds)), self._reader)
        return read_as(scan, PythonSource(name, shipped(batch, name), self._stream.schema))

    def commit(self, end: Any) -> None:
        self._reader.commit(dict(end))

    def close(self) -> None:
        if not self._is_simple:
            self._reader.stop()


class _BatchWriter(api.DataSourceWriter):
    def __init__(self, writer: api.DataSourceStreamWriter, number: int) -> None:
        self._writer, self._number = writer, number

    def write(self, iterator: Iterator[Any]) -> api.WriterCommitMessage:
        return self._writer.write(iterator)

    def commit(self, messages: list[api.WriterCommitMessage | None]) -> None:
        self._writer.commit(messages, self._number)

    def abort(self, messages: list[api.WriterCommitMessage | None]) -> None:
        self._writer.abort(messages, self._number)


class _ArrowBatchWriter(_BatchWriter, api.DataSourceArrowWriter):
    pass


class PythonSink(Sink):
    modes, needs_checkpoint = ("append", "complete"), True

    def __init__(self, connector: Connector, name: str, options: Options, schema: t.StructType, replaces: bool) -> None:
        self.format, self._form, instance = name, ArrowForm.of(options.settings), _instance(connector, name, options)
        with planning(name, "streamWriter()"):
            self._writer = writer = instance.streamWriter(schema, replaces)
            check_kind("A writer", writer, isinstance(writer, api.DataSourceStreamWriter), "a DataSourceStreamWriter")

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        kind = _ArrowBatchWriter if isinstance(self._writer, api.DataSourceStreamArrowWriter) else _BatchWriter
        run_write(rows, PythonWrite(shipped(kind(self._writer, number), self.format), rows.schema, self._form))
