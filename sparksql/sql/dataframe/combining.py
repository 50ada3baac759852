"""Joins, subqueries and set operations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Self

from sparksql.catalyst.plans import JoinType
from sparksql.catalyst.subqueries import Exists, LateralJoin, ScalarSubquery, Subquery
from sparksql.catalyst.unresolved import SetOperation, UnresolvedFunction, UnresolvedJoin
from sparksql.errors import error
from sparksql.sql.arguments import expect, names_in, unpacked, wrong_type
from sparksql.sql.column import Column, columns_of
from sparksql.sql.dataframe.base import Frame

_JOIN_TYPES = {
    spelling: how
    for how, spellings in {
        JoinType.INNER: "inner cross",
        JoinType.LEFT: "left leftouter",
        JoinType.RIGHT: "right rightouter",
        JoinType.FULL: "full outer fullouter",
        JoinType.SEMI: "semi leftsemi",
        JoinType.ANTI: "anti leftanti",
    }.items()
    for spelling in spellings.split()
}


def _frame(other: object) -> Frame:
    if not isinstance(other, Frame):
        raise wrong_type("other", "DataFrame", other)
    return other


def _join_type(how: str | None) -> JoinType:
    how = "inner" if how is None else how
    expect("how", how, str)
    kind = _JOIN_TYPES.get(how.lower().replace("_", ""))
    if kind is None:
        raise error("UNSUPPORTED_JOIN_TYPE", how=how, known="inner, cross, left, right, full, semi or anti")
    return kind


class CombiningMethods(Frame):
    def join(
        self, other: Frame, on: str | Column | Sequence[str | Column] | None = None, how: str | None = None
    ) -> Self:
        """`on` is a condition, a list of conditions, or the names of columns that both sides have and must agree on."""
        join = UnresolvedJoin(self._leaf, _frame(other)._leaf, _join_type(how))
        keys = [] if on is None else unpacked([on])
        if keys and isinstance(keys[0], str):
            join = join.replace(using=names_in("on", keys))
        elif keys:
            for key in keys:
                expect("on", key, Column)
            terms = columns_of(keys)
            join = join.replace(condition=terms[0] if len(terms) == 1 else UnresolvedFunction("and", terms))
        return self._derive(join)

    def crossJoin(self, other: Frame) -> Self:
        return self.join(other)

    def lateralJoin(self, other: Frame, on: Column | None = None, how: str | None = None) -> Self:
        """Joins each row with the rows that `other` has for it. `other` reads the row's columns through `outer()`."""
        if (kind := _join_type(how)) not in (JoinType.INNER, JoinType.LEFT):
            raise error("UNSUPPORTED_JOIN_TYPE", how=how, known="inner, cross or left")
        expect("on", on, Column, type(None))
        condition = None if on is None else on._expression
        return self._derive(LateralJoin(self._leaf, Subquery(_frame(other)._leaf), kind, condition))

    def scalar(self) -> Column:
        """The value of a DataFrame with one column and at most one row, as a subquery."""
        return Column(ScalarSubquery(self._leaf))

    def exists(self) -> Column:
        """Whether there is any row, as a subquery."""
        return Column(Exists(self._leaf))

    def _combine(
        self, operator: Literal["union", "intersect", "except"], other: Frame, keep_duplicates: bool, **matching: bool
    ) -> Self:
        operation = SetOperation(operator, (self._leaf, _frame(other)._leaf), keep_duplicates)
        return self._derive(operation.replace(**matching))

    def union(self, other: Frame) -> Self:
        """All rows of both, matched by position. Duplicates stay."""
        return self._combine("union", other, keep_duplicates=True)

    unionAll = union

    def unionByName(self, other: Frame, allowMissingColumns: bool = False) -> Self:
        return self._combine("union", other, keep_duplicates=True, by_name=True, allow_missing=allowMissingColumns)

    def intersect(self, other: Frame) -> Self:
        return self._combine("intersect", other, keep_duplicates=False)

    def intersectAll(self, other: Frame) -> Self:
        return self._combine("intersect", other, keep_duplicates=True)

    def subtract(self, other: Frame) -> Self:
        """The distinct rows that `other` lacks."""
        return self._combine("except", other, keep_duplicates=False)

    def exceptAll(self, other: Frame) -> Self:
        return self._combine("except", other, keep_duplicates=True)
