"""How a rule is declared.

A rule is a pure function that returns its argument, the same object, when it has nothing to do. No rule lets an
expression that `can_fail` meet rows that the query guards it from. A rule may spare it rows, and so spare an error.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from sparksql.catalyst.expressions import AggregateCall, Expression
from sparksql.catalyst.function import CallSite, Functions
from sparksql.catalyst.tree import Node
from sparksql.settings import Settings

if TYPE_CHECKING:
    from sparksql.catalyst.optimizer.estimator import Estimator

T = TypeVar("T")
Descent: TypeAlias = Generator[Any, Any, T]


class Order(enum.Flag):
    TOP_DOWN = enum.auto()
    BOTTOM_UP = enum.auto()
    WHOLE_PLAN = enum.auto()  # called once, if the plan holds one of its classes, and walks the plan itself


class Rule(NamedTuple):
    name: str
    apply: Callable[[Any, Context], Any]
    classes: tuple[type[Node], ...]
    order: Order
    required: bool


class Batch(NamedTuple):
    """Its rules on single nodes share one walk, which repeats them on a node until none fires. The others follow."""

    name: str
    rules: tuple[Rule, ...]


@dataclass
class Context:
    """What rules may consult."""

    settings: Settings
    functions: Functions
    estimator: Estimator
    excluded: frozenset[str]
    simplify: Callable[[Expression], Expression] = lambda expression: expression  # applies the rules on expressions

    def allows(self, name: str) -> bool:
        return name not in self.excluded and "*" not in self.excluded

    def aggregate(self, name: str, *args: Expression, where: Expression | None = None) -> AggregateCall:
        """A call of a primitive aggregate."""
        call = self.functions.resolve(name, args, CallSite(self.settings, filter=where))
        assert isinstance(call, AggregateCall), f"{name} is no primitive"
        return call


def rule(
    *classes: type[Node], order: Order = Order.BOTTOM_UP, required: bool = False
) -> Callable[[Callable[[Any, Context], Any]], Rule]:
    """Declares a rule on plans or expressions of these classes. A `required` one cannot be excluded."""
    return lambda apply: Rule(apply.__name__, apply, classes, order, required)


def descend(start: Descent[T]) -> T:
    """Runs a recursive function off the stack. It is written as a generator that yields its recursive calls."""
    stack: list[Descent[Any]] = [start]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return result
