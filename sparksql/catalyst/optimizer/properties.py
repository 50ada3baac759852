"""What is certain about expressions and plans, whatever the data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst import types as t
from sparksql.catalyst.python import PythonCall
from sparksql.catalyst.tree import kinds_of
from sparksql.catalyst.windows import Framed, Window, WindowCall

KEEPS_LEFT_ROWS = (p.JoinType.LEFT, p.JoinType.SINGLE, p.JoinType.EXISTENCE)
FILTERS_LEFT_ROWS = (p.JoinType.SEMI, p.JoinType.ANTI)

_MOST_CHEAP_NODES = 12
_COMPUTES = kinds_of((e.Call, e.Cast))
_ORDER_FREE_AGGREGATES = frozenset(("count", "min", "max", "sum", "bit_and", "bit_or", "bit_xor"))
_RANKS = ("row_number", "rank", "dense_rank")
_BLIND_TO_TIES = frozenset(("rank", "dense_rank", "percent_rank", "cume_dist"))
_TRUE, _FALSE, _NULL = 1, 2, 4  # what an expression may give; any other value counts as true or false
_ANYTHING = _TRUE | _FALSE | _NULL


class JoinKey(NamedTuple):
    """An equality that a join can hash on."""

    left: e.Expression
    right: e.Expression
    operator: e.ComparisonOperator


def is_equality(term: e.Expression) -> bool:
    return isinstance(term, e.Comparison) and term.operator in ("=", "<=>")


def as_join_key(term: e.Expression, right_ids: Set[int]) -> JoinKey | None:
    """The term as a key, if one operand reads only columns among `right_ids` and the other only others."""
    if isinstance(term, e.Comparison) and is_equality(term) and term.deterministic:
        for left, right in ((term.left, term.right), (term.right, term.left)):
            if left.references and right.references and right.references <= right_ids:
                return JoinKey(left, right, term.operator) if left.references.isdisjoint(right_ids) else None
    return None


def join_keys(join: p.Join) -> list[JoinKey]:
    return [key for term in e.conjuncts(join.condition) if (key := as_join_key(term, join.right.output_ids))]


def equal_means_identical(data_type: t.DataType) -> bool:
    """0.0 equals -0.0, yet a function can tell them apart."""
    return not any(isinstance(part, t.FLOATING_TYPES) for part in t.parts_of(data_type))


def is_trivial(expression: e.Expression) -> bool:
    return isinstance(expression, e.Attribute | e.Literal)


def _works_on_text(expression: e.Expression) -> bool:
    """Whether it calls a function on strings or nested values, which costs far more than arithmetic."""
    return any(
        isinstance(part.data_type, (*t.BYTES_TYPES, *t.NESTED_TYPES))
        for node in expression.walk(_COMPUTES)
        if isinstance(node, e.Call | e.Cast)
        for part in (node, *node.children)
    )


def is_cheap(expression: e.Expression) -> bool:
    """Whether computing it twice is harmless."""
    if is_trivial(expression):
        return True
    if expression.kinds & PythonCall.kind:
        return False
    is_small = all(place < _MOST_CHEAP_NODES for place, _ in enumerate(expression.walk()))
    return is_small and expression.deterministic and not _works_on_text(expression)


def rejects_nulls(condition: e.Expression, ids: Set[int]) -> bool:
    """Whether the condition is never true when all of these columns are NULL."""

    def outcomes(node: e.Expression, parts: list[int]) -> int:
        match node:
            case e.Attribute():
                return _NULL if node.id in ids else _ANYTHING
            case e.Literal():
                return _NULL if node.value is None else _FALSE if node.value is False else _TRUE | _FALSE
            case e.IsNull():
                return _TRUE if parts[0] == _NULL else _TRUE | _FALSE
            case e.Not():
                return parts[0] & _NULL | (_FALSE if parts[0] & _TRUE else 0) | (_TRUE if parts[0] & _FALSE else 0)
            case e.And() | e.Or():
                unanimous = _TRUE if isinstance(node, e.And) else _FALSE
                return _either(parts) & (_ANYTHING if all(part & unanimous for part in parts) else ~unanimous)
            case e.Coalesce():
                return _either(parts)
            case e.CaseWhen():
                count = len(node.conditions)
                return _either([then for when, then in zip(parts[:count], parts[count:]) if when & _TRUE] + parts[-1:])
            case e.In():
                return _NULL if parts[0] == _NULL and node.candidates else _ANYTHING
        return _NULL if _NULL in parts and is_strict(node) else _ANYTHING

    return not condition.references.isdisjoint(ids) and not condition.fold(outcomes) & _TRUE


def _either(outcomes: Iterable[int]) -> int:
    union = 0
    for outcome in outcomes:
        union |= outcome
    return union


def is_strict(node: e.Expression) -> bool:
    """Whether a NULL in any child makes it NULL."""
    if isinstance(node, e.Comparison):
        return node.operator != "<=>"
    return node.function.strict if isinstance(node, e.Call) else isinstance(node, e.Cast | e.Not)


def definitions(columns: Iterable[e.NamedExpression]) -> dict[int, e.Expression]:
    """What each new column stands for."""
    return {column.id: column.child for column in columns if isinstance(column, e.Alias)}


def all_deterministic(expressions: Iterable[e.Expression]) -> bool:
    return all(expression.deterministic for expression in expressions if expression.kinds & e.Call.kind)


def aggregate_calls(plan: p.Aggregate) -> Iterator[e.AggregateCall]:
    for column in plan.aggregates:
        assert isinstance(column.child, e.AggregateCall)
        yield column.child


def depends_on_order(plan: p.Aggregate | Window) -> bool:
    """Whether the order of its input can change its result, as for `first`, `row_number` or a sum of doubles."""
    if isinstance(plan, p.Aggregate):
        return any(map(_sees_order, aggregate_calls(plan)))
    return any(
        _sees_order(call) or not (framed.frame.by_range or framed.frame.is_whole)
        for column in plan.functions
        for framed in column.find_all(Framed)
        for call in framed.find_all(WindowCall)
        if call.function.name not in _BLIND_TO_TIES
    )


def _sees_order(call: e.AggregateCall | WindowCall) -> bool:
    return (
        call.function.name not in _ORDER_FREE_AGGREGATES
        or (call.function.name in ("min", "max") and len(call.args) > 1)  # min_by and max_by, for ties
        or (call.function.name == "sum" and isinstance(call.data_type, t.FLOATING_TYPES))
    )


def rank_name(function: e.Expression) -> str:
    """Which ranking a window's function is, or "" if it is none."""
    call = function.value if isinstance(function, Framed) else None
    return call.function.name if isinstance(call, WindowCall) and call.function.name in _RANKS else ""


