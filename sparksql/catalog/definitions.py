"""The variables and the SQL functions of a session."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from sparksql.catalog.names import Name, folded
from sparksql.catalyst.expressions import Expression, Literal
from sparksql.catalyst.routines import RoutineDefinition
from sparksql.errors import error
from sparksql.settings import Settings

_SESSION_QUALIFIERS = ("", "session", "system.session")


class Variable(NamedTuple):
    value: Literal
    default: Expression  # unresolved, since `SET VAR name = DEFAULT` computes it anew


class SqlFunction(NamedTuple):
    """Like a view, it keeps the settings and the meaning of each table's name that it was made with."""

    definition: RoutineDefinition
    settings: Settings
    parameters: Mapping[str | int, Literal]
    reads: Mapping[tuple[str, ...], Name] | None  # a lasting one needs none, as it sees nothing temporary
    database: str


def variable_key(parts: tuple[str, ...], settings: Settings) -> str | None:
    """The name under which a variable is kept, unless the qualifier rules one out."""
    return folded(parts[-1], settings) if ".".join(parts[:-1]).lower() in _SESSION_QUALIFIERS else None


def required_variable_key(parts: tuple[str, ...], settings: Settings) -> str:
    if (key := variable_key(parts, settings)) is None:
        raise error("UNRESOLVED_VARIABLE", name=".".join(parts))
    return key
