"""What the estimator believes about columns and plans. No result depends on any of it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.catalyst.relation import ColumnStatistics, Relation
from sparksql.catalyst.tree import Node

_NARROW_WIDTHS = {"boolean": 1, "byte": 1, "short": 2, "integer": 4, "float": 4, "date": 4}
_TEXT_WIDTH, _NESTED_WIDTH = 24, 64
_MEASURED_TYPES = (t.NumericType, t.DatetimeType, t.AnsiIntervalType, t.BooleanType)
_CALENDAR_VALUES = {"quarter": 4, "month": 12, "day": 31, "dayofmonth": 31, "dayofweek": 7, "hour": 24, "minute": 60}
_DAYS_A_YEAR = 365.25
_FEW_VALUES = 1000


class Table:
    """Where columns come from. Its columns cannot vary more, all together, than it has rows."""

    def __init__(self, rows: float) -> None:
        self.rows = max(rows, 1.0)


class Column(NamedTuple):
    """The values of a column.

    `domain` counts the values that it draws from. Only a test of this very column shrinks it; tests of others thin
    the rows out and leave it alone. That is why two filtered tables join to few rows.
    """

    table: Table
    domain: float
    width: float
    is_counted: bool = False  # otherwise the domain is only a bound
    minimum: Any = None
    maximum: Any = None
    step: float | None = None  # between neighbouring values: 0 for floats, None if the bounds are no numbers
    null_share: float | None = None
    is_rough: bool = False  # the bounds are guesses
    most_distinct: float = math.inf  # of the values left after joins
    is_assumed: bool = False  # it passes for counted, but the count was derived from a guess
    origin: tuple[Relation, int] | None = None  # the stored column whose values it has, by ordinal

    @property
    def is_guessed(self) -> bool:
        """Whether, for all that is known, it may hold just one or two values."""
        return self.is_assumed or not (self.is_counted or self.step)

    @property
    def span(self) -> float | None:
        """The length of its range."""
        if self.step is None:
            return None
        span = float(self.maximum) - float(self.minimum) + self.step
        return span if math.isfinite(span) else None


class Estimate(NamedTuple):
    rows: float
    columns: Mapping[int, Column]
    survivors: Mapping[Table, float]  # at most this many of a table's rows have come this far

    def distinct(self, column: Column) -> float:
        return max(1.0, min(column.domain, column.most_distinct, self.rows, self.survivors.get(column.table, math.inf)))

    def groups(self, columns: Iterable[Column]) -> float:
        """How many combinations of values the columns hold."""
        by_table: dict[Table, float] = {}
        for column in columns:
            values = self.distinct(column)
            if not column.is_counted and column.step is None:
                values = min(values, max(column.domain**0.7, 25.0))  # what people group by repeats
            by_table[column.table] = by_table.get(column.table, 1.0) * values
        groups = 1.0
        for table, values in by_table.items():
            groups *= min(values, table.rows, self.survivors.get(table, math.inf))
        return min(groups, self.rows)

    def of(self, expression: e.Expression) -> Column:
        """The values that an expression takes on these rows."""
        if isinstance(expression, e.Attribute):
            return self.columns[expression.id]
        return expression.fold(self._computed)

    def _computed(self, node: Node, parts: list[Column]) -> Column:
        match node:
            case e.Attribute():
                return self.columns[node.id]
            case e.Alias():
                return parts[0]
            case e.Cast() if type(node.data_type) is type(node.child.data_type) or _are_integers(node):
                return parts[0]._replace(width=width_of(node.data_type), is_rough=True)
        assert isinstance(node, e.Expression)
        varying = [part for part in parts if part.domain > 1]
        tables = {part.table for part in varying}
        table = tables.pop() if len(tables) == 1 else Table(self.rows)
        domain = math.prod(part.domain for part in varying)
        is_counted = all(part.is_counted for part in varying)
        if isinstance(node, e.CaseWhen):
            results = parts[len(node.conditions) :]
            domain, is_counted = sum(part.domain for part in results), all(part.is_counted for part in results)
        elif node.data_type == t.BOOLEAN:
            domain, is_counted = 2, True
        elif isinstance(node, e.Call):
            name = node.function.name
            if not node.function.deterministic:
                domain, is_counted = table.rows, False
            elif name in _CALENDAR_VALUES:
                domain, is_counted = min(domain, _CALENDAR_VALUES[name]), True
            elif name == "year" and node.args[0].data_type == t.DATE and parts[0].span:
                domain, is_counted = math.ceil(parts[0].span / _DAYS_A_YEAR), True
            elif name == "remainder" and isinstance(divisor := node.args[1], e.Literal) and type(divisor.value) is int:
                domain, is_counted = min(domain, max(abs(divisor.value), 1)), True
            elif domain > _FEW_VALUES:
                is_counted = False  # a function may fold many values into few
        is_assumed = any(part.is_assumed for part in varying)
        return Column(table, min(domain, table.rows), width_of(node.data_type), is_counted, is_assumed=is_assumed)


def _are_integers(cast: e.Cast) -> bool:
    return isinstance(cast.data_type, t.IntegralType) and isinstance(cast.child.data_type, t.IntegralType)


def width_of(data_type: t.DataType) -> float:
    if isinstance(data_type, t.BYTES_TYPES):
        return _TEXT_WIDTH
    if isinstance(data_type, t.DecimalType):
        return 8 if data_type.precision <= 18 else 16
    return _NESTED_WIDTH if isinstance(data_type, t.NESTED_TYPES) else _NARROW_WIDTHS.get(data_type.typeName(), 8)


def step_of(data_type: t.DataType) -> float | None:
    if isinstance(data_type, t.DecimalType):
        return 10.0**-data_type.scale
    return 0.0 if isinstance(data_type, t.FLOATING_TYPES) else 1.0 if isinstance(data_type, _MEASURED_TYPES) else None


def stored_column(table: Table, data_type: t.DataType, known: ColumnStatistics) -> Column:
    """Fills in what a source leaves unknown."""
    low, high, distinct, null_share, width, _, is_guessed = known
    step, domain = step_of(data_type), table.rows
    if low is None or high is None or (step is not None and not (math.isfinite(low) and math.isfinite(high))):
        low = high = step = None
    elif low == high:
        distinct = 1
    elif step:
        domain = min(domain, (float(high) - float(low)) / step + 1)
    elif data_type == t.STRING and len(low) == len(high) == 1 and distinct is None:
        distinct = min(domain, math.sqrt(abs(ord(high) - ord(low))) + 1)  # a flag takes few of the letters in its range
    if data_type == t.BOOLEAN:
        distinct = distinct or 2
    domain = max(1.0, min(distinct or domain, domain))
    width = width or width_of(data_type)
    return Column(table, domain, width, bool(distinct), low, high, step, null_share, is_assumed=is_guessed)
