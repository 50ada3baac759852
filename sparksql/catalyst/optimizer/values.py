"""Rules for constants, NULLs and conditional expressions."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst.optimizer.building import null_like
from sparksql.catalyst.optimizer.properties import is_strict
from sparksql.catalyst.optimizer.rules import Context, Order, rule
from sparksql.catalyst.tree import Done
from sparksql.errors import PySparkException

_COMPUTED = (e.Call, e.Cast, e.Comparison, e.And, e.Or, e.Not, e.IsNull, e.In, e.CaseWhen, e.Coalesce)


def is_null(expression: e.Expression) -> bool:
    return isinstance(expression, e.Literal) and expression.value is None


@rule(*_COMPUTED, order=Order.TOP_DOWN | Order.BOTTOM_UP)
def fold_constants(node: e.Expression, context: Context) -> e.Expression | Done:
    """A constant that raises is left for run time, when no row may reach it."""
    if node.references or not node.foldable:
        return node
    try:
        return context.functions.evaluate(node)
    except PySparkException:
        return Done(node)


@rule(e.Call, e.Comparison, e.IsNull, e.In)
def propagate_nulls(node: e.Expression, context: Context) -> e.Expression:
    if isinstance(node, e.IsNull):
        return node if node.child.nullable or node.child.can_fail else e.FALSE
    if isinstance(node, e.In):
        return null_like(node) if node.candidates and is_null(node.value) else node
    if not any(map(is_null, node.children)):
        return node
    if isinstance(node, e.Comparison) and node.operator == "<=>":
        return e.IsNull(node.right if is_null(node.left) else node.left)
    return null_like(node) if is_strict(node) else node


@rule(e.CaseWhen, e.Coalesce)
def simplify_conditionals(node: e.CaseWhen | e.Coalesce, context: Context) -> e.Expression:
    """Drops the branches that no row can take."""
    simpler = _reachable_branches(node) if isinstance(node, e.CaseWhen) else _reachable_terms(node)
    return simpler if simpler.data_type == node.data_type else node


def _reachable_branches(node: e.CaseWhen) -> e.Expression:
    conditions, results, otherwise = [], [], node.otherwise
    for condition, result in zip(node.conditions, node.results):
        if not isinstance(condition, e.Literal):
            conditions.append(condition)
            results.append(result)
        elif condition.value:
            otherwise = result
            break
    while results and results[-1] == otherwise and not conditions[-1].can_fail:
        del conditions[-1], results[-1]
    if len(conditions) == len(node.conditions):
        return node
    return e.CaseWhen(tuple(conditions), tuple(results), otherwise) if conditions else otherwise


def _reachable_terms(node: e.Coalesce) -> e.Expression:
    terms = []
    for term in node.terms:
        if not is_null(term):
            terms.append(term)
        if not term.nullable:
            break
    if len(terms) < 2:
        return terms[0] if terms else null_like(node)
    return node if len(terms) == len(node.terms) else e.Coalesce(tuple(terms))
