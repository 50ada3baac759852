"""QUALIFY, which filters on window functions."""

from __future__ import annotations

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.ordering import AboveSelect
from sparksql.catalyst.analysis.scope import Resolved, trimmed
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.analysis.windows import WindowExtraction, windows_in
from sparksql.catalyst.plans import Filter
from sparksql.catalyst.types import BOOLEAN
from sparksql.catalyst.windows import Qualify, UnresolvedWindow
from sparksql.errors import Origin, PySparkException, error


class _Condition(AboveSelect):
    """An input column or a key of the groups wins over an alias, unless the select list has a window function."""

    allows_windows = True
    inputs_win = False

    def column(self, node: u.UnresolvedAttribute | u.FrameColumn) -> Term | None:
        found, grouping = self._left_out(node) if self.inputs_win else None, self.scope.grouping
        if found is not None and (grouping is None or found.expression.references <= grouping.key_references):
            return found
        return super().column(node)

    def misplaced_aggregate(self, call: str, at: Origin | None) -> PySparkException:
        return error("QUALIFY_AGGREGATE_NOT_ALLOWED", at=at, call=call)


def resolve_qualify(analysis: Analysis, node: Qualify, source: Resolved) -> Resolved:
    selects_window = any(item.find_all(UnresolvedWindow) for item in node.child.expressions)
    clause = _Condition(analysis, source, "QUALIFY")
    clause.allows_aggregates, clause.inputs_win = False, not selects_window
    condition = clause.value(node.condition)
    if not selects_window and not windows_in(condition):
        raise error("QUALIFY_REQUIRES_WINDOW_FUNCTION", at=node.origin)
    condition = analysis.functions.cast(condition, BOOLEAN, analysis.at(node.origin), False)
    extraction = WindowExtraction()
    plain = extraction.extract(condition)
    plan, scope = clause.apply([condition], lambda child: Filter(plain, extraction.plan(child), origin=node.origin))
    return Resolved(trimmed(plan, scope.columns), scope)
