"""Methods that form groups."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Self

from sparksql.catalyst.expressions import Expression, unalias
from sparksql.errors import unsupported
from sparksql.sql import group
from sparksql.sql.arguments import unpacked
from sparksql.sql.column import Column, columns_of
from sparksql.sql.dataframe.base import Frame

_MOST_CUBE_KEYS = 12


class GroupingMethods(Frame):
    def _keys(self, cols: Sequence[Any]) -> tuple[Expression, ...]:
        return columns_of([Column(self._at_position(key)) if type(key) is int else key for key in unpacked(cols)])

    def groupBy(self, *cols: Any) -> group.GroupedData[Self]:
        """Takes Columns, names or positions from 1, or one list of them."""
        return group.GroupedData(self, "GroupBy", self._keys(cols))

    groupby = groupBy

    def rollup(self, *cols: Any) -> group.GroupedData[Self]:
        """Groups by all the keys, then by all but the last, and so on down to none."""
        keys = self._keys(cols)
        return group.GroupedData(self, "Rollup", keys, tuple(tuple(range(count)) for count in range(len(keys), -1, -1)))

    def cube(self, *cols: Any) -> group.GroupedData[Self]:
        """Groups by every subset of the keys."""
        keys = self._keys(cols)
        if len(keys) > _MOST_CUBE_KEYS:
            raise unsupported(f"a cube of more than {_MOST_CUBE_KEYS} columns")
        choices = itertools.product((True, False), repeat=len(keys))
        return group.GroupedData(
            self, "Cube", keys, tuple(tuple(itertools.compress(range(len(keys)), c)) for c in choices)
        )

    def groupingSets(self, groupingSets: Sequence[Sequence[Any]], *cols: Any) -> group.GroupedData[Self]:
        """Groups by each of the sets, whose members are among `cols`."""
        keys, sets = self._keys(cols), [self._keys(members) for members in groupingSets]
        meanings = list(map(self._meaning, keys))
        positions = []
        for members in sets:
            if any(self._meaning(member) not in meanings for member in members):
                raise unsupported("a grouping set with a column that is not among the keys")
            positions.append(tuple([meanings.index(self._meaning(member)) for member in members]))
        return group.GroupedData(self, "GroupingSets", keys, tuple(positions))

    def _meaning(self, key: Expression) -> Expression:
        """The same for `"a"` and `df.a`."""
        return unalias(self._select([key])._plan.expressions[0])

    def agg(self, *exprs: Column | dict[str, str]) -> Self:
        """Aggregates all rows as one group."""
        return self.groupBy().agg(*exprs)
