"""Turns an analyzed plan into one that the executor can run, and run cheaply."""

from __future__ import annotations

from sparksql.catalyst.collations.lowering import has_collations, without_collations
from sparksql.catalyst.function import CallSite, Functions
from sparksql.catalyst.optimizer.batches import BATCHES
from sparksql.catalyst.optimizer.constants import check_constant_casts
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.optimizer.runner import run_batches
from sparksql.catalyst.plans import LogicalPlan
from sparksql.collector import collector_paused
from sparksql.settings import Settings

__all__ = ["Estimator", "optimize"]


def optimize(plan: LogicalPlan, settings: Settings, functions: Functions, estimator: Estimator) -> LogicalPlan:
    """The result has the same output ids and types, but no collation, subquery, alias or DISTINCT aggregate."""
    if has_collations(plan):
        plan = without_collations(plan, functions, CallSite(settings))
    with collector_paused():
        plan = run_batches(BATCHES, plan, settings, functions, estimator)
    check_constant_casts(plan, functions)
    return plan
