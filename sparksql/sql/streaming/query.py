"""A running stream, which has a thread of its own, and a session's list of them."""

from __future__ import annotations

import atexit
import collections
import contextvars
import shutil
import tempfile
import threading
import uuid
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from sparksql.catalyst.display import plan_text
from sparksql.core.ticker import now_ms, tick_after, wait_until
from sparksql.errors import IllegalArgumentException, PySparkException, PySparkValueError, error
from sparksql.settings import streaming
from sparksql.sql.application import SESSIONS
from sparksql.sql.arguments import expect
from sparksql.sql.streaming import listener as events
from sparksql.sql.streaming.incremental import Incremental
from sparksql.sql.streaming.listener import StreamingQueryListener, StreamingQueryProgress
from sparksql.sql.streaming.micro_batches import MicroBatches, time_text
from sparksql.sql.streaming.sinks.base import Sink
from sparksql.storage.files import reason

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession

_LEAST_PAUSE_MS, _LONGEST_PAUSE_MS = 10, 1000
_PAUSES_PER_LOOK = 10  # an idle stream spends about a tenth of its time looking for rows
_IDLE_EVENT_MS = 10_000
_EXIT_SECONDS = 5

_running: dict[str, StreamingQuery] = {}  # in all sessions, by the folder of the checkpoint


class Trigger(NamedTuple):
    interval_ms: int = 0
    once: bool = False
    available_now: bool = False


def _check_timeout(timeout: float | None) -> None:
    if timeout is not None and (not isinstance(timeout, int | float) or timeout <= 0):
        raise error("VALUE_NOT_POSITIVE", raises=PySparkValueError, name="timeout", value=timeout)


