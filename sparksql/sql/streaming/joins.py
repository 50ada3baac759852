"""Joins of two streams. Each side keeps its rows for as long as a later row of the other side could match them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.optimizer.building import null_like
from sparksql.catalyst.subqueries import Subquery
from sparksql.errors import error, unsupported
from sparksql.sql.streaming.batch_run import BatchRun, moment
from sparksql.sql.streaming.event_time import EventColumn
from sparksql.sql.streaming.state import KeyedState, reached
from sparksql.sql.streaming.stateful import Stateful, described, end_of, redefined

_OUTER_SIDES = {
    p.JoinType.INNER: (),
    p.JoinType.SEMI: (),
    p.JoinType.LEFT: (0,),
    p.JoinType.RIGHT: (1,),
    p.JoinType.FULL: (0, 1),
}
_KEYS = 2  # a row is known by its batch and its number in it. Its columns follow, and then whether it has a match


def _rises_with(value: e.Expression, time: e.Attribute) -> bool:
    """Whether it is the time, shifted by constant intervals."""
    while isinstance(value, e.Call) and value.data_type == t.TIMESTAMP:
        intervals = [
            arg for arg in value.args if isinstance(arg.data_type, t.AnsiIntervalType | t.CalendarIntervalType)
        ]
        if len(value.args) != 2 or intervals != [value.args[1]] or not intervals[0].foldable:
            return False
        value = value.args[0]
    return value == time


def _bounds(condition: e.Expression | None, own: frozenset[int], time: e.Attribute) -> list[tuple[e.Expression, ...]]:
    """The pairs of a value that rises with the other side's time, and one of this side that it may not exceed."""
    found: list[tuple[e.Expression, ...]] = []
    operators = ("=", "<", "<=", ">", ">=") if time.data_type == t.TIMESTAMP else ("=",)  # windows sort by their starts
    for term in e.conjuncts(condition):
        if isinstance(term, e.Comparison) and term.operator in operators:
            found += [(term.left, term.right)] * (">" not in term.operator)
            found += [(term.right, term.left)] * ("<" not in term.operator)
    return [(low, high) for low, high in found if high.references <= own and high.references and _rises_with(low, time)]


