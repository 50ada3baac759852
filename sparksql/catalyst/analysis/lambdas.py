"""Resolves a lambda's body when its function asks for that, with the parameters hiding columns of the same names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparksql.catalyst.analysis.scope import quoted
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.expressions import Expression, Unfoldable
from sparksql.catalyst.lambdas import (
    Lambda,
    LambdaVariable,
    OpenLambda,
    Slot,
    UnresolvedLambda,
    free_variables,
    lambda_of,
    new_variables,
)
from sparksql.catalyst.subqueries import Subquery
from sparksql.catalyst.unresolved import UnresolvedAttribute
from sparksql.errors import error

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.clause import Clause

MOST_NESTED_LAMBDAS = 32  # resolving and evaluating them recurses
_VARIABLE_TITLE = "namedlambdavariable()"


class _Closer:
    def __init__(self, clause: Clause, node: UnresolvedLambda) -> None:
        self._clause, self._node, self._in_aggregate = clause, node, clause.in_aggregate
        self.term: Term | None = None

    def __call__(self, slots: Sequence[Slot]) -> Lambda:
        clause, node = self._clause, self._node
        if len(clause.lambda_scopes) == MOST_NESTED_LAMBDAS:
            raise error("QUERY_TOO_COMPLEX", at=node.origin, limit=f"nests more than {MOST_NESTED_LAMBDAS} lambdas")
        variables = new_variables(node.names, slots)
        scope = {clause.analysis.key(variable.name): variable for variable in variables}
        if len(scope) < len(variables):
            raise error("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", at=node.origin, names=", ".join(node.names))
        if node.body.kinds & Subquery.kind:
            raise error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION", at=node.origin)
        clause.lambda_scopes.append(scope)
        try:
            body = clause.term(node.body, clause.titled, self._in_aggregate)
        finally:
            clause.lambda_scopes.pop()
        _check_body(body.expression, variables, node)
        closed = lambda_of(variables, body.expression)
        self.term = Term(closed, f"lambdafunction({body.title}{f', {_VARIABLE_TITLE}' * len(variables)})")
        return closed


def _check_body(body: Expression, variables: Sequence[LambdaVariable], node: UnresolvedLambda) -> None:
    """Aggregates, windows and subqueries are computed outside the lambda, where its variables have no values."""
    for part in body.find_all(Unfoldable):
        if isinstance(part, Subquery):  # from the body of a SQL function
            raise error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION", at=part.origin)
        if part.children and (read := part.fold(free_variables).intersection(variables)):
            name = quoted([min(variable.name for variable in read)])
            raise error("LAMBDA_VARIABLE_OUT_OF_SCOPE", at=node.origin, name=name)


def open_lambda(clause: Clause, node: UnresolvedLambda) -> Term:
    return Term(OpenLambda(len(node.names), _Closer(clause, node), origin=node.origin), "")


def closed_argument(arg: Term) -> Term:
    """An argument of a call that has been resolved."""
    if not isinstance(arg.expression, OpenLambda):
        return arg
    closer = arg.expression.close
    if not isinstance(closer, _Closer) or closer.term is None:
        raise arg.expression.misplaced()
    return closer.term


def find_variable(clause: Clause, node: UnresolvedAttribute) -> Term | None:
    name = node.parts[0]
    for scope in reversed(clause.lambda_scopes):
        if variable := scope.get(clause.analysis.key(name)):
            return clause.fields(Term(variable, _VARIABLE_TITLE, name), node.parts[1:], node.origin)
    return None
