"""The streams that have run since the UI started, each with its latest batches."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Mapping
from typing import Any

from sparksql.settings import Settings, ui

_MOST_STREAMS = 100
_MOST_BATCHES = 100


def _batch(progress: Mapping[str, Any]) -> dict[str, Any]:
    steps = progress["stateOperators"]
    return {
        "batch": progress["batchId"],
        "seconds": progress["batchDuration"] / 1000,
        "input_rows": progress["numInputRows"],
        "rows_per_second": round(progress["processedRowsPerSecond"]),
        "output_rows": progress["sink"]["numOutputRows"],
        "state_rows": sum(step["numRowsTotal"] for step in steps),
        "late_rows": sum(step["numRowsDroppedByWatermark"] for step in steps),
        "watermark": progress["eventTime"].get("watermark"),
    }


class StreamLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._by_run: dict[str, dict[str, Any]] = {}  # each is replaced whole, since other threads read it
        self._next_id = itertools.count().__next__
        self._lock = threading.Lock()

    def note(self, run: str, name: str, state: str, progress: Mapping[str, Any] | None, failure: str | None) -> None:
        def shown(text: str) -> str:
            return ui.shown_text(text, self._settings)

        with self._lock:
            known = self._by_run.get(run) or {"id": self._next_id(), "started": time.time(), "batches": []}
            known = {**known, "name": shown(name), "state": state, "error": failure and shown(failure)}
            if progress is not None:
                known["batches"] = [_batch(progress), *known["batches"][: _MOST_BATCHES - 1]]
                known["sources"] = [shown(source["description"]) for source in progress["sources"]]
                known["sink"] = shown(progress["sink"]["description"])
            self._by_run[run] = known
            ended = [key for key, each in self._by_run.items() if each["state"] != "running"]
            for key in ended[:-_MOST_STREAMS]:
                del self._by_run[key]

    def _streams(self) -> list[dict[str, Any]]:
        with self._lock:
            return list(self._by_run.values())[::-1]

    def all(self) -> list[dict[str, Any]]:
        """The newest first, each with the figures of its last batch."""
        facts = ("id", "name", "state", "started")
        return [{**next(iter(each["batches"]), {}), **{key: each[key] for key in facts}} for each in self._streams()]

    def one(self, number: int) -> dict[str, Any] | None:
        return next((each for each in self._streams() if each["id"] == number), None)
