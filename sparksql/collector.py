"""Spares Python's garbage collector work that would free nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused(wanted: bool = True) -> Iterator[None]:
    """For making many objects that all stay alive, which the collector would walk again and again."""
    pauses = wanted and gc.isenabled()
    try:
        if pauses:
            gc.disable()
        yield
    finally:
        if pauses:
            gc.enable()
