"""Six RDD programs on sparksql and PySpark: `python -m benchmarks.rdd`."""

from __future__ import annotations

import argparse
import functools
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.processes import run_engine
from benchmarks.rdd_programs import FEATURES, MASTER, PROGRAMS, RddEngine
from benchmarks.workspace import made_once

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


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rdd", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the size of the inputs")
    parser.add_argument("--engines", nargs="+", choices=_ENGINES, default=_ENGINES)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--repeats", type=int, default=1, help="warm passes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each pass's times")
    options = parser.parse_args()

    data = made_once(f"rdd-{options.scale:g}", functools.partial(_write_inputs, scale=options.scale))
    cases = {name: name for name in options.programs}
    runs = [
        run_engine(engine, "rdd", functools.partial(RddEngine, engine, data), cases, 1 + options.repeats)
        for engine in _ENGINES
        if engine in options.engines
    ]
    facts = {"benchmark": "rdd", "scale": options.scale}
    return report.conclude(f"RDDs on {MASTER} at scale {options.scale:g}", runs, list(cases), facts, options.json)


if __name__ == "__main__":
    sys.exit(main())
