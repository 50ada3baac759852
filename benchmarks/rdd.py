"""Six RDD programs on sparksql and PySpark: `python -m benchmarks.rdd`."""

from __future__ import annotations

import argparse
import functools
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.processes import Run, run_engine
from benchmarks.rdd_programs import FEATURES, MASTER, PROGRAMS, RddEngine
from benchmarks.workspace import WORK, progress

_ENGINES = ("sparksql", "pyspark")


def _write_inputs(folder: Path, scale: float) -> None:
    random = np.random.default_rng(0)

    def scaled(count: int) -> int:
        return max(100, int(count * scale))

    def write(name: str, *columns: Any, form: str = "%d") -> None:
        np.savetxt(folder / name, np.column_stack(columns), form)

    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(random.choice(letters, random.integers(3, 10))) for _ in range(50_000)], object)
    frequencies = 1 / np.arange(1, len(words) + 1)
    lines = random.choice(words, (scaled(1_000_000), 10), p=frequencies / frequencies.sum())
    (folder / "words.txt").write_text("".join(" ".join(line) + "\n" for line in lines.tolist()))

    pages = scaled(100_000)
    write("edges.txt", random.integers(pages, size=10 * pages), (random.random(10 * pages) ** 2 * pages).astype(int))
    write("owners.txt", random.permutation(pages), random.integers(1000, size=pages))
    write("random.txt", random.integers(10**12, size=scaled(2_000_000)), np.arange(scaled(2_000_000)))
    points = random.normal(size=(scaled(200_000), FEATURES))
    write("points.txt", np.sign(points @ random.normal(size=FEATURES)), points, form="%.5f")


def _inputs(scale: float) -> Path:
    folder = WORK / "data" / f"rdd-{scale:g}"
    if not folder.exists():
        progress(f"Generating {folder}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            (Path(staging) / "inputs").mkdir()
            _write_inputs(Path(staging) / "inputs", scale)
            (Path(staging) / "inputs").rename(folder)
    return folder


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


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rdd", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the size of the inputs")
    parser.add_argument("--engines", nargs="+", choices=_ENGINES, default=_ENGINES)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--repeats", type=int, default=1, help="warm passes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each pass's times")
    options = parser.parse_args()

    data, cases, machine = _inputs(options.scale), {name: name for name in options.programs}, report.machine()
    runs = [
        run_engine(engine, "rdd", functools.partial(RddEngine, engine, data), cases, 1 + options.repeats)
        for engine in _ENGINES
        if engine in options.engines
    ]
    _check(runs)
    print(
        f"RDDs on {MASTER} at scale {options.scale:g};", ", ".join(f"{key} {value}" for key, value in machine.items())
    )
    print(
        report.timing_table(runs, list(cases)), *(line for run in runs for line in report.problem_lines(run)), sep="\n"
    )
    if options.json:
        summary = {"benchmark": "rdd", "scale": options.scale, "machine": machine}
        runs_json = [report.as_json(run, list(cases)) for run in runs]
        options.json.write_text(json.dumps(summary | {"runs": runs_json}, indent=2) + "\n")
    return any(run.problems for run in runs if run.engine == report.OURS)


if __name__ == "__main__":
    sys.exit(main())
