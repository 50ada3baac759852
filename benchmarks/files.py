"""Reads CSV and JSON and writes Parquet, beside DuckDB, Polars and PySpark: `python -m benchmarks.files`."""

from __future__ import annotations

import argparse
import functools
import sys
from pathlib import Path

from benchmarks import report
from benchmarks.file_engines import CASES, ENGINES
from benchmarks.processes import run_engine
from benchmarks.workspace import made_once

_ROWS = """
SELECT
    range AS id,
    (hash(range, 1) % 1000000)::INT AS customer,
    (1 + hash(range, 2) % 50)::INT AS quantity,
    (hash(range, 3) % 10000000) / 100 AS price,
    if(range % 20 = 7, NULL, (hash(range, 4) % 30) / 100) AS discount,
    DATE '2015-01-01' + (hash(range, 5) % 3650)::INT AS day,
    ['open', 'paid', 'shipped', 'returned'][1 + (hash(range, 6) % 4)::INT] AS status,
    ['Lagos', 'São Paulo', 'Zürich', 'Osaka', 'Washington, D.C.'][1 + (hash(range, 7) % 5)::INT] AS city,
    'ref ' || left(md5(range::TEXT), 8 + (hash(range, 8) % 25)::INT) AS note
FROM range(?)
"""
_ROW_BYTES = {"csv": 82, "json": 178, "parquet": 82}  # the Parquet file holds the rows of the CSV file


def _write_inputs(megabytes: float, folder: Path) -> None:
    import duckdb

    for format, row_bytes in _ROW_BYTES.items():
        rows = int(megabytes * 10**6 / row_bytes)
        duckdb.execute(
            f"COPY ({_ROWS.replace('?', str(rows))}) TO ? (FORMAT {format})", [str(folder / f"rows.{format}")]
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.files", description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="the size of each text file")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--repeats", type=int, default=1, help="warm passes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each pass's times")
    options = parser.parse_args()

    data = made_once(f"files-{options.megabytes:g}", functools.partial(_write_inputs, options.megabytes))
    cases = {name: name for name in options.cases}
    runs = [
        run_engine(engine, "files", functools.partial(ENGINES[engine], data), cases, 1 + options.repeats)
        for engine in ENGINES
        if engine in options.engines
    ]
    facts = {"benchmark": "files", "megabytes": options.megabytes}
    return report.conclude(f"Files of {options.megabytes:g} MB", runs, list(cases), facts, options.json)


if __name__ == "__main__":
    sys.exit(main())
