"""What a kernel can know of the partition whose rows it is given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_current: ContextVar[Partition] = ContextVar("partition")


class Partition:
    """`streams` holds the state of each call that counts or draws, by that call's own number."""

    def __init__(self, number: int, metrics: Counter[Hashable] | None = None) -> None:
        self.number = number
        self.metrics: Counter[Hashable] = Counter() if metrics is None else metrics  # of its task
        self.streams: dict[int, Any] = {}

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


def current_partition() -> Partition:
    return _current.get(None) or Partition(0)
