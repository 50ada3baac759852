"""Converts the FROM clause: tables, subqueries, VALUES, aliases and joins."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.parser import keywords
from sparksql.catalyst.parser.extensions import TIME_TRAVEL_WORDS
from sparksql.catalyst.parser.predicates import ExpressionConverter
from sparksql.catalyst.parser.unnest import unnested
from sparksql.catalyst.plans import JoinType, LogicalPlan, SubqueryAlias
from sparksql.catalyst.subqueries import LateralJoin, Subquery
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
        self._lateral()
        plan = self._primary(node)
        for join in (*(node.args.get("joins") or ()), *later_joins):
            plan = self.join(self.extended(plan, "PIVOT", "UNPIVOT"), join)
        return self.extended(plan, "PIVOT", "UNPIVOT")

    def extended(self, plan: LogicalPlan, *words: str) -> LogicalPlan:
        """Applies the clauses that come next, if they start with one of these words."""
        cursor, extensions = self.cursor, self.outline.extensions
        while cursor.index in extensions and cursor.key in words:
            extension, cursor.index = extensions[cursor.index]
            plan = extension(plan)
        return plan

    def _lateral(self) -> bool:
        cursor = self.cursor
        if cursor.key != "LATERAL" or cursor.index in self.outline.leaves:
            return False
        cursor.expect("LATERAL")
        name = self.outline.leaves.get(cursor.index)
        if cursor.keys[name[1] if name else cursor.index] != "(":
            raise error("INVALID_SQL_SYNTAX.LATERAL_WITHOUT_SUBQUERY_OR_TABLE_VALUED_FUNC", at=cursor.here())
        return True

    def _primary(self, node: exp.Expr) -> LogicalPlan:
        cursor, start = self.cursor, self.cursor.index
        has_alias = node.args.get("alias") is not None
        plan: LogicalPlan
        if isinstance(node, exp.Subquery):
            is_query = _is_query(node.this)
            (plan,) = self.enclosed([node.this], self.query if is_query else self.relation)
            if is_query and not has_alias:
                plan = SubqueryAlias(_UNNAMED_SUBQUERY, plan)
        elif start in self.outline.lists:
            rows, cursor.index = self.outline.lists[start]
            plan = u.InlineTable(tuple(map(u.fields_of, rows)), origin=cursor.origin(start))
        elif not isinstance(node, exp.Table):
            raise cursor.syntax_error()
        elif isinstance(node.this, exp.Anonymous):
            name = self.function_name()
            args = self.enclosed(node.this.expressions, self.argument)
            if cursor.keys[start : start + 2] == ["UNNEST", "("] and args:
                plan = unnested(args, cursor.accept("WITH", "ORDINALITY"), cursor.origin(start))
            else:
                plan = u.TableFunction(name, args, origin=cursor.origin(start))
        else:
            plan = u.UnresolvedRelation(cursor.dotted_name(), origin=cursor.origin(start))
        plan = self.extended(plan, "TABLESAMPLE", *TIME_TRAVEL_WORDS)
        return self._aliased(plan) if has_alias else plan

    def _aliased(self, plan: LogicalPlan) -> LogicalPlan:
        cursor = self.cursor
        cursor.accept("AS")
        if cursor.key in keywords.NEVER_TABLE_ALIASES:
            raise cursor.syntax_error()
        start, name = cursor.index, cursor.name()
        if cursor.key == "(":
            plan = u.RenameColumns(cursor.parenthesized(cursor.name), plan, origin=cursor.origin(start))
        return SubqueryAlias((name,), plan, origin=cursor.origin(start))

    def join(self, left: LogicalPlan, node: exp.Expr) -> LogicalPlan:
        cursor, start = self.cursor, self.cursor.index
        natural, kind = False, ""
        if not (is_comma := cursor.accept(",")):
            natural = cursor.accept("NATURAL")
            while (longer := f"{kind} {cursor.key}".lstrip()) in _JOIN_TYPES:
                kind = longer
                cursor.index += 1
            cursor.expect("JOIN")
        how, lateral = _JOIN_TYPES[kind], self._lateral()
        if natural and (lateral or kind == "CROSS" or how in (JoinType.SEMI, JoinType.ANTI)):
            second = "LATERAL" if lateral else kind
            raise error("INCOMPATIBLE_JOIN_TYPES", at=cursor.origin(start), first="NATURAL", second=second)
        right = self._primary(node.this)
        condition = using = None
        if not (natural or is_comma):
            if (on := node.args.get("on")) is not None:
                cursor.expect("ON")
                condition = self.expression(on)
            elif cursor.accept("USING"):
                using = cursor.parenthesized(cursor.name)
        origin = cursor.origin(start)
        if not lateral:
            return u.UnresolvedJoin(left, right, how, condition, using, natural, origin=origin)
        if using is not None:
            raise error("UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", at=origin)
        if how not in (JoinType.INNER, JoinType.LEFT):
            raise error("INVALID_LATERAL_JOIN_TYPE", at=origin, kind=kind)
        return LateralJoin(left, Subquery(right, origin=origin), how, condition, origin=origin)
