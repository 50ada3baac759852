"""`df.observe`, and the methods that matter only to a stream."""

from __future__ import annotations

from typing import Self

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.plans import Observed
from sparksql.catalyst.unresolved import Select, UnresolvedFunction
from sparksql.catalyst.windows import UnresolvedWindow
from sparksql.errors import AnalysisException, error
from sparksql.sql.arguments import expect
from sparksql.sql.column import Column, columns_of
from sparksql.sql.dataframe.actions import Actions
from sparksql.sql.observation import Observation

_FAULTS = {
    "MISSING_GROUP_BY": "NON_AGGREGATE_FUNC_ARG_IS_ATTRIBUTE",
    "NESTED_AGGREGATE_FUNCTION": "NESTED_AGGREGATES_UNSUPPORTED",
}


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
        if isinstance(observation, str):  # only a listener on a stream could read them
            return self._derive(self._leaf)
        observation._attach(lambda: metrics.collect()[0].asDict())
        return self._derive(Observed(observation, self._leaf))

    def withWatermark(self, eventTime: str, delayThreshold: str) -> Self:
        """The same rows: none of a batch is late."""
        expect("eventTime", eventTime, str)
        expect("delayThreshold", delayThreshold, str)
        self._column(eventTime)
        return self._derive(self._leaf)
