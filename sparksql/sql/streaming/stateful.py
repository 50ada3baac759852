"""The steps that remember earlier batches. Each turns the plan of its input in a batch into that of its output."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.non_null import never_null
from sparksql.catalyst.optimizer.building import defining, joined
from sparksql.catalyst.optimizer.properties import aggregate_calls
from sparksql.catalyst.streams import Deduplicate
from sparksql.functions.families.aggregates import FIRST
from sparksql.functions.families.extraction import resolve_extract
from sparksql.sql.streaming.batch_run import BatchRun
from sparksql.sql.streaming.event_time import EventColumn
from sparksql.sql.streaming.merging import merged
from sparksql.sql.streaming.state import Expiry, KeyedState, reached, same_keys


class Stateful(ABC):
    name: str  # as Spark's progress reports have it
    signature: str  # differs if the saved state would mean something else
    states: Sequence[KeyedState]
    follows_watermark = False  # whether a batch without rows has work for it

    @abstractmethod
    def output(self, run: BatchRun, node: Any) -> p.LogicalPlan:
        """`node` is the step's own, over the batch's rows."""

    def in_time(self, run: BatchRun, plan: p.LogicalPlan, column: e.Expression) -> p.LogicalPlan:
        if run.batch.late_until is None:
            return plan
        is_late = reached(end_of(column, run.site), run.batch.late_until)
        return p.Filter(e.Not(run.tallied(is_late, ("late", id(self)))), plan)

    def late_rows(self, run: BatchRun) -> int:
        return run.metrics["late", id(self)]


def end_of(time: e.Expression, site: CallSite) -> e.Expression:
    """A window is over at its end."""
    is_window = isinstance(time.data_type, t.StructType)
    return resolve_extract(time, e.Literal("end", t.STRING), site) if is_window else time


def _ends_with(place: int) -> Expiry:
    return lambda run, columns: reached(end_of(columns[place], run.site), run.batch.watermark)


def described(values: Sequence[e.Expression], times: Mapping[int, EventColumn]) -> str:
    def text(value: e.Expression) -> str:
        shape = times[value.id].shape if isinstance(value, e.Attribute) and value.id in times else ""
        return f"{expression_text(value, ids=False)}{shape} {value.data_type.simpleString()}"

    return f"[{', '.join(text(e.unalias(value)) for value in values)}]"


def redefined(columns: Sequence[e.Attribute], values: Sequence[e.Expression], plan: p.LogicalPlan) -> p.LogicalPlan:
    return p.Project(tuple(map(defining, columns, values)), plan)


class Aggregation(Stateful):
    """Its state has the keys, the aggregates, and then whatever else is needed to merge those."""

    name = "stateStoreSave"

    def __init__(
        self, node: p.Aggregate, mode: str, time: int | None, times: Mapping[int, EventColumn], site: CallSite
    ) -> None:
        """`time` is the place of the key that the watermark speaks of."""
        self._mode, self._time = mode, None if mode == "complete" else time
        calls = self._calls(node, site)
        columns = [e.alias(e.unalias(value), "state").attribute for value in (*node.keys, *calls)]
        self.states = [KeyedState(columns, len(node.keys), None if self._time is None else _ends_with(self._time))]
        self.follows_watermark = self._time is not None
        kept = "all groups" if self._time is None else "groups until the watermark"
        self.signature = f"aggregate {described(node.aggregates, times)} by {described(node.keys, times)}, {kept}"

    @staticmethod
    def _calls(node: p.Aggregate, site: CallSite) -> list[e.AggregateCall]:
        calls = list(aggregate_calls(node))

        def needed(call: e.AggregateCall) -> e.Expression:
            if call not in calls:
                calls.append(call)
            return e.Attribute("part", call.data_type, True, 0)

        for call in calls:  # which grows
            merged(call, needed, needed, site)
        return calls

    def output(self, run: BatchRun, node: p.Aggregate) -> p.LogicalPlan:
        calls, count, (state,) = self._calls(node, run.site), len(node.keys), self.states
        new = _grouped(run, node, calls)
        if self._time is not None:
            new = self.in_time(run, new, new.output[self._time])
        old = state.scan()
        old_parts, new_parts = (dict(zip(calls, side.output[count:])) for side in (old, new))
        values = [merged(call, old_parts.__getitem__, new_parts.__getitem__, run.site) for call in calls]
        pairs = joined(new, old, p.JoinType.LEFT, same_keys(new.output[:count], old.output))
        changed = run.hold(redefined(state.new_columns(), [*new.output[:count], *values], pairs))
        result = state.update(run, changed)
        if self._mode == "update":
            result = changed.scan(state.new_columns())
        elif self._mode == "complete":
            result = state.scan()
        elif state.expiry:
            result = p.Filter(state.expiry(run, result.output), result)
        both = zip(result.output, node.output)
        return redefined(node.output, [value if own.nullable else never_null(value) for value, own in both], result)


def _grouped(run: BatchRun, node: p.Aggregate, calls: Sequence[e.AggregateCall]) -> p.LogicalPlan:
    """The keys and the calls. A window is grouped by its two ends, which hash far faster than a struct."""
    keys: list[e.Alias] = []
    values: list[e.Expression] = []
    for key in map(e.unalias, node.keys):
        kind = key.data_type
        fields = kind.fields if isinstance(kind, t.StructType) and not key.nullable else []
        if fields and all(field == t.StructField(field.name, t.TIMESTAMP) for field in fields):
            names = [e.Literal(field.name, t.STRING) for field in fields]
            ends = [e.alias(resolve_extract(key, name, run.site), "end") for name in names]
            keys += ends
            named = [part for name, end in zip(names, ends) for part in (name, end.attribute)]
            values.append(cast_to(run.call("named_struct", *named), kind, run.site))
        else:
            keys.append(e.alias(key, "key"))
            values.append(keys[-1].attribute)
    parts = tuple([e.alias(call, "part") for call in calls])
    columns: list[e.NamedExpression] = [e.alias(value, "key") for value in values]
    return p.Project((*columns, *[part.attribute for part in parts]), p.Aggregate(tuple(keys), parts, node.child))


class Deduplication(Stateful):
    """Its state has the keys, and when each is forgotten if that is no part of the key."""

    def __init__(self, node: Deduplicate, time: e.Attribute | None, times: Mapping[int, EventColumn]) -> None:
        self.name = "dedupeWithinWatermark" if node.within_watermark else "dedupe"
        self._time, self._delay = time, times[time.id].delay if time else 0
        columns, expiry = _keys_of(node)[1], None
        if node.within_watermark:
            columns.append(e.Attribute("expiry", t.TIMESTAMP, True, e.new_id()))
            expiry = _ends_with(-1)
        elif time in node.keys:
            expiry = _ends_with(node.keys.index(time))
        self.states, self.follows_watermark = [KeyedState(columns, max(1, len(node.keys)), expiry)], bool(expiry)
        self.signature = f"{self.name} by {described(node.keys, times)}"

    def output(self, run: BatchRun, node: Deduplicate) -> p.LogicalPlan:
        rows = node.child if self._time is None else self.in_time(run, node.child, self._time)
        (keys, key_columns), (state,) = _keys_of(node), self.states
        others = [column for column in dict.fromkeys(node.output) if column not in node.keys]
        firsts = [e.alias(FIRST.aggregate(run.site, [c], c.data_type, ignore_nulls=False), c.name) for c in others]
        once, old = p.Aggregate(keys, tuple(firsts), rows), state.scan()
        fresh = run.hold(joined(once, old, p.JoinType.ANTI, same_keys(key_columns, old.output)))
        result = fresh.scan([*key_columns, *others])
        remembered: list[e.NamedExpression] = list(key_columns)
        if node.within_watermark:
            assert self._time is not None
            delay = e.Literal(self._delay * 1000, t.DayTimeIntervalType())
            remembered.append(e.alias(run.call("+", end_of(self._time, run.site), delay), "expiry"))
        is_same = not others and not node.within_watermark
        state.update(run, fresh if is_same else run.hold(p.Project(tuple(remembered), result)), are_new=True)
        return p.Project(node.output, result)


def _keys_of(node: Deduplicate) -> tuple[tuple[e.NamedExpression, ...], list[e.Attribute]]:
    keys: tuple[e.NamedExpression, ...] = node.keys or (e.alias(e.TRUE, "key"),)
    return keys, [key.attribute for key in keys]


class Limiting(Stateful):
    """Its state is one row, with the number of rows that it has given."""

    name, signature = "globalLimit", "limit"

    def __init__(self) -> None:
        self.states = [KeyedState([e.Attribute("given", t.LONG, False, e.new_id())], 0, None)]

    def output(self, run: BatchRun, node: p.Limit) -> p.LogicalPlan:
        assert node.count is not None
        (state,) = self.states
        given = sum(batch.column(0).to_pylist()[0] for batch in run.hold(state.scan()).batches())
        result, rows = run.held_plan(p.Limit(max(0, node.count - given), node.child))
        total = p.Values(state.new_columns(), ((e.Literal(given + rows.count, t.LONG),),))
        state.update(run, run.hold(total))
        return result
