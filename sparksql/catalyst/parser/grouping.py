"""Converts GROUP BY, and expands ROLLUP, CUBE and GROUPING SETS into plain sets of keys."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from sparksql.catalyst import types as t
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.parser.cursor import too_complex
from sparksql.catalyst.parser.values import ValueConverter
from sparksql.catalyst.unresolved import Ordinal
from sparksql.errors import error
from sparksql.settings import language

MAX_GROUPING_SETS = 4096

_Keys: TypeAlias = tuple[int, ...]  # positions among the grouping expressions


class Grouping(NamedTuple):
    keys: tuple[Expression, ...] | None = None
    sets: tuple[_Keys, ...] | None = None


def as_ordinal(key: Expression, enabled: bool) -> Expression:
    if enabled and isinstance(key, Literal) and key.data_type == t.INT:
        return Ordinal(key.value, origin=key.origin)
    return key


class GroupingConverter:
    def __init__(self, converter: ValueConverter) -> None:
        self.converter, self.cursor = converter, converter.cursor
        self.positions: dict[Expression, int] = {}

    def convert(self, node: exp.Expr) -> Grouping:
        cursor, nodes = self.cursor, node.expressions
        cursor.expect("GROUP", "BY")
        if not nodes:
            raise cursor.syntax_error()
        is_plain = not self._at_expansion()
        elements = [self._element(nodes[0])]
        for element in nodes[1:]:
            if is_plain and cursor.key == "GROUPING":
                # After `GROUP BY a, b GROUPING SETS (...)` the plain keys belong to no set.
                return self._grouping(self._element(element))
            cursor.expect(",")
            is_plain &= not self._at_expansion()
            elements.append(self._element(element))
        if is_plain and cursor.accept("WITH"):
            return self._grouping(self._expand(cursor.expect_any("ROLLUP", "CUBE"), [keys for (keys,) in elements]))
        return Grouping(tuple(self.positions)) if is_plain else self._grouping(self._product(elements))

    def _grouping(self, sets: Sequence[_Keys]) -> Grouping:
        self._check_count(len(sets))
        return Grouping(tuple(self.positions), tuple([tuple(dict.fromkeys(keys)) for keys in sets]))

    def _key(self, node: exp.Expr) -> int:
        key = as_ordinal(self.converter.expression(node), self.cursor.settings[language.GROUP_BY_ORDINAL])
        return self.positions.setdefault(key, len(self.positions))

    def _keys(self, node: exp.Expr) -> _Keys:
        if isinstance(node, exp.Tuple):
            return self.converter.enclosed(node.expressions, self._key)
        return (self._key(node),)

    def _at_expansion(self) -> bool:
        cursor = self.cursor
        return cursor.key in ("ROLLUP", "CUBE", "GROUPING") and cursor.index not in self.converter.outline.leaves

    def _element(self, node: exp.Expr) -> list[_Keys]:
        return self._sets(node) if self._at_expansion() else [(self._key(node),)]

    def _sets(self, node: exp.Expr) -> list[_Keys]:
        cursor, start = self.cursor, self.cursor.index
        if not self._at_expansion():
            return [self._keys(node)]
        if cursor.accept("GROUPING", "SETS"):
            cursor.expect("(")
            members = self.converter.each(node.expressions, self._sets)
            cursor.expect(")")
            self._check_count(sum(map(len, members)))
            return [keys for sets in members for keys in sets]
        kind = cursor.expect_any("ROLLUP", "CUBE")
        groups = self.converter.enclosed(node.expressions, self._keys)
        if not groups or not all(groups):
            raise error("INVALID_SQL_SYNTAX.EMPTY_GROUPING_SET", at=cursor.origin(start), kind=kind)
        return self._expand(kind, groups)

    def _expand(self, kind: str, groups: Sequence[_Keys]) -> list[_Keys]:
        if kind == "CUBE":
            return self._product([[keys, ()] for keys in groups])
        self._check_count(len(groups) + 1)
        return [tuple(itertools.chain(*groups[:count])) for count in range(len(groups), -1, -1)]

    def _product(self, choices: Sequence[Sequence[_Keys]]) -> list[_Keys]:
        count = 1
        for sets in choices:
            self._check_count(count := count * len(sets))
        return [tuple(itertools.chain(*chosen)) for chosen in itertools.product(*choices)]

    def _check_count(self, count: int) -> None:
        if count > MAX_GROUPING_SETS:
            raise too_complex(MAX_GROUPING_SETS, "grouping sets", self.cursor.origin(self.cursor.index - 1))
