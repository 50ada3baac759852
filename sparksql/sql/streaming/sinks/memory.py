"""A temporary view that grows with each batch."""

from __future__ import annotations

import pyarrow as pa

from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.catalyst.types import StructType
from sparksql.columnar.arrays import make_batch
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.execution.batches import merge_small
from sparksql.sources.base import ScanContext, Source
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.streaming.sinks.base import Sink


class _Received(Source):
    def __init__(self, schema: StructType) -> None:
        self._schema = schema
        self.batches: list[pa.RecordBatch] = []

    @property
    def schema(self) -> StructType:
        return self._schema

    def describe(self) -> str:
        return "memory sink"

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(sum(map(len, self.batches)), {})

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        batches = [make_batch([batch.column(o) for o in scan.ordinals], len(batch)) for batch in list(self.batches)]
        data_types = [column.data_type for column in scan.columns]
        return SourceRDD("Scan memory sink", [batches], lambda split, _: merge_small(split, data_types))


class MemorySink(Sink):
    format = "memory"

    def __init__(self, stream: DataFrame, name: str, replaces: bool) -> None:
        self._received, self._name, self._replaces = _Received(stream._plan.schema), name, replaces
        self._view = DataFrame(stream._session, Scan.of(self._received))

    def open(self, query_id: str, next_batch: int) -> None:
        self._view.createOrReplaceTempView(self._name)

    def add(self, number: int, rows: DataFrame, count: int) -> None:
        batches = rows.toArrow().to_batches() if count else []
        if self._replaces:
            self._received.batches = batches
        else:
            self._received.batches += batches
