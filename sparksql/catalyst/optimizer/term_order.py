"""Orders the terms of a filter by how many rows they drop."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.optimizer.rules import Context, rule
from sparksql.catalyst.optimizer.selectivity import restrict
from sparksql.catalyst.python import PythonCall

_FEWEST_ROWS = 20_000  # below this, the estimates take longer than any order would


@rule(p.Filter)
def order_filter_terms(plan: p.Filter, context: Context) -> p.LogicalPlan:
    """First come those that drop most rows for each column that they read. Tests of the same columns stay together.

    Terms that can fail come last, in their own order, so all that guarded them still do.
    """
    condition = plan.condition
    if not isinstance(condition, e.And) or not condition.deterministic or condition.kinds & PythonCall.kind:
        return plan
    terms = e.conjuncts(condition)
    groups: dict[frozenset[int], list[e.Expression]] = {}
    for term in terms:
        if not term.can_fail:
            groups.setdefault(term.references, []).append(term)
    if len(groups) < 2 or (below := context.estimator.estimate(plan.child)).rows < _FEWEST_ROWS:
        return plan
    best_first = sorted(groups, key=lambda read: (restrict(below, groups[read]).rows - below.rows) / (len(read) or 1))
    ordered = [term for read in best_first for term in groups[read]] + [term for term in terms if term.can_fail]
    return plan if ordered == terms else p.Filter(e.And(tuple(ordered)), plan.child)
