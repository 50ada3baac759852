"""Checks of arguments that many methods share."""

from __future__ import annotations

import numbers
import os
from typing import Any, TypeVar

from sparksql.errors import error

T = TypeVar("T")


def function(name: str, value: T) -> T:
    if not callable(value):
        raise error("NOT_EXPECTED_TYPE", name=name, expected="a function", actual=type(value).__name__)
    return value


def count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral):
        raise error("NOT_EXPECTED_TYPE", name=name, expected="int", actual=type(value).__name__)
    if int(value) < least:
        raise error("VALUE_NOT_ALLOWED", name=name, value=value, allowed=f"{least} or more")
    return int(value)


def path_text(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise error("NOT_EXPECTED_TYPE", name=name, expected="a path", actual=type(value).__name__)
    return os.fspath(value)
