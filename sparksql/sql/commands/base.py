"""What every command stands on: the session, the lookup of its target, and the plan of its result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, get_type_hints

from sparksql.catalog.names import Name, database_named, folded, is_storable
from sparksql.catalog.records import StoredView, Table
from sparksql.catalog.views import TemporaryView
from sparksql.catalog.warehouse import use_keys
from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Attribute, Literal, new_id
from sparksql.catalyst.plans import LogicalPlan, Values
from sparksql.catalyst.types import DataType, StructField, StructType
from sparksql.errors import error
from sparksql.sources.formats import DELTA, JDBC, is_delta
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
        if isinstance(found, Table):
            use_keys(found, self.settings)
        return name, found

    def table(self, parts: tuple[str, ...]) -> Table:
        """Also takes delta.`path`."""
        if (path := self.delta_path(parts)) is not None:
            return self.warehouse.as_logged(Table(Name(*parts), StructType([]), DELTA, path, False), self.settings)
        name, found = self.find(parts)
        if not isinstance(found, Table):
            raise error("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", name=name)
        return self.warehouse.as_logged(found, self.settings)

    def delta_path(self, parts: tuple[str, ...]) -> str | None:
        """A database may be named delta too, and then a plain name is that of one of its tables."""
        is_path = len(parts) == 2 and is_delta(parts[0])
        is_path = is_path and not (is_storable(parts[1]) and self.warehouse.store.database(DELTA))
        return self.warehouse.given_location(parts[1]) if is_path else None

    def format_of(self, parts: tuple[str, ...]) -> str | None:
        """None unless it names a table."""
        if self.delta_path(parts) is not None:
            return DELTA
        name = self.catalog.find(parts, self.settings)
        return found.format if name is not None and isinstance(found := self.catalog.get(name), Table) else None

    def is_connected(self, format: str | None) -> bool:
        """Whether a table of this format is more than a folder of files."""
        return format is not None and format.lower() in (DELTA, JDBC, *self.catalog.connectors)

    def field(self, fields: Iterable[StructField], name: str) -> StructField | None:
        wanted = folded(name, self.settings)
        return next((field for field in fields if folded(field.name, self.settings) == wanted), None)


Runner: TypeAlias = Callable[[Context, Any], LogicalPlan | None]
R = TypeVar("R", bound=Runner)

RUNNERS: dict[type[Command], Runner] = {}
DELTA_RUNNERS: dict[type[Command], Runner] = {}


def runs(runner: R) -> R:
    """Makes a function the one that carries out the class of its parameter `command`."""
    RUNNERS[get_type_hints(runner)["command"]] = runner
    return runner


def runs_for_delta(runner: R) -> R:
    """As `runs`, for a command whose table is a Delta table."""
    DELTA_RUNNERS[get_type_hints(runner)["command"]] = runner
    return runner


def result(rows: Iterable[Sequence[Any]] = (), nullable: Sequence[str] = (), **types: DataType) -> Values:
    columns = tuple(Attribute(name, data_type, name in nullable, new_id()) for name, data_type in types.items())
    return Values(columns, tuple(tuple(map(Literal, row, types.values())) for row in rows))
