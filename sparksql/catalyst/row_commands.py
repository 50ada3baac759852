"""The statements that change some rows of a table, and those about a Delta table's log."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.table_commands import OnTable, Parts

Assignments: TypeAlias = tuple[tuple[Parts, Expression], ...]


@dataclass(frozen=True)
class Delete(OnTable):
    alias: str | None = None
    condition: Expression | None = None


@dataclass(frozen=True)
class Update(OnTable):
    assignments: Assignments
    alias: str | None = None
    condition: Expression | None = None


class When(NamedTuple):
    """One WHEN clause of MERGE."""

    rows: str  # MATCHED, NOT MATCHED or NOT MATCHED BY SOURCE
    action: str  # DELETE, UPDATE or INSERT
    condition: Expression | None = None
    assignments: Assignments | None = ()  # None stands for a star


@dataclass(frozen=True)
class Merge(OnTable):
    source: LogicalPlan
    condition: Expression
    clauses: tuple[When, ...]
    alias: str | None = None
    evolves: bool = False


@dataclass(frozen=True)
class DescribeHistory(OnTable):
    limit: int | None = None


@dataclass(frozen=True)
class DescribeDetail(OnTable):
    pass


@dataclass(frozen=True)
class Restore(OnTable):
    point: Expression
    is_time: bool


@dataclass(frozen=True)
class Optimize(OnTable):
    condition: Expression | None = None


@dataclass(frozen=True)
class Vacuum(OnTable):
    hours: float | None = None
    is_dry: bool = False
