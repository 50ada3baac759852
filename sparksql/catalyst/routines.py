"""Functions that are written in SQL."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sparksql.catalyst.expressions import Attribute, Expression
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.types import DataType


class RoutineParameter(NamedTuple):
    name: str
    data_type: DataType
    default: Expression | None = None


@dataclass(frozen=True)
class RoutineDefinition:
    """As it was written. A table function's body is a plan, and its `returns` a struct of its columns."""

    parameters: tuple[RoutineParameter, ...]
    returns: DataType | None
    body: Expression | LogicalPlan
    reads_data: bool | None = None
    comment: str | None = None
    body_text: str = ""


@dataclass(frozen=True)
class Routine:
    """An analyzed function, which each call inlines. The queries in `body` read `parameters` as outer columns."""

    name: tuple[str, ...]
    parameters: tuple[Attribute, ...]
    defaults: tuple[Expression | None, ...]
    body: Expression | LogicalPlan
    reads_data: bool = False
