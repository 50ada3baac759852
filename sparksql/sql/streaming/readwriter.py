"""`spark.readStream` and `df.writeStream`."""

from __future__ import annotations

import os
import pkgutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from sparksql.catalyst import table_commands as tc
from sparksql.catalyst.plans import Scan, SubqueryAlias
from sparksql.catalyst.streams import StreamScan
from sparksql.errors import error, unsupported
from sparksql.settings import streaming
from sparksql.sources.formats import connector_for, is_delta, short_name
from sparksql.sources.options import Options
from sparksql.sql.arguments import expect, illegal
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.dataframe.observing import milliseconds_in
from sparksql.sql.readwriter import DataFrameReader
from sparksql.sql.readwriter.options import PathLike, WriterOptions
from sparksql.sql.readwriter.table_writer import table_parts
from sparksql.sql.streaming.incremental import Incremental
from sparksql.sql.streaming.query import StreamingQuery, Trigger
from sparksql.sql.streaming.sinks import base as sinks
from sparksql.sql.streaming.sources.base import StreamSource
from sparksql.storage import access, configuration, paths

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession

_WITHOUT_PATH = {
    "kafka": "kafka:KafkaStream",
    "rate": "rates:RateStream",
    "rate-micro-batch": "rates:RatePerBatchStream",
    "socket": "sockets:SocketStream",
}


