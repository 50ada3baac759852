"""The WHERE clause of a read: filters that the database can apply, and the ranges of a partitioned read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sparksql.catalyst import expressions as e
from sparksql.catalyst import types as t
from sparksql.columnar.values import from_internal_values, internal_values
from sparksql.errors import PySparkException
from sparksql.settings import language
from sparksql.settings.base import INTEGER
from sparksql.sources.jdbc.database import Column, Database, cast, invalid, quoted
from sparksql.sources.options import Options
from sparksql.sources.pruning import MIRRORED, NEGATED, column_under

_MOST_VALUES = 500
_MOST_DEPTH = 50
_MOST_PARTITIONS = 100_000
_DAYS = range(-719_161, 2_932_896)  # strictly between those that stand for PostgreSQL's infinities
_MICROS_PER_DAY = 86_400_000_000


class Where:
    """Gathers conditions, and the values that they bind."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.terms: list[str] = []
        self.values: list[str] = []

    def sql(self) -> str:
        return " WHERE " + " AND ".join(f"({term})" for term in self.terms) if self.terms else ""

    def bound(self, values: Sequence[Any], data_type: t.DataType) -> list[str]:
        texts = cast(from_internal_values(values, data_type), [data_type, t.STRING], "UTC")
        first, self.values = len(self.values) + 1, [*self.values, *internal_values(texts, t.STRING)]
        return [self._database.parameter(number, data_type) for number in range(first, len(self.values) + 1)]

    def add_filter(self, condition: e.Expression, columns: Mapping[int, Column]) -> None:
        if condition.height <= _MOST_DEPTH and (term := self._may_be(True, condition, columns)):
            self.terms.append(term)

    def _may_be(self, wanted: bool, condition: e.Expression, columns: Mapping[int, Column]) -> str | None:
        """SQL that is true for at least the rows where the condition has this value."""
        match condition:
            case e.Not(child):
                return self._may_be(not wanted, child, columns)
            case e.And(terms) | e.Or(terms):
                before, needs_all = self.values, isinstance(condition, e.And) == wanted
                parts = [f"({part})" for term in terms if (part := self._may_be(wanted, term, columns))]
                if needs_all or len(parts) == len(terms):
                    return (" AND " if needs_all else " OR ").join(parts)
                self.values = before
            case e.IsNull(e.Attribute() as column):
                return f"{quoted(columns[column.id].name)} IS {'' if wanted else 'NOT '}NULL"
            case e.Comparison(operator, e.Literal() as left, right):
                return self._compared(wanted, right, MIRRORED[operator], [left], columns)
            case e.Comparison(operator, left, right):
                return self._compared(wanted, left, operator, [right], columns)
            case e.In(operand, candidates):
                return self._compared(wanted, operand, "=", candidates, columns)
            case e.Attribute():
                return self._compared(wanted, condition, "=", [e.TRUE], columns)
        return None

    def _compared(
        self,
        wanted: bool,
        operand: e.Expression,
        operator: str,
        others: Sequence[e.Expression],
        columns: Mapping[int, Column],
    ) -> str | None:
        values = [other.value for other in others if isinstance(other, e.Literal) and other.value is not None]
        attribute, data_type = column_under(operand), operand.data_type
        if attribute is None or not 0 < len(values) == len(others) <= _MOST_VALUES - len(self.values):
            return None
        column = columns[attribute.id]
        if (column.compared_as, data_type) == (t.TIMESTAMP_NTZ, t.TIMESTAMP):
            return self._roughly(column, operator if wanted else NEGATED.get(operator, "!="), values)
        if column.compared_as != attribute.data_type or (operator == "<=>" and not wanted):
            return None
        operator = operator.replace("<=>", "=") if wanted else NEGATED[operator]
        # Under any collation, what Spark finds equal is equal. Nothing else about strings is sure.
        if (data_type == t.STRING and operator != "=") or not all(_can_bind(value, data_type) for value in values):
            return None
        parameters = self.bound(values, data_type)
        if operator not in ("=", "!="):
            return f"{quoted(column.name)} {operator} {parameters[0]}"
        return "NOT " * (operator == "!=") + self._database.among(quoted(column.name), parameters, data_type)

    def _roughly(self, column: Column, operator: str, instants: Sequence[int]) -> str | None:
        """The database holds local times, each of which lies within a day of its instant."""
        sides = {">": min(instants) - _MICROS_PER_DAY, "<": max(instants) + _MICROS_PER_DAY}
        if operator == "!=" or not all(_can_bind(bound, t.TIMESTAMP) for bound in sides.values()):
            return None
        return " AND ".join(
            f"{quoted(column.name)} {side} {self.bound([bound], t.TIMESTAMP_NTZ)[0]}"
            for side, bound in sides.items()
            if operator in ("=", "<=>") or operator[0] == side
        )


def _can_bind(value: Any, data_type: t.DataType) -> bool:
    if data_type == t.STRING:
        return value.isprintable()
    if isinstance(data_type, t.DatetimeType):
        return value // (1 if data_type == t.DATE else _MICROS_PER_DAY) in _DAYS
    return True


class Ranges:
    """Strides of `partitionColumn`. The first and the last are open, and the first has the NULLs."""

    def __init__(self, options: Options, columns: Sequence[Column]) -> None:
        name, count = options.text("partitionColumn") or "", options.parsed("numPartitions", INTEGER, 0)
        texts = [options.text("lowerBound"), options.text("upperBound")]
        if not name or None in texts or options.text("numPartitions") is None:
            raise invalid("partitionColumn, lowerBound, upperBound and numPartitions go together")
        if count > _MOST_PARTITIONS:
            raise invalid(f"numPartitions is at most {_MOST_PARTITIONS:,}")
        wanted = options.folded(name)
        found = [each for each in columns if wanted in (options.folded(each.name), options.folded(quoted(each.name)))]
        if not found or not isinstance(found[0].data_type, t.NumericType | t.DatetimeType):
            raise invalid(f"The partition column `{name}` must be one of the table's numbers, dates or timestamps")
        column = found[0]
        self._column = quoted(column.name)
        self._type = column.compared_as or column.data_type if isinstance(column.data_type, t.DatetimeType) else t.LONG
        zone = options.settings[language.TIME_ZONE]
        try:
            bounds = cast(from_internal_values(texts, t.STRING), [t.STRING, self._type], zone)
        except PySparkException:
            raise invalid(f"lowerBound and upperBound must each be a {self._type.sql}") from None
        low, high = internal_values(bounds, self._type)
        if low > high:
            raise invalid("lowerBound is above upperBound")
        count = max(1, min(count, high - low))
        stride, spare = divmod(high - low, count)
        self._edges = [low + (spare + 1) // 2 + stride * step for step in range(1, count)]

    def __len__(self) -> int:
        return len(self._edges) + 1

    def restrict(self, where: Where, partition: int) -> None:
        if partition:
            where.terms.append(f"{self._column} >= {where.bound([self._edges[partition - 1]], self._type)[0]}")
        if partition < len(self._edges):
            below = f"{self._column} < {where.bound([self._edges[partition]], self._type)[0]}"
            where.terms.append(below if partition else f"{below} OR {self._column} IS NULL")
