"""The inside of an engine's process. It runs in each engine's venv, so it needs only the standard library."""

from __future__ import annotations

import os
import pickle
import resource
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable


class Subject(Protocol):
    """An engine that is ready to run cases. Making it is its set-up."""

    @property
    def version(self) -> str: ...

    def run(self, case: Any) -> Any:
        """The work that is timed."""

    def answer(self, result: Any) -> Any:
        """What `run` gave, in a form that unpickles without the engine."""

    def spilled_bytes(self) -> int | None:
        """Since the start, or None if the engine does not tell."""


@runtime_checkable
class _Closable(Protocol):
    def close(self) -> None:
        """Stops what would outlive the process."""


class Ready(NamedTuple):
    version: str
    seconds: float


class Sample(NamedTuple):
    """One run of one case."""

    case: str
    seconds: float
    answer: Any
    spilled_bytes: int | None


class Failed(NamedTuple):
    case: str
    message: str


class Finished(NamedTuple):
    peak_memory: int


def measure(set_up: Callable[[], Subject], cases: Mapping[str, Any], passes: int) -> Iterator[object]:
    """Runs all cases in turn, `passes` times over, so that no case finds the processor's caches as it left them."""
    start = time.perf_counter()
    subject = set_up()
    yield Ready(subject.version, time.perf_counter() - start)
    working = dict(cases)
    for _ in range(passes):
        for name, case in list(working.items()):
            try:
                yield _sample(subject, name, case)
            except Exception as failure:
                traceback.print_exc()
                del working[name]
                yield Failed(name, f"{type(failure).__name__}: {failure}")
    if isinstance(subject, _Closable):
        subject.close()
    # On Linux, `ru_maxrss` starts from the parent's peak. On macOS it is in bytes.
    yield Finished(linux_peak_memory(os.getpid()) or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def linux_peak_memory(pid: int) -> int | None:
    status = Path(f"/proc/{pid}/status")
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) << 10 if status.exists() else None


def _sample(subject: Subject, name: str, case: Any) -> Sample:
    before = subject.spilled_bytes() or 0
    start = time.perf_counter()
    result = subject.run(case)
    seconds = time.perf_counter() - start
    after = subject.spilled_bytes()
    return Sample(name, seconds, subject.answer(result), None if after is None else after - before)


def main() -> None:
    """Reads `measure`'s arguments, and writes each event at once, so that a crash loses none."""
    status = 0
    try:
        with Path("events").open("wb") as events:
            for event in measure(*pickle.loads(Path("arguments").read_bytes())):
                events.write(pickle.dumps(event))
                events.flush()
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)  # at a normal exit, Spark Connect's client calls the stopped server for many minutes


if __name__ == "__main__":
    from benchmarks import worker  # events must pickle under this name, not as `__main__`

    worker.main()
