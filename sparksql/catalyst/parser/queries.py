"""Converts queries: WITH, set operations, SELECT, and the clauses that order and limit the result."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Expression, SortOrder
from sparksql.catalyst.hints import hinted
from sparksql.catalyst.parser import keywords
from sparksql.catalyst.parser.extensions import Extension, read_integer
from sparksql.catalyst.parser.grouping import Grouping, GroupingConverter, as_ordinal
from sparksql.catalyst.parser.hints import read_hints
from sparksql.catalyst.parser.lexer import END
from sparksql.catalyst.parser.relations import RelationConverter
from sparksql.catalyst.plans import ONE_ROW, Filter, LogicalPlan, Repartition, Sort
from sparksql.errors import Origin, error
from sparksql.settings import language


class _Operand(NamedTuple):
    """An input of a set operation, after the first."""

    operator: keywords.SetOperator
    plan: LogicalPlan
    origin: Origin


def _combine(plan: LogicalPlan, later: Sequence[_Operand]) -> LogicalPlan:
    """From left to right, with one node for each run of the same operator."""
    for operator, run in itertools.groupby(later, key=lambda operand: operand.operator):
        operands = list(run)
        inputs = (plan, *[operand.plan for operand in operands])
        plan = u.SetOperation(operator.name, inputs, operator.keep_duplicates, origin=operands[0].origin)
    return plan


class QueryConverter(RelationConverter):
    def query(self, node: exp.Expr) -> LogicalPlan:
        common = node.args.get("with_")
        return self._query(node, common.expressions[::-1] if common else [])

    def _query(self, node: exp.Expr, definitions: list[exp.Expr]) -> LogicalPlan:
        """`definitions` are the common table expressions still to come, last first."""
        cursor, start = self.cursor, self.cursor.index
        if not definitions:
            return self._piped(self.result_clauses(node, self._set_operations(node)))
        cursor.expect("WITH")
        recursive = cursor.index not in self.outline.leaves and cursor.accept("RECURSIVE")
        queries = [self._definition(definitions.pop(), recursive)]
        while definitions and cursor.accept(","):
            queries.append(self._definition(definitions.pop(), recursive))
        origin = cursor.origin(start)
        # sqlglot drops the parentheses around the main query, and adds that query's own definitions to ours.
        dropped = 0
        while cursor.key == "(" and cursor.keys[self.outline.closers[cursor.index] + 1] in (")", "|>", END):
            cursor.expect("(")
            dropped += 1
        if definitions and not dropped:
            raise cursor.syntax_error()
        child = self._query(node, definitions)
        for _ in range(dropped):
            cursor.expect(")")
            child = self._piped(child)
        names, plans = zip(*queries)
        return u.With(names, plans, child, origin=origin)

    def _piped(self, plan: LogicalPlan) -> LogicalPlan:
        if self.cursor.key != "|>" or self.cursor.index == self.outline.stop:
            return plan
        from sparksql.catalyst.parser.pipes import read_pipes

        return read_pipes(self.cursor, plan)

    def result_clauses(self, node: exp.Expr, plan: LogicalPlan) -> LogicalPlan:
        plan = self._ordered(node, plan)
        return self._limited(node, self._named_windows()(plan))

    def _named_windows(self) -> Extension:
        """Reads a WINDOW clause if one comes next, and gives what puts its definitions into a plan."""
        cursor = self.cursor
        if cursor.key != "WINDOW" or cursor.index not in self.outline.extensions:
            return lambda plan: plan
        define, cursor.index = self.outline.extensions[cursor.index]
        return define

    def _definition(self, node: exp.Expr, recursive: bool) -> tuple[str, LogicalPlan]:
        cursor, start = self.cursor, self.cursor.index
        name = cursor.name()
        columns = cursor.parenthesized(cursor.name) if node.args["alias"].columns else None
        origin = cursor.origin(start)
        levels = read_integer(cursor) if cursor.accept("MAX", "RECURSION", "LEVEL") else None
        cursor.accept("AS")
        (plan,) = self.enclosed([node.this], self.query)
        if recursive:
            return name, u.RecursiveQuery(name, columns, plan, levels, origin=origin)
        if levels is not None:
            raise error("INVALID_SQL_SYNTAX.RECURSION_LEVEL_WITHOUT_RECURSIVE", at=origin)
        return name, u.RenameColumns(columns, plan, origin=origin) if columns else plan

    def _set_operations(self, node: exp.Expr) -> LogicalPlan:
        cursor = self.cursor
        later_nodes = []
        while isinstance(node, exp.Union):
            later_nodes.append(node.expression)
            node = node.this
        # INTERSECT binds tighter, so its inputs are gathered behind the operand before them.
        first = self._term(node)
        intersected: list[list[_Operand]] = [[]]
        later: list[_Operand] = []
        for term in reversed(later_nodes):
            start, operator = cursor.index, keywords.read_set_operator(cursor)
            operand = _Operand(operator, origin=cursor.origin(start), plan=self._term(term))
            if operator.name == "intersect" and not cursor.settings[language.EQUAL_SET_OPERATORS]:
                intersected[-1].append(operand)
            else:
                later.append(operand)
                intersected.append([])
        later = [operand._replace(plan=_combine(operand.plan, rest)) for operand, rest in zip(later, intersected[1:])]
        return _combine(_combine(first, intersected[0]), later)

    def _term(self, node: exp.Expr) -> LogicalPlan:
        cursor = self.cursor
        if isinstance(node, exp.Subquery):
            return self.enclosed([node.this], self.query)[0]
        if not isinstance(node, exp.Select):
            raise cursor.syntax_error()
        if cursor.key == "VALUES" or cursor.accept("TABLE"):
            return self._source(node)
        return self.select(node)

    def _source(self, node: exp.Expr) -> LogicalPlan:
        return self.extended(self.relation(node.args["from_"].this, node.args.get("joins") or ()), "LATERAL")

    def select(self, node: exp.Expr, source: LogicalPlan | None = None) -> LogicalPlan:
        cursor, start, clauses = self.cursor, self.cursor.index, node.args
        if cursor.accept("FROM"):
            source = self._source(node)
            if cursor.key != "SELECT":
                return source
        cursor.expect("SELECT")
        hints = read_hints(cursor)
        if cursor.index not in self.outline.leaves:
            cursor.accept_any("DISTINCT", "ALL")
        items = self.each(node.expressions, self.named)
        if source is None and clauses.get("from_"):
            cursor.expect("FROM")
            source = self._source(node)
        plan = self.extended(source or ONE_ROW, "LATERAL")
        if where := clauses.get("where"):
            first = cursor.index
            cursor.expect("WHERE")
            plan = Filter(self.expression(where.this), plan, origin=cursor.origin(first))
        grouping = GroupingConverter(self).convert(group) if (group := clauses.get("group")) else Grouping()
        condition = None
        if having := clauses.get("having"):
            cursor.expect("HAVING")
            condition = self.expression(having.this)
            if not group and cursor.settings[language.HAVING_AS_WHERE]:
                plan, condition = Filter(condition, plan, origin=condition.origin), None
            elif not group:
                grouping = Grouping(keys=())
        plan = u.Select(items, plan, grouping.keys, condition, grouping.sets, origin=cursor.origin(start))
        define_windows = self._named_windows()
        plan = define_windows(self.extended(plan, "QUALIFY"))
        plan = u.Distinct(plan, origin=plan.origin) if clauses.get("distinct") else plan
        for name, parameters in reversed(hints):
            plan = hinted(name, parameters, plan)
        return plan

    def _ordered(self, node: exp.Expr, plan: LogicalPlan) -> LogicalPlan:
        cursor, start, clauses = self.cursor, self.cursor.index, node.args
        order, distribute, sort = clauses.get("order"), clauses.get("distribute"), clauses.get("sort")
        if order:
            cursor.expect("ORDER", "BY")
            plan = Sort(self.each(order.expressions, self._sort_order), plan, origin=cursor.origin(start))
        clustered = cursor.key == "CLUSTER"
        if (order and (distribute or sort)) or (clustered and sort):
            raise error("UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES", at=cursor.here())
        if distribute:
            cursor.expect("CLUSTER" if clustered else "DISTRIBUTE", "BY")
            keys = self.each([key.this for key in distribute.expressions], self.expression)
            plan = Repartition(None, keys, plan, origin=cursor.origin(start))
            if clustered:
                plan = Sort(tuple([SortOrder(key) for key in keys]), plan, is_global=False, origin=plan.origin)
        if sort:
            cursor.expect("SORT", "BY")
            orders = self.each(sort.expressions, self._sort_order)
            plan = Sort(orders, plan, is_global=False, origin=cursor.origin(start))
        return plan

    def _sort_order(self, node: exp.Expr) -> SortOrder:
        cursor, start = self.cursor, self.cursor.index
        key = as_ordinal(self.expression(node.this), cursor.settings[language.ORDER_BY_ORDINAL])
        ascending = cursor.accept_any("ASC", "DESC") != "DESC"
        nulls_first = cursor.expect_any("FIRST", "LAST") == "FIRST" if cursor.accept("NULLS") else ascending
        return SortOrder(key, ascending, nulls_first, origin=cursor.origin(start))

    def _limited(self, node: exp.Expr, plan: LogicalPlan) -> LogicalPlan:
        cursor, start = self.cursor, self.cursor.index
        count: Expression | None = None
        offset: Expression | None = None
        if (limit := node.args.get("limit")) and not cursor.accept("LIMIT", "ALL"):
            cursor.expect("LIMIT")
            count = self.expression(limit.expression)
        if skipped := node.args.get("offset"):
            cursor.expect("OFFSET")
            offset = self.expression(skipped.expression)
        if cursor.index == start:
            return plan
        return u.UnresolvedLimit(count, offset, plan, origin=cursor.origin(start))
