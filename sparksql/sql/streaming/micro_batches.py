"""Takes a stream one batch further: fixes the batch in the checkpoint, runs it, hands it to the sink, and commits."""

from __future__ import annotations

import contextlib
import datetime
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sparksql.core.ticker import now_ms
from sparksql.settings import streaming
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.streaming.batch_run import BatchRun
from sparksql.sql.streaming.checkpoint import Batch, Checkpoint, Commit, Identity
from sparksql.sql.streaming.incremental import Incremental, TimeSpan
from sparksql.sql.streaming.sinks.base import Sink
from sparksql.sql.streaming.sources.base import Reader
from sparksql.sql.streaming.stateful import Stateful

if TYPE_CHECKING:
    from sparksql.execution.query import QueryExecution
    from sparksql.sql.session import SparkSession

_EARLIEST, _LATEST = -62135596800000, 253402300799999  # that Python's times can hold


def time_text(milliseconds: int) -> str:
    since = datetime.timedelta(milliseconds=min(max(milliseconds, _EARLIEST), _LATEST))
    return (datetime.datetime(1970, 1, 1) + since).isoformat(timespec="milliseconds") + "Z"


class MicroBatches:
    """Making it opens the checkpoint, the state, the sources and the sink, or raises and leaves none open."""

    def __init__(self, session: SparkSession, plan: Incremental, sink: Sink, folder: str, name: str | None) -> None:
        self._session, self._settings, self.plan, self._sink = session, session._settings, plan, sink
        self._durations: dict[str, float] = {}
        self._states = [state for step in plan.stateful for state in step.states]
        self._previous_start: int | None = None
        self.last_queries: list[QueryExecution] = []
        sources, steps = [each.describe() for each in plan.sources], [each.signature for each in plan.stateful]
        with contextlib.ExitStack() as opened:
            checkpoint = self._checkpoint = Checkpoint(folder, Identity(sources, steps, sink.destination))
            opened.callback(checkpoint.close)
            self.id, self._title = checkpoint.id, f"Stream {name or checkpoint.id}"
            for place, state in enumerate(self._states):
                state.open(checkpoint.log("state", place))
                if checkpoint.last and checkpoint.commit:
                    state.restore(self._run_of(checkpoint.last), checkpoint.commit.states[place])
            self.readers: list[Reader] = []
            for place, end in enumerate(self._ends_of(checkpoint.unfinished or checkpoint.last)):
                self.readers.append(plan.sources[place].open(checkpoint.log("sources", place), end))
                opened.callback(self.readers[-1].close)
            sink.open(self.id, checkpoint.last.number + 1 if checkpoint.last else 0)
            self.close = opened.pop_all().close

    def _ends_of(self, batch: Batch | None) -> Sequence[Any]:
        return batch.ends if batch else [None] * len(self.plan.sources)

    def _run_of(self, batch: Batch) -> BatchRun:
        return BatchRun(self._session, self._settings, batch, f"{self._title}, batch {batch.number}")

    @contextlib.contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._durations[phase] = (time.perf_counter() - started) * 1000

    def next_batch(self, is_limited: bool) -> Batch | None:
        """None if it would change nothing. A batch without rows runs when the watermark has moved on."""
        checkpoint, started, self._durations = self._checkpoint, now_ms(), {}
        if checkpoint.unfinished:
            return checkpoint.unfinished
        last, starts = checkpoint.last, self._ends_of(checkpoint.last)
        with self._timed("latestOffset"):
            ends = [reader.latest(start, is_limited) for reader, start in zip(self.readers, starts)]
        watermark, before = checkpoint.commit.watermark if checkpoint.commit else None, last.watermark if last else None
        if ends == starts and (watermark == before or not any(step.follows_watermark for step in self.plan.stateful)):
            return None
        batch = Batch(last.number + 1 if last else 0, started, starts, ends, watermark, before)
        with self._timed("walCommit"):
            checkpoint.begin(batch)
        return batch

    def run(self, batch: Batch) -> dict[str, Any]:
        """Gives its progress report."""
        run = self._run_of(batch)
        with self._timed("addBatch"):
            plan, observed = self.plan.batch_plan(run, self.readers, self.id)
            result, rows = run.held_plan(plan)
            self._sink.add(batch.number, DataFrame(self._session, result), rows.count)
        spans = self.plan.time_spans(run)
        with self._timed("commitOffsets"):
            states = [state.saved() for state in self._states]
            self._checkpoint.finish(batch, Commit(*self._watermarks_after(batch, spans), states))
            for state in self._states:
                state.drop_old_files()
            for reader, start, end in zip(self.readers, batch.starts, batch.ends):
                if start != end:
                    reader.commit(end)
        self.last_queries = run.queries
        return {**self._progress(run, spans, rows.count), "observedMetrics": observed}

    def _watermarks_after(self, batch: Batch, spans: Sequence[TimeSpan | None]) -> tuple[int | None, list[int | None]]:
        """The query's, and each one's own. None of them ever goes back."""
        saved = self._checkpoint.commit.watermarks if self._checkpoint.commit else ()
        before = saved if len(saved) == len(spans) else [None] * len(spans)
        each = [
            _greatest(old, span and span.greatest // 1000 - delay)
            for old, span, delay in zip(before, spans, self.plan.delays.values())
        ]
        known = [mark for mark in each if mark is not None]
        if self._settings[streaming.WATERMARK_POLICY] == "max":
            return _greatest(batch.watermark, *known), each
        return _greatest(batch.watermark, min(known) if known and len(known) == len(each) else None), each

    def _progress(self, run: BatchRun, spans: Sequence[TimeSpan | None], output_rows: int) -> dict[str, Any]:
        batch, spent = run.batch, sum(self._durations.values())
        started = now_ms() - round(spent)
        interval, self._previous_start = started - (self._previous_start or started), started

        def rates(rows: int) -> dict[str, Any]:
            arriving = rows * 1000 / interval if interval > 0 else 0.0
            return {"numInputRows": rows, "inputRowsPerSecond": arriving, "processedRowsPerSecond": rows * 1000 / spent}

        times = {"watermark": batch.watermark or 0} if spans else {}
        if span := next(filter(None, spans), None):
            times |= {"avg": span.mean // 1000, "max": span.greatest // 1000, "min": span.least // 1000}
        sources: list[dict[str, Any]] = [
            {"description": source.describe(), "startOffset": start, "endOffset": end, "latestOffset": None}
            | {**rates(run.metrics["input", place]), "metrics": {}}
            for place, (source, start, end) in enumerate(zip(self.plan.sources, batch.starts, batch.ends))
        ]
        durations = {**self._durations, "triggerExecution": spent}
        return {
            "timestamp": time_text(started),
            "batchId": batch.number,
            "batchDuration": round(spent),
            **rates(sum(source["numInputRows"] for source in sources)),
            "durationMs": {phase: round(taken) for phase, taken in durations.items()},
            "eventTime": {name: time_text(moment) for name, moment in times.items()},
            "stateOperators": [_state_progress(step, run) for step in reversed(self.plan.stateful)],
            "sources": sources,
            "sink": {"description": self._sink.describe(), "numOutputRows": output_rows, "metrics": {}},
        }


def _greatest(*marks: int | None) -> int | None:
    return max((mark for mark in marks if mark is not None), default=None)


def _state_progress(step: Stateful, run: BatchRun) -> dict[str, Any]:
    return {
        "operatorName": step.name,
        "numRowsTotal": sum(state.count for state in step.states),
        "numRowsUpdated": sum(state.updated for state in step.states),
        "numRowsRemoved": sum(state.removed for state in step.states),
        "numRowsDroppedByWatermark": step.late_rows(run),
        "memoryUsedBytes": sum(state.size for state in step.states),
        "numShufflePartitions": 1,
        "numStateStoreInstances": len(step.states),
        "customMetrics": {},
    }
