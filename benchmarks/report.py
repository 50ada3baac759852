"""Runs as tables and as JSON."""

from __future__ import annotations

import json
import math
import os
import platform
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.processes import Run

OURS = "sparksql"


def machine() -> dict[str, Any]:
    return {
        "system": platform.system(),
        "processor": platform.machine(),
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "python": platform.python_version(),
    }


def first_seconds(run: Run, case: str) -> float | None:
    return run.samples[case][0].seconds if case in run.samples else None


def warm_seconds(run: Run, case: str) -> float | None:
    """The best of the passes after the first."""
    return min((sample.seconds for sample in run.samples.get(case, [])[1:]), default=None)


def spilled_bytes(run: Run, case: str) -> int | None:
    return run.samples[case][0].spilled_bytes if case in run.samples else None


def timing_table(runs: Sequence[Run], cases: Sequence[str]) -> str:
    """One column for each run. A ratio above 1 means that sparksql is faster."""
    ours = next((run for run in runs if run.engine == OURS), None)
    per_case = warm_seconds if any(warm_seconds(run, case) for run in runs for case in cases) else first_seconds

    def line(label: str, cell: Callable[[Run], str]) -> list[str]:
        return [label, *map(cell, runs)]

    def times(label: str, seconds: Callable[[Run], float | None], covered: Sequence[str]) -> list[str]:
        def cell(run: Run) -> str:
            own, base = seconds(run), seconds(ours) if ours and ours is not run else None
            mark = "!" if run.problems.keys() & covered else ""
            return f"{mark}-" if own is None else f"{mark}{own * 1000:,.0f}" + (f" {own / base:6.2f}x" if base else "")

        return line(label, cell)

    return _aligned(
        [
            line("milliseconds", lambda run: f"{run.engine} {run.version}".strip()),
            *(times(case, partial(per_case, case=case), [case]) for case in cases),
            times("total, warm", lambda run: _total(warm_seconds(run, case) for case in cases), cases),
            times("total, first run", lambda run: _total(first_seconds(run, case) for case in cases), cases),
            times("set-up", lambda run: run.set_up_seconds, []),
            line("peak memory, MB", lambda run: _megabytes(run.peak_memory)),
            line("right answers", lambda run: _score(run, cases)),
        ]
    )


def spill_table(run: Run, cases: Sequence[str]) -> str:
    def line(label: str, covered: Sequence[str]) -> list[str]:
        seconds = _total(first_seconds(run, case) for case in covered)
        spilled = _total(spilled_bytes(run, case) for case in covered)
        return [
            label,
            "-" if seconds is None else f"{seconds * 1000:,.0f}",
            "-" if spilled is None else f"{spilled:,}",
            _score(run, covered),
        ]

    lines = [["", "milliseconds", "bytes spilled", "right answers"], *(line(case, [case]) for case in cases)]
    return f"{_aligned([*lines, line('total', cases)])}\npeak memory: {_megabytes(run.peak_memory)} MB"


def problem_lines(run: Run) -> list[str]:
    by_problem: dict[str, list[str]] = {}
    for case, problem in run.problems.items():
        by_problem.setdefault(problem.partition("\n")[0][:600], []).append(case)
    lines = [f"! {run.engine} {', '.join(cases)}: {problem}" for problem, cases in by_problem.items()]
    return [*lines, f"  Its output is in {run.log}"] if lines else []


def as_json(run: Run, cases: Sequence[str]) -> dict[str, Any]:
    return {
        "engine": run.engine,
        "version": run.version,
        "mode": run.mode,
        "set_up_seconds": run.set_up_seconds,
        "first_seconds": _total(first_seconds(run, case) for case in cases),
        "warm_seconds": _total(warm_seconds(run, case) for case in cases),
        "peak_memory_bytes": run.peak_memory,
        "cases": {
            case: {
                "seconds": [sample.seconds for sample in run.samples.get(case, [])],
                "spilled_bytes": spilled_bytes(run, case),
                "problem": run.problems.get(case),
            }
            for case in cases
        },
    }


def _agree(rows: list[tuple[Any, ...]], expected: list[tuple[Any, ...]]) -> bool:
    cells = [pair for both in zip(rows, expected) for pair in zip(*both)]
    return len(rows) == len(expected) and all(math.isclose(a, b) if isinstance(b, float) else a == b for a, b in cells)


def _check(runs: list[Run]) -> None:
    """Against the last engine's first pass, which is PySpark's if it ran."""
    for run in runs:
        for name, samples in run.samples.items():
            for expected in runs[-1].samples.get(name, [])[:1]:
                for sample in samples:
                    if not _agree(sample.answer, expected.answer):
                        run.problems.setdefault(name, f"gave {sample.answer[:3]}, not {expected.answer[:3]}")


def conclude(title: str, runs: list[Run], cases: list[str], facts: dict[str, Any], json_file: Path | None) -> int:
    """For a suite whose answers are rows: checks them, prints the table, and gives the exit status."""
    _check(runs)
    print(f"{title};", ", ".join(f"{key} {value}" for key, value in machine().items()))
    print(timing_table(runs, cases), *(line for run in runs for line in problem_lines(run)), sep="\n")
    if json_file:
        summary = facts | {"machine": machine(), "runs": [as_json(run, cases) for run in runs]}
        json_file.write_text(json.dumps(summary, indent=2) + "\n")
    return any(run.problems for run in runs if run.engine == OURS)


def _total(parts: Iterable[float | None]) -> float | None:
    """A total that lacks a part would flatter its engine."""
    listed = list(parts)
    return None if None in listed else sum(filter(None, listed))


def _score(run: Run, cases: Sequence[str]) -> str:
    return f"{sum(case not in run.problems for case in cases)}/{len(cases)}"


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f}"


def _aligned(lines: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*lines))
    return "\n".join("   ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in lines)
