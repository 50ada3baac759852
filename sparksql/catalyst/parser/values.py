"""Converts value expressions: operands, calls, CASE and the operators that bind tighter than predicates."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from sqlglot import exp

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Alias, Expression, Literal, new_id
from sparksql.catalyst.parser import calls, keywords
from sparksql.catalyst.parser.cursor import Cursor
from sparksql.catalyst.parser.outline import Outline
from sparksql.catalyst.parser.variant_paths import read_variant_path
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.subqueries import Exists, ScalarSubquery
from sparksql.catalyst.unresolved import (
    MultiAlias,
    NamedArgument,
    UnresolvedCast,
    UnresolvedExtract,
    UnresolvedFunction,
)
from sparksql.catalyst.windows import UnresolvedWindow

T = TypeVar("T")

_BINARY = frozenset({exp.Mul, exp.IntDiv, exp.Add, exp.BitwiseOr})
_UNARY = {"-": "-", "+": "positive", "~": "~"}


class ValueConverter(abc.ABC):
    """Each method starts with the cursor at the first token of its node, and leaves it after the last."""

    def __init__(self, cursor: Cursor, outline: Outline) -> None:
        self.cursor, self.outline = cursor, outline

    @abc.abstractmethod
    def expression(self, node: exp.Expr) -> Expression: ...

    @abc.abstractmethod
    def query(self, node: exp.Expr) -> LogicalPlan: ...

    def call(self, name: str, args: Iterable[Expression], start: int) -> UnresolvedFunction:
        """A call that spans the tokens passed since `start`."""
        return UnresolvedFunction(name, tuple(args), origin=self.cursor.origin(start))

    def each(self, nodes: Sequence[exp.Expr], convert: Callable[[exp.Expr], T]) -> tuple[T, ...]:
        """One or more items with commas between them."""
        if not nodes:
            raise self.cursor.syntax_error()
        items = [convert(nodes[0])]
        for node in nodes[1:]:
            self.cursor.expect(",")
            items.append(convert(node))
        return tuple(items)

    def enclosed(self, nodes: Sequence[exp.Expr], convert: Callable[[exp.Expr], T]) -> tuple[T, ...]:
        """Any number of items in parentheses."""
        self.cursor.expect("(")
        items = self.each(nodes, convert) if nodes else ()
        self.cursor.expect(")")
        return items

    def named(self, node: exp.Expr) -> Expression:
        if not isinstance(node, exp.Alias):
            return self.expression(node)
        cursor, start = self.cursor, self.cursor.index
        child = self.expression(node.this)
        cursor.accept("AS")
        if cursor.key == "(":
            return MultiAlias(child, cursor.parenthesized(cursor.name), origin=cursor.origin(start))
        return Alias(child, cursor.name(), new_id(), origin=cursor.origin(start))

    def argument(self, node: exp.Expr) -> Expression:
        cursor, start = self.cursor, self.cursor.index
        if cursor.keys[start + 1] != "=>":
            return self.expression(node)
        name = cursor.name()
        cursor.expect("=>")
        return NamedArgument(name, self.expression(node), origin=cursor.origin(start))

    def value(self, node: exp.Expr) -> Expression:
        cursor, start = self.cursor, self.cursor.index
        kind = type(node)
        if kind is exp.Column or kind is exp.Literal:
            if start not in self.outline.leaves:
                raise cursor.syntax_error()
            leaf, cursor.index = self.outline.leaves[start]
            return leaf
        if kind in _BINARY:
            return self._operators(node)
        if kind is exp.Anonymous or kind is exp.Filter:
            return self._function(node)
        if kind is exp.Paren:
            return self.enclosed([node.this], self.expression)[0]
        if kind is exp.Subquery:
            return ScalarSubquery(self.enclosed([node.this], self.query)[0], origin=cursor.origin(start))
        if kind is exp.Case:
            return self._case(node)
        if kind is exp.Neg:
            return self.call(_UNARY[cursor.expect_any(*_UNARY)], [self.value(node.this)], start)
        if kind is exp.Bracket:
            return self._postfix(node)
        if kind is exp.Tuple and len(node.expressions) > 1:
            return self.call("struct", self.enclosed(node.expressions, self.named), start).replace(is_row=True)
        if kind in (exp.Alias, exp.Aliases):
            self.expression(node.this)  # so that the error points at the alias
        raise cursor.syntax_error()

    def _operators(self, node: exp.Expr) -> Expression:
        """Groups a chain of binary operators by Spark's precedence, without recursing along it."""
        cursor = self.cursor
        later = []
        while type(node) in _BINARY:
            later.append(node.expression)
            node = node.this
        waiting: list[tuple[int, Expression, keywords.Operator]] = []
        start, operand = cursor.index, self.value(node)
        while True:
            operator = keywords.OPERATORS.get(cursor.key) if later else None
            while waiting and (operator is None or waiting[-1][2].precedence >= operator.precedence):
                start, left, earlier = waiting.pop()
                operand = self.call(earlier.function, (left, operand), start)
            if not later:
                return operand
            if operator is None:
                raise cursor.syntax_error()
            waiting.append((start, operand, operator))
            cursor.index += 1
            start, operand = cursor.index, self.value(later.pop())

    def _case(self, node: exp.Expr) -> Expression:
        cursor, start = self.cursor, self.cursor.index
        cursor.expect("CASE")
        subject = None if node.this is None else self.expression(node.this)
        args: list[Expression] = []
        for branch in node.args["ifs"]:
            cursor.expect("WHEN")
            first, condition = cursor.index, self.expression(branch.this)
            args.append(condition if subject is None else self.call("=", (subject, condition), first))
            cursor.expect("THEN")
            args.append(self.expression(branch.args["true"]))
        if (otherwise := node.args.get("default")) is not None:
            cursor.expect("ELSE")
            args.append(self.expression(otherwise))
        cursor.expect("END")
        return self.call("when", args, start)

    def _postfix(self, node: exp.Expr) -> Expression:
        cursor, start = self.cursor, self.cursor.index
        child = self.value(node.this)
        operator = cursor.expect_any("[", ".", "::", ":", "COLLATE")
        if operator == "COLLATE":
            return self.call("collate", (child, Literal(".".join(cursor.dotted_name()), t.STRING)), start)
        if operator == ":":
            path, name = read_variant_path(cursor)
            found = self.call(":", (child, Literal(path, t.STRING)), start)
            return found if name is None else Alias(found, name, new_id(), origin=found.origin)
        if operator == "::":
            return UnresolvedCast(child, self._type(), origin=cursor.origin(start))
        key: Expression
        if operator == ".":
            key = Literal(cursor.name(), t.STRING, origin=cursor.origin(cursor.index - 1))
        else:
            (key,) = self.each(node.expressions[:1], self.value)
            cursor.expect("]")
        return UnresolvedExtract(child, key, origin=cursor.origin(start))

    def _type(self) -> t.DataType:
        if self.cursor.index not in self.outline.types:
            raise self.cursor.syntax_error()
        data_type, self.cursor.index = self.outline.types[self.cursor.index]
        return data_type

    def _function(self, node: exp.Expr) -> Expression:
        cursor, start = self.cursor, self.cursor.index
        condition = None
        if isinstance(node, exp.Filter):
            node, condition = node.this, node.expression.this
        nodes = node.expressions
        keyword = cursor.key if cursor.peek() == "(" else ""
        if keyword == "EXISTS" and len(nodes) == 1 and isinstance(nodes[0], exp.Query):
            cursor.expect(keyword)
            return Exists(self.enclosed(nodes, self.query)[0], origin=cursor.origin(start))
        name = self.function_name()
        cursor.expect("(")
        if keyword in ("CAST", "TRY_CAST"):
            (child,) = self.each([n.this if isinstance(n, exp.Alias) else n for n in nodes[:1]], self.expression)
            cursor.expect("AS")
            target = self._type()
            cursor.expect(")")
            return UnresolvedCast(child, target, keyword == "TRY_CAST", origin=cursor.origin(start))
        distinct = bool(nodes) and isinstance(nodes[0], exp.Distinct)
        if distinct:
            nodes = nodes[0].expressions
        if cursor.index not in self.outline.leaves:
            cursor.accept_any("DISTINCT", "ALL")
        name, args = self._arguments(name, keyword, nodes)
        ignore_nulls = self._null_treatment() if keyword in ("FIRST", "LAST", "ANY_VALUE") else None
        cursor.expect(")")
        if cursor.key == "WITHIN" and cursor.index in self.outline.lists:
            keys, cursor.index = self.outline.lists[cursor.index]
            args += keys
        only_where = None
        if condition is not None:
            cursor.expect("FILTER", "(", "WHERE")
            only_where = self.expression(condition)
            cursor.expect(")")
        if ignore_nulls is None:
            ignore_nulls = self._null_treatment()
        call = UnresolvedFunction(name, args, distinct, only_where, ignore_nulls, origin=cursor.origin(start))
        if cursor.index not in self.outline.windows:
            return call
        window, cursor.index = self.outline.windows[cursor.index]
        return UnresolvedWindow(call, window, origin=cursor.origin(start))

    def function_name(self) -> str:
        name = ".".join(self.cursor.dotted_name()).lower()
        return name.removeprefix("system.builtin.").removeprefix("builtin.")

    def _null_treatment(self) -> bool | None:
        cursor = self.cursor
        return True if cursor.accept("IGNORE", "NULLS") else False if cursor.accept("RESPECT", "NULLS") else None

    def _arguments(self, name: str, keyword: str, nodes: Sequence[exp.Expr]) -> tuple[str, tuple[Expression, ...]]:
        cursor = self.cursor
        side = None
        if keyword == "TRIM" and cursor.index not in self.outline.leaves:
            side = cursor.accept_any(*keywords.TRIM_SIDES)
        trims_spaces = side is not None and cursor.accept("FROM")
        convert = self.named if keyword == "STRUCT" else self.argument
        words = keywords.ARGUMENT_SEPARATORS.get(keyword, ())
        args: list[Expression] = []
        has_words = side is not None
        for position, node in enumerate(nodes, start=-1):
            if args:
                allowed = [] if trims_spaces else list(words[position : position + 1])
                if not has_words or keyword in ("SUBSTR", "SUBSTRING"):
                    allowed.append(",")
                has_words |= cursor.expect_any(*allowed) != ","
            args.append(convert(node))
        if side is not None:
            if len(args) != (1 if trims_spaces else 2):
                raise cursor.syntax_error()
            return keywords.TRIM_SIDES[side], tuple(args)
        return calls.keyword_call(name, args) if has_words else calls.plain_call(name, args)
