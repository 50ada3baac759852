"""Queries of an XML document in XPath 1.0. An expression is read once, into a Python function of its context."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression
from sparksql.catalyst.function import CallSite
from sparksql.errors import PySparkException, error, unsupported
from sparksql.functions.arguments import constant
from sparksql.functions.entries import primitive, rewrite
from sparksql.functions.families.xml import documents, values
from sparksql.functions.families.xml.documents import Node
from sparksql.functions.families.xml.values import Value, as_boolean, as_nodes, as_number, as_string
from sparksql.functions.signature import TEXT
from sparksql.functions.vectors import per_row

_NAME = r"[^\W\d][\w.-]*"
_TOKEN = rf"""'[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|{_NAME}(?::(?:{_NAME}|\*))?|//|::|\.\.|[!<>]=|\S"""
_KINDS = {"node": "", "text": documents.TEXT, "comment": documents.COMMENT}
_REFUSED = ("following", "preceding", "namespace", "id", "lang", "namespace-uri", "processing-instruction")
_MOST_TOKENS, _DEEPEST = 500, 20


class _Context(NamedTuple):
    node: Node
    position: int = 1
    size: int = 1


_Query: TypeAlias = Callable[[_Context], Value]
_Step: TypeAlias = Callable[[Node], Iterable[Node]]


