"""Methods that turn rows into columns, or set columns beside each other."""

from __future__ import annotations

from typing import Self

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import common_type
from sparksql.catalyst.expressions import Alias, Attribute, Literal, SortOrder, alias, new_id
from sparksql.catalyst.ids import canonical, rebound
from sparksql.catalyst.plans import Filter, Limit, LogicalPlan, Project, Repartition, Sort, SubqueryAlias, Values
from sparksql.catalyst.unresolved import Star, UnresolvedCast
from sparksql.errors import error
from sparksql.settings import frames, language
from sparksql.sql.arguments import expect
from sparksql.sql.column import Column, ColumnOrName, call, column_of, value_of
from sparksql.sql.dataframe.base import Frame, checked_frame


def _projections(plan: LogicalPlan) -> tuple[LogicalPlan, list[Project]]:
    """What lies under the plan's topmost projections, and those from the lowest up."""
    layers = []
    while isinstance(plan, Project | SubqueryAlias):
        layers += [plan] if isinstance(plan, Project) else []
        plan = plan.child
    return plan, layers[::-1]


class ReshapingMethods(Frame):
    def transpose(self, indexColumn: ColumnOrName | None = None) -> Self:
        """Runs the query, and gives a column for each row and a row for each column. The index names the columns."""
        settings = self._session._settings
        written = self._at_position(1) if indexColumn is None else column_of(indexColumn)
        index = self._select([written])._plan.output[0]
        if index.id not in self._plan.output_ids or isinstance(index.data_type, t.NESTED_TYPES):
            raise error("TRANSPOSE_INVALID_INDEX_COLUMN")
        others = [column for column in self._plan.output if column.id != index.id]
        data_types = list(dict.fromkeys(column.data_type for column in others)) or [t.STRING]
        common = common_type(data_types, settings[language.ANSI], promote_strings=False)
        if common is None:
            raise error("TRANSPOSE_NO_LEAST_COMMON_TYPE", types=", ".join(found.sql for found in data_types))

        key, most = self._reference(index), settings[frames.TRANSPOSE_ROWS]
        rows = self._derive(Sort((SortOrder(key),), Filter(value_of(Column(key).isNotNull()), self._leaf)))
        cells = [UnresolvedCast(key, t.STRING), *[UnresolvedCast(self._reference(c), common) for c in others]]
        titles, *values = type(self)(self._session, Limit(most + 1, rows._select(cells)._plan))._literals()
        if len(titles) > most:
            raise error("TRANSPOSE_EXCEED_ROW_LIMIT", limit=most, setting=frames.TRANSPOSE_ROWS.key)
        columns = [Attribute(title.value, common, True, new_id()) for title in titles]
        turned = tuple([(Literal(column.name, t.STRING), *row) for column, row in zip(others, values)])
        return self._derive(Values((Attribute("key", t.STRING, False, new_id()), *columns), turned))

    def zip(self, other: Frame) -> Self:
        """The columns of both side by side. The two must differ only in what they select from the same rows."""
        base, own_layers = _projections(self._plan)
        other_base, other_layers = _projections(checked_frame(other)._plan)
        if canonical(base) != canonical(other_base):
            raise error("ZIP_PLANS_NOT_MERGEABLE")
        same = {theirs.id: ours for theirs, ours in zip(other_base.output, base.output)}
        plan = base
        for layer in (*own_layers, *other_layers):
            added = [rebound(c, same) for c in layer.columns if isinstance(c, Alias) and c.id not in plan.output_ids]
            plan = Project((*plan.output, *added), plan) if added else plan
        beside = [same[c.id].replace(name=c.name) if c.id in same else c for c in other._plan.output]
        return type(self)(self._session, Project((*self._plan.output, *beside), plan))

    def zipWithIndex(self, indexColName: str = "index") -> Self:
        """Adds a column that counts the rows from 0. The result has one partition."""
        expect("indexColName", indexColName, str)
        index = alias(value_of(call("monotonically_increasing_id")), indexColName)
        return self._derive(Repartition(1, (), self._leaf, shuffle=False))._select([Star(), index])
