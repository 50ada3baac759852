"""Kafka's topics as a stream. An offset has the next record of each partition, as Spark's JSON for it has."""

from __future__ import annotations

from typing import Any

from sparksql.catalyst.plans import LogicalPlan, Scan
from sparksql.settings.base import COUNT
from sparksql.sources.kafka.offsets import Offsets, Topics, as_json, from_json
from sparksql.sources.kafka.source import KafkaSource, record_schema
from sparksql.sources.options import Options
from sparksql.sql.streaming.records import Log
from sparksql.sql.streaming.sources.base import Reader, StreamSource, read_as


class KafkaStream(StreamSource):
    def __init__(self, options: Options) -> None:
        super().__init__(record_schema(options))
        options.refuse(["endingOffsets", "minOffsetsPerTrigger"])
        self.topics, self.most_records = Topics(options), options.parsed("maxOffsetsPerTrigger", COUNT, 0)

    def describe(self) -> str:
        return self.topics.describe()

    def open(self, log: Log, resumed: Any) -> Reader:
        """Where it starts is fixed by its first run, even if that ends before any record has come."""
        if resumed is None and not log.has(0):
            log.write(0, as_json(self.topics.chosen("startingOffsets", "latest")))
        return _KafkaReader(self, from_json(log.read(0)))


class _KafkaReader(Reader):
    def __init__(self, stream: KafkaStream, first: Offsets) -> None:
        self._stream, self._topics, self._first = stream, stream.topics, first
        self._horizon: Offsets | None = None

    def fix_horizon(self) -> None:
        self._horizon = self._topics.edges("latest")

    def latest(self, start: Any, is_limited: bool) -> Any:
        starts = self._first if start is None else from_json(start)
        ends = self._topics.edges("latest") if self._horizon is None else dict(self._horizon)
        for place, offset in starts.items():
            if ends.get(place, 0) < offset:
                self._topics.lost(f"{place} up to offset {offset}, as if the topic had been deleted")
                ends.setdefault(place, offset)
        waiting = {place: max(0, end - starts.get(place, 0)) for place, end in ends.items()}
        if is_limited and 0 < (most := self._stream.most_records) < (total := sum(waiting.values())):
            for place, count in waiting.items():
                ends[place] -= count - min(count, max(1, count * most // total))
        return start if all(end == starts.get(place, 0) for place, end in ends.items()) else as_json(ends)

    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        starts = self._first if start is None else from_json(start)
        return read_as(scan, KafkaSource(self._topics, self._stream.schema, (starts, from_json(end))))
