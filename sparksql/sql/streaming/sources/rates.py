"""Rising numbers, for trying streams out: at a pace of the clock's, or so many in each batch."""

from __future__ import annotations

import math
from typing import Any

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Range, Scan
from sparksql.core.ticker import now_ms
from sparksql.errors import error
from sparksql.functions.arguments import call_entry
from sparksql.settings.base import COUNT, INTEGER
from sparksql.sources.options import Options
from sparksql.sql.streaming.batch_run import moment
from sparksql.sql.streaming.records import Log
from sparksql.sql.streaming.sources.base import Reader, StreamSource, computed, nullable

_SCHEMA = nullable(timestamp=t.TIMESTAMP, value=t.LONG)


def _numbers(start: int, stop: int, partitions: int | None) -> Range:
    return Range(e.Attribute("value", t.LONG, False, e.new_id()), start, stop, 1, partitions)


class RateStream(StreamSource):
    """An offset has the moment at which the stream began, the seconds since then, and the next value."""

    def __init__(self, options: Options) -> None:
        super().__init__(_SCHEMA)
        if (options.text("rampUpTime") or "0").rstrip("s ") != "0":
            options.refuse(["rampUpTime"])
        self.rate, self.site = options.parsed("rowsPerSecond", COUNT, 1), CallSite(options.settings)
        self.partitions = options.parsed("numPartitions", COUNT, 0) or None

    def describe(self) -> str:
        return "rate"

    def open(self, log: Log, resumed: Any) -> Reader:
        return _RateReader(self, resumed["began"] if resumed else now_ms())


class _RateReader(Reader):
    def __init__(self, stream: RateStream, began: int) -> None:
        self._stream, self._horizon = stream, math.inf
        self._first = {"began": began, "seconds": 0, "value": 0}

    def fix_horizon(self) -> None:
        self._horizon = now_ms()

    def latest(self, start: Any, is_limited: bool) -> Any:
        last = start or self._first
        passed = int(min(now_ms(), self._horizon) - last["began"]) // 1000 - last["seconds"]
        if passed <= 0:
            return start
        return {**last, "seconds": last["seconds"] + passed, "value": last["value"] + passed * self._stream.rate}

    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        start = start or self._first
        numbers = _numbers(start["value"], end["value"], self._stream.partitions)
        rate = (end["value"] - start["value"]) // (end["seconds"] - start["seconds"])

        def call(name: str, *args: e.Expression | int) -> e.Expression:
            values = [e.Literal(arg, t.LONG) if isinstance(arg, int) else arg for arg in args]
            return call_entry(name, self._stream.site, *values)

        elapsed = call("div", call("*", call("-", numbers.column, start["value"]), 1000), rate)
        time = call("timestamp_millis", call("+", elapsed, start["began"] + 1000 * start["seconds"]))
        return computed(scan, [time, numbers.column], numbers)


class RatePerBatchStream(StreamSource):
    """An offset has the next batch's first value and its time."""

    def __init__(self, options: Options) -> None:
        super().__init__(_SCHEMA)
        if not (rows := options.parsed("rowsPerBatch", COUNT, 0)):
            raise error("INVALID_STREAM", problem="The source rate-micro-batch needs the option rowsPerBatch")
        self.step = {"offset": rows, "timestamp": options.parsed("advanceMillisPerBatch", INTEGER, 1000)}
        self.first = {"offset": 0, "timestamp": options.parsed("startTimestamp", INTEGER, 0)}
        self.partitions = options.parsed("numPartitions", COUNT, 0) or None

    def describe(self) -> str:
        return "rate-micro-batch"

    def open(self, log: Log, resumed: Any) -> Reader:
        return _RatePerBatchReader(self)


class _RatePerBatchReader(Reader):
    def __init__(self, stream: RatePerBatchStream) -> None:
        self._stream, self._batches_left = stream, math.inf

    def fix_horizon(self) -> None:
        self._batches_left = 1

    def latest(self, start: Any, is_limited: bool) -> Any:
        self._batches_left -= 1
        if self._batches_left < 0:
            return start
        return {name: value + self._stream.step[name] for name, value in (start or self._stream.first).items()}

    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        start = start or self._stream.first
        numbers = _numbers(start["offset"], end["offset"], self._stream.partitions)
        return computed(scan, [moment(start["timestamp"]), numbers.column], numbers)
