"""HAVING, where a name may be an input column or a select item."""

from __future__ import annotations

from collections.abc import Sequence

from sparksql.catalyst import unresolved as u
from sparksql.catalyst.analysis.clause import Clause
from sparksql.catalyst.analysis.context import Analysis
from sparksql.catalyst.analysis.grouping import Grouping
from sparksql.catalyst.analysis.scope import Scope, unknown_column
from sparksql.catalyst.analysis.titles import Term
from sparksql.catalyst.expressions import Attribute, Expression
from sparksql.catalyst.types import BOOLEAN
from sparksql.errors import AnalysisException, PySparkException, error


class Having(Clause):
    """An input column wins inside an aggregate or as part of a key. Anywhere else the select item does."""

    allows_aggregates = allows_outer_aggregates = True

    def __init__(self, analysis: Analysis, output: Scope, grouping: Grouping) -> None:
        super().__init__(analysis, grouping.source.scope, "HAVING")
        self._output, self._grouping = output, grouping
        self._key_references = grouping.key_references
        self._guesses: list[tuple[Attribute, Expression]] = []  # a copy of an input column, and the name it stands for
        self._wrong_guesses: set[int] = set()

    def condition(self, written: Expression) -> Expression:
        ready = {column.id for column in self._output.columns}
        condition, strays = self._grouping.lift(self.analysis, self.resolve(written), ready)
        if strays:
            stray_ids = set(map(id, strays))
            self._wrong_guesses = {id(name) for column, name in self._guesses if id(column) in stray_ids}
            condition, strays = self._grouping.lift(self.analysis, self.resolve(written), ready)
        if strays:
            raise ungrouped(strays[0], self._output, written)
        return self.analysis.functions.cast(condition, BOOLEAN, self.analysis.at(written.origin), False)

    def column(self, node: u.UnresolvedAttribute | u.FrameColumn) -> Term | None:
        if self.in_aggregate:
            return self.find(self.scope, node)
        return self._part_of_key(node) or self.find(self._output, node)

    def _part_of_key(self, node: u.UnresolvedAttribute | u.FrameColumn) -> Term | None:
        """Whether `a` is part of the key `a + 1` shows only once the whole condition is resolved, so this guesses."""
        if id(node) in self._wrong_guesses:
            return None
        try:
            found = self.find(self.scope, node)
        except AnalysisException:
            return None
        if found is None or not found.expression.references <= self._key_references:
            return None

        def guess(part: Expression) -> Expression:
            if isinstance(part, Attribute):
                part = part.replace()
                self._guesses.append((part, node))
            return part

        return found._replace(expression=found.expression.rewrite(up=guess))

    def column_for_subquery(self, node: u.UnresolvedAttribute | u.FrameColumn, in_aggregate: int) -> Term | None:
        first, second = (self.scope, self._output) if in_aggregate else (self._output, self.scope)
        return self.find(first, node) or self.find(second, node)

    def lend_aggregate(self, call: Expression) -> Expression | None:
        return self._grouping.lift(self.analysis, call)[0] if call.references <= self._input_ids() else None

    def _input_ids(self) -> set[int]:
        return {column.id for column in (*self.scope.columns, *self.scope.hidden)}

    def suggestions(self) -> Sequence[Attribute]:
        keys = [column for column in self.scope.columns if column.id in self._key_references]
        return self.scope.columns if self.in_aggregate else [*self._output.columns, *keys]


def ungrouped(stray: Expression, output: Scope, written: Expression) -> PySparkException:
    """The error for a part of a filter or sort over groups that reads a column which is not a key."""
    if isinstance(stray, Attribute):
        return unknown_column((stray.name,), output.columns, written.origin)
    return error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.CORRELATED_COLUMN_NOT_FOUND", at=stray.origin)
