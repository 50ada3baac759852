"""Values that are computed on first use."""

from __future__ import annotations

import functools
from typing import Any, Self, TypeVar, overload

T = TypeVar("T")


class cached_property(functools.cached_property[T]):
    """As in Python 3.12. That of 3.11 has one lock for all instances, so each query would wait for every other."""

    @overload
    def __get__(self, instance: None, owner: type[Any] | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type[Any] | None = None) -> T: ...
    def __get__(self, instance: object, owner: type[Any] | None = None) -> T | Self:
        return self if instance is None else instance.__dict__.setdefault(self.attrname or "", self.func(instance))
