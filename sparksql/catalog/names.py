"""The names of databases, tables, views and functions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from sparksql.errors import error
from sparksql.settings import Settings, language

CATALOG = "spark_catalog"
SESSION = ""  # the database of a session's temporary views and functions
GLOBAL_TEMP = "global_temp"
DEFAULT = "default"

_LASTING_NAME = re.compile(r"\w{1,128}", re.ASCII)


class Name(NamedTuple):
    database: str
    name: str

    @property
    def is_temporary(self) -> bool:
        return self.database in (SESSION, GLOBAL_TEMP)

    @property
    def parts(self) -> tuple[str, ...]:
        """With all its qualifiers."""
        return (CATALOG, *self) if not self.is_temporary else tuple(self) if self.database else (self.name,)

    def __str__(self) -> str:
        return f"{self.database}.{self.name}" if self.database else self.name


def folded(name: str, settings: Settings) -> str:
    """The form in which names are compared."""
    return name if settings[language.CASE_SENSITIVE] else name.lower()


def check_distinct(columns: Iterable[str], settings: Settings) -> None:
    seen = set()
    for column in columns:
        if folded(column, settings) in seen:
            raise error("COLUMN_ALREADY_EXISTS", name=column)
        seen.add(folded(column, settings))


def database_named(parts: tuple[str, ...]) -> str:
    """Databases do not nest, so a longer name gives one that cannot exist."""
    return ".".join(parts[1:] if len(parts) > 1 and parts[0].lower() == CATALOG else parts).lower()


def lasting_name(parts: tuple[str, ...], current: str) -> Name:
    """Lasting names are in lower case whatever the settings, since folders bear them."""
    qualifier = parts[1:-1] if len(parts) > 1 and parts[0].lower() == CATALOG else parts[:-1]
    if len(qualifier) > 1:
        raise error("REQUIRES_SINGLE_PART_NAMESPACE", name=".".join(parts))
    database = qualifier[0].lower() if qualifier else current
    if database in (SESSION, GLOBAL_TEMP):
        raise error("SCHEMA_NOT_FOUND", name=database)
    return Name(database, parts[-1].lower())


def meanings(parts: tuple[str, ...], current: str, settings: Settings) -> list[Name]:
    """What a name may stand for, the nearest first."""
    qualifier, last = tuple(part.lower() for part in parts[:-1]), folded(parts[-1], settings)
    if qualifier in ((GLOBAL_TEMP,), ("system", "session")):
        return [Name(GLOBAL_TEMP if len(qualifier) == 1 else SESSION, last)]
    own = [Name(SESSION, last)] if qualifier in ((), ("session",)) else []
    stored = Name(current if qualifier in ((), (CATALOG,)) else database_named(qualifier), last.lower())
    return own if stored.is_temporary else [*own, stored]


def temporary_name(parts: tuple[str, ...], database: str, settings: Settings) -> Name:
    name = Name(database, folded(parts[-1], settings))
    if len(parts) > 1 and name not in meanings(parts, DEFAULT, settings):
        raise error("INVALID_TEMP_OBJ_QUALIFIER", name=".".join(parts))
    return name


def is_storable(name: str) -> bool:
    return _LASTING_NAME.fullmatch(name) is not None


def check_storable(name: str) -> None:
    """This is what keeps a name from leading out of the warehouse."""
    if not is_storable(name):
        raise error("INVALID_SCHEMA_OR_RELATION_NAME", name=name)


def matching(names: Iterable[str], pattern: str | None) -> list[str]:
    """The names that a SHOW pattern selects: `*` is any text, `|` parts the choices, and case does not count."""
    if pattern is None:
        return list(names)
    choices = [".*".join(map(re.escape, re.split(r"\*+", choice))) for choice in pattern.strip().split("|")]
    return list(filter(re.compile("|".join(choices), re.IGNORECASE).fullmatch, names))