def is_deterministic(plan: p.LogicalPlan) -> bool:
    return all(all_deterministic(node.expressions) for node in plan.walk(e.Call.kind))


def is_repeatable(plan: p.LogicalPlan) -> bool:
    """Whether a copy is sure to give the same rows, however the two are planned."""
    return (
        not plan.kinds & p.Limit.kind
        and is_deterministic(plan)
        and not any(depends_on_order(node) for node in plan.walk() if isinstance(node, p.Aggregate | Window))
    )


def has_one_row(plan: p.LogicalPlan) -> bool:
    pending = [plan]
    while pending:
        match node := pending.pop():
            case p.Project() | p.Sort() | Window():
                pending.append(node.child)
            case p.Join(how=p.JoinType.SINGLE | p.JoinType.EXISTENCE):
                pending.append(node.left)
            case p.Join(how=p.JoinType.INNER, condition=None):
                pending += node.children
            case p.Aggregate(keys=()) | p.Values(rows=(_,)):
                pass
            case _:
                return False
    return True


def is_unique_on(plan: p.LogicalPlan, ids: Set[int]) -> bool:
    """Whether no two rows agree on all of these columns. With no columns: whether it has at most one row."""
    while True:
        match plan:
            case p.Project():
                sources = [e.unalias(column) for column in plan.columns if column.id in ids]
                ids = {source.id for source in sources if isinstance(source, e.Attribute)}
            case p.Aggregate():
                return all(key.id in ids for key in plan.keys)
            case p.Limit(count=0 | 1) | p.Values(rows=() | (_,)):
                return True
            case p.Range():
                return plan.column.id in ids or plan.row_count <= 1
            case p.Join(how=p.JoinType.SEMI | p.JoinType.ANTI | p.JoinType.EXISTENCE | p.JoinType.SINGLE):
                pass
            case p.Filter() | p.Sort() | p.Limit() | p.Repartition() | Window():
                pass
            case _:
                return has_one_row(plan)
        plan = plan.children[0]


def matches_at_most_once(right: p.LogicalPlan, terms: Iterable[e.Expression]) -> bool:
    """Whether a join on these terms finds at most one row of `right` for any row."""
    keys = [key.right for term in terms if (key := as_join_key(term, right.output_ids))]
    return is_unique_on(right, {key.id for key in keys if isinstance(key, e.Attribute)})
