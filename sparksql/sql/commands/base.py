"""What every command stands on: the session, the lookup of its target, and the plan of its result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, get_type_hints

from sparksql.catalog.names import Name, database_named, folded
from sparksql.catalog.records import StoredView, Table
from sparksql.catalog.views import TemporaryView
from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Attribute, Literal, new_id
from sparksql.catalyst.plans import LogicalPlan, Values
from sparksql.catalyst.types import DataType, StructField
from sparksql.errors import error
from sparksql.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from sparksql.sql.session import SparkSession


class Context:
    """One statement of one session."""

    def __init__(self, session: SparkSession, parameters: Mapping[str | int, Literal]) -> None:
        self.session, self.parameters, self.settings = session, parameters, session._settings
        self.catalog, self.cache = session._views, session._application.cache
        self.warehouse = self.catalog.warehouse

    def analyze(self, plan: LogicalPlan) -> LogicalPlan:
        return self.session._analyze(plan, self.parameters)

    def frame(self, analyzed: LogicalPlan) -> DataFrame:
        return DataFrame(self.session, analyzed)

    def database(self, parts: tuple[str, ...] | None) -> str:
        """One that exists. None stands for the current one."""
        return self.warehouse.database(self.catalog.database if parts is None else database_named(parts)).name

    def find(self, parts: tuple[str, ...]) -> tuple[Name, TemporaryView | Table | StoredView]:
        name = self.catalog.existing(parts, self.settings)
        if (found := self.catalog.get(name)) is None:
            raise error("TABLE_OR_VIEW_NOT_FOUND", name=name, suggestion="")
        return name, found

    def table(self, parts: tuple[str, ...]) -> Table:
        name, found = self.find(parts)
        if not isinstance(found, Table):
            raise error("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", name=name)
        return found

    def field(self, fields: Iterable[StructField], name: str) -> StructField | None:
        wanted = folded(name, self.settings)
        return next((field for field in fields if folded(field.name, self.settings) == wanted), None)


Runner: TypeAlias = Callable[[Context, Any], Values | None]
R = TypeVar("R", bound=Runner)

RUNNERS: dict[type[Command], Runner] = {}


def runs(runner: R) -> R:
    """Makes a function the one that carries out the class of its parameter `command`."""
    RUNNERS[get_type_hints(runner)["command"]] = runner
    return runner


def result(rows: Iterable[Sequence[Any]] = (), nullable: Sequence[str] = (), **types: DataType) -> Values:
    columns = tuple(Attribute(name, data_type, name in nullable, new_id()) for name, data_type in types.items())
    return Values(columns, tuple(tuple(map(Literal, row, types.values())) for row in rows))
