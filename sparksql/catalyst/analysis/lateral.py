"""Lateral joins, whose right side is a subquery that may read the left side's columns."""

from __future__ import annotations

from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.joins import checked_condition
from sparksql.catalyst.analysis.scope import Resolved, Scope, expose, trimmed
from sparksql.catalyst.analysis.subqueries import resolve_inside
from sparksql.catalyst.plans import Aggregate, Filter, LogicalPlan, Project, SubqueryAlias, Values
from sparksql.catalyst.subqueries import LateralJoin, ScalarSubquery, Subquery
from sparksql.errors import Origin, PySparkException, error

_CATEGORY = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY"


class _LeftSide(Clause):
    def misplaced_aggregate(self, call: str, at: Origin | None) -> PySparkException:
        return error(f"{_CATEGORY}.CORRELATED_REFERENCE", at=at, clause=self.name)


def resolve_lateral_join(analysis: Analysis, node: LateralJoin, left: Resolved) -> Resolved:
    right = resolve_inside(_LeftSide(analysis, left.scope, "a lateral join"), node.right.plan, node.origin)
    query = node.right.replace(plan=right.plan)
    if not query.deterministic and not _is_one_row(left.plan):
        raise error(f"{_CATEGORY}.NON_DETERMINISTIC_LATERAL_SUBQUERIES", at=node.origin)
    lineage, hidden = left.scope.lineage.joined(right.scope.lineage), left.scope.hidden
    condition = None
    if node.condition is not None:
        clause = Clause(analysis, Scope((*left.scope.columns, *right.plan.output), lineage, hidden), "a join condition")
        condition = checked_condition(clause.resolve(node.condition), node.condition)
        for test in condition.find_all(Subquery):
            if not isinstance(test, ScalarSubquery):
                raise error(f"{_CATEGORY}.UNSUPPORTED_IN_EXISTS_SUBQUERY", at=test.origin, clause="A lateral join")
    plan = LateralJoin(left.plan, query, node.how, condition, origin=node.origin)
    widened = plan.with_children([expose(left.plan, plan.expressions)]) if hidden else plan
    return Resolved(trimmed(widened, plan.output), Scope(plan.output, lineage, hidden))


def _is_one_row(plan: LogicalPlan) -> bool:
    while isinstance(plan, Project | Filter | SubqueryAlias):
        plan = plan.child
    return (isinstance(plan, Values) and len(plan.rows) <= 1) or (isinstance(plan, Aggregate) and not plan.keys)
