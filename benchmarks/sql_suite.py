"""The command line of a SQL benchmark: runs the engines, checks them against Spark and reports."""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.answers import Answer, difference
from benchmarks.engines import ENGINES, Setup
from benchmarks.processes import Run, run_engine
from benchmarks.queries import Query
from benchmarks.workspace import WORK, generated_data
from benchmarks.writers import WRITERS, rewritten, tables_in

MODES = {
    "parquet": "from Parquet",
    "scancache": "from Parquet, with the scan cache",
    "memory": "in memory",
    "limited": "from Parquet, with little memory",
    "spill": "spilling",
}

_LIMITED_MEMORY_PER_SCALE = (1 << 30) / 10
_SPILL_MEMORY_PER_SCALE = 16 << 20


def main(
    benchmark: str,
    load_queries: Callable[[], Mapping[str, str | Query]],
    engines: Sequence[str] = ("sparksql", "duckdb", "polars", "sail", "pyspark"),
    generate: Callable[[str, float], Path] = generated_data,
) -> int:
    """Returns 1 if sparksql failed a query or answered it wrongly."""
    options = _parse_arguments(benchmark, engines)
    queries = {name: Query(query) if isinstance(query, str) else query for name, query in load_queries().items()}
    queries = _chosen(queries, options.queries)
    if idle := [engine for engine in options.engines if not _cases(engine, queries)]:
        sys.exit(f"None of these queries has a form for {', '.join(idle)}.")
    suite = _Suite(generate(benchmark, options.scale), options.writer, queries, options.reference)
    names, machine = list(queries), report.machine()
    title = report.title(benchmark, options.scale, options.writer)
    print(f"{title};", ", ".join(f"{key} {value}" for key, value in machine.items()))

    all_runs: list[Run] = []
    for mode in options.modes:
        settings = _settings(mode, options.scale) | dict(options.conf)
        passes = 1 if mode == "spill" else 1 + options.repeats
        runs = [
            suite.run(engine, mode, settings, passes) for engine in options.engines if mode in ENGINES[engine].modes
        ]
        if not runs:
            continue
        suite.check(runs)
        print(f"\n== {MODES[mode]} ==", *(f"{key}={value}" for key, value in settings.items()))
        if mode == "spill":
            print(*(report.spill_table(run, list(_cases(run.engine, queries))) for run in runs), sep="\n")
        else:
            print(report.timing_table(runs, names, _parts(queries)), *report.peer_lines(runs, names), sep="\n")
        for run in runs:
            print(*(f"{line}\n" for line in report.problem_lines(run)), sep="", end="", flush=True)
        all_runs += runs

    if options.json:
        summary = {"benchmark": benchmark, "scale": options.scale, "writer": options.writer}
        summary |= {"machine": machine, "settings": dict(options.conf), "held_out": _parts(queries)["held-out"]}
        runs_json = [report.as_json(run, names) for run in all_runs]
        options.json.write_text(json.dumps(summary | {"runs": runs_json}, indent=2) + "\n")
    return any(run.problems for run in all_runs if report.is_ours(run.engine))


def _parts(queries: Mapping[str, Query]) -> dict[str, list[str]]:
    held_out = [name for name, query in queries.items() if query.is_held_out]
    return {"tuning": [name for name in queries if name not in held_out], "held-out": held_out}


def _chosen(queries: dict[str, Query], words: Sequence[str]) -> dict[str, Query]:
    parts = {label: part for label, part in _parts(queries).items() if part}
    names = [name for word in words for name in parts.get(word, [word])]
    if unknown := [name for name in names if name not in queries]:
        sys.exit(f"There is no query {', '.join(unknown)}. The queries are {', '.join(queries)}.")
    return {name: queries[name] for name in names or queries}


def _cases(engine: str, queries: Mapping[str, Query]) -> dict[str, Any]:
    return {name: case for name, query in queries.items() if (case := ENGINES[engine].case(query))}


