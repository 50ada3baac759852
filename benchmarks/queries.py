"""A query of a SQL suite, in the form that each engine takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Query:
    sql: str
    dialects: Mapping[str, str | None] = field(default_factory=dict)  # by engine; None if it cannot run the query
    frame: Callable[[Any], Any] | None = None  # makes the same query from a session, by DataFrame calls
    is_held_out: bool = False


def query(sql: str, **changes: Mapping[str, str] | None) -> Query:
    """Each keyword names an engine, and gives the parts of the text that its dialect spells otherwise."""
    return Query(sql, {engine: None if parts is None else _respelt(sql, parts) for engine, parts in changes.items()})


def _respelt(sql: str, parts: Mapping[str, str]) -> str:
    for old, new in parts.items():
        if old not in sql:
            raise ValueError(f"'{old}' is not in the query {sql}")
        sql = sql.replace(old, new)
    return sql