class StreamingQuery:
    def __init__(
        self, manager: StreamingQueryManager, batches: MicroBatches, trigger: Trigger, name: str | None, folder: str
    ) -> None:
        self.id, self.runId, self.name = batches.id, str(uuid.uuid4()), name
        self._manager, self._batches, self._trigger, self._folder = manager, batches, trigger, folder
        self._session, self._runtime = manager._session, manager._session._application.runtime
        self._is_temporary = False
        self._recent = collections.deque[StreamingQueryProgress](
            maxlen=self._session._settings[streaming.RECENT_PROGRESS]
        )
        self._failure: PySparkException | None = None
        self._stopping, self._ended = threading.Event(), False
        self._looks = self._last_idle_look = 0  # counts of the times that it began to look for rows
        self._message, self._has_data, self._is_busy = "Initializing sources", False, False
        self.isActive = True
        variables = contextvars.copy_context()
        self._thread = threading.Thread(target=variables.run, args=(self._run,), name="sparksql-stream", daemon=True)
        self._properties = {**self._runtime.properties, **self._session._job_properties()}

    @property
    def status(self) -> dict[str, Any]:
        return {"message": self._message, "isDataAvailable": self._has_data, "isTriggerActive": self._is_busy}

    @property
    def recentProgress(self) -> list[StreamingQueryProgress]:
        """Of the latest batches, oldest first."""
        return list(self._recent.copy())

    @property
    def lastProgress(self) -> StreamingQueryProgress | None:
        return self._recent[-1] if self._recent else None

    def exception(self) -> PySparkException | None:
        return self._failure

    def awaitTermination(self, timeout: float | None = None) -> bool | None:
        """Raises the query's failure. With a timeout in seconds, it tells whether the query has ended."""
        _check_timeout(timeout)
        has_ended = self._wait_for(lambda: self._ended, timeout)
        return None if timeout is None else has_ended

    def processAllAvailable(self) -> None:
        """Waits until all that has arrived so far is in the sink. If rows never stop coming, it never returns."""
        looks = self._looks
        self._wait_for(lambda: self._ended or self._last_idle_look > looks, None)

    def _wait_for(self, is_over: Any, timeout: float | None) -> bool:
        if threading.current_thread() is self._thread:
            raise error("INVALID_STREAM", problem="A query cannot wait for itself, in a listener or in foreachBatch")
        with self._manager._changed:
            has_ended = self._manager._changed.wait_for(is_over, timeout)
        if self._failure is not None:
            raise self._failure
        return has_ended

    def stop(self) -> None:
        """Cancels the running batch, which a restart runs again."""
        self._ask_to_stop()
        if threading.current_thread() is not self._thread and self._thread.ident is not None:
            self._thread.join()

    def _ask_to_stop(self) -> None:
        self._stopping.set()
        if self.isActive:
            self._runtime.cancel_group(self.runId, "its stream was stopped", future_jobs=True)

    def explain(self, extended: bool = False) -> None:
        """Prints the queries that the last batch ran: those that update the state, and then that of the result."""
        texts = [query.explain("extended" if extended else "simple") for query in self._batches.last_queries]
        print("\n".join(texts) or f"No batch has run yet.\n{plan_text(self._batches.plan.plan)}")

    def _ids(self) -> tuple[uuid.UUID, uuid.UUID]:
        return uuid.UUID(self.id), uuid.UUID(self.runId)

    def _run(self) -> None:
        SESSIONS.activate(self._session)
        try:
            with self._runtime.job_group(self.runId, properties=self._properties):
                self._loop()
        except BaseException as failure:
            condition = failure.getCondition() if isinstance(failure, PySparkException) else None
            if not (self._runtime.stopped or (self._stopping.is_set() and condition == "SPARK_JOB_CANCELLED")):
                cause = failure.getMessage() if isinstance(failure, PySparkException) else repr(failure)
                self._failure = error("STREAM_FAILED", query=self.name or self.id, cause=cause)
                self._failure.__cause__ = failure
        finally:
            self._end()

    def _loop(self) -> None:
        trigger, reported = self._trigger, now_ms()
        if trigger.available_now:
            for reader in self._batches.readers:
                reader.fix_horizon()
        while not self._stopping.is_set() and not self._runtime.stopped:
            started, self._looks = now_ms(), self._looks + 1
            self._message, self._is_busy = "Getting offsets", True
            batch = self._batches.next_batch(is_limited=not trigger.once)
            self._has_data = batch is not None and batch.starts != batch.ends
            if batch is not None:
                self._message = "Processing new data" if self._has_data else "Dropping state behind the watermark"
                self._report(self._batches.run(batch))
                reported = due = now_ms()
            else:
                with self._manager._changed:
                    self._last_idle_look = self._looks
                    self._manager._changed.notify_all()
                due = now_ms() + min(max((now_ms() - started) * _PAUSES_PER_LOOK, _LEAST_PAUSE_MS), _LONGEST_PAUSE_MS)
                if started - reported >= _IDLE_EVENT_MS:
                    reported = started
                    self._manager._tell("onQueryIdle", events.QueryIdleEvent(*self._ids(), time_text(started)))
            if trigger.once or (trigger.available_now and batch is None):
                return
            self._is_busy = False
            self._message = "Waiting for next trigger" if trigger.interval_ms else "Waiting for data to arrive"
            due = tick_after(started, trigger.interval_ms) if trigger.interval_ms else due
            while not self._runtime.stopped and wait_until(min(due, now_ms() + _LONGEST_PAUSE_MS), self._stopping):
                if now_ms() >= due:
                    break

    def _report(self, facts: dict[str, Any]) -> None:
        progress = StreamingQueryProgress.fromJson({"id": self.id, "runId": self.runId, "name": self.name, **facts})
        self._recent.append(progress)
        self._show("running", progress)
        self._manager._tell("onQueryProgress", events.QueryProgressEvent(progress))

    def _show(self, state: str, progress: StreamingQueryProgress | None = None) -> None:
        if self._runtime.ui is not None:
            failure = self._failure and str(self._failure)
            self._runtime.ui.streams.note(self.runId, self.name or self.id, state, progress, failure)

    def _end(self) -> None:
        failure = self._failure
        try:
            self._batches.close()
        finally:
            if self._is_temporary:
                shutil.rmtree(self._folder, ignore_errors=True)
            self._message = f"Terminated with exception: {failure}" if failure else "Stopped"
            self._has_data = self._is_busy = self.isActive = False
            _running.pop(self._folder, None)
            self._show("failed" if failure else "succeeded")
            cause = failure and failure.__cause__
            condition = cause.getCondition() if isinstance(cause, PySparkException) else None
            event = events.QueryTerminatedEvent(*self._ids(), str(failure) if failure else None, condition)
            self._manager._tell("onQueryTerminated", event)
            self._manager._note_end(self)


