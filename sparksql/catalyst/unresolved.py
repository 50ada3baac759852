"""Nodes that only the parser and the DataFrame API build. The analyzer replaces every one of them.

They mix freely with `Literal`, `Alias`, `SortOrder` and the subquery expressions, and with the plans `Filter`, `Sort`,
`Repartition`, `SubqueryAlias`, `Scan`, `Range` and `ONE_ROW`.
"""

from __future__ import annotations

from typing import Literal as OneOf

from sparksql.catalyst.expressions import Expression, unalias
from sparksql.catalyst.plans import JoinType, LogicalPlan
from sparksql.catalyst.types import DataType


class UnresolvedExpression(Expression):
    """An expression whose names and types are not known yet."""


class UnresolvedAttribute(UnresolvedExpression):
    """A dotted name: a column with any qualifiers before it and any fields after it."""

    parts: tuple[str, ...]


class FrameColumn(UnresolvedExpression):
    """`df["name"]`: the column `id` of the DataFrame numbered `frame`, which tells the sides of a self-join apart."""

    name: str
    id: int
    frame: int


class Star(UnresolvedExpression):
    """`*` or `target.*`, without the columns in `excluded`."""

    target: tuple[str, ...] = ()
    excluded: tuple[UnresolvedAttribute, ...] = ()
    pattern: str | None = None  # a regular expression that the columns' names must match


class UnresolvedFunction(UnresolvedExpression):
    """A call of a function or an operator, by its lower-case name in the registry.

    Operators go by Spark's names: `+ - * / % div = <=> != < <= > >= & | ^ ~ and or not negative positive isnull
    isnotnull like ilike rlike between in`. `and` and `or` take any number of terms. `when` takes conditions and
    results in turn, then the ELSE result if there is one. `count(*)` has a `Star` as its argument.
    """

    name: str
    args: tuple[Expression, ...]
    distinct: bool = False
    filter: Expression | None = None
    ignore_nulls: bool | None = None
    is_row: bool = False  # a `struct` that was written as `(a, b)`, which Spark titles otherwise


def fields_of(row: Expression) -> tuple[Expression, ...]:
    """The values of `(a, b)` or `struct(a, b)`. Anything else is a row of one value."""
    if isinstance(row, UnresolvedFunction) and row.name == "struct":
        return tuple([unalias(argument) for argument in row.args])
    return (row,)


class WithinGroup(UnresolvedExpression):
    """A key of `WITHIN GROUP (ORDER BY ...)`. The keys follow the arguments of their call."""

    child: Expression
    ascending: bool = True
    nulls_first: bool = True


class UnresolvedCast(UnresolvedExpression):
    child: Expression
    target: DataType
    is_try: bool = False


class TypedLiteral(UnresolvedExpression):
    """`DATE 'text'` or `TIMESTAMP 'text'`, whose value depends on the session's zone or on the rules of casts."""

    text: str
    target: DataType


class UnresolvedExtract(UnresolvedExpression):
    """`child[key]` or `child.key`: a struct's field, an array's element or a map's value."""

    child: Expression
    key: Expression


class Ordinal(UnresolvedExpression):
    """`GROUP BY 1` or `ORDER BY 1`, counted from 1."""

    position: int


class Parameter(UnresolvedExpression):
    """`:name`, or the `?` at this place among the statement's markers, counted from 0."""

    key: str | int


class MultiAlias(UnresolvedExpression):
    """`generator(...) AS (a, b)`."""

    child: Expression
    names: tuple[str, ...]


class NamedArgument(UnresolvedExpression):
    """`name => value` among a call's arguments."""

    name: str
    child: Expression


class MaybeOuter(UnresolvedExpression):
    """`column.outer()`: a column that may belong to the DataFrame in which this one becomes a subquery."""

    child: Expression


class UnresolvedPlan(LogicalPlan):
    """A plan whose names and columns are not known yet."""


class Analyzed(UnresolvedPlan):
    """A leaf that holds the plan of the DataFrame numbered `frame`, so that analysis does not enter it again."""

    plan: object  # a LogicalPlan, but not a child
    frame: int


class UnresolvedRelation(UnresolvedPlan):
    """A table, a view, a common table expression, or format.`path`."""

    parts: tuple[str, ...]


class VersionedRelation(UnresolvedPlan):
    """A table as it was at a version or at a time."""

    parts: tuple[str, ...]
    point: Expression
    is_time: bool


