"""Methods that choose, compute and name columns."""

from __future__ import annotations

from typing import Any, Self, overload

from sparksql.catalyst.expressions import alias
from sparksql.catalyst.parser import parse_expression
from sparksql.catalyst.plans import Filter, SubqueryAlias
from sparksql.catalyst.types import StructType
from sparksql.catalyst.unresolved import DropColumns, RenameColumns, Unpivot, WithColumns
from sparksql.sql.arguments import expect, names_in, unpacked
from sparksql.sql.column import Column, columns_of
from sparksql.sql.conversion.sources import engine_type
from sparksql.sql.dataframe.base import Frame
from sparksql.sql.dataframe.conforming import Conformer


class ColumnMethods(Frame):
    @overload
    def __getitem__(self, item: str | int) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> Self: ...
    def __getitem__(self, item: Any) -> Column | Self:
        """A column by name or position, the rows that meet a condition, or a list of columns."""
        expect("item", item, str, int, Column, list, tuple)
        if isinstance(item, str):
            return self._item(item)
        if isinstance(item, int):
            return Column(self._reference(self._plan.output[item]))
        return self._derive(Filter(item._expression, self._leaf)) if isinstance(item, Column) else self.select(*item)

    __iter__ = None  # or `__getitem__` would make it look like a sequence of columns

    def select(self, *cols: Any) -> Self:
        """Takes Columns and names, or one list of them."""
        return self._select(columns_of(cols))

    def selectExpr(self, *expr: str | list[str]) -> Self:
        return self._select(
            parse_expression(text, self._session._settings) for text in names_in("expr", unpacked(expr))
        )

    def withColumn(self, colName: str, col: Column) -> Self:
        """Adds a column, or replaces the one of that name."""
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: dict[str, Column]) -> Self:
        expect("colsMap", colsMap, dict)
        for column in colsMap.values():
            expect("col", column, Column)
        values = tuple(column._expression for column in colsMap.values())
        return self._derive(WithColumns(names_in("colName", list(colsMap)), values, self._leaf))

    def withColumnRenamed(self, existing: str, new: str) -> Self:
        """Does nothing if there is no such column."""
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: dict[str, str]) -> Self:
        """Renames one after the other, so a later entry sees the names that earlier ones gave."""
        expect("colsMap", colsMap, dict)
        names = self.columns
        for old, new in zip(names_in("existing", list(colsMap)), names_in("new", list(colsMap.values()))):
            wanted = self._folded(old)
            names = [new if self._folded(name) == wanted else name for name in names]
        pairs = zip(self._plan.output, names)
        return self._select(
            self._reference(column) if name == column.name else alias(self._reference(column), name)
            for column, name in pairs
        )

    def withMetadata(self, columnName: str, metadata: dict[str, Any]) -> Self:
        """Replaces the notes that `schema` shows for a column."""
        expect("metadata", metadata, dict)
        return self.withColumn(columnName, self._column(columnName).alias(columnName, metadata=metadata))

    def to(self, schema: StructType) -> Self:
        """The schema's columns, found by name and converted to its types. Nullable ones that are missing are NULL."""
        expect("schema", schema, StructType)
        own = [(column.as_field, Column(self._reference(column))) for column in self._plan.output]
        notes = {self._folded(field.name): field.metadata for field, _ in own}
        values = Conformer(self._folded).fields(own, engine_type(schema))
        return self.select(
            [
                value.alias(field.name, metadata=notes.get(self._folded(field.name), {}) | field.metadata)
                for field, value in zip(schema, values)
            ]
        )

    def drop(self, *cols: Column | str) -> Self:
        """Leaves columns out. Those that do not exist are ignored."""
        for column in cols:
            expect("cols", column, Column, str)
        names = tuple(column for column in cols if isinstance(column, str))
        columns = columns_of([column for column in cols if isinstance(column, Column)])
        return self._derive(DropColumns(names, columns, self._leaf))

    def unpivot(self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str) -> Self:
        """Gives each row once per column of `values`, with its name and value. None means all columns but `ids`."""
        expect("variableColumnName", variableColumnName, str)
        expect("valueColumnName", valueColumnName, str)
        sets = None if values is None else tuple([(column,) for column in columns_of([values])])
        return self._derive(Unpivot(columns_of([ids]), sets, (), variableColumnName, (valueColumnName,), self._leaf))

    melt = unpivot

    def toDF(self, *cols: str) -> Self:
        """Names all the columns anew."""
        return self._derive(RenameColumns(names_in("cols", cols), self._leaf))

    def alias(self, alias: str) -> Self:
        """Lets columns be named as `alias.column`."""
        expect("alias", alias, str)
        return self._derive(SubqueryAlias((alias,), self._leaf))
