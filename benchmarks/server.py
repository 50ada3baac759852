"""Our server beside Spark's Thrift server, and then under fifty clients: `python -m benchmarks.server`."""

from __future__ import annotations

import argparse
import functools
import json
import sys
from pathlib import Path

import psutil

from benchmarks import report, servers
from benchmarks.processes import Run, run_engine
from benchmarks.server_clients import CLIENTS
from benchmarks.soak import soak
from benchmarks.worker import linux_peak_memory
from benchmarks.workspace import generated_data, python_for

SPARK = "spark"
_SMALL = 25


def cases_over(data: Path, client: str) -> dict[str, list[str]]:
    """No two small queries are the same, so no server gains by remembering answers within a pass."""
    nation, orders = (f"parquet.`{data / name}.parquet`" for name in ("nation", "orders"))
    rows = CLIENTS[client].fetched_rows
    columns = "o_orderkey, o_custkey, o_totalprice, o_orderdate, o_orderpriority"
    small = {
        f"{_SMALL} of SELECT n": [f"SELECT {n}" for n in range(_SMALL)],
        f"{_SMALL} small groupings": [
            f"SELECT n_regionkey, count(*), max(n_name) FROM {nation} WHERE n_nationkey < {n + 1} GROUP BY 1 ORDER BY 1"
            for n in range(_SMALL)
        ],
    }
    fetch = {f"fetch {rows:,} rows": [f"SELECT {columns} FROM {orders} WHERE o_orderkey <= {rows * 4}"]}
    return fetch if client == "impyla-columns" else small | fetch


def main() -> int:
    """Returns 1 if our server failed, gave another answer than Spark's, or did not stand the soak."""
    options = _parse_arguments()
    machine, runs = report.machine(), []
    print("server;", ", ".join(f"{key} {value}" for key, value in machine.items()))
    python_for(report.OURS)
    cases = {client: cases_over(generated_data("tpch", 1), client) for client in options.clients}
    for engine in options.engines if cases else ():
        runs += _measure(engine, cases, 1 + options.repeats)
    for client in options.clients:
        alike = [run for run in runs if run.mode == client]
        _compare_answers(alike)
        print(f"\n== through {client} ==\n{report.timing_table(alike, list(cases[client]))}")
        print(*(f"{line}\n" for run in alike for line in report.problem_lines(run)), sep="", end="", flush=True)
    summary = {
        "benchmark": "server",
        "machine": machine,
        "runs": [report.as_json(run, list(cases[run.mode])) for run in runs],
    }
    has_failed = any(run.problems for run in runs if run.engine == report.OURS)
    if options.soak:
        with servers.sparksql_server() as server:
            outcome = soak(server, options.soak)
        print(f"\n== fifty clients for {options.soak:g} s ==", *outcome.lines(), sep="\n")
        summary["soak"], has_failed = vars(outcome), has_failed or bool(outcome.problems)
    if options.json:
        options.json.write_text(json.dumps(summary, indent=2) + "\n")
    return has_failed


def _measure(engine: str, cases: dict[str, dict[str, list[str]]], passes: int) -> list[Run]:
    """The set-up and the memory are the server's, not the client's."""
    home, runs = servers.spark_home(python_for("pyspark")), []
    with servers.spark_server(home) if engine == SPARK else servers.sparksql_server() as server:
        for client, own in cases.items():
            run = run_engine(engine, client, functools.partial(CLIENTS[client], server, home), own, passes)
            run.set_up_seconds, run.peak_memory = server.start_seconds, _peak_memory(server.pid)
            runs.append(run)
    return runs


def _peak_memory(pid: int) -> int:
    return linux_peak_memory(pid) or psutil.Process(pid).memory_info().rss


def _compare_answers(runs: list[Run]) -> None:
    spark = next((run.samples for run in runs if run.engine == SPARK), {})
    for run in runs:
        for case, samples in run.samples.items():
            if any(sample.answer != spark.get(case, samples)[0].answer for sample in samples):
                run.problems.setdefault(case, "gave other rows than Spark's server, or than in its first pass")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.server")
    add, engines = parser.add_argument, [report.OURS, SPARK]
    add("--engines", nargs="+", choices=engines, default=engines, help="(default: both)")
    add(
        "--clients",
        nargs="*",
        choices=CLIENTS,
        default=list(CLIENTS),
        help="with none, only the soak runs (default: all)",
    )
    add("--repeats", type=int, default=2, help="warm passes, of which each case's best counts (default: 2)")
    add("--soak", type=float, default=120, metavar="SECONDS", help="0 leaves it out (default: 120)")
    add("--json", type=Path, metavar="FILE", help="also write every measurement to this file")
    options = parser.parse_args()
    if options.repeats < 0 or options.soak < 0:
        parser.error("--repeats and --soak cannot be negative")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    return options


if __name__ == "__main__":
    sys.exit(main())
