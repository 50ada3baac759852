"""Finds the rule that broke a plan."""

from __future__ import annotations

from sparksql.catalyst.display import plan_line
from sparksql.catalyst.expressions import Attribute, Expression
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.plans import Expand, Join, LogicalPlan, Range, Scan, Union, Values
from sparksql.catalyst.python import MapPython
from sparksql.catalyst.recursion import LatestLevel, Recursion
from sparksql.catalyst.subqueries import LateralJoin
from sparksql.catalyst.tree import Node
from sparksql.catalyst.types import DataType
from sparksql.errors import PySparkException, error


class Checker:
    """Checks each plan node once."""

    def __init__(self, plan: LogicalPlan) -> None:
        self._sound: dict[int, LogicalPlan] = {}
        if problem := self._plan_problem(plan):
            raise error("PLAN_VALIDATION_FAILED_RULE_EXECUTOR", problem=problem)

    def check(self, before: Node, after: Node, rule: str, batch: str) -> None:
        problem = None
        if isinstance(before, Expression) and isinstance(after, Expression):
            if before.data_type != after.data_type:
                problem = f"it changed a type from {before.data_type.sql} to {after.data_type.sql}"
            elif not after.references <= before.references:
                problem = "it made an expression read another column"
        elif isinstance(before, LogicalPlan) and isinstance(after, LogicalPlan):
            problem = "it changed the schema" if _schema(before) != _schema(after) else self._plan_problem(after)
        if problem:
            raise self.blame(rule, batch, problem)

    @staticmethod
    def blame(rule: str, batch: str, problem: str) -> PySparkException:
        return error("PLAN_VALIDATION_FAILED_RULE_IN_BATCH", rule=rule, batch=batch, problem=problem)

    def _plan_problem(self, plan: LogicalPlan) -> str | None:
        pending = [plan]
        while pending:
            node = pending.pop()
            if id(node) not in self._sound:
                if problem := _node_problem(node):
                    return f"{problem} in {plan_line(node)}"
                self._sound[id(node)] = node
                pending += node.children
        return None


def _schema(plan: LogicalPlan) -> list[tuple[int, DataType]]:
    return [(column.id, column.data_type) for column in plan.output]


def _node_problem(node: LogicalPlan) -> str | None:
    inputs = {column.id: column for child in node.children for column in child.output}
    read = node.expressions
    match node:
        case Scan():
            inputs, read = {column.id: column for column in node.columns}, node.filters
        case Values() | Range() | Recursion() | LatestLevel():
            read = ()
        case MapPython():
            read = node.args
        case Generate():
            read = (node.source,)
        case LateralJoin():
            inputs |= {column.id: column for column in node.right.plan.output}
        case Union():
            read, types = (), [column.data_type for column in node.columns]
            if any([column.data_type for column in child.output] != types for child in node.inputs):
                return "an input has other types"
        case Expand():
            read = tuple([expression for projection in node.projections for expression in projection])
        case Join():
            read = (node.condition,) if node.condition else ()
            if not node.left.output_ids.isdisjoint(node.right.output_ids):
                return "both sides define one column"
    for column in (column for expression in read for column in expression.find_all(Attribute)):
        source = inputs.get(column.id)
        if source is None:
            return f"the column {column.name}#{column.id} dangles"
        if source.data_type != column.data_type:
            return f"the column {column.name}#{column.id} is read as another type"
        if source.nullable and not column.nullable:
            return f"the column {column.name}#{column.id} is taken to hold no NULL"
    return None
