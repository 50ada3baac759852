"""The clock of both kinds of stream: ticks fall on whole multiples of an interval, counted from the start of 1970."""

from __future__ import annotations

import threading
import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def tick_after(moment_ms: int, interval_ms: int) -> int:
    return (moment_ms // interval_ms + 1) * interval_ms


def wait_until(moment_ms: int, interruption: threading.Event) -> bool:
    """False if the event is set first."""
    while (left := moment_ms - now_ms()) > 0 and not interruption.wait(left / 1000):
        pass
    return not interruption.is_set()
