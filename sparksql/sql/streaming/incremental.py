"""A stream's plan, checked once and then turned into an ordinary plan for each micro-batch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.optimizer.properties import aggregate_calls
from sparksql.catalyst.recursion import Recursion
from sparksql.catalyst.streams import Deduplicate, Measured, StreamScan, Watermark, is_streaming
from sparksql.catalyst.subqueries import LateralJoin
from sparksql.catalyst.windows import Window
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.families.stream_meters import note_times
from sparksql.settings import Settings
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.row import Row
from sparksql.sql.streaming.batch_run import BatchRun
from sparksql.sql.streaming.event_time import EventColumn, event_columns, with_early_filters
from sparksql.sql.streaming.joins import StreamJoin
from sparksql.sql.streaming.merging import check_mergeable
from sparksql.sql.streaming.sessions import Sessions, session_parts
from sparksql.sql.streaming.sources.base import Reader, StreamSource
from sparksql.sql.streaming.stateful import Aggregation, Deduplication, Limiting, Stateful, end_of

_STREAM_ON_THE_LEFT = frozenset(p.JoinType) - {p.JoinType.RIGHT, p.JoinType.FULL}
_STREAM_ON_THE_RIGHT = (p.JoinType.INNER, p.JoinType.RIGHT)


class _Facts(NamedTuple):
    """Of a subplan."""

    times: Mapping[int, EventColumn]
    is_aggregated: bool


class TimeSpan(NamedTuple):
    """The event times that one watermark met in a batch, in microseconds."""

    least: int
    greatest: int
    mean: int


class Incremental:
    """Making it refuses what cannot run as a stream. Its lists are in the order of a walk from the leaves up."""

    def __init__(self, plan: p.LogicalPlan, mode: str, settings: Settings) -> None:
        plan = with_early_filters(plan)
        self.plan, self._mode, self._site = plan, mode, CallSite(settings)
        self.sources: list[StreamSource] = []
        self.stateful: list[Stateful] = []
        self.delays: dict[int, int] = {}  # by the number of each watermark
        self._steps: dict[int, Stateful] = {}  # by the place of their node in the walk
        self._walked = 0
        self._session_parts = {id(part) for node in plan.find_all(p.Aggregate) for part in session_parts(node)}
        if not plan.fold(self._check).is_aggregated and mode == "complete":
            raise self._wrong_mode("a stream without an aggregation")

    def _wrong_mode(self, operation: str) -> PySparkException:
        return error("STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION", mode=self._mode, operation=operation)

    def _check(self, node: p.LogicalPlan, inputs: list[_Facts]) -> _Facts:
        if not is_streaming(node):
            return _Facts({}, False)
        self._walked += 1
        is_aggregated = any(each.is_aggregated for each in inputs)
        _check_operator(node, is_aggregated and self._mode == "complete")
        if isinstance(node, Window) and id(node) not in self._session_parts:
            raise error("NON_TIME_WINDOW_NOT_SUPPORTED_IN_STREAMING", at=node.origin)
        if isinstance(node, StreamScan) and node.relation not in self.sources:
            assert isinstance(node.relation, StreamSource)
            self.sources.append(node.relation)
        elif isinstance(node, Watermark):
            self.delays[node.number] = node.delay
        elif isinstance(node, p.Union) and self._mode == "complete":
            if is_aggregated and not all(each.is_aggregated for each in inputs):
                raise self._wrong_mode("a union of an aggregation with a stream that has none")
        elif step := self._stateful_step(node, inputs) if inputs else None:
            if is_aggregated and self._mode != "append":
                raise self._wrong_mode("an aggregation or dropDuplicates after an aggregation")
            self.stateful.append(step)
            self._steps[self._walked] = step
        times = event_columns(node, [each.times for each in inputs], self._site)
        return _Facts(times, is_aggregated or isinstance(node, p.Aggregate))

    def _stateful_step(self, node: p.LogicalPlan, inputs: Sequence[_Facts]) -> Stateful | None:
        below, times = inputs[0], inputs[0].times
        if isinstance(node, p.Join) and all(map(is_streaming, node.children)):
            if self._mode != "append":
                raise self._wrong_mode("a join of two streams")
            found = [_event_time(side.output, facts.times) for side, facts in zip(node.children, inputs)]
            return StreamJoin(node, found, {**times, **inputs[1].times})
        if isinstance(node, p.Aggregate) and (parts := session_parts(node)):
            own = times.get(parts[-1].output[-1].id)
            if self._mode == "update" or (self._mode == "append" and not (own and own.is_watermarked)):
                raise self._wrong_mode("session_window" if self._mode == "update" else "sessions without a watermark")
            return Sessions(node, self._mode, times)
        if isinstance(node, p.Aggregate):
            for call in aggregate_calls(node):
                check_mergeable(call)
            keys = [e.unalias(key) for key in node.keys]
            time = _event_time(keys, times)
            if time is None and self._mode == "append":
                raise self._wrong_mode("an aggregation that has no key with a watermark")
            return Aggregation(node, self._mode, keys.index(time) if time else None, times, self._site)
        if isinstance(node, Deduplicate):
            time = _event_time(node.keys, times) or _event_time(node.child.output, times)
            if time is None and node.within_watermark:
                raise error("INVALID_STREAM", problem="dropDuplicatesWithinWatermark needs withWatermark before it")
            return Deduplication(node, time, times)
        if isinstance(node, p.Limit) and not (below.is_aggregated and self._mode == "complete"):
            if node.offset or node.count is None:
                raise unsupported("OFFSET on a stream", node.origin)
            if self._mode == "update":
                raise self._wrong_mode("a limit")
            return Limiting()
        return None

    def batch_plan(
        self, run: BatchRun, readers: Sequence[Reader], query_id: str
    ) -> tuple[p.LogicalPlan, dict[str, Row]]:
        """Runs the stateful steps. Gives what is left to run, and the metrics that `observe` asks for."""
        walked, observed = 0, {}

        def replace(original: p.LogicalPlan, children: list[p.LogicalPlan]) -> p.LogicalPlan:
            nonlocal walked
            if not is_streaming(original):
                return original
            walked += 1
            node = original.with_children(children)
            if isinstance(node, StreamScan):
                place = self.sources.index(node.relation)  # type: ignore[arg-type]
                start, end = run.batch.starts[place], run.batch.ends[place]
                rows = p.Values(node.columns, ()) if start == end else readers[place].rows(start, end, node)
                return p.Filter(run.tallied(e.TRUE, ("input", place)), rows)
            if isinstance(node, Watermark):
                time = end_of(node.column, run.site)
                return p.Filter(note_times.call(run.site, [time], t.BOOLEAN, key=f"times {node.number}"), node.child)
            if isinstance(node, Measured):
                rows = run.held_plan(node.child)[0]
                observed[node.name] = node.measure(DataFrame(run.session, rows)).collect()[0]
                return rows
            return self._steps[walked].output(run, node) if walked in self._steps else node

        return run.pinned(self.plan, query_id).fold(replace), observed

    def time_spans(self, run: BatchRun) -> list[TimeSpan | None]:
        spans: list[TimeSpan | None] = []
        for number in self.delays:
            name = f"times {number}"
            met: dict[Any, int] = {k: n for k, n in run.metrics.items() if isinstance(k, tuple) and k[0] == name}
            mean = sum(key[3] * rows for key, rows in met.items()) // max(1, sum(met.values()))
            spans.append(TimeSpan(min(key[1] for key in met), max(key[2] for key in met), mean) if met else None)
        return spans


def _event_time(values: Sequence[e.Expression], times: Mapping[int, EventColumn]) -> e.Attribute | None:
    found = [v for v in dict.fromkeys(values) if isinstance(v, e.Attribute) and v.id in times]
    found = [column for column in found if times[column.id].is_watermarked]
    if len(found) > 1:
        names = " and ".join(column.name for column in found)
        raise error("INVALID_STREAM", problem=f"A stateful step can follow only one event time, and has {names}")
    return next(iter(found), None)


def _check_operator(node: p.LogicalPlan, is_whole_result: bool) -> None:
    """`is_whole_result` says that each batch gives the node all rows so far."""
    streams = list(map(is_streaming, node.children))
    for expression in node.expressions:
        if expression.kinds & StreamScan.kind:
            raise unsupported("a stream in a subquery", node.origin)
        if any(call.function.name == "row_identity" for call in expression.find_all(e.Call)):
            raise unsupported("monotonically_increasing_id on a stream", node.origin)
    allowed = _STREAM_ON_THE_LEFT if streams[:1] == [True] else _STREAM_ON_THE_RIGHT
    if isinstance(node, p.Join) and not all(streams) and node.how not in allowed:
        side = "left" if streams[0] else "right"
        raise unsupported(f"a {node.how.value} join with a stream on the {side}", node.origin)
    if isinstance(node, p.Union) and not all(streams):
        raise unsupported("a union of a stream with a static DataFrame", node.origin)
    if isinstance(node, p.Sort) and node.is_global and not is_whole_result:
        raise unsupported("sorting a stream, other than after an aggregation in complete mode", node.origin)
    if isinstance(node, p.Observed):
        raise unsupported("an Observation on a stream; give observe a name, and read the progress reports")
    if isinstance(node, Recursion) or (isinstance(node, LateralJoin) and not streams[0]):
        raise unsupported("a stream in a recursive query or a lateral subquery", node.origin)
