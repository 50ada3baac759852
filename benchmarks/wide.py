"""Web logs, groupings, joins, windows and nested columns: `python -m benchmarks.wide`."""

import dataclasses
import sys
from pathlib import Path

from benchmarks import sql_suite, wide_data
from benchmarks.queries import Query
from benchmarks.wide_frames import FRAMES
from benchmarks.wide_queries import QUERIES
from benchmarks.workspace import made_once


def load_queries() -> dict[str, Query]:
    """Every fourth is held out: nobody tunes on those, so they show whether gains are general."""
    return {
        f"q{number}": dataclasses.replace(query, frame=FRAMES.get(f"q{number}"), is_held_out=number % 4 == 0)
        for number, query in enumerate(QUERIES, start=1)
    }


def _generated_data(benchmark: str, scale: float) -> Path:
    return made_once(f"{benchmark}-sf{scale:g}", lambda folder: wide_data.write_tables(folder, scale))


if __name__ == "__main__":
    sys.exit(sql_suite.main("wide", load_queries, ("sparksql", "duckdb", "polars"), _generated_data))
