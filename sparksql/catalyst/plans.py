"""Logical plans.

The parser and the DataFrame API also build these nodes around unresolved expressions; `output` is defined only once a
plan is analyzed. In an analyzed plan each column id is defined once, so the two sides of a join share none.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import field
from typing import TYPE_CHECKING, Self

from sparksql.catalyst.expressions import Alias, Attribute, Expression, NamedExpression, SortOrder, column_for
from sparksql.catalyst.relation import Relation
from sparksql.catalyst.tree import Node, derived
from sparksql.catalyst.types import StructType
from sparksql.lazy import cached_property

_ANY_IDS = frozenset([-1])  # stands for those of a scan whose columns keep the ids that another plan gave them


class LogicalPlan(Node):
    """Computes a bag of rows."""

    if TYPE_CHECKING:
        children: tuple[LogicalPlan, ...] = field(init=False)

    @derived
    def output(self) -> tuple[Attribute, ...]:
        """The columns. An id may stand here twice, as in `SELECT a, a`."""
        return self.children[0].output

    @derived
    def output_ids(self) -> frozenset[int]:
        return frozenset([column.id for column in self.output])

    @derived
    def leaf_ids(self) -> frozenset[int]:
        """One id from each of the lowest nodes that have columns. Two plans that share a subtree share one of these."""
        if getattr(getattr(self, "relation", None), "borrows_ids", False):
            return _ANY_IDS
        below = [child.leaf_ids for child in self.children]
        found = below[0] if len(below) == 1 else frozenset().union(*below)
        return found or frozenset([column.id for column in self.output[:1]])

    @property
    def schema(self) -> StructType:
        return StructType([column.as_field for column in self.output])

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return self.foreign

    def map_expressions(self, change: Callable[[Expression], Expression]) -> Self:
        """Applies `change` to each whole expression of this node alone."""
        return self.with_foreign([change(expression) for expression in self.foreign])


def may_share_ids(leaf_ids: frozenset[int] | set[int], other: LogicalPlan) -> bool:
    borrows = leaf_ids >= _ANY_IDS or other.leaf_ids >= _ANY_IDS
    return bool(leaf_ids) and (borrows or not leaf_ids.isdisjoint(other.leaf_ids))


class Scan(LogicalPlan):
    """Reads the fields at `ordinals` of a relation's schema, as `columns`.

    `filters` and `limit` only let the source skip data. It may return more, so the nodes that apply them stay above.
    """

    relation: Relation
    columns: tuple[Attribute, ...]
    ordinals: tuple[int, ...]
    filters: tuple[Expression, ...] = ()
    limit: int | None = None
    is_steady: bool = False  # its partitions and estimates must be the same in every query, whatever its columns

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return self.columns

    @staticmethod
    def of(relation: Relation) -> Scan:
        columns = tuple(map(column_for, relation.schema.fields))
        return Scan(relation, columns, tuple(range(len(columns))))


class Values(LogicalPlan):
    """Rows of expressions that read no column. No rows make an empty relation; a bare SELECT reads one empty row."""

    columns: tuple[Attribute, ...]
    rows: tuple[tuple[Expression, ...], ...]

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return self.columns


class Range(LogicalPlan):
    """The BIGINTs from `start` up to but not including `stop`."""

    column: Attribute
    start: int
    stop: int
    step: int
    partitions: int | None = None

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return (self.column,)

    @property
    def row_count(self) -> int:
        return max(0, -((self.start - self.stop) // self.step))


class Project(LogicalPlan):
    columns: tuple[NamedExpression, ...]
    child: LogicalPlan

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return tuple([column if type(column) is Attribute else column.attribute for column in self.columns])

    @cached_property
    def aliases(self) -> list[Alias]:
        """The columns that it computes. After many `withColumn` calls these are few among thousands."""
        return [column for column in self.columns if type(column) is Alias]


class Filter(LogicalPlan):
    """Keeps rows whose condition is true. False and NULL both drop the row."""

    condition: Expression
    child: LogicalPlan


class Aggregate(LogicalPlan):
    """One row per distinct value of `keys`, or exactly one row if there are no keys.

    Each of `aggregates` names one bare `AggregateCall`; whatever is computed from them stands in a `Project` above.
    """

    keys: tuple[NamedExpression, ...]
    aggregates: tuple[Alias, ...]
    child: LogicalPlan

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return tuple([column.attribute for column in (*self.keys, *self.aggregates)])


class Expand(LogicalPlan):
    """Gives each input row once per projection."""

    projections: tuple[tuple[Expression, ...], ...]
    columns: tuple[Attribute, ...]
    child: LogicalPlan

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return self.columns


class JoinType(enum.Enum):
    INNER = "Inner"
    LEFT = "LeftOuter"
    RIGHT = "RightOuter"
    FULL = "FullOuter"
    SEMI = "LeftSemi"
    ANTI = "LeftAnti"
    EXISTENCE = "Existence"  # each left row, with `Join.mark` telling whether it has a match
    SINGLE = "LeftSingle"  # a left outer join that raises if a left row has two matches


class Join(LogicalPlan):
    """Pairs rows for which the condition is true. A cross join is an inner join with no condition."""

    left: LogicalPlan
    right: LogicalPlan
    how: JoinType
    condition: Expression | None = None
    mark: Attribute | None = None

    @derived
    def output(self) -> tuple[Attribute, ...]:
        left, right = self.left.output, self.right.output
        if self.how in (JoinType.SEMI, JoinType.ANTI, JoinType.EXISTENCE):
            return (*left, self.mark) if self.mark else left
        if self.how in (JoinType.RIGHT, JoinType.FULL):
            left = tuple([column.as_nullable() for column in left])
        if self.how in (JoinType.LEFT, JoinType.FULL, JoinType.SINGLE):
            right = tuple([column.as_nullable() for column in right])
        return left + right


class Union(LogicalPlan):
    """All rows of all inputs, matched by position. The inputs have the types of `columns`, whose ids are new."""

    inputs: tuple[LogicalPlan, ...]
    columns: tuple[Attribute, ...]

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return self.columns


class Sort(LogicalPlan):
    """Orders all rows, or those of each partition. Projections, filters and limits above it keep that order."""

    orders: tuple[SortOrder, ...]
    child: LogicalPlan
    is_global: bool = True


class Limit(LogicalPlan):
    """Skips `offset` rows, then keeps `count` rows, or all if it is None."""

    count: int | None
    child: LogicalPlan
    offset: int = 0


class Repartition(LogicalPlan):
    """Spreads rows by the hash of `keys`, by their range if they are `SortOrder`s, or evenly.

    Without `shuffle` it only merges neighbouring partitions.
    """

    count: int | None
    keys: tuple[Expression, ...]
    child: LogicalPlan
    shuffle: bool = True
    by_number: bool = False  # the one key is the number of the row's partition


class Observed(LogicalPlan):
    """Passes all rows on. A query that holds it calls `measure` before it runs, and the optimizer never sees it."""

    measure: Callable[[], None]
    child: LogicalPlan


class SubqueryAlias(LogicalPlan):
    """Qualifies the columns with a table's name or alias."""

    qualifier: tuple[str, ...]
    child: LogicalPlan

    @derived
    def output(self) -> tuple[Attribute, ...]:
        qualifier = self.qualifier
        return tuple(
            [
                Attribute(c.name, c.data_type, c.declared_nullable, c.id, qualifier, c.metadata)
                for c in self.child.output
            ]
        )


ONE_ROW = Values((), ((),))
