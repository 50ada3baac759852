"""The user's Python in a plan. Catalyst knows its types, and nothing of how it runs."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

from sparksql.catalyst.expressions import Alias, Attribute, Call, Expression, Literal, SortOrder
from sparksql.catalyst.generators import Generate
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.tree import derived
from sparksql.catalyst.types import DataType, StructType
from sparksql.catalyst.unresolved import UnresolvedExpression, UnresolvedPlan
from sparksql.errors import error
from sparksql.settings import Settings

_next_number = itertools.count().__next__


class Shape(enum.Enum):
    SCALAR = enum.auto()
    ITERATOR = enum.auto()  # a scalar one that wants all batches of a partition in one call
    AGGREGATE = enum.auto()
    TABLE = enum.auto()


class Body(Protocol):
    """Turns Arrow batches into others, in a worker process. It has a name for EXPLAIN, and can be pickled."""

    def __call__(self, batches: Iterator[Any], /) -> Iterable[Any]: ...


class ValueBody(Body, Protocol):
    """Its batches have one column, with a value for each row of its input."""

    def apply(self, columns: Sequence[Any], rows: int) -> Any:
        """The values for one batch, in the calling process."""

    def evaluate(self, columns: Sequence[Any], rows: int) -> Any:
        """The same, in a worker process."""

    def after(self, inner: Sequence[tuple[ValueBody, int] | None]) -> ValueBody:
        """One body for this and those that give its arguments, each with the number of columns that it takes."""


class Argument(NamedTuple):
    data_type: DataType
    keyword: str | None = None
    constant: Literal | None = None
    is_table: bool = False


class TableNeeds(NamedTuple):
    """What a table function gives, and how it wants its table. `body` takes the arguments and the keys' types."""

    schema: StructType
    body: Callable[[Sequence[Argument], Sequence[DataType]], Body]
    layout: Layout
    selected: tuple[Expression, ...] = ()


class Layout(NamedTuple):
    """How a table is divided among the instances of a table function."""

    keys: tuple[Expression, ...] = ()
    orders: tuple[SortOrder, ...] = ()
    is_single: bool = False

    @property
    def divides(self) -> bool:
        return bool(self.keys) or self.is_single


class UserFunction:
    """What a name stands for. An aggregate's body takes one column, with an array of structs for each group."""

    name: str
    shape: Shape
    deterministic: bool
    reads_single_rows = True  # which a table function must, in a lateral join

    @property
    def data_type(self) -> DataType:
        raise NotImplementedError

    def value_body(self, arguments: Sequence[Argument], settings: Settings) -> ValueBody:
        raise NotImplementedError

    def table_needs(self, arguments: Sequence[Argument], settings: Settings) -> TableNeeds:
        raise NotImplementedError


class DirectName(str):
    """The name in a call that brings its function along. It equals no other name, but shows as the function's."""

    function: UserFunction

    @classmethod
    def of(cls, function: UserFunction) -> Self:
        name = cls(f"python_function_{_next_number()}")
        name.function = function
        return name

    def __str__(self) -> str:
        return self.function.name


class PythonFunction(NamedTuple):
    """The `Function` of a `PythonCall`."""

    title: str
    body: ValueBody
    deterministic: bool
    is_iterator: bool = False
    strict: bool = False
    right_first: bool = False

    @property
    def name(self) -> str:
        return f"python:{self.title}"  # rules know built-in functions by their names

    def is_nullable(self, call: Call) -> bool:
        return True

    def can_fail(self, call: Call) -> bool:
        return True


class PythonCall(Call):
    """Runs once for each row that reaches it, even if its arguments are constant."""

    function: PythonFunction

    @derived
    def foldable(self) -> bool:
        return False


class EvalPython(LogicalPlan):
    """Adds a column that names a `PythonCall` of an iterator, which gets the whole of each partition."""

    column: Alias
    child: LogicalPlan

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return (*self.child.output, self.column.attribute)


class UnresolvedMapPython(UnresolvedPlan):
    """`bind` gives the body for the types of the child's columns, of which the first `keys` form groups if given."""

    bind: Callable[[Sequence[DataType]], Body]
    result: StructType
    child: LogicalPlan
    keys: int | None = None


class MapPython(LogicalPlan):
    """Gives whatever rows its body makes of each partition's `args`."""

    body: Body
    args: tuple[Attribute, ...]
    columns: tuple[Attribute, ...]
    child: LogicalPlan

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return self.columns


class PythonGenerate(Generate):
    """A table function. `source` is a struct of its arguments, and `parts` are places among the function's columns.

    The body gives at least one batch for each that it takes, before it takes the next. A last column tells which row
    of the input each row belongs to. What the function gives at its end belongs to the last row.
    """

    body: Body | None = None


class TableArgument(UnresolvedExpression):
    """`TABLE(query)` among the arguments of a table function."""

    query: LogicalPlan
    layout: Layout = Layout()

    @property
    def data_type(self) -> DataType:
        raise error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_TABLE_ARGUMENT", at=self.origin)
