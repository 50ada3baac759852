"""`df.observe`, and the methods that matter only to a stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from sparksql.catalyst.display import plan_text
from sparksql.catalyst.expressions import Expression, new_id
from sparksql.catalyst.parser.intervals import read_calendar_interval
from sparksql.catalyst.plans import Observed
from sparksql.catalyst.streams import Deduplicate, Measured, Watermark
from sparksql.catalyst.types import TIMESTAMP, StructType
from sparksql.catalyst.unresolved import Distinct, Select, UnresolvedFunction
from sparksql.catalyst.windows import UnresolvedWindow
from sparksql.errors import AnalysisException, error
from sparksql.sql.arguments import expect, illegal, names_in
from sparksql.sql.column import Column, columns_of
from sparksql.sql.dataframe.actions import Actions
from sparksql.sql.observation import Observation

if TYPE_CHECKING:
    from sparksql.sql.streaming import DataStreamWriter

_FAULTS = {
    "MISSING_GROUP_BY": "NON_AGGREGATE_FUNC_ARG_IS_ATTRIBUTE",
    "NESTED_AGGREGATE_FUNCTION": "NESTED_AGGREGATES_UNSUPPORTED",
}


def milliseconds_in(name: str, duration: str) -> int:
    """As in Spark, a month has 31 days."""
    expect(name, duration, str)
    if (parts := read_calendar_interval(duration)) is None:
        raise error("CANNOT_PARSE_INTERVAL", text=duration)
    if (total := (parts[0] * 31 + parts[1]) * 86_400_000 + parts[2] // 1000) < 0:
        raise illegal(name, duration, "a duration that is not negative")
    return total


def _check_metric(metric: Expression) -> None:
    if metric.contains(UnresolvedWindow):
        raise error("INVALID_OBSERVED_METRICS.WINDOW_EXPRESSIONS_UNSUPPORTED")
    if any(call.distinct for call in metric.find_all(UnresolvedFunction)):
        raise error("INVALID_OBSERVED_METRICS.AGGREGATE_EXPRESSION_WITH_DISTINCT_UNSUPPORTED")


class ObservingMethods(Actions):
    def observe(self, observation: Observation | str, *exprs: Column) -> Self:
        """The same rows. The first action that uses them also computes these aggregates, for `observation.get`."""
        expect("observation", observation, Observation, str)
        if not exprs:
            raise error("CANNOT_BE_EMPTY", method="observe", item="metric")
        for column in exprs:
            expect("exprs", column, Column)
            _check_metric(column._expression)
        try:
            metrics = self._derive(Select(columns_of(exprs), self._leaf, group_by=()))
        except AnalysisException as problem:
            if (fault := _FAULTS.get(str(problem.getCondition()))) is None:
                raise
            raise error(f"INVALID_OBSERVED_METRICS.{fault}") from None
        if isinstance(observation, str):  # only the progress reports of a stream show them
            measured = Measured(observation, lambda batch: batch.agg(*exprs), self._leaf)
            return self._derive(measured if self.isStreaming else self._leaf)
        observation._attach(lambda: metrics.collect()[0].asDict())
        return self._derive(Observed(observation, self._leaf))

    def withWatermark(self, eventTime: str, delayThreshold: str) -> Self:
        """Lets a stream drop rows and state that lag further behind its latest event. No row of a batch is late."""
        expect("eventTime", eventTime, str)
        delay, time = milliseconds_in("delayThreshold", delayThreshold), self._column(eventTime)
        if not self.isStreaming:
            return self._derive(self._leaf)
        (column,) = self._select([time._expression])._plan.output
        if column.id not in self._plan.output_ids:
            raise error("EVENT_TIME_MUST_BE_TOP_LEVEL_COLUMN", column=eventTime)
        kind = column.data_type
        if (kind["end"].dataType if isinstance(kind, StructType) and "end" in kind.names else kind) != TIMESTAMP:
            raise error("EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE", column=eventTime, type=kind.sql)
        return self._derive(Watermark(column, delay, new_id(), self._leaf))

    def dropDuplicatesWithinWatermark(self, subset: Sequence[str] | None = None) -> Self:
        """Like `dropDuplicates` on a stream, but a key is forgotten once the watermark's delay has passed."""
        if subset is not None:
            expect("subset", subset, list, tuple)
        if not self.isStreaming:
            raise error("INVALID_STREAM", problem="Only a stream has dropDuplicatesWithinWatermark. Use dropDuplicates")
        plain = self._derive(Distinct(self._leaf, None if subset is None else names_in("subset", subset)))._plan
        assert isinstance(plain, Deduplicate)
        return self._derive(Deduplicate(plain.keys, self._leaf, within_watermark=True))

    @property
    def writeStream(self) -> DataStreamWriter:
        from sparksql.sql.dataframe import DataFrame
        from sparksql.sql.streaming import DataStreamWriter

        if not self.isStreaming:
            raise error("WRITE_STREAM_NOT_ALLOWED")
        return DataStreamWriter(DataFrame(self._session, self._plan))

    def _explanation(self, mode: str) -> str:
        """A stream has a physical plan only for each batch, which its query's `explain` shows."""
        return f"== Streaming Plan ==\n{plan_text(self._plan)}\n" if self.isStreaming else super()._explanation(mode)
