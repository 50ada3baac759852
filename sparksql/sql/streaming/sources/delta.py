"""A Delta table: its rows at one version, and then those that each later version adds. An offset is a version."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

from sparksql.catalyst.plans import LogicalPlan, Scan, Values
from sparksql.errors import error
from sparksql.settings.base import BOOLEAN, INTEGER
from sparksql.sources.delta.log import Log as DeltaLog
from sparksql.sources.delta.snapshot import DataFile, Snapshot
from sparksql.sources.delta.source import DeltaFiles, DeltaSource, query_schema
from sparksql.sources.options import Options
from sparksql.sql.streaming.records import Log
from sparksql.sql.streaming.sources.base import Reader, StreamSource, all_of, read_as
from sparksql.storage import files

_MOST_VERSIONS = 100  # in one batch, unless the trigger is `once`


class DeltaStream(StreamSource):
    def __init__(self, path: str, options: Options) -> None:
        options.refuse(["readChangeFeed", "startingTimestamp", "versionAsOf", "timestampAsOf"])
        self.table, self.options = DeltaLog(path, options), options
        self.table_id = self.table.snapshot().metadata.id
        super().__init__(DeltaSource(self.table).schema)

    def describe(self) -> str:
        return f"delta {self.table.location} with the id {self.table_id}"

    def known_paths(self) -> Iterator[str]:
        yield self.table.location

    def open(self, log: Log, resumed: Any) -> Reader:
        """The log has the first version whose changes are read, or None if it starts with all the table's rows."""
        if resumed is None and not log.has(0):
            if (self.options.text("startingVersion") or "").lower() == "latest":
                log.write(0, max(self.table.commits()) + 1)
            else:
                log.write(0, self.options.parsed("startingVersion", INTEGER, None))  # type: ignore[misc]
        return _DeltaReader(self, log.read(0))


class _DeltaReader(Reader):
    def __init__(self, stream: DeltaStream, first: int | None) -> None:
        self._stream, self._table, self._first, self._horizon = stream, stream.table, first, math.inf
        self._skips, self._repeats, self._takes_deletes = (
            stream.options.parsed(name, BOOLEAN, False)
            for name in ("skipChangeCommits", "ignoreChanges", "ignoreDeletes")
        )

    def fix_horizon(self) -> None:
        self._horizon = self._table.snapshot().version

    def _next(self, start: Any) -> int | None:
        return self._first if start is None else start + 1

    def latest(self, start: Any, is_limited: bool) -> Any:
        last, first = int(min(self._snapshot(None).version, self._horizon)), self._next(start)
        if first is None:
            return last
        return start if last < first else min(last, first + _MOST_VERSIONS - 1) if is_limited else last

    def _snapshot(self, version: int | None) -> Snapshot:
        snapshot = self._table.snapshot(version)
        present = {field.name: field.dataType for field in query_schema(snapshot)}
        is_changed = any(present.get(field.name, field.dataType) != field.dataType for field in self._stream.schema)
        if snapshot.metadata.id != self._stream.table_id or is_changed:
            raise error("TABLE_WAS_REPLACED", name=self._table.location)
        return snapshot

    def rows(self, start: Any, end: Any, scan: Scan) -> LogicalPlan:
        parts: list[tuple[Snapshot, list[DataFile]]] = []
        if (first := self._next(start)) is None:
            parts.append((snapshot := self._snapshot(end), snapshot.files))
        else:
            commits = self._table.commits()
            for version in range(first, end + 1):
                snapshot = self._snapshot(version)
                added = self._added(version, commits[version].path)
                parts.append((snapshot, [f for f in snapshot.files if f.logged in added]))
                if len(parts[-1][1]) < len(added):
                    raise error("DELTA_LOG_FAILED", path=self._table.location, verb="read", cause="it lacks a new file")
        scans = [read_as(scan, DeltaFiles(snapshot, self._stream.schema, new)) for snapshot, new in parts if new]
        return all_of(scans, scan.columns) if scans else Values(scan.columns, ())

    def _added(self, version: int, path: str) -> set[str]:
        """The paths of the files with new rows."""
        actions = [json.loads(line) for line in (files.read_whole(path) or b"").splitlines() if line.strip()]
        added, removed = (
            {each[kind]["path"] for each in actions if each.get(kind) and each[kind].get("dataChange", True)}
            for kind in ("add", "remove")
        )
        if removed and self._skips:
            return set()
        if removed and not self._repeats and not (self._takes_deletes and not added):
            problem = f"Version {version} of {self._table.location} changes or deletes rows, and a stream can only add"
            raise error("INVALID_STREAM", problem=f"{problem}. Set skipChangeCommits to pass over such versions")
        return added
