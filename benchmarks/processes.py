"""Measures one engine in a process of its own."""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from benchmarks.worker import Failed, Finished, Ready, Sample, Subject
from benchmarks.workspace import PROJECT, WORK, progress, python_for

_SECONDS_BETWEEN_MEMORY_SAMPLES = 0.25  # looking more often would take time from the engine


@dataclass
class Run:
    """One engine's measurements in one mode. `problems` says why a case failed or why its answer is wrong."""

    engine: str
    mode: str
    log: Path
    version: str = ""
    set_up_seconds: float | None = None
    peak_memory: int = 0
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    left_out: set[str] = field(default_factory=set)  # the cases that have no form for this engine


def run_engine(engine: str, mode: str, set_up: Callable[[], Subject], cases: Mapping[str, Any], passes: int) -> Run:
    """The process starts in an empty folder, with an empty code cache. `set_up` and `cases` reach it by pickle."""
    python = python_for(engine)
    progress(f"Running {engine} ({mode})")
    run = Run(engine, mode, WORK / "logs" / f"{engine}-{mode}.log")
    run.log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder, run.log.open("wb") as log:
        Path(folder, "arguments").write_bytes(pickle.dumps((set_up, cases, passes)))
        Path(folder, "events").touch()
        environment = os.environ | {
            "PYSPARK_PYTHON": str(python),
            "PYTHONPATH": str(PROJECT),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARKSQL_CACHE_DIR": str(Path(folder, "code")),
        }
        command = [str(python), "-m", "benchmarks.worker"]
        process = psutil.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        run.peak_memory = _watch(process)
        finished = False
        for event in _events(Path(folder, "events")):
            match event:
                case Ready():
                    run.version, run.set_up_seconds = event
                case Sample():
                    run.samples.setdefault(event.case, []).append(event)
                case Failed():
                    run.problems[event.case] = event.message
                case Finished():
                    run.peak_memory, finished = max(run.peak_memory, event.peak_memory), True
    if not finished:
        for name in cases:
            if len(run.samples.get(name, ())) < passes:
                run.problems.setdefault(name, f"the process ended early, with status {process.returncode}")
    return run


def _watch(process: psutil.Popen) -> int:
    """Waits until the process and its descendants are gone. Returns the most resident memory seen in them at once."""
    peak, tree = 0, [process]
    try:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                # A process that is seen for the first time may be a fork that still shows its parent's memory.
                known, tree = tree, [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in tree if member in known))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_MEMORY_SAMPLES)
        psutil.wait_procs(tree[1:], timeout=5)  # a JVM removes its temporary files after its parent ends
    finally:
        for member in tree:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    return peak


def _events(path: Path) -> Iterator[object]:
    with path.open("rb") as file, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(file)
