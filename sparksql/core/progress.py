"""A bar on the terminal while something takes long."""

from __future__ import annotations

import contextlib
import shutil
import threading
import time
from collections.abc import Sequence
from typing import TextIO

from sparksql.core import events
from sparksql.core.tracker import StageRecord, Tracker

_QUIET_SECONDS, _SECONDS_BETWEEN_BARS = 0.5, 0.1


def progress_line(stages: Sequence[StageRecord], width: int) -> str:
    """A bar for each of the first stages, with its finished, running and total tasks."""
    bars = []
    for stage in stages[:3]:
        head = f"[Stage {stage.id}:"
        tail = f"({stage.tasks_done} + {stage.tasks_running}) / {stage.task_count}]"
        room = max(1, width // len(stages[:3]) - len(head) - len(tail))
        bars.append(head + ("=" * (room * stage.tasks_done // stage.task_count) + ">").ljust(room) + tail)
    return "".join(bars)[:width]


class ProgressBar:
    """Shows the running stages and the time taken, from `start` to `stop`. With no tracker, it shows only the time.

    As a listener it follows the runtime's jobs, and wipes its line before a job's caller goes on.
    """

    def __init__(self, tracker: Tracker | None, terminal: TextIO) -> None:
        self._tracker, self._terminal = tracker, terminal
        self._lock = threading.Lock()
        self._since: float | None = None
        self._is_drawn = self._is_watching = False

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.JobEnded):
            self.stop()
        if isinstance(event, events.JobStarted | events.JobEnded) and self._tracker:
            for job in self._tracker.running_jobs()[:1]:
                self.start(job.started)

    def start(self, since: float) -> None:
        with self._lock:
            self._since = since
            if not self._is_watching:
                self._is_watching = True
                threading.Thread(target=self._watch, name="sparksql-progress", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._since = None
            self._show("")

    def _watch(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_BARS)
            with self._lock:
                if self._since is None:
                    self._is_watching = False
                    return
                if (seconds := time.time() - self._since) >= _QUIET_SECONDS:
                    clock, width = f" {seconds:.1f} s", shutil.get_terminal_size().columns - 1
                    stages = self._tracker.running_stages() if self._tracker else []
                    self._show(((progress_line(stages, width - len(clock)) or "Running for") + clock)[:width])

    def _show(self, line: str) -> None:
        if line or self._is_drawn:
            with contextlib.suppress(OSError, ValueError):
                print(f"\r\x1b[K{line}\r", end="", file=self._terminal, flush=True)
        self._is_drawn = bool(line)
