"""What the table names of one session stand for: its temporary views, the shared views, and paths."""

from __future__ import annotations

import dataclasses
import operator
from collections import Counter
from collections.abc import Mapping

from sparksql.catalog.definitions import StoredFunction, Variable, variable_key
from sparksql.catalog.views import DEFAULT, GLOBAL_TEMP, SESSION, Analysis, QueryView, View, ViewName, folded
from sparksql.catalyst.analysis import AnalysisContext, analyze, analyze_routine
from sparksql.catalyst.expressions import Literal
from sparksql.catalyst.plans import LogicalPlan, Scan
from sparksql.catalyst.routines import Routine, RoutineDefinition
from sparksql.errors import error
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings
from sparksql.sources.base import check_access

CATALOG = "spark_catalog"
MOST_NESTED_VIEWS = 100
MOST_NESTED_FUNCTIONS = 20

_FILE_FORMATS = ("parquet", "csv", "json", "orc", "text", "avro", "xml", "binaryfile", "delta")
_DATABASES_OF_QUALIFIER = {
    (): (SESSION, DEFAULT),
    ("session",): (SESSION,),
    ("system", "session"): (SESSION,),
    (GLOBAL_TEMP,): (GLOBAL_TEMP,),
    (DEFAULT,): (DEFAULT,),
    (CATALOG, DEFAULT): (DEFAULT,),
}


def _meanings(parts: tuple[str, ...], settings: Settings) -> list[ViewName]:
    """The views that a name may stand for, the nearest first."""
    databases = _DATABASES_OF_QUALIFIER.get(tuple(part.lower() for part in parts[:-1]), ())
    return [ViewName(database, folded(parts[-1], settings)) for database in databases]


def _qualified(function: ViewName) -> tuple[str, ...]:
    return (function.name,) if function.is_temporary else (CATALOG, *function)


def name_for_new_view(parts: tuple[str, ...], database: str, settings: Settings) -> ViewName:
    name = ViewName(database, folded(parts[-1], settings))
    if len(parts) == 1 or name in _meanings(parts, settings):
        return name
    if name.is_temporary:
        raise error("INVALID_TEMP_OBJ_QUALIFIER", name=".".join(parts))
    raise error("SCHEMA_NOT_FOUND", name=".".join(parts[:-1]))


class SessionCatalog:
    """`shared` holds the views of `default` and `global_temp`, which all sessions of an application see."""

    def __init__(self, shared: dict[ViewName, View], shared_functions: dict[ViewName, StoredFunction]) -> None:
        self._shared, self._shared_functions = shared, shared_functions
        self._own: dict[ViewName, View] = {}
        self._own_functions: dict[ViewName, StoredFunction] = {}
        self.variables: dict[str, Variable] = {}

    def functions_of(self, name: ViewName) -> dict[ViewName, StoredFunction]:
        """The functions that a function of this name stands among."""
        return self._own_functions if name.is_temporary else self._shared_functions

    def function_names(self) -> list[str]:
        return [".".join(_qualified(name)) for name in (*self._own_functions, *self._shared_functions)]

    def stored_function(
        self, name: ViewName, definition: RoutineDefinition, settings: Settings, parameters: Mapping[str | int, Literal]
    ) -> StoredFunction:
        """Checks the definition of a function, and fixes the types of its result."""
        tables = _Tables(self)
        stored = StoredFunction(definition, settings, parameters, tables.reads)
        routine = tables.analyzed_routine(name, stored)
        tables.check_lasts_as_long_as(name)
        if routine.reads_data and definition.reads_data is False:
            raise error("INVALID_SQL_FUNCTION_DATA_ACCESS", name=name)
        returns = routine.body.schema if isinstance(routine.body, LogicalPlan) else routine.body.data_type
        return stored._replace(definition=dataclasses.replace(definition, returns=returns))

    def _holder(self, name: ViewName) -> dict[ViewName, View]:
        return self._own if name.database == SESSION else self._shared

    def get(self, name: ViewName) -> View | None:
        return self._holder(name).get(name)

    def put(self, name: ViewName, view: View) -> None:
        self._holder(name)[name] = view

    def drop(self, name: ViewName) -> None:
        self._holder(name).pop(name, None)

    def find(self, parts: tuple[str, ...], settings: Settings) -> ViewName | None:
        return next((name for name in _meanings(parts, settings) if self.get(name) is not None), None)

    def views_in(self, database: str) -> list[ViewName]:
        """The views of a database, then the session's own."""
        return sorted(name for name in list(self._shared) if name.database == database) + sorted(self._own)

    def analyze(
        self, plan: LogicalPlan, settings: Settings, parameters: Mapping[str | int, Literal] | None = None
    ) -> LogicalPlan:
        return _Tables(self).analyze(plan, settings, parameters or {})

    def plan_of(self, name: ViewName) -> LogicalPlan | None:
        return _Tables(self).plan_of(name)

    def query_view(
        self,
        name: ViewName,
        query: LogicalPlan,
        column_names: tuple[str, ...] | None,
        settings: Settings,
        parameters: Mapping[str | int, Literal],
    ) -> QueryView:
        """Checks the definition of a SQL view."""
        tables = _Tables(self)
        columns = tables.analyze(query, settings, parameters).output
        if name in tables.plans:
            raise error("RECURSIVE_VIEW", name=name)
        tables.check_lasts_as_long_as(name)
        titles = column_names or tuple(column.name for column in columns)
        if len(titles) != len(columns):
            problem = "NOT_ENOUGH_DATA_COLUMNS" if len(titles) > len(columns) else "TOO_MANY_DATA_COLUMNS"
            raise error(
                f"CREATE_VIEW_COLUMN_ARITY_MISMATCH.{problem}", name=name, expected=len(titles), actual=len(columns)
            )
        for title, count in Counter(folded(title, settings) for title in titles).items():
            if count > 1:
                raise error("COLUMN_ALREADY_EXISTS", name=title)
        return QueryView(query, settings, parameters, tables.reads, columns, titles)


