"""The two kinds of view: one holds a DataFrame's plan, the other a SQL query that follows what it reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, wider_type
from sparksql.catalyst.expressions import Attribute, Literal, NamedExpression, alias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.errors import error
from sparksql.settings import Settings, language

SESSION = ""  # the database of a session's temporary views
GLOBAL_TEMP = "global_temp"
DEFAULT = "default"


class ViewName(NamedTuple):
    database: str
    name: str

    @property
    def is_temporary(self) -> bool:
        return self.database != DEFAULT

    def __str__(self) -> str:
        return f"{self.database}.{self.name}" if self.database else self.name


class Analysis(NamedTuple):
    """A view's plan, which holds for as long as the views that it reads have these very plans."""

    inputs: list[LogicalPlan | None]
    plan: LogicalPlan


@dataclass(eq=False)
class QueryView:
    """A view made in SQL. It keeps the settings, the columns and the meaning of each name that it was made with."""

    query: LogicalPlan  # unresolved
    settings: Settings
    parameters: Mapping[str | int, Literal]
    reads: Mapping[tuple[str, ...], ViewName]
    columns: tuple[Attribute, ...]  # as the query first gave them
    column_names: tuple[str, ...]
    latest: Analysis | None = None

    def in_first_shape(self, plan: LogicalPlan, name: ViewName) -> LogicalPlan:
        """The view's own columns, out of what its query gives now."""
        is_renamed = self.column_names != tuple(column.name for column in self.columns)
        if not is_renamed and _shape(plan.output) == _shape(self.columns):
            return plan
        by_name: defaultdict[str, list[Attribute]] = defaultdict(list)
        for column in reversed(plan.output):
            by_name[folded(column.name, self.settings)].append(column)
        columns: list[NamedExpression] = []
        for first, title in zip(self.columns, self.column_names):
            if not (candidates := by_name[folded(first.name, self.settings)]):
                raise error("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", name=name, column=first.name)
            now, target = candidates.pop(), first.data_type
            if not _loses_nothing(now.data_type, target):
                raise error(
                    "CANNOT_UP_CAST_DATATYPE", name=name, column=title, source=now.data_type.sql, target=target.sql
                )
            same_type = now.data_type.simpleString() == target.simpleString()
            columns.append(alias(now if same_type else cast_to(now, target, CallSite(self.settings)), title))
        return Project(tuple(columns), plan)


View: TypeAlias = QueryView | LogicalPlan


def folded(name: str, settings: Settings) -> str:
    """The form in which names are compared."""
    return name if settings[language.CASE_SENSITIVE] else name.lower()


def _shape(columns: tuple[Attribute, ...]) -> list[tuple[str, t.DataType]]:
    return [(column.name, column.data_type) for column in columns]


def _loses_nothing(source: t.DataType, target: t.DataType) -> bool:
    wider = wider_type(source, target, ansi=False)
    as_text = target == t.STRING and isinstance(source, t.AtomicType)
    return as_text or (wider is not None and wider.simpleString() == target.simpleString())
