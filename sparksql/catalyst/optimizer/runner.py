"""Applies batches of rules."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import Functions
from sparksql.catalyst.optimizer.checks import Checker
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.optimizer.rules import Batch, Context, Order, Rule
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.tree import Done, Node, kinds_of
from sparksql.settings import Settings, language

_MOST_ROUNDS = 100


class _Schedule:
    """The rules of one batch that are not excluded, by the class of node that they take."""

    def __init__(self, batch: Batch, excluded: frozenset[str]) -> None:
        self.name = batch.name
        self.whole: list[tuple[Rule, int]] = []
        self.down: dict[type[Node], list[Rule]] = {}
        self.up: dict[type[Node], list[Rule]] = {}
        for rule in batch.rules:
            if not rule.required and not excluded.isdisjoint((rule.name, "*")):
                continue
            if rule.order is Order.WHOLE_PLAN:
                self.whole.append((rule, kinds_of(rule.classes)))
            for order, table in ((Order.TOP_DOWN, self.down), (Order.BOTTOM_UP, self.up)):
                for cls in rule.classes if order in rule.order else ():
                    table.setdefault(cls, []).append(rule)
        self.kinds = kinds_of((*self.down, *self.up))
        self.expression_kinds = kinds_of(cls for cls in (*self.down, *self.up) if issubclass(cls, Expression))


@functools.lru_cache(maxsize=32)
def _schedules(batches: tuple[Batch, ...], excluded: frozenset[str]) -> list[_Schedule]:
    return [_Schedule(batch, excluded) for batch in batches]


class _Walk:
    """One batch at work on one plan."""

    def __init__(self, schedule: _Schedule, context: Context, checker: Checker | None) -> None:
        self._schedule, self._context, self._checker = schedule, context, checker
        self._needs_in_expressions = schedule.expression_kinds | Subquery.kind

    def run(self, plan: LogicalPlan) -> LogicalPlan:
        plan = self._plan(plan)
        for rule, kinds in self._schedule.whole:
            if plan.kinds & kinds:
                before, plan = plan, rule.apply(plan, self._context)
                if self._checker:
                    self._checker.check(before, plan, rule.name, self._schedule.name)
        return plan

    def expression(self, root: Expression) -> Expression:
        if not root.kinds & self._needs_in_expressions:
            return root
        return root.rewrite(self._down, self._expression_up, self._needs_in_expressions)

    def _plan(self, plan: LogicalPlan) -> LogicalPlan:
        return plan.rewrite(self._down, self._plan_up, self._schedule.kinds)

    def _down(self, node: Node) -> Any:
        rules = self._schedule.down
        return self._settle(node, rules) if node.__class__ in rules else node

    def _plan_up(self, node: LogicalPlan) -> LogicalPlan:
        if self._schedule.expression_kinds or node.kinds & Subquery.kind:
            needs = self._needs_in_expressions  # tested here too, since most of a wide plan's columns have none
            node = node.with_foreign([self.expression(root) if root.kinds & needs else root for root in node.foreign])
        rules = self._schedule.up
        return self._settle(node, rules) if node.__class__ in rules else node

    def _expression_up(self, node: Expression) -> Any:
        rules = self._schedule.up
        if node.__class__ in rules:
            settled = self._settle(node, rules)
            return settled.node if settled.__class__ is Done else settled
        return node.with_foreign([self._plan(node.plan)]) if isinstance(node, Subquery) else node

    def _settle(self, node: Any, rules: dict[type[Node], list[Rule]]) -> Any:
        for _ in range(_MOST_ROUNDS):
            for rule in rules.get(node.__class__, ()):
                result = rule.apply(node, self._context)
                if result is not node:
                    break
            else:
                return node
            if result.__class__ is Done:
                return result
            if self._checker:
                self._checker.check(node, result, rule.name, self._schedule.name)
            node = result
        if self._checker:
            raise self._checker.blame(rule.name, self._schedule.name, "it never settles")
        return node


def run_batches(
    batches: Sequence[Batch], plan: LogicalPlan, settings: Settings, functions: Functions, estimator: Estimator
) -> LogicalPlan:
    excluded = frozenset([name.strip() for name in settings[language.EXCLUDED_RULES].split(",")])
    context = Context(settings, functions, estimator, excluded)
    checker = Checker(plan) if settings[language.CHECK_PLANS] else None
    for schedule in _schedules(tuple(batches), excluded):
        walk = _Walk(schedule, context, checker)
        if schedule.expression_kinds:
            context.simplify = walk.expression
        plan = walk.run(plan)
    vars(context).pop("simplify")  # a cycle, which would leave every estimate and plan to the garbage collector
    return plan
