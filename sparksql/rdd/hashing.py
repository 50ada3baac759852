"""Which partition a key belongs to.

Workers start with one hash seed, so they hash text alike. What is left are the hashes that come from an address:
those of None (before Python 3.12), of NaN, and of classes and functions.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from operator import mod
from types import BuiltinFunctionType, FunctionType
from typing import Any

_builtin_hash = hash
_NONE_HAS_AN_ADDRESS = sys.version_info < (3, 12)
_PLAIN = frozenset({int, str, bytes, bool})


def portable_hash(x: Any) -> int:
    """Equal for keys that are equal in Python, in every worker."""
    return _builtin_hash(_stand_in(x))


def _stand_in(key: Any) -> Any:
    kind: Any = type(key)
    if kind in _PLAIN:
        return key
    if key is None:
        return 0
    if isinstance(key, float):
        return key if key == key else 0
    if kind.__hash__ is tuple.__hash__:
        return tuple(map(_stand_in, key))
    if kind.__hash__ is frozenset.__hash__:
        return frozenset(map(_stand_in, key))
    if isinstance(key, type | FunctionType | BuiltinFunctionType):
        return key.__qualname__
    if _NONE_HAS_AN_ADDRESS and isinstance(kind.__hash__, FunctionType):
        # A dataclass or a class of the user's calls `hash` on its fields, and one of them may be None.
        before, builtins.hash = builtins.hash, portable_hash
        try:
            return _builtin_hash(key)
        finally:
            builtins.hash = before
    return key


def _stand_for_themselves(keys: list[Any]) -> bool:
    kinds = set(map(type, keys))
    if kinds == {tuple}:
        keys = list(chain.from_iterable(keys))
        kinds = set(map(type, keys))
    return kinds <= _PLAIN or (kinds <= {float, *_PLAIN} and all(key == key for key in keys))


@dataclass(frozen=True)
class Partitioner:
    """RDDs with equal partitioners hold equal keys in the partitions of the same number."""

    numPartitions: int
    partitionFunc: Callable[[Any], int] = portable_hash

    def __call__(self, k: Any) -> int:
        return self.partitionFunc(k) % self.numPartitions

    def numbers(self, keys: list[Any]) -> Iterable[int]:
        if self.partitionFunc is not portable_hash:
            return map(mod, [self.partitionFunc(key) for key in keys], repeat(self.numPartitions))
        hashes = map(_builtin_hash if _stand_for_themselves(keys) else portable_hash, keys)
        return map(mod, hashes, repeat(self.numPartitions))
