"""Runs data sources that are written in Python. Planning and committing happen here, and the tasks on workers."""

from __future__ import annotations

import contextlib
import functools
import itertools
import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.columnar.arrays import BATCH_ROWS, make_batch
from sparksql.core import lending
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.core.task import TaskContext
from sparksql.errors import PySparkNotImplementedError, error
from sparksql.sources.base import UNKNOWN_ROWS, ScanContext, Source
from sparksql.sources.connector import Connector, Write
from sparksql.sources.options import Options
from sparksql.sql import datasource as api
from sparksql.sql.conversion.sources import engine_type
from sparksql.sql.conversion.to_python import table_rows
from sparksql.sql.python.forms import ArrowForm, checked
from sparksql.sql.python.source_filters import offered_filters
from sparksql.sql.udf import shipped

_PUSHDOWN = "spark.sql.python.filterPushdown.enabled"


def check_kind(what: str, value: object, is_right: bool, expected: str) -> None:
    if not is_right:
        raise error("DATA_SOURCE_TYPE_MISMATCH", what=what, expected=expected, actual=type(value).__name__)


@contextlib.contextmanager
def planning(name: str, step: str) -> Iterator[None]:
    try:
        yield
    except Exception as failure:
        cause = f"{type(failure).__name__}: {failure}"
        raise error("PYTHON_DATA_SOURCE_ERROR", name=name, step=step, cause=cause) from failure


class PythonConnector(Connector):
    def __init__(self, kind: type[api.DataSource]) -> None:
        self._kind, self._name = kind, kind.name()

    def instance(self, options: Options) -> api.DataSource:
        with planning(self._name, "__init__()"):
            return self._kind(options=api.CaseInsensitiveDict(options.texts))

    def source(self, options: Options, schema: t.StructType | None) -> Source:
        instance = self.instance(options)
        if schema is None:
            with planning(self._name, "schema()"):
                declared = engine_type(instance.schema())
                check_kind("A schema", declared, isinstance(declared, t.StructType), "a struct")
            schema = t.StructType(declared.fields)
        return PythonSource(self._name, shipped(instance, self._name), t.without_lengths(schema))

    def write(self, options: Options, schema: t.StructType, mode: str) -> Write:
        if mode not in ("append", "overwrite"):
            raise error("UNSUPPORTED_DATA_SOURCE_SAVE_MODE", format=self._name, mode=mode)
        instance = self.instance(options)
        with planning(self._name, "writer()"):
            writer = instance.writer(schema, mode == "overwrite")
            check_kind("A writer", writer, isinstance(writer, api.DataSourceWriter), "a DataSourceWriter")
        return PythonWrite(shipped(writer, self._name), schema, ArrowForm.of(options.settings))


class PythonSource(Source):
    def __init__(self, name: str, instance: lending.Shipped, schema: t.StructType) -> None:
        self._name, self._instance, self._schema = name, instance, schema

    @property
    def schema(self) -> t.StructType:
        return self._schema

    def describe(self) -> str:
        return f"Python source {self._name}"

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(UNKNOWN_ROWS, {})

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        with planning(self._name, "reader()"):
            reader = pickle.loads(self._instance.data).reader(self._schema)  # so no query sees another's changes
            check_kind("A reader", reader, isinstance(reader, api.DataSourceReader), "a DataSourceReader")
        if context.settings.texts.get(_PUSHDOWN, "").lower() != "false" and (filters := offered_filters(scan)):
            with planning(self._name, "pushFilters()"):
                if strangers := [each for each in reader.pushFilters(list(filters)) if each not in filters]:
                    raise error("DATA_SOURCE_EXTRANEOUS_FILTERS", name=type(reader).__name__, filters=strangers)
        with planning(self._name, "partitions()"):
            partitions = _partitions(reader)
        reading = _Reading(
            shipped(reader, self._name), self._name, self._schema, scan.ordinals, ArrowForm.of(context.settings)
        )
        return SourceRDD(f"Scan {self.describe()}", [shipped(each, self._name) for each in partitions], reading.read)


def _partitions(reader: api.DataSourceReader) -> Sequence[api.InputPartition | None]:
    try:
        partitions = list(reader.partitions())
    except (NotImplementedError, PySparkNotImplementedError):
        partitions = []
    for each in partitions:
        check_kind("A partition", each, isinstance(each, api.InputPartition), "an InputPartition")
    return partitions or [None]


