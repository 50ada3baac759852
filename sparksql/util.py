"""The helpers that libraries import from `pyspark` and `pyspark.util`."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sparksql.rdd.tasks import InheritableThread, inheritable_thread_target

__all__ = ["InheritableThread", "VersionUtils", "inheritable_thread_target", "is_remote_only", "keyword_only", "since"]

F = TypeVar("F", bound=Callable[..., Any])


class VersionUtils:
    @staticmethod
    def majorMinorVersion(sparkVersion: str) -> tuple[int, int]:
        if (match := re.fullmatch(r"(\d+)\.(\d+)(\..*)?", sparkVersion)) is None:
            raise ValueError(f"'{sparkVersion}' does not start with a major and a minor version.")
        return int(match[1]), int(match[2])


def is_remote_only() -> bool:
    """Whether only Spark Connect's part of the API is there."""
    return False


def keyword_only(func: F) -> F:
    """Makes a method take only keyword arguments, and leaves those of the last call in `self._input_kwargs`."""

    @functools.wraps(func)
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args:
            raise TypeError(f"{func.__name__} takes only keyword arguments.")
        self._input_kwargs = kwargs
        return func(self, **kwargs)

    return cast(F, method)


def since(version: str | float) -> Callable[[F], F]:
    """Notes in a function's docstring which version brought it."""

    def noted(function: F) -> F:
        function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n\n.. versionadded:: {version}"
        return function

    return noted
