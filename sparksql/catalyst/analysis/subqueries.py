"""Subqueries in expressions. As in Spark, one may read the columns of the query directly around it, and no other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.scope import Resolved
from sparksql.catalyst.analysis.sets import cast_columns
from sparksql.catalyst.analysis.stars import expand_star
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.coercion import cast_to, wider_type
from sparksql.catalyst.collations.precedence import is_tagged, meeting, require_comparable
from sparksql.catalyst.expressions import Attribute, Expression, OuterReference
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.subqueries import InSubquery, ScalarSubquery, Subquery, seen_from_inside
from sparksql.catalyst.types import is_orderable
from sparksql.errors import Origin, PySparkException, error

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.clause import Clause

# The only recursion in the analyzer is from a query into its subqueries.
MOST_NESTED_SUBQUERIES = 50


class Enclosing:
    """The clause around a subquery, as the subquery sees it."""

    def __init__(self, clause: Clause) -> None:
        self._clause = clause

    def star(self, star: u.Star) -> list[Term]:
        """`table.*` for a table of the enclosing query."""
        terms = expand_star(self._clause, star, reaches_outside=False)
        return [term._replace(expression=seen_from_inside(term.expression)) for term in terms]

    def column(self, node: u.UnresolvedAttribute | u.FrameColumn, in_aggregate: int) -> Term | None:
        found = self._clause.column_for_subquery(node, in_aggregate)
        if found is None:
            return None
        qualifier = found.expression.qualifier if isinstance(found.expression, Attribute) else ()
        title = f"outer({'.'.join((*qualifier, found.title))})"
        return found._replace(expression=seen_from_inside(found.expression), title=title)

    def aggregate(self, call: Expression, text: str, at: Origin | None) -> Expression:
        """Has the enclosing query compute an aggregate of its own columns."""

        def seen_from_outside(node: Expression) -> Expression:
            return Attribute(node.name, node.data_type, True, node.id) if isinstance(node, OuterReference) else node

        lent = self._clause.lend_aggregate(call.rewrite(up=seen_from_outside, needs=OuterReference.kind))
        if lent is None:
            raise self._clause.misplaced_aggregate(text, at)
        return seen_from_inside(lent)


def resolve_inside(clause: Clause, query: LogicalPlan, at: Origin | None) -> Resolved:
    """Resolves a query that may read the clause's columns."""
    analysis = clause.analysis
    if len(analysis.enclosing) >= MOST_NESTED_SUBQUERIES:
        raise _too_deep(at)
    analysis.enclosing.append(Enclosing(clause))
    result = analysis.resolve(analysis, query)
    analysis.enclosing.pop()
    if _nesting(result.plan) >= MOST_NESTED_SUBQUERIES:  # views and WITH queries bring subqueries of their own
        raise _too_deep(at)
    return result


def resolve_subquery(clause: Clause, node: Subquery, operands: Sequence[Term]) -> Term:
    analysis, plan = clause.analysis, resolve_inside(clause, node.plan, node.origin).plan
    read = _outer_names(plan) if clause.titled else ""
    if isinstance(node, InSubquery):
        row = ", ".join(f"'{operand.heading}', {operand.title}" for operand in operands)
        title = operands[0].title if len(operands) == 1 else f"named_struct({row})"
        values = [operand.expression for operand in operands]
        return Term(_membership(analysis, values, plan, node.origin), f"({title} IN (listquery({read})))")
    if isinstance(node, ScalarSubquery) and len(plan.output) != 1:
        condition = "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN"
        raise error(condition, at=node.origin, count=len(plan.output))
    return Term(node.replace(plan=plan), f"{type(node).__name__.lower()}({read})")


def _nesting(plan: LogicalPlan) -> int:
    roots = [root for node in plan.walk(Subquery.kind) for root in node.expressions]
    return max([1 + _nesting(inner.plan) for root in roots for inner in root.find_all(Subquery)], default=0)


def _too_deep(at: Origin | None) -> PySparkException:
    return error("QUERY_TOO_COMPLEX", at=at, limit=f"nests more than {MOST_NESTED_SUBQUERIES} subqueries")


def _outer_names(plan: LogicalPlan) -> str:
    """One name for each time that the query mentions an outer column, from the top of the plan down."""
    roots = [root for node in plan.walk(OuterReference.kind) for root in node.expressions]
    return ", ".join({id(column): column.name for root in roots for column in root.find_all(OuterReference)}.values())


def _membership(analysis: Analysis, values: Sequence[Expression], plan: LogicalPlan, at: Origin | None) -> Expression:
    if len(values) != len(plan.output):
        raise error("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", at=at, left=len(values), right=len(plan.output))
    site, data_types = analysis.at(at), []
    for pair in zip(values, plan.output):
        value, column = meeting("IN", pair, at) if any(map(is_tagged, pair)) else pair
        require_comparable("IN", value.data_type, at)
        common = wider_type(value.data_type, column.data_type, site.ansi)
        if common is None:
            condition = "DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH"
            raise error(condition, at=at, left=value.data_type.sql, right=column.data_type.sql)
        if not is_orderable(common):
            raise error("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", at=at, function="IN", type=common.sql)
        data_types.append(common)
    operands = tuple(cast_to(value, data_type, site) for value, data_type in zip(values, data_types))
    return InSubquery(cast_columns(plan, [[data_type] for data_type in data_types], site), operands, origin=at)


def with_distinct_subqueries(analysis: Analysis, expression: Expression) -> Expression:
    """A function may use an argument twice, as BETWEEN does, but no id may be defined twice."""
    seen: set[int] = set()

    def distinct(node: Expression) -> Expression:
        if not isinstance(node, Subquery):
            return node
        if id(node.plan) in seen:
            return node.replace(plan=analysis.copy(node.plan)[0])
        seen.add(id(node.plan))
        return node

    return expression.rewrite(up=distinct, needs=Subquery.kind)
