"""Times each SQL function on a million rows, beside DuckDB and PySpark: `python -m benchmarks.functions`."""

from __future__ import annotations

import argparse
import functools
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import report
from benchmarks.function_calls import MOST_USED, ROWS, SHARE_OF_ROWS, queries
from benchmarks.function_engines import ENGINES, WARM_UP, table_of
from benchmarks.processes import Run, run_engine
from benchmarks.workspace import made_once


def _write_rows(rows: int, folder: Path) -> None:
    from sparksql.sql import SparkSession

    with SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate() as spark:
        spark.sql(ROWS, {"rows": rows}).write.parquet(str(folder / "rows"))


def _cases(engine: str, names: Sequence[str]) -> dict[str, str]:
    """A first run warms the engine up. It reads all rows for the most used functions, and else a few."""
    cases = {}
    for name, query in queries(engine).items():
        if name in names:
            cases[f"{name} (warm-up)"] = query.replace("{table}", table_of(1 if name in MOST_USED else WARM_UP))
            cases[name] = query.replace("{table}", table_of(SHARE_OF_ROWS.get(name, 1)))
    return cases


def _drop_warm_ups(run: Run, names: Sequence[str]) -> None:
    run.problems = {name: problem for name, problem in run.problems.items() if name in names}


def _label(name: str) -> str:
    return name + " [top]" * (name in MOST_USED) + (f" [1/{SHARE_OF_ROWS[name]}]" if name in SHARE_OF_ROWS else "")


def _slower(runs: Sequence[Run], names: Sequence[str]) -> dict[str, float]:
    """Our time divided by PySpark's, where that is above 1, highest first."""
    times = {run.engine: {name: report.first_seconds(run, name) for name in names} for run in runs}
    pairs = {name: (times.get(report.OURS, {}).get(name), times.get("pyspark", {}).get(name)) for name in names}
    ratios = {name: ours / theirs for name, (ours, theirs) in pairs.items() if ours and theirs and ours > theirs}
    return dict(sorted(ratios.items(), key=lambda pair: -pair[1]))


def main() -> int:
    known = list(queries(report.OURS))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.functions", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--functions", nargs="+", choices=known, default=known, metavar="NAME")
    parser.add_argument("--top", action="store_true", help="only the hundred most used")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the times")
    options = parser.parse_args()

    names = [name for name in options.functions if name in MOST_USED or not options.top]
    data = made_once(f"functions-{options.rows}", functools.partial(_write_rows, options.rows)) / "rows"
    runs = []
    for engine in filter(options.engines.__contains__, ENGINES):
        set_up = functools.partial(ENGINES[engine], data)
        runs.append(run_engine(engine, "functions", set_up, _cases(engine, names), passes=1))
        _drop_warm_ups(runs[-1], names)

    print(
        f"Functions on {options.rows:,} rows;", ", ".join(f"{key} {value}" for key, value in report.machine().items())
    )
    for line in report.timing_table(runs, names).splitlines()[: len(names) + 1]:
        name, _, cells = line.partition(" ")
        print(f"{_label(name):<36}{cells.rjust(len(line))[max(map(len, names)) :]}")
    print(*(line for run in runs for line in report.problem_lines(run)), sep="\n")
    slower = _slower(runs, names)
    if {report.OURS, "pyspark"} <= set(options.engines):
        print(
            "Slower than PySpark:",
            ", ".join(f"{_label(name)} {ratio:.1f}x" for name, ratio in slower.items()) or "none",
        )
    if options.json:
        facts = {"benchmark": "functions", "rows": options.rows, "machine": report.machine(), "slower": slower}
        options.json.write_text(
            json.dumps(facts | {"runs": [report.as_json(run, names) for run in runs]}, indent=2) + "\n"
        )
    return any(run.problems for run in runs if run.engine == report.OURS) or any(name in MOST_USED for name in slower)


if __name__ == "__main__":
    sys.exit(main())
