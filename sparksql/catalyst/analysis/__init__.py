"""Resolves names and types in one pass from the leaves up.

Each resolver takes an unresolved node and its resolved inputs, and gives a plan with the `Scope` of names above it.
"""

from sparksql.catalyst.analysis.analyzer import analyze, analyze_routine
from sparksql.catalyst.analysis.context import AnalysisContext, Tables

__all__ = ["AnalysisContext", "Tables", "analyze", "analyze_routine"]
