"""Finds motifs: patterns of edges and vertices such as `(a)-[e]->(b); !(b)-[]->(a)`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from sparksql.errors import error
from sparksql.sql import Column, DataFrame
from sparksql.sql import functions as F

_NAME = r"\s*(\w*)\s*"
_TERM = re.compile(rf"\s*(!?)\s*\({_NAME}\)\s*(?:-\s*\[{_NAME}\]\s*->\s*\({_NAME}\)\s*)?")


class _Term(NamedTuple):
    """An empty name stands for anything. Without an `edge`, the term is a vertex alone."""

    is_negated: bool
    source: str
    edge: str | None
    target: str | None


def as_struct(frame: DataFrame, name: str) -> DataFrame:
    return frame.select(F.struct("*").alias(name))


def _parsed(pattern: str) -> list[_Term]:
    terms = []
    for text in filter(str.strip, pattern.split(";")):
        if not (match := _TERM.fullmatch(text)):
            raise error("INVALID_MOTIF", term=text.strip(), problem="is not of the form (a) or (a)-[e]->(b)")
        term = _Term(bool(match[1]), match[2], match[3], match[4])
        if term.is_negated and term.edge != "":
            raise error("INVALID_MOTIF", term=text.strip(), problem="can be negated only if it is an edge with no name")
        if not any(term[1:]):
            raise error("INVALID_MOTIF", term=text.strip(), problem="names nothing")
        terms.append(term)
    edges = [term.edge for term in terms if term.edge]
    for name in edges:
        if edges.count(name) > 1 or any(name in (term.source, term.target) for term in terms):
            raise error("INVALID_MOTIF", term=name, problem="names an edge and something else")
    return terms


def find(vertices: DataFrame, edges: DataFrame, pattern: str) -> DataFrame:
    terms = _parsed(pattern)
    names = list(dict.fromkeys(name for term in terms for name in term[1:] if name))
    if not names:
        return vertices.select().limit(0)
    found = vertices.sparkSession.range(1).select()
    bound: set[str] = set()
    # Each join follows an edge. Vertices side by side would be paired by any filter on equal attributes.
    for number in range(len(terms)):
        term = min(terms, key=lambda term: (term.is_negated, term.edge is None, not {term.source, term.target} & bound))
        terms.remove(term)
        edge = term.edge or f"__edge{number}"
        ends = [(name, end) for name, end in ((term.source, "src"), (term.target, "dst")) if name]
        is_followed = term.edge is not None and not term.is_negated
        if is_followed:
            found = found.join(as_struct(edges, edge), _meets(edge, [end for end in ends if end[0] in bound]))
        for name in dict.fromkeys(name for name, _ in ends if name not in bound):
            own = [end for end in ends if is_followed and end[0] == name]
            found = found.join(as_struct(vertices, name), _meets(edge, own))
            bound.add(name)
        if term.is_negated:
            found = found.join(as_struct(edges, edge), _meets(edge, ends), "anti")
    return found.select(*[F.col(f"`{name}`") for name in names])


def _meets(edge: str, ends: Sequence[tuple[str, str]]) -> Column:
    return _all([F.col(f"`{name}`.id") == F.col(f"`{edge}`.{end}") for name, end in ends])


def _all(conditions: Sequence[Column]) -> Column:
    return conditions[0] & _all(conditions[1:]) if conditions else F.lit(True)
