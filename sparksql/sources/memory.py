"""Arrow tables that the user hands over."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator

import pyarrow as pa

from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import ColumnStatistics, Statistics
from sparksql.catalyst.types import StructType
from sparksql.columnar.arrays import BATCH_ROWS, make_batch
from sparksql.columnar.types import conform
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.core.task import TaskContext
from sparksql.sources.base import ScanContext, Source
from sparksql.sources.sampling import SampledColumns
from sparksql.sources.splits import row_edges

_PICKLED_ROWS = 1024


class ArrowSource(Source):
    """The columns of `table`, by position, as the fields of `schema`. By default a small table is one partition."""

    is_columnar = True

    def __init__(
        self, table: pa.Table, schema: StructType, partitions: int | None = None, from_list: bool = False
    ) -> None:
        self.from_list = from_list
        self._edges: list[int] | None = None
        self._sampled: SampledColumns | None = SampledColumns()
        self._schema, self._partitions, self._rows = schema, partitions, table.num_rows
        self._columns = [conform(column, field.dataType) for column, field in zip(table.columns, schema, strict=True)]

    @staticmethod
    def of_own(batch: pa.RecordBatch, schema: StructType) -> ArrowSource:
        """Of columns that an operator gave, which may be encoded. Their plan has estimates, so they are not sampled."""
        source = ArrowSource(batch.select([]), StructType([]))
        source._schema, source._columns, source._sampled = schema, batch.columns, None
        return source

    @property
    def schema(self) -> StructType:
        return self._schema

    def sliced(self, count: int) -> ArrowSource:
        """In the partitions that PySpark gives a list: it pickles the rows in batches, and shares those out."""
        size = max(1, min(self._rows // count, _PICKLED_ROWS))
        batches, source = -(-self._rows // size), copy.copy(self)
        source._edges = [min(self._rows, batches * number // count * size) for number in range(count + 1)]
        return source

    def describe(self) -> str:
        return f"in memory, {self._rows} rows"

    def statistics(self, scan: Scan) -> Statistics:
        sampled = self._sampled.statistics(scan, self._rows, self._whole()) if self._sampled else {}
        columns = {}
        for column, ordinal in zip(scan.columns, scan.ordinals):
            values, rows = self._columns[ordinal], max(1, self._rows)
            known = sampled.get(column.id, ColumnStatistics())
            columns[column.id] = known._replace(null_share=values.null_count / rows, width=values.nbytes / rows)
        return Statistics(self._rows, columns)

    def _whole(self) -> Iterator[pa.RecordBatch]:
        yield make_batch(self._columns, self._rows)

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        edges = self._edges or row_edges(self._rows, context.runtime.parallelism, self._partitions)
        whole = make_batch([self._columns[ordinal] for ordinal in scan.ordinals], self._rows)
        splits = [whole.slice(start, stop - start) for start, stop in itertools.pairwise(edges)]
        return SourceRDD(f"Scan {self.describe()}", splits, _in_batches)


def _in_batches(split: pa.RecordBatch, task: TaskContext) -> Iterator[pa.RecordBatch]:
    for start in range(0, split.num_rows, BATCH_ROWS):
        yield split.slice(start, min(BATCH_ROWS, split.num_rows - start))
