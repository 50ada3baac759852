"""Reads ranges of Kafka's records, one task for each partition."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.plans import Scan
from sparksql.catalyst.relation import Statistics
from sparksql.columnar.arrays import arrow_type, make_batch
from sparksql.columnar.values import from_internal_values, from_numbers, repeat
from sparksql.core.rdd import BaseRDD, SourceRDD
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.settings.base import BOOLEAN
from sparksql.sources.base import UNKNOWN_ROWS, ScanContext, Source
from sparksql.sources.kafka.client import Brokers, library
from sparksql.sources.kafka.offsets import Offsets, Place, Topics
from sparksql.sources.options import Options

HEADERS = t.ArrayType(t.StructType([t.StructField("key", t.STRING), t.StructField("value", t.BINARY)]))
_TYPES = {
    "key": t.BINARY,
    "value": t.BINARY,
    "topic": t.STRING,
    "partition": t.INT,
    "offset": t.LONG,
    "timestamp": t.TIMESTAMP,
    "timestampType": t.INT,
    "headers": HEADERS,
}
_RECORDS_AT_ONCE = 20_000
_POLL_SECONDS = 0.05


def record_schema(options: Options) -> t.StructType:
    fields = [t.StructField(name, data_type) for name, data_type in _TYPES.items()]
    return t.StructType(fields if options.parsed("includeHeaders", BOOLEAN, False) else fields[:-1])


class KafkaSource(Source):
    """Without `bounds`, each query looks up those that the options give."""

    def __init__(self, topics: Topics, schema: t.StructType, bounds: tuple[Offsets, Offsets] | None = None) -> None:
        self._topics, self._schema, self._bounds = topics, schema, bounds

    @property
    def schema(self) -> t.StructType:
        return self._schema

    def describe(self) -> str:
        return self._topics.describe()

    def statistics(self, scan: Scan) -> Statistics:
        if self._bounds is None:
            return Statistics(UNKNOWN_ROWS, {})
        return Statistics(sum(max(0, end - self._bounds[0].get(at, 0)) for at, end in self._bounds[1].items()), {})

    def read(self, scan: Scan, context: ScanContext) -> BaseRDD[pa.RecordBatch]:
        topics = self._topics
        starts, ends = self._bounds or (
            topics.chosen("startingOffsets", "earliest"),
            topics.chosen("endingOffsets", "latest"),
        )
        ranges = [_Range(at, starts.get(at, 0), end) for at, end in ends.items() if starts.get(at, 0) < end]
        reading = _Reading(topics.brokers, topics.fails_on_loss, [self._schema.names[o] for o in scan.ordinals])
        return SourceRDD(f"Scan {self.describe()}", ranges or [_Range(Place("", 0), 0, 0)], reading.read)


class _Range(NamedTuple):
    place: Place
    start: int
    end: int


class _Reading(NamedTuple):
    brokers: Brokers
    fails_on_loss: bool
    names: Sequence[str]

    def read(self, wanted: _Range, task: TaskContext) -> Iterator[pa.RecordBatch]:
        if wanted.start < wanted.end:
            with self.brokers.consumer(f"send the records of {wanted.place}") as consumer:
                for records in self._records(consumer, wanted, task):
                    yield make_batch([_column(name, records, wanted.place) for name in self.names], len(records))

    def _records(self, consumer: Any, wanted: _Range, task: TaskContext) -> Iterator[list[Any]]:
        """Compaction and transactions leave gaps among the offsets, so the end may never turn up itself."""
        kafka, (place, position, end) = library(), wanted
        consumer.assign([kafka.TopicPartition(*place, position)])
        heard = time.monotonic()
        while position < end:
            task.check_killed()
            messages = consumer.consume(min(end - position, _RECORDS_AT_ONCE), _POLL_SECONDS)
            if messages:
                heard = time.monotonic()
            elif time.monotonic() - heard > self.brokers.seconds:
                raise self.brokers.failure(f"send offset {position} of {place}", "it timed out")
            records = [message for message in messages if message.error() is None]
            if records:
                position = records[-1].offset() + 1
                records = records if position <= end else [record for record in records if record.offset() < end]
                yield from [records] if records else []
            for event in messages if len(records) < len(messages) else ():
                if position < end and event.error() is not None:
                    position = self._after(event, consumer, _Range(place, position, end))

    def _after(self, event: Any, consumer: Any, left: _Range) -> int:
        """Where to go on."""
        kafka, problem, (place, position, end) = library(), event.error(), left
        is_at_end = problem.code() == kafka.KafkaError._PARTITION_EOF
        if not is_at_end and problem.code() != kafka.KafkaError._AUTO_OFFSET_RESET:
            raise kafka.KafkaException(problem)
        first, last = consumer.get_watermark_offsets(kafka.TopicPartition(*place), self.brokers.seconds)
        if is_at_end and last >= end:
            return end if event.offset() >= end else position  # a replica may lag
        if self.fails_on_loss:
            raise error("KAFKA_DATA_LOSS", what=f"offset {position} of {place}, which runs from {first} to {last}")
        if position >= first:
            return end
        consumer.assign([kafka.TopicPartition(*place, first)])
        return first


def _column(name: str, records: list[Any], place: Place) -> pa.Array:
    message, data_type = type(records[0]), _TYPES[name]
    if name in place._fields:
        return repeat(Literal(getattr(place, name), data_type), len(records))
    if name.startswith("timestamp"):
        kinds, times = np.array(list(map(message.timestamp, records)), np.int64).T
        values = times * 1000 if name == "timestamp" else (kinds - 1).astype(np.int32)  # Java's numbers are one lower
        return from_numbers(values, arrow_type(data_type))
    return from_internal_values(list(map(getattr(message, name), records)), data_type)
