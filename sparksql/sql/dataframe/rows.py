"""Methods that choose, order and spread rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from sparksql.catalyst.expressions import Expression, SortOrder
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.hints import hinted
from sparksql.catalyst.parser import parse_expression
from sparksql.catalyst.plans import Filter, Repartition, Sort
from sparksql.catalyst.types import INT
from sparksql.catalyst.unresolved import Distinct, UnresolvedLimit
from sparksql.errors import error
from sparksql.functions.signature import unexpected_type
from sparksql.sql.arguments import expect, names_in, partition_count, unpacked, whole_number
from sparksql.sql.column import Column, column_of, columns_of, value_of
from sparksql.sql.dataframe.base import Frame


class RowMethods(Frame):
    def filter(self, condition: Column | str) -> Self:
        """Keeps the rows for which a Column or a SQL expression is true."""
        expect("condition", condition, Column, str)
        test = (
            parse_expression(condition, self._session._settings)
            if isinstance(condition, str)
            else condition._expression
        )
        return self._derive(Filter(test, self._leaf))

    where = filter

    def distinct(self) -> Self:
        return self._derive(Distinct(self._leaf))

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> Self:
        """Keeps one row, any one, for each value of the named columns."""
        if subset is not None:
            expect("subset", subset, list, tuple)
        return self._derive(Distinct(self._leaf, None if subset is None else names_in("subset", subset)))

    drop_duplicates = dropDuplicates

    def limit(self, num: int) -> Self:
        num = whole_number("num", num)
        return self._derive(UnresolvedLimit(value_of(num), None, self._leaf))

    def offset(self, num: int) -> Self:
        num = whole_number("num", num)
        return self._derive(UnresolvedLimit(None, value_of(num), self._leaf))

    def sort(self, *cols: Any, ascending: bool | Sequence[bool] = True) -> Self:
        """Takes Columns, names, or positions from 1. A negative position sorts downwards."""
        return self._derive(Sort(self._orders(cols, ascending), self._leaf))

    orderBy = sort

    def sortWithinPartitions(self, *cols: Any, ascending: bool | Sequence[bool] = True) -> Self:
        return self._derive(Sort(self._orders(cols, ascending), self._leaf, is_global=False))

    def _orders(self, cols: Sequence[Any], ascending: bool | Sequence[bool]) -> tuple[SortOrder, ...]:
        keys = unpacked(cols)
        if not keys:
            raise error("CANNOT_BE_EMPTY", method="sort", item="column")
        expect("ascending", ascending, bool, int, list, tuple)
        directions = [ascending] * len(keys) if isinstance(ascending, int) else ascending
        if len(directions) != len(keys):
            raise error("LENGTH_SHOULD_BE_THE_SAME", one="cols", other="ascending")
        orders = []
        for key, upwards in zip(keys, directions):
            value: Expression = self._at_position(abs(key)) if type(key) is int else column_of(key)
            order = value if isinstance(value, SortOrder) else SortOrder(value)
            is_reversed = not upwards or (type(key) is int and key < 0)
            orders.append(SortOrder(order.child, ascending=False, nulls_first=False) if is_reversed else order)
        return tuple(orders)

    def repartition(self, numPartitions: int | Column | str, *cols: Any) -> Self:
        """Shuffles rows into partitions, by the given columns or else evenly. The number may be left out."""
        if isinstance(numPartitions, int):
            return self._derive(Repartition(partition_count(numPartitions), columns_of(cols), self._leaf))
        return self._derive(Repartition(None, columns_of((numPartitions, *cols)), self._leaf))

    def repartitionByRange(self, numPartitions: int | Column | str, *cols: Any) -> Self:
        """Shuffles rows so that each partition has a range of the sort keys. The number may be left out."""
        if isinstance(numPartitions, int):
            return self._derive(Repartition(partition_count(numPartitions), self._orders(cols, True), self._leaf))
        return self._derive(Repartition(None, self._orders((numPartitions, *cols), True), self._leaf))

    def repartitionById(self, numPartitions: int, partitionIdCol: Column | str) -> Self:
        """Sends each row to the partition that an INT column names, modulo their number. NULL stands for 0."""
        if whole_number("numPartitions", numPartitions) < 1:
            raise error("VALUE_NOT_POSITIVE", name="numPartitions", value=numPartitions)
        key = column_of(partitionIdCol)
        found = self._select([key])._plan.output[0]
        if found.data_type != INT:
            raise unexpected_type("repartitionById", 0, found, INT.sql, CallSite(self._session._settings))
        return self._derive(Repartition(int(numPartitions), (key,), self._leaf, by_number=True))

    def coalesce(self, numPartitions: int) -> Self:
        """Merges partitions down to at most this many, with no shuffle."""
        return self._derive(Repartition(partition_count(numPartitions), (), self._leaf, shuffle=False))

    def hint(self, name: str, *parameters: Any) -> Self:
        """Takes the hints of SQL, such as `broadcast` and `repartition`. Those that are unknown are ignored."""
        expect("name", name, str)
        return self._derive(hinted(name, [value_of(parameter) for parameter in unpacked(parameters)], self._leaf))
