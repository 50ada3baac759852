"""Three-valued IN as joins.

`a IN (query)` is true if a row equals `a`, and otherwise NULL if a row may equal it, differing only where either is
NULL. "May equal" has no hash key, so the rows with NULLs are looked for apart, in copies of the query.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.optimizer import properties
from sparksql.catalyst.optimizer.building import joined, null_like
from sparksql.catalyst.optimizer.decorrelation import Lifted
from sparksql.catalyst.optimizer.rules import Context
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.types import BOOLEAN, LONG
from sparksql.errors import unsupported


class Membership:
    """Whether `operands` are among the `columns` of a query."""

    def __init__(
        self, operands: Sequence[e.Expression], columns: Sequence[e.Attribute], query: Lifted, context: Context
    ) -> None:
        self._operands, self._columns, self._query, self._context = operands, columns, query, context
        self._equal = Lifted(query.plan, [*query.terms, *[e.Comparison("=", *pair) for pair in zip(operands, columns)]])
        self._may_equal = Lifted(query.plan, [*query.terms, *map(_may_equal, operands, columns)])
        self._is_two_valued = not any(part.nullable for part in (*operands, *columns))
        self._has_key = any(properties.as_join_key(term, query.plan.output_ids) for term in self._may_equal.terms)
        self._is_deterministic = properties.is_deterministic(query.plan) and properties.all_deterministic(
            self._equal.terms
        )

    def non_members(self, outer: p.LogicalPlan) -> p.LogicalPlan:
        """The outer rows for which NOT IN is true."""
        is_limited = bool(self._query.plan.kinds & p.Limit.kind)
        if self._is_two_valued or self._has_key or is_limited or not self._is_deterministic:
            return joined(outer, self._may_equal.plan, JoinType.ANTI, self._may_equal.terms)
        outer = joined(outer, self._equal.plan, JoinType.ANTI, self._equal.terms)
        if self._is_countable():
            counts, is_unknown = self._counts()
            return joined(outer, counts, JoinType.INNER, [self._context.simplify(e.Not(is_unknown))])
        for plan, terms in self._doubts():
            outer = joined(outer, plan, JoinType.ANTI, terms)
        return outer

    def value(self, outer: p.LogicalPlan) -> tuple[p.LogicalPlan, e.Expression]:
        """The outer rows with more columns, and the value of IN from these."""
        outer, is_member = _marked(outer, self._equal)
        if self._is_two_valued:
            return outer, is_member
        if not self._is_deterministic:
            raise unsupported("an IN subquery with random values and NULLs, other than as a filter")
        if self._is_countable():
            counts, is_unknown = self._counts()
            outer = joined(outer, counts, JoinType.INNER)
        else:
            marks = []
            for doubt in self._doubts():
                outer, mark = _marked(outer, doubt)
                marks.append(mark)
            is_unknown = e.any_of(marks)
        return outer, e.CaseWhen((is_member, is_unknown), (e.TRUE, null_like(e.TRUE)), e.FALSE)

    def _is_countable(self) -> bool:
        return len(self._operands) == 1 and not self._query.terms

    def _counts(self) -> tuple[p.LogicalPlan, e.Expression]:
        """One row of counts, and from it whether IN is NULL for a value that equals no row."""
        rows = e.alias(self._context.aggregate("count", e.int_literal(1)), "rows")
        values = e.alias(self._context.aggregate("count", self._columns[0]), "values")
        counts = with_new_ids(p.Aggregate((), (rows, values), self._query.plan))
        has_rows = e.Comparison(">", counts.output[0], e.Literal(0, LONG))
        return counts, e.Or((e.Comparison(">", *counts.output), e.And((has_rows, e.IsNull(self._operands[0])))))

    def _doubts(self) -> list[Lifted]:
        """Joins that, between them, match each outer row that may equal a row and equals none."""
        plan, terms = self._may_equal
        if self._has_key:
            return [_copied(self._may_equal)]
        doubts = []
        if nulls := [e.IsNull(column) for column in self._columns if column.nullable]:
            doubts.append(Lifted(p.Filter(e.any_of(nulls), plan), terms))
        if nulls := [e.IsNull(operand) for operand in self._operands if operand.nullable]:
            # As a hash key, the test spares the outer rows with no NULL a look at every row.
            always = e.alias(e.TRUE, "always")
            key = e.Comparison("=", e.any_of(nulls), always.attribute)
            doubts.append(Lifted(p.Project((*plan.output, always), plan), [key, *terms]))
        return [_copied(doubt) for doubt in doubts]


def _may_equal(operand: e.Expression, column: e.Expression) -> e.Expression:
    equal = e.Comparison("=", operand, column)
    return e.Coalesce((equal, e.TRUE)) if equal.nullable else equal


def _marked(outer: p.LogicalPlan, right: Lifted) -> tuple[p.LogicalPlan, e.Expression]:
    mark = e.Attribute("exists", BOOLEAN, False, e.new_id())
    return joined(outer, right.plan, JoinType.EXISTENCE, right.terms, mark), mark


def _copied(lifted: Lifted) -> Lifted:
    copy = with_new_ids(lifted.plan)
    columns = {old.id: new for old, new in zip(lifted.plan.output, copy.output)}
    return Lifted(copy, [e.substitute(term, columns) for term in lifted.terms])
