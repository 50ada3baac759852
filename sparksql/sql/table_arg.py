"""What `df.asTable()` gives."""

from __future__ import annotations

from sparksql.catalyst.expressions import SortOrder
from sparksql.catalyst.python import Layout, TableArgument
from sparksql.errors import IllegalArgumentException, error
from sparksql.sql.column import ColumnOrName, columns_of


class TableArg:
    """A DataFrame as the argument of a table function."""

    def __init__(self, argument: TableArgument) -> None:
        self._argument = argument

    def _divided(self, layout: Layout) -> TableArg:
        if self._argument.layout.divides:
            one, other = "one partitionBy", "one withSinglePartition"
            raise error("CANNOT_SET_TOGETHER", raises=IllegalArgumentException, one=one, other=other)
        return TableArg(self._argument.replace(layout=layout))

    def partitionBy(self, *cols: ColumnOrName | list[ColumnOrName]) -> TableArg:
        """Each value of the columns gets an instance of the function to itself."""
        return self._divided(Layout(columns_of(cols)))

    def withSinglePartition(self) -> TableArg:
        """One instance of the function gets all rows."""
        return self._divided(Layout(is_single=True))

    def orderBy(self, *cols: ColumnOrName | list[ColumnOrName]) -> TableArg:
        """The order in which each instance gets its rows."""
        layout = self._argument.layout
        if not layout.divides:
            name, when = "partitionBy` or `withSinglePartition", "before `orderBy`"
            raise error("ARGUMENT_REQUIRED", raises=IllegalArgumentException, name=name, when=when)
        orders = [key if isinstance(key, SortOrder) else SortOrder(key) for key in columns_of(cols)]
        return TableArg(self._argument.replace(layout=layout._replace(orders=(*layout.orders, *orders))))
