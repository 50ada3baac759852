"""Checks and forms of arguments that many methods share."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Sequence
from typing import Any

from sparksql.errors import IllegalArgumentException, PySparkException, error


class Missing(enum.Enum):
    """The default of a parameter for which None is a value."""

    NO_VALUE = "no value"


def wrong_type(name: str, expected: str, value: object) -> PySparkException:
    actual = type(value).__name__
    if actual in expected.split():  # such as pandas's DataFrame
        actual = f"{type(value).__module__.partition('.')[0]}.{actual}"
    return error("NOT_EXPECTED_TYPE", name=name, expected=expected, actual=actual)


def expect(name: str, value: object, *classes: type) -> None:
    if not isinstance(value, classes) or (isinstance(value, bool) and bool not in classes):
        raise wrong_type(name, " or ".join(cls.__name__ for cls in classes), value)


def illegal(name: str, value: object, allowed: str) -> PySparkException:
    """For the values that Spark refuses with an `IllegalArgumentException`."""
    return error("VALUE_NOT_ALLOWED", raises=IllegalArgumentException, name=name, value=repr(value), allowed=allowed)


def whole_number(name: str, value: Any) -> int:
    """Takes NumPy's integers too."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise wrong_type(name, "int", value)
    return int(value)


def partition_count(count: int) -> int:
    count = whole_number("numPartitions", count)
    if count < 1:
        raise illegal("numPartitions", count, "a number above zero")
    return count


def unpacked(items: Sequence[Any]) -> Sequence[Any]:
    """The arguments of `f(a, b)` or of `f([a, b])`."""
    return list(items[0]) if len(items) == 1 and isinstance(items[0], list | tuple | set) else items


def names_in(name: str, value: str | Sequence[str]) -> tuple[str, ...]:
    """One name, or a list of them."""
    expect(name, value, str, list, tuple)
    names = (value,) if isinstance(value, str) else tuple(value)
    for item in names:
        expect(name, item, str)
    return names


def option_text(value: object) -> str:
    """A setting's or an option's value as Spark spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)