def _on_use(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{name}")


class DataStreamReader(DataFrameReader):
    """Takes the formats and options of `spark.read`."""

    def _loaded(self, given: Sequence[str], options: Mapping[str, str]) -> DataFrame:
        if len(given) > 1:
            raise illegal("path", given, "one folder or glob")
        return self._frame(self._source(next(iter(given), None), Options(options, self._session._settings)))

    def _frame(self, source: StreamSource, *qualifier: str) -> DataFrame:
        scan = StreamScan(*Scan.of(source).values)
        return DataFrame(self._session, SubqueryAlias(qualifier, scan) if qualifier else scan)

    def _source(self, path: str | None, options: Options) -> StreamSource:
        format = self._format
        if self._schema is not None and (format in _WITHOUT_PATH or is_delta(format)):
            raise error("INVALID_STREAM", problem=f"The source {format} has a schema of its own")
        if format in _WITHOUT_PATH:
            return _on_use(f"sources.{_WITHOUT_PATH[format]}")(options)
        if (connector := connector_for(format, self._session._views.connectors)) is not None:
            return _on_use("python:PythonStream")(connector, format, _with_path(options, path), self._schema)
        if not (short_name(format) and path):
            raise illegal("path", path, "the folder to read")
        if is_delta(format):
            return _on_use("sources.delta:DeltaStream")(path, options)
        return _on_use("sources.files:FileStream")(format, path, options, self._schema)

    def table(self, tableName: str) -> DataFrame:
        """The rows that a table has and those that it gets, or a temporary view of a stream."""
        from sparksql.catalog.table_source import file_format, literal_pattern, query_schema
        from sparksql.sql.commands.base import Context

        if (view := self._session.table(tableName)).isStreaming:
            return view
        context = Context(self._session, {})
        table = context.table(table_parts(tableName))
        location = context.warehouse.folder_of(table, context.settings)
        if is_delta(table.format):
            source = _on_use("sources.delta:DeltaStream")(location, Options(self._options, context.settings))
            return self._frame(source, *table.name.parts)
        if context.is_connected(table.format) or any(
            p.location for p in context.warehouse.store.partitions(table.name)
        ):
            raise unsupported(f"a stream from the table {table.name}, whose rows do not all lie in its folder")
        format, own = file_format(table.format, table.hive, table.options, table.properties)
        options, schema = Options({**own, **self._options}, context.settings), query_schema(table.schema)
        source = _on_use("sources.files:FileStream")(format, literal_pattern(location), options, schema)
        return self._frame(source, *table.name.parts)

    def _load_text(self, path: Any, format: str, **options: Any) -> DataFrame:
        return self.load(path, format, **options)

    def jdbc(self, *args: Any, **kwargs: Any) -> DataFrame:
        raise unsupported("a stream from a database")


def _with_path(options: Options, path: str | None) -> Options:
    return Options({**options.texts, "path": path}, options.settings)


class DataStreamWriter(WriterOptions):
    def __init__(self, df: DataFrame) -> None:
        super().__init__()
        self._frame = df
        self._session: SparkSession = df._session
        self._mode, self._trigger, self._refused_trigger = "append", Trigger(), ""
        self._own_sink: sinks.Sink | None = None

    def format(self, source: str) -> Self:
        self._own_sink = None
        return super().format(source)

    def outputMode(self, outputMode: str) -> Self:
        """Which rows each batch gives: the final ones (`append`), the changed ones (`update`), or all (`complete`)."""
        expect("outputMode", outputMode, str)
        if outputMode.lower() not in sinks.Sink.modes:
            raise error("STREAMING_OUTPUT_MODE.INVALID", mode=outputMode)
        self._mode = outputMode.lower()
        return self

    def queryName(self, queryName: str) -> Self:
        expect("queryName", queryName, str)
        if not queryName.strip():
            raise error("VALUE_NOT_NON_EMPTY_STR", name="queryName")
        return self.option("queryName", queryName)

    def trigger(
        self,
        *,
        processingTime: str | None = None,
        once: bool | None = None,
        continuous: str | None = None,
        availableNow: bool | None = None,
        realTime: str | None = None,
    ) -> Self:
        """By default a batch starts as soon as there are rows and the one before has ended."""
        given = {name: value for name, value in locals().items() if name != "self" and value is not None}
        if len(given) != 1:
            raise error("ONLY_ALLOW_SINGLE_TRIGGER")
        ((name, value),) = given.items()
        if name in ("once", "availableNow") and value is not True:
            raise error("VALUE_NOT_ALLOWED", name=name, value=repr(value), allowed="True")
        interval = 0 if once or availableNow else milliseconds_in(name, value)
        self._trigger = Trigger(interval, bool(once), bool(availableNow))
        self._refused_trigger = name if continuous or realTime else ""
        return self

    def foreach(self, f: Any) -> Self:
        """Calls a function for each row, or an object's `open(partition, batch)`, `process(row)` and `close(error)`."""
        self._own_sink = sinks.ForeachSink(f)
        return self

    def foreachBatch(self, func: Callable[[DataFrame, int], object]) -> Self:
        """Calls `func(rows, batch_id)` in this process. After a failure, it may get the last batch again."""
        expect("func", func, Callable)  # type: ignore[arg-type]
        self._own_sink = sinks.ForeachBatchSink(func)
        return self

    def start(
        self,
        path: PathLike | None = None,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        queryName: str | None = None,
        **options: Any,
    ) -> StreamingQuery:
        plan = self._checked_plan(format, outputMode, partitionBy, queryName)
        given, others = self._with_paths([] if path is None else [path], options)
        chosen = Options(others, self._session._settings)
        sink = self._own_sink or self._sink(next(iter(given), None), chosen)
        if self._mode not in sink.modes:
            raise error("STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE", format=sink.format, mode=self._mode)
        return self._start(plan, sink, _checkpoint_folder(chosen, sink.needs_checkpoint))

    def toTable(
        self,
        tableName: str,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        queryName: str | None = None,
        **options: Any,
    ) -> StreamingQuery:
        """Starts the stream into a table, which is created if there is none."""
        plan = self._checked_plan(format, outputMode, partitionBy, queryName)
        given, others = self._with_paths([], options)
        folder = _checkpoint_folder(Options(others, self._session._settings), is_needed=True)
        layout = self._partition_by, None, self._cluster_by
        clauses = tc.TableClauses(self._format if self._has_format else None, others, next(iter(given), None), *layout)
        sink = _on_use("sinks.stores:TableSink")(self._frame, table_parts(tableName), clauses, self._mode)
        return self._start(plan, sink, folder)

    def _start(self, plan: Incremental, sink: sinks.Sink, folder: str | None) -> StreamingQuery:
        if folder is not None:
            sink.check_place_of(folder)
        return self._session.streams._start(plan, sink, self._trigger, self._options.get("queryname"), folder)

    def _checked_plan(self, format: str | None, mode: str | None, keys: Any, name: str | None) -> Incremental:
        if access.is_confined():
            raise error("STREAMING_NOT_ALLOWED", action="start a stream")
        self._session._application.runtime.check_running()
        chosen: list[tuple[Any, Any]] = [(self.format, format), (self.outputMode, mode), (self.partitionBy, keys)]
        for choose, value in (*chosen, (self.queryName, name)):
            if value is not None:
                choose(value)
        if self._refused_trigger:
            raise unsupported(f"the trigger {self._refused_trigger}; use processingTime")
        return Incremental(self._frame._plan, self._mode, self._session._settings)

    def _sink(self, path: str | None, options: Options) -> sinks.Sink:
        format, frame, replaces = self._format, self._frame, self._mode == "complete"
        if format in ("console", "noop"):
            return sinks.ConsoleSink(options) if format == "console" else sinks.NoopSink()
        if format == "memory":
            if (name := options.text("queryName")) is None:
                raise error("INVALID_STREAM", problem="The sink memory needs a queryName, which names its view")
            return _on_use("sinks.memory:MemorySink")(frame, name, replaces)
        if format == "kafka":
            return _on_use("sinks.stores:KafkaSink")(frame, options)
        if (connector := connector_for(format, self._session._views.connectors)) is not None:
            return _on_use("python:PythonSink")(connector, format, _with_path(options, path), frame.schema, replaces)
        if not (short_name(format) and path):
            raise illegal("path", path, "the folder to write to")
        if is_delta(format):
            return _on_use("sinks.stores:DeltaSink")(path, self._partition_by, options, replaces)
        sink = _on_use("sinks.files:FileSink")(format, path, self._partition_by, options)
        sink.check(frame._plan.schema)
        return sink


def _checkpoint_folder(options: Options, is_needed: bool) -> str | None:
    """None asks for a temporary one."""
    given, root = options.text("checkpointLocation"), options.settings[streaming.CHECKPOINTS]
    if not given and not root:
        if is_needed:
            problem = f"This sink needs the option checkpointLocation, or the setting {streaming.CHECKPOINTS.key}"
            raise error("INVALID_STREAM", problem=problem)
        return None
    folder = paths.resolve(given or os.path.join(root, options.text("queryName") or str(uuid.uuid4())))
    configuration.use_for(folder, options.settings.texts, options.texts)
    return folder
