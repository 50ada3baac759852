"""PySpark's public names, and which of them we lack.

`docs/make_pyspark_names.py` writes the names. Each line is a module or class, then its members. `<sql.Row` names a
base class, and `select:sql.DataFrame` says what a member is or gives.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sparksql.alias import counterpart
from sparksql.errors import PySparkException
from sparksql.moving.members import own_members, refusal

NAMES_FILE = Path(__file__).with_name("pyspark_names.txt")
MISSING = "is not in sparksql"


class Gap(NamedTuple):
    name: str
    problem: str


@functools.cache
def _lines() -> dict[str, list[str]]:
    return {line[0]: line[1:] for line in map(str.split, NAMES_FILE.read_text(encoding="utf-8").splitlines())}


def is_class(path: str) -> bool:
    return path.rpartition(".")[2][0].isupper()


@functools.cache
def members(path: str) -> dict[str, str | None]:
    """The members that a module or class has in PySpark, each with the class that it is or gives."""
    own = (word.partition(":") for word in _lines().get(path, ()) if word[0] != "<")
    inherited = {name: gives for base in bases(path) for name, gives in members(base).items()}
    return inherited | {name: f"pyspark.{gives}" if gives else None for name, _, gives in own}


def bases(path: str) -> list[str]:
    return [f"pyspark.{word[1:]}" for word in _lines().get(path, ()) if word[0] == "<"]


@functools.cache
def ours(path: str) -> object | None:
    """Our module or class for one of PySpark's."""
    if not is_class(path):
        try:
            return counterpart(path)
        except ImportError:  # it needs an extra that is not installed
            return None
    owner, _, name = path.rpartition(".")
    return getattr(ours(owner), name, None)


def missing_module(name: str) -> Gap | None:
    """The outermost package on the way to a module that has no counterpart."""
    parts = name.split(".")
    packages = (".".join(parts[: end + 1]) for end in range(len(parts)))
    return next((Gap(package, MISSING) for package in packages if ours(package) is None), None)


@functools.cache
def gap(path: str, name: str) -> Gap | None:
    """What is wrong with a member of a module or class that we have."""
    owner = ours(path)
    title = f"{path.rpartition('.')[2] if is_class(path) else path}.{name}"
    if inspect.isclass(owner):
        member = inspect.getattr_static(owner, name, None)
        is_there = any(name in own_members(base) for base in owner.__mro__) or name in _made_on_use(owner)
    else:
        member = getattr(owner, name, None)
        is_there = hasattr(owner, name) or ours(f"{path}.{name}") is not None
    if failure := refusal(member) or _refused_function(owner, name):
        return Gap(title, f"is refused: {failure.getMessage().partition('] ')[2]}")
    return None if is_there else Gap(title, MISSING)


def _refused_function(owner: object, name: str) -> PySparkException | None:
    """These can be called, and it is the analyzer that refuses them."""
    from sparksql.functions.families import refused

    return refused.refusal(name) if owner is ours("pyspark.sql.functions") and name in refused.REFUSED else None


def _made_on_use(kind: type) -> list[str]:
    """A class whose `__getattr__` makes its methods lists them in a class method `__dir__`."""
    lister = inspect.getattr_static(kind, "__dir__")
    return lister.__func__(kind) if isinstance(lister, classmethod) else []


def all_gaps() -> Iterator[tuple[str, str, Gap]]:
    """Each public member that we lack, with its module or class. A missing module or class hides what is in it."""
    for path, words in _lines().items():
        owner, _, name = path.rpartition(".")
        if ours(path) is not None:
            names = (word.partition(":")[0] for word in words if word[0] != "<")
            yield from ((path, name, found) for name in names if (found := gap(path, name)))
        elif not is_class(path) and ours(owner) is not None:
            yield owner, name, Gap(path, MISSING)


@functools.cache
def _classes() -> dict[str, object]:
    return {path: found for path in _lines() if is_class(path) and (found := ours(path)) is not None}


def path_of(kind: object) -> str | None:
    """The path under which one of our classes is listed, if it is."""
    return next((path for path, found in _classes().items() if found is kind), None)


@functools.cache
def owners_of(name: str) -> list[str]:
    """The classes that we have and that have such a member in PySpark. The best known come first."""
    return sorted((path for path in _classes() if name in members(path)), key=lambda path: path.count("."))
