"""The queries that have run since the UI started. A query that has ended leaves only text and numbers here."""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sparksql.core.jobs import DESCRIPTION
from sparksql.core.runtime import Runtime
from sparksql.core.tracker import QUERY_ID
from sparksql.errors import PySparkException, error
from sparksql.settings import Settings, ui

if TYPE_CHECKING:
    from sparksql.execution.query import QueryExecution

CANCEL_REASON = "it was cancelled in the web UI"
_MOST_DETAIL_CHARACTERS = 500
_MOST_OPERATORS = 1000


class QueryRecord:
    def __init__(self, number: int, text: str, settings: Settings) -> None:
        self.id, self.text = number, ui.shown_text(text, settings)
        self.is_secret = ui.holds_secret(text, settings)
        self.started = self.ended = time.time()
        self.planning_seconds: float | None = None
        self.state, self.is_cancelled = "running", False
        self.error: str | None = None
        self.live: QueryExecution | None = None
        self.last_operators: list[dict[str, Any]] = []

    @property
    def rows(self) -> int | None:
        """Of its result."""
        return self.last_operators[0]["rows"] if self.state == "succeeded" and self.last_operators else None

    def operators(self) -> list[dict[str, Any]]:
        if (query := self.live) is None:
            return self.last_operators
        shown = functools.partial(ui.shown_text, settings=query.context.settings, most=_MOST_DETAIL_CHARACTERS)
        return [
            each._replace(name=shown(each.name), details="" if self.is_secret else shown(each.details))._asdict()
            for each in query.profile()[:_MOST_OPERATORS]
        ]


def _is_cancellation(failure: BaseException) -> bool:
    if isinstance(failure, PySparkException):
        return failure.getCondition() == "SPARK_JOB_CANCELLED"
    return not isinstance(failure, Exception)


class QueryLog:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._records: OrderedDict[int, QueryRecord] = OrderedDict()
        self._by_query: weakref.WeakKeyDictionary[QueryExecution, QueryRecord] = weakref.WeakKeyDictionary()
        self._next_id = itertools.count().__next__
        self._lock = threading.Lock()

    def all(self) -> list[QueryRecord]:
        with self._lock:
            return list(self._records.values())

    def get(self, number: int) -> QueryRecord | None:
        return self._records.get(number)

    @contextlib.contextmanager
    def running(self, query: QueryExecution) -> Iterator[None]:
        """Surrounds each job of the query. One that is read a part at a time has many."""
        record, runtime = self._record_of(query), self._runtime
        outer = {key: runtime.properties.get(key) for key in (QUERY_ID, DESCRIPTION)}
        # The tracker hides the errors of a job whose description holds a secret.
        description = (query.text if record.is_secret else None) or outer[DESCRIPTION] or record.text
        try:
            record.state, record.live = "running", query
            runtime.set_properties({QUERY_ID: str(record.id), DESCRIPTION: description})
            if record.planning_seconds is None:
                _ = query.optimized
                record.planning_seconds = time.time() - record.started
            if record.is_cancelled:
                raise error("SPARK_JOB_CANCELLED", reason=CANCEL_REASON)
            yield
            record.state = "succeeded"
        except BaseException as failure:
            record.state = "cancelled" if _is_cancellation(failure) else "failed"
            if record.state == "failed":
                record.error = ui.HIDDEN if record.is_secret else ui.shown_text(str(failure), runtime.settings)
            raise
        finally:
            runtime.set_properties(outer)
            record.ended = time.time()
            try:
                record.last_operators = record.operators()
            finally:
                record.live = None

    def cancel(self, record: QueryRecord) -> None:
        record.is_cancelled = True
        if query := record.live:
            query.context.cancelled_because = CANCEL_REASON
        self._runtime.cancel_all(CANCEL_REASON, lambda job: job.properties.get(QUERY_ID) == str(record.id))

    def _record_of(self, query: QueryExecution) -> QueryRecord:
        if (record := self._by_query.get(query)) is not None:
            return record
        text = query.text or self._runtime.properties.get(DESCRIPTION)
        text = text or f"DataFrame[{', '.join(column.name for column in query.analyzed.output)}]"
        record = QueryRecord(self._next_id(), text, query.context.settings)
        with self._lock:
            self._records[record.id] = self._by_query[query] = record
            excess = len(self._records) - self._runtime.settings[ui.RETAINED_QUERIES]
            ended = (old.id for old in self._records.values() if old.state != "running")
            for number in list(itertools.islice(ended, max(excess, 0))):
                del self._records[number]
        return record
