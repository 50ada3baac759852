"""Constants that cannot be computed."""

from __future__ import annotations

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.function import Functions
from sparksql.catalyst.relation import hidden_fields

_EAGER = (e.Alias, e.Call, e.Cast, e.Comparison, e.Not, e.IsNull)  # they compute all their operands


def check_constant_casts(plan: p.LogicalPlan, functions: Functions) -> None:
    """As in Spark, a bad cast of a literal that every row of a file would meet raises even if the file has no rows."""
    for node in plan.walk(e.Cast.kind):
        if isinstance(node, p.Project | p.Filter) and _reads_files(node.child):
            pending = list(node.expressions)
            while pending:
                expression = pending.pop()
                if isinstance(expression, e.Cast) and isinstance(expression.child, e.Literal):
                    functions.evaluate(expression)
                elif isinstance(expression, _EAGER) and expression.kinds & e.Cast.kind:
                    pending += expression.children


def _reads_files(plan: p.LogicalPlan) -> bool:
    plan = plan.child if isinstance(plan, p.Filter) else plan
    return isinstance(plan, p.Scan) and bool(hidden_fields(plan.relation))
