"""What names stand for while one statement is analyzed."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sparksql.catalog.definitions import SqlFunction, variable_key
from sparksql.catalog.names import SESSION, Name, meanings
from sparksql.catalog.records import StoredView, Table
from sparksql.catalog.table_source import TableSource
from sparksql.catalog.views import Analysis, QueryView, in_view_shape
from sparksql.catalyst import types as t
from sparksql.catalyst.analysis import AnalysisContext, analyze, analyze_routine
from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Expression, Literal, unalias
from sparksql.catalyst.parser import parse_statement
from sparksql.catalyst.plans import ONE_ROW, LogicalPlan, Project, Scan, SubqueryAlias
from sparksql.catalyst.python import UserFunction
from sparksql.catalyst.routines import Routine
from sparksql.catalyst.unresolved import Select, UnresolvedCast, VersionedRelation
from sparksql.errors import AnalysisException, error
from sparksql.functions.families.environment import fix_query_time
from sparksql.functions.registry import BUILT_IN
from sparksql.settings import Settings
from sparksql.sources.base import check_access
from sparksql.sources.formats import DELTA, FORMATS, connector_for, is_delta, open_source

if TYPE_CHECKING:
    from sparksql.catalog.session_catalog import SessionCatalog
    from sparksql.sources.delta.log import Log

MOST_NESTED_VIEWS = 100
MOST_NESTED_FUNCTIONS = 20


class Resolver:
    """The analyzer's `tables` and `definitions`, for one statement or for one view or function inside it."""

    def __init__(
        self,
        catalog: SessionCatalog,
        database: str,
        reads: Mapping[tuple[str, ...], Name] | None = None,
        outer: Resolver | None = None,
        sees_temporaries: bool = True,
    ) -> None:
        self._catalog, self._database = catalog, database
        self._are_names_fixed = reads is not None
        self.reads = dict(reads or {})
        self.has_read_a_path = False
        self.plans: dict[Name, LogicalPlan | None] = {} if outer is None else outer.plans
        self._routines: dict[Name, Routine | UserFunction | None] = {} if outer is None else outer._routines
        self._open_routines: list[Name] = [] if outer is None else outer._open_routines
        self._sees_temporaries = sees_temporaries
        self._definitions_used: list[Name] = []
        self._calls_read_data = False
        self._settings: Settings = Settings() if outer is None else outer._settings  # of the latest lookup

    def _context(self, settings: Settings, parameters: Mapping[str | int, Literal]) -> AnalysisContext:
        return AnalysisContext(self._catalog.with_database(settings), BUILT_IN, self, parameters, self)

    def analyze(self, plan: LogicalPlan, settings: Settings, parameters: Mapping[str | int, Literal]) -> LogicalPlan:
        return analyze(plan, self._context(settings, parameters))

    def constant(
        self, expression: Expression, settings: Settings, parameters: Mapping[str | int, Literal]
    ) -> Literal | None:
        """The value of an unresolved expression, if it is a constant."""
        if isinstance(expression, Literal):
            return expression
        try:
            plan = self.analyze(Select((expression,), ONE_ROW), settings, parameters)
        except AnalysisException as problem:
            if str(problem.getCondition()).startswith("UNRESOLVED_COLUMN"):
                return None
            raise
        is_constant = isinstance(plan, Project) and unalias(plan.columns[0]).foldable
        return BUILT_IN.evaluate(unalias(plan.expressions[0])) if is_constant else None

    def parse(self, text: str, settings: Settings, parameters: Mapping[str | int, Literal]) -> LogicalPlan | Command:
        return parse_statement(text, settings, lambda written: self.constant(written, settings, parameters), parameters)

    def check_lasts_as_long_as(self, name: Name) -> None:
        for other in (*self.reads.values(), *self._definitions_used):
            if other.is_temporary and not name.is_temporary:
                raise error("INVALID_TEMP_OBJ_REFERENCE", name=name, other=other)

    def _meanings(self, parts: tuple[str, ...], settings: Settings) -> list[Name]:
        names = meanings(parts, self._database, settings)
        return names if self._sees_temporaries else [name for name in names if not name.is_temporary]

    def variable(self, parts: tuple[str, ...], settings: Settings) -> Literal | None:
        key = variable_key(parts, settings)
        if key is None or not self._sees_temporaries or (variable := self._catalog.variables.get(key)) is None:
            return None
        self._definitions_used.append(Name(SESSION, key))
        return variable.value

    def routine(self, name: str) -> Routine | UserFunction | None:
        for key in self._meanings(tuple(name.split(".")), Settings()):
            if key not in self._routines:
                self._routines[key] = self._present_routine(key)
            if (routine := self._routines[key]) is not None:
                self._definitions_used.append(key)
                self._calls_read_data |= isinstance(routine, Routine) and routine.reads_data
                return routine
        return None

    def _present_routine(self, name: Name) -> Routine | UserFunction | None:
        if not isinstance(function := self._catalog.function(name), SqlFunction):
            return function
        inner = Resolver(self._catalog, function.database, function.reads, self, name.is_temporary)
        return inner.analyzed_routine(name, function)

    def analyzed_routine(self, name: Name, function: SqlFunction) -> Routine:
        if name in self._open_routines:
            raise error("CYCLIC_FUNCTION_REFERENCE", name=name)
        if len(self._open_routines) >= MOST_NESTED_FUNCTIONS:
            raise error("QUERY_TOO_COMPLEX", limit=f"nests more than {MOST_NESTED_FUNCTIONS} SQL functions")
        self._open_routines.append(name)
        try:
            context = self._context(function.settings, function.parameters)
            routine = analyze_routine(function.definition, name.parts, context)
        finally:
            self._open_routines.pop()
        reads_data = bool(function.definition.reads_data or self.reads or self.has_read_a_path or self._calls_read_data)
        return dataclasses.replace(routine, reads_data=reads_data)

    def names(self) -> list[str]:
        return [name.name for name in self._catalog.names_in(self._database)]

    def lookup(self, parts: tuple[str, ...], settings: Settings) -> LogicalPlan | None:
        parts, self._settings = tuple(parts), settings
        is_fixed = self._are_names_fixed and parts in self.reads
        for name in [self.reads[parts]] if is_fixed else self._meanings(parts, settings):
            if (plan := self.plan_of(name)) is not None:
                self.reads[parts] = name
                return plan
        if len(parts) == 2 and parts[0].lower() in (*FORMATS, DELTA):
            self.has_read_a_path = True
            return Scan.of(open_source(parts[0].lower(), [parts[1]], {}, None, settings))
        return None

    def at_version(
        self, plan: LogicalPlan, node: VersionedRelation, settings: Settings, parameters: Mapping[str | int, Literal]
    ) -> LogicalPlan:
        from sparksql.sources.delta.source import DeltaSource

        scan = plan.child if isinstance(plan, SubqueryAlias) else plan
        is_view = (name := self.reads.get(node.parts)) is not None and not isinstance(self._catalog.get(name), Table)
        if is_view or not (isinstance(scan, Scan) and isinstance(scan.relation, DeltaSource)):
            raise error("UNSUPPORTED_FEATURE.TIME_TRAVEL", name=".".join(node.parts))
        log = scan.relation.log
        old = Scan.of(DeltaSource(log, self.version(log, node.point, node.is_time, settings, parameters)))
        return old if scan is plan else plan.with_children([old])

    def version(
        self, log: Log, point: Expression, is_time: bool, settings: Settings, parameters: Mapping[str | int, Literal]
    ) -> int:
        """The one that AS OF means."""
        cast = UnresolvedCast(point, t.TIMESTAMP if is_time else t.LONG, is_try=True)
        plan = fix_query_time(self.analyze(Select((cast,), ONE_ROW), settings, parameters))
        value = unalias(plan.expressions[0])
        if not value.foldable or (number := BUILT_IN.evaluate(value).value) is None:
            raise error("INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT", kind="timestamp" if is_time else "version")
        return log.version_at(number) if is_time else number

    def plan_of(self, name: Name, depth: int = 0) -> LogicalPlan | None:
        """That of a lasting table or view is qualified by its whole name."""
        if name in self.plans:
            return self.plans[name]
        if depth >= MOST_NESTED_VIEWS + 1:
            raise error("VIEW_EXCEED_MAX_NESTED_DEPTH", name=name, most=MOST_NESTED_VIEWS)
        plan: LogicalPlan | None
        match found := self._catalog.get(name):
            case QueryView():
                plan = self._temporary_plan(name, found, depth)
            case StoredView():
                plan = SubqueryAlias(name.parts, self._stored_plan(found, depth))
            case Table() if is_delta(found.format):
                from sparksql.sources.delta.source import DeltaSource

                plan = SubqueryAlias(
                    name.parts, Scan.of(DeltaSource(self._catalog.warehouse.log_of(found, self._settings)))
                )
            case Table():
                self._catalog.warehouse.folder_of(found)  # even its columns are closed to a confined user
                self._catalog.shared.has_chars |= any(isinstance(field.dataType, t.CharType) for field in found.schema)
                connector = connector_for(found.format, self._catalog.connectors)
                plan = SubqueryAlias(name.parts, Scan.of(TableSource(self._catalog.warehouse, found, connector)))
            case _:
                if (plan := found) is not None:
                    check_access(plan)
        self.plans[name] = plan
        return plan

    def _temporary_plan(self, name: Name, view: QueryView, depth: int) -> LogicalPlan:
        # The views below come first, so that the analyzer is never entered from inside itself more than once.
        inputs = [self.plan_of(below, depth + 1) for below in view.reads.values()]
        latest = view.latest
        if latest is not None and all(map(operator.is_, latest.inputs, inputs)):
            return latest.plan
        inner = Resolver(self._catalog, view.database, view.reads, self)
        plan = inner.analyze(view.query, view.settings, view.parameters)
        plan = in_view_shape(plan, name, view.query_columns, view.schema, "BINDING", view.settings)
        may_change = inner.has_read_a_path or inner._definitions_used  # files, variables and functions come and go
        view.latest = None if may_change else Analysis(inputs, plan)
        return plan

    def _stored_plan(self, view: StoredView, depth: int) -> LogicalPlan:
        for below in view.reads:
            self.plan_of(below, depth + 1)
        inner, settings = Resolver(self._catalog, view.database, None, self, False), Settings(view.settings)
        query = inner.parse(view.text, settings, {})
        assert isinstance(query, LogicalPlan)
        plan = inner.analyze(query, settings, {})
        return in_view_shape(plan, view.name, view.query_columns, view.schema, view.mode, settings)
