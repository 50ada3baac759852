"""Converts the FROM clause: tables, subqueries, VALUES, aliases and joins."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.expressions import Expression, unalias
from sparksql.catalyst.parser import keywords
from sparksql.catalyst.parser.predicates import ExpressionConverter, fields_of
from sparksql.catalyst.plans import JoinType, LogicalPlan, SubqueryAlias
from sparksql.errors import error

_UNNAMED_SUBQUERY = ("__auto_generated_subquery_name",)
_JOIN_TYPES = {
    **dict.fromkeys(("", "INNER", "CROSS"), JoinType.INNER),
    **dict.fromkeys(("LEFT", "LEFT OUTER"), JoinType.LEFT),
    **dict.fromkeys(("RIGHT", "RIGHT OUTER"), JoinType.RIGHT),
    **dict.fromkeys(("FULL", "FULL OUTER"), JoinType.FULL),
    **dict.fromkeys(("SEMI", "LEFT SEMI"), JoinType.SEMI),
    **dict.fromkeys(("ANTI", "LEFT ANTI"), JoinType.ANTI),
}


def _is_query(node: exp.Expr) -> bool:
    while isinstance(node, exp.Subquery) and not node.args.get("alias") and not node.args.get("joins"):
        node = node.this
    return isinstance(node, exp.Select | exp.SetOperation)


class RelationConverter(ExpressionConverter):
    def relation(self, node: exp.Expr, later_joins: Sequence[exp.Expr] = ()) -> LogicalPlan:
        """A comma binds as JOIN does: `a, b JOIN c` joins `c` to both."""
        plan = self._primary(node)
        for join in (*(node.args.get("joins") or ()), *later_joins):
            plan = self._join(plan, join)
        return plan

    def _primary(self, node: exp.Expr) -> LogicalPlan:
        cursor, start = self.cursor, self.cursor.index
        has_alias = node.args.get("alias") is not None
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Values):
            node = node.this
        plan: LogicalPlan
        if isinstance(node, exp.Subquery):
            is_query = _is_query(node.this)
            (plan,) = self.enclosed([node.this], self.query if is_query else self.relation)
            if is_query and not has_alias:
                return SubqueryAlias(_UNNAMED_SUBQUERY, plan)
        elif isinstance(node, exp.Values):
            cursor.expect("VALUES")
            plan = u.InlineTable(self.each(node.expressions, self._row), origin=cursor.origin(start))
            # sqlglot gives the table's alias to a last row that has no parentheses.
            has_alias |= [type(value) for value in node.expressions[-1].expressions] == [exp.Alias]
        elif not isinstance(node, exp.Table):
            raise cursor.syntax_error()
        elif isinstance(node.this, exp.Anonymous):
            name = self.function_name()
            args = self.enclosed(node.this.expressions, self.expression)
            plan = u.TableFunction(name, args, origin=cursor.origin(start))
        else:
            plan = u.UnresolvedRelation(cursor.dotted_name(), origin=cursor.origin(start))
        return self._aliased(plan) if has_alias else plan

    def _row(self, node: exp.Expr) -> tuple[Expression, ...]:
        if self.cursor.key != "(":
            (item,) = node.expressions
            return fields_of(self.expression(item.this if isinstance(item, exp.Alias) else item))
        self.cursor.expect("(")
        row = self.each(node.expressions, self.named if len(node.expressions) > 1 else self.expression)
        self.cursor.expect(")")
        return tuple([unalias(value) for value in row]) if len(row) > 1 else fields_of(row[0])

    def _aliased(self, plan: LogicalPlan) -> LogicalPlan:
        cursor = self.cursor
        cursor.accept("AS")
        if cursor.key in keywords.NEVER_TABLE_ALIASES:
            raise cursor.syntax_error()
        start, name = cursor.index, cursor.name()
        if cursor.key == "(":
            plan = u.RenameColumns(cursor.parenthesized(cursor.name), plan, origin=cursor.origin(start))
        return SubqueryAlias((name,), plan, origin=cursor.origin(start))

    def _join(self, left: LogicalPlan, node: exp.Expr) -> LogicalPlan:
        cursor, start = self.cursor, self.cursor.index
        if cursor.accept(","):
            return u.UnresolvedJoin(left, self._primary(node.this), JoinType.INNER, origin=cursor.origin(start))
        natural, kind = cursor.accept("NATURAL"), ""
        while (longer := f"{kind} {cursor.key}".lstrip()) in _JOIN_TYPES:
            kind = longer
            cursor.index += 1
        cursor.expect("JOIN")
        how = _JOIN_TYPES[kind]
        if natural and (kind == "CROSS" or how in (JoinType.SEMI, JoinType.ANTI)):
            raise error("INCOMPATIBLE_JOIN_TYPES", at=cursor.origin(start), first="NATURAL", second=kind)
        right = self._primary(node.this)
        condition = using = None
        if not natural and (on := node.args.get("on")) is not None:
            cursor.expect("ON")
            condition = self.expression(on)
        elif not natural and cursor.accept("USING"):
            using = cursor.parenthesized(cursor.name)
        return u.UnresolvedJoin(left, right, how, condition, using, natural, origin=cursor.origin(start))
