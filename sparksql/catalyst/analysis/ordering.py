"""Operators that keep their input's columns: filters, sorts, repartitioning and limits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sparksql.catalyst import types as t
from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.having import ungrouped
from sparksql.catalyst.analysis.scope import Resolved, Scope, expose, trimmed
from sparksql.catalyst.analysis.select import is_all
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.display import expression_text
from sparksql.catalyst.expressions import Attribute, Expression, Literal, OuterReference, SortOrder
from sparksql.catalyst.plans import Aggregate, Filter, Limit, LogicalPlan, Repartition, Sort
from sparksql.catalyst.recursion import Recursion
from sparksql.catalyst.subqueries import ScalarSubquery, Subquery
from sparksql.errors import AnalysisException, Origin, PySparkException, error

_MOST_ROWS = (1 << 31) - 1
_MAY_MEAN_AN_INPUT_COLUMN = ("AMBIGUOUS_REFERENCE", "FIELD_NOT_FOUND", "INVALID_EXTRACT_BASE_FIELD_TYPE")


class AboveSelect(Clause):
    """Names are those of the select list, or else those that it left out. Over groups, aggregates are allowed."""

    def __init__(self, analysis: Analysis, source: Resolved, name: str) -> None:
        super().__init__(analysis, source.scope, name)
        self._plan = source.plan
        self._grouping = None if source.scope.grouping is None else source.scope.grouping.extended()
        self.allows_aggregates = self._grouping is not None
        self._inputs_first = False

    def column(self, node: u.UnresolvedAttribute | u.FrameColumn) -> Term | None:
        if self._grouping is not None and self.in_aggregate:
            return self.find(self._grouping.source.scope, node)
        if self._inputs_first:
            return self._left_out(node) or self.find(self.scope, node)
        return self.find(self.scope, node) or self._left_out(node)

    def _left_out(self, node: u.UnresolvedAttribute | u.FrameColumn) -> Term | None:
        if self._grouping is not None:
            return self.find(self._grouping.source.scope, node)
        below = self.scope.below
        while below is not None:
            if found := self.find(below, node):
                self.reaches_inside = True
                return found
            below = below.below
        return None

    def value(self, written: Expression) -> Expression:
        """Tries the input's columns first if the select list's make no sense, as with `SELECT 1 AS s ORDER BY s.x`."""
        may_retry = self.scope.below is not None and not written.kinds & Subquery.kind
        for inputs_first in (False, True):
            self._inputs_first = inputs_first
            strays: list[Expression] = []
            try:
                value = self.resolve(written)
            except AnalysisException as problem:
                if inputs_first or not may_retry or problem.getCondition() not in _MAY_MEAN_AN_INPUT_COLUMN:
                    raise
                continue
            if self._grouping is not None and not (isinstance(value, Attribute) and value.id in self._plan.output_ids):
                value, strays = self._grouping.lift(self.analysis, value, self._plan.output_ids)
                self.reaches_inside = True
            if not strays:
                return value
            if not may_retry:
                break
        raise ungrouped(strays[0], self.scope, written)

    def apply(self, values: Sequence[Expression], build: Callable[[LogicalPlan], LogicalPlan]) -> Resolved:
        """Builds the operator over an input that has all the columns that the values read."""
        plan, scope, grouping = self._plan, self.scope, self._grouping
        if not self.reaches_inside:
            return Resolved(build(plan), scope)
        if grouping is not None and scope.grouping is not None:
            if grouping.aggregate_count > scope.grouping.aggregate_count:
                plan = _with_aggregate(plan, grouping.plan())
            scope = Scope(scope.columns, scope.lineage, scope.hidden, scope.below, grouping)
        return Resolved(trimmed(build(expose(plan, values)), scope.columns), scope)


class _Where(AboveSelect):
    allows_outer_aggregates = True

    def misplaced_aggregate(self, call: str, at: Origin | None) -> PySparkException:
        return error("INVALID_WHERE_CONDITION", at=at, call=call)


def _with_aggregate(plan: LogicalPlan, aggregate: LogicalPlan) -> LogicalPlan:
    """Replaces the topmost aggregation."""
    above = []
    while not isinstance(plan, Aggregate):
        above.append(plan)
        plan = plan.children[0]
    for node in reversed(above):
        aggregate = node.with_children([aggregate])
    return aggregate


def resolve_filter(analysis: Analysis, node: Filter, source: Resolved) -> Resolved:
    clause = _Where(analysis, source, "WHERE")
    condition = clause.value(node.condition)
    if condition.data_type != t.BOOLEAN:
        text, found = expression_text(condition, ids=False), condition.data_type.sql
        raise error("DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", at=node.condition.origin, filter=text, type=found)
    return clause.apply([condition], lambda child: Filter(condition, child, origin=node.origin))


def resolve_sort(analysis: Analysis, node: Sort, source: Resolved) -> Resolved:
    clause, columns = AboveSelect(analysis, source, "ORDER BY"), source.scope.columns
    clause.allows_routines = False
    orders: list[SortOrder] = []
    for order in node.orders:
        key = order.child
        if isinstance(key, u.Ordinal):
            if not 1 <= key.position <= len(columns):
                raise error("ORDER_BY_POS_OUT_OF_RANGE", at=key.origin, position=key.position, count=len(columns))
            values: Sequence[Expression] = [columns[key.position - 1]]
        elif len(node.orders) == 1 and is_all(key) and clause.column(key) is None:
            values = columns
        else:
            values = [clause.value(key)]
        for value in values:
            _check_sort_key(value, key.origin)
            orders.append(SortOrder(value, order.ascending, order.nulls_first, origin=order.origin))
    return clause.apply(orders, lambda child: node.replace(orders=tuple(orders), child=child) if orders else child)


def _check_sort_key(value: Expression, at: Origin | None) -> None:
    if not t.is_orderable(value.data_type):
        raise error("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", at=at, function="ORDER BY", type=value.data_type.sql)
    category = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY"
    if value.find_all(OuterReference):
        raise error(f"{category}.CORRELATED_REFERENCE", at=at, clause="ORDER BY")
    for subquery in value.find_all(Subquery):
        if not isinstance(subquery, ScalarSubquery):
            raise error(f"{category}.UNSUPPORTED_IN_EXISTS_SUBQUERY", at=subquery.origin, clause="ORDER BY")
        if subquery.references:
            raise error(f"{category}.UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY", at=subquery.origin, clause="ORDER BY")


def resolve_repartition(analysis: Analysis, node: Repartition, source: Resolved) -> Resolved:
    clause = AboveSelect(analysis, source, "repartition")
    keys = tuple(
        [
            key.replace(child=clause.value(key.child)) if isinstance(key, SortOrder) else clause.value(key)
            for key in node.keys
        ]
    )
    for key in keys:
        if isinstance(key, SortOrder):
            _check_sort_key(key.child, key.origin)
        if isinstance(key, SortOrder) != isinstance(keys[0], SortOrder):
            raise clause.unsupported("a sort direction on only some keys", key.origin)
    return clause.apply(keys, lambda child: node.replace(keys=keys, child=child))


def resolve_limit(analysis: Analysis, node: u.UnresolvedLimit, source: Resolved) -> Resolved:
    if node.count is None and node.offset is None and not source.plan.contains(Recursion):
        return source  # LIMIT ALL only lifts a recursion's limit on rows
    count = None if node.count is None else _row_count(Clause(analysis, source.scope, "LIMIT"), node.count)
    offset = 0 if node.offset is None else _row_count(Clause(analysis, source.scope, "OFFSET"), node.offset)
    if (count or 0) + offset > _MOST_ROWS:
        raise error("SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT", at=node.origin, limit=count, offset=offset)
    return Resolved(Limit(count, source.plan, offset, origin=node.origin), source.scope)


def _row_count(clause: Clause, written: Expression) -> int:
    clause.allows_routines, clause.allows_windows = False, True  # a window is refused as no constant
    value = clause.resolve(written)
    if not value.foldable:
        fault = "IS_UNFOLDABLE"
    elif value.data_type != t.INT:
        fault = "DATA_TYPE"
    else:
        count = (value if isinstance(value, Literal) else clause.analysis.functions.evaluate(value)).value
        if count is not None and count >= 0:
            return count
        fault = "IS_NULL" if count is None else "IS_NEGATIVE"
    details: dict[str, Any] = {
        "clause": clause.name,
        "value": expression_text(value, ids=False),
        "type": value.data_type.sql,
    }
    raise error(f"INVALID_LIMIT_LIKE_EXPRESSION.{fault}", at=written.origin, **details)
