"""Predicates that follow from others. They add nothing to a query's meaning, but drop rows sooner."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.properties import JoinKey, equal_means_identical, is_equality
from sparksql.catalyst.optimizer.rules import Descent
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.windows import Window

_MOST_FACTS = 64


def _is_link(term: e.Expression) -> bool:
    return is_equality(term) and all(isinstance(operand, e.Attribute) for operand in term.children)


def _is_test(term: e.Expression) -> bool:
    """Whether it reads one column, and is cheap and safe to repeat on another."""
    return len(term.references) == 1 and not term.kinds & e.Call.kind and not term.can_fail


def facts_among(terms: Iterable[e.Expression]) -> list[e.Expression]:
    """The terms that equate two columns or test one."""
    return [term for term in terms if _is_test(term) or _is_link(term)]


class Facts:
    """What holds for all rows of a plan. A fact may name a column that the plan has dropped, and link others by it."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[p.LogicalPlan, list[e.Expression]]] = {}

    def of(self, plan: p.LogicalPlan) -> Descent[list[e.Expression]]:
        if id(plan) in self._known:
            return self._known[id(plan)][1]
        inputs: Sequence[p.LogicalPlan] = plan.children
        own: list[e.Expression] = []
        match plan:
            case p.Filter() | p.Join(how=JoinType.INNER | JoinType.SEMI):
                own = facts_among(e.conjuncts(plan.condition))
            case p.Join():
                inputs = () if plan.how is JoinType.FULL else [plan.right if plan.how is JoinType.RIGHT else plan.left]
            case p.Project() | p.Aggregate():
                renamed = [column for column in plan.expressions if isinstance(column, e.Alias)]
                renamed = [column for column in renamed if isinstance(column.child, e.Attribute | e.Literal)]
                own = facts_among([e.Comparison("<=>", column.attribute, column.child) for column in renamed])
            case p.Sort() | p.Limit() | p.Repartition() | Window():
                pass
            case _:
                inputs = ()
        facts: list[e.Expression] = []
        for child in inputs:
            facts += yield self.of(child)
        self._known[id(plan)] = plan, (facts + own)[-_MOST_FACTS:]
        return self._known[id(plan)][1]


def _tests_on(column: e.Attribute, facts: list[e.Expression]) -> list[e.Expression]:
    """The facts about the column, and about those that equal it."""
    tests = [fact for fact in facts if len(fact.references) == 1]
    if not tests:
        return []
    linked: dict[int, list[int]] = {}
    for fact in facts:
        for member in fact.references:
            linked.setdefault(member, []).extend(fact.references)
    equal, pending = set(), [column.id]
    while pending:
        equal.add(member := pending.pop())
        pending += linked.pop(member, ())
    return [test for test in tests if test.references <= equal]


def implied_across(
    keys: Iterable[JoinKey], left_facts: list[e.Expression], right_facts: list[e.Expression]
) -> tuple[list[e.Expression], list[e.Expression]]:
    """New tests that the left and the right rows must pass to find a match: `a = b AND a < 5` implies `b < 5`."""
    for_left: list[e.Expression] = []
    for_right: list[e.Expression] = []
    for left, right, _ in keys:
        if isinstance(left, e.Attribute) and isinstance(right, e.Attribute):
            on_left, on_right = _tests_on(left, left_facts), _tests_on(right, right_facts)
            if (on_left or on_right) and equal_means_identical(left.data_type):
                for_left += _carried(on_right, left, on_left)
                for_right += _carried(on_left, right, on_right)
    return for_left, for_right


def _carried(tests: list[e.Expression], column: e.Attribute, known: list[e.Expression]) -> list[e.Expression]:
    def restated(test: e.Expression) -> e.Expression:
        return e.substitute(test, dict.fromkeys(test.references, column))

    old = set(map(restated, known))
    return [test for test in dict.fromkeys(map(restated, tests)) if test not in old]


def implied_within(disjunction: e.Expression, ids: Set[int]) -> e.Expression | None:
    """What an OR says of these columns alone: `(a = 1 AND b = 2) OR (a = 3 AND b = 4)` implies `a = 1 OR a = 3`."""
    branches = []
    for branch in disjunction.children:
        terms = [term for term in e.conjuncts(branch) if term.references <= ids and not term.can_fail]
        if not terms:
            return None
        branches.append(e.all_of(terms))
    return e.any_of(branches)
