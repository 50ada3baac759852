"""Carries out the statements that are not queries. Each gives a plan of its result rows."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sparksql.catalog.definitions import variable_key
from sparksql.catalog.session_catalog import CATALOG, name_for_new_view
from sparksql.catalog.views import DEFAULT, GLOBAL_TEMP, SESSION
from sparksql.catalyst import commands as c
from sparksql.catalyst.expressions import Attribute, Literal, new_id
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan, Values
from sparksql.catalyst.types import BOOLEAN, STRING, DataType
from sparksql.errors import error, internal_error
from sparksql.functions.entries import ENTRIES
from sparksql.functions.registry import BUILT_IN
from sparksql.settings.ui import shown_value
from sparksql.sql.catalog import matching
from sparksql.sql.conf import default_of
from sparksql.sql.dataframe import DataFrame
from sparksql.sql.definitions import DefinitionRunner

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


def _result(rows: Iterable[Sequence[Any]] = (), nullable: Sequence[str] = (), **types: DataType) -> LogicalPlan:
    columns = tuple(Attribute(name, data_type, name in nullable, new_id()) for name, data_type in types.items())
    return Values(columns, tuple(tuple(map(Literal, row, types.values())) for row in rows))


class CommandRunner:
    def __init__(self, session: SparkSession, parameters: Mapping[str | int, Literal]) -> None:
        self._session = session
        self._catalog = session.catalog
        self._parameters = parameters
        self._definitions = DefinitionRunner(session, parameters)

    def run(self, command: c.Command) -> LogicalPlan:
        match command:
            case c.Explain(statement, mode):
                return _result([[self._explanation(statement, mode)]], nullable=["plan"], plan=STRING)
            case c.SetSetting(key, value):
                return _result(self._set(key, value), key=STRING, value=STRING)
            case c.ShowDatabases(pattern):
                return _result(zip(matching([DEFAULT], pattern)), namespace=STRING)
            case c.ShowTables(pattern, views_only):
                views = [view for view in self._session._views.views_in(DEFAULT) if matching([view.name], pattern)]
                types = {"namespace": STRING, "viewName" if views_only else "tableName": STRING, "isTemporary": BOOLEAN}
                return _result([(*view, view.is_temporary) for view in views], (), **types)
            case c.ShowFunctions(pattern, scope):
                names = {*(() if scope == "USER" else ENTRIES)}
                names.update(() if scope == "SYSTEM" else self._session._views.function_names())
                return _result(zip(matching(sorted(names), pattern)), function=STRING)
            case c.DescribeQuery(query):
                columns = self._session._analyze(query, self._parameters).output
                rows = [(column.name, column.data_type.simpleString(), None) for column in columns]
                return _result(rows, nullable=["comment"], col_name=STRING, data_type=STRING, comment=STRING)
            case c.DescribeFunction(name, extended):
                return _result(zip(self._description(name, extended)), function_desc=STRING)
        self._change(command)
        return _result()

    def _change(self, command: c.Command) -> None:
        catalog, settings = self._catalog, self._session._settings
        match command:
            case c.CreateView():
                self._create_view(command)
            case c.CreateViewUsing(parts, format, options, replace):
                name = name_for_new_view(parts, SESSION, settings)
                catalog._create(name, self._session.read.format(format).options(**dict(options)).load()._plan, replace)
            case c.DropView(parts, if_exists):
                if not if_exists or self._session._views.find(parts, settings):
                    catalog._drop(catalog._existing(parts))
            case c.CacheTable(parts, query, lazy):
                self._cache(parts, query, lazy)
            case c.UncacheTable(parts, if_exists):
                if not if_exists or self._session._views.find(parts, settings):
                    catalog._cache.uncache(catalog._plan_of(parts))
            case c.UseDatabase(parts):
                if (database := ".".join(parts)).lower() != CATALOG and not catalog.databaseExists(database):
                    raise error("SCHEMA_NOT_FOUND", name=database)
            case c.ClearCache():
                catalog.clearCache()
            case c.DeclareVariables():
                self._definitions.declare(command)
            case c.SetVariables():
                self._definitions.assign(command)
            case c.DropVariable():
                self._definitions.drop_variable(command)
            case c.CreateFunction():
                self._definitions.create_function(command)
            case c.DropFunction():
                self._definitions.drop_function(command)
            case c.ResetSetting(key):
                self._session.conf._reset(key)
            case _:
                raise internal_error(f"nothing carries out {type(command).__name__}")

    def _create_view(self, command: c.CreateView) -> None:
        views, settings = self._session._views, self._session._settings
        database = GLOBAL_TEMP if command.is_global else SESSION if command.temporary else DEFAULT
        name = name_for_new_view(command.name, database, settings)
        if command.if_not_exists and views.get(name) is not None:
            return
        if not command.replace:
            self._catalog._check_free(name)
        view = views.query_view(name, command.query, command.column_names, settings, self._parameters)
        self._catalog._create(name, view, command.replace)

    def _cache(self, parts: tuple[str, ...], query: LogicalPlan | None, lazy: bool) -> None:
        catalog = self._catalog
        if query is not None:
            self._create_view(c.CreateView(parts, query, temporary=True))
        try:
            catalog._cache.cache(catalog._plan_of(parts), self._session._settings, ".".join(parts), eager=not lazy)
        except BaseException:
            if query is not None:
                catalog._drop(catalog._existing(parts))
            raise

    def _explanation(self, statement: LogicalPlan | c.Command, mode: str) -> str:
        if isinstance(statement, c.Command):
            return f"== Physical Plan ==\nExecute {type(statement).__name__}\n"
        return DataFrame(self._session, self._session._analyze(statement, self._parameters), statement)._explanation(
            mode
        )

    def _set(self, key: str | None, value: str | None) -> list[tuple[str, str]]:
        conf, settings = self._session.conf, self._session._settings
        if key is None:
            return [(name, shown_value(name, text, settings)) for name, text in sorted(conf.getAll.items())]
        if value is not None:
            if variable_key(tuple(key.split(".")), self._session._settings) in self._session._views.variables:
                raise error("UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET", name=key)
            conf.set(key, value)
        text = conf.get(key, default_of(key))
        return [(key, "<undefined>" if text is None else value or shown_value(key, text, settings))]

    def _description(self, name: str, extended: bool) -> list[str]:
        entry = BUILT_IN.entry(name.lower(), CallSite(self._session._settings))
        usage = f"{entry.name}({', '.join(entry.signature.names)}) - {inspect.cleandoc(entry.doc or '')}"
        lines = [f"Function: {entry.name}", f"Usage: {usage}"]
        if extended:
            examples = "".join(f"\n      > SELECT {call};\n       {value}" for call, value in entry.examples.items())
            lines.append(f"Extended Usage:\n    Examples:{examples}")
        return lines
