"""Records that an RDD or a DataFrame holds as strings, read as if each were a line of a file."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, TypeAlias, TypeVar

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.columnar.arrays import plain
from sparksql.core.rdd import BaseRDD
from sparksql.core.remote import portable
from sparksql.core.runtime import Runtime
from sparksql.core.task import TaskContext
from sparksql.sources.base import ScanContext, Source
from sparksql.sources.options import Options

T = TypeVar("T")

# Batches from the strings of one partition.
StringsParser: TypeAlias = Callable[[Iterator[pa.Array]], Iterator[pa.RecordBatch]]


class StringsSource(Source):
    """A format gives `_infer_schema`, with the help of `survey`, and `_parser`. Strings may be NULL."""

    format: ClassVar[str]

    def __init__(
        self,
        strings: BaseRDD[pa.RecordBatch],
        rows: float,
        runtime: Runtime,
        options: Options,
        schema: t.StructType | None,
    ) -> None:
        """The batches have one column, and about so many rows in all."""
        self._strings, self._rows, self._runtime, self.options = strings, rows, runtime, options
        self.given_schema = schema
        self._prepare()
        self._schema = (self._infer_schema() if schema is None else schema).toNullable()
        options.check_distinct(field.name for field in self._schema)

    def _prepare(self) -> None:
        """Takes in the options and the given schema, before any inference."""

    @abstractmethod
    def _infer_schema(self) -> t.StructType: ...

    @abstractmethod
    def _parser(self, wanted: t.StructType) -> StringsParser:
        """Its batches hold these columns of the schema, of which there may be none."""

    def survey(self, look: Callable[[Iterator[pa.Array]], T]) -> list[T]:
        """What `look` finds in each partition, in order. It runs as a job."""
        return self._runtime.run_job(self._strings, portable(functools.partial(_on_strings, look)))

    @property
    def schema(self) -> t.StructType:
        return self._schema

    def describe(self) -> str:
        return f"{self.format} strings"

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(self._rows, {})

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        names = [self._schema.fields[ordinal].name for ordinal in scan.ordinals]
        wanted = t.StructType([t.StructField(name, column.data_type) for name, column in zip(names, scan.columns)])
        return self._strings.map_partitions(f"Scan {self.describe()}", functools.partial(_parsed, self._parser(wanted)))


def _on_strings(look: Callable[[Iterator[pa.Array]], T], batches: Iterator[pa.RecordBatch], task: TaskContext) -> T:
    return look(plain(batch.column(0), t.STRING) for batch in batches if batch.num_rows)


def _parsed(
    parse: StringsParser, batches: Iterator[pa.RecordBatch], partition: int, task: TaskContext
) -> Iterator[pa.RecordBatch]:
    return (batch for batch in _on_strings(parse, batches, task) if batch.num_rows)