class StreamJoin(Stateful):
    name = "symmetricHashJoin"

    def __init__(self, node: p.Join, times: Sequence[e.Attribute | None], known: Mapping[int, EventColumn]) -> None:
        """`times` has each side's column with a watermark."""
        if node.how not in _OUTER_SIDES:
            raise unsupported(f"a {node.how.value} join of two streams", node.origin)
        if node.condition is None or not node.condition.deterministic or node.condition.contains(Subquery):
            raise unsupported("a join of two streams whose condition is missing, random or a subquery", node.origin)
        self._times, self._columns = times, [tuple(dict.fromkeys(side.output)) for side in node.children]
        self._bounds = [
            _bounds(node.condition, side.output_ids, time) if time else []
            for side, time in zip(node.children, times[::-1])
        ]
        if not all(self._bounds[side] for side in _OUTER_SIDES[node.how]):
            problem = "An outer join of two streams needs watermarks, and a condition that limits the other side's time"
            raise error("INVALID_STREAM", problem=problem)
        self.states = [
            KeyedState(_stored(columns), _KEYS, functools.partial(self._is_over, side) if self._bounds[side] else None)
            for side, columns in enumerate(self._columns)
        ]
        self.follows_watermark = any(self._bounds)
        sides = " with ".join(described(columns, known) for columns in self._columns)
        self.signature = f"{node.how.value} join of {sides} on {expression_text(node.condition, ids=False)}"

    def _is_over(self, side: int, run: BatchRun, stored: Sequence[e.Attribute]) -> e.Expression:
        """Every row to come has a time after the watermark."""
        other, watermark = self._times[1 - side], run.batch.watermark
        if watermark is None or other is None:
            return e.FALSE
        own = {column.id: value for column, value in zip(self._columns[side], stored[_KEYS:])}
        tests = []
        for low, high in self._bounds[side]:
            high = e.substitute(high, own)
            if isinstance(other.data_type, t.StructType):
                tests += [reached(end_of(high, run.site), watermark), e.IsNull(high)]
            else:
                tests.append(
                    e.Coalesce((e.Comparison("<", high, e.substitute(low, {other.id: moment(watermark)})), e.TRUE))
                )
        return e.any_of(tests)

    def output(self, run: BatchRun, node: p.Join) -> p.LogicalPlan:
        stored = [_stored(columns) for columns in self._columns]
        old = [state.scan(columns) for state, columns in zip(self.states, stored)]
        arrived = [run.hold(self._numbered(run, side, child)) for side, child in enumerate(node.children)]
        new = [rows.scan(columns) for rows, columns in zip(arrived, stored)]
        both = [_union([old[side], new[side]], stored[side]) for side in (0, 1)]
        parts = []
        if node.how is not p.JoinType.SEMI:
            for left, right in ((new[0], both[1]), (old[0], new[1])):
                parts.append(_padded(node, p.Join(left, right, p.JoinType.INNER, node.condition)))
        for side, state in enumerate(self.states):
            is_semi = node.how is p.JoinType.SEMI and side == 0
            if not is_semi and side not in _OUTER_SIDES[node.how]:
                state.update(run, arrived[side], are_new=True)
                continue
            *columns, flag = stored[side]
            mark = flag.replace(id=e.new_id())
            first = p.Join(new[side], both[1 - side], p.JoinType.EXISTENCE, node.condition, mark)
            later = p.Join(p.Filter(e.Not(flag), old[side]), new[1 - side], p.JoinType.SEMI, node.condition)
            flagged = [p.Project((*columns, mark), first), p.Project((*columns, e.alias(e.TRUE, flag.name)), later)]
            changed = run.hold(_union(flagged, state.new_columns()))
            everything = state.update(run, changed)
            if is_semi:
                parts.append(_padded(node, p.Filter(flag, changed.scan(stored[side]))))
            else:
                is_due = e.And((e.Not(everything.output[-1]), self._is_over(side, run, everything.output)))
                unmatched = run.hold(p.Filter(is_due, everything))
                parts.append(_padded(node, unmatched.scan(stored[side])))
        distinct = tuple(dict.fromkeys(node.output))
        return p.Project(node.output, _union(parts, distinct))

    def _numbered(self, run: BatchRun, side: int, rows: p.LogicalPlan) -> p.LogicalPlan:
        time = self._times[side]
        keys = [e.Literal(run.batch.number, t.LONG), run.call("monotonically_increasing_id")]
        values = [*keys, *self._columns[side], e.FALSE]
        return redefined(self.states[side].new_columns(), values, self.in_time(run, rows, time) if time else rows)


def _stored(columns: Sequence[e.Attribute]) -> tuple[e.Attribute, ...]:
    keys = [e.Attribute(name, t.LONG, False, e.new_id()) for name in ("batch", "number")]
    return (*keys, *columns, e.Attribute("is_matched", t.BOOLEAN, False, e.new_id()))


def _union(parts: Sequence[p.LogicalPlan], columns: Sequence[e.Attribute]) -> p.LogicalPlan:
    if len(parts) == 1:
        return redefined(columns, (only := with_new_ids(parts[0])).output, only)
    return p.Union(tuple(map(with_new_ids, parts)), tuple(columns))


def _padded(node: p.Join, rows: p.LogicalPlan) -> p.LogicalPlan:
    """The join's columns, with NULL for those that the rows lack."""
    own = {column.id: column for column in rows.output}
    columns = [own.get(c.id) or e.alias(null_like(c), c.name) for c in dict.fromkeys(node.output)]
    return p.Project(tuple(columns), rows)
