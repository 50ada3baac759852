"""Builds errors from the conditions listed in `sparksql.errors.conditions`."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from typing import NamedTuple

from sparksql.errors.exceptions import PySparkException
from sparksql.errors.origin import Origin


class Condition(NamedTuple):
    """What a condition usually raises, its SQLSTATE, and its message as a `str.format` template."""

    exception: type[PySparkException]
    sql_state: str | None
    template: str


@functools.cache
def all_conditions() -> dict[str, Condition]:
    package = importlib.import_module("sparksql.errors.conditions")
    conditions: dict[str, Condition] = {}
    for module in pkgutil.iter_modules(package.__path__):
        conditions |= importlib.import_module(f"{package.__name__}.{module.name}").CONDITIONS
    return conditions


def error(
    condition: str, /, *, at: Origin | None = None, raises: type[PySparkException] | None = None, **values: object
) -> PySparkException:
    """The exception for a condition. `raises` is for the conditions that Spark raises under several classes."""
    entry = all_conditions()[condition]
    parameters = {name: str(value) for name, value in values.items()}
    exception = raises or entry.exception
    return exception(entry.template.format_map(parameters), condition, parameters, entry.sql_state, at)


def unsupported(feature: str, at: Origin | None = None) -> PySparkException:
    """The error for something that Spark does and we do not."""
    return error("NOT_SUPPORTED_BY_SPARKSQL", at=at, feature=feature)


def internal_error(problem: str) -> PySparkException:
    """The error for a fault of our own."""
    return error("INTERNAL_ERROR", problem=problem)
