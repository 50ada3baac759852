"""What the names of one session stand for: its temporary views, the shared ones, and the warehouse's tables."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sparksql.catalog.definitions import SqlFunction, Variable
from sparksql.catalog.names import GLOBAL_TEMP, SESSION, Name, meanings
from sparksql.catalog.padding import DeclaredLengths
from sparksql.catalog.records import StoredView, Table
from sparksql.catalog.resolver import Resolver
from sparksql.catalog.views import TemporaryView
from sparksql.catalog.warehouse import Warehouse
from sparksql.catalyst.analysis.relations import inherit_scope
from sparksql.catalyst.commands import CreateFunction, CreatePythonFunction
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.function import CallSite
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.python import UserFunction
from sparksql.errors import error
from sparksql.settings import Settings, catalog
from sparksql.sources.connector import Connector
from sparksql.storage.access import is_confined


@dataclass
class SharedCatalog:
    """What all sessions of an application see."""

    warehouse: Warehouse
    load_python: Callable[[str, str], UserFunction]  # from a function's name and its `module.callable`
    global_views: dict[Name, TemporaryView] = field(default_factory=dict)
    has_chars: bool = False  # whether any plan may read a CHAR column


class SessionCatalog:
    def __init__(self, shared: SharedCatalog, settings: Settings) -> None:
        self.shared = shared
        self.database = settings[catalog.DEFAULT_DATABASE].lower()  # the current one
        self._own_views: dict[Name, TemporaryView] = {}
        self.own_functions: dict[Name, SqlFunction | UserFunction] = {}
        self.variables: dict[str, Variable] = {}
        self.connectors: dict[str, Connector] = {}  # registered ones, by lower-case name

    @property
    def warehouse(self) -> Warehouse:
        return self.shared.warehouse

    def with_database(self, settings: Settings) -> Settings:
        """The settings from which `current_database()` learns its value."""
        is_known = settings[catalog.DEFAULT_DATABASE] == self.database
        return settings if is_known else settings.updated({catalog.DEFAULT_DATABASE.key: self.database})

    def resolver(self) -> Resolver:
        return Resolver(self, self.database)

    def analyze(
        self, plan: LogicalPlan, settings: Settings, parameters: Mapping[str | int, Literal] | None = None
    ) -> LogicalPlan:
        plan = self.resolver().analyze(plan, settings, parameters or {})
        return inherit_scope(DeclaredLengths(CallSite(settings)).padded(plan), plan) if self.shared.has_chars else plan

    def _holder(self, name: Name) -> dict[Name, TemporaryView]:
        return self._own_views if name.database == SESSION else self.shared.global_views

    def get(self, name: Name) -> TemporaryView | Table | StoredView | None:
        return self._holder(name).get(name) if name.is_temporary else self.warehouse.find(name)

    def put(self, name: Name, view: TemporaryView) -> None:
        self._holder(name)[name] = view

    def drop(self, name: Name) -> None:
        if name.is_temporary:
            self._holder(name).pop(name, None)
        else:
            self.warehouse.drop(name)

    def find(self, parts: tuple[str, ...], settings: Settings) -> Name | None:
        return next((name for name in meanings(parts, self.database, settings) if self.get(name) is not None), None)

    def existing(self, parts: tuple[str, ...], settings: Settings) -> Name:
        if (name := self.find(parts, settings)) is None:
            raise error("TABLE_OR_VIEW_NOT_FOUND", name=".".join(parts), suggestion="")
        return name

    def names_in(self, database: str) -> list[Name]:
        """The tables and views of a database, then the session's own views."""
        if database in (SESSION, GLOBAL_TEMP):
            shared = sorted(self.shared.global_views.copy()) if database else []
        else:
            shared = [Name(database, name) for name in self.warehouse.store.tables(database)]
        return shared + sorted(self._own_views)

    def plan_of(self, name: Name) -> LogicalPlan | None:
        return self.resolver().plan_of(name)

    def register_python(self, name: str, function: UserFunction) -> None:
        self.own_functions[Name(SESSION, name)] = function

    def check_visible(self, name: Name) -> None:
        """A confined user learns nothing of what comes from files outside the allowed folders."""
        if is_confined():
            self.plan_of(name)

    def function(self, name: Name) -> SqlFunction | UserFunction | None:
        if name.is_temporary:
            return self.own_functions.get(name)
        if (stored := self.warehouse.store.function(name)) is None:
            return None
        settings = Settings(stored.settings)
        command = Resolver(self, stored.database, sees_temporaries=False).parse(stored.text, settings, {})
        if isinstance(command, CreatePythonFunction):
            return self.shared.load_python(name.name, command.target)
        assert isinstance(command, CreateFunction)
        is_table = isinstance(command.definition.body, LogicalPlan)
        returns = stored.returns if is_table else stored.returns.fields[0].dataType
        return SqlFunction(
            dataclasses.replace(command.definition, returns=returns), settings, {}, None, stored.database
        )

    def find_function(self, parts: tuple[str, ...]) -> Name | None:
        return next(filter(self.has_function, meanings(parts, self.database, Settings())), None)

    def has_function(self, name: Name) -> bool:
        return name in self.own_functions if name.is_temporary else bool(self.warehouse.store.function(name))

    def functions_in(self, database: str) -> list[Name]:
        """The SQL functions of a database, then the session's own."""
        return [Name(database, name) for name in self.warehouse.store.functions(database)] + sorted(self.own_functions)
