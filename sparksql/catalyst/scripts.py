"""EXECUTE IMMEDIATE, and the statements of a script: `BEGIN ... END` and all that can stand inside."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from sparksql.catalyst.commands import Command
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.plans import LogicalPlan

T = TypeVar("T", covariant=True)

ANY_ERROR, NO_DATA = "SQLEXCEPTION", "NOT FOUND"  # what a handler may name besides a condition or an SQLSTATE


def local_key(parts: Sequence[str]) -> str:
    """A statement in a script gets the local variables among its parameters, under keys that no marker has."""
    return "".join([f"\0{part}" for part in parts]).lower()


@dataclass(frozen=True)
class ExecuteImmediate(Command):
    text: Expression
    into: tuple[tuple[str, ...], ...]
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Deferred(Generic[T]):
    """A part of a script. What it says may depend on variables, through IDENTIFIER, so it is read at its turn."""

    read: Callable[[Callable[[Expression], Literal | None]], T]


@dataclass(frozen=True)
class Block(Command):
    label: str | None
    body: tuple[Step, ...]
    variables: tuple[Deferred[LogicalPlan | Command], ...] = ()
    handlers: tuple[tuple[str, Step], ...] = ()


@dataclass(frozen=True)
class Choice:
    """IF or CASE. With a `subject`, each test is a value to compare it with."""

    subject: Deferred[Expression] | None
    branches: tuple[tuple[Deferred[Expression], tuple[Step, ...]], ...]
    otherwise: tuple[Step, ...]


@dataclass(frozen=True)
class Loop:
    """WHILE, REPEAT or LOOP."""

    label: str | None
    body: tuple[Step, ...]
    as_long_as: Deferred[Expression] | None = None
    until: Deferred[Expression] | None = None


@dataclass(frozen=True)
class ForEachRow:
    label: str | None
    body: tuple[Step, ...]
    name: str | None
    query: Deferred[LogicalPlan]


@dataclass(frozen=True)
class Jump:
    """LEAVE or ITERATE."""

    label: str
    leaves: bool


Step: TypeAlias = Block | Choice | Loop | ForEachRow | Jump | Deferred[LogicalPlan | Command]