def _filtered(nodes: list[Node], predicates: list[_Query]) -> list[Node]:
    for predicate in predicates:
        found = [(place, node, predicate(_Context(node, place, len(nodes)))) for place, node in enumerate(nodes, 1)]
        nodes = [node for place, node, it in found if (it == place if isinstance(it, float) else as_boolean(it))]
    return nodes


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.depth = text, 0
        self.tokens: list[str] = ["", "", *reversed(re.findall(_TOKEN, text))]
        if len(self.tokens) > _MOST_TOKENS:
            raise unsupported(f"an XPath of more than {_MOST_TOKENS} tokens")

    def fault(self, token: str) -> PySparkException:
        if token in _REFUSED or re.match(f"{_NAME}:", token):
            return unsupported(f"`{token}` in an XPath")
        return error("INVALID_XPATH", problem=f"{repr(token) if token else 'the end'} is out of place in {self.text}")

    def take(self, *choices: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in choices else None

    def closed(self, query: _Query, mark: str) -> _Query:
        if self.take(mark) is None:
            raise self.fault(self.tokens[-1])
        return query

    def expression(self) -> _Query:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise unsupported(f"an XPath that is nested more than {_DEEPEST} levels deep")
        query = self._operations(0)
        self.depth -= 1
        return query

    def _operations(self, level: int) -> _Query:
        if level == len(values.OPERATORS):
            return self._path()
        operators = values.OPERATORS[level]
        if "|" in operators and self.take("-"):
            negated = self._operations(level)
            return lambda context: -as_number(negated(context))
        first, rest = self._operations(level + 1), []
        while name := self.take(*operators):
            rest.append((operators[name], self._operations(level + 1)))

        def compute(context: _Context) -> Value:
            return functools.reduce(lambda left, pair: pair[0](left, pair[1](context)), rest, first(context))

        return compute if rest else first

    def _predicates(self) -> list[_Query]:
        predicates = []
        while self.take("["):
            predicates.append(self.closed(self.expression(), "]"))
        return predicates

    def _call(self, name: str) -> _Query:
        args: list[_Query] = []
        while not self.take(")"):
            if args:
                self.closed(args[-1], ",")
            args.append(self.expression())
        if name in ("position", "last") and not args:
            return lambda context: float(context.size if name == "last" else context.position)
        if name not in values.FUNCTIONS or not values.FUNCTIONS[name][0] <= len(args) <= values.FUNCTIONS[name][1]:
            raise self.fault(name)
        _, most, function = values.FUNCTIONS[name]
        if most and not args:
            return lambda context: function([context.node])
        return lambda context: function(*[arg(context) for arg in args])

    def _primary(self) -> _Query | None:
        token = self.tokens[-1]
        if re.match(r"""(?s)['"].|\.?\d""", token):
            value = self.tokens.pop()[1:-1] if token[0] in "'\"" else float(self.tokens.pop())
            return lambda _: value
        if self.take("("):
            return self.closed(self.expression(), ")")
        if self.tokens[-2] == "(" and token not in _KINDS:
            del self.tokens[-2:]
            return self._call(token)
        return None

    def _step(self) -> _Step:
        if dots := self.take(".", ".."):
            return values.AXES["self" if dots == "." else "parent"]
        axis = "attribute" if self.take("@") else "child"
        if self.tokens[-2] == "::":
            axis, _ = self.tokens.pop(), self.tokens.pop()
        name, kind = self.tokens.pop(), documents.ATTRIBUTE if axis == "attribute" else documents.ELEMENT
        if axis not in values.AXES or not re.fullmatch(rf"{_NAME}|\*", name):
            raise self.fault(name if axis in values.AXES else axis)
        if self.take("("):
            if name not in _KINDS or not self.take(")"):
                raise self.fault(name)
            name, kind = "*", _KINDS[name]
        along, predicates = values.AXES[axis], self._predicates()
        return lambda node: _filtered(
            [found for found in along(node) if kind in ("", found.kind) and name in ("*", found.local_name)], predicates
        )

    def _path(self) -> _Query:
        primary, rooted = self._primary(), self.tokens[-1] in ("/", "//")
        predicates = self._predicates() if primary else []
        steps = [] if primary or rooted else [self._step()]
        while slash := self.take("/", "//"):
            if slash == "//":
                steps.append(values.AXES["descendant-or-self"])
            elif not (primary or steps or re.match(rf"{_NAME}|[*@.]", self.tokens[-1])):
                break
            steps.append(self._step())

        def walk(context: _Context) -> Value:
            if primary:
                nodes = _filtered(as_nodes(primary(context)), predicates)
            else:
                nodes = [context.node, *context.node.ancestors()][-1:] if rooted else [context.node]
            for step in steps:
                nodes = values.in_order([found for node in nodes for found in step(node)])
            return nodes

        return primary if primary and not (predicates or steps) else walk


def _converted(value: Value, data_type: t.DataType) -> Any:
    if isinstance(data_type, t.ArrayType):
        return [node.value for node in as_nodes(value)]
    if not isinstance(data_type, t.NumericType):
        return as_string(value) if data_type == t.STRING else as_boolean(value)
    number = as_number(value)
    if not isinstance(data_type, t.IntegralType):
        return number
    limit, half = 1 << max(data_type.bits, 32) - 1, 1 << data_type.bits - 1  # Java narrows to a short through an int
    return 0 if math.isnan(number) else (int(max(-limit, min(number, limit - 1))) + half) % (2 * half) - half


@primitive("xpath", uniform=frozenset({1}), gives_null=True, fails=True)
def _queried(xml: pa.Array, path: str, *, data_type: t.DataType) -> pa.Array:
    reader = _Reader(path)
    query = reader.closed(reader.expression(), "") if path else None

    def answer(text: str) -> Any:
        if not text or query is None:
            return None
        if (root := documents.read_document(text)) is None:
            raise error("MALFORMED_XML", text=text[:200])
        return _converted(query(_Context(root)), data_type)

    with np.errstate(over="ignore"):
        return per_row(answer, data_type, xml)


def _declare(names: str, data_type: t.DataType, doc: str, path: str, expected: object) -> None:
    def build(site: CallSite, xml: Expression, path: Expression) -> Expression:
        constant(names.split()[0], "path", path, site)
        return _queried.call(site, [xml, path], data_type)

    build.__doc__ = doc
    examples = {f"{names.split()[0]}('<a><b>1</b><b>2.5</b></a>', '{path}')": expected}
    rewrite(names, args={"xml": TEXT, "path": TEXT}, examples=examples)(build)


_declare("xpath", t.ArrayType(t.STRING), "The values of the nodes at an XPath.", "a/b/text()", ["1", "2.5"])
_declare("xpath_string", t.STRING, "The text of the first node at an XPath.", "a/b[2]", "2.5")
_declare("xpath_boolean", t.BOOLEAN, "Whether an XPath is true, or finds a node.", "a/c", False)
_declare("xpath_short", t.SHORT, "The value of an XPath as a SMALLINT, or 0 if it is no number.", "count(//b)", 2)
_declare("xpath_int", t.INT, "The value of an XPath as an INT, or 0 if it is no number.", "sum(//b)", 3)
_declare("xpath_long", t.LONG, "The value of an XPath as a BIGINT, or 0 if it is no number.", "a/b", 1)
_declare("xpath_float", t.FLOAT, "The value of an XPath as a FLOAT, or NaN if it is no number.", "sum(//b)", 3.5)
_declare("xpath_double xpath_number", t.DOUBLE, "The value of an XPath, or NaN if it is no number.", "a/b div 4", 0.25)
