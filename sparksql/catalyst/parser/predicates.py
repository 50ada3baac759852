"""Converts AND, OR, NOT and the predicates. As in Spark, a predicate's operands are values, never other predicates."""

from __future__ import annotations

from sqlglot import exp

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import FALSE, TRUE, Expression, Literal
from sparksql.catalyst.lambdas import UnresolvedLambda
from sparksql.catalyst.parser.lexer import STRING
from sparksql.catalyst.parser.values import ValueConverter
from sparksql.catalyst.subqueries import InSubquery
from sparksql.catalyst.unresolved import fields_of
from sparksql.errors import error

_PREDICATES = frozenset({exp.Is, exp.NullSafeNEQ, exp.Between, exp.In, exp.Like})
_QUANTIFIERS = {"ANY": "or", "SOME": "or", "ALL": "and"}


class ExpressionConverter(ValueConverter):
    def expression(self, node: exp.Expr) -> Expression:
        kind, start = type(node), self.cursor.index
        if start in self.outline.lambdas:
            names, self.cursor.index = self.outline.lambdas[start]
            return UnresolvedLambda(names, self.expression(node), origin=self.cursor.origin(start))
        if kind in _PREDICATES:
            return self._predicate(node)
        if kind is exp.And or kind is exp.Or:
            return self._connected(node)
        if kind is exp.Not:
            self.cursor.expect_any("NOT", "!")
            return self.call("not", [self.expression(node.this)], start)
        return self.value(node)

    def _connected(self, node: exp.Expr) -> Expression:
        kind, start = type(node), self.cursor.index
        word = "AND" if kind is exp.And else "OR"
        later = []
        while type(node) is kind:
            later.append(node.expression)
            node = node.this
        terms = [self.expression(node)]
        for term in reversed(later):
            self.cursor.expect(word)
            terms.append(self.expression(term))
        return self.call(word.lower(), terms, start)

    def _negated(self, predicate: Expression, negated: bool, start: int) -> Expression:
        return self.call("not", [predicate], start) if negated else predicate

    def _predicate(self, node: exp.Expr) -> Expression:
        cursor, start = self.cursor, self.cursor.index
        operand = self.value(node.this)
        if isinstance(node, exp.Is | exp.NullSafeNEQ):
            return self._is(node, operand, start)
        negated = cursor.accept("NOT")
        if isinstance(node, exp.Like):
            return self._like(node, operand, negated, start)
        if isinstance(node, exp.In):
            return self._negated(self._in(node, operand, start), negated, start)
        cursor.expect("BETWEEN")
        low = self.value(node.args["low"])
        cursor.expect("AND")
        between = self.call("between", (operand, low, self.value(node.args["high"])), start)
        return self._negated(between, negated, start)

    def _is(self, node: exp.Expr, operand: Expression, start: int) -> Expression:
        cursor = self.cursor
        cursor.expect("IS")
        negated = cursor.accept("NOT")
        if isinstance(node, exp.NullSafeNEQ):
            cursor.expect("DISTINCT", "FROM")
            return self._negated(self.call("<=>", (operand, self.value(node.expression)), start), not negated, start)
        tested = cursor.expect_any("NULL", "UNKNOWN", "TRUE", "FALSE")
        if tested in ("NULL", "UNKNOWN"):
            return self.call("isnotnull" if negated else "isnull", [operand], start)
        return self._negated(self.call("<=>", (operand, TRUE if tested == "TRUE" else FALSE), start), negated, start)

    def _in(self, node: exp.Expr, operand: Expression, start: int) -> Expression:
        cursor = self.cursor
        cursor.expect("IN")
        if cursor.index in self.outline.lists:
            constants, cursor.index = self.outline.lists[cursor.index]
            return self.call("in", (operand, *constants), start)
        candidates = node.expressions
        if (subquery := node.args.get("query")) is not None:
            inside = subquery.this
            # In a second pair of parentheses, a query is a list of one scalar subquery.
            if not (isinstance(inside, exp.Subquery) and inside.is_wrapper):
                (plan,) = self.enclosed([inside], self.query)
                return InSubquery(plan, fields_of(operand), origin=cursor.origin(start))
            candidates = [inside]
        if cursor.at("(", ")"):
            raise error("INVALID_SQL_SYNTAX.EMPTY_IN_PREDICATE", at=cursor.here())
        return self.call("in", (operand, *self.enclosed(candidates, self.expression)), start)

    def _like(self, node: exp.Expr, operand: Expression, negated: bool, start: int) -> Expression:
        cursor = self.cursor
        name = cursor.expect_any("LIKE", "ILIKE", "RLIKE", "REGEXP").lower().replace("regexp", "rlike")
        if name != "rlike" and cursor.key in _QUANTIFIERS and isinstance(node.expression, exp.Anonymous):
            connector = _QUANTIFIERS[cursor.take().upper()]
            patterns = self.enclosed(node.expression.expressions, self.expression)
            if not patterns:
                raise error("INVALID_SQL_SYNTAX.EMPTY_QUANTIFIED_PATTERN", at=cursor.origin(start))
            terms = [self._negated(self.call(name, (operand, pattern), start), negated, start) for pattern in patterns]
            return self.call(connector, terms, start) if len(terms) > 1 else terms[0]
        args = [operand, self.value(node.expression)]
        if name != "rlike" and cursor.at("ESCAPE", STRING):
            cursor.expect("ESCAPE")
            escape = Literal(cursor.single_string(), t.STRING, origin=cursor.origin(cursor.index - 1))
            if len(escape.value) != 1:
                raise error("INVALID_ESC", at=escape.origin, escape=escape.value)
            args.append(escape)
        return self._negated(self.call(name, args, start), negated, start)
