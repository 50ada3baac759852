"""What the analyzer and the optimizer know of functions. `sparksql.functions` supplies them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sparksql.catalyst.expressions import Call, Expression, Literal, Mode, SortOrder
from sparksql.catalyst.types import DataType
from sparksql.errors import Origin
from sparksql.settings import Settings, language


class Function(Protocol):
    """The function of a resolved `Call` or `AggregateCall`."""

    @property
    def name(self) -> str: ...

    @property
    def deterministic(self) -> bool: ...

    @property
    def strict(self) -> bool:
        """Whether a NULL in any argument makes the result NULL."""

    @property
    def right_first(self) -> bool:
        """Whether it evaluates its arguments from the right, as a division does."""

    def is_nullable(self, call: Call) -> bool: ...

    def can_fail(self, call: Call) -> bool:
        """Whether the function itself may raise for some row."""


@dataclass(frozen=True)
class CallSite:
    """Where and how a function is called. `distinct`, `filter` and `ignore_nulls` are for aggregates."""

    settings: Settings
    origin: Origin | None = None
    distinct: bool = False
    filter: Expression | None = None
    ignore_nulls: bool | None = None
    order: tuple[SortOrder, ...] = ()  # of WITHIN GROUP

    @property
    def ansi(self) -> bool:
        return self.settings[language.ANSI]

    @property
    def mode(self) -> Mode:
        return Mode.ANSI if self.ansi else Mode.LEGACY

    @property
    def zone(self) -> str:
        return self.settings[language.TIME_ZONE]


class Functions(Protocol):
    """All functions and operators, by lower-case name."""

    def resolve(self, name: str, args: Sequence[Expression], site: CallSite) -> Expression:
        """Checks and casts resolved arguments, and gives the expression that computes the call."""

    def cast(self, child: Expression, target: DataType, site: CallSite, is_try: bool = False) -> Expression:
        """`CAST(child AS target)` or `TRY_CAST`, if it is allowed."""

    def extract(self, child: Expression, key: Expression, site: CallSite) -> Expression:
        """`child[key]` or `child.key`: a struct's field, an array's element or a map's value."""

    def rank(self, orders: Sequence[SortOrder]) -> Expression:
        """One value, never NULL, that ascends as rows do in this order."""

    def collation_key(self, value: Expression) -> Expression:
        """The value with plain strings, whose bytes compare as its collated ones do."""

    def in_slots(self, entries: Expression, count: int) -> Expression:
        """An array of structs, as one of `count` where each stands at the place that its first field gives."""

    def display(self, name: str, args: Sequence[str], distinct: bool = False, types: Sequence[DataType] = ()) -> str:
        """The name that Spark gives a column computed by this call, from the names of its arguments.

        The name of arithmetic on dates and intervals also depends on the arguments' types.
        """

    def is_aggregate(self, name: str) -> bool: ...

    def is_generator(self, name: str) -> bool: ...

    def has(self, name: str) -> bool: ...

    def named_parameters(self, name: str, site: CallSite) -> Sequence[tuple[str, Literal | None]] | None:
        """Each parameter's name and default, if arguments may be given by name."""

    def evaluate(self, expression: Expression) -> Literal:
        """The value of a foldable expression. Raises what evaluating it raises."""
