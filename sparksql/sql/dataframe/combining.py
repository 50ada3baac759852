"""Joins, subqueries and set operations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

from sparksql.catalyst.expressions import alias
from sparksql.catalyst.plans import Filter, JoinType
from sparksql.catalyst.subqueries import Exists, LateralJoin, ScalarSubquery, Subquery
from sparksql.catalyst.unresolved import SetOperation, Star, UnresolvedFunction, UnresolvedJoin
from sparksql.errors import error
from sparksql.sql.arguments import expect, names_in, unpacked
from sparksql.sql.column import Column, call, columns_of, value_of
from sparksql.sql.dataframe.base import Frame, checked_frame
from sparksql.sql.window import Window

if TYPE_CHECKING:
    from sparksql.sql.merge import MergeIntoWriter

_MOST_NEAREST = 100_000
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
        join = UnresolvedJoin(self._leaf, checked_frame(other)._leaf, _join_type(how))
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
        return self._derive(LateralJoin(self._leaf, Subquery(checked_frame(other)._leaf), kind, condition))

    def nearestByJoin(
        self,
        other: Frame,
        rankingExpression: Column,
        numResults: int,
        mode: str,
        direction: str,
        *,
        joinType: str = "inner",
    ) -> Self:
        """Joins each row with the rows of `other` that rank best, by least distance or most similarity.

        It ranks every pair of rows, in either `mode`.
        """
        expect("rankingExpression", rankingExpression, Column)
        expect("numResults", numResults, int)
        if not 1 <= numResults <= _MOST_NEAREST:
            raise error("NEAREST_BY_JOIN.NUM_RESULTS_OUT_OF_RANGE", value=numResults, most=_MOST_NEAREST)
        if str(mode).lower() not in ("approx", "exact"):
            raise error("NEAREST_BY_JOIN.UNSUPPORTED_MODE", value=mode)
        if str(direction).lower() not in ("distance", "similarity"):
            raise error("NEAREST_BY_JOIN.UNSUPPORTED_DIRECTION", value=direction)
        how = _JOIN_TYPES.get(str(joinType).lower().replace("_", ""))
        if how not in (JoinType.INNER, JoinType.LEFT):
            raise error("NEAREST_BY_JOIN.UNSUPPORTED_JOIN_TYPE", value=joinType)

        numbered, row = self._with_last(call("monotonically_increasing_id"))
        (ranking,) = self.join(other)._select([rankingExpression._expression])._plan.expressions
        is_ranked = rankingExpression.isNotNull() if ranking.deterministic else Column(value_of(True))
        scored, score = numbered.join(other, is_ranked, "left")._with_last(rankingExpression)
        order = score.asc_nulls_last() if direction.lower() == "distance" else score.desc_nulls_last()
        ranked, rank = scored._with_last(call("row_number").over(Window.partitionBy(row).orderBy(order)))
        is_kept = rank <= numResults if how is JoinType.LEFT else (rank <= numResults) & score.isNotNull()
        columns, width = ranked._plan.output, len(self._plan.output)
        kept = self._derive(Filter(is_kept._expression, ranked._leaf))
        return kept._select(map(kept._reference, (*columns[:width], *columns[width + 1 : -2])))

    def _with_last(self, value: Column) -> tuple[Self, Column]:
        """With one more column, which can have no namesake, and that column."""
        wider = self._select([Star(), alias(value._expression, "")])
        return wider, Column(wider._reference(wider._plan.output[-1]))

    def scalar(self) -> Column:
        """The value of a DataFrame with one column and at most one row, as a subquery."""
        return Column(ScalarSubquery(self._leaf))

    def exists(self) -> Column:
        """Whether there is any row, as a subquery."""
        return Column(Exists(self._leaf))

    def _combine(
        self, operator: Literal["union", "intersect", "except"], other: Frame, keep_duplicates: bool, **matching: bool
    ) -> Self:
        operation = SetOperation(operator, (self._leaf, checked_frame(other)._leaf), keep_duplicates)
        return self._derive(operation.replace(**matching))

    def union(self, other: Frame) -> Self:
        """All rows of both, matched by position. Duplicates stay."""
        return self._combine("union", other, keep_duplicates=True)

    unionAll = union

    def unionByName(self, other: Frame, allowMissingColumns: bool = False) -> Self:
        return self._combine("union", other, keep_duplicates=True, by_name=True, allow_missing=allowMissingColumns)

    def mergeInto(self, table: str, condition: Column) -> MergeIntoWriter:
        """Starts a MERGE of these rows into a Delta table."""
        from sparksql.sql.merge import MergeIntoWriter

        self._refuse_stream("use mergeInto")
        return MergeIntoWriter(self, table, condition)

    def intersect(self, other: Frame) -> Self:
        return self._combine("intersect", other, keep_duplicates=False)

    def intersectAll(self, other: Frame) -> Self:
        return self._combine("intersect", other, keep_duplicates=True)

    def subtract(self, other: Frame) -> Self:
        """The distinct rows that `other` lacks."""
        return self._combine("except", other, keep_duplicates=False)

    def exceptAll(self, other: Frame) -> Self:
        return self._combine("except", other, keep_duplicates=True)
