"""Runs a suite on a cluster of network namespaces, as root: `python -m benchmarks.cluster --workers 3 tpch --scale 1`.

The suites are `tpch` and `tpcds`, which take their own options, `sql`, which takes files of sql_tests/ and by default
runs all, and `costs`, which measures a task and a block.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import hosts

_INSIDE = "SPARKSQL_BENCHMARK_IS_ISOLATED"
_SQL_TESTS = Path(__file__).parent.parent / "sql_tests"


def _session() -> Any:
    from sparksql.sql import SparkSession

    return SparkSession.builder.master(hosts.MASTER).getOrCreate()


def _queries(suite: str, arguments: Sequence[str]) -> int:
    options = ["--engines", "sparksql", "--modes", "parquet", "--conf", f"spark.master={hosts.MASTER}", *arguments]
    return subprocess.call([sys.executable, "-m", f"benchmarks.{suite}", *options])


def _sql(_: str, files: Sequence[str]) -> int:
    from sql_tests.runner import VARIANTS, check_file

    failed = 0
    with _session() as spark:
        for path in list(map(Path, files)) or sorted(_SQL_TESTS.glob("*.test")):
            reports = [report for variant in VARIANTS for report in check_file(spark, path, variant)]
            print(*reports, f"{path.name}: {len(reports)} failed", sep="\n", flush=True)
            failed += len(reports)
    return failed > 0


def _cost(run: Callable[[], object]) -> tuple[float, float]:
    """The least of three runs' seconds, by the clock and of the driver's CPU."""
    samples = []
    for _ in range(3):
        clock, cpu = time.perf_counter(), time.process_time()
        run()
        samples.append((time.perf_counter() - clock, time.process_time() - cpu))
    return min(sample[0] for sample in samples), min(sample[1] for sample in samples)


def _costs(*_: object) -> int:
    def shuffle(rows: int, maps: int, buckets: int) -> None:
        spark.range(0, rows, 1, maps).repartition(buckets).write.format("noop").mode("append").save()

    with _session() as spark:
        cases = [
            ("query of one row", 50, lambda: [spark.sql("SELECT 1").collect() for _ in range(50)]),
            ("task", 1000, lambda: spark.range(0, 1000, 1, 1000).write.format("noop").mode("append").save()),
            ("Python task", 1000, lambda: spark.sparkContext.range(1000, numSlices=1000).count()),
            ("block of a 150 x 150 shuffle", 150**2, lambda: shuffle(150**2 * 10, 150, 150)),
            ("MB of a 6 x 6 shuffle", 400, lambda: shuffle(50_000_000, 6, 6)),
        ]
        for name, count, run in cases:
            clock, cpu = _cost(run)
            print(f"{name:30} {clock / count * 1e3:8.3f} ms, and {cpu / count * 1e3:.3f} ms of the driver's CPU")
    return 0


def main() -> int:
    suites = {"tpch": _queries, "tpcds": _queries, "sql": _sql, "costs": _costs}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("--workers", type=int, default=3, help="(default: 3)")
    parser.add_argument("--threads", type=int, default=1, help="of each worker (default: 1)")
    parser.add_argument("--memory", default="4GiB", help="of each worker (default: 4GiB)")
    parser.add_argument("suite", choices=suites)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if _INSIDE not in os.environ:
        command = [*hosts.ISOLATED, sys.executable, "-m", "benchmarks.cluster", *sys.argv[1:]]
        return subprocess.call(command, env=os.environ | {_INSIDE: "1"})
    with hosts.running(options.workers, options.threads, options.memory):
        return suites[options.suite](options.suite, options.arguments)


if __name__ == "__main__":
    sys.exit(main())
