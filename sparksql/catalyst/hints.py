"""Hints, as SQL and `DataFrame.hint` give them. Those that are unknown are ignored, as in Spark."""

from __future__ import annotations

import enum
from collections.abc import Sequence

from sparksql.catalyst.expressions import Expression, Literal, SortOrder
from sparksql.catalyst.plans import LogicalPlan, Repartition, SubqueryAlias
from sparksql.catalyst.tree import Done
from sparksql.catalyst.types import STRING, IntegralType
from sparksql.catalyst.unresolved import FrameColumn, UnresolvedAttribute, UnresolvedRelation
from sparksql.errors import IllegalArgumentException, error


class Strategy(enum.Enum):
    """How a side of a join is built into a hash table. Of two sides, the one with the earlier strategy is built."""

    BROADCAST = "broadcast"
    SHUFFLE = "shuffle"


class JoinHint(LogicalPlan):
    """Asks the nearest join above to build this side."""

    strategy: Strategy
    child: LogicalPlan


_STRATEGIES = {
    **dict.fromkeys(("BROADCAST", "BROADCASTJOIN", "MAPJOIN"), Strategy.BROADCAST),
    **dict.fromkeys(("SHUFFLE_HASH", "MERGE", "SHUFFLE_MERGE", "MERGEJOIN"), Strategy.SHUFFLE),
}
_REPARTITIONINGS = ("COALESCE", "REPARTITION", "REPARTITION_BY_RANGE", "REBALANCE")


def hinted(name: str, parameters: Sequence[Expression], plan: LogicalPlan) -> LogicalPlan:
    """Applies a hint to an unresolved plan."""
    name = name.upper()
    if name in _REPARTITIONINGS:
        return _repartitioned(name, parameters, plan)
    if name not in _STRATEGIES:
        return plan
    if not parameters:
        return JoinHint(_STRATEGIES[name], plan)
    tables = {_column(name, parameter, "names of tables") for parameter in parameters}
    names = {table.parts[-1].lower() for table in tables if isinstance(table, UnresolvedAttribute)}

    def mark(node: LogicalPlan) -> LogicalPlan | Done:
        if not isinstance(node, UnresolvedRelation | SubqueryAlias):
            return node
        parts = node.parts if isinstance(node, UnresolvedRelation) else node.qualifier
        return Done(JoinHint(_STRATEGIES[name], node) if parts[-1].lower() in names else node)

    return plan.rewrite(down=mark)


def _column(hint: str, parameter: Expression, expected: str) -> Expression:
    if isinstance(parameter, Literal) and parameter.data_type == STRING:
        return UnresolvedAttribute((parameter.value,), origin=parameter.origin)
    if not isinstance(parameter, UnresolvedAttribute | FrameColumn):
        raise error("INVALID_HINT_PARAMETER", at=parameter.origin, hint=hint, expected=expected)
    return parameter


def _repartitioned(name: str, parameters: Sequence[Expression], plan: LogicalPlan) -> LogicalPlan:
    count = None
    if parameters and isinstance(first := parameters[0], Literal) and isinstance(first.data_type, IntegralType):
        count, parameters = first.value, parameters[1:]
        if count < 1:
            expected = "a number above zero"
            raise error("INVALID_HINT_PARAMETER", raises=IllegalArgumentException, hint=name, expected=expected)
    if name == "COALESCE" and (count is None or parameters):
        raise error("INVALID_HINT_PARAMETER", hint=name, expected="one number")
    keys = [_column(name, parameter, "a number, columns, or a number and then columns") for parameter in parameters]
    if name == "REPARTITION_BY_RANGE":
        keys = [SortOrder(key) for key in keys]
    return Repartition(count, tuple(keys), plan, shuffle=name != "COALESCE")


def strategy_for(side: LogicalPlan) -> Strategy | None:
    """What was asked for one side of a join."""
    while side.kinds & JoinHint.kind and len(side.children) == 1:
        if isinstance(side, JoinHint):
            return side.strategy
        side = side.children[0]
    return None
