"""What the analyzer is given, and what it keeps track of while it runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.function import CallSite, Functions
from sparksql.catalyst.ids import renewed
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.python import DirectName, Shape, UserFunction
from sparksql.catalyst.routines import Routine
from sparksql.errors import Origin, error
from sparksql.settings import Settings, language

if TYPE_CHECKING:
    from sparksql.catalyst.analysis.scope import NameIndex, Resolved
    from sparksql.catalyst.analysis.subqueries import Enclosing
    from sparksql.catalyst.unresolved import VersionedRelation

# Each use of a view or a common table expression copies it, so a few lines can describe a vast plan.
MOST_COPIED_NODES = 50_000


class Tables(Protocol):
    """Tables and views by name."""

    def lookup(self, parts: tuple[str, ...], settings: Settings) -> LogicalPlan | None:
        """An analyzed plan, or None if nothing has this name."""

    def at_version(
        self, plan: LogicalPlan, node: VersionedRelation, settings: Settings, parameters: Mapping[str | int, Literal]
    ) -> LogicalPlan:
        """What `lookup` gave, as it was at the node's version or time."""

    def names(self) -> list[str]:
        """The names to suggest in place of an unknown one."""


class Definitions(Protocol):
    """The variables and functions that statements have declared."""

    def variable(self, parts: tuple[str, ...], settings: Settings) -> Literal | None:
        """The present value."""

    def routine(self, name: str) -> Routine | UserFunction | None:
        """By a lower-case name, which may have qualifiers."""


@dataclass(frozen=True)
class AnalysisContext:
    settings: Settings
    functions: Functions
    tables: Tables
    parameters: Mapping[str | int, Literal] = field(default_factory=dict)
    definitions: Definitions | None = None


@dataclass
class CommonTable:
    plan: LogicalPlan | None  # None where a recursive query cannot read itself
    used: bool = False


class Analysis:
    """One run of the analyzer. `resolve` is the pass itself, which subqueries enter again."""

    def __init__(self, context: AnalysisContext, resolve: Callable[[Analysis, LogicalPlan], Resolved]) -> None:
        self.context, self.resolve = context, resolve
        self.settings, self.functions = context.settings, context.functions
        self.site = CallSite(context.settings)
        self.key: Callable[[str], str] = str if context.settings[language.CASE_SENSITIVE] else str.lower
        self.common_tables: list[dict[str, CommonTable]] = []  # of each WITH that is open, innermost last
        self.enclosing: list[Enclosing] = []  # of each subquery that is open, innermost last
        self.inputs: list[LogicalPlan] = []  # of the operator at hand
        self.open_recursions = 0
        self.indexes: dict[int, NameIndex] = {}  # by the identity of a scope's columns
        self._copied_nodes = 0

    def at(self, origin: Origin | None) -> CallSite:
        return self.site if origin is None else CallSite(self.settings, origin)

    def call(self, name: str, *args: Expression, origin: Origin | None = None) -> Expression:
        return self.functions.resolve(name, args, self.at(origin))

    def routine(self, name: str) -> Routine | None:
        """A function written in SQL."""
        found = self._defined(name)
        return found if isinstance(found, Routine) else None

    def python_function(self, name: str) -> UserFunction | None:
        found = self._defined(name)
        return found if isinstance(found, UserFunction) else None

    def is_aggregate(self, name: str) -> bool:
        if self.functions.has(name):
            return self.functions.is_aggregate(name)
        function = self.python_function(name)
        return function is not None and function.shape is Shape.AGGREGATE

    def _defined(self, name: str) -> Routine | UserFunction | None:
        """A built-in function hides the user's."""
        if isinstance(name, DirectName):
            return name.function
        definitions = self.context.definitions
        return None if definitions is None or self.functions.has(name) else definitions.routine(name)

    def copy(self, plan: LogicalPlan) -> tuple[LogicalPlan, Mapping[int, int]]:
        """The plan under new ids, and the new id for each old one."""
        copy = renewed(plan)
        self._copied_nodes += copy.node_count
        if self._copied_nodes > MOST_COPIED_NODES:
            limit = f"repeats more than {MOST_COPIED_NODES:,} operators of its views, DataFrames and WITH queries"
            raise error("QUERY_TOO_COMPLEX", limit=limit)
        return copy.plan, copy.ids
