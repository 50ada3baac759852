"""Samples and observations. A sample filters on random numbers: one seed draws the same for a row in the same place."""

from __future__ import annotations

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import Resolved, sealed
from sparksql.catalyst.expressions import Comparison, Literal, alias, all_of
from sparksql.catalyst.plans import Filter, Observed, Project


def resolve_sample(analysis: Analysis, node: u.Sample, source: Resolved) -> Resolved:
    plan, lineage = source.plan, source.scope.lineage
    draw = analysis.call("rand", *([] if node.seed is None else [Literal(node.seed, t.LONG)]))
    number = alias(draw, "draw")
    low, high = Literal(node.low, t.DOUBLE), Literal(node.high, t.DOUBLE)
    is_chosen = all_of([Comparison(">=", number.attribute, low), Comparison("<", number.attribute, high)])
    return sealed(Project(plan.output, Filter(is_chosen, Project((*plan.output, number), plan))), lineage)


def resolve_observed(analysis: Analysis, node: Observed, source: Resolved) -> Resolved:
    return sealed(node.with_children([source.plan]), source.scope.lineage)
