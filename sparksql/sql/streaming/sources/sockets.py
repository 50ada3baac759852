"""Lines from a TCP server. It cannot send them again, so entry N of the log keeps those that end at offset N."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.plans import LogicalPlan, Scan
from sparksql.columnar.values import from_internal_values
from sparksql.core.ticker import now_ms
from sparksql.errors import error
from sparksql.settings.base import BOOLEAN, COUNT
from sparksql.sources.memory import ArrowSource
from sparksql.sources.options import Options
from sparksql.sql.streaming.batch_run import moment
from sparksql.sql.streaming.records import Log
from sparksql.sql.streaming.sources.base import Reader, StreamSource, computed, nullable
from sparksql.storage.sockets import LineSocket

_LINES = nullable(value=t.STRING)


class SocketStream(StreamSource):
    def __init__(self, options: Options) -> None:
        has_time = options.parsed("includeTimestamp", BOOLEAN, False)
        super().__init__(nullable(value=t.STRING, timestamp=t.TIMESTAMP) if has_time else _LINES)
        self._host, self._port = options.text("host") or "", options.parsed("port", COUNT, 0)
        if not (self._host and self._port):
            raise error("INVALID_STREAM", problem="The source socket needs the options host and port")

    def describe(self) -> str:
        return f"socket {self._host}:{self._port}"

    def open(self, log: Log, resumed: Any) -> Reader:
        return _SocketReader(LineSocket(self._host, self._port), log)


class _SocketReader(Reader):
    def __init__(self, socket: LineSocket, log: Log) -> None:
        self._socket, self._log = socket, log
        self._has_horizon = self._is_over = False

    def fix_horizon(self) -> None:
        self._has_horizon = True

    def latest(self, start: Any, is_limited: bool) -> Any:
        number = 0 if start is None else start + 1
        if self._log.has(number):  # from a run that was killed before it fixed its batch
            return number
        lines, self._is_over = [] if self._is_over else self._socket.lines(), self._has_horizon
        if not lines:
            return start
        self._log.write(number, {"received": now_ms(), "lines": lines})
        return number

    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        entry = self._log.read(end)
        lines = Scan.of(ArrowSource(pa.table([from_internal_values(entry["lines"], t.STRING)], ["value"]), _LINES))
        return computed(scan, [lines.columns[0], moment(entry["received"])], lines)

    def commit(self, end: Any) -> None:
        self._log.drop_before(end)

    def close(self) -> None:
        self._socket.close()
