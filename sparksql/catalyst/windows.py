"""Window functions: as they are written, as they are resolved, and the plan that computes them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple
from typing import Literal as OneOf

from sparksql.catalyst.expressions import Alias, Attribute, Expression, Options, SortOrder, Unfoldable
from sparksql.catalyst.plans import LogicalPlan
from sparksql.catalyst.tree import derived
from sparksql.catalyst.types import DataType
from sparksql.catalyst.unresolved import UnresolvedExpression, UnresolvedPlan

if TYPE_CHECKING:
    from sparksql.catalyst.function import Function


class FrameBound(UnresolvedExpression):
    """One end of a frame. Without an `offset`, PRECEDING and FOLLOWING are unbounded."""

    side: OneOf["PRECEDING", "CURRENT ROW", "FOLLOWING"]
    offset: Expression | None = None


class WindowDefinition(UnresolvedExpression):
    """What stands in the parentheses after OVER. It has two `bounds` or none."""

    keys: tuple[Expression, ...] = ()
    orders: tuple[SortOrder, ...] = ()
    bounds: tuple[FrameBound, ...] = ()
    by_range: bool = False


class WindowName(UnresolvedExpression):
    """`OVER name`, until the parser finds the WINDOW clause that defines it."""

    name: str


class UnresolvedWindow(UnresolvedExpression):
    call: Expression
    window: Expression  # a WindowDefinition or a WindowName


class Qualify(UnresolvedPlan):
    """Filters the rows of a select list after its window functions."""

    condition: Expression
    child: LogicalPlan


class WindowFrame(NamedTuple):
    """Its ends as offsets from the current row, or None where it is unbounded.

    By range the only offset is 0, which takes in the rows that tie with the current one.
    """

    by_range: bool
    start: int | None
    end: int | None

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.end is None

    def __str__(self) -> str:
        start, end = _end_text(self.start, "PRECEDING"), _end_text(self.end, "FOLLOWING")
        return f"{'RANGE' if self.by_range else 'ROWS'} BETWEEN {start} AND {end}"


def _end_text(offset: int | None, side: str) -> str:
    return f"UNBOUNDED {side}" if offset is None else f"{offset} FOLLOWING" if offset else "CURRENT ROW"


class WindowCall(Unfoldable):
    """Applies a primitive to the rows of a frame: an aggregate, or one that reads the rows' positions.

    One with its `own_frame` takes no other, and reads the whole partition.
    """

    function: Function
    args: tuple[Expression, ...]
    data_type: DataType
    declared_nullable: bool
    options: Options = ()
    own_frame: WindowFrame | None = None
    distinct: bool = False
    filter: Expression | None = None

    @derived
    def nullable(self) -> bool:
        return self.declared_nullable


class Framed(Unfoldable):
    """A `value` that reads columns only through `WindowCall`s, so that rows with the same frame share it.

    A frame by range that has a `lower` or `upper` end measures from that value of the sort key, not from the row's own.
    """

    value: Expression
    frame: WindowFrame
    lower: Expression | None = None
    upper: Expression | None = None

    @derived
    def data_type(self) -> DataType:
        return self.value.data_type

    @derived
    def nullable(self) -> bool:
        return self.value.nullable


class Over(Unfoldable):
    """A resolved call with its window, until it has a place in a `Window`."""

    framed: Framed
    keys: tuple[Expression, ...]
    orders: tuple[SortOrder, ...]

    @derived
    def data_type(self) -> DataType:
        return self.framed.data_type

    @derived
    def nullable(self) -> bool:
        return self.framed.nullable


class RankLimit(NamedTuple):
    """Rows for which the ranking `function` gives more than `most` are not wanted."""

    function: str
    most: int


class Window(LogicalPlan):
    """Adds `functions`, each of which names a `Framed`, over the rows that share `keys`, in the order `orders`.

    With a `limit` it may leave out any of the rows beyond it.
    """

    functions: tuple[Alias, ...]
    keys: tuple[Expression, ...]
    orders: tuple[SortOrder, ...]
    child: LogicalPlan
    limit: RankLimit | None = None

    @derived
    def output(self) -> tuple[Attribute, ...]:
        return (*self.child.output, *[column.attribute for column in self.functions])
