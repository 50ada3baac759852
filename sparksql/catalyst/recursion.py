"""The plan of a recursive common table expression."""

from __future__ import annotations

from sparksql.catalyst.expressions import Attribute
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.tree import derived


class Recursion(LogicalPlan):
    """The rows of `anchor`, then those that `step` makes of the latest level's, until a level has none.

    It stops early once it has `wanted` rows. If a query asks for a number of rows, or for ALL, that lifts the limit on
    rows. `depth` tells it from the recursions that it was written inside.
    """

    anchor: LogicalPlan
    step: LogicalPlan
    columns: tuple[Attribute, ...]
    depth: int
    most_levels: int | None = None
    wanted: int | None = None
    limits_rows: bool = True

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return self.columns


class LatestLevel(LogicalPlan):
    """Inside the step of the nearest `Recursion` of this depth, the rows that were found last."""

    columns: tuple[Attribute, ...]
    depth: int

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return self.columns
