"""Lets joins on neighbouring ranks, such as `a.place = b.place + 1`, hash on them."""

from __future__ import annotations

from collections.abc import Set

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.properties import rank_name
from sparksql.catalyst.optimizer.rules import Context, Order, rule
from sparksql.catalyst.windows import Window

_MOST_OFFSET = 1 << 16


@rule(Window, order=Order.WHOLE_PLAN)
def free_rank_offsets(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    """A term that can fail waits for all those before it. This makes such an equality one that cannot.

    An overflow gives NULL instead, and so drops the row, as the true sum would: no INT equals it. Only an error is
    spared, and only in a window partition of two billion rows.
    """
    ranks: set[int] = set()

    def visit(node: p.LogicalPlan) -> p.LogicalPlan:
        match node:
            case Window():
                ranks.update(column.id for column in node.functions if rank_name(column.child))
            case p.Project() if ranks:
                ranks.update([column.id for column in node.aliases if _is_among(column.child, ranks)])
            case p.Filter() | p.Join() if node.condition is not None and node.condition.references & ranks:
                terms = [_freed(term, ranks) for term in e.conjuncts(node.condition)]
                return node.replace(condition=e.all_of(terms))
        return node

    return plan.rewrite(up=visit, needs=Window.kind)


def _is_among(value: e.Expression, ids: Set[int]) -> bool:
    return isinstance(value, e.Attribute) and value.id in ids


def _freed(term: e.Expression, ranks: Set[int]) -> e.Expression:
    if not isinstance(term, e.Comparison) or term.operator != "=":
        return term
    return term.with_children([_without_error(side) if _is_offset(side, ranks) else side for side in term.children])


def _is_offset(value: e.Expression, ranks: Set[int]) -> bool:
    if not isinstance(value, e.Call) or value.function.name not in ("add", "subtract") or not value.can_fail:
        return False
    return any(
        _is_among(one, ranks) and isinstance(other, e.Literal) and abs(other.value or 0) <= _MOST_OFFSET
        for one, other in (value.args, value.args[::-1])
    )


def _without_error(call: e.Expression) -> e.Expression:
    assert isinstance(call, e.Call)
    return call.replace(options=tuple((dict(call.options) | {"mode": e.Mode.TRY}).items()))
