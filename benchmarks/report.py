"""Runs as tables and as JSON."""

from __future__ import annotations

import json
import math
import os
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.processes import Run

OURS = "sparksql"

_PEERS = ("duckdb", "polars")
_NOTABLE_SECONDS, _NOTABLE_RATIO = 0.1, 2


def is_ours(engine: str) -> bool:
    """By any way in."""
    return engine.partition("-")[0] == OURS


def machine() -> dict[str, Any]:
    return {
        "system": platform.system(),
        "processor": platform.machine(),
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "python": platform.python_version(),
    }


def title(benchmark: str, scale: float, writer: str | None) -> str:
    return f"{benchmark} at scale {scale:g}" + (f", written by {writer}" if writer else "")


def first_seconds(run: Run, case: str) -> float | None:
    return run.samples[case][0].seconds if case in run.samples else None


def warm_seconds(run: Run, case: str) -> float | None:
    """The best of the passes after the first."""
    return min((sample.seconds for sample in run.samples.get(case, [])[1:]), default=None)


def spilled_bytes(run: Run, case: str) -> int | None:
    return run.samples[case][0].spilled_bytes if case in run.samples else None


def _measure(runs: Sequence[Run], cases: Sequence[str]) -> Callable[[Run, str], float | None]:
    return warm_seconds if any(warm_seconds(run, case) for run in runs for case in cases) else first_seconds


def timing_table(runs: Sequence[Run], cases: Sequence[str], parts: Mapping[str, Sequence[str]] | None = None) -> str:
    """One column for each run, and a total for each of the `parts`. A ratio above 1 means that sparksql is faster."""
    ours = next((run for run in runs if run.engine == OURS), None)
    per_case = _measure(runs, cases)
    shared = [case for case in cases if not any(case in run.left_out for run in runs)]
    parts = {**(parts or {}), f"the {len(shared)} that all run": shared}

    def total(part: Sequence[str], run: Run) -> float | None:
        return _total(per_case(run, case) for case in part)

    def line(label: str, cell: Callable[[Run], str]) -> list[str]:
        return [label, *map(cell, runs)]

    def times(label: str, seconds: Callable[[Run], float | None], covered: Sequence[str]) -> list[str]:
        def cell(run: Run) -> str:
            if run.left_out.intersection(covered):
                return "n/a"
            own, base = seconds(run), seconds(ours) if ours and ours is not run else None
            mark = "!" if run.problems.keys() & covered else ""
            return f"{mark}-" if own is None else f"{mark}{own * 1000:,.0f}" + (f" {own / base:6.2f}x" if base else "")

        return line(label, cell)

    return _aligned(
        [
            line("milliseconds", lambda run: f"{run.engine} {run.version}".strip()),
            *(times(case, partial(total, [case]), [case]) for case in cases),
            times("total, warm", lambda run: _total(warm_seconds(run, case) for case in cases), cases),
            *(
                times(f"total, {label}", partial(total, part), part)
                for label, part in parts.items()
                if 0 < len(part) < len(cases)
            ),
            times("total, first run", lambda run: _total(first_seconds(run, case) for case in cases), cases),
            times("set-up", lambda run: run.set_up_seconds, []),
            line("peak memory, MB", lambda run: _megabytes(run.peak_memory)),
            line("right answers", lambda run: _score(run, cases)),
        ]
    )


def peer_lines(runs: Sequence[Run], cases: Sequence[str]) -> list[str]:
    """Each of our runs against the faster of DuckDB and Polars, over the cases that it has a form for."""
    measure = _measure(runs, cases)

    def right(run: Run, case: str) -> float | None:
        return None if case in run.problems else measure(run, case)

    def against(ours: Run, peers: Sequence[Run], covered: Sequence[str]) -> list[str]:
        own = _total(right(ours, case) for case in covered)

        def figure(seconds: float | None) -> str:
            return "-" if seconds is None else f"{seconds * 1000:,.0f} ms" + (f", {seconds / own:.2f}x" if own else "")

        totals = {peer.engine: total for peer in peers if (total := _total(right(peer, case) for case in covered))}
        leader = min(totals, key=totals.__getitem__, default=None)
        best = {case: min(filter(None, (right(peer, case) for peer in peers)), default=None) for case in covered}
        behind = [
            (
                seconds / theirs,
                f"{case} {seconds / theirs:.1f} times ({seconds * 1000:,.0f} to {theirs * 1000:,.0f} ms)",
            )
            for case, theirs in best.items()
            if theirs and theirs > _NOTABLE_SECONDS and (seconds := right(ours, case) or 0) > _NOTABLE_RATIO * theirs
        ]
        return [
            f"The faster of DuckDB and Polars against {ours.engine}: "
            + (f"in total {leader}, {figure(totals[leader])}" if leader else "neither answered everything")
            + f"; query by query {figure(_total(best.values()))}",
            f"Over {_NOTABLE_RATIO} times as long as a peer that takes over {_NOTABLE_SECONDS * 1000:.0f} ms: "
            + (", ".join(text for _, text in sorted(behind, reverse=True)) or "none"),
        ]

    peers = [run for run in runs if run.engine in _PEERS]
    return [
        line
        for run in runs
        if peers and is_ours(run.engine)
        for line in against(run, peers, [case for case in cases if case not in run.left_out])
    ]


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


def conclude(heading: str, runs: list[Run], cases: list[str], facts: dict[str, Any], json_file: Path | None) -> int:
    """For a suite whose answers are rows: checks them, prints the table, and gives the exit status."""
    _check(runs)
    print(f"{heading};", ", ".join(f"{key} {value}" for key, value in machine().items()))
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
    tried = set(cases) - run.left_out
    return f"{len(tried - run.problems.keys())}/{len(tried)}"


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f}"


def _aligned(lines: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*lines))
    return "\n".join("   ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in lines)
