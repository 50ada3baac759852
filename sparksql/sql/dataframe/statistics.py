"""Methods that summarise columns. Each runs one aggregation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal, SortOrder, alias
from sparksql.catalyst.plans import ONE_ROW, JoinType, LogicalPlan, Sort
from sparksql.catalyst.unresolved import Select, UnresolvedFunction, UnresolvedJoin, UnresolvedLimit
from sparksql.errors import error
from sparksql.sql.arguments import expect, illegal, names_in, unpacked
from sparksql.sql.column import Column, call, named, value_of
from sparksql.sql.dataframe.actions import Actions
from sparksql.sql.dataframe.sampling import SamplingMethods
from sparksql.sql.group import GroupedData

F = TypeVar("F", bound="StatisticsMethods")

_DESCRIBED = ("count", "mean", "stddev", "min", "max")
_SUMMARISED = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")


def _fraction(statistic: str) -> float:
    try:
        fraction = float(statistic.removesuffix("%")) / 100
    except ValueError:
        fraction = math.nan
    if not statistic.endswith("%") or not 0 <= fraction <= 1:
        raise error("UNRECOGNIZED_STATISTIC", name=statistic)
    return fraction


def _statistic(name: str, column: Column, is_text: bool, fractions: list[float]) -> Column:
    number = column.try_cast(t.DOUBLE) if is_text else column
    if name == "count_distinct":
        return Column(UnresolvedFunction("count", (column._expression,), distinct=True))
    if name in ("count", "approx_count_distinct", "min", "max"):
        return call(name, column)
    if name in ("mean", "stddev"):
        return call(name, number)
    return call("percentile_approx", number, fractions)[fractions.index(_fraction(name))]


class StatisticsMethods(SamplingMethods, Actions):
    @property
    def stat(self) -> DataFrameStatFunctions[Self]:
        return DataFrameStatFunctions(self)

    def describe(self, *cols: str | list[str]) -> Self:
        """The count, mean, standard deviation, minimum and maximum of numeric and string columns, as strings."""
        names = unpacked(cols)
        return (self._select(self._column(name)._expression for name in names) if names else self).summary(*_DESCRIBED)

    def summary(self, *statistics: str) -> Self:
        """Like `describe`, with quartiles. One may also ask for any percentile, or for distinct counts."""
        names: Sequence[str] = unpacked(statistics) or _SUMMARISED
        fractions = [_fraction(name) for name in names if name.endswith("%")]
        columns = [c for c in self._plan.output if isinstance(c.data_type, t.NumericType | t.StringType)]
        lists = []
        for column in columns:
            value, is_text = Column(self._reference(column)), isinstance(column.data_type, t.StringType)
            found = [_statistic(name.lower(), value, is_text, fractions).cast(t.STRING) for name in names]
            lists.append(call("array", *found)._expression)
        lists.insert(0, call("array", *names)._expression)
        titles = ["summary", *[column.name for column in columns]]
        source = self._leaf if columns else Select((), self._leaf, group_by=())
        one_row = self._derive(Select(tuple([alias(found, f"c{place}") for place, found in enumerate(lists)]), source))
        zipped = UnresolvedFunction("arrays_zip", tuple(map(one_row._reference, one_row._plan.output)))
        rows = one_row._select([UnresolvedFunction("inline", (zipped,))])
        return rows._select(alias(rows._reference(column), title) for column, title in zip(rows._plan.output, titles))

    def crosstab(self, col1: str, col2: str) -> Self:
        """Counts each pair of values: those of `col1` head the rows, and those of `col2` the columns."""
        expect("col1", col1, str)
        expect("col2", col2, str)
        row, column = (call("when", c.isNull(), "null", c.cast(t.STRING)) for c in map(self._column, (col1, col2)))
        groups = GroupedData(self, "GroupBy", (alias(row._expression, f"{col1}_{col2}"),))
        counts = groups.pivot(call("replace", column, "`", "")).count()
        title, *cells = counts._plan.output
        filled = [call("coalesce", Column(counts._reference(cell)), 0).alias(cell.name) for cell in cells]
        return counts._select([counts._reference(title), *map(value_of, filled)])

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> Self:
        """For each column, its `1 / support` most frequent values. They include all with more than that share."""
        expect("cols", cols, list, tuple)
        support = support or 0.01
        if not 1e-4 <= support <= 1:
            raise illegal("support", support, "a number from 0.0001 to 1")
        plan: LogicalPlan = ONE_ROW
        for name in names_in("cols", cols):
            counts = GroupedData(self, "GroupBy", (alias(self._column(name)._expression, "value"),)).count()
            commonest = Sort((SortOrder(named("count"), ascending=False),), counts._leaf)
            # Inside a struct, a NULL is collected too.
            values = call("collect_list", call("struct", Column(named("value"))))["value"].alias(f"{name}_freqItems")
            found = Select((values._expression,), UnresolvedLimit(value_of(int(1 / support)), None, commonest))
            plan = UnresolvedJoin(plan, found, JoinType.INNER)
        return self._derive(plan)

    def _numbers(self, name: str) -> Column:
        column = self._column(name)
        found = self._select([column._expression])._plan.output[0].data_type
        if not isinstance(found, t.NumericType):
            raise error("COLUMN_NOT_NUMERIC", name=name, type=found.sql)
        return column.cast(t.DOUBLE)

    def _aggregated(self, items: Sequence[Expression]) -> Sequence[Any]:
        return self._select(items).collect()[0]

    def _of_pairs(self, function: str, col1: str, col2: str) -> Any:
        expect("col1", col1, str)
        expect("col2", col2, str)
        pair = [call("coalesce", self._numbers(name), 0.0) for name in (col1, col2)]
        return self._aggregated([call(function, *pair)._expression])[0]

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Pearson's correlation, or NaN if it has none. A NULL counts as 0, unlike in `functions.corr`."""
        if method not in (None, "", "pearson"):
            raise error("VALUE_NOT_ALLOWED", name="method", value=repr(method), allowed="'pearson'")
        found = self._of_pairs("corr", col1, col2)
        return math.nan if found is None else found

    def cov(self, col1: str, col2: str) -> float:
        """The sample covariance. A NULL counts as 0, unlike in `functions.covar_samp`."""
        found = self._of_pairs("covar_samp", col1, col2)
        return 0.0 if found is None else found

    def approxQuantile(self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float) -> Any:
        """A list of quantiles, or one for each of several columns. They are exact, and leave out NULL and NaN."""
        expect("probabilities", probabilities, list, tuple)
        for name, value in [("relativeError", relativeError), *[("probabilities", p) for p in probabilities]]:
            expect(name, value, float, int)
            if value < 0 or (value > 1 and name == "probabilities"):
                raise error("VALUE_NOT_ALLOWED", name=name, value=value, allowed="from 0 to 1")
        fractions = Column(Literal(tuple(map(float, probabilities)), t.ArrayType(t.DOUBLE, False)))
        columns = [self._numbers(name) for name in names_in("col", col)]
        items = [call("percentile_approx", call("when", ~c.isNaN(), c), fractions)._expression for c in columns]
        quantiles = [found or [] for found in self._aggregated(items)] if items else []
        return quantiles[0] if isinstance(col, str) else quantiles


class DataFrameStatFunctions(Generic[F]):
    """`df.stat`: another way to reach the DataFrame's statistics."""

    def __init__(self, df: F) -> None:
        self.approxQuantile, self.corr, self.cov = df.approxQuantile, df.corr, df.cov
        self.df, self.crosstab, self.freqItems, self.sampleBy = df, df.crosstab, df.freqItems, df.sampleBy
