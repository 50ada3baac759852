"""Temporary views, which hold a DataFrame's plan or a SQL query, and how any SQL view follows what it reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from sparksql.catalog.names import Name, check_distinct, folded
from sparksql.catalyst import types as t
from sparksql.catalyst.coercion import cast_to, wider_type
from sparksql.catalyst.expressions import Attribute, Expression, Literal, alias
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Project
from sparksql.errors import error
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import DECLARED, Settings, language
from sparksql.settings.ui import shown_value

_NOT_OF_MEANING = ("optimizer", "shuffle", "warehouse", "catalog", "thriftServer", "ui", "autoBroadcastJoinThreshold")


class Analysis(NamedTuple):
    """A view's plan, which holds for as long as the views that it reads have these very plans."""

    inputs: list[LogicalPlan | None]
    plan: LogicalPlan


@dataclass(eq=False)
class QueryView:
    """A temporary view made in SQL. It keeps the settings, the columns and the meaning of each name that it had."""

    query: LogicalPlan  # unresolved
    settings: Settings
    parameters: Mapping[str | int, Literal]
    reads: Mapping[tuple[str, ...], Name]
    database: str
    query_columns: tuple[str, ...]
    schema: t.StructType
    latest: Analysis | None = None


TemporaryView: TypeAlias = QueryView | LogicalPlan


def lasting_settings(settings: Settings) -> dict[str, str]:
    """Those that a lasting view or function keeps. Its text has had its `${key}` references replaced already."""
    kept = {
        key: text
        for key, text in settings.texts.items()
        if key.startswith("spark.sql.") and key.split(".")[2] not in _NOT_OF_MEANING
        if key in DECLARED and shown_value(key, text, settings) == text
    }
    return kept | {language.ANSI.key: str(settings[language.ANSI]).lower(), language.SUBSTITUTE_VARIABLES.key: "false"}


def in_view_shape(
    plan: LogicalPlan, name: Name, query_columns: Sequence[str], schema: t.StructType, mode: str, settings: Settings
) -> LogicalPlan:
    """The view's own columns, out of what its query gives now."""
    now = [(column.name, column.name, column.data_type) for column in plan.output]
    if mode == "EVOLUTION":
        check_distinct([column.name for column in plan.output], settings)
    if mode == "EVOLUTION" or now == [(first, f.name, f.dataType) for first, f in zip(query_columns, schema)]:
        return plan
    by_name: defaultdict[str, list[Attribute]] = defaultdict(list)
    for column in reversed(plan.output):
        by_name[folded(column.name, settings)].append(column)
    columns = []
    for first, field in zip(query_columns, schema):
        if not (candidates := by_name[folded(first, settings)]):
            raise error("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", name=name, column=first)
        columns.append(alias(_in_first_type(candidates.pop(), field, name, mode, settings), field.name))
    return Project(tuple(columns), plan)


def _in_first_type(column: Attribute, field: t.StructField, name: Name, mode: str, settings: Settings) -> Expression:
    source, target = column.data_type, field.dataType.toNullable()
    if mode == "TYPE EVOLUTION" or source.simpleString() == target.simpleString():
        return column
    if mode == "COMPENSATION":
        return BUILT_IN.cast(column, target, CallSite(settings.updated({language.ANSI.key: "true"})))
    if not loses_nothing(source, target):
        raise error("CANNOT_UP_CAST_DATATYPE", name=name, column=field.name, source=source.sql, target=target.sql)
    return cast_to(column, target, CallSite(settings))


def loses_nothing(source: t.DataType, target: t.DataType) -> bool:
    wider = wider_type(source, target, ansi=False)
    as_text = isinstance(target, t.StringType) and isinstance(source, t.AtomicType)
    return as_text or (wider is not None and wider.simpleString() == target.simpleString())
