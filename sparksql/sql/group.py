"""What `groupBy`, `rollup` and `cube` give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from sparksql.catalyst.expressions import Expression, SortOrder, alias, unalias
from sparksql.catalyst.plans import Sort
from sparksql.catalyst.types import NumericType
from sparksql.catalyst.unresolved import Distinct, Ordinal, Pivot, Select, Star, UnresolvedFunction, UnresolvedLimit
from sparksql.errors import error
from sparksql.settings import language
from sparksql.sql.arguments import expect
from sparksql.sql.column import Column, ColumnOrName, column_of, named, value_of, written_text
from sparksql.sql.dataframe.base import Frame
from sparksql.sql.pandas.group_ops import PandasGroupedOpsMixin

F = TypeVar("F", bound=Frame)

_FUNCTION_OF_WORD = {"average": "avg", "mean": "avg", "size": "count", "std": "stddev"}


class GroupedData(PandasGroupedOpsMixin[F]):
    """Groups that wait for their aggregates. The result has the keys first."""

    def __init__(
        self,
        frame: F,
        kind: str,
        keys: tuple[Expression, ...],
        grouping_sets: tuple[tuple[int, ...], ...] | None = None,
    ) -> None:
        self._frame, self._kind, self._keys, self._grouping_sets = frame, kind, keys, grouping_sets
        self._pivot: Pivot | None = None

    def _aggregate(self, aggregates: list[Expression]) -> F:
        if self._pivot is not None:
            return self._frame._derive(self._pivot.replace(aggregates=tuple(aggregates)))
        group_by = tuple(map(unalias, self._keys))
        select = Select((*self._keys, *aggregates), self._frame._leaf, group_by, grouping_sets=self._grouping_sets)
        return self._frame._derive(select)

    def agg(self, *exprs: Column | dict[str, str]) -> F:
        """Takes aggregate columns, or one dict from a column's name to a function's name."""
        if not exprs:
            raise error("CANNOT_BE_EMPTY", method="agg", item="aggregate")
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            functions = {name: _FUNCTION_OF_WORD.get(word.lower(), word.lower()) for name, word in exprs[0].items()}
            return self._aggregate([UnresolvedFunction(call, (named(name),)) for name, call in functions.items()])
        for column in exprs:
            expect("exprs", column, Column)
        return self._aggregate([column._expression for column in exprs if isinstance(column, Column)])

    def count(self) -> F:
        return self._aggregate([alias(UnresolvedFunction("count", (Star(),)), "count")])

    def avg(self, *cols: str) -> F:
        return self._of_numbers("avg", cols)

    mean = avg

    def sum(self, *cols: str) -> F:
        return self._of_numbers("sum", cols)

    def min(self, *cols: str) -> F:
        return self._of_numbers("min", cols)

    def max(self, *cols: str) -> F:
        return self._of_numbers("max", cols)

    def _of_numbers(self, function: str, names: tuple[str, ...]) -> F:
        """Aggregates the named columns, or every numeric column."""
        frame = self._frame
        columns = [
            frame._reference(column) for column in frame._plan.output if isinstance(column.data_type, NumericType)
        ]
        if names:
            columns = list(map(named, names))
            for found in frame._select(columns)._plan.output:
                if not isinstance(found.data_type, NumericType):
                    raise error("NOT_A_NUMERIC_COLUMN", method=function, name=found.name, type=found.data_type.sql)
        return self._aggregate([UnresolvedFunction(function, (column,)) for column in columns])

    def pivot(self, pivot_col: ColumnOrName, values: Sequence[Any] | None = None) -> GroupedData[F]:
        """Computes the aggregates once per value of a column. Without `values`, a query finds them at once."""
        if self._kind != "GroupBy":
            raise error("UNSUPPORTED_FEATURE.PIVOT_AFTER_GROUP_BY")
        key = column_of(pivot_col)
        listed = self._distinct_values(key) if values is None else map(value_of, values)
        pivoted = GroupedData(self._frame, "Pivot", self._keys)
        pivoted._pivot = Pivot(self._keys, key, tuple(listed), (), self._frame._leaf)
        return pivoted

    def _distinct_values(self, key: Expression) -> Sequence[Expression]:
        most = self._frame._session._settings[language.PIVOT_VALUES]
        ordered = Sort((SortOrder(Ordinal(1)),), Distinct(Select((key,), self._frame._leaf)))
        (found,) = self._frame._derive(UnresolvedLimit(value_of(most + 1), None, ordered))._literals()
        if len(found) > most:
            raise error("TOO_MANY_PIVOT_VALUES", limit=f"{most:,}", setting=language.PIVOT_VALUES.key)
        return found

    def __repr__(self) -> str:
        keys, columns = ", ".join(map(written_text, self._keys)), ", ".join(map(": ".join, self._frame.dtypes))
        return f"GroupedData[grouping expressions: [{keys}], value: [{columns}], type: {self._kind}]"
