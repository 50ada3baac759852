"""The functions that are more than a call of the SQL function of the same name."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sparksql.catalyst.parser import parse_expression
from sparksql.catalyst.unresolved import UnresolvedFunction
from sparksql.errors import error
from sparksql.functions.entries import ENTRIES
from sparksql.sql.application import active_settings
from sparksql.sql.arguments import expect
from sparksql.sql.column import Column, ColumnOrName, call, column_of, columns_of, named, value_of
from sparksql.sql.functions.generated import argument

if TYPE_CHECKING:
    from sparksql.sql.dataframe import DataFrame

_ORDERS = "asc asc_nulls_first asc_nulls_last desc desc_nulls_first desc_nulls_last"
_NEEDING_NO_ENTRY = f"broadcast call_function col column expr grouping grouping_id lit {_ORDERS}"
_TIMESTAMP_MAKERS = ("make_timestamp", "try_make_timestamp", "make_timestamp_ntz", "try_make_timestamp_ntz")
_ENTRY_NEEDED = {
    **{name: name for name in ("convert_timezone", "first", "last", "log", "ltrim", "rtrim", "trim", "when")},
    **{name: name for name in _TIMESTAMP_MAKERS},
    **dict.fromkeys(("countDistinct", "count_distinct"), "count"),
    **dict.fromkeys(("listagg_distinct", "string_agg_distinct"), "listagg"),
    **dict.fromkeys(("sumDistinct", "sum_distinct"), "sum"),
}


@functools.cache
def names() -> frozenset[str]:
    return frozenset([*_NEEDING_NO_ENTRY.split(), *(name for name, entry in _ENTRY_NEEDED.items() if entry in ENTRIES)])


def col(col: str) -> Column:
    """The column of this name. Dots lead to qualified columns and to fields; backticks keep a dot in a name."""
    return Column(named(col))


def lit(col: Any) -> Column:
    """A constant. A list gives an array."""
    return Column(value_of(col))


def expr(str: str) -> Column:
    """The column that a SQL expression computes."""
    expect("str", str, builtins.str)
    return Column(parse_expression(str, active_settings()))


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    """Calls a SQL function by name."""
    return Column(UnresolvedFunction(funcName.lower(), tuple(map(column_of, cols))))


def when(condition: Column, value: Any) -> Column:
    """Starts a CASE expression, which `Column.when` and `Column.otherwise` go on with."""
    expect("condition", condition, Column)
    return call("when", condition, value)


def broadcast(df: DataFrame) -> DataFrame:
    """The same rows, which a join builds into one table for all its tasks, whatever their size."""
    return df.hint("broadcast")


def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    """The number of distinct combinations with no NULL in them."""
    return Column(UnresolvedFunction("count", columns_of((col, *cols)), distinct=True))


def sum_distinct(col: ColumnOrName) -> Column:
    """The sum of the distinct values."""
    return Column(UnresolvedFunction("sum", (column_of(col),), distinct=True))


def _distinct_listing(name: str) -> Callable[..., Column]:
    def function(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
        """The distinct values that are not NULL, joined by the delimiter."""
        return Column(UnresolvedFunction(name, (column_of(col), value_of(delimiter)), distinct=True))

    return function


def first(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """The first value of a group."""
    return Column(UnresolvedFunction("first", (column_of(col),), ignore_nulls=ignorenulls or None))


def last(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """The last value of a group."""
    return Column(UnresolvedFunction("last", (column_of(col),), ignore_nulls=ignorenulls or None))


def grouping(col: ColumnOrName) -> Column:
    """1 in the rows of a rollup or cube that are not grouped by this key, and else 0."""
    return call_function("grouping", col)


def grouping_id(*cols: ColumnOrName) -> Column:
    """The `grouping` of each key as one bit of a number, the first key highest."""
    return call_function("grouping_id", *cols)


def convert_timezone(sourceTz: Column | None, targetTz: Column, sourceTs: ColumnOrName) -> Column:
    """A wall-clock time of one zone as that of another. None stands for the session's zone."""
    zones = [targetTz] if sourceTz is None else [sourceTz, targetTz]
    return call_function("convert_timezone", *zones, sourceTs)


def log(arg1: ColumnOrName | float, arg2: ColumnOrName | None = None) -> Column:
    """The natural logarithm of one argument, or the logarithm of the second to the base of the first."""
    if arg2 is None:
        return Column(UnresolvedFunction("ln", (argument(arg1),)))
    return Column(UnresolvedFunction("log", (argument(float(arg1) if isinstance(arg1, int) else arg1), argument(arg2))))


def _trimmer(name: str) -> Callable[..., Column]:
    def function(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
        """Removes spaces, or the characters in `trim`, from the text's ends."""
        return call_function(name, col) if trim is None else call_function(name, trim, col)

    return function


def _timestamp_maker(name: str) -> Callable[..., Column]:
    def function(
        years: Any = None,
        months: Any = None,
        days: Any = None,
        hours: Any = None,
        mins: Any = None,
        secs: Any = None,
        timezone: ColumnOrName | None = None,
        date: ColumnOrName | None = None,
        time: ColumnOrName | None = None,
    ) -> Column:
        """A timestamp from its six parts, or from a date and a time of day."""
        parts, halves = (
            [argument(part) for part in given if part is not None]
            for given in ((years, months, days, hours, mins, secs), (date, time))
        )
        if parts and halves:
            raise error("CANNOT_SET_TOGETHER", one="`years` to `secs`", other="`date` and `time`")
        if len(parts) != 6 and date is None:
            raise error("ARGUMENT_REQUIRED", name="date", when="unless all of `years` to `secs` are given")
        zone = [] if timezone is None else [argument(timezone)]
        return Column(UnresolvedFunction(name, (*parts, *halves, *zone)))

    return function


def _order(name: str) -> Callable[[ColumnOrName], Column]:
    def function(col: ColumnOrName) -> Column:
        """The column as a sort key, in the order that the function's name gives."""
        return getattr(Column(column_of(col)), name)()

    return function


column, countDistinct, sumDistinct = col, count_distinct, sum_distinct
listagg_distinct, string_agg_distinct = map(_distinct_listing, ("listagg", "string_agg"))
trim, ltrim, rtrim = map(_trimmer, ("trim", "ltrim", "rtrim"))
asc, asc_nulls_first, asc_nulls_last, desc, desc_nulls_first, desc_nulls_last = map(_order, _ORDERS.split())
make_timestamp, try_make_timestamp, make_timestamp_ntz, try_make_timestamp_ntz = map(
    _timestamp_maker, _TIMESTAMP_MAKERS
)
