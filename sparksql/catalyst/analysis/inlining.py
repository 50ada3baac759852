"""Calls of functions written in SQL. Each becomes a copy of the body, with the arguments in the parameters' places."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import quoted
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.expressions import Attribute, Expression, OuterReference, Unfoldable, alias, unalias
from sparksql.catalyst.lambdas import Lambda, LambdaVariable, free_variables
from sparksql.catalyst.plans import LogicalPlan, Project, Values
from sparksql.catalyst.routines import Routine
from sparksql.catalyst.subqueries import ScalarSubquery, Subquery, seen_from_inside
from sparksql.catalyst.tree import kinds_of
from sparksql.errors import Origin, PySparkException, error, unsupported

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.clause import Clause

_READS_COLUMNS = kinds_of((Attribute, OuterReference))
_OF_A_ROW = (Attribute, OuterReference, Subquery, LambdaVariable)


def inlined_call(clause: Clause, routine: Routine, node: u.UnresolvedFunction, args: Sequence[Term]) -> Term:
    analysis, name = clause.analysis, ".".join(routine.name)
    if not isinstance(routine.body, Expression):
        raise error("NOT_A_SCALAR_FUNCTION", at=node.origin, name=quoted(routine.name))
    if node.distinct or node.filter is not None:
        syntax = "DISTINCT" if node.distinct else "FILTER"
        raise error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", at=node.origin, name=name, syntax=syntax)
    if not clause.allows_routines:
        raise error("UNSUPPORTED_SQL_UDF_USAGE", at=node.origin, name=quoted(routine.name), clause=clause.name)
    values = _bound(analysis, routine, [arg.expression for arg in args], node.origin)
    copy, ids = analysis.copy(Project((alias(routine.body, name),), Values(routine.parameters, ())))
    filling = _Filling({ids[parameter]: value for parameter, value in values.items()}, name, node.origin)
    result = filling.expression(unalias(copy.expressions[0]))
    if not clause.allows_correlated_routines and any(query.references for query in result.find_all(ScalarSubquery)):
        condition = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY"
        raise error(condition, at=node.origin, clause=clause.name)
    return Term(result, f"{name}({', '.join(arg.title for arg in args)})")


def inlined_table(analysis: Analysis, routine: Routine, args: Sequence[Expression], at: Origin | None) -> LogicalPlan:
    assert isinstance(routine.body, LogicalPlan)
    return _Filling(_bound(analysis, routine, args, at), ".".join(routine.name), at).plan(
        analysis.copy(routine.body)[0]
    )


def _bound(
    analysis: Analysis, routine: Routine, args: Sequence[Expression], at: Origin | None
) -> dict[int, Expression]:
    """The value of each parameter, by its id."""
    values = [*args, *[default for default in routine.defaults[len(args) :] if default is not None]]
    if len(values) != len(routine.parameters):
        name, expected = ".".join(routine.name), len(routine.parameters)
        raise error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", at=at, function=name, expected=expected, actual=len(args))
    return {
        parameter.id: analysis.functions.cast(value, parameter.data_type, analysis.at(at))
        for parameter, value in zip(routine.parameters, values)
    }


class _Filling:
    """Puts values in the place of parameters, unless that would change what they mean."""

    def __init__(self, values: Mapping[int, Expression], function: str, at: Origin | None) -> None:
        self._values, self._function, self._at = values, function, at
        self._random = {id(value) for value in values.values() if not value.deterministic}
        self._used: set[int] = set()

    def plan(self, plan: LogicalPlan) -> LogicalPlan:
        return plan.rewrite(up=lambda node: node.map_expressions(self.expression), needs=OuterReference.kind)

    def expression(self, root: Expression) -> Expression:
        return root.rewrite(up=self._node, needs=_READS_COLUMNS)

    def _node(self, node: Expression) -> Expression:
        if isinstance(node, Subquery):
            return node.replace(plan=self.plan(node.plan))
        if isinstance(node, Lambda) and any(id(part) in self._random for part in node.walk()):
            raise self._drawn_twice()
        if not isinstance(node, Attribute | OuterReference) or node.id not in self._values:
            return node
        value, is_in_query = self._values[node.id], isinstance(node, OuterReference)
        if id(value) in self._random and (is_in_query or node.id in self._used):
            raise self._drawn_twice()
        self._used.add(node.id)
        if not is_in_query:
            return value
        if value.fold(free_variables) or not all(isinstance(part, _OF_A_ROW) for part in value.find_all(Unfoldable)):
            argument = "an aggregate, a window or a lambda's variable"
            raise unsupported(f"{argument} as an argument that `{self._function}` reads in a query", self._at)
        return seen_from_inside(value)

    def _drawn_twice(self) -> PySparkException:
        return unsupported(f"a random argument that `{self._function}` reads more than once", self._at)
