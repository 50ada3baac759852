"""A windowed count over a stream, and a 100 ms trigger, on sparksql and PySpark: `python -m benchmarks.streaming`."""

from __future__ import annotations

import argparse
import functools
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import report
from benchmarks.processes import run_engine
from benchmarks.streaming_work import MASTER, TICKS, TRIGGER, WINDOWED_COUNT, StreamEngine
from benchmarks.workspace import made_once

_ENGINES = ("sparksql", "pyspark")
_FILES, _KEYS, _SECONDS_PER_FILE = 20, 1000, 15


def _write_events(folder: Path, rows: int) -> None:
    """Each file reaches 5 seconds back into the one before it."""
    random = np.random.default_rng(0)
    for number in range(_FILES):
        seconds = 1_700_000_000 + number * _SECONDS_PER_FILE + random.uniform(-5, _SECONDS_PER_FILE, rows)
        times = pa.array((seconds * 1e6).astype(np.int64), pa.timestamp("us", "UTC"))
        path = folder / f"{number:02}.parquet"
        pq.write_table(pa.table({"timestamp": times, "key": random.integers(_KEYS, size=rows, dtype=np.int32)}), path)
        os.utime(path, (1_700_000_000 + number,) * 2)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.streaming", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="of the windowed count, in 10 batches")
    parser.add_argument("--engines", nargs="+", choices=_ENGINES, default=_ENGINES)
    parser.add_argument("--repeats", type=int, default=1, help="warm passes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each pass's times")
    options = parser.parse_args()

    data = made_once(f"streaming-{options.rows}", functools.partial(_write_events, rows=options.rows // _FILES))
    cases = {name: name for name in (WINDOWED_COUNT, TRIGGER)}
    runs = [
        run_engine(engine, "streaming", functools.partial(StreamEngine, engine, data), cases, 1 + options.repeats)
        for engine in _ENGINES
        if engine in options.engines
    ]
    facts = {"benchmark": "streaming", "rows": options.rows}
    status = report.conclude(f"Streams on {MASTER}", runs, list(cases), facts, options.json)
    for run in runs:
        if not run.problems:
            best = {case: min(sample.seconds for sample in run.samples[case]) for case in cases}
            speed, pace = options.rows / best[WINDOWED_COUNT], best[TRIGGER] / TICKS
            print(f"{run.engine}: {speed:,.0f} rows a second; a batch every {pace * 1000:.0f} ms")
    return status


if __name__ == "__main__":
    sys.exit(main())
