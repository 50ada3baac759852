"""Turns an analyzed plan into one that the executor can run, and run cheaply."""

from __future__ import annotations

from sparksql.catalyst.function import Functions
from sparksql.catalyst.optimizer.batches import BATCHES
from sparksql.catalyst.optimizer.estimator import Estimator
from sparksql.catalyst.optimizer.runner import run_batches
from sparksql.catalyst.plans import LogicalPlan
from sparksql.settings import Settings

__all__ = ["Estimator", "optimize"]


def optimize(plan: LogicalPlan, settings: Settings, functions: Functions, estimator: Estimator) -> LogicalPlan:
    """The result has the same output ids and types, and no subquery, table alias or DISTINCT aggregate."""
    return run_batches(BATCHES, plan, settings, functions, estimator)