class _Tables:
    """The analyzer's `tables` and `definitions`, for one statement or for one view or function inside it."""

    def __init__(
        self,
        catalog: SessionCatalog,
        reads: Mapping[tuple[str, ...], ViewName] | None = None,
        outer: _Tables | None = None,
        sees_temporaries: bool = True,
    ) -> None:
        self._catalog = catalog
        self._is_in_view = reads is not None
        self.reads = dict(reads or {})
        self.has_read_a_path = False
        self.plans: dict[ViewName, LogicalPlan | None] = {} if outer is None else outer.plans
        self._routines: dict[ViewName, Routine] = {} if outer is None else outer._routines
        self._open_routines: list[ViewName] = [] if outer is None else outer._open_routines
        self._sees_temporaries = sees_temporaries
        self._definitions_used: list[ViewName] = []
        self._calls_read_data = False

    def analyze(self, plan: LogicalPlan, settings: Settings, parameters: Mapping[str | int, Literal]) -> LogicalPlan:
        return analyze(plan, AnalysisContext(settings, BUILT_IN, self, parameters, self))

    def check_lasts_as_long_as(self, name: ViewName) -> None:
        for other in (*self.reads.values(), *self._definitions_used):
            if other.is_temporary and not name.is_temporary:
                raise error("INVALID_TEMP_OBJ_REFERENCE", name=name, other=other)

    def variable(self, parts: tuple[str, ...], settings: Settings) -> Literal | None:
        key = variable_key(parts, settings)
        if key is None or not self._sees_temporaries or (variable := self._catalog.variables.get(key)) is None:
            return None
        self._definitions_used.append(ViewName(SESSION, key))
        return variable.value

    def routine(self, name: str) -> Routine | None:
        for key in _meanings(tuple(name.split(".")), Settings()):
            stored = self._catalog.functions_of(key).get(key)
            if stored is not None and (self._sees_temporaries or not key.is_temporary):
                if key not in self._routines:
                    tables = _Tables(self._catalog, stored.reads, self, key.is_temporary)
                    self._routines[key] = tables.analyzed_routine(key, stored)
                self._definitions_used.append(key)
                self._calls_read_data |= self._routines[key].reads_data
                return self._routines[key]
        return None

    def analyzed_routine(self, name: ViewName, stored: StoredFunction) -> Routine:
        if name in self._open_routines:
            raise error("CYCLIC_FUNCTION_REFERENCE", name=name)
        if len(self._open_routines) >= MOST_NESTED_FUNCTIONS:
            raise error("QUERY_TOO_COMPLEX", limit=f"nests more than {MOST_NESTED_FUNCTIONS} SQL functions")
        self._open_routines.append(name)
        try:
            context = AnalysisContext(stored.settings, BUILT_IN, self, stored.parameters, self)
            routine = analyze_routine(stored.definition, _qualified(name), context)
        finally:
            self._open_routines.pop()
        reads_data = bool(stored.definition.reads_data or self.reads or self.has_read_a_path or self._calls_read_data)
        return dataclasses.replace(routine, reads_data=reads_data)

    def names(self) -> list[str]:
        return [name.name for name in self._catalog.views_in(DEFAULT)]

    def lookup(self, parts: tuple[str, ...], settings: Settings) -> LogicalPlan | None:
        parts = tuple(parts)
        name = self.reads.get(parts) if self._is_in_view else self._catalog.find(parts, settings)
        if name is not None:
            self.reads[parts] = name
            return self.plan_of(name)
        if len(parts) == 2 and parts[0].lower() in _FILE_FORMATS:
            from sparksql.sources.formats import open_source

            self.has_read_a_path = True
            return Scan.of(open_source(parts[0].lower(), [parts[1]], {}, None, settings))
        return None

    def plan_of(self, name: ViewName, depth: int = 0) -> LogicalPlan | None:
        if name in self.plans:
            return self.plans[name]
        view = self._catalog.get(name)
        if isinstance(view, LogicalPlan):
            check_access(view)
        self.plans[name] = self._present_plan(name, view, depth) if isinstance(view, QueryView) else view
        return self.plans[name]

    def _present_plan(self, name: ViewName, view: QueryView, depth: int) -> LogicalPlan:
        if depth >= MOST_NESTED_VIEWS:
            raise error("VIEW_EXCEED_MAX_NESTED_DEPTH", name=name, most=MOST_NESTED_VIEWS)
        # The views below come first, so that the analyzer is never entered from inside itself more than once.
        inputs = [self.plan_of(below, depth + 1) for below in view.reads.values()]
        latest = view.latest
        if latest is not None and all(map(operator.is_, latest.inputs, inputs)):
            return latest.plan
        tables = _Tables(self._catalog, view.reads, self, name.is_temporary)
        plan = view.in_first_shape(tables.analyze(view.query, view.settings, view.parameters), name)
        may_change = tables.has_read_a_path or tables._definitions_used  # files, variables and functions come and go
        view.latest = None if may_change else Analysis(inputs, plan)
        return plan
