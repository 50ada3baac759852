"""Methods that drop, fill and replace values. In floating-point columns NaN counts as missing too."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeAlias, TypeVar

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Attribute, alias
from sparksql.catalyst.plans import Filter
from sparksql.catalyst.unresolved import FrameColumn
from sparksql.errors import error, unsupported
from sparksql.sql.arguments import Missing, expect, names_in
from sparksql.sql.column import Column, call, value_of
from sparksql.sql.dataframe.base import Frame

F = TypeVar("F", bound="MissingValueMethods")
Subset: TypeAlias = str | Sequence[str] | None


def _family(value: object) -> type[t.DataType]:
    """The types of the columns that a value applies to."""
    expect("value", value, bool, int, float, str)
    return t.BooleanType if isinstance(value, bool) else t.StringType if isinstance(value, str) else t.NumericType


def _is_present(column: Column, data_type: t.DataType) -> Column:
    return column.isNotNull() & ~column.isNaN() if isinstance(data_type, t.FLOATING_TYPES) else column.isNotNull()


def _filled(value: Any, as_double: bool, column: Column, data_type: t.DataType) -> Column:
    if isinstance(data_type, t.FLOATING_TYPES):
        column = call("when", ~column.isNaN(), column)
    filler = Column(value_of(value)).cast(data_type)
    if as_double and isinstance(data_type, t.IntegralType | t.DecimalType):
        filler = call("when", True, filler)  # Spark casts a DOUBLE there, which leaves the column nullable
    return call("coalesce", column, filler)


class MissingValueMethods(Frame):
    @property
    def na(self) -> DataFrameNaFunctions[Self]:
        return DataFrameNaFunctions(self)

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> Self:
        """Drops rows where any or all of the columns are missing, or where fewer than `thresh` are present."""
        if how not in ("any", "all"):
            raise error("VALUE_NOT_ALLOWED", name="how", value=repr(how), allowed="'any' or 'all'")
        if subset is None:
            columns = [Column(self._reference(column)) for column in self._plan.output]
        else:
            columns = [self._column(name) for name in names_in("subset", subset)]
        found = self._select(column._expression for column in columns)._plan.output
        tests = [_is_present(column, typed.data_type) for column, typed in zip(columns, found)]
        least = thresh if thresh is not None else len(tests) if how == "any" else 1
        if len(tests) > 1 and least in (1, len(tests)):
            condition = call("or" if least == 1 else "and", *tests)
        else:
            condition = (
                functools.reduce(operator.add, [test.cast(t.INT) for test in tests], Column(value_of(0))) >= least
            )
        return self._derive(Filter(condition._expression, self._leaf))

    def fillna(self, value: Any, subset: Subset = None) -> Self:
        """Fills the columns of the value's kind, or those that a dict gives values for."""
        if not isinstance(value, dict):
            columns = self._chosen(subset, _family(value))
            return self._changed(dict.fromkeys(columns, functools.partial(_filled, value, True)))
        changes: dict[Attribute, Callable[[Column, t.DataType], Column]] = {}
        for name, filler in value.items():
            _family(filler)
            if not isinstance(self._column(name)._expression, FrameColumn):
                raise unsupported(f"filling `{name}`, which is not a whole column")
            changes |= dict.fromkeys(
                self._chosen(name, t.DataType), functools.partial(_filled, filler, isinstance(filler, float))
            )
        return self._changed(changes)

    def replace(self, to_replace: Any, value: Any = Missing.NO_VALUE, subset: Subset = None) -> Self:
        """Replaces one value, each of a list of values, or the keys of a dict, in the columns of their kind."""
        pairs = _replacements(to_replace, value)
        families = {_family(item) for pair in pairs for item in pair if item is not None}
        if len(families) > 1 or any(old is None for old, _ in pairs):
            raise error("MIXED_TYPE_REPLACEMENT")

        def replaced(column: Column, data_type: t.DataType) -> Column:
            branches = [(column == old, Column(value_of(new)).cast(data_type)) for old, new in pairs]
            return call("when", *[part for branch in branches for part in branch], column)

        return self._changed(dict.fromkeys(self._chosen(subset, families.pop()) if pairs else (), replaced))

    def _chosen(self, subset: Subset, family: type[t.DataType]) -> list[Attribute]:
        columns = self._plan.output
        if subset is not None and subset != "*":
            references = [self._column(name)._expression for name in names_in("subset", subset)]
            ids = {reference.id for reference in references if isinstance(reference, FrameColumn)}
            columns = tuple(column for column in columns if column.id in ids)
        return [column for column in columns if isinstance(column.data_type, family)]

    def _changed(self, changes: dict[Attribute, Callable[[Column, t.DataType], Column]]) -> Self:
        items = []
        for column in self._plan.output:
            item = self._reference(column)
            if column in changes:
                item = alias(changes[column](Column(item), column.data_type)._expression, column.name)
            items.append(item)
        return self._select(items)


def _replacements(to_replace: Any, value: Any) -> list[tuple[Any, Any]]:
    if isinstance(to_replace, dict):
        return list(to_replace.items())
    if value is Missing.NO_VALUE:
        raise error("ARGUMENT_REQUIRED", name="value", when="unless `to_replace` is a dict")
    olds = to_replace if isinstance(to_replace, list | tuple) else [to_replace]
    news = value if isinstance(value, list | tuple) else [value] * len(olds)
    if len(olds) != len(news):
        raise error("LENGTH_SHOULD_BE_THE_SAME", one="to_replace", other="value")
    return list(dict(zip(olds, news)).items())


class DataFrameNaFunctions(Generic[F]):
    """`df.na`: other names for `dropna`, `fillna` and `replace`."""

    def __init__(self, df: F) -> None:
        self.df, self.drop, self.fill, self.replace = df, df.dropna, df.fillna, df.replace