class _Suite:
    def __init__(self, data: Path, writer: str | None, queries: dict[str, Query], reference: str) -> None:
        self._tables = tables_in(rewritten(data, writer) if writer else data)
        self._queries, self._reference = queries, reference
        self._answers = WORK / "answers" / reference / data.name

    def run(self, engine: str, mode: str, settings: Mapping[str, str], passes: int) -> Run:
        for table in self._tables.values():  # so that each engine finds the files in the system's cache
            for path in table.glob("*.parquet") if table.is_dir() else [table]:
                with path.open("rb") as file:
                    while file.read(1 << 20):
                        pass
        set_up = functools.partial(ENGINES[engine], Setup(self._tables, mode == "memory", settings))
        cases = _cases(engine, self._queries)
        run = run_engine(engine, mode, set_up, cases, passes)
        run.left_out = self._queries.keys() - cases.keys()
        return run

    def check(self, runs: list[Run]) -> None:
        """Adds each wrong answer, from any pass, to its run's problems."""
        expected = self._expected(next((run for run in runs if run.engine == self._reference), None))
        # DuckDB's answers name no columns.
        answers = [(name, own[0].answer) for run in runs[::-1] for name, own in run.samples.items()]
        columns = {name: answer.columns for name, answer in answers if answer.columns}
        for run in runs:
            exact = report.is_ours(run.engine) and self._reference == "pyspark"
            for name, samples in run.samples.items():
                for sample in samples:
                    right = expected[name]._replace(columns=expected[name].columns or columns.get(name, ()))
                    if right.columns and (problem := difference(sample.answer, right, self._queries[name].sql, exact)):
                        run.problems.setdefault(name, f"gave {problem}")

    def _expected(self, run: Run | None) -> dict[str, Answer]:
        """Kept under a digest of the query's text, so that the reference need not run again."""
        texts = _cases(self._reference, self._queries)
        files = {
            name: self._answers / f"{name}-{hashlib.sha256(sql.encode()).hexdigest()[:12]}.pickle"
            for name, sql in texts.items()
        }
        if missing := {name: sql for name, sql in texts.items() if not files[name].exists()}:
            set_up = functools.partial(ENGINES[self._reference], Setup(self._tables, False, {}))
            run = run or run_engine(self._reference, "answers", set_up, missing, passes=1)
            self._answers.mkdir(parents=True, exist_ok=True)
            for name in missing.keys() & run.samples.keys():
                staged = files[name].with_suffix(".part")
                staged.write_bytes(pickle.dumps(run.samples[name][0].answer))
                staged.replace(files[name])
            if missing.keys() - run.samples.keys():
                sys.exit(
                    "\n".join(
                        [f"{self._reference} gave no answers. PySpark needs Java 17.", *report.problem_lines(run)]
                    )
                )
        return {name: pickle.loads(path.read_bytes()) for name, path in files.items()}


def _settings(mode: str, scale: float) -> dict[str, str]:
    settings = {} if mode == "scancache" else {"sparksql.scanCache.enabled": "false"}
    if mode == "limited":
        settings["sparksql.memory.limit"] = str(int(scale * _LIMITED_MEMORY_PER_SCALE))
    if mode != "spill":
        return settings
    return settings | {
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.shuffle.partitions": "7",
        "sparksql.memory.limit": str(int(scale * _SPILL_MEMORY_PER_SCALE)),
    }


def _parse_arguments(benchmark: str, engines: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{benchmark}")
    add = parser.add_argument
    add("--scale", type=float, default=1.0, help="the scale factor (default: 1)")
    add("--engines", nargs="+", choices=ENGINES, default=engines, help=f"(default: {' '.join(engines)})")
    add("--modes", nargs="+", choices=MODES, default=["parquet", "memory"], help="(default: parquet memory)")
    parts = "or `tuning`, or `held-out`: the quarter of the wide suite that nobody tunes on"
    add("--queries", nargs="+", type=_query_name, default=[], help=f"such as 1 6 21, {parts}")
    add("--writer", choices=WRITERS, help="read the tables as this program writes them (default: as generated)")
    add("--reference", choices=["pyspark", "duckdb"], default="pyspark", help="whose answers are right")
    add("--repeats", type=int, default=3, help="warm passes, of which each query's best counts (default: 3)")
    add("--conf", action="append", type=_setting, default=[], metavar="KEY=VALUE", help="a setting for sparksql")
    add("--json", type=Path, metavar="FILE", help="also write every measurement to this file")
    options = parser.parse_args()
    if options.scale <= 0 or options.repeats < 0:
        parser.error("--scale must be above 0, and --repeats cannot be negative")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    if not any(mode in ENGINES[engine].modes for mode in options.modes for engine in options.engines):
        parser.error("none of these engines runs in any of these modes")
    return options


def _query_name(text: str) -> str:
    return f"q{text}" if text[:1].isdigit() else text


def _setting(text: str) -> tuple[str, str]:
    key, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return key, value
