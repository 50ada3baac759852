"""The format `kafka`. A write sends each row at least once."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.core.task import TaskContext
from sparksql.errors import error
from sparksql.sources.base import Source
from sparksql.sources.connector import Connector, Write
from sparksql.sources.kafka.client import Brokers
from sparksql.sources.kafka.offsets import Topics
from sparksql.sources.kafka.source import HEADERS, KafkaSource, record_schema
from sparksql.sources.options import Options

_BYTES = (t.STRING, t.BINARY)
_ALLOWED = {"topic": (t.STRING,), "value": _BYTES, "key": _BYTES, "partition": (t.INT,), "headers": (HEADERS,)}
_WAIT_SECONDS = 0.05


class Kafka(Connector):
    def source(self, options: Options, schema: t.StructType | None) -> Source:
        if schema is not None:
            raise error("INVALID_STREAM", problem="Kafka's records have a fixed schema. Parse the column value instead")
        for name, edge in (("startingOffsets", "latest"), ("endingOffsets", "earliest")):
            if (options.text(name) or "").lower() == edge:
                raise error("INVALID_FILE_OPTION", option=name, value=edge, expected="an offset that leaves records")
        return KafkaSource(Topics(options), record_schema(options))

    def write(self, options: Options, schema: t.StructType, mode: str) -> Write:
        if mode not in ("append", "error"):
            raise error("UNSUPPORTED_DATA_SOURCE_SAVE_MODE", format="kafka", mode=mode)
        return _KafkaWrite(options, schema)


class _KafkaWrite(Write):
    def __init__(self, options: Options, schema: t.StructType) -> None:
        self._brokers, self._topic = Brokers.of(options), options.text("topic")
        self._places = {name: schema.names.index(name) for name in _ALLOWED if name in schema.names}
        if self._topic:
            self._places.pop("topic", None)
        if "value" not in self._places or not (self._topic or "topic" in self._places):
            problem = "A write to Kafka needs the column value, and the option or the column topic"
            raise error("INVALID_STREAM", problem=problem)
        for name, place in self._places.items():
            if t.without_collations(found := schema.fields[place].dataType).toNullable() not in (
                *_ALLOWED[name],
                t.NULL,
            ):
                expected = " or ".join(data_type.sql for data_type in _ALLOWED[name])
                raise error("INVALID_STREAM", problem=f"Kafka's {name} must be {expected}, and is {found.sql}")

    def _rows(self, batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
        def column(name: str, default: object = None) -> Any:
            return batch.column(self._places[name]).to_pylist() if name in self._places else itertools.repeat(default)

        return zip(column("topic", self._topic), *map(column, ("value", "key", "partition", "headers")))

    def task(self, batches: Iterator[pa.RecordBatch], task: TaskContext) -> None:
        if (first := next(batches, None)) is None:
            return
        failures: list[Any] = []
        with self._brokers.asking("take the records") as kafka:
            # Java's partitioner, so that a key goes where Spark would send it.
            defaults = {"partitioner": "murmur2_random", "enable.idempotence": True, "log_level": 0}
            defaults["delivery.timeout.ms"] = int(self._brokers.seconds * 1000)
            reports = {"delivery.report.only.error": True, "on_delivery": lambda failure, _: failures.append(failure)}
            given = dict(self._brokers.settings)
            if given.get("acks", "all") not in ("all", "-1"):
                del defaults["enable.idempotence"]
            producer = kafka.Producer({**defaults, **given, **reports})

            def wait(most_waiting: int) -> None:
                while len(producer) > most_waiting and not failures:
                    task.check_killed()
                    producer.flush(_WAIT_SECONDS)
                if failures:
                    raise kafka.KafkaException(failures[0])

            try:
                for batch in itertools.chain([first], batches):
                    for topic, value, key, partition, headers in self._rows(batch):
                        if topic is None:
                            raise error("INVALID_STREAM", problem="A row for Kafka has NULL as its topic")
                        pairs = headers and [(each["key"], each["value"]) for each in headers]
                        arguments = topic, value, key, -1 if partition is None else partition
                        try:
                            producer.produce(*arguments, headers=pairs)
                        except BufferError:
                            wait(0)
                            producer.produce(*arguments, headers=pairs)
                    task.check_killed()
                wait(0)
            finally:
                producer.purge(blocking=False)

    def commit(self, messages: Sequence[Any]) -> None:
        """Each record is visible as soon as it is sent."""

    def abort(self, messages: Sequence[Any]) -> None:
        """What was sent cannot be taken back."""