class StreamingQueryManager:
    """`spark.streams`."""

    def __init__(self, session: SparkSession) -> None:
        self._session = session
        self._listeners: tuple[StreamingQueryListener, ...] = ()
        self._changed = threading.Condition()
        self._terminated: StreamingQuery | None = None

    @property
    def active(self) -> list[StreamingQuery]:
        return [query for query in list(_running.values()) if query._manager is self and query.isActive]

    def get(self, id: str | uuid.UUID) -> StreamingQuery | None:
        return next((query for query in self.active if query.id == str(id)), None)

    def awaitAnyTermination(self, timeout: float | None = None) -> bool | None:
        """Waits until a query has ended since `resetTerminated`, and raises its failure if it has one."""
        _check_timeout(timeout)
        with self._changed:
            ended = self._changed.wait_for(lambda: self._terminated, timeout)
        if ended is not None and ended._failure is not None:
            raise ended._failure
        return None if timeout is None else ended is not None

    def resetTerminated(self) -> None:
        self._terminated = None

    def addListener(self, listener: StreamingQueryListener) -> None:
        expect("listener", listener, StreamingQueryListener)
        listener.spark = self._session
        self._listeners += (listener,)

    def removeListener(self, listener: StreamingQueryListener) -> None:
        self._listeners = tuple([other for other in self._listeners if other is not listener])

    def _tell(self, method: str, event: object) -> None:
        for listener in self._listeners:
            try:
                getattr(listener, method)(event)
            except Exception as failure:
                warnings.warn(f"{type(listener).__name__}.{method} raised {failure!r}.", stacklevel=1)

    def _note_end(self, query: StreamingQuery) -> None:
        with self._changed:
            query._ended = True
            if self._terminated is None or query._failure is not None:
                self._terminated = query
            self._changed.notify_all()

    def _start(
        self, plan: Incremental, sink: Sink, trigger: Trigger, name: str | None, given: str | None
    ) -> StreamingQuery:
        """An earlier run on the same checkpoint is stopped first, as when a notebook's cell runs again."""
        if name is not None and any(query.name == name and query._folder != given for query in self.active):
            raise error("INVALID_STREAM", raises=IllegalArgumentException, problem=f"A query named {name} is running")
        if earlier := _running.get(given or ""):
            earlier.stop()
        folder = given or tempfile.mkdtemp(prefix="sparksql-stream-")
        try:
            query = StreamingQuery(self, MicroBatches(self._session, plan, sink, folder, name), trigger, name, folder)
        except BaseException as failure:
            if given is None:
                shutil.rmtree(folder, ignore_errors=True)
            if isinstance(failure, OSError):
                raise error("TASK_WRITE_FAILED", path=failure.filename or folder, cause=reason(failure)) from None
            raise
        query._is_temporary, _running[folder] = given is None, query
        query._show("running")
        started = events.QueryStartedEvent(*query._ids(), name, time_text(now_ms()), self._session.getTags())
        self._tell("onQueryStarted", started)
        query._thread.start()
        return query


@atexit.register
def _stop_all() -> None:
    queries = list(_running.values())
    for query in queries:
        query._ask_to_stop()
    for query in queries:
        query._thread.join(_EXIT_SECONDS)
