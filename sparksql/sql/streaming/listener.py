"""The progress reports of a stream, and the listeners that get them."""

from __future__ import annotations

import json
import uuid
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sparksql.sql.row import Row

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


class _Report(dict[str, Any]):
    """A dict whose entries are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    @classmethod
    def fromJson(cls, j: dict[str, Any]) -> Self:
        return cls(j)

    def _plain(self) -> dict[str, Any]:
        return self

    @property
    def json(self) -> str:
        return json.dumps(self._plain(), default=str)

    @property
    def prettyJson(self) -> str:
        return json.dumps(self._plain(), default=str, indent=4)

    def __repr__(self) -> str:
        return self.prettyJson


class StateOperatorProgress(_Report):
    """What a stateful step holds, and what a batch did to it."""


class SourceProgress(_Report):
    """What a batch read from one source. The offsets are JSON text."""

    def _plain(self) -> dict[str, Any]:
        return {name: json.loads(text) if text and name.endswith("Offset") else text for name, text in self.items()}

    @classmethod
    def fromJson(cls, j: dict[str, Any]) -> Self:
        offsets = {
            name: json.dumps(value) for name, value in j.items() if name.endswith("Offset") and value is not None
        }
        return cls(j | offsets)


class SinkProgress(_Report):
    """What a batch gave the sink."""


class StreamingQueryProgress(_Report):
    """One batch. As in PySpark, `id` and `runId` are UUIDs as attributes, and text as entries."""

    def __getattr__(self, name: str) -> Any:
        return uuid.UUID(self[name]) if name in ("id", "runId") else super().__getattr__(name)

    def _plain(self) -> dict[str, Any]:
        observed = {name: row.asDict(True) for name, row in self["observedMetrics"].items()}
        return self | {"sources": [source._plain() for source in self["sources"]], "observedMetrics": observed}

    @classmethod
    def fromJson(cls, j: dict[str, Any]) -> Self:
        return cls(
            j,
            sources=list(map(SourceProgress.fromJson, j["sources"])),
            stateOperators=list(map(StateOperatorProgress, j["stateOperators"])),
            sink=SinkProgress(j["sink"]),
            observedMetrics={
                name: row if isinstance(row, Row) else Row(**row) for name, row in j.get("observedMetrics", {}).items()
            },
        )


class QueryStartedEvent(NamedTuple):
    id: uuid.UUID
    runId: uuid.UUID
    name: str | None
    timestamp: str
    jobTags: set[str]


class QueryProgressEvent(NamedTuple):
    progress: StreamingQueryProgress


class QueryIdleEvent(NamedTuple):
    id: uuid.UUID
    runId: uuid.UUID
    timestamp: str


class QueryTerminatedEvent(NamedTuple):
    id: uuid.UUID
    runId: uuid.UUID
    exception: str | None
    errorClassOnException: str | None


class StreamingQueryListener(ABC):
    """It is called on the query's own thread, so the next batch waits for it. What it raises becomes a warning."""

    spark: SparkSession | None = None

    @abstractmethod
    def onQueryStarted(self, event: QueryStartedEvent) -> None:
        """Called before `start` returns."""

    @abstractmethod
    def onQueryProgress(self, event: QueryProgressEvent) -> None:
        """Called after each batch."""

    def onQueryIdle(self, event: QueryIdleEvent) -> None:  # noqa: B027
        """Called every ten seconds while nothing arrives."""

    @abstractmethod
    def onQueryTerminated(self, event: QueryTerminatedEvent) -> None:
        """Called when the query has stopped or failed."""
