"""One statement or metadata call, from its start on a thread of its own until its result is closed."""

from __future__ import annotations

import logging
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from sparksql.core.runtime import Runtime
from sparksql.errors import PySparkException, error, internal_error
from sparksql.server import messages as m
from sparksql.server.pages import Pager
from sparksql.server.results import Result
from sparksql.settings import server

_LOG = logging.getLogger("sparksql.server")
_MOST_MESSAGE_CHARACTERS = 20_000


def failed_status(failure: Exception) -> m.Status:
    if not isinstance(failure, PySparkException):
        _LOG.error("A request failed unexpectedly.", exc_info=failure)
        failure = internal_error(f"{type(failure).__name__}. The server's log has the details.")
    text = m.encodable(str(failure)[:_MOST_MESSAGE_CHARACTERS])
    return m.Status(m.StatusCode.ERROR, None, failure.getSqlState() or "HY000", 0, text)


class Workers:
    """The threads of all connections' operations. There is no queue, in which a short one would wait for long ones."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._pool = ThreadPoolExecutor(most, "sparksql-statement")
        self._free = threading.Semaphore(most)

    def start(self, work: Callable[[], None]) -> None:
        if not self._free.acquire(blocking=False):
            what, key = "statements that run at once", server.MAX_RUNNING.key
            raise error("SERVER_LIMIT_EXCEEDED", what=what, most=self._most, key=key)
        self._pool.submit(work).add_done_callback(lambda _: self._free.release())

    def stop(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


class Operation:
    """It ends once: the first of its result, its failure, a cancellation and its timeout counts."""

    def __init__(self, runtime: Runtime) -> None:
        self.id = str(uuid.uuid4())  # also its jobs' group
        self.state, self.status = m.State.RUNNING, m.OK
        self.started, self.completed = time.time_ns() // 1_000_000, 0
        self.ended = threading.Event()
        self.result: Result | None = None
        self.pager: Pager | None = None
        self._runtime = runtime
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def run(self, work: Callable[[str], Result], timeout: float) -> None:
        if timeout:
            self._timer = threading.Timer(timeout, self._time_out, [timeout])
            self._timer.daemon = True
            self._timer.start()
        try:
            if not self.ended.is_set():
                self._end(m.State.FINISHED, m.OK, work(self.id))
        except Exception as failure:
            was_cancelled = isinstance(failure, PySparkException) and failure.getCondition() == "SPARK_JOB_CANCELLED"
            self._end(m.State.CANCELLED if was_cancelled else m.State.ERROR, failed_status(failure))
        finally:
            if self._timer:
                self._timer.cancel()
                self._timer = None

    def _end(self, state: m.State, status: m.Status, result: Result | None = None) -> bool:
        with self._lock:
            if self.ended.is_set():
                if result:
                    result.free()
                return False
            self.result, self.pager = result, Pager(result) if result else None
            self.completed, self.status, self.state = time.time_ns() // 1_000_000, status, state
            self.ended.set()
            return True

    def _stop(self, state: m.State, failure: PySparkException, reason: str) -> None:
        if self._end(state, failed_status(failure)):
            self._runtime.cancel_group(self.id, reason, future_jobs=True)

    def _time_out(self, seconds: float) -> None:
        self._stop(m.State.TIMED_OUT, error("QUERY_TIMED_OUT", seconds=f"{seconds:g}"), "it ran out of time")

    def cancel(self, reason: str) -> None:
        if not self.ended.is_set():
            self._stop(m.State.CANCELLED, error("SPARK_JOB_CANCELLED", reason=reason), reason)

    def close(self, reason: str) -> None:
        self.cancel(reason)
        if self.result:
            self.result.free()
        self.result = self.pager = None

    @property
    def is_unfinished(self) -> bool:
        """Whether it runs, or has rows that its client has yet to fetch."""
        has_ended, result, pager = self.ended.is_set(), self.result, self.pager
        return not has_ended or bool(result and pager and pager.position < result.rows)
