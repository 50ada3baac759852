"""What test suites and notebooks wait for, on sparksql, Sail and PySpark: `python -m benchmarks.interactive`."""

from __future__ import annotations

import argparse
import functools
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.interactive_work import ENGINES, SMALL_QUERIES, Session
from benchmarks.processes import Run, run_engine
from benchmarks.workspace import WORK, python_for

_START, _LONG_CHAIN = "start to first result", "3,000 withColumn"
_WARM, _EMPTY = "a new small query, code cache warm", "a new small query, code cache empty"


def _repeated_cases(rows: int) -> dict[str, tuple[Any, ...]]:
    return {
        f"Python UDF, {rows * 3 // 2:,} rows": ("udf", rows * 3 // 2),
        f"collect, {rows:,} rows": ("collect", rows),
        f"toPandas, {rows:,} rows": ("to_pandas", rows),
        f"createDataFrame, {rows:,} rows": ("create",),
        "300 withColumn": ("chain", 300),
    }


def _process(engine: str, code_cache: str, cases: dict[str, tuple[Any, ...]]) -> Run:
    """Each case runs once, and the first is timed from before the process starts."""
    python_for(engine)
    session = functools.partial(Session, engine, code_cache, time.time())
    run = run_engine(engine, "interactive", session, {_START: ("first_result",), **cases}, 1)
    for sample in run.samples.pop(_START, []):
        (seconds,), *rows = sample.answer
        run.samples[_START] = [sample._replace(seconds=seconds, answer=rows)]
    for name in run.samples.keys() & {_WARM, _EMPTY}:
        run.samples[name] = [each._replace(seconds=each.seconds / SMALL_QUERIES) for each in run.samples[name]]
    return run


def _measure(engine: str, rows: int, repeats: int, code_cache: str) -> Run:
    first = _EMPTY if engine == report.OURS else _WARM
    numbered = {f"{name}#{turn}": case for name, case in _repeated_cases(rows).items() for turn in range(1 + repeats)}
    run = _process(engine, code_cache, {first: ("small_queries",), "rows": ("make_rows", rows), **numbered})
    for name in _repeated_cases(rows):
        turns = [f"{name}#{turn}" for turn in range(1 + repeats)]
        if samples := [sample for turn in turns for sample in run.samples.pop(turn, [])]:
            run.samples[name] = [min(samples, key=lambda sample: sample.seconds)]
        for turn in run.problems.keys() & turns:
            run.problems[name] = run.problems.pop(turn)
    if engine == report.OURS:
        warm = _process(engine, code_cache, {_WARM: ("small_queries",), _LONG_CHAIN: ("chain", 3000)})
        run.samples |= warm.samples
        run.problems |= warm.problems
    elif _WARM in run.samples:
        run.samples[_EMPTY] = run.samples[_WARM]  # the peers keep no code between processes
    return run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interactive", description=__doc__)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="to collect and create; the UDF gets 1.5 times this"
    )
    parser.add_argument("--repeats", type=int, default=1, help="further passes, of which the best counts")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the times")
    options = parser.parse_args()

    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as code_cache:
        runs = [
            _measure(each, options.rows, options.repeats, code_cache) for each in ENGINES if each in options.engines
        ]
    cases = [_START, _WARM, _EMPTY, *_repeated_cases(options.rows), _LONG_CHAIN]
    facts = {"benchmark": "interactive", "rows": options.rows}
    return report.conclude("Interactive use", runs, cases, facts, options.json)


if __name__ == "__main__":
    sys.exit(main())
