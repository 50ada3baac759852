"""Turns subqueries into joins, innermost first."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from sparksql.catalyst import expressions as e
from sparksql.catalyst import plans as p
from sparksql.catalyst.ids import with_new_ids
from sparksql.catalyst.optimizer import properties
from sparksql.catalyst.optimizer.building import filtered, joined, only_if, with_output
from sparksql.catalyst.optimizer.decorrelation import Decorrelator, Lifted, values_as_union
from sparksql.catalyst.optimizer.lateral import without_lateral
from sparksql.catalyst.optimizer.membership import Membership
from sparksql.catalyst.optimizer.rules import Context, Order, rule
from sparksql.catalyst.optimizer.subquery_forms import for_existence, for_value
from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.subqueries import Exists, InSubquery, LateralJoin, ScalarSubquery, Subquery
from sparksql.catalyst.tree import Done
from sparksql.catalyst.types import BOOLEAN
from sparksql.errors import error

_MOST_INLINED_OPERATORS = 6
_READS_BOTH_SIDES = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION"


@rule(Subquery, order=Order.WHOLE_PLAN, required=True)
def subqueries_to_joins(plan: p.LogicalPlan, context: Context) -> p.LogicalPlan:
    return _Unnesting(context).plan(plan)


def _has_subquery(expression: e.Expression) -> bool:
    return bool(expression.kinds & Subquery.kind)


class _Unnesting:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._seen: set[p.LogicalPlan] = set()

    def plan(self, plan: p.LogicalPlan) -> p.LogicalPlan:
        return plan.rewrite(up=self._node, needs=Subquery.kind)

    def query(self, subquery: Subquery) -> p.LogicalPlan:
        """Its plan, with no subquery inside. One that stands twice in the whole plan gets new ids the second time."""
        plan = with_new_ids(subquery.plan) if subquery.plan in self._seen else subquery.plan
        self._seen.add(plan)
        return self.plan(plan)

    def _node(self, node: p.LogicalPlan) -> p.LogicalPlan:
        if not any(map(_has_subquery, node.expressions)):
            return node
        match node:
            case p.Filter():
                return with_output(self._filter(node.child, e.conjuncts(node.condition)), node.output)
            case p.Join():
                return with_output(self._join(node), node.output)
            case LateralJoin():
                plain = without_lateral(node, self.plan(node.right.plan), self.context)
                return with_output(self._node(plain), node.output)
            case p.Values():
                return self.plan(values_as_union(node))
        rows = _OuterRows(node.children[0], self)
        changed = node.map_expressions(rows.value)
        return with_output(changed.with_children([rows.finished()]), node.output)

    def _filter(self, child: p.LogicalPlan, terms: list[e.Expression]) -> p.LogicalPlan:
        """Plain terms go first where they may, so that fewer outer rows are joined."""
        first: list[e.Expression] = []
        later: list[e.Expression] = []
        is_open = True
        for term in terms:
            is_open = is_open and term.deterministic
            (first if is_open and not _has_subquery(term) and not (later and term.can_fail) else later).append(term)
        rows = _OuterRows(filtered(child, first), self)
        for has_subquery, terms_alike in itertools.groupby(later, _has_subquery):
            for term in terms_alike if has_subquery else [e.all_of(terms_alike)]:
                rows.keep(term)
        return rows.finished()

    def _join(self, join: p.Join) -> p.LogicalPlan:
        for subquery in join.expressions[0].find_all(Subquery):
            if all(subquery.references & side.output_ids for side in join.children):
                raise error(_READS_BOTH_SIDES, at=subquery.origin)
        if join.how is JoinType.INNER:
            return self._filter(joined(join.left, join.right, join.how), e.conjuncts(join.condition))
        left, right = _OuterRows(join.left, self), _OuterRows(join.right, self)

        def replace(node: e.Expression) -> e.Expression | Done:
            side = left if node.references.isdisjoint(join.right.output_ids) else right
            return Done(side.value(node)) if isinstance(node, Subquery) else node

        changed = join.map_expressions(lambda root: root.rewrite(down=replace, needs=Subquery.kind))
        return changed.with_children([left.finished(), right.finished()])


class _Row(NamedTuple):
    """The only row of a query, as expressions on the outer row."""

    values: list[e.Expression]
    exists: e.Expression  # NULL counts as false


class _OuterRows:
    """The input of an operator, as it is joined with that operator's subqueries."""

    def __init__(self, plan: p.LogicalPlan, unnesting: _Unnesting) -> None:
        self._sort = plan if isinstance(plan, p.Sort) else None  # joins go below it, as they keep no order
        self._plan = self._sort.child if self._sort else plan
        self._unnesting, self._context = unnesting, unnesting.context
        self._decorrelator = Decorrelator(self._plan, self._context)
        self._values: dict[Subquery, e.Expression] = {}

    def finished(self) -> p.LogicalPlan:
        return self._sort.with_children([self._plan]) if self._sort else self._plan

    def value(self, expression: e.Expression) -> e.Expression:
        """The expression, reading joined columns in the place of its subqueries."""

        def replace(node: e.Expression) -> e.Expression:
            if not isinstance(node, Subquery):
                return node
            if node not in self._values:
                self._values[node] = self._value(node, self._query(node))
            return self._values[node]

        return expression.rewrite(up=replace, needs=Subquery.kind)

    def keep(self, term: e.Expression) -> None:
        """Drops the rows for which the term is not true."""
        is_negated = isinstance(term, e.Not)
        test = term.children[0] if is_negated else term
        if isinstance(test, Exists | InSubquery):
            test = test.with_children([self.value(operand) for operand in test.children])
            query = self._query(test)
            if isinstance(query, _Row):
                value = self._value(test, query)
                self._plan = p.Filter(e.Not(value) if is_negated else value, self._plan)
            elif isinstance(test, InSubquery) and is_negated:
                self._plan = self._membership(test, query).non_members(self._plan)
            else:
                self._join(self._matches(test, query), JoinType.ANTI if is_negated else JoinType.SEMI)
        else:
            condition = term.rewrite(down=self._as_condition, needs=Subquery.kind)
            self._plan = p.Filter(condition, self._plan)

    def _as_condition(self, node: e.Expression) -> e.Expression | Done:
        """Below nothing but AND and OR in a filter, an IN that is NULL may as well be false."""
        if isinstance(node, e.And | e.Or):
            return node
        if not isinstance(node, InSubquery):
            return Done(self.value(node))
        node = node.with_children([self.value(operand) for operand in node.operands])
        query = self._query(node)
        return Done(self._value(node, query) if isinstance(query, _Row) else self._mark(self._matches(node, query)))

    def _query(self, subquery: Subquery) -> p.LogicalPlan | _Row:
        plan = self._unnesting.query(subquery)
        if isinstance(subquery, Exists):
            plan = for_existence(plan, self._context)
        elif isinstance(subquery, ScalarSubquery):
            plan = for_value(plan, self._context)
        return self._only_row(plan) or plan

    def _value(self, subquery: Subquery, query: p.LogicalPlan | _Row) -> e.Expression:
        if isinstance(query, _Row):
            if isinstance(subquery, ScalarSubquery):
                return only_if(query.exists, query.values[0])
            equal = e.all_of([e.Comparison("=", *pair) for pair in zip(subquery.children, query.values)])
            return equal if query.exists is e.TRUE else e.CaseWhen((query.exists,), (equal,), e.FALSE)
        if isinstance(subquery, ScalarSubquery):
            return self._scalar(query)
        if isinstance(subquery, InSubquery):
            self._plan, value = self._membership(subquery, query).value(self._plan)
            return value
        return self._mark(self._matches(subquery, query))

    def _scalar(self, query: p.LogicalPlan) -> e.Expression:
        plan, terms = self._decorrelator.lift(query)
        if not terms and properties.has_one_row(plan):
            self._join(Lifted(plan, terms), JoinType.INNER)
        elif properties.matches_at_most_once(plan, terms):
            self._join(Lifted(plan, terms), JoinType.LEFT)
        elif terms:
            self._join(Lifted(plan, terms), JoinType.SINGLE)
        else:  # checked once, and then free to move among inner joins
            self._join(Lifted(joined(p.ONE_ROW, plan, JoinType.SINGLE), terms), JoinType.INNER)
        return query.output[0].as_nullable()

    def _matches(self, test: Subquery, query: p.LogicalPlan) -> Lifted:
        """The rows that make an EXISTS or an IN true."""
        plan, terms = self._decorrelator.lift(query)
        return Lifted(plan, [*terms, *[e.Comparison("=", *pair) for pair in zip(test.children, query.output)]])

    def _membership(self, test: InSubquery, query: p.LogicalPlan) -> Membership:
        return Membership(test.operands, query.output, self._decorrelator.lift(query), self._context)

    def _mark(self, matches: Lifted) -> e.Attribute:
        mark = e.Attribute("exists", BOOLEAN, False, e.new_id())
        self._join(matches, JoinType.EXISTENCE, mark)
        return mark

    def _join(self, right: Lifted, how: JoinType, mark: e.Attribute | None = None) -> None:
        self._plan = joined(self._plan, right.plan, how, right.terms, mark)

    def _only_row(self, plan: p.LogicalPlan) -> _Row | None:
        """Inlines a correlated query that only projects and filters one row: a total, or the row of a bare SELECT."""
        if not plan.kinds & e.OuterReference.kind:
            return None
        chain: list[p.Project | p.Filter] = []
        base = plan
        while isinstance(base, p.Project | p.Filter) and properties.all_deterministic(base.expressions):
            chain.append(base)
            base = base.child
        if len(chain) > _MOST_INLINED_OPERATORS:
            return None
        results: Sequence[e.Expression] = ()
        if isinstance(base, p.Aggregate) and not base.keys:
            groups, results = self._decorrelator.lift_total(base)
            self._join(groups, JoinType.LEFT)
        elif base != p.ONE_ROW:
            return None
        values = {column.id: result for column, result in zip(base.output, results)}
        conditions = []
        for node in reversed(chain):
            inlined = [e.substitute(self._decorrelator.opened(e.unalias(part)), values) for part in node.expressions]
            if isinstance(node, p.Filter):
                conditions += inlined
            else:
                values = {column.id: value for column, value in zip(node.columns, inlined)}
        return _Row([values[column.id] for column in plan.output], e.all_of(conditions))
