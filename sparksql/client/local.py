"""An engine in this process."""

from __future__ import annotations

import uuid
from collections.abc import Mapping

import pyarrow as pa

from sparksql.client.backend import Heading
from sparksql.columnar.arrays import BATCH_ROWS
from sparksql.server.parameters import Parameters
from sparksql.server.results import Result, end_session, run_statement
from sparksql.sql import SparkSession
from sparksql.sql.conf import READ_AT_START


class LocalBackend:
    """Uses the given session, or else one of its own on the process's runtime."""

    def __init__(self, session: SparkSession | None, settings: Mapping[str, str]) -> None:
        self._is_own = session is None
        if session is None:
            at_start = {key: text for key, text in settings.items() if key in READ_AT_START or key == "spark.master"}
            session = SparkSession.builder.config(map=at_start).getOrCreate().newSession()
            settings = {key: text for key, text in settings.items() if key not in at_start}
        for key, text in settings.items():
            session.conf.set(key, text)
        self._session = session

    def statement(self) -> _Statement:
        return _Statement(self._session)

    def close(self) -> None:
        if self._is_own:
            end_session(self._session)


class _Statement:
    def __init__(self, session: SparkSession) -> None:
        self._session, self._group = session, str(uuid.uuid4())
        self._result: Result | None = None
        self._position, self._has_ended = 0, False

    def run(self, text: str, parameters: Parameters, most_rows: int | None) -> Heading:
        try:
            self._result = run_statement(self._session, text, parameters, self._group, most_rows=most_rows)
        finally:
            self._has_ended = True
        return Heading(self._result.schema, self._result.time_zone)

    def fetch(self) -> pa.RecordBatch | None:
        if self._result is None or self._position == self._result.rows:
            return None
        batch = self._result.read(self._position, BATCH_ROWS)
        self._position += batch.num_rows
        return batch

    def cancel(self) -> None:
        if not self._has_ended:
            self._session._application.runtime.cancel_group(self._group, "its client cancelled it", future_jobs=True)

    def close(self) -> None:
        self.cancel()
        if self._result:
            self._result.free()
        self._result = None