class TableFunction(UnresolvedPlan):
    name: str
    args: tuple[Expression, ...]


class InlineTable(UnresolvedPlan):
    """VALUES, with the columns col1, col2 and so on."""

    rows: tuple[tuple[Expression, ...], ...]


class Select(UnresolvedPlan):
    """A select list with its GROUP BY and HAVING. It aggregates if `group_by` is not None or it calls an aggregate.

    `GROUP BY ALL` is one `UnresolvedAttribute` named ALL. `grouping_sets` lists positions in `group_by`.
    """

    items: tuple[Expression, ...]
    child: LogicalPlan
    group_by: tuple[Expression, ...] | None = None
    having: Expression | None = None
    grouping_sets: tuple[tuple[int, ...], ...] | None = None


class Distinct(UnresolvedPlan):
    """Keeps one row per value of the named columns, or of all columns."""

    child: LogicalPlan
    subset: tuple[str, ...] | None = None


class UnresolvedJoin(UnresolvedPlan):
    left: LogicalPlan
    right: LogicalPlan
    how: JoinType
    condition: Expression | None = None
    using: tuple[str, ...] | None = None
    natural: bool = False


class SetOperation(UnresolvedPlan):
    """Combines two or more inputs from left to right."""

    operator: OneOf["union", "intersect", "except"]
    inputs: tuple[LogicalPlan, ...]
    keep_duplicates: bool
    by_name: bool = False
    allow_missing: bool = False


class UnresolvedLimit(UnresolvedPlan):
    count: Expression | None
    offset: Expression | None
    child: LogicalPlan


class RenameColumns(UnresolvedPlan):
    """Names all columns by position, as `t(a, b)` and `toDF` do."""

    names: tuple[str, ...]
    child: LogicalPlan


class WithColumns(UnresolvedPlan):
    """Replaces the columns of these names, and appends those that are new."""

    names: tuple[str, ...]
    columns: tuple[Expression, ...]
    child: LogicalPlan


class DropColumns(UnresolvedPlan):
    """Leaves out columns by name or by reference. Those that do not exist are ignored."""

    names: tuple[str, ...]
    columns: tuple[Expression, ...]
    child: LogicalPlan


class With(UnresolvedPlan):
    """Common table expressions. Each is visible in those after it, and in `child`."""

    names: tuple[str, ...]
    queries: tuple[LogicalPlan, ...]
    child: LogicalPlan


class RecursiveQuery(UnresolvedPlan):
    """A query of WITH RECURSIVE, which may read itself. The analyzer enters it in a way of its own."""

    name: str
    column_names: tuple[str, ...] | None
    query: object  # a LogicalPlan, but not a child
    most_levels: int | None = None


class LateralView(UnresolvedPlan):
    call: UnresolvedFunction
    outer: bool
    table: str
    names: tuple[str, ...] | None
    child: LogicalPlan


class Pivot(UnresolvedPlan):
    """One column for each value of the key and each aggregate. With no `group_by`, all other columns form groups."""

    group_by: tuple[Expression, ...] | None
    key: Expression
    key_values: tuple[Expression, ...]
    aggregates: tuple[Expression, ...]
    child: LogicalPlan


class Unpivot(UnresolvedPlan):
    """One row for each of `sets`, with its label and its columns as `names`. None stands for all other columns."""

    ids: tuple[Expression, ...] | None
    sets: tuple[tuple[Expression, ...], ...] | None
    labels: tuple[str | None, ...]
    label_name: str
    names: tuple[str, ...]
    child: LogicalPlan
    keeps_nulls: bool = True


class Sample(UnresolvedPlan):
    """The rows that draw a number from `low` up to `high`."""

    low: float
    high: float
    seed: int | None
    child: LogicalPlan


class Piped(UnresolvedPlan):
    """The input of a pipe operator, which cannot reach the columns and groups inside it."""

    child: LogicalPlan


class PipeExtend(UnresolvedPlan):
    items: tuple[Expression, ...]
    child: LogicalPlan


class PipeSet(UnresolvedPlan):
    column: UnresolvedAttribute
    value: Expression
    child: LogicalPlan


class PipeAggregate(UnresolvedPlan):
    """Gives the keys, then the items. An `Ordinal` among the keys counts the input's columns."""

    keys: tuple[Expression, ...]
    items: tuple[Expression, ...]
    child: LogicalPlan
