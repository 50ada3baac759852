"""Estimates the size of plans from the statistics of what they read."""

from __future__ import annotations

import math

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.hints import JoinHint
from sparksql.catalyst.optimizer.estimates import Column, Estimate, Table, step_of, stored_column, width_of
from sparksql.catalyst.optimizer.selectivity import matching, restrict
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.relation import ColumnStatistics
from sparksql.catalyst.windows import Window

_UNKNOWN = ColumnStatistics()
_MOST_ROWS = 1e30
_ELEMENTS_PER_ROW = 5


class Estimator:
    """Serves one query, and remembers each plan node that it has seen."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[p.LogicalPlan, Estimate]] = {}

    def rows(self, plan: p.LogicalPlan) -> float:
        return self.estimate(plan).rows

    def bytes(self, plan: p.LogicalPlan) -> float:
        return self.rows(plan) * max(1.0, self.width(plan))

    def width(self, plan: p.LogicalPlan) -> float:
        """The bytes of one row."""
        columns = self.estimate(plan).columns
        return sum([columns[column.id].width for column in plan.output])

    def column(self, plan: p.LogicalPlan, column_id: int) -> ColumnStatistics:
        estimate = self.estimate(plan)
        column = estimate.columns[column_id]
        low, high = (None, None) if column.is_rough else (column.minimum, column.maximum)
        distinct = estimate.distinct(column)
        return ColumnStatistics(low, high, distinct, column.null_share, column.width, is_guessed=column.is_guessed)

    def assume(self, plan: p.LogicalPlan, estimate: Estimate) -> None:
        """For a plan that stands in for another."""
        self._known[id(plan)] = plan, estimate

    def estimate(self, plan: p.LogicalPlan) -> Estimate:
        known, pending = self._known, [plan]
        while id(plan) not in known:
            node = pending[-1]
            if missing := [child for child in node.children if id(child) not in known]:
                pending += missing
                continue
            estimate = _estimate(node, [known[id(child)][1] for child in node.children])
            if not 1 <= estimate.rows <= _MOST_ROWS:
                estimate = estimate._replace(rows=min(max(estimate.rows, 1.0), _MOST_ROWS))
            known[id(pending.pop())] = node, estimate
        return known[id(plan)][1]


def _estimate(plan: p.LogicalPlan, inputs: list[Estimate]) -> Estimate:
    match plan:
        case p.Project():
            below = inputs[0]
            return Estimate(below.rows, {column.id: below.of(column) for column in plan.columns}, below.survivors)
        case p.Join():
            return _join(plan, *inputs)
        case p.Filter():
            return restrict(inputs[0], e.conjuncts(plan.condition))
        case p.Scan():
            rows, known = plan.relation.statistics(plan)
            scanned = _table(plan, rows, dict(known))
            origins = {column.id: (plan.relation, ordinal) for column, ordinal in zip(plan.columns, plan.ordinals)}
            return Estimate(rows, {key: c._replace(origin=origins[key]) for key, c in scanned.columns.items()}, {})
        case p.Aggregate():
            return _aggregate(plan, inputs[0])
        case p.Limit():
            rows = inputs[0].rows - plan.offset
            return inputs[0]._replace(rows=rows if plan.count is None else min(rows, plan.count))
        case p.Values():
            return _table(plan, len(plan.rows), {})
        case p.Range():
            last = plan.start + plan.step * max(plan.row_count - 1, 0)
            numbers = ColumnStatistics(min(plan.start, last), max(plan.start, last), plan.row_count, 0.0)
            return _table(plan, plan.row_count, {plan.column.id: numbers})
        case p.Union():
            branches = [[below.of(column) for column in child.output] for child, below in zip(plan.inputs, inputs)]
            return _stacked(plan, sum(below.rows for below in inputs), branches)
        case Generate():
            made = _table(plan, inputs[0].rows * _ELEMENTS_PER_ROW, {})
            return Estimate(made.rows, {**made.columns, **inputs[0].columns}, inputs[0].survivors)
        case Window():
            return inputs[0]._replace(columns={**_table(plan, inputs[0].rows, {}).columns, **inputs[0].columns})
        case p.Expand():
            branches = [[inputs[0].of(value) for value in projection] for projection in plan.projections]
            return _stacked(plan, inputs[0].rows * len(branches), branches)
        case p.Sort() | p.Repartition() | p.SubqueryAlias() | JoinHint():
            return inputs[0]
    return _table(plan, max((below.rows for below in inputs), default=1.0), {})


def _table(plan: p.LogicalPlan, rows: float, known: dict[int, ColumnStatistics]) -> Estimate:
    table = Table(rows)
    columns = {c.id: stored_column(table, c.data_type, known.get(c.id, _UNKNOWN)) for c in plan.output}
    return Estimate(rows, columns, {})


def _join(join: p.Join, left: Estimate, right: Estimate) -> Estimate:
    match = matching(left, right, e.conjuncts(join.condition))
    rows = left.rows * match.growth(join.how)
    if join.how in (JoinType.RIGHT, JoinType.FULL):
        rows = max(rows, right.rows)
    columns = {**left.columns, **right.columns}
    if join.how is JoinType.INNER:
        columns |= match.keys
    elif join.how is JoinType.SEMI:  # it tests its keys, as a list of values would
        columns |= {key: column._replace(domain=column.most_distinct, step=None) for key, column in match.keys.items()}
    if join.mark:
        columns[join.mark.id] = Column(Table(rows), 2, 1, is_counted=True)
    survivors = {
        column.table: min(side.rows, side.survivors.get(column.table, math.inf))
        for side in (left, right)
        for column in side.columns.values()
    }
    return Estimate(rows, columns, survivors)


def _aggregate(plan: p.Aggregate, below: Estimate) -> Estimate:
    columns = {key.id: below.of(key) for key in plan.keys}
    groups = below.groups(columns.values())
    table, size = Table(groups), below.rows / max(groups, 1.0)
    for column in plan.aggregates:
        call = column.child
        assert isinstance(call, e.AggregateCall)
        result = Column(table, groups, width_of(call.data_type), is_rough=True)
        name, step = call.function.name, step_of(call.data_type)
        if name == "count":
            result = result._replace(domain=min(groups, 2 * size + 1), minimum=0, maximum=2 * size, step=step)
        elif name in ("min", "max", "first", "last"):
            result = below.of(call.args[0])._replace(null_share=None)
        elif name == "sum" and step is not None and (source := below.of(call.args[0])).span:
            low, high = float(source.minimum) * size, float(source.maximum) * size
            result = result._replace(minimum=low, maximum=high, step=step)
        columns[column.id] = result
    return Estimate(groups, columns, below.survivors)


def _stacked(plan: p.LogicalPlan, rows: float, branches: list[list[Column]]) -> Estimate:
    """Branches most often draw from the same values, except that each may bring a constant of its own."""
    stack, columns = Table(rows), {}
    for output, parts in zip(plan.output, zip(*branches)):
        domain = max(part.domain for part in parts) + sum(part.domain == 1 for part in parts[1:])
        tables = {part.table for part in parts if part.domain > 1}
        table = tables.pop() if len(tables) == 1 else stack
        column = Column(table, domain, max(part.width for part in parts), all(part.is_counted for part in parts))
        if all(part.step is not None for part in parts):
            low, high = min(part.minimum for part in parts), max(part.maximum for part in parts)
            column = column._replace(minimum=low, maximum=high, step=parts[0].step)
        if all(part.origin == parts[0].origin for part in parts):
            column = column._replace(origin=parts[0].origin)
        columns[output.id] = column._replace(
            is_rough=any(part.is_rough for part in parts), is_assumed=any(part.is_assumed for part in parts)
        )
    return Estimate(rows, columns, {})
