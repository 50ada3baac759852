"""The values of XPath 1.0, which are lists of nodes, strings, floats and booleans, with its axes and functions."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from sparksql.errors import error
from sparksql.functions.families.xml.documents import ATTRIBUTE, Node

Value: TypeAlias = list[Node] | str | float | bool


def as_nodes(value: Value) -> list[Node]:
    if not isinstance(value, list):
        raise error("INVALID_XPATH", problem=f"it gives {as_string(value)!r} where nodes are needed")
    return value


def as_string(value: Value) -> str:
    if isinstance(value, list):
        return value[0].text() if value else ""
    if isinstance(value, float) and math.isfinite(value):
        return np.format_float_positional(value + 0.0, trim="-")
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return str(value).lower() if isinstance(value, bool) else value


def as_number(value: Value) -> float:
    if isinstance(value, float | bool):
        return float(value)
    return float(text) if re.fullmatch(r"\s*-?(\d+(\.\d*)?|\.\d+)\s*", text := as_string(value), re.ASCII) else math.nan


def as_boolean(value: Value) -> bool:
    return bool(value) and not (isinstance(value, float) and math.isnan(value))


def _comparison(holds: Callable[[Any, Any], bool]) -> Callable[[Value, Value], Value]:
    def compare(left: Value, right: Value) -> bool:
        kinds = {type(left), type(right)}
        if bool in kinds and list in kinds:
            left, right = as_boolean(left), as_boolean(right)
        convert: Callable[[Value], Any] = as_boolean if bool in kinds else as_number if float in kinds else as_string
        if holds not in (operator.eq, operator.ne):
            convert = as_number
        lefts, rights = ([convert([n]) for n in v] if isinstance(v, list) else [convert(v)] for v in (left, right))
        return any(holds(one, other) for one in lefts for other in rights)

    return compare


def _arithmetic(compute: Callable[[float, float], Any]) -> Callable[[Value, Value], Value]:
    def apply(left: Value, right: Value) -> float:
        with np.errstate(all="ignore"):
            return float(compute(as_number(left), as_number(right)))

    return apply


def in_order(nodes: Iterable[Node]) -> list[Node]:
    return sorted(set(nodes), key=operator.attrgetter("place"))


OPERATORS: tuple[dict[str, Callable[[Value, Value], Value]], ...] = (  # from the one that binds most loosely
    {"or": lambda left, right: as_boolean(left) or as_boolean(right)},
    {"and": lambda left, right: as_boolean(left) and as_boolean(right)},
    {"=": _comparison(operator.eq), "!=": _comparison(operator.ne)},
    dict(zip(("<", "<=", ">", ">="), map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge)))),
    {"+": _arithmetic(np.add), "-": _arithmetic(np.subtract)},
    {"*": _arithmetic(np.multiply), "div": _arithmetic(np.divide), "mod": _arithmetic(np.fmod)},
    {"|": lambda left, right: in_order(as_nodes(left) + as_nodes(right))},
)


def _siblings(node: Node) -> list[Node]:
    return [] if node.parent is None or node.kind == ATTRIBUTE else node.parent.children


AXES: dict[str, Callable[[Node], Iterable[Node]]] = {  # each from the nearest node
    "self": lambda node: [node],
    "child": lambda node: node.children,
    "attribute": lambda node: [other for other in node.attributes if other.name.partition(":")[0] != "xmlns"],
    "parent": lambda node: [node.parent] if node.parent else [],
    "descendant": Node.descendants,
    "descendant-or-self": lambda node: [node, *node.descendants()],
    "ancestor": Node.ancestors,
    "ancestor-or-self": lambda node: [node, *node.ancestors()],
    "following-sibling": lambda node: [other for other in _siblings(node) if other.place > node.place],
    "preceding-sibling": lambda node: [other for other in _siblings(node)[::-1] if other.place < node.place],
}


def _rounded(value: Value) -> float:
    return float(np.floor(as_number(value) + 0.5))


def _substring(value: Value, start: Value, length: Value | None = None) -> str:
    first = _rounded(start)
    stop = math.inf if length is None else first + _rounded(length)
    return "".join([character for place, character in enumerate(as_string(value), 1) if first <= place < stop])


def _around(side: int, text: str, mark: str) -> str:
    return (text[:at], text[at + len(mark) :])[side] if (at := text.find(mark)) >= 0 else ""


def _translated(text: str, old: str, new: str) -> str:
    return text.translate({ord(old[place]): new[place : place + 1] for place in reversed(range(len(old)))})


def _of_strings(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *args: function(*map(as_string, args))


# The fewest and the most arguments. Where one may be left out of one, the context node takes its place.
FUNCTIONS: dict[str, tuple[int, float, Callable[..., Value]]] = {
    "true": (0, 0, lambda: True),
    "false": (0, 0, lambda: False),
    "boolean": (1, 1, as_boolean),
    "not": (1, 1, lambda value: not as_boolean(value)),
    "number": (0, 1, as_number),
    "count": (1, 1, lambda nodes: float(len(as_nodes(nodes)))),
    "sum": (1, 1, lambda nodes: sum([as_number([node]) for node in as_nodes(nodes)], 0.0)),
    "floor": (1, 1, lambda value: float(np.floor(as_number(value)))),
    "ceiling": (1, 1, lambda value: float(np.ceil(as_number(value)))),
    "round": (1, 1, _rounded),
    "name": (0, 1, lambda nodes: "".join([node.name for node in as_nodes(nodes)[:1]])),
    "local-name": (0, 1, lambda nodes: "".join([node.local_name for node in as_nodes(nodes)[:1]])),
    "string": (0, 1, as_string),
    "string-length": (0, 1, _of_strings(lambda text: len(text.encode("utf-16be")) / 2)),
    "normalize-space": (0, 1, _of_strings(lambda text: re.sub("[ \t\r\n]+", " ", text).strip(" "))),
    "concat": (2, math.inf, _of_strings(lambda *texts: "".join(texts))),
    "contains": (2, 2, _of_strings(operator.contains)),
    "starts-with": (2, 2, _of_strings(str.startswith)),
    "substring": (2, 3, _substring),
    "substring-before": (2, 2, _of_strings(lambda text, mark: _around(0, text, mark))),
    "substring-after": (2, 2, _of_strings(lambda text, mark: _around(1, text, mark))),
    "translate": (3, 3, _of_strings(_translated)),
}