class _Reading(NamedTuple):
    reader: lending.Shipped
    name: str
    schema: t.StructType
    ordinals: tuple[int, ...]
    form: ArrowForm

    def read(self, partition: lending.Shipped, task: TaskContext) -> Iterator[pa.RecordBatch]:
        return lending.stream(functools.partial(self._batches, partition))

    def _batches(self, partition: lending.Shipped, _: object) -> Iterator[pa.RecordBatch]:
        """Only the scan's columns are converted and sent."""
        items, fields = self.reader.load().read(partition.load()), [self.schema.fields[o] for o in self.ordinals]
        if not isinstance(items, Iterable) or isinstance(items, pa.RecordBatch | pa.Table):
            raise error("DATA_SOURCE_INVALID_RETURN_TYPE", name=self.name, type=f"return a {type(items).__name__}")
        batches: Iterator[pa.RecordBatch]
        for kind, run in itertools.groupby(items, type):
            if kind is pa.RecordBatch:
                batches = (batch for whole in run for batch in self._from_arrow(whole, fields))
            elif issubclass(kind, tuple | list):
                batches = self._from_rows(run, fields)
            else:
                raise error("DATA_SOURCE_INVALID_RETURN_TYPE", name=self.name, type=kind.__name__)
            yield from (checked(batch, fields) for batch in batches)

    def _from_arrow(self, whole: pa.RecordBatch, fields: list[t.StructField]) -> Iterator[pa.RecordBatch]:
        if sorted(whole.schema.names) != sorted(self.schema.names):
            raise self._mismatch(self.schema.names, whole.schema.names)
        for start in range(0, whole.num_rows, BATCH_ROWS):
            part = whole.slice(start, BATCH_ROWS)
            yield make_batch([self.form.column(part[f.name], f.dataType, self.name) for f in fields], part.num_rows)

    def _from_rows(self, run: Iterator[Any], fields: list[t.StructField]) -> Iterator[pa.RecordBatch]:
        names, results = self.schema.names, self.form.results
        while rows := list(itertools.islice(run, self.form.batch_rows)):
            if widths := set(map(len, rows)) - {len(names)}:
                raise self._mismatch(f"{len(names)} columns", f"a row of {widths.pop()}")
            if hasattr(rows[0], "asDict"):
                rows = [self._in_order(row, names) for row in rows]
            columns = list(zip(*rows))
            converted = [results.column(columns[o], f.dataType, f.name) for o, f in zip(self.ordinals, fields)]
            yield make_batch(converted, len(rows))

    def _in_order(self, row: Any, names: list[str]) -> Sequence[Any]:
        own = list(getattr(row, "__fields__", names))
        if own != names and set(own) != set(names):
            raise self._mismatch(names, own)
        return row if own == names else [row[name] for name in names]

    def _mismatch(self, expected: object, actual: object) -> Exception:
        return error("DATA_SOURCE_RETURN_SCHEMA_MISMATCH", name=self.name, expected=expected, actual=actual)


class PythonWrite(Write):
    def __init__(self, writer: lending.Shipped, schema: t.StructType, form: ArrowForm) -> None:
        self._writer, self._schema, self._form = writer, schema, form

    def task(self, batches: Iterator[pa.RecordBatch], task: TaskContext) -> bytes:
        (message,) = lending.stream(self._write, batches)
        return message

    def _write(self, batches: Iterator[pa.RecordBatch]) -> Iterator[bytes]:
        writer, schema = self._writer.load(), self._schema
        portions = self._form.portions(batches, [field.dataType for field in schema])
        if isinstance(writer, api.DataSourceArrowWriter):
            message = writer.write(self._form.table(batch, schema) for batch in portions)
        else:
            message = writer.write(row for batch in portions for row in table_rows(batch, schema))
        check_kind(
            "A result of write()", message, isinstance(message, api.WriterCommitMessage), "a WriterCommitMessage"
        )
        yield shipped(message, type(message).__name__).data

    def commit(self, messages: Sequence[bytes | None]) -> None:
        self._writer.load().commit([each and pickle.loads(each) for each in messages])

    def abort(self, messages: Sequence[bytes | None]) -> None:
        self._writer.load().abort([each and pickle.loads(each) for each in messages])
