"""Between DataFrames and RDDs. Rows cross as Arrow batches, and become Python objects only on the workers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.columnar.arrays import plain_batch
from sparksql.core.codecs import ARROW
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.core.shuffle import ShuffledRDD
from sparksql.core.transport import Handover
from sparksql.errors import PySparkException, error
from sparksql.rdd import RDD, nodes
from sparksql.rdd.batches import in_batches
from sparksql.rdd.steps import Step
from sparksql.sources.base import ScanContext, Source
from sparksql.sql.conversion.from_python import rows_to_table
from sparksql.sql.conversion.inference import infer_schema
from sparksql.sql.conversion.sources import SchemaLike, given_schema, renamed
from sparksql.sql.conversion.to_python import table_rows
from sparksql.sql.row import Row

if TYPE_CHECKING:
    from sparksql.sql.dataframe.base import Frame

_ROWS_TO_INFER_FROM = 100
_GUESSED_ROWS_IN_A_PARTITION = 100_000
_ROWS_CONVERTED_AT_ONCE = 8192


def rdd_of(frame: Frame) -> RDD[Row]:
    context, schema = frame._session.sparkContext, frame._plan.schema
    data_types = [field.dataType for field in schema]
    batches = frame._query().rdd.map_partitions("ToRDD", lambda found, *_: (plain_batch(b, data_types) for b in found))
    handover = Handover(batches, ARROW, context._runtime.workers.transport)
    return RDD(context, nodes.shuffled("DataFrameRDD", handover, partial(_rows, schema)))


def _rows(schema: t.StructType, batch: pa.RecordBatch) -> Iterator[Row]:
    for start in range(0, batch.num_rows, _ROWS_CONVERTED_AT_ONCE):
        yield from table_rows(batch.slice(start, min(_ROWS_CONVERTED_AT_ONCE, batch.num_rows - start)), schema)


class RddSource(Source):
    """Each query computes the RDD again, unless that is persisted."""

    def __init__(self, rdd: RDD[Any], given: SchemaLike, sampling_ratio: float | None) -> None:
        schema, names, is_one_column = given_schema(given)
        rows = rdd.map(lambda value: (value,)) if is_one_column else rdd
        schema = _inferred(rows, names, sampling_ratio) if schema is None else schema
        self._context, self._schema = rdd.ctx, renamed(schema, names)
        self._node = rows._followed_by("toDF", Step(partial(_batches, schema)))

    @property
    def schema(self) -> t.StructType:
        return self._schema

    def describe(self) -> str:
        return "RDD"

    def statistics(self, scan: Scan) -> Statistics:
        return Statistics(self._node.num_partitions * _GUESSED_ROWS_IN_A_PARTITION, {})

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        if not self._node.num_partitions:
            return SourceRDD("Scan RDD", [()], lambda *_: ())
        self._context._prepare(self._node)
        ordinals = list(scan.ordinals)
        handed = ShuffledRDD("FromRDD", Handover(self._node, ARROW, context.runtime.workers.transport))
        return handed.map_partitions("Scan RDD", lambda batches, *_: (batch.select(ordinals) for batch in batches))


def _batches(schema: t.StructType, rows: Iterator[Any], *_: object) -> Iterator[pa.RecordBatch]:
    for batch in in_batches(rows):
        yield from rows_to_table(batch.records, schema).to_batches()


def _inferred(rows: RDD[Any], names: Sequence[str], sampling_ratio: float | None) -> t.StructType:
    first = rows.take(_ROWS_TO_INFER_FROM)
    if not first:
        raise error("EMPTY_RDD", method="inferring a schema")
    if sampling_ratio is not None:
        first += rows.sample(False, sampling_ratio, seed=0).mapPartitions(partial(_telling_rows, names)).collect()
    return infer_schema(first, names)


def _telling_rows(names: Sequence[str], rows: Iterator[Any]) -> Iterator[Any]:
    """A batch of rows for each schema that the partition's batches give."""
    seen: list[t.StructType] = []
    for batch, _ in in_batches(rows):
        try:
            schema = infer_schema(batch, names)
        except PySparkException:  # other rows may settle it, and if not, the driver raises it again
            yield from batch
        else:
            if schema not in seen:
                seen.append(schema)
                yield from batch
